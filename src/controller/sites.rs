//! The clusters that Secrets declare. Each is connected to for as long as an app needs it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::IgnoredAny;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::Controller;
use super::connection::Connection;
use crate::base::fingerprint;
use crate::cluster::{ApiError, Call, Client, Cluster, Reach};
use crate::settings::KnownCluster;

/// How often a cluster is asked whether it is there. A watch takes minutes to notice one that fell silent.
const WHILE_UP: Duration = Duration::from_secs(15);
const WHILE_DOWN: Duration = Duration::from_secs(3);
/// Each try of a program that hangs costs a thread.
const AFTER_HANG: Duration = Duration::from_secs(1800);
const PROBE_DEADLINE: Duration = Duration::from_secs(15);

/// By a digest of all that a connection depends on.
#[derive(Default)]
pub struct Sites(Mutex<HashMap<u64, Weak<Site>>>);

/// One declared cluster. Dropping it ends its watches.
pub struct Site {
    pub name: String,
    pub server: String,
    /// `None` until the first try has ended.
    pub link: watch::Receiver<Option<Link>>,
    task: AbortHandle,
}

/// The connection, or why there is none.
pub type Link = Result<Arc<Connection>, String>;

impl Drop for Site {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Site {
    /// Waits for the first try only.
    pub async fn connection(&self) -> Link {
        let link = self.link.clone().wait_for(Option::is_some).await.ok().and_then(|link| link.clone());
        link.unwrap_or_else(|| Err(format!("the connection to {} has crashed", self.name)))
    }
}

impl Sites {
    pub fn all(&self) -> Vec<Arc<Site>> {
        self.0.lock().values().filter_map(Weak::upgrade).collect()
    }
}

impl Controller {
    /// `None` for all of the cluster that Skiff runs in, under its own identity.
    pub(super) fn site(&self, known: &KnownCluster) -> Option<Arc<Site>> {
        let reach = Reach::of(known);
        if reach.is_whole() && known.is_reached_as_skiff() {
            return None;
        }
        let (digest, mut sites) = (fingerprint(&(&known.secret, &known.config, &reach)), self.sites.0.lock());
        if let Some(site) = sites.get(&digest).and_then(Weak::upgrade) {
            return Some(site);
        }
        let (sender, link) = watch::channel(None);
        let task = tokio::spawn(keep(self.cluster.client.clone(), known.clone(), sender)).abort_handle();
        let site = Arc::new(Site { name: known.name.clone(), server: known.server.clone(), link, task });
        sites.retain(|_, site| site.strong_count() > 0);
        sites.insert(digest, Arc::downgrade(&site));
        Some(site)
    }
}

/// Never returns. Nothing that was cached before an outage is used after it.
async fn keep(home: Client, known: KnownCluster, link: watch::Sender<Option<Link>>) {
    let report = |why: String| {
        if link.borrow().as_ref().is_none_or(|old| old.as_ref().err() != Some(&why)) {
            tracing::warn!(cluster = known.name, "{why}");
            link.send_replace(Some(Err(why)));
        }
    };
    let mut kept = None;
    loop {
        let client = match kept.take() {
            Some(client) => client,
            None => match tokio::time::timeout(PROBE_DEADLINE, home.for_cluster(&known)).await {
                Ok(Ok(client)) => client,
                failure => {
                    let is_stuck = failure.is_err();
                    report(failure.ok().and_then(Result::err).map(|it| it.to_string()).unwrap_or_else(|| {
                        format!("the execProviderConfig of the cluster Secret {} does not end", known.secret)
                    }));
                    tokio::time::sleep(if is_stuck { AFTER_HANG } else { WHILE_UP }).await;
                    continue;
                }
            },
        };
        let error = match probe(&client).await {
            Err(error) => error,
            Ok(()) => {
                tracing::info!(cluster = known.name, "connected to {}", client.server());
                let cluster = Cluster::within(client.clone(), Reach::of(&known));
                link.send_replace(Some(Ok(Connection::new(cluster.clone()))));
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
        // Credentials from a program may have run out.
        kept = Some(client).filter(|_| error.code() != Some(401) && !error.to_string().contains("ertificate"));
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
