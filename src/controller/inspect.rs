//! What the command line and the dashboard ask of the engine. None of it needs the Lease.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use serde::Deserialize;
use tokio::sync::watch;

use super::{Config, Controller, inputs, read_settings};
use crate::api::{AppProject, Application, Deployment};
use crate::cluster::known::app_projects;
use crate::cluster::{ApiError, Call, Client};
use crate::explain::place::Place;
use crate::explain::preview::Wish;
use crate::explain::report::HistoryEntry;
use crate::explain::why::{self, Why};
use crate::project::ClusterId;
use crate::source::{Freshness, Request};

/// An answer without what Git would add is better than none.
const GIT_PATIENCE: Duration = Duration::from_secs(10);

impl Controller {
    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn client(&self) -> &Client {
        &self.cluster.client
    }

    pub fn applications(&self) -> Vec<Arc<Application>> {
        self.apps.handles().iter().map(|handle| handle.newest_verdict()).collect()
    }

    pub fn application(&self, namespace: &str, name: &str) -> Option<Arc<Application>> {
        Some(self.apps.at(namespace, name)?.newest_verdict())
    }

    /// Tells that an app came, went, or changed in any way.
    pub fn app_changes(&self) -> watch::Receiver<()> {
        self.apps.news.subscribe()
    }

    /// For a controller that is not run: reads the projects and the settings once, and keeps what it may read.
    pub async fn load(&self) -> Result<(), ApiError> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Arc<AppProject>>,
        }
        let list = self.client().send::<List>(Call::get(app_projects().collection(&self.config.namespace)));
        let (list, stored) = tokio::join!(list, read_settings(self.client(), &self.config.namespace));
        let projects = list.map(|list| {
            self.set_projects(&list.items.into_iter().map(|it| (it.name_any(), it)).collect::<BTreeMap<_, _>>());
        });
        self.settings.send_replace(Arc::new(stored?.settings));
        projects.map_err(|error| error.during("listing AppProjects"))
    }

    /// For a controller that is not run: the other apps, which may declare what one app would prune.
    pub fn meet(&self, apps: Vec<Application>) {
        apps.into_iter().for_each(|app| self.apps.put(inputs::slim(app)));
    }

    pub async fn place(&self, app: &Application) -> Place {
        let settings = self.settings();
        let project = self.projects.effective(app.spec.project_name(), &settings);
        let destination = async {
            let known = settings.clusters.resolve(&app.spec.destination).map_err(|it| it.to_string())?;
            let connection = match self.site(known) {
                Some(site) => site.connection().await?,
                None => self.home.clone(),
            };
            Ok((connection.cluster.clone(), ClusterId { server: known.server.clone(), name: known.name.clone() }))
        };
        let destination = destination.await;
        Place {
            home: self.client().clone(),
            control_namespace: self.config.namespace.clone(),
            settings,
            project,
            destination,
        }
    }

    pub async fn why(&self, app: &Application) -> Why {
        let mut preview = None;
        if why::needs_preview(app) {
            let revisions = app.status.sync.as_ref().map(|it| it.all_revisions().to_vec()).unwrap_or_default();
            let wish = Wish { revisions, ..Wish::default() };
            preview = tokio::time::timeout(GIT_PATIENCE, self.preview(app, &wish)).await.ok().and_then(Result::ok);
        }
        self.masked_why(app, why::explain(app, &self.place(app).await, preview.as_ref()).await)
    }

    /// Newest first.
    pub async fn history(&self, app: &Application) -> Vec<HistoryEntry> {
        let (place, deadline) = (self.place(app).await, tokio::time::Instant::now() + GIT_PATIENCE);
        let entry = async |deployment: Deployment| {
            let (sources, revisions) = (deployment.all_sources().to_vec(), deployment.all_revisions().to_vec());
            let is_permitted = place.project.as_ref().is_some_and(|it| it.check_sources(&sources).is_empty());
            let request = Request::of(app, app.instance(&self.config.namespace), &place.settings, Freshness::Known);
            let request = Request { sources, revisions: revisions.clone(), ..request };
            let commit = match is_permitted {
                true => tokio::time::timeout_at(deadline, self.sources.commit(&request)).await.ok().flatten(),
                false => None,
            };
            let by =
                if deployment.initiated_by.automated { "automated".into() } else { deployment.initiated_by.username };
            HistoryEntry { id: deployment.id, deployed_at: deployment.deployed_at, revisions, by, commit }
        };
        let mut entries = Vec::new();
        for deployment in app.status.history.iter().rev() {
            entries.push(entry(deployment.clone()).await);
        }
        entries
    }
}
