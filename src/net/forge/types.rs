//! What all forges have in common.

use std::fmt;

/// `owner/name`. On GitLab the owner may be a path of groups.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoId(pub String);

impl fmt::Display for RepoId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A pull request, or a merge request.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub author: String,
    pub labels: Vec<String>,
    pub is_draft: bool,
    /// Also when in doubt.
    pub is_fork: bool,
    pub head_branch: String,
    pub head_sha: String,
    pub base_branch: String,
    /// Not the branch's tip: GitHub's lags behind, and GitLab lists none.
    pub base_sha: String,
    pub web_url: String,
}

/// Which pull requests to list. Only GitLab tells `Merged` and `Locked` from `Closed`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PullState {
    Open,
    Closed,
    Merged,
    Locked,
    All,
}

/// A repository, as its forge describes it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RepoInfo {
    pub id: RepoId,
    /// The forge's own id, which outlasts a rename.
    pub number: u64,
    pub owner: String,
    pub name: String,
    /// Also when in doubt, and when every user of the forge may read it.
    pub is_public: bool,
    pub is_archived: bool,
    pub is_fork: bool,
    /// It may be empty if there is no commit.
    pub default_branch: String,
    pub web_url: String,
    pub https_url: String,
    pub ssh_url: String,
    pub topics: Vec<String>,
}

/// A branch and its tip.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    pub name: String,
    pub sha: String,
}

/// A comment on a pull request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub body: String,
}

/// One check's result on a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommitStatus {
    pub context: String,
    pub state: StatusState,
    pub description: String,
    pub target_url: Option<String>,
}

/// GitLab has no `Error`, and keeps it as `Failure`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StatusState {
    Pending,
    Success,
    Failure,
    Error,
}
