//! Manifests, and parts of an app's spec.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, object, pod, pvc};

/// The ConfigMap `settings`, at a version.
pub fn settings(version: &str) -> Value {
    config_map("settings").data("version", version)
}

/// The Deployment `web`, with `fields` merged into its container.
pub fn web_with(fields: Value) -> Value {
    let container = json!({"name": "main", "image": "ok"}).merge(fields);
    deployment("web").spec(json!({"template": {"spec": {"containers": [container]}}}))
}

/// The kind of a claim.
pub const CLAIM: &str = "PersistentVolumeClaim";

/// The StatefulSet `db`, with Force, whose claim `data-db-0` goes with it.
pub fn database(size: &str) -> Value {
    let claim = pvc("data").spec(json!({"resources": {"requests": {"storage": size}}}));
    let (pods, claim) =
        (deployment("db")["spec"].clone(), json!({"metadata": {"name": "data"}, "spec": claim["spec"]}));
    let storage =
        json!({"volumeClaimTemplates": [claim], "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}});
    object("apps/v1", "StatefulSet", "db").spec(pods).spec(storage).sync_options("Force=true")
}

/// Declares the controller's own API server as the cluster `edge`.
#[track_caller]
pub fn present_as_edge(app: &Scenario, server: &str, (certificate, key): &(String, String)) {
    let tls = json!({
        "serverName": "localhost",
        "caData": BASE64_STANDARD.encode(app.controller.plane.authority()),
        "certData": BASE64_STANDARD.encode(certificate),
        "keyData": BASE64_STANDARD.encode(key),
    });
    let keys = json!({"name": "edge", "server": server, "config": json!({"tlsClientConfig": tls}).to_string()});
    let secret = object("v1", "Secret", "edge").label("argocd.argoproj.io/secret-type", "cluster");
    app.declare(&secret.merge(json!({"stringData": keys})));
}

/// A Pod that holds up later waves until the test releases it.
pub fn held_pod(name: &str) -> Value {
    pod(name).image("hold")
}

/// A ConfigMap that the API server refuses.
pub fn invalid_config_map(name: &str) -> Value {
    config_map(name).data("no spaces allowed", "value")
}

/// Takes the manifest's name away, and makes it the start of a generated one.
pub fn nameless(manifest: Value) -> Value {
    let prefix = format!("{}-", manifest["metadata"]["name"].as_str().unwrap());
    manifest.merge(json!({"metadata": {"name": null, "generateName": prefix}}))
}

/// The RoleBinding `access`, which gives a ClusterRole to a ServiceAccount.
pub fn binding(role: &str, namespace: &str, account: &str) -> Value {
    object("rbac.authorization.k8s.io/v1", "RoleBinding", "access").merge(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": account}],
    }))
}

/// The Application as a parent app declares it: automated, and making its own namespace.
pub fn child_manifest(child: &Scenario) -> Value {
    let policy = json!({"syncPolicy": {"automated": {}, "syncOptions": ["CreateNamespace=true"]}});
    child.application().in_namespace(&child.controller.namespace).spec(policy)
}

/// The part of a spec that allows `limit` retries, each after the same wait.
pub fn retries(limit: i32, wait: &str) -> Value {
    json!({"syncPolicy": {"retry": {"limit": limit, "backoff": {"duration": wait, "factor": 1}}}})
}
