//! Why a source gave no manifests.

use std::fmt::Display;

use crate::base::mask::Masker;
use crate::base::text::shorten;
use crate::manifest::yaml::YamlError;
use crate::net::HttpError;

/// Messages quote names from Git and from servers, which can be of any length.
const MAX_MESSAGE_BYTES: usize = 2000;

pub(super) type Result<T, E = SourceError> = std::result::Result<T, E>;

/// The arguments of Helm's `lookup`: API version, kind, namespace and name.
pub type Lookup = [String; 4];

/// A message for the app's conditions. It is masked where it leaves the renderer, and again where it leaves `Sources`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SourceError {
    message: String,
    /// The revision of each source if all were resolved before the failure, else empty.
    pub revisions: Vec<String>,
    /// The lookup for which a chart stopped, since the request had no answer to it.
    pub unanswered: Option<Box<Lookup>>,
    /// A server failed or lacked something, so the same request may work later.
    pub may_pass: bool,
}

impl From<HttpError> for SourceError {
    fn from(error: HttpError) -> Self {
        Self::new(error)
    }
}

impl From<YamlError> for SourceError {
    fn from(error: YamlError) -> Self {
        Self::new(error)
    }
}

impl SourceError {
    pub(super) fn new(message: impl Display) -> Self {
        let mut message = message.to_string();
        shorten(&mut message, MAX_MESSAGE_BYTES);
        Self { message, revisions: Vec::new(), unanswered: None, may_pass: false }
    }

    /// Puts what was being done before the cause.
    pub fn during(self, activity: impl Display) -> Self {
        Self { message: Self::new(format!("{activity}: {}", self.message)).message, ..self }
    }

    pub(super) fn in_fetching(self) -> Self {
        Self { may_pass: true, ..self }
    }

    pub(super) fn masked(mut self, masker: &Masker) -> Self {
        masker.apply(&mut self.message);
        self
    }

    pub(super) fn at(self, revisions: Vec<String>) -> Self {
        Self { revisions, ..self }
    }
}
