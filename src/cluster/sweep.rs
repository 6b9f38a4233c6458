//! One-off looks at kinds that are not watched, by metadata only.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, future, stream};

use super::{Call, Cluster, Kind, Pages, Raw, Result, known};
use crate::diff::tracking;
use crate::manifest::{Gvk, Object};
use crate::settings::Settings;

const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// Which objects of the kinds that hold data are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Breadth {
    Owned,
    All,
}

/// The kinds in which each app tracks objects, as of the last sweep.
#[derive(Default)]
pub(super) struct Strays(tokio::sync::Mutex<Option<(Instant, KindsByApp)>>);

type KindsByApp = Arc<HashMap<String, BTreeSet<Gvk>>>;

impl Cluster {
    /// The kinds in which each app tracks objects, from a sweep that began after `since`.
    pub async fn tracked_kinds(&self, settings: &Settings, since: Instant) -> Result<KindsByApp> {
        let mut last = self.strays.0.lock().await;
        if let Some((_, kinds)) = last.as_ref().filter(|(began, _)| *began >= since) {
            return Ok(kinds.clone());
        }
        let (began, mut kinds) = (Instant::now(), HashMap::<String, BTreeSet<Gvk>>::new());
        let mark = |object: Object| Some((tracking::manager_of(&object, &settings.tracking)?.to_owned(), object.gvk()));
        for (app, gvk) in self.sweep(settings, None, mark).await? {
            kinds.entry(app).or_default().insert(gvk);
        }
        Ok(last.insert((began, Arc::new(kinds))).1.clone())
    }

    /// What `pick` makes of each object of every kind, in one namespace or everywhere.
    pub async fn sweep<T: Send>(
        &self,
        settings: &Settings,
        namespace: Option<&str>,
        pick: impl Fn(Object) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let mut kinds = self.discovery.all().await?;
        kinds.retain(|it| !settings.is_excluded(&it.gvk.group, &it.gvk.kind, &self.scope.server));
        kinds.retain(|it| it.namespaced || namespace.is_none());
        let pick = &pick;
        let list = |kind: Arc<Kind>| async move { self.list(&kind, namespace.unwrap_or_default(), pick).await };
        let (mut lists, mut found) = (stream::iter(kinds).map(list).buffer_unordered(2), Vec::new());
        while let Some(list) = lists.next().await {
            match list {
                Ok(picked) => found.extend(picked),
                Err(error) if error.is_interruption() && error.code() != Some(429) => return Err(error),
                // A kind that cannot be listed hides its strays, which are then left alone.
                Err(error) => tracing::debug!("{error}"),
            }
        }
        Ok(found)
    }

    /// The objects of the kinds that hold data or other objects, and their owners, however remote. Unlike a sweep, it
    /// fails if one of them cannot be seen. An empty namespace means all of the cluster.
    pub async fn data_and_owners(&self, namespace: &str, breadth: Breadth) -> Result<Vec<Object>> {
        let mut kinds = vec![
            Kind::known("", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true),
            known::secrets(),
            Kind::known("", "v1", "PersistentVolume", "persistentvolumes", false),
            known::namespaces(),
            Kind::crds(),
        ];
        kinds.extend(self.discovery.find(&known::applications().gvk).await?.map(|kind| (*kind).clone()));
        kinds.retain(|kind| kind.namespaced || namespace.is_empty());
        let pick = |it: Object| (breadth == Breadth::All || !it.owners().is_empty()).then_some(it);
        let lists = future::try_join_all(kinds.iter().map(|kind| self.list(kind, namespace, &pick))).await?;
        let mut found: Vec<Object> = lists.into_iter().flatten().collect();
        let (mut seen, mut next): (HashSet<String>, _) = (found.iter().map(|it| it.uid().into()).collect(), 0);
        while let Some(object) = found.get(next).cloned() {
            next += 1;
            for owner in object.owners().iter().filter(|it| seen.insert(it.uid.clone())) {
                let Some(kind) = self.discovery.find_any_version(&owner.gvk()).await? else { continue };
                found.extend(self.objects().get(&kind, &kind.key(object.key().namespace(), &owner.name)).await?);
            }
        }
        Ok(found)
    }

    async fn list<T>(&self, kind: &Kind, namespace: &str, pick: &impl Fn(Object) -> Option<T>) -> Result<Vec<T>> {
        let mut found = Vec::new();
        let mut parts = self.scope.parts(kind);
        parts.retain(|part| part.is_empty() || namespace.is_empty() || *part == namespace);
        for part in parts {
            let path = kind.collection(if part.is_empty() { namespace } else { part });
            let first = Call::get(path).accept(METADATA_LIST).param("limit", "200");
            let mut pages = Pages::new(&self.client, first, kind.gvk.to_string());
            while let Some(page) = pages.next_page::<Raw>().await? {
                for raw in page {
                    found.extend(pick(raw.object(kind)?));
                }
            }
        }
        Ok(found)
    }
}
