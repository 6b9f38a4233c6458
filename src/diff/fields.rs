//! The sets of fields that `metadata.managedFields` records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::MANIFEST_MANAGER;
use super::lists::{self, Identity, Index, parse_item};
use crate::manifest::json::{self, Path, Step};

/// Marks that a map or list item is owned itself, beside some of its fields.
const ITSELF: &str = ".";

/// A tree whose names are `f:field`, `k:{"key":…}`, `v:value` and `.`. A leaf is owned whole.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FieldSet(BTreeMap<String, FieldSet>);

pub fn entries(object: &Value) -> &[Value] {
    json::items(object, "/metadata/managedFields")
}

pub fn is_ours(entry: &Value) -> bool {
    entry["manager"] == MANIFEST_MANAGER && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

impl FieldSet {
    pub fn of(entry: &Value) -> Self {
        Self::deserialize(&entry["fieldsV1"]).unwrap_or_default()
    }

    /// All that the chosen managers of an object own.
    pub fn owned(object: &Value, choose: impl Fn(&Value) -> bool) -> Self {
        entries(object).iter().filter(|entry| choose(entry)).map(Self::of).fold(Self::default(), Self::union)
    }

    /// The one leaf at the end of these names.
    pub fn leaf(names: &[&str]) -> Self {
        names.iter().rev().fold(Self::default(), |inner, name| Self([((*name).to_owned(), inner)].into()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        self.0.get(&format!("f:{name}"))
    }

    pub fn children(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.0.iter().filter(|(name, _)| *name != ITSELF).map(|(name, child)| (name.as_str(), child))
    }

    /// The part of this set for each item of `list`.
    pub fn for_items(&self, list: &Value) -> Vec<Option<&Self>> {
        let (mut parts, mut index) = (vec![None; lists::items(list).len()], Index::new(list));
        for (name, child) in self.children() {
            if let Some((Step::Index(at), _)) = index.find(name) {
                parts[at] = parts[at].or(Some(child));
            }
        }
        parts
    }

    pub fn union(mut self, other: Self) -> Self {
        for (name, theirs) in other.0 {
            let merged = match self.0.remove(&name) {
                Some(ours) if ours.is_empty() != theirs.is_empty() => ours.union(theirs).union(Self::leaf(&[ITSELF])),
                Some(ours) => ours.union(theirs),
                None => theirs,
            };
            self.0.insert(name, merged);
        }
        self
    }

    /// A leaf of `other` takes away everything under it.
    pub fn minus(&self, other: &Self) -> Self {
        let rest = |(name, ours): (&String, &Self)| match other.0.get(name) {
            None => Some((name.clone(), ours.clone())),
            Some(theirs) if theirs.is_empty() => None,
            Some(theirs) => Some((name.clone(), ours.minus(theirs))).filter(|(_, rest)| !rest.is_empty()),
        };
        Self(self.0.iter().filter_map(rest).collect())
    }

    /// The fields of this set that `value` has.
    pub fn within(&self, value: &Value) -> Self {
        let mut index = Index::new(value);
        let present = |(name, child): (&String, &Self)| {
            if name == ITSELF {
                return Some((name.clone(), Self::default()));
            }
            let inner = child.within(index.find(name)?.1);
            (child.is_empty() || !inner.is_empty()).then(|| (name.clone(), inner))
        };
        Self(self.0.iter().filter_map(present).collect())
    }

    /// The topmost fields and list items of this set that `value` lacks, as leaves. A list that is keyed in `all`,
    /// or a map for which `is_shared` holds, stands only for what this set has in it.
    pub fn missing(&self, value: &Value, all: &Self, is_shared: &impl Fn(&str) -> bool) -> Self {
        let mut index = Index::new(value);
        let lacking = |(name, child): (&str, &Self)| {
            let all = all.0.get(name).unwrap_or(child);
            let inner = match index.find(name) {
                Some((_, inner)) => inner,
                None if is_shared(name) || all.is_keyed_list() => &Value::Null,
                None => return Some((name.to_owned(), Self::default())),
            };
            Some((name.to_owned(), child.missing(inner, all, is_shared))).filter(|(_, rest)| !rest.is_empty())
        };
        Self(self.children().filter_map(lacking).collect())
    }

    /// The leaves of this set at or under which `other` has something.
    pub fn touching(&self, other: &Self) -> Self {
        let shared = |(name, ours): (&String, &Self)| {
            let inner = ours.touching(other.0.get(name)?);
            (ours.is_empty() || !inner.is_empty()).then(|| (name.clone(), inner))
        };
        Self(self.0.iter().filter_map(shared).collect())
    }

    /// Where this set's leaves and whole list items are in `value`.
    pub fn paths(&self, value: &Value) -> Vec<Path> {
        let (mut paths, mut index) = (Vec::new(), Index::new(value));
        for (name, child) in self.children() {
            let Some((step, inner)) = index.find(name) else { continue };
            if child.is_empty() || (name.starts_with("k:") && child.0.contains_key(ITSELF)) {
                paths.push(vec![step]);
            } else {
                paths.extend(child.paths(inner).into_iter().map(|rest| [vec![step.clone()], rest].concat()));
            }
        }
        paths
    }

    /// Gives each leaf that both trees have the value that it has in `from`.
    pub fn copy_shared(&self, from: &Value, to: &mut Value) {
        let shared: Vec<_> = {
            let (mut in_from, mut in_to) = (Index::new(from), Index::new(to));
            let pair = |(name, child)| Some((name, child, in_from.find(name)?.1, in_to.find(name)?.0));
            self.children().filter_map(pair).collect()
        };
        for (name, child, from, step) in shared {
            match json::get_mut(to, &[step]) {
                Some(to) if child.is_empty() && !name.starts_with("k:") => *to = from.clone(),
                Some(to) => child.copy_shared(from, to),
                None => {}
            }
        }
    }

    pub fn covers(&self, value: &Value, path: &[Step]) -> bool {
        let Some((step, rest)) = path.split_first() else { return true };
        let inner = json::get(value, std::slice::from_ref(step));
        let child = match step {
            Step::Field(name) => self.field(name),
            Step::Index(at) => self.for_items(value).get(*at).copied().flatten(),
        };
        child.zip(inner).is_some_and(|(child, inner)| child.is_empty() || child.covers(inner, rest))
    }

    /// Whether this set describes a list whose items are owned one by one.
    pub fn is_keyed_list(&self) -> bool {
        self.children().any(|(name, _)| !name.starts_with("f:"))
    }

    /// What tells the items apart, if this set describes a keyed list.
    pub fn identity(&self) -> Option<Identity> {
        let by_key = self.children().filter(|(name, _)| name.starts_with("k:")).find_map(|(name, _)| parse_item(name));
        by_key.map(|(identity, _)| identity).or_else(|| self.is_keyed_list().then_some(Identity::Whole))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn set(fields: Value) -> FieldSet {
        FieldSet::deserialize(fields).unwrap()
    }

    #[test]
    fn a_port_is_found_without_its_default_protocol_and_defaults_are_left_behind() {
        let port = r#"k:{"port":80,"protocol":"TCP"}"#;
        let owned = set(json!({"f:ports": {port: {".": {}, "f:port": {}, "f:targetPort": {}}}, "f:type": {}}));
        let declared = owned.within(&json!({"ports": [{"port": 80}]}));
        assert_eq!(declared, set(json!({"f:ports": {port: {".": {}, "f:port": {}}}})));
        assert_eq!(owned.minus(&declared), set(json!({"f:ports": {port: {"f:targetPort": {}}}, "f:type": {}})));
    }

    #[test]
    fn shared_leaves_are_copied_by_key_and_not_by_position() {
        let owned = set(json!({r#"k:{"name":"b"}"#: {"f:value": {}, "f:extra": {}}}));
        let mut ours = json!([{"name": "a", "value": 1}, {"name": "b", "value": 1}]);
        owned.copy_shared(&json!([{"name": "b", "value": 2, "extra": 3}]), &mut ours);
        assert_eq!(ours, json!([{"name": "a", "value": 1}, {"name": "b", "value": 2}]));
    }
}
