//! From protobuf to JSON.

use jiff::Timestamp;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use serde_json::{Map, Value};

use super::schema::{ConversionError, Field, Kind, Message, Presence, Shape};

/// Two bytes on the wire can become hundreds in memory, so the size of a message is not limit enough.
pub(super) const MOST_VALUES: usize = 200_000;

type Result<T> = std::result::Result<T, ConversionError>;

/// Skips unknown fields. Of a field that comes twice and is no list or map, the later value counts.
pub fn decode(message: Message, bytes: &[u8]) -> Result<Value> {
    Decoder { values: 0 }.message(message, bytes).map(Value::Object)
}

fn malformed(what: &str) -> ConversionError {
    ConversionError(what.to_owned())
}

impl From<prost::DecodeError> for ConversionError {
    fn from(error: prost::DecodeError) -> Self {
        Self(error.to_string())
    }
}

/// A field's value on the wire.
#[derive(Clone, Copy)]
enum Raw<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// Of a wire type that no field in the table has.
    Other,
    /// Not sent, which stands for the zero value.
    Absent,
}

impl<'a> Raw<'a> {
    /// Takes the next field off the front of `bytes`.
    fn take(bytes: &mut &'a [u8]) -> Result<(u32, Self)> {
        let (number, wire_type) = decode_key(bytes)?;
        let raw = match wire_type {
            WireType::Varint => Self::Number(decode_varint(bytes)?),
            WireType::LengthDelimited => {
                let length = usize::try_from(decode_varint(bytes)?).unwrap_or(usize::MAX);
                let (value, rest) = bytes.split_at_checked(length).ok_or_else(|| malformed("a field is cut short"))?;
                *bytes = rest;
                Self::Bytes(value)
            }
            other => {
                skip_field(other, number, bytes, DecodeContext::default())?;
                Self::Other
            }
        };
        Ok((number, raw))
    }

    fn int(self) -> Result<i64> {
        match self {
            Self::Number(number) => Ok(number.cast_signed()),
            Self::Absent => Ok(0),
            _ => Err(malformed("expected a number")),
        }
    }

    fn bytes(self) -> Result<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Absent => Ok(&[]),
            _ => Err(malformed("expected a string or a message")),
        }
    }

    fn text(self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| malformed("the text is not UTF-8"))
    }

    /// The fields 1 to 3 of a message.
    fn parts(self) -> Result<[Self; 3]> {
        let (mut bytes, mut parts) = (self.bytes()?, [Self::Absent; 3]);
        while !bytes.is_empty() {
            if let (number @ 1..=3, raw) = Self::take(&mut bytes)? {
                parts[number as usize - 1] = raw;
            }
        }
        Ok(parts)
    }
}

struct Decoder {
    values: usize,
}

impl Decoder {
    fn message(&mut self, message: Message, mut bytes: &[u8]) -> Result<Map<String, Value>> {
        let mut object = Map::new();
        for field in message.fields() {
            match (field.presence, field.shape) {
                (Presence::Required, Shape::List) => object.insert(field.name.into(), Value::Array(Vec::new())),
                (Presence::Required, Shape::Map) => object.insert(field.name.into(), Value::Object(Map::new())),
                _ => None,
            };
        }
        while !bytes.is_empty() {
            let (number, raw) = Raw::take(&mut bytes)?;
            if let Some(field) = message.fields().iter().find(|field| field.number == number) {
                self.field(field, raw, &mut object).map_err(|error| error.within(field))?;
            }
        }
        Ok(object)
    }

    fn field(&mut self, field: &Field, raw: Raw<'_>, object: &mut Map<String, Value>) -> Result<()> {
        match field.shape {
            Shape::One => match self.value(field.kind, raw)? {
                Value::Object(inner) if field.is_inline() => object.extend(inner),
                value if value.is_null() || (field.presence == Presence::Implicit && is_zero(&value)) => {
                    object.remove(field.name);
                }
                value => {
                    object.insert(field.name.into(), value);
                }
            },
            Shape::List => {
                let items = self.items(field.kind, raw)?;
                if let Value::Array(list) = object.entry(field.name).or_insert(Value::Array(Vec::new())) {
                    list.extend(items);
                }
            }
            Shape::Map => {
                let [key, value, _] = raw.parts()?;
                if let Value::Object(map) = object.entry(field.name).or_insert(Value::Object(Map::new())) {
                    map.insert(key.text()?.into(), self.value(field.kind, value)?);
                }
            }
        }
        Ok(())
    }

    /// One item of a list, or several numbers that are packed together.
    fn items(&mut self, kind: Kind, raw: Raw<'_>) -> Result<Vec<Value>> {
        let (Kind::Int, Raw::Bytes(mut packed)) = (kind, raw) else { return Ok(vec![self.value(kind, raw)?]) };
        let mut items = Vec::new();
        while !packed.is_empty() {
            items.push(self.value(kind, Raw::Number(decode_varint(&mut packed)?))?);
        }
        Ok(items)
    }

    fn value(&mut self, kind: Kind, raw: Raw<'_>) -> Result<Value> {
        self.count(1)?;
        Ok(match kind {
            Kind::Text => raw.text()?.into(),
            Kind::Bool => (raw.int()? != 0).into(),
            Kind::Int => raw.int()?.into(),
            Kind::Time => time(raw)?,
            Kind::Json => self.json(raw.parts()?[0].bytes()?)?,
            Kind::IntOrText => {
                let [is_text, number, text] = raw.parts()?;
                if is_text.int()? == 0 { number.int()?.into() } else { text.text()?.into() }
            }
            Kind::Message(message) => Value::Object(self.message(message, raw.bytes()?)?),
        })
    }

    fn json(&mut self, text: &[u8]) -> Result<Value> {
        if text.is_empty() {
            return Ok(Value::Null);
        }
        self.count(text.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count())?;
        serde_json::from_slice(text).map_err(|_| malformed("the text is not JSON, or nests too deeply"))
    }

    fn count(&mut self, values: usize) -> Result<()> {
        self.values += values;
        if self.values > MOST_VALUES {
            return Err(ConversionError(format!("the message holds more than {MOST_VALUES} values")));
        }
        Ok(())
    }
}

/// Go writes a time that is not set as an empty message.
fn time(raw: Raw<'_>) -> Result<Value> {
    if raw.bytes()?.is_empty() {
        return Ok(Value::Null);
    }
    let [seconds, nanos, _] = raw.parts()?;
    let (seconds, nanos) = (seconds.int()?, i32::try_from(nanos.int()?).ok());
    let time = nanos.filter(|nanos| *nanos >= 0).and_then(|nanos| Timestamp::new(seconds, nanos).ok());
    Ok(time.ok_or_else(|| malformed("the time is out of range"))?.to_string().into())
}

fn is_zero(value: &Value) -> bool {
    value == "" || value == false || value == 0 || value.as_object().is_some_and(Map::is_empty)
}
