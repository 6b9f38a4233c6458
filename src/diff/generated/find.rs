//! Finds the fields that differ between two renders of the same input.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::text::skeleton;
use super::{Encoding, name_of};
use crate::base::fingerprint;
use crate::diff::normalize::normalize;
use crate::manifest::json::{self, Path, Step};
use crate::manifest::{Key, Object};

/// One field that is generated.
#[derive(Clone, Serialize, Deserialize)]
pub struct Variation {
    /// The object's position in the first render.
    pub object: usize,
    /// In the object as it is sent, where `stringData` has become `data`.
    pub path: Path,
    pub first: Value,
    pub second: Value,
}

/// Leaves out the values, which are mostly passwords.
impl std::fmt::Debug for Variation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&json::pointer(&self.path))
    }
}

/// Objects that `second` lacks count as steady, so a second render may leave out what cannot vary.
pub fn variations(first: &[Object], second: &[Object]) -> Vec<Variation> {
    let mut found = Vec::new();
    for (object, other) in pairs(first, second) {
        if first[object].digest() != other.digest() {
            walk(&normal(&first[object]), &normal(other), &mut Path::new(), &mut |path, a, b| {
                if !is_reordered(first[object].key(), path, a, b) {
                    found.push(Variation { object, path: path.clone(), first: a.clone(), second: b.clone() });
                }
            });
        }
    }
    found
}

/// Changes with the objects that count, but not with what is generated in them.
pub fn steady_digest(objects: &[Object], variations: &[Variation], counts: impl Fn(&Object) -> bool) -> u64 {
    let mut digests: Vec<u64> = objects.iter().map(Object::digest).collect();
    for group in variations.chunk_by(|a, b| a.object == b.object) {
        let Some(object) = objects.get(group[0].object) else { continue };
        let mut value = normal(object);
        for Variation { path, first, second, .. } in group {
            let encoding = Encoding::at(object.key(), path);
            let texts = encoding.decode(first).zip(encoding.decode(second));
            if let Some(slot) = json::get_mut(&mut value, path) {
                *slot = texts.map(|(a, b)| skeleton(&a, &b)).into();
            }
        }
        digests[group[0].object] = fingerprint(&value);
    }
    let mut digests: Vec<u64> = objects.iter().zip(digests).filter(|(it, _)| counts(it)).map(|it| it.1).collect();
    digests.sort_unstable();
    fingerprint(&digests)
}

fn normal(object: &Object) -> Value {
    let mut value = object.value();
    normalize(&mut value);
    value
}

/// By key. Objects whose names are generated are paired in their order, kind by kind.
fn pairs<'a>(first: &[Object], second: &'a [Object]) -> Vec<(usize, &'a Object)> {
    let named = |object: &&Object| !object.key().name().is_empty();
    let by_key: HashMap<&Key, &Object> = second.iter().filter(named).map(|it| (it.key(), it)).collect();
    let known: HashSet<&Key> = first.iter().filter(named).map(Object::key).collect();
    let (mut pairs, mut unpaired) = (Vec::new(), HashMap::<&str, (Vec<usize>, Vec<&Object>)>::new());
    for (at, object) in first.iter().enumerate() {
        match by_key.get(object.key()) {
            Some(other) => pairs.push((at, *other)),
            None => unpaired.entry(object.key().kind()).or_default().0.push(at),
        }
    }
    for other in second.iter().filter(|it| !known.contains(it.key())) {
        unpaired.get_mut(other.key().kind()).into_iter().for_each(|(_, others)| others.push(other));
    }
    pairs.extend(unpaired.into_values().filter(|(a, b)| a.len() == b.len()).flat_map(|(a, b)| a.into_iter().zip(b)));
    pairs.sort_by_key(|(at, _)| *at);
    pairs
}

fn walk(a: &Value, b: &Value, path: &mut Path, report: &mut impl FnMut(&Path, &Value, &Value)) {
    let children: Vec<(Step, &Value, &Value)> = match (a, b) {
        _ if a == b => return,
        (Value::Object(left), Value::Object(right)) => {
            left.iter().filter_map(|(name, a)| Some((Step::Field(name.clone()), a, right.get(name)?))).collect()
        }
        (Value::Array(left), Value::Array(right)) if left.len() == right.len() => {
            // Helm's `keys` and `values` give any order.
            let same: HashSet<&Value> = right.iter().collect();
            let by_name: HashMap<&str, &Value> = right.iter().filter_map(|it| Some((name_of(it)?, it))).collect();
            let other =
                |at: usize| name_of(&left[at]).and_then(|name| by_name.get(name).copied()).unwrap_or(&right[at]);
            let differing = left.iter().enumerate().filter(|(_, item)| !same.contains(item));
            differing.map(|(at, item)| (Step::Index(at), item, other(at))).collect()
        }
        _ => return report(path, a, b),
    };
    for (step, a, b) in children {
        path.push(step);
        walk(a, b, path, report);
        path.pop();
    }
}

/// Texts that differ only in the order of their words are not generated. Keeping the live one would hide edits.
fn is_reordered(key: &Key, path: &[Step], a: &Value, b: &Value) -> bool {
    let words = |value: &Value| {
        let text = Encoding::at(key, path).decode(value)?;
        let mut words: Vec<String> = text.split(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect();
        words.sort_unstable();
        Some(words)
    };
    words(a).is_some_and(|first| Some(first) == words(b))
}
