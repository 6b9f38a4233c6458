//! Which kinds the cluster serves. Each API version is asked for when an app first needs it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResourceList};
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Resource};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::sync::OnceCell;

use super::{Call, Change, Client, Cluster, Result, Selection, watch};
use crate::base::fingerprint;
use crate::manifest::{Gvk, Key};

/// A kind that the cluster serves.
#[derive(Clone, Debug, PartialEq)]
pub struct Kind {
    pub gvk: Gvk,
    pub plural: String,
    pub namespaced: bool,
    pub watchable: bool,
}

impl Kind {
    /// A kind whose path in the API is known without asking.
    pub fn known(group: &str, version: &str, kind: &str, plural: &str, namespaced: bool) -> Self {
        Self { gvk: Gvk::new(group, version, kind), plural: plural.into(), namespaced, watchable: true }
    }

    pub fn crds() -> Self {
        Self::known("apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", false)
    }

    /// An empty namespace means all of them.
    pub fn collection(&self, namespace: &str) -> String {
        let namespace = segment(namespace).to_string();
        DynamicObject::url_path(&self.resource(), (self.namespaced && !namespace.is_empty()).then_some(&namespace))
    }

    pub(super) fn resource(&self) -> ApiResource {
        let gvk = GroupVersionKind::gvk(&self.gvk.group, &self.gvk.version, &self.gvk.kind);
        ApiResource::from_gvk_with_plural(&gvk, &self.plural)
    }

    pub fn path(&self, namespace: &str, name: &str) -> String {
        format!("{}/{}", self.collection(namespace), segment(name))
    }

    pub(super) fn path_of(&self, key: &Key) -> String {
        self.path(key.namespace(), key.name())
    }

    pub fn key(&self, namespace: &str, name: &str) -> Key {
        Key::new(&self.gvk.group, &self.gvk.kind, if self.namespaced { namespace } else { "" }, name)
    }

    /// Whether a key can name an object. The server would read a slash or a dot segment as another path.
    pub fn can_address(&self, key: &Key) -> bool {
        is_segment(key.name()) && (!self.namespaced || is_segment(key.namespace()))
    }
}

fn is_segment(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && !text.contains(['/', '%'])
}

fn segment(text: &str) -> impl std::fmt::Display + '_ {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
    utf8_percent_encode(text, RESERVED)
}

type Kinds = Arc<[Arc<Kind>]>;

#[derive(Default)]
struct Group {
    versions: Arc<OnceCell<Vec<String>>>,
    kinds: HashMap<String, Arc<OnceCell<Kinds>>>,
    /// What to go by while the group is down.
    last_known: HashMap<String, Kinds>,
    /// A hash of each CRD's UID and generation, by its plural.
    definitions: HashMap<String, u64>,
}

/// The kinds of one cluster, as far as they have been asked for.
pub struct Discovery {
    client: Client,
    groups: Mutex<HashMap<String, Group>>,
    epoch: AtomicU64,
}

impl Discovery {
    pub(super) fn new(client: Client) -> Self {
        Self { client, groups: Mutex::default(), epoch: AtomicU64::new(0) }
    }

    fn with_group<T>(&self, group: &str, act: impl FnOnce(&mut Group) -> T) -> T {
        act(self.groups.lock().entry(group.to_owned()).or_default())
    }

    /// `None` means that the server said it has no such kind. A group that is down is an error.
    pub async fn find(&self, gvk: &Gvk) -> Result<Option<Arc<Kind>>> {
        Ok(self.kinds(&gvk.group, &gvk.version).await?.iter().find(|kind| kind.gvk.kind == gvk.kind).cloned())
    }

    /// As [`Self::find`], in another version if that one is no longer served.
    pub async fn find_any_version(&self, gvk: &Gvk) -> Result<Option<Arc<Kind>>> {
        if let Some(kind) = self.find(gvk).await? {
            return Ok(Some(kind));
        }
        for version in self.versions(&gvk.group).await? {
            if let Some(kind) = self.find(&Gvk::new(&gvk.group, &version, &gvk.kind)).await? {
                return Ok(Some(kind));
            }
        }
        Ok(None)
    }

    /// Every kind that can be watched, in its preferred version.
    pub async fn all(&self) -> Result<Vec<Arc<Kind>>> {
        let (mut seen, mut all) = (HashSet::new(), self.every_version().await?.0);
        all.retain(|it| it.watchable && seen.insert(it.key("", "")));
        Ok(all)
    }

    /// Counts the changes of CRDs and APIServices.
    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::Relaxed)
    }

    /// Every kind in every version, the preferred ones first; and the API versions that are down, with no kinds known.
    pub async fn every_version(&self) -> Result<(Vec<Arc<Kind>>, Vec<String>)> {
        let list: APIGroupList = self.client.send(Call::get("/apis")).await?;
        let mut versions = vec![(String::new(), "v1".to_owned())];
        for group in list.groups {
            versions.extend(group.versions.into_iter().map(|it| (group.name.clone(), it.version)));
        }
        let ask = |(group, version): (String, String)| async move { self.kinds(&group, &version).await };
        let answers: Vec<_> = stream::iter(versions.clone()).map(ask).buffered(4).collect().await;
        let (mut all, mut down) = (Vec::new(), Vec::new());
        for ((group, version), answer) in versions.iter().zip(answers) {
            match answer {
                Ok(kinds) => all.extend(kinds.iter().cloned()),
                Err(error) if error.is_interruption() => return Err(error),
                Err(_) => down.push(Gvk::new(group, version, "").api_version()),
            }
        }
        Ok((all, down))
    }

    /// Makes the next question about this group go to the server.
    pub fn forget(&self, group: &str) {
        self.with_group(group, |group| {
            group.kinds.clear();
            group.versions = Arc::default();
        });
    }

    /// Changes with the kind's CRD. `None` for a built-in kind.
    pub fn definition(&self, kind: &Kind) -> Option<u64> {
        self.groups.lock().get(&kind.gvk.group)?.definitions.get(&kind.plural).copied()
    }

    /// Whether a CRD could add a kind to this group. Kubernetes' own groups and aggregated ones take none.
    pub async fn is_open_to_crds(&self, group: &str) -> Result<bool> {
        let has_crds = self.with_group(group, |it| !it.definitions.is_empty());
        Ok(group.contains('.') && (has_crds || self.versions(group).await?.is_empty()))
    }

    async fn versions(&self, group: &str) -> Result<Vec<String>> {
        if !is_segment(group) {
            return Ok(Vec::new());
        }
        let ask = || async {
            let found = self.client.send_optional::<APIGroup>(Call::get(format!("/apis/{}", segment(group)))).await;
            let found = found.map_err(|error| error.during(format_args!("asking for the versions of {group}")))?;
            Ok(found.unwrap_or_default().versions.into_iter().map(|it| it.version).collect())
        };
        self.with_group(group, |it| it.versions.clone()).get_or_try_init(ask).await.cloned()
    }

    async fn kinds(&self, group: &str, version: &str) -> Result<Kinds> {
        if !is_segment(version) || !(group.is_empty() || is_segment(group)) {
            return Ok(Kinds::default());
        }
        let cell = self.with_group(group, |it| it.kinds.entry(version.to_owned()).or_default().clone());
        match cell.get_or_try_init(|| self.ask(group, version)).await {
            Ok(kinds) => Ok(kinds.clone()),
            Err(error) => self.with_group(group, |it| it.last_known.get(version).cloned()).ok_or(error),
        }
    }

    async fn ask(&self, group: &str, version: &str) -> Result<Kinds> {
        let path = match group {
            "" => format!("/api/{}", segment(version)),
            _ => format!("/apis/{}/{}", segment(group), segment(version)),
        };
        let list = self.client.send_optional::<APIResourceList>(Call::get(&path)).await;
        let list = list.map_err(|error| error.during(format_args!("asking which kinds {path} serves")))?;
        let Some(list) = list else { return Ok(Kinds::default()) };
        let kinds = list.resources.into_iter().filter(|it| is_segment(&it.name)).map(|it| {
            let watchable = ["list", "watch"].iter().all(|verb| it.verbs.iter().any(|has| has == verb));
            Arc::new(Kind { watchable, ..Kind::known(group, version, &it.kind, &it.name, it.namespaced) })
        });
        let kinds: Kinds = kinds.collect();
        self.with_group(group, |it| it.last_known.insert(version.to_owned(), kinds.clone()));
        Ok(kinds)
    }
}

impl Cluster {
    /// Keeps discovery current, and wakes the apps that use a group when it changes. It never returns.
    pub async fn follow_api_changes(self: Arc<Self>) {
        let services = Kind::known("apiregistration.k8s.io", "v1", "APIService", "apiservices", false);
        let crds = Kind::crds();
        if self.scope.parts(&crds).is_empty() {
            return std::future::pending().await;
        }
        tokio::join!(self.follow(&crds, true), self.follow(&services, false));
    }

    async fn follow(self: &Arc<Self>, kind: &Kind, defines_kinds: bool) {
        let mut changes = watch(&self.client, kind, Selection { metadata_only: true, ..Selection::default() });
        let mut has_listed = false;
        while let Some(change) = changes.next().await {
            let (raw, exists) = match change {
                Change::Listed(raw) | Change::Put(raw) => (raw, true),
                Change::Removed(raw) => (raw, false),
                other => {
                    has_listed |= matches!(other, Change::Ready);
                    continue;
                }
            };
            // A CRD is named `plural.group`, and an APIService `version.group`.
            let Some((plural, group)) = raw.name().split_once('.') else { continue };
            if defines_kinds {
                self.discovery.with_group(group, |group| match exists {
                    true => group.definitions.insert(plural.into(), fingerprint(&(raw.uid(), raw.generation()))),
                    false => group.definitions.remove(plural),
                });
            }
            if has_listed {
                tokio::spawn(self.clone().look_again(group.to_owned()));
            }
        }
    }

    /// Twice, because the server's discovery documents trail its CRDs by a moment.
    async fn look_again(self: Arc<Self>, group: String) {
        for pause in [Duration::ZERO, Duration::from_secs(1)] {
            tokio::time::sleep(pause).await;
            self.discovery.forget(&group);
            self.discovery.epoch.fetch_add(1, Ordering::Relaxed);
            self.stores.wake_group(&group);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_lead_to_another_path() {
        let kind = Kind::known("", "v1", "ConfigMap", "configmaps", true);
        assert_eq!(kind.path("prod", "a b?c"), "/api/v1/namespaces/prod/configmaps/a%20b%3Fc");
        assert!(kind.can_address(&kind.key("prod", "system:reader")));
        for (namespace, name) in [("prod", ""), ("prod", ".."), ("prod", "a/status"), ("", "a"), ("a/../b", "c")] {
            assert!(!kind.can_address(&kind.key(namespace, name)), "{namespace}/{name}");
        }
    }
}
