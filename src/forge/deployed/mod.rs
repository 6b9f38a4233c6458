//! `skiff/deployed`: what became of the newest commit of each followed branch.

mod commit;
mod family;
mod progress;
mod standing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use self::commit::Commit;
use self::family::Branch;
use self::progress::{CONTEXT, Progress};
use super::board::Attempt;
use super::repository::{Context, Repository};
use crate::api::Application;
use crate::base::fingerprint;
use crate::net::forge::StatusState;
use crate::source::branch_of;

/// A sync saves its status many times in a row. Only what stands after this pause is looked at.
const PAUSE: Duration = Duration::from_millis(300);
const TICK: Duration = Duration::from_secs(1);
const MOST_SUPERSEDED: usize = 50;

/// A commit that is no longer a tip, and may still be pending.
struct Superseded {
    sha: String,
    by: String,
    attempt: Attempt,
}

/// The commits of one repository that are being followed.
#[derive(Default)]
struct Tracker {
    /// By branch.
    tips: BTreeMap<String, Commit>,
    superseded: Vec<Superseded>,
    /// A digest of the revisions that the apps were compared with.
    revisions: Option<u64>,
}

/// Never returns.
pub async fn follow(cx: &Context, repository: &Repository) {
    let (mut news, mut listings) = (cx.engine.apps.news.subscribe(), repository.tips.subscribe());
    let mut tracker = Tracker::default();
    loop {
        news.mark_unchanged();
        listings.mark_unchanged();
        tracker.look(cx, repository).await;
        tracker.close_superseded(cx, repository).await;
        let is_busy = !tracker.tips.values().all(Commit::is_settled);
        tokio::select! {
            _ = news.changed() => {}
            _ = listings.changed() => {}
            () = sleep(TICK), if is_busy => {}
        }
        sleep(PAUSE).await;
    }
}

impl Tracker {
    async fn look(&mut self, cx: &Context, repository: &Repository) {
        let mut apps = cx.engine.apps.all();
        apps.retain(|app| !cx.engine.is_skipped(app));
        // A refresh shows an app a new commit between polls, and renews the listing.
        let revisions = Vec::from_iter(apps.iter().map(|app| app.status.sync.as_ref().map(|it| it.all_revisions())));
        let revisions = fingerprint(&revisions);
        if self.revisions.replace(revisions).is_some_and(|earlier| earlier != revisions) {
            repository.list_branches(cx).await;
        }
        let sets = Vec::from_iter(cx.engine.sets.borrow().values().cloned());
        let default = repository.default_branch();
        let followed = followed_tips(repository, default.as_deref());
        self.tips.retain(|name, commit| {
            let stays = followed.contains_key(name);
            if !stays {
                let (sha, by) = (commit.sha.clone(), "another branch".into());
                self.superseded.push(Superseded { sha, by, attempt: Attempt::now() });
            }
            stays
        });
        for (name, sha) in &followed {
            let branch = Branch { repository: &repository.name, name, default: default.as_deref() };
            let family = branch.family(&apps, &sets);
            let previous = self.tips.get(name);
            if previous.is_none_or(|it| it.sha != *sha) {
                let left = previous.map_or_else(|| last_synced(branch, &family), |it| vec![it.sha.clone()]);
                let left =
                    left.into_iter().map(|old| Superseded { sha: old, by: sha.clone(), attempt: Attempt::now() });
                self.superseded.extend(left);
                let commit = Commit::new(sha.clone(), previous);
                self.tips.insert(name.clone(), commit);
            }
            if let Some(commit) = self.tips.get_mut(name) {
                commit.look(cx, repository, branch, &family).await;
            }
        }
    }

    async fn close_superseded(&mut self, cx: &Context, repository: &Repository) {
        for old in std::mem::take(&mut self.superseded).into_iter().take(MOST_SUPERSEDED) {
            if self.tips.values().any(|tip| tip.sha == old.sha) {
                continue;
            }
            if !old.attempt.is_due() {
                self.superseded.push(old);
                continue;
            }
            let is_closed = match repository.remote.status(&old.sha, CONTEXT).await {
                Some(Some(status)) if status.state == StatusState::Pending => {
                    repository
                        .remote
                        .ensure_status(&old.sha, None, Progress::superseded(&old.by).status(cx.link("")))
                        .await
                }
                read => read.is_some(),
            };
            if !is_closed {
                self.superseded.push(Superseded { attempt: old.attempt.failed(), ..old });
            }
        }
    }
}

/// The commit of each branch that an app or a set follows.
fn followed_tips(repository: &Repository, default: Option<&str>) -> BTreeMap<String, String> {
    let (usage, tips) = (repository.usage.lock(), repository.tips.borrow());
    let branches = usage.revisions.iter().filter_map(|it| branch_of(it, default));
    branches.filter_map(|name| Some((name.to_owned(), tips.get(name)?.clone()))).collect()
}

/// The commits that a restart may have left pending.
fn last_synced(branch: Branch<'_>, family: &[Arc<Application>]) -> Vec<String> {
    let mut all = BTreeSet::new();
    for app in family {
        let Some(at) = branch.position(app.spec.all_sources()) else { continue };
        for deployment in app.status.history.iter().rev().take(2) {
            all.extend(deployment.all_revisions().get(at).map(|sha| (deployment.deployed_at, sha.clone())));
        }
    }
    let mut newest: Vec<String> = family.iter().filter_map(|app| branch.seen_by(app)).map(str::to_owned).collect();
    newest.extend(all.into_iter().rev().map(|it| it.1));
    let mut known = BTreeSet::new();
    newest.into_iter().filter(|sha| known.insert(sha.clone())).take(3).collect()
}
