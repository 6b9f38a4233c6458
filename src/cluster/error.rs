//! Why a request to the API server did not succeed.

use serde::Deserialize;

use crate::base::text;

/// The outcome of a request.
pub type Result<T, E = ApiError> = std::result::Result<T, E>;

/// Why a request did not succeed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ApiError {
    /// The server answered, and said no.
    #[error("{message}")]
    Refused { code: u16, reason: String, message: String },
    /// No answer came, so a write may or may not have happened.
    #[error("{0}")]
    Unreachable(String),
    #[error("the API server's answer cannot be read: {0}")]
    Unreadable(String),
    /// Skiff itself found fault with the request.
    #[error("{0}")]
    NotSent(String),
    /// The server has no such kind.
    #[error("{0}")]
    Unserved(String),
    #[error("this process may not write now")]
    ReadOnly,
}

/// The server reports these faults of a manifest with code 500.
const FAULTS_OF_THE_REQUEST: &[&str] = &[
    "failed to create typed",
    "illegal base64 data",
    "too large",
    "larger than max",
    "field not declared in schema",
    "duplicate entries",
    "to an invalid group/version",
];

impl ApiError {
    pub(super) fn from_reply(code: u16, body: &[u8]) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Status {
            reason: String,
            message: String,
        }
        let Status { reason, mut message } = serde_json::from_slice(body).unwrap_or_default();
        if message.is_empty() {
            let mut said = String::from_utf8_lossy(body).trim().to_owned();
            text::shorten(&mut said, 200);
            message = format!("the API server answered {code}: {said}");
        }
        Self::Refused { code, reason, message }
    }

    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code() == Some(404)
    }

    pub fn already_exists(&self) -> bool {
        matches!(self, Self::Refused { code: 409, reason, .. } if reason == "AlreadyExists")
    }

    /// The object changed since it was read.
    pub fn is_conflict(&self) -> bool {
        self.code() == Some(409) && !self.already_exists()
    }

    /// Says nothing about the request or the object, so nothing may be concluded or recorded from it.
    pub fn is_interruption(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::ReadOnly | Self::Refused { code: 401 | 429, .. })
    }

    /// The same request may succeed later: the server, or a webhook behind it, is down or busy.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Refused { code: 500.., message, .. } => !FAULTS_OF_THE_REQUEST.iter().any(|it| message.contains(it)),
            other => other.is_interruption(),
        }
    }

    /// The same error with its text rewritten.
    pub fn map_message(self, rewrite: impl FnOnce(String) -> String) -> Self {
        match self {
            Self::Refused { code, reason, message } => Self::Refused { code, reason, message: rewrite(message) },
            Self::Unreachable(message) => Self::Unreachable(rewrite(message)),
            Self::Unreadable(message) => Self::Unreadable(rewrite(message)),
            Self::NotSent(message) => Self::NotSent(rewrite(message)),
            Self::Unserved(message) => Self::Unserved(rewrite(message)),
            Self::ReadOnly => Self::ReadOnly,
        }
    }

    /// Says what was being done.
    pub fn during(self, doing: impl std::fmt::Display) -> Self {
        self.map_message(|message| format!("{doing}: {message}"))
    }
}

/// Turns a 404 into `None`.
pub fn optional<T>(answer: Result<T>) -> Result<Option<T>> {
    answer.map(Some).or_else(|error| if error.is_not_found() { Ok(None) } else { Err(error) })
}

/// Gives the place of the fault only: serde quotes values, which may be a Secret's.
impl From<serde_json::Error> for ApiError {
    fn from(error: serde_json::Error) -> Self {
        Self::Unreadable(format!("unexpected JSON at column {}", error.column()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refused(code: u16, reason: &str, message: &str) -> ApiError {
        ApiError::from_reply(code, serde_json::json!({"reason": reason, "message": message}).to_string().as_bytes())
    }

    #[test]
    fn a_schema_error_is_no_outage_although_its_code_is_500() {
        assert!(!refused(500, "", "failed to create typed patch object: .spec.x: field not declared").is_outage());
        let webhook = refused(500, "InternalError", "failed calling webhook \"check.example.com\"");
        assert!(webhook.is_outage() && !webhook.is_interruption());
        assert!(refused(429, "TooManyRequests", "slow down").is_interruption());
    }

    #[test]
    fn an_existing_object_is_no_conflict() {
        assert!(refused(409, "Conflict", "modified").is_conflict());
        assert!(!refused(409, "AlreadyExists", "exists").is_conflict());
    }

    #[test]
    fn an_answer_that_is_no_status_keeps_its_code_and_text() {
        assert_eq!(ApiError::from_reply(502, b"Bad Gateway\n").to_string(), "the API server answered 502: Bad Gateway");
    }
}
