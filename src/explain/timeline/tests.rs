//! Timelines of made-up statuses.

use serde_json::{Value, json};

use super::*;
use crate::sync::sample::app;

fn row(name: &str, wave: i64) -> Value {
    json!({"kind": "Pod", "namespace": "prod", "name": name, "status": "OutOfSync", "syncWave": wave})
}

fn result(name: &str, status: &str, phase: &str, sync_phase: &str) -> Value {
    json!({
        "group": "", "version": "v1", "kind": "Pod", "namespace": "prod", "name": name,
        "status": status, "hookPhase": phase, "syncPhase": sync_phase,
    })
}

fn timeline(rows: Value, results: Value, patch: Value) -> Timeline {
    let mut state = json!({
        "operation": {"sync": {}}, "phase": "Running", "startedAt": Time::from_unix(1),
        "syncResult": {"revision": "aaa", "resources": results},
    });
    json_patch::merge(&mut state, &patch);
    of(&app(json!({"status": {"resources": rows, "operationState": state}}))).unwrap()
}

fn outline(timeline: &Timeline) -> Vec<(Option<i64>, State)> {
    timeline.stages.iter().map(|stage| (stage.wave, stage.state)).collect()
}

fn in_second_wave(patch: Value) -> Timeline {
    let results = json!([
        result("migrate", "Synced", "Succeeded", "PreSync"),
        result("db", "Synced", "Succeeded", "Sync"),
        result("api", "Synced", "Running", "Sync"),
    ]);
    timeline(json!([row("web", 2), row("api", 1), row("db", 0)]), results, patch)
}

#[test]
fn a_running_sync_shows_what_is_done_awaited_and_to_come() {
    let wanted = [(None, State::Done), (Some(0), State::Done), (Some(1), State::Running), (Some(2), State::Pending)];
    assert_eq!(outline(&in_second_wave(json!({}))), wanted);
}

#[test]
fn nothing_runs_or_is_to_come_once_an_attempt_is_over() {
    let last = |patch: Value| outline(&in_second_wave(patch)).pop().unwrap();
    assert_eq!(last(json!({"phase": "Succeeded"})), (Some(1), State::Done));
    assert_eq!(last(json!({"phase": "Failed"})), (Some(1), State::Skipped));
    let waiting = in_second_wave(json!({"finishedAt": Time::from_unix(5), "retryCount": 1}));
    assert_eq!((waiting.finished_at, waiting.retry_at), (None, Some(Time::from_unix(10))));
}

#[test]
fn a_selective_sync_awaits_only_what_it_selected() {
    let request = json!({"operation": {"sync": {"resources": [{"kind": "Pod", "name": "web"}]}}});
    assert_eq!(
        outline(&timeline(json!([row("web", 2), row("db", 0)]), json!([]), request)),
        [(Some(2), State::Pending)]
    );
}

#[test]
fn spared_prunes_are_skipped_and_one_failure_fails_its_stage() {
    let results = json!([
        result("old", "PruneSkipped", "Succeeded", "Sync"),
        result("db", "Synced", "Succeeded", "Sync"),
        result("api", "SyncFailed", "Failed", "Sync"),
    ]);
    let timeline = timeline(json!([row("old", 0), row("db", 0), row("api", 0)]), results, json!({}));
    assert_eq!(outline(&timeline), [(None, State::Skipped), (Some(0), State::Failed)]);
}

#[test]
fn a_cluster_scoped_object_is_matched_with_its_row() {
    let rows = json!([{"kind": "Pod", "name": "global", "status": "Synced", "syncWave": 4}]);
    let timeline = timeline(rows, json!([result("global", "Synced", "Succeeded", "Sync")]), json!({}));
    assert_eq!(outline(&timeline), [(Some(4), State::Done)]);
    assert_eq!(timeline.stages[0].items[0].object.namespace, "");
}

fn syncing(operation: Value, status: Value) -> Application {
    let state = json!({"operation": operation, "phase": "Running", "startedAt": Time::from_unix(1)});
    let mut all = json!({"operation": operation, "status": {"operationState": state, "resources": [row("web", 0)]}});
    json_patch::merge(&mut all["status"], &status);
    app(all)
}

fn names(app: &Application, hooks: &[Hook]) -> Vec<String> {
    let stages = with_hooks(app, hooks).unwrap().stages;
    stages.into_iter().flat_map(|stage| stage.items).map(|item| item.object.name).collect()
}

#[test]
fn hooks_that_are_to_come_are_listed_once_and_in_their_order() {
    use SyncPhase::{PostSync, PreSync, SyncFail};
    let hooks = [(PostSync, "check"), (SyncFail, "alert"), (PreSync, "backup"), (PreSync, "migrate")];
    let hooks = hooks.map(|(phase, name)| (phase, 0, Key::new("", "Pod", "prod", name)));
    let results = json!({"revision": "aaa", "resources": [result("backup", "Synced", "Running", "PreSync")]});
    let whole = syncing(json!({"sync": {}}), json!({"operationState": {"syncResult": results}}));
    assert_eq!(names(&whole, &hooks), ["backup", "migrate", "web", "check"]);
    assert_eq!(names(&syncing(json!({"sync": {"syncStrategy": {"apply": {}}}}), json!({})), &hooks), ["web"]);
}

#[test]
fn a_finished_item_keeps_what_its_write_said_and_not_what_it_waited_for() {
    let item = |message: &str| {
        let mut done = result("db", "Synced", "Succeeded", "Sync");
        done["message"] = message.into();
        let item = timeline(json!([]), json!([done]), json!({})).stages.remove(0).items.remove(0);
        (item.message, item.unchanged)
    };
    assert_eq!(item("Waiting for 1/2 pods"), (String::new(), false));
    assert_eq!(item("pod/db configured"), ("pod/db configured".into(), false));
    assert!(item("pod/db unchanged").1);
}

#[test]
fn only_the_tasks_of_this_sync_show() {
    assert!(of(&syncing(json!({"sync": {}}), json!({"operationState": {"phase": "Succeeded"}}))).is_none());

    let compared = json!({"sync": {"status": "OutOfSync", "revision": "new"}});
    assert_eq!(names(&syncing(json!({"sync": {"revision": "new"}}), compared.clone()), &[]), ["web"]);
    assert!(names(&syncing(json!({"sync": {"revision": "old"}}), compared), &[]).is_empty());

    let mut rows = vec![json!({"kind": "Pod", "name": "same", "status": "Synced"}); 1000];
    rows.push(row("web", 0));
    let large = syncing(json!({"sync": {}, "initiatedBy": {"automated": true}}), json!({"resources": rows}));
    assert_eq!(names(&large, &[]), ["web"]);
}
