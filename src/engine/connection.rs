//! A cluster that answers, and what the apps on it share.

use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, stream};
use k8s_openapi::apimachinery::pkg::version::Info;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::cluster::{ApiError, Call, Cluster};
use crate::source::Platform;

/// How many objects are worked on at once: by one app, and by all apps of a cluster. The second bounds memory.
const JOBS_OF_AN_APP: usize = 4;
const JOBS: usize = 24;

/// One cluster, as a destination.
pub struct Connection {
    pub cluster: Arc<Cluster>,
    pub opened: Instant,
    /// As the server spells it. Empty until the platform is known.
    pub version: Mutex<String>,
    jobs: Semaphore,
    /// With the epoch of discovery that it is from.
    platform: tokio::sync::Mutex<Option<(u64, Arc<Platform>)>>,
}

impl Connection {
    pub fn new(cluster: Arc<Cluster>) -> Arc<Self> {
        let (opened, jobs) = (Instant::now(), Semaphore::new(JOBS));
        Arc::new(Self { cluster, opened, version: Mutex::default(), jobs, platform: Default::default() })
    }

    /// The cluster's version and kinds, for renderers. Costs no request unless a CRD or an APIService has changed.
    pub async fn platform(&self) -> Result<Arc<Platform>, ApiError> {
        let mut known = self.platform.lock().await;
        let epoch = self.cluster.discovery.epoch();
        if let Some((_, platform)) = known.as_ref().filter(|(then, _)| *then == epoch) {
            return Ok(platform.clone());
        }
        let version = self.cluster.client.send::<Info>(Call::get("/version")).await?.git_version;
        let (kinds, mut down) = self.cluster.discovery.every_version().await?;
        let mut api_versions = down.clone();
        // Charts ask for these by version only, and on small clusters they are often down for good.
        down.retain(|version| !version.contains("metrics.k8s.io/"));
        for kind in kinds {
            api_versions.extend([kind.gvk.api_version(), format!("{}/{}", kind.gvk.api_version(), kind.gvk.kind)]);
        }
        api_versions.sort();
        api_versions.dedup();
        let number = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit() && c != '.').next();
        let platform = Arc::new(Platform::new(number.unwrap_or_default().into(), api_versions, down));
        *self.version.lock() = version;
        Ok(known.insert((epoch, platform)).1.clone())
    }

    /// Runs `job` for each number below `count`, a few at a time, and returns the results in order.
    pub async fn each<F: Future>(&self, count: usize, job: impl Fn(usize) -> F) -> Vec<F::Output> {
        let limited = |number| {
            let job = job(number);
            async move {
                let _permit = self.jobs.acquire().await;
                job.await
            }
        };
        stream::iter(0..count).map(limited).buffered(JOBS_OF_AN_APP).collect().await
    }
}
