//! Why a call failed, in gRPC's terms.

use axum::http::StatusCode;

use crate::cluster::ApiError;
use crate::explain::evidence;
use crate::server::auth::AuthError;
use crate::service::ServiceError;

/// The kinds of failure, with gRPC's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Unknown = 2,
    InvalidArgument = 3,
    DeadlineExceeded = 4,
    NotFound = 5,
    AlreadyExists = 6,
    PermissionDenied = 7,
    ResourceExhausted = 8,
    FailedPrecondition = 9,
    Aborted = 10,
    Unimplemented = 12,
    Internal = 13,
    Unavailable = 14,
    Unauthenticated = 16,
}

impl Code {
    /// The status that REST answers with.
    pub fn http(self) -> StatusCode {
        match self {
            Self::Unknown | Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Self::InvalidArgument | Self::FailedPrecondition => StatusCode::BAD_REQUEST,
            Self::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::AlreadyExists | Self::Aborted => StatusCode::CONFLICT,
            Self::PermissionDenied => StatusCode::FORBIDDEN,
            Self::ResourceExhausted => StatusCode::TOO_MANY_REQUESTS,
            Self::Unimplemented => StatusCode::NOT_IMPLEMENTED,
            Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
        }
    }

    /// A 401 or 403 of the cluster concerns Skiff's own credentials, so it must not read as the caller's fault.
    fn of_cluster(error: &ApiError) -> Self {
        match error {
            _ if error.is_outage() => Self::Unavailable,
            _ if error.already_exists() => Self::AlreadyExists,
            ApiError::Refused { code: 404, .. } | ApiError::Unserved(_) => Self::NotFound,
            ApiError::Refused { code: 409, .. } => Self::Aborted,
            ApiError::Refused { code: 400 | 413 | 422, .. } | ApiError::NotSent(_) => Self::InvalidArgument,
            _ => Self::Unknown,
        }
    }
}

/// A failed call. The message is shown to the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Status {
    pub code: Code,
    pub message: String,
}

impl Status {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    /// The same words for what is forbidden and what is absent, so that names cannot be probed.
    pub fn denied() -> Self {
        Self::new(Code::PermissionDenied, "permission denied")
    }

    pub fn unauthenticated() -> Self {
        Self::new(Code::Unauthenticated, "no valid token was sent; sign in, or send an API key as a bearer token")
    }
}

impl From<ServiceError> for Status {
    fn from(error: ServiceError) -> Self {
        let code = match &error {
            ServiceError::Forbidden | ServiceError::NoSuchApp { .. } => return Self::denied(),
            ServiceError::Refused(_) => Code::FailedPrecondition,
            ServiceError::Invalid(_) | ServiceError::NothingToTerminate(_) => Code::InvalidArgument,
            ServiceError::InvalidIntent(_) | ServiceError::Evidence(evidence::Error::NotOfApp) => Code::InvalidArgument,
            ServiceError::NoPreview(_) => Code::Unknown,
            ServiceError::Evidence(_) => Code::Unavailable,
            ServiceError::Api(error) => Code::of_cluster(error),
        };
        Self::new(code, error.to_string())
    }
}

impl From<AuthError> for Status {
    fn from(error: AuthError) -> Self {
        Self::new(Code::Unavailable, error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_absent_app_reads_like_a_forbidden_one() {
        let absent = ServiceError::NoSuchApp { namespace: "argocd".into(), name: "web".into() };
        assert_eq!(Status::from(absent), Status::from(ServiceError::Forbidden));
    }

    #[test]
    fn a_refusal_of_skiffs_credentials_does_not_sign_the_caller_out() {
        let code = |code| Code::of_cluster(&ApiError::Refused { code, reason: String::new(), message: String::new() });
        let expected = [Code::Unavailable, Code::Unknown, Code::Aborted, Code::InvalidArgument, Code::Unavailable];
        assert_eq!([401, 403, 409, 422, 503].map(code), expected);
    }
}
