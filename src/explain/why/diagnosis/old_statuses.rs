//! Statuses as commit 4a99e75 wrote them. A controller meets such statuses after an upgrade, so they stay as they are.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::diagnose;
use crate::api::{Application, HealthStatus, Phase, Reason, SyncRequest};
use crate::explain::report::{Attention, Summary};
use crate::explain::why::Cause;
use crate::explain::why::facts::Facts;
use crate::health::Health;
use crate::manifest::sample::{object, patched};
use crate::manifest::{Key, Object};
use crate::sync::guard::Hold;
use crate::sync::options::Options;
use crate::sync::plan::tests::plan;
use crate::sync::progress::Progress;
use crate::sync::run_mark::AttemptId;
use crate::sync::step::{self, Next};
use crate::sync::{questions, retry, sample};

const THEN: &str = "2023-11-14T22:13:20Z";
const HOOK_FAILURE: &str =
    "one or more synchronization tasks completed unsuccessfully, reason: Job migrate failed: BackoffLimitExceeded";

fn app(mut status: Value) -> Application {
    status["sync"] = json!({"status": "OutOfSync", "revision": "v1"});
    sample::app(json!({"status": status}))
}

/// An app whose sync has one result row, for a Job.
fn syncing(mut state: Value, mut row: Value) -> Application {
    json_patch::merge(&mut row, &json!({"group": "", "version": "v1", "kind": "Job", "namespace": "prod"}));
    let operation = json!({"sync": {}, "retry": {"limit": 5}});
    let result = json!({"revision": "v1", "resources": [row]});
    json_patch::merge(&mut state, &json!({"operation": operation, "startedAt": THEN, "syncResult": result}));
    let mut app = app(json!({"operationState": state}));
    app.operation = app.status.operation_state.clone().filter(|it| !it.phase.is_finished()).map(|it| it.operation);
    app
}

fn failed_hook() -> Value {
    json!({"name": "migrate", "status": "Synced", "message": "BackoffLimitExceeded", "hookType": "PreSync",
        "hookPhase": "Failed", "syncPhase": "PreSync"})
}

fn assert_explained(app: &Application, attention: Attention, cause: Cause, words: &str) {
    assert_eq!(Summary::of(app).attention, attention);
    let why = diagnose(app, &Facts { now: THEN.parse().unwrap(), ..Facts::default() }, None);
    assert!(why.cause == cause && why.summary.contains(words), "{}", why.summary);
}

/// The next step, while nothing that is live has become healthy.
fn next(app: &Application, manifests: &[Object], live: &[Object]) -> Next {
    let state = app.status.operation_state.as_ref().unwrap();
    let progressing = |it: &Object| (it.key().clone(), Health::new(HealthStatus::Progressing, ""));
    let health: HashMap<Key, Health> = live.iter().map(progressing).collect();
    let attempt = AttemptId::of(state);
    let facts = step::Facts { options: Options(&[]), health: &health, attempt, approved: false, settling: false };
    step::next(&plan(&SyncRequest::default(), manifests, live), &mut Progress::new(state.results(), "prod"), &facts)
}

#[test]
fn a_hold() {
    let reason = "Pruning would delete Namespace old, which may hold data";
    let message = format!(
        "{reason}. Held back: Namespace old. To delete them, sync by hand with prune, or run: kubectl -n argocd \
         annotate --overwrite application web argocd.argoproj.io/deletion-approved=$(date -u +%Y-%m-%dT%H:%M:%SZ)"
    );
    let app = app(json!({
        "conditions": [{"type": "PruneGuardWarning", "message": message, "lastTransitionTime": THEN}],
        "resources": [{"version": "v1", "kind": "Namespace", "name": "old", "status": "OutOfSync",
            "requiresPruning": true, "requiresDeletionConfirmation": true}],
    }));
    let hold = Hold::saved(&app).unwrap();
    assert_eq!((hold.reason.as_str(), hold.since), (reason, THEN.parse().unwrap()));
    assert_eq!(questions::standing(&app)[0].keys, [Key::new("", "Namespace", "", "old")]);
    assert_explained(&app, Attention::Waiting, Cause::PruneHeld, "because pruning would delete Namespace old");
}

#[test]
fn a_prune_that_was_left_to_another_app() {
    let message = "ignored (the application db declares it, or cannot be rendered and may)";
    assert!(matches!(Reason::parse(message), Some(Reason::Claimed { app: "db", .. })));
}

#[test]
fn a_waiting_wave() {
    let message = "waiting for healthy state of /Job/first";
    let row = json!({"name": "first", "status": "Synced", "hookPhase": "Running", "syncPhase": "Sync"});
    let app = syncing(json!({"phase": "Running", "message": message}), row);
    let manifests = [object("Job", "first", &[]), object("Job", "last", &[("sync-wave", "1")])];
    assert!(matches!(next(&app, &manifests, &manifests[..1]), Next::Wait(it) if it == message));
    assert_explained(&app, Attention::Busy, Cause::Syncing, "wave 0 waits for Job prod/first to become healthy");
}

#[test]
fn a_retry() {
    let message = format!("{HOOK_FAILURE}. Retrying attempt #1 at 2023-11-14T22:13:25Z.");
    let state = json!({"phase": "Running", "message": message, "retryCount": 1, "finishedAt": THEN});
    let mut app = syncing(state, failed_hook());
    assert_eq!(retry::due(app.status.operation_state.as_ref().unwrap()), "2023-11-14T22:13:25Z".parse().ok());
    assert_explained(&app, Attention::Broken, Cause::HookFailed, "retry 1 of 5 is due in 5 s");

    app.status.operation_state.as_mut().unwrap().sync_result = None;
    assert_explained(&app, Attention::Broken, Cause::SyncFailed, "BackoffLimitExceeded; retry 1 of 5");
    // Only its mark says that the live hook is from the try before, and must be replaced.
    let hook = object("Job", "migrate", &[("hook", "PreSync"), ("hook-delete-policy", "HookFailed")]);
    let live = patched(&hook, json!({"metadata": {"annotations": {"skiff/hook-run": "1700000000-0-PreSync"}}}));
    assert!(matches!(next(&app, &[hook], &[live]), Next::Run { stale, .. } if stale.len() == 1));
}

#[test]
fn a_failed_hook() {
    let app = syncing(json!({"phase": "Failed", "message": HOOK_FAILURE, "finishedAt": THEN}), failed_hook());
    let hook = [object("Job", "migrate", &[("hook", "PreSync")])];
    let end = next(&app, &hook, &hook);
    assert!(matches!(end, Next::Finish { phase: Phase::Failed, message, .. } if message == HOOK_FAILURE));
    assert_explained(&app, Attention::Broken, Cause::HookFailed, "The PreSync hook Job prod/migrate failed");
}
