//! Pruning, and all that can spare an object from it: options, other apps, newer commits and the guard.

use super::compare::Comparison;
use super::prepare::Step;
use super::scope::Scope;
use super::wave::Outcome;
use super::{Pass, RECHECK};
use crate::api::phrase::REQUIRES_PRUNING;
use crate::api::{ResultCode, SyncRequest};
use crate::base::{Time, fingerprint};
use crate::cluster::ApiError;
use crate::controller::consequences;
use crate::manifest::Key;
use crate::manifest::annotation::RESOURCES_FINALIZER;
use crate::sync::guard::{self, Consequences, Hold};
use crate::sync::inventory::{Inventory, Role};
use crate::sync::options::{NO_PRUNE_GUARD, Options, Removal};
use crate::sync::plan::Task;

pub const DOUBTFUL: &str = "ignored (an APIService is down, and the chart may depend on it)";

/// Who owns data, as last looked up, and a digest of the prunes that it was looked up for.
#[derive(Default)]
pub struct Owners(Option<(u64, consequences::Owners)>);

/// What the request, the object's options and other apps say against a prune.
pub fn reason_to_spare(request: &SyncRequest, inventory: &Inventory, task: &Task) -> Option<String> {
    if !request.prune {
        return Some(REQUIRES_PRUNING.into());
    }
    if Options(&request.sync_options).prune(&task.object) == Removal::Forbidden {
        return Some("ignored (no prune)".into());
    }
    let other = inventory.entry(task.key())?.claimed_by.as_ref()?;
    Some(format!("ignored (the application {other} declares it, or cannot be rendered and may)"))
}

impl Pass<'_> {
    /// The guard's hold on this inventory's prunes. Owners are looked up anew if `fresh`, or if the prunes changed.
    pub(super) async fn hold(
        &mut self,
        scope: &Scope,
        inventory: &Inventory,
        fresh: bool,
    ) -> Result<Option<Hold>, ApiError> {
        let app = &self.draft.app;
        let options = Options(&app.spec.sync_policy.sync_options);
        let prunes: Vec<&str> =
            inventory.entries.iter().filter(|it| it.is_prunable(options)).map(|it| it.object.uid()).collect();
        if prunes.is_empty() || !self.controller.config.prune_guard || options.has(NO_PRUNE_GUARD) {
            self.memory.owners.0 = None;
            return Ok(None);
        }
        // While no automated sync would prune there is nothing new to hold, but an earlier hold must not lapse.
        let would_prune =
            |it: &&crate::api::Automated| it.prune && (fresh || it.allow_empty || !inventory.is_emptied());
        if app.spec.automated().filter(would_prune).is_none() {
            return Ok(Hold::saved(app).and_then(|saved| saved.narrowed(inventory, options)));
        }
        let digest = fingerprint(&prunes);
        let owners = match self.memory.owners.0.take() {
            Some((known, owners)) if known == digest && !fresh && !owners.is_incomplete => owners,
            _ => {
                let doomed = || inventory.entries.iter().filter(|it| it.is_prunable(options)).map(|it| &it.object);
                let keys = doomed().map(|it| it.key().clone()).collect();
                let mut owners = self.controller.owners_of_data(&scope.cluster, keys).await?;
                for child in doomed().filter(|it| it.key().is_application()) {
                    let is_ours = self
                        .controller
                        .app_at(child.key())
                        .is_some_and(|it| it.metadata.uid.as_deref() == Some(child.uid()));
                    if !is_ours && child.finalizers().iter().any(|it| it.starts_with(RESOURCES_FINALIZER)) {
                        owners.add_stranger(child.key());
                    }
                }
                owners
            }
        };
        if owners.is_incomplete {
            self.memory.wake_in(RECHECK);
        }
        let find_app = |key: &Key| self.controller.app_at(key);
        let hold =
            Hold::now(app, inventory, &Consequences { owners: &owners.victims, find_app: &find_app }, Time::now());
        self.memory.owners.0 = Some((digest, owners));
        Ok(hold)
    }

    /// The hold to report. A new one is made only of what is not being handed over to another app.
    pub(super) async fn standing_hold(
        &mut self,
        scope: &Scope,
        inventory: &mut Inventory,
    ) -> Result<Option<Hold>, ApiError> {
        self.mark_claims(inventory);
        let hold = self.hold(scope, inventory, false).await?;
        let saved = Hold::saved(&self.draft.app);
        if hold.as_ref().is_none_or(|hold| saved.is_some_and(|saved| hold.keys.is_subset(&saved.keys))) {
            return Ok(hold);
        }
        self.mark_fresh_claims(scope, inventory).await;
        self.hold(scope, inventory, false).await
    }

    /// Why an automated sync prunes nothing now.
    async fn reason_to_spare_all(&mut self, scope: &Scope, step: &Step) -> Result<Option<&'static str>, ApiError> {
        let app = &self.draft.app;
        if !app.spec.automated().is_some_and(|policy| policy.prune) {
            return Ok(Some("ignored (automated pruning was switched off)"));
        }
        if Options(&step.request.sync_options).has(NO_PRUNE_GUARD) {
            return Ok(None);
        }
        let saved = Hold::saved(app);
        let hold = self.hold(scope, &step.inventory, true).await?.or(saved);
        let is_held = hold.is_some_and(|hold| !self.draft.app.deletion_approved_since(hold.since));
        Ok(is_held.then_some(guard::HELD_BACK))
    }

    pub(super) async fn prune(
        &mut self,
        scope: &Scope,
        step: &mut Step,
        comparison: Option<&Comparison>,
        prunes: &[Task],
    ) -> Result<Vec<Outcome>, ApiError> {
        let mut spares_all = None;
        if step.request.prune && !prunes.is_empty() {
            self.mark_fresh_claims(scope, &mut step.inventory).await;
            if self.memory.attempt.as_ref().is_some_and(|attempt| attempt.rendered.is_doubtful) {
                spares_all = Some(DOUBTFUL);
            } else if step.automated {
                spares_all = self.reason_to_spare_all(scope, step).await?;
            }
        }
        let (step, remover) = (&*step, scope.remover(step.user.as_deref()));
        let is_back = |key: &Key| {
            step.automated
                && comparison.and_then(|it| it.inventory.entry(key)).is_some_and(|it| it.role == Role::Declared)
        };
        let prune = |at: usize| {
            let task = &prunes[at];
            let reason = reason_to_spare(&step.request, &step.inventory, task)
                .or_else(|| is_back(task.key()).then(|| "ignored (a newer revision declares it)".into()))
                .or(spares_all.map(str::to_owned));
            async move {
                if let Some(reason) = reason {
                    return Ok(Some((ResultCode::PruneSkipped, reason)));
                }
                let deleted =
                    remover.delete_own(&task.object, Options(&step.request.sync_options).propagation()).await?;
                Ok(deleted.then(|| (ResultCode::Pruned, "pruned".to_owned())))
            }
        };
        Ok(scope.connection.each(prunes.len(), prune).await)
    }
}
