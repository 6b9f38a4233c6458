//! Kubernetes' own kinds that run no pods: networking, storage, scaling and API extensions.

use serde_json::Value;

use super::Health;
use super::condition::{Condition, Conditions};
use crate::api::HealthStatus::{Degraded, Healthy, Progressing, Unknown};
use crate::manifest::json::{items, text};

/// Where `autoscaling/v1`, which has no field for them, keeps an autoscaler's conditions.
const AUTOSCALER_CONDITIONS: &str = "autoscaling.alpha.kubernetes.io/conditions";

/// Why one of Skiff's own checks could not judge an object.
#[derive(Debug, thiserror::Error)]
#[error("the annotation {AUTOSCALER_CONDITIONS} is not a JSON list ({0}); remove it from the manifest")]
pub struct HealthError(serde_json::Error);

/// Only a Service of type LoadBalancer has something to wait for.
pub fn service(object: &Value) -> Health {
    if text(object, "/spec/type") == "LoadBalancer" { load_balancer(object) } else { Health::new(Healthy, "") }
}

/// Healthy once a load balancer is listed, with or without an address.
pub fn load_balancer(object: &Value) -> Health {
    Health::new(if items(object, "/status/loadBalancer/ingress").is_empty() { Progressing } else { Healthy }, "")
}

/// A PersistentVolumeClaim is Healthy once bound.
pub fn claim(object: &Value) -> Health {
    let status = match text(object, "/status/phase") {
        "Bound" => Healthy,
        "Pending" => Progressing,
        "Lost" => Degraded,
        _ => Unknown,
    };
    Health::new(status, "")
}

/// A HorizontalPodAutoscaler is Degraded while it cannot read its metrics or scale its target.
pub fn autoscaler(object: &Value) -> Result<Health, HealthError> {
    let annotated = object["metadata"]["annotations"][AUTOSCALER_CONDITIONS].as_str();
    let Some(list) = annotated.filter(|_| object["apiVersion"] == "autoscaling/v1") else {
        return Ok(scaling(Conditions::of(object)));
    };
    let list: Vec<Value> = serde_json::from_str(list).map_err(HealthError)?;
    Ok(scaling(Conditions(&list)))
}

fn scaling(conditions: Conditions<'_>) -> Health {
    if let Some(failure) = conditions.iter().find(|condition| stops_scaling(*condition)) {
        return failure.gives(Degraded);
    }
    match conditions.iter().find(|found| found.is_true() && matches!(found.kind, "AbleToScale" | "ScalingLimited")) {
        Some(working) => working.gives(Healthy),
        None => Health::new(Progressing, "Waiting to Autoscale"),
    }
}

fn stops_scaling(condition: Condition<'_>) -> bool {
    match condition.kind {
        "AbleToScale" => matches!(condition.reason, "FailedGetScale" | "FailedUpdateScale"),
        "ScalingActive" => matches!(
            condition.reason,
            "FailedGetResourceMetric"
                | "FailedGetObjectMetric"
                | "FailedGetPodsMetric"
                | "FailedGetExternalMetric"
                | "FailedComputeMetricsReplicas"
                | "InvalidSelector"
        ),
        _ => false,
    }
}

/// A PodDisruptionBudget with no disruption to spare is doing its job; any other false condition is a fault.
pub fn disruption_budget(object: &Value) -> Health {
    let conditions = Conditions::of(object);
    let fault = conditions.iter().find(|found| found.status == "False" && found.reason != "InsufficientPods");
    let (status, condition) = match (fault, conditions.iter().next_back()) {
        (Some(fault), _) => (Degraded, fault),
        (None, Some(last)) => (Healthy, last),
        (None, None) => return Health::new(Progressing, "Waiting for status"),
    };
    Health::new(status, format!("PodDisruptionBudget has {}", condition.reason))
}

/// An APIService is Progressing until its server answers.
pub fn api_service(object: &Value) -> Health {
    let Some(available) = Conditions::of(object).get("Available") else {
        return Health::new(Progressing, "Waiting to be processed");
    };
    let status = if available.is_true() { Healthy } else { Progressing };
    Health::new(status, format!("{}: {}", available.reason, available.message))
}

/// A CustomResourceDefinition is Healthy once established, if nothing else is wrong with it.
pub fn definition(object: &Value) -> Health {
    let conditions = Conditions::of(object);
    if conditions.is_empty() {
        Health::new(Progressing, "Status conditions not found")
    } else if let Some(health) = conditions.iter().find_map(definition_obstacle) {
        health
    } else if conditions.with("Established", "True").is_some() {
        Health::new(Healthy, "CRD is healthy")
    } else if conditions.get("NamesAccepted").or(conditions.get("Established")).is_none() {
        // In a group under k8s.io, the condition about API approval can be written before any other.
        Health::new(Progressing, "CRD is being installed")
    } else {
        Health::new(Degraded, "CRD is not established")
    }
}

fn definition_obstacle(condition: Condition<'_>) -> Option<Health> {
    let (status, summary) = match (condition.kind, condition.status) {
        ("Terminating", "True") => (Progressing, "CRD is terminating"),
        ("NamesAccepted", "False") => (Degraded, "CRD names have not been accepted"),
        ("NonStructuralSchema", "True") => (Degraded, "Schema violations found"),
        ("Established", _) if !condition.is_true() && condition.reason == "Installing" => {
            return Some(Health::new(Progressing, "CRD is being installed"));
        }
        _ => return None,
    };
    Some(Health::new(status, format!("{summary}: {}", condition.message)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::health::sample::{assert_by_conditions, assert_by_patches, conditions, verdict};

    #[test]
    fn a_load_balancer_is_awaited_where_one_is_asked_for() {
        let cases = [
            (json!({}), "Progressing"),
            (json!({"status": {"loadBalancer": {"ingress": []}}}), "Progressing"),
            (json!({"status": {"loadBalancer": {"ingress": [{}]}}}), "Healthy"),
        ];
        assert_by_patches("v1/Service", json!({"spec": {"type": "LoadBalancer"}}), &cases);
        assert_by_patches("networking.k8s.io/v1/Ingress", json!({}), &cases);
        assert_eq!(verdict("v1/Service", json!({"spec": {"type": "ClusterIP"}})), "Healthy");
    }

    #[test]
    fn a_claim_follows_its_phase() {
        for (phase, health) in [("Bound", "Healthy"), ("Pending", "Progressing"), ("Lost", "Degraded"), ("", "Unknown")]
        {
            assert_eq!(verdict("v1/PersistentVolumeClaim", json!({"status": {"phase": phase}})), health);
        }
    }

    #[test]
    fn an_autoscaler_without_metrics_is_degraded_though_it_is_able_to_scale() {
        let cases = [
            ("AbleToScale=False", "Progressing: Waiting to Autoscale"),
            ("AbleToScale=False/FailedGetScale", "Degraded: about AbleToScale"),
            ("AbleToScale=True ScalingActive=False/FailedGetPodsMetric", "Degraded: about ScalingActive"),
            ("AbleToScale=True ScalingActive=False/ScalingDisabled", "Healthy: about AbleToScale"),
            ("AbleToScale=False ScalingLimited=True", "Healthy: about ScalingLimited"),
        ];
        assert_by_conditions("autoscaling/v2/HorizontalPodAutoscaler", &cases);
    }

    #[test]
    fn a_v1_autoscaler_keeps_its_conditions_in_an_annotation() {
        let kind = "autoscaling/v1/HorizontalPodAutoscaler";
        let annotated = |list: &str| verdict(kind, json!({"metadata": {"annotations": {AUTOSCALER_CONDITIONS: list}}}));
        assert_eq!(verdict(kind, json!({})), "Progressing: Waiting to Autoscale");
        assert_eq!(annotated(&conditions("AbleToScale=True").to_string()), "Healthy: about AbleToScale");
        assert!(annotated("[{").starts_with(&format!("error: the annotation {AUTOSCALER_CONDITIONS} is not")));
    }

    #[test]
    fn a_spent_disruption_budget_is_healthy() {
        let cases = [
            ("", "Progressing: Waiting for status"),
            ("DisruptionAllowed=False/InsufficientPods", "Healthy: PodDisruptionBudget has InsufficientPods"),
            ("DisruptionAllowed=False/SyncFailed Other=True/Fine", "Degraded: PodDisruptionBudget has SyncFailed"),
        ];
        assert_by_conditions("policy/v1/PodDisruptionBudget", &cases);
    }

    #[test]
    fn an_api_service_is_progressing_until_available() {
        let cases = [
            ("", "Progressing: Waiting to be processed"),
            ("Available=False/MissingEndpoints", "Progressing: MissingEndpoints: about Available"),
            ("Available=True/Passed", "Healthy: Passed: about Available"),
        ];
        assert_by_conditions("apiregistration.k8s.io/v1/APIService", &cases);
    }

    #[test]
    fn a_definition_reports_its_first_obstacle() {
        let cases = [
            ("", "Progressing: Status conditions not found"),
            ("NamesAccepted=True Established=False/Installing", "Progressing: CRD is being installed"),
            ("KubernetesAPIApprovalPolicyConformant=True", "Progressing: CRD is being installed"),
            ("NamesAccepted=True Established=True", "Healthy: CRD is healthy"),
            ("NamesAccepted=True Established=False", "Degraded: CRD is not established"),
            ("NamesAccepted=False Terminating=True", "Degraded: CRD names have not been accepted: about NamesAccepted"),
            ("Terminating=True NamesAccepted=False", "Progressing: CRD is terminating: about Terminating"),
            (
                "Established=True NonStructuralSchema=True",
                "Degraded: Schema violations found: about NonStructuralSchema",
            ),
        ];
        assert_by_conditions("apiextensions.k8s.io/v1/CustomResourceDefinition", &cases);
    }
}
