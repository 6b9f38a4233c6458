//! Deletions that wait for a person. One annotation approves all that were asked for up to its time.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use serde_json::{Value, json};

use super::{Error, change};
use crate::api::phrase::{AWAITS_APPROVAL, PRUNE_CONFIRMATION, waits_for};
use crate::api::{Application, ConditionType, HealthStatus, Phase, ResourceStatus, SyncResult, same_sources};
use crate::base::{Time, text};
use crate::cluster::Client;
use crate::explain::report::ObjectRef;
use crate::manifest::Key;
use crate::manifest::annotation::DELETION_APPROVED;
use crate::sync::guard::{self, Hold};
use crate::sync::options::Options;
use crate::sync::{cascade, operation};

/// Deletions that an approval dated `since` or later lets go.
struct Question {
    since: Time,
    /// The controller has come to them, and waits.
    is_asked: bool,
    keys: Vec<Key>,
}

/// What an approval would let go: the guard's hold, and objects with `Prune=confirm` or `Delete=confirm`.
pub fn awaiting_approval(app: &Application) -> Vec<ObjectRef> {
    answer(app).map(|(_, keys)| keys.iter().map(ObjectRef::from).collect()).unwrap_or_default()
}

/// Approves the deletions that wait, unless there are more than were `shown`.
pub async fn approve(client: &Client, app: &Application, shown: &[ObjectRef]) -> Result<Application, Error> {
    change(client, app, "approving the deletions of", |app| patch(app, shown)).await
}

fn patch(app: &Application, shown: &[ObjectRef]) -> Result<Value, Error> {
    let (time, keys) =
        answer(app).ok_or_else(|| Error::Refused(format!("nothing of {} awaits approval", app.name())))?;
    let shown: HashSet<Key> = shown.iter().map(ObjectRef::key).collect();
    let unseen = text::list(keys.iter().filter(|key| !shown.contains(*key)).map(Key::describe), 10);
    if !unseen.is_empty() {
        return Err(Error::Refused(format!("an approval would now also delete {unseen}; look again")));
    }
    Ok(json!({"metadata": {"annotations": {DELETION_APPROVED: time}}}))
}

/// The time for an approval, and all that it lets go.
///
/// It is the earliest time that counts, by the cluster's clocks. This machine's is not asked: one that is behind
/// would approve nothing, and one that is ahead would approve holds that are yet to come.
fn answer(app: &Application) -> Option<(Time, BTreeSet<Key>)> {
    let questions = [held_prunes(app), prunes_to_confirm(app), deletes_to_confirm(app)];
    let open = || questions.iter().flatten().filter(|it| !app.deletion_approved_since(it.since));
    let latest = open().filter(|it| it.is_asked).map(|it| it.since).max()?;
    let time = after_last_sync(app).map_or(latest, |after| after.max(latest));
    let keys: BTreeSet<Key> = open().filter(|it| it.since <= time).flat_map(|it| it.keys.iter().cloned()).collect();
    (!keys.is_empty()).then_some((time, keys))
}

/// After a failure or a self-heal, only an approval that is newer than that sync starts the next one at once.
fn after_last_sync(app: &Application) -> Option<Time> {
    let last = app.status.operation_state.as_ref().filter(|_| app.deleted_at().is_none())?;
    let was_heal = last.operation.sync.as_ref().is_some_and(|sync| sync.auto_heal_attempts_count > 0);
    let delays_the_next = last.phase.is_failure() || (last.phase == Phase::Succeeded && was_heal);
    delays_the_next.then(|| last.started_at.after(Duration::from_secs(1)))
}

fn held_prunes(app: &Application) -> Option<Question> {
    let hold = Hold::saved(app).filter(|_| app.deleted_at().is_none())?;
    Some(Question { since: hold.since, is_asked: true, keys: hold.keys.into_iter().collect() })
}

/// An approval counts for the whole of a sync, so those of later waves are listed too.
fn prunes_to_confirm(app: &Application) -> Option<Question> {
    let state = app.status.operation_state.as_ref().filter(|_| operation::is_running(app))?;
    let (request, is_asked) = (state.operation.sync.as_ref()?, waits_for(&state.message, PRUNE_CONFIRMATION));
    let (selects, all_ask) = (request.selector(), Options(&request.sync_options).has("Prune=confirm"));
    let done: HashSet<Key> = state.results().iter().map(|row| row.key()).collect();
    // The rows tell what the target revision lacks. Another one may lack anything.
    let is_elsewhere = state.sync_result.as_ref().is_some_and(|result| !is_of_target(result, app));
    let may_go = |row: &&ResourceStatus| {
        (row.requires_deletion_confirmation || all_ask) && (row.requires_pruning || is_elsewhere)
    };
    let is_left = |key: &Key| match key.namespace() {
        "" => !done.contains(&key.with_namespace(&app.spec.destination.namespace)),
        _ => !done.contains(key),
    };
    let keys = live_rows(app).filter(may_go).map(ResourceStatus::key).filter(|key| selects(key) && is_left(key));
    (is_asked || request.prune).then(|| Question { since: state.started_at, is_asked, keys: keys.collect() })
}

fn deletes_to_confirm(app: &Application) -> Option<Question> {
    let since = app.deleted_at().filter(|_| cascade::propagation(app).is_some())?;
    let condition = app.status.condition(ConditionType::DeletionError);
    let is_asked = condition.is_some_and(|it| it.message.starts_with(AWAITS_APPROVAL));
    let keys: Vec<Key> = live_rows(app).filter(|row| row.requires_deletion_confirmation).map(|row| row.key()).collect();
    // The rows stand still during a deletion, so they miss an option that was set since.
    let keys = if keys.is_empty() && is_asked { guard::cascaded(app) } else { keys };
    Some(Question { since, is_asked, keys })
}

fn is_of_target(result: &SyncResult, app: &Application) -> bool {
    app.status.sync.as_ref().is_some_and(|sync| sync.all_revisions() == result.all_revisions())
        && same_sources(result.all_sources(), app.spec.all_sources())
}

fn live_rows(app: &Application) -> impl Iterator<Item = &ResourceStatus> {
    let is_missing = |row: &ResourceStatus| {
        !row.requires_pruning && row.health.as_ref().is_some_and(|it| it.status == Some(HealthStatus::Missing))
    };
    app.status.resources.iter().filter(move |row| !row.hook && !is_missing(row))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sync::sample::app;

    /// Far ahead of any clock that runs this test.
    const ASKED: &str = "2999-01-01T00:00:00Z";
    const SYNC_WAITS: &str = "waiting for pruning confirmation of /Secret/left";

    fn rows() -> Value {
        json!([
            {"kind": "Secret", "name": "left", "requiresPruning": true, "requiresDeletionConfirmation": true},
            {"kind": "Secret", "name": "declared", "requiresDeletionConfirmation": true},
            {"kind": "Secret", "name": "plain", "requiresPruning": true},
        ])
    }

    fn held(since: &str, state: Value) -> Application {
        let warning = json!({"type": "PruneGuardWarning", "message": "Data", "lastTransitionTime": since});
        app(json!({"status": {"resources": rows(), "conditions": [warning], "operationState": state}}))
    }

    fn syncing(message: &str, revision: &str) -> Application {
        let operation = json!({"sync": {"prune": true}});
        let state = json!({
            "operation": operation, "phase": "Running", "message": message, "startedAt": ASKED,
            "syncResult": {"revision": revision, "source": {"repoURL": "file:///r"}},
        });
        let sync = json!({"status": "OutOfSync", "revision": "new"});
        app(json!({"operation": operation, "status": {"resources": rows(), "sync": sync, "operationState": state}}))
    }

    fn names(app: &Application) -> Vec<String> {
        awaiting_approval(app).into_iter().map(|it| it.name).collect()
    }

    fn approval_time(app: &Application) -> Value {
        patch(app, &awaiting_approval(app)).unwrap()["metadata"]["annotations"][DELETION_APPROVED].clone()
    }

    #[test]
    fn an_approval_is_dated_by_the_hold_whatever_this_clock_says() {
        for since in [ASKED, "2001-01-01T00:00:00Z"] {
            let mut app = held(since, Value::Null);
            assert_eq!((names(&app), approval_time(&app)), (vec!["left".to_owned()], json!(since)));
            app.metadata.annotations = Some([(DELETION_APPROVED.to_owned(), since.to_owned())].into());
            assert!(patch(&app, &[]).unwrap_err().to_string().contains("nothing of web awaits"));
        }
    }

    #[test]
    fn an_approval_is_newer_than_a_sync_that_failed() {
        let app = held(ASKED, json!({"operation": {}, "phase": "Failed", "startedAt": ASKED}));
        assert_eq!(approval_time(&app), "2999-01-01T00:00:01Z");
    }

    #[test]
    fn more_than_was_shown_is_not_approved() {
        assert!(patch(&held(ASKED, Value::Null), &[]).unwrap_err().to_string().contains("also delete Secret left"));
    }

    #[test]
    fn a_sync_awaits_approval_once_it_has_come_to_the_prune() {
        assert!(names(&syncing("waiting for healthy state of apps/Deployment/web", "new")).is_empty());
        assert_eq!(names(&syncing(SYNC_WAITS, "new")), ["left"]);
        assert_eq!(names(&syncing(SYNC_WAITS, "old")), ["declared", "left"]);
        assert_eq!(approval_time(&syncing(SYNC_WAITS, "new")), ASKED);
    }

    #[test]
    fn a_deletion_awaits_approval_for_declared_objects_too() {
        let app = app(json!({
            "metadata": {"deletionTimestamp": ASKED, "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
            "status": {"resources": rows(), "conditions": [{"type": "DeletionError", "message": AWAITS_APPROVAL}]},
        }));
        assert_eq!(names(&app), ["declared", "left"]);
        assert_eq!(approval_time(&app), ASKED);
    }
}
