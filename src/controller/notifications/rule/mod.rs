//! Which changes of an app's status are news.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Serialize;

use crate::api::{
    Application, Condition, ConditionType, HealthStatus, OperationState, Phase, Reason, SyncPhase, SyncStatus,
};
use crate::base::Time;
use crate::explain::actions::awaiting_approval;
use crate::explain::report::ObjectRef;
use crate::explain::revision;

/// An error that ends sooner, as when a Git server restarts, is no news.
const ERROR_PATIENCE: Duration = Duration::from_secs(60);

/// What a notification tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Failed,
    Degraded,
    PruneHeld,
    Recovered,
}

/// What has been said about one app. The default is for an app that is new.
#[derive(Default)]
pub struct Told {
    /// When the last failed sync that was seen began and ended.
    last_failure: Option<(Time, Option<Time>)>,
    /// What failed to sync, until that is mended.
    failed_revisions: Option<Vec<String>>,
    error: Error,
    is_degraded: bool,
    held: BTreeSet<ObjectRef>,
    owes_recovery: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Error {
    #[default]
    Absent,
    /// Kept here, since a condition's own time starts over whenever its message changes.
    Since(Time),
    Told,
}

impl Told {
    /// As if all that is wrong with the app had been told already.
    pub fn seeded(app: &Application, now: Time) -> Self {
        let mut told = Self::default();
        told.look(app, now);
        told
    }

    /// When to look again even if the app does not change.
    pub fn due(&self) -> Option<Time> {
        match self.error {
            Error::Since(since) => Some(since.after(ERROR_PATIENCE)),
            Error::Absent | Error::Told => None,
        }
    }

    /// The news, which from now on counts as told.
    pub fn look(&mut self, app: &Application, now: Time) -> Vec<Event> {
        let has_failed = self.note_failure(app);
        let mut events = Vec::new();
        events.extend((self.note_error(app, now) || has_failed).then_some(Event::Failed));
        events.extend(self.note_health(app).then_some(Event::Degraded));
        events.extend(self.note_hold(app).then_some(Event::PruneHeld));
        if !self.is_well(app) {
            self.owes_recovery |= !events.is_empty();
        } else if std::mem::take(&mut self.owes_recovery) {
            events.push(Event::Recovered);
        }
        events
    }

    fn note_failure(&mut self, app: &Application) -> bool {
        let mut is_news = false;
        if let Some(state) = failed_sync(app) {
            let (id, revisions) = ((state.started_at, state.finished_at), revision::of_sync(state));
            is_news = self.last_failure.replace(id) != Some(id) && self.failed_revisions.as_deref() != Some(revisions);
            if is_news {
                self.failed_revisions = Some(revisions.to_vec());
            }
        }
        // A sync that failed on an object's health leaves the app Synced, which alone mends nothing.
        if is_idle(app) && is_mended(app) && (is_healthy(app) || failed_sync(app).is_none()) {
            self.failed_revisions = None;
        }
        is_news
    }

    fn note_error(&mut self, app: &Application, now: Time) -> bool {
        let told = failed_sync(app).filter(|_| self.failed_revisions.is_some());
        let untold = errors(app).filter(|error| !told.is_some_and(|state| state.message.contains(&error.message)));
        self.error = match (untold.map(|error| error.last_transition_time.unwrap_or(now)).min(), self.error) {
            (None, _) => Error::Absent,
            (Some(since), Error::Absent) => Error::Since(since.min(now)),
            (Some(_), known) => known,
        };
        let is_news = self.due().is_some_and(|due| due <= now);
        if is_news {
            self.error = Error::Told;
        }
        is_news
    }

    /// Objects are expected to suffer while their app is being deleted.
    fn note_health(&mut self, app: &Application) -> bool {
        if is_idle(app) && is_healthy(app) {
            self.is_degraded = false;
        }
        app.status.health.status == Some(HealthStatus::Degraded)
            && app.deleted_at().is_none()
            && !std::mem::replace(&mut self.is_degraded, true)
    }

    /// A hold that grows is news again. One that pauses between the attempts of a sync is not.
    fn note_hold(&mut self, app: &Application) -> bool {
        let held = BTreeSet::from_iter(awaiting_approval(app).iter().map(|it| ObjectRef::from(&it.key())));
        let is_news = !held.is_subset(&self.held);
        if is_idle(app) || !held.is_empty() {
            self.held = held;
        }
        is_news
    }

    fn is_well(&self, app: &Application) -> bool {
        is_idle(app)
            && is_healthy(app)
            && app.deleted_at().is_none()
            && self.failed_revisions.is_none()
            && self.held.is_empty()
            && app.status.condition(ConditionType::PruneGuardWarning).is_none()
            && errors(app).next().is_none()
    }
}

/// The last sync, if it was a real one and has failed for good. A timeout is a failure; a termination is not.
pub fn failed_sync(app: &Application) -> Option<&OperationState> {
    let state = app.status.operation_state.as_ref().filter(|state| state.phase.is_failure())?;
    let was_ended =
        matches!(Reason::parse(&state.message), Some(Reason::Terminated { .. } | Reason::TerminationFailed { .. }));
    let was_stopped = was_ended && !Reason::all(&state.message).any(|it| it == Reason::ByTimeout);
    let is_dry = state.operation.sync.as_ref().is_some_and(|sync| sync.dry_run);
    (!was_stopped && !is_dry).then_some(state)
}

/// Whether a full sync has succeeded, or the app has come to agree with its source in another way.
fn is_mended(app: &Application) -> bool {
    let synced = app.status.sync.as_ref().filter(|sync| sync.status == SyncStatus::Synced);
    let Some(state) = &app.status.operation_state else { return synced.is_some() };
    let is_full = state.operation.sync.as_ref().is_some_and(|sync| !sync.dry_run && !sync.is_selective());
    // Objects can agree with Git though a hook failed. A PreSync hook let nothing through, so a revert mends that.
    let has_failed_hook = |revisions: &[String]| {
        let failed = state.results().iter().filter(|row| row.hook_phase.is_some_and(Phase::is_failure));
        failed.filter_map(|row| row.hook_type).any(|hook| match hook {
            SyncPhase::PreSync | SyncPhase::SyncFail => revisions == revision::of_sync(state),
            SyncPhase::Sync | SyncPhase::PostSync => true,
        })
    };
    (is_full && state.phase == Phase::Succeeded) || synced.is_some_and(|sync| !has_failed_hook(sync.all_revisions()))
}

/// Leaves out those that only repeat other news: how the last sync ended, and that a deletion awaits approval.
fn errors(app: &Application) -> impl Iterator<Item = &Condition> {
    let is_echo = |it: &Condition| match it.kind {
        ConditionType::SyncError => matches!(Reason::parse(&it.message), Some(Reason::FailedLastSync { .. })),
        ConditionType::DeletionError => matches!(Reason::parse(&it.message), Some(Reason::AwaitsApproval { .. })),
        _ => false,
    };
    app.status.conditions.iter().filter(move |it| it.kind.as_str().ends_with("Error") && !is_echo(it))
}

fn is_idle(app: &Application) -> bool {
    app.operation.is_none()
}

/// An app with a paused CronJob never gets better than Suspended.
fn is_healthy(app: &Application) -> bool {
    matches!(app.status.health.status, Some(HealthStatus::Healthy | HealthStatus::Suspended))
}

#[cfg(test)]
mod tests;
