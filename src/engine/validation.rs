//! Whether an app that is not stored yet can be rendered.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::connections::ClusterSubscription;
use super::registry::Handle;
use super::scope::Scope;
use super::{Engine, cluster_data};
use crate::api::Application;
use crate::source::Freshness;

const DEADLINE: Duration = Duration::from_secs(60);

impl Engine {
    /// Renders the app's sources at their target revisions, and keeps nothing under its name. The caller has checked
    /// that the project permits them. The error is masked.
    pub async fn try_render(self: &Arc<Self>, app: &Application) -> Result<(), String> {
        let work = async {
            let _turn = self.previews.acquire().await;
            let handle = Arc::new(Handle::new(app.instance(&self.config.namespace), app.clone()));
            let mut subscription = ClusterSubscription::default();
            let scoped = Scope::resolve(self, &handle, app, &mut subscription).await;
            let scope = scoped.map_err(|why| why.to_string())?.map_err(|why| why.to_string())?;
            let (sources, reader) = (self.sources.scratch(), scope.reader(app));
            let request = scope.request(app, Freshness::Requested(Instant::now()));
            let rendered = cluster_data::render(&sources, &request, reader.as_ref()).await;
            rendered.map(drop).map_err(|why| why.to_string())
        };
        let outcome = tokio::time::timeout(DEADLINE, Box::pin(work)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(format!("rendering took over {} s", DEADLINE.as_secs())));
        outcome.map_err(|why| self.masker(app, Vec::new()).text(&why))
    }
}
