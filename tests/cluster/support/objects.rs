//! Reading live objects, and changing them behind the app's back.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map};

/// The annotation that names an object's app.
pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";

/// The UID of an object, which must exist.
#[track_caller]
pub fn uid(app: &Scenario, kind: &str, name: &str) -> String {
    app.get(kind, name)["metadata"]["uid"].as_str().expect("the object exists").to_owned()
}

/// The version of the live ConfigMap `settings`.
#[track_caller]
pub fn live_version(app: &Scenario) -> Value {
    app.get("ConfigMap", "settings")["data"]["version"].clone()
}

/// Edits a ConfigMap by hand, as the field manager `tester`.
#[track_caller]
pub fn drift(app: &Scenario, name: &str) {
    app.patch("ConfigMap", name, json!({"data": {"key": "drifted"}}));
}

/// Waits until the edit that [`drift`] made is undone, and that sync is over.
#[track_caller]
pub fn wait_healed(app: &Scenario, name: &str) {
    app.eventually(&format!("{name} is healed"), || app.get("ConfigMap", name)["data"]["key"] == "value");
    app.wait_idle();
}

/// A ConfigMap with the tracking id of the live ConfigMap `original`, as a replicator would make it.
#[track_caller]
pub fn copy_of(app: &Scenario, original: &str, name: &str) -> Value {
    let original = app.get("ConfigMap", original);
    config_map(name).annotate(TRACKING_ID, original["metadata"]["annotations"][TRACKING_ID].as_str().unwrap())
}

/// The patch that makes an object a dependent of the live ConfigMap `owner`.
#[track_caller]
pub fn owned_by(app: &Scenario, owner: &str) -> Value {
    let reference =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": owner, "uid": uid(app, "ConfigMap", owner)});
    json!({"metadata": {"ownerReferences": [reference]}})
}
