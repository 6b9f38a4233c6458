//! Where a field of a live object is in its manifest, and the other way round.

use std::collections::HashMap;

use serde_json::Value;

use super::fields::FieldSet;
use super::lists::{self, Identity, Index};
use crate::manifest::json::{Path, Step};

/// For each item of a list: its position on the other side, and the fields that are owned in it.
type Pairing<'a> = Vec<Option<(usize, Option<&'a FieldSet>)>>;

/// List items are matched by their key, else by `name`, else by position.
pub struct Counterparts<'a> {
    from: &'a Value,
    to: &'a Value,
    /// All that is owned in the live object. It tells which lists are keyed, and by what.
    keys: &'a FieldSet,
    from_is_live: bool,
    /// By the list's path in `from`, so that each is paired once.
    pairings: HashMap<Path, Pairing<'a>>,
}

impl<'a> Counterparts<'a> {
    pub fn of_live(live: &'a Value, target: &'a Value, keys: &'a FieldSet) -> Self {
        Self { from: live, to: target, keys, from_is_live: true, pairings: HashMap::new() }
    }

    pub fn of_target(target: &'a Value, live: &'a Value, keys: &'a FieldSet) -> Self {
        Self { from: target, to: live, keys, from_is_live: false, pairings: HashMap::new() }
    }

    /// The path on the other side of what `path` leads to, and whether that is a keyed list.
    pub fn find(&mut self, path: &[Step]) -> Option<(Path, bool)> {
        let (mut from, mut to, mut keys, mut found) = (self.from, self.to, Some(self.keys), Path::new());
        let from_is_live = self.from_is_live;
        for (depth, step) in path.iter().enumerate() {
            match step {
                Step::Field(name) => {
                    (from, to, keys) = (from.get(name)?, to.get(name)?, keys.and_then(|keys| keys.field(name)));
                    found.push(step.clone());
                }
                Step::Index(at) => {
                    let entry = self.pairings.entry(path[..depth].to_vec());
                    let pairing = entry.or_insert_with(|| pair(from, to, keys, from_is_live));
                    let (there, owned) = pairing.get(*at).copied().flatten()?;
                    (from, to, keys) = (from.get(*at)?, to.get(there)?, owned);
                    found.push(Step::Index(there));
                }
            }
        }
        Some((found, keys.is_some_and(FieldSet::is_keyed_list)))
    }
}

fn pair<'a>(from: &Value, to: &Value, keys: Option<&'a FieldSet>, from_is_live: bool) -> Pairing<'a> {
    let (by_key, by_name) = (keys.and_then(FieldSet::identity), Identity::Fields(vec!["name".into()]));
    let owned = keys.map(|keys| keys.for_items(if from_is_live { from } else { to })).unwrap_or_default();
    let mut index = Index::new(to);
    let partner = |(at, item): (usize, &Value)| {
        let there = match &by_key {
            Some(by_key) => index.position(by_key, item)?,
            None if item["name"].is_string() => index.position(&by_name, item)?,
            None => at,
        };
        Some((there, owned.get(if from_is_live { at } else { there }).copied().flatten()))
    };
    lists::items(from).iter().enumerate().map(partner).collect()
}
