//! Pod logs. The API server asks a pod's node for them, so a node stands on loopback and answers with what tests set.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::Api;
use crate::http::{Request, Response, Server};
use crate::manifests::{Manifest, object};
use crate::tls::Identity;

const NODE: &str = "stand-in";

/// By `namespace/pod`. No two scenarios share a namespace, so one server does for all clusters.
static LOGS: LazyLock<Mutex<HashMap<String, String>>> = LazyLock::new(Mutex::default);
static SERVER: LazyLock<Result<Server>> =
    LazyLock::new(|| Server::start(Some(Identity::generate()?.server_config()?), |request| Some(answer(request))));

/// Gives all containers of the pod this log, and puts the pod on the node that serves it. An empty log cannot be read.
pub(crate) fn set(api: &Api, namespace: &str, pod: &str, log: &str) -> Result<()> {
    LOGS.lock().insert(format!("{namespace}/{pod}"), log.to_owned());
    create_once(api, "/api/v1/nodes", &node()?)?;
    let binding = object("v1", "Binding", pod).merge(json!({"target": {"kind": "Node", "name": NODE}}));
    create_once(api, &format!("/api/v1/namespaces/{namespace}/pods/{pod}/binding"), &binding)
}

/// Its taint keeps DaemonSets away.
fn node() -> Result<Value> {
    let server = SERVER.as_ref().map_err(|error| anyhow!("serving pod logs: {error:#}"))?;
    let port: u16 = server.url().rsplit(':').next().unwrap_or_default().parse()?;
    Ok(object("v1", "Node", NODE).merge(json!({
        "spec": {"taints": [{"key": NODE, "effect": "NoSchedule"}]},
        "status": {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": port}},
        },
    })))
}

fn create_once(api: &Api, path: &str, object: &Value) -> Result<()> {
    let reply = api.send("POST", path, Some(("application/json", object)))?;
    if reply.code == 409 { Ok(()) } else { reply.accepted().map(drop) }
}

fn answer(request: &Request) -> Response {
    let pod = request.path.strip_prefix("/containerLogs/").and_then(|rest| rest.rsplit_once('/'));
    match pod.and_then(|(pod, _container)| LOGS.lock().get(pod).cloned()).filter(|log| !log.is_empty()) {
        Some(log) => Response::new(200, cut(&log, &request.query)).with_header("Content-Type: text/plain"),
        None => Response::new(404, "no log was set for this pod"),
    }
}

/// As the kubelet does: the last lines, and of those the first bytes.
fn cut(log: &str, query: &str) -> Vec<u8> {
    let limit = |name: &str| {
        query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok()).unwrap_or(usize::MAX)
    };
    let skipped = log.lines().count().saturating_sub(limit("tailLines="));
    log.split_inclusive('\n').skip(skipped).flat_map(str::bytes).take(limit("limitBytes=")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_cut_from_the_start_and_bytes_from_the_end() {
        assert_eq!(cut("a\nb\nc\n", ""), b"a\nb\nc\n");
        assert_eq!(cut("a\nb\nc\n", "limitBytes=3&tailLines=2"), b"b\nc");
    }
}
