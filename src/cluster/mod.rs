//! Talking to Kubernetes: discovery, the cache of live objects, and writes.

mod client;
mod connect;
mod credentials;
mod discovery;
mod error;
pub mod known;
mod live;
mod objects;
mod reach;
mod store;
mod sweep;
mod tally;
mod tls;
mod transport;
mod watch;

use std::sync::Arc;

pub use client::{Call, Client};
pub use connect::{ConnectError, connect};
pub use discovery::{Discovery, Kind};
pub use error::ApiError;
pub use live::{Interest, StatusChanges, WatchedKind};
pub use objects::{Mode, OWN_MANAGER, Objects};
pub use reach::Reach;
pub use store::Version;
pub use sweep::Breadth;
pub use tally::RequestTally;
pub use watch::{Change, Raw, Selection, watch};

/// One cluster, and what is known of it.
pub struct Cluster {
    pub client: Client,
    pub discovery: Discovery,
    pub reach: Reach,
    stores: live::Stores,
    strays: sweep::Strays,
}

impl Cluster {
    /// All of the cluster that Skiff runs in.
    pub fn new(client: Client) -> Arc<Self> {
        Self::within(client, Reach::default())
    }

    pub fn within(client: Client, reach: Reach) -> Arc<Self> {
        let discovery = Discovery::new(client.clone());
        Arc::new(Self { client, discovery, reach, stores: live::Stores::default(), strays: sweep::Strays::default() })
    }

    /// Reads and writes as Skiff itself.
    pub fn objects(&self) -> Objects<'_> {
        Objects::new(self, None)
    }

    /// Writes as this user, if one is given.
    pub fn objects_as<'a>(&'a self, user: Option<&'a str>) -> Objects<'a> {
        Objects::new(self, user)
    }
}
