//! Pruning, and all that can spare an object from it: options, other apps, newer commits and the guard.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;

use super::Pass;
use super::compare::Comparison;
use super::prepare::Step;
use super::scope::{self, Scope};
use super::wave::Outcome;
use crate::api::{Application, ResultCode};
use crate::base::{Time, fingerprint, repo_url};
use crate::cluster::ApiError;
use crate::manifest::{Key, Object};
use crate::source::{Freshness, Request};
use crate::sync::guard::{self, Consequences, Hold};
use crate::sync::inventory::{Inventory, Role};
use crate::sync::options::{NO_PRUNE_GUARD, Options, Removal};
use crate::sync::plan::Task;

/// Who owns data, as last looked up, and a digest of the prunes that it was looked up for.
#[derive(Default)]
pub struct Owners(Option<(u64, HashMap<Key, Key>)>);

/// What the request, the object's options and other apps say against a prune.
pub fn reason_to_spare(step: &Step, task: &Task) -> Option<String> {
    if !step.request.prune {
        return Some("ignored (requires pruning)".into());
    }
    if Options(&step.request.sync_options).prune(&task.object) == Removal::Forbidden {
        return Some("ignored (no prune)".into());
    }
    let other = step.inventory.entry(task.key())?.claimed_by.as_ref()?;
    Some(format!("ignored (the application {other} declares it)"))
}

fn declares(app: &Application, manifest: &Object, key: &Key) -> bool {
    let written = manifest.key();
    let namespace = if written.namespace().is_empty() { &app.spec.destination.namespace } else { written.namespace() };
    written.name() == key.name()
        && key.is(written.group(), written.kind())
        && [namespace, ""].contains(&key.namespace())
}

impl Pass<'_> {
    /// The other apps on this cluster that are to stay.
    fn neighbours(&self) -> impl Iterator<Item = std::sync::Arc<Application>> {
        let here = scope::cluster_of(&self.draft.app.spec.destination).ok().map(|it| it.server);
        self.controller.apps.all().into_iter().filter(move |other| {
            let there = scope::cluster_of(&other.spec.destination).ok().map(|it| it.server);
            other.name() != self.draft.app.name() && other.deleted_at().is_none() && there == here
        })
    }

    /// For each of these keys that another app's status declares, that app.
    pub(super) fn claims<'k>(&self, keys: impl Iterator<Item = &'k Key>) -> HashMap<Key, String> {
        let keys: HashSet<&Key> = keys.collect();
        if keys.is_empty() {
            return HashMap::new();
        }
        let names: HashSet<&str> = keys.iter().map(|key| key.name()).collect();
        let mut claims = HashMap::new();
        for other in self.neighbours() {
            let rows =
                other.status.resources.iter().filter(|row| !row.requires_pruning && names.contains(row.name.as_str()));
            claims.extend(
                rows.map(|row| row.key()).filter(|key| keys.contains(key)).map(|key| (key, other.name().to_owned())),
            );
        }
        claims
    }

    pub(super) fn mark_claims(&self, inventory: &mut Inventory) {
        if inventory.with_role(Role::Extraneous).next().is_some() {
            self.handle.follows_others.store(true, Ordering::Relaxed);
        }
        let mut claims = self.claims(inventory.with_role(Role::Extraneous).map(|entry| entry.key()));
        inventory.entries.iter_mut().for_each(|entry| entry.claimed_by = claims.remove(entry.object.key()));
    }

    /// One commit can move an object between apps, so those on the same repository are asked what they now declare.
    pub(super) async fn mark_fresh_claims(&self, scope: &Scope, inventory: &mut Inventory) {
        self.mark_claims(inventory);
        let urls = |app: &Application| {
            app.spec.all_sources().iter().map(|it| repo_url::normalize(&it.repo_url)).collect::<HashSet<_>>()
        };
        let ours = urls(&self.draft.app);
        let siblings: Vec<_> = self.neighbours().filter(|other| !urls(other).is_disjoint(&ours)).collect();
        for other in siblings {
            let request = Request::of(
                &other,
                other.instance(&self.controller.config.namespace),
                &scope.settings,
                Freshness::Known,
            );
            // One that cannot be rendered keeps the claims in its status.
            let Ok(rendered) = self.controller.sources.render(&request).await else { continue };
            let names: HashSet<&str> = rendered.objects.iter().map(|it| it.key().name()).collect();
            for entry in inventory.entries.iter_mut().filter(|entry| entry.role == Role::Extraneous) {
                let key = entry.object.key();
                let is_declared =
                    names.contains(key.name()) && rendered.objects.iter().any(|it| declares(&other, it, key));
                if is_declared == (entry.claimed_by.as_deref() == Some(other.name())) {
                    continue;
                }
                entry.claimed_by =
                    is_declared.then(|| other.name().to_owned()).or_else(|| self.other_claim(key, other.name()));
                if let Some(handle) = self.controller.apps.handle(other.name()) {
                    handle.is_behind.store(true, Ordering::Relaxed);
                    handle.wake.notify_one();
                }
            }
        }
    }

    fn other_claim(&self, key: &Key, besides: &str) -> Option<String> {
        let claims =
            |app: &Application| app.status.resources.iter().any(|row| !row.requires_pruning && row.key() == *key);
        self.neighbours().find(|other| other.name() != besides && claims(other)).map(|other| other.name().to_owned())
    }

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
        // An automated sync refuses to empty an app, so there would be nothing to approve.
        let is_refused = !fresh && inventory.is_emptied() && app.spec.automated().is_some_and(|it| !it.allow_empty);
        if prunes.is_empty() || is_refused || !self.controller.config.prune_guard || !guard::applies_to(app) {
            self.memory.owners.0 = None;
            return Ok(None);
        }
        let digest = fingerprint(&prunes);
        let owners = match self.memory.owners.0.take() {
            Some((known, owners)) if known == digest && !fresh => owners,
            _ => scope.cluster.owners_of_data().await?,
        };
        let find_app = |key: &Key| self.controller.apps.find(key.name()).filter(|it| it.namespace() == key.namespace());
        let hold = Hold::now(app, inventory, &Consequences { owners: &owners, find_app: &find_app }, Time::now());
        self.memory.owners.0 = Some((digest, owners));
        Ok(hold)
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
        Ok(is_held.then_some("ignored (held back by the prune guard)"))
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
            if step.automated {
                spares_all = self.reason_to_spare_all(scope, step).await?;
            }
        }
        let (step, remover) = (&*step, self.remover(scope, step.user.as_deref()));
        let is_back = |key: &Key| {
            step.automated
                && comparison.and_then(|it| it.inventory.entry(key)).is_some_and(|it| it.role == Role::Declared)
        };
        let prune = |at: usize| {
            let task = &prunes[at];
            let reason = reason_to_spare(step, task)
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
        Ok(self.controller.each(prunes.len(), prune).await)
    }
}
