//! Getting commits deployed, and waiting for a sync.

use serde_json::{Value, json};
use skiff_harness::Scenario;

/// The condition that tells of a hold.
pub const GUARD_WARNING: &str = "PruneGuardWarning";

/// Creates an app that is synced by hand, with `spec` merged into its spec, and syncs it to these manifests.
#[track_caller]
pub fn deploy(s: &Scenario, manifests: &[Value], spec: Value) {
    let revision = s.commit(manifests);
    s.create(spec);
    assert_eq!(s.sync(), "Succeeded");
    s.wait_synced(&revision);
}

/// Commits the manifests, creates an app with prune and selfHeal, and waits until it is Synced and Healthy.
#[track_caller]
pub fn deploy_automated(app: &Scenario, manifests: &[Value]) -> String {
    let revision = app.commit(manifests);
    app.create_automated(json!({}));
    app.wait_deployed(&revision);
    revision
}

/// Commits the manifests, creates an app that is not automated, and asks for its first sync.
#[track_caller]
pub fn start_by_hand(app: &Scenario, manifests: &[Value]) -> String {
    let revision = app.commit(manifests);
    app.create(json!({}));
    app.start_sync(json!({}));
    revision
}

/// Commits the manifests, and has the app see them without waiting for a poll.
#[track_caller]
pub fn push(app: &Scenario, manifests: &[Value]) -> String {
    let revision = app.commit(manifests);
    app.refresh();
    revision
}

/// Commits manifests that the app must see as a change, and returns the commit's SHA.
#[track_caller]
pub fn commit_change(s: &Scenario, manifests: &[Value]) -> String {
    let revision = s.commit(manifests);
    s.refresh();
    assert_eq!(s.status()["sync"]["status"], "OutOfSync");
    revision
}

/// Like [`commit_change`], and syncs it.
#[track_caller]
pub fn redeploy(s: &Scenario, manifests: &[Value]) {
    let revision = commit_change(s, manifests);
    assert_eq!(s.sync(), "Succeeded");
    s.wait_synced(&revision);
}

/// Waits until a sync of `revision` has ended, and returns its phase.
#[track_caller]
pub fn wait_sync_of(app: &Scenario, revision: &str) -> String {
    app.eventually(&format!("{revision} is being synced"), || app.operation()["syncResult"]["revision"] == revision);
    app.finish_sync()
}

/// Waits until the operation's message contains `part`.
#[track_caller]
pub fn wait_message(app: &Scenario, part: &str) {
    app.eventually(&format!("the operation says {part:?}"), || {
        app.operation()["message"].as_str().is_some_and(|message| message.contains(part))
    });
}

/// Waits for an Event whose message contains `part`, and returns it.
#[track_caller]
pub fn wait_event(app: &Scenario, part: &str) -> Value {
    app.eventually(&format!("an event says {part:?}"), || {
        app.events().into_iter().find(|event| event["message"].as_str().is_some_and(|it| it.contains(part)))
    })
}

/// Pushes the manifests, checks that their sync succeeds and deletes nothing, and returns the guard's warning.
#[track_caller]
pub fn push_and_be_held(app: &Scenario, manifests: &[Value]) -> String {
    let deleted = app.deleted();
    let revision = push(app, manifests);
    assert_eq!(wait_sync_of(app, &revision), "Succeeded");
    app.settle();
    assert_eq!(app.deleted(), deleted);
    app.wait_condition(GUARD_WARNING)
}
