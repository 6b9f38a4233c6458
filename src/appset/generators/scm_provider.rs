//! The SCM provider generator, over the repositories of an organization or a group.

use serde::Deserialize;
use serde_json::json;

use super::forge::{Asker, Pattern, add_short_shas, endpoint, required, takes};
use super::{GeneratorError, Params, Run, Sets};
use crate::api::StringMap;
use crate::appset::forge_query::{AppRef, Branch, CaRef, Endpoint, Question, Repository, TokenRef};
use crate::appset::params::{fields_of, normalize_name};
use crate::settings::ForgeKind;

/// Yields a set for the default branch, or for every branch, of each repository that passes the filters.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ScmProvider {
    github: Option<GitHub>,
    gitlab: Option<GitLab>,
    gitea: Option<Gitea>,
    filters: Vec<Filter>,
    clone_protocol: Protocol,
    values: StringMap,
    requeue_after_seconds: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Protocol {
    #[default]
    #[serde(alias = "")]
    Ssh,
    Https,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct GitHub {
    organization: String,
    api: String,
    token_ref: Option<TokenRef>,
    app_secret_name: Option<String>,
    all_branches: bool,
    exclude_archived_repos: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct GitLab {
    group: String,
    api: String,
    token_ref: Option<TokenRef>,
    insecure: bool,
    ca_ref: Option<CaRef>,
    all_branches: bool,
    include_subgroups: bool,
    include_shared_projects: Option<bool>,
    include_archived_repos: bool,
    topic: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Gitea {
    owner: String,
    api: String,
    token_ref: Option<TokenRef>,
    insecure: bool,
    all_branches: bool,
    exclude_archived_repos: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Filter {
    repository_match: Option<Pattern>,
    label_match: Option<Pattern>,
    branch_match: Option<Pattern>,
    paths_exist: Option<Vec<String>>,
    paths_do_not_exist: Option<Vec<String>>,
}

/// Which repositories and branches to look at, whatever the provider.
#[derive(Default)]
struct Scan {
    owner: String,
    include_subgroups: bool,
    all_branches: bool,
    skips_archived: bool,
    skips_shared: bool,
    /// Separated by commas. A repository needs them all.
    topics: String,
}

impl Scan {
    fn covers(&self, repository: &Repository) -> bool {
        let is_own = format!("{}/", repository.owner.to_lowercase()).starts_with(&(self.owner.to_lowercase() + "/"));
        let has = |topic: &str| topic.is_empty() || repository.topics.iter().any(|it| it.eq_ignore_ascii_case(topic));
        let is_skipped = (self.skips_archived && repository.is_archived) || (self.skips_shared && !is_own);
        !is_skipped && self.topics.split(',').map(str::trim).all(has)
    }
}

impl Filter {
    fn is_of_branches(&self) -> bool {
        self.branch_match.is_some() || self.paths_exist.is_some() || self.paths_do_not_exist.is_some()
    }

    fn is_of_repositories(&self) -> bool {
        !self.is_of_branches() && (self.repository_match.is_some() || self.label_match.is_some())
    }

    fn passes_repository(&self, repository: &Repository) -> bool {
        takes(&self.repository_match, &repository.name)
            && (self.label_match.is_none() || repository.topics.iter().any(|it| takes(&self.label_match, it)))
    }

    /// `has_path` gives `None` while the forge has yet to answer.
    fn passes_branch(&self, branch: &Branch, mut has_path: impl FnMut(&str) -> Option<bool>) -> bool {
        takes(&self.branch_match, &branch.name)
            && self.paths_exist.iter().flatten().all(|path| has_path(path) == Some(true))
            && self.paths_do_not_exist.iter().flatten().all(|path| has_path(path) == Some(false))
    }
}

impl ScmProvider {
    pub fn sets(mut self, run: &mut Run) -> Sets {
        let (endpoint, scan) = self.take_provider()?;
        let asker = Asker::new(endpoint, self.requeue_after_seconds);
        let question = Question::Repositories { owner: scan.owner.clone(), include_subgroups: scan.include_subgroups };
        let answer = asker.ask(run, question).unwrap_or_default();
        // As in Argo CD, one filter of each group has to pass, if the group has any.
        let of_repositories: Vec<_> = self.filters.iter().filter(|it| it.is_of_repositories()).collect();
        let of_branches: Vec<_> = self.filters.iter().filter(|it| it.is_of_branches()).collect();
        let mut sets = Vec::new();
        for repository in answer.repositories.iter().filter(|it| scan.covers(it)) {
            let may_pass =
                |group: &[&Filter]| group.is_empty() || group.iter().any(|it| it.passes_repository(repository));
            if !may_pass(&of_repositories) || !may_pass(&of_branches) {
                continue;
            }
            let id = format!("{}/{}", repository.owner, repository.name);
            let listed = asker.ask(run, Question::Branches { repository: id.clone() }).unwrap_or_default();
            if !scan.all_branches && repository.default_branch.is_empty() && !listed.branches.is_empty() {
                return Err(GeneratorError::NoDefaultBranch(id));
            }
            for branch in listed.branches.iter().filter(|it| scan.all_branches || it.name == repository.default_branch)
            {
                let mut has_path = |path: &str| {
                    let path = path.trim_end_matches('/').to_owned();
                    let question = Question::Path { repository: id.clone(), branch: branch.name.clone(), path };
                    asker.ask(run, question).map(|answer| answer.has_path)
                };
                let mut filters = of_branches.iter().filter(|it| it.passes_repository(repository));
                if of_branches.is_empty() || filters.any(|it| it.passes_branch(branch, &mut has_path)) {
                    let mut set = params(repository, branch, self.clone_protocol);
                    run.add_values(&mut set, &self.values)?;
                    run.budget.push(&mut sets, set)?;
                }
            }
        }
        Ok(sets)
    }

    fn take_provider(&mut self) -> Result<(Endpoint, Scan), GeneratorError> {
        match (self.github.take(), self.gitlab.take(), self.gitea.take()) {
            (Some(it), None, None) => {
                let app = AppRef::new(it.app_secret_name, &it.organization);
                let scan = Scan {
                    owner: required("organization", it.organization)?,
                    all_branches: it.all_branches,
                    skips_archived: it.exclude_archived_repos,
                    ..Scan::default()
                };
                Ok((Endpoint { app, ..endpoint(ForgeKind::GitHub, &it.api, it.token_ref)? }, scan))
            }
            (None, Some(it), None) => {
                let scan = Scan {
                    owner: required("group", it.group)?,
                    include_subgroups: it.include_subgroups,
                    all_branches: it.all_branches,
                    skips_archived: !it.include_archived_repos,
                    skips_shared: it.include_shared_projects == Some(false),
                    topics: it.topic,
                };
                if scan.skips_shared && scan.owner.bytes().all(|it| it.is_ascii_digit()) {
                    return Err(GeneratorError::GroupByNumber);
                }
                let plain = endpoint(ForgeKind::GitLab, &it.api, it.token_ref)?;
                Ok((Endpoint { insecure: it.insecure, ca: it.ca_ref, ..plain }, scan))
            }
            (None, None, Some(_)) if self.filters.iter().any(|it| it.label_match.is_some()) => {
                Err(GeneratorError::GiteaLabels)
            }
            (None, None, Some(it)) => {
                let scan = Scan {
                    owner: required("owner", it.owner)?,
                    all_branches: it.all_branches,
                    skips_archived: it.exclude_archived_repos,
                    ..Scan::default()
                };
                Ok((Endpoint { insecure: it.insecure, ..endpoint(ForgeKind::Gitea, &it.api, it.token_ref)? }, scan))
            }
            _ => Err(GeneratorError::NotOneProvider),
        }
    }
}

fn params(repository: &Repository, branch: &Branch, protocol: Protocol) -> Params {
    let url = if protocol == Protocol::Ssh { &repository.ssh_url } else { &repository.https_url };
    let mut set = fields_of(json!({
        "organization": repository.owner,
        "repository": repository.name,
        "repository_id": repository.id.to_string(),
        "url": url,
        "branch": branch.name,
        "branchNormalized": normalize_name(&branch.name),
        "sha": branch.sha,
        "labels": repository.topics.join(","),
    }));
    add_short_shas(&mut set, "short_sha", &branch.sha);
    set
}
