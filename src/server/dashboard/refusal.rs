//! A request that is not served, and why.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::explain::evidence;
use crate::service::ServiceError;

/// An error for the browser. It is sent as `{"error": text}`.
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

    pub fn not_signed_in() -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "sign in first")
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

impl From<ServiceError> for Refusal {
    fn from(error: ServiceError) -> Self {
        let status = match error {
            ServiceError::Forbidden => return Self::forbidden("your roles do not allow this"),
            ServiceError::Invalid(_) => StatusCode::BAD_REQUEST,
            ServiceError::NoSuchApp { .. } | ServiceError::Evidence(evidence::Error::NotOfApp) => StatusCode::NOT_FOUND,
            ServiceError::Refused(_)
            | ServiceError::NothingToTerminate(_)
            | ServiceError::InvalidIntent(_)
            | ServiceError::NoPreview(_) => StatusCode::CONFLICT,
            ServiceError::Evidence(_) | ServiceError::Api(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error.to_string())
    }
}
