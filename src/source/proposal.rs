//! A pull request, and the stand-in that its merge makes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::git::{Merge, Merged, Repo};
use super::stand_in::StandIn;
use super::{Freshness, Result, Sources};
use crate::settings::Settings;

/// A pull request from a branch of the same repository.
#[derive(Clone, Debug, Default)]
pub struct MergeRequest {
    pub repo_url: String,
    /// Whose login reads the repository.
    pub project: String,
    pub base_branch: String,
    pub base_sha: String,
    pub head_branch: String,
    pub head_sha: String,
    /// Anyone can read the plan, so it holds no live value.
    pub is_public: bool,
}

/// A repository, as one project's login reads it.
pub struct Upstream(Arc<Repo>);

impl Upstream {
    pub fn of(sources: &Sources, settings: &Settings, url: &str, project: &str) -> Result<Self> {
        let url = url.trim();
        sources.origins.repos.get(url, &settings.repositories.access(url, project)).map(Self)
    }

    /// The commit of each branch.
    pub async fn branch_tips(&self, freshness: Freshness) -> Result<BTreeMap<String, String>> {
        self.0.branch_tips(freshness).await
    }

    pub async fn merge(&self, request: &MergeRequest) -> Result<Merge> {
        Merged::of(&self.0, &request.base_sha, &request.head_sha).await
    }

    /// The merge, for the sources that follow the request's base branch.
    pub async fn stand_in(&self, request: &MergeRequest, merged: Arc<Merged>) -> Result<StandIn> {
        let is_default = self.0.is_default(&request.base_branch).await?;
        Ok(StandIn::of_merge(merged, request.repo_url.clone(), request.base_branch.clone(), is_default))
    }
}
