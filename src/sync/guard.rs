//! The prune guard: prunes that an automated sync leaves for a person to approve.

use std::collections::{BTreeSet, HashSet};

use super::approval::{AtStake, Receipt};
use super::gate::Loss;
use super::inventory::{Entry, Inventory, Role};
use super::options::Options;
use crate::api::{Application, Condition, ConditionType, Reason, find_reason, same_sources};
use crate::base::{Time, text};
use crate::manifest::Key;
use crate::manifest::annotation::DELETION_APPROVED;

/// Fewer deletes than this are never "most".
const MANY: usize = 5;
/// Of the objects in one list of a warning.
const NAMED: usize = 30;

/// Prunes that wait for an approval. It is saved as a warning, as flags in `status.resources`, and as [`AtStake`].
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub since: Time,
    pub reason: String,
    pub keys: BTreeSet<Key>,
    /// All that the prunes would take.
    pub losses: Vec<Loss>,
}

impl Hold {
    pub fn saved(app: &Application) -> Option<Self> {
        let condition = app.status.condition(ConditionType::PruneGuardWarning)?;
        let held = app.status.resources.iter().filter(|row| row.requires_pruning && row.requires_deletion_confirmation);
        Some(Self {
            since: condition.last_transition_time?,
            reason: saved_reason(&condition.message).into(),
            keys: held.map(|row| row.key()).collect(),
            losses: AtStake::of(&app.metadata).objects,
        })
    }

    /// The hold on the inventory's prunes, which would take `losses`. One on more prunes than before is a new hold.
    pub fn now(app: &Application, inventory: &Inventory, losses: Vec<Loss>, now: Time) -> Option<Self> {
        let options = Options(&app.spec.sync_policy.sync_options);
        let prunes: Vec<&Entry> = inventory.entries.iter().filter(|entry| entry.is_prunable(options)).collect();
        let keys: BTreeSet<Key> = prunes.iter().map(|entry| entry.key().clone()).collect();
        let allows_empty = app.spec.automated().is_some_and(|policy| policy.allow_empty);
        let saved = Self::saved(app).filter(|saved| !saved.keys.is_disjoint(&keys));
        let since = saved.as_ref().filter(|saved| keys.is_subset(&saved.keys)).map_or(now, |saved| saved.since);
        // A hold on data ends once no data is at stake. Any other lasts while some of its prunes are left.
        let lasts = |reason: &String| !matches!(Reason::parse(reason), Some(Reason::PrunesData { .. }));
        let reason = match losses.iter().find(|it| it.data.is_some()) {
            Some(data) => Reason::PrunesData { object: &data.describe() }.into(),
            None if allows_empty => return None,
            None => too_sweeping(app, inventory, &prunes)
                .or_else(|| apps_of_sets(&losses))
                .or_else(|| saved.map(|saved| saved.reason).filter(lasts))?,
        };
        Some(Self { since, reason, keys, losses })
    }

    pub fn is_approved(&self, app: &Application) -> bool {
        !self.losses.is_empty() && Receipt::of(&app.metadata).covers_all(self.since, &self.losses)
    }

    pub fn condition(&self, app: &Application) -> Condition {
        let named = self.losses.iter().filter(|it| it.through.is_none());
        let detail = &format!(
            "{}{}. To delete them, sync by hand with prune, or run: kubectl -n {} annotate --overwrite \
             application {} {DELETION_APPROVED}=$(date -u +%Y-%m-%dT%H:%M:%SZ)",
            text::list(named.map(Loss::title), NAMED),
            going_along(&self.losses, 0),
            app.namespace(),
            app.name(),
        );
        let message = Reason::Held { reason: &self.reason, detail }.into();
        Condition { kind: ConditionType::PruneGuardWarning, message, last_transition_time: Some(self.since) }
    }
}

/// The reason in the warning of a hold, without the list of what is held back.
pub fn saved_reason(warning: &str) -> &str {
    find_reason!(warning, Held { reason, .. } => reason).unwrap_or(warning)
}

/// The sentence on what goes without being deleted by name, if anything does. `more` did not fit into `losses`.
pub fn going_along(losses: &[Loss], more: usize) -> String {
    let along = losses.iter().filter(|it| it.through.is_some()).map(Loss::title);
    let along = text::list(along.chain(std::iter::repeat_n("another object".into(), more)), NAMED);
    if along.is_empty() { along } else { format!(". With them would go: {along}") }
}

pub fn is_most(part: usize, all: usize) -> bool {
    part >= MANY && part * 2 > all
}

fn too_sweeping(app: &Application, inventory: &Inventory, prunes: &[&Entry]) -> Option<String> {
    let spared = inventory.with_role(Role::Declared).filter(|entry| entry.live.is_some()).count();
    let live = spared + inventory.with_role(Role::Extraneous).count();
    if let Some(reason) = change_of_namespace(app, inventory, prunes) {
        return Some(reason);
    }
    if is_most(prunes.len(), live) {
        return Some(Reason::PrunesMost { count: &prunes.len().to_string(), all: &live.to_string() }.into());
    }
    let synced = app.status.operation_state.as_ref().and_then(|state| Some(state.sync_result.as_ref()?.all_sources()));
    let deployed = app.status.history.last().map(|entry| entry.all_sources());
    let moved = synced.into_iter().chain(deployed).any(|sources| !same_sources(sources, app.spec.all_sources()));
    (!prunes.is_empty() && spared == 0 && moved).then(|| Reason::SourceReplaced.into())
}

/// A set is one object, and takes all of its apps.
fn apps_of_sets(losses: &[Loss]) -> Option<String> {
    let set = losses.iter().find(|it| it.key().is_set())?;
    let emptied: HashSet<&String> = losses.iter().filter_map(|it| it.app.as_ref()).collect();
    (emptied.len() >= MANY).then(|| Reason::PrunesApps { count: &emptied.len().to_string(), set: &set.title() }.into())
}

/// No status records where an app was deployed, so a move shows as most objects having a twin that is left behind.
fn change_of_namespace(app: &Application, inventory: &Inventory, prunes: &[&Entry]) -> Option<String> {
    let declared = inventory.with_role(Role::Declared).map(Entry::key);
    let declared: Vec<&Key> = declared.filter(|it| !it.namespace().is_empty()).collect();
    let used: HashSet<&str> = declared.iter().map(|it| it.namespace()).collect();
    let left: Vec<&Key> = prunes.iter().map(|it| it.key()).filter(|it| !used.contains(it.namespace())).collect();
    let names: HashSet<Key> = left.iter().map(|it| it.with_namespace("")).collect();
    let moved: Vec<&&Key> = declared.iter().filter(|it| names.contains(&it.with_namespace(""))).collect();
    let (from, to) = (left.iter().find(|it| !it.namespace().is_empty())?.namespace(), moved.first()?.namespace());
    (moved.len() * 2 > declared.len() && (moved.len() > 1 || to == app.spec.destination.namespace))
        .then(|| Reason::NamespaceMoved { from, to, left: from }.into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::manifest::Object;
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

    fn hold_of(app: &Application, declared: &[Object], live: &[Object], now: i64) -> Option<Hold> {
        let inventory = inventory(declared, live);
        let prunes = inventory.entries.iter().filter(|it| it.is_prunable(Options(&[])));
        Hold::now(app, &inventory, prunes.map(|it| Loss::from(it.key())).collect(), Time::from_unix(now))
    }

    fn hold(app: &Application, kept: usize, dropped: &[Object], now: i64) -> Option<Hold> {
        let kept = maps("keep", kept);
        hold_of(app, &kept, &[&kept, dropped].concat(), now)
    }

    #[test]
    fn data_is_held_back_even_where_an_app_may_be_emptied() {
        let app = automated(json!({"spec": {"syncPolicy": {"automated": {"allowEmpty": true}}}}));
        for kind in ["Namespace", "PersistentVolumeClaim"] {
            assert!(hold(&app, 9, &[object(kind, "a", &[])], 0).is_some(), "{kind}");
        }
        assert_eq!(hold(&app, 9, &[object("Namespace", "a", &[("sync-options", "Prune=false")])], 0), None);
    }

    #[test]
    fn a_move_of_the_app_to_another_namespace_is_held_back_and_that_of_one_object_is_not() {
        let moved = |object: &Object| {
            let mut value = object.value();
            value["metadata"]["namespace"] = "prdo".into();
            Object::new(&value).unwrap()
        };
        let (app, live) = (automated(json!({"spec": {"destination": {"namespace": "prdo"}}})), maps("map", 3));
        for count in [1, 3] {
            let hold = hold_of(&app, &Vec::from_iter(live[..count].iter().map(moved)), &live[..count], 0);
            assert!(hold.unwrap().reason.contains("from the namespace prod to prdo"));
        }
        assert_eq!(hold_of(&app, &[moved(&live[0]), live[1].clone(), live[2].clone()], &live, 0), None);
    }

    #[test]
    fn a_set_that_would_empty_five_apps_is_held_back() {
        let set = Loss::from(&Key::new("argoproj.io", "ApplicationSet", "argocd", "all"));
        let of_app = |number: usize| Loss { app: Some(number.to_string()), ..Loss::default() };
        let held = |count| apps_of_sets(&Vec::from_iter((0..count).map(of_app).chain([set.clone()]))).is_some();
        assert_eq!([held(4), held(5)], [false, true]);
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
        AtStake::record(&mut app.metadata, first.losses.clone());
        assert_eq!(Hold::saved(&app), Some(first));
        let since = |dropped: Vec<Object>| hold(&app, 20, &dropped, 20).map(|hold| hold.since.unix());
        assert_eq!(
            [since(maps("drop", 2)), since(maps("drop", 6)), since(maps("other", 1))],
            [Some(10), Some(20), None]
        );
    }
}
