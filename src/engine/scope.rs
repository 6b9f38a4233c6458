//! What an app may do and where: its project, its cluster and the settings, fixed for one pass.

use std::sync::Arc;
use std::time::Instant;

use super::Engine;
use super::cluster_data::{Access, Reader};
use super::connection::Connection;
use super::connections::ClusterSubscription;
use super::heirs::{self, Inquiry};
use super::registry::Handle;
use crate::api::{Application, Condition, ConditionType, IN_CLUSTER_SERVER, Reason, Source};
use crate::cluster::{ApiError, Cluster, Kind};
use crate::manifest::{Gvk, Key, Object};
use crate::project::{ClusterId, Project, Refusal};
use crate::settings::{DestinationError, Impersonation, Settings};
use crate::source::{Freshness, Platform, Request};

/// What an app may do and where.
pub struct Scope {
    pub engine: Arc<Engine>,
    pub handle: Arc<Handle>,
    pub settings: Arc<Settings>,
    pub project: Arc<Project>,
    pub project_version: Option<String>,
    pub connection: Arc<Connection>,
    pub cluster: Arc<Cluster>,
    pub platform: Arc<Platform>,
    pub cluster_id: ClusterId,
    /// The name in tracking marks.
    pub instance: String,
    /// The destination's.
    pub namespace: String,
    /// The sources have not been reviewed, so a `lookup` or `skiff/values-from` is an error.
    pub is_untrusted: bool,
}

/// Why an app has no scope.
#[derive(Debug, thiserror::Error)]
pub enum Unscoped {
    #[error("{}", Reason::ProjectMissing { project: _0 })]
    NoProject(String),
    #[error("{0}")]
    NoCluster(DestinationError),
    /// The project does not admit apps from its namespace.
    #[error("{0}")]
    NotAdmitted(Refusal),
    /// Its cluster is known, and cannot be reached now.
    #[error("{}", Reason::NoLiveState { error: _0 })]
    Unreachable(String),
}

impl Unscoped {
    pub fn condition(&self) -> Condition {
        let kind = match self {
            Self::NoProject(_) | Self::NoCluster(_) => ConditionType::InvalidSpecError,
            Self::NotAdmitted(_) => ConditionType::UnknownError,
            Self::Unreachable(_) => ConditionType::ComparisonError,
        };
        Condition::new(kind, self.to_string())
    }
}

/// A scope, or why there is none.
pub type Scoped = Result<Scope, Unscoped>;

impl Scope {
    pub async fn resolve(
        engine: &Arc<Engine>,
        handle: &Arc<Handle>,
        app: &Application,
        subscription: &mut ClusterSubscription,
    ) -> Result<Scoped, ApiError> {
        let settings = engine.settings();
        let Some(stated) = engine.project(app.spec.project_name()).await? else {
            return Ok(Err(Unscoped::NoProject(app.spec.project_name().into())));
        };
        let project = Arc::new(Project::effective(&stated, |name| engine.listed_project(name), &settings));
        if let Err(why) = project.check_user(app, &engine.config.namespace) {
            return Ok(Err(Unscoped::NotAdmitted(why)));
        }
        let known = match settings.clusters.resolve(&app.spec.destination) {
            Ok(known) => known,
            Err(why) => {
                *subscription = ClusterSubscription::default();
                return Ok(Err(Unscoped::NoCluster(why)));
            }
        };
        let connection = match subscription.connect(&engine.connections, known).await {
            Ok(connection) => connection,
            Err(why) => return Ok(Err(Unscoped::Unreachable(why.to_string()))),
        };
        Ok(Ok(Self {
            engine: engine.clone(),
            handle: handle.clone(),
            project,
            project_version: stated.metadata.resource_version.clone(),
            cluster: connection.cluster.clone(),
            platform: connection.platform().await?,
            connection,
            cluster_id: ClusterId { server: known.server.clone(), name: known.name.clone() },
            settings,
            instance: handle.instance.clone(),
            namespace: app.spec.destination.namespace.clone(),
            is_untrusted: engine.sources.is_untrusted(),
        }))
    }

    /// Whether a cluster Secret has come, gone or changed since the scope was fixed.
    pub fn has_moved(&self) -> bool {
        self.engine.settings().clusters != self.settings.clusters
    }

    pub fn inquiry<'a>(&'a self, app: &'a Application, expected: &'a [Application]) -> Inquiry<'a> {
        let (since, patience) = (Instant::now(), heirs::PATIENCE);
        Inquiry { engine: &self.engine, connection: &self.connection, asker: Some(app), expected, since, patience }
    }

    /// Looks for the app's objects in kinds that its status does not name, by a sweep that began after `since`.
    pub async fn sweep_for_strays(&self, since: Instant) -> Result<(), ApiError> {
        let kinds = self.cluster.tracked_kinds(&self.settings, since).await?;
        *self.handle.strays.lock() = kinds.get(&self.instance).cloned().unwrap_or_default();
        Ok(())
    }

    /// For the app's own sources, at their target revisions.
    pub fn request(&self, app: &Application, freshness: Freshness) -> Request {
        let request = Request::of(app, self.instance.clone(), &self.settings, freshness);
        Request { platform: Some(self.platform.clone()), project: Some(self.project.clone()), ..request }
    }

    /// What reads the cluster for the app's charts, if it has opted in.
    pub(super) fn reader(&self, app: &Application) -> Option<Reader> {
        Reader::of(app, &self.settings, || {
            if self.is_untrusted {
                return Err("sources that are not trusted may not read the cluster".into());
            }
            let (cluster, cluster_id) = (self.cluster.clone(), self.cluster_id.clone());
            Ok(Access { cluster, cluster_id, project: self.project.clone() })
        })
    }

    /// Whether the destination is the cluster that Skiff runs in.
    pub fn is_local(&self) -> bool {
        self.cluster_id.server == IN_CLUSTER_SERVER
    }

    /// Why these sources may not be deployed here.
    pub fn objections(&self, sources: &[Source]) -> Vec<String> {
        let mut objections = self.project.check_sources(sources);
        objections
            .extend(self.project.check_destination(&self.cluster_id, &self.namespace).err().map(|it| it.to_string()));
        if sources.is_empty() {
            objections.push("the Application has neither spec.source nor spec.sources".into());
        }
        if sources.iter().any(|it| {
            it.repo_url.is_empty()
                || (it.path.is_empty() && it.chart.is_empty() && it.reference.is_empty() && sources.len() == 1)
        }) {
            objections
                .push("a source needs a repoURL, and a path or a chart; the top of a repository is path: .".into());
        }
        objections.extend(self.settings.unsafe_to_sync.iter().cloned());
        objections
    }

    pub fn check(&self, key: &Key) -> Result<(), Refusal> {
        self.project.check_object(key, &self.cluster_id)
    }

    /// Whom to write as, if not as Skiff.
    pub fn user(&self, app: &Application) -> Result<Option<String>, String> {
        if self.settings.impersonation == Impersonation::Off {
            return Ok(None);
        }
        let account = self.project.service_account(&self.cluster_id, &self.namespace, app.namespace());
        match account.map_err(|it| it.to_string())? {
            None if self.settings.impersonation == Impersonation::Enforced => Err(format!(
                "no matching service account found for destination server {} and namespace {}",
                self.cluster_id.server, self.namespace
            )),
            account => Ok(account),
        }
    }

    /// The kind of an object, which must be served.
    pub async fn kind(&self, object: &Object) -> Result<Arc<Kind>, ApiError> {
        let gvk = object.gvk();
        if let Some(kind) = self.cluster.discovery.find(&gvk).await? {
            return Ok(kind);
        }
        self.cluster.discovery.forget(&gvk.group);
        let served = match self.cluster.discovery.find_any_version(&gvk).await? {
            Some(kind) if kind.gvk == gvk => return Ok(kind),
            Some(other) => Some(other.gvk.api_version()),
            None if self.cluster.discovery.is_open_to_crds(&gvk.group).await? => None,
            // A built-in kind may have moved to another group, as Ingress has.
            None => self
                .platform
                .api_versions
                .iter()
                .find_map(|it| Some(it.strip_suffix(&gvk.kind)?.strip_suffix('/')?.to_owned())),
        };
        let (kind, wanted) = (&gvk.kind, gvk.api_version());
        let message = match served {
            Some(served) => Reason::ServedElsewhere { kind, served: &served, declared: &wanted }.into(),
            None => unserved(&gvk),
        };
        Err(ApiError::Unserved(message))
    }

    /// Whether the object's kind is served in no version, and a CRD could bring it.
    pub async fn lacks_crd(&self, object: &Object) -> Result<bool, ApiError> {
        let (gvk, discovery) = (object.gvk(), &self.cluster.discovery);
        Ok(discovery.find_any_version(&gvk).await?.is_none() && discovery.is_open_to_crds(&gvk.group).await?)
    }
}

pub fn unserved(gvk: &Gvk) -> String {
    Reason::KindUnserved { kind: &gvk.kind, version: &gvk.api_version() }.into()
}
