//! What a token needs, in each forge's words, and what can be told of it without changing anything.

use serde_json::{Value, json};
use ureq::http::Method;

use super::error::ForgeError;
use super::transport::Transport;
use crate::settings::ForgeKind;

/// What a request does.
#[derive(Clone, Copy)]
pub enum Need {
    Repository,
    Contents,
    Pulls,
    Statuses,
    Comments,
    Owner,
    User,
}

impl Need {
    /// Statuses and comments are read only to be written, so the right to write is named for both.
    pub fn right(self, kind: ForgeKind) -> &'static str {
        match (kind, self) {
            (ForgeKind::GitHub, Self::Repository | Self::Owner | Self::User) => "Metadata: read",
            (ForgeKind::GitHub, Self::Contents) => "Contents: read",
            (ForgeKind::GitHub, Self::Pulls) => "Pull requests: read",
            (ForgeKind::GitHub, Self::Statuses) => "Commit statuses: write",
            (ForgeKind::GitHub, Self::Comments) => "Pull requests: write",
            (ForgeKind::GitLab, Self::Statuses | Self::Comments) => "api",
            (ForgeKind::GitLab, _) => "read_api",
            (ForgeKind::Gitea, Self::Repository | Self::Contents | Self::Pulls) => "read:repository",
            (ForgeKind::Gitea, Self::Statuses) => "write:repository",
            (ForgeKind::Gitea, Self::Comments) => "write:issue",
            (ForgeKind::Gitea, Self::Owner) => "read:organization",
            (ForgeKind::Gitea, Self::User) => "read:user",
        }
    }
}

/// How a token stands with the rights that statuses and comments need.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Rights {
    pub missing: Vec<&'static str>,
    /// Those that only a write would show.
    pub unknown: Vec<&'static str>,
}

/// `repository` is its path in the API.
pub fn examine(api: &Transport, repository: &str) -> Result<Rights, ForgeError> {
    let get = |path: &str| api.send(Method::GET, &api.url(path)?, None, None);
    let answer = get(repository)?.checked(Need::Repository.right(api.kind))?;
    let about: Value = answer.json()?;
    let (permissions, mut rights) = (&about["permissions"], Rights::default());
    let writes = [Need::Statuses, Need::Comments].map(|need| need.right(api.kind));
    let mut probes = Vec::new();
    match (api.kind, answer.header("x-oauth-scopes").filter(|_| api.app().is_none())) {
        (ForgeKind::GitHub, Some(scopes)) => {
            let suffices = |scope: &str| scope == "repo" || (scope == "public_repo" && about["private"] == false);
            rights.missing.extend((!scopes.split(',').map(str::trim).any(suffices)).then_some("repo"));
        }
        (ForgeKind::GitHub, None) => {
            rights.unknown.extend(writes);
            probes.push((format!("{repository}/commits/HEAD/statuses?per_page=1"), Need::Statuses));
        }
        (ForgeKind::GitLab, _) => {
            let token: Value = get("personal_access_tokens/self")?.json().unwrap_or_default();
            match token["scopes"].as_array() {
                Some(scopes) => rights.missing.extend(scopes.iter().all(|scope| *scope != "api").then_some("api")),
                None => rights.unknown.push("api"),
            }
            const DEVELOPER: u64 = 30;
            let levels = ["project_access", "group_access"].map(|way| permissions[way]["access_level"].as_u64());
            let is_below = levels.into_iter().flatten().max().is_some_and(|level| level < DEVELOPER);
            rights.missing.extend(is_below.then_some("the Developer role"));
        }
        (ForgeKind::Gitea, _) => {
            // Gitea checks the scope first. No commit or issue has these numbers, so nothing is written.
            let nowhere = [format!("statuses/{}", "0".repeat(40)), "issues/0/comments".to_owned()];
            for (path, right) in nowhere.iter().zip(writes) {
                let answer =
                    api.send(Method::POST, &api.url(&format!("{repository}/{path}"))?, None, Some(&json!({})))?;
                rights.missing.extend(matches!(answer.status, 401 | 403).then_some(right));
            }
            probes.push(("user".to_owned(), Need::User));
        }
    }
    for (path, need) in probes {
        rights.missing.extend(matches!(get(&path)?.status, 401 | 403).then(|| need.right(api.kind)));
    }
    // These are a user's permissions, and an app is none.
    if permissions["push"] == false && api.app().is_none() {
        rights.missing.push("write access to the repository");
    }
    Ok(rights)
}
