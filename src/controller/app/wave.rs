//! Carries out one wave: its prunes, the removal of old hooks, and its applies.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::Pass;
use super::compare::Comparison;
use super::drive::{Drive, Stop};
use super::prepare::Step;
use super::scope::{self, Scope};
use super::writer::Writer;
use crate::api::Wait;
use crate::api::{Application, Phase, ResultCode, SyncStatus};
use crate::cluster::ApiError;
use crate::manifest::{Key, Object};
use crate::sync::options::Options;
use crate::sync::plan::Task;
use crate::sync::progress::Progress;
use crate::sync::run_mark::AttemptId;
use crate::sync::{size, step};

/// What became of a task. `None` if it must be looked at again.
pub type Outcome = Result<Option<(ResultCode, String)>, ApiError>;

/// The tasks of a wave that are left without a result, or that failed.
#[derive(Default)]
struct Remainder<'a> {
    pending: Vec<&'a Task>,
    /// Their kinds have no CRD yet.
    unserved: Vec<&'a Task>,
    failed: bool,
}

impl<'a> Remainder<'a> {
    /// An interruption is no result, but does not cost the others theirs.
    fn record(&mut self, progress: &mut Progress, tasks: &'a [Task], outcomes: Vec<Outcome>) -> Result<(), ApiError> {
        let mut interruption = Ok(());
        for (task, outcome) in tasks.iter().zip(outcomes) {
            match outcome {
                Ok(Some((code, message))) => progress.record(task, code, message),
                Ok(None) => self.pending.push(task),
                Err(error) if error.is_interruption() => interruption = Err(error),
                Err(error) => {
                    let (name, message) = (task.key().name(), error.to_string());
                    let is_named = message.contains(&format!("\"{name}\"")) || message.contains(&format!("/{name}"));
                    let message = if is_named { message } else { format!("{}: {message}", task.key().describe()) };
                    progress.record(task, ResultCode::SyncFailed, message);
                    self.failed = true;
                }
            }
        }
        interruption
    }
}

/// Tells an attempt whose revision is fixed from any other.
fn pinned_attempt(app: &Application) -> Option<(AttemptId, &crate::api::Operation)> {
    let state =
        app.status.operation_state.as_ref().filter(|it| it.sync_result.is_some() && it.finished_at.is_none())?;
    Some((AttemptId::of(state), &state.operation))
}

impl Pass<'_> {
    pub(super) async fn run_wave(
        &mut self,
        scope: &Scope,
        step: &mut Step,
        comparison: Option<&Comparison>,
        (prunes, stale, applies): (Vec<Task>, Vec<Object>, Vec<Task>),
        drive: &mut Drive,
    ) -> Result<(), Stop> {
        // An apply can be repeated after a crash. A delete or a hook must find the record of what led to it.
        let is_repeatable = prunes.is_empty() && !applies.iter().any(Task::is_hook);
        let is_recorded = pinned_attempt(&self.draft.saved) == pinned_attempt(&self.draft.app);
        let records_later = step.automated && size::is_slow_to_save(&self.draft.app) && step.only_updates();
        if !is_repeatable || !(is_recorded || records_later) {
            self.save_progress(&step.progress).await?;
        }
        let (rows_before, mut left) = (step.progress.rows().len(), Remainder::default());
        let outcomes = self.prune(scope, step, comparison, &prunes).await?;
        let mut result = left.record(&mut step.progress, &prunes, outcomes);

        if result.is_ok() && !left.failed && left.pending.is_empty() {
            let propagation = Options(&step.request.sync_options).propagation();
            // A hook that may not go is applied in place.
            result = match self.remove_hooks(scope.remover(step.user.as_deref()), stale, propagation, None).await {
                Ok(false) => self.apply_all(scope, step, &applies, &mut left).await,
                removed => {
                    *drive = Drive::Moved;
                    removed.map(drop)
                }
            };
        }
        if step.progress.rows().len() > rows_before {
            *drive = Drive::Moved;
        }
        result?;
        if left.failed {
            // A task with no result would be run again at once.
            for task in left.unserved {
                step.progress.record(task, ResultCode::SyncFailed, scope::unserved(&task.object.gvk()));
            }
            return Ok(());
        }
        let Some(message) = step::waiting(Wait::Deletion, &left.pending) else {
            return self.await_crds(&left.unserved);
        };
        self.memory.wake_in(Duration::from_secs(1));
        Err(Stop::Wait(message))
    }

    /// Objects of one kind are written together, and the kinds one after another.
    async fn apply_all<'a>(
        &mut self,
        scope: &Scope,
        step: &mut Step,
        applies: &'a [Task],
        left: &mut Remainder<'a>,
    ) -> Result<(), ApiError> {
        let mut has_custom = false;
        let rows = self.draft.app.status.resources.iter();
        let differing: HashSet<Key> =
            rows.filter(|row| row.status == Some(SyncStatus::OutOfSync)).map(|row| row.key()).collect();
        for run in applies.chunk_by(|a, b| a.key().is(b.key().group(), b.key().kind())) {
            if step.automated
                && step.targets.definition(run[0].key()).is_none()
                && scope.lacks_crd(&run[0].object).await?
            {
                left.unserved.extend(run);
                continue;
            }
            let writer = Writer { judge: self.judge(scope), step };
            let mut outcomes: Vec<Option<Outcome>> = run.iter().map(|task| writer.skip(task)).collect();
            // In a large app, what has changed should not wait for all that has not.
            let mut order: Vec<usize> = (0..run.len()).filter(|at| outcomes[*at].is_none()).collect();
            order.sort_by_key(|at| !differing.contains(run[*at].key()));
            let written = scope.connection.each(order.len(), |turn| Box::pin(writer.write(&run[order[turn]]))).await;
            order.iter().zip(written).for_each(|(at, outcome)| outcomes[*at] = Some(outcome));
            left.record(&mut step.progress, run, outcomes.into_iter().flatten().collect())?;
            let discovery = &scope.cluster.discovery;
            let kind = discovery.find(&run[0].object.gvk()).await;
            has_custom |= !order.is_empty()
                && kind.is_ok_and(|kind| kind.is_some_and(|kind| discovery.definition(&kind).is_some()));
        }
        if let Some(attempt) =
            self.memory.attempt.as_mut().filter(|_| has_custom && !left.failed && left.pending.is_empty())
        {
            attempt.settles_at = Instant::now().checked_add(self.controller.config.wave_delay);
        }
        Ok(())
    }

    /// A dry run: every task gets the result that it would most likely have.
    pub(super) fn simulate(&self, step: &mut Step) -> Stop {
        self.mark_claims(&mut step.inventory);
        for task in &step.tasks {
            let (code, message) = match (task.is_prune(), &task.live) {
                (true, _) => super::prunes::reason_to_spare(&step.request, &step.inventory, task)
                    .map_or((ResultCode::Pruned, "pruned".into()), |why| (ResultCode::PruneSkipped, why)),
                (false, live) => (
                    ResultCode::Synced,
                    super::writer::message(task.key(), if live.is_some() { "configured" } else { "created" }),
                ),
            };
            step.progress.record(task, code, format!("{message} (dry run)"));
            step.progress.update(task, Phase::Succeeded, "");
        }
        Stop::End(Phase::Succeeded, "successfully synced (no more tasks)".into())
    }
}
