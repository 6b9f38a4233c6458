//! Waiting for an app to reach a state.

use serde_json::Value;

use super::Scenario;
use crate::{Outcome, eventually, text};

impl Scenario {
    /// Repeats `check` until it returns `true` or `Some`. Fails at a deadline, or at once if the controller dies.
    #[track_caller]
    pub fn eventually<O: Outcome>(&self, what: &str, mut check: impl FnMut() -> O) -> O::Value {
        eventually(what, || {
            if let Some(status) = self.controller.exit_status() {
                panic!("the controller ended ({status}) before this: {what}");
            }
            check()
        })
    }

    /// Waits until the app is Synced at `revision` and Healthy, with no operation under way.
    #[track_caller]
    pub fn wait_deployed(&self, revision: &str) {
        self.eventually(&format!("the app is Synced at {revision}, Healthy and idle"), || {
            let app = self.app();
            is_synced_at(&app, revision) && app["status"]["health"]["status"] == "Healthy"
        });
    }

    /// Waits until the app is Synced at `revision`, whatever its health, with no operation under way.
    #[track_caller]
    pub fn wait_synced(&self, revision: &str) {
        self.eventually(&format!("the app is Synced at {revision} and idle"), || is_synced_at(&self.app(), revision));
    }

    /// Waits for a sync status, such as `OutOfSync`.
    #[track_caller]
    pub fn wait_sync_status(&self, wanted: &str) {
        self.eventually(&format!("the sync status is {wanted}"), || self.status()["sync"]["status"] == wanted);
    }

    /// Waits for a health status, such as `Degraded`.
    #[track_caller]
    pub fn wait_health(&self, wanted: &str) {
        self.eventually(&format!("the health is {wanted}"), || self.status()["health"]["status"] == wanted);
    }

    /// Waits for the operation to be in a phase, such as `Running`.
    #[track_caller]
    pub fn wait_phase(&self, wanted: &str) {
        self.eventually(&format!("the operation's phase is {wanted}"), || self.operation()["phase"] == wanted);
    }

    /// Waits for a condition, and returns its message.
    #[track_caller]
    pub fn wait_condition(&self, kind: &str) -> String {
        self.eventually(&format!("the app has the condition {kind}"), || self.condition(kind))
    }

    /// Waits until an object exists in the destination namespace, and returns it.
    #[track_caller]
    pub fn wait_object(&self, kind: &str, name: &str) -> Value {
        self.eventually(&format!("{kind} {name} exists"), || self.destination.get(kind, &self.name, name))
    }

    /// Waits until an object is gone from the destination namespace.
    #[track_caller]
    pub fn wait_gone(&self, kind: &str, name: &str) {
        self.eventually(&format!("{kind} {name} is gone"), || !self.exists(kind, name));
    }

    /// Waits until no operation is asked for or under way.
    #[track_caller]
    pub fn wait_idle(&self) {
        self.eventually("no operation is under way", || is_idle(&self.app()));
    }

    /// Waits until an operation has ended and no other is asked for, and returns its phase.
    #[track_caller]
    pub fn finish_sync(&self) -> String {
        self.eventually("the operation ends", || {
            let app = self.app();
            (is_idle(&app) && !phase(&app).is_empty()).then(|| phase(&app).to_owned())
        })
    }
}

fn phase(app: &Value) -> &str {
    text(&app["status"]["operationState"]["phase"])
}

fn is_idle(app: &Value) -> bool {
    app["operation"].is_null() && !matches!(phase(app), "Running" | "Terminating")
}

fn is_synced_at(app: &Value, revision: &str) -> bool {
    let sync = &app["status"]["sync"];
    sync["status"] == "Synced" && sync["revision"] == revision && is_idle(app)
}
