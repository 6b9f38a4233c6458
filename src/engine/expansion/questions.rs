//! Puts a generator's question to a forge's client.

use crate::appset::forge_query::{Answer, Branch, MergeRequestState, PullRequest, Question, Repository};
use crate::appset::{Failure, Reason};
use crate::net::forge::{Forge, ForgeError, Pull, PullState, RepoId, RepoInfo};

/// Blocks. The answer is whole, or an error.
pub fn ask(forge: &Forge, question: &Question) -> Result<Answer, Failure> {
    let failed = |doing: String| move |error: ForgeError| Reason::Generation.because(format!("{doing}: {error}"));
    let mut answer = Answer::default();
    match question {
        Question::Pulls { repository, state, may_be_missing } => {
            let id = RepoId(repository.clone());
            let pulls = match forge.pulls(&id, pull_state(*state)) {
                Err(error) if *may_be_missing && is_missing(forge, &id, &error) => Vec::new(),
                other => other.map_err(failed(format!("listing the pull requests of {repository}")))?,
            };
            answer.pulls = pulls.into_iter().map(pull_request).collect();
        }
        Question::Repositories { owner, include_subgroups } => {
            let listed = forge.repositories(owner, *include_subgroups);
            let listed = listed.map_err(failed(format!("listing the repositories of {owner}")))?;
            answer.repositories = listed.into_iter().map(repository).collect();
        }
        Question::Branches { repository } => {
            let listed = forge.branches(&RepoId(repository.clone()));
            let listed = listed.map_err(failed(format!("listing the branches of {repository}")))?;
            answer.branches = listed.into_iter().map(|it| Branch { name: it.name, sha: it.sha }).collect();
        }
        Question::Path { repository, branch, path } => {
            let found = forge.has_path(&RepoId(repository.clone()), branch, path);
            answer.has_path = found.map_err(failed(format!("looking for {path} in {repository}")))?;
        }
    }
    Ok(answer)
}

/// A 404 may be for a later page only, and GitHub's is reported as a missing right. So the branches must be gone too.
fn is_missing(forge: &Forge, id: &RepoId, error: &ForgeError) -> bool {
    matches!(error, ForgeError::NotFound | ForgeError::MissingRight { .. })
        && matches!(forge.branches(id), Err(ForgeError::NotFound))
}

fn pull_state(state: MergeRequestState) -> PullState {
    match state {
        MergeRequestState::All => PullState::All,
        MergeRequestState::Opened => PullState::Open,
        MergeRequestState::Closed => PullState::Closed,
        MergeRequestState::Merged => PullState::Merged,
        MergeRequestState::Locked => PullState::Locked,
    }
}

fn pull_request(pull: Pull) -> PullRequest {
    let Pull { number, title, author, labels, is_fork, head_branch, head_sha, base_branch, .. } = pull;
    PullRequest { number, title, author, labels, is_fork, branch: head_branch, target_branch: base_branch, head_sha }
}

fn repository(info: RepoInfo) -> Repository {
    let RepoInfo { number, owner, name, ssh_url, https_url, default_branch, topics, is_archived, .. } = info;
    Repository { id: number, owner, name, ssh_url, https_url, default_branch, topics, is_archived }
}
