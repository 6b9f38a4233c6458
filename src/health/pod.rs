//! Pods and their containers.

use serde_json::Value;

use super::Health;
use super::condition::Conditions;
use crate::api::HealthStatus::{self, Degraded, Healthy, Progressing, Unknown};
use crate::manifest::json::{items, text};

/// The kubelet's reasons for a container that it cannot create.
const STUCK_REASONS: &[&str] = &[
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ErrImagePull",
    "ImageInspectError",
    "ImagePullBackOff",
    "InvalidImageName",
    "RegistryUnavailable",
    "SignatureValidationFailed",
];

/// Whether a container or an init container waits on an error in its image or its configuration.
pub fn is_stuck_pod(pod: &Value) -> bool {
    container_statuses(pod).any(|container| STUCK_REASONS.contains(&waiting_reason(container)))
}

/// A pod that is meant to keep running is Healthy when ready; one that is meant to end, when it has succeeded.
pub fn pod(pod: &Value) -> Health {
    // A pod that runs to completion may be a hook, which a slow image pull must not fail.
    if text(pod, "/spec/restartPolicy") == "Always"
        && let Some(errors) = waiting_errors(pod)
    {
        return Health::new(Degraded, errors);
    }
    let message = text(pod, "/status/message");
    match text(pod, "/status/phase") {
        "Pending" => Health::new(Progressing, message),
        "Running" => Health::new(while_running(pod), message),
        "Succeeded" => Health::new(Healthy, message),
        "Failed" if message.is_empty() => {
            Health::new(Degraded, container_statuses(pod).find_map(cause_of_failure).unwrap_or_default())
        }
        "Failed" => Health::new(Degraded, message),
        _ => Health::new(Unknown, message),
    }
}

fn while_running(pod: &Value) -> HealthStatus {
    match text(pod, "/spec/restartPolicy") {
        "Always" if Conditions::of(pod).with("Ready", "True").is_some() => Healthy,
        "Always" if containers(pod).any(|container| container["lastState"]["terminated"].is_object()) => Degraded,
        "Always" | "Never" | "OnFailure" => Progressing,
        _ => Unknown,
    }
}

/// The messages of the containers that wait because of an error, if any does.
fn waiting_errors(pod: &Value) -> Option<String> {
    let is_error = |reason: &str| reason.starts_with("Err") || reason.ends_with("Error") || reason.ends_with("BackOff");
    let failing = containers(pod).filter(|container| is_error(waiting_reason(container)));
    let messages: Vec<_> = failing.map(|container| text(container, "/state/waiting/message")).collect();
    (!messages.is_empty()).then(|| messages.join(", "))
}

fn cause_of_failure(container: &Value) -> Option<String> {
    let end = &container["state"]["terminated"];
    match (text(end, "/message"), text(end, "/reason"), end["exitCode"].as_i64().unwrap_or(0)) {
        ("", "OOMKilled", _) => Some("OOMKilled".into()),
        ("", _, 0) => None,
        ("", _, code) => Some(format!("container \"{}\" failed with exit code {code}", text(container, "/name"))),
        (message, _, _) => Some(message.into()),
    }
}

fn waiting_reason(container: &Value) -> &str {
    text(container, "/state/waiting/reason")
}

fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    items(pod, "/status/containerStatuses").iter()
}

/// The statuses of all containers, with the init containers first.
pub fn container_statuses(pod: &Value) -> impl Iterator<Item = &Value> {
    items(pod, "/status/initContainerStatuses").iter().chain(containers(pod))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::health::sample::{assert_by_patches, conditions};

    fn waiting(reason: &str) -> Value {
        json!({"state": {"waiting": {"reason": reason, "message": reason.to_lowercase()}}})
    }

    fn ended(end: Value) -> Value {
        json!([{"name": "main", "state": {"terminated": end}}])
    }

    #[test]
    fn a_lasting_pod_is_healthy_when_ready_and_degraded_when_it_crashes() {
        let restarted = json!([{"lastState": {"terminated": {"exitCode": 1}}}]);
        let failing = ["ErrImagePull", "PodInitializing", "RunContainerError", "CrashLoopBackOff"].map(waiting);
        let cases = [
            (json!({}), "Progressing"),
            (json!({"status": {"conditions": conditions("Ready=True"), "containerStatuses": restarted}}), "Healthy"),
            (json!({"status": {"conditions": conditions("Ready=False"), "containerStatuses": restarted}}), "Degraded"),
            (
                json!({"status": {"containerStatuses": failing}}),
                "Degraded: errimagepull, runcontainererror, crashloopbackoff",
            ),
            (json!({"status": {"phase": "Pending", "initContainerStatuses": failing}}), "Progressing"),
            (json!({"status": {"phase": "Unknown", "message": "node lost"}}), "Unknown: node lost"),
        ];
        let running = json!({"spec": {"restartPolicy": "Always"}, "status": {"phase": "Running"}});
        assert_by_patches("v1/Pod", running, &cases);
    }

    #[test]
    fn a_pod_that_runs_once_is_progressing_until_it_ends() {
        let cases = [
            (json!({"status": {"phase": "Pending", "containerStatuses": [waiting("ErrImagePull")]}}), "Progressing"),
            (json!({"status": {"phase": "Running", "conditions": conditions("Ready=True")}}), "Progressing"),
            (json!({"status": {"phase": "Succeeded"}}), "Healthy"),
        ];
        assert_by_patches("v1/Pod", json!({"spec": {"restartPolicy": "Never"}}), &cases);
    }

    #[test]
    fn a_failed_pod_gives_the_first_cause() {
        let init = |end: Value| json!({"status": {"initContainerStatuses": ended(end)}});
        let cases = [
            (json!({"status": {"message": "evicted"}}), "Degraded: evicted"),
            (init(json!({"exitCode": 1, "message": "no database"})), "Degraded: no database"),
            (init(json!({"exitCode": 137, "reason": "OOMKilled"})), "Degraded: OOMKilled"),
            (init(json!({"exitCode": 0})), "Degraded: container \"main\" failed with exit code 3"),
            (json!({"status": {"containerStatuses": null}}), "Degraded"),
        ];
        let failed = json!({"status": {"phase": "Failed", "containerStatuses": ended(json!({"exitCode": 3}))}});
        assert_by_patches("v1/Pod", failed, &cases);
    }

    #[test]
    fn a_pod_is_stuck_on_its_image_or_configuration_but_not_by_starting_or_crashing() {
        for list in ["containerStatuses", "initContainerStatuses"] {
            let stuck = |reason: &str| is_stuck_pod(&json!({"status": {list: [waiting(reason)]}}));
            assert!(stuck("ImagePullBackOff") && stuck("InvalidImageName") && stuck("CreateContainerConfigError"));
            assert!(!stuck("ContainerCreating") && !stuck("PodInitializing") && !stuck("CrashLoopBackOff"));
        }
        assert!(!is_stuck_pod(&Value::Null));
    }
}
