//! Fills an ApplicationSet's template with one set of parameters. Nothing here does I/O.

mod budget;
mod fault;
mod functions;
mod go;
mod patch;
mod prepare;
#[cfg(test)]
mod tests;
mod value;

use gotmpl::MissingKey;
use serde_json::{Map, Value};

use super::params::Params;
use budget::Output;
use fault::Fault;

/// Why a template gave no result.
#[derive(Debug, thiserror::Error)]
#[error("{field}{}{fault}", if .field.is_empty() { "" } else { ": " })]
pub struct TemplateError {
    field: String,
    fault: Fault,
}

impl From<Fault> for TemplateError {
    fn from(fault: Fault) -> Self {
        Self { field: String::new(), fault }
    }
}

impl TemplateError {
    /// The same error, seen from the map or list that holds the field.
    fn under(mut self, step: &str) -> Self {
        let dot = if self.field.is_empty() || self.field.starts_with('[') { "" } else { "." };
        self.field = format!("{step}{dot}{}", self.field);
        self
    }
}

/// Renders templates in the syntax that one ApplicationSet has chosen.
#[derive(Debug, Clone)]
pub enum Engine {
    /// The default: `{{key}}` stands for one parameter.
    Flat,
    Go(MissingKey),
}

/// Renders one string. All the strings of a call share its limits.
type Render<'a> = &'a mut dyn FnMut(&str) -> Result<String, Fault>;

impl Engine {
    /// Takes `goTemplate` and `goTemplateOptions`. Flat templates ignore the options.
    pub fn new(go_template: bool, options: &[String]) -> Result<Self, TemplateError> {
        if !go_template {
            return Ok(Self::Flat);
        }
        let mut missing_key = MissingKey::default();
        for option in options {
            let unknown = || TemplateError::from(Fault::UnknownOption(option.clone())).under("goTemplateOptions");
            missing_key = option.strip_prefix("missingkey=").and_then(|mode| mode.parse().ok()).ok_or_else(unknown)?;
        }
        Ok(Self::Go(missing_key))
    }

    /// Whether the templates are Go's, which read structured parameters.
    pub fn is_go(&self) -> bool {
        matches!(self, Self::Go(_))
    }

    /// Renders one string.
    pub fn render_text(&self, text: &str, params: &Params) -> Result<String, TemplateError> {
        Ok(self.render_value(&text.into(), params)?.as_str().unwrap_or_default().to_owned())
    }

    /// Renders each string and map key on its own, so that a parameter's text cannot become structure.
    pub fn render_value(&self, value: &Value, params: &Params) -> Result<Value, TemplateError> {
        let mut output = Output::default();
        match *self {
            Self::Flat => render_tree(value, &mut |text| render_flat(text, params, &mut output)),
            Self::Go(missing_key) => go::on_large_stack(|| {
                let renderer = go::Renderer::new(params, missing_key);
                render_tree(value, &mut |text| renderer.render(text, &mut output))
            }),
        }
    }

    /// Renders a `templatePatch` and merges it into the Application, which an error leaves as it was.
    pub fn apply_patch(&self, application: &mut Value, text: &str, params: &Params) -> Result<(), TemplateError> {
        self.render_text(text, params)
            .and_then(|rendered| patch::apply(application, &rendered).map_err(TemplateError::from))
            .map_err(|error| error.under("templatePatch"))
    }
}

fn render_tree(value: &Value, render: Render) -> Result<Value, TemplateError> {
    match value {
        Value::String(text) => Ok(Value::String(render(text)?)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| render_tree(item, render).map_err(|error| error.under(&format!("[{index}]"))))
            .collect(),
        Value::Object(fields) => {
            let mut rendered = Map::new();
            for (key, field) in fields {
                let locate = |error: TemplateError| error.under(key);
                let name = render(key).map_err(TemplateError::from).map_err(locate)?;
                rendered.insert(name, render_tree(field, render).map_err(locate)?);
            }
            Ok(Value::Object(rendered))
        }
        other => Ok(other.clone()),
    }
}

/// A tag that names no string parameter stays as written: it may be meant for Helm or a later generator.
fn render_flat(text: &str, params: &Params, output: &mut Output) -> Result<String, Fault> {
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("{{")
        && let Some((tag, after)) = opened.split_once("}}")
    {
        output.push(before)?;
        match params.get(tag.trim()).and_then(Value::as_str) {
            Some(value) => output.push(value)?,
            None => output.push(&["{{", tag, "}}"].concat())?,
        }
        rest = after;
    }
    output.push(rest)?;
    Ok(output.take())
}
