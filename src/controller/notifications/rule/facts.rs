//! What an app's status says, in the terms of notifications.

use std::borrow::Cow;

use crate::api::{
    Application, Condition, ConditionType, HealthStatus, OperationState, Phase, Reason, SyncPhase, SyncStatus,
};
use crate::explain::revision;
use crate::sync::operation::last_real;

/// The last real sync, if it has failed for good. A timeout is a failure; a termination, also by a pause, is not.
pub fn failed_sync(app: &Application) -> Option<Cow<'_, OperationState>> {
    let state = last_real(app).filter(|state| state.phase.is_failure())?;
    let was_ended =
        matches!(Reason::parse(&state.message), Some(Reason::Terminated { .. } | Reason::TerminationFailed { .. }));
    let was_stopped = was_ended && !Reason::all(&state.message).any(|it| it == Reason::ByTimeout);
    (!was_stopped).then_some(state)
}

/// Whether a full sync has succeeded, or the app has come to agree with its source in another way.
pub fn is_mended(app: &Application) -> bool {
    let synced = app.status.sync.as_ref().filter(|sync| sync.status == SyncStatus::Synced);
    let Some(state) = last_real(app) else { return synced.is_some() };
    let is_full = state.operation.sync.as_ref().is_some_and(|sync| !sync.is_selective());
    // Objects can agree with Git though a hook failed. A PreSync hook let nothing through, so a revert mends that.
    let has_failed_hook = |revisions: &[String]| {
        let failed = state.results().iter().filter(|row| row.hook_phase.is_some_and(Phase::is_failure));
        failed.filter_map(|row| row.hook_type).any(|hook| match hook {
            SyncPhase::PreSync | SyncPhase::SyncFail => revisions == revision::of_sync(&state),
            SyncPhase::Sync | SyncPhase::PostSync => true,
        })
    };
    (is_full && state.phase == Phase::Succeeded) || synced.is_some_and(|sync| !has_failed_hook(sync.all_revisions()))
}

/// Leaves out those that only repeat other news: how the last sync ended, and that a deletion awaits approval.
pub fn errors(app: &Application) -> impl Iterator<Item = &Condition> {
    let is_echo = |it: &Condition| match it.kind {
        ConditionType::SyncError => matches!(Reason::parse(&it.message), Some(Reason::FailedLastSync { .. })),
        ConditionType::DeletionError => matches!(Reason::parse(&it.message), Some(Reason::AwaitsApproval { .. })),
        _ => false,
    };
    app.status.conditions.iter().filter(move |it| it.kind.as_str().ends_with("Error") && !is_echo(it))
}

pub fn is_idle(app: &Application) -> bool {
    app.operation.is_none()
}

/// An app with a paused CronJob never gets better than Suspended.
pub fn is_healthy(app: &Application) -> bool {
    matches!(app.status.health.status, Some(HealthStatus::Healthy | HealthStatus::Suspended))
}

/// Why `AutoRollback` left the app as it is.
pub fn declined_rollback(app: &Application) -> Option<&str> {
    let warning = app.status.condition(ConditionType::RollbackWarning)?;
    warning.message.starts_with("Not rolled back").then_some(warning.message.as_str())
}
