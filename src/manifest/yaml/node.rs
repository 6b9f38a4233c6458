//! What a node means: YAML 1.1 as Go reads it, then turned into JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use granit_parser::Tag;
use serde_json::{Number, Value};

use super::YamlError;
use super::limits::Size;

const STANDARD_TAGS: &str = "tag:yaml.org,2002:";

/// A node before it is known to be a key or a value, which are converted differently.
#[derive(Clone)]
pub enum Node {
    Null,
    Bool(bool),
    Integer(i64),
    /// A whole number past `i64::MAX`.
    Unsigned(u64),
    Float(f64),
    Text(String),
    /// An unquoted `<<`.
    Merge,
    /// A list or a map.
    Collection(Value),
}

impl Node {
    pub fn scalar(text: &str, plain: bool, tag: Option<&Tag>) -> Result<Self, YamlError> {
        match tag {
            Some(tag) => Self::tagged(text, &tag.suffix_in_namespace(STANDARD_TAGS).unwrap_or_default()),
            None if plain => Ok(Self::plain(text)),
            None => Ok(Self::Text(text.to_owned())),
        }
    }

    fn plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Self::Bool(true),
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Self::Bool(false),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            "<<" => Self::Merge,
            _ => number(text).unwrap_or_else(|| Self::Text(text.to_owned())),
        }
    }

    fn tagged(text: &str, tag: &str) -> Result<Self, YamlError> {
        match (tag, Self::plain(text)) {
            ("null", scalar @ Self::Null)
            | ("bool", scalar @ Self::Bool(_))
            | ("int", scalar @ (Self::Integer(_) | Self::Unsigned(_)))
            | ("float", scalar @ (Self::Integer(_) | Self::Unsigned(_) | Self::Float(_)))
            | ("merge", scalar @ Self::Merge) => Ok(scalar),
            ("null" | "bool" | "int" | "float", _) => Err(YamlError::new(format!("the value is not a valid !!{tag}"))),
            ("binary", _) => {
                let bytes = STANDARD.decode(text.replace(['\n', '\r'], ""));
                let bytes = bytes.map_err(|_| YamlError::new("the !!binary value is not valid base64"))?;
                Ok(Self::Text(String::from_utf8_lossy(&bytes).into_owned()))
            }
            _ => Ok(Self::Text(text.to_owned())),
        }
    }

    pub fn size(&self) -> Size {
        match self {
            Self::Text(text) => Size::leaf(text.len()),
            Self::Collection(value) => Size::of(value),
            _ => Size::leaf(0),
        }
    }

    pub fn into_value(self) -> Result<Value, YamlError> {
        let finite = |float: f64| {
            let number = json_number(float).map(Value::Number);
            number.ok_or_else(|| YamlError::new("JSON has no infinity or NaN; quote the value if it is text"))
        };
        match self {
            Self::Null => Ok(Value::Null),
            Self::Bool(flag) => Ok(flag.into()),
            Self::Integer(integer) => Ok(integer.into()),
            Self::Unsigned(integer) => finite(integer as f64),
            Self::Float(float) => finite(float),
            Self::Text(text) => Ok(text.into()),
            Self::Merge => Ok("<<".into()),
            Self::Collection(value) => Ok(value),
        }
    }

    pub fn into_key(self) -> Result<String, YamlError> {
        match self {
            Self::Null => Err(YamlError::new("a key is null or missing; quote it if it is text")),
            Self::Unsigned(_) => Err(YamlError::new("a key is too large a number; quote it")),
            Self::Bool(flag) => Ok(flag.to_string()),
            Self::Integer(integer) => Ok(integer.to_string()),
            Self::Float(float) => Ok(float_key(float as f32)),
            Self::Text(text) => Ok(text),
            Self::Merge => Ok("<<".to_owned()),
            Self::Collection(_) => {
                Err(YamlError::new("a key is a map or a list; is this an unrendered {{ template }}?"))
            }
        }
    }
}

/// A float after a trip through Go's JSON: a whole one that fits comes back as an integer.
pub fn json_number(float: f64) -> Option<Number> {
    float.to_string().parse::<i64>().ok().map(Number::from).or_else(|| Number::from_f64(float))
}

fn number(text: &str) -> Option<Node> {
    let float = |text: &str| text.parse::<f64>().ok().filter(|float| float.is_finite()).map(Node::Float);
    match text.bytes().next()? {
        b'.' => float(text),
        b'0'..=b'9' | b'+' | b'-' => {
            let text = text.replace('_', "");
            integer(&text).or_else(|| float(&text))
        }
        _ => None,
    }
}

fn integer(text: &str) -> Option<Node> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        return 0_i64.checked_sub_unsigned(magnitude).map(Node::Integer);
    }
    Some(i64::try_from(magnitude).map_or(Node::Unsigned(magnitude), Node::Integer))
}

/// Go's shortest `%g` form at single precision.
fn float_key(float: f32) -> String {
    let scientific = format!("{float:e}");
    let parts = scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    match parts {
        Some((_, -4..=5)) => float.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None if float.is_nan() => ".nan".to_owned(),
        None if float < 0.0 => "-.inf".to_owned(),
        None => ".inf".to_owned(),
    }
}
