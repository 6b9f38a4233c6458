//! How an operation begins, is retried, and ends.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::options::{Options, SyncOption};
use super::retry;
use crate::api::{
    Application, Deployment, NamedValue, Operation, OperationState, Phase, Pinned, Reason, ResourceResult, ResultCode,
    Source, SyncPhase, sources_digest,
};
use crate::base::Time;
use crate::manifest::annotation::LAST_SYNC;
use crate::manifest::{Key, Object, hook};

const CLOCK_SKEW: Duration = Duration::from_secs(300);
const DEFAULT_HISTORY_LIMIT: i64 = 10;
/// The name of an `info` entry for a hook that already succeeded for this revision.
const SKIP_HOOK: &str = "skiff/skip-hook";

/// The name of an `info` entry for a PreSync or Sync hook that succeeded in an earlier attempt or failed sync.
const RAN_JOB: &str = "skiff/ran-job";
/// Kubernetes allows 256 KiB for all of an object's annotations.
const LONGEST_SET_ASIDE: usize = 64 << 10;

/// The last real sync, while a dry run has its place in the status.
#[derive(Serialize, Deserialize)]
struct SetAside {
    /// Without its sources, which may be large.
    state: OperationState,
    /// Their digest.
    sources: String,
}

/// The annotation that keeps what later decisions need of this sync. `None` unless it was real and has ended.
pub fn set_aside(state: &OperationState) -> Option<String> {
    if state.operation.is_dry_run() || !state.phase.is_finished() {
        return None;
    }
    let (mut state, mut sources) = (state.clone(), Vec::new());
    if let Some(request) = &mut state.operation.sync {
        sources = request.all_sources().to_vec();
        (request.source, request.sources) = (None, Vec::new());
    }
    if let Some(result) = &mut state.sync_result {
        sources = result.all_sources().to_vec();
        (result.source, result.sources) = (None, Vec::new());
        let is_plain = |row: &ResourceResult| matches!(row.status, Some(ResultCode::Synced | ResultCode::Pruned));
        result
            .resources
            .retain(|row| !is_plain(row) || row.hook_type.is_some() || row.hook_phase == Some(Phase::Failed));
    }
    let mut kept = SetAside { state, sources: sources_digest(&sources) };
    loop {
        let text = serde_json::to_string(&kept).ok()?;
        let rows = kept.state.sync_result.as_mut().map(|it| &mut it.resources).filter(|it| it.len() > 1);
        match (rows, kept.state.operation.sync.as_mut()) {
            _ if text.len() <= LONGEST_SET_ASIDE => return Some(text),
            (Some(rows), _) => rows.truncate(rows.len() / 2),
            (_, Some(request)) if !request.manifests.is_empty() => request.manifests.clear(),
            (_, Some(request)) if request.resources.len() > 1 => request.resources.truncate(1),
            _ => return None,
        }
    }
}

/// The running or last sync that was no dry run.
pub fn last_real(app: &Application) -> Option<Cow<'_, OperationState>> {
    if let Some(state) = app.status.operation_state.as_ref().filter(|it| !it.operation.is_dry_run()) {
        return Some(Cow::Borrowed(state));
    }
    let SetAside { mut state, sources } = serde_json::from_str(app.annotation(LAST_SYNC)?).ok()?;
    let deployed = app.status.history.iter().map(|it| (it.all_sources(), &it.source, &it.sources));
    let mut known = [(app.spec.all_sources(), &app.spec.source, &app.spec.sources)].into_iter().chain(deployed);
    let (source, sources) = match known.find(|(all, ..)| sources_digest(all) == sources) {
        Some((_, source, sources)) => (source.clone(), sources.clone()),
        None => (Some(Source::default()), Vec::new()),
    };
    match (&mut state.sync_result, &mut state.operation.sync) {
        (Some(result), _) => (result.source, result.sources) = (source, sources),
        (None, Some(request)) => (request.source, request.sources) = (source, sources),
        (None, None) => {}
    }
    Some(Cow::Owned(state))
}

/// The app as if no dry run had been asked for.
pub fn without_dry_run(app: &Application) -> Cow<'_, Application> {
    let last = app.status.operation_state.as_ref().map(|state| &state.operation);
    if !app.operation.iter().chain(last).any(Operation::is_dry_run) && app.annotation(LAST_SYNC).is_none() {
        return Cow::Borrowed(app);
    }
    let mut real = app.clone();
    real.operation.take_if(|it| it.is_dry_run());
    real.status.operation_state = last_real(app).map(Cow::into_owned);
    Cow::Owned(real)
}

/// Whether a pause cut this sync short. That is no failure: it is begun anew when the pause ends.
pub fn was_paused(state: &OperationState) -> bool {
    let reasons = || Reason::all(&state.message);
    reasons().any(|it| matches!(it, Reason::Terminated { .. })) && reasons().any(|it| it == Reason::ByPause)
}

/// A PreSync or Sync hook that runs to an end, and that runs or has succeeded in any attempt of this sync.
pub fn early_job(state: &OperationState) -> Option<String> {
    let has_run = |row: &&ResourceResult| {
        matches!(row.hook_type, Some(SyncPhase::PreSync | SyncPhase::Sync))
            && matches!(row.hook_phase, Some(Phase::Succeeded | Phase::Running))
            && matches!(row.kind.as_str(), "Job" | "Pod" | "Workflow")
    };
    let earlier = || state.operation.info.iter().find(|it| it.name == RAN_JOB).map(|it| it.value.clone());
    state.results().iter().find(has_run).map(|row| row.key().describe()).or_else(earlier)
}

/// Only an automatic rollback needs to know.
fn note_early_job(operation: &mut Operation, job: Option<String>) {
    if operation.sync.as_ref().is_some_and(|sync| Options(&sync.sync_options).has(SyncOption::AutoRollback)) {
        operation.info.retain(|it| it.name != RAN_JOB);
        operation.info.extend(job.map(|value| NamedValue { name: RAN_JOB.into(), value }));
    }
}

pub fn is_running(app: &Application) -> bool {
    app.operation.is_some() && app.status.operation_state.as_ref().is_some_and(|state| !state.phase.is_finished())
}

pub fn begin(app: &mut Application, operation: Operation, now: Time) {
    // A sync that did not succeed is in no history, and a rollback of this one would go back past it too.
    let earlier_job = last_real(app).filter(|it| it.phase != Phase::Succeeded).and_then(|it| early_job(&it));
    if !operation.is_dry_run() {
        app.annotate(LAST_SYNC, None);
    } else if let Some(last) = app.status.operation_state.as_ref().and_then(set_aside) {
        app.annotate(LAST_SYNC, Some(last));
    }
    let mut state =
        OperationState { operation: operation.clone(), phase: Phase::Running, started_at: now, ..Default::default() };
    note_early_job(&mut state.operation, earlier_job);
    (app.operation, app.status.operation_state) = (Some(operation), Some(state));
}

/// Retries and heals wait from the end of the last attempt. One that a wrong clock put in the future counts as long past.
pub fn distrust_future_end(app: &mut Application, now: Time) {
    let end = app.status.operation_state.as_mut().and_then(|state| state.finished_at.as_mut());
    if let Some(end) = end.filter(|end| end.since(now) > CLOCK_SKEW) {
        *end = Time::default();
    }
}

/// Forgets the failed attempt, so that everything runs again.
pub fn begin_retry(state: &mut OperationState) {
    let job = early_job(state);
    note_early_job(&mut state.operation, job);
    (state.finished_at, state.sync_result) = (None, None);
    state.message = format!("Retrying operation. Attempt #{}", state.retry_count);
    if let Some(request) = state.operation.sync.as_mut().filter(|_| state.operation.retry.refresh) {
        (request.revision, request.revisions) = (String::new(), Vec::new());
    }
}

/// Tells this operation from all others of the app.
pub fn origin(state: &OperationState) -> String {
    state.started_at.unix().to_string()
}

/// Ends an attempt: schedules a retry if one is left, and else ends the operation.
pub fn end_attempt(app: &mut Application, mut phase: Phase, mut message: String, now: Time) {
    let Some(state) = &mut app.status.operation_state else { return };
    let (limit, count) = (state.operation.retry.limit, state.retry_count);
    if phase.is_failure() && state.phase != Phase::Terminating {
        if limit < 0 || count < limit {
            match retry::delay(&state.operation.retry, count.saturating_add(1)) {
                Ok(_) => {
                    (state.retry_count, state.finished_at) = (count.saturating_add(1), Some(now));
                    let due = retry::due(state).unwrap_or(now);
                    let attempt = &state.retry_count.to_string();
                    state.message = Reason::Retrying { failure: &message, attempt, due: &due.to_string() }.into();
                    return;
                }
                Err(reason) => (phase, message) = (Phase::Error, format!("{message} (failed to retry: {reason})")),
            }
        } else if count > 0 {
            message = format!("{message} (retried {count} times).");
        }
    }
    end(app, phase, message, now);
}

pub fn end(app: &mut Application, phase: Phase, message: String, now: Time) {
    app.operation = None;
    let Some(state) = &mut app.status.operation_state else { return };
    (state.phase, state.message, state.finished_at) = (phase, message, Some(now));
    let is_full = state.operation.sync.as_ref().is_some_and(|sync| !sync.dry_run && !sync.is_selective());
    let Some(result) = state.sync_result.as_ref().filter(|_| is_full && phase == Phase::Succeeded) else { return };
    let history = &mut app.status.history;
    let Pinned { source, sources, revision, revisions } =
        Pinned::new(result.all_sources(), result.all_revisions(), !result.sources.is_empty());
    history.push(Deployment {
        id: history.last().map_or(0, |last| last.id.saturating_add(1)),
        deployed_at: now,
        deploy_started_at: Some(state.started_at),
        initiated_by: state.operation.initiated_by.clone(),
        revision,
        revisions,
        source,
        sources,
    });
    let limit = usize::try_from(app.spec.revision_history_limit.unwrap_or(DEFAULT_HISTORY_LIMIT)).unwrap_or(0);
    history.drain(..history.len().saturating_sub(limit));
}

/// The `info` for a new try at the same revision, which leaves out the hooks that have succeeded.
pub fn skip_succeeded_hooks(last: &OperationState) -> Vec<NamedValue> {
    let succeeded = |row: &ResourceResult| {
        let phase =
            row.hook_type.filter(|it| *it != SyncPhase::SyncFail && row.hook_phase == Some(Phase::Succeeded))?;
        Some(NamedValue { name: SKIP_HOOK.into(), value: hook_id(phase, &row.key()) })
    };
    let earlier = last.operation.info.iter().filter(|info| info.name == SKIP_HOOK).cloned();
    earlier.chain(last.results().iter().filter_map(succeeded)).collect()
}

/// Only hooks that run to an end are left out: a ServiceAccount or Secret that others need may have been deleted.
pub fn skips_hook(operation: &Operation, phase: SyncPhase, hook: &Object) -> bool {
    let id = hook_id(phase, hook.key());
    // A generated name ends in the time of its operation.
    let stem = |id: &str| id.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
    let is_it = |listed: &str| listed == id || (!hook.generate_name().is_empty() && stem(listed) == stem(&id));
    hook::runs_to_an_end(hook) && operation.info.iter().any(|info| info.name == SKIP_HOOK && is_it(&info.value))
}

fn hook_id(phase: SyncPhase, key: &Key) -> String {
    format!("{phase} {key}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    const NOW: i64 = 1_700_000_000;

    fn running(operation: serde_json::Value) -> Application {
        let mut app = app(json!({"spec": {"revisionHistoryLimit": 2}}));
        restart(&mut app, operation);
        app
    }

    fn restart(app: &mut Application, operation: serde_json::Value) {
        begin(app, serde_json::from_value(operation).unwrap(), Time::from_unix(NOW));
        app.status.operation_state.as_mut().unwrap().sync_result = Some(Default::default());
    }

    fn finish(app: &mut Application, phase: Phase) -> OperationState {
        end_attempt(app, phase, "it ended".into(), Time::from_unix(NOW));
        app.status.operation_state.clone().unwrap()
    }

    #[test]
    fn a_failure_is_retried_up_to_the_limit() {
        let mut app = running(json!({"sync": {}, "retry": {"limit": 1}}));
        let state = finish(&mut app, Phase::Failed);
        assert_eq!((state.retry_count, retry::due(&state)), (1, Some(Time::from_unix(NOW + 5))));
        begin_retry(app.status.operation_state.as_mut().unwrap());
        let state = finish(&mut app, Phase::Failed);
        assert_eq!((state.phase, state.message.as_str()), (Phase::Failed, "it ended (retried 1 times)."));
        assert!(app.operation.is_none() && app.status.history.is_empty());
    }

    #[test]
    fn a_terminated_operation_and_an_unreadable_policy_are_not_retried() {
        let mut app = running(json!({"sync": {}, "retry": {"limit": -1}}));
        app.status.operation_state.as_mut().unwrap().phase = Phase::Terminating;
        assert_eq!(finish(&mut app, Phase::Failed).phase, Phase::Failed);
        let mut app = running(json!({"sync": {}, "retry": {"limit": 3, "backoff": {"duration": "1d"}}}));
        assert_eq!(finish(&mut app, Phase::Failed).phase, Phase::Error);
    }

    #[test]
    fn history_takes_full_syncs_only_and_keeps_the_newest() {
        let mut app = running(json!({"sync": {}}));
        let partial = json!({"resources": [{"kind": "Job", "name": "a"}]});
        for sync in [json!({}), json!({"dryRun": true}), partial, json!({}), json!({})] {
            restart(&mut app, json!({"sync": sync}));
            finish(&mut app, Phase::Succeeded);
        }
        assert_eq!(app.status.history.iter().map(|it| it.id).collect::<Vec<_>>(), [1, 2]);
    }

    #[test]
    fn a_dry_run_leaves_the_last_real_sync_at_hand() {
        let hook = json!({"group": "batch", "version": "v1", "kind": "Job", "namespace": "prod", "name": "check",
            "status": "Synced", "hookType": "PostSync", "hookPhase": "Failed"});
        let result = json!({"revision": "a", "source": {"repoURL": "file:///r"}, "resources": [hook]});
        let failed =
            json!({"operation": {"sync": {}}, "phase": "Failed", "startedAt": Time::default(), "syncResult": result});
        let mut app = crate::sync::sample::app(json!({"status": {"operationState": failed}}));
        let before = app.status.operation_state.clone();
        for _ in 0..2 {
            begin(&mut app, serde_json::from_value(json!({"sync": {"dryRun": true}})).unwrap(), Time::default());
            assert_eq!(
                (&without_dry_run(&app).operation, &without_dry_run(&app).status.operation_state),
                (&None, &before)
            );
            end(&mut app, Phase::Succeeded, String::new(), Time::default());
        }
        app.spec.source.as_mut().unwrap().path = "moved".into();
        assert_ne!(last_real(&app).unwrap().sync_result.as_ref().unwrap().all_sources(), app.spec.all_sources());
        begin(&mut app, serde_json::from_value(json!({"sync": {}})).unwrap(), Time::default());
        assert_eq!(app.annotation(LAST_SYNC), None);
    }
}
