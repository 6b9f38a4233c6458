//! What a person may ask for, checked against who they are. The command line and the dashboard are adapters over it.

mod approval;
mod error;
mod principal;
mod reads;
mod syncing;
mod writes;

use std::sync::Arc;

pub use error::ServiceError;
pub use principal::{Access, Principal};
pub use reads::LogTail;
pub use syncing::check_sync;
pub use writes::{PreparedSync, SyncMode};

use crate::cluster::Writer;
use crate::engine::Engine;

/// Answers people's questions about apps, and passes their requests on to the controller.
pub struct Service {
    engine: Arc<Engine>,
    writer: Writer,
}

impl Service {
    pub fn new(engine: Arc<Engine>, writer: Writer) -> Self {
        Self { engine, writer }
    }

    /// Where Skiff is installed.
    pub fn namespace(&self) -> &str {
        &self.engine.config.namespace
    }
}
