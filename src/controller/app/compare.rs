//! The comparison: renders, reads the cluster, and writes what it finds into the draft's status.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::manifests::Unrendered;
use super::scope::{Scope, Scoped};
use super::verdicts::{Basis, Judge};
use super::{Interrupt, Pass, RECHECK, generated, manifests, view};
use crate::api::ConditionType::{self, *};
use crate::api::Reason;
use crate::api::{ComparedTo, Condition, HealthStatus, Pinned, SyncReport, SyncStatus, same_sources};
use crate::base::{Time, fingerprint};
use crate::cluster::ApiError;
use crate::diff::takeover;
use crate::diff::targets::Targets;
use crate::manifest::annotation::REFRESH;
use crate::manifest::{Gvk, Key, Object};
use crate::script::ScriptError;
use crate::source::{Freshness, Rendered};
use crate::sync::approval::{self, AtStake};
use crate::sync::guard::Hold;
use crate::sync::inventory::{Entry, Inventory, Role};
use crate::sync::options::Options;
use crate::sync::{auto, cascade, lint, operation, size, status};

/// The conditions that each comparison finds anew.
const FINDINGS: &[ConditionType] = &[
    ComparisonError,
    ConfigurationWarning,
    DryRunWarning,
    ExcludedResourceWarning,
    FieldConflictWarning,
    InvalidSpecError,
    OrphanedResourceWarning,
    RepeatedResourceWarning,
    SharedResourceWarning,
    UnknownError,
    UnknownFieldWarning,
];

/// A comparison that a sync may be started from.
pub struct Comparison {
    pub rendered: Rendered,
    pub targets: Arc<Targets>,
    pub inventory: Inventory,
    pub hold: Option<Hold>,
}

/// Why manifests and live objects could not be paired.
pub enum Failure {
    Interrupt(ApiError),
    Unrendered,
    /// The cluster refused a read, and no watch will tell when that ends.
    Unreadable(Condition),
    Error(Condition),
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        match error.is_interruption() {
            true => Self::Interrupt(error),
            false => {
                Self::Unreadable(Condition::new(ComparisonError, Reason::NoLiveState { error: &error.to_string() }))
            }
        }
    }
}

impl From<Unrendered> for Failure {
    fn from(why: Unrendered) -> Self {
        match why {
            Unrendered::Pending => Self::Unrendered,
            Unrendered::Failed(error) => {
                Self::Error(Condition::new(ComparisonError, Reason::NoTargetState { error: &error.to_string() }))
            }
        }
    }
}

impl Pass<'_> {
    /// `None` if an error stands.
    pub(super) async fn compare(&mut self, scope: &Scoped) -> Result<Option<Comparison>, Interrupt> {
        if let Ok(scope) = scope {
            self.start_over_if_moved(scope);
        }
        let spec = &self.draft.app.spec;
        let objections: Vec<Condition> = match scope {
            Ok(it) => {
                it.objections(spec.all_sources()).into_iter().map(|it| Condition::new(InvalidSpecError, it)).collect()
            }
            Err(why) => vec![why.condition()],
        };
        let mut found: Vec<Condition> =
            lint::spec(spec).into_iter().map(|it| Condition::new(ConfigurationWarning, it)).collect();
        if let Some((problem, until)) = approval::problem(&self.draft.app.metadata, Time::now()) {
            found.push(Condition::new(ConfigurationWarning, problem));
            self.memory.wake_at(until);
        }
        let comparison = match scope {
            Ok(scope) if objections.is_empty() => self.compare_valid(scope, &mut found).await?,
            _ => {
                found.extend(objections);
                self.memory.manifests.forget();
                self.report_sync(SyncStatus::Unknown, &[]);
                status::set_health(&mut self.draft.app.status, HealthStatus::Unknown, Time::now());
                None
            }
        };
        let has_error = found.iter().any(|it| matches!(it.kind, ComparisonError | InvalidSpecError));
        status::set_conditions(&mut self.draft.app.status, FINDINGS, found, Time::now());
        if !self.memory.manifests.is_refreshing() {
            self.consume_refresh();
        }
        Ok(comparison.filter(|_| !has_error))
    }

    /// What a running sync did on another cluster does not count on this one.
    fn start_over_if_moved(&mut self, scope: &Scope) {
        let compared = self.draft.app.status.sync.as_ref().and_then(|sync| sync.compared_to.as_ref());
        let before = compared.and_then(|it| scope.settings.clusters.resolve(&it.destination).ok());
        if before.is_some_and(|it| it.server != scope.cluster_id.server)
            && operation::is_running(&self.draft.app)
            && let Some(result) = &mut self.state().sync_result
        {
            result.resources.clear();
        }
    }

    pub(super) fn consume_refresh(&mut self) {
        self.memory.heeded_refresh = None;
        let app = &mut self.draft.app;
        if app.metadata.annotations.as_mut().and_then(|all| all.remove(REFRESH)).is_some() {
            app.status.reconciled_at = Some(Time::now());
        }
    }

    async fn compare_valid(
        &mut self,
        scope: &Scope,
        found: &mut Vec<Condition>,
    ) -> Result<Option<Comparison>, Interrupt> {
        found.extend(scope.settings.problems.iter().map(|it| Condition::new(ConfigurationWarning, it)));
        let mut revisions = Vec::new();
        let surveyed = self.survey(scope, &mut revisions, found).await;
        if matches!(surveyed, Err(Failure::Unreadable(_))) {
            self.memory.wake_in(RECHECK);
        }
        match surveyed {
            Ok(comparison) => Ok(Some(comparison)),
            Err(Failure::Interrupt(error)) => Err(error.into()),
            Err(Failure::Unrendered) => Err(Interrupt::Unrendered),
            Err(Failure::Unreadable(condition) | Failure::Error(condition)) => {
                found.push(condition);
                self.report_sync(SyncStatus::Unknown, &revisions);
                self.report_health_alone(scope).await;
                Ok(None)
            }
        }
    }

    async fn survey(
        &mut self,
        scope: &Scope,
        revisions: &mut Vec<String>,
        found: &mut Vec<Condition>,
    ) -> Result<Comparison, Failure> {
        self.heed_refresh(scope).await?;
        let (mut rendered, mut targets, mut inventory) = self.read(scope, revisions).await?;
        if generated::are_kept(&self.draft.app, &targets) {
            let is_own = self.memory.previewed.is_none() && !operation::is_running(&self.draft.app);
            if is_own && generated::was_deleted(&self.draft.app, &targets, &inventory) {
                self.memory.manifests.renew();
                (rendered, targets, inventory) = self.read(scope, revisions).await?;
            }
            targets = self.keep_generated(scope, &rendered, &targets, &inventory.live).await?;
            inventory = view::pair(scope, &targets.objects, inventory.live);
        }
        if let Some(excess) = size::excess(&self.draft.app, &inventory) {
            return Err(Failure::Error(Condition::new(ComparisonError, excess)));
        }
        let examination = self.memory.vitals.examine(&mut inventory, &scope.settings, &self.controller.scripts).await;
        self.memory.basis = Basis {
            deployed: self.edited_since_deployed(scope, &rendered, &inventory).await?,
            targets: targets.clone(),
        };

        let before = &self.draft.saved.status;
        let is_unchanged = before.sync.as_ref().is_some_and(|sync| sync.all_revisions() == rendered.revisions);
        let was_synced = |key: &Key| {
            is_unchanged && before.resources.iter().any(|it| it.status == Some(SyncStatus::Synced) && it.key() == *key)
        };
        found.extend(self.judge(scope).judge(&mut inventory, was_synced).await?);
        if examination.is_incomplete || self.memory.verdicts.has_outage() {
            self.memory.wake_in(RECHECK);
        }
        let hold = self.standing_hold(scope, &mut inventory).await?;
        let (fights, until) = self.memory.fights.warnings(Time::now());
        self.memory.wake_at(until);

        let app = &self.draft.app;
        found.extend(inventory.shared(
            &scope.instance,
            &format!("{}/{}", app.namespace(), app.name()),
            &scope.settings.tracking,
        ));
        found.extend(rendered.warnings.iter().map(|it| Condition::new(ConfigurationWarning, it)));
        found.extend(examination.error.map(|it| Condition::new(ComparisonError, it)));
        found.extend(targets.conditions.iter().cloned().chain(fights));
        found.extend(self.orphans(scope, &inventory).await?);
        let comparison = Comparison { rendered, targets, inventory, hold };
        self.memory.manifests.note_reported();
        self.report(&comparison);
        if !operation::is_running(&self.draft.app) && !operation::is_running(&self.draft.saved) {
            self.memory.targets.keep_only(&comparison.targets);
            self.memory.verdicts.keep_only(&comparison.targets.objects);
            self.release_leftover_hooks(scope, &comparison.inventory).await?;
        }
        Ok(comparison)
    }

    /// Renders, and reads the live objects that go with the manifests.
    async fn read(
        &mut self,
        scope: &Scope,
        revisions: &mut Vec<String>,
    ) -> Result<(Rendered, Arc<Targets>, Inventory), Failure> {
        let rendered = self.render(scope).await.inspect_err(|error| {
            if let Unrendered::Failed(error) = error {
                revisions.clone_from(&error.revisions);
            }
        })?;
        revisions.clone_from(&rendered.revisions);
        self.check_expressions().await?;
        let (targets, kinds) = (self.memory.targets.get(scope, &rendered).await?, self.known_kinds());
        let inventory = view::inventory(&mut self.memory.interest, scope, &targets.objects, kinds).await?;
        Ok((rendered, targets, inventory))
    }

    /// For the objects that someone has edited since the last sync, the manifests of that sync where they differ.
    async fn edited_since_deployed(
        &mut self,
        scope: &Scope,
        rendered: &Rendered,
        inventory: &Inventory,
    ) -> Result<HashMap<Key, Object>, ApiError> {
        let (app, before) = (&self.draft.app, self.draft.saved.status.sync.as_ref());
        let is_settled = before.is_some_and(|it| {
            let same_sources =
                it.compared_to.as_ref().is_some_and(|it| same_sources(it.all_sources(), app.spec.all_sources()));
            it.status == SyncStatus::Synced && it.all_revisions() == rendered.revisions && same_sources
        });
        if is_settled && !operation::is_running(app) {
            return Ok(HashMap::new());
        }
        let is_edited = |entry: &&Entry| {
            !self.memory.verdicts.is_unmodified(&entry.object)
                && entry
                    .live
                    .as_ref()
                    .is_some_and(|live| takeover::has_later_edit(&live.value(), &entry.object.value()))
        };
        let edited: HashMap<&Key, u64> =
            inventory.with_role(Role::Declared).filter(is_edited).map(|it| (it.key(), it.object.digest())).collect();
        if edited.is_empty() {
            return Ok(HashMap::new());
        }
        // A revision that was pushed away, or is slow to come, must not hold up a sync.
        let Some(Ok(deployed)) = self.memory.manifests.deployed(scope, app).await else { return Ok(HashMap::new()) };
        let deployed = self.memory.targets.get(scope, &deployed).await?;
        let differs = |it: &&Object| edited.get(it.key()).is_some_and(|digest| *digest != it.digest());
        Ok(deployed.objects.iter().filter(differs).map(|it| (it.key().clone(), it.clone())).collect())
    }

    pub(super) fn judge<'a>(&'a self, scope: &'a Scope) -> Judge<'a> {
        let (verdicts, basis) = (&self.memory.verdicts, &self.memory.basis);
        Judge { controller: self.controller, scope, app: &self.draft.app, verdicts, basis }
    }

    pub(super) fn known_kinds(&self) -> BTreeSet<Gvk> {
        let mut kinds = view::recorded_kinds(&self.draft.app);
        kinds.extend(view::recorded_kinds(&self.draft.saved));
        kinds.extend(self.handle.strays.lock().iter().cloned());
        kinds
    }

    async fn heed_refresh(&mut self, scope: &Scope) -> Result<(), ApiError> {
        if self.memory.needs_sweep {
            self.sweep_for_strays(scope, scope.connection.opened).await?;
            self.memory.needs_sweep = false;
        }
        if self.handle.is_behind.swap(false, Ordering::Relaxed) {
            self.memory.manifests.ask(Freshness::Known);
        }
        let (now, Some(level)) = (Instant::now(), self.draft.app.annotation(REFRESH)) else {
            self.memory.heeded_refresh = None;
            return Ok(());
        };
        if self.memory.heeded_refresh.replace(level.to_owned()).is_some_and(|heeded| heeded == level) {
            return Ok(());
        }
        (self.memory.orphans, self.memory.stakes) = (None, Default::default());
        self.memory.verdicts.forget_refusals();
        if level != "hard" {
            self.memory.manifests.ask(Freshness::Requested(now));
            return Ok(());
        }
        self.memory.manifests.ask(Freshness::Hard(now));
        self.memory.verdicts.forget_all();
        self.memory.vitals = Default::default();
        self.sweep_for_strays(scope, now).await
    }

    pub(super) async fn sweep_for_strays(&self, scope: &Scope, since: Instant) -> Result<(), ApiError> {
        let kinds = scope.cluster.tracked_kinds(&scope.settings, since).await?;
        *self.handle.strays.lock() = kinds.get(&scope.instance).cloned().unwrap_or_default();
        Ok(())
    }

    /// Manifests that the last operation brought along stand in for Git's, unless Git is followed by itself.
    pub(super) async fn render(&mut self, scope: &Scope) -> Result<Rendered, Unrendered> {
        if let Some(rendered) = &self.memory.previewed {
            return Ok(rendered.clone());
        }
        let app = &self.draft.app;
        let last = app.status.operation_state.as_ref().and_then(|state| state.operation.sync.as_ref());
        if let Some(sync) =
            last.filter(|sync| !sync.manifests.is_empty() && !sync.dry_run && app.spec.automated().is_none())
        {
            self.memory.manifests.forget();
            return manifests::inline(&sync.manifests);
        }
        let last_poll = *self.controller.poll.borrow();
        self.memory.manifests.current(scope, app, last_poll).await
    }

    /// An expression that does not compile would ignore nothing, and let a sync overwrite what it was to protect.
    pub(super) async fn check_expressions(&mut self) -> Result<(), Failure> {
        let rules = &self.draft.app.spec.ignore_differences;
        let expressions: Vec<&String> = rules.iter().flat_map(|rule| &rule.jq_path_expressions).collect();
        let digest = fingerprint(&expressions);
        if self.memory.sound_expressions == digest {
            return Ok(());
        }
        for expression in expressions {
            match self.controller.scripts.check_jq(expression).await {
                Ok(()) => {}
                Err(ScriptError::Unavailable(why)) => return Err(Failure::Interrupt(ApiError::Unreachable(why))),
                Err(error) => {
                    let what = format!("the jq expression {expression:?} in ignoreDifferences");
                    let message = format!("Failed to compare desired state to live state: {what}: {error}");
                    return Err(Failure::Error(Condition::new(ComparisonError, message)));
                }
            }
        }
        self.memory.sound_expressions = digest;
        Ok(())
    }

    fn own_key(&self) -> Key {
        crate::controller::applications().key(self.draft.app.namespace(), self.draft.app.name())
    }

    fn report(&mut self, comparison: &Comparison) {
        let Comparison { rendered, targets, inventory, hold } = comparison;
        let lists_generated = generated::are_kept(&self.draft.app, targets) && !self.memory.omits_generated;
        let is_synced = inventory.is_synced() && !auto::namespace_changed(&self.draft.app);
        self.report_sync(if is_synced { SyncStatus::Synced } else { SyncStatus::OutOfSync }, &rendered.revisions);
        let (health, now) = (inventory.health(&self.own_key()), Time::now());
        let app = &mut self.draft.app;
        if app.deleted_at().is_none() {
            cascade::follow_hooks(app, &inventory.hooks);
        }
        let warning = hold.iter().map(|hold| hold.condition(app)).collect();
        AtStake::record(&mut app.metadata, hold.iter().flat_map(|hold| hold.losses.clone()).collect());
        let (options, many) = (Options(&app.spec.sync_policy.sync_options), app.spec.has_many_sources());
        let status = &mut app.status;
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
        status.summary = self.memory.vitals.summary(inventory);
        status.source_type = rendered.types.first().copied().filter(|_| !many);
        status.source_types = if many { rendered.types.clone() } else { Vec::new() };
        status.resource_health_source.clear();
    }

    fn report_sync(&mut self, sync: SyncStatus, revisions: &[String]) {
        let (spec, status) = (&self.draft.app.spec, &mut self.draft.app.status);
        let Pinned { source, sources, revision, revisions } =
            Pinned::new(spec.all_sources(), revisions, spec.has_many_sources());
        let (destination, ignore_differences) = (spec.destination.clone(), spec.ignore_differences.clone());
        let compared_to = Some(ComparedTo { destination, source, sources, ignore_differences });
        status.sync = Some(SyncReport { status: sync, revision, revisions, compared_to });
        status.controller_namespace.clone_from(&self.controller.config.namespace);
    }

    /// The rows stay, as they record the app's kinds and claims, and their health goes on being followed.
    async fn report_health_alone(&mut self, scope: &Scope) {
        let rows = &mut self.draft.app.status.resources;
        rows.iter_mut().filter(|row| row.status.is_some()).for_each(|row| row.status = Some(SyncStatus::Unknown));
        let kinds = self.known_kinds();
        let Ok(mut inventory) = view::inventory(&mut self.memory.interest, scope, &[], kinds).await else { return };
        let mut found = self.memory.vitals.examine(&mut inventory, &scope.settings, &self.controller.scripts).await;
        let tracked: HashSet<&Key> = inventory.with_role(Role::Extraneous).map(|entry| entry.key()).collect();
        let health = inventory.health(&self.own_key());
        let status = &mut self.draft.app.status;
        for row in status.resources.iter_mut().filter(|row| tracked.contains(&row.key())) {
            row.health = found.health.remove(&row.key()).map(crate::sync::inventory::report);
        }
        let is_missing = tracked.is_empty() && status.health.status == Some(HealthStatus::Missing);
        status::set_health(status, if is_missing { HealthStatus::Missing } else { health }, Time::now());
    }
}
