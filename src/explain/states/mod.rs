//! An object's live and wanted states, for clients that work out the difference themselves.
//!
//! The `argocd` program merges the target into the live state as `kubectl apply` would: it removes the fields that the
//! last-applied annotation has and the target lacks. The states are shaped so that this merge gives Skiff's prediction.

mod masks;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub use self::masks::masked;
use super::report::ObjectRef;
use crate::base::mask::Masker;
use crate::diff::fields::{self, FieldSet};
use crate::manifest::annotation::LAST_APPLIED;
use crate::manifest::{Key, json};

const SYNC_OPTIONS: &str = "/metadata/annotations/argocd.argoproj.io~1sync-options";

/// The masked states of one object, as JSON texts. An absent one is `null`.
#[derive(Clone, Debug)]
pub struct States {
    pub object: ObjectRef,
    pub modified: bool,
    /// The manifest's fields, with the values that a sync would leave in them.
    pub target: String,
    pub live: String,
    /// What is compared of the live object.
    pub normalized: String,
    pub predicted: String,
}

/// One object before and after a sync, not masked yet.
pub struct Outcome<'a> {
    pub manifest: &'a Value,
    /// Whole, with its field managers.
    pub live: &'a Value,
    /// This and `predicted` lack the fields that are not compared.
    pub actual: &'a Value,
    pub predicted: &'a Value,
}

impl States {
    /// Of an object that is declared and does not exist.
    pub fn missing(masker: &Masker, key: &Key, manifest: &Value) -> Self {
        let target = masked(masker, manifest).to_string();
        Self { modified: true, predicted: target.clone(), target, ..Self::absent(key) }
    }

    /// Of an object that is no longer declared. One that `is_tolerated` is not compared.
    pub fn extraneous(masker: &Masker, key: &Key, live: &Value, is_tolerated: bool) -> Self {
        let live = masked(masker, live).to_string();
        if is_tolerated {
            return Self { live, ..Self::absent(key) };
        }
        Self { modified: true, normalized: live.clone(), live, ..Self::absent(key) }
    }

    /// Of an object that is declared and exists.
    pub fn paired(masker: &Masker, key: &Key, outcome: &Outcome<'_>) -> Self {
        let modified = outcome.actual != outcome.predicted;
        let [live, mut actual, predicted] = masks::together(masker, outcome.live, outcome.actual, outcome.predicted);
        let ours = FieldSet::owned(outcome.live, fields::is_ours);
        let owned = Some(&ours).filter(|it| !it.is_empty());
        let mut target = identified(part(&predicted, &actual, outcome.manifest, owned, Blank::Fill), &predicted);
        let mut applied = identified(part(&actual, &predicted, &Value::Null, owned, Blank::Omit), &actual);
        if modified {
            [&mut target, &mut applied, &mut actual].into_iter().for_each(avoid_structured_merge);
        }
        json::map_at(&mut actual, &["metadata", "annotations"]).insert(LAST_APPLIED.into(), applied.to_string().into());
        let [target, live, normalized, predicted] = [target, live, actual, predicted].map(|it| it.to_string());
        Self { object: key.into(), modified, target, live, normalized, predicted }
    }

    fn absent(key: &Key) -> Self {
        let [target, live, normalized, predicted] = ["null"; 4].map(str::to_owned);
        Self { object: key.into(), modified: false, target, live, normalized, predicted }
    }
}

/// The client's merge: a normalized state without its last-applied copy, and what the target makes of it.
pub fn merge(mut normalized: Value, target: &Value) -> (Value, Value) {
    let applied = json::remove(&mut normalized, &json::fields(&["metadata", "annotations", LAST_APPLIED]));
    let applied: Value = applied.and_then(|it| serde_json::from_str(it.as_str()?).ok()).unwrap_or_default();
    let annotations = json::fields(&["metadata", "annotations"]);
    if json::get(&normalized, &annotations).and_then(Value::as_object).is_some_and(Map::is_empty) {
        json::remove(&mut normalized, &annotations);
    }
    let predicted = three_way(&normalized, &applied, target);
    (normalized, predicted)
}

fn three_way(live: &Value, applied: &Value, target: &Value) -> Value {
    let (Some(fields), Some(wanted)) = (live.as_object(), target.as_object()) else { return target.clone() };
    let mut merged = fields.clone();
    merged.retain(|name, _| applied.get(name).is_none());
    merged.extend(wanted.iter().map(|(name, value)| (name.clone(), three_way(&live[name], &applied[name], value))));
    Value::Object(merged)
}

/// What becomes of a map of which no field is chosen.
#[derive(Clone, Copy, PartialEq)]
enum Blank {
    /// The client would read an empty map in the target as the removal of other people's fields too.
    Fill,
    Omit,
}

/// The fields of `side` that the manifest names, that Skiff owns, or that differ in `other`.
fn part(side: &Value, other: &Value, manifest: &Value, owned: Option<&FieldSet>, blank: Blank) -> Option<Value> {
    if let (Value::Array(items), Some(owned), Blank::Omit) = (side, owned, blank)
        && owned.is_keyed_list()
        && side == other
    {
        // With `--local` the target is the bare manifest, and a default among the applied fields would seem removed.
        let kept = items.iter().zip(owned.for_items(side));
        return Some(kept.filter_map(|(item, owned)| part(item, item, manifest, Some(owned?), blank)).collect());
    }
    let is_owned_whole = owned.is_some_and(FieldSet::is_empty);
    let (Value::Object(fields), true) = (side, other.is_object() && !is_owned_whole) else { return Some(side.clone()) };
    let mut chosen = Map::new();
    for (name, value) in fields {
        let owned = owned.and_then(|it| it.field(name));
        if manifest.get(name).is_some() || owned.is_some() || other.get(name) != Some(value) {
            chosen.extend(part(value, &other[name], &manifest[name], owned, blank).map(|it| (name.clone(), it)));
        }
    }
    if chosen.is_empty() {
        return (blank == Blank::Fill).then(|| side.clone());
    }
    Some(Value::Object(chosen))
}

/// A part of an object, with the fields that say what it is.
fn identified(part: Option<Value>, whole: &Value) -> Value {
    let mut part = part.unwrap_or_default();
    masks::copy_identity(whole, &mut part);
    part
}

/// For an object with this option the client merges in another way, which overlooks removed fields. The option means
/// nothing to Skiff, which always applies on the server, so it is spelt in a way that the client does not know.
fn avoid_structured_merge(state: &mut Value) {
    if let Some(Value::String(options)) = state.pointer_mut(SYNC_OPTIONS) {
        *options = options.replace("ServerSideApply=true", "ServerSideApply=True");
    }
}
