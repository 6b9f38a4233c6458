//! Reads YAML as kubectl does: `0644` is octal, `yes` is true, keys are text, and `<<` merges in place.
//!
//! Nesting is limited to 100 levels. In one file, anchors and aliases may copy 400,000 nodes and 16 MiB of text.
//! What is held at one time may take 32 MiB of memory.

mod error;
mod limits;
mod loader;
mod node;
mod pasted;
mod quirks;
mod split;
#[cfg(test)]
mod tests;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub use error::YamlError;
use limits::{Budget, Size, Weight};
pub use loader::may_have_key;
pub use pasted::is_false_space;
use split::Part;
pub use split::decode;

/// One document of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    /// Where its content starts, counting from 1 at the top of the file.
    pub line: usize,
    pub value: Value,
}

/// Every document of a file, except those that are empty, null or only comments.
pub fn documents(text: &str) -> Result<Vec<Document>, YamlError> {
    let (mut found, mut weight) = (Vec::new(), Weight::default());
    for document in stream(text) {
        let document = document?;
        weight.add(Size::of(&document.value)).map_err(|error| error.at(document.line))?;
        found.push(document);
    }
    Ok(found)
}

/// As [`documents`], one at a time. A parsed document takes many times the room of its text.
pub fn stream(text: &str) -> impl Iterator<Item = Result<Document, YamlError>> {
    let mut budget = Budget::default();
    let mut read = move |part: Part| match json_documents(&part)? {
        Some(documents) => Ok(documents),
        None => loader::load(part, &mut budget).map(Vec::from_iter),
    };
    let all = split::parts(text).flat_map(move |part| match part.and_then(&mut read) {
        Ok(documents) => documents.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    });
    all.filter(|found| !found.as_ref().is_ok_and(|document| document.value.is_null()))
}

/// For a file that another program reads, and would misread without a word. Any other fault is left to that program.
pub fn check_pasted(bytes: &[u8]) -> Result<(), YamlError> {
    let text = String::from_utf8_lossy(bytes);
    if !text.contains(is_false_space) && !text.contains("```") {
        return Ok(());
    }
    stream(&text).find_map(Result::err).filter(YamlError::is_paste).map_or(Ok(()), Err)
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

/// A text that must be one JSON value.
pub fn parse_json(text: &str) -> Result<Value, YamlError> {
    Weight::default().add(Size::of_json(text.as_bytes()))?;
    serde_json::from_str(text).map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        match pasted::at_column(line, error.column()) {
            Some(cause) => cause.at(error.line()),
            None => YamlError::new(error.to_string()),
        }
    })
}

/// About how many bytes of memory a map takes.
pub fn weight(map: &Map<String, Value>) -> usize {
    Size::of_map(map).weight()
}

/// One document, ending in a newline, that reads back as the same value.
pub fn to_string(value: &impl Serialize) -> Result<String, YamlError> {
    // Compared as text, so that only one tree at a time is held beside the caller's.
    let json = normal_form(value)?.to_string();
    let reads_back = |yaml: &String| parse(yaml).map(|read| read.to_string()).is_ok_and(|read| read == json);
    // Some valid YAML reads differently under kubectl's rules, such as a key that starts with `---`. JSON never does.
    match serde_saphyr::to_string(value).ok().filter(reads_back) {
        Some(yaml) => Ok(yaml),
        None => Ok(format!("{:#}\n", normal_form(value)?)),
    }
}

fn normal_form(value: &impl Serialize) -> Result<Value, YamlError> {
    let mut json = serde_json::to_value(value).map_err(|_| YamlError::new("the value has no JSON form"))?;
    normalize(&mut json, 0)?;
    Ok(json)
}

/// The values of a part that consists of JSON, which may hold tabs and escapes that YAML refuses.
fn json_documents(part: &Part) -> Result<Option<Vec<Document>>, YamlError> {
    if !part.text.trim_start().starts_with('{') {
        return Ok(None);
    }
    Weight::default().add(Size::of_json(part.text.as_bytes())).map_err(|error| error.at(part.first_line))?;
    let mut stream = serde_json::Deserializer::from_str(&part.text).into_iter::<Value>();
    let (mut found, mut line, mut offset) = (Vec::new(), part.first_line, 0);
    while let Some(value) = stream.next() {
        let source = part.text.get(offset..stream.byte_offset());
        let (Ok(mut value), Some(source)) = (value, source) else { return Ok(None) };
        offset = stream.byte_offset();
        line += source.matches('\n').count();
        let start = line - source.trim_start().matches('\n').count();
        normalize(&mut value, 0).map_err(|error| error.at(start))?;
        found.push(Document { line: start, value });
    }
    Ok(Some(found))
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
            if let Some(normal) = number.as_f64().and_then(node::json_number) {
                *number = normal;
            }
        }
        _ => {}
    }
    Ok(())
}
