//! What the cluster says of accounts, keys and rights. It is watched from when it is first needed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, future};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde::Deserialize;
use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use super::error::AuthError;
use crate::access::policy::Policy;
use crate::api::{AppProjectStatus, IssuedToken};
use crate::base::text::decode_lossy;
use crate::cluster::known::{app_projects, config_maps, secrets};
use crate::cluster::{self, Change, Raw, Selection};
use crate::controller::{CredentialStore, random_token};
use crate::engine::Engine;
use crate::engine::stored_settings::ARGO_CD_SECRET;

const POLICY_MAP: &str = "argocd-rbac-cm";
const ARGO_CD_KEY: &str = "server.secretkey";
const PART_OF_ARGO_CD: &str = "app.kubernetes.io/part-of=argocd";
/// How long a request waits for the watches to deliver.
const PATIENCE: Duration = Duration::from_secs(5);

type Data = BTreeMap<String, Vec<u8>>;
/// The data of the objects that one watch sees, by name.
type Objects = BTreeMap<String, Data>;

/// One moment's policy and secrets. It has no `Debug`, so that it cannot be logged.
pub struct Directory {
    pub policy: Arc<Policy>,
    /// Signs tokens. It is empty until the first one is issued, unless Argo CD has left one.
    pub signing_key: Vec<u8>,
    /// The data of `argocd-secret`.
    pub(super) secret: BTreeMap<String, String>,
    labelled: Objects,
    /// For each project, the tokens of each role as JSON.
    projects: Objects,
}

impl Directory {
    /// Looks up `$key` in `argocd-secret`, and `$secret:key` in a labelled Secret. Other text stands for itself.
    pub fn resolve(&self, value: &str) -> Option<String> {
        let Some(reference) = value.strip_prefix('$') else { return Some(value.into()) };
        let found = match reference.split_once(':') {
            Some((name, key)) => decode_lossy(self.labelled.get(name)?.get(key)?),
            None => self.secret.get(reference)?.clone(),
        };
        Some(found.trim().into())
    }

    pub(super) fn role_tokens(&self, project: &str, role: &str) -> Vec<IssuedToken> {
        let listed = self.projects.get(project).and_then(|roles| roles.get(role));
        listed.and_then(|it| serde_json::from_slice(it).ok()).unwrap_or_default()
    }
}

/// The part of an AppProject that the engine does not keep.
#[derive(Deserialize)]
struct WithStatus {
    status: AppProjectStatus,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Policy,
    ArgoCd,
    Own,
    Labelled,
    Projects,
}

impl Source {
    const ALL: [Self; 5] = [Self::Policy, Self::ArgoCd, Self::Own, Self::Labelled, Self::Projects];

    /// All that the watch sees, after each change.
    fn follow(self, engine: &Engine) -> BoxStream<'static, (Self, Objects)> {
        let named = |name: &str| Some(format!("metadata.name={name}"));
        let (kind, fields, labels) = match self {
            Self::Policy => (config_maps(), named(POLICY_MAP), None),
            Self::ArgoCd => (secrets(), named(ARGO_CD_SECRET), None),
            Self::Own => (secrets(), named(CredentialStore::SIGNING_KEY.0), None),
            Self::Labelled => (secrets(), None, Some(PART_OF_ARGO_CD.to_owned())),
            Self::Projects => (app_projects(), None, None),
        };
        let namespace = Some(engine.config.namespace.clone());
        let changes =
            cluster::watch(engine.client(), &kind, Selection { namespace, fields, labels, metadata_only: false });
        let mut objects = Objects::new();
        let after = move |change: Change| {
            let is_whole = matches!(change, Change::Ready | Change::Put(_) | Change::Removed(_));
            match change {
                Change::Relisting => objects.clear(),
                Change::Listed(raw) | Change::Put(raw) => drop(objects.insert(raw.name().into(), self.data(&raw))),
                Change::Removed(raw) => drop(objects.remove(raw.name())),
                Change::Failed(error) => tracing::warn!("watching the accounts and their policy: {error}"),
                Change::Ready => {}
            }
            future::ready(is_whole.then(|| (self, objects.clone())))
        };
        changes.filter_map(after).boxed()
    }

    fn data(self, raw: &Raw) -> Data {
        if self == Self::Policy {
            let data = raw.parse::<ConfigMap>().ok().and_then(|it| it.data);
            return data.into_iter().flatten().map(|(key, text)| (key, text.into_bytes())).collect();
        }
        if self == Self::Projects {
            let roles = raw.parse::<WithStatus>().map(|it| it.status.jwt_tokens_by_role).unwrap_or_default();
            let as_json = |tokens: &[IssuedToken]| serde_json::to_vec(tokens).unwrap_or_default();
            return roles.into_iter().map(|(role, tokens)| (role, as_json(&tokens.items))).collect();
        }
        let data = raw.parse::<Secret>().ok().and_then(|it| it.data);
        data.into_iter().flatten().map(|(key, bytes)| (key, bytes.0)).collect()
    }
}

fn texts(data: Option<&Data>) -> BTreeMap<String, String> {
    data.into_iter().flatten().map(|(key, bytes)| (key.clone(), decode_lossy(bytes))).collect()
}

/// Keeps the [`Directory`] current.
#[derive(Default)]
pub struct Follower {
    current: watch::Sender<Option<Arc<Directory>>>,
    in_use: Notify,
}

impl Follower {
    pub async fn get(&self) -> Result<Arc<Directory>, AuthError> {
        self.once(|_| true).await
    }

    /// Waits for a directory that passes the test, such as one that shows a write of this replica.
    pub async fn once(&self, test: impl Fn(&Directory) -> bool) -> Result<Arc<Directory>, AuthError> {
        self.in_use.notify_one();
        let mut current = self.current.subscribe();
        let passed = timeout(PATIENCE, current.wait_for(|it| it.as_deref().is_some_and(&test))).await;
        let found = passed.ok().and_then(|it| it.ok()?.clone());
        found.ok_or_else(|| AuthError("Skiff cannot read the accounts and their policy; its log says why".into()))
    }

    /// Never returns. An observer can store no key, so it signs with one that ends with this process.
    pub async fn follow(&self, engine: &Engine, only_observes: bool) {
        self.in_use.notified().await;
        let spare_key = random_token().filter(|_| only_observes).map(String::into_bytes);
        let mut changes = stream::select_all(Source::ALL.map(|source| source.follow(engine)));
        let (mut seen, mut policy) = (BTreeMap::<Source, Objects>::new(), Arc::new(Policy::default()));
        while let Some((source, objects)) = changes.next().await {
            if source == Source::Policy && seen.get(&source) != Some(&objects) {
                policy = Arc::new(Policy::parse(&texts(objects.get(POLICY_MAP))));
                if let Some(problem) = policy.problem() {
                    tracing::warn!("{problem}");
                }
            }
            seen.insert(source, objects);
            let [Some(_), Some(argo_cd), Some(own), Some(labelled), Some(projects)] =
                Source::ALL.map(|it| seen.get(&it))
            else {
                continue;
            };
            let (argo_cd, (own_secret, own_key)) = (argo_cd.get(ARGO_CD_SECRET), CredentialStore::SIGNING_KEY);
            let keys = [
                argo_cd.and_then(|it| it.get(ARGO_CD_KEY)),
                own.get(own_secret).and_then(|it| it.get(own_key)),
                spare_key.as_ref(),
            ];
            self.current.send_replace(Some(Arc::new(Directory {
                policy: policy.clone(),
                signing_key: keys.into_iter().flatten().find(|it| !it.is_empty()).cloned().unwrap_or_default(),
                secret: texts(argo_cd),
                labelled: labelled.clone(),
                projects: projects.clone(),
            })));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_looked_up_and_trimmed() {
        let directory = Directory {
            policy: Arc::default(),
            signing_key: Vec::new(),
            projects: Objects::new(),
            secret: [("oidc.secret".into(), "a\n".into())].into(),
            labelled: [("other".into(), [("key".into(), b" b".to_vec())].into())].into(),
        };
        let found = ["$oidc.secret", "$other:key", "plain", "$key", "$absent:key"].map(|it| directory.resolve(it));
        assert_eq!(found.each_ref().map(Option::as_deref), [Some("a"), Some("b"), Some("plain"), None, None]);
    }
}
