//! The ways in which Skiff's object may differ from kubectl's. In each, it must still hold what its manifest says.
//!
//! Three more need no rule here:
//! - Items that others added to a keyed list may stand elsewhere in it. Only the order of Git's items is checked.
//! - Skiff removes the last-applied annotation, which is not compared.
//! - Skiff makes changes that kubectl refuses: a renumbered Service port replaces the one of its name, and a binding
//!   with a new `roleRef` is made anew.

use serde_json::Value;

use super::compare::{Difference, by_key, last_step, repeated_lists, unmet};
use super::history::History;

/// The `replicas` that the autoscaler sets. Git never has this number.
pub const SCALED: u8 = 7;

/// Its difference is from kubectl's object (`expected`) to Skiff's (`found`).
type Rule = fn(&Round, &Difference) -> bool;

const INTENDED: [(&str, Rule); 7] = [
    ("What others added to a map or a keyed list stays when Git drops the whole of it.", spares_additions),
    ("What others added to a custom resource's keyed list stays; kubectl replaces the list.", merges_custom_list),
    ("An empty keyed list that Git drops stays, empty: the server records no owner for it.", leaves_empty_list),
    ("A key that Git drops from stringData goes; kubectl leaves it in data.", removes_string_data),
    ("Replicas that were set through the scale subresource stay when Git drops the field.", spares_scaled_replicas),
    ("A list that repeats a key is written whole, and an env keeps the last of a name.", rewrites_repeats),
    ("Where kubectl's own result contradicts the manifest, Skiff follows the manifest.", follows_manifest),
];

/// What the rules know about one round of one history. Keyed lists are held as maps.
pub struct Round {
    applied: Value,
    manifest: Value,
    before: Value,
    repeated: Vec<String>,
    mangled: Vec<String>,
}

impl Round {
    /// `before` is the content of both twins before the round's apply, and `by_kubectl` what kubectl made of it.
    pub fn new(History { applied, manifest, .. }: &History, before: &Value, by_kubectl: &Value) -> Self {
        Self {
            applied: by_key(applied),
            manifest: by_key(manifest),
            before: by_key(before),
            repeated: [repeated_lists(applied), repeated_lists(manifest)].concat(),
            mangled: unmet(manifest, applied, by_kubectl).into_iter().map(|place| place.pointer).collect(),
        }
    }

    /// The sentence that makes this difference an intended one, if any does.
    pub fn excuse(&self, difference: &Difference) -> Option<&'static str> {
        INTENDED.iter().find(|(_, rule)| rule(self, difference)).map(|(sentence, _)| *sentence)
    }

    /// Whether a list repeats a key, or kubectl mangled one. A comparison by key may then miss a difference.
    pub fn is_irregular(&self) -> bool {
        !self.repeated.is_empty() || !self.mangled.is_empty()
    }

    /// If only Skiff kept an entry that Git did not declare, the map or list that holds it. It has one of these names.
    fn holder_of_addition<'a>(&self, difference: &'a Difference, names: &[&str]) -> Option<&'a str> {
        let Difference { pointer, expected, found } = difference;
        let mut outwards_in = pointer.match_indices('/').map(|(end, _)| &pointer[..end]).chain([pointer.as_str()]);
        let holder = outwards_in.find(|outer| names.contains(&last_step(outer)))?;
        let entry = outwards_in.next()?;
        let declares = |manifest: &Value| manifest.pointer(entry).is_some() || has_string_data(manifest, entry);
        let is_kept = expected.is_null() && self.before.pointer(pointer) == Some(found);
        (is_kept && !declares(&self.applied) && !declares(&self.manifest)).then_some(holder)
    }
}

fn spares_additions(round: &Round, difference: &Difference) -> bool {
    let shared = ["labels", "annotations", "data", "env", "ports", "volumes"];
    round.holder_of_addition(difference, &shared).is_some_and(|holder| match round.manifest.pointer(holder) {
        // kubectl takes a null for a drop at every apply.
        Some(declared) => declared.is_null(),
        None => round.applied.pointer(holder).is_some(),
    })
}

fn merges_custom_list(round: &Round, difference: &Difference) -> bool {
    round.holder_of_addition(difference, &["backends"]).is_some()
}

fn leaves_empty_list(round: &Round, Difference { pointer, expected, found }: &Difference) -> bool {
    let is_empty = |list: &Value| list.as_object().is_some_and(|items| items.is_empty());
    last_step(pointer) == "backends"
        && expected.is_null()
        && is_empty(found)
        && round.applied.pointer(pointer).is_some_and(is_empty)
}

fn removes_string_data(round: &Round, Difference { pointer, found, .. }: &Difference) -> bool {
    found.is_null() && has_string_data(&round.applied, pointer) && !has_string_data(&round.manifest, pointer)
}

fn spares_scaled_replicas(round: &Round, Difference { pointer, found, .. }: &Difference) -> bool {
    pointer == "/spec/replicas" && *found == SCALED && round.manifest["spec"]["replicas"].is_null()
}

fn rewrites_repeats(round: &Round, difference: &Difference) -> bool {
    is_within(difference, &round.repeated)
}

fn follows_manifest(round: &Round, difference: &Difference) -> bool {
    is_within(difference, &round.mangled)
}

/// Whether the key of `data` that `pointer` names is in the manifest's `stringData`.
fn has_string_data(manifest: &Value, pointer: &str) -> bool {
    pointer.strip_prefix("/data/").is_some_and(|key| manifest["stringData"].get(key).is_some())
}

fn is_within(difference: &Difference, places: &[String]) -> bool {
    places.iter().any(|place| format!("{}/", difference.pointer).starts_with(&format!("{place}/")))
}
