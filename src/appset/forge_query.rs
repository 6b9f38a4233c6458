//! What the `pullRequest` and `scmProvider` generators ask of a forge, and the answers.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;

use crate::settings::ForgeKind;

/// One question to one forge.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ForgeQuery {
    pub endpoint: Endpoint,
    pub question: Question,
    /// How long the answer is good for. `None` is until a refresh.
    pub lifetime: Option<Duration>,
}

/// Where a forge's API is, and how to log in. The Secrets and the ConfigMap are in the set's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Endpoint {
    pub kind: ForgeKind,
    pub api_url: String,
    pub token: Option<TokenRef>,
    /// It wins over `token`.
    pub app: Option<AppRef>,
    pub insecure: bool,
    pub ca: Option<CaRef>,
}

/// The Secret of a GitHub App.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AppRef {
    pub secret_name: String,
    /// Whose installation is used if the Secret names none.
    pub owner: String,
}

impl AppRef {
    pub fn new(secret_name: Option<String>, owner: &str) -> Option<Self> {
        secret_name.filter(|name| !name.is_empty()).map(|secret_name| Self { secret_name, owner: owner.into() })
    }
}

/// A key of a Secret.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TokenRef {
    pub secret_name: String,
    pub key: String,
}

/// A key of a ConfigMap.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct CaRef {
    pub config_map_name: String,
    pub key: String,
}

/// What to list. A `repository` is `owner/name`, or GitLab's number for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    Pulls { repository: String, state: MergeRequestState, may_be_missing: bool },
    Repositories { owner: String, include_subgroups: bool },
    Branches { repository: String },
    Path { repository: String, branch: String, path: String },
}

/// Which pull requests to list. Only GitLab's generator has the choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MergeRequestState {
    #[default]
    #[serde(rename = "")]
    All,
    Opened,
    Closed,
    Merged,
    Locked,
}

/// The whole answer to a [`Question`], in the field that matches it.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub pulls: Vec<PullRequest>,
    pub repositories: Vec<Repository>,
    pub branches: Vec<Branch>,
    pub has_path: bool,
}

/// What the forges have answered so far.
pub type ForgeAnswers = HashMap<ForgeQuery, Arc<Answer>>;

/// A pull request, or GitLab's merge request.
#[derive(Clone, Debug, Default)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    pub author: String,
    pub labels: Vec<String>,
    pub is_fork: bool,
    pub branch: String,
    pub target_branch: String,
    pub head_sha: String,
}

/// A repository of an organization or a group.
#[derive(Clone, Debug, Default)]
pub struct Repository {
    pub id: u64,
    /// With the subgroups, on GitLab.
    pub owner: String,
    pub name: String,
    pub ssh_url: String,
    pub https_url: String,
    pub default_branch: String,
    pub topics: Vec<String>,
    pub is_archived: bool,
}

/// A branch and its newest commit.
#[derive(Clone, Debug, Default)]
pub struct Branch {
    pub name: String,
    pub sha: String,
}
