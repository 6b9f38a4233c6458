//! The pull request generator.

use serde::Deserialize;
use serde_json::json;

use super::forge::{Asker, Pattern, add_short_shas, endpoint, required, takes};
use super::{GeneratorError, Params, Run, Sets};
use crate::api::StringMap;
use crate::appset::forge_query::{AppRef, CaRef, Endpoint, MergeRequestState, PullRequest, Question, TokenRef};
use crate::appset::params::fields_of;
use crate::settings::ForgeKind;

/// Leaves room for a prefix or a suffix in a DNS label.
const MAX_SLUG: usize = 50;

/// Yields a set for each pull request of a repository that has all the labels and passes any one filter.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct PullRequests {
    github: Option<GitHub>,
    gitlab: Option<GitLab>,
    gitea: Option<Gitea>,
    filters: Vec<Filter>,
    values: StringMap,
    requeue_after_seconds: Option<u64>,
    continue_on_repo_not_found_error: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct GitHub {
    owner: String,
    repo: String,
    api: String,
    token_ref: Option<TokenRef>,
    app_secret_name: Option<String>,
    labels: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct GitLab {
    project: String,
    api: String,
    token_ref: Option<TokenRef>,
    labels: Vec<String>,
    pull_request_state: MergeRequestState,
    insecure: bool,
    ca_ref: Option<CaRef>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Gitea {
    owner: String,
    repo: String,
    api: String,
    token_ref: Option<TokenRef>,
    labels: Vec<String>,
    insecure: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Filter {
    #[serde(rename = "branchMatch")]
    branch: Option<Pattern>,
    #[serde(rename = "targetBranchMatch")]
    target_branch: Option<Pattern>,
    #[serde(rename = "titleMatch")]
    title: Option<Pattern>,
}

impl Filter {
    fn passes(&self, pull: &PullRequest) -> bool {
        takes(&self.branch, &pull.branch)
            && takes(&self.target_branch, &pull.target_branch)
            && takes(&self.title, &pull.title)
    }
}

impl PullRequests {
    pub fn sets(self, run: &mut Run) -> Sets {
        let path = |owner, repo| -> Result<String, GeneratorError> {
            Ok(format!("{}/{}", required("owner", owner)?, required("repo", repo)?))
        };
        let (endpoint, repository, state, labels) = match (self.github, self.gitlab, self.gitea) {
            (Some(it), None, None) => {
                let app = AppRef::new(it.app_secret_name, &it.owner);
                let endpoint = Endpoint { app, ..endpoint(ForgeKind::GitHub, &it.api, it.token_ref)? };
                (endpoint, path(it.owner, it.repo)?, MergeRequestState::Opened, it.labels)
            }
            (None, Some(it), None) => {
                let plain = endpoint(ForgeKind::GitLab, &it.api, it.token_ref)?;
                let endpoint = Endpoint { insecure: it.insecure, ca: it.ca_ref, ..plain };
                (endpoint, required("project", it.project)?, it.pull_request_state, it.labels)
            }
            (None, None, Some(it)) => {
                let endpoint = Endpoint { insecure: it.insecure, ..endpoint(ForgeKind::Gitea, &it.api, it.token_ref)? };
                (endpoint, path(it.owner, it.repo)?, MergeRequestState::Opened, it.labels)
            }
            _ => return Err(GeneratorError::NotOneProvider),
        };
        let question = Question::Pulls { repository, state, may_be_missing: self.continue_on_repo_not_found_error };
        let answer = Asker::new(endpoint, self.requeue_after_seconds).ask(run, question).unwrap_or_default();
        let mut sets = Vec::new();
        // Anyone can open a pull request from a fork, and its app would deploy what they wrote.
        for pull in answer.pulls.iter().filter(|pull| !pull.is_fork) {
            let passes = self.filters.is_empty() || self.filters.iter().any(|filter| filter.passes(pull));
            if passes && labels.iter().all(|label| pull.labels.contains(label)) {
                let mut set = params(pull, run.engine.is_go());
                run.add_values(&mut set, &self.values)?;
                run.budget.push(&mut sets, set)?;
            }
        }
        Ok(sets)
    }
}

fn params(pull: &PullRequest, is_go: bool) -> Params {
    let mut set = fields_of(json!({
        "number": pull.number.to_string(),
        "title": pull.title,
        "author": pull.author,
        "branch": pull.branch,
        "branch_slug": slug(&pull.branch),
        "target_branch": pull.target_branch,
        "target_branch_slug": slug(&pull.target_branch),
        "head_sha": pull.head_sha,
    }));
    add_short_shas(&mut set, "head_short_sha", &pull.head_sha);
    if is_go {
        set.insert("labels".into(), json!(pull.labels));
    }
    set
}

/// Lowercase words joined by single dashes, and cut between words.
fn slug(branch: &str) -> String {
    let spelled = branch.to_lowercase().replace('&', "and").replace('@', "at").replace(['\'', '"'], "");
    let words = spelled.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-");
    if let Some(head) = slug.get(..=MAX_SLUG) {
        slug.truncate(head.rfind('-').unwrap_or(MAX_SLUG));
    }
    slug
}
