//! Takes the credentials out of an Application.

use serde_json::{Map, Value};

use crate::api::Application;
use crate::base::mask::{MASK, Masker, urls};
use crate::explain::states;
use crate::manifest::annotation::{LAST_APPLIED, LAST_SYNC};
use crate::manifest::json;
use crate::manifest::secrets::{Secrecy, Secrets};

/// The fields of a source that may hold values of the user's own.
const TOOLS: [&str; 4] = ["helm", "kustomize", "plugin", "directory"];

/// The app as JSON, with masks in place of logins, URL queries and password-like values.
pub fn application(app: &Application) -> Value {
    let mut shown = serde_json::to_value(app).unwrap_or_default();
    let unwanted = [
        &["apiVersion"][..],
        &["kind"],
        &["metadata", "managedFields"],
        &["metadata", "annotations", LAST_APPLIED],
        &["metadata", "annotations", LAST_SYNC],
    ];
    for path in unwanted {
        json::remove(&mut shown, &json::fields(path));
    }
    Screen::default().any(&mut shown);
    shown
}

/// Masks one app. Its history mostly repeats one source, so each tool's options are searched once.
#[derive(Default)]
struct Screen {
    /// Options as they are stored, and as they are shown.
    done: Vec<(Value, Value)>,
}

impl Screen {
    fn any(&mut self, value: &mut Value) {
        match value {
            // A link keeps its query, unless it has a login too.
            Value::String(text) if text.contains('@') && !urls::Parts::of_text(text).logins.is_empty() => {
                *text = urls::masked_text(text);
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.any(item)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.field(name, field);
                }
            }
            _ => {}
        }
    }

    fn field(&mut self, name: &str, value: &mut Value) {
        match (name, value) {
            ("repoURL", Value::String(url)) if url.contains(['@', '?']) => *url = urls::masked(url),
            ("manifests", Value::Array(manifests)) => manifests.iter_mut().for_each(hide_manifest),
            (_, options) if options.is_object() && TOOLS.contains(&name) => self.options(options),
            (_, other) => self.any(other),
        }
    }

    fn options(&mut self, options: &mut Value) {
        if let Some((_, shown)) = self.done.iter().find(|(stored, _)| *stored == *options) {
            return options.clone_from(shown);
        }
        let (stored, mut secrets) = (options.clone(), Secrets::default());
        secrets.search(options);
        Maskers { usual: secrets.masker(), strict: secrets.strict_masker() }.hide(options, false);
        self.done.push((stored, options.clone()));
    }
}

/// The masks of one tool's options. The strict one also hides weak passwords, which elsewhere are everyday words.
struct Maskers {
    usual: Masker,
    strict: Masker,
}

impl Maskers {
    fn hide(&self, value: &mut Value, is_strict: bool) {
        let masker = if is_strict { &self.strict } else { &self.usual };
        match value {
            Value::String(text) if matches!(text.as_str(), "true" | "false") => {}
            Value::String(text) => masker.apply(text),
            Value::Number(number) if masker.text(&number.to_string()) != number.to_string() => *value = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide(item, is_strict)),
            Value::Object(fields) => {
                let is_password = names_a_password(fields);
                for (name, field) in fields {
                    let holds_one = match name.as_str() {
                        "values" | "patch" => true,
                        "value" | "string" | "array" | "map" => is_password,
                        name => Secrecy::of(name) >= Secrecy::Password,
                    };
                    self.hide(field, is_strict || holds_one);
                }
            }
            _ => {}
        }
    }
}

fn names_a_password(parameter: &Map<String, Value>) -> bool {
    parameter.get("name").and_then(Value::as_str).is_some_and(|name| Secrecy::of(name) >= Secrecy::Password)
}

/// A manifest that a sync brought along may be a Secret.
fn hide_manifest(manifest: &mut Value) {
    let object = manifest.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok()).filter(Value::is_object);
    *manifest = object.map_or(MASK.to_owned(), |it| states::masked(&Masker::default(), &it).to_string()).into();
}
