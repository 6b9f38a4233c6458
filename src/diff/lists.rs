//! Finding the items of a list by their keys, with one walk through the list for all of them.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde_json::Value;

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

/// The positions of one list's items.
pub struct Index<'a> {
    items: &'a [Value],
    tables: HashMap<Identity, Positions<'a>>,
}

impl<'a> Index<'a> {
    pub fn new(list: &'a Value) -> Self {
        Self { items: items(list), tables: HashMap::new() }
    }

    /// The position of the first item that has the identity of `like`.
    pub fn position(&mut self, identity: &Identity, like: &Value) -> Option<usize> {
        let items = self.items;
        // Backwards, so that the first of two equal keys stays.
        let fill = || items.iter().enumerate().rev().map(|(at, item)| (identity.of(item), at)).collect();
        let table: &Positions<'_> = self.tables.entry(identity.clone()).or_insert_with(fill);
        table.get(&identity.of(like)).copied()
    }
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
