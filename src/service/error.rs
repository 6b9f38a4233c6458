//! Why a call of the service failed.

use crate::cluster::ApiError;
use crate::explain::actions::InvalidIntent;
use crate::explain::evidence;

/// The outcome of a call of the service.
pub type Result<T, E = ServiceError> = std::result::Result<T, E>;

/// Fails with [`ServiceError::Refused`].
pub fn refuse<T>(why: String) -> Result<T> {
    Err(ServiceError::Refused(why))
}

/// Why a question was not answered, or a request not made.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error("this user may only read")]
    Forbidden,
    #[error("there is no application {namespace}/{name}")]
    NoSuchApp { namespace: String, name: String },
    /// The app's present state does not allow the request.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    InvalidIntent(#[from] InvalidIntent),
    /// The app could not be rendered or compared.
    #[error("{0}")]
    NoPreview(String),
    #[error(transparent)]
    Evidence(#[from] evidence::Error),
    #[error(transparent)]
    Api(#[from] ApiError),
}
