//! Why there is no preview, and whether asking again can help.

use crate::appset;
use crate::base::mask::Masker;
use crate::cluster::ApiError;
use crate::engine::manifests::Unrendered;
use crate::engine::scope::Unscoped;
use crate::engine::snapshot::Failure;

/// Why an app cannot be compared, or a set expanded.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct PreviewError {
    pub message: String,
    /// The cause is a server or a cluster, and not the files.
    pub may_pass: bool,
}

impl PreviewError {
    /// For a fault of the files or the spec.
    pub fn of(cause: impl ToString) -> Self {
        Self { message: cause.to_string(), may_pass: false }
    }

    pub fn masked(self, masker: &Masker) -> Self {
        Self { message: masker.text(&self.message), ..self }
    }
}

impl From<ApiError> for PreviewError {
    fn from(error: ApiError) -> Self {
        Self { may_pass: true, ..Self::of(error) }
    }
}

impl From<Unscoped> for PreviewError {
    fn from(why: Unscoped) -> Self {
        Self { may_pass: matches!(why, Unscoped::Unreachable(_)), ..Self::of(why) }
    }
}

impl From<Unrendered> for PreviewError {
    fn from(why: Unrendered) -> Self {
        Self { may_pass: !matches!(&why, Unrendered::Failed(error) if !error.may_pass), ..Self::of(why) }
    }
}

impl From<Failure> for PreviewError {
    fn from(failure: Failure) -> Self {
        Self { may_pass: !matches!(failure, Failure::Error(_)), ..Self::of(failure) }
    }
}

impl From<appset::Failure> for PreviewError {
    fn from(failure: appset::Failure) -> Self {
        Self { may_pass: failure.reason == appset::Reason::Generation, message: failure.message }
    }
}
