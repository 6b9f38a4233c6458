//! The clusters that Secrets declare. Each is connected to for as long as an app needs it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures::future;
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::connection::Connection;
use crate::base::fingerprint;
use crate::cluster::{ApiError, Call, Client, Cluster, NamespaceScope, known};
use crate::settings::KnownCluster;

/// How often a cluster is asked whether it is there. A watch takes minutes to notice one that fell silent.
const WHILE_UP: Duration = Duration::from_secs(15);
const WHILE_DOWN: Duration = Duration::from_secs(3);
/// Each try of a program that hangs costs a thread.
const AFTER_HANG: Duration = Duration::from_secs(1800);
const PROBE_DEADLINE: Duration = Duration::from_secs(15);

/// How long a cluster has to tell who it is.
const IDENTITY_PATIENCE: Duration = Duration::from_secs(2);

/// The cluster that Skiff runs in, and the others that are in use.
pub struct Connections {
    pub home: Arc<Connection>,
    /// By a digest of all that a connection depends on.
    remotes: Mutex<HashMap<u64, Weak<RemoteCluster>>>,
    /// The UID of `kube-system` behind each address, as last seen. It tells two addresses of one cluster.
    identities: Mutex<HashMap<String, String>>,
}

/// One declared cluster. Dropping it ends its watches.
pub struct RemoteCluster {
    pub name: String,
    pub server: String,
    /// `None` until the first try has ended.
    pub state: watch::Receiver<Option<ConnectionState>>,
    task: AbortHandle,
}

/// Why a declared cluster cannot be used now.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Disconnected(String);

/// The connection, or why there is none.
pub type ConnectionState = Result<Arc<Connection>, Disconnected>;

impl Drop for RemoteCluster {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl RemoteCluster {
    /// Waits for the first try only.
    pub async fn connection(&self) -> ConnectionState {
        let state = self.state.clone().wait_for(Option::is_some).await.ok().and_then(|state| state.clone());
        state.unwrap_or_else(|| Err(Disconnected(format!("the connection to {} has crashed", self.name))))
    }
}

impl Connections {
    pub fn new(client: Client) -> Self {
        Self { home: Connection::new(Cluster::new(client)), remotes: Mutex::default(), identities: Mutex::default() }
    }

    pub fn remotes(&self) -> Vec<Arc<RemoteCluster>> {
        self.remotes.lock().values().filter_map(Weak::upgrade).collect()
    }

    /// The connection stays up to date for as long as the second value is kept.
    pub async fn connect(
        &self,
        known: &KnownCluster,
    ) -> Result<(Arc<Connection>, Option<Arc<RemoteCluster>>), Disconnected> {
        match self.remote(known) {
            Some(remote) => Ok((remote.connection().await?, Some(remote))),
            None => Ok((self.home.clone(), None)),
        }
    }

    /// Whether two addresses lead to one cluster. `None` if one of them has never told.
    pub fn is_same_cluster(&self, one: &str, other: &str) -> Option<bool> {
        let known = self.identities.lock();
        if one == other { Some(true) } else { Some(known.get(one)? == known.get(other)?) }
    }

    /// Asks these clusters who they are. It costs nothing while all have the address of `here`.
    pub async fn identify(&self, here: &Arc<Connection>, mut others: Vec<&KnownCluster>) {
        others.retain(|it| it.server != here.cluster.scope.server);
        others.sort_by_key(|it| &it.server);
        others.dedup_by_key(|it| &it.server);
        if others.is_empty() {
            return;
        }
        let ask = async |known: Option<&KnownCluster>| {
            let (connection, _open) = match known {
                Some(known) => self.connect(known).await.ok()?,
                None => (here.clone(), None),
            };
            let (cluster, kind) = (&connection.cluster, known::namespaces());
            let namespace = cluster.objects().get(&kind, &kind.key("", "kube-system")).await.ok()??;
            self.identities.lock().insert(cluster.scope.server.clone(), namespace.uid().into())
        };
        let mut asking = vec![tokio::time::timeout(IDENTITY_PATIENCE, ask(None))];
        for known in others {
            asking.push(tokio::time::timeout(IDENTITY_PATIENCE, ask(Some(known))));
        }
        future::join_all(asking).await;
    }

    /// `None` for all of the cluster that Skiff runs in, under its own identity.
    pub fn remote(&self, known: &KnownCluster) -> Option<Arc<RemoteCluster>> {
        let scope = NamespaceScope::of(known);
        if scope.is_whole() && known.is_reached_as_skiff() {
            return None;
        }
        let (digest, mut remotes) = (fingerprint(&(&known.secret, &known.config, &scope)), self.remotes.lock());
        if let Some(remote) = remotes.get(&digest).and_then(Weak::upgrade) {
            return Some(remote);
        }
        let (sender, state) = watch::channel(None);
        let task = tokio::spawn(stay_connected(self.home.cluster.client.clone(), known.clone(), sender)).abort_handle();
        let remote = Arc::new(RemoteCluster { name: known.name.clone(), server: known.server.clone(), state, task });
        remotes.retain(|_, remote| remote.strong_count() > 0);
        remotes.insert(digest, Arc::downgrade(&remote));
        Some(remote)
    }
}

/// Keeps the connection to an app's cluster open, and tells when it is lost or made anew.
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

/// Never returns. Nothing that was cached before an outage is used after it.
async fn stay_connected(home: Client, known: KnownCluster, state: watch::Sender<Option<ConnectionState>>) {
    let report = |why: String| {
        let why = Disconnected(why);
        if state.borrow().as_ref().is_none_or(|old| old.as_ref().err() != Some(&why)) {
            tracing::warn!(cluster = known.name, "{why}");
            state.send_replace(Some(Err(why)));
        }
    };
    let (mut kept, mut renew_at) = (None, Instant::now());
    loop {
        // Credentials from a program run out, so the client is made anew. If that fails, the old one may still do.
        if kept.is_none() || renew_at <= Instant::now() {
            let made = tokio::time::timeout(PROBE_DEADLINE, home.for_cluster(&known)).await;
            renew_at = Instant::now() + if made.is_err() { AFTER_HANG } else { WHILE_UP };
            match made {
                Ok(Ok(client)) => kept = Some(client),
                _ if kept.is_some() => {}
                Ok(Err(error)) => report(error.to_string()),
                Err(_) => report(format!("the execProviderConfig of the cluster Secret {} does not end", known.secret)),
            }
        }
        let Some(client) = kept.take() else {
            tokio::time::sleep_until(renew_at.into()).await;
            continue;
        };
        let error = match probe(&client).await {
            Err(error) => error,
            Ok(()) => {
                tracing::info!(cluster = known.name, "connected to {}", client.server());
                let cluster = Cluster::within(client.clone(), NamespaceScope::of(&known));
                state.send_replace(Some(Ok(Connection::new(cluster.clone()))));
                tokio::select! {
                    () = cluster.follow_api_changes() => continue,
                    error = outage(&client) => error,
                }
            }
        };
        report(match error.code() {
            Some(401 | 403) => {
                format!("{} refuses the credentials of the cluster Secret {}: {error}", client.server(), known.secret)
            }
            Some(_) => format!("the API server at {} is not ready: {error}", client.server()),
            None => error.to_string(),
        });
        kept = Some(client).filter(|_| error.code() != Some(401));
        tokio::time::sleep(WHILE_DOWN).await;
    }
}

async fn outage(client: &Client) -> ApiError {
    loop {
        let _ = tokio::time::timeout(WHILE_UP, client.trouble()).await;
        match probe(client).await {
            Err(error) if error.code() != Some(429) => return error,
            _ => tokio::time::sleep(Duration::from_secs(1)).await,
        }
    }
}

async fn probe(client: &Client) -> Result<(), ApiError> {
    let answer = tokio::time::timeout(PROBE_DEADLINE, client.send::<IgnoredAny>(Call::get("/version").urgent())).await;
    let (server, seconds) = (client.server(), PROBE_DEADLINE.as_secs());
    let silence = || ApiError::Unreachable(format!("the API server at {server} did not answer in {seconds} s"));
    answer.map_err(|_| silence())?.map(drop)
}
