//! An app that a person holds back from Git, by a pause or a rollback, and when to suggest going back.

use super::Case;
use crate::api::{ConditionType, SyncStatus};
use crate::base::Time;
use crate::explain::revision;
use crate::explain::why::{Cause, Why};
use crate::sync::pause::Pause;
use crate::sync::rollback::{self, Rollback};

/// A rollback says more than a pause does, since it decides what runs.
pub(super) fn of_app(case: &Case) -> Option<Why> {
    let (why, differing) = match (Rollback::holding(case.app), Pause::of(case.app, case.facts.now)) {
        (Some(rollback), _) => (rolled_back(case, &rollback), "These differ from the release that it went back to"),
        (None, Some(pause)) => (paused(case, &pause), "Out of sync"),
        (None, None) => return None,
    };
    let rows = case.app.status.resources.iter().filter(|row| row.status == Some(SyncStatus::OutOfSync));
    Some(why.listing(None, differing, rows.map(|row| row.key().describe())))
}

fn paused(case: &Case, pause: &Pause) -> Why {
    let summary = format!("{} is paused, and gets no automated sync{}", case.app.name(), super::because(&pause.reason));
    let end = pause.until.map_or("It has no end".into(), |until| format!("It ends {}", case.when(until)));
    // A pause that was written by hand has no time.
    let when = if pause.at == Time::default() { String::new() } else { format!(" {}", case.when(pause.at)) };
    Why::new(Cause::Paused, summary)
        .noting(None, format!("It was paused{when}{}. {end}", by(&pause.by)))
        .then(case.skiff("See what a sync would change", &["diff"]))
        .then(case.skiff("End the pause", &["resume"]))
}

fn rolled_back(case: &Case, rollback: &Rollback) -> Why {
    let release = rollback.deployment(case.app);
    let at = release.map(|it| format!(" at {}", revision::list(it.all_revisions()))).unwrap_or_default();
    // While the rollback holds, the status has the revisions that it went back to.
    let (name, id, left) = (case.app.name(), rollback.to, revision::list(&rollback.left.revisions));
    let git = Some(format!(" at {left}")).filter(|git| !left.is_empty() && *git != at).unwrap_or_default();
    let summary = format!("{name} is rolled back to deployment {id}{at}, and does not follow Git{git}");
    let who = if rollback.automatic { ", by AutoRollback".into() } else { by(&rollback.by) };
    Why::new(Cause::RolledBack, summary)
        .noting(None, format!("It was rolled back {}{who}", case.when(rollback.at)))
        .noting(None, case.condition(ConditionType::RollbackWarning).unwrap_or_default())
        .advising("Push a fix. A commit that changes the app's manifests ends the rollback")
        .then(case.skiff("See what happened before it", &["journal"]))
        .then(case.skiff("Or follow Git again as it is, which brings back the release that was left", &["resume"]))
}

fn by(user: &str) -> String {
    if user.is_empty() { String::new() } else { format!(", by {user}") }
}

/// Adds the journal and a rollback to a fault that a new release can bring.
pub(super) fn with_way_back(case: &Case, why: Why) -> Why {
    use Cause::*;
    let of_pod = matches!(why.cause, ImagePull | CrashLoop | OutOfMemory | MissingConfig | NotReady | CannotStart);
    if !of_pod && !matches!(why.cause, Unhealthy | HookFailed | SyncFailed) || case.app.status.history.is_empty() {
        return why;
    }
    let why = why.then(case.skiff("See what changed before this", &["journal"]));
    // An automated sync gives way to a rollback, and a person's does not.
    let is_busy = case.app.operation.as_ref().is_some_and(|it| !it.initiated_by.automated);
    if is_busy || Rollback::holding(case.app).is_some() || rollback::candidates(case.app).next().is_none() {
        return why;
    }
    why.then(case.skiff("If the last release brought this, go back to the one before", &["rollback"]))
}
