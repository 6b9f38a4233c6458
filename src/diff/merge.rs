//! Merges a manifest into a live object here, where the API server's own merge cannot be used.

use serde_json::Value;

use super::fields::FieldSet;
use super::lists::{self, Index};
use super::takeover::{self, Past};
use crate::manifest::json;

/// What `live` would be after an apply of `target`, before defaults. A list may repeat a key, and keeps each item.
pub fn merged(live: &Value, target: &Value, past: Past) -> Value {
    let mut base = live.clone();
    let going = takeover::dropped(live, target, past).union(takeover::obstacles(live, target));
    json::remove_all(&mut base, going.paths(live));
    overlay(&base, target, Some(&FieldSet::owned(live, |_| true)))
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
    use serde_json::json;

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
