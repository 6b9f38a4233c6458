//! Which changes of an app's status are news.

mod facts;
mod pods;

pub use facts::{declined_rollback, failed_sync};

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::api::{Application, ConditionType, HealthStatus};
use crate::base::Time;
use crate::explain::actions::awaiting_approval;
use crate::explain::report::ObjectRef;
use crate::explain::revision;
use crate::sync::pause::Pause;
use crate::sync::rollback::Rollback;
use facts::{errors, is_healthy, is_idle, is_mended};
use pods::Spell;

/// An error that ends sooner, as when a Git server restarts, is no news.
const ERROR_PATIENCE: Duration = Duration::from_secs(60);
/// After a start, a status may still show trouble that ended while Skiff was down.
const START_PATIENCE: Duration = Duration::from_secs(15);

/// What a notification tells of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    Failed,
    Degraded,
    PruneHeld,
    RolledBack,
    NotRolledBack,
    Recovered,
}

impl Event {
    /// Whether the app is broken until someone acts.
    pub fn is_urgent(self) -> bool {
        matches!(self, Self::Failed | Self::Degraded | Self::NotRolledBack)
    }
}

/// What has been said about one app. The default is for an app that is new. It is saved, so its fields keep their names.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Told {
    /// When the last failed sync that was seen began and ended.
    last_failure: Option<(Time, Option<Time>)>,
    /// What failed to sync, until that is mended.
    failed_revisions: Option<Vec<String>>,
    error: Error,
    is_degraded: bool,
    pods: Option<Spell>,
    held: BTreeSet<ObjectRef>,
    /// When the last automatic rollback that was seen began.
    rolled_back_at: Option<Time>,
    has_declined_rollback: bool,
    owes_recovery: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Error {
    #[default]
    Absent,
    /// When it becomes news. Kept here, since a condition's own time starts over whenever its message changes.
    Due(Time),
    Told,
}

impl Told {
    /// As if all that is wrong with the app had been told already.
    pub fn seeded(app: &Application, now: Time) -> Self {
        let mut told = Self::default();
        told.look(app, now);
        if let Some(spell) = &mut told.pods {
            spell.news_at = None;
            told.look(app, now);
        }
        told
    }

    /// For one that was saved: nothing falls due before the app has been compared again.
    pub fn resumed(mut self, now: Time) -> Self {
        let earliest = now.after(START_PATIENCE);
        if let Error::Due(at) = &mut self.error {
            *at = earliest.max(*at);
        }
        if let Some(spell) = &mut self.pods {
            spell.news_at = spell.news_at.map(|at| at.max(earliest));
        }
        self
    }

    /// When to look again even if the app does not change.
    pub fn due(&self) -> Option<Time> {
        let error = match self.error {
            Error::Due(at) => Some(at),
            Error::Absent | Error::Told => None,
        };
        error.into_iter().chain(self.pods.as_ref().and_then(Spell::due)).min()
    }

    /// The news, which from now on counts as told.
    pub fn look(&mut self, app: &Application, now: Time) -> Vec<Event> {
        let (has_failed, is_paused) = (self.note_failure(app), Pause::of(app, now).is_some());
        let mut events = Vec::new();
        events.extend((self.note_error(app, now) || has_failed).then_some(Event::Failed));
        if is_paused {
            self.pods = None;
        } else {
            events.extend(self.note_health(app, now).then_some(Event::Degraded));
            events.extend(self.note_hold(app).then_some(Event::PruneHeld));
        }
        events.extend(self.note_rollback(app).then_some(Event::RolledBack));
        // The message of a fault says it too.
        if self.note_declined_rollback(app) && !events.iter().any(|event| event.is_urgent()) {
            events.push(Event::NotRolledBack);
        }
        if is_paused || !self.is_well(app) {
            self.owes_recovery |= !events.is_empty();
        } else if std::mem::take(&mut self.owes_recovery) {
            events.push(Event::Recovered);
        }
        events
    }

    fn note_failure(&mut self, app: &Application) -> bool {
        let mut is_news = false;
        if let Some(state) = failed_sync(app) {
            let (id, revisions) = ((state.started_at, state.finished_at), revision::of_sync(&state));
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
        let untold =
            errors(app).filter(|error| !told.as_ref().is_some_and(|state| state.message.contains(&error.message)));
        self.error = match (untold.map(|error| error.last_transition_time.unwrap_or(now)).min(), self.error) {
            (None, _) => Error::Absent,
            (Some(since), Error::Absent) => Error::Due(since.min(now).after(ERROR_PATIENCE)),
            (Some(_), known) => known,
        };
        let is_news = matches!(self.error, Error::Due(at) if at <= now);
        if is_news {
            self.error = Error::Told;
        }
        is_news
    }

    /// Objects are expected to suffer while their app is being deleted.
    fn note_health(&mut self, app: &Application, now: Time) -> bool {
        self.pods = Spell::follow(self.pods.take(), app, now);
        let has_bad_pods = self.pods.as_ref().is_some_and(Spell::is_news);
        if is_idle(app) && is_healthy(app) && self.pods.is_none() {
            self.is_degraded = false;
        }
        (has_bad_pods || app.status.health.status == Some(HealthStatus::Degraded))
            && app.deleted_at().is_none()
            && !std::mem::replace(&mut self.is_degraded, true)
    }

    /// Whoever rolls back by hand knows of it.
    fn note_rollback(&mut self, app: &Application) -> bool {
        let automatic = Rollback::holding(app).filter(|rollback| rollback.automatic);
        automatic.is_some_and(|rollback| self.rolled_back_at.replace(rollback.at) != Some(rollback.at))
    }

    fn note_declined_rollback(&mut self, app: &Application) -> bool {
        let has_declined = declined_rollback(app).is_some();
        !std::mem::replace(&mut self.has_declined_rollback, has_declined) && has_declined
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
            && self.pods.is_none()
            && self.held.is_empty()
            && app.status.condition(ConditionType::PruneGuardWarning).is_none()
            && errors(app).next().is_none()
    }
}

#[cfg(test)]
mod tests;
