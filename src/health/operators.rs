//! The resources of common operators: cert-manager, External Secrets, Sealed Secrets, Prometheus and CloudNativePG.

use serde_json::Value;

use super::Health;
use super::condition::{Conditions, Rule, by_rules};
use crate::api::HealthStatus::{self, Degraded, Healthy, Progressing, Suspended, Unknown};
use crate::manifest::json::text;

const READY: Rule = ("Ready", "True", Healthy);
const NOT_READY: Rule = ("Ready", "False", Degraded);

/// For any kind whose Ready condition tells all.
pub fn ready(object: &Value) -> Health {
    by_rules(object, &[READY, NOT_READY], &format!("Waiting for {}", text(object, "/kind")))
}

/// A Certificate that is being issued is not ready, which is no failure.
pub fn certificate(object: &Value) -> Health {
    by_rules(object, &[("Issuing", "True", Progressing), READY, NOT_READY], "Waiting for certificate")
}

/// An Issuer follows its Ready condition.
pub fn issuer(object: &Value) -> Health {
    by_rules(object, &[READY, NOT_READY], "Initializing issuer")
}

/// A ClusterIssuer follows its Ready condition.
pub fn cluster_issuer(object: &Value) -> Health {
    by_rules(object, &[READY, NOT_READY], "Initializing ClusterIssuer")
}

/// A SealedSecret is Healthy once decrypted.
pub fn sealed_secret(object: &Value) -> Health {
    let rules = [("Synced", "True", Healthy), ("Synced", "False", Degraded)];
    by_rules(object, &rules, "Waiting for Sealed Secret to be decrypted")
}

/// A Prometheus is Progressing while only some of its pods are ready.
pub fn prometheus(object: &Value) -> Health {
    match Conditions::of(object).get("Available") {
        Some(available) if available.is_true() => Health::new(Healthy, "All instances are available"),
        Some(available) if available.reason == "SomePodsNotReady" => available.gives_or(Progressing, available.reason),
        Some(available) => available.gives_or(Degraded, available.reason),
        None => Health::new(Progressing, "Waiting for initialization"),
    }
}

/// A CloudNativePG Cluster follows its phase, unless it was put on hold.
pub fn postgres_cluster(object: &Value) -> Health {
    if object["metadata"]["annotations"]["cnpg.io/reconciliationLoop"] == "disabled" {
        return Health::new(Suspended, "Cluster reconciliation is suspended");
    }
    let conditions = Conditions::of(object);
    if let Some(hibernation) = conditions.get("cnpg.io/hibernation") {
        return hibernation.gives(if hibernation.is_true() { Suspended } else { Degraded });
    }
    // Every new Cluster starts without a status. Argo CD's check fails on that, and a failed check blocks syncs.
    let status = if conditions.is_empty() { Progressing } else { postgres_phase(text(object, "/status/phase")) };
    Health::new(status, text(object, "/status/phaseReason"))
}

fn postgres_phase(phase: &str) -> HealthStatus {
    match phase {
        "Cluster in healthy state" => Healthy,
        "Setting up primary"
        | "Creating a new replica"
        | "Upgrading cluster"
        | "Waiting for the instances to become active"
        | "Promoting to primary cluster" => Progressing,
        "Switchover in progress"
        | "Failing over"
        | "Upgrading Postgres major version"
        | "Cluster upgrade delayed"
        | "Waiting for user action"
        | "Primary instance is being restarted in-place"
        | "Primary instance is being restarted without a switchover"
        | "Cluster cannot execute instance online upgrade due to missing architecture binary"
        | "Online upgrade in progress"
        | "Applying configuration" => Degraded,
        "Unable to create required cluster objects"
        | "Cluster cannot proceed to reconciliation due to an unknown plugin being required"
        | "Cluster has incomplete or invalid image catalog"
        | "Cluster is unrecoverable and needs manual intervention" => Suspended,
        _ => Unknown,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::health::sample::{assert_by_conditions, assert_by_patches, conditions, verdict};

    #[test]
    fn one_condition_decides_for_certificates_and_secrets() {
        for (kind, condition, waiting) in [
            ("cert-manager.io/v1/Certificate", "Ready", "Waiting for certificate"),
            ("cert-manager.io/v1/Issuer", "Ready", "Initializing issuer"),
            ("cert-manager.io/v1/ClusterIssuer", "Ready", "Initializing ClusterIssuer"),
            ("external-secrets.io/v1/ExternalSecret", "Ready", "Waiting for ExternalSecret"),
            ("external-secrets.io/v1/SecretStore", "Ready", "Waiting for SecretStore"),
            ("external-secrets.io/v1/ClusterSecretStore", "Ready", "Waiting for ClusterSecretStore"),
            ("external-secrets.io/v1alpha1/PushSecret", "Ready", "Waiting for PushSecret"),
            ("bitnami.com/v1alpha1/SealedSecret", "Synced", "Waiting for Sealed Secret to be decrypted"),
        ] {
            let with = |status: &str| {
                verdict(
                    kind,
                    json!({"status": {"conditions": conditions(&format!("Other=False {condition}={status}"))}}),
                )
            };
            assert_eq!(with("True"), format!("Healthy: about {condition}"));
            assert_eq!(with("False"), format!("Degraded: about {condition}"));
            assert_eq!(with("Unknown"), format!("Progressing: {waiting}"));
            assert_eq!(verdict(kind, json!({})), format!("Progressing: {waiting}"));
        }
    }

    #[test]
    fn a_certificate_is_progressing_while_it_is_issued() {
        let cases = [
            ("Ready=False Issuing=True", "Progressing: about Issuing"),
            ("Issuing=False Ready=False", "Degraded: about Ready"),
        ];
        assert_by_conditions("cert-manager.io/v1/Certificate", &cases);
    }

    #[test]
    fn a_prometheus_is_degraded_only_without_any_ready_pod() {
        let kind = "monitoring.coreos.com/v1/Prometheus";
        let cases = [
            ("Reconciled=True", "Progressing: Waiting for initialization"),
            ("Available=True", "Healthy: All instances are available"),
            ("Available=Degraded/SomePodsNotReady", "Progressing: about Available"),
        ];
        assert_by_conditions(kind, &cases);
        let down = json!({"type": "Available", "status": "False", "reason": "NoPodReady"});
        assert_eq!(verdict(kind, json!({"status": {"conditions": [down]}})), "Degraded: NoPodReady");
    }

    #[test]
    fn a_postgres_cluster_follows_its_phase_unless_on_hold() {
        let phase = |phase: &str| json!({"status": {"phase": phase, "phaseReason": "why"}});
        let reporting = |words: &str| json!({"status": {"conditions": conditions(words)}});
        let cases = [
            (json!({}), "Healthy"),
            (json!({"status": null}), "Progressing"),
            (reporting(""), "Progressing"),
            (phase("Creating a new replica"), "Progressing: why"),
            (phase("Failing over"), "Degraded: why"),
            (phase("Unable to create required cluster objects"), "Suspended: why"),
            (phase("Something new"), "Unknown: why"),
            (reporting("cnpg.io/hibernation=True"), "Suspended: about cnpg.io/hibernation"),
            (reporting("cnpg.io/hibernation=False"), "Degraded: about cnpg.io/hibernation"),
            (
                json!({"metadata": {"annotations": {"cnpg.io/reconciliationLoop": "disabled"}}}),
                "Suspended: Cluster reconciliation is suspended",
            ),
        ];
        let healthy = json!({"status": {"phase": "Cluster in healthy state", "conditions": conditions("Ready=True")}});
        assert_by_patches("postgresql.cnpg.io/v1/Cluster", healthy, &cases);
    }
}
