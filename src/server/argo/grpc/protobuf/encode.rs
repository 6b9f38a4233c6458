//! From JSON to protobuf.

use jiff::Timestamp;
use prost::encoding::{WireType, encode_key, encode_varint};
use serde_json::Value;

use super::schema::{ConversionError, Field, Kind, Message, Presence, Shape};
use crate::manifest::yaml;

type Result<T> = std::result::Result<T, ConversionError>;

/// Leaves out what the message has no field for.
pub fn encode(message: Message, object: &Value) -> Result<Vec<u8>> {
    if !object.is_object() && !object.is_null() {
        return Err(expected("an object"));
    }
    let mut out = Vec::new();
    for field in message.fields() {
        put_field(field, object, &mut out).map_err(|error| error.within(field))?;
    }
    Ok(out)
}

/// The message with these `fields`, and with `items` in its field of that name.
pub fn encode_list(message: Message, fields: &Value, items: impl Iterator<Item = Value>) -> Result<Vec<u8>> {
    let field = message.fields().iter().find(|it| it.name == "items").ok_or_else(|| expected("no list"))?;
    let mut out = encode(message, fields)?;
    for item in items {
        put_value(field.number, field.kind, &item, &mut out).map_err(|error| error.within(field))?;
    }
    Ok(out)
}

fn expected(what: &str) -> ConversionError {
    ConversionError(format!("expected {what}"))
}

fn is_set(field: &Field, object: &Value) -> bool {
    match field.kind {
        Kind::Message(inner) if field.is_inline() => inner.fields().iter().any(|field| is_set(field, object)),
        _ => !object[field.name].is_null(),
    }
}

fn put_field(field: &Field, object: &Value, out: &mut Vec<u8>) -> Result<()> {
    let is_required = field.presence == Presence::Required && field.shape == Shape::One;
    if !is_required && !is_set(field, object) {
        return Ok(());
    }
    let value = if field.is_inline() { object } else { &object[field.name] };
    match (field.shape, value) {
        (Shape::One, Value::String(text)) if field.is_yaml => {
            put_value(field.number, field.kind, &yaml::parse(text).map_err(|_| expected("YAML"))?, out)
        }
        (Shape::One, _) => put_value(field.number, field.kind, value, out),
        (Shape::List, Value::Array(items)) => {
            items.iter().try_for_each(|item| put_value(field.number, field.kind, item, out))
        }
        (Shape::Map, Value::Object(entries)) => entries.iter().try_for_each(|(key, value)| {
            let mut entry = Vec::new();
            put_bytes(1, key.as_bytes(), &mut entry);
            put_value(2, field.kind, value, &mut entry)?;
            put_bytes(field.number, &entry, out);
            Ok(())
        }),
        (Shape::List, _) => Err(expected("a list")),
        (Shape::Map, _) => Err(expected("a map")),
    }
}

/// Null is written as the zero value.
fn put_value(number: u32, kind: Kind, value: &Value, out: &mut Vec<u8>) -> Result<()> {
    match kind {
        Kind::Bool | Kind::Int if value.is_null() => put_int(number, 0, out),
        _ if value.is_null() => put_bytes(number, &[], out),
        Kind::Bool => put_int(number, value.as_bool().ok_or_else(|| expected("true or false"))?.into(), out),
        Kind::Int => put_int(number, int(value)?, out),
        Kind::Text => put_bytes(number, value.as_str().ok_or_else(|| expected("a string"))?.as_bytes(), out),
        Kind::Time => put_bytes(number, &time(value)?, out),
        Kind::Json => put_bytes(number, &json(value), out),
        Kind::IntOrText => put_bytes(number, &int_or_text(value)?, out),
        Kind::Message(message) => put_bytes(number, &encode(message, value)?, out),
    }
    Ok(())
}

fn int(value: &Value) -> Result<i64> {
    value.as_i64().ok_or_else(|| expected("a whole number"))
}

fn time(value: &Value) -> Result<Vec<u8>> {
    let time: Timestamp = value.as_str().and_then(|text| text.parse().ok()).ok_or_else(|| expected("a time"))?;
    let (nanos, mut out) = (time.as_nanosecond(), Vec::new());
    put_int(1, nanos.div_euclid(1_000_000_000) as i64, &mut out);
    put_int(2, nanos.rem_euclid(1_000_000_000) as i64, &mut out);
    Ok(out)
}

fn json(value: &Value) -> Vec<u8> {
    let mut out = Vec::new();
    put_bytes(1, value.to_string().as_bytes(), &mut out);
    out
}

fn int_or_text(value: &Value) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    put_int(1, value.is_string().into(), &mut out);
    match value.as_str() {
        Some(text) => put_bytes(3, text.as_bytes(), &mut out),
        None => put_int(2, int(value)?, &mut out),
    }
    Ok(out)
}

fn put_int(number: u32, value: i64, out: &mut Vec<u8>) {
    encode_key(number, WireType::Varint, out);
    encode_varint(value.cast_unsigned(), out);
}

fn put_bytes(number: u32, bytes: &[u8], out: &mut Vec<u8>) {
    encode_key(number, WireType::LengthDelimited, out);
    encode_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}
