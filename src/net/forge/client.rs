//! The endpoints of each forge.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use secrecy::SecretString;
use serde_json::{Value, json};
use ureq::http::Method;

use super::address::{api_base, encoded, encoded_path, locate};
use super::error::ForgeError;
use super::pages::Reader;
use super::rights::{self, Need, Rights};
use super::transport::{Answer, Transport};
use super::types::{Branch, Comment, CommitStatus, Pull, PullState, RepoId, RepoInfo, StatusState};
use super::wire::{self, Listed};
use crate::settings::{ForgeAccess, ForgeKind, RepoAccess};

type Result<T> = std::result::Result<T, ForgeError>;

/// One forge, with one login. It blocks, and keeps ETags and the rate limit's pause: share it.
pub struct Forge {
    api: Transport,
    reader: Reader,
    /// The id of the token's user. A write's reply tells it too, for a token that may not ask.
    user: OnceLock<i64>,
}

impl Forge {
    /// Without a token it uses the login in `access`, if there is one. It makes no request.
    pub fn new(kind: ForgeKind, api_url: &str, token: Option<SecretString>, access: RepoAccess) -> Result<Self> {
        let api = Transport::new(kind, api_base(kind, api_url)?, token, access);
        Ok(Self { api, reader: Reader::default(), user: OnceLock::new() })
    }

    /// The forge of a repository, and the repository's name there. It makes no request.
    pub fn for_repository(access: &ForgeAccess, repo_url: &str) -> Result<(Self, RepoId)> {
        let (api_url, repo) = locate(access.kind, repo_url, access.api_url.as_deref())?;
        let forge = Self::new(access.kind, &api_url, access.token.clone(), access.access.clone())?;
        Ok((forge.of_owner(&repo.0), repo))
    }

    /// Names whose installation of a GitHub App is used if the login names none: an owner's, or `owner/name`'s.
    pub fn of_owner(mut self, owner: &str) -> Self {
        self.api.repository.set_path(owner);
        self
    }

    pub fn kind(&self) -> ForgeKind {
        self.api.kind
    }

    /// The most bytes that a comment may have. Gitea states no limit, and gets GitHub's.
    pub fn comment_limit(&self) -> usize {
        if self.is_gitlab() { 1_000_000 } else { 65_535 }
    }

    pub fn open_pulls(&self, repo: &RepoId) -> Result<Vec<Pull>> {
        self.pulls(repo, PullState::Open)
    }

    /// All of them, or an error.
    pub fn pulls(&self, repo: &RepoId, state: PullState) -> Result<Vec<Pull>> {
        let (on_gitlab, elsewhere) = match state {
            PullState::Open => ("opened", "open"),
            PullState::Closed => ("closed", "closed"),
            PullState::Merged => ("merged", "closed"),
            PullState::Locked => ("locked", "closed"),
            PullState::All => ("all", "all"),
        };
        let repo = self.path(repo);
        if self.is_gitlab() {
            return self
                .list::<wire::MergeRequest, _>(&format!("{repo}/merge_requests?state={on_gitlab}"), Need::Pulls);
        }
        self.list::<wire::Pull, _>(&format!("{repo}/pulls?state={elsewhere}"), Need::Pulls)
            .map_err(|error| self.unhidden(error, Need::Pulls))
    }

    pub fn repository(&self, repo: &RepoId) -> Result<RepoInfo> {
        let found = self.reader.one::<wire::Repository>(&self.api, &self.path(repo), self.right(Need::Repository));
        found.map(Into::into).map_err(|error| self.unhidden(error, Need::Repository))
    }

    /// Those of an organization, a group or a user. Only GitLab has subgroups.
    pub fn repositories(&self, owner: &str, include_subgroups: bool) -> Result<Vec<RepoInfo>> {
        let (owner, list) =
            (encoded(owner), |path: String| self.list::<wire::Repository, RepoInfo>(&path, Need::Owner));
        if self.is_gitlab() {
            return list(format!("groups/{owner}/projects?include_subgroups={include_subgroups}&order_by=id"));
        }
        match list(format!("orgs/{owner}/repos")) {
            // A user's list is shorter, so it must not stand in for that of an organization.
            Err(ForgeError::NotFound) if self.get(&format!("orgs/{owner}"))?.status == 404 => {
                list(format!("users/{owner}/repos"))
            }
            outcome => outcome,
        }
    }

    pub fn branches(&self, repo: &RepoId) -> Result<Vec<Branch>> {
        let infix = if self.is_gitlab() { "/repository" } else { "" };
        let path = format!("{}{infix}/branches", self.path(repo));
        match self.list::<wire::Branch, _>(&path, Need::Contents) {
            // A project can have its repository turned off. One that is gone is "Project Not Found".
            Err(ForgeError::NotFound) if self.is_gitlab() && self.get(&path)?.says("404 Repository Not Found") => {
                Ok(Vec::new())
            }
            outcome => outcome,
        }
    }

    /// Whether the branch has a file or a folder there.
    pub fn has_path(&self, repo: &RepoId, branch: &str, path: &str) -> Result<bool> {
        let (repo, branch, path) = (self.path(repo), encoded(branch), path.trim_start_matches("./").trim_matches('/'));
        let exists = |path: String| -> Result<bool> {
            match self.get(&path)?.checked(self.right(Need::Contents)) {
                Ok(answer) => Ok(answer.json::<Value>()? != json!([])),
                Err(ForgeError::NotFound) => Ok(false),
                Err(error) => Err(error),
            }
        };
        if !self.is_gitlab() {
            return exists(format!("{repo}/contents/{}?ref={branch}", encoded_path(path)));
        }
        Ok(exists(format!("{repo}/repository/files/{}?ref={branch}", encoded(path)))?
            || exists(format!("{repo}/repository/tree?path={}&ref={branch}&per_page=1", encoded(path)))?)
    }

    /// The newest of each context.
    pub fn statuses(&self, repo: &RepoId, sha: &str) -> Result<Vec<CommitStatus>> {
        let infix = if self.is_gitlab() { "/repository" } else { "" };
        let path = format!("{}{infix}/commits/{}/statuses", self.path(repo), encoded(sha));
        let mut all: Vec<wire::Status> = self.list::<wire::Status, _>(&path, Need::Statuses)?;
        all.sort_by_key(|status| status.id);
        let newest: BTreeMap<_, _> = all.into_iter().map(|status| (status.context.clone(), status)).collect();
        Ok(newest.into_values().map(Into::into).collect())
    }

    /// The status as [`Self::statuses`] would return it once it is set.
    pub fn as_stored(&self, status: &CommitStatus) -> CommitStatus {
        let limit = if self.kind() == ForgeKind::GitHub { 140 } else { 255 };
        let mut stored = status.clone();
        if stored.description.chars().count() > limit {
            stored.description = status.description.chars().take(limit - 1).chain(['…']).collect();
        }
        if self.kind() == ForgeKind::GitHub {
            // It refuses a description with a character of four bytes, such as an emoji.
            stored.description = stored.description.replace(|it: char| it.len_utf8() > 3, "?");
        }
        if self.is_gitlab() {
            stored.target_url.take_if(|url| url.len() > limit);
            if stored.state == StatusState::Error {
                stored.state = StatusState::Failure;
            }
        }
        stored
    }

    /// `pull` is the pull request whose head the commit is, if the status is about one.
    pub fn set_status(&self, repo: &RepoId, sha: &str, pull: Option<u64>, status: &CommitStatus) -> Result<()> {
        let CommitStatus { context, state, description, target_url } = self.as_stored(status);
        let state = match state {
            StatusState::Pending => "pending",
            StatusState::Success => "success",
            StatusState::Failure if self.is_gitlab() => "failed",
            StatusState::Failure => "failure",
            StatusState::Error => "error",
        };
        let mut body = json!({"state": state, "description": description});
        body[if self.is_gitlab() { "name" } else { "context" }] = context.into();
        if let Some(url) = target_url {
            body["target_url"] = url.into();
        }
        if let Some(number) = pull.filter(|_| self.is_gitlab()) {
            // Left to itself, GitLab may pick a pipeline of another branch that has the commit.
            let path = format!("{}/merge_requests/{number}", self.path(repo));
            let request: wire::Pipelines = self.get(&path)?.checked(self.right(Need::Pulls))?.json()?;
            match request.head_pipeline.filter(|it| it.sha == sha) {
                Some(pipeline) => body["pipeline_id"] = pipeline.id.into(),
                None => body["ref"] = request.source_branch.into(),
            }
        }
        let url = self.api.url(&format!("{}/statuses/{}", self.path(repo), encoded(sha)))?;
        let answer = self.api.send(Method::POST, &url, None, Some(&body))?;
        if self.is_gitlab() && answer.status == 400 && answer.says("Cannot transition status") {
            return Ok(());
        }
        let answer = answer.checked(self.right(Need::Statuses)).map_err(|it| self.unhidden(it, Need::Statuses))?;
        self.note_user(answer.json::<wire::Status>().ok().and_then(|status| status.creator).as_ref());
        Ok(())
    }

    /// The first comment that starts with the marker and is by this token's user. Anyone can write the marker.
    pub fn own_comment(&self, repo: &RepoId, number: u64, marker: &str) -> Result<Option<Comment>> {
        let mut marked: Vec<wire::Comment> =
            self.list::<wire::Comment, _>(&self.comments(repo, number), Need::Comments)?;
        marked.retain(|comment| comment.body.starts_with(marker));
        marked.sort_by_key(|comment| comment.id);
        for comment in marked {
            let is_own = match self.api.app() {
                Some(app) => comment.performed_via_github_app.as_ref().is_some_and(|by| {
                    by.id.is_some_and(|id| id.to_string() == app.id) || by.client_id.as_ref() == Some(&app.id)
                }),
                None => comment.user.as_ref().and_then(|user| user.id) == Some(self.user()?),
            };
            if is_own {
                return Ok(Some(comment.into()));
            }
        }
        Ok(None)
    }

    /// Edits the comment with this id, or adds one. `NotFound` if that comment is gone.
    pub fn put_comment(&self, repo: &RepoId, number: u64, id: Option<u64>, body: &str) -> Result<Comment> {
        let (method, path) = match id {
            Some(id) => (if self.is_gitlab() { Method::PUT } else { Method::PATCH }, self.comment(repo, number, id)),
            None => (Method::POST, self.comments(repo, number)),
        };
        let answer = self.api.send(method, &self.api.url(&path)?, None, Some(&json!({"body": body})))?;
        let answer = answer.checked(self.right(Need::Comments));
        let answer = answer.map_err(|error| if id.is_none() { self.unhidden(error, Need::Comments) } else { error })?;
        let comment: wire::Comment = answer.json()?;
        self.note_user(comment.user.as_ref().filter(|_| id.is_none()));
        Ok(comment.into())
    }

    /// What can be told of the token's rights without changing anything.
    pub fn rights(&self, repo: &RepoId) -> Result<Rights> {
        self.open_pulls(repo)?;
        rights::examine(&self.api, &self.path(repo))
    }

    fn is_gitlab(&self) -> bool {
        self.kind() == ForgeKind::GitLab
    }

    fn right(&self, need: Need) -> &'static str {
        need.right(self.kind())
    }

    /// GitHub answers 404 where a token lacks a right.
    fn unhidden(&self, error: ForgeError, need: Need) -> ForgeError {
        match (error, self.kind()) {
            (ForgeError::NotFound, ForgeKind::GitHub) => ForgeError::MissingRight { right: self.right(need) },
            (error, _) => error,
        }
    }

    fn path(&self, repo: &RepoId) -> String {
        if self.is_gitlab() {
            format!("projects/{}", encoded(&repo.0))
        } else {
            format!("repos/{}", encoded_path(&repo.0))
        }
    }

    fn comments(&self, repo: &RepoId, number: u64) -> String {
        let (parent, child) = if self.is_gitlab() { ("merge_requests", "notes") } else { ("issues", "comments") };
        format!("{}/{parent}/{number}/{child}", self.path(repo))
    }

    fn comment(&self, repo: &RepoId, number: u64, id: u64) -> String {
        let all = if self.is_gitlab() { self.comments(repo, number) } else { self.path(repo) + "/issues/comments" };
        format!("{all}/{id}")
    }

    fn get(&self, path: &str) -> Result<Answer> {
        self.api.send(Method::GET, &self.api.url(path)?, None, None)
    }

    fn list<W: Listed, T: From<W>>(&self, path: &str, need: Need) -> Result<Vec<T>> {
        Ok(self.reader.all::<W>(&self.api, path, self.right(need))?.into_iter().map(T::from).collect())
    }

    fn user(&self) -> Result<i64> {
        if self.user.get().is_none() {
            self.note_user(Some(&self.get("user")?.checked(self.right(Need::User))?.json::<wire::Party>()?));
        }
        self.user.get().copied().ok_or(ForgeError::Malformed)
    }

    fn note_user(&self, user: Option<&wire::Party>) {
        if let Some(id) = user.and_then(|user| user.id) {
            self.user.get_or_init(|| id);
        }
    }
}
