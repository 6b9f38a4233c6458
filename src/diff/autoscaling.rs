//! Handing a workload's `replicas` over to an autoscaler.

use serde_json::Value;

use super::fields::FieldSet;
use super::takeover::{self, Past};
use crate::manifest::{Key, Object, json};

/// Whether an apply of `target` would take away the live `replicas`.
pub fn drops_replicas(live: &Value, target: &Value, past: Past) -> bool {
    live["spec"]["replicas"].is_number()
        && target["spec"]["replicas"].is_null()
        && !FieldSet::leaf(&["f:spec", "f:replicas"]).touching(&takeover::dropped(live, target, past)).is_empty()
}

/// The workload that this object scales, if it is an autoscaler.
pub fn scaled_by(scaler: &Object) -> Option<Key> {
    let key = scaler.key();
    let is_scaler = key.is("autoscaling", "HorizontalPodAutoscaler") || key.is("keda.sh", "ScaledObject");
    is_scaler.then(|| scale_target(&scaler.value(), key.namespace()))
}

/// KEDA's reference means a Deployment unless it says otherwise.
pub fn scale_target(scaler: &Value, namespace: &str) -> Key {
    let field = |name: &str, default| scaler["spec"]["scaleTargetRef"][name].as_str().unwrap_or(default);
    let group = field("apiVersion", "apps/v1").split_once('/').map_or("", |(group, _)| group);
    Key::new(group, field("kind", "Deployment"), namespace, json::text(scaler, "/spec/scaleTargetRef/name"))
}
