//! Compares the status that Argo CD left on an Application with the one that Skiff would write.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::report::{Finding, Subject, Topic};
use crate::api::{
    Application, ApplicationStatus, Condition, ConditionType, HealthStatus, ResourceStatus, SyncReport, SyncStatus,
};
use crate::base::text::list;
use crate::manifest::Key;
use crate::sync::approval::Receipt;
use crate::sync::cascade;
use crate::sync::guard::Hold;
use crate::sync::questions;

/// How many objects one message names.
const MOST_NAMED: usize = 30;
const SYNC_REMEDY: &str = "refresh the app in Argo CD and check again. If that changes nothing, compare the output of \
                           `skiff render` with the cluster, then correct the source or add ignoreDifferences";
const HEALTH_REMEDY: &str = "refresh the app in Argo CD and check again. If that changes nothing, try the object with \
                             `skiff health`, and give its kind a health script in argocd-cm";

/// `stored` is the app as it is in the cluster, `seen` as Skiff would leave it, and `home` is Argo CD's namespace.
pub fn judge(stored: &Application, seen: &Application, home: &str) -> Subject {
    let mut findings = Vec::from_iter(self_management(stored, seen, home));
    findings.extend(seen.status.conditions.iter().filter_map(|it| condition(it, &stored.status)));
    let errors = [ConditionType::InvalidSpecError, ConditionType::ComparisonError, ConditionType::UnknownError];
    // After an error, the verdicts would only say the same again.
    if errors.iter().all(|kind| seen.status.condition(*kind).is_none()) {
        findings.extend(verdicts(&stored.status, &seen.status));
    }
    findings.extend(actions(stored, seen));
    Subject { namespace: stored.namespace().into(), name: stored.name().into(), findings }
}

/// An Application outside `home`, unless its status shows that another installation looks after it.
pub fn judge_outsider(app: &Value, home: &str) -> Option<Subject> {
    let controller = app["status"]["controllerNamespace"].as_str().filter(|it| !it.is_empty()).unwrap_or(home);
    (app["metadata"]["namespace"] != home && controller == home).then(|| {
        let message = format!("Skiff manages only the Applications in {home}, and would leave this one as it is");
        let remedy = "add its namespace to --application-namespaces, here and where Skiff runs";
        Subject::of(app, vec![Finding::new(Topic::Unsupported, message, remedy)])
    })
}

fn self_management(stored: &Application, seen: &Application, home: &str) -> Option<Finding> {
    let rows = stored.status.resources.iter().chain(&seen.status.resources).filter(|row| row.namespace == home);
    let parts = rows.filter(|row| match row.kind.as_str() {
        // Argo CD's chart starts the name with the release's.
        "StatefulSet" | "Deployment" => row.name.ends_with("-application-controller"),
        "ConfigMap" => row.name == "argocd-cm",
        _ => false,
    });
    let parts: BTreeSet<String> = parts.map(|row| row.key().describe()).collect();
    (!parts.is_empty()).then(|| {
        let message = format!("Argo CD manages itself through this app, which holds {}", list(&parts, MOST_NAMED));
        let remedy = "turn off its automated sync (in Git, if a parent app declares it), or it may start Argo CD's \
                      controller again. Never prune it or delete it with its finalizer: that takes argocd-cm and can \
                      take the CRDs, with every Application";
        Finding::new(Topic::SelfManaged, message, remedy)
    })
}

/// What a condition of Skiff's means for the switch. Those that Argo CD would raise as well mean nothing.
fn condition(condition: &Condition, theirs: &ApplicationStatus) -> Option<Finding> {
    use ConditionType::*;
    let (topic, remedy) = match condition.kind {
        InvalidSpecError | ComparisonError => (Topic::Unsupported, "until this is solved, Skiff does not sync the app"),
        UnknownError => (Topic::Incomplete, "check again"),
        ConfigurationWarning => (Topic::Unsupported, "correct or remove the setting, which Skiff would ignore"),
        DryRunWarning | UnknownFieldWarning => (Topic::Unsupported, "correct the manifest, or what refuses it"),
        PruneGuardWarning => (Topic::Hold, "declare the objects again, or approve their deletion after the switch"),
        DependencyWarning => (Topic::Hold, "bring those apps to Synced and Healthy, or edit skiff/depends-on"),
        SyncError if theirs.condition(SyncError).is_none() => (Topic::Hold, "solve this, or sync the app by hand"),
        _ => return None,
    };
    Some(Finding::new(topic, format!("{}: {}", condition.kind, condition.message), remedy))
}

fn verdicts(theirs: &ApplicationStatus, ours: &ApplicationStatus) -> Vec<Finding> {
    let Some(compared) = &theirs.sync else {
        let remedy = "let Argo CD reconcile it, and check again";
        return vec![Finding::new(Topic::Incomplete, "Argo CD has left no verdict to compare with", remedy)];
    };
    let (old, new) = (compared.all_revisions(), ours.sync.as_ref().map(SyncReport::all_revisions).unwrap_or_default());
    if old != new && !old.is_empty() {
        // Verdicts on different commits say nothing about the controllers.
        let message = format!("Argo CD last compared [{}], and Skiff finds [{}]", old.join(" "), new.join(" "));
        return vec![Finding::new(Topic::Revision, message, "refresh the app in Argo CD, and check again")];
    }
    let sync = |status: &ApplicationStatus| status.sync_status().map_or("not judged", SyncStatus::as_str);
    let health = |status: Option<HealthStatus>| status.map_or("not judged", HealthStatus::as_str);
    let mut syncs = Vec::from_iter(difference("the app", sync(theirs), sync(ours), SYNC_REMEDY));
    let mut healths =
        Vec::from_iter(difference("the app", health(theirs.health.status), health(ours.health.status), HEALTH_REMEDY));

    let (theirs, ours) = (rows(theirs), rows(ours));
    for key in theirs.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
        let (name, old, new) = (key.describe(), theirs.get(key).copied(), ours.get(key).copied());
        syncs.extend(difference(&name, standing(old), standing(new), SYNC_REMEDY));
        // Argo CD 3 keeps the health of objects out of the status, unless it is told otherwise.
        if let (Some(old), Some(new)) = (old.and_then(health_of), new) {
            healths.extend(difference(&name, old.as_str(), health(health_of(new)), HEALTH_REMEDY));
        }
    }
    syncs.into_iter().chain(healths).collect()
}

fn difference(what: &str, theirs: &str, ours: &str, remedy: &str) -> Option<Finding> {
    let message = || format!("{what} is {theirs} for Argo CD, and {ours} for Skiff");
    (theirs != ours).then(|| Finding::new(Topic::Verdict, message(), remedy))
}

/// Hooks come and go, and have no verdict.
fn rows(status: &ApplicationStatus) -> BTreeMap<Key, &ResourceStatus> {
    status.resources.iter().filter(|row| !row.hook).map(|row| (row.key(), row)).collect()
}

fn standing(row: Option<&ResourceStatus>) -> &'static str {
    match row {
        None => "no part of the app",
        Some(row) if row.requires_pruning => "left over",
        Some(row) => row.status.map_or("not judged", SyncStatus::as_str),
    }
}

fn health_of(row: &ResourceStatus) -> Option<HealthStatus> {
    row.health.as_ref()?.status
}

/// What Skiff would do as soon as it leads.
fn actions(stored: &Application, seen: &Application) -> Vec<Finding> {
    let wait = "let Argo CD finish it first";
    if stored.deleted_at().is_some() && cascade::propagation(stored).is_some() {
        return vec![Finding::new(Topic::Delete, "the app is being deleted, and Skiff would delete its objects", wait)];
    }
    if stored.operation.is_some() || stored.status.operation_state.as_ref().is_some_and(|it| !it.phase.is_finished()) {
        return vec![Finding::new(Topic::Sync, "a sync is under way, and Skiff would continue it", wait)];
    }
    let Some(sync) = seen.operation.as_ref().and_then(|it| it.sync.as_ref()) else { return Vec::new() };
    let selects = sync.selector();
    let differing = rows(&seen.status)
        .into_iter()
        .filter(|(key, row)| selects(key) && (row.requires_pruning || row.status == Some(SyncStatus::OutOfSync)));
    let (left_over, changed): (Vec<_>, Vec<_>) = differing.partition(|(_, row)| row.requires_pruning);
    let names = |rows: &[(Key, &ResourceStatus)]| list(rows.iter().map(|(key, _)| key.describe()), MOST_NAMED);

    let what = if sync.is_selective() { "a self-heal" } else { "a full sync, with any hooks," };
    let changing = if changed.is_empty() { String::new() } else { format!(", changing {}", names(&changed)) };
    let remedy = "if that is not wanted, turn off the app's automated sync before the switch";
    let mut findings = vec![Finding::new(Topic::Sync, format!("Skiff would start {what} at once{changing}"), remedy)];
    // The guard holds all of a sync's prunes or none.
    let receipt = Receipt::after(&seen.metadata, &questions::standing(seen));
    let is_held = Hold::saved(seen).is_some_and(|hold| !receipt.answers(hold.since));
    if sync.prune && !is_held && !left_over.is_empty() {
        let message = format!("that sync could prune {}", names(&left_over));
        findings.push(Finding::new(Topic::Delete, message, "to keep them, declare them again or turn off prune"));
    }
    findings
}
