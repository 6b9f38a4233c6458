//! What a sync of several apps, or the merge of a working tree, would do.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future;

use super::{Principal, Result, Right, Service, ServiceError, Verb};
use crate::api::Application;
use crate::engine::{Engine, tree_plan};
use crate::explain::preview::AppPlan;

/// Plans. They write nothing, and one app's failure does not hide the others.
pub struct Plans<'a> {
    engine: &'a Arc<Engine>,
}

impl<'a> Plans<'a> {
    pub fn of(service: &'a Service) -> Self {
        Self { engine: &service.engine }
    }

    /// By their live specs, at their target revisions or at these. `prune` is as for a sync that prunes.
    pub async fn apps(
        &self,
        who: &Principal,
        apps: &[Application],
        revisions: &[String],
        prune: bool,
    ) -> Result<Vec<AppPlan>> {
        apps.iter().try_for_each(|app| who.require(self.engine, Right::App(Verb::Get, app)))?;
        Ok(future::join_all(apps.iter().map(|app| tree_plan::of_app(self.engine, app, revisions.to_vec(), prune)))
            .await)
    }

    /// All that the folder touches, or the `named` apps and what changes below them. Names are as in tracking marks.
    pub async fn folder(
        &self,
        who: &Principal,
        folder: PathBuf,
        named: &BTreeSet<String>,
        prune: bool,
    ) -> Result<Vec<AppPlan>> {
        // A folder may touch any app.
        if !who.is_unrestricted() {
            return Err(ServiceError::Forbidden);
        }
        let work = async {
            let stand_in = tree_plan::stand_in(self.engine, folder, named).await?;
            tree_plan::plan(self.engine, stand_in, named, prune).await
        };
        Box::pin(work).await.map_err(|why| ServiceError::NoPreview(why.to_string()))
    }
}
