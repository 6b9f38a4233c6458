//! What the requests and answers of several methods share.

use crate::server::argo::{Code, Status};

/// A filter that is left empty passes everything.
pub fn passes(filter: &str, value: &str) -> bool {
    filter.is_empty() || filter == value
}

pub fn invalid(why: impl Into<String>) -> Status {
    Status::new(Code::InvalidArgument, why)
}
