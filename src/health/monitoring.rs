//! The operators of Prometheus, Grafana and OpenTelemetry.

use serde_json::Value;

use super::Health;
use super::condition::{Conditions, Rule, by_current_rules, current, is_behind, unreported};
use crate::api::HealthStatus::{Degraded, Healthy, Progressing, Suspended};
use crate::manifest::json::text;

/// A Prometheus is Progressing while its pods start, as a StatefulSet is.
pub fn prometheus(object: &Value) -> Health {
    let Some(available) = Conditions::of(object).get("Available") else {
        return Health::new(Progressing, "Waiting for initialization");
    };
    if available.is_true() {
        return Health::new(Healthy, "All instances are available");
    }
    // The operator quotes the scheduler, which also turns a pod down while its new volume is provisioned.
    let is_unschedulable =
        available.message.contains("nodes are available") && !available.message.contains("unbound immediate");
    let is_passing = match available.reason {
        "SomePodsNotReady" => true,
        "NoPodReady" | "StatefulSetNotFound" => current(object, "Reconciled", "False").is_none() && !is_unschedulable,
        _ => false,
    };
    let status = if is_passing || available.is_outdated(object) { Progressing } else { Degraded };
    available.gives_or(status, available.reason)
}

/// A Grafana is Healthy once the last of the operator's stages has succeeded.
pub fn grafana(object: &Value) -> Health {
    let conditions = Conditions::of(object);
    if let Some(suspended) = conditions.with("Suspended", "True") {
        return suspended.gives(Suspended);
    }
    if conditions.get("GrafanaReady").is_some_and(|ready| ready.is_outdated(object)) {
        return unreported(object);
    }
    let status = match (text(object, "/status/stage"), text(object, "/status/stageStatus")) {
        ("", _) => return unreported(object),
        ("complete", "success") => Healthy,
        // The last stage calls Grafana's API, and so fails until the pod has started.
        ("complete", "failed") if object["spec"]["external"].is_null() => Progressing,
        (_, "failed") => Degraded,
        _ => Progressing,
    };
    Health::new(status, text(object, "/status/lastMessage"))
}

/// A GrafanaDashboard or a GrafanaDatasource is Healthy once every Grafana that it selects has it.
pub fn grafana_content(object: &Value) -> Health {
    const RULES: &[Rule] = &[
        ("Suspended", "True", Suspended),
        ("InvalidSpec", "True", Degraded),
        // A Grafana that is still starting does not match.
        ("NoMatchingInstance", "True", Progressing),
        ("DashboardSynchronized", "False", Degraded),
        ("DatasourceSynchronized", "False", Degraded),
        ("DashboardSynchronized", "True", Healthy),
        ("DatasourceSynchronized", "True", Healthy),
    ];
    if !Conditions::of(object).is_empty() {
        return by_current_rules(object, RULES);
    }
    // Older operators write no conditions: only an error, or the hash of what they applied.
    let error = text(object, "/status/lastMessage");
    if object["status"]["NoMatchingInstances"] == true {
        Health::new(Progressing, "No ready Grafana matches the instanceSelector")
    } else if !error.is_empty() {
        Health::new(Degraded, error)
    } else if text(object, "/status/hash").is_empty() {
        unreported(object)
    } else {
        Health::new(Healthy, "")
    }
}

/// An OpenTelemetryCollector is judged by its pods. Its Ready condition only says that their workload was written.
pub fn collector(object: &Value) -> Health {
    if object["spec"]["managementState"] == "unmanaged" {
        return Health::new(Suspended, "The collector is unmanaged");
    }
    if is_behind(object) {
        return unreported(object);
    }
    if let Some(failure) = current(object, "Ready", "False") {
        // The status cannot be filled in until the operator's cache has the new workload.
        return failure.gives(if failure.reason == "StatusUpdateFailed" { Progressing } else { Degraded });
    }
    let mode = text(object, "/spec/mode");
    if mode == "sidecar" {
        return Health::new(Healthy, "");
    }
    let Some((ready, all)) = text(object, "/status/scale/statusReplicas").split_once('/') else {
        // Older operators do not count the pods of a DaemonSet.
        let is_uncounted = mode == "daemonset" && !text(object, "/status/version").is_empty();
        return if is_uncounted { Health::new(Healthy, "") } else { unreported(object) };
    };
    let is_up = ready == all && (all != "0" || object["spec"]["replicas"] == 0);
    Health::new(if is_up { Healthy } else { Progressing }, format!("{ready} of {all} pods are ready"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::health::sample::{assert_by_patches, outdated, reporting, saying};

    #[test]
    fn a_prometheus_is_degraded_only_if_no_pod_can_start() {
        let down = |message: &str| saying("Available=False/NoPodReady", message);
        let cases = [
            (reporting("Reconciled=True"), "Progressing: Waiting for initialization"),
            (reporting("Available=True"), "Healthy: All instances are available"),
            (reporting("Available=Degraded/SomePodsNotReady"), "Progressing: about Available"),
            (reporting("Available=False/StatefulSetNotFound Reconciled=False"), "Degraded: about Available"),
            (outdated("Available=False/NoPodReady Reconciled=False"), "Progressing: about Available"),
            (down(""), "Progressing: NoPodReady"),
            (down("0/1 nodes are available: no cpu"), "Degraded: 0/1 nodes are available: no cpu"),
            (down("nodes are available: unbound immediate"), "Progressing: nodes are available: unbound immediate"),
        ];
        assert_by_patches("monitoring.coreos.com/v1/Prometheus", json!({}), &cases);
    }

    #[test]
    fn a_grafana_that_does_not_answer_yet_is_progressing() {
        let failed = |stage: &str| json!({"status": {"stage": stage, "stageStatus": "failed", "lastMessage": "why"}});
        let mut external = failed("complete");
        external["spec"] = json!({"external": {"url": "https://grafana.example"}});
        let cases = [
            (json!({}), "Healthy"),
            (json!({"status": null}), "Progressing: Waiting for Grafana"),
            (outdated("GrafanaReady=True"), "Progressing: Waiting for Grafana"),
            (reporting("Suspended=True"), "Suspended: about Suspended"),
            (failed("complete"), "Progressing: why"),
            (failed("ingress"), "Degraded: why"),
            (external, "Degraded: why"),
        ];
        let complete = json!({"status": {"stage": "complete", "stageStatus": "success"}});
        assert_by_patches("grafana.integreatly.org/v1beta1/Grafana", complete, &cases);
    }

    #[test]
    fn a_dashboard_or_a_datasource_waits_for_its_grafana() {
        for noun in ["Dashboard", "Datasource"] {
            let waiting = format!("Progressing: Waiting for Grafana{noun}");
            let [applied, refused] = ["Healthy", "Degraded"].map(|it| format!("{it}: about {noun}Synchronized"));
            let cases = [
                (json!({}), waiting.as_str()),
                (reporting(&format!("{noun}Synchronized=True")), applied.as_str()),
                (reporting(&format!("{noun}Synchronized=False")), refused.as_str()),
                (outdated(&format!("{noun}Synchronized=True")), waiting.as_str()),
                (reporting("NoMatchingInstance=True"), "Progressing: about NoMatchingInstance"),
                (reporting("InvalidSpec=True"), "Degraded: about InvalidSpec"),
                (json!({"status": {"hash": "1a"}}), "Healthy"),
                (json!({"status": {"hash": "1a", "lastMessage": "why"}}), "Degraded: why"),
            ];
            assert_by_patches(&format!("grafana.integreatly.org/v1beta1/Grafana{noun}"), json!({}), &cases);
        }
    }

    #[test]
    fn a_collector_needs_all_of_its_pods() {
        let waiting = "Progressing: Waiting for OpenTelemetryCollector";
        let pods = |wanted: i32, count: &str| json!({"spec": {"replicas": wanted}, "status": {"scale": {"statusReplicas": count}}});
        let cases = [
            (json!({}), waiting),
            (pods(2, "0/0"), "Progressing: 0 of 0 pods are ready"),
            (pods(2, "1/2"), "Progressing: 1 of 2 pods are ready"),
            (pods(2, "2/2"), "Healthy: 2 of 2 pods are ready"),
            (pods(0, "0/0"), "Healthy: 0 of 0 pods are ready"),
            (json!({"status": {"observedGeneration": 1, "scale": {"statusReplicas": "1/1"}}}), waiting),
            (reporting("Ready=False/ReconcileError"), "Degraded: about Ready"),
            (reporting("Ready=False/StatusUpdateFailed"), "Progressing: about Ready"),
            (json!({"spec": {"mode": "sidecar"}}), "Healthy"),
            (json!({"spec": {"mode": "daemonset"}, "status": {"version": "0.100.0"}}), "Healthy"),
            (json!({"spec": {"managementState": "unmanaged"}}), "Suspended: The collector is unmanaged"),
        ];
        let kind = "opentelemetry.io/v1beta1/OpenTelemetryCollector";
        assert_by_patches(kind, json!({"metadata": {"generation": 2}}), &cases);
    }
}
