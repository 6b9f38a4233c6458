//! What is known of an app beyond its own status, and which of its objects are worth a closer look.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::Value;

use super::leader::Leader;
use crate::api::{Application, ConditionType, HealthStatus, Phase, ResourceResult, ResourceStatus, ResultCode};
use crate::api::{ApplicationSet, Reason, find_reason};
use crate::base::Time;
use crate::explain::evidence::Event;
use crate::explain::report::{ObjectRef, Summary};
use crate::manifest::{Key, annotation, json};
use crate::sync::operation;
use crate::sync::progress::has_failed;

const MOST_SUSPECTS: usize = 16;

/// What a diagnosis knows beside the app's own status.
#[derive(Default)]
pub struct Facts {
    pub now: Time,
    pub control_namespace: String,
    pub leader: Leader,
    /// The cluster's Secret has the skip-reconcile annotation.
    pub cluster_is_skipped: bool,
    /// Set if the windows bar the sync that is under way, or else the one that would come next.
    pub closed: Option<Closed>,
    pub suspects: Vec<Suspect>,
    /// The Applications among the app's objects.
    pub children: Vec<Summary>,
    pub unready: Vec<Unready>,
    /// The set that the app belongs to.
    pub set: Option<ApplicationSet>,
    /// What could not be read.
    pub unread: Vec<String>,
}

/// The sync windows that bar a sync.
pub struct Closed {
    /// `None` if no opening was found.
    pub opens_at: Option<Time>,
    pub admits_manual: bool,
    pub problems: Vec<String>,
}

/// A live object that may be at fault.
#[derive(Default)]
pub struct Suspect {
    pub object: ObjectRef,
    pub live: Value,
    /// Its own and its pod's, newest first.
    pub events: Vec<Event>,
    /// The one of its pods that is worst off. A pod is its own.
    pub pod: Option<Value>,
    /// The end of the log of that pod's failing container.
    pub log: Vec<String>,
    /// The unbound claims that keep that pod from being scheduled.
    pub claims: Vec<Suspect>,
    /// Something that it owns, which is being deleted and has finalizers.
    pub dependent: Option<(ObjectRef, Value)>,
}

/// An object that has no health check, and whose Ready condition is false.
pub struct Unready {
    pub object: ObjectRef,
    pub reason: String,
    pub message: String,
}

impl Unready {
    /// `None` also if the condition describes an earlier spec, or the object is exempt from health checks.
    pub fn of(row: &ResourceStatus, live: &Value) -> Option<Self> {
        let ready = json::items(live, "/status/conditions").iter().find(|it| it["type"] == "Ready")?;
        let generations = ready["observedGeneration"].as_i64().zip(live["metadata"]["generation"].as_i64());
        let is_outdated = generations.is_some_and(|(observed, current)| observed < current);
        let is_exempt = live["metadata"]["annotations"][annotation::IGNORE_HEALTHCHECK] == "true";
        if ready["status"] != "False" || is_outdated || is_exempt {
            return None;
        }
        let [reason, message] = ["/reason", "/message"].map(|field| json::text(ready, field).to_owned());
        Some(Self { object: (&row.key()).into(), reason, message })
    }
}

impl Facts {
    /// A result row lists a cluster-scoped object under the destination's namespace.
    pub fn suspect(&self, key: &Key) -> Option<&Suspect> {
        let is_it = |it: &&Suspect| it.object.key() == *key || it.object.key() == key.with_namespace("");
        self.suspects.iter().find(is_it)
    }
}

pub fn time_at(object: &Value, pointer: &str) -> Option<Time> {
    json::text(object, pointer).parse().ok()
}

/// Whether the row's object has been deleted, and is not gone yet.
pub fn is_pending_deletion(row: &ResourceStatus) -> bool {
    row.health.as_ref().is_some_and(|it| Reason::parse(&it.message) == Some(Reason::PendingDeletion))
}

pub fn pod_ref(pod: &Value) -> ObjectRef {
    (&Key::new("", "Pod", json::text(pod, "/metadata/namespace"), json::text(pod, "/metadata/name"))).into()
}

pub fn results(app: &Application) -> &[ResourceResult] {
    app.status.operation_state.as_ref().map(|state| state.results()).unwrap_or_default()
}

/// The rows that a running sync may be waiting for.
pub fn awaited(app: &Application) -> impl Iterator<Item = &ResourceResult> {
    let rows = if operation::is_running(app) { results(app) } else { &[] };
    rows.iter().filter(|row| row.hook_phase == Some(Phase::Running))
}

/// The rows that keep the app from being Healthy, worst first.
pub fn unhealthy_rows(app: &Application) -> Vec<(&ResourceStatus, HealthStatus)> {
    if app.status.health.status == Some(HealthStatus::Healthy) {
        return Vec::new();
    }
    let rows = app.status.resources.iter().filter(|row| !row.hook);
    let mut rows: Vec<_> = rows.filter_map(|row| Some((row, row.health.as_ref()?.status?))).collect();
    rows.retain(|(_, health)| !matches!(health, HealthStatus::Healthy | HealthStatus::Missing));
    rows.sort_by_key(|(row, health)| (Reverse(*health), row.sync_wave));
    rows
}

/// The custom resources that have no health. Kubernetes' own kinds without a check have no Ready condition to read.
pub fn unjudged(app: &Application) -> Vec<&ResourceStatus> {
    let is_custom = |row: &ResourceStatus| row.group.contains('.') && !row.group.ends_with(".k8s.io");
    let is_own = |key: Key| key.is_application() || key.is_project();
    let rows = app.status.resources.iter().filter(|row| !row.hook && row.health.is_none());
    rows.filter(|row| is_custom(row) && !is_own(row.key())).collect()
}

/// The objects to read, each with its API version, most telling first.
pub fn worth_a_look(app: &Application) -> Vec<(ObjectRef, String)> {
    let failed = results(app).iter().filter(|row| has_failed(row) && row.status != Some(ResultCode::SyncFailed));
    let of_sync = failed.chain(awaited(app)).map(|row| (row.key(), row.version.clone()));
    let of_health = unhealthy_rows(app).into_iter().map(|(row, _)| (row.key(), row.version.clone()));
    let of_deletion = failed_delete_hook(app).into_iter().flat_map(|(_, keys)| keys).map(|key| (key, "v1".to_owned()));
    let mut seen = HashSet::new();
    let all = of_deletion.chain(of_sync).chain(of_health).filter(|(key, _)| seen.insert(key.clone()));
    all.take(MOST_SUSPECTS).map(|(key, version)| (ObjectRef::from(&key), version)).collect()
}

/// The type of a delete hook that has failed, and what it may be: the condition does not give its kind.
pub fn failed_delete_hook(app: &Application) -> Option<(&str, [Key; 2])> {
    let message = &app.status.condition(ConditionType::DeletionError)?.message;
    let (hook_type, names) = find_reason!(message, DeleteHooksFailed { hook_type, names } => (hook_type, names))?;
    // Another error can quote these words from Git, and must not name a pod whose log is then read.
    if !matches!(hook_type, "PreDelete" | "PostDelete") {
        return None;
    }
    let (namespace, name) = names.split([',', ' ']).next()?.split_once('/')?;
    Some((hook_type, [Key::new("batch", "Job", namespace, name), Key::new("", "Pod", namespace, name)]))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    #[test]
    fn only_custom_resources_without_health_are_asked_whether_they_are_ready() {
        let rows = json!([
            {"group": "example.com", "kind": "Widget"},
            {"group": "cert-manager.io", "kind": "Certificate", "health": {"status": "Degraded"}},
            {"group": "rbac.authorization.k8s.io", "kind": "Role"},
            {"group": "argoproj.io", "kind": "Application"},
            {"kind": "Secret"},
        ]);
        let app = app(json!({"status": {"resources": rows}}));
        assert_eq!(unjudged(&app).iter().map(|row| row.kind.as_str()).collect::<Vec<_>>(), ["Widget"]);
    }

    #[test]
    fn a_ready_condition_counts_if_it_is_false_and_about_the_present_spec() {
        let is_unready = |status: &str, metadata: Value| {
            let ready = json!({"type": "Ready", "status": status, "observedGeneration": 1});
            let live = json!({"metadata": metadata, "status": {"conditions": [ready]}});
            Unready::of(&ResourceStatus::default(), &live).is_some()
        };
        assert!(is_unready("False", json!({"generation": 1})));
        assert!(!is_unready("Unknown", json!({"generation": 1})));
        assert!(!is_unready("False", json!({"generation": 2})));
        assert!(!is_unready("False", json!({"annotations": {annotation::IGNORE_HEALTHCHECK: "true"}})));
    }

    #[test]
    fn only_a_hooks_own_failure_makes_it_a_suspect() {
        let suspects = |message: &str| {
            let conditions = json!([{"type": "DeletionError", "message": message}]);
            worth_a_look(&app(json!({"status": {"conditions": conditions}}))).len()
        };
        assert_eq!(suspects("PreDelete hook(s) failed: prod/backup"), 2);
        assert_eq!(suspects("cannot run the PreDelete hooks: helm: hook(s) failed: prod/foreign"), 0);
    }
}
