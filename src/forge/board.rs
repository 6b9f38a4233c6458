//! The open pull requests, and the few plans that are kept for the dashboard.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use tokio::time::Instant;

use super::report::{PlanState, Report, Stamp};
use crate::explain::preview::AppPlan;
use crate::net::forge::Pull;
use crate::sync::retry;

const KEPT_PLANS: usize = 4;

/// An open pull request, as the dashboard lists it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OpenPull {
    /// The host and path.
    pub repository: String,
    pub number: u64,
    pub title: String,
    pub author: String,
    pub url: String,
    /// The commit.
    pub head: String,
    pub state: PlanState,
    pub summary: String,
    pub has_plan: bool,
}

/// A repository's host and path, and a number.
pub type PullId = (String, u64);

/// When to try something again.
#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub at: Instant,
    failures: i64,
}

impl Attempt {
    pub fn now() -> Self {
        Self { at: Instant::now(), failures: 0 }
    }

    pub fn failed(self) -> Self {
        let wait = retry::backoff(Duration::from_secs(5), 2, Duration::from_secs(600), self.failures + 1);
        Self { at: Instant::now() + wait, failures: self.failures + 1 }
    }

    pub fn is_due(self) -> bool {
        self.at <= Instant::now()
    }
}

/// One pull request at one head and base.
#[derive(Clone)]
pub struct Entry {
    pub pull: Pull,
    pub base_tip: String,
    pub stamp: Stamp,
    pub report: Report,
    /// Set while a plan is needed for the forge.
    pub planning: Option<Attempt>,
    /// Set while the forge lacks the report.
    pub sending: Option<Attempt>,
    /// Someone waits to see a plan that is not kept.
    pub viewing: Option<Attempt>,
    /// False if planning would give nothing to show.
    pub has_plan: bool,
}

impl Entry {
    pub fn shown(&self, repository: &str) -> OpenPull {
        OpenPull {
            repository: repository.to_owned(),
            number: self.pull.number,
            title: self.pull.title.clone(),
            author: self.pull.author.clone(),
            url: self.pull.web_url.clone(),
            head: self.pull.head_sha.clone(),
            state: self.report.state,
            summary: self.report.summary.clone(),
            has_plan: self.has_plan,
        }
    }

    /// When its next plan is due.
    pub fn due(&self) -> Option<Instant> {
        self.planning.or(self.viewing).map(|it| it.at)
    }
}

/// What is known of all open pull requests.
#[derive(Default)]
pub struct Board {
    pub entries: BTreeMap<PullId, Entry>,
    /// The newest is last.
    plans: VecDeque<(PullId, Stamp, Arc<Vec<AppPlan>>)>,
}

impl Board {
    /// None if the pull request was closed, or its head or base has moved.
    pub fn current(&mut self, id: &PullId, stamp: &Stamp) -> Option<&mut Entry> {
        self.entries.get_mut(id).filter(|it| it.stamp == *stamp)
    }

    /// The pull request to plan now: one that a person waits for, or else the newest.
    pub fn next(&self) -> Option<(PullId, Entry)> {
        let now = Instant::now();
        let due = self.entries.iter().filter(|(_, it)| it.due().is_some_and(|at| at <= now));
        due.max_by_key(|(id, it)| (it.viewing.is_some(), id.1)).map(|(id, it)| (id.clone(), it.clone()))
    }

    pub fn plan(&self, id: &PullId) -> Option<Arc<Vec<AppPlan>>> {
        let stamp = &self.entries.get(id)?.stamp;
        self.plans.iter().find(|it| it.0 == *id && it.1 == *stamp).map(|it| it.2.clone())
    }

    pub fn keep(&mut self, id: &PullId, stamp: &Stamp, plans: Vec<AppPlan>) {
        self.plans.retain(|it| it.0 != *id);
        if self.plans.len() >= KEPT_PLANS {
            self.plans.pop_front();
        }
        self.plans.push_back((id.clone(), stamp.clone(), Arc::new(plans)));
    }

    pub fn insert(&mut self, id: PullId, entry: Entry) {
        let head = entry.pull.head_sha.clone();
        if let Some(old) = self.entries.insert(id.clone(), entry).filter(|old| old.pull.head_sha != head) {
            self.resend(&id.0, &old.pull.head_sha);
        }
    }

    pub fn retain(&mut self, stays: impl Fn(&PullId) -> bool) {
        for (id, gone) in Vec::from_iter(self.entries.extract_if(.., |id, _| !stays(id))) {
            self.resend(&id.0, &gone.pull.head_sha);
        }
        self.plans.retain(|it| stays(&it.0));
    }

    /// A status belongs to a commit. Of the pull requests with this head, it is about the one that fares worst.
    pub fn worst_at(&mut self, repository: &str, head: &str) -> Option<Entry> {
        self.at(repository, head).max_by_key(|it| it.report.state).cloned()
    }

    /// The status may still be about a pull request that has left the commit.
    fn resend(&mut self, repository: &str, head: &str) {
        self.at(repository, head).for_each(|it| it.sending = Some(Attempt::now()));
    }

    fn at(&mut self, repository: &str, head: &str) -> impl Iterator<Item = &mut Entry> {
        let entries = self.entries.iter_mut().filter(move |(id, _)| id.0 == repository).map(|(_, entry)| entry);
        entries.filter(move |it| it.pull.head_sha == head && !it.pull.is_fork)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_few_plans_are_kept() {
        let mut board = Board::default();
        for number in [1, 2, 3, 4, 5, 5] {
            board.keep(&("a".into(), number), &Stamp::new("", "", None), Vec::new());
        }
        assert_eq!(Vec::from_iter(board.plans.iter().map(|it| it.0.1)), [2, 3, 4, 5]);
    }
}
