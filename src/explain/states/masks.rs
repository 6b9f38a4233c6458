//! Masks the states of an object so that a change still shows.
//!
//! A client may compare one answer's live state with another's target, so the live masks never depend on the target.

use serde_json::Value;

use crate::base::mask::{MASK, Masker};
use crate::explain::preview::screen;
use crate::manifest::{json, secrets};

/// Masks grow by this much, and so stay valid base64.
const STEP: &str = "++++";
/// How many of a Secret's values get a mask of their own length. Of the rest, only a change shows.
const MOST_LENGTHS: usize = 64;

/// One object, masked.
pub fn masked(masker: &Masker, object: &Value) -> Value {
    let mut shown = screened(masker, &Value::Null, object);
    Lengths::of(object).mask(object, &mut shown);
    shown
}

/// The three in the same order. A field of `predicted` equals that of `actual` just if it did before.
pub fn together(masker: &Masker, live: &Value, actual: &Value, predicted: &Value) -> [Value; 3] {
    let mut shown_actual = screened(masker, &Value::Null, actual);
    let mut shown_predicted = shown_actual.clone();
    if actual != predicted {
        shown_predicted = screened(masker, actual, predicted);
        align(actual, predicted, &shown_actual, &mut shown_predicted);
    }
    let mut lengths = Lengths::of(live);
    lengths.mask(actual, &mut shown_actual);
    lengths.mask(predicted, &mut shown_predicted);
    [masked(masker, live), shown_actual, shown_predicted]
}

/// Copies the fields by which a client pairs objects.
pub fn copy_identity(from: &Value, to: &mut Value) {
    for (parent, name) in
        [(None, "apiVersion"), (None, "kind"), (Some("metadata"), "namespace"), (Some("metadata"), "name")]
    {
        if let Some(value) = parent.map_or(from, |it| &from[it]).get(name) {
            json::map_at(to, parent.as_slice()).insert(name.into(), value.clone());
        }
    }
}

/// Hides also what only the `earlier` state shows to be secret.
fn screened(masker: &Masker, earlier: &Value, object: &Value) -> Value {
    let (_, mut shown) = screen::shown(masker, earlier, object);
    if secrets::is_secret(object) {
        shown.get_mut("metadata").into_iter().for_each(|metadata| masker.tree(metadata));
    }
    copy_identity(object, &mut shown);
    shown
}

/// Gives what has not changed the mask that it had, and what has changed another.
fn align(old: &Value, new: &Value, shown_old: &Value, shown_new: &mut Value) {
    match shown_new {
        _ if old == new => shown_new.clone_from(shown_old),
        Value::Object(fields) => {
            for (name, field) in fields.iter_mut().filter(|(name, _)| old.get(name.as_str()).is_some()) {
                align(&old[name], &new[name], &shown_old[name], field);
            }
        }
        Value::Array(items) => {
            let earlier = old.as_array().map_or(&[][..], Vec::as_slice);
            for (at, item) in items.iter_mut().enumerate() {
                let name = &new[at]["name"];
                let is_kin = |it: &Value| *it == new[at] || (name.is_string() && it["name"] == *name);
                let from = if old[at] == new[at] { at } else { earlier.iter().position(is_kin).unwrap_or(at) };
                align(&old[from], &new[at], &shown_old[from], item);
            }
        }
        Value::String(text) => {
            if text.starts_with(MASK) && new.as_str() != Some(text.as_str()) && text.ends_with(" (changed)") {
                *text = MASK.into();
            }
            if shown_old.as_str() == Some(text.as_str()) {
                text.push_str(STEP);
            }
        }
        _ => {}
    }
}

/// Numbers a Secret's values, the live ones first. Equal values get masks of equal length.
struct Lengths<'a> {
    live: &'a Value,
    values: Vec<&'a Value>,
}

impl<'a> Lengths<'a> {
    fn of(live: &'a Value) -> Self {
        let mut lengths = Self { live, values: Vec::new() };
        for value in live["data"].as_object().into_iter().flat_map(|data| data.values()) {
            lengths.number(value);
        }
        lengths
    }

    fn number(&mut self, value: &'a Value) -> Option<usize> {
        if self.values.len() < MOST_LENGTHS && !self.values.contains(&value) {
            self.values.push(value);
        }
        self.values.iter().position(|known| *known == value)
    }

    fn mask(&mut self, object: &'a Value, shown: &mut Value) {
        let (true, Some(data)) = (secrets::is_secret(object), object["data"].as_object()) else { return };
        for (key, value) in data {
            let beyond = MOST_LENGTHS + usize::from(self.live["data"][key] != *value);
            let mask = MASK.to_owned() + &STEP.repeat(self.number(value).unwrap_or(beyond));
            json::map_at(shown, &["data"]).insert(key.clone(), mask.into());
        }
    }
}
