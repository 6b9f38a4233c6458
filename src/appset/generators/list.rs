//! The list generator.

use serde::Deserialize;
use serde_json::Value;

use super::{Params, Run, Sets};
use crate::manifest::yaml;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct List {
    elements: Vec<Params>,
    elements_yaml: String,
}

impl Run<'_> {
    pub(super) fn list(&mut self, list: List) -> Sets {
        let mut sets = Vec::new();
        for (index, element) in list.elements.into_iter().enumerate() {
            if let Some((key, _)) = element.iter().find(|(key, value)| !self.is_go && !is_flat(key, value)) {
                return Err(format!("elements[{index}].{key} is not a string; quote it, or set goTemplate: true"));
            }
            let set = self.shaped(element);
            self.push(&mut sets, set)?;
        }
        let more: Option<Vec<Params>> =
            yaml::parse_as(&list.elements_yaml).map_err(|error| format!("elementsYaml: {error}"))?;
        for set in more.into_iter().flatten() {
            self.push(&mut sets, set)?;
        }
        Ok(sets)
    }
}

fn is_flat(key: &str, value: &Value) -> bool {
    match value {
        Value::Object(values) if key == "values" => values.values().all(Value::is_string),
        other => other.is_string(),
    }
}
