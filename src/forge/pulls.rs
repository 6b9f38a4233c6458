//! Polls one repository's pull requests, and writes their reports.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::sleep;

use super::board::{Attempt, Entry, PullId};
use super::remote::Call;
use super::report::{self, Remark, Report, Stamp};
use super::repository::{Context, Repository};
use crate::net::forge::{Comment, Pull};

/// The time between polls when the apps' polling is off or slower.
const SLOW_POLL: Duration = Duration::from_secs(180);
/// Bounds the load that webhooks can put on the forge.
const REST: Duration = Duration::from_secs(1);

/// Never returns.
pub async fn follow(cx: &Context, repository: &Repository) {
    let mut polls = cx.engine.poll.subscribe();
    loop {
        polls.mark_unchanged();
        poll(cx, repository).await;
        sleep(REST).await;
        tokio::select! {
            _ = polls.changed() => {}
            () = repository.poked.notified() => {}
            () = sleep(SLOW_POLL) => {}
        }
    }
}

async fn poll(cx: &Context, repository: &Repository) {
    if repository.default_branch().is_none() {
        repository.is_public().await;
    }
    if !repository.list_branches(cx).await {
        return;
    }
    let Some(pulls) = repository.remote.call(Call::ListPulls, |forge, id| forge.open_pulls(id)).await else { return };
    let open = BTreeSet::from_iter(pulls.iter().map(|it| it.number));
    let stays = |id: &PullId| id.0 != repository.name || open.contains(&id.1);
    let has_closed = !cx.board.lock().entries.keys().all(stays);
    if has_closed {
        cx.edit(|board| board.retain(stays));
    }
    // No plan is published until all that have moved are pending.
    let _turn = repository.writing.lock().await;
    for entry in entries(cx, repository, pulls) {
        let id = (repository.name.clone(), entry.pull.number);
        if !is_known(cx, &id, &entry) {
            let entry = restore(cx, repository, entry).await;
            cx.edit(|board| board.insert(id.clone(), entry));
        }
        send(cx, repository, &id).await;
    }
}

/// The pull requests as if nothing had been said about them, newest first.
fn entries(cx: &Context, repository: &Repository, mut pulls: Vec<Pull>) -> Vec<Entry> {
    pulls.sort_by_key(|it| std::cmp::Reverse(it.number));
    let (usage, default, tips) = (repository.usage.lock(), repository.default_branch(), repository.tips.borrow());
    let is_followed = |pull: &Pull| usage.follows(&pull.base_branch, default.as_deref());
    let judged = BTreeSet::from_iter(pulls.iter().filter(|it| is_followed(it)).map(|it| it.head_sha.clone()));
    let installation = cx.installation();
    let entry = |pull: Pull| {
        let base_tip = tips.get(&pull.base_branch).unwrap_or(&pull.base_sha).clone();
        let has_plan = !pull.is_fork && is_followed(&pull);
        let base = has_plan.then_some((pull.base_branch.as_str(), base_tip.as_str()));
        let stamp = Stamp::new(&installation, &pull.head_sha, base);
        let (report, is_sent) = match (pull.is_fork, has_plan) {
            (true, _) => (Report::fork(), false),
            (false, true) => (Report::waiting(), true),
            // A status belongs to a commit, so this pass would also cover another pull request with the same head.
            (false, false) => (Report::not_followed(), !judged.contains(&pull.head_sha)),
        };
        let (planning, sending) = (has_plan.then(Attempt::now), is_sent.then(Attempt::now));
        Entry { pull, base_tip, stamp, report, planning, sending, viewing: None, has_plan }
    };
    pulls.into_iter().map(entry).collect()
}

/// Whether the board has this head and base. If so, it takes the new title.
fn is_known(cx: &Context, id: &PullId, entry: &Entry) -> bool {
    let mut board = cx.board.lock();
    let Some(known) = board.current(id, &entry.stamp) else { return false };
    if known.pull.title != entry.pull.title {
        known.pull.title.clone_from(&entry.pull.title);
        cx.changes.send_replace(());
    }
    true
}

/// Takes over what was said about the same head and base before a restart.
async fn restore(cx: &Context, repository: &Repository, mut entry: Entry) -> Entry {
    if entry.sending.is_none() {
        return entry;
    }
    let Some(status) = repository.remote.status(&entry.pull.head_sha, report::CONTEXT).await else { return entry };
    let Some(report) = status.and_then(|it| Report::restored(&it, &entry.stamp)) else { return entry };
    let is_on = |comment: Comment| entry.stamp.is_on(&comment.body);
    let is_complete = !report.may_change
        && (!report.needs_comment()
            || own_comment(cx, repository, entry.pull.number).await.flatten().is_some_and(is_on));
    if is_complete {
        entry.planning = None;
    }
    Entry { report, sending: None, ..entry }
}

/// Writes what the forge lacks of a report, if that is due. The caller holds `Repository::writing`.
pub async fn send(cx: &Context, repository: &Repository, id: &PullId) {
    let due = cx.board.lock().entries.get(id).filter(|it| it.sending.is_some_and(Attempt::is_due)).cloned();
    let Some(entry) = due else { return };
    // The comment comes first, so that it is there for whoever sees the status.
    let has_comment = write_comment(cx, repository, &entry).await.is_some();
    let within = url::form_urlencoded::Serializer::new(String::new()).append_pair("repository", &id.0).finish();
    let worst = cx.board.lock().worst_at(&id.0, &entry.pull.head_sha).unwrap_or_else(|| entry.clone());
    let status = worst.report.status(&worst.stamp, cx.link(&format!("pulls/{}?{within}", worst.pull.number)));
    let has_status = repository.remote.ensure_status(&entry.pull.head_sha, Some(id.1), status).await;
    if let Some(known) = cx.board.lock().current(id, &entry.stamp) {
        if has_comment && has_status {
            known.sending = None;
            known.report.remark = Remark::Leave;
        } else {
            known.sending = known.sending.map(Attempt::failed);
        }
    }
}

async fn write_comment(cx: &Context, repository: &Repository, entry: &Entry) -> Option<()> {
    if entry.report.remark == Remark::Leave {
        return Some(());
    }
    if repository.remote.is_refused(Call::WriteComment) {
        return None;
    }
    let (number, marker) = (entry.pull.number, report::marker(&cx.installation()));
    let earlier = own_comment(cx, repository, number).await?;
    let Some(body) = entry.report.comment(&marker, &entry.stamp, earlier.as_ref().map(|it| it.body.as_str())) else {
        return Some(());
    };
    let earlier = earlier.map(|it| it.id);
    repository.remote.call(Call::WriteComment, move |forge, id| forge.put_comment(id, number, earlier, &body)).await?;
    Some(())
}

/// The outer None is a failure.
async fn own_comment(cx: &Context, repository: &Repository, number: u64) -> Option<Option<Comment>> {
    let marker = report::marker(&cx.installation());
    repository.remote.call(Call::ReadComment, move |forge, id| forge.own_comment(id, number, &marker)).await
}
