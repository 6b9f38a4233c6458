//! From an app and a revision to a comparison, a plan and a diagnosis.
//!
//! Nothing here can change a cluster: that takes a `cluster::Writer`, and the engine is given none.

pub mod apply;
mod arrivals;
pub mod claims;
mod cluster_data;
pub mod compare;
pub mod comparer;
pub mod connection;
pub mod connections;
pub mod consequences;
mod differences;
pub mod expansion;
mod generated;
pub mod health_cache;
pub mod heirs;
mod inspect;
pub mod manifests;
mod namesakes;
mod orphans;
mod pods;
mod preview;
pub mod prunes;
pub mod registry;
pub mod report;
pub mod requeue;
pub mod rollback;
pub mod scope;
pub mod snapshot;
pub mod states;
pub mod stored_settings;
pub mod tasks;
pub mod tree_plan;
mod validation;
pub mod verdicts;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use kube::ResourceExt;
use kube::core::ObjectList;
use tokio::sync::{Semaphore, watch};

use self::connections::Connections;
use self::registry::Registry;
use crate::api::{AppProject, AppProjectSpec, Application, ApplicationSet, DEFAULT_PROJECT};
use crate::cluster::known::app_projects;
use crate::cluster::{ApiError, Call, Client, Cluster};
use crate::project::Project;
use crate::script::Scripts;
use crate::settings::Settings;
use crate::source::{Sources, StandIn};

pub use health_cache::health_of;
pub use stored_settings::{StoredSettings, read_settings};

/// How many people's previews are worked out at once. It bounds their memory.
const PREVIEWS: usize = 2;

/// AppProjects by name.
pub type ProjectsByName = BTreeMap<String, Arc<AppProject>>;

/// The flags that bear on a comparison.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Where Applications, AppProjects and settings are.
    pub namespace: String,
    /// Patterns for the other namespaces whose Applications are managed.
    pub application_namespaces: Vec<String>,
    pub cache_dir: PathBuf,
    /// What Skiff and its renderers may take together, in bytes.
    pub memory_limit: Option<u64>,
    pub prune_guard: bool,
    /// For what only observes: a missing default project counts as the one that a controller would create.
    pub assumes_default_project: bool,
}

impl Config {
    /// Whether the Applications of this namespace are managed.
    pub fn manages(&self, namespace: &str) -> bool {
        namespace == self.namespace || crate::project::is_listed(&self.application_namespaces, namespace)
    }

    /// The one namespace that has Applications, or nothing for all.
    pub fn app_namespace(&self) -> &str {
        if self.application_namespaces.is_empty() { &self.namespace } else { "" }
    }
}

/// What all apps share. A controller keeps it up to date by watches, and a command loads it once.
pub struct Engine {
    pub config: Config,
    pub connections: Arc<Connections>,
    pub sources: Arc<Sources>,
    pub scripts: Arc<Scripts>,
    pub apps: Registry,
    pub projects: watch::Sender<ProjectsByName>,
    /// The ApplicationSets, by name.
    pub sets: watch::Sender<BTreeMap<String, Arc<ApplicationSet>>>,
    pub settings: watch::Sender<Arc<Settings>>,
    /// When the last poll began. All apps ask for a listing that new, and so share one.
    pub poll: watch::Sender<Instant>,
    /// Whether the settings, projects and apps have all been listed.
    pub ready: watch::Sender<bool>,
    previews: Arc<Semaphore>,
}

impl Engine {
    pub fn new(client: Client, config: Config) -> Arc<Self> {
        let sources = Sources::new(config.cache_dir.clone());
        Arc::new(Self {
            sources: Arc::new(sources.limited_to(config.memory_limit)),
            previews: Arc::new(Semaphore::new(PREVIEWS)),
            apps: Registry::new(config.namespace.clone()),
            config,
            connections: Arc::new(Connections::new(client)),
            scripts: Arc::new(Scripts::new()),
            projects: watch::Sender::default(),
            sets: watch::Sender::default(),
            settings: watch::Sender::default(),
            poll: watch::Sender::new(Instant::now()),
            ready: watch::Sender::default(),
        })
    }

    /// An engine for one plan, which starts with the apps, sets, projects and settings as they are now. It shares the
    /// connections, clones, downloads and memory budget. Its registry and its kept renders are its own.
    fn for_plan(&self, stand_in: Arc<StandIn>) -> Arc<Self> {
        let apps = Registry::new(self.config.namespace.clone());
        // Pull requests must not keep a person's preview waiting.
        let previews = if stand_in.is_untrusted() { Arc::new(Semaphore::new(1)) } else { self.previews.clone() };
        self.apps.all().into_iter().for_each(|app| apps.put(Arc::unwrap_or_clone(app)));
        Arc::new(Self {
            config: self.config.clone(),
            connections: self.connections.clone(),
            sources: Arc::new(self.sources.for_plan(stand_in)),
            scripts: self.scripts.clone(),
            apps,
            projects: watch::Sender::new(self.projects.borrow().clone()),
            sets: watch::Sender::new(self.sets.borrow().clone()),
            settings: watch::Sender::new(self.settings()),
            poll: watch::Sender::new(Instant::now()),
            ready: watch::Sender::new(true),
            previews,
        })
    }

    /// The cluster that holds the Applications.
    pub fn home(&self) -> &Arc<Cluster> {
        &self.connections.home.cluster
    }

    pub fn client(&self) -> &Client {
        &self.home().client
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    pub async fn until_ready(&self) {
        let _ = self.ready.subscribe().wait_for(|ready| *ready).await;
    }

    pub fn applications(&self) -> Vec<Arc<Application>> {
        self.apps.handles().iter().map(|handle| handle.newest_verdict()).collect()
    }

    pub fn application(&self, namespace: &str, name: &str) -> Option<Arc<Application>> {
        Some(self.apps.at(namespace, name)?.newest_verdict())
    }

    /// Whether the app, or its cluster's Secret, asks that it be left alone.
    pub fn is_skipped(&self, app: &Application) -> bool {
        app.is_skipped() || self.settings().clusters.resolve(&app.spec.destination).is_ok_and(|it| it.is_skipped())
    }

    /// Reads the projects and the settings once, and keeps what it may read.
    pub async fn load(&self) -> Result<(), ApiError> {
        let call = Call::get(app_projects().collection(&self.config.namespace));
        let list = self.client().send::<ObjectList<Arc<AppProject>>>(call);
        let (list, stored) = tokio::join!(list, read_settings(self.client(), &self.config.namespace));
        let projects =
            list.map(|list| self.projects.send_replace(list.items.into_iter().map(|it| (it.name_any(), it)).collect()));
        self.settings.send_replace(Arc::new(stored?.settings));
        projects.map(drop).map_err(|error| error.during("listing AppProjects"))
    }

    /// The other apps, which may declare what one app would prune.
    pub fn add_apps(&self, apps: Vec<Application>) {
        apps.into_iter().for_each(|app| self.apps.put(registry::slim(app)));
    }

    pub fn listed_project(&self, name: &str) -> Option<Arc<AppProject>> {
        self.projects.borrow().get(name).cloned()
    }

    /// A listed project, with what it inherits from global projects.
    pub fn effective_project(&self, name: &str, settings: &Settings) -> Option<Arc<Project>> {
        Some(Arc::new(Project::effective(&*self.listed_project(name)?, |name| self.listed_project(name), settings)))
    }

    /// A project that came in one `kubectl apply` with its app may not have reached the watch, so a miss is checked.
    pub async fn project(&self, name: &str) -> Result<Option<Arc<AppProject>>, ApiError> {
        let (kind, namespace, known) = (app_projects(), &self.config.namespace, self.listed_project(name));
        if known.is_some() || !kind.can_address(&kind.key(namespace, name)) {
            return Ok(known);
        }
        if name == DEFAULT_PROJECT && self.config.assumes_default_project {
            return Ok(Some(Arc::new(AppProject::new(name, AppProjectSpec::unrestricted()))));
        }
        let found = self.client().send_optional(Call::get(kind.path(namespace, name))).await;
        found.map_err(|error| error.during(format_args!("reading the project {name}")))
    }
}
