//! The task of one set: when it runs a pass, the order of a pass, and the writes to the set itself.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::watch::Receiver;

use super::Interrupt;
use crate::api::{AppProject, Application, ApplicationSet, HealthStatus, Source};
use crate::appset::guard::Hold;
use crate::appset::plan::{self, Ownership, Policy};
use crate::appset::{self, REFRESH, Reason, status};
use crate::base::Time;
use crate::cluster::known::application_sets;
use crate::cluster::{Call, OWN_MANAGER, Writer};
use crate::controller::context::Context;
use crate::controller::projects::ensure_default;
use crate::engine::Engine;
use crate::engine::consequences::FactsCache;
use crate::engine::expansion::{Expansion, ForgeRights, Surroundings};
use crate::manifest::json::map_at;
use crate::manifest::patch::merge_patch;
use crate::project::Project;
use crate::source::Freshness;
use crate::sync::operation;

/// A burst of changes becomes one pass.
const FOLD: Duration = Duration::from_millis(100);
const AFTER_CONFLICT: Duration = Duration::from_millis(300);
/// An app's status wakes no set, so one with busy apps looks again by itself.
const WHILE_BUSY: Duration = Duration::from_secs(2);
const AFTER_OUTAGE: Duration = Duration::from_secs(5);
const AFTER_FAILURE: Duration = Duration::from_secs(30);

/// The task of one set.
pub struct SetReconciler {
    pub(super) engine: Arc<Engine>,
    pub(super) writer: Writer,
    updates: Receiver<Arc<ApplicationSet>>,
    /// The last copy from the watch.
    watched: Arc<ApplicationSet>,
    /// The newest copy: the watched one, or what the server has answered since.
    pub(super) set: Arc<ApplicationSet>,
    /// Whether this pass has checked `set` against the server.
    pub(super) is_confirmed: bool,
    pub(super) hold: Option<Hold>,
    /// What the held apps would take.
    pub(super) stakes: FactsCache,
    /// When `stakes` should be looked up again.
    pub(super) again: Option<Duration>,
    /// Digests of differences that need no write: they are ignored, or the server brings them back.
    pub(super) settled: HashSet<u64>,
    pub(super) expansion: Expansion,
    /// No older listing of a repository will do.
    listed_since: Instant,
    listed_for: Option<i64>,
    has_failed: bool,
}

impl SetReconciler {
    pub fn new(context: &Context, updates: Receiver<Arc<ApplicationSet>>) -> Self {
        let (set, listed_since) = (updates.borrow().clone(), *context.engine.poll.borrow());
        // At start, sets that were at work before share one listing with the apps.
        let listed_for = set.metadata.generation.filter(|_| set.status.is_some());
        let rights = ForgeRights::Namespace(context.engine.client().clone(), set.namespace().to_owned());
        Self {
            engine: context.engine.clone(),
            writer: context.writer.clone(),
            updates,
            watched: set.clone(),
            set,
            is_confirmed: false,
            hold: None,
            stakes: FactsCache::default(),
            again: None,
            settled: HashSet::new(),
            expansion: Expansion::new(rights),
            listed_since,
            listed_for,
            has_failed: false,
        }
    }

    pub async fn run(mut self) {
        let engine = self.engine.clone();
        let (mut poll, mut settings) = (engine.poll.subscribe(), engine.settings.subscribe());
        let mut apps = engine.apps.changes.subscribe();
        loop {
            let pause = self.pass().await.unwrap_or_else(|interrupt| match interrupt {
                Interrupt::Stale => Some(AFTER_CONFLICT),
                Interrupt::Unanswered(error) => {
                    tracing::debug!(set = self.set.name(), "the pass was cut short: {error}");
                    Some(AFTER_OUTAGE)
                }
                Interrupt::Failed(failure) => {
                    tracing::warn!(set = self.set.name(), "{failure}");
                    Some(AFTER_FAILURE)
                }
            });
            tokio::select! {
                changed = self.updates.changed() => if changed.is_err() { return },
                _ = poll.changed() => {}
                _ = settings.changed() => {}
                _ = apps.changed() => {}
                () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => {}
            }
            tokio::time::sleep(FOLD).await;
            poll.mark_unchanged();
            settings.mark_unchanged();
            apps.mark_unchanged();
        }
    }

    /// Returns how long the next pass may wait if nothing happens.
    async fn pass(&mut self) -> Result<Option<Duration>, Interrupt> {
        let watched = self.updates.borrow_and_update().clone();
        if !Arc::ptr_eq(&watched, &self.watched) {
            (self.set, self.watched) = (watched.clone(), watched);
        }
        (self.is_confirmed, self.hold) = (false, Hold::saved(&self.set));
        if self.set.metadata.deletion_timestamp.is_some() {
            return self.release().await.map(|()| None);
        }
        self.settle_approval().await?;
        if self.set.annotation(REFRESH).is_some() {
            self.stakes.forget();
        }
        let failure = match self.reconcile().await {
            Ok(()) => None,
            Err(Interrupt::Failed(failure)) => Some(failure),
            Err(other) => return Err(other),
        };
        self.has_failed = failure.is_some();
        let mut owned = self.neighbours();
        owned.retain(|app| Ownership::of(&app.metadata, &self.set) == Ownership::Ours);
        let report = status::report(&self.set, &owned, failure.as_ref(), self.hold.as_ref(), Time::now());
        let old = self.set.status.clone().unwrap_or_default();
        if let Some(failure) = failure.as_ref().filter(|it| it.message != old.health.message) {
            tracing::warn!(set = self.set.name(), "{failure}");
        }
        let has_changed = report != old;
        if has_changed {
            self.patch_set("/status", json!({"status": merge_patch(&json!(old), json!(report))})).await?;
        }
        if self.set.annotation(REFRESH).is_some() && !failure.is_some_and(|it| it.reason.stops_the_pass()) {
            self.patch_set("", json!({"metadata": {"annotations": {REFRESH: null}}})).await?;
        }
        let is_busy = !self.has_failed && (has_changed || owned.iter().any(|app| is_busy(app)));
        let until_due = self.interval().map(|it| it.saturating_sub(self.listed_since.elapsed()));
        let until_due = until_due.into_iter().chain(self.expansion.until_due());
        Ok(until_due.chain(is_busy.then_some(WHILE_BUSY)).chain(self.again.take()).min())
    }

    async fn reconcile(&mut self) -> Result<(), Interrupt> {
        let (engine, set) = (self.engine.clone(), self.set.clone());
        let (settings, freshness) = (engine.settings(), self.freshness());
        let (policy, clusters) = (Policy::of(&set, &settings)?, &settings.clusters);
        let project = |name: &str| engine.effective_project(name, &settings);
        let around = Surroundings { sources: &engine.sources, settings: &settings, freshness, project: &project };
        let generated = self.expansion.applications(&set, around).await?;
        self.check_generators().await?;
        let projects = self.existing_projects(&generated).await?;
        let (valid, invalid) = plan::validate(&set, &generated, &projects, clusters);
        // First, so that an app that was renamed is there to take over the objects of the old one.
        self.write_apps(&valid, policy).await?;
        let surplus = if policy.deletes { plan::surplus(&set, &generated, &self.neighbours()) } else { Vec::new() };
        let is_current = || Arc::ptr_eq(&settings, &engine.settings());
        let is_written = |app: &&Application| policy.updates || engine.apps.find(app.name()).is_none();
        let written = valid.into_iter().filter(|_| !surplus.is_empty()).filter(is_written);
        let written = Vec::from_iter(written.cloned());
        self.delete_apps(&surplus, (generated.len(), &written), clusters, is_current).await?;
        invalid.map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// The project that Git was read for has to exist, and must not want signatures, which Skiff cannot verify.
    async fn check_generators(&self) -> Result<(), Interrupt> {
        let name = self.expansion.queries().next().map(|query| query.project.as_str()).unwrap_or_default();
        if name.is_empty() {
            return Ok(());
        }
        let missing = || Reason::Generation.because(format!("the template's project {name} does not exist"));
        let mut declared = Arc::unwrap_or_clone(self.project(name).await?.ok_or_else(missing)?);
        // `sourceRepos` limits what apps deploy, not what generators read.
        declared.spec.source_repos = vec!["*".into()];
        let project = Project::effective(&declared, |_| None, &self.engine.settings());
        let read = self.expansion.queries().map(|it| Source { repo_url: it.repo_url.clone(), ..Source::default() });
        let refusals = project.check_sources(&read.collect::<Vec<_>>());
        Reason::Generation.summary(&refusals).map_or(Ok(()), |failure| Err(failure.into()))
    }

    /// Of the projects that the apps name, those that exist. Whether an app is permitted is left to its own task.
    async fn existing_projects(&self, generated: &[Application]) -> Result<HashSet<String>, Interrupt> {
        let named: BTreeSet<&str> = generated.iter().map(|app| app.spec.project_name()).collect();
        let mut existing = HashSet::new();
        for name in named {
            if self.project(name).await?.is_some() {
                existing.insert(name.to_owned());
            }
        }
        Ok(existing)
    }

    async fn project(&self, name: &str) -> Result<Option<Arc<AppProject>>, Interrupt> {
        let interrupt = |error| Interrupt::of(error, Reason::Generation, "checking the Applications");
        ensure_default(&self.engine, &self.writer, name).await.map_err(interrupt)?;
        self.engine.project(name).await.map_err(interrupt)
    }

    /// An owner reference from another namespace means nothing.
    fn neighbours(&self) -> Vec<Arc<Application>> {
        self.engine.apps.all().into_iter().filter(|app| app.namespace() == self.set.namespace()).collect()
    }

    fn interval(&self) -> Option<Duration> {
        appset::requeue_interval(&self.set.spec).into_iter().chain(self.has_failed.then_some(AFTER_FAILURE)).min()
    }

    fn freshness(&mut self) -> Freshness {
        self.listed_since = self.listed_since.max(*self.engine.poll.borrow());
        let generation = self.set.metadata.generation;
        let is_asked =
            std::mem::replace(&mut self.listed_for, generation) != generation || self.set.annotation(REFRESH).is_some();
        if is_asked || self.interval().is_some_and(|it| self.listed_since.elapsed() >= it) {
            self.listed_since = Instant::now();
        }
        // The last good listing must not hide a failure that has been reported.
        if is_asked || self.has_failed {
            Freshness::Requested(self.listed_since)
        } else {
            Freshness::Polled(self.listed_since)
        }
    }

    /// Comes before a pass's first write. The watch may not have told yet that the set was edited, or that it is
    /// being deleted and its apps are being orphaned on purpose.
    pub(super) async fn confirm(&mut self) -> Result<(), Interrupt> {
        if self.is_confirmed {
            return Ok(());
        }
        let fresh: ApplicationSet =
            self.engine.client().send(Call::get(self.path())).await.map_err(Interrupt::Unanswered)?;
        if fresh.metadata.uid != self.set.metadata.uid {
            return Err(Interrupt::Stale);
        }
        self.is_confirmed = super::desired_state(&fresh) == super::desired_state(&self.set);
        self.set = Arc::new(fresh);
        if self.is_confirmed { Ok(()) } else { Err(Interrupt::Stale) }
    }

    pub(super) async fn patch_set(&mut self, subresource: &str, mut patch: Value) -> Result<(), Interrupt> {
        map_at(&mut patch, &["metadata"]).insert("resourceVersion".into(), json!(self.set.metadata.resource_version));
        let call = Call::merge_patch(self.path() + subresource, &patch).manager(OWN_MANAGER);
        self.set = match self.writer.send::<ApplicationSet>(call).await {
            Ok(stored) => Arc::new(stored),
            Err(error) if error.is_not_found() => return Err(Interrupt::Unanswered(error)),
            Err(error) => return Err(Interrupt::of(error, Reason::Update, "saving the set")),
        };
        Ok(())
    }

    fn path(&self) -> String {
        application_sets().path(self.set.namespace(), self.set.name())
    }
}

fn is_busy(app: &Application) -> bool {
    let is_progressing = app.status.health.status == Some(HealthStatus::Progressing);
    !app.is_skipped() && (app.status.sync.is_none() || is_progressing || operation::is_running(app))
}
