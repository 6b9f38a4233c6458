//! Helm follows a values schema's references into the file system, and quotes what it finds there in its errors.

use std::io::{self, Read};

use serde_json::Value;

use crate::manifest::yaml;
use crate::source::render::sandbox::Network;

pub const NAME: &str = "values.schema.json";
const MAX_SCHEMA_BYTES: u64 = 5 << 20;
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
    if reaches_a_file(&schema, schema["$id"].as_str().is_some_and(is_web)) {
        let remedy = "use a #/ or https:// reference, or set helm.skipSchemaValidation";
        return Err(io::Error::other(format!("{NAME} refers to a local file; {remedy}")));
    }
    Ok(if reaches_outside(&schema) { Network::Open } else { Network::Closed })
}

fn reaches_outside(value: &Value) -> bool {
    let is_outside = |key: &str, text: &str| {
        matches!(key, "$ref" | "$dynamicRef" | "$recursiveRef" | "$schema")
            && !(text.is_empty() || text.starts_with('#') || text.starts_with("urn:") || is_known_dialect(text))
    };
    match value {
        Value::Object(map) => map
            .iter()
            .any(|(key, inner)| inner.as_str().is_some_and(|text| is_outside(key, text)) || reaches_outside(inner)),
        Value::Array(items) => items.iter().any(reaches_outside),
        _ => false,
    }
}

fn is_known_dialect(address: &str) -> bool {
    let path = address.trim_end_matches('#').split_once("://").and_then(|(_, it)| it.strip_prefix("json-schema.org"));
    path.and_then(|it| it.strip_suffix("/schema")).is_some_and(|dialect| DIALECTS.contains(&dialect))
}

fn is_web(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// A relative reference starts from the root of the file system, unless the schema has a web address of its own.
fn reaches_a_file(value: &Value, has_web_base: bool) -> bool {
    let is_local = |key: &str, text: &str| match key {
        "$ref" | "$dynamicRef" | "$recursiveRef" | "$schema" | "$id" | "id"
            if text.to_lowercase().trim().starts_with("file:") =>
        {
            true
        }
        "$ref" | "$dynamicRef" | "$recursiveRef" | "$schema" => {
            !(has_web_base || text.is_empty() || text.starts_with('#') || text.starts_with("urn:") || is_web(text))
        }
        _ => false,
    };
    match value {
        Value::Object(map) => map.iter().any(|(key, inner)| {
            inner.as_str().is_some_and(|text| is_local(key, text)) || reaches_a_file(inner, has_web_base)
        }),
        Value::Array(items) => items.iter().any(|inner| reaches_a_file(inner, has_web_base)),
        _ => false,
    }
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
