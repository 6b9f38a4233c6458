//! Renders what is templated in a generator: its `values`, and the settings of a matrix's second child.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{GeneratorError, Run};
use crate::api::StringMap;
use crate::appset::params::{Params, fields_of, flatten, overlay};

/// These may use parameters that exist only once the generator has run.
const RENDERED_LATER: [&str; 3] = ["values", "generators", "template"];
/// Stands for a parameter's `{` until the last rendering, so that a pull request's title never becomes a template.
const HIDDEN_BRACE: &str = "\u{fdd0}";

impl Run<'_> {
    /// A generator's settings, rendered with the parameters of the matrices around it.
    pub fn settings<T: DeserializeOwned>(&self, body: &Value) -> Result<T, GeneratorError> {
        let fields = match body {
            Value::Object(fields) => fields,
            Value::Null => return Ok(serde_path_to_error::deserialize(json!({}))?),
            _ => return Err(GeneratorError::SettingsNotMap),
        };
        let (later, now): (Params, Params) =
            fields.clone().into_iter().partition(|(name, _)| RENDERED_LATER.contains(&name.as_str()));
        let mut fields = fields_of(self.render(now.into(), None)?);
        fields.extend(later);
        // A null counts as absent. A generator's `template` is read when the Applications are rendered.
        fields.retain(|name, it| name != "template" && !it.is_null());
        Ok(serde_path_to_error::deserialize(Value::Object(fields))?)
    }

    /// Structured parameters in the form that the template mode reads.
    pub fn shaped(&self, set: Params) -> Params {
        if self.engine.is_go() { set } else { flatten(&set).into_iter().map(|(key, it)| (key, it.into())).collect() }
    }

    /// Adds a generator's `values` to a set. All are rendered before any is added, so that none can expand another.
    pub fn add_values(&self, set: &mut Params, values: &StringMap) -> Result<(), GeneratorError> {
        if !values.is_empty() {
            let rendered = self.render(json!({"values": values}), Some(set))?;
            set.extend(self.shaped(fields_of(rendered)));
        }
        Ok(())
    }

    /// On a shared key the outermost parameters win, as they do in the matrix's result.
    ///
    /// Argo CD renders once for each layer of parameters, so people escape an action to save it for a later layer.
    /// Only such a template is rendered again here.
    fn render(&self, mut template: Value, own: Option<&Params>) -> Result<Value, GeneratorError> {
        let layers: Vec<&Params> = self.outer.iter().chain(own).collect();
        let passes = if has_escaped_action(&template) { layers.len() } else { layers.len().min(1) };
        for pass in 0..passes {
            let mut params = Params::new();
            layers.iter().skip(pass).rev().for_each(|layer| overlay(&mut params, layer));
            if pass + 1 < passes {
                params = fields_of(replaced(params.into(), "{", HIDDEN_BRACE));
            }
            template = self.engine.render_value(&template, &params)?;
        }
        Ok(if passes > 1 { replaced(template, HIDDEN_BRACE, "{") } else { template })
    }
}

/// The value with a replacement made in each of its strings.
fn replaced(value: Value, from: &str, to: &str) -> Value {
    match value {
        Value::String(text) => text.replace(from, to).into(),
        Value::Array(items) => items.into_iter().map(|it| replaced(it, from, to)).collect(),
        Value::Object(map) => {
            Value::Object(map.into_iter().map(|(key, it)| (key.replace(from, to), replaced(it, from, to))).collect())
        }
        other => other,
    }
}

/// Such as `{{ "{{ .name }}" }}`.
fn has_escaped_action(template: &Value) -> bool {
    template.to_string().split("}}").any(|piece| piece.matches("{{").count() > 1)
}
