//! Reads YAML as kubectl does: `0644` is octal, `yes` is true, keys are text, and `<<` merges in place.
//!
//! Nesting is limited to 100 levels. In one file, anchors and aliases may copy 400,000 nodes and 16 MiB of text.

mod encoding;
mod error;
mod limits;
mod loader;
mod quirks;
mod scalar;
mod split;
#[cfg(test)]
mod tests;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use encoding::decode;
pub use error::YamlError;
use limits::Budget;
use split::Part;

/// One document of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// Where its content starts, counting from 1 at the top of the file.
    pub line: usize,
    pub value: Value,
}

/// Every document of a file, except those that are empty, null or only comments.
pub fn documents(text: &str) -> Result<Vec<Document>, YamlError> {
    stream(text).collect()
}

/// As [`documents`], one at a time. A parsed document takes many times the room of its text.
pub fn stream(text: &str) -> impl Iterator<Item = Result<Document, YamlError>> {
    let mut budget = Budget::default();
    let mut read =
        move |part: Part| json_documents(&part).unwrap_or_else(|| loader::load(part, &mut budget).map(Vec::from_iter));
    let all = split::parts(text).flat_map(move |part| match part.and_then(&mut read) {
        Ok(documents) => documents.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    });
    all.filter(|found| !found.as_ref().is_ok_and(|document| document.value.is_null()))
}

/// The only document of a text, or null if it has none. A second document is an error.
pub fn parse(text: &str) -> Result<Value, YamlError> {
    let mut found = documents(text)?.into_iter();
    match (found.next(), found.next()) {
        (_, Some(second)) => Err(YamlError::new("found a second document where only one is expected").at(second.line)),
        (first, None) => Ok(first.map_or(Value::Null, |document| document.value)),
    }
}

/// Like [`parse`], into a type. An error names the field that does not fit.
pub fn parse_as<T: DeserializeOwned>(text: &str) -> Result<T, YamlError> {
    serde_path_to_error::deserialize(parse(text)?).map_err(|error| YamlError::wrong_shape(&error))
}

/// One document, ending in a newline, that reads back as the same value.
pub fn to_string(value: &impl Serialize) -> Result<String, YamlError> {
    let mut json = serde_json::to_value(value).map_err(|_| YamlError::new("the value has no JSON form"))?;
    normalize(&mut json, 0)?;
    // Some valid YAML reads differently under kubectl's rules, such as a key that starts with `---`. JSON never does.
    let yaml = serde_saphyr::to_string(value).ok().filter(|yaml| parse(yaml).is_ok_and(|read| read == json));
    Ok(yaml.unwrap_or_else(|| format!("{json:#}\n")))
}

/// The values of a part that consists of JSON, which may hold tabs and escapes that YAML refuses.
fn json_documents(part: &Part) -> Option<Result<Vec<Document>, YamlError>> {
    if !part.text.trim_start().starts_with('{') {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(&part.text).into_iter::<Value>();
    let (mut found, mut line, mut offset) = (Vec::new(), part.first_line, 0);
    while let Some(value) = stream.next() {
        let mut value = value.ok()?;
        let source = part.text.get(offset..stream.byte_offset())?;
        offset = stream.byte_offset();
        line += source.matches('\n').count();
        let start = line - source.trim_start().matches('\n').count();
        if let Err(error) = normalize(&mut value, 0) {
            return Some(Err(error.at(start)));
        }
        found.push(Document { line: start, value });
    }
    Some(Ok(found))
}

/// Holds a tree that was not read from YAML to the same depth limit and number forms.
fn normalize(value: &mut Value, depth: usize) -> Result<(), YamlError> {
    if value.is_array() || value.is_object() {
        limits::check_depth(depth + 1)?;
    }
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| normalize(item, depth + 1))?,
        Value::Object(map) => map.values_mut().try_for_each(|item| normalize(item, depth + 1))?,
        Value::Number(number) if !number.is_i64() => {
            if let Some(normal) = number.as_f64().and_then(scalar::json_number) {
                *number = normal;
            }
        }
        _ => {}
    }
    Ok(())
}
