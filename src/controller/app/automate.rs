//! Starts automated syncs and self-heals.

use std::sync::atomic::Ordering;

use super::compare::Comparison;
use super::manifests::Unrendered;
use super::scope::Scope;
use super::{Interrupt, Pass};
use crate::api::{ConditionType, Operation, SyncRequest, same_sources};
use crate::base::{Time, fingerprint};
use crate::diff::generated;
use crate::manifest::hook;
use crate::project::SyncKind;
use crate::source::Rendered;
use crate::sync::auto::{self, Decision, Situation};
use crate::sync::options::{Options, SyncOption};
use crate::sync::{dependencies, operation, size, status};

fn is_heal(operation: &Operation) -> bool {
    operation.sync.as_ref().is_some_and(SyncRequest::is_selective)
}

impl Pass<'_> {
    /// Begins a sync if one is due. If one is running, returns the sync that should take its place, if any.
    pub(super) async fn automate(
        &mut self,
        scope: &Scope,
        comparison: &Comparison,
    ) -> Result<Option<Operation>, Interrupt> {
        let is_running = operation::is_running(&self.draft.app);
        let must_sync = if is_running {
            self.is_outdated(scope, comparison).await
        } else {
            self.has_unsynced_change(scope, comparison).await
        };
        let (mut refusal, mut dependency, mut start) = (None, None, None);
        if must_sync || !is_running {
            match self.decide(scope, comparison, must_sync) {
                Decision::Rest => {}
                Decision::Later(time) => self.memory.wake_at(Some(time)),
                Decision::Refuse(message, again) => {
                    refusal = Some(message);
                    self.memory.wake_at(again);
                }
                // The manifests that it would sync may already be outdated. A heal only repeats the last sync.
                Decision::Start(it) if self.memory.manifests.is_refreshing() && !is_heal(&it) => {}
                Decision::Start(operation) => {
                    dependency = self.unmet_dependency(&operation);
                    start = Some(*operation).filter(|_| dependency.is_none());
                }
            }
        }
        let (status, now) = (&mut self.draft.app.status, Time::now());
        status::set_condition(status, ConditionType::SyncError, refusal, now);
        status::set_condition(status, ConditionType::DependencyWarning, dependency, now);
        let Some(operation) = start.take_if(|_| !is_running) else { return Ok(start) };
        if operation::is_running(&self.draft.saved) {
            // The last operation's end is recorded before the next one takes its place.
            self.save().await?;
        }
        if let Some(heal) = operation.sync.as_ref().filter(|sync| sync.is_selective()) {
            let selects = heal.selector();
            let healed = comparison.inventory.entries.iter().filter(|it| it.modified && selects(it.key()));
            self.memory.fights.note_heal(healed, now);
        }
        self.begin(operation);
        Ok(None)
    }

    fn decide(&mut self, scope: &Scope, comparison: &Comparison, must_sync: bool) -> Decision {
        let Comparison { rendered, targets, inventory, hold } = comparison;
        let (app, now) = (&self.draft.app, Time::now());
        let decision = auto::decide(&Situation {
            app,
            inventory,
            revisions: &rendered.revisions,
            hold: hold.as_ref(),
            must_sync,
            now,
        });
        if !matches!(decision, Decision::Start(_)) {
            return decision;
        }
        if scope.is_local()
            && let Some(rival) = auto::rival_controller(&targets.objects, &self.controller.config.namespace)
        {
            let message = format!(
                "Skipping the automated sync: {} would start Argo CD's controller beside Skiff. Remove it from the \
                 source, or sync by hand to go back to Argo CD",
                rival.key().describe()
            );
            return Decision::Refuse(message, None);
        }
        let window = scope.project.window(app, &scope.cluster_id, SyncKind { manual: false, started_at: None }, now);
        match (window.open, window.problems.is_empty()) {
            (true, _) => decision,
            (false, true) => window.changes_at.map_or(Decision::Rest, Decision::Later),
            (false, false) => Decision::Refuse(window.problems.join("; "), window.changes_at),
        }
    }

    /// A self-heal waits for no other app.
    fn unmet_dependency(&self, operation: &Operation) -> Option<String> {
        operation.sync.as_ref().filter(|sync| !sync.is_selective())?;
        // Set before the others are read, so that no change of theirs is missed.
        self.handle.follows_others.store(true, Ordering::Relaxed);
        let (app, apps) = (&self.draft.app, &self.controller.apps);
        let find = |name: &str| match name.split_once('/') {
            Some((namespace, name)) => apps.at(namespace, name),
            None => apps.at(app.namespace(), name).or_else(|| apps.handle(name)),
        };
        dependencies::unmet(app, |name| Some(find(name)?.app()))
    }

    /// Whether the running sync is an automated one, of something that renders differently from the newest.
    async fn is_outdated(&mut self, scope: &Scope, comparison: &Comparison) -> bool {
        let app = &self.draft.app;
        let Some(state) = app.status.operation_state.as_ref().filter(|it| it.operation.initiated_by.automated) else {
            return false;
        };
        let Some(request) = state.operation.sync.as_ref().filter(|_| app.spec.automated().is_some()) else {
            return false;
        };
        let (sources, revisions) = match &state.sync_result {
            Some(result) => (result.all_sources(), result.all_revisions()),
            None => (request.all_sources(), request.all_revisions()),
        };
        if revisions.is_empty()
            || (revisions == comparison.rendered.revisions && same_sources(sources, app.spec.all_sources()))
        {
            return false;
        }
        let synced = match &self.memory.attempt {
            Some(attempt) => Ok(attempt.rendered.clone()),
            None => self.memory.manifests.at(scope, app, sources, revisions).await,
        };
        match synced {
            Ok(synced) => synced.steady_digest != comparison.rendered.steady_digest,
            Err(why) => matches!(why, Unrendered::Failed(_)),
        }
    }

    /// Whether the manifests differ from those of the last sync in a way that no live object shows: in a hook, or
    /// because a large app's sync was cut short between its writes and its record.
    async fn has_unsynced_change(&mut self, scope: &Scope, comparison: &Comparison) -> bool {
        let (app, inventory) = (&self.draft.app, &comparison.inventory);
        let may_lack_record = size::is_slow_to_save(app) && inventory.hooks.is_empty() && inventory.is_synced();
        let is_asked = app.spec.automated().is_some()
            && (may_lack_record || Options(&app.spec.sync_policy.sync_options).has(SyncOption::SyncOnHookChange));
        let Some(last) = app.status.history.last().filter(|_| is_asked) else { return false };
        let inputs = fingerprint(&(last.id, last.all_revisions(), comparison.rendered.digest, may_lack_record));
        if let Some((_, changed)) = self.memory.hook_change.filter(|(known, _)| *known == inputs) {
            return changed;
        }
        let hooks = |it: &Rendered| generated::steady_digest(&it.objects, &it.generated, hook::is_hook);
        let changed = match self.memory.manifests.deployed(scope, app).await {
            Some(Ok(old)) if may_lack_record => old.steady_digest != comparison.rendered.steady_digest,
            Some(Ok(old)) => hooks(&old) != hooks(&comparison.rendered),
            Some(Err(Unrendered::Pending)) => return false,
            // A revision that was pushed away cannot be compared with, and one sync too many does less harm.
            _ => !comparison.inventory.hooks.is_empty(),
        };
        self.memory.hook_change = Some((inputs, changed));
        changed
    }
}
