//! Helm follows a values schema's references into the file system, and quotes what it finds there in its errors.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use serde_json::Value;

use crate::source::{Result, SourceError};

const NAME: &str = "values.schema.json";
const MAX_UNPACKED_BYTES: u64 = 200_000_000;
const MAX_SCHEMA_BYTES: u64 = 5 << 20;
const MAX_NESTING: usize = 8;

/// Refuses a schema, in this folder or in a packed chart below it, that refers to a local file.
pub fn confine(folder: &Path) -> Result<()> {
    in_folder(folder).map_err(|error| SourceError::new(error.to_string()))
}

fn in_folder(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() { in_folder(&path)? } else { in_file(&path, &mut File::open(&path)?, 0)? }
    }
    Ok(())
}

fn in_file(path: &Path, content: &mut dyn Read, nesting: usize) -> io::Result<()> {
    if path.ends_with(NAME) {
        let mut bytes = Vec::new();
        content.take(MAX_SCHEMA_BYTES).read_to_end(&mut bytes)?;
        let schema: Value = serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
            .or_else(|error| if bytes.trim_ascii().is_empty() { Ok(Value::Null) } else { Err(error) })
            .map_err(|error| io::Error::other(format!("{NAME} cannot be read: {error}")))?;
        if reaches_a_file(&schema, schema["$id"].as_str().is_some_and(is_web)) {
            return Err(io::Error::other(format!("{NAME} refers to a local file; use a #/ or https:// reference")));
        }
    } else if path.extension().is_some_and(|it| it == "tgz") && path.parent().is_some_and(|it| it.ends_with("charts")) {
        if nesting >= MAX_NESTING {
            return Err(io::Error::other(format!("charts are packed more than {MAX_NESTING} deep")));
        }
        let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(content).take(MAX_UNPACKED_BYTES));
        for entry in archive.entries()? {
            let mut entry = entry?;
            let path = entry.path()?.into_owned();
            in_file(&path, &mut entry, nesting + 1)?;
        }
    }
    Ok(())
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
    fn only_references_to_local_files_are_refused() {
        let passes = |id: &str, reference: &str| {
            let schema = json!({"$id": id, "properties": {"a": {"$ref": reference}}}).to_string();
            in_file(Path::new("chart/values.schema.json"), &mut schema.as_bytes(), 0).is_ok()
        };
        assert!(passes("", "#/definitions/a") && passes("", "https://example.com/a.json"));
        assert!(passes("https://example.com/values.schema.json", "schemas/a.json"));
        assert!(!passes("", "etc/a.json") && !passes("https://example.com/a", "FILE:///etc/a.json"));
    }
}
