//! Reads a function's arguments and builds its result.

use std::sync::Arc;

use gotmpl::Value;

use crate::appset::template::budget::MAX_ITEMS;
use crate::appset::template::fault::Fault;
use crate::appset::template::value::Dict;

/// What a function returns.
pub type Outcome = Result<Value, Fault>;

/// The arguments of one call. Errors name their types and never their values.
#[derive(Clone, Copy)]
pub struct Args<'a>(pub &'a [Value]);

impl<'a> Args<'a> {
    pub fn any(self, index: usize) -> Result<&'a Value, Fault> {
        self.0.get(index).ok_or_else(|| Fault::Argument(index + 1, "is missing".into()))
    }

    /// The arguments from `index` on.
    pub fn rest(self, index: usize) -> &'a [Value] {
        self.0.get(index..).unwrap_or_default()
    }

    pub fn text(self, index: usize) -> Result<&'a str, Fault> {
        self.typed(index, "a string", Value::as_str)
    }

    pub fn int(self, index: usize) -> Result<i64, Fault> {
        self.typed(index, "a whole number", |value| value.as_float().filter(|n| n.fract() == 0.0).and(value.as_int()))
    }

    /// A whole number that is not negative.
    pub fn size(self, index: usize) -> Result<usize, Fault> {
        usize::try_from(self.int(index)?).map_err(|_| Fault::Argument(index + 1, "must not be negative".into()))
    }

    pub fn flag(self, index: usize) -> Result<bool, Fault> {
        self.typed(index, "true or false", |value| if let Value::Bool(flag) = value { Some(*flag) } else { None })
    }

    pub fn list(self, index: usize) -> Result<&'a [Value], Fault> {
        self.typed(index, "a list", |value| if let Value::List(items) = value { Some(&**items) } else { None })
    }

    /// A map. A missing value counts as an empty one, as in Go.
    pub fn dict(self, index: usize) -> Result<&'a Dict, Fault> {
        static EMPTY: Dict = Dict::new();
        self.typed(index, "a map", |value| match value {
            Value::Map(entries) => Some(&**entries),
            Value::Nil => Some(&EMPTY),
            _ => None,
        })
    }

    /// The arguments from `index` on, each of them a map.
    pub fn dicts(self, index: usize) -> Result<Vec<&'a Dict>, Fault> {
        (index..self.0.len()).map(|index| self.dict(index)).collect()
    }

    fn typed<T>(self, index: usize, wanted: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<T, Fault> {
        let value = self.any(index)?;
        read(value).ok_or_else(|| Fault::Argument(index + 1, format!("must be {wanted}, not {}", value.type_name())))
    }
}

pub fn text(text: impl AsRef<str>) -> Outcome {
    Ok(Value::String(text.as_ref().into()))
}

pub fn flag(flag: bool) -> Outcome {
    Ok(Value::Bool(flag))
}

pub fn dict(entries: Dict) -> Outcome {
    Ok(Value::Map(Arc::new(entries)))
}

/// A list as a result. It stops reading at the limit, so `items` may be endless.
pub fn list(items: impl IntoIterator<Item = Value>) -> Outcome {
    let items: Arc<[Value]> = items.into_iter().take(MAX_ITEMS + 1).collect();
    if items.len() > MAX_ITEMS {
        return Err(Fault::Limit("a list", MAX_ITEMS, "items"));
    }
    Ok(Value::List(items))
}

pub fn texts(items: impl IntoIterator<Item = impl AsRef<str>>) -> Outcome {
    list(items.into_iter().map(|item| Value::String(item.as_ref().into())))
}

/// The items of a list as text, without the missing ones. Any other value is a list of itself.
pub fn printed_items(value: &Value) -> Vec<String> {
    match value {
        Value::List(items) => printed(items),
        other => printed(std::slice::from_ref(other)),
    }
}

/// The values as text, without the missing ones.
pub fn printed(values: &[Value]) -> Vec<String> {
    values.iter().filter(|value| !matches!(value, Value::Nil)).map(Value::to_string).collect()
}

/// Equal for values of the same type and content, and only for those.
pub fn identity(value: &Value) -> String {
    format!("{value:?}")
}
