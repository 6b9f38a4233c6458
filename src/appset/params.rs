//! One set of parameters: flattening, merging and selecting.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube::core::Selector;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::api::StringMap;

pub type Params = Map<String, Value>;

/// A label selector that refuses a misspelt field, which would otherwise select everything.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StrictSelector {
    match_labels: Option<StringMap>,
    match_expressions: Option<Vec<LabelSelectorRequirement>>,
}

impl StrictSelector {
    pub fn compile(self) -> Result<Selector, String> {
        let Self { match_labels, match_expressions } = self;
        Selector::try_from(LabelSelector { match_labels, match_expressions })
            .map_err(|error| format!("selector: {}; use In or NotIn with values, Exists or DoesNotExist", error.0))
    }
}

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
