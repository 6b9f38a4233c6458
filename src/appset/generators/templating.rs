//! Renders what is templated in a generator: its `values`, and the settings of a matrix's second child.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Params, Run, parse};
use crate::api::StringMap;
use crate::appset::params::{fields_of, overlay};

/// These may use parameters that exist only once the generator has run.
const RENDERED_LATER: [&str; 3] = ["values", "generators", "template"];

impl Run<'_> {
    /// A generator's settings, rendered with the parameters of the matrices around it.
    pub(super) fn settings<T: DeserializeOwned>(&self, body: &Value) -> Result<T, String> {
        let Value::Object(fields) = body else { return parse(body) };
        let (later, now): (Params, Params) =
            fields.clone().into_iter().partition(|(name, _)| RENDERED_LATER.contains(&name.as_str()));
        let mut fields = fields_of(self.render(now.into(), None)?);
        fields.extend(later);
        parse(&fields.into())
    }

    /// All are rendered before any is added, so that none can expand another.
    pub(super) fn add_values(&self, set: &mut Params, values: &StringMap) -> Result<(), String> {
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
    fn render(&self, mut template: Value, own: Option<&Params>) -> Result<Value, String> {
        let layers: Vec<&Params> = self.outer.iter().chain(own).collect();
        let passes = if has_escaped_action(&template) { layers.len() } else { layers.len().min(1) };
        for pass in 0..passes {
            let mut params = Params::new();
            layers.iter().skip(pass).rev().for_each(|layer| overlay(&mut params, layer));
            template = self.engine.render_value(&template, &params).map_err(|error| error.to_string())?;
        }
        Ok(template)
    }
}

/// Such as `{{ "{{ .name }}" }}`.
fn has_escaped_action(template: &Value) -> bool {
    template.to_string().split("}}").any(|piece| piece.matches("{{").count() > 1)
}
