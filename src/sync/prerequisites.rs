//! Objects that cannot become healthy before a later wave has run. No wave waits for them.

use std::collections::HashMap;

use serde_json::Value;

use super::plan::{Action, Slot, Task};
use crate::diff::autoscaling;
use crate::manifest::{Key, Object, json};

/// In a pod's spec: a field, the field in it that holds a name, and the kind that is named.
const REFERENCES: [(&str, &str, &str); 7] = [
    ("persistentVolumeClaim", "claimName", "PersistentVolumeClaim"),
    ("secret", "secretName", "Secret"),
    ("secretRef", "name", "Secret"),
    ("secretKeyRef", "name", "Secret"),
    ("configMap", "name", "ConfigMap"),
    ("configMapRef", "name", "ConfigMap"),
    ("configMapKeyRef", "name", "ConfigMap"),
];

/// Those of `running` that need an object which does not exist, and which a later wave creates.
pub fn awaiting_later_waves<'a>(running: &[&'a Task], tasks: &[Task]) -> Vec<&'a Key> {
    let created = tasks.iter().filter(|task| task.action == Action::Apply && task.live.is_none());
    let slots: HashMap<&Key, Slot> = created.map(|task| (task.key(), task.slot)).collect();
    let is_blocked =
        |task: &&&Task| needs(&task.object).iter().any(|key| slots.get(key).is_some_and(|it| *it > task.slot));
    running.iter().filter(is_blocked).map(|task| task.key()).collect()
}

/// The storage class of a claim that has no volume, and no node chosen for one.
pub fn class_of_unbound_claim(live: &Object) -> Option<Key> {
    let claim = live.key().is("", "PersistentVolumeClaim").then(|| live.value())?;
    let is_placed = claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string();
    (!is_placed && claim["status"]["phase"] == "Pending").then(|| storage_class(&claim))
}

fn storage_class(claim: &Value) -> Key {
    Key::new("storage.k8s.io", "StorageClass", "", json::text(claim, "/spec/storageClassName"))
}

fn needs(object: &Object) -> Vec<Key> {
    let (key, value) = (object.key(), object.value());
    let named = |kind, namespace, pointer| Key::new("", kind, namespace, json::text(&value, pointer));
    let pod = match key.kind() {
        "PersistentVolumeClaim" => {
            return vec![storage_class(&value), named("PersistentVolume", "", "/spec/volumeName")];
        }
        "APIService" => {
            return vec![named("Service", json::text(&value, "/spec/service/namespace"), "/spec/service/name")];
        }
        "Deployment" | "StatefulSet" | "DaemonSet" => &value["spec"]["template"]["spec"],
        _ => return Vec::from_iter(autoscaling::scaled_by(object)),
    };
    let mut keys = vec![named("ServiceAccount", key.namespace(), "/spec/template/spec/serviceAccountName")];
    collect_references(pod, key.namespace(), &mut keys);
    keys
}

fn collect_references(value: &Value, namespace: &str, keys: &mut Vec<Key>) {
    for (field, name, kind) in REFERENCES.iter().filter(|(field, ..)| value[field]["optional"] != true) {
        keys.extend(value[field][name].as_str().map(|name| Key::new("", kind, namespace, name)));
    }
    match value {
        Value::Object(map) => map.values().for_each(|inner| collect_references(inner, namespace, keys)),
        Value::Array(items) => items.iter().for_each(|inner| collect_references(inner, namespace, keys)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::SyncRequest;
    use crate::manifest::sample::{object, patched};
    use crate::sync::plan::tests::plan;

    #[test]
    fn a_workload_is_not_awaited_only_if_it_needs_what_a_later_wave_has_yet_to_create() {
        let is_spared = |wave, optional: bool, exists: bool| {
            let container = json!({"envFrom": [{"secretRef": {"name": "key", "optional": optional}}]});
            let web = patched(
                &object("Deployment", "web", &[]),
                json!({"spec": {"template": {"spec": {"containers": [container]}}}}),
            );
            let manifests = [web, object("Secret", "key", &[("sync-wave", wave)])];
            let tasks = plan(&SyncRequest::default(), &manifests, &manifests[..1 + usize::from(exists)]);
            !awaiting_later_waves(&Vec::from_iter(&tasks), &tasks).is_empty()
        };
        assert!(is_spared("1", false, false));
        assert!(!is_spared("0", false, false) && !is_spared("1", true, false) && !is_spared("1", false, true));
    }
}
