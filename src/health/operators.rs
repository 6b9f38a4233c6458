//! cert-manager, the operators of secrets, volume snapshots, Strimzi and Keycloak.

use serde_json::Value;

use super::Health;
use super::condition::{Conditions, Rule, by_current_rules, by_rules, current, unreported};
use crate::api::HealthStatus::{Degraded, Healthy, Progressing, Suspended};
use crate::manifest::json::text;

const READY: Rule = ("Ready", "True", Healthy);
const NOT_READY: Rule = ("Ready", "False", Degraded);

/// For any kind whose Ready condition tells all.
pub fn ready(object: &Value) -> Health {
    ready_or(object, &format!("Waiting for {}", text(object, "/kind")))
}

/// As [`ready`], with the message to show until the condition is reported.
pub fn ready_or(object: &Value, waiting: &str) -> Health {
    by_rules(object, &[READY, NOT_READY], waiting)
}

/// A Certificate that is being issued is not ready, which is no failure.
pub fn certificate(object: &Value) -> Health {
    const CALLS_FOR_ISSUING: &[&str] =
        &["DoesNotExist", "IncorrectIssuer", "MissingData", "RequestChanged", "SecretMismatch"];
    // Two controllers write Ready and Issuing, so Ready can be false just before and after an issuance.
    if let Some(ready) = current(object, "Ready", "False")
        && CALLS_FOR_ISSUING.contains(&ready.reason)
        && current(object, "Issuing", "False").is_none()
    {
        return Conditions::of(object).with("Issuing", "True").unwrap_or(ready).gives(Progressing);
    }
    by_rules(object, &[("Issuing", "True", Progressing), READY, NOT_READY], "Waiting for certificate")
}

/// A SealedSecret is Healthy once decrypted.
pub fn sealed_secret(object: &Value) -> Health {
    let rules = [("Synced", "True", Healthy), ("Synced", "False", Degraded)];
    by_rules(object, &rules, "Waiting for Sealed Secret to be decrypted")
}

/// Older operators keep a true condition for each state that a ClusterExternalSecret has had, with the newest last.
pub fn cluster_external_secret(object: &Value) -> Health {
    let Some(newest) = Conditions::of(object).iter().next_back() else { return unreported(object) };
    match (newest.kind, newest.status) {
        ("Ready", "True") => newest.gives(Healthy),
        ("Ready", "False") | ("NotReady" | "PartiallyReady", "True") => newest.gives(Degraded),
        _ => unreported(object),
    }
}

/// A VolumeSnapshot is Healthy once a volume can be restored from it.
pub fn volume_snapshot(object: &Value) -> Health {
    if object["status"]["readyToUse"] == true {
        return Health::new(Healthy, "");
    }
    if !object["status"]["error"].is_object() {
        return unreported(object);
    }
    let message = text(object, "/status/error/message");
    // The controller also records its own write conflicts, which its next try gets past.
    Health::new(if message.contains("the object has been modified") { Progressing } else { Degraded }, message)
}

/// Strimzi's Kafka and KafkaTopic.
pub fn strimzi(object: &Value) -> Health {
    let conditions = Conditions::of(object);
    // Neither a pause nor the first status of a new cluster need name the present generation.
    if let Some(paused) = conditions.with("ReconciliationPaused", "True") {
        return paused.gives_or(Suspended, "Reconciliation is paused");
    }
    if let Some(creating) = conditions.with("NotReady", "True").filter(|found| found.reason == "Creating") {
        return creating.gives(Progressing);
    }
    by_current_rules(object, &[("NotReady", "True", Degraded), NOT_READY, READY, ("Unmanaged", "True", Healthy)])
}

/// A Keycloak is not ready while its pods start. Only HasErrors tells of a failure.
pub fn keycloak(object: &Value) -> Health {
    const RULES: &[Rule] = &[
        ("HasErrors", "True", Degraded),
        ("RollingUpdate", "True", Progressing),
        ("Ready", "False", Progressing),
        READY,
    ];
    by_current_rules(object, RULES)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::health::sample::{assert_by_conditions, assert_by_patches, conditions, outdated, reporting, verdict};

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
            ("external-secrets.io/v1/ClusterExternalSecret", "Ready", "Waiting for ClusterExternalSecret"),
            ("onepassword.com/v1/OnePasswordItem", "Ready", "Waiting for OnePasswordItem"),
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
            ("Ready=False/DoesNotExist", "Progressing: about Ready"),
            ("Ready=False/DoesNotExist Issuing=True", "Progressing: about Issuing"),
            ("Ready=False/DoesNotExist Issuing=False/Failed", "Degraded: about Ready"),
        ];
        assert_by_conditions("cert-manager.io/v1/Certificate", &cases);
    }

    #[test]
    fn the_failure_of_an_earlier_spec_does_not_count() {
        let cases = [
            (outdated("Ready=False"), "Progressing: Initializing issuer"),
            (outdated("Ready=True"), "Healthy: about Ready"),
        ];
        assert_by_patches("cert-manager.io/v1/Issuer", json!({}), &cases);
    }

    #[test]
    fn a_cluster_external_secret_follows_its_newest_condition() {
        let cases = [
            ("NotReady=True Ready=True", "Healthy: about Ready"),
            ("Ready=True PartiallyReady=True", "Degraded: about PartiallyReady"),
        ];
        assert_by_conditions("external-secrets.io/v1beta1/ClusterExternalSecret", &cases);
    }

    #[test]
    fn a_snapshot_fails_on_any_error_but_a_write_conflict() {
        let failing = |message: &str| json!({"status": {"error": {"message": message}}});
        let cases = [
            (json!({}), "Progressing: Waiting for VolumeSnapshot"),
            (json!({"status": {"readyToUse": true}}), "Healthy"),
            (failing("no such class"), "Degraded: no such class"),
            (failing("the object has been modified"), "Progressing: the object has been modified"),
        ];
        let kind = "snapshot.storage.k8s.io/v1/VolumeSnapshot";
        assert_by_patches(kind, json!({"status": {"readyToUse": false}}), &cases);
    }

    #[test]
    fn strimzi_tells_a_new_cluster_from_a_failed_one() {
        let cases = [
            (reporting("Warning=True Ready=True"), "Healthy: about Ready"),
            (reporting("NotReady=True/Creating"), "Progressing: about NotReady"),
            (reporting("NotReady=True/TimeoutException"), "Degraded: about NotReady"),
            (reporting("ReconciliationPaused=True"), "Suspended: about ReconciliationPaused"),
            (json!({"metadata": {"generation": 3}}), "Progressing: Waiting for Kafka"),
        ];
        let ready = json!({"metadata": {"generation": 2},
            "status": {"observedGeneration": 2, "conditions": conditions("Ready=True")}});
        assert_by_patches("kafka.strimzi.io/v1beta2/Kafka", ready, &cases);
        let cases = [
            ("", "Progressing: Waiting for KafkaTopic"),
            ("Ready=False/KafkaError", "Degraded: about Ready"),
            ("Unmanaged=True", "Healthy: about Unmanaged"),
        ];
        assert_by_conditions("kafka.strimzi.io/v1beta2/KafkaTopic", &cases);
    }

    #[test]
    fn a_keycloak_is_degraded_only_by_errors() {
        let cases = [
            (reporting("Ready=False HasErrors=False"), "Progressing: about Ready"),
            (reporting("Ready=False HasErrors=True"), "Degraded: about HasErrors"),
            (reporting("Ready=True RollingUpdate=True"), "Progressing: about RollingUpdate"),
            (reporting("Ready=True HasErrors=False"), "Healthy: about Ready"),
            (outdated("Ready=True"), "Progressing: Waiting for Keycloak"),
            (json!({"status": {"conditions": [{"type": "Ready", "status": true}]}}), "Healthy"),
        ];
        assert_by_patches("k8s.keycloak.org/v2alpha1/Keycloak", json!({}), &cases);
    }
}
