//! The deletions of an app that wait for a person, as its status tells them.

use std::collections::HashSet;

use super::approval::{AtStake, Question, Receipt};
use super::gate::Loss;
use super::guard::Hold;
use super::options::{Options, SyncOption};
use super::{cascade, operation};
use crate::api::{Application, ConditionType, HealthStatus, Reason, ResourceStatus, SyncResult, Wait, same_sources};
use crate::base::Time;
use crate::manifest::Key;

/// The guard's hold, and objects with `Prune=confirm` or `Delete=confirm`.
pub fn standing(app: &Application) -> Vec<Question> {
    [held_prunes(app), prunes_to_confirm(app), deletes_to_confirm(app)].into_iter().flatten().collect()
}

/// All that an approval would let go, and the earliest time that it may name. `None` if none is awaited.
pub fn open(app: &Application) -> Option<(Time, Vec<Loss>)> {
    let (mut questions, at_stake) = (standing(app), AtStake::of(&app.metadata));
    let receipt = Receipt::after(&app.metadata, &questions);
    let is_open = |it: &Question| it.is_asked && !receipt.covers_all(it.since, &at_stake.with([it]));
    let time = questions.iter().filter(|it| is_open(it)).map(|it| it.since).max()?;
    // A new approval takes the place of the last one, so it answers those questions again.
    let time = questions.iter().filter(|it| it.is_asked).map(|it| it.since).fold(time, Time::max);
    questions.retain(|it| it.since <= time);
    Some((time, at_stake.with(&questions)))
}

fn held_prunes(app: &Application) -> Option<Question> {
    let hold = Hold::saved(app).filter(|_| app.deleted_at().is_none())?;
    Some(Question { since: hold.since, is_asked: true, keys: hold.keys.into_iter().collect() })
}

/// An approval counts for the whole of a sync, so those of later waves are listed too.
fn prunes_to_confirm(app: &Application) -> Option<Question> {
    let state = app.status.operation_state.as_ref().filter(|_| operation::is_running(app))?;
    let request = state.operation.sync.as_ref()?;
    let is_asked = Wait::of(&state.message) == Some(Wait::PruneConfirmation);
    let (selects, all_ask) = (request.selector(), Options(&request.sync_options).has(SyncOption::ConfirmPrune));
    let done: HashSet<Key> = state.results().iter().map(|row| row.key()).collect();
    // The rows describe the target revision, so they say nothing about a sync of another one.
    let is_elsewhere = state.sync_result.as_ref().is_some_and(|result| !is_of_target(result, app));
    let may_go = |row: &&ResourceStatus| {
        (row.requires_deletion_confirmation || all_ask) && row.requires_pruning && !is_elsewhere
    };
    let is_left = |key: &Key| match key.namespace() {
        "" => !done.contains(&key.with_namespace(&app.spec.destination.namespace)),
        _ => !done.contains(key),
    };
    let keys = live_rows(app).filter(may_go).map(ResourceStatus::key).filter(|key| selects(key) && is_left(key));
    (is_asked || request.prune).then(|| Question { since: state.started_at, is_asked, keys: keys.collect() })
}

fn deletes_to_confirm(app: &Application) -> Option<Question> {
    let since = app.deleted_at().filter(|_| cascade::propagation(app).is_some())?;
    let condition = app.status.condition(ConditionType::DeletionError);
    let is_asked =
        condition.is_some_and(|it| matches!(Reason::parse(&it.message), Some(Reason::AwaitsApproval { .. })));
    // The rows stand still during a deletion, so they count only until the controller has listed what goes.
    let is_listed = is_asked && !AtStake::of(&app.metadata).objects.is_empty();
    let flagged = live_rows(app).filter(|row| row.requires_deletion_confirmation && !is_listed);
    Some(Question { since, is_asked, keys: flagged.map(ResourceStatus::key).collect() })
}

fn is_of_target(result: &SyncResult, app: &Application) -> bool {
    app.status.sync.as_ref().is_some_and(|sync| sync.all_revisions() == result.all_revisions())
        && same_sources(result.all_sources(), app.spec.all_sources())
}

fn live_rows(app: &Application) -> impl Iterator<Item = &ResourceStatus> {
    let is_missing = |row: &ResourceStatus| {
        !row.requires_pruning && row.health.as_ref().is_some_and(|it| it.status == Some(HealthStatus::Missing))
    };
    app.status.resources.iter().filter(move |row| !row.hook && !is_missing(row))
}
