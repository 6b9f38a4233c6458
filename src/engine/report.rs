//! What a comparison found, and how that is written into an Application's status.

use super::compare::Comparison;
use super::generated;
use super::requeue::Requeue;
use crate::api::ConditionType::{self, *};
use crate::api::{Application, ComparedTo, Condition, HealthStatus, Pinned, SyncReport, SyncStatus};
use crate::base::Time;
use crate::cluster::known::applications;
use crate::manifest::annotation::REFRESH;
use crate::sync::approval::AtStake;
use crate::sync::inventory::{Inventory, Role};
use crate::sync::options::Options;
use crate::sync::{auto, cascade, status};

/// The conditions that each comparison finds anew.
pub const FOUND_ANEW: &[ConditionType] = &[
    ComparisonError,
    ConfigurationWarning,
    DryRunWarning,
    ExcludedResourceWarning,
    FieldConflictWarning,
    InvalidSpecError,
    OrphanedResourceWarning,
    PodWarning,
    RepeatedResourceWarning,
    SharedResourceWarning,
    UnknownError,
    UnknownFieldWarning,
];

/// The result of comparing an app with its own sources.
pub struct Findings {
    pub outcome: Outcome,
    pub conditions: Vec<Condition>,
    /// No newer render is on its way, so a refresh that was asked for is done.
    pub is_fresh: bool,
    pub requeue: Requeue,
}

/// How far a comparison got.
pub enum Outcome {
    /// The spec is not permitted, or names no cluster that answers.
    Invalid,
    /// There are no manifests to compare with. `live` is what the app tracks, if that can be read.
    Failed {
        revisions: Vec<String>,
        live: Option<Inventory>,
    },
    Compared(Box<Comparison>),
}

impl Findings {
    /// The comparison, if a sync may be started from it.
    pub fn sound(&self) -> Option<&Comparison> {
        match &self.outcome {
            Outcome::Compared(comparison) if comparison.is_sound() => Some(comparison),
            _ => None,
        }
    }

    /// `lists_generated` is false where the installed CRD would drop that field from the rows.
    pub fn record(&self, app: &mut Application, lists_generated: bool, now: Time) {
        match &self.outcome {
            Outcome::Invalid => {
                record_sync(app, SyncStatus::Unknown, &[]);
                status::set_health(&mut app.status, HealthStatus::Unknown, now);
            }
            Outcome::Failed { revisions, live } => {
                record_sync(app, SyncStatus::Unknown, revisions);
                record_health_alone(app, live.as_ref(), now);
            }
            Outcome::Compared(comparison) => record_comparison(app, comparison, lists_generated, now),
        }
        status::set_conditions(&mut app.status, FOUND_ANEW, self.conditions.clone(), now);
        if self.is_fresh {
            consume_refresh(app, now);
        }
    }
}

/// Takes the refresh annotation off.
pub fn consume_refresh(app: &mut Application, now: Time) {
    if app.metadata.annotations.as_mut().and_then(|all| all.remove(REFRESH)).is_some() {
        app.status.reconciled_at = Some(now);
    }
}

fn health(app: &Application, inventory: &Inventory) -> HealthStatus {
    inventory.health(&applications().key(app.namespace(), app.name()))
}

fn record_comparison(app: &mut Application, comparison: &Comparison, lists_generated: bool, now: Time) {
    let Comparison { rendered, targets, inventory, hold, newest, summary, .. } = comparison;
    let lists_generated = lists_generated && generated::are_kept(app, targets);
    // Under a rollback the rows tell of the deployment that is held, and the app's own verdict of Git.
    let agrees = inventory.is_synced() && !auto::namespace_changed(app);
    match newest.as_ref().map_or(Ok(rendered), Result::as_ref) {
        Ok(newest) if agrees && newest.steady_digest == rendered.steady_digest => {
            record_sync(app, SyncStatus::Synced, &newest.revisions)
        }
        Ok(newest) => record_sync(app, SyncStatus::OutOfSync, &newest.revisions),
        Err(error) => record_sync(app, SyncStatus::Unknown, &error.revisions),
    }
    if app.deleted_at().is_none() {
        cascade::follow_hooks(app, &inventory.hooks);
    }
    let (warning, health) = (hold.iter().map(|hold| hold.condition(app)).collect(), health(app, inventory));
    AtStake::record(&mut app.metadata, hold.iter().flat_map(|hold| hold.losses.clone()).collect());
    let (options, status) = (Options(&app.spec.sync_policy.sync_options), &mut app.status);
    let rows = inventory.entries.iter().map(|entry| entry.row(options)).collect();
    let earlier = std::mem::replace(&mut status.resources, rows);
    generated::remember(earlier, &mut status.resources);
    for (row, entry) in status.resources.iter_mut().zip(&inventory.entries) {
        row.requires_deletion_confirmation |= hold.as_ref().is_some_and(|hold| hold.keys.contains(entry.key()));
    }
    if lists_generated {
        generated::list(targets, &mut status.resources);
    }
    status::set_conditions(status, &[PruneGuardWarning], warning, now);
    status::set_health(status, health, now);
    status.summary.clone_from(summary);
    (status.source_type, status.source_types) = match app.spec.has_many_sources() {
        true => (None, rendered.types.clone()),
        false => (rendered.types.first().copied(), Vec::new()),
    };
    status.resource_health_source.clear();
}

fn record_sync(app: &mut Application, status: SyncStatus, revisions: &[String]) {
    let spec = &app.spec;
    let Pinned { source, sources, revision, revisions } =
        Pinned::new(spec.all_sources(), revisions, spec.has_many_sources());
    let (destination, ignore_differences) = (spec.destination.clone(), spec.ignore_differences.clone());
    let compared_to = Some(ComparedTo { destination, source, sources, ignore_differences });
    app.status.sync = Some(SyncReport { status, revision, revisions, compared_to });
}

/// The rows stay, as they record the app's kinds and claims.
fn record_health_alone(app: &mut Application, live: Option<&Inventory>, now: Time) {
    for row in &mut app.status.resources {
        row.status = row.status.and(Some(SyncStatus::Unknown));
        if let Some(entry) = live.and_then(|it| it.entry(&row.key())).filter(|it| it.role == Role::Extraneous) {
            row.health = entry.health.clone().map(crate::sync::inventory::report);
        }
    }
    let Some(live) = live else { return };
    let is_missing =
        live.with_role(Role::Extraneous).next().is_none() && app.status.health.status == Some(HealthStatus::Missing);
    let health = if is_missing { HealthStatus::Missing } else { health(app, live) };
    status::set_health(&mut app.status, health, now);
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::object;
    use crate::source::Rendered;
    use crate::sync::sample::{app, inventory};

    fn findings(outcome: Outcome) -> Findings {
        Findings { outcome, conditions: Vec::new(), is_fresh: true, requeue: Requeue::default() }
    }

    fn compared(conditions: Vec<Condition>) -> Findings {
        let objects = [object("ConfigMap", "a", &[])];
        let (rendered, inventory) = (Rendered::default(), inventory(&objects, &objects));
        let (targets, summary, requeue) = Default::default();
        findings(Outcome::Compared(Box::new(Comparison {
            crashing: None,
            newest: None,
            rendered,
            targets,
            inventory,
            hold: None,
            summary,
            conditions,
            requeue,
        })))
    }

    #[test]
    fn a_failed_render_keeps_the_rows_and_the_health_and_says_unknown() {
        let mut app = app(json!({}));
        compared(Vec::new()).record(&mut app, true, Time::default());
        assert_eq!(app.status.sync_status(), Some(SyncStatus::Synced));
        findings(Outcome::Failed { revisions: Vec::new(), live: None }).record(&mut app, true, Time::default());
        assert_eq!(
            (app.status.sync_status(), app.status.resources[0].status),
            (Some(SyncStatus::Unknown), Some(SyncStatus::Unknown))
        );
        assert_eq!(app.status.health.status, Some(HealthStatus::Healthy));
    }

    #[test]
    fn a_refresh_stays_asked_for_while_a_newer_render_is_on_its_way() {
        let mut app = app(json!({"metadata": {"annotations": {REFRESH: "normal"}}}));
        Findings { is_fresh: false, ..compared(Vec::new()) }.record(&mut app, true, Time::default());
        assert!(app.annotation(REFRESH).is_some());
        compared(Vec::new()).record(&mut app, true, Time::default());
        assert!(app.annotation(REFRESH).is_none());
    }

    #[test]
    fn an_error_forbids_a_sync_and_a_warning_does_not() {
        assert!(compared(vec![Condition::new(DryRunWarning, "")]).sound().is_some());
        assert!(compared(vec![Condition::new(ComparisonError, "")]).sound().is_none());
    }
}
