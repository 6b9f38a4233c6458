//! When an app is reconciled, and in which order a pass does its work.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::automation::{Automation, Proposal};
use super::deletion::{DeletionState, Teardown};
use super::draft::Draft;
use super::executor::Executor;
use super::flow::Interrupt;
use super::notices;
use super::store::AppStore;
use super::sync_run::{SyncRun, SyncState};
use crate::api::{Application, ConditionType, Operation};
use crate::base::{Time, fingerprint};
use crate::cluster::ApiError;
use crate::controller::context::Context;
use crate::controller::projects;
use crate::engine::compare::Comparison;
use crate::engine::comparer::Comparer;
use crate::engine::connections::ClusterSubscription;
use crate::engine::registry::Handle;
use crate::engine::report::{Findings, Outcome};
use crate::engine::requeue::{RECHECK, Requeue};
use crate::engine::scope::{Scope, Scoped};
use crate::manifest::annotation::{LAST_SYNC, REFRESH};
use crate::settings::IgnoreStatus;
use crate::source::Freshness;
use crate::sync::fights::Fights;
use crate::sync::rollback::Rollback;
use crate::sync::{operation, retry, status};

/// After this many passes in a row were cut short, the app's status says why.
const PATIENCE: i64 = 4;

/// The task of one app.
pub struct AppReconciler {
    store: AppStore,
    subscription: ClusterSubscription,
    polls: watch::Receiver<Instant>,
    comparer: Comparer,
    automation: Automation,
    sync: SyncState,
    deletion: DeletionState,
    /// The last copy of the app that told of a sync. Argo CD's clients erase that as they ask for a dry run.
    last_synced: Option<Arc<Application>>,
}

/// When the next pass is due.
#[derive(Clone, Copy, Default)]
struct Rest {
    requeue: Requeue,
    /// The pass found nothing to do, so a change of an object's status matters only if its health follows.
    is_settled: bool,
}

impl From<Requeue> for Rest {
    fn from(requeue: Requeue) -> Self {
        Self { requeue, is_settled: false }
    }
}

impl AppReconciler {
    pub fn new(context: &Arc<Context>, handle: &Arc<Handle>) -> Self {
        let engine = &context.engine;
        Self {
            store: AppStore::new(context.clone(), handle.clone()),
            subscription: ClusterSubscription::default(),
            polls: engine.poll.subscribe(),
            comparer: Comparer::new(engine, &engine.connections.home, handle),
            automation: Automation::default(),
            sync: SyncState::default(),
            deletion: DeletionState::default(),
            last_synced: None,
        }
    }

    /// Returns when the Application is gone.
    pub async fn run(&mut self) {
        let mut interruptions = 0;
        while !self.store.handle.is_gone() {
            let began = Instant::now();
            // Boxed, so that an app at rest does not hold the memory of a pass.
            let outcome = Box::pin(async { self.reconcile(&mut self.draft()).await }).await;
            self.last_synced = Some(self.store.handle.app())
                .filter(|it| it.status.operation_state.is_some())
                .or(self.last_synced.take());
            self.store.context.passes.lock().observe(began.elapsed().as_secs_f64());
            match outcome {
                Ok(rest) => {
                    interruptions = 0;
                    self.idle(rest).await;
                }
                Err(Interrupt::Stale) => {}
                Err(Interrupt::Api(error)) => {
                    interruptions += 1;
                    Box::pin(self.back_off(&error, interruptions)).await;
                }
            }
        }
        Box::pin(self.release_abandoned_hooks()).await;
    }

    fn draft(&self) -> Draft {
        let mut draft = Draft::new(self.store.handle.app());
        draft.renders.extend(self.comparer.caches.manifests.last().into_iter().chain(self.sync.rendered()).cloned());
        draft
    }

    /// Returns when there is reason for a pass.
    async fn idle(&mut self, rest: Rest) {
        let (engine, handle) = (self.store.context.engine.clone(), self.store.handle.clone());
        loop {
            let Comparer { caches, statuses, .. } = &mut self.comparer;
            let may_poll = !caches.manifests.is_busy();
            let is_due = tokio::select! {
                () = handle.wake.notified() => true,
                () = self.subscription.changed() => true,
                () = rest.requeue.due() => true,
                has_news = caches.manifests.finished() => has_news,
                objects = statuses.next() => {
                    !rest.is_settled || Box::pin(caches.health.would_change(&objects, &engine.settings(), &engine.scripts)).await
                }
                _ = self.polls.changed(), if may_poll => !engine.is_skipped(&handle.app()) && Box::pin(self.poll()).await,
            };
            if is_due {
                return;
            }
        }
    }

    /// Begins to look for a new revision. Returns whether a pass is due at once, to try a failed render again.
    async fn poll(&mut self) -> bool {
        let (began, timer) = (*self.polls.borrow_and_update(), Instant::now());
        // If this fails, the app's next pass says so.
        let platform = self.comparer.connection.platform().await.ok();
        let manifests = &mut self.comparer.caches.manifests;
        manifests.poll(&self.store.context.engine.sources, began, platform);
        // A poll counts as a reconcile even if it finds nothing: alerts take a count at rest for a stuck controller.
        self.store.context.passes.lock().observe(timer.elapsed().as_secs_f64());
        manifests.is_refreshing() && !manifests.is_busy()
    }

    async fn back_off(&mut self, error: &ApiError, count: i64) {
        let (mut draft, is_news) = (self.draft(), *error != ApiError::ReadOnly);
        if is_news && count.count_ones() == 1 {
            let masker = self.store.masker(&draft);
            tracing::warn!(app = draft.app.name(), "will try again: {}", masker.text(&error.to_string()));
        }
        if is_news && count >= PATIENCE {
            let message = Some(error.to_string());
            status::set_condition(&mut draft.app.status, ConditionType::UnknownError, message, Time::now());
            let _ = self.store.save(&mut draft).await;
        }
        tokio::time::sleep(retry::backoff(Duration::from_millis(250), 2, RECHECK, count)).await;
        if self.polls.has_changed().unwrap_or(false) {
            // The next commit may be what ends the trouble.
            self.poll().await;
        }
    }

    async fn reconcile(&mut self, draft: &mut Draft) -> Result<Rest, Interrupt> {
        let handle = self.store.handle.clone();
        if handle.is_doubted.load(Ordering::Relaxed) {
            self.store.reload(draft).await?;
            handle.is_doubted.store(false, Ordering::Relaxed);
            return Err(Interrupt::Stale);
        }
        draft.settle_approval();
        if self.store.context.config.observe {
            return self.observe(draft).await;
        }
        if self.store.context.engine.is_skipped(&draft.app) {
            return Ok(Rest::default());
        }
        handle.follows_others.store(false, Ordering::Relaxed);
        if !operation::is_running(&draft.app)
            && let Some(requested) = draft.app.operation.clone()
        {
            let erased = self.last_synced.as_ref().filter(|_| requested.is_dry_run());
            if let Some(last) = erased.and_then(|it| operation::set_aside(it.status.operation_state.as_ref()?)) {
                draft.app.annotate(LAST_SYNC, Some(last));
            }
            self.sync.begin(draft, &mut self.comparer.caches, requested);
            self.comparer.caches.manifests.ask(Freshness::Requested(Instant::now()));
        }
        // Before the first save, which drops the name of whoever asked.
        let pause_end = notices::post(&mut draft.app, Time::now());
        let scoped = self.scope(&draft.app).await?;
        loop {
            if draft.app.deleted_at().is_some() && !operation::is_running(&draft.app) {
                let teardown =
                    Teardown { store: &self.store, draft, comparer: &mut self.comparer, state: &mut self.deletion };
                return teardown.run(&scoped).await.map(Rest::from);
            }
            if let Some(rest) = self.round(&scoped, draft).await? {
                draft.settle_approval();
                let requeue = rest.requeue | pause_end | notices::post(&mut draft.app, Time::now());
                self.store.save(draft).await?;
                return Ok(Rest { requeue, ..rest });
            }
        }
    }

    /// Compares, decides and syncs. `None` if something was written or the sync ended, which outdates the comparison.
    async fn round(&mut self, scoped: &Scoped, draft: &mut Draft) -> Result<Option<Rest>, Interrupt> {
        let findings = self.compare(scoped, draft).await?;
        let (comparison, mut successor) = (findings.as_ref().and_then(Findings::sound), None);
        let mut requeue = findings.as_ref().map(|it| it.requeue).unwrap_or_default();
        let is_dry_run = draft.app.operation.as_ref().is_some_and(Operation::is_dry_run);
        if let (Ok(scope), Some(comparison), false) = (scoped, comparison, is_dry_run) {
            let proposal = self.automate(scope, draft, comparison).await?;
            if comparison.newest.is_none() && Rollback::holding(&draft.app).is_some() {
                // A rollback has just begun, and the comparison is with what it leaves.
                return Ok(None);
            }
            (successor, requeue) = (proposal.start, requeue | proposal.requeue);
        }
        if !operation::is_running(&draft.app) {
            let ignores_status = scoped.as_ref().is_ok_and(|it| it.settings.compare.ignore_status == IgnoreStatus::All);
            return Ok(Some(Rest { requeue, is_settled: comparison.is_some() && ignores_status }));
        }
        let run = SyncRun::new(&self.store, draft, &mut self.comparer.caches, &mut self.sync);
        let waiting = match findings {
            Some(_) => run.drive(scoped, comparison, successor).await?,
            None => run.end_if_asked(scoped).await?,
        };
        Ok(waiting.map(|sync| (requeue | sync).into()))
    }

    /// Nothing that was learnt through one connection is used with another.
    async fn scope(&mut self, app: &Application) -> Result<Scoped, ApiError> {
        let (engine, handle) = (&self.store.context.engine, &self.store.handle);
        projects::ensure_default(engine, &self.store.context.writer, app.spec.project_name()).await?;
        let scoped = Scope::resolve(engine, handle, app, &mut self.subscription).await?;
        let connection = scoped.as_ref().map_or(&engine.connections.home, |it| &it.connection);
        if !Arc::ptr_eq(connection, &self.comparer.connection) {
            let old = std::mem::replace(&mut self.comparer, Comparer::new(engine, connection, handle));
            self.comparer.caches.manifests = old.caches.manifests;
            self.comparer.caches.manifests.forget();
            (self.automation, self.sync, self.deletion) = Default::default();
        }
        Ok(scoped)
    }

    /// Writes the findings into the draft. `None` while there are no manifests yet.
    async fn compare(&mut self, scoped: &Scoped, draft: &mut Draft) -> Result<Option<Findings>, Interrupt> {
        if let Ok(scope) = scoped {
            draft.start_over_if_moved(&scope.settings.clusters, &scope.cluster_id.server);
        }
        if draft.app.annotation(REFRESH).is_some() {
            self.sync.unconfirmed.forget();
        }
        let Some(mut findings) = self.comparer.compare(scoped, &mut draft.app).await? else { return Ok(None) };
        draft.renders.extend(self.comparer.caches.manifests.last().cloned());
        let (context, now) = (&self.store.context, Time::now());
        if let (Ok(scope), Outcome::Compared(comparison)) = (scoped, &findings.outcome) {
            let (fights, until) = self.automation.fights.warnings(now);
            findings.conditions.extend(fights);
            self.announce_differences(comparison);
            findings.requeue |= Requeue::at(until);
            if !operation::is_running(&draft.app) && !operation::is_running(&draft.saved) {
                self.comparer.caches.keep_only(&comparison.targets);
                Executor::new(context, scope, &draft.app, None)
                    .release_leftover_hooks(&comparison.inventory, &draft.renders)
                    .await?;
            }
        }
        findings.record(&mut draft.app, self.store.lists_generated(), now);
        draft.app.status.controller_namespace.clone_from(&context.engine.config.namespace);
        Ok(Some(findings))
    }

    /// Tells open dashboards of a change that no status shows.
    fn announce_differences(&self, comparison: &Comparison) {
        let differing = comparison.inventory.entries.iter().filter(|it| it.is_out_of_sync());
        let live = Vec::from_iter(differing.filter_map(|it| Some(it.live.as_ref()?.digest())));
        let newest = comparison.newest.iter().flatten().next().unwrap_or(&comparison.rendered);
        let digest = fingerprint(&(newest.digest, live));
        if self.store.handle.differences.swap(digest, Ordering::Relaxed) != digest {
            self.store.context.engine.apps.news.send_replace(());
        }
    }

    /// Begins a sync if one is due. If one is running, the proposal keeps the sync that should take its place.
    async fn automate(
        &mut self,
        scope: &Scope,
        draft: &mut Draft,
        comparison: &Comparison,
    ) -> Result<Proposal, Interrupt> {
        let manifests = &mut self.comparer.caches.manifests;
        let mut proposal =
            self.automation.propose(scope, &draft.app, comparison, manifests, self.sync.rendered()).await;
        let (status, now) = (&mut draft.app.status, Time::now());
        status::set_condition(status, ConditionType::SyncError, proposal.refusal.take(), now);
        status::set_condition(status, ConditionType::DependencyWarning, proposal.dependency.take(), now);
        if comparison.newest.is_none() {
            status::set_condition(status, ConditionType::RollbackWarning, proposal.not_rolled_back.take(), now);
        }
        if !operation::is_running(&draft.app)
            && let Some(operation) = proposal.start.take()
        {
            if operation::is_running(&draft.saved) {
                // The last operation's end is recorded before the next one takes its place.
                self.store.save(draft).await?;
            }
            self.automation.note_start(&operation, comparison, now);
            self.sync.begin(draft, &mut self.comparer.caches, operation);
        }
        Ok(proposal)
    }

    /// The pass of a controller that only observes: it compares and decides, and the store keeps the outcome to itself.
    async fn observe(&mut self, draft: &mut Draft) -> Result<Rest, Interrupt> {
        let (is_busy, mut requeue) = (draft.app.operation.take().is_some(), Requeue::default());
        self.store.restore_observed_hold(draft);
        if !self.store.context.engine.is_skipped(&draft.app) {
            let scoped = self.scope(&draft.app).await?;
            let Some(findings) = self.compare(&scoped, draft).await? else { return Ok(Rest::default()) };
            requeue = findings.requeue;
            if let (Some(comparison), Ok(scope), false) = (findings.sound(), &scoped, is_busy) {
                requeue |= self.automate(scope, draft, comparison).await?.requeue;
                self.automation.fights = Fights::default();
            }
        }
        self.store.save(draft).await.map(|()| requeue.into())
    }

    /// An app with no finalizer can vanish in the middle of a sync. Nobody else would let its hooks go.
    async fn release_abandoned_hooks(&mut self) {
        let (app, context) = (self.store.handle.app(), self.store.context.clone());
        if !operation::is_running(&app) || context.engine.apps.handle(&self.store.handle.instance).is_some() {
            return;
        }
        let Ok(Ok(scope)) = self.scope(&app).await else { return };
        if let Ok(inventory) = self.comparer.view.read(&scope, &app, &[]).await {
            let _ = Executor::new(&context, &scope, &app, None)
                .release_leftover_hooks(&inventory, &self.draft().renders)
                .await;
        }
    }
}
