//! PostgreSQL clusters, of CloudNativePG and of Zalando's operator.

use serde_json::Value;

use super::Health;
use super::condition::{Conditions, unreported};
use crate::api::HealthStatus::{self, Degraded, Healthy, Progressing, Suspended, Unknown};
use crate::manifest::json::text;

/// A CloudNativePG Cluster follows its phase, unless it was put on hold.
pub fn cloud_native(object: &Value) -> Health {
    if object["metadata"]["annotations"]["cnpg.io/reconciliationLoop"] == "disabled" {
        return Health::new(Suspended, "Cluster reconciliation is suspended");
    }
    let conditions = Conditions::of(object);
    if let Some(hibernation) = conditions.get("cnpg.io/hibernation") {
        match hibernation.reason {
            _ if hibernation.is_true() => return hibernation.gives(Suspended),
            "DeletingPods" | "WaitingPodsDeletion" => return hibernation.gives(Progressing),
            // The hibernation has not begun, and the phase says what holds it up.
            "WaitingForHealthy" => {}
            _ => return hibernation.gives(Degraded),
        }
    }
    // Every new Cluster starts without a status. Argo CD's check fails on that, and a failed check blocks syncs.
    let status = if conditions.is_empty() { Progressing } else { of_phase(text(object, "/status/phase")) };
    Health::new(status, text(object, "/status/phaseReason"))
}

/// Degraded fails a wave, so no phase that an ordinary change passes through may give it.
fn of_phase(phase: &str) -> HealthStatus {
    match phase {
        "Cluster in healthy state" => Healthy,
        ""
        | "Applying configuration"
        | "Cluster cannot proceed to reconciliation due to an error while interacting with plugins"
        | "Cluster upgrade delayed"
        | "Creating a new replica"
        | "Online upgrade in progress"
        | "Primary instance is being restarted in-place"
        | "Primary instance is being restarted without a switchover"
        | "Promoting to primary cluster"
        | "Setting up primary"
        | "Switchover in progress"
        | "Upgrading cluster"
        | "Upgrading Postgres major version"
        | "Waiting for the instances to become active" => Progressing,
        "Cluster cannot execute instance online upgrade due to missing architecture binary"
        | "Failing over"
        | "Invalid cluster definition"
        | "Not enough disk space" => Degraded,
        "Cluster cannot proceed to reconciliation due to an unknown plugin being required"
        | "Cluster has incomplete or invalid image catalog"
        | "Cluster is unrecoverable and needs manual intervention"
        | "Unable to create required cluster objects"
        | "Waiting for user action" => Suspended,
        _ => Unknown,
    }
}

/// Zalando's postgresql has one word for its state, and no generation.
pub fn zalando(object: &Value) -> Health {
    let state = text(object, "/status/PostgresClusterStatus");
    let status = match state {
        "" => return unreported(object),
        "Running" => Healthy,
        "Creating" | "Updating" => Progressing,
        "CreateFailed" | "Invalid" | "SyncFailed" | "UpdateFailed" => Degraded,
        _ => Unknown,
    };
    Health::new(status, state)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::health::sample::{assert_by_patches, conditions, reporting, verdict};

    const CLUSTER: &str = "postgresql.cnpg.io/v1/Cluster";

    #[test]
    fn a_planned_change_is_progress_and_a_failover_is_not() {
        for (phase, health) in [
            ("", "Progressing"),
            ("Creating a new replica", "Progressing"),
            ("Applying configuration", "Progressing"),
            ("Switchover in progress", "Progressing"),
            ("Primary instance is being restarted in-place", "Progressing"),
            ("Upgrading Postgres major version", "Progressing"),
            ("Failing over", "Degraded"),
            ("Not enough disk space", "Degraded"),
            ("Waiting for user action", "Suspended"),
            ("Unable to create required cluster objects", "Suspended"),
            ("Something new", "Unknown"),
        ] {
            let status = json!({"phase": phase, "phaseReason": "why", "conditions": conditions("Ready=False")});
            assert_eq!(verdict(CLUSTER, json!({"status": status})), format!("{health}: why"), "{phase}");
        }
    }

    #[test]
    fn a_cluster_follows_its_phase_unless_on_hold() {
        let deferred = conditions("cnpg.io/hibernation=False/WaitingForHealthy");
        let cases = [
            (json!({}), "Healthy"),
            (json!({"status": null}), "Progressing"),
            (reporting(""), "Progressing"),
            (reporting("cnpg.io/hibernation=True"), "Suspended: about cnpg.io/hibernation"),
            (reporting("cnpg.io/hibernation=False/DeletingPods"), "Progressing: about cnpg.io/hibernation"),
            (reporting("cnpg.io/hibernation=False/WrongAnnotationValue"), "Degraded: about cnpg.io/hibernation"),
            (json!({"status": {"phase": "Setting up primary", "conditions": deferred}}), "Progressing"),
            (
                json!({"metadata": {"annotations": {"cnpg.io/reconciliationLoop": "disabled"}}}),
                "Suspended: Cluster reconciliation is suspended",
            ),
        ];
        let healthy = json!({"status": {"phase": "Cluster in healthy state", "conditions": conditions("Ready=True")}});
        assert_by_patches(CLUSTER, healthy, &cases);
    }

    #[test]
    fn zalandos_cluster_follows_its_state() {
        let state = |state: &str| json!({"status": {"PostgresClusterStatus": state}});
        let cases = [
            (json!({}), "Progressing: Waiting for postgresql"),
            (state("Updating"), "Progressing: Updating"),
            (state("Running"), "Healthy: Running"),
            (state("CreateFailed"), "Degraded: CreateFailed"),
            (state("Odd"), "Unknown: Odd"),
        ];
        assert_by_patches("acid.zalan.do/v1/postgresql", json!({}), &cases);
    }
}
