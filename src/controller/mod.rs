//! Keeps clusters in step with Git: one reconciler each for apps, sets, projects, the Lease and notifications.

mod app;
mod context;
mod crd_upgrade;
mod credentials;
mod events;
mod inputs;
pub mod journal;
mod leader;
mod metrics;
mod notifications;
mod observe;
mod projects;
mod pushes;
mod reflector;
mod sets;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use tokio::sync::{mpsc, watch};

use self::context::Context;
use self::inputs::Inputs;
use self::leader::Election;
use crate::cluster::Writer;
use crate::engine::Engine;
use crate::settings::Settings;

pub use context::Config;
pub use credentials::{CredentialStore, Credentials, Password, random_token};
pub use leader::ARGO_CONTROLLER_SELECTOR;
pub use observe::{Observation, survey};
pub use pushes::host_and_path;

/// How long a shutdown waits for the answers to saves. The next leader records nothing that a status already shows.
const SAVE_PATIENCE: Duration = Duration::from_secs(5);

/// Starts and stops the reconcilers, as this replica gains and loses the Lease.
pub struct Controller {
    context: Arc<Context>,
    election: Election,
    inputs: Inputs,
}

impl Controller {
    pub fn new(engine: Arc<Engine>, writer: Writer, config: Config) -> Arc<Self> {
        let election = Election::new(writer.clone(), engine.config.namespace.clone(), config.identity.clone());
        let inputs = Inputs::new(engine.clone());
        Arc::new(Self { context: Context::new(engine, writer, config), election, inputs })
    }

    /// Whether the settings, projects and apps have all been read. If a CRD is missing that the leader would create, a
    /// standby is ready too: an old leader stays until it is.
    pub fn is_ready(&self) -> bool {
        let would_create = self.context.config.upgrade_crds && self.inputs.lacks_crd() && !self.election.is_leading();
        *self.context.engine.ready.borrow() || would_create
    }

    /// The settings to check a webhook against. None unless this replica leads and has read them.
    pub fn settings_if_leading(&self) -> Option<Arc<Settings>> {
        let engine = &self.context.engine;
        (self.election.is_leading() && *engine.ready.borrow()).then(|| engine.settings())
    }

    /// Whether this replica leads. One that observes never does.
    pub fn leading(&self) -> watch::Receiver<bool> {
        self.election.leading.subscribe()
    }

    /// Starts one poll for each burst of pushes that concerns an app or a set. A push is its repository's URLs.
    pub async fn follow_pushes(&self, pushes: mpsc::Receiver<Vec<String>>) {
        pushes::follow(&self.context.engine, pushes).await;
    }

    pub fn metrics(&self) -> String {
        metrics::page(&self.context, self.election.is_leading())
    }

    pub fn credentials(&self) -> CredentialStore<'_> {
        CredentialStore { engine: &self.context.engine, writer: &self.context.writer }
    }

    pub fn only_observes(&self) -> bool {
        self.context.config.observe
    }

    /// Works whenever this replica leads, until `stop`. A sync can be cut short at any point: whoever leads next
    /// goes on from what is saved.
    pub async fn run(self: Arc<Self>, stop: impl Future<Output = ()>) {
        let Context { engine, writer, .. } = &*self.context;
        engine.sources.persist(credentials::store_key_source(writer.clone(), engine.config.namespace.clone()));
        let work = async {
            match self.only_observes() {
                true => self.observe().await,
                false => drop(tokio::join!(self.election.campaign(), self.serve_terms())),
            }
        };
        let stop = async {
            stop.await;
            tracing::info!("stopping");
            tokio::time::timeout(SAVE_PATIENCE, self.context.saves.write()).await.ok()
        };
        let _no_more_saves = tokio::select! {
            _ = async { tokio::join!(self.inputs.follow(), engine.home().clone().follow_api_changes(), work) } => None,
            guard = stop => guard,
        };
        self.context.journal.flush(engine, writer).await;
        self.election.resign().await;
    }

    /// Never returns. No Lease is taken, so the client refuses every write.
    async fn observe(&self) {
        let engine = &self.context.engine;
        engine.until_ready().await;
        tracing::info!("observing the namespace {}; nothing will be written", engine.config.namespace);
        tokio::join!(app::supervise(&self.context), keep_polling(engine), find_strays(engine));
    }

    async fn serve_terms(&self) {
        let mut leading = self.election.leading.subscribe();
        while leading.wait_for(|leads| *leads).await.is_ok() {
            tokio::select! {
                _ = async { tokio::join!(self.lead(), self.context.events.post(&self.context.writer)) } => {}
                _ = leading.wait_for(|leads| !leads).map(drop) => tracing::warn!("no longer leading, so all work has stopped"),
            }
        }
    }

    /// Never returns. Dropping it ends the tasks of all apps and sets.
    async fn lead(&self) {
        let Context { engine, writer, config, .. } = &*self.context;
        if config.upgrade_crds {
            crd_upgrade::upgrade_all(writer).await;
        }
        engine.until_ready().await;
        let count = engine.apps.all().len();
        tracing::info!("managing {count} applications in the namespace {}", engine.config.namespace);
        engine.poll.send_replace(Instant::now());
        let provide_password = async {
            if config.dashboard_password {
                self.credentials().provide().await;
            }
        };
        tokio::join!(
            notifications::run(engine, writer),
            self.context.journal.run(engine, writer),
            app::supervise(&self.context),
            sets::supervise(&self.context),
            projects::reconcile(engine, writer),
            provide_password,
            keep_polling(engine),
            find_strays(engine)
        );
    }
}

async fn keep_polling(engine: &Engine) {
    let mut settings = engine.settings.subscribe();
    loop {
        let interval = settings.borrow_and_update().poll_interval.0;
        tokio::select! {
            () = tokio::time::sleep(interval.unwrap_or_default()), if interval.is_some() => {
                engine.poll.send_replace(Instant::now());
            }
            _ = settings.changed() => {}
        }
    }
}

/// Looks once for tracked objects of kinds that their app no longer mentions.
async fn find_strays(engine: &Engine) {
    if engine.apps.all().is_empty() {
        return;
    }
    // The apps' first comparisons come first.
    tokio::time::sleep(Duration::from_secs(3)).await;
    loop {
        match engine.home().tracked_kinds(&engine.settings(), Instant::now()).await {
            Ok(kinds) => return engine.apps.report_strays(&kinds),
            Err(error) => tracing::warn!("cannot look for stray objects yet: {error}"),
        }
        tokio::time::sleep(Duration::from_secs(30)).await;
    }
}
