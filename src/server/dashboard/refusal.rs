//! A request that is not served, and why.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::explain::{actions, evidence};

/// It is sent as `{"error": text}`.
#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    text: String,
}

impl Refusal {
    pub fn new(status: StatusCode, text: impl Into<String>) -> Self {
        Self { status, text: text.into() }
    }

    pub fn forbidden(text: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, text)
    }

    /// The app is in no state for what was asked.
    pub fn conflict(text: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, text)
    }

    pub fn unavailable(text: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, text)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"error": self.text}))).into_response()
    }
}

impl From<actions::Error> for Refusal {
    fn from(error: actions::Error) -> Self {
        let is_refused = matches!(error, actions::Error::Refused(_));
        if is_refused { Self::conflict(error.to_string()) } else { Self::unavailable(error.to_string()) }
    }
}

impl From<evidence::Error> for Refusal {
    fn from(error: evidence::Error) -> Self {
        let is_foreign = matches!(error, evidence::Error::NotOfApp);
        Self::new(if is_foreign { StatusCode::NOT_FOUND } else { StatusCode::SERVICE_UNAVAILABLE }, error.to_string())
    }
}
