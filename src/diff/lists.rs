//! Finding the items of a list by their keys, with one walk through the list for all of them.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value;

use crate::manifest::json::Step;

/// What tells the items of a list apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    Fields(Vec<String>),
    /// The list is a set.
    Whole,
}

impl Identity {
    fn of<'a>(&self, item: &'a Value) -> Vec<&'a Value> {
        match self {
            Self::Fields(names) => names.iter().map(|name| key_field(item, name)).collect(),
            Self::Whole => vec![item],
        }
    }
}

/// Manifests leave out a port's protocol, though it is part of the key.
pub fn key_field<'a>(item: &'a Value, field: &str) -> &'a Value {
    static TCP: LazyLock<Value> = LazyLock::new(|| "TCP".into());
    match &item[field] {
        Value::Null if field == "protocol" => &TCP,
        value => value,
    }
}

/// The items of a list; none if the value is anything else.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

type Positions<'a> = HashMap<Vec<&'a Value>, usize>;

/// Finds the items of one list, or the fields of one map.
pub struct Index<'a> {
    value: &'a Value,
    tables: HashMap<Identity, Positions<'a>>,
}

impl<'a> Index<'a> {
    pub fn new(value: &'a Value) -> Self {
        Self { value, tables: HashMap::new() }
    }

    /// The position of the first item that has the identity of `like`.
    pub fn position(&mut self, identity: &Identity, like: &Value) -> Option<usize> {
        let items = items(self.value);
        // Backwards, so that the first of two equal keys stays.
        let fill = || items.iter().enumerate().rev().map(|(at, item)| (identity.of(item), at)).collect();
        let table: &Positions<'_> = self.tables.entry(identity.clone()).or_insert_with(fill);
        table.get(&identity.of(like)).copied()
    }

    /// What a name in managedFields (`f:`, `k:` or `v:`) points to.
    pub fn find(&mut self, name: &str) -> Option<(Step, &'a Value)> {
        if let Some(field) = name.strip_prefix("f:") {
            let found = self.value.get(field).filter(|found| !found.is_null())?;
            return Some((Step::Field(field.to_owned()), found));
        }
        let (identity, like) = parse_item(name)?;
        let at = self.position(&identity, &like)?;
        Some((Step::Index(at), self.value.get(at)?))
    }
}

/// A `k:` or `v:` name, as an identity and a value that has it.
pub fn parse_item(name: &str) -> Option<(Identity, Value)> {
    if let Some(whole) = name.strip_prefix("v:") {
        return Some((Identity::Whole, serde_json::from_str(whole).ok()?));
    }
    let key: Value = serde_json::from_str(name.strip_prefix("k:")?).ok()?;
    let fields = key.as_object()?.keys().cloned().collect();
    Some((Identity::Fields(fields), key))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_first_item_with_the_key_is_found() {
        let ports = json!([{"port": 53, "protocol": "UDP"}, {"port": 53}, {"port": 53, "protocol": "TCP"}]);
        let (mut index, key) = (Index::new(&ports), Identity::Fields(vec!["port".into(), "protocol".into()]));
        assert_eq!(index.position(&key, &ports[2]), Some(1));
        assert_eq!(index.position(&Identity::Whole, &ports[2]), Some(2));
        assert_eq!(index.position(&key, &json!({"port": 80})), None);
    }
}
