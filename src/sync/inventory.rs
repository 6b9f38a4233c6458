//! Pairs an app's manifests with its live objects, and sums up how they stand.

use std::collections::{BTreeMap, HashSet};

use super::options::{self, Options, Removal};
use crate::api::{Condition, ConditionType, HealthReport, HealthStatus, ResourceStatus, SyncStatus};
use crate::diff::compare::Difference;
use crate::diff::tracking;
use crate::health::{self, Health};
use crate::manifest::annotation::IGNORE_HEALTHCHECK;
use crate::manifest::{Key, Object, hook};
use crate::settings::Tracking;

/// What an object is to its app.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// The source declares it.
    Declared,
    /// The source declares it, and asks that it be left alone.
    Skipped,
    /// A hook that has run.
    Hook,
    /// The app's own, and no longer declared.
    Extraneous,
    /// It carries marks that were copied from one of the app's objects.
    Borrowed,
}

/// One object of an app: declared, live, or both.
#[derive(Clone, Debug)]
pub struct Entry {
    pub role: Role,
    /// The manifest if there is one, else the live object.
    pub object: Object,
    pub live: Option<Object>,
    /// The project forbids it.
    pub forbidden: bool,
    /// The live object differs from the manifest.
    pub modified: bool,
    pub differences: Vec<Difference>,
    pub health: Option<Health>,
    /// Another app that declares it.
    pub claimed_by: Option<String>,
}

/// An app's manifests, paired with its live objects.
#[derive(Default)]
pub struct Inventory {
    /// Sorted by key.
    pub entries: Vec<Entry>,
    /// The manifests that are hooks.
    pub hooks: Vec<Object>,
    /// All that was read, whether or not it has an entry.
    pub live: BTreeMap<Key, Object>,
}

pub fn report(Health { status, message }: Health) -> HealthReport {
    HealthReport { status: Some(status), message, last_transition_time: None }
}

impl Entry {
    pub fn key(&self) -> &Key {
        self.object.key()
    }

    pub fn status(&self) -> Option<SyncStatus> {
        match self.role {
            Role::Skipped | Role::Hook | Role::Borrowed => None,
            Role::Declared if self.forbidden => Some(SyncStatus::Unknown),
            Role::Declared if self.live.is_some() && !self.modified => Some(SyncStatus::Synced),
            Role::Declared | Role::Extraneous => Some(SyncStatus::OutOfSync),
        }
    }

    pub fn is_out_of_sync(&self) -> bool {
        self.status().is_some_and(|status| status != SyncStatus::Synced)
    }

    /// Whether a sync that prunes would send a delete for it.
    pub fn is_prunable(&self, options: Options) -> bool {
        self.role == Role::Extraneous
            && self.claimed_by.is_none()
            && !self.object.is_deleting()
            && options.prune(&self.object) != Removal::Forbidden
    }

    fn needs_confirmation(&self, options: Options) -> bool {
        let asks = |it: &Object| [options.prune(it), options.delete(it)].contains(&Removal::OnApproval);
        asks(&self.object) || self.live.as_ref().is_some_and(asks)
    }

    pub fn row(&self, options: Options) -> ResourceStatus {
        let key = self.key();
        let missing =
            (self.role == Role::Declared && self.live.is_none()).then(|| Health::new(HealthStatus::Missing, ""));
        ResourceStatus {
            group: key.group().into(),
            version: self.object.version().into(),
            kind: key.kind().into(),
            namespace: key.namespace().into(),
            name: key.name().into(),
            status: self.status(),
            health: self.health.clone().or(missing).map(report),
            hook: self.role == Role::Hook,
            sync_wave: hook::wave(&self.object),
            requires_pruning: matches!(self.role, Role::Extraneous | Role::Hook),
            requires_deletion_confirmation: self.needs_confirmation(options),
            generated_fields: Vec::new(),
        }
    }
}

impl Inventory {
    pub fn new(
        targets: &[Object],
        mut live: BTreeMap<Key, Object>,
        instance: &str,
        tracking: &Tracking,
        permits: impl Fn(&Key) -> bool,
    ) -> Self {
        live.retain(|key, _| permits(key));
        let entry = |role, object: &Object, live: Option<&Object>| Entry {
            role,
            object: object.clone(),
            live: live.cloned(),
            forbidden: live.is_none() && !permits(object.key()),
            modified: false,
            differences: Vec::new(),
            health: None,
            claimed_by: None,
        };
        let (hooks, plain): (Vec<Object>, Vec<Object>) = targets.iter().cloned().partition(hook::is_hook);
        let role = |target| if hook::is_skipped(target) { Role::Skipped } else { Role::Declared };
        let paired: Vec<Option<&Object>> = plain.iter().map(|it| live.get(it.key())).collect();
        let mut entries: Vec<Entry> = plain.iter().zip(&paired).map(|(it, live)| entry(role(it), it, *live)).collect();

        // Some objects are served by two API groups. They count once, under their manifest's.
        let taken: HashSet<&str> = paired.into_iter().flatten().map(Object::uid).collect();
        let hook_keys: HashSet<&Key> = hooks.iter().map(Object::key).collect();
        for object in live.values().filter(|it| !taken.contains(it.uid())) {
            if tracking::manager_of(object, tracking) != Some(instance) {
                continue;
            }
            let role = match object {
                _ if tracking::is_borrowed(object, tracking) => Role::Borrowed,
                _ if hook::is_hook(object) || hook_keys.contains(object.key()) => Role::Hook,
                _ if hook::is_skipped(object) => Role::Skipped,
                _ => Role::Extraneous,
            };
            entries.push(entry(role, object, Some(object)));
        }
        entries.sort_by(|a, b| a.key().cmp(b.key()));
        Self { entries, hooks, live }
    }

    pub fn entry(&self, key: &Key) -> Option<&Entry> {
        self.entries.get(self.entries.binary_search_by(|entry| entry.key().cmp(key)).ok()?)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.role == role)
    }

    pub fn is_synced(&self) -> bool {
        let is_tolerated = |it: &Entry| it.role == Role::Extraneous && options::ignores_extraneous(&it.object);
        self.entries.iter().all(|entry| !entry.is_out_of_sync() || is_tolerated(entry))
    }

    /// Whether the source declares nothing, and there is something to prune.
    pub fn is_emptied(&self) -> bool {
        self.with_role(Role::Declared).next().is_none() && self.with_role(Role::Extraneous).next().is_some()
    }

    /// `own_key` is the Application's: one that manages itself must not wait for itself.
    pub fn health(&self, own_key: &Key) -> HealthStatus {
        let counted = || self.entries.iter().filter(|it| !matches!(it.role, Role::Hook | Role::Skipped));
        if counted().next().is_some() && counted().all(|entry| entry.live.is_none()) {
            return HealthStatus::Missing;
        }
        health::worst(counted().filter_map(|entry| {
            let (live, status) = (entry.live.as_ref()?, entry.health.as_ref()?.status);
            let is_undecided_child =
                live.key().is_application() && matches!(status, HealthStatus::Missing | HealthStatus::Unknown);
            let ignored = live.key() == own_key || live.annotation(IGNORE_HEALTHCHECK) == Some("true");
            (!ignored && !is_undecided_child).then_some(status)
        }))
    }

    /// One warning for each declared object that another app tracks.
    pub fn shared(&self, instance: &str, qualified_name: &str, tracking: &Tracking) -> Vec<Condition> {
        let warn = |entry: &Entry| {
            let other = tracking::app_of(entry.live.as_ref()?, tracking).filter(|other| *other != instance)?;
            let (kind, name, other) = (entry.key().kind(), entry.key().name(), other.replacen('_', "/", 1));
            let message = format!("{kind}/{name} is part of applications {qualified_name} and {other}");
            Some(Condition::new(ConditionType::SharedResourceWarning, message))
        };
        self.with_role(Role::Declared).filter_map(warn).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};
    use crate::sync::sample::{inventory, tracked};

    fn map(name: &str, annotations: &[(&str, &str)]) -> Object {
        object("ConfigMap", name, annotations)
    }

    #[test]
    fn only_the_apps_own_undeclared_objects_are_extraneous() {
        let live = [
            tracked(&map("kept", &[])),
            tracked(&map("old", &[])),
            tracked(&map("hook", &[("hook", "PreSync")])),
            tracked(&map("frozen", &[("hook", "Skip")])),
            patched(&tracked(&map("kept", &[])), json!({"metadata": {"name": "copy", "uid": "2"}})),
            patched(&tracked(&map("owned", &[])), json!({"metadata": {"ownerReferences": [{"name": "x"}]}})),
            patched(&map("foreign", &[]), json!({"metadata": {"uid": "3"}})),
            tracked(&object("Secret", "forbidden", &[])),
        ];
        let live = live.iter().map(|it| (it.key().clone(), it.clone())).collect();
        let found = Inventory::new(&[map("kept", &[])], live, "web", &Tracking::default(), |key| !key.is_secret());
        let roles: Vec<_> = found.entries.iter().map(|it| (it.key().name(), it.role)).collect();
        let expected = [
            ("copy", Role::Borrowed),
            ("frozen", Role::Skipped),
            ("hook", Role::Hook),
            ("kept", Role::Declared),
            ("old", Role::Extraneous),
        ];
        assert_eq!(roles, expected);
    }

    #[test]
    fn hooks_and_tolerated_leftovers_keep_the_app_synced() {
        let tolerated = map("generated", &[("compare-options", "IgnoreExtraneous")]);
        assert!(inventory(&[map("later", &[("hook", "PostSync")])], &[tolerated]).is_synced());
        assert!(!inventory(&[], &[map("old", &[])]).is_synced());
        assert!(!inventory(&[map("new", &[])], &[]).is_synced());
    }

    #[test]
    fn the_app_is_missing_only_when_nothing_of_it_is_live() {
        let (a, b, own) = (map("a", &[]), map("b", &[]), Key::new("argoproj.io", "Application", "argocd", "web"));
        assert_eq!(inventory(&[a.clone(), b.clone()], &[]).health(&own), HealthStatus::Missing);
        let mut half = inventory(&[a.clone(), b], &[a]);
        assert_eq!(half.health(&own), HealthStatus::Healthy);
        half.entries[0].health = Some(Health::new(HealthStatus::Degraded, ""));
        assert_eq!(half.health(&own), HealthStatus::Degraded);
        assert_eq!(inventory(&[], &[]).health(&own), HealthStatus::Healthy);
    }
}
