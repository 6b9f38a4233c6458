//! Brings the engine's copy of an app up to a write, so that the next read is not older.

use std::sync::Arc;
use std::time::Duration;

use crate::api::Application;
use crate::engine::{Engine, registry};

/// A watch that lags further does not hold up the answer.
const PATIENCE: Duration = Duration::from_secs(3);

/// The engine's copy of this very app, and not of a namesake.
fn handle(engine: &Engine, app: &Application) -> Option<Arc<registry::Handle>> {
    engine.apps.at(app.namespace(), app.name()).filter(|it| it.app().metadata.uid == app.metadata.uid)
}

/// Takes in the answer to a write.
pub fn note(engine: &Engine, written: Application) -> Arc<Application> {
    let written = registry::slim(written);
    let Some(handle) = handle(engine, &written) else { return Arc::new(written) };
    let written = engine.apps.update(&handle, written);
    handle.wake.notify_one();
    written
}

/// Only the watch adds and removes apps: an answer that overtook its events could bring a deleted app back.
pub async fn until(engine: &Engine, app: &Application, is_current: impl Fn(Option<&Application>) -> bool) {
    let mut news = engine.apps.news.subscribe();
    let caught_up = async {
        while !is_current(handle(engine, app).map(|it| it.app()).as_deref()) && news.changed().await.is_ok() {}
    };
    let _ = tokio::time::timeout(PATIENCE, caught_up).await;
}
