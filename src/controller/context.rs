//! What the reconcilers share.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::events::Events;
use super::journal::Recorder;
use crate::base::exposition::Histogram;
use crate::cluster::Writer;
use crate::engine::Engine;

/// The flags that bear on writing.
#[derive(Clone, Debug, Default)]
pub struct Config {
    /// This replica's name in the Lease.
    pub identity: String,
    /// Skiff's own, in its namespace. A binding that names it is never recreated.
    pub service_account: String,
    /// The pause after a wave with custom resources, in which their operators can react.
    pub wave_delay: Duration,
    pub sync_timeout: Option<Duration>,
    pub upgrade_crds: bool,
    /// Compare, and write nothing.
    pub observe: bool,
    /// The dashboard needs a password, which the leader generates unless one is supplied.
    pub dashboard_password: bool,
    /// The Application labels and condition types that get metrics.
    pub metric_labels: Vec<String>,
    pub metric_conditions: Vec<String>,
}

/// The engine to read with, and the means to write.
pub struct Context {
    pub engine: Arc<Engine>,
    pub writer: Writer,
    pub config: Config,
    pub events: Events,
    pub journal: Recorder,
    /// Each save of an app holds it for reading, until the journal has what the save told. A shutdown takes it whole.
    pub saves: tokio::sync::RwLock<()>,
    /// How long the passes and polls of apps take.
    pub passes: Mutex<Histogram>,
}

impl Context {
    pub fn new(engine: Arc<Engine>, writer: Writer, config: Config) -> Arc<Self> {
        Arc::new(Self {
            engine,
            writer,
            config,
            events: Events::default(),
            journal: Recorder::default(),
            saves: tokio::sync::RwLock::default(),
            passes: Mutex::default(),
        })
    }
}
