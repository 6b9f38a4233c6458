//! What a user does to an app and to its objects.

use serde_json::{Value, json};

use super::Scenario;
use crate::kubelet::{self, Fate};
use crate::manifests::{Manifest, namespace};
use crate::{must, pod_logs, text};

const REFRESH: &str = "argocd.argoproj.io/refresh";

impl Scenario {
    /// Patches the Application.
    #[track_caller]
    pub fn edit(&self, patch: Value) {
        self.api.patch("Application", &self.home, &self.name, patch);
    }

    /// Deletes the Application, without waiting for it to go.
    #[track_caller]
    pub fn delete_app(&self) {
        self.api.delete("Application", &self.home, &self.name);
    }

    /// Asks for a refresh, and waits until the controller has done it.
    #[track_caller]
    pub fn refresh(&self) {
        self.refresh_as("normal");
    }

    /// Likewise, for a hard refresh.
    #[track_caller]
    pub fn hard_refresh(&self) {
        self.refresh_as("hard");
    }

    /// Lets the controller do all that it is going to do, so that a test can show what it did not do.
    /// For an app whose sync is held, use [`refresh`](Self::refresh).
    #[track_caller]
    pub fn settle(&self) {
        // The second refresh can only follow all that the first one's pass wrote, such as a new operation.
        self.refresh();
        self.refresh();
        self.wait_idle();
    }

    /// Asks for a sync as Argo CD's CLI does: the spec's options and retry go into the operation.
    /// `request` is merged into `operation.sync`.
    #[track_caller]
    pub fn start_sync(&self, request: Value) {
        let policy = &self.app()["spec"]["syncPolicy"];
        let sync = json!({"syncOptions": policy["syncOptions"]}).merge(request);
        let operation = json!({"initiatedBy": {"username": "tester"}, "retry": policy["retry"], "sync": sync});
        self.edit(json!({"operation": operation, "status": {"operationState": null}}));
    }

    /// Runs a manual sync to its end, and returns its phase.
    #[track_caller]
    pub fn sync(&self) -> String {
        self.sync_with(json!({}))
    }

    /// Likewise, with a request such as `{"prune": true}`.
    #[track_caller]
    pub fn sync_with(&self, request: Value) -> String {
        self.start_sync(request);
        self.finish_sync()
    }

    /// Asks for the running sync to be ended.
    #[track_caller]
    pub fn terminate_sync(&self) {
        self.edit(json!({"status": {"operationState": {"phase": "Terminating"}}}));
    }

    /// Applies an object by hand in the destination namespace, which is made if need be.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        self.destination.apply("", &namespace(&self.name));
        self.destination.apply(&self.name, object)
    }

    /// Patches an object in the destination namespace.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        self.destination.patch(kind, &self.name, name, patch)
    }

    /// Deletes an object in the destination namespace.
    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        self.destination.delete(kind, &self.name, name);
    }

    /// Waits for a held pod of the workload `name`, and lets it become ready or succeed.
    #[track_caller]
    pub fn release(&self, name: &str) {
        kubelet::release(&self.destination, &self.name, name, Fate::Succeed);
    }

    /// Waits for a held pod of the workload `name`, and fails it.
    #[track_caller]
    pub fn release_failing(&self, name: &str) {
        kubelet::release(&self.destination, &self.name, name, Fate::Fail);
    }

    /// Waits for the pod `name`, or for one of the workload `name`, and returns the pod's own name.
    #[track_caller]
    pub fn wait_pod(&self, name: &str) -> String {
        self.eventually(&format!("{name} has a pod"), || {
            let pods = self.destination.list("Pod", &self.name);
            let mut all = pods.iter().map(|pod| &pod["metadata"]).filter(|it| it["deletionTimestamp"].is_null());
            all.find(|it| it["name"] == name || it["labels"]["app"] == name).map(|it| text(&it["name"]).to_owned())
        })
    }

    /// Waits for the pod `name`, or for one of the workload `name`, and gives its containers this log.
    #[track_caller]
    pub fn set_pod_log(&self, name: &str, log: &str) {
        must(pod_logs::set(&self.destination, &self.name, &self.wait_pod(name), log));
    }

    /// Waits for a held pod likewise, and merges `status` into its status.
    #[track_caller]
    pub fn set_pod_status(&self, name: &str, status: Value) {
        self.patch("Pod", &format!("{}/status", self.wait_pod(name)), json!({"status": status}));
    }

    #[track_caller]
    fn refresh_as(&self, depth: &str) {
        self.edit(json!({}).annotate(REFRESH, depth));
        self.eventually("the refresh is done", || self.app()["metadata"]["annotations"][REFRESH].is_null());
    }
}
