//! Why an edit was not made.

use crate::cluster::ApiError;
use crate::service::ServiceError;

pub type Result<T, E = EditError> = std::result::Result<T, E>;

/// Why an edit was not made.
#[derive(Debug, thiserror::Error)]
pub enum EditError {
    /// The project's sync windows do not let the sync pass now.
    #[error("{0}")]
    WindowClosed(String),
    #[error(transparent)]
    Service(#[from] ServiceError),
}

impl EditError {
    /// The request is at fault, whatever state the app is in.
    pub fn invalid(why: impl ToString) -> Self {
        Self::Service(ServiceError::Invalid(why.to_string()))
    }

    /// The present state does not allow the request.
    pub fn refused(why: impl ToString) -> Self {
        Self::Service(ServiceError::Refused(why.to_string()))
    }
}

impl From<ApiError> for EditError {
    fn from(error: ApiError) -> Self {
        match error.code() {
            Some(400 | 422) => Self::invalid(error),
            _ => Self::Service(error.into()),
        }
    }
}
