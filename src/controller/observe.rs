//! Looking without touching: what Skiff would make of each app, beside a controller that is in charge.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use super::app;
use super::context::{Config, Context};
use super::inputs::Inputs;
use crate::api::Application;
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call, Writer};
use crate::engine::registry::Handle;
use crate::engine::{self, Engine};

const READING_DEADLINE: Duration = Duration::from_secs(60);

/// What Skiff would make of one app.
pub struct Observation {
    /// As it is in the cluster.
    pub stored: Arc<Application>,
    /// With the status that Skiff would write, and an `operation` if it would start a sync.
    pub seen: Application,
}

/// Compares every app once. No Lease is taken, so the writer refuses every write.
pub async fn survey(writer: Writer, config: engine::Config) -> Result<Vec<Observation>, ApiError> {
    let first = Call::get(applications().collection(config.app_namespace())).param("limit", "1");
    writer.client().send::<IgnoredAny>(first).await.map_err(|error| error.during("listing Applications"))?;
    let engine = Engine::new(
        writer.client().clone(),
        engine::Config { prune_guard: true, assumes_default_project: true, ..config },
    );
    let context = Context::new(engine.clone(), writer, Config { observe: true, ..Config::default() });
    let inputs = Inputs::new(engine);
    tokio::select! {
        observations = observe_all(&context) => observations,
        () = inputs.follow() => Ok(Vec::new()),
    }
}

async fn observe_all(context: &Arc<Context>) -> Result<Vec<Observation>, ApiError> {
    let engine = &context.engine;
    if tokio::time::timeout(READING_DEADLINE, engine.until_ready()).await.is_err() {
        return Err(ApiError::Unreachable("the projects and settings cannot be read; try skiff doctor".into()));
    }
    engine.apps.report_strays(&*engine.home().tracked_kinds(&engine.settings(), Instant::now()).await?);
    let observe = |handle: &Arc<Handle>| {
        Some(Observation { stored: handle.app(), seen: (*handle.observed.lock().clone()?).clone() })
    };
    let collect = async {
        loop {
            if let Some(all) = engine.apps.handles().iter().map(observe).collect() {
                return all;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        all = collect => Ok(all),
        () = app::supervise(context) => Ok(Vec::new()),
    }
}
