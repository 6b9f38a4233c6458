//! One set of parameters: flattening, merging, and the normalized form of a name.

use serde_json::{Map, Value};

use crate::api::StringMap;

const MAX_NAME: usize = 253;

/// The parameters that fill the template once, for one Application.
pub type Params = Map<String, Value>;

/// Every scalar as text, under its dotted path.
pub fn flatten(params: &Params) -> StringMap {
    fn add(flat: &mut StringMap, path: String, value: &Value) {
        match value {
            Value::Object(map) => map.iter().for_each(|(key, it)| add(flat, format!("{path}.{key}"), it)),
            Value::Array(items) => items.iter().enumerate().for_each(|(at, it)| add(flat, format!("{path}.{at}"), it)),
            Value::String(text) => drop(flat.insert(path, text.clone())),
            Value::Null => drop(flat.insert(path, "<nil>".into())),
            other => drop(flat.insert(path, other.to_string())),
        }
    }
    let mut flat = StringMap::new();
    params.iter().for_each(|(key, value)| add(&mut flat, key.clone(), value));
    flat
}

/// Merges maps at every depth. Elsewhere `winner` replaces `base`.
pub fn overlay(base: &mut Params, winner: &Params) {
    for (key, value) in winner {
        match (base.get_mut(key), value) {
            (Some(Value::Object(base)), Value::Object(winner)) => overlay(base, winner),
            _ => drop(base.insert(key.clone(), value.clone())),
        }
    }
}

/// The fields of a map. Anything else has none.
pub fn fields_of(value: Value) -> Params {
    match value {
        Value::Object(map) => map,
        _ => Params::new(),
    }
}

/// Lowercase, with `-` for each character outside `a-z0-9.-`, at most 253 long, and no `-` or `.` at either end.
pub fn normalize_name(name: &str) -> String {
    let lowercase = name.chars().filter_map(|letter| letter.to_lowercase().next());
    let allowed = lowercase.map(|letter| if letter.is_ascii_alphanumeric() || letter == '.' { letter } else { '-' });
    allowed.take(MAX_NAME).collect::<String>().trim_matches(['-', '.']).to_owned()
}
