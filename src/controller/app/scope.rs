//! What an app may do and where: its project, its cluster and the settings, fixed for one pass.

use std::sync::Arc;

use crate::api::{Application, Destination, IN_CLUSTER_NAME, IN_CLUSTER_SERVER, Source};
use crate::cluster::{ApiError, Cluster, Kind};
use crate::controller::Controller;
use crate::manifest::{Key, Object};
use crate::project::{ClusterId, Project};
use crate::settings::{Impersonation, Settings};

pub struct Scope {
    pub settings: Arc<Settings>,
    pub project: Arc<Project>,
    pub project_version: Option<String>,
    pub cluster: Arc<Cluster>,
    pub cluster_id: ClusterId,
    /// The name in tracking marks.
    pub instance: String,
    /// The destination's.
    pub namespace: String,
}

/// Why an app has no scope.
#[derive(Debug, thiserror::Error)]
pub enum Unscoped {
    #[error("Application referencing project {0} which does not exist")]
    NoProject(String),
    #[error("{0}")]
    NoCluster(String),
}

pub type Scoped = Result<Scope, Unscoped>;

/// The cluster that a destination means.
pub fn cluster_of(destination: &Destination) -> Result<ClusterId, String> {
    let only_here =
        format!("Skiff deploys only to its own cluster: server {IN_CLUSTER_SERVER}, or name {IN_CLUSTER_NAME}");
    match (destination.server.trim_end_matches('/'), destination.name.as_str()) {
        (IN_CLUSTER_SERVER, "") | ("", IN_CLUSTER_NAME) => {
            Ok(ClusterId { server: IN_CLUSTER_SERVER.into(), name: IN_CLUSTER_NAME.into() })
        }
        ("", "") => Err("spec.destination has neither a server nor a name".into()),
        (server, "") => Err(format!("the destination cluster {server:?} is not known. {only_here}")),
        ("", name) => Err(format!("there is no destination cluster named {name:?}. {only_here}")),
        _ => Err("spec.destination has both a server and a name; keep one".into()),
    }
}

impl Scope {
    pub async fn resolve(controller: &Controller, app: &Application) -> Result<Scoped, ApiError> {
        controller.learn_platform().await?;
        let settings = controller.settings();
        let Some(project) = controller.project(app.spec.project_name()).await? else {
            return Ok(Err(Unscoped::NoProject(app.spec.project_name().into())));
        };
        let cluster_id = match cluster_of(&app.spec.destination) {
            Ok(_) if settings.in_cluster_disabled => Err("argocd-cm sets cluster.inClusterEnabled to false".into()),
            other => other,
        };
        let effective = Arc::new(Project::effective(&project, |name| controller.projects.find(name), &settings));
        controller.sources.set_project(effective.clone());
        Ok(cluster_id.map_err(Unscoped::NoCluster).map(|cluster_id| Self {
            project: effective,
            project_version: project.metadata.resource_version.clone(),
            settings,
            cluster: controller.cluster.clone(),
            cluster_id,
            instance: app.instance(&controller.config.namespace),
            namespace: app.spec.destination.namespace.clone(),
        }))
    }

    /// Why these sources may not be deployed here.
    pub fn objections(&self, sources: &[Source]) -> Vec<String> {
        let mut objections = self.project.check_sources(sources);
        objections.extend(self.project.check_destination(&self.cluster_id, &self.namespace).err());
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

    pub fn check(&self, key: &Key) -> Result<(), String> {
        self.project.check_object(key, &self.cluster_id)
    }

    /// Whom to write as, if not as Skiff.
    pub fn user(&self, app: &Application) -> Result<Option<String>, String> {
        if self.settings.impersonation == Impersonation::Off {
            return Ok(None);
        }
        match self.project.service_account(&self.cluster_id, &self.namespace, app.namespace())? {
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
        self.cluster.discovery.find(&gvk).await?.ok_or_else(|| {
            let message = format!(
                "the cluster does not serve the kind {} in {}. Install its CRD, or check the spelling",
                gvk.kind,
                gvk.api_version(),
            );
            ApiError::Refused { code: 404, reason: "NotFound".into(), message }
        })
    }
}
