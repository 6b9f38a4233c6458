use serde_json::{Value, json};

use super::{Outcome, States, merge};
use crate::base::mask::Masker;
use crate::diff::MANIFEST_MANAGER;
use crate::manifest::Key;
use crate::manifest::annotation::LAST_APPLIED;

fn object(kind: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a", "namespace": "b"}, "data": data})
}

fn states(masker: &Masker, manifest: &Value, actual: &Value, predicted: &Value) -> States {
    States::paired(masker, &Key::new("", "Any", "b", "a"), &Outcome { manifest, live: actual, actual, predicted })
}

/// What a client makes of one answer's live state and another's target.
fn merged(live: &States, target: &States) -> (Value, Value) {
    merge(serde_json::from_str(&live.normalized).unwrap(), &serde_json::from_str(&target.target).unwrap())
}

#[test]
fn the_clients_merge_gives_the_prediction() {
    let map = |data| object("ConfigMap", data);
    let manifest = map(json!({"size": "0.5"}));
    let actual = map(json!({"size": "500m", "dropped": "x", "foreign": "y"}));
    let predicted = map(json!({"size": "500m", "foreign": "y"}));
    let changed = states(&Masker::default(), &manifest, &actual, &predicted);
    assert_eq!(merged(&changed, &changed), (actual.clone(), predicted));
    assert!(changed.modified && !changed.target.contains("foreign"));

    let synced = states(&Masker::default(), &manifest, &actual, &actual);
    assert_eq!(merged(&synced, &synced), (actual.clone(), actual));
    assert!(!synced.modified);
}

#[test]
fn equal_values_of_a_secret_get_equal_masks_and_others_longer_ones() {
    let actual = object("Secret", json!({"a": "b25l", "b": "b25l", "c": "dHdv"}));
    let predicted = object("Secret", json!({"a": "b25l", "b": "bmV3", "c": "dHdv"}));
    let it = states(&Masker::default(), &predicted, &actual, &predicted);
    let (before, after) = merged(&it, &it);
    let run = |length| "+".repeat(length);
    assert_eq!(before["data"], json!({"a": run(8), "b": run(8), "c": run(12)}));
    assert_eq!(after["data"], json!({"a": run(8), "b": run(16), "c": run(12)}));
}

#[test]
fn a_copied_secret_is_masked_and_differs_only_if_it_changed() {
    let mut masker = Masker::default();
    ["first-s3cr3t", "second-s3cr3t"].into_iter().for_each(|value| masker.add(value));
    let [old, new] = ["use first-s3cr3t", "use second-s3cr3t"].map(|text| object("ConfigMap", json!({"note": text})));
    let (changed, reverted) = (states(&masker, &new, &old, &new), states(&masker, &old, &old, &old));
    assert!(!format!("{changed:?}").contains("s3cr3t"));
    let (before, after) = merged(&changed, &changed);
    assert_ne!(before, after);
    let (before, after) = merged(&changed, &reverted);
    assert_eq!(before, after);
}

#[test]
fn the_defaults_in_a_list_are_not_given_as_applied() {
    let pod = |container: Value| json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [container]}});
    let manifest = pod(json!({"name": "web", "image": "web:1"}));
    let actual = pod(json!({"name": "web", "image": "web:1", "imagePullPolicy": "IfNotPresent"}));
    let owned = json!({"f:spec": {"f:containers": {r#"k:{"name":"web"}"#: {".": {}, "f:name": {}, "f:image": {}}}}});
    let mut live = actual.clone();
    live["metadata"]["managedFields"] = json!([{"manager": MANIFEST_MANAGER, "operation": "Apply", "fieldsV1": owned}]);

    let outcome = Outcome { manifest: &manifest, live: &live, actual: &actual, predicted: &actual };
    let it = States::paired(&Masker::default(), &Key::new("", "Pod", "", "a"), &outcome);
    let normalized: Value = serde_json::from_str(&it.normalized).unwrap();
    let applied = normalized["metadata"]["annotations"][LAST_APPLIED].as_str().unwrap();
    assert_eq!(serde_json::from_str::<Value>(applied).unwrap()["spec"], manifest["spec"]);
    assert_eq!(merged(&it, &it), (actual.clone(), actual));
}
