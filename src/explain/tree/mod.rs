//! An app's objects and what they own, down to pods.

pub(super) mod family;

use std::time::Duration;

use futures::future;
use serde::Serialize;
use serde_json::Value;

use self::family::Member;
use super::reader::Environment;
use super::reader::{Part, Reader};
use super::report::ObjectRef;
use crate::api::{Application, HealthStatus, ResourceStatus, SyncStatus};
use crate::base::Time;
use crate::health::{self, Check, container_statuses};
use crate::manifest::Object;
use crate::manifest::json::{items, text};
use crate::settings::Settings;
use crate::sync::summary;

/// After this, the tree is shown as far as it was read.
const TIMEOUT: Duration = Duration::from_secs(8);
const READS_AT_ONCE: usize = 8;

/// One object of the tree.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub object: ObjectRef,
    pub version: String,
    /// The index of its owner.
    pub parent: Option<usize>,
    pub sync: Option<SyncStatus>,
    pub health: Option<HealthStatus>,
    pub message: String,
    pub hook: bool,
    pub wave: i64,
    /// The source no longer declares it.
    pub prune: bool,
    /// Such as `1/1 ready, 3 restarts`.
    pub info: String,
    /// Of a pod. Its init containers come last, so that the first is the one to show.
    pub containers: Vec<String>,
    /// This and what follows is known only of the objects that were read: workloads, and what objects own.
    pub uid: Option<String>,
    pub created_at: Option<Time>,
    pub images: Vec<String>,
    /// Its `ownerReferences`.
    #[serde(skip)]
    pub owners: Vec<Value>,
}

/// The rows of the app's status, then what they own, parents first. The rows alone if the cluster cannot be read.
pub async fn tree(app: &Application, env: &Environment) -> Vec<Node> {
    let mut nodes: Vec<Node> = app.status.resources.iter().map(Node::of_row).collect();
    let Ok(reader) = Reader::new(app, env) else { return nodes };
    let root =
        |node: &Node| Member { object: node.object.clone(), version: node.version.clone(), parent: None, uid: None };
    let roots = nodes.iter().map(root).collect();
    let mut visit = |at: usize, member: &Member, object: Value| {
        if at == nodes.len() {
            nodes.push(Node::of_owned(member, &object, &env.settings));
        }
        if let Some(node) = nodes.get_mut(at) {
            node.describe(&object);
        }
    };
    let _ = tokio::time::timeout(TIMEOUT, family::descend(reader, roots, "", &mut visit)).await;
    nodes
}

/// Reads the metadata of the nodes that [`tree`] did not read, and marks those that do not exist as missing.
pub async fn identify(app: &Application, env: &Environment, nodes: &mut [Node]) {
    let Ok(reader) = Reader::new(app, env) else { return };
    let mut unread: Vec<&mut Node> = nodes.iter_mut().filter(|node| node.uid.is_none()).collect();
    let read_all = async {
        for batch in unread.chunks_mut(READS_AT_ONCE) {
            let mut reads = Vec::new();
            for node in batch {
                reads.push(node.identify(reader));
            }
            future::join_all(reads).await;
        }
    };
    let _ = tokio::time::timeout(TIMEOUT, read_all).await;
}

impl Node {
    /// An object that could not be read is taken to be as the app's status says.
    pub fn exists(&self) -> bool {
        self.uid.is_some() || self.health != Some(HealthStatus::Missing)
    }

    async fn identify(&mut self, reader: Reader<'_>) {
        match reader.get(&self.object, &self.version, Part::Metadata).await {
            Ok(Some(live)) => self.describe(&live),
            Ok(None) => self.health = Some(HealthStatus::Missing),
            Err(_) => {}
        }
    }

    fn of_row(row: &ResourceStatus) -> Self {
        let health = row.health.clone().unwrap_or_default();
        Self {
            object: (&row.key()).into(),
            version: row.version.clone(),
            sync: row.status,
            health: health.status,
            message: health.message,
            hook: row.hook,
            wave: row.sync_wave,
            prune: row.requires_pruning && !row.hook,
            ..Self::default()
        }
    }

    fn describe(&mut self, live: &Value) {
        (self.info, self.containers) = (info(live), containers(live));
        self.owners = items(live, "/metadata/ownerReferences").to_vec();
        self.uid = live["metadata"]["uid"].as_str().map(str::to_owned);
        self.created_at = text(live, "/metadata/creationTimestamp").parse().ok();
        self.images = Object::new(live).map(|object| summary::images(&object)).unwrap_or_default();
    }

    /// A kind that a user's script judges gets no health here.
    fn of_owned(member: &Member, object: &Value, settings: &Settings) -> Self {
        let health = Object::new(object).ok().and_then(|object| match health::check(&object, settings) {
            Check::Done(verdict) => verdict.ok().flatten(),
            Check::Script(_) => None,
        });
        Self {
            object: member.object.clone(),
            version: member.version.clone(),
            parent: member.parent,
            health: health.as_ref().map(|it| it.status),
            message: health.map(|it| it.message).unwrap_or_default(),
            ..Self::default()
        }
    }
}

fn containers(object: &Value) -> Vec<String> {
    let all = items(object, "/spec/containers").iter().chain(items(object, "/spec/initContainers"));
    all.map(|it| text(it, "/name").to_owned()).collect()
}

fn info(object: &Value) -> String {
    let number = |pointer: &str| object.pointer(pointer).and_then(Value::as_i64);
    let share = |part: &str, whole: &str| format!("{}/{}", number(part).unwrap_or(0), number(whole).unwrap_or(1));
    match text(object, "/kind") {
        "Pod" => pod_info(object),
        "Deployment" | "StatefulSet" | "ReplicaSet" => share("/status/readyReplicas", "/spec/replicas") + " ready",
        "DaemonSet" => share("/status/numberReady", "/status/desiredNumberScheduled") + " ready",
        "Job" => share("/status/succeeded", "/spec/completions") + " done",
        "CronJob" => text(object, "/spec/schedule").into(),
        _ => text(object, "/status/phase").into(),
    }
}

fn pod_info(pod: &Value) -> String {
    let (phase, main) = (text(pod, "/status/phase"), items(pod, "/status/containerStatuses"));
    if matches!(phase, "Succeeded" | "Failed") {
        return phase.into();
    }
    let ready = main.iter().filter(|it| it["ready"] == true).count();
    let mut parts = vec![format!("{ready}/{} ready", items(pod, "/spec/containers").len())];
    match container_statuses(pod).filter_map(|it| it["restartCount"].as_i64()).fold(0, i64::saturating_add) {
        0 => {}
        1 => parts.push("1 restart".into()),
        restarts => parts.push(format!("{restarts} restarts")),
    }
    parts.extend(container_statuses(pod).find_map(|it| it["state"]["waiting"]["reason"].as_str()).map(str::to_owned));
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_tells_its_readiness_its_restarts_and_what_it_waits_for() {
        let crashing = json!({"restartCount": 3, "state": {"waiting": {"reason": "CrashLoopBackOff"}}});
        let pod = json!({
            "kind": "Pod",
            "spec": {"initContainers": [{"name": "setup"}], "containers": [{"name": "a"}, {"name": "b"}]},
            "status": {"phase": "Running", "containerStatuses": [{"ready": true}, crashing]},
        });
        assert_eq!(info(&pod), "1/2 ready, 3 restarts, CrashLoopBackOff");
        assert_eq!(containers(&pod), ["a", "b", "setup"]);
        assert_eq!(info(&json!({"kind": "Deployment", "spec": {"replicas": 2}})), "0/2 ready");
    }

    #[test]
    fn a_hook_is_not_shown_as_a_leftover() {
        let row = ResourceStatus { hook: true, requires_pruning: true, ..ResourceStatus::default() };
        assert!(!Node::of_row(&row).prune);
    }

    #[test]
    fn a_node_that_was_read_has_its_uid_its_age_and_its_images() {
        let metadata = json!({"name": "web", "uid": "u1", "creationTimestamp": "2026-01-01T00:00:00Z"});
        let spec = json!({"containers": [{"name": "main", "image": "nginx:9"}]});
        let mut node = Node::default();
        node.describe(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}));
        let node = json!(node);
        assert_eq!(
            json!([node["uid"], node["createdAt"], node["images"]]),
            json!(["u1", "2026-01-01T00:00:00Z", ["nginx:9"]])
        );
    }
}
