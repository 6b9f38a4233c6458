//! Keeps the connection to an app's cluster open, and tells when it is lost or made anew.

use std::sync::Arc;

use tokio::sync::watch;

use super::connections::{ConnectionState, Connections, RemoteCluster};
use crate::settings::KnownCluster;

/// The default is for the cluster that Skiff runs in.
#[derive(Default)]
pub struct ClusterSubscription(Option<(Arc<RemoteCluster>, watch::Receiver<Option<ConnectionState>>)>);

impl ClusterSubscription {
    pub async fn connect(&mut self, connections: &Connections, known: &KnownCluster) -> ConnectionState {
        self.0 = connections.remote(known).map(|remote| (remote.clone(), remote.state.clone()));
        let Some((remote, news)) = &mut self.0 else { return Ok(connections.home.clone()) };
        let first = remote.connection().await;
        news.borrow_and_update().clone().unwrap_or(first)
    }

    /// Returns when [`Self::connect`] would give another answer.
    pub async fn changed(&mut self) {
        match &mut self.0 {
            Some((_, news)) if news.has_changed().is_ok() => drop(news.changed().await),
            _ => std::future::pending().await,
        }
    }
}
