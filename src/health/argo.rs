//! The resources of the Argo projects. An Application has no check, so that a parent does not wait for its children.

use serde_json::Value;

use super::Health;
use super::condition::{Rule, by_rules};
use crate::api::HealthStatus::{self, Degraded, Healthy, Progressing, Suspended, Unknown};
use crate::manifest::json::text;

/// An ApplicationSet is Healthy once its Applications are up to date, whatever their own health.
pub fn application_set(object: &Value) -> Health {
    const RULES: &[Rule] = &[
        ("ErrorOccurred", "True", Degraded),
        ("ResourcesUpToDate", "False", Degraded),
        ("RolloutProgressing", "True", Progressing),
        ("ResourcesUpToDate", "True", Healthy),
    ];
    by_rules(object, RULES, "Waiting for the status to be reported")
}

/// A Workflow follows its phase.
pub fn workflow(object: &Value) -> Health {
    let status = match text(object, "/status/phase") {
        "" | "Pending" | "Running" => Progressing,
        "Succeeded" => Healthy,
        "Failed" | "Error" => Degraded,
        _ => Unknown,
    };
    Health::new(status, text(object, "/status/message"))
}

/// A Rollout states its own health, as a phase, from Argo Rollouts 1.0 on.
pub fn rollout(object: &Value) -> Health {
    if !is_observed(object) || !is_workload_observed(object) {
        return Health::new(Progressing, "Waiting for rollout spec update to be observed");
    }
    let status = match text(object, "/status/phase") {
        "" => return Health::new(Progressing, "Waiting for status.phase, which needs Argo Rollouts 1.0 or later"),
        "Paused" => Suspended,
        phase => HealthStatus::parse(phase).unwrap_or(Unknown),
    };
    Health::new(status, text(object, "/status/message"))
}

fn is_observed(rollout: &Value) -> bool {
    let status = &rollout["status"];
    let generations = number(&status["observedGeneration"]).zip(number(&rollout["metadata"]["generation"]));
    !status.is_null() && generations.is_none_or(|(observed, current)| observed >= current)
}

/// Whether the status has caught up with the workload from which the Rollout borrows its pod template.
fn is_workload_observed(rollout: &Value) -> bool {
    let annotations = &rollout["metadata"]["annotations"];
    let current = number(&annotations["rollout.argoproj.io/workload-generation"]);
    let observed = number(&rollout["status"]["workloadObservedGeneration"]);
    rollout["spec"]["workloadRef"].is_null() || annotations.is_null() || observed == current
}

/// Argo Rollouts writes generations as text.
fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::health::sample::{assert_by_conditions, assert_by_patches, verdict};

    #[test]
    fn an_application_set_puts_errors_before_progress() {
        let cases = [
            ("ErrorOccurred=False", "Progressing: Waiting for the status to be reported"),
            ("ResourcesUpToDate=False ErrorOccurred=True", "Degraded: about ErrorOccurred"),
            ("RolloutProgressing=True ResourcesUpToDate=False", "Degraded: about ResourcesUpToDate"),
            ("ResourcesUpToDate=True RolloutProgressing=True", "Progressing: about RolloutProgressing"),
            ("ResourcesUpToDate=True RolloutProgressing=False", "Healthy: about ResourcesUpToDate"),
        ];
        assert_by_conditions("argoproj.io/v1alpha1/ApplicationSet", &cases);
    }

    #[test]
    fn a_workflow_follows_its_phase() {
        for (phase, health) in
            [("", "Progressing"), ("Succeeded", "Healthy"), ("Error", "Degraded"), ("Odd", "Unknown")]
        {
            let fields = json!({"status": {"phase": phase, "message": "why"}});
            assert_eq!(verdict("argoproj.io/v1alpha1/Workflow", fields), format!("{health}: why"));
        }
    }

    #[test]
    fn a_rollouts_phase_counts_once_it_describes_the_current_spec() {
        let unobserved = "Progressing: Waiting for rollout spec update to be observed";
        let workload = |generation: &str| {
            json!({"metadata": {"annotations": {"rollout.argoproj.io/workload-generation": generation}},
                "spec": {"workloadRef": {"name": "web"}}})
        };
        let cases = [
            (json!({}), "Healthy"),
            (json!({"status": null}), unobserved),
            (json!({"status": {"observedGeneration": "9"}}), unobserved),
            (json!({"status": {"observedGeneration": "5c7f9d"}}), "Healthy"),
            (workload("5"), unobserved),
            (workload("4"), "Healthy"),
            (json!({"spec": {"workloadRef": {"name": "web"}}}), "Healthy"),
            (json!({"status": {"phase": "Paused", "message": "CanaryPauseStep"}}), "Suspended: CanaryPauseStep"),
            (json!({"status": {"phase": "Degraded", "message": "aborted"}}), "Degraded: aborted"),
            (
                json!({"status": {"phase": null}}),
                "Progressing: Waiting for status.phase, which needs Argo Rollouts 1.0 or later",
            ),
        ];
        let settled = json!({"metadata": {"generation": 10},
            "status": {"phase": "Healthy", "observedGeneration": "10", "workloadObservedGeneration": "4"}});
        assert_by_patches("argoproj.io/v1alpha1/Rollout", settled, &cases);
    }
}
