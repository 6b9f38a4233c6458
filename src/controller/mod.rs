//! Drives the rules against a cluster. Each Application has a task of its own, woken by watches and timers.

mod app;
mod events;
mod inputs;
mod projects;
mod registry;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use tokio::sync::{Semaphore, watch};

pub use app::health_of;
use events::Events;
use projects::Projects;
use registry::Registry;

use crate::cluster::{Cluster, Kind};
use crate::script::Scripts;
use crate::settings::Settings;
use crate::source::Sources;

/// How many objects are worked on at once: by one app, and by all. The second bounds memory.
const JOBS_OF_AN_APP: usize = 4;
const JOBS: usize = 24;

/// The settings that come from flags.
#[derive(Clone, Debug)]
pub struct Config {
    /// Where Applications, AppProjects and settings are.
    pub namespace: String,
    pub cache_dir: PathBuf,
    /// Skiff's own, in `namespace`. A binding that names it is never recreated.
    pub service_account: String,
    pub prune_guard: bool,
    /// The pause after a wave with custom resources, in which their operators can react.
    pub wave_delay: Duration,
    pub sync_timeout: Option<Duration>,
}

pub struct Controller {
    config: Config,
    cluster: Arc<Cluster>,
    sources: Sources,
    scripts: Scripts,
    apps: Registry,
    projects: Projects,
    events: Events,
    settings: watch::Sender<Arc<Settings>>,
    /// When the last poll began. All apps ask for a listing that new, and so share one.
    poll: watch::Sender<Instant>,
    jobs: Semaphore,
    ready: AtomicBool,
}

fn argo_kind(kind: &str, plural: &str) -> Kind {
    Kind::known("argoproj.io", "v1alpha1", kind, plural, true)
}

fn applications() -> Kind {
    argo_kind("Application", "applications")
}

impl Controller {
    pub fn new(cluster: Arc<Cluster>, config: Config) -> Arc<Self> {
        Arc::new(Self {
            sources: Sources::new(config.cache_dir.clone()),
            config,
            cluster,
            scripts: Scripts::new(),
            apps: Registry::default(),
            projects: Projects::default(),
            events: Events::default(),
            settings: watch::Sender::default(),
            poll: watch::Sender::new(Instant::now()),
            jobs: Semaphore::new(JOBS),
            ready: AtomicBool::new(false),
        })
    }

    /// Whether the settings, projects and apps have all been read.
    pub fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Relaxed)
    }

    /// Never returns.
    pub async fn run(self: Arc<Self>) {
        let work = async {
            self.wait_until_ready().await;
            tracing::info!(
                "managing {} applications in the namespace {}",
                self.apps.all().len(),
                self.config.namespace
            );
            tokio::join!(self.supervise(), self.keep_projects(), self.keep_polling(), self.find_strays());
        };
        tokio::join!(self.follow_inputs(), self.cluster.clone().follow_api_changes(), self.post_events(), work);
    }

    async fn wait_until_ready(&self) {
        while !self.is_ready() {
            self.apps.arrivals.notified().await;
        }
    }

    fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    async fn supervise(self: &Arc<Self>) {
        loop {
            for handle in self.apps.take_new() {
                tokio::spawn(app::keep(self.clone(), handle));
            }
            self.apps.arrivals.notified().await;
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

    /// Runs `job` for each number below `count`, a few at a time, and returns the results in order.
    async fn each<F: Future>(&self, count: usize, job: impl Fn(usize) -> F) -> Vec<F::Output> {
        let limited = |number| {
            let job = job(number);
            async move {
                let _permit = self.jobs.acquire().await;
                job.await
            }
        };
        stream::iter(0..count).map(limited).buffered(JOBS_OF_AN_APP).collect().await
    }
}
