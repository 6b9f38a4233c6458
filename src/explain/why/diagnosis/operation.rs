//! A sync that runs, waits or has failed.

use super::{Case, because, deletion, difference, pod, setup, some_of, span, upgrade, workload};
use crate::api::phrase::{self, waits_for};
use crate::api::{OperationState, Phase, ResourceResult, ResultCode, SyncPhase, SyncStatus};
use crate::explain::actions::awaiting_approval;
use crate::explain::report::{ObjectRef, kind_in_group};
use crate::explain::why::facts::awaited;
use crate::explain::why::{Cause, Why};
use crate::manifest::Key;
use crate::sync::gate::Loss;
use crate::sync::progress::has_failed;
use crate::sync::{operation, retry};

pub(super) fn under_way(case: &Case) -> Option<Why> {
    let app = case.app;
    app.operation.as_ref()?;
    let Some(state) = app.status.operation_state.as_ref().filter(|_| operation::is_running(app)) else {
        return Some(difference::about_to_sync(case));
    };
    if let Some((group, kind)) = phrase::awaited_crd(&state.message) {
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
    if state.message.starts_with(phrase::WINDOW_CLOSED) {
        return Some(difference::window_closed(case));
    }
    if waits_for(&state.message, phrase::PRUNE_CONFIRMATION) {
        return Some(unconfirmed(case));
    }
    if culprit(state).is_some() {
        return Some(failure(case, state));
    }
    Some(stuck(case, state).unwrap_or_else(|| progress(case, state)))
}

/// The last sync, unless the app has got past its failure.
pub(super) fn failed(case: &Case) -> Option<Why> {
    let status = &case.app.status;
    let state = status.operation_state.as_ref().filter(|it| it.phase.is_failure())?;
    let (request, compared) = (state.operation.sync.as_ref(), status.sync.as_ref()?);
    let is_outdated = state.sync_result.as_ref().is_some_and(|it| it.all_revisions() != compared.all_revisions());
    let is_moot = match compared.status {
        // Objects can agree with Git after a sync whose hook failed.
        SyncStatus::Synced => culprit(state).is_none_or(|row| row.hook_type.is_none()),
        _ => is_outdated,
    };
    if is_moot || request.is_some_and(|it| it.dry_run) {
        return None;
    }
    let retries = if state.retry_count > 0 { format!(", after {} retries", state.retry_count) } else { String::new() };
    let ended = case.when(state.finished_at.unwrap_or(state.started_at));
    let why = failure(case, state).noting(None, format!("The sync ended {ended}{retries}"));
    Some(why.then(case.skiff("Once that is put right, sync again", &["sync"])))
}

/// A SyncFail hook only follows the failure.
fn culprit(state: &OperationState) -> Option<&ResourceResult> {
    let is_cause =
        |row: &&ResourceResult| row.sync_phase != Some(SyncPhase::SyncFail) && row.message != phrase::HOOK_TERMINATED;
    state.results().iter().filter(is_cause).find(|row| has_failed(row))
}

fn failure(case: &Case, state: &OperationState) -> Why {
    let Some(row) = culprit(state) else {
        let message = state.message.split(phrase::RETRYING).next().unwrap_or_default();
        let generic =
            || Why::new(Cause::SyncFailed, format!("The sync of {} failed{}", case.app.name(), because(message)));
        return setup::of_message(case, message).unwrap_or_else(generic);
    };
    let key = key_of(case, row);
    let why = match row.hook_type {
        _ if row.status == Some(ResultCode::SyncFailed) => refusal(case, &key, &row.message),
        Some(phase) => hook_failure(case, phase.as_str(), &key, &row.message),
        None => {
            case.facts.suspect(&key).and_then(|it| workload::fault(case, it, &key.describe())).unwrap_or_else(|| {
                let summary =
                    format!("The sync failed, because {} became Degraded{}", key.describe(), because(&row.message));
                Why::new(Cause::SyncFailed, summary).then(case.describe("Look at it", &(&key).into()))
            })
        }
    };
    let others = state.results().iter().filter(|it| has_failed(it) && *it != row);
    why.listing(None, "These failed too", others.map(|it| format!("{} {}{}", it.kind, it.name, because(&it.message))))
}

/// Why an object was not written.
pub(super) fn refusal(case: &Case, key: &Key, message: &str) -> Why {
    let subject = key.describe();
    if message.contains("is not permitted in project") {
        return difference::forbidden(case, key).noting(None, message);
    }
    if let Some((_, kind)) = message.split_once("does not serve the kind ") {
        let kind = kind.split(". Install").next().unwrap_or(kind);
        return Why::new(Cause::UnknownKind, format!("{subject} cannot be applied: the cluster has no kind {kind}"))
            .then(case.kubectl(
                "Install its CRD, or check the spelling against the kinds there are",
                "",
                &["api-resources"],
            ));
    }
    let reason = message.strip_prefix(&format!("{subject}: ")).unwrap_or(message);
    if reason.contains(phrase::VANISHED) {
        return Why::new(Cause::SyncFailed, format!("{subject} was deleted while the sync waited for it"));
    }
    if let Some(why) = upgrade::refusal(case, key, reason) {
        return why;
    }
    let why = Why::new(Cause::ObjectRefused, format!("The API server refuses {subject}{}", because(reason)));
    if reason.contains("immutable") {
        why.advising("Undo that change, or have the object deleted and made anew with the sync option Force=true")
    } else if reason.contains("namespaces \"") && reason.contains("not found") {
        why.advising("Add CreateNamespace=true to the app's syncOptions, or declare the Namespace")
    } else {
        why.then(case.skiff("Correct the manifest, and try it from your working tree", &["diff", "--repo", "."]))
    }
}

/// `said` is what the sync recorded of the hook, which may since have been deleted.
pub(super) fn hook_failure(case: &Case, hook_type: &str, key: &Key, said: &str) -> Why {
    let (subject, object) = (format!("The {hook_type} hook {}", key.describe()), ObjectRef::from(key));
    let plain = || Why::new(Cause::HookFailed, format!("{subject} failed{}", because(said)));
    let Some(suspect) = case.facts.suspect(key) else {
        return plain().noting(Some(&object), "It was not found, so its log is lost: see its hook-delete-policy");
    };
    match pod::fault(case, suspect, &subject) {
        Some(why) => Why { cause: Cause::HookFailed, ..why }.noting(Some(&object), said),
        None => workload::with_events(plain(), suspect).then(case.describe("Look at the hook", &object)),
    }
}

/// It counts as a fault, since a misspelt kind is awaited for ever.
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
        let (subject, step) = match row.hook_type {
            Some(phase) => {
                (format!("The {phase} hook {}", suspect.object.key().describe()), format!("its {phase} hooks"))
            }
            None => (suspect.object.key().describe(), format!("wave {}", wave_of(case, &suspect.object.key()))),
        };
        let why = workload::fault(case, suspect, &subject)?;
        Some(why.noting(Some(&suspect.object), format!("The sync began {age} ago, and waits for this in {step}")))
    };
    let of_prune = || {
        let leaving = case.facts.suspects.iter().filter(|_| waits_for(&state.message, phrase::DELETION));
        let why = leaving.filter_map(|it| deletion::of_object(case, it)).find(|it| it.cause.is_fault())?;
        Some(why.noting(None, format!("The sync began {age} ago, and waits for this deletion")))
    };
    let why = awaited(case.app).find_map(of_row).or_else(of_prune)?;
    Some(why.then(case.skiff("Or end the sync", &["terminate"])))
}

fn progress(case: &Case, state: &OperationState) -> Why {
    let name = case.app.name();
    let doing = match awaited(case.app).next() {
        _ if state.phase == Phase::Terminating => ", and was asked to stop".to_owned(),
        Some(row)
            if waits_for(&state.message, phrase::HOOK_COMPLETION)
                || waits_for(&state.message, phrase::HEALTHY_STATE) =>
        {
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
