//! What a sync of several apps, or the merge of a working tree, would do.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use futures::future;

use super::{Principal, Result, Right, Service, ServiceError, Verb};
use crate::api::Application;
use crate::engine::{Engine, tree_plan};
use crate::explain::preview::AppPlan;
pub use crate::explain::preview::MergePlan;
pub use crate::source::MergeRequest;
use crate::source::{Freshness, Upstream};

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

    /// What merging a pull request would do, safe to publish. An error may pass, and is not for publishing.
    pub async fn merge(&self, who: &Principal, request: MergeRequest) -> Result<MergePlan> {
        if !who.is_unrestricted() {
            return Err(ServiceError::Forbidden);
        }
        Box::pin(tree_plan::merge(self.engine, &request)).await.map_err(|why| ServiceError::NoPreview(why.to_string()))
    }

    /// The commit of each branch, from the listing that the apps' last poll shares.
    pub async fn branch_tips(
        &self,
        who: &Principal,
        repo_url: &str,
        project: &str,
    ) -> Result<BTreeMap<String, String>> {
        if !who.is_unrestricted() {
            return Err(ServiceError::Forbidden);
        }
        let (engine, since) = (self.engine, *self.engine.poll.borrow());
        let tips = async {
            Upstream::of(&engine.sources, &engine.settings(), repo_url, project)?
                .branch_tips(Freshness::Polled(since))
                .await
        };
        tips.await.map_err(|why| ServiceError::NoPreview(why.to_string()))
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
