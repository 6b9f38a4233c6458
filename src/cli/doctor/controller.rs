//! Whether a Skiff controller is at work, and no Argo CD controller beside it.

use serde_json::Value;

use super::{Check, Topic};
use crate::base::Time;
use crate::base::text::list;
use crate::cluster::known::{self, LEASE_NAME, leases};
use crate::cluster::{Call, Client};
use crate::controller::ARGO_CONTROLLER_SELECTOR;

/// A running controller keeps renewing its Lease.
pub async fn check_lease(client: &Client, namespace: &str) -> Check {
    match client.send::<Value>(Call::get(leases().path(namespace, LEASE_NAME))).await {
        Ok(lease) => judge_lease(&lease["spec"], namespace, Time::now()),
        Err(error) if error.is_not_found() => Topic::Controller.failed(
            format!("none has run in the namespace {namespace}: it has no Lease {LEASE_NAME}"),
            "name Skiff's namespace with --namespace, or install the chart, or start `skiff run`",
        ),
        Err(error) => Topic::Controller.unreadable("the Lease", &error),
    }
}

fn judge_lease(spec: &Value, namespace: &str, now: Time) -> Check {
    let remedy = format!("start Skiff, or see why it is down: `kubectl -n {namespace} get pods`, then its log");
    let holder = spec["holderIdentity"].as_str().filter(|holder| !holder.is_empty());
    let renewed = spec["renewTime"].as_str().and_then(|time| time.parse::<Time>().ok());
    let (Some(holder), Some(renewed)) = (holder, renewed) else {
        return Topic::Controller.failed("none leads: the last one gave up its Lease", remedy);
    };
    let age = now.since(renewed).as_secs();
    if age > spec["leaseDurationSeconds"].as_u64().unwrap_or_default() {
        let message = format!("{holder} last renewed its Lease {age} s ago");
        return Topic::Controller.failed(message, format!("{remedy}; if it is up, check this machine's clock"));
    }
    Topic::Controller.ok(format!("{holder} renewed its Lease {age} s ago"))
}

/// Skiff writes nothing while Argo CD's application controller has a pod in its namespace.
pub async fn check_argo_cd(client: &Client, namespace: &str) -> Check {
    let pods = known::pods().collection(namespace);
    match client.send::<Value>(Call::get(pods).param("labelSelector", ARGO_CONTROLLER_SELECTOR)).await {
        Ok(pods) => judge_pods(pods["items"].as_array().map(Vec::as_slice).unwrap_or_default(), namespace),
        Err(error) => Topic::ArgoCd.unreadable("the pods", &error),
    }
}

fn judge_pods(pods: &[Value], namespace: &str) -> Check {
    let running = pods.iter().filter(|pod| !matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed")));
    let names: Vec<&str> = running.filter_map(|pod| pod["metadata"]["name"].as_str()).collect();
    if names.is_empty() {
        return Topic::ArgoCd.ok("no Argo CD controller runs beside Skiff");
    }
    Topic::ArgoCd.failed(
        format!("Skiff writes nothing while Argo CD's application controller runs: {}", list(names, 3)),
        format!("stop it: `kubectl -n {namespace} scale statefulset -l '{ARGO_CONTROLLER_SELECTOR}' --replicas=0`"),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cli::doctor::Status;

    #[test]
    fn a_lease_counts_while_it_is_held_and_fresh() {
        for (holder, now, wanted) in
            [("a", 75, Status::Ok), ("a", 0, Status::Ok), ("a", 76, Status::Failed), ("", 60, Status::Failed)]
        {
            let renewed = "1970-01-01T00:01:00.250000Z";
            let spec = json!({"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": 15});
            assert_eq!(judge_lease(&spec, "argocd", Time::from_unix(now)).status, wanted, "{holder:?} at {now}");
        }
    }

    #[test]
    fn a_pod_that_has_ended_is_no_rival() {
        let pod = |phase: &str| [json!({"metadata": {"name": "argo-0"}, "status": {"phase": phase}})];
        assert_eq!(judge_pods(&pod("Failed"), "argocd").status, Status::Ok);
        assert_eq!(judge_pods(&pod("Running"), "argocd").status, Status::Failed);
    }
}
