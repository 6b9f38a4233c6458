//! The kinds that run pods: a number of them for good, or jobs until they end.

use serde_json::Value;

use super::Health;
use super::condition::Conditions;
use crate::api::HealthStatus::{Degraded, Healthy, Progressing, Suspended};
use crate::base::Time;
use crate::manifest::json::{items, text};

/// Healthy once every replica is new and available. The Available condition is of no use: old pods satisfy it.
pub fn deployment(object: &Value) -> Health {
    if object["spec"]["paused"] == true {
        return Health::new(Suspended, "Deployment is paused");
    }
    if is_stale(object) {
        return stale("deployment");
    }
    if Conditions::of(object).get("Progressing").is_some_and(|found| found.reason == "ProgressDeadlineExceeded") {
        let name = text(object, "/metadata/name");
        return Health::new(Degraded, format!("Deployment \"{name}\" exceeded its progress deadline"));
    }
    let (wanted, total) = (wanted(object), count(object, "replicas"));
    let (updated, available) = (count(object, "updatedReplicas"), count(object, "availableReplicas"));
    if updated < wanted {
        rolling_out(&format!("{updated} out of {wanted} new replicas have been updated..."))
    } else if total > updated {
        rolling_out(&format!("{} old replicas are pending termination...", total - updated))
    } else if available < updated {
        rolling_out(&format!("{available} of {updated} updated replicas are available..."))
    } else {
        Health::new(Healthy, "")
    }
}

/// Healthy once every pod is ready, and those that the update strategy covers are new.
pub fn stateful_set(object: &Value) -> Health {
    if count(object, "observedGeneration") == 0 || is_stale(object) {
        return Health::new(Progressing, "Waiting for statefulset spec update to be observed...");
    }
    let (wanted, ready) = (wanted(object), count(object, "readyReplicas"));
    if ready < wanted {
        return Health::new(Progressing, format!("Waiting for {} pods to be ready...", wanted - ready));
    }
    let strategy = &object["spec"]["updateStrategy"];
    match text(strategy, "/type") {
        "RollingUpdate" if strategy["rollingUpdate"].is_object() => {
            by_partition(object, strategy["rollingUpdate"]["partition"].as_u64())
        }
        "OnDelete" => Health::new(Healthy, format!("statefulset has {ready} ready pods")),
        _ => by_revision(object),
    }
}

fn by_partition(object: &Value, partition: Option<u64>) -> Health {
    let updated = count(object, "updatedReplicas");
    let due = partition.map_or(0, |partition| wanted(object).saturating_sub(partition));
    if updated < due {
        let progress = format!("{updated} out of {due} new pods have been updated...");
        Health::new(Progressing, format!("Waiting for partitioned roll out to finish: {progress}"))
    } else {
        Health::new(Healthy, format!("partitioned roll out complete: {updated} new pods have been updated..."))
    }
}

fn by_revision(object: &Value) -> Health {
    let revision = text(object, "/status/updateRevision");
    let (status, stage, pods) = if revision == text(object, "/status/currentRevision") {
        (Healthy, "statefulset rolling update complete", count(object, "currentReplicas"))
    } else {
        (Progressing, "waiting for statefulset rolling update to complete", count(object, "updatedReplicas"))
    };
    Health::new(status, format!("{stage} {pods} pods at revision {revision}..."))
}

/// Healthy once every node has a new, available pod, or at once if pods are replaced by hand.
pub fn daemon_set(object: &Value) -> Health {
    if is_stale(object) {
        return stale("daemon set");
    }
    let (wanted, updated) = (count(object, "desiredNumberScheduled"), count(object, "updatedNumberScheduled"));
    if text(object, "/spec/updateStrategy/type") == "OnDelete" {
        return Health::new(Healthy, format!("daemon set {updated} out of {wanted} new pods have been updated"));
    }
    let available = count(object, "numberAvailable");
    let progress = if updated < wanted {
        format!("{updated} out of {wanted} new pods have been updated...")
    } else if available < wanted {
        format!("{available} of {wanted} updated pods are available...")
    } else {
        return Health::new(Healthy, "");
    };
    let name = text(object, "/metadata/name");
    Health::new(Progressing, format!("Waiting for daemon set \"{name}\" rollout to finish: {progress}"))
}

/// Healthy once every replica is available.
pub fn replica_set(object: &Value) -> Health {
    let (wanted, available) = (wanted(object), count(object, "availableReplicas"));
    if is_stale(object) {
        stale("replica set")
    } else if let Some(failure) = Conditions::of(object).with("ReplicaFailure", "True") {
        failure.gives(Degraded)
    } else if available < wanted {
        rolling_out(&format!("{available} out of {wanted} new replicas are available..."))
    } else {
        Health::new(Healthy, "")
    }
}

/// A counter of the status. Kubernetes leaves out those that are zero.
fn count(object: &Value, field: &str) -> u64 {
    object["status"][field].as_u64().unwrap_or(0)
}

/// Without `spec.replicas` there is no number to wait for.
fn wanted(object: &Value) -> u64 {
    object["spec"]["replicas"].as_u64().unwrap_or(0)
}

/// Whether the status was written for an earlier spec.
fn is_stale(object: &Value) -> bool {
    object["metadata"]["generation"].as_u64().unwrap_or(0) > count(object, "observedGeneration")
}

fn stale(noun: &str) -> Health {
    rolling_out(&format!("observed {noun} generation less than desired generation"))
}

fn rolling_out(progress: &str) -> Health {
    Health::new(Progressing, format!("Waiting for rollout to finish: {progress}"))
}

/// Progressing until it ends. As in Argo CD, a Job that was resumed is Healthy while it still runs.
pub fn job(object: &Value) -> Health {
    let conditions = Conditions::of(object);
    if let Some(failure) = conditions.get("Failed") {
        failure.gives(Degraded)
    } else if conditions.with("Suspended", "True").is_some() {
        Health::new(Suspended, "")
    } else if let Some(last) = conditions.iter().rfind(|condition| matches!(condition.kind, "Complete" | "Suspended")) {
        last.gives(Healthy)
    } else {
        Health::new(Progressing, "")
    }
}

/// Degraded only if it has succeeded before, and its latest run has ended without success.
pub fn cron_job(object: &Value) -> Health {
    let time = |pointer: &str| text(object, pointer).parse::<Time>().ok().map(Time::unix);
    let is_running = !items(object, "/status/active").is_empty();
    let (status, message) = match (time("/status/lastScheduleTime"), time("/status/lastSuccessfulTime")) {
        _ if object["spec"]["suspend"] == true => (Healthy, "CronJob is Suspended"),
        _ if object["status"].is_null() => (Progressing, "Waiting for CronJob"),
        (None, _) => (Healthy, "CronJob has not been scheduled yet"),
        (_, None) => (Healthy, "The CronJob never completed successfully. It may not be healthy"),
        _ if is_running => (Healthy, "The job is running. Its last execution may not have been successful"),
        (Some(scheduled), Some(succeeded)) if succeeded < scheduled => {
            (Degraded, "CronJob has not completed its last execution successfully")
        }
        _ => (Healthy, "CronJob has completed its last execution successfully"),
    };
    Health::new(status, message)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::health::sample::{assert_by_conditions, assert_by_patches, conditions};

    fn settled() -> Value {
        json!({"metadata": {"generation": 2}, "spec": {"replicas": 3}, "status": {
            "observedGeneration": 2, "replicas": 3, "currentReplicas": 3, "updatedReplicas": 3, "readyReplicas": 3,
            "availableReplicas": 3, "currentRevision": "a", "updateRevision": "a",
            "desiredNumberScheduled": 3, "updatedNumberScheduled": 3, "numberAvailable": 3}})
    }

    fn waiting(progress: &str) -> String {
        format!("Progressing: Waiting for rollout to finish: {progress}")
    }

    #[test]
    fn a_deployment_goes_through_its_rollout() {
        let late = conditions("Progressing=False/ProgressDeadlineExceeded");
        let cases: &[(Value, &str)] = &[
            (json!({"status": {"conditions": conditions("Available=False")}}), "Healthy"),
            (json!({"spec": {"replicas": null}}), "Healthy"),
            (json!({"spec": {"paused": true}, "status": null}), "Suspended: Deployment is paused"),
            (
                json!({"status": {"observedGeneration": 1, "conditions": late}}),
                &waiting("observed deployment generation less than desired generation"),
            ),
            (json!({"status": {"conditions": late}}), "Degraded: Deployment \"web\" exceeded its progress deadline"),
            (json!({"status": {"updatedReplicas": null}}), &waiting("0 out of 3 new replicas have been updated...")),
            (json!({"status": {"replicas": 5}}), &waiting("2 old replicas are pending termination...")),
            (json!({"status": {"availableReplicas": 1}}), &waiting("1 of 3 updated replicas are available...")),
        ];
        assert_by_patches("apps/v1/Deployment", settled(), cases);
    }

    #[test]
    fn a_stateful_set_follows_its_update_strategy() {
        let one_updated = |strategy: Value| {
            json!({"spec": {"updateStrategy": strategy},
                "status": {"updatedReplicas": 1, "updateRevision": "b"}})
        };
        let partition = |at: u64| one_updated(json!({"type": "RollingUpdate", "rollingUpdate": {"partition": at}}));
        let unobserved = "Progressing: Waiting for statefulset spec update to be observed...";
        let complete = "Healthy: partitioned roll out complete: 1 new pods have been updated...";
        let cases = [
            (json!({}), "Healthy: statefulset rolling update complete 3 pods at revision a..."),
            (json!({"metadata": {"generation": 3}}), unobserved),
            (json!({"metadata": {"generation": null}, "status": null}), unobserved),
            (json!({"status": {"readyReplicas": 1}}), "Progressing: Waiting for 2 pods to be ready..."),
            (
                partition(1),
                "Progressing: Waiting for partitioned roll out to finish: 1 out of 2 new pods have been updated...",
            ),
            (partition(2), complete),
            (partition(9), complete),
            (one_updated(json!({"type": "OnDelete"})), "Healthy: statefulset has 3 ready pods"),
            (
                one_updated(json!({"type": "RollingUpdate"})),
                "Progressing: waiting for statefulset rolling update to complete 1 pods at revision b...",
            ),
        ];
        assert_by_patches("apps/v1/StatefulSet", settled(), &cases);
    }

    #[test]
    fn a_daemon_set_waits_for_every_node() {
        let on = |progress: &str| format!("Progressing: Waiting for daemon set \"web\" rollout to finish: {progress}");
        let cases: &[(Value, &str)] = &[
            (json!({}), "Healthy"),
            (json!({"status": null}), &waiting("observed daemon set generation less than desired generation")),
            (json!({"status": {"updatedNumberScheduled": 1}}), &on("1 out of 3 new pods have been updated...")),
            (json!({"status": {"numberAvailable": 2}}), &on("2 of 3 updated pods are available...")),
            (
                json!({"spec": {"updateStrategy": {"type": "OnDelete"}}, "status": {"updatedNumberScheduled": 1}}),
                "Healthy: daemon set 1 out of 3 new pods have been updated",
            ),
        ];
        assert_by_patches("apps/v1/DaemonSet", settled(), cases);
    }

    #[test]
    fn a_replica_set_waits_for_its_replicas_or_reports_their_failure() {
        let cases: &[(Value, &str)] = &[
            (json!({}), "Healthy"),
            (json!({"status": null}), &waiting("observed replica set generation less than desired generation")),
            (json!({"status": {"conditions": conditions("ReplicaFailure=True")}}), "Degraded: about ReplicaFailure"),
            (json!({"status": {"availableReplicas": 2}}), &waiting("2 out of 3 new replicas are available...")),
        ];
        assert_by_patches("apps/v1/ReplicaSet", settled(), cases);
    }

    #[test]
    fn a_job_ends_with_its_final_condition() {
        let cases = [
            ("", "Progressing"),
            ("SuccessCriteriaMet=True", "Progressing"),
            ("FailureTarget=True", "Progressing"),
            ("Suspended=True Failed=True", "Degraded: about Failed"),
            ("Suspended=True", "Suspended"),
            ("Suspended=False", "Healthy: about Suspended"),
            ("Suspended=False Complete=True", "Healthy: about Complete"),
        ];
        assert_by_conditions("batch/v1/Job", &cases);
    }

    #[test]
    fn a_cron_job_is_degraded_only_after_a_failed_run() {
        let (earlier, later) = ("2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z");
        let cases = [
            (json!({}), "Degraded: CronJob has not completed its last execution successfully"),
            (json!({"spec": {"suspend": true}}), "Healthy: CronJob is Suspended"),
            (json!({"status": null}), "Progressing: Waiting for CronJob"),
            (json!({"status": {"lastScheduleTime": null}}), "Healthy: CronJob has not been scheduled yet"),
            (
                json!({"status": {"lastSuccessfulTime": null}}),
                "Healthy: The CronJob never completed successfully. It may not be healthy",
            ),
            (
                json!({"status": {"active": [{"name": "web-1"}]}}),
                "Healthy: The job is running. Its last execution may not have been successful",
            ),
            (
                json!({"status": {"lastSuccessfulTime": later}}),
                "Healthy: CronJob has completed its last execution successfully",
            ),
        ];
        let failed = json!({"status": {"lastScheduleTime": later, "lastSuccessfulTime": earlier}});
        assert_by_patches("batch/v1/CronJob", failed, &cases);
    }
}
