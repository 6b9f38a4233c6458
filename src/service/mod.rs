//! What a person may ask for, checked against who they are. The command line and the dashboard are adapters over it.

mod approval;
mod catalog;
mod editing;
mod inspection;
mod journal;
mod objects;
mod pausing;
mod plans;
mod reads;
mod sets;
mod syncing;
mod writes;

use std::sync::Arc;

pub use catalog::*;
pub use editing::*;
pub use inspection::*;
pub use journal::*;
pub use objects::*;
pub use plans::Plans;
pub use reads::LogTail;
pub use sets::*;
pub use syncing::check_sync;
pub use writes::{PreparedSync, SyncMode};

use crate::cluster::{ApiError, Writer};
use crate::engine::Engine;
use crate::explain::actions::InvalidIntent;
use crate::explain::evidence;

/// Answers people's questions about apps, and passes their requests on to the controller.
pub struct Service {
    engine: Arc<Engine>,
    writer: Writer,
}

impl Service {
    pub fn new(engine: Arc<Engine>, writer: Writer) -> Self {
        Self { engine, writer }
    }

    pub fn journal(&self) -> Journal<'_> {
        Journal { engine: &self.engine, writer: &self.writer }
    }

    pub fn objects(&self) -> Objects<'_> {
        Objects { engine: &self.engine, writer: &self.writer }
    }

    pub fn sets(&self) -> Sets<'_> {
        Sets { engine: &self.engine, writer: &self.writer }
    }

    /// Where Skiff is installed.
    pub fn namespace(&self) -> &str {
        &self.engine.config.namespace
    }
}

/// The outcome of a call of the service.
type Result<T, E = ServiceError> = std::result::Result<T, E>;

/// Fails with [`ServiceError::Refused`].
fn refuse<T>(why: String) -> Result<T> {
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

/// The person on whose behalf the service is called.
#[derive(Clone, Debug)]
pub struct Principal {
    /// A sync records this as its initiator.
    pub name: String,
    pub may_act: bool,
}

/// What a call needs of its principal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Act,
}

impl Principal {
    /// The one check of rights. Every call of the service makes it.
    pub fn authorize(&self, access: Access) -> Result<()> {
        if access == Access::Act && !self.may_act {
            return Err(ServiceError::Forbidden);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyone_may_read_and_only_some_may_act() {
        for may_act in [true, false] {
            let who = Principal { name: "ann".into(), may_act };
            assert!(who.authorize(Access::Read).is_ok());
            assert_eq!(who.authorize(Access::Act).is_ok(), may_act);
        }
    }
}
