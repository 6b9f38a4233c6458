//! Drives a running operation: asks the step function what is next, and does it, until it must wait or is over.

use std::time::{Duration, Instant};

use super::attempt::{self, Attempt, Step};
use super::draft::Draft;
use super::executor::Executor;
use super::flow::{Interrupt, Stop};
use super::store::AppStore;
use super::terminate::{self, Allowance, Ending};
use super::wave::{self, Wave, WaveRun};
use crate::api::{Application, Operation, Phase, SyncPhase};
use crate::base::Time;
use crate::cluster::ApiError;
use crate::controller::events::AppEvent;
use crate::controller::journal::{Record, Writes};
use crate::engine::compare::Comparison;
use crate::engine::consequences::FactsCache;
use crate::engine::prunes::Confirmation;
use crate::engine::requeue::Requeue;
use crate::engine::scope::{Scope, Scoped, Unscoped};
use crate::engine::snapshot::{Caches, Failure};
use crate::explain::journal::Kind;
use crate::explain::revision;
use crate::manifest::Object;
use crate::source::Rendered;
use crate::sync::approval::AtStake;
use crate::sync::options::{Options, Removal};
use crate::sync::plan::Task;
use crate::sync::progress::Progress;
use crate::sync::run_mark::AttemptId;
use crate::sync::step::{self, Facts, Next};
use crate::sync::{operation, retry, rollback};

/// Pods are not watched, so a hook's pod that may get stuck is looked at this often.
const POD_CHECK: Duration = Duration::from_secs(3);

/// What is kept of a running sync between passes.
#[derive(Default)]
pub struct SyncState {
    attempt: Option<Attempt>,
    /// What the prunes that ask for a confirmation would take.
    pub unconfirmed: FactsCache,
    /// Joins the journal's records of one attempt.
    journal_id: Option<u128>,
}

/// A running sync, for as long as it can go on without waiting.
pub struct SyncRun<'a> {
    store: &'a AppStore,
    draft: &'a mut Draft,
    caches: &'a mut Caches,
    state: &'a mut SyncState,
    requeue: Requeue,
    /// Something was written, so the comparison is out of date.
    has_moved: bool,
}

/// How an attempt ends, unless it is stopped.
enum End {
    Finished(Phase, String),
    Early(Ending),
}

impl SyncState {
    /// What the running sync applies, once that is fixed.
    pub fn rendered(&self) -> Option<&Rendered> {
        self.attempt.as_ref().map(|attempt| &attempt.rendered)
    }

    pub fn begin(&mut self, draft: &mut Draft, caches: &mut Caches, requested: Operation) {
        if let Some(sync) = &requested.sync
            && requested.initiated_by.automated
        {
            draft.events.push(AppEvent::AutomatedSyncStarted { revisions: sync.all_revisions().to_vec() });
        }
        self.reset(caches);
        rollback::note_start(&mut draft.app, &requested, Time::now());
        operation::begin(&mut draft.app, requested, Time::now());
    }

    /// Hands what the sync has written to the journal, with its outcome once the attempt has ended.
    fn record(&mut self, store: &AppStore, draft: &Draft, writes: Writes) {
        let Some(state) = draft.app.status.operation_state.as_ref().filter(|it| !it.operation.is_dry_run()) else {
            return;
        };
        let (operation, initiator) = (&state.operation, &state.operation.initiated_by);
        let kind = match operation.sync.as_ref().is_some_and(|sync| sync.is_selective()) {
            _ if rollback::target(operation).is_some() => Kind::Rollback,
            true if initiator.automated => Kind::Heal,
            _ => Kind::Sync,
        };
        let record =
            Record::new(kind, if initiator.automated { "automated".into() } else { initiator.username.clone() });
        let outcome = state.finished_at.map(|_| if state.phase.is_finished() { state.phase } else { Phase::Failed });
        let note = if outcome.is_some_and(Phase::is_failure) { state.message.clone() } else { String::new() };
        let is_first = self.journal_id.is_none() && state.retry_count == 0 && draft.app.status.history.is_empty();
        let (id, revisions) = (*self.journal_id.get_or_insert(record.id), revision::of_sync(state).to_vec());
        let renders = draft.renders.clone();
        let record = Record { id, revisions, outcome, note, writes, renders, is_first, ..record };
        store.context.journal.record(&draft.app, record);
    }

    fn reset(&mut self, caches: &mut Caches) {
        *self = Self::default();
        caches.manifests.forget_others();
    }
}

/// Tells an attempt whose revision is fixed from any other.
fn pinned_attempt(app: &Application) -> Option<(AttemptId, &Operation)> {
    let state =
        app.status.operation_state.as_ref().filter(|it| it.sync_result.is_some() && it.finished_at.is_none())?;
    Some((AttemptId::of(state), &state.operation))
}

impl<'a> SyncRun<'a> {
    pub fn new(store: &'a AppStore, draft: &'a mut Draft, caches: &'a mut Caches, state: &'a mut SyncState) -> Self {
        Self { store, draft, caches, state, requeue: Requeue::default(), has_moved: false }
    }

    /// While the app has no comparison, the sync takes no step, and can only be ended.
    pub async fn end_if_asked(mut self, scoped: &Scoped) -> Result<Option<Requeue>, Interrupt> {
        match self.allowance(false) {
            Allowance::None(ending) => self.end(scoped, End::Early(ending), None).await,
            _ => Ok(Some(self.requeue)),
        }
    }

    /// Returns when to come back if the sync waits, and `None` if it has written something or ended.
    pub async fn drive(
        mut self,
        scoped: &Scoped,
        comparison: Option<&Comparison>,
        successor: Option<Operation>,
    ) -> Result<Option<Requeue>, Interrupt> {
        let allowance = self.allowance(successor.is_some());
        let outcome = match (retry::due(self.draft.state()), &allowance) {
            (_, Allowance::None(ending)) => return self.end(scoped, End::Early(*ending), None).await,
            (Some(_), Allowance::UntilWait(ending) | Allowance::UntilSafe(ending)) => Ok(End::Early(*ending)),
            (Some(due), _) if Time::now() < due => return Ok(Some(self.requeue | Requeue::at(due))),
            (due, _) => {
                if due.is_some() {
                    operation::begin_retry(self.draft.state());
                }
                self.take_steps(scoped, comparison, &allowance).await
            }
        };
        let end = match outcome {
            Ok(end) => end,
            Err(Stop::Fail(phase, message)) => End::Finished(phase, message),
            Err(Stop::Wait(message, requeue)) => match allowance.ends_a_wait() {
                Some(ending) if !self.has_moved && !terminate::has_running_hook(self.draft.state(), comparison) => {
                    End::Early(ending)
                }
                _ => {
                    self.draft.state().message = message;
                    return Ok((!self.has_moved).then_some(self.requeue | requeue));
                }
            },
            Err(Stop::Interrupt(interrupt)) => {
                if self.has_moved && matches!(interrupt, Interrupt::Api(_)) {
                    let _ = self.store.save(self.draft).await;
                }
                return Err(interrupt);
            }
        };
        self.end(scoped, end, successor).await
    }

    fn allowance(&mut self, has_successor: bool) -> Allowance {
        let (allowance, changes_at) =
            Allowance::of(&self.draft.app, has_successor, self.store.context.config.sync_timeout, Time::now());
        self.requeue |= Requeue::at(changes_at);
        allowance
    }

    async fn end(
        self,
        scoped: &Scoped,
        end: End,
        mut successor: Option<Operation>,
    ) -> Result<Option<Requeue>, Interrupt> {
        let Self { store, draft, caches, state, .. } = self;
        match end {
            End::Early(ending) => {
                let is_rollback =
                    ending == Ending::NewerRevision && successor.as_ref().and_then(rollback::target).is_some();
                let ending = if is_rollback { Ending::Rollback } else { ending };
                terminate::terminate(&store.context, scoped, draft, &mut caches.health, ending).await?
            }
            End::Finished(phase, message) => {
                operation::end_attempt(&mut draft.app, phase, message, Time::now());
                successor = None;
            }
        }
        state.record(store, draft, Writes::default());
        state.reset(caches);
        *store.handle.hooks.lock() = Vec::new();
        if draft.state().phase.is_finished() {
            let event = AppEvent::sync_ended(draft.state());
            draft.events.push(event);
        }
        if let Some(operation) = successor {
            state.begin(draft, caches, operation);
        }
        Ok(None)
    }

    async fn take_steps(
        &mut self,
        scoped: &Scoped,
        comparison: Option<&Comparison>,
        allowance: &Allowance,
    ) -> Result<End, Stop> {
        let scope = scoped.as_ref().map_err(|why| match why {
            Unscoped::Unreachable(why) => Stop::Wait(format!("waiting for the cluster: {why}"), Requeue::default()),
            _ => Failure::Error(why.condition()).into(),
        })?;
        loop {
            let mut step = self.prepare(scope).await?;
            let outcome = self.take_step(scope, &mut step, comparison, allowance).await;
            self.draft.keep_progress(&step.progress);
            if !step.writes.is_empty() {
                self.state.record(self.store, self.draft, step.writes.take());
            }
            if let Some(end) = outcome? {
                return Ok(end);
            }
            if self.store.is_stale(self.draft) || scope.has_moved() {
                self.store.save(self.draft).await?;
                return Err(Interrupt::Stale.into());
            }
        }
    }

    async fn prepare(&mut self, scope: &Scope) -> Result<Step, Stop> {
        let state = self.draft.state().clone();
        if state.operation.sync.is_none() {
            return Err(Stop::Fail(Phase::Error, "Invalid operation request: no operation specified".into()));
        }
        attempt::check_window(scope, &self.draft.app, &state)?;
        let attempt = Attempt::pin(self.state.attempt.take(), scope, self.draft, &mut self.caches.manifests).await?;
        let state = if state.sync_result.is_some() { state } else { self.draft.state().clone() };
        self.state.attempt.insert(attempt).step(scope, &self.draft.app, &state, self.caches).await
    }

    /// `None` if there is a next step.
    async fn take_step(
        &mut self,
        scope: &Scope,
        step: &mut Step,
        comparison: Option<&Comparison>,
        allowance: &Allowance,
    ) -> Result<Option<End>, Stop> {
        attempt::validate(scope, step).await?;
        if step.request.dry_run {
            self.caches.claims.mark(scope, &mut step.inventory);
            wave::simulate(step);
            return Ok(Some(End::Finished(Phase::Succeeded, "successfully synced (no more tasks)".into())));
        }
        let next = self.next(scope, step).await?;
        let can_stop = match &next {
            Next::Run { applies, .. } => applies.iter().all(|task| task.phase() != SyncPhase::SyncFail),
            other => matches!(other, Next::Wait(_)),
        };
        if let (Allowance::UntilSafe(ending), true) = (allowance, can_stop) {
            if !terminate::has_working_hook(scope, step).await? {
                return Ok(Some(End::Early(*ending)));
            }
            self.requeue |= Requeue::after(POD_CHECK);
        }
        match next {
            Next::Wait(message) => return Err(Stop::Wait(message.to_string(), Requeue::default())),
            Next::Run { prunes, stale, applies } => {
                let is_doubtful = self.state.rendered().is_some_and(|it| it.is_doubtful);
                let wave = Wave { prunes: &prunes, stale, applies: &applies, newest: comparison, is_doubtful };
                self.run_wave(scope, step, wave).await?;
            }
            Next::Release(hooks) => {
                self.save(&step.progress).await?;
                self.has_moved = true;
                self.executor(scope, step).release_all(&hooks).await?;
            }
            Next::Finish { phase, message, cleanup } => {
                if !cleanup.is_empty() {
                    self.save(&step.progress).await?;
                    self.executor(scope, step)
                        .remove_hooks(cleanup, step.options().propagation(), Some(&step.origin))
                        .await?;
                }
                return Ok(Some(End::Finished(phase, message)));
            }
        }
        Ok(None)
    }

    async fn next(&mut self, scope: &Scope, step: &mut Step) -> Result<Next, ApiError> {
        let approved = self.has_approval(scope, step).await?;
        let pause = self.state.attempt.as_ref().and_then(|it| it.settles_at?.checked_duration_since(Instant::now()));
        self.requeue |= Requeue::after(pause);
        let facts = Facts {
            options: Options(&step.request.sync_options),
            health: &step.examination.health,
            attempt: step.attempt,
            approved,
            settling: pause.is_some(),
        };
        Ok(step::next(&step.tasks, &mut step.progress, &facts))
    }

    /// For the prunes with `Prune=confirm` that are yet to run. Without one, they are put in question.
    async fn has_approval(&mut self, scope: &Scope, step: &Step) -> Result<bool, ApiError> {
        let pending = step.tasks.iter().filter(|it| it.is_prune() && step.progress.row(it).is_none());
        let asks = |it: &Object| step.options().prune(it) == Removal::OnApproval;
        let asking: Vec<Object> = pending.map(|it| it.object.clone()).filter(asks).collect();
        if asking.is_empty() {
            return Ok(true);
        }
        let (propagation, since) = (step.options().propagation(), self.draft.state().started_at);
        let confirmation = Confirmation { asking: &asking, all: &asking, propagation, since };
        let Some(at_stake) = confirmation.outstanding(scope, &self.draft.app, &mut self.state.unconfirmed).await?
        else {
            return Ok(true);
        };
        AtStake::record(&mut self.draft.app.metadata, at_stake);
        Ok(false)
    }

    async fn run_wave(&mut self, scope: &Scope, step: &mut Step, wave: Wave<'_>) -> Result<(), Stop> {
        // An apply can be repeated after a crash. A delete or a hook must find the record of what led to it.
        let is_repeatable = wave.prunes.is_empty() && !wave.applies.iter().any(Task::is_hook);
        let is_recorded = pinned_attempt(&self.draft.saved) == pinned_attempt(&self.draft.app);
        if !is_repeatable || !(is_recorded || step.is_recorded_briefly(&self.draft.app)) {
            self.save(&step.progress).await?;
        }
        let (context, user) = (&self.store.context, step.user.clone());
        let mut run = WaveRun::new(Executor::new(context, scope, &self.draft.app, user.as_deref()), step, self.caches);
        let result = run.run(wave).await;
        self.has_moved |= run.has_moved;
        if run.wrote_custom
            && let Some(attempt) = &mut self.state.attempt
        {
            attempt.settles_at = Instant::now().checked_add(context.config.wave_delay);
        }
        result
    }

    fn executor<'b>(&'b self, scope: &'b Scope, step: &'b Step) -> Executor<'b> {
        Executor::new(&self.store.context, scope, &self.draft.app, step.user.as_deref())
    }

    async fn save(&mut self, progress: &Progress) -> Result<(), Interrupt> {
        self.draft.keep_progress(progress);
        self.store.save(self.draft).await
    }
}
