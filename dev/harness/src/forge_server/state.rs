//! What the forge holds.

use std::collections::BTreeMap;

/// The only token that is accepted.
pub const TOKEN: &str = "forge-token-hunter2";

/// Whose API is spoken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    GitHub,
    GitLab,
}

impl Flavour {
    pub(super) fn prefix(self) -> &'static str {
        if self == Self::GitHub { "/api/v3" } else { "/api/v4" }
    }
}

/// All that the forge knows.
pub struct State {
    /// By `owner/name`.
    pub repositories: BTreeMap<String, Repository>,
    /// The most items on a page.
    pub page_size: usize,
    /// The scope that the token is said to have.
    pub scope: String,
    pub failures: Vec<Failure>,
    pub requests: Vec<Seen>,
}

impl State {
    pub(super) fn new(flavour: Flavour) -> Self {
        let scope = if flavour == Flavour::GitHub { "repo" } else { "api" }.to_owned();
        Self { repositories: BTreeMap::new(), page_size: 100, scope, failures: Vec::new(), requests: Vec::new() }
    }
}

/// A repository, whose default branch is `main`.
#[derive(Clone, Default)]
pub struct Repository {
    pub is_public: bool,
    pub is_archived: bool,
    pub clone_url: String,
    pub topics: Vec<String>,
    /// The tips, by name.
    pub branches: BTreeMap<String, String>,
    /// The paths of the files, on every branch.
    pub files: Vec<String>,
    /// The open ones.
    pub pulls: Vec<Pull>,
    /// Oldest first.
    pub statuses: Vec<Status>,
    pub comments: Vec<Comment>,
    /// GitLab counts these among the notes of each merge request, and does not show them.
    pub hidden_notes: usize,
    /// On GitLab, a project can have its repository turned off.
    pub is_disabled: bool,
}

/// An open pull request into `main`.
#[derive(Clone, Default)]
pub struct Pull {
    pub number: u64,
    pub title: String,
    pub branch: String,
    pub sha: String,
    pub labels: Vec<String>,
    pub is_fork: bool,
    /// The id of GitLab's pipeline for its head.
    pub pipeline: Option<u64>,
}

impl Pull {
    /// One from a branch of the same repository.
    pub fn new(number: u64, branch: &str, sha: &str) -> Self {
        Self { number, title: format!("Change {number}"), branch: branch.into(), sha: sha.into(), ..Self::default() }
    }
}

/// A commit status, with the forge's own word for its state.
#[derive(Clone, Debug)]
pub struct Status {
    pub sha: String,
    pub context: String,
    pub state: String,
    pub description: String,
    /// The pipeline or the branch that GitLab was told to add it to.
    pub place: Option<String>,
}

/// A comment on the pull request `number`.
#[derive(Clone, Debug)]
pub struct Comment {
    pub id: u64,
    pub number: u64,
    pub body: String,
    /// Whether the token's user wrote it.
    pub is_own: bool,
}

/// A reply that replaces the proper one.
pub struct Failure {
    pub part: String,
    pub status: u16,
    /// Whole lines.
    pub headers: Vec<String>,
}

/// A request, and the status of its reply.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub status: u16,
}
