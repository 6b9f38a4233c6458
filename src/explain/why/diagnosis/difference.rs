//! Why an app stays OutOfSync while no sync runs.

use serde_json::Value;

use super::{Case, refusal, some_of};
use crate::api::{Application, ConditionType, HealthStatus, Phase, Reason, ResourceStatus, ResultCode, SyncStatus};
use crate::api::{find_reason, same_sources};
use crate::base::text;
use crate::explain::preview::{Change, FieldDiff, ObjectDiff};
use crate::explain::why::facts::{is_pending_deletion, results};
use crate::explain::why::{Cause, Why};
use crate::manifest::Key;
use crate::sync::gate::Loss;
use crate::sync::guard::Hold;
use crate::sync::rollback::Rollback;

const LONGEST_VALUE: usize = 80;
const MOST_DIFFS: usize = 5;

/// Whether the app may have drifted, which only a preview can trace to a field and a manager.
pub fn needs_preview(app: &Application) -> bool {
    let is_modified = |row: &ResourceStatus| !row.requires_pruning && !is_missing(row);
    let is_idle = app.operation.is_none() && app.deleted_at().is_none() && !app.is_skipped();
    let may_drift = is_deployed(app) || (app.spec.automated().is_none() && !app.status.history.is_empty());
    // The rows of an app that is rolled back are not compared with the revision that a preview would render.
    is_idle && may_drift && Rollback::holding(app).is_none() && differing(app).any(is_modified)
}

fn differing(app: &Application) -> impl Iterator<Item = &ResourceStatus> {
    app.status.resources.iter().filter(|row| row.status == Some(SyncStatus::OutOfSync))
}

fn is_missing(row: &ResourceStatus) -> bool {
    row.health.as_ref().is_some_and(|it| it.status == Some(HealthStatus::Missing))
}

/// Whether what the app is compared with is what its last full sync deployed.
fn is_deployed(app: &Application) -> bool {
    app.status.history.last().zip(app.status.sync.as_ref()).is_some_and(|(last, compared)| {
        last.all_revisions() == compared.all_revisions() && same_sources(last.all_sources(), app.spec.all_sources())
    })
}

pub(super) fn held(case: &Case) -> Option<Why> {
    let hold = Hold::saved(case.app)?;
    let mut losses = hold.losses;
    losses.extend(hold.keys.iter().map(Loss::from));
    Loss::sort(&mut losses);
    let mut reason = hold.reason;
    if let Some(first) = reason.get_mut(..1) {
        first.make_ascii_lowercase();
    }
    let why = Why::new(Cause::PruneHeld, format!("The prune guard waits for an approval, because {reason}"))
        .listing(None, format!("Held back {}", case.when(hold.since)), losses.iter().map(Loss::describe))
        .then(case.skiff("Let them be deleted", &["approve"]));
    Some(why.advising("Or declare them in Git again, to keep them"))
}

pub(super) fn fight(case: &Case) -> Option<Why> {
    let message = case.condition(ConditionType::FieldConflictWarning)?;
    let (what, remedy) =
        find_reason!(message, Fight { what, rule } => (what, format!("add to ignoreDifferences: {rule}")))
            .unwrap_or_else(|| (message, "ignore it".into()));
    let why = Why::new(Cause::FieldFight, format!("A field is fought over: {what}"));
    Some(why.advising(format!("To leave the field alone, {remedy}")).advising("Or take the field out of the manifest"))
}

pub(super) fn of_app(case: &Case) -> Option<Why> {
    let app = case.app;
    if app.status.sync_status() == Some(SyncStatus::Synced) {
        return None;
    }
    if let Some(why) = barred(case) {
        return Some(why);
    }
    let policy = app.spec.automated();
    let (leftovers, declared): (Vec<&ResourceStatus>, Vec<&ResourceStatus>) =
        differing(app).partition(|it| it.requires_pruning);
    if declared.is_empty() && !leftovers.is_empty() && (is_deployed(app) || policy.is_none_or(|it| !it.prune)) {
        return Some(left_over(case, &leftovers));
    }
    let has_drifted = !declared.is_empty() && (is_deployed(app) || is_all_foreign(case));
    let will_sync = policy.is_some_and(|it| it.self_heal || !has_drifted);
    Some(match (will_sync, has_drifted) {
        (true, _) if case.facts.closed.is_some() => window_closed(case),
        (_, true) => drift(case, &declared, will_sync),
        (true, false) => about_to_sync(case),
        (false, false) => unsynced(case),
    })
}

/// What would stop any sync that was begun now.
fn barred(case: &Case) -> Option<Why> {
    let (app, name) = (case.app, case.app.name());
    if let Some(row) = app.status.resources.iter().find(|row| row.status == Some(SyncStatus::Unknown)) {
        return Some(refusal::forbidden(case, &row.key()));
    }
    let mut refusals = app.status.conditions.iter().filter(|it| it.kind == ConditionType::DryRunWarning);
    if let Some((object, reason)) =
        refusals.find_map(|it| find_reason!(&it.message, WouldRefuse { object, error } => (object, error)))
        && let Some(row) = differing(app).find(|row| row.key().describe() == object)
    {
        return Some(refusal::of_object(case, &row.key(), reason));
    }
    if let Some(message) = case.condition(ConditionType::SyncError) {
        let reason = find_reason!(message, SyncSkipped { why, .. } => why).unwrap_or(message);
        let (reason, remedy) = reason.split_once(". ").unwrap_or((reason, ""));
        let why = Why::new(Cause::AutoSyncRefused, format!("Skiff does not sync {name} by itself: {reason}"));
        let why = if remedy.is_empty() { why } else { why.advising(remedy) };
        return Some(why.then(case.skiff("See what a sync would do", &["plan"])));
    }
    dependency(case)
}

fn dependency(case: &Case) -> Option<Why> {
    let message = case.condition(ConditionType::DependencyWarning)?;
    let obstacles = find_reason!(message, AwaitsDependencies { obstacles } => obstacles)?;
    let is_on_its_way = |it: &&str| match Reason::parse(it) {
        Some(Reason::DependencySyncing { .. }) => true,
        Some(Reason::DependencyUnready { health, .. }) => health == HealthStatus::Progressing.as_str(),
        _ => false,
    };
    let broken = obstacles.split("; ").find(|it| !is_on_its_way(it));
    let cause = if broken.is_some() { Cause::DependencyBroken } else { Cause::WaitingForDependency };
    let summary = format!("{} is not synced until an app that it depends on is ready: {obstacles}", case.app.name());
    let step = match Reason::parse(broken.or(obstacles.split("; ").next())?)? {
        Reason::DependencySyncing { app } | Reason::DependencyUnready { app, .. } => {
            let (namespace, name) = app.split_once('/').unwrap_or((case.app.namespace(), app));
            case.skiff_on("Ask that app", &["why"], namespace, name)
        }
        _ => case.kubectl_on_app("Correct the annotation skiff/depends-on", &["edit"]),
    };
    let by_hand = case.skiff("Or sync by hand, which waits for no other app", &["sync"]);
    Some(Why::new(cause, summary).then(step).then(by_hand))
}

pub(super) fn window_closed(case: &Case) -> Why {
    let (closed, project) = (case.facts.closed.as_ref(), case.app.spec.project_name());
    let opening = match closed.map(|it| it.opens_at) {
        Some(Some(time)) => format!(", and it may sync again {}", case.when(time)),
        Some(None) => ", with no opening in sight".to_owned(),
        None => String::new(),
    };
    let summary = format!("A sync window of the project {project} holds {} back{opening}", case.app.name());
    let problems = closed.into_iter().flat_map(|it| it.problems.clone());
    let mut why = Why::new(Cause::WindowClosed, summary).listing(None, "Faulty windows", problems);
    if closed.is_some_and(|it| it.admits_manual) && case.app.operation.is_none() {
        why = why.then(case.skiff("The window lets a manual sync through", &["sync"]));
    }
    why.then(case.edit_project("Wait, or change the project's syncWindows"))
}

pub(super) fn about_to_sync(case: &Case) -> Why {
    Why::new(Cause::Syncing, format!("A sync of {} is about to begin", case.app.name()))
        .then(case.skiff("Wait for it", &["wait"]))
}

fn left_over(case: &Case, rows: &[&ResourceStatus]) -> Why {
    let keys: Vec<Key> = rows.iter().map(|row| row.key()).collect();
    if rows.iter().all(|row| is_pending_deletion(row)) {
        return Why::new(Cause::Deleting, format!("Skiff has pruned {}, and waits for that to finish", some_of(&keys)));
    }
    let skipped = results(case.app).iter().filter(|row| row.status == Some(ResultCode::PruneSkipped));
    let spared: Vec<_> = skipped.filter(|row| Reason::parse(&row.message) != Some(Reason::RequiresPruning)).collect();
    let is_claimed = spared.len() >= keys.len()
        && spared.iter().all(|row| matches!(Reason::parse(&row.message), Some(Reason::Claimed { .. })));
    let reason = match case.app.spec.automated() {
        _ if is_claimed => "another app may take that over",
        _ if spared.len() >= keys.len() => "the last sync was told not to prune that",
        Some(policy) if policy.prune => "no sync has pruned that yet",
        Some(_) => "the sync policy does not prune",
        None => "only a sync with --prune deletes anything",
    };
    let why = Why::new(Cause::Leftovers, format!("Git no longer declares {}, and {reason}", some_of(&keys)))
        .listing(None, "Left over", keys.iter().filter(|_| keys.len() > 2).map(Key::describe))
        .listing(None, "The last sync", spared.iter().map(|row| format!("{} {}: {}", row.kind, row.name, row.message)));
    match is_claimed {
        true => why.advising("Sync or mend that app. What it turns out not to declare is then pruned as usual"),
        false => why.then(case.skiff("Delete what is left over", &["sync", "--prune"])),
    }
}

fn unsynced(case: &Case) -> Why {
    let (app, name) = (case.app, case.app.name());
    let keys: Vec<Key> = differing(app).map(|row| row.key()).collect();
    let summary = match app.status.history.is_empty() {
        true => format!("{name} has never been synced, and its automated sync is off"),
        false => format!("Git{} has changes for {}, and automated sync is off", case.at_revision(), some_of(&keys)),
    };
    let last_failure = app.status.operation_state.as_ref().filter(|it| it.phase != Phase::Succeeded);
    Why::new(Cause::ManualSyncNeeded, summary)
        .listing(None, "Out of sync", keys.iter().map(Key::describe))
        .noting(None, last_failure.map(|it| format!("An earlier sync failed: {}", it.message)).unwrap_or_default())
        .noting(None, if case.facts.closed.is_some() { window_closed(case).summary } else { String::new() })
        .then(case.skiff("See the changes", &["diff"]))
        .then(case.skiff("Apply them", &["sync"]))
}

/// Whether others wrote all that differs, so that newer commits have nothing to do with it.
fn is_all_foreign(case: &Case) -> bool {
    let is_foreign = |it: &ObjectDiff| !it.fields.is_empty() && it.fields.iter().all(|field| field.manager.is_some());
    case.preview.is_some_and(|it| it.has_difference() && it.diffs.iter().all(is_foreign))
}

fn drift(case: &Case, rows: &[&ResourceStatus], heals: bool) -> Why {
    let all = case.preview.iter().flat_map(|it| &it.diffs);
    let diffs: Vec<&ObjectDiff> = all.filter(|it| it.change == Change::Update).take(MOST_DIFFS).collect();
    let fields = diffs.iter().flat_map(|diff| diff.fields.iter().map(|field| (diff.object.key().describe(), field)));
    let keys: Vec<Key> = rows.iter().map(|row| row.key()).collect();
    let what = match fields.min_by_key(|(_, field)| field.manager.is_none()) {
        Some((object, FieldDiff { pointer, manager: Some(manager), .. })) => {
            format!("{object} has drifted: {manager} changed {pointer}")
        }
        Some((object, field)) => format!("{object} has drifted: {} differs from Git", field.pointer),
        None if rows.iter().all(|row| is_missing(row)) => {
            format!("Something deleted {} since the last sync", some_of(&keys))
        }
        None => format!("Something changed {} since the last sync", some_of(&keys)),
    };
    let mut why = match heals {
        true => Why::new(Cause::Syncing, format!("{what}, and self-heal will undo that")),
        false => Why::new(Cause::Drift, format!("{what}, and self-heal is off")),
    };
    for diff in diffs {
        why = why.listing(Some(&diff.object), "Fields that differ", diff.fields.iter().map(field_line));
    }
    why.listing(None, "Out of sync", keys.iter().filter(|_| keys.len() > 1).map(Key::describe))
        .then(case.skiff("See the whole difference", &["diff"]))
        .then(case.skiff("Put back what Git says", &["sync"]))
        .advising("Or keep the change: commit it, or list the field under ignoreDifferences")
}

fn field_line(field: &FieldDiff) -> String {
    let shown = |value: &Value| {
        let mut shown = if value.is_null() { "absent".to_owned() } else { value.to_string() };
        text::shorten(&mut shown, LONGEST_VALUE);
        shown
    };
    let by = field.manager.as_ref().map(|it| format!(" (set by {it})")).unwrap_or_default();
    format!("{} is {}{by}, and in Git {}", field.pointer, shown(&field.live), shown(&field.desired))
}
