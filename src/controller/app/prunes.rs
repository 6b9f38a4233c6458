//! Pruning, and all that can spare an object from it: options, other apps, newer commits and the guard.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::Pass;
use super::claims::Children;
use super::compare::Comparison;
use super::prepare::Step;
use super::scope::Scope;
use super::wave::Outcome;
use crate::api::Reason;
use crate::api::{ResultCode, SyncRequest};
use crate::base::Time;
use crate::cluster::ApiError;
use crate::controller::consequences::Recall;
use crate::manifest::{Key, Object, json};
use crate::sync::approval::{AtStake, Receipt};
use crate::sync::gate::{self, Cause, Facts, Loss, Permit};
use crate::sync::guard::Hold;
use crate::sync::inventory::{Entry, Inventory, Role};
use crate::sync::options::{Options, Propagation, Removal, SyncOption};
use crate::sync::plan::Task;

pub const DOUBTFUL: &str = "ignored (an APIService is down, and the chart may depend on it)";

/// How long a new set has for its first pass. After that the gate alone guards what its apps would have taken over.
const SET_PATIENCE: Duration = Duration::from_secs(60);

/// What the deletes that wait for a person would take.
#[derive(Default)]
pub struct Stakes {
    held: Recall,
    unconfirmed: Recall,
}

/// What the request, the object's options and other apps say against a prune.
pub fn reason_to_spare(request: &SyncRequest, inventory: &Inventory, task: &Task) -> Option<String> {
    if !request.prune {
        return Some(Reason::RequiresPruning.into());
    }
    if Options(&request.sync_options).prune(&task.object) == Removal::Forbidden {
        return Some("ignored (no prune)".into());
    }
    let other = inventory.entry(task.key())?.claimed_by.as_ref()?;
    Some(Reason::Claimed { app: other, unable_to: "say" }.into())
}

fn prunable(inventory: &Inventory, options: Options) -> Vec<Object> {
    inventory.entries.iter().filter(|it| it.is_prunable(options)).map(|it| it.object.clone()).collect()
}

impl Pass<'_> {
    fn is_guarded(&self) -> bool {
        self.controller.config.prune_guard
            && !Options(&self.draft.app.spec.sync_policy.sync_options).has(SyncOption::NoPruneGuard)
    }

    /// The guard's hold on this inventory's prunes. With `would_start`, an emptied app is held too.
    pub(super) async fn hold(
        &mut self,
        scope: &Scope,
        inventory: &Inventory,
        would_start: bool,
    ) -> Result<Option<Hold>, ApiError> {
        let app = &self.draft.app;
        let options = Options(&app.spec.sync_policy.sync_options);
        let (doomed, propagation) = (prunable(inventory, options), options.propagation());
        if doomed.is_empty() || !self.is_guarded() {
            self.memory.stakes.held.forget();
            return Ok(None);
        }
        // While no automated sync would prune there is nothing new to hold, but an earlier hold must not lapse.
        let would_prune =
            |it: &&crate::api::Automated| it.prune && (would_start || it.allow_empty || !inventory.is_emptied());
        let is_idle = app.spec.automated().filter(would_prune).is_none();
        if is_idle && Hold::saved(app).is_none_or(|saved| !doomed.iter().any(|it| saved.keys.contains(it.key()))) {
            return Ok(None);
        }
        // A hand-over ends a hold, and shows only in other apps.
        let followed = self.handle.follows_others.swap(true, Ordering::Relaxed);
        let expected = self.children(scope, inventory, Children::Planned);
        let inquiry = scope.inquiry(app, &expected);
        let (facts, again) = self.memory.stakes.held.facts(self.controller, inquiry, &doomed, propagation).await?;
        again.into_iter().for_each(|wait| self.memory.wake_in(wait));
        let hold = Hold::now(app, inventory, facts.losses(&doomed, propagation), Time::now());
        self.handle.follows_others.store(followed || hold.is_some(), Ordering::Relaxed);
        Ok(hold)
    }

    /// The hold to report. A new one is made only of what is not being handed over to another app.
    pub(super) async fn standing_hold(
        &mut self,
        scope: &Scope,
        inventory: &mut Inventory,
    ) -> Result<Option<Hold>, ApiError> {
        self.review_claims(scope, inventory).await;
        let hold = self.hold(scope, inventory, false).await?;
        let saved = Hold::saved(&self.draft.app);
        if hold.as_ref().is_none_or(|hold| saved.is_some_and(|saved| hold.keys.is_subset(&saved.keys))) {
            return Ok(hold);
        }
        self.mark_fresh_claims(scope, inventory, Children::Planned).await;
        self.hold(scope, inventory, false).await
    }

    /// Whether a person has agreed to all that goes with the objects that ask. If not, `all` is put in question.
    pub(super) async fn is_confirmed(
        &mut self,
        scope: &Scope,
        (asking, all): (&[Object], &[Object]),
        propagation: Propagation,
        since: Time,
    ) -> Result<bool, ApiError> {
        let receipt = Receipt::of(&self.draft.app.metadata);
        // What was approved as part of a hold is not asked about twice.
        let since = Hold::saved(&self.draft.app).map_or(since, |hold| hold.since.min(since));
        let is_agreed = |facts: &Facts| receipt.covers_all(since, &facts.losses(asking, propagation));
        let mut facts = self.facts_to_confirm(scope, all, propagation).await?;
        if is_agreed(&facts) {
            self.memory.stakes.unconfirmed.forget();
            facts = self.facts_to_confirm(scope, all, propagation).await?;
            if is_agreed(&facts) {
                return Ok(true);
            }
        }
        let metadata = &self.draft.app.metadata;
        let held = self.draft.app.deleted_at().is_none() && Hold::saved(&self.draft.app).is_some();
        let held = if held { AtStake::of(metadata).objects } else { Vec::new() };
        AtStake::record(&mut self.draft.app.metadata, [facts.losses(all, propagation), held].concat());
        Ok(false)
    }

    async fn facts_to_confirm(
        &mut self,
        scope: &Scope,
        doomed: &[Object],
        propagation: Propagation,
    ) -> Result<Arc<Facts>, ApiError> {
        let inquiry = scope.inquiry(&self.draft.app, &[]);
        Ok(self.memory.stakes.unconfirmed.facts(self.controller, inquiry, doomed, propagation).await?.0)
    }

    /// Asks the gate about all that this sync has yet to prune, on facts that are looked up anew.
    async fn permit(&mut self, scope: &Scope, step: &Step) -> Result<Permit, ApiError> {
        let options = Options(&step.request.sync_options);
        let (doomed, propagation) = (prunable(&step.inventory, options), options.propagation());
        if !step.automated || !self.is_guarded() || options.has(SyncOption::NoPruneGuard) {
            return Ok(gate::verdict(&doomed, propagation, Cause::Asked, &Facts::default()).permit);
        }
        let (app, expected) = (&self.draft.app, self.children(scope, &step.inventory, Children::Live));
        self.memory.stakes.held.forget();
        let inquiry = scope.inquiry(app, &expected);
        let (facts, _) = self.memory.stakes.held.facts(self.controller, inquiry, &doomed, propagation).await?;
        let hold = Hold::now(app, &step.inventory, facts.losses(&doomed, propagation), Time::now());
        let (since, receipt) = (hold.or(Hold::saved(app)).map(|it| it.since), Receipt::of(&app.metadata));
        let approves = |loss: &Loss| since.is_some_and(|since| receipt.covers(since, loss));
        let cause = Cause::Prune { is_sweeping: since.is_some(), approves: &approves };
        Ok(gate::verdict(&doomed, propagation, cause, &facts).permit)
    }

    /// A set that this sync has made may yet generate the app that takes over.
    fn awaits_a_set(&self, scope: &Scope, inventory: &Inventory) -> bool {
        let is_ours = |it: &&Entry| {
            it.key().is_set() && scope.is_local() && it.key().namespace() == self.controller.config.namespace
        };
        let sets = inventory.with_role(Role::Declared).filter(is_ours).filter_map(|it| it.live.as_ref());
        sets.map(Object::value).any(|set| {
            let created = json::text(&set, "/metadata/creationTimestamp").parse::<Time>().unwrap_or_default();
            set["status"].is_null() && Time::now().since(created) < SET_PATIENCE
        })
    }

    pub(super) async fn prune(
        &mut self,
        scope: &Scope,
        step: &mut Step,
        comparison: Option<&Comparison>,
        prunes: &[Task],
    ) -> Result<Vec<Outcome>, ApiError> {
        let requires_pruning = Reason::RequiresPruning.to_string();
        let mut permit = Err(requires_pruning.as_str());
        if step.request.prune && !prunes.is_empty() {
            if self.awaits_a_set(scope, &step.inventory) {
                return Ok(prunes.iter().map(|_| Ok(None)).collect());
            }
            self.mark_fresh_claims(scope, &mut step.inventory, Children::Live).await;
            permit = if self.memory.attempt.as_ref().is_some_and(|attempt| attempt.rendered.is_doubtful) {
                Err(DOUBTFUL)
            } else if step.automated && !self.draft.app.spec.automated().is_some_and(|policy| policy.prune) {
                Err("ignored (automated pruning was switched off)")
            } else {
                Ok(self.permit(scope, step).await?)
            };
        }
        let (step, remover, permit) = (&*step, scope.remover(step.user.as_deref()), &permit);
        let is_back = |key: &Key| {
            step.automated
                && comparison.and_then(|it| it.inventory.entry(key)).is_some_and(|it| it.role == Role::Declared)
        };
        let prune = |at: usize| {
            let task = &prunes[at];
            let reason = reason_to_spare(&step.request, &step.inventory, task)
                .or_else(|| is_back(task.key()).then(|| "ignored (a newer revision declares it)".into()));
            async move {
                let skipped = |reason: &str| Ok(Some((ResultCode::PruneSkipped, reason.to_owned())));
                let is_gone = match (reason, permit) {
                    (Some(reason), _) => return skipped(&reason),
                    (None, Err(reason)) => return skipped(reason),
                    (None, Ok(_)) if task.object.is_deleting() => true,
                    (None, Ok(permit)) if permit.covers(&task.object) => {
                        remover.delete_own(&task.object, permit).await?
                    }
                    (None, Ok(_)) => return skipped(&Reason::HeldBack.to_string()),
                };
                Ok(is_gone.then(|| (ResultCode::Pruned, "pruned".to_owned())))
            }
        };
        Ok(scope.connection.each(prunes.len(), prune).await)
    }
}
