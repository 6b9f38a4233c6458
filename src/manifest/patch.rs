//! Patches of Applications and other objects that are no manifests.

use serde_json::{Map, Value};

use super::json::{self, Path, Step};

/// The field of an Application in which a null is a value: it removes one of the chart's defaults.
pub const HELM_VALUES: &str = "valuesObject";

/// A merge patch, and the Helm values in it that hold a null, which a merge patch cannot write.
#[derive(Clone, Debug, PartialEq)]
pub struct Patch {
    pub merge: Value,
    whole: Vec<(Path, Value)>,
}

impl From<Value> for Patch {
    /// Any Helm values in the merge patch are taken to be complete, and not a difference.
    fn from(merge: Value) -> Self {
        Self { whole: values_with_null(&merge), merge }
    }
}

impl Patch {
    pub fn between(old: &Value, new: Value) -> Self {
        let mut whole = values_with_null(&new);
        let merge = merge_patch(old, new);
        whole.retain(|(path, _)| json::get(&merge, path).is_some());
        Self { merge, whole }
    }

    /// Makes the server refuse the patch if the object is at another version.
    pub fn at_version(mut self, version: Option<&str>) -> Self {
        json::map_at(&mut self.merge, &["metadata"]).insert("resourceVersion".into(), version.into());
        self
    }

    /// Whether the merge patch alone is enough, because no Helm values hold a null.
    pub fn is_plain(&self) -> bool {
        self.whole.is_empty()
    }

    pub fn applied_to(&self, mut object: Value) -> Value {
        json_patch::merge(&mut object, &self.merge);
        for (path, values) in &self.whole {
            if let Some(target) = json::get_mut(&mut object, path) {
                target.clone_from(values);
            }
        }
        object
    }
}

fn values_with_null(object: &Value) -> Vec<(Path, Value)> {
    let under = |step: &dyn Fn() -> Step, inner: &Value| -> Vec<(Path, Value)> {
        values_with_null(inner).into_iter().map(|(path, values)| ([vec![step()], path].concat(), values)).collect()
    };
    match object {
        Value::Object(map) => match map.get(HELM_VALUES) {
            Some(values) if !values.is_null() && has_null(values) => {
                vec![(json::fields(&[HELM_VALUES]), values.clone())]
            }
            Some(_) => Vec::new(),
            None => map.iter().flat_map(|(name, inner)| under(&|| Step::Field(name.clone()), inner)).collect(),
        },
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(at, inner)| under(&|| Step::Index(at), inner)).collect()
        }
        _ => Vec::new(),
    }
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.values().any(has_null),
        Value::Array(items) => items.iter().any(has_null),
        other => other.is_null(),
    }
}

/// The merge patch that turns `old` into `new`. What `new` lacks is nulled, so that nothing stale survives.
pub fn merge_patch(old: &Value, new: Value) -> Value {
    let Value::Object(old) = old else { return new };
    let Value::Object(new) = new else { return new };
    let removed = old.keys().filter(|name| !new.contains_key(*name));
    let mut patch: Map<String, Value> = removed.map(|name| (name.clone(), Value::Null)).collect();
    for (name, value) in new {
        match old.get(&name) {
            Some(before) if *before == value => {}
            Some(before) => drop(patch.insert(name, merge_patch(before, value))),
            None => drop(patch.insert(name, value)),
        }
    }
    patch.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_null_in_helm_values_is_written_and_removed_like_any_value() {
        let app = |limits| json!({"spec": {"source": {"helm": {HELM_VALUES: {"limits": limits}}}}});
        let (plain, nulled) = (app(json!({"memory": 1})), app(json!({"memory": 1, "cpu": null})));
        assert_eq!(Patch::between(&plain, nulled.clone()).applied_to(plain.clone()), nulled);
        assert_eq!(Patch::between(&nulled, plain.clone()).applied_to(nulled.clone()), plain);
        assert!(Patch::between(&nulled, nulled.clone()).is_plain());
    }

    fn tree() -> impl Strategy<Value = Value> {
        (0..3).prop_map(Value::from).prop_recursive(3, 20, 3, |inner| {
            prop::collection::btree_map("[a-c]", inner, 0..4).prop_map(|fields| json!(fields))
        })
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn the_patch_leads_from_old_to_new(mut old in tree(), new in tree()) {
            let patch = merge_patch(&old, new.clone());
            json_patch::merge(&mut old, &patch);
            prop_assert_eq!(old, new);
        }
    }
}
