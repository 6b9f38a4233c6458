//! Reading an app, its objects and what the controller did to them.

use serde_json::Value;

use super::Scenario;
use crate::{Request, items, text};

impl Scenario {
    /// The Application; null if there is none.
    #[track_caller]
    pub fn app(&self) -> Value {
        self.api.get("Application", &self.home, &self.name).unwrap_or_default()
    }

    /// The app's `status`.
    #[track_caller]
    pub fn status(&self) -> Value {
        self.app()["status"].clone()
    }

    /// The app's `status.operationState`.
    #[track_caller]
    pub fn operation(&self) -> Value {
        self.status()["operationState"].clone()
    }

    /// The message of a condition, if the app has it.
    #[track_caller]
    pub fn condition(&self, kind: &str) -> Option<String> {
        let status = self.status();
        let condition = items(&status["conditions"]).iter().find(|condition| condition["type"] == kind)?;
        Some(text(&condition["message"]).to_owned())
    }

    /// An object's row in `status.resources`; null if it has none.
    #[track_caller]
    pub fn resource(&self, kind: &str, name: &str) -> Value {
        row(&self.status()["resources"], kind, name)
    }

    /// The rows of the last sync's result.
    #[track_caller]
    pub fn results(&self) -> Vec<Value> {
        items(&self.operation()["syncResult"]["resources"]).to_vec()
    }

    /// An object's first row in the last sync's result; null if it has none.
    #[track_caller]
    pub fn result(&self, kind: &str, name: &str) -> Value {
        row(&self.operation()["syncResult"]["resources"], kind, name)
    }

    /// The revisions in the app's history, oldest first.
    #[track_caller]
    pub fn history(&self) -> Vec<String> {
        items(&self.status()["history"]).iter().map(|entry| text(&entry["revision"]).to_owned()).collect()
    }

    /// The Events about the app.
    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        let mut events = self.api.list("Event", &self.home);
        events.retain(|event| event["involvedObject"]["name"] == self.name);
        events
    }

    /// An object in the destination namespace; null if there is none.
    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Value {
        self.destination.get(kind, &self.name, name).unwrap_or_default()
    }

    /// Whether an object exists in the destination namespace.
    #[track_caller]
    pub fn exists(&self, kind: &str, name: &str) -> bool {
        !self.get(kind, name).is_null()
    }

    /// The controller's requests about the destination namespace and about objects whose name contains the
    /// scenario's, the Application among them, oldest first.
    #[track_caller]
    pub fn requests(&self) -> Vec<Request> {
        let mut requests = self.controller.requests_after(self.audit_start);
        requests.retain(|request| request.namespace == self.name || request.name.contains(&self.name));
        requests
    }

    /// Those of [`requests`](Self::requests) that wrote or deleted something outside the Application's namespace.
    #[track_caller]
    pub fn writes(&self) -> Vec<Request> {
        let mut requests = self.requests();
        requests.retain(|request| request.is_write() && request.namespace != self.home);
        requests
    }

    /// Names, in the order in which the controller first created or changed each.
    #[track_caller]
    pub fn written(&self) -> Vec<String> {
        first_mentions(self.writes().into_iter().filter(|request| request.verb != "delete"))
    }

    /// Names, in the order in which the controller first deleted each.
    #[track_caller]
    pub fn deleted(&self) -> Vec<String> {
        first_mentions(self.writes().into_iter().filter(|request| request.verb == "delete"))
    }
}

fn row(rows: &Value, kind: &str, name: &str) -> Value {
    items(rows).iter().find(|row| row["kind"] == kind && row["name"] == name).cloned().unwrap_or_default()
}

fn first_mentions(requests: impl Iterator<Item = Request>) -> Vec<String> {
    let mut names = Vec::new();
    for request in requests {
        if !names.contains(&request.name) {
            names.push(request.name);
        }
    }
    names
}
