//! Plans pull requests, one at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::board::{Attempt, Entry, PullId};
use super::pulls;
use super::report::{MARKER_ROOM, Report};
use super::repository::{Context, Repository};
use crate::api::Application;
use crate::base::Time;
use crate::service::{MergePlan, MergeRequest, Plans};

const DEADLINE: Duration = Duration::from_secs(600);
/// How long a sync goes first. One that takes longer is waiting for its objects, and not rendering.
const SYNCS_TURN: Duration = Duration::from_secs(20);
/// GitLab takes a megabyte, which no one reads on a phone.
const LONGEST_COMMENT: usize = 65_536;

/// Never returns. `find` gives a repository by its name.
pub async fn run(cx: &Context, find: impl Fn(&str) -> Option<Arc<Repository>>) {
    let mut changes = cx.changes.subscribe();
    loop {
        changes.mark_unchanged();
        let due = cx.board.lock().entries.values().filter_map(Entry::due).min();
        if due.is_none_or(|at| at > Instant::now()) {
            tokio::select! {
                _ = changes.changed() => {}
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
            }
            continue;
        }
        let _ = timeout(SYNCS_TURN, yield_to_syncs(cx)).await;
        let Some((id, entry)) = cx.board.lock().next() else { continue };
        let Some(repository) = find(&id.0) else {
            cx.edit(|board| board.retain(|other| other.0 != id.0));
            continue;
        };
        let outcome = tokio::select! {
            outcome = Box::pin(plan(cx, &repository, &entry)) => outcome,
            () = until_stale(cx, &id, &entry) => continue,
        };
        let _turn = repository.writing.lock().await;
        record(cx, &repository, &id, &entry, outcome);
        pulls::send(cx, &repository, &id).await;
    }
}

async fn yield_to_syncs(cx: &Context) {
    let goes_first = |app: &Application| {
        let state = app.status.operation_state.as_ref().filter(|it| !it.phase.is_finished());
        state.is_some_and(|it| Time::now().since(it.started_at) < SYNCS_TURN)
    };
    while cx.engine.apps.all().iter().any(|app| goes_first(app)) {
        sleep(Duration::from_millis(250)).await;
    }
}

async fn until_stale(cx: &Context, id: &PullId, entry: &Entry) {
    let mut changes = cx.changes.subscribe();
    loop {
        let is_stale = cx.board.lock().current(id, &entry.stamp).is_none();
        if is_stale || changes.changed().await.is_err() {
            return;
        }
    }
}

async fn plan(cx: &Context, repository: &Repository, entry: &Entry) -> Result<MergePlan, String> {
    let request = MergeRequest {
        repo_url: repository.url.clone(),
        project: repository.project.clone(),
        base_branch: entry.pull.base_branch.clone(),
        base_sha: entry.base_tip.clone(),
        head_branch: entry.pull.head_branch.clone(),
        head_sha: entry.pull.head_sha.clone(),
        // Asked for each plan, since a repository can be made public at any time.
        is_public: repository.is_public().await,
    };
    let plans = Plans::of(&cx.service);
    match timeout(DEADLINE, plans.merge(&cx.who, request)).await {
        Ok(outcome) => outcome.map_err(|why| why.to_string()),
        Err(_) => Err(format!("it took more than {} minutes", DEADLINE.as_secs() / 60)),
    }
}

/// A plan that was made only to be looked at changes no report.
fn record(cx: &Context, repository: &Repository, id: &PullId, entry: &Entry, outcome: Result<MergePlan, String>) {
    let room = repository.remote.comment_limit().min(LONGEST_COMMENT).saturating_sub(MARKER_ROOM);
    let report = match &outcome {
        Ok(MergePlan::Planned(plans)) => Report::planned(plans, room),
        Ok(MergePlan::Conflict(paths)) => Report::conflict(paths),
        Err(why) => {
            tracing::warn!("cannot plan pull request {} of {}, and will try again: {why}", id.1, id.0);
            Report::error()
        }
    };
    cx.edit(|board| {
        let Some(known) = board.current(id, &entry.stamp) else { return };
        known.viewing = if outcome.is_err() { known.viewing.map(Attempt::failed) } else { None };
        known.has_plan = !matches!(outcome, Ok(MergePlan::Conflict(_)));
        if let Some(attempt) = known.planning {
            known.planning = report.may_change.then(|| attempt.failed());
            known.sending = Some(Attempt::now());
            known.report = report;
        }
        if let Ok(MergePlan::Planned(plans)) = outcome {
            board.keep(id, &entry.stamp, plans);
        }
    });
}
