//! Merges a manifest into a live object here, where the API server's own merge cannot be used.

use serde_json::{Value, json};

use super::fields::{self, FieldSet};
use super::lists::{self, Index};
use super::takeover::{self, Past};
use crate::manifest::json::{self, Step};

/// What `live` would be after an apply of `target`, before defaults. A list may repeat a key, and keeps each item.
pub fn merged(live: &Value, target: &Value, past: Past) -> Value {
    let mut base = live.clone();
    let going = takeover::dropped(live, target, past).union(takeover::obstacles(live, target));
    // Each round finds one item for a key, and the live list may repeat it.
    while let mut paths = going.paths(&base)
        && !paths.is_empty()
    {
        paths.sort_unstable();
        paths.iter().rev().for_each(|path| remove_with_emptied_parents(&mut base, path));
    }
    let mut merged = overlay(&base, target, Some(&FieldSet::owned(live, |_| true)));
    // A default may bring a field back, and it must not count as declared then.
    let mut entries = takeover::before_apply(live, target, past).unwrap_or_else(|| fields::entries(live).to_vec());
    for entry in &mut entries {
        let rest = FieldSet::of(entry).minus(&going);
        json::map_at(entry, &[]).insert("fieldsV1".into(), json!(rest));
    }
    json::map_at(&mut merged, &["metadata"]).insert("managedFields".into(), entries.into());
    merged
}

fn remove_with_emptied_parents(object: &mut Value, mut path: &[Step]) {
    json::remove(object, path);
    while let [parent @ .., _] = path
        && matches!(parent.last(), Some(Step::Field(_)))
        && json::get(object, parent).is_some_and(|it| *it == json!({}) || *it == json!([]))
    {
        json::remove(object, parent);
        path = parent;
    }
}

/// `owned` tells which maps are atomic and which lists are keyed.
fn overlay(base: &Value, wanted: &Value, owned: Option<&FieldSet>) -> Value {
    match (base, wanted, owned) {
        (_, _, Some(atomic)) if atomic.is_empty() => wanted.clone(),
        (Value::Object(old), Value::Object(new), _) => {
            let mut fields = old.clone();
            for (name, value) in new {
                fields.insert(name.clone(), overlay(&base[name], value, owned.and_then(|it| it.field(name))));
            }
            fields.into()
        }
        (Value::Array(_), Value::Array(_), Some(owned)) => overlay_list(base, wanted, owned),
        _ => wanted.clone(),
    }
}

/// The manifest's items in its order, then those that only others gave.
fn overlay_list(base: &Value, wanted: &Value, owned: &FieldSet) -> Value {
    let Some(identity) = owned.identity() else { return wanted.clone() };
    let (mut in_base, mut in_wanted, parts) = (Index::new(base), Index::new(wanted), owned.for_items(base));
    let mut items = Vec::new();
    for (at, item) in lists::items(wanted).iter().enumerate() {
        let is_first = in_wanted.position(&identity, item) == Some(at);
        items.push(match in_base.position(&identity, item) {
            Some(old) if is_first => overlay(&base[old], item, parts[old]),
            _ => item.clone(),
        });
    }
    items.extend(lists::items(base).iter().filter(|item| in_wanted.position(&identity, item).is_none()).cloned());
    items.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::MANIFEST_MANAGER;
    use crate::diff::takeover::Migration;

    #[test]
    fn a_repeated_key_keeps_both_items_and_only_what_git_dropped_goes() {
        let item = |port: u32| (format!(r#"k:{{"port":{port}}}"#), json!({".": {}, "f:name": {}}));
        let ports = |numbers: &[u32]| numbers.iter().copied().map(item).collect::<Value>();
        let live = json!({
            "metadata": {"managedFields": [
                {"manager": MANIFEST_MANAGER, "operation": "Apply", "fieldsV1": {"f:ports": ports(&[1, 2]), "f:selector": {}}},
                {"manager": "injector", "operation": "Update", "fieldsV1": {"f:ports": ports(&[3])}},
            ]},
            "ports": [{"port": 1, "name": "a", "default": true}, {"port": 2, "name": "b"}, {"port": 3, "name": "theirs"}],
            "selector": {"old": "1"},
        });
        let target = json!({"ports": [{"port": 1, "name": "a"}, {"port": 1, "name": "z"}], "selector": {"new": "1"}});
        let result = merged(&live, &target, Past { migration: Migration::Off, deployed: None, is_custom: false });
        let expected =
            json!([{"port": 1, "name": "a", "default": true}, {"port": 1, "name": "z"}, {"port": 3, "name": "theirs"}]);
        assert_eq!((&result["ports"], &result["selector"]), (&expected, &target["selector"]));
    }
}
