//! The list generator.

use serde::Deserialize;
use serde_json::Value;

use super::{GeneratorError, Params, Run, Sets};
use crate::manifest::yaml;

/// Yields the sets that are written in it.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct List {
    elements: Vec<Params>,
    elements_yaml: String,
}

impl List {
    pub fn sets(self, run: &mut Run) -> Sets {
        let is_go = run.engine.is_go();
        let mut sets = Vec::new();
        for (index, element) in self.elements.into_iter().enumerate() {
            if let Some((key, _)) = element.iter().find(|(key, value)| !is_go && !is_flat(key, value)) {
                return Err(GeneratorError::ElementNotText { index, key: key.clone() });
            }
            run.budget.push(&mut sets, run.shaped(element))?;
        }
        let more: Option<Vec<Params>> =
            yaml::parse_as(&self.elements_yaml).map_err(|error| GeneratorError::Yaml(error).at("elementsYaml"))?;
        for set in more.into_iter().flatten() {
            run.budget.push(&mut sets, set)?;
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
