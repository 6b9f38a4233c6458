//! The running or last sync as stages of hooks and waves, from the status alone.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::report::ObjectRef;
use super::revision;
use crate::api::{
    Application, OperationState, Phase, Reason, ResourceResult, ResourceStatus, ResultCode, SyncPhase, SyncRequest,
    SyncStatus,
};
use crate::base::Time;
use crate::manifest::Key;
use crate::sync::options::{Options, SyncOption};
use crate::sync::{progress, retry, size};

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
    /// In the order in which they ran. A hook that has not started is there only with [`with_hooks`].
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
    /// The object was as Git has it already.
    pub unchanged: bool,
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

/// A hook of the running sync, with its phase and its wave.
pub type Hook = (SyncPhase, i64, Key);

/// `None` if the app has never been synced, or if its sync has yet to begin.
pub fn of(app: &Application) -> Option<Timeline> {
    with_hooks(app, &[])
}

/// As [`of`], and lists those of `hooks` that are still to run. The status knows a hook only once it exists.
pub fn with_hooks(app: &Application, hooks: &[Hook]) -> Option<Timeline> {
    // Until a requested sync begins, the state is that of the one before it.
    let state = app.status.operation_state.as_ref().filter(|it| app.operation.is_none() || !it.phase.is_finished())?;
    let (request, initiator) = (state.operation.sync.as_ref(), &state.operation.initiated_by);
    let of_rows = app.status.resources.iter().map(|row| (row.key(), row.sync_wave));
    let waves: HashMap<Key, i64> = of_rows.chain(hooks.iter().map(|(_, wave, key)| (key.clone(), *wave))).collect();
    let mut items: Vec<Placed> = state.results().iter().map(|result| started(result, state, &waves)).collect();
    let goes_on =
        state.phase == Phase::Running && !state.waits_for_retry() && !state.results().iter().any(progress::has_failed);
    if let Some(request) = request.filter(|_| goes_on) {
        let begun: HashSet<_> = items.iter().map(|((phase, _), item)| (*phase, item.object.key())).collect();
        let hooks = hooks.iter().filter(|(phase, ..)| request.runs_hooks() && *phase != SyncPhase::SyncFail);
        let hooks = hooks.map(|(phase, wave, key)| (*phase, *wave, Item { hook: true, ..pending(key) }));
        let objects = planned_rows(app, state, request)
            .map(|row| (SyncPhase::Sync, row.sync_wave, Item { prune: row.requires_pruning, ..pending(&row.key()) }));
        let mut left: Vec<_> = hooks.chain(objects).collect();
        left.retain(|(phase, _, item)| !begun.contains(&(*phase, item.object.key())));
        left.sort_by_key(|(phase, wave, item)| (*phase, *wave, !item.prune));
        items.extend(left.into_iter().map(|(phase, wave, item)| ((phase, (!item.prune).then_some(wave)), item)));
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
        _ => (State::Done, lasting_message(result)),
    };
    let (hook, unchanged) = (result.hook_type.is_some(), state == State::Done && message.ends_with(" unchanged"));
    let prune = matches!(result.status, Some(ResultCode::Pruned | ResultCode::PruneSkipped));
    let item =
        Item { object: (&key).into(), hook, prune, unchanged: unchanged && !hook, state, message: message.into() };
    ((result.sync_phase.unwrap_or_default(), waves.get(&key).copied().filter(|_| !prune)), item)
}

/// What a write said, as in `service/web created`. A row that was awaited keeps the last thing that it waited for.
fn lasting_message(result: &ResourceResult) -> &str {
    let object = result.message.split(' ').next().unwrap_or_default();
    let is_of_write = object.starts_with(&result.kind.to_lowercase()) && object.contains('/');
    let is_terminated = Reason::parse(&result.message) == Some(Reason::HookTerminated);
    if is_of_write || is_terminated || result.status == Some(ResultCode::Pruned) { &result.message } else { "" }
}

fn pending(key: &Key) -> Item {
    Item {
        object: key.into(),
        hook: false,
        prune: false,
        unchanged: false,
        state: State::Pending,
        message: String::new(),
    }
}

/// The rows whose objects this sync handles.
fn planned_rows<'a>(
    app: &'a Application,
    state: &OperationState,
    request: &'a SyncRequest,
) -> impl Iterator<Item = &'a ResourceStatus> + use<'a> {
    // The rows are those of the compared revision, and say nothing of a whole sync of another.
    let (synced, compared) = (revision::of_sync(state), app.status.sync.as_ref().map(|it| it.all_revisions()));
    let is_elsewhere = !request.is_selective() && !synced.is_empty() && compared.is_some_and(|it| it != synced);
    let skips_synced = Options(&request.sync_options).has(SyncOption::ApplyOutOfSyncOnly)
        || (state.operation.initiated_by.automated && size::is_slow_to_save(app));
    let selects = request.selector();
    let is_touched = move |row: &ResourceStatus| match row.status {
        _ if row.hook || is_elsewhere => false,
        _ if row.requires_pruning => request.prune,
        Some(SyncStatus::Synced) => !skips_synced,
        other => other.is_some(),
    };
    app.status.resources.iter().filter(move |row| is_touched(row) && selects(&row.key()))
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
mod tests;
