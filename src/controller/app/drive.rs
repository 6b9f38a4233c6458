//! Drives a running operation: asks the step function what is next, and does it, until it must wait or is over.

use std::time::{Duration, Instant};

use super::compare::{Comparison, Failure};
use super::manifests::Unrendered;
use super::prepare::Step;
use super::scope::{Scope, Scoped, Unscoped};
use super::{Interrupt, Pass};
use crate::api::Reason;
use crate::api::{Operation, OperationState, Phase, SyncPhase};
use crate::base::Time;
use crate::cluster::ApiError;
use crate::controller::events::Event;
use crate::sync::options::{Options, Removal};
use crate::sync::progress::Progress;
use crate::sync::step::{self, Facts, Next};
use crate::sync::{operation, retry};

const GRACE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Drive {
    /// Something was written, or the operation ended, so the comparison is out of date.
    Moved,
    Idle,
}

/// Why steps stop being taken.
pub enum Stop {
    Wait(String),
    End(Phase, String),
    /// A newer sync, or the app's deletion, takes over.
    GiveWay,
    Interrupt(Interrupt),
}

impl From<Interrupt> for Stop {
    fn from(interrupt: Interrupt) -> Self {
        Self::Interrupt(interrupt)
    }
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        if error.is_interruption() { Self::Interrupt(error.into()) } else { Self::End(Phase::Error, error.to_string()) }
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Interrupt(error) => Self::Interrupt(error.into()),
            Failure::Unrendered => Self::Wait(Unrendered::Pending.to_string()),
            Failure::Unreadable(condition) | Failure::Error(condition) => {
                Self::End(Phase::Error, format!("{}: {}", condition.kind, condition.message))
            }
        }
    }
}

impl Pass<'_> {
    pub(super) fn state(&mut self) -> &mut OperationState {
        self.draft.app.status.operation_state.get_or_insert_default()
    }

    /// Whether the running operation has been asked to end, or has used up its time.
    pub(super) fn must_terminate(&mut self) -> bool {
        if !operation::is_running(&self.draft.app) {
            return false;
        }
        let deadline = self.controller.config.sync_timeout.map(|limit| self.state().started_at.after(limit));
        self.memory.wake_at(deadline);
        self.state().phase == Phase::Terminating || deadline.is_some_and(|deadline| Time::now() >= deadline)
    }

    pub(super) async fn drive(
        &mut self,
        scope: &Scoped,
        comparison: Option<&Comparison>,
        successor: Option<Operation>,
    ) -> Result<Drive, Interrupt> {
        let (now, is_deleted) = (Time::now(), self.draft.app.deleted_at().is_some());
        if self.must_terminate() {
            let cause = if self.state().phase == Phase::Terminating { "" } else { &Reason::ByTimeout.to_string() };
            self.terminate(scope, cause, false).await?;
            return Ok(Drive::Moved);
        }
        let yields = successor.is_some() || (is_deleted && self.state().operation.initiated_by.automated);
        // A manual sync gets a moment to finish before the app's deletion ends its waiting.
        let grace = self.draft.app.deleted_at().map(|deleted| deleted.after(GRACE));
        self.memory.wake_at(grace.filter(|end| now < *end));
        let may_wait = !yields && grace.is_none_or(|end| now < end);
        let mut drive = Drive::Idle;
        let stop = match (retry::due(self.state()), scope) {
            (Some(_), _) if !may_wait => Stop::GiveWay,
            (Some(due), _) if now < due => {
                self.memory.wake_at(Some(due));
                return Ok(Drive::Idle);
            }
            (due, scope) => {
                if due.is_some() {
                    operation::begin_retry(self.state());
                }
                match scope {
                    Ok(scope) => self.take_steps(scope, comparison, yields, &mut drive).await,
                    Err(Unscoped::Unreachable(why)) => Stop::Wait(format!("waiting for the cluster: {why}")),
                    Err(why) => Failure::Error(why.condition()).into(),
                }
            }
        };
        let stop = match stop {
            Stop::Wait(_) if !may_wait && drive == Drive::Idle && !self.has_running_hook(comparison) => Stop::GiveWay,
            other => other,
        };
        match stop {
            Stop::Wait(message) => {
                self.state().message = message;
                return Ok(drive);
            }
            Stop::Interrupt(interrupt) => {
                if drive == Drive::Moved && matches!(interrupt, Interrupt::Api(_)) {
                    let _ = self.save().await;
                }
                return Err(interrupt);
            }
            Stop::End(phase, message) => {
                operation::end_attempt(&mut self.draft.app, phase, message, Time::now());
                self.note_end();
            }
            Stop::GiveWay => {
                self.terminate(
                    scope,
                    if is_deleted { ": the app is being deleted" } else { ": a newer revision takes over" },
                    true,
                )
                .await?;
                successor.into_iter().for_each(|operation| self.begin(operation));
            }
        }
        Ok(Drive::Moved)
    }

    pub(super) fn note_end(&mut self) {
        self.memory.attempt = None;
        self.memory.manifests.forget_others();
        if self.state().phase.is_finished() {
            let event = Event::completed(self.state());
            self.draft.events.push(event);
        }
    }

    async fn take_steps(
        &mut self,
        scope: &Scope,
        comparison: Option<&Comparison>,
        yields: bool,
        drive: &mut Drive,
    ) -> Stop {
        loop {
            let mut step = match self.prepare(scope).await {
                Ok(step) => step,
                Err(stop) => return stop,
            };
            let outcome = self.take_step(scope, &mut step, comparison, yields, drive).await;
            self.keep_progress(&step.progress);
            if let Err(stop) = outcome {
                return stop;
            }
            if (self.is_stale() || self.has_moved(scope))
                && let Err(interrupt) = self.save().await.and(Err::<(), _>(Interrupt::Stale))
            {
                return interrupt.into();
            }
        }
    }

    pub(super) fn keep_progress(&mut self, progress: &Progress) {
        if let Some(result) = self.state().sync_result.as_mut().filter(|it| it.resources != progress.rows()) {
            result.resources = progress.rows().to_vec();
        }
    }

    pub(super) async fn save_progress(&mut self, progress: &Progress) -> Result<(), Interrupt> {
        self.keep_progress(progress);
        self.save().await
    }

    /// For the prunes with `Prune=confirm` that are yet to run.
    async fn has_approval(&mut self, scope: &Scope, step: &Step) -> Result<bool, ApiError> {
        let options = Options(&step.request.sync_options);
        let pending = step.tasks.iter().filter(|it| it.is_prune() && step.progress.row(it).is_none());
        let asking =
            Vec::from_iter(pending.map(|it| it.object.clone()).filter(|it| options.prune(it) == Removal::OnApproval));
        let since = self.state().started_at;
        Ok(asking.is_empty() || self.is_confirmed(scope, (&asking, &asking), options.propagation(), since).await?)
    }

    async fn take_step(
        &mut self,
        scope: &Scope,
        step: &mut Step,
        comparison: Option<&Comparison>,
        yields: bool,
        drive: &mut Drive,
    ) -> Result<(), Stop> {
        self.validate(scope, step).await?;
        if step.request.dry_run {
            return Err(self.simulate(step));
        }
        let approved = self.has_approval(scope, step).await?;
        let pause = self.memory.attempt.as_ref().and_then(|it| it.settles_at?.checked_duration_since(Instant::now()));
        pause.inspect(|pause| self.memory.wake_in(*pause));
        let facts = Facts {
            options: Options(&step.request.sync_options),
            health: &step.examination.health,
            attempt: step.attempt,
            approved,
            settling: pause.is_some(),
        };
        let next = step::next(&step.tasks, &mut step.progress, &facts);
        let can_stop = match &next {
            Next::Run { applies, .. } => applies.iter().all(|task| task.phase() != SyncPhase::SyncFail),
            other => matches!(other, Next::Wait(_)),
        };
        if yields && can_stop && !self.has_working_hook(scope, step).await? {
            return Err(Stop::GiveWay);
        }
        match next {
            Next::Wait(message) => Err(Stop::Wait(message)),
            Next::Run { prunes, stale, applies } => {
                self.run_wave(scope, step, comparison, (prunes, stale, applies), drive).await
            }
            Next::Release(hooks) => {
                self.save_progress(&step.progress).await?;
                *drive = Drive::Moved;
                Ok(scope.remover(step.user.as_deref()).release_all(&hooks).await?)
            }
            Next::Finish { phase, message, cleanup } => {
                if !cleanup.is_empty() {
                    self.save_progress(&step.progress).await?;
                    let propagation = Options(&step.request.sync_options).propagation();
                    self.remove_hooks(scope.remover(step.user.as_deref()), cleanup, propagation, Some(&step.origin))
                        .await?;
                }
                Err(Stop::End(phase, message))
            }
        }
    }
}
