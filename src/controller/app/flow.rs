//! Why the work on an app stops before its end.

use crate::api::Phase;
use crate::cluster::ApiError;
use crate::engine::requeue::Requeue;
use crate::engine::snapshot::Failure;

/// Why a reconcile was cut short. Nothing is concluded from it.
#[derive(Debug, thiserror::Error)]
pub enum Interrupt {
    #[error("the Application has changed")]
    Stale,
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// Why a sync can take no further step now.
pub enum Stop {
    /// With the sync's message meanwhile.
    Wait(String, Requeue),
    Fail(Phase, String),
    Interrupt(Interrupt),
}

/// Why a stage of an app's deletion is not over.
pub enum Unfinished {
    Waiting(Requeue),
    Error(String),
    Interrupt(ApiError),
}

impl From<Interrupt> for Stop {
    fn from(interrupt: Interrupt) -> Self {
        Self::Interrupt(interrupt)
    }
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        if error.is_interruption() {
            Self::Interrupt(error.into())
        } else {
            Self::Fail(Phase::Error, error.to_string())
        }
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Interrupt(error) => Self::Interrupt(error.into()),
            Failure::Unrendered => Self::Wait(failure.to_string(), Requeue::default()),
            Failure::Unreadable(condition) | Failure::Error(condition) => {
                Self::Fail(Phase::Error, format!("{}: {}", condition.kind, condition.message))
            }
        }
    }
}

impl From<ApiError> for Unfinished {
    fn from(error: ApiError) -> Self {
        if error.is_interruption() { Self::Interrupt(error) } else { Self::Error(error.to_string()) }
    }
}
