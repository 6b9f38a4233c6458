//! An app's live objects and what they own, once or as a stream.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::watch::Receiver;
use tokio::time::{sleep, timeout};

use super::watching::recheck;
use crate::api::Application;
use crate::explain::report::ObjectRef;
use crate::explain::tree::Node;
use crate::manifest::json::text;
use crate::server::argo::catalog::without_empty;
use crate::server::argo::{Call, Reply, Status};
use crate::service::Inspection;

/// No pod is watched, so a stream reads them again this often.
const POLL: Duration = Duration::from_secs(5);
/// The least time between two reads.
const PAUSE: Duration = Duration::from_secs(1);

pub async fn resource_tree(call: Call) -> Result<Reply, Status> {
    let app = call.app().await?;
    Ok(Reply::One(message(&Inspection::of(&call.api.service).tree(call.who()?, &app, &[]).await?)))
}

pub async fn watch_resource_tree(call: Call) -> Result<Reply, Status> {
    let news = call.api.service.app_changes(call.who()?)?;
    let app = call.app().await?;
    let nodes = Inspection::of(&call.api.service).tree(call.who()?, &app, &[]).await?;
    let first = stream::iter([Ok(message(&nodes))]);
    let follower = Follower { call, news, app, nodes };
    let later = stream::try_unfold(follower, |mut it| async move { it.next().await.map(|tree| Some((tree, it))) });
    Ok(Reply::Stream(first.chain(later).boxed()))
}

/// The tree as it was last read, and the copy of the app that it was read for.
struct Follower {
    call: Call,
    news: Receiver<()>,
    app: Arc<Application>,
    nodes: Vec<Node>,
}

impl Follower {
    async fn next(&mut self) -> Result<Value, Status> {
        let sent = message(&self.nodes);
        loop {
            sleep(PAUSE).await;
            let _ = timeout(POLL - PAUSE, self.app_changed()).await;
            recheck(&mut self.call).await?;
            let app = self.call.app().await?;
            if !Arc::ptr_eq(&app, &self.app) {
                self.nodes.clear();
            }
            self.nodes = Inspection::of(&self.call.api.service).tree(self.call.who()?, &app, &self.nodes).await?;
            self.app = app;
            let tree = message(&self.nodes);
            if tree != sent {
                return Ok(tree);
            }
        }
    }

    async fn app_changed(&mut self) {
        while self.news.changed().await.is_ok() {
            if !self.call.app().await.is_ok_and(|app| Arc::ptr_eq(&app, &self.app)) {
                return;
            }
        }
    }
}

fn message(nodes: &[Node]) -> Value {
    without_empty(json!({"nodes": Vec::from_iter(nodes.iter().filter(|it| it.exists()).map(node))}))
}

fn node(node: &Node) -> Value {
    let ObjectRef { group, kind, namespace, name } = &node.object;
    let parent = |owner: &Value| {
        let api_version = text(owner, "/apiVersion");
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        without_empty(json!({
            "group": group, "version": version, "kind": owner["kind"],
            "namespace": namespace, "name": owner["name"], "uid": owner["uid"],
        }))
    };
    let health = node.health.map(|status| without_empty(json!({"status": status, "message": node.message})));
    let info = (!node.info.is_empty()).then(|| json!([{"name": "Status", "value": node.info}]));
    without_empty(json!({
        "group": group, "version": node.version, "kind": kind, "namespace": namespace, "name": name, "uid": node.uid,
        "parentRefs": Vec::from_iter(node.owners.iter().map(parent)),
        "health": health, "info": info, "images": node.images, "createdAt": node.created_at,
    }))
}
