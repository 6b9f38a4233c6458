//! Looking without touching: what Skiff would make of each app, beside a controller that is in charge.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use super::{Config, Controller, applications};
use crate::api::Application;
use crate::cluster::{ApiError, Call, Client, Cluster};

const READING_DEADLINE: Duration = Duration::from_secs(60);

pub struct Observation {
    /// As it is in the cluster.
    pub stored: Arc<Application>,
    /// With the status that Skiff would write, and an `operation` if it would start a sync.
    pub seen: Application,
}

impl Controller {
    /// Never returns. No Lease is taken, so the client refuses every write.
    pub(super) async fn observe(self: &Arc<Self>) {
        let work = async {
            let _ = self.ready.subscribe().wait_for(|ready| *ready).await;
            tracing::info!("observing the namespace {}; nothing will be written", self.config.namespace);
            tokio::join!(self.supervise(), self.keep_polling(), self.find_strays())
        };
        tokio::join!(self.follow_inputs(), self.cluster.clone().follow_api_changes(), work);
    }

    async fn observe_all(self: &Arc<Self>) -> Result<Vec<Observation>, ApiError> {
        let mut ready = self.ready.subscribe();
        if tokio::time::timeout(READING_DEADLINE, ready.wait_for(|ready| *ready)).await.is_err() {
            return Err(ApiError::Unreachable("the projects and settings cannot be read; try skiff doctor".into()));
        }
        self.apps.report_strays(&*self.cluster.tracked_kinds(&self.settings(), Instant::now()).await?);
        let collect = async {
            loop {
                let observe = |handle: &Arc<super::registry::Handle>| {
                    Some(Observation { stored: handle.app(), seen: (*handle.observed.lock().clone()?).clone() })
                };
                if let Some(all) = self.apps.handles().iter().map(observe).collect() {
                    return all;
                }
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        };
        tokio::select! {
            all = collect => Ok(all),
            () = self.supervise() => Ok(Vec::new()),
        }
    }
}

/// Compares every app once, and writes nothing.
pub async fn survey(client: Client, config: Config) -> Result<Vec<Observation>, ApiError> {
    let first = Call::get(applications().collection(config.app_namespace())).param("limit", "1");
    client.send::<IgnoredAny>(first).await.map_err(|error| error.during("listing Applications"))?;
    let config = Config { observe: true, prune_guard: true, ..config };
    let controller = Controller::new(Cluster::new(client), config);
    tokio::select! {
        observations = controller.observe_all() => observations,
        () = controller.follow_inputs() => Ok(Vec::new()),
    }
}
