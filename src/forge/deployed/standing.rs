//! What an app's status says about a commit: whether it changed the app, and how far that has got.

use crate::api::{Application, Condition, ConditionType, HealthStatus, SyncStatus, same_sources, sources_digest};
use crate::base::{Time, fingerprint};
use crate::explain::revision;
use crate::sync::operation::last_real;
use crate::sync::pause::Pause;
use crate::sync::rollback::Rollback;

/// How far one app has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Deployed,
    Manual,
    Paused,
    OnItsWay,
    Retrying,
    /// Its diagnosis decides whether this is a failure.
    Troubled,
    RolledBack,
}

impl Standing {
    pub fn of(app: &Application, now: Time) -> Self {
        let status = &app.status;
        if Rollback::holding(app).is_some() {
            return Self::RolledBack;
        }
        if !is_compared(app) {
            return Self::OnItsWay;
        }
        let is_synced = status.sync_status() == Some(SyncStatus::Synced);
        let is_idle =
            app.operation.is_none() && status.operation_state.as_ref().is_none_or(|it| it.phase.is_finished());
        if is_idle && status.sync_status() == Some(SyncStatus::OutOfSync) {
            if Pause::of(app, now).is_some() {
                return Self::Paused;
            }
            if app.spec.automated().is_none() && !has_failed(app) {
                return Self::Manual;
            }
        }
        let warns = [ConditionType::PodWarning, ConditionType::PruneGuardWarning];
        let mut differing = status.resources.iter().filter(|it| it.status == Some(SyncStatus::OutOfSync)).peekable();
        let only_leftovers = differing.peek().is_some() && differing.all(|it| it.requires_pruning);
        let is_troubled = errors(app).next().is_some()
            || warns.iter().any(|kind| status.condition(*kind).is_some())
            || status.health.status == Some(HealthStatus::Degraded)
            || status.resources.iter().any(|it| it.requires_pruning && it.requires_deletion_confirmation)
            || (is_idle && (has_failed(app) || only_leftovers));
        // An app with a paused CronJob never gets better than Suspended.
        let is_healthy = matches!(status.health.status, Some(HealthStatus::Healthy | HealthStatus::Suspended));
        if is_troubled {
            Self::Troubled
        } else if is_synced && is_idle && is_healthy && app.deleted_at().is_none() {
            Self::Deployed
        } else if !is_idle && status.operation_state.as_ref().is_some_and(|it| it.retry_count > 0) {
            Self::Retrying
        } else {
            Self::OnItsWay
        }
    }
}

/// Whether the status is about the app's present sources.
fn is_compared(app: &Application) -> bool {
    let compared = app.status.sync.as_ref().and_then(|it| it.compared_to.as_ref());
    compared.is_some_and(|it| same_sources(it.all_sources(), app.spec.all_sources()))
}

/// Whether the sync of the revisions that the app is compared with has failed, and still matters: objects can come to
/// agree with Git, but a hook that failed has not run.
fn has_failed(app: &Application) -> bool {
    let (Some(state), Some(sync)) = (last_real(app), &app.status.sync) else { return false };
    let has_failed_hook =
        state.results().iter().any(|row| row.hook_type.is_some() && row.hook_phase.is_some_and(|it| it.is_failure()));
    state.phase.is_failure()
        && revision::of_sync(&state) == sync.all_revisions()
        && (sync.status != SyncStatus::Synced || has_failed_hook)
}

fn errors(app: &Application) -> impl Iterator<Item = &Condition> {
    app.status.conditions.iter().filter(|it| it.kind.as_str().ends_with("Error"))
}

/// Differs between two commits if the second changed the app. `differences` is the digest in the app's handle, which
/// tells one change that waits from the next.
pub fn mark(app: &Application, differences: u64) -> u64 {
    let status = app.status.sync_status();
    let waiting = if status == Some(SyncStatus::OutOfSync) { differences } else { 0 };
    let errors = Vec::from_iter(errors(app).map(|it| it.message.as_str()));
    let last_sync = last_real(app).map(|it| (it.started_at.unix(), revision::of_sync(&it).to_vec()));
    let spec = (sources_digest(app.spec.all_sources()), &app.spec.destination.namespace);
    fingerprint(&(spec, status.map(|it| it.as_str()), waiting, errors, last_sync))
}

/// Whether a commit may have changed the app, for when its mark before that is unknown. `since` is when the commit's
/// first sync began. One that `was_pending` may have been waiting for any app, also on behalf of an earlier commit.
pub fn may_have_changed(app: &Application, since: Option<Time>, was_pending: bool) -> bool {
    let is_awaited = match Standing::of(app, Time::now()) {
        Standing::Deployed => false,
        Standing::OnItsWay | Standing::Retrying => true,
        _ => was_pending,
    };
    let has_synced = last_real(app).zip(since).is_some_and(|(state, since)| state.started_at >= since);
    has_synced || is_awaited || !is_compared(app) || app.status.sync_status() != Some(SyncStatus::Synced)
}

/// When the app's last sync began, if that was of this commit.
pub fn synced_at(app: &Application, sha: &str) -> Option<Time> {
    last_real(app).filter(|state| revision::of_sync(state).iter().any(|it| it == sha)).map(|it| it.started_at)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::manifest::annotation::{PAUSE, ROLLBACK};

    fn app(patch: Value) -> Application {
        let compared = json!({"destination": {}, "source": {"repoURL": "file:///r"}});
        let mut app = json!({
            "spec": {"syncPolicy": {"automated": {}}},
            "status": {"sync": {"status": "Synced", "comparedTo": compared}, "health": {"status": "Healthy"}},
        });
        json_patch::merge(&mut app, &patch);
        crate::sync::sample::app(app)
    }

    #[test]
    fn only_an_app_that_is_synced_and_healthy_at_its_present_sources_is_deployed() {
        let behind = json!({"sync": {"status": "OutOfSync"}});
        for (patch, standing) in [
            (json!({}), Standing::Deployed),
            (json!({"spec": {"source": {"targetRevision": "2.0.0"}}}), Standing::OnItsWay),
            (json!({"status": behind}), Standing::OnItsWay),
            (json!({"status": behind, "spec": {"syncPolicy": null}}), Standing::Manual),
            (json!({"status": behind, "metadata": {"annotations": {PAUSE: "disk swap"}}}), Standing::Paused),
            (json!({"status": {"conditions": [{"type": "PodWarning", "message": "crash"}]}}), Standing::Troubled),
            (
                json!({"status": {"operationState": {"operation": {}, "phase": "Running", "startedAt": "2026-01-01T00:00:00Z", "retryCount": 1}}}),
                Standing::Retrying,
            ),
            (json!({"metadata": {"annotations": {ROLLBACK: "{}"}}}), Standing::RolledBack),
        ] {
            assert_eq!(Standing::of(&app(patch.clone()), Time::now()), standing, "{patch}");
        }
    }

    #[test]
    fn a_new_revision_alone_is_no_change() {
        let at = |revision: &str| app(json!({"status": {"sync": {"status": "OutOfSync", "revision": revision}}}));
        assert_eq!(mark(&at("a"), 1), mark(&at("b"), 1));
        assert_ne!(mark(&at("a"), 1), mark(&at("b"), 2));
    }

    #[test]
    fn after_a_restart_a_pending_commit_waits_for_every_app_that_is_not_deployed() {
        let counts = |health: &str| {
            [false, true].map(|was_pending| {
                may_have_changed(&app(json!({"status": {"health": {"status": health}}})), None, was_pending)
            })
        };
        assert_eq!(["Healthy", "Progressing", "Degraded"].map(counts), [[false, false], [true, true], [false, true]]);
    }
}
