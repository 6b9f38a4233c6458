//! Tells which values may not go into the journal.

use serde_json::Value;

use crate::base::mask::Masker;
use crate::manifest::Object;
use crate::manifest::json::{self, Step};
use crate::manifest::secrets::{Secrecy, Secrets};

/// Knows the secrets of an app, and those of the objects that were written: an old password is in no render any more.
pub struct Screen<'a> {
    of_app: &'a Masker,
    of_objects: Masker,
}

impl<'a> Screen<'a> {
    pub fn new<'o>(of_app: &'a Masker, objects: impl IntoIterator<Item = &'o Object>) -> Self {
        let mut secrets = Secrets::default();
        objects.into_iter().for_each(|object| secrets.search(&object.value()));
        Self { of_app, of_objects: secrets.masker() }
    }

    pub fn text(&self, text: &str) -> String {
        self.of_objects.text(&self.of_app.text(text))
    }

    /// Whether the field at `path` holds a secret, or is named like a password. A weak one shows only by its name.
    pub fn hides_field(&self, object: &Value, path: &[Step]) -> bool {
        let (Some(value), Some((last, parent))) = (json::get(object, path), path.split_last()) else { return false };
        match (last, json::get(object, parent)) {
            (Step::Field(name), Some(parent)) => self.hides_in(parent, name, value),
            _ => self.hides(value),
        }
    }

    /// Whether any part of the value is secret.
    pub fn hides(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.text(text) != *text || has_password(text),
            Value::Number(number) => self.text(&number.to_string()) != number.to_string(),
            Value::Array(items) => {
                items.iter().any(|item| self.hides(item)) || items.windows(2).any(is_password_argument)
            }
            Value::Object(map) => {
                map.iter().any(|(name, inner)| self.text(name) != *name || self.hides_in(value, name, inner))
            }
            Value::Null | Value::Bool(_) => false,
        }
    }

    fn hides_in(&self, parent: &Value, field: &str, value: &Value) -> bool {
        let name = if field == "value" { json::text(parent, "/name") } else { field };
        (value.is_string() && Secrecy::of(name) >= Secrecy::Password) || self.hides(value)
    }
}

/// As in a configuration file, or in `--password=x`.
fn has_password(text: &str) -> bool {
    let mut secrets = Secrets::default();
    secrets.search_text(text);
    secrets.strict_masker().text(text) != text
}

/// As in `["--password", "x"]`.
fn is_password_argument(pair: &[Value]) -> bool {
    let [Value::String(flag), Value::String(value)] = pair else { return false };
    flag.starts_with('-') && !value.starts_with('-') && Secrecy::of(flag).covers(value)
}
