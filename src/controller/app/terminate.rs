//! Ending an operation early: on request, on a timeout, or because something newer takes over.

use std::time::Duration;

use serde_json::Value;

use super::attempt::Step;
use super::draft::Draft;
use super::executor::Executor;
use crate::api::{Application, HealthStatus, OperationState, Phase, Reason};
use crate::base::Time;
use crate::cluster::{ApiError, Call, known};
use crate::controller::context::Context;
use crate::engine::compare::Comparison;
use crate::engine::health_cache::HealthCache;
use crate::engine::scope::{Scope, Scoped};
use crate::engine::snapshot::LiveView;
use crate::health;
use crate::manifest::{Key, Object, json};
use crate::sync::options::Options;
use crate::sync::pause::Pause;
use crate::sync::progress::Progress;
use crate::sync::{operation, plan, step};

/// A manual sync gets this long to finish before the app's deletion ends its waiting.
const GRACE: Duration = Duration::from_secs(20);

/// Why an operation ends early.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    Asked,
    Timeout,
    Deletion,
    NewerRevision,
    Rollback,
    Pause,
}

/// How far a running sync may go on.
#[derive(Debug, PartialEq)]
pub enum Allowance {
    Full,
    /// It may take steps, and ends where it would wait.
    UntilWait(Ending),
    /// It ends as soon as no hook is at work.
    UntilSafe(Ending),
    None(Ending),
}

impl Allowance {
    /// Also returns when that changes by itself.
    pub fn of(app: &Application, has_successor: bool, timeout: Option<Duration>, now: Time) -> (Self, Option<Time>) {
        let Some(state) = &app.status.operation_state else { return (Self::Full, None) };
        let deadline = timeout.map(|limit| state.started_at.after(limit));
        let grace = app.deleted_at().map(|deleted| deleted.after(GRACE));
        let ending = if grace.is_some() { Ending::Deletion } else { Ending::NewerRevision };
        let allowance = if state.phase == Phase::Terminating {
            Self::None(Ending::Asked)
        } else if deadline.is_some_and(|deadline| now >= deadline) {
            Self::None(Ending::Timeout)
        } else if has_successor || (grace.is_some() && state.operation.initiated_by.automated) {
            Self::UntilSafe(ending)
        } else if state.operation.initiated_by.automated && Pause::of(app, now).is_some() {
            Self::UntilSafe(Ending::Pause)
        } else if grace.is_some_and(|end| now >= end) {
            Self::UntilWait(ending)
        } else {
            Self::Full
        };
        (allowance, deadline.into_iter().chain(grace).filter(|time| now < *time).min())
    }

    /// Why the sync ends if it has to wait.
    pub fn ends_a_wait(&self) -> Option<Ending> {
        match self {
            Self::Full => None,
            Self::UntilWait(ending) | Self::UntilSafe(ending) | Self::None(ending) => Some(*ending),
        }
    }
}

/// It needs no manifests, so that a sync can be stopped while Git is down.
pub async fn terminate(
    context: &Context,
    scoped: &Scoped,
    draft: &mut Draft,
    health: &mut HealthCache,
    ending: Ending,
) -> Result<(), ApiError> {
    let (by_timeout, by_pause) = (Reason::ByTimeout.to_string(), Reason::ByPause.to_string());
    let (cause, is_replaced) = match ending {
        Ending::Asked => ("", false),
        Ending::Timeout => (by_timeout.as_str(), false),
        Ending::Deletion => (": the app is being deleted", true),
        Ending::NewerRevision => (": a newer revision takes over", true),
        Ending::Rollback => (": the app is rolled back", true),
        Ending::Pause => (by_pause.as_str(), true),
    };
    let stopped = match scoped {
        Ok(scope) => stop_hooks(context, scope, draft, health, is_replaced).await,
        Err(_) => Ok(()),
    };
    let (phase, message) = match stopped {
        Ok(()) => (Phase::Failed, Reason::Terminated { cause }.into()),
        Err(error) if error.is_interruption() => return Err(error),
        Err(error) => (Phase::Error, Reason::TerminationFailed { cause, error: &error.to_string() }.into()),
    };
    operation::end(&mut draft.app, phase, message, Time::now());
    Ok(())
}

async fn stop_hooks(
    context: &Context,
    scope: &Scope,
    draft: &mut Draft,
    health: &mut HealthCache,
    is_replaced: bool,
) -> Result<(), ApiError> {
    let mut inventory = LiveView::new(&scope.connection, &scope.handle).read(scope, &draft.app, &[]).await?;
    let examination = health.examine(&mut inventory, &scope.settings, &scope.engine.scripts).await;
    let state = draft.state().clone();
    let mut progress = Progress::new(state.results(), &scope.namespace);
    let tasks = plan::started_hooks(state.results(), &inventory);
    let doomed = step::terminate(&tasks, &mut progress, &examination.health, is_replaced);
    draft.keep_progress(&progress);

    let (origin, user) = (operation::origin(&state), scope.user(&draft.app).unwrap_or_default());
    let options = state.operation.sync.map(|sync| sync.sync_options).unwrap_or_default();
    let executor = Executor::new(context, scope, &draft.app, user.as_deref());
    executor.remove_hooks(doomed, Options(&options).propagation(), Some(&origin)).await?;
    executor.release_held_hooks(&inventory).await
}

/// For a sync that takes no steps, as in a closed window, so that its results may be out of date.
pub fn has_running_hook(state: &OperationState, comparison: Option<&Comparison>) -> bool {
    let has_ended = |key: &Key| {
        let health = comparison.and_then(|it| it.inventory.entry(key)?.health.as_ref());
        health.is_some_and(|it| matches!(it.status, HealthStatus::Healthy | HealthStatus::Degraded))
    };
    let mut hooks = state.results().iter().filter(|row| row.hook_type.is_some());
    hooks.any(|row| row.hook_phase == Some(Phase::Running) && !has_ended(&row.key()))
}

/// Whether a hook is running that may yet finish. One whose pod cannot start will not.
pub async fn has_working_hook(scope: &Scope, step: &Step) -> Result<bool, ApiError> {
    for task in step.tasks.iter().filter(|task| task.is_hook() && step.progress.is_running(task)) {
        if let Some(live) = &task.live
            && !is_stuck(scope, live).await?
        {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn is_stuck(scope: &Scope, hook: &Object) -> Result<bool, ApiError> {
    let key = hook.key();
    if !key.is("batch", "Job") {
        return Ok(key.is("", "Pod") && health::is_stuck_pod(&hook.value()));
    }
    let pods = known::pods().collection(key.namespace());
    let call = Call::get(pods).param("labelSelector", &format!("controller-uid={}", hook.uid()));
    let list: Value = scope.cluster.client.send(call).await?;
    Ok(json::items(&list, "/items").iter().any(health::is_stuck_pod))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    fn running(phase: &str, automated: bool, deleted: Option<i64>) -> Application {
        let state = json!({"operation": {"initiatedBy": {"automated": automated}}, "phase": phase, "startedAt": Time::from_unix(100)});
        app(
            json!({"metadata": {"deletionTimestamp": deleted.map(Time::from_unix)}, "status": {"operationState": state}}),
        )
    }

    #[test]
    fn a_sync_ends_at_once_when_it_is_asked_to_or_its_time_is_up() {
        let allowance = |phase, now| {
            Allowance::of(&running(phase, false, None), false, Some(Duration::from_secs(60)), Time::from_unix(now))
        };
        assert_eq!(allowance("Running", 159), (Allowance::Full, Some(Time::from_unix(160))));
        assert_eq!(allowance("Running", 160).0, Allowance::None(Ending::Timeout));
        assert_eq!(allowance("Terminating", 101).0, Allowance::None(Ending::Asked));
        assert_eq!(allowance("Terminating", 160).0, Allowance::None(Ending::Asked));
    }

    #[test]
    fn a_deletion_ends_an_automated_sync_soon_and_gives_a_manual_one_a_moment() {
        let allowance = |automated, now| {
            Allowance::of(&running("Running", automated, Some(200)), false, None, Time::from_unix(now)).0
        };
        assert_eq!(allowance(true, 200), Allowance::UntilSafe(Ending::Deletion));
        assert_eq!(
            [allowance(false, 219), allowance(false, 220)],
            [Allowance::Full, Allowance::UntilWait(Ending::Deletion)]
        );
    }

    #[test]
    fn a_newer_revision_lets_a_running_hook_finish() {
        let (allowance, _) = Allowance::of(&running("Running", true, None), true, None, Time::from_unix(101));
        assert_eq!(allowance, Allowance::UntilSafe(Ending::NewerRevision));
    }
}
