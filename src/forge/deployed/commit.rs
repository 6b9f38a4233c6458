//! Follows the tip of one branch to its apps, and keeps its status.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::family::Branch;
use super::progress::{CONTEXT, Progress};
use super::standing::{self, Standing};
use crate::api::{Application, SyncStatus};
use crate::appset::asks_forge;
use crate::base::{Time, fingerprint};
use crate::forge::board::Attempt;
use crate::forge::repository::{Context, Repository};
use crate::net::forge::StatusState;
use crate::sync::rollback::Rollback;

/// How long a verdict must stand before it is written. A parent or a set may be about to change another app.
const SETTLE: Duration = Duration::from_secs(2);
/// A pod can crash just after it was ready, so a success is watched for this long.
const PROBATION: Duration = Duration::from_secs(120);
/// How long it stands that a trouble is no fault.
const RECHECK: Duration = Duration::from_secs(10);
const WHY_PATIENCE: Duration = Duration::from_secs(30);

/// The mark of each app, by its name in tracking marks.
type Marks = BTreeMap<String, u64>;

/// The tip of a followed branch.
pub struct Commit {
    pub sha: String,
    began: Instant,
    /// None for the first tip after a start.
    before: Option<Marks>,
    /// As at the last look at which all apps had seen this commit.
    latest: Option<Marks>,
    changed: BTreeSet<String>,
    /// What the forge has. The outer None is for not yet read.
    written: Option<Option<Progress>>,
    /// The forge had it as pending when it was first read.
    was_pending: bool,
    attempt: Attempt,
    candidate: Option<(StatusState, Instant)>,
    watched_until: Option<Instant>,
    /// For each troubled app, a digest of the trouble, when it was diagnosed, and the failure that it amounts to.
    diagnoses: BTreeMap<String, (u64, Instant, Option<Progress>)>,
}

impl Commit {
    pub fn new(sha: String, previous: Option<&Self>) -> Self {
        // What a superseded commit had not finished is now this one's.
        let unfinished = previous.filter(|it| it.written.iter().flatten().all(Progress::is_pending));
        Self {
            sha,
            began: Instant::now(),
            before: previous.and_then(|it| it.latest.clone().or_else(|| it.before.clone())),
            latest: None,
            changed: unfinished.map(|it| it.changed.clone()).unwrap_or_default(),
            written: None,
            was_pending: false,
            attempt: Attempt::now(),
            candidate: None,
            watched_until: None,
            diagnoses: BTreeMap::new(),
        }
    }

    /// Whether only a change of an app can bring anything new.
    pub fn is_settled(&self) -> bool {
        self.candidate.is_none() && matches!(&self.written, Some(Some(it)) if !it.is_pending())
    }

    pub async fn look(
        &mut self,
        cx: &Context,
        repository: &Repository,
        branch: Branch<'_>,
        family: &[Arc<Application>],
    ) {
        let is_closed = self.watched_until.is_some_and(|end| end <= Instant::now());
        let is_seen = self.note_changes(cx, branch, family);
        if is_closed || !self.attempt.is_due() {
            self.candidate = None;
            return;
        }
        if self.written.is_none() {
            let Some(status) = repository.remote.status(&self.sha, CONTEXT).await else {
                self.attempt = self.attempt.failed();
                return;
            };
            let earlier = status.map(|it| Progress { state: it.state, description: it.description });
            let has_passed = earlier.as_ref().is_some_and(|it| it.state == StatusState::Success);
            self.was_pending = earlier.as_ref().is_some_and(Progress::is_pending);
            self.written = Some(earlier);
            if has_passed {
                self.watched_until = Some(Instant::now());
                return;
            }
            self.note_changes(cx, branch, family);
        }
        let progress = self.judge(cx, repository, family, is_seen).await;
        self.write(cx, repository, progress).await;
    }

    /// Returns whether all apps have been compared with this commit.
    fn note_changes(&mut self, cx: &Context, branch: Branch<'_>, family: &[Arc<Application>]) -> bool {
        let since = family.iter().filter_map(|app| standing::synced_at(app, &self.sha)).min();
        // What befalls an app after the verdict is not this commit's doing.
        let is_open = self.written.iter().flatten().all(|it| it.is_pending() || self.latest.is_none());
        let (mut marks, mut is_seen) = (Marks::new(), true);
        for app in family {
            let name = cx.engine.apps.instance(app.namespace(), app.name());
            let differences = cx.engine.apps.handle(&name).map_or(0, |it| it.differences.load(Ordering::Relaxed));
            let mark = standing::mark(app, differences);
            marks.insert(name.clone(), mark);
            // An app that cannot be compared may have no revision, and is not waited for.
            let is_behind = branch.seen_by(app).is_some_and(|seen| seen != self.sha);
            if is_behind && app.deleted_at().is_none() {
                is_seen = false;
                continue;
            }
            let is_changed = match &self.before {
                Some(before) => before.get(&name) != Some(&mark),
                None => standing::may_have_changed(app, since, self.was_pending),
            };
            if is_changed && is_open {
                self.changed.insert(name);
            }
        }
        if is_seen {
            self.latest = Some(marks);
        }
        is_seen
    }

    async fn judge(
        &mut self,
        cx: &Context,
        repository: &Repository,
        family: &[Arc<Application>],
        is_seen: bool,
    ) -> Progress {
        let mut standings = Vec::new();
        for app in family {
            let name = cx.engine.apps.instance(app.namespace(), app.name());
            if self.changed.contains(&name) {
                standings.push((name, app, Standing::of(app, Time::now())));
            }
        }
        // A rollback says most. A parent's trouble is often only its child's, so children come before it.
        standings.sort_by_key(|(_, app, standing)| (std::cmp::Reverse(*standing), app.status.summary.is_app_of_apps));
        for (name, app, _) in standings.iter().filter(|it| is_seen && it.2 >= Standing::Troubled) {
            let trouble = trouble_digest(app);
            if self.diagnoses.get(name).is_none_or(|it| it.0 != trouble || (it.2.is_none() && it.1.elapsed() > RECHECK))
            {
                let failure = diagnose(cx, repository, app).await;
                self.diagnoses.insert(name.clone(), (trouble, Instant::now(), failure));
            }
            if let Some((_, _, Some(failure))) = self.diagnoses.get(name) {
                return failure.clone();
            }
        }
        self.diagnoses.retain(|name, _| standings.iter().any(|it| it.0 == *name && it.2 >= Standing::Troubled));
        let labels = Vec::from_iter(standings.iter().map(|it| (public_label(cx, it.1), it.2)));
        Progress::of(&Vec::from_iter(labels.iter().map(|it| (it.0.as_str(), it.1))), is_seen, self.began.elapsed())
    }

    async fn write(&mut self, cx: &Context, repository: &Repository, progress: Progress) {
        let earlier = self.written.as_ref().and_then(Option::as_ref);
        let candidate = self.candidate.take().filter(|it| it.0 == progress.state);
        if !progress.replaces(earlier) {
            return;
        }
        let since = candidate.map_or_else(Instant::now, |it| it.1);
        if !progress.is_pending() && since.elapsed() < SETTLE {
            self.candidate = Some((progress.state, since));
            return;
        }
        if !repository.remote.ensure_status(&self.sha, None, progress.status(cx.link(""))).await {
            self.attempt = self.attempt.failed();
            return;
        }
        self.attempt = Attempt::now();
        self.watched_until = (progress.state == StatusState::Success).then(|| Instant::now() + PROBATION);
        self.written = Some(Some(progress));
    }
}

/// What anyone may be told the app is called: not a name that a set has made from what its token may see.
fn public_label(cx: &Context, app: &Application) -> String {
    match app.owning_sets().find(|name| cx.engine.sets.borrow().get(*name).is_some_and(|set| asks_forge(&set.spec))) {
        Some(set) => format!("an app of {set}"),
        None => cx.engine.apps.instance(app.namespace(), app.name()),
    }
}

/// Leaves out the conditions' words, which count restarts: each new diagnosis may be a new status.
fn trouble_digest(app: &Application) -> u64 {
    let status = &app.status;
    let conditions = Vec::from_iter(status.conditions.iter().map(|it| it.kind.as_str()));
    let phase = status.operation_state.as_ref().map(|it| it.phase.as_str());
    let is_synced = status.sync_status() == Some(SyncStatus::Synced);
    fingerprint(&(
        conditions,
        phase,
        is_synced,
        status.health.status.map(|it| it.as_str()),
        Rollback::holding(app).is_some(),
    ))
}

/// None if the trouble is no fault.
async fn diagnose(cx: &Context, repository: &Repository, app: &Application) -> Option<Progress> {
    let disclosure = async || match repository.is_public().await {
        true => (public_label(cx, app), true),
        false => (cx.engine.apps.instance(app.namespace(), app.name()), false),
    };
    if let Some(rollback) = Rollback::holding(app) {
        let (name, is_public) = disclosure().await;
        return Some(Progress::rolled_back(&name, rollback.automatic, &rollback.cause, is_public));
    }
    let why = tokio::time::timeout(WHY_PATIENCE, Box::pin(cx.service.why(&cx.who, app))).await.ok()?.ok()?;
    if !why.cause.is_fault() {
        return None;
    }
    let (name, is_public) = disclosure().await;
    Some(Progress::failed(&name, &why, is_public))
}
