//! Asking for deletions, holding them up and watching them.

use jiff::Timestamp;
use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::Manifest;

/// The finalizer that makes an app's objects go with it.
pub const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

/// The annotation with which a person approves deletions.
pub const DELETION_APPROVED: &str = "argocd.argoproj.io/deletion-approved";

/// The patch that makes `name` an object's only finalizer.
pub fn finalizer(name: &str) -> Value {
    json!({"metadata": {"finalizers": [name]}})
}

/// Adds the cascade to the app's finalizers, and deletes the app.
#[track_caller]
pub fn delete_with_cascade(app: &Scenario) {
    let mut finalizers = app.app()["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
    finalizers.push(CASCADE.into());
    app.edit(json!({"metadata": {"finalizers": finalizers}}));
    app.delete_app();
}

/// Approves the deletions that the app has asked for so far.
#[track_caller]
pub fn approve_deletions(app: &Scenario) {
    let now = Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    app.edit(json!({}).annotate(DELETION_APPROVED, &now));
}

/// Gives a ConfigMap a finalizer, so that a delete leaves it terminating.
#[track_caller]
pub fn pin(app: &Scenario, name: &str) {
    app.patch("ConfigMap", name, json!({"metadata": {"finalizers": ["example.com/pin"]}}));
}

/// Lets a pinned ConfigMap go.
#[track_caller]
pub fn unpin(app: &Scenario, name: &str) {
    app.patch("ConfigMap", name, json!({"metadata": {"finalizers": null}}));
}

/// Waits until a pinned ConfigMap has been sent its delete.
#[track_caller]
pub fn wait_terminating(app: &Scenario, name: &str) {
    app.eventually(&format!("{name} is being deleted"), || app.deleted().iter().any(|deleted| deleted == name));
}

/// Waits until the Application is gone.
#[track_caller]
pub fn wait_app_gone(app: &Scenario) {
    app.eventually("the Application is gone", || app.app().is_null());
}

/// The options that the first delete of `name` carried.
#[track_caller]
pub fn delete_options(app: &Scenario, name: &str) -> Value {
    let delete = app.writes().into_iter().find(|write| write.verb == "delete" && write.name == name);
    delete.expect("a delete was sent").delete_options
}
