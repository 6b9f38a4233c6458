//! Compares a live object with what the API server says an apply would make of it.

use serde_json::Value;

use super::fields::{self, FieldSet};
use super::lists::Index;
use crate::api::Condition;
use crate::base::fingerprint;
use crate::manifest::Key;
use crate::manifest::annotation::LAST_APPLIED;
use crate::manifest::json::{self, Path, Step};
use crate::manifest::patch::HELM_VALUES;
use crate::settings::{IgnoreStatus, Settings};

/// Whether one live object agrees with its manifest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    pub modified: bool,
    /// An apply would change nothing at all, not even an ignored field or an owner.
    pub is_applied: bool,
    /// Empty if the server would not say, because it refuses the manifest.
    pub differences: Vec<Difference>,
    pub warnings: Vec<Condition>,
}

/// A field whose live value is not the wanted one.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub pointer: String,
    /// The field manager that wrote the live value, unless that is Skiff.
    pub manager: Option<String>,
}

pub fn ignores_status(key: &Key, settings: &Settings) -> bool {
    match settings.compare.ignore_status {
        IgnoreStatus::All => true,
        IgnoreStatus::Crd => key.is_crd(),
        IgnoreStatus::None => false,
    }
}

/// Changes with anything that a verdict depends on: ownership counts, counters and times do not.
pub fn content_digest(live: &Value, ignore_status: bool) -> u64 {
    let owners = fields::entries(live).iter().filter(|entry| entry["subresource"] != "status");
    let owners: Vec<_> = owners.map(|entry| (&entry["manager"], &entry["operation"], &entry["fieldsV1"])).collect();
    let parts = |value: &Value, skipped: &[&str]| {
        let fields = value.as_object().into_iter().flatten();
        fingerprint(&fields.filter(|(name, _)| !skipped.contains(&name.as_str())).collect::<Vec<_>>())
    };
    let body = parts(live, if ignore_status { &["metadata", "status"] } else { &["metadata"] });
    fingerprint(&(owners, body, parts(&live["metadata"], &["resourceVersion", "generation", "managedFields"])))
}

/// Whether our `Apply` entry holds just the manifest's fields, with its values. Then a dry run would change nothing.
pub fn is_as_applied(target: &Value, live: &Value) -> bool {
    let mut target = target.clone();
    let unowned = [&["apiVersion"][..], &["kind"], &["status"], &["metadata", "name"], &["metadata", "namespace"]];
    json::remove_all(&mut target, unowned.iter().map(|names| json::fields(names)).collect());
    let ours = FieldSet::owned(live, |entry| fields::is_ours(entry) && entry["apiVersion"] == live["apiVersion"]);
    holds(&ours.minus(&FieldSet::leaf(&["f:status"])), &target, live)
}

fn holds(ours: &FieldSet, target: &Value, live: &Value) -> bool {
    let owned = ours.children().count();
    match target {
        _ if owned == 0 => target == live || (live.is_null() && is_zero(target)),
        Value::Object(map) => {
            let field_holds = |(name, value): (&String, &Value)| match ours.field(name) {
                Some(child) => holds(child, value, &live[name]),
                None => is_hollow(value) && (name == "metadata" || *value == live[name]),
            };
            map.keys().filter(|name| ours.field(name).is_some()).count() == owned && map.iter().all(field_holds)
        }
        Value::Array(items) => {
            let (mut positions, mut in_target, mut in_live) = (Vec::new(), Index::new(target), Index::new(live));
            for (name, child) in ours.children() {
                match (in_target.find(name), in_live.find(name)) {
                    (Some((Step::Index(a), wanted)), Some((Step::Index(b), found))) if holds(child, wanted, found) => {
                        positions.push((a, b))
                    }
                    _ => return false,
                }
            }
            positions.sort_unstable();
            positions.len() == items.len() && positions.is_sorted_by_key(|(_, in_live)| *in_live)
        }
        _ => false,
    }
}

/// The server does not store these in most fields of built-in kinds.
fn is_zero(value: &Value) -> bool {
    is_hollow(value) || *value == false || *value == 0 || *value == ""
}

/// An empty list, or a map with nothing but hollow values.
pub fn is_hollow(value: &Value) -> bool {
    value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(|map| map.values().all(is_hollow))
}

/// The dry run's result with only our own changes, since some webhooks stamp every request.
pub fn without_others_changes(result: &Value, live: &Value) -> Value {
    let ours = FieldSet::owned(result, fields::is_ours).union(FieldSet::owned(live, fields::is_ours));
    keep_ours(result, Some(live), Some(&ours).filter(|ours| !ours.is_empty())).unwrap_or_default()
}

fn keep_ours(result: &Value, live: Option<&Value>, ours: Option<&FieldSet>) -> Option<Value> {
    match (result, ours) {
        (_, Some(ours)) if ours.is_empty() => Some(result.clone()),
        (Value::Object(map), _) if ours.is_some() || live.is_some_and(Value::is_object) => {
            let keep = |(name, value): (&String, &Value)| {
                let kept = keep_ours(value, live.and_then(|it| it.get(name)), ours.and_then(|it| it.field(name)))?;
                Some((name.clone(), kept))
            };
            Some(Value::Object(map.iter().filter_map(keep).collect()))
        }
        (Value::Array(items), Some(ours)) if ours.is_keyed_list() => {
            let (old, identity) = (live.unwrap_or(&Value::Null), ours.identity()?);
            let mut index = Index::new(old);
            let (mut in_result, parts) = (Index::new(result), ours.for_items(result));
            let keep = |(at, item): (usize, &Value)| match in_result.position(&identity, item) {
                // Items with one key have one owner, and cannot be paired with live ones.
                Some(first) if first != at => Some(item.clone()),
                _ => keep_ours(item, index.position(&identity, item).map(|at| &old[at]), parts[at]),
            };
            Some(items.iter().enumerate().filter_map(keep).collect())
        }
        (_, Some(_)) => Some(result.clone()),
        (_, None) => live.cloned(),
    }
}

/// Removes what is never compared.
pub fn strip_bookkeeping(object: &mut Value, ignore_status: bool) {
    for field in ["managedFields", "resourceVersion", "generation"] {
        json::remove(object, &json::fields(&["metadata", field]));
    }
    json::remove(object, &json::fields(&["metadata", "annotations", LAST_APPLIED]));
    for map in ["annotations", "labels"].map(|name| json::fields(&["metadata", name])) {
        if json::get(object, &map).is_some_and(is_hollow) {
            json::remove(object, &map);
        }
    }
    if ignore_status {
        json::remove(object, &json::fields(&["status"]));
    }
}

/// Where the two differ. A map that only held `ignored` fields counts as absent.
pub fn differences(predicted: &Value, live: &Value, ignored: &[Path]) -> Vec<Path> {
    let (mut found, mut ignored) = (Vec::new(), ignored.iter().collect::<Vec<_>>());
    ignored.sort_unstable();
    walk(predicted, live, &mut Path::new(), &mut |path, a, b| {
        let emptied = (a.is_null() && is_hollow(b)) || (b.is_null() && is_hollow(a));
        // The paths that lead on from this one sort directly after it.
        let next = ignored.get(ignored.partition_point(|removed| removed.as_slice() < path.as_slice()));
        if !(emptied && next.is_some_and(|removed| removed.starts_with(path))) {
            found.push(path.clone());
        }
    });
    found
}

fn walk(a: &Value, b: &Value, path: &mut Path, report: &mut impl FnMut(&Path, &Value, &Value)) {
    let pairs: Vec<(Step, &Value, &Value)> = match (a, b) {
        _ if a == b => return,
        (Value::Object(left), Value::Object(right)) => {
            let names = left.keys().chain(right.keys().filter(|name| !left.contains_key(*name)));
            let mut pairs = Vec::new();
            for name in names {
                let is_null_on_one_side = a[name] == b[name] && left.contains_key(name) != right.contains_key(name);
                if is_null_on_one_side && path.contains(&Step::Field(HELM_VALUES.into())) {
                    report(&[path.as_slice(), &[Step::Field(name.clone())]].concat(), &a[name], &b[name]);
                }
                pairs.push((Step::Field(name.clone()), &a[name], &b[name]));
            }
            pairs
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            left.iter().zip(right).enumerate().map(|(at, (a, b))| (Step::Index(at), a, b)).collect()
        }
        _ => return report(path, a, b),
    };
    for (step, a, b) in pairs {
        path.push(step);
        walk(a, b, path, report);
        path.pop();
    }
}

/// The other manager that owns this field of a whole live object.
pub fn manager_at(live: &Value, path: &[Step]) -> Option<String> {
    let mut others = fields::entries(live).iter().rev().filter(|entry| !fields::is_ours(entry));
    others.find(|entry| FieldSet::of(entry).covers(live, path)).map(|entry| json::text(entry, "/manager").to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diff::MANIFEST_MANAGER;

    fn live(spec: Value, owned: Value) -> Value {
        let entry = json!({"manager": MANIFEST_MANAGER, "operation": "Apply", "apiVersion": "v1", "fieldsV1": {"f:spec": owned}});
        json!({"apiVersion": "v1", "metadata": {"managedFields": [entry]}, "spec": spec})
    }

    fn env(names: &[&str]) -> Value {
        json!({"env": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()})
    }

    fn owns_a_and_b() -> Value {
        let item = json!({".": {}, "f:name": {}});
        json!({"f:env": {r#"k:{"name":"a"}"#: item, r#"k:{"name":"b"}"#: item}})
    }

    #[test]
    fn no_dry_run_is_needed_while_others_only_add() {
        assert!(is_as_applied(&json!({"spec": env(&["a", "b"])}), &live(env(&["a", "theirs", "b"]), owns_a_and_b())));
    }

    #[test]
    fn a_dry_run_is_needed_for_a_reordered_added_or_removed_item() {
        for names in [&["b", "a"][..], &["a", "b", "c"], &["a"]] {
            assert!(!is_as_applied(&json!({"spec": env(names)}), &live(env(&["a", "b"]), owns_a_and_b())), "{names:?}");
        }
    }

    #[test]
    fn an_empty_map_that_git_adds_needs_a_dry_run() {
        let live = live(json!({"a": 1}), json!({"f:a": {}}));
        assert!(!is_as_applied(&json!({"spec": {"a": 1, "selfSigned": {}}}), &live));
    }

    #[test]
    fn a_webhooks_stamp_is_no_change_but_a_removal_is() {
        let before = live(json!({"ours": 1, "stamp": "old", "dropped": 1}), json!({"f:ours": {}, "f:dropped": {}}));
        let result = live(json!({"ours": 2, "stamp": "new", "added": 1}), json!({"f:ours": {}}));
        assert_eq!(without_others_changes(&result, &before)["spec"], json!({"ours": 2, "stamp": "old"}));
    }

    #[test]
    fn a_map_that_an_ignore_rule_emptied_is_no_difference() {
        let (predicted, live) = (json!({"labels": {}}), json!({}));
        assert!(differences(&predicted, &live, &[json::fields(&["labels", "zone"])]).is_empty());
        assert_eq!(differences(&predicted, &live, &[]), [json::fields(&["labels"])]);
        let mut ignored = vec![json::fields(&["z"]), json::fields(&["labels2"]), json::fields(&["a", "b"])];
        assert_eq!(differences(&predicted, &live, &ignored), [json::fields(&["labels"])]);
        ignored.push(json::fields(&["labels", "zone"]));
        assert!(differences(&predicted, &live, &ignored).is_empty());
    }

    #[test]
    fn status_and_counters_do_not_change_the_content() {
        let mut later = live(json!({"a": 1}), json!({"f:a": {}}));
        let before = content_digest(&later, true);
        later["status"] = json!({"ready": true});
        later["metadata"]["resourceVersion"] = "9".into();
        assert_eq!(content_digest(&later, true), before);
        later["metadata"]["managedFields"] = json!([]);
        assert_ne!(content_digest(&later, true), before);
    }
}
