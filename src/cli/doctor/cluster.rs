//! Checks of the cluster: its API server, the CRDs, and which controllers run in it.

use futures::future::join_all;
use serde_json::Value;

use super::{Check, Topic};
use crate::api;
use crate::base::Time;
use crate::base::text::list;
use crate::cli::target::promptly;
use crate::cluster::known::{self, LEASE_NAME, leases};
use crate::cluster::{Call, Client};
use crate::controller::ARGO_CONTROLLER_SELECTOR;

const OLDEST: (u32, u32) = (1, 24);
const CRD_REMEDY: &str = "install or upgrade the chart, or run `skiff crds | kubectl apply -f -`";

/// Whether the API server answers, and is new enough. An error if it cannot be used at all.
pub async fn check_server(client: &Client) -> Result<[Check; 2], Check> {
    match promptly(client, client.send::<Value>(Call::get("/version"))).await {
        Ok(version) => Ok([Topic::ApiServer.ok("it answers"), judge_version(&version)]),
        Err(error) => Err(Topic::ApiServer.unreadable("its version", &error)),
    }
}

fn judge_version(version: &Value) -> Check {
    let field = |name: &str| version[name].as_str().unwrap_or_default();
    // Some builds fill in only one of the two.
    let found = release(&format!("{}.{}", field("major"), field("minor"))).or_else(|| release(field("gitVersion")));
    let needed = format!("Kubernetes {}.{} or later", OLDEST.0, OLDEST.1);
    let Some((major, minor)) = found else {
        return Topic::Version.warning("the server does not say which it is", format!("check that it is {needed}"));
    };
    if (major, minor) < OLDEST {
        return Topic::Version.failed(format!("Kubernetes {major}.{minor} is too old"), format!("upgrade to {needed}"));
    }
    Topic::Version.ok(format!("Kubernetes {major}.{minor}"))
}

/// The first two numbers of `1.28+` or `v1.28.3+k3s1`. A build that was given no version says `v0.0.0`.
fn release(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.trim_start_matches('v').split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
    let (major, minor) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
    (major > 0).then_some((major, minor))
}

/// Whether each CRD is installed, with every field that Skiff stores.
pub async fn check_crds(client: &Client) -> Vec<Check> {
    join_all(api::crds().into_iter().map(|(_, ours)| check_crd(client, ours))).await
}

async fn check_crd(client: &Client, ours: Value) -> Check {
    let name = ours["metadata"]["name"].as_str().unwrap_or_default();
    let call = Call::get(format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}"));
    match client.send::<Value>(call).await.map(|installed| api::missing_fields(&installed, &ours)) {
        Ok(missing) if missing.is_empty() => Topic::Crds.ok(format!("{name} has every field")),
        Ok(missing) => Topic::Crds.failed(format!("{name} lacks {}", list(missing, 5)), CRD_REMEDY),
        Err(error) if error.is_not_found() => Topic::Crds.failed(format!("{name} is not installed"), CRD_REMEDY),
        Err(error) => Topic::Crds.unreadable(name, &error),
    }
}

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
    fn versions_are_compared_as_numbers_however_they_are_written() {
        for (version, wanted) in [
            (json!({"major": "1", "minor": "24+"}), Status::Ok),
            (json!({"major": "1", "minor": "9"}), Status::Failed),
            (json!({"major": "", "minor": "", "gitVersion": "v1.23.17+k3s1"}), Status::Failed),
            (json!({"gitVersion": "v1.100.0"}), Status::Ok),
            (json!({"gitVersion": "v0.0.0-master"}), Status::Warning),
            (json!([]), Status::Warning),
        ] {
            assert_eq!(judge_version(&version).status, wanted, "{version}");
        }
    }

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
