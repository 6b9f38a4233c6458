//! Drives the rules against a cluster. Each Application has a task of its own, woken by watches and timers.

mod app;
mod connection;
mod consequences;
mod crd_upgrade;
mod credentials;
mod events;
mod heirs;
mod inputs;
mod inspect;
mod leader;
mod masking;
mod metrics;
mod mirror;
mod notifications;
mod observe;
mod projects;
mod pushes;
mod registry;
mod sets;
mod sites;
mod store_key;
mod stored_settings;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinSet;

pub use app::health_of;
use connection::Connection;
pub use credentials::{Credentials, Password, random_token};
use events::Events;
pub use leader::ARGO_CONTROLLER_SELECTOR;
pub use observe::{Observation, survey};
use projects::Projects;
use registry::Registry;
pub use stored_settings::{StoredSettings, read_settings};

use crate::api::Application;
use crate::base::exposition::Histogram;
use crate::cluster::Cluster;
use crate::cluster::known::applications;
use crate::script::Scripts;
use crate::settings::Settings;
use crate::source::Sources;

/// How many people's previews are worked out at once. It bounds their memory.
const PREVIEWS: usize = 2;

/// The settings that come from flags.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Where Applications, AppProjects and settings are.
    pub namespace: String,
    /// Patterns for the other namespaces whose Applications are managed.
    pub application_namespaces: Vec<String>,
    pub cache_dir: PathBuf,
    /// What Skiff and its renderers may take together, in bytes.
    pub memory_limit: Option<u64>,
    /// A folder that stands in for every Git source.
    pub repo_folder: Option<PathBuf>,
    /// This replica's name in the Lease.
    pub identity: String,
    /// Skiff's own, in `namespace`. A binding that names it is never recreated.
    pub service_account: String,
    pub prune_guard: bool,
    /// The pause after a wave with custom resources, in which their operators can react.
    pub wave_delay: Duration,
    pub sync_timeout: Option<Duration>,
    pub upgrade_crds: bool,
    /// Compare, and write nothing.
    pub observe: bool,
    /// The dashboard needs a password, which the leader generates unless one is supplied.
    pub dashboard_password: bool,
    /// The Application labels and condition types that get metrics.
    pub metric_labels: Vec<String>,
    pub metric_conditions: Vec<String>,
}

impl Config {
    /// Whether the Applications of this namespace are managed.
    pub fn manages(&self, namespace: &str) -> bool {
        namespace == self.namespace || crate::project::is_listed(&self.application_namespaces, namespace)
    }

    /// The one namespace that has Applications, or nothing for all.
    fn app_namespace(&self) -> &str {
        if self.application_namespaces.is_empty() { &self.namespace } else { "" }
    }
}

pub struct Controller {
    config: Config,
    /// Where the Applications are.
    cluster: Arc<Cluster>,
    /// The same cluster, as a destination.
    home: Arc<Connection>,
    sites: sites::Sites,
    identities: heirs::Identities,
    sources: Arc<Sources>,
    scripts: Scripts,
    apps: Registry,
    projects: Projects,
    events: Events,
    settings: watch::Sender<Arc<Settings>>,
    /// When the last poll began. All apps ask for a listing that new, and so share one.
    poll: watch::Sender<Instant>,
    previews: Semaphore,
    ready: watch::Sender<bool>,
    awaits_crd: AtomicBool,
    leading: watch::Sender<bool>,
    passes: Mutex<Histogram>,
}

impl Controller {
    pub fn new(cluster: Arc<Cluster>, config: Config) -> Arc<Self> {
        Arc::new(Self {
            sources: match config.repo_folder.clone() {
                Some(folder) => Sources::with_folder(config.cache_dir.clone(), folder),
                None => Sources::new(config.cache_dir.clone()),
            }
            .limited_to(config.memory_limit)
            .into(),
            previews: Semaphore::new(PREVIEWS),
            apps: Registry::new(config.namespace.clone()),
            config,
            home: Connection::new(cluster.clone()),
            sites: Default::default(),
            identities: Default::default(),
            cluster,
            scripts: Scripts::new(),
            projects: Projects::default(),
            events: Events::default(),
            settings: watch::Sender::default(),
            poll: watch::Sender::new(Instant::now()),
            ready: watch::Sender::default(),
            awaits_crd: AtomicBool::new(false),
            leading: watch::Sender::default(),
            passes: Mutex::default(),
        })
    }

    /// Whether the settings, projects and apps have all been read.
    pub fn is_ready(&self) -> bool {
        *self.ready.borrow() || (self.awaits_crd.load(Ordering::Relaxed) && !*self.leading.borrow())
    }

    /// Works whenever this replica leads, until `stop`. A sync can be cut short at any point: whoever leads next
    /// goes on from what is saved.
    pub async fn run(self: Arc<Self>, stop: impl Future<Output = ()>) {
        self.sources.persist(store_key::source(self.cluster.client.clone(), self.config.namespace.clone()));
        if self.config.observe {
            return tokio::select! {
                () = self.observe() => {}
                () = stop => {}
            };
        }
        let terms = async {
            let mut leading = self.leading.subscribe();
            while leading.wait_for(|leads| *leads).await.is_ok() {
                tokio::select! {
                    () = self.lead() => {}
                    _ = leading.wait_for(|leads| !leads).map(drop) => tracing::warn!("no longer leading, so all work has stopped"),
                }
            }
        };
        let all = async {
            tokio::join!(self.follow_inputs(), self.campaign(), self.cluster.clone().follow_api_changes(), terms)
        };
        tokio::select! {
            _ = all => {}
            () = stop => {}
        }
        self.resign().await;
    }

    /// Never returns. Dropping it ends the tasks of all apps.
    async fn lead(self: &Arc<Self>) {
        let work = async {
            if self.config.upgrade_crds {
                self.upgrade_crds().await;
            }
            let _ = self.ready.subscribe().wait_for(|ready| *ready).await;
            tracing::info!(
                "managing {} applications in the namespace {}",
                self.apps.all().len(),
                self.config.namespace
            );
            self.poll.send_replace(Instant::now());
            tokio::join!(
                self.notify(),
                self.supervise(),
                self.keep_sets(),
                self.keep_projects(),
                self.provide_credentials(),
                self.keep_polling(),
                self.find_strays()
            )
        };
        tokio::join!(work, self.post_events());
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    /// Whether the app, or its cluster's Secret, asks that it be left alone.
    fn is_skipped(&self, app: &Application) -> bool {
        app.is_skipped() || self.settings().clusters.resolve(&app.spec.destination).is_ok_and(|it| it.is_skipped())
    }

    async fn supervise(self: &Arc<Self>) {
        let mut tasks = JoinSet::new();
        self.apps.renew_all();
        loop {
            for handle in self.apps.take_new() {
                tasks.spawn(handle.requests.clone().over(app::keep(self.clone(), handle)));
            }
            tokio::select! {
                () = self.apps.arrivals.notified() => {}
                Some(_) = tasks.join_next() => {}
            }
        }
    }

    async fn keep_polling(&self) {
        let mut settings = self.settings.subscribe();
        loop {
            let interval = settings.borrow_and_update().poll_interval.0;
            tokio::select! {
                () = tokio::time::sleep(interval.unwrap_or_default()), if interval.is_some() => {
                    self.poll.send_replace(Instant::now());
                }
                _ = settings.changed() => {}
            }
        }
    }

    /// Looks once for tracked objects of kinds that their app no longer mentions.
    async fn find_strays(&self) {
        if self.apps.all().is_empty() {
            return;
        }
        // The apps' first comparisons come first.
        tokio::time::sleep(Duration::from_secs(3)).await;
        loop {
            match self.cluster.tracked_kinds(&self.settings(), Instant::now()).await {
                Ok(kinds) => return self.apps.report_strays(&kinds),
                Err(error) => tracing::warn!("cannot look for stray objects yet: {error}"),
            }
            tokio::time::sleep(Duration::from_secs(30)).await;
        }
    }
}
