//! From facts to a cause. Each file judges one side of an app, and the first fault in the order here is the root.

mod deletion;
mod difference;
mod holds;
#[cfg(test)]
mod old_statuses;
mod operation;
pub mod pod;
mod refusal;
mod set;
mod setup;
mod steps;
#[cfg(test)]
mod tests;
mod workload;

use std::time::Duration;

pub use self::difference::needs_preview;
pub use self::set::diagnose_set;
use super::facts::Facts;
use super::leader::Leader;
use super::{Cause, Why};
use crate::api::{Application, ConditionType};
use crate::base::Time;
use crate::explain::preview::Preview;
use crate::explain::revision;
use crate::manifest::Key;

/// All that a diagnosis goes by.
struct Case<'a> {
    app: &'a Application,
    facts: &'a Facts,
    preview: Option<&'a Preview>,
}

pub fn diagnose(app: &Application, facts: &Facts, preview: Option<&Preview>) -> Why {
    let case = Case { app, facts, preview };
    let why = setup::neglect(&case).or_else(|| deletion::of_app(&case)).unwrap_or_else(|| of_living_app(&case));
    with_warnings(&case, why).listing(None, "Not everything could be read", facts.unread.clone()).tidied()
}

fn of_living_app(case: &Case) -> Why {
    let obstacle = setup::error(case)
        .or_else(|| setup::not_compared(case))
        .or_else(|| operation::under_way(case))
        .or_else(|| operation::failed(case))
        .or_else(|| difference::held(case));
    let health = workload::of_app(case);
    let gist = |why: &Why| (why.cause, why.summary.clone());
    let health_fault = health.as_ref().filter(|it| it.cause.is_fault()).map(gist);
    // While a sync runs, that is the news. A pause or a rollback explains any difference from Git.
    let hold = if case.app.operation.is_none() { holds::of_app(case) } else { None };
    let difference = (obstacle.is_none() && hold.is_none()).then(|| difference::of_app(case)).flatten();
    let of_set = set::of_member(case);
    let standing = [health_fault, hold.as_ref().map(gist), of_set.as_ref().map(gist)];
    // An app that cannot take its next commit is stuck, whatever else ails it. A mere difference can wait.
    let is_mere = |why: &Why| matches!(why.cause, Cause::Drift | Cause::Leftovers | Cause::ManualSyncNeeded);
    let (mere, barred) = if difference.as_ref().is_some_and(is_mere) { (difference, None) } else { (None, difference) };
    let (fight, children) = (difference::fight(case), workload::of_children(case));
    let findings = [obstacle, barred, health, fight, of_set, mere, children, hold];
    // The first fault, or else the first progress.
    let why = match findings.into_iter().flatten().min_by_key(|it| !it.cause.is_fault()) {
        Some(why) => workload::with_unready(case, why),
        None => workload::of_unready(case).unwrap_or_else(|| healthy(case)),
    };
    let cause = why.cause;
    let others = standing.into_iter().flatten().filter(|it| it.0 != cause);
    others.fold(holds::with_way_back(case, why), |why, (_, summary)| why.noting(None, format!("Also: {summary}")))
}

fn healthy(case: &Case) -> Why {
    let why = Why::new(Cause::Healthy, format!("{} is Synced{} and Healthy", case.app.name(), case.at_revision()));
    let ended = case.app.status.history.last().map(|last| case.when(last.deployed_at));
    why.noting(None, ended.map(|when| format!("The last full sync ended {when}")).unwrap_or_default())
}

/// Adds the warnings that the cause does not already stand for.
fn with_warnings(case: &Case, mut why: Why) -> Why {
    let told = match why.cause {
        Cause::PruneHeld => Some(ConditionType::PruneGuardWarning),
        Cause::Paused => Some(ConditionType::PauseWarning),
        Cause::RolledBack => Some(ConditionType::RollbackWarning),
        Cause::FieldFight => Some(ConditionType::FieldConflictWarning),
        Cause::ObjectRefused => Some(ConditionType::DryRunWarning),
        Cause::WaitingForDependency | Cause::DependencyBroken => Some(ConditionType::DependencyWarning),
        _ => None,
    };
    let conditions = case.app.status.conditions.iter();
    for warning in conditions.filter(|it| it.kind.as_str().ends_with("Warning") && Some(it.kind) != told).take(10) {
        why = why.noting(None, format!("{}: {}", warning.kind, warning.message));
    }
    if matches!(case.facts.leader, Leader::Gone(_)) && why.cause != Cause::ControllerDown {
        why = why.noting(None, "No Skiff controller holds the Lease, so the app's status may be out of date");
    }
    why
}

impl Case<'_> {
    fn condition(&self, kind: ConditionType) -> Option<&str> {
        self.app.status.condition(kind).map(|it| it.message.as_str())
    }

    /// ` at 1a2b3c4`, or nothing.
    fn at_revision(&self) -> String {
        let revisions = self.app.status.sync.as_ref().map(|it| it.all_revisions()).unwrap_or_default();
        if revisions.is_empty() { String::new() } else { format!(" at {}", revision::list(revisions)) }
    }

    /// `in 5 min (TIME)` or `5 min ago (TIME)`.
    fn when(&self, time: Time) -> String {
        match time > self.facts.now {
            true => format!("in {} ({time})", span(time.since(self.facts.now))),
            false => format!("{} ago ({time})", span(self.facts.now.since(time))),
        }
    }

    /// Zero if the time is not known.
    fn age(&self, time: Option<Time>) -> Duration {
        time.map(|it| self.facts.now.since(it)).unwrap_or_default()
    }
}

fn span(length: Duration) -> String {
    match length.as_secs() {
        seconds @ 0..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// `ConfigMap prod/a and 2 more objects`.
fn some_of(keys: &[Key]) -> String {
    match keys {
        [] => "the app".into(),
        [one] => one.describe(),
        [first, second] => format!("{} and {}", first.describe(), second.describe()),
        [first, rest @ ..] => format!("{} and {} more objects", first.describe(), rest.len()),
    }
}

/// `: reason`, or nothing.
fn because(reason: &str) -> String {
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}
