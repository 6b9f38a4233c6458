//! From rendered manifests to an inventory: placing them, and reading the live objects that go with them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::scope::Scope;
use crate::api::{Application, Condition, ConditionType};
use crate::base::fingerprint;
use crate::cluster::{ApiError, Interest, Kind};
use crate::diff::targets::{Placement, Targets};
use crate::manifest::{Gvk, Key, Object};
use crate::source::Rendered;
use crate::sync::inventory::Inventory;
use crate::sync::lint;

/// The targets of the newest revision, of the one being synced, and of the one deployed.
#[derive(Default)]
pub struct TargetCache(Vec<((u64, u64), Arc<Targets>)>);

impl TargetCache {
    pub async fn get(&mut self, scope: &Scope, rendered: &Rendered) -> Result<Arc<Targets>, ApiError> {
        let mut scopes = BTreeMap::new();
        for gvk in included(scope, rendered.objects.iter().map(Object::gvk).collect()) {
            // Any version tells the scope. With a wrong key, the live object would look undeclared and be pruned.
            let namespaced = scope.cluster.discovery.find_any_version(&gvk).await?.map(|kind| kind.namespaced);
            scopes.insert(gvk, namespaced);
        }
        let setting = fingerprint(&(&scopes, &scope.namespace, scope.settings.fingerprint));
        let inputs = (setting, rendered.digest);
        if let Some((_, targets)) = self.0.iter().find(|(known, _)| *known == inputs) {
            return Ok(targets.clone());
        }
        let Scope { instance, namespace, settings, cluster_id, .. } = scope;
        let placement = Placement { instance, server: &cluster_id.server, namespace, settings };
        let earlier = self.0.iter().find(|((known, _), _)| *known == setting).map(|(_, targets)| &**targets);
        let is_namespaced = |it: &Object| scopes.get(&it.gvk()).copied().flatten();
        let mut targets =
            Targets::with_generated(&rendered.objects, &rendered.generated, &placement, earlier, is_namespaced);
        let problems = targets.objects.iter().flat_map(lint::manifest);
        targets.conditions.extend(problems.map(|it| Condition::new(ConditionType::ConfigurationWarning, it)));
        let targets = Arc::new(targets);
        self.0.insert(0, (inputs, targets.clone()));
        self.0.truncate(3);
        Ok(targets)
    }

    /// Drops all but these.
    pub fn keep_only(&mut self, targets: &Arc<Targets>) {
        self.0.retain(|(_, known)| known.digest == targets.digest);
    }
}

fn included(scope: &Scope, mut kinds: BTreeSet<Gvk>) -> BTreeSet<Gvk> {
    kinds.retain(|gvk| !scope.settings.is_excluded(&gvk.group, &gvk.kind, &scope.cluster_id.server));
    kinds
}

/// The kinds in which the app may have objects: by its draft, its saved status and the last sweep.
fn known_kinds(scope: &Scope, app: &Application) -> BTreeSet<Gvk> {
    let mut kinds = recorded_kinds(app);
    kinds.extend(recorded_kinds(&scope.handle.app()));
    kinds.extend(scope.handle.strays.lock().iter().cloned());
    kinds
}

/// The kinds in which the app's status says that it has, or has just written, objects.
fn recorded_kinds(app: &Application) -> BTreeSet<Gvk> {
    let written = app.status.operation_state.iter().flat_map(|state| state.results());
    let written = written.map(|row| Gvk::new(&row.group, &row.version, &row.kind));
    app.status.resources.iter().map(|row| row.gvk()).chain(written).collect()
}

/// Pairs `targets` with the live objects at their keys, and with what the app tracks in any kind known for it.
pub async fn inventory(
    interest: &mut Interest,
    scope: &Scope,
    app: &Application,
    targets: &[Object],
) -> Result<Inventory, ApiError> {
    let mut keys: BTreeMap<Gvk, HashSet<Key>> = BTreeMap::new();
    for target in targets {
        keys.entry(target.gvk()).or_default().insert(target.key().clone());
    }
    let others = included(scope, known_kinds(scope, app));
    interest.depend_on(keys.keys().chain(&others).map(|gvk| gvk.group.clone()).collect());

    let discovery = &scope.cluster.discovery;
    let mut wanted: Vec<(Arc<Kind>, HashSet<Key>)> = Vec::new();
    for (gvk, keys) in keys {
        wanted.extend(discovery.find(&gvk).await?.map(|kind| (kind, keys)));
    }
    for gvk in others {
        if !wanted.iter().any(|(kind, _)| (&kind.gvk.group, &kind.gvk.kind) == (&gvk.group, &gvk.kind)) {
            wanted.extend(discovery.find_any_version(&gvk).await?.map(|kind| (kind, HashSet::new())));
        }
    }
    Ok(pair(scope, targets, interest.read(wanted, &scope.settings.tracking).await?))
}

/// Pairs `targets` with live objects that have been read.
pub fn pair(scope: &Scope, targets: &[Object], live: BTreeMap<Key, Object>) -> Inventory {
    Inventory::new(targets, live, &scope.instance, &scope.settings.tracking, |key| scope.check(key).is_ok())
}
