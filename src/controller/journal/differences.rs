//! The fields in which two versions of an object differ, and the patch that takes some of them back.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::manifest::json::{self, Path, Step};

/// A field in one version. If it is not there, the path is where it would be.
#[derive(Clone)]
pub struct Side<'a> {
    pub path: Path,
    pub value: Option<&'a Value>,
}

/// One field that differs. The paths differ too if its list item has moved.
pub struct Difference<'a> {
    pub old: Side<'a>,
    pub new: Side<'a>,
}

impl<'a> Side<'a> {
    fn child(&self, step: Step) -> Self {
        let value = self.value.and_then(|value| json::get(value, std::slice::from_ref(&step)));
        Self { path: [self.path.as_slice(), &[step]].concat(), value }
    }
}

impl Difference<'_> {
    pub fn pointer(&self) -> String {
        json::pointer(if self.new.value.is_some() { &self.new.path } else { &self.old.path })
    }
}

pub fn between<'a>(old: &'a Value, new: &'a Value) -> Vec<Difference<'a>> {
    let mut found = Vec::new();
    walk(Side { path: Path::new(), value: Some(old) }, Side { path: Path::new(), value: Some(new) }, &mut found);
    found
}

fn walk<'a>(old: Side<'a>, new: Side<'a>, found: &mut Vec<Difference<'a>>) {
    if old.value == new.value {
        return;
    }
    let pairs = match (old.value, new.value) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
            Some(names.into_iter().map(|name| (Step::Field(name.clone()), Step::Field(name.clone()))).collect())
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) => item_pairs(old, new),
        _ => None,
    };
    let Some(pairs) = pairs else { return found.push(Difference { old, new }) };
    for (in_old, in_new) in pairs {
        walk(old.child(in_old), new.child(in_new), found);
    }
}

/// Items are paired by name, or else by position. An item that one list lacks is past its end.
/// `None` if the lists can only be compared whole.
fn item_pairs(old: &[Value], new: &[Value]) -> Option<Vec<(Step, Step)>> {
    let pair = |old, new| (Step::Index(old), Step::Index(new));
    let Some((in_old, in_new)) = positions(old).zip(positions(new)) else {
        // In a list of words, such as arguments, one item gives the next its meaning.
        let is_by_position = old.len() == new.len() && old.iter().all(Value::is_object);
        return is_by_position.then(|| (0..old.len()).map(|at| pair(at, at)).collect());
    };
    let find = |positions: &BTreeMap<&str, usize>, item: &Value| positions.get(json::text(item, "/name")).copied();
    if !old.iter().filter_map(|item| find(&in_new, item)).is_sorted() {
        return None;
    }
    let earlier = old.iter().enumerate().map(|(at, item)| pair(at, find(&in_new, item).unwrap_or(new.len())));
    let added = new.iter().enumerate().filter(|(_, item)| find(&in_old, item).is_none());
    Some(earlier.chain(added.map(|(at, _)| pair(old.len(), at))).collect())
}

/// `None` unless each item has a name of its own.
fn positions(items: &[Value]) -> Option<BTreeMap<&str, usize>> {
    let named = items.iter().enumerate().map(|(at, item)| Some((item["name"].as_str()?, at)));
    named.collect::<Option<BTreeMap<_, _>>>().filter(|names| names.len() == items.len())
}

/// The patch that gives these fields of `new` their old values.
pub fn reversal(new: &Value, differences: &[&Difference<'_>]) -> json_patch::Patch {
    let (mut restored, mut added) = (new.clone(), Vec::new());
    for difference in differences {
        let path = &difference.new.path;
        let (Some(old), Some((last, parent))) = (difference.old.value.cloned(), path.split_last()) else {
            added.push(path.clone());
            continue;
        };
        match (json::get_mut(&mut restored, parent), last) {
            (Some(Value::Object(map)), Step::Field(name)) => drop(map.insert(name.clone(), old)),
            (Some(Value::Array(items)), Step::Index(at)) => match items.get_mut(*at) {
                Some(item) if difference.new.value.is_some() => *item = old,
                _ => items.push(old),
            },
            _ => {}
        }
    }
    json::remove_all(&mut restored, added);
    json_patch::diff(new, &restored)
}
