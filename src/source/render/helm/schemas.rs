//! Helm follows a values schema's references into the file system, and quotes what it finds there in its errors.

use std::io::{self, Read};

use serde_json::Value;

use crate::manifest::yaml;
use crate::source::render::is_web;
use crate::source::render::sandbox::Network;

pub const NAME: &str = "values.schema.json";
const MAX_SCHEMA_BYTES: u64 = 5 << 20;
const REFERENCES: [&str; 4] = ["$ref", "$dynamicRef", "$recursiveRef", "$schema"];
/// The dialects on json-schema.org that Helm knows without asking.
const DIALECTS: [&str; 6] = ["", "/draft-04", "/draft-06", "/draft-07", "/draft/2019-09", "/draft/2020-12"];

/// Refuses a schema that refers to a local file. Returns whether it refers to the web.
pub fn confine(content: &mut dyn Read) -> io::Result<Network> {
    let mut bytes = Vec::new();
    content.take(MAX_SCHEMA_BYTES).read_to_end(&mut bytes)?;
    if bytes.trim_ascii().is_empty() {
        return Ok(Network::Closed);
    }
    let schema = yaml::decode(&bytes)
        .and_then(|text| yaml::parse_json(&text))
        .map_err(|error| io::Error::other(format!("{NAME} cannot be read: {error}")))?;
    // A relative reference starts from the root of the file system, unless the schema has a web address of its own.
    let has_web_base = schema["$id"].as_str().is_some_and(is_web);
    let is_local = |key: &str, text: &str| {
        let is_address = REFERENCES.contains(&key) || matches!(key, "$id" | "id");
        (is_address && text.to_lowercase().trim().starts_with("file:"))
            || (leaves_the_schema(key, text) && !has_web_base && !is_web(text))
    };
    if any_text_field(&schema, &is_local) {
        let remedy = "use a #/ or https:// reference, or set helm.skipSchemaValidation";
        return Err(io::Error::other(format!("{NAME} refers to a local file; {remedy}")));
    }
    let needs_network = any_text_field(&schema, &|key, text| leaves_the_schema(key, text) && !is_known_dialect(text));
    Ok(if needs_network { Network::Open } else { Network::Closed })
}

fn leaves_the_schema(key: &str, text: &str) -> bool {
    REFERENCES.contains(&key) && !(text.is_empty() || text.starts_with('#') || text.starts_with("urn:"))
}

/// Whether a field at any depth holds text that, with its key, passes the test.
fn any_text_field(value: &Value, test: &dyn Fn(&str, &str) -> bool) -> bool {
    match value {
        Value::Object(map) => map
            .iter()
            .any(|(key, inner)| inner.as_str().is_some_and(|text| test(key, text)) || any_text_field(inner, test)),
        Value::Array(items) => items.iter().any(|item| any_text_field(item, test)),
        _ => false,
    }
}

fn is_known_dialect(address: &str) -> bool {
    let path = address.trim_end_matches('#').split_once("://").and_then(|(_, it)| it.strip_prefix("json-schema.org"));
    path.and_then(|it| it.strip_suffix("/schema")).is_some_and(|dialect| DIALECTS.contains(&dialect))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_schema_that_refers_to_the_web_opens_the_network() {
        for (schema, wanted) in [
            (json!({"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/$defs/a"}), Network::Closed),
            (json!({"$id": "https://example.com/a.json"}), Network::Closed),
            (json!({"$id": "https://example.com/a.json", "allOf": [{"$ref": "b.json"}]}), Network::Open),
            (json!({"$schema": "https://example.com/dialect"}), Network::Open),
        ] {
            assert_eq!(confine(&mut schema.to_string().as_bytes()).unwrap(), wanted, "{schema}");
        }
    }

    #[test]
    fn only_references_to_local_files_are_refused() {
        let passes = |id: &str, reference: &str| {
            let schema = json!({"$id": id, "properties": {"a": {"$ref": reference}}}).to_string();
            confine(&mut schema.as_bytes()).is_ok()
        };
        assert!(passes("", "#/definitions/a") && passes("", "https://example.com/a.json"));
        assert!(passes("https://example.com/values.schema.json", "schemas/a.json"));
        assert!(!passes("", "etc/a.json") && !passes("https://example.com/a", "FILE:///etc/a.json"));
    }
}
