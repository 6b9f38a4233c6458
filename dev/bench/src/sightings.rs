//! The few fields that the benchmark reads of watched objects. Skipping the rest keeps its own CPU time small.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// An object that a [`Mirror`](crate::mirror::Mirror) can hold.
pub trait Sighting: DeserializeOwned + Clone + std::fmt::Debug + Send + 'static {
    /// The path that lists them, up to where further query parameters can follow.
    const COLLECTION: &str;

    fn metadata(&self) -> &Metadata;

    /// The name of the app that it belongs to.
    fn app(&self) -> &str;
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    name: String,
    namespace: String,
    pub resource_version: String,
}

/// An Application.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct App {
    metadata: Metadata,
    operation: Option<IgnoredAny>,
    status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    sync: Comparison,
    health: Health,
    operation_state: OperationState,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Comparison {
    status: String,
    revision: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Health {
    status: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct OperationState {
    phase: String,
}

impl App {
    /// Synced and Healthy, with its last sync a success and no other asked for.
    pub fn is_settled(&self) -> bool {
        let Status { sync, health, operation_state } = &self.status;
        [&sync.status, &health.status, &operation_state.phase] == ["Synced", "Healthy", "Succeeded"]
            && self.operation.is_none()
    }

    pub fn is_settled_at(&self, revision: &str) -> bool {
        self.is_settled() && self.status.sync.revision == revision
    }
}

impl Sighting for App {
    const COLLECTION: &str = "/apis/argoproj.io/v1alpha1/applications?";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn app(&self) -> &str {
        &self.metadata.name
    }
}

/// The ConfigMap of an app that commits and drift change.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    metadata: Metadata,
    data: Data,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Data {
    version: String,
}

impl Settings {
    pub fn version(&self) -> &str {
        &self.data.version
    }
}

impl Sighting for Settings {
    const COLLECTION: &str = "/api/v1/configmaps?fieldSelector=metadata.name%3Dsettings&";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn app(&self) -> &str {
        &self.metadata.namespace
    }
}

/// The Secret in which a chart of the home lab keeps what it generates.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Password {
    metadata: Metadata,
    pub data: BTreeMap<String, String>,
}

impl Sighting for Password {
    const COLLECTION: &str = "/api/v1/secrets?fieldSelector=metadata.name%3Dadmin&";

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn app(&self) -> &str {
        &self.metadata.namespace
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skiff_harness::manifests::Manifest;

    use super::*;

    #[test]
    fn an_app_is_settled_only_when_nothing_is_left_to_do() {
        let done = json!({"status": {
            "sync": {"status": "Synced", "revision": "abc"},
            "health": {"status": "Healthy"},
            "operationState": {"phase": "Succeeded"},
        }});
        let settled = |change| serde_json::from_value::<App>(done.clone().merge(change)).unwrap().is_settled_at("abc");
        assert!(settled(json!({})));
        for change in [
            json!({"status": null}),
            json!({"operation": {"sync": {}}}),
            json!({"status": {"sync": {"revision": "older"}}}),
            json!({"status": {"sync": {"status": "OutOfSync"}}}),
            json!({"status": {"health": {"status": "Progressing"}}}),
            json!({"status": {"operationState": {"phase": "Running"}}}),
        ] {
            assert!(!settled(change.clone()), "{change}");
        }
    }
}
