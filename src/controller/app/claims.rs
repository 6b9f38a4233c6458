//! Which of an app's leftovers another app declares. Those are handed over, and never deleted.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::Pass;
use super::scope::Scope;
use crate::api::{Application, SyncStatus};
use crate::base::{fingerprint, repo_url};
use crate::manifest::{Key, Object};
use crate::project::Project;
use crate::source::{Freshness, Request};
use crate::sync::inventory::{Inventory, Role};

/// What other apps on the same repository turned out to declare, by app. It overrides their status until that moves.
#[derive(Default)]
pub struct FreshClaims(HashMap<String, (Vec<u64>, HashSet<Key>)>);

fn standing(app: &Application) -> u64 {
    fingerprint(&app.status.sync.as_ref().map(|sync| (sync.status, sync.all_revisions())))
}

fn declares(app: &Application, manifest: &Object, key: &Key) -> bool {
    let written = manifest.key();
    let namespace = if written.namespace().is_empty() { &app.spec.destination.namespace } else { written.namespace() };
    written.name() == key.name()
        && key.is(written.group(), written.kind())
        && [namespace, ""].contains(&key.namespace())
}

fn listed<'a>(app: &'a Application, keys: &'a HashSet<&Key>) -> impl Iterator<Item = Key> + 'a {
    let names: HashSet<&str> = keys.iter().map(|key| key.name()).collect();
    let rows =
        app.status.resources.iter().filter(move |row| !row.requires_pruning && names.contains(row.name.as_str()));
    rows.map(|row| row.key()).filter(|key| keys.contains(key))
}

impl Pass<'_> {
    /// The other apps that are to stay, and are on this cluster. One whose cluster is not known may be.
    fn neighbours(&self) -> Vec<Arc<Application>> {
        let (settings, own) = (self.controller.settings(), &self.draft.app);
        let (here, mut others) = (&self.memory.connection.cluster.reach.server, self.controller.apps.all());
        let is_elsewhere =
            |app: &Application| settings.clusters.resolve(&app.spec.destination).is_ok_and(|it| it.server != *here);
        others.retain(|it| it.metadata.uid != own.metadata.uid && it.deleted_at().is_none() && !is_elsewhere(it));
        others
    }

    /// For each of these keys that another app declares, that app.
    fn claims(&self, keys: &HashSet<&Key>) -> HashMap<Key, String> {
        let mut claims = HashMap::new();
        for other in if keys.is_empty() { Vec::new() } else { self.neighbours() } {
            let instance = other.instance(&self.controller.config.namespace);
            let claim = |key| (key, instance.clone());
            match self.memory.claims.0.get(&instance).filter(|(valid, _)| valid.contains(&standing(&other))) {
                Some((_, declared)) => {
                    claims.extend(declared.iter().filter(|it| keys.contains(it)).cloned().map(claim))
                }
                None => claims.extend(listed(&other, keys).map(claim)),
            }
        }
        claims
    }

    /// Those of these hooks that no other app declares as an object of its own.
    pub(super) fn unclaimed(&self, mut hooks: Vec<Object>) -> Vec<Object> {
        if hooks.is_empty() {
            return hooks;
        }
        let keys = hooks.iter().map(Object::key).collect();
        let claimed: HashSet<Key> =
            self.neighbours().iter().flat_map(|it| listed(it, &keys).collect::<Vec<_>>()).collect();
        hooks.retain(|hook| !claimed.contains(hook.key()));
        hooks
    }

    pub(super) fn mark_claims(&self, inventory: &mut Inventory) {
        // Set before the others are read, so that no change of theirs is missed.
        let followed = self.handle.follows_others.swap(true, Ordering::Relaxed);
        let mut claims = self.claims(&inventory.with_role(Role::Extraneous).map(|entry| entry.key()).collect());
        self.handle.follows_others.store(followed || !claims.is_empty(), Ordering::Relaxed);
        inventory.entries.iter_mut().for_each(|entry| entry.claimed_by = claims.remove(entry.object.key()));
    }

    /// One commit can move an object between apps, so those on the same repository are asked what they now declare.
    pub(super) async fn mark_fresh_claims(&mut self, scope: &Scope, inventory: &mut Inventory) {
        let keys: HashSet<&Key> = inventory.with_role(Role::Extraneous).map(|entry| entry.key()).collect();
        let urls = |app: &Application, spell: fn(&str) -> String| {
            app.spec.all_sources().iter().map(|it| spell(&it.repo_url)).collect::<HashSet<_>>()
        };
        let canonical: fn(&str) -> String = |url| repo_url::normalize(url.trim_end_matches('/'));
        let (app, now, mut fresh) = (&self.draft.app, Instant::now(), HashMap::new());
        for other in self.neighbours().iter().filter(|it| !urls(it, canonical).is_disjoint(&urls(app, canonical))) {
            // Another spelling, or another project's credentials, has a listing of its own, which may be older.
            let shares_listing =
                other.spec.project == app.spec.project && urls(other, str::to_owned) == urls(app, str::to_owned);
            let freshness = if shares_listing { Freshness::Known } else { Freshness::Requested(now) };
            let (instance, find) =
                (other.instance(&self.controller.config.namespace), |it: &str| self.controller.projects.find(it));
            let project =
                find(other.spec.project_name()).map(|it| Arc::new(Project::effective(&it, find, &scope.settings)));
            if project.as_ref().is_some_and(|it| it.check_user(other, &self.controller.config.namespace).is_err()) {
                continue;
            }
            let request = Request::of(other, instance.clone(), &scope.settings, freshness);
            let request = Request { platform: Some(scope.platform.clone()), project, ..request };
            let in_status: HashSet<Key> = listed(other, &keys).collect();
            let mut valid = vec![standing(other)];
            let declared: HashSet<Key> = match self.controller.sources.render(&request).await {
                Ok(rendered) => {
                    let names: HashSet<&str> = rendered.objects.iter().map(|it| it.key().name()).collect();
                    let is_declared = |key: &Key| {
                        names.contains(key.name()) && rendered.objects.iter().any(|it| declares(other, it, key))
                    };
                    keys.iter().copied().filter(|key| is_declared(key)).cloned().collect()
                }
                // It cannot say, so whatever is in its namespace may be its own by now.
                Err(error) => {
                    valid.push(fingerprint(&Some((SyncStatus::Unknown, error.revisions.as_slice()))));
                    let nearby = keys.iter().copied().filter(|key| key.namespace() == other.spec.destination.namespace);
                    nearby.cloned().chain(in_status.iter().cloned()).collect()
                }
            };
            let Some(handle) = self.controller.apps.handle(&instance) else {
                // It went meanwhile, and the render has just brought back what its task had cleared.
                self.controller.sources.forget(&instance);
                continue;
            };
            if declared != in_status {
                fresh.insert(instance, (valid, declared));
                handle.is_behind.store(true, Ordering::Relaxed);
                handle.wake.notify_one();
            }
        }
        self.memory.claims.0 = fresh;
        self.mark_claims(inventory);
    }
}
