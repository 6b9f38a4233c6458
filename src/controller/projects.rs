//! AppProjects: looking them up, creating the default one, and letting a deleted one go once no app uses it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Controller;
use crate::api::{AppProject, AppProjectSpec, DEFAULT_PROJECT};
use crate::cluster::known::app_projects;
use crate::cluster::{ApiError, Call, OWN_MANAGER};
use crate::manifest::annotation::RESOURCES_FINALIZER;
use crate::project::Project;
use crate::settings::Settings;

#[derive(Default)]
pub struct Projects(Mutex<BTreeMap<String, Arc<AppProject>>>);

impl Projects {
    /// With what it inherits from global projects.
    pub fn effective(&self, name: &str, settings: &Settings) -> Option<Arc<Project>> {
        Some(Arc::new(Project::effective(&*self.find(name)?, |name| self.find(name), settings)))
    }

    pub fn find(&self, name: &str) -> Option<Arc<AppProject>> {
        self.0.lock().get(name).cloned()
    }
}

impl Controller {
    pub(super) fn set_projects(&self, projects: &BTreeMap<String, Arc<AppProject>>) {
        let old = std::mem::replace(&mut *self.projects.0.lock(), projects.clone());
        let has_global = !self.settings().global_projects.is_empty();
        self.apps
            .wake_if(|app| has_global || old.get(app.spec.project_name()) != projects.get(app.spec.project_name()));
        self.apps.departures.notify_one();
    }

    /// A project that came in one `kubectl apply` with its app may not have reached the watch, so a miss is checked.
    pub(super) async fn project(&self, name: &str) -> Result<Option<Arc<AppProject>>, ApiError> {
        let kind = app_projects();
        match self.projects.find(name) {
            None if kind.can_address(&kind.key(&self.config.namespace, name)) => {}
            known => return Ok(known),
        }
        if name == DEFAULT_PROJECT && self.config.observe {
            return Ok(Some(Arc::new(AppProject::new(name, AppProjectSpec::unrestricted()))));
        }
        if name == DEFAULT_PROJECT {
            self.create_default_project().await?;
        }
        match self.cluster.client.send(Call::get(kind.path(&self.config.namespace, name))).await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some).map_err(|error| error.during(format_args!("reading the project {name}"))),
        }
    }

    /// Never returns.
    pub(super) async fn keep_projects(&self) {
        let mut wants_default = self.projects.find(DEFAULT_PROJECT).is_none();
        loop {
            let created = if wants_default { self.create_default_project().await } else { Ok(()) };
            wants_default = created.is_err();
            match created.and(self.release_projects().await) {
                Ok(()) => self.apps.departures.notified().await,
                Err(error) => {
                    if error != ApiError::ReadOnly {
                        tracing::warn!("{error}");
                    }
                    tokio::time::sleep(Duration::from_secs(5)).await;
                }
            }
        }
    }

    async fn create_default_project(&self) -> Result<(), ApiError> {
        let project = json!(AppProject::new(DEFAULT_PROJECT, AppProjectSpec::unrestricted()));
        let call = Call::post(app_projects().collection(&self.config.namespace), &project).manager(OWN_MANAGER);
        match self.cluster.client.send::<Value>(call).await {
            Err(error) if !error.already_exists() => Err(error.during("creating the default project")),
            _ => Ok(()),
        }
    }

    async fn release_projects(&self) -> Result<(), ApiError> {
        let projects = self.projects.0.lock().clone();
        for (name, project) in projects.iter().filter(|(_, it)| it.metadata.deletion_timestamp.is_some()) {
            let all = project.metadata.finalizers.as_deref().unwrap_or_default();
            let others: Vec<&String> = all.iter().filter(|it| *it != RESOURCES_FINALIZER).collect();
            if others.len() == all.len() || self.apps.all().iter().any(|app| app.spec.project_name() == name) {
                continue;
            }
            let patch =
                json!({"metadata": {"resourceVersion": project.metadata.resource_version, "finalizers": others}});
            let call =
                Call::merge_patch(app_projects().path(&self.config.namespace, name), &patch).manager(OWN_MANAGER);
            match self.cluster.client.send::<Value>(call).await {
                Err(error) if !error.is_not_found() && !error.is_conflict() => {
                    return Err(error.during(format_args!("releasing the project {name}")));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
