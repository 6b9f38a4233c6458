use serde_json::{Value, json};

use super::{Outcome, States, merge};
use crate::base::mask::Masker;
use crate::manifest::Key;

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
