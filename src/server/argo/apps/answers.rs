//! What the requests and answers of several methods share.

use serde_json::Value;

use crate::server::argo::{Code, Status};

/// Leaves out the fields that are null, false or empty.
pub fn sparse(mut message: Value) -> Value {
    let is_empty = |it: &Value| it.is_null() || *it == false || *it == "" || it.as_array().is_some_and(Vec::is_empty);
    if let Some(fields) = message.as_object_mut() {
        fields.retain(|_, field| !is_empty(field));
    }
    message
}

/// A filter that is left empty passes everything.
pub fn passes(filter: &str, value: &str) -> bool {
    filter.is_empty() || filter == value
}

pub fn invalid(why: impl Into<String>) -> Status {
    Status::new(Code::InvalidArgument, why)
}
