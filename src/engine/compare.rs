//! Judges a snapshot: which objects differ, what the guard holds, and what to warn of.

use std::collections::HashMap;
use std::sync::Arc;

use super::prunes;
use super::requeue::{RECHECK, Requeue};
use super::scope::Scope;
use super::snapshot::{Caches, Snapshot};
use crate::api::{Application, Condition, ConditionType, Summary, SyncStatus, same_sources};
use crate::base::Time;
use crate::cluster::ApiError;
use crate::diff::takeover;
use crate::diff::targets::Targets;
use crate::manifest::{Key, Object};
use crate::settings::Settings;
use crate::source::{Rendered, SourceError};
use crate::sync::guard::Hold;
use crate::sync::inventory::{Entry, Inventory, Role};
use crate::sync::{approval, lint, operation};

/// A snapshot with its verdicts.
pub struct Comparison {
    pub rendered: Rendered,
    pub targets: Arc<Targets>,
    pub inventory: Inventory,
    pub hold: Option<Hold>,
    /// Git's newest render, while a rollback holds an earlier one.
    pub newest: Option<Result<Rendered, SourceError>>,
    /// When a pod began to crash for good.
    pub crashing: Option<Time>,
    pub summary: Summary,
    /// An error among them forbids a sync.
    pub conditions: Vec<Condition>,
    pub requeue: Requeue,
}

impl Comparison {
    pub fn is_sound(&self) -> bool {
        !self.conditions.iter().any(|it| forbids_sync(it.kind))
    }
}

pub fn forbids_sync(kind: ConditionType) -> bool {
    matches!(kind, ConditionType::ComparisonError | ConditionType::InvalidSpecError)
}

pub async fn compare(
    scope: &Scope,
    app: &Application,
    snapshot: Snapshot,
    caches: &mut Caches,
) -> Result<Comparison, ApiError> {
    let Snapshot { rendered, targets, mut inventory, examination, foreign, .. } = snapshot;
    caches.basis.deployed = edited_since_deployed(scope, app, caches, &rendered, &inventory).await?;
    let is_unchanged = app.status.sync.as_ref().is_some_and(|sync| sync.all_revisions() == rendered.revisions);
    let was_synced = |key: &Key| {
        is_unchanged && app.status.resources.iter().any(|it| it.status == Some(SyncStatus::Synced) && it.key() == *key)
    };
    let mut conditions = caches.judge(scope, app).judge(&mut inventory, was_synced).await?;
    let (hold, mut requeue) = prunes::standing_hold(scope, app, &mut inventory, caches).await?;
    if examination.is_incomplete || caches.verdicts.has_outage() || foreign.is_some() {
        requeue |= Requeue::after(RECHECK);
    }
    conditions.extend(shared_objects(scope, app, &inventory).into_iter().chain(foreign));
    conditions.extend(rendered.warnings.iter().map(|it| Condition::new(ConditionType::ConfigurationWarning, it)));
    conditions.extend(examination.error.map(|it| Condition::new(ConditionType::ComparisonError, it)));
    conditions.extend(targets.conditions.iter().cloned());
    let summary = caches.health.summary(&inventory);
    Ok(Comparison { rendered, targets, inventory, hold, newest: None, crashing: None, summary, conditions, requeue })
}

/// One warning for each declared object that another app tracks.
pub fn shared_objects(scope: &Scope, app: &Application, inventory: &Inventory) -> Vec<Condition> {
    inventory.shared(&scope.instance, &format!("{}/{}", app.namespace(), app.name()), &scope.settings.tracking)
}

/// What would be silently ignored in the app's spec, its approval and the settings.
pub fn configuration_warnings(app: &Application, settings: Option<&Settings>) -> (Vec<Condition>, Requeue) {
    let (problem, until) = approval::problem(&app.metadata, Time::now()).unzip();
    let of_settings = settings.iter().flat_map(|it| it.problems.clone()).collect::<Vec<_>>();
    let problems = lint::spec(&app.spec).into_iter().chain(problem).chain(of_settings);
    (problems.map(|it| Condition::new(ConditionType::ConfigurationWarning, it)).collect(), Requeue::at(until.flatten()))
}

/// For the objects that someone has edited since the last sync, the manifests of that sync where they differ.
async fn edited_since_deployed(
    scope: &Scope,
    app: &Application,
    caches: &mut Caches,
    rendered: &Rendered,
    inventory: &Inventory,
) -> Result<HashMap<Key, Object>, ApiError> {
    let is_settled = app.status.sync.as_ref().is_some_and(|it| {
        let same_sources =
            it.compared_to.as_ref().is_some_and(|it| same_sources(it.all_sources(), app.spec.all_sources()));
        it.status == SyncStatus::Synced && it.all_revisions() == rendered.revisions && same_sources
    });
    if is_settled && !operation::is_running(app) {
        return Ok(HashMap::new());
    }
    let is_edited = |entry: &&Entry| {
        !caches.verdicts.is_unmodified(&entry.object)
            && entry.live.as_ref().is_some_and(|live| takeover::has_later_edit(&live.value(), &entry.object.value()))
    };
    let edited: HashMap<&Key, u64> =
        inventory.with_role(Role::Declared).filter(is_edited).map(|it| (it.key(), it.object.digest())).collect();
    if edited.is_empty() {
        return Ok(HashMap::new());
    }
    // A revision that was pushed away, or is slow to come, must not hold up a sync.
    let Some(Ok(deployed)) = caches.manifests.deployed(scope, app).await else { return Ok(HashMap::new()) };
    let deployed = caches.targets.get(scope, &deployed).await?;
    let differs = |it: &&Object| edited.get(it.key()).is_some_and(|digest| *digest != it.digest());
    Ok(deployed.objects.iter().filter(differs).map(|it| (it.key().clone(), it.clone())).collect())
}
