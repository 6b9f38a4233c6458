//! The forges' JSON. Gitea's follows GitHub's, and GitLab's differs mostly in names.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::types::{self, CommitStatus, RepoId, RepoInfo, StatusState};

/// An item of a list in pages.
pub trait Listed: DeserializeOwned + Clone + Send + Sync + 'static {
    /// No two items of a list share it.
    fn key(&self) -> String;
}

macro_rules! listed_by {
    ($($item:ty: $field:ident),*) => {$(
        impl Listed for $item {
            fn key(&self) -> String {
                self.$field.to_string()
            }
        }
    )*};
}

listed_by!(Pull: number, MergeRequest: iid, Repository: full_name, Branch: name, Status: id, Comment: id);

/// A user or an app, or the repository of a branch.
#[derive(Clone, Default, Deserialize)]
pub struct Party {
    pub id: Option<i64>,
    login: Option<String>,
    username: Option<String>,
    pub client_id: Option<String>,
}

impl Party {
    fn name(self) -> String {
        self.login.or(self.username).unwrap_or_default()
    }
}

#[derive(Clone, Deserialize)]
pub struct Pull {
    number: u64,
    title: String,
    user: Option<Party>,
    labels: Option<Vec<Label>>,
    draft: Option<bool>,
    head: Side,
    base: Side,
    html_url: Option<String>,
}

#[derive(Clone, Deserialize)]
struct Label {
    name: String,
}

#[derive(Clone, Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    repo: Option<Party>,
}

impl From<Pull> for types::Pull {
    fn from(pull: Pull) -> Self {
        let [head, base] = [&pull.head, &pull.base].map(|side| side.repo.as_ref().and_then(|repo| repo.id));
        Self {
            number: pull.number,
            title: pull.title,
            author: pull.user.unwrap_or_default().name(),
            labels: pull.labels.into_iter().flatten().map(|label| label.name).collect(),
            is_draft: pull.draft == Some(true),
            // On Gitea any reader can push a pull request that has no branch.
            is_fork: head.is_none() || head != base || pull.head.branch.starts_with("refs/pull/"),
            head_branch: pull.head.branch,
            head_sha: pull.head.sha,
            base_branch: pull.base.branch,
            base_sha: pull.base.sha,
            web_url: pull.html_url.unwrap_or_default(),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct MergeRequest {
    iid: u64,
    title: String,
    author: Option<Party>,
    labels: Option<Vec<String>>,
    draft: Option<bool>,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    source_branch: String,
    target_branch: String,
    sha: Option<String>,
    web_url: Option<String>,
}

/// Where the statuses of a merge request belong.
#[derive(Deserialize)]
pub struct Pipelines {
    pub source_branch: String,
    pub head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
pub struct Pipeline {
    pub id: u64,
    pub sha: String,
}

impl From<MergeRequest> for types::Pull {
    fn from(request: MergeRequest) -> Self {
        Self {
            number: request.iid,
            title: request.title,
            author: request.author.unwrap_or_default().name(),
            labels: request.labels.unwrap_or_default(),
            is_draft: request.draft == Some(true),
            is_fork: request.source_project_id.is_none() || request.source_project_id != request.target_project_id,
            head_branch: request.source_branch,
            head_sha: request.sha.unwrap_or_default(),
            base_branch: request.target_branch,
            base_sha: String::new(),
            web_url: request.web_url.unwrap_or_default(),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Repository {
    id: Option<u64>,
    #[serde(alias = "path_with_namespace")]
    full_name: String,
    private: Option<bool>,
    visibility: Option<String>,
    archived: Option<bool>,
    fork: Option<bool>,
    forked_from_project: Option<IgnoredAny>,
    default_branch: Option<String>,
    #[serde(alias = "web_url")]
    html_url: Option<String>,
    #[serde(alias = "http_url_to_repo")]
    clone_url: Option<String>,
    #[serde(alias = "ssh_url_to_repo")]
    ssh_url: Option<String>,
    topics: Option<Vec<String>>,
}

impl From<Repository> for RepoInfo {
    fn from(repo: Repository) -> Self {
        let (owner, name) = repo.full_name.rsplit_once('/').unwrap_or_default();
        Self {
            number: repo.id.unwrap_or_default(),
            owner: owner.to_owned(),
            name: name.to_owned(),
            is_public: repo.visibility.map_or(repo.private != Some(true), |word| word != "private"),
            is_archived: repo.archived == Some(true),
            is_fork: repo.fork == Some(true) || repo.forked_from_project.is_some(),
            default_branch: repo.default_branch.unwrap_or_default(),
            web_url: repo.html_url.unwrap_or_default(),
            https_url: repo.clone_url.unwrap_or_default(),
            ssh_url: repo.ssh_url.unwrap_or_default(),
            topics: repo.topics.unwrap_or_default(),
            id: RepoId(repo.full_name),
        }
    }
}

#[derive(Clone, Deserialize)]
pub struct Branch {
    name: String,
    commit: Commit,
}

#[derive(Clone, Deserialize)]
struct Commit {
    #[serde(alias = "id")]
    sha: String,
}

impl From<Branch> for types::Branch {
    fn from(branch: Branch) -> Self {
        Self { name: branch.name, sha: branch.commit.sha }
    }
}

#[derive(Clone, Deserialize)]
pub struct Status {
    pub id: u64,
    #[serde(alias = "name")]
    pub context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
    #[serde(alias = "author")]
    pub creator: Option<Party>,
}

impl From<Status> for CommitStatus {
    fn from(status: Status) -> Self {
        let state = match status.state.as_str() {
            "success" => StatusState::Success,
            "failure" | "failed" => StatusState::Failure,
            "pending" | "running" | "created" => StatusState::Pending,
            _ => StatusState::Error,
        };
        let target_url = status.target_url.filter(|url| !url.is_empty());
        Self { context: status.context, state, description: status.description.unwrap_or_default(), target_url }
    }
}

#[derive(Clone, Deserialize)]
pub struct Comment {
    pub id: u64,
    pub body: String,
    #[serde(alias = "author")]
    pub user: Option<Party>,
    pub performed_via_github_app: Option<Party>,
}

impl From<Comment> for types::Comment {
    fn from(comment: Comment) -> Self {
        Self { id: comment.id, body: comment.body }
    }
}
