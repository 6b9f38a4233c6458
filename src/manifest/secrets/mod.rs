//! Collects the values that must not be shown, from manifests, kustomizations and Helm values.

mod names;
mod scan;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::names::Secrecy;
use super::annotation::LAST_APPLIED;
use super::{Object, json, yaml};
use crate::base::mask::{self, Masker, urls};

/// A parsed text takes many times its own room, so a larger one is only scanned.
const MAX_PARSED_BYTES: usize = 1 << 20;
/// Fields whose text is YAML, in lower case.
const YAML_FIELDS: [&str; 6] = ["patch", "patches", "patchesstrategicmerge", "generators", "transformers", "values"];
const MAX_YAML_NESTING: usize = 3;

/// Secret values, as they were written.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets(BTreeSet<String>);

/// Whether this is a Secret, or was meant as one.
pub fn is_secret(object: &Value) -> bool {
    json::text(object, "/kind").eq_ignore_ascii_case("Secret") && !json::text(object, "/apiVersion").contains('/')
}

/// Whether a top-level field of a Secret may hold its values. A misspelt `stringData` does.
pub fn is_content(field: &str) -> bool {
    !matches!(field, "apiVersion" | "kind" | "metadata" | "type" | "immutable")
}

impl Secrets {
    /// The values of the Secrets among these objects.
    pub fn of<'a>(objects: impl IntoIterator<Item = &'a Object>) -> Self {
        let mut secrets = Self::default();
        objects.into_iter().filter(|it| it.key().is_secret()).for_each(|it| secrets.add_content(&it.value()));
        secrets
    }

    /// Without the common values, and those that [`Self::of`] finds in these objects.
    pub fn beyond(mut self, objects: &[Object]) -> Self {
        self.0.retain(|value| !mask::is_common(value));
        if !self.0.is_empty() {
            let known = Self::of(objects);
            self.0.retain(|value| !known.0.contains(value));
        }
        self
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }

    /// Leaves common values alone.
    pub fn masker(&self) -> Masker {
        let mut masker = Masker::default();
        self.0.iter().for_each(|value| masker.add(value));
        masker
    }

    /// For a text that is about these very values, where even a short one is likely to be a quote.
    pub fn strict_masker(&self) -> Masker {
        let mut masker = self.masker();
        self.0.iter().for_each(|value| masker.add_even_if_common(value));
        masker
    }

    /// Adds a value, what it decodes to, and the passwords in it if it is a file or a URL.
    pub fn add(&mut self, value: &str) {
        let decoded = BASE64_STANDARD.decode(value.replace(['\n', '\r'], "")).ok();
        for form in decoded.as_deref().and_then(|bytes| str::from_utf8(bytes).ok()).into_iter().chain([value]) {
            self.0.insert(form.to_owned());
            self.scan(form);
        }
    }

    /// Adds all that an object holds, as if it were a Secret.
    pub fn add_content(&mut self, object: &Value) {
        let earlier = object["metadata"]["annotations"][LAST_APPLIED].as_str();
        let earlier = earlier.and_then(|text| serde_json::from_str::<Value>(text).ok());
        let fields = earlier.iter().chain([object]).filter_map(Value::as_object).flatten();
        fields.filter(|(field, _)| is_content(field)).for_each(|(_, value)| self.add_tree(value, Secrecy::Content));
    }

    /// Adds the value of a `name=value` entry, or all of a malformed one.
    pub fn add_assignment(&mut self, entry: &str) {
        self.add(entry.split_once('=').map_or(entry, |(_, value)| value));
    }

    /// Adds what is secret in a tree, by the kinds of its objects and the names of its fields.
    pub fn search(&mut self, value: &Value) {
        self.search_field("", value, 0);
    }

    /// As [`Self::search`], for a text that may or may not be valid YAML.
    pub fn search_text(&mut self, text: &str) {
        self.search_yaml(text, 0);
    }

    fn search_yaml(&mut self, text: &str, nesting: usize) {
        if text.len() > MAX_PARSED_BYTES || nesting > MAX_YAML_NESTING {
            return self.scan(text);
        }
        for document in yaml::stream(text) {
            match document {
                Ok(document) if !document.value.is_string() => self.search_field("", &document.value, nesting),
                _ => return self.scan(text),
            }
        }
    }

    fn search_field(&mut self, field: &str, value: &Value, nesting: usize) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.search_field(field, item, nesting)),
            Value::String(url) if field == "repoURL" => self.add_url_parts(url, &urls::Parts::of_url(url)),
            Value::String(text) if YAML_FIELDS.iter().any(|it| field.eq_ignore_ascii_case(it)) => {
                self.search_yaml(text, nesting + 1);
            }
            Value::String(text) => self.add_url_parts(text, &urls::Parts::of_text(text)),
            // A schema describes passwords, and holds none.
            Value::Object(_) if value["kind"] == "CustomResourceDefinition" => {}
            // A patch of a ConfigMap's `data` would look like one of a Secret's.
            Value::Object(_) if value["target"]["kind"] == "ConfigMap" && value["patch"].is_string() => {}
            Value::Object(map) => {
                // A reference to a Secret has a kind too, but neither of these fields.
                if is_secret(value) && (map.contains_key("metadata") || map.contains_key("data")) {
                    self.add_content(value);
                }
                if field.eq_ignore_ascii_case("secretGenerator") || value["kind"] == "SecretGenerator" {
                    self.add_literals(&value["literals"]);
                }
                for (field, inner) in map {
                    self.add_tree(inner, secrecy_in(map, field));
                    self.search_field(field, inner, nesting);
                }
            }
            _ => {}
        }
    }

    fn add_literals(&mut self, literals: &Value) {
        match literals {
            Value::Array(entries) => entries.iter().for_each(|entry| self.add_literals(entry)),
            Value::String(entry) => self.add_assignment(entry),
            malformed => self.add_tree(malformed, Secrecy::Content),
        }
    }

    fn add_tree(&mut self, value: &Value, secrecy: Secrecy) {
        match value {
            _ if secrecy == Secrecy::None => {}
            Value::Object(map) => map.values().for_each(|inner| self.add_tree(inner, secrecy.of_fields())),
            Value::Array(items) => items.iter().for_each(|inner| self.add_tree(inner, secrecy)),
            Value::String(text) if secrecy.covers(text) => self.add(text),
            Value::Number(number) => self.insert(&number.to_string(), secrecy),
            _ => {}
        }
    }

    fn add_url_parts(&mut self, text: &str, parts: &urls::Parts) {
        let logins = parts.logins.iter().filter_map(|range| text.get(range.clone()));
        let passwords = logins.map(|login| (login.split_once(':').map_or(login, |it| it.1), Secrecy::Password));
        let values = parts.query_values.iter().filter_map(|range| text.get(range.clone()));
        for (part, secrecy) in passwords.chain(values.map(|value| (value, Secrecy::UnlessName))) {
            self.insert(part, secrecy);
            self.insert(&percent_decode_str(part).decode_utf8_lossy(), secrecy);
        }
    }

    fn insert(&mut self, value: &str, secrecy: Secrecy) {
        if secrecy.covers(value) {
            self.0.insert(value.to_owned());
        }
    }
}

/// A field's own name tells, or else the `name` of a parameter or the `path` of a JSON patch beside it.
fn secrecy_in(map: &Map<String, Value>, field: &str) -> Secrecy {
    let beside = |name: &str| map.get(name).and_then(Value::as_str).unwrap_or_default();
    match field {
        "value" | "string" | "array" | "map" => Secrecy::of(beside("name")).max(Secrecy::of_pointer(beside("path"))),
        // A patch may leave the kind to its target.
        "data" if map.contains_key("metadata") && !map.contains_key("kind") => Secrecy::Content,
        _ => Secrecy::of(field),
    }
}

/// Shows only how many there are.
impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} secret values", self.0.len())
    }
}
