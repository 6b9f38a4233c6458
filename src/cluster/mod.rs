//! Talking to Kubernetes: discovery, the cache of live objects, and writes.

mod client;
mod connect;
mod credentials;
mod discovery;
mod error;
pub mod known;
mod lines;
mod live;
mod namespace_scope;
mod objects;
mod store;
mod sweep;
mod tally;
mod transport;
mod watch;

use std::sync::Arc;

pub use client::{Call, Client, Pages, Read, Write, Writer};
pub use connect::{ConnectError, connect};
pub use discovery::{Discovery, Kind};
pub use error::ApiError;
use error::Result;
pub use lines::Lines;
pub use live::{Interest, StatusChanges, WatchedKind};
pub use namespace_scope::NamespaceScope;
pub use objects::{OWN_MANAGER, Objects};
pub use store::Version;
pub use sweep::Breadth;
pub use tally::RequestTally;
pub use watch::{Change, Raw, Selection, watch};

/// One cluster, and what is known of it.
pub struct Cluster {
    pub client: Client,
    pub discovery: Discovery,
    pub scope: NamespaceScope,
    stores: live::Stores,
    strays: sweep::Strays,
}

impl Cluster {
    /// All of the cluster that Skiff runs in.
    pub fn new(client: Client) -> Arc<Self> {
        Self::within(client, NamespaceScope::default())
    }

    pub fn within(client: Client, scope: NamespaceScope) -> Arc<Self> {
        let discovery = Discovery::new(client.clone());
        Arc::new(Self { client, discovery, scope, stores: live::Stores::default(), strays: sweep::Strays::default() })
    }

    pub fn watched_kinds(&self) -> Vec<WatchedKind> {
        self.stores.figures()
    }

    /// For reads and dry runs. Only a [`Writer`] gives a handle that changes anything.
    pub fn objects(&self) -> Objects<'_> {
        Objects { cluster: self, writer: None, user: None, is_requested: false }
    }
}
