//! Conversions between JSON, the values of a Go template and Rust's types.

use std::collections::BTreeMap;
use std::sync::Arc;

use gotmpl::Value;
use serde_json::Value as Json;

/// The entries of a template's map.
pub type Dict = BTreeMap<Arc<str>, Value>;

/// Every number becomes a float, as it does when Go reads JSON. Existing templates compare and format them as such.
pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => number.as_f64().map_or(Value::Nil, Value::Float),
        Json::String(text) => Value::String(text.as_str().into()),
        Json::Array(items) => Value::List(items.iter().map(from_json).collect()),
        Json::Object(fields) => from_fields(fields),
    }
}

/// Like [`from_json`], for a map.
pub fn from_fields(fields: &serde_json::Map<String, Json>) -> Value {
    Value::Map(Arc::new(fields.iter().map(|(key, field)| (key.as_str().into(), from_json(field))).collect()))
}

/// A whole float is written without a fraction.
pub fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(flag) => Json::from(*flag),
        Value::Int(number) => Json::from(*number),
        Value::Uint(number) => Json::from(*number),
        Value::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => Json::from(*number as i64),
        Value::Float(number) => Json::from(*number),
        Value::String(text) => Json::from(&**text),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) => entries.iter().map(|(key, item)| (key.to_string(), to_json(item))).collect(),
        _ => Json::Null,
    }
}

/// Sprig's loose conversion: what is not a number is 0.
pub fn to_int(value: &Value) -> i64 {
    match value {
        Value::Bool(flag) => i64::from(*flag),
        Value::String(text) => parse_int(text).unwrap_or(0),
        other => other.as_int().unwrap_or(0),
    }
}

fn parse_int(text: &str) -> Option<i64> {
    let whole = text.split_once('.').filter(|(_, zeros)| zeros.bytes().all(|digit| digit == b'0'));
    let text = whole.map_or(text, |(whole, _)| whole);
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let (digits, radix) = prefixes.into_iter().find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)))?;
    i64::from_str_radix(digits, radix).ok()
}

/// Sprig's loose conversion: what is not a number is 0.
pub fn to_float(value: &Value) -> f64 {
    match value {
        Value::Bool(flag) => f64::from(u8::from(*flag)),
        Value::String(text) => text.parse().unwrap_or(0.0),
        other => other.as_float().unwrap_or(0.0),
    }
}
