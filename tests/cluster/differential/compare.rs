//! Comparing an object with its twin, and with its manifest.
//!
//! A pointer here names an item of a keyed list by its key, not by its index: `/spec/ports/80/name`.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};
use skiff_harness::manifests::Manifest;

use super::paths::plain;
use crate::support::TRACKING_ID;

/// Where `kubectl apply` records its last manifest.
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Each keyed list, with a field that its items are known by. kubectl knows a port by its number alone.
const KEYS: [(&str, &str); 8] = [
    ("backends", "name"),
    ("containers", "name"),
    ("env", "name"),
    ("hostAliases", "ip"),
    ("ports", "containerPort"),
    ("ports", "port"),
    ("volumeMounts", "mountPath"),
    ("volumes", "name"),
];

/// A place where two values differ. A null stands for a missing value.
pub struct Difference {
    pub pointer: String,
    pub expected: Value,
    pub found: Value,
}

/// A live object without its status, its bookkeeping and what the API server allocated.
pub fn content(live: &Value) -> Value {
    let marks = json!({LAST_APPLIED: null, TRACKING_ID: null, "deployment.kubernetes.io/revision": null});
    let mut content = without_nulls(live).merge(json!({
        "status": null,
        "metadata": {
            "annotations": marks,
            "creationTimestamp": null,
            "generation": null,
            "managedFields": null,
            "namespace": null,
            "resourceVersion": null,
            "uid": null,
        },
    }));
    if content["metadata"]["annotations"] == json!({}) {
        content = content.merge(json!({"metadata": {"annotations": null}}));
    }
    if content["kind"] == "Service" {
        let ports = items(&content["spec"]["ports"]).iter().map(|port| port.clone().merge(json!({"nodePort": null})));
        let ports: Value = ports.collect();
        content = content.spec(json!({"clusterIP": null, "clusterIPs": null, "ports": ports}));
    }
    content
}

/// A manifest as the API server would store it, but for defaults.
pub fn as_stored(manifest: &Value) -> Value {
    let mut stored = without_nulls(manifest).merge(json!({"stringData": null}));
    for (key, text) in manifest["stringData"].as_object().into_iter().flatten() {
        stored["data"][key] = BASE64_STANDARD.encode(plain(text)).into();
    }
    stored
}

pub fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let set = fields.iter().filter(|(_, field)| !field.is_null());
            set.map(|(name, field)| (name.clone(), without_nulls(field))).collect()
        }
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        other => other.clone(),
    }
}

/// Whether a path or a pointer ends at a keyed list.
pub fn is_keyed(path: &str) -> bool {
    KEYS.iter().any(|(list, _)| *list == last_step(path))
}

/// Turns each keyed list into a map, so that pointers by key lead into it and its order does not count.
pub fn by_key(object: &Value) -> Value {
    fn convert(name: &str, value: &Value) -> Value {
        match value {
            Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), convert(name, field))).collect(),
            Value::Array(items) if is_keyed(name) => {
                items.iter().map(|item| (key_of(name, item), convert("", item))).collect()
            }
            other => other.clone(),
        }
    }
    convert("", object)
}

/// The pointers of the lists in which two items have one key.
pub fn repeated_lists(manifest: &Value) -> Vec<String> {
    fn search(pointer: &str, value: &Value) -> Vec<String> {
        match value {
            Value::Object(fields) => fields.iter().flat_map(|(name, it)| search(&child(pointer, name), it)).collect(),
            Value::Array(items) if is_keyed(pointer) && last_of_each(pointer, items).len() < items.len() => {
                vec![pointer.to_owned()]
            }
            Value::Array(items) if is_keyed(pointer) => {
                items.iter().flat_map(|item| search(&child(pointer, &key_of(pointer, item)), item)).collect()
            }
            _ => Vec::new(),
        }
    }
    search("", manifest)
}

/// The innermost places where the contents of two objects differ.
pub fn differences(expected: &Value, found: &Value) -> Vec<Difference> {
    fn search(pointer: &str, expected: &Value, found: &Value) -> Vec<Difference> {
        if expected == found {
            return Vec::new();
        }
        let names: BTreeSet<_> =
            [expected, found].into_iter().filter_map(Value::as_object).flat_map(Map::keys).collect();
        if names.is_empty() {
            return vec![difference(pointer, expected, found)];
        }
        names.into_iter().flat_map(|name| search(&child(pointer, name), &expected[name], &found[name])).collect()
    }
    search("", &by_key(expected), &by_key(found))
}

/// Where an object does not hold what its manifest says. A keyed list must have the manifest's items in the
/// manifest's order, and none that only the manifest `applied` before it had.
pub fn unmet(manifest: &Value, applied: &Value, content: &Value) -> Vec<Difference> {
    unmet_at("", &as_stored(manifest), applied, content)
}

fn unmet_at(pointer: &str, said: &Value, applied: &Value, live: &Value) -> Vec<Difference> {
    // The API server leaves most zero values out.
    let is_omitted = live.is_null() && [json!(0), json!("")].contains(said);
    match said {
        Value::Object(fields) => {
            let earlier_lists = applied.as_object().into_iter().flat_map(Map::keys).filter(|name| is_keyed(name));
            let names: BTreeSet<_> = fields.keys().chain(earlier_lists).collect();
            let within = |name: &String| unmet_at(&child(pointer, name), &said[name], &applied[name], &live[name]);
            names.into_iter().flat_map(within).collect()
        }
        _ if is_keyed(pointer) => unmet_in_keyed_list(pointer, said, applied, live),
        Value::Array(wanted) if wanted.len() == items(live).len() => {
            let holds = |(said, live): (&Value, &Value)| unmet_at("", said, &Value::Null, live).is_empty();
            if wanted.iter().zip(items(live)).all(holds) { Vec::new() } else { vec![difference(pointer, said, live)] }
        }
        _ if said == live || is_omitted => Vec::new(),
        _ => vec![difference(pointer, said, live)],
    }
}

fn unmet_in_keyed_list(pointer: &str, said: &Value, applied: &Value, live: &Value) -> Vec<Difference> {
    let key = |item: &Value| key_of(pointer, item);
    let in_force = |list| match last_step(pointer) {
        // A container sees only the last variable of a name.
        "env" => last_of_each(pointer, items(list)),
        _ => items(list).iter().collect(),
    };
    let declared: BTreeSet<_> = items(said).iter().chain(items(applied)).map(key).collect();
    let wanted = in_force(said);
    let mut found = in_force(live);
    found.retain(|item| declared.contains(&key(item)));
    if !wanted.iter().copied().map(key).eq(found.iter().copied().map(key)) {
        return vec![difference(pointer, said, live)];
    }
    let within = |(said, live): (&Value, &Value)| {
        let applied = items(applied).iter().find(|item| key(item) == key(said)).unwrap_or(&Value::Null);
        unmet_at(&child(pointer, &key(said)), said, applied, live)
    };
    wanted.into_iter().zip(found).flat_map(within).collect()
}

/// The items of a JSON array; empty for anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// What follows the last `/`.
pub fn last_step(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, step)| step)
}

fn last_of_each<'a>(list: &str, items: &'a [Value]) -> Vec<&'a Value> {
    let mut seen = BTreeSet::new();
    let mut last: Vec<_> = items.iter().rev().filter(|item| seen.insert(key_of(list, item))).collect();
    last.reverse();
    last
}

fn key_of(list: &str, item: &Value) -> String {
    let mut fields = KEYS.iter().filter(|(name, _)| *name == last_step(list));
    fields.find_map(|(_, field)| item.get(field)).map(plain).unwrap_or_default()
}

fn child(pointer: &str, name: &str) -> String {
    format!("{pointer}/{}", name.replace('/', "~1"))
}

fn difference(pointer: &str, expected: &Value, found: &Value) -> Difference {
    Difference { pointer: pointer.to_owned(), expected: expected.clone(), found: found.clone() }
}
