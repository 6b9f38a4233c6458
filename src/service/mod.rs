//! What a person may ask for, checked against who they are. The command line and the dashboard are adapters over it.

mod abilities;
mod approval;
mod catalog;
mod editing;
mod hidden;
mod inspection;
mod journal;
mod objects;
mod pausing;
mod plans;
mod reads;
mod rights;
mod sets;
mod syncing;
mod writes;

use std::sync::Arc;

pub use abilities::Abilities;
pub use catalog::*;
pub use editing::*;
pub use hidden::Hidden;
pub use inspection::*;
pub use journal::*;
pub use objects::*;
pub use plans::{MergePlan, MergeRequest, Plans};
pub use reads::LogTail;
pub use rights::{Principal, Right, Verb};
pub use sets::*;
pub use syncing::{SyncExtras, check_sync};
pub use writes::{PreparedSync, SyncMode};

use crate::api::Application;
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

    /// Whether a call that needs this right would pass.
    pub fn may(&self, who: &Principal, right: Right<'_>) -> bool {
        who.may(&self.engine, right)
    }

    pub fn abilities(&self, who: &Principal, app: &Application) -> Abilities {
        Abilities::of(&self.engine, who, app)
    }

    /// The app's relatives that `who` may not see.
    pub fn hidden(&self, who: &Principal, app: &Application) -> Hidden {
        Hidden::around(&self.engine, who, app)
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
    #[error("permission denied")]
    Forbidden,
    #[error("there is no application {namespace}/{name}")]
    NoSuchApp { namespace: String, name: String },
    /// The app's present state does not allow the request.
    #[error("{0}")]
    Refused(String),
    /// An argument is wrong, whatever the app's state.
    #[error("{0}")]
    Invalid(String),
    #[error("no sync of {0} is in progress")]
    NothingToTerminate(String),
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
