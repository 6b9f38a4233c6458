//! Generated values stay: a field that differs between two renders keeps its live value, wherever that is used.

mod find;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, HashMap, HashSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

pub use find::{Variation, steady_digest, variations};
use text::Choice;

use super::lists;
use crate::manifest::json::{self, Step};
use crate::manifest::{Key, Object, hook};

/// A generated value shorter than this is replaced only where it is a whole field, not inside a text.
const MIN_EMBEDDED: usize = 4;

/// What the cluster has, and what has happened since the last sync.
pub struct Cluster<'a> {
    pub live: &'a BTreeMap<Key, Object>,
    /// Whether an object is the app's own. Only those are matched to a target whose name is generated.
    pub is_tracked: &'a dyn Fn(&Object) -> bool,
    /// The app's own inputs have changed, so the checksums that restart its pods change too.
    pub inputs_changed: bool,
}

/// Gives the generated fields of `targets` their live values.
pub fn keep(targets: &mut [Object], variations: &[Variation], cluster: &Cluster) {
    let mut drafts: HashMap<usize, Draft> = HashMap::new();
    let declared: HashSet<&Key> = targets.iter().map(Object::key).collect();
    // Pods restart when the inputs change, and also when a Secret takes, or already has, this render's values.
    let (mut adopted, mut restarts) = (HashSet::new(), cluster.inputs_changed);
    for group in variations.chunk_by(|a, b| a.object == b.object) {
        let Some(target) = targets.get(group[0].object) else { continue };
        let is_free = |it: &&Object| !declared.contains(it.key()) && !adopted.contains(it.key());
        let live = cluster.live.get(target.key()).or_else(|| {
            let name = group.iter().find(|it| it.is_name())?;
            let mut free = cluster.live.values().filter(is_free);
            free.find(|it| (cluster.is_tracked)(it) && is_earlier_name(target, name, it))
        });
        adopted.extend(live.map(Object::key));
        let (key, live) = (target.key().clone(), live.map(Object::value));
        // Deleting a Secret asks for new values. A missing hook does not: its delete policy removed it.
        let is_origin = key.is_secret() && (live.is_some() || !hook::is_hook(target));
        let draft = Draft { key, value: target.value(), live, is_origin };
        let has_rendered_value =
            |it: &Variation| draft.live.is_none() || draft.live_values(&it.path).contains(&&it.first);
        restarts |= is_origin && !hook::is_hook(target) && group.iter().all(has_rendered_value);
        drafts.insert(group[0].object, draft);
    }

    let mut order: Vec<&Variation> = variations.iter().filter(|it| drafts.contains_key(&it.object)).collect();
    // A value is chosen before the longer ones that may hold it. Where several objects hold the same value, the
    // Secret's wins, so that deleting the Secret renews them all.
    order.sort_by_cached_key(|it| {
        let draft = &drafts[&it.object];
        let length = Encoding::at(&draft.key, &it.path).decode(&it.first).map_or(0, |text| text.trim().len());
        (length, !draft.is_origin, draft.live_values(&it.path).is_empty())
    });
    let mut choices = Vec::new();
    let chosen: Vec<Value> = order.iter().map(|it| drafts[&it.object].choose(it, &mut choices, restarts)).collect();
    for (variation, value) in order.into_iter().zip(chosen) {
        let slot = drafts.get_mut(&variation.object).and_then(|it| json::get_mut(&mut it.value, &variation.path));
        slot.into_iter().for_each(|slot| *slot = value.clone());
    }
    for (at, draft) in drafts {
        if let Ok(object) = Object::new(&draft.value) {
            targets[at] = object;
        }
    }
}

impl Variation {
    fn is_name(&self) -> bool {
        self.path == json::fields(&["metadata", "name"])
    }

    /// Whether it annotates pods, which start anew when it changes.
    pub fn restarts_pods(&self) -> bool {
        let pointer = json::pointer(self.path.split_last().map_or(&[], |(_, parent)| parent));
        let pod_annotations = ["/metadata/annotations", "/podMetadata/annotations", "/podAnnotations"];
        pointer.starts_with("/spec/") && pod_annotations.iter().any(|end| pointer.ends_with(end))
    }
}

/// Whether `live` is this target under the name that an earlier render gave it. Jobs get new names in order to run again.
fn is_earlier_name(target: &Object, name: &Variation, live: &Object) -> bool {
    let (ours, theirs) = (target.key(), live.key());
    let [first, second, old] = [ours.name(), name.second.as_str().unwrap_or_default(), theirs.name()]
        .map(|name| name.split(['-', '.']).collect::<Vec<_>>());
    let fits = |((a, b), old): ((&&str, &&str), &&str)| if a == b { a == old } else { a.len() == old.len() };
    !hook::runs_to_an_end(target)
        && theirs.is(ours.group(), ours.kind())
        && theirs.namespace() == ours.namespace()
        && first.len() == old.len()
        && first.iter().zip(&second).zip(&old).all(fits)
}

/// A target that has generated fields.
struct Draft {
    key: Key,
    value: Value,
    live: Option<Value>,
    /// It is a Secret whose values win over their copies in other objects.
    is_origin: bool,
}

impl Draft {
    fn choose(&self, variation: &Variation, choices: &mut Vec<Choice>, restarts: bool) -> Value {
        let (encoding, live) = (Encoding::at(&self.key, &variation.path), self.live_values(&variation.path));
        let Some((rendered, other)) = encoding.decode(&variation.first).zip(encoding.decode(&variation.second)) else {
            return live.first().copied().unwrap_or(&variation.first).clone();
        };
        let is_copy = choices.iter().any(|it| it.first == rendered && it.second == other);
        let (first, second) = substitute(&rendered, &other, choices);
        let mut live_texts = live.iter().filter_map(|it| encoding.decode(it));
        let kept = match live.first() {
            // Each Secret keeps its own live copy: if two differ, either may be the only record of a password.
            Some(&own) if is_copy && self.key.is_secret() => return own.clone(),
            _ if first == second => return encoding.encode(&first),
            _ if restarts && variation.restarts_pods() => return encoding.encode(&first),
            None => first,
            Some(&own) => {
                let in_part = text::has_context(&first, &second);
                match live_texts.find_map(|live| text::fill(&first, &second, &live).filter(|_| in_part)) {
                    Some((filled, parts)) => {
                        parts.into_iter().for_each(|part| remember(choices, part));
                        filled
                    }
                    // The item at this place in a list may be another one by now.
                    None if in_part && matches!(variation.path.last(), Some(Step::Index(_))) => first,
                    None => match encoding.decode(own) {
                        Some(text) => text,
                        None => return own.clone(),
                    },
                }
            }
        };
        let value = encoding.encode(&kept);
        remember(choices, Choice { first: rendered, second: other, kept });
        value
    }

    /// The live value at this path. In a list, items are found by name; of a list of texts all are given, the one at
    /// the same place first.
    fn live_values(&self, path: &[Step]) -> Vec<&Value> {
        let (mut ours, Some(mut live)) = (&self.value, self.live.as_ref()) else { return Vec::new() };
        for (depth, step) in path.iter().enumerate() {
            ours = json::get(ours, std::slice::from_ref(step)).unwrap_or(&Value::Null);
            let items = lists::items(live);
            let is_named_here = path.get(depth + 1..) == Some(&json::fields(&["name"]));
            let next = match (step, name_of(ours)) {
                (Step::Index(at), _) if ours.is_string() => return items.get(*at).into_iter().chain(items).collect(),
                (Step::Index(_), Some(name)) if !is_named_here => items.iter().find(|it| name_of(it) == Some(name)),
                _ => json::get(live, std::slice::from_ref(step)),
            };
            let Some(next) = next else { return Vec::new() };
            live = next;
        }
        if live.is_null() || live == "" { Vec::new() } else { vec![live] }
    }
}

fn name_of(item: &Value) -> Option<&str> {
    item.get("name")?.as_str()
}

/// Notes a value in each form in which other fields may hold it.
fn remember(choices: &mut Vec<Choice>, choice: Choice) {
    let forms: [fn(&str) -> String; 4] = [
        str::to_owned,
        |text| text.trim().to_owned(),
        |text| BASE64_STANDARD.encode(text),
        |text| BASE64_STANDARD.encode(text.trim()),
    ];
    let Choice { first, second, kept } = choice;
    choices.extend(forms.map(|form| Choice { first: form(&first), second: form(&second), kept: form(&kept) }));
}

/// Both renders of a text, with the chosen values in place of the rendered ones. Both must hold a value for it to count.
fn substitute(first: &str, second: &str, choices: &[Choice]) -> (String, String) {
    let (mut first, mut second) = (first.to_owned(), second.to_owned());
    // The longest were chosen last, and must go in before their parts do.
    for choice in choices.iter().rev() {
        let is_whole = first == choice.first && second == choice.second;
        let is_part =
            choice.first.len() >= MIN_EMBEDDED && first.contains(&choice.first) && second.contains(&choice.second);
        if is_whole || is_part {
            first = first.replace(&choice.first, &choice.kept);
            second = second.replace(&choice.second, &choice.kept);
        }
    }
    (first, second)
}

/// How a field holds its text.
#[derive(Clone, Copy)]
enum Encoding {
    Plain,
    Base64,
}

impl Encoding {
    fn at(key: &Key, path: &[Step]) -> Self {
        if key.is_secret() && path.starts_with(&json::fields(&["data"])) { Self::Base64 } else { Self::Plain }
    }

    /// `None` if the value is not text.
    fn decode(self, value: &Value) -> Option<String> {
        match self {
            Self::Plain => value.as_str().map(str::to_owned),
            Self::Base64 => String::from_utf8(BASE64_STANDARD.decode(value.as_str()?).ok()?).ok(),
        }
    }

    fn encode(self, text: &str) -> Value {
        match self {
            Self::Plain => text.into(),
            Self::Base64 => BASE64_STANDARD.encode(text).into(),
        }
    }
}
