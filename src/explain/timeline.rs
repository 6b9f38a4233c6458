//! The running or last sync as stages of hooks and waves, from the status alone.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::report::ObjectRef;
use super::revision;
use crate::api::{
    Application, OperationState, Phase, ResourceResult, ResourceStatus, ResultCode, SyncPhase, SyncRequest, SyncStatus,
};
use crate::base::Time;
use crate::manifest::Key;
use crate::sync::options::{Options, SyncOption};
use crate::sync::{progress, retry};

/// One operation.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Timeline {
    pub phase: Phase,
    pub message: String,
    pub started_at: Time,
    /// Not set between two attempts.
    pub finished_at: Option<Time>,
    /// Set while it waits for its next attempt.
    pub retry_at: Option<Time>,
    pub retry_count: i64,
    /// A user, or `automated`. Empty if the request names nobody.
    pub by: String,
    pub dry_run: bool,
    pub revisions: Vec<String>,
    /// In the order in which they ran. Hooks appear once they have started.
    pub stages: Vec<Stage>,
}

/// The objects that were handled together.
#[derive(Clone, Debug, Serialize)]
pub struct Stage {
    pub phase: SyncPhase,
    /// The status does not tell it for prunes, nor for objects that are gone.
    pub wave: Option<i64>,
    pub state: State,
    pub items: Vec<Item>,
}

/// What became of one object.
#[derive(Clone, Debug, Serialize)]
pub struct Item {
    pub object: ObjectRef,
    pub hook: bool,
    pub prune: bool,
    pub state: State,
    pub message: String,
}

/// How far a stage or an item has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum State {
    Pending,
    Running,
    Done,
    Skipped,
    Failed,
}

/// An item with its phase and wave.
type Placed = ((SyncPhase, Option<i64>), Item);

/// `None` if the app has never been synced, or if its sync has yet to begin.
pub fn of(app: &Application) -> Option<Timeline> {
    let state = app.status.operation_state.as_ref()?;
    let (request, initiator) = (state.operation.sync.as_ref(), &state.operation.initiated_by);
    let waves: HashMap<Key, i64> = app.status.resources.iter().map(|row| (row.key(), row.sync_wave)).collect();
    let mut items: Vec<Placed> = state.results().iter().map(|result| started(result, state, &waves)).collect();
    if let Some(request) = request.filter(|_| state.phase == Phase::Running && !state.waits_for_retry()) {
        let done = items.iter().map(|(_, item)| item.object.key()).collect();
        items.extend(still_to_come(app, request, &done));
    }
    Some(Timeline {
        phase: state.phase,
        message: state.message.clone(),
        started_at: state.started_at,
        finished_at: state.finished_at.filter(|_| state.phase.is_finished()),
        retry_at: retry::due(state),
        retry_count: state.retry_count,
        by: if initiator.automated { "automated".into() } else { initiator.username.clone() },
        dry_run: request.is_some_and(|it| it.dry_run),
        revisions: revision::of_sync(state).to_vec(),
        stages: items.chunk_by(|a, b| a.0 == b.0).filter_map(stage).collect(),
    })
}

fn started(result: &ResourceResult, operation: &OperationState, waves: &HashMap<Key, i64>) -> Placed {
    // Results list a cluster-scoped object under the destination's namespace.
    let (listed, bare) = (result.key(), result.key().with_namespace(""));
    let is_bare = !waves.contains_key(&listed) && (waves.contains_key(&bare) || bare.is_namespace() || bare.is_crd());
    let key = if is_bare { bare } else { listed };
    let is_cut_short = operation.phase.is_failure() || operation.waits_for_retry();
    let (state, message) = match (result.status, result.hook_phase) {
        _ if progress::has_failed(result) => (State::Failed, result.message.as_str()),
        (Some(ResultCode::PruneSkipped), _) => (State::Skipped, result.message.as_str()),
        (_, Some(Phase::Running)) if is_cut_short => (State::Skipped, "applied, and no longer awaited"),
        // A sync that succeeds does not await its last wave, and leaves it marked as running.
        (_, Some(Phase::Running)) if operation.phase != Phase::Succeeded => (State::Running, result.message.as_str()),
        _ => (State::Done, result.message.as_str()),
    };
    let prune = matches!(result.status, Some(ResultCode::Pruned | ResultCode::PruneSkipped));
    let item = Item { object: (&key).into(), hook: result.hook_type.is_some(), prune, state, message: message.into() };
    ((result.sync_phase.unwrap_or_default(), waves.get(&key).copied().filter(|_| !prune)), item)
}

fn still_to_come(app: &Application, request: &SyncRequest, done: &HashSet<Key>) -> Vec<Placed> {
    let (selects, skips_synced) =
        (request.selector(), Options(&request.sync_options).has(SyncOption::ApplyOutOfSyncOnly));
    let is_touched = |row: &ResourceStatus| match row.status {
        _ if row.hook => false,
        _ if row.requires_pruning => request.prune,
        Some(SyncStatus::Synced) => !skips_synced,
        other => other.is_some(),
    };
    let is_left = |row: &&ResourceStatus| is_touched(row) && selects(&row.key()) && !done.contains(&row.key());
    let mut rows: Vec<&ResourceStatus> = app.status.resources.iter().filter(is_left).collect();
    rows.sort_by_key(|row| (row.sync_wave, !row.requires_pruning));
    let pending = |row: &ResourceStatus| {
        let (object, prune) = (ObjectRef::from(&row.key()), row.requires_pruning);
        let item = Item { object, hook: false, prune, state: State::Pending, message: String::new() };
        ((SyncPhase::Sync, (!prune).then_some(row.sync_wave)), item)
    };
    rows.into_iter().map(pending).collect()
}

fn stage(placed: &[Placed]) -> Option<Stage> {
    let (phase, wave) = placed.first()?.0;
    let items: Vec<Item> = placed.iter().map(|(_, item)| item.clone()).collect();
    let has = |state: State| items.iter().any(|item| item.state == state);
    let state = match (has(State::Pending), has(State::Done), has(State::Skipped)) {
        _ if has(State::Failed) => State::Failed,
        _ if has(State::Running) => State::Running,
        (true, false, false) => State::Pending,
        (true, _, _) => State::Running,
        (false, true, _) => State::Done,
        (false, false, _) => State::Skipped,
    };
    Some(Stage { phase, wave, state, items })
}

#[cfg(test)]
mod tests {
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
        let wanted =
            [(None, State::Done), (Some(0), State::Done), (Some(1), State::Running), (Some(2), State::Pending)];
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
}
