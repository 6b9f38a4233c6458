//! The prune guard: prunes that an automated sync leaves for a person to approve.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::cascade;
use super::inventory::{Entry, Inventory, Role};
use super::options::{Options, Propagation};
use crate::api::{Application, Condition, ConditionType, same_sources};
use crate::base::{Time, text};
use crate::manifest::Key;
use crate::manifest::annotation::DELETION_APPROVED;

/// Fewer prunes than this are never "most of the app".
const MANY: usize = 5;
pub const HELD_BACK: &str = "ignored (held back by the prune guard)";
const CLOSING: &str = ". Held back: ";

/// Saved as the warning's time and as flags in `status.resources`.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub since: Time,
    pub reason: String,
    pub keys: BTreeSet<Key>,
}

/// What a deletion would take with it.
pub struct Consequences<'a> {
    /// Owners, however remote, each with a Namespace or volume that it owns.
    pub owners: &'a HashMap<Key, Key>,
    pub find_app: &'a (dyn Fn(&Key) -> Option<Arc<Application>> + Sync),
}

impl Hold {
    pub fn saved(app: &Application) -> Option<Self> {
        let condition = app.status.condition(ConditionType::PruneGuardWarning)?;
        let held = app.status.resources.iter().filter(|row| row.requires_pruning && row.requires_deletion_confirmation);
        Some(Self {
            since: condition.last_transition_time?,
            reason: condition.message.split(CLOSING).next()?.into(),
            keys: held.map(|row| row.key()).collect(),
        })
    }

    /// The same hold, on those of its objects that could still be pruned.
    pub fn narrowed(mut self, inventory: &Inventory, options: Options) -> Option<Self> {
        self.keys.retain(|key| inventory.entry(key).is_some_and(|entry| entry.is_prunable(options)));
        (!self.keys.is_empty()).then_some(self)
    }

    /// The hold that stands now. One that grows is a new hold, and needs a new approval.
    pub fn now(app: &Application, inventory: &Inventory, consequences: &Consequences, now: Time) -> Option<Self> {
        let options = Options(&app.spec.sync_policy.sync_options);
        let prunes: Vec<&Entry> = inventory.entries.iter().filter(|entry| entry.is_prunable(options)).collect();
        let keys: BTreeSet<Key> = prunes.iter().map(|entry| entry.key().clone()).collect();
        let allows_empty = app.spec.automated().is_some_and(|policy| policy.allow_empty);
        let saved = Self::saved(app).filter(|saved| !saved.keys.is_disjoint(&keys));
        let since = saved.as_ref().filter(|saved| keys.is_subset(&saved.keys)).map_or(now, |saved| saved.since);
        let reason = loss_of_data(&keys, options, consequences).or_else(|| {
            let earlier = saved.map(|saved| saved.reason).filter(|reason| !reason.starts_with(LOSS));
            too_sweeping(app, inventory, keys.len()).or(earlier).filter(|_| !allows_empty)
        })?;
        Some(Self { since, reason, keys })
    }

    pub fn condition(&self, app: &Application) -> Condition {
        let message = format!(
            "{}{CLOSING}{}. To delete them, sync by hand with prune, or run: kubectl -n {} annotate --overwrite \
             application {} {DELETION_APPROVED}=$(date -u +%Y-%m-%dT%H:%M:%SZ)",
            self.reason,
            text::list(self.keys.iter().map(Key::describe), 30),
            app.namespace(),
            app.name(),
        );
        Condition { kind: ConditionType::PruneGuardWarning, message, last_transition_time: Some(self.since) }
    }
}

const LOSS: &str = "Pruning would delete";

fn loss_of_data(keys: &BTreeSet<Key>, options: Options, consequences: &Consequences) -> Option<String> {
    let orphans = options.propagation() == Propagation::Orphan;
    let mut visited = HashSet::new();
    keys.iter().find_map(|key| {
        // A CRD takes every object of its kind with it.
        let victim = match key.holds_data() || key.is_crd() {
            true => key.clone(),
            false if orphans && !key.is_application() => return None,
            false => victim(vec![key.clone()], consequences, &mut visited)?,
        };
        let through = if victim == *key { String::new() } else { format!(" along with {}", key.describe()) };
        Some(format!("{LOSS} {}{through}, which may hold data", victim.describe()))
    })
}

/// A Namespace or volume that would go with these objects. Applications in `visited` are known to hold none.
pub fn victim(mut doomed: Vec<Key>, consequences: &Consequences, visited: &mut HashSet<Key>) -> Option<Key> {
    while let Some(key) = doomed.pop() {
        if key.holds_data() {
            return Some(key);
        }
        if let Some(owned) = consequences.owners.get(&key) {
            return Some(owned.clone());
        }
        if key.is_application() && visited.insert(key.clone()) {
            doomed.extend((consequences.find_app)(&key).iter().flat_map(|child| cascaded(child)));
        }
    }
    None
}

/// The objects that deleting this app would delete.
pub fn cascaded(app: &Application) -> Vec<Key> {
    let rows = cascade::propagation(app).map_or(&[][..], |_| app.status.resources.as_slice());
    rows.iter().rev().map(|row| row.key()).filter(|key| !key.is_crd()).collect()
}

fn too_sweeping(app: &Application, inventory: &Inventory, prunes: usize) -> Option<String> {
    let spared = inventory.with_role(Role::Declared).filter(|entry| entry.live.is_some()).count();
    let live = spared + inventory.with_role(Role::Extraneous).count();
    if prunes >= MANY && prunes * 2 > live {
        return Some(format!("Pruning would remove {prunes} of the app's {live} objects"));
    }
    let synced = app.status.operation_state.as_ref().and_then(|state| Some(state.sync_result.as_ref()?.all_sources()));
    let deployed = app.status.history.last().map(|entry| entry.all_sources());
    let moved = synced.into_iter().chain(deployed).any(|sources| !same_sources(sources, app.spec.all_sources()));
    (prunes > 0 && spared == 0 && moved)
        .then(|| "The source has changed, and the new one keeps none of the app's objects".into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::manifest::Object;
    use crate::manifest::annotation::RESOURCES_FINALIZER;
    use crate::manifest::sample::object;
    use crate::sync::sample::{app, inventory};

    fn maps(prefix: &str, count: usize) -> Vec<Object> {
        (0..count).map(|number| object("ConfigMap", &format!("{prefix}{number}"), &[])).collect()
    }

    fn automated(patch: Value) -> Application {
        let mut base = json!({"spec": {"syncPolicy": {"automated": {"prune": true}}}});
        json_patch::merge(&mut base, &patch);
        app(base)
    }

    fn hold(app: &Application, kept: usize, dropped: &[Object], now: i64) -> Option<Hold> {
        let claim = object("PersistentVolumeClaim", "data", &[]).key().clone();
        let owners = HashMap::from([(object("Cluster", "db", &[]).key().clone(), claim)]);
        let find_app = |key: &Key| {
            let finalizers = if key.name() == "cascades" { vec![RESOURCES_FINALIZER] } else { vec![] };
            let rows = json!([{"kind": "Cluster", "namespace": "prod", "name": "db"}]);
            Some(Arc::new(automated(json!({"metadata": {"finalizers": finalizers}, "status": {"resources": rows}}))))
        };
        let kept = maps("keep", kept);
        let inventory = inventory(&kept, &[&kept, dropped].concat());
        Hold::now(app, &inventory, &Consequences { owners: &owners, find_app: &find_app }, Time::from_unix(now))
    }

    #[test]
    fn data_is_held_back_however_it_would_go() {
        let app = automated(json!({"spec": {"syncPolicy": {"automated": {"allowEmpty": true}}}}));
        for (kind, name) in
            [("Namespace", "a"), ("PersistentVolumeClaim", "a"), ("Cluster", "db"), ("Application", "cascades")]
        {
            assert!(hold(&app, 9, &[object(kind, name, &[])], 0).is_some(), "{kind}");
        }
        assert_eq!(hold(&app, 9, &[object("Application", "leaves", &[])], 0), None);
        assert_eq!(hold(&app, 9, &[object("Namespace", "a", &[("sync-options", "Prune=false")])], 0), None);
    }

    #[test]
    fn five_or_more_and_over_half_are_held_back() {
        let app = automated(json!({}));
        let held = |kept, dropped| hold(&app, kept, &maps("drop", dropped), 0).is_some();
        assert_eq!([held(1, 4), held(5, 5), held(4, 5)], [false, false, true]);
    }

    #[test]
    fn a_new_source_that_spares_nothing_is_held_back() {
        let deployed = json!([{"id": 0, "deployedAt": Time::from_unix(0), "source": {"repoURL": "file:///old"}}]);
        let app = automated(json!({"status": {"history": deployed}}));
        assert!(hold(&app, 0, &maps("drop", 1), 0).is_some());
        assert_eq!(hold(&app, 1, &maps("drop", 1), 0), None);
    }

    #[test]
    fn a_hold_keeps_its_time_as_it_shrinks_and_gets_a_new_one_as_it_grows() {
        let mut app = automated(json!({}));
        let first = hold(&app, 1, &maps("drop", 5), 10).unwrap();
        app.status.conditions = vec![first.condition(&app)];
        app.status.resources = inventory(&[], &maps("drop", 5)).entries.iter().map(|it| it.row(Options(&[]))).collect();
        app.status.resources.iter_mut().for_each(|row| row.requires_deletion_confirmation = true);
        assert_eq!(Hold::saved(&app), Some(first));
        let since = |dropped: Vec<Object>| hold(&app, 20, &dropped, 20).map(|hold| hold.since.unix());
        assert_eq!(
            [since(maps("drop", 2)), since(maps("drop", 6)), since(maps("other", 1))],
            [Some(10), Some(20), None]
        );
    }
}
