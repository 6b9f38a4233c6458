//! A sync that runs, waits or has failed.

use super::{Case, because, deletion, difference, pod, refusal, setup, some_of, span, workload};
use crate::api::{OperationState, Phase, Reason, ResourceResult, ResultCode, SyncPhase, SyncStatus, Wait, find_reason};
use crate::explain::actions::awaiting_approval;
use crate::explain::report::kind_in_group;
use crate::explain::why::facts::awaited;
use crate::explain::why::{Cause, Why};
use crate::manifest::Key;
use crate::sync::gate::Loss;
use crate::sync::progress::has_failed;
use crate::sync::rollback::Rollback;
use crate::sync::{operation, retry};

pub(super) fn under_way(case: &Case) -> Option<Why> {
    let app = case.app;
    app.operation.as_ref()?;
    let Some(state) = app.status.operation_state.as_ref().filter(|_| operation::is_running(app)) else {
        return Some(difference::about_to_sync(case));
    };
    let reason = Reason::parse(&state.message);
    if let Some(Reason::Waiting { wait: Wait::MissingCrd, group, kind, .. }) = reason {
        return Some(missing_crd(case, state, &kind_in_group(group, kind)));
    }
    if let Some(due) = retry::due(state) {
        let limit = state.operation.retry.limit;
        let of = if limit < 0 { String::new() } else { format!(" of {limit}") };
        let mut why = failure(case, state);
        let retry = format!("retry {}{of} is due {}", state.retry_count, case.when(due));
        why.summary = format!("{}; {retry}", why.summary.trim_end_matches('.'));
        return Some(why.then(case.skiff("Or stop retrying", &["terminate"])));
    }
    Some(match reason {
        Some(Reason::WindowClosed { .. }) => difference::window_closed(case),
        Some(Reason::Waiting { wait: Wait::PruneConfirmation, .. }) => unconfirmed(case),
        _ if culprit(state).is_some() => failure(case, state),
        _ => stuck(case, state).unwrap_or_else(|| progress(case, state)),
    })
}

/// The last sync, unless the app has got past its failure.
pub(super) fn failed(case: &Case) -> Option<Why> {
    let status = &case.app.status;
    let state = status.operation_state.as_ref().filter(|it| it.phase.is_failure() && !operation::was_paused(it))?;
    let (request, compared) = (state.operation.sync.as_ref(), status.sync.as_ref()?);
    let is_outdated = state.sync_result.as_ref().is_some_and(|it| it.all_revisions() != compared.all_revisions());
    let is_moot = match compared.status {
        // Objects can agree with Git after a sync whose hook failed.
        SyncStatus::Synced => culprit(state).is_none_or(|row| row.hook_type.is_none()),
        // Under a rollback, each sync is of another revision than Git's.
        _ => is_outdated && Rollback::holding(case.app).is_none(),
    };
    if is_moot || request.is_some_and(|it| it.dry_run) {
        return None;
    }
    let retries = if state.retry_count > 0 { format!(", after {} retries", state.retry_count) } else { String::new() };
    let ended = case.when(state.finished_at.unwrap_or(state.started_at));
    let why = failure(case, state).noting(None, format!("The sync ended {ended}{retries}"));
    Some(match Rollback::holding(case.app) {
        Some(_) => why.then(case.skiff("Once that is put right in Git, end the rollback", &["resume"])),
        None => why.then(case.skiff("Once that is put right, sync again", &["sync"])),
    })
}

/// The row that failed the sync. A SyncFail hook or a terminated one is a result of the failure, not its cause.
fn culprit(state: &OperationState) -> Option<&ResourceResult> {
    let is_cause = |row: &&ResourceResult| {
        row.sync_phase != Some(SyncPhase::SyncFail) && Reason::parse(&row.message) != Some(Reason::HookTerminated)
    };
    state.results().iter().filter(is_cause).find(|row| has_failed(row))
}

fn failure(case: &Case, state: &OperationState) -> Why {
    let Some(row) = culprit(state) else {
        let message = find_reason!(&state.message, Retrying { failure, .. } => failure).unwrap_or(&state.message);
        let summary = format!("The sync of {} failed{}", case.app.name(), because(message));
        return setup::of_message(case, message).unwrap_or_else(|| Why::new(Cause::SyncFailed, summary));
    };
    let key = key_of(case, row);
    let subject = key.describe();
    let why = match row.hook_type {
        _ if row.status == Some(ResultCode::SyncFailed) => refusal::of_object(case, &key, &row.message),
        Some(phase) => pod::hook_failure(case, phase.as_str(), &key, &row.message),
        None => case.facts.suspect(&key).and_then(|it| workload::fault(case, it, &subject)).unwrap_or_else(|| {
            let summary = format!("The sync failed, because {subject} became Degraded{}", because(&row.message));
            Why::new(Cause::SyncFailed, summary).then(case.describe("Look at it", &(&key).into()))
        }),
    };
    let others = state.results().iter().filter(|it| has_failed(it) && *it != row);
    why.listing(None, "These failed too", others.map(|it| format!("{} {}{}", it.kind, it.name, because(&it.message))))
}

/// Waiting for a CRD counts as a fault, since a misspelt kind is awaited for ever.
fn missing_crd(case: &Case, state: &OperationState, kind: &str) -> Why {
    let summary = format!(
        "The sync of {} waits for the CRD of {kind}, and goes on the moment that the cluster serves that kind",
        case.app.name()
    );
    Why::new(Cause::UnknownKind, summary)
        .noting(None, format!("The sync began {}, and is {}", case.when(state.started_at), state.message))
        .advising("Install or sync the app that brings the CRD")
        .then(case.kubectl("Or check the spelling against the kinds there are", "", &["api-resources"]))
}

fn unconfirmed(case: &Case) -> Why {
    let losses = awaiting_approval(case.app);
    let keys: Vec<Key> = losses.iter().map(Loss::key).collect();
    let summary = format!("The sync waits for a confirmation to delete {} (Prune=confirm)", some_of(&keys));
    Why::new(Cause::NeedsConfirmation, summary)
        .listing(None, "To be deleted", losses.iter().map(Loss::describe))
        .then(case.skiff("Confirm it", &["approve"]))
        .then(case.skiff("Or end the sync, and keep them", &["terminate"]))
}

/// A fault of something that the sync waits for.
fn stuck(case: &Case, state: &OperationState) -> Option<Why> {
    let age = span(case.age(Some(state.started_at)));
    let of_row = |row: &ResourceResult| {
        let suspect = case.facts.suspect(&row.key())?;
        let key = suspect.object.key();
        let (subject, step) = match row.hook_type {
            Some(phase) => (format!("The {phase} hook {}", key.describe()), format!("its {phase} hooks")),
            None => (key.describe(), format!("wave {}", wave_of(case, &key))),
        };
        let why = workload::fault(case, suspect, &subject)?;
        Some(why.noting(Some(&suspect.object), format!("The sync began {age} ago, and waits for this in {step}")))
    };
    let of_prune = || {
        if !matches!(Wait::of(&state.message), Some(Wait::Deletion | Wait::HookDeletion)) {
            return None;
        }
        let why = deletion::first_stuck(case)?;
        Some(why.noting(None, format!("The sync began {age} ago, and waits for this deletion")))
    };
    let why = awaited(case.app).find_map(of_row).or_else(of_prune)?;
    Some(why.then(case.skiff("Or end the sync", &["terminate"])))
}

fn progress(case: &Case, state: &OperationState) -> Why {
    let name = case.app.name();
    let doing = match awaited(case.app).next() {
        _ if state.phase == Phase::Terminating => ", and was asked to stop".to_owned(),
        Some(row) if matches!(Wait::of(&state.message), Some(Wait::HookCompletion | Wait::HealthyState)) => {
            let key = key_of(case, row);
            match row.hook_type {
                Some(phase) => format!(": it waits for the {phase} hook {} to finish", key.describe()),
                None => format!(": wave {} waits for {} to become healthy", wave_of(case, &key), key.describe()),
            }
        }
        _ => because(&state.message),
    };
    let waits = awaited(case.app).map(|row| format!("{} {}{}", row.kind, row.name, because(&row.message)));
    Why::new(Cause::Syncing, format!("{name} is syncing{doing}"))
        .noting(None, format!("The sync began {}", case.when(state.started_at)))
        .listing(None, "Under way", waits)
        .then(case.skiff("Wait for it", &["wait"]))
}

/// A result row lists a cluster-scoped object under the destination's namespace.
fn key_of(case: &Case, row: &ResourceResult) -> Key {
    let unscoped = row.key().with_namespace("");
    if case.app.status.resources.iter().any(|it| it.key() == unscoped) { unscoped } else { row.key() }
}

fn wave_of(case: &Case, key: &Key) -> i64 {
    case.app.status.resources.iter().find(|row| row.key() == *key).map_or(0, |row| row.sync_wave)
}
