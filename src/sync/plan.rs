//! The tasks of one sync, in order. The plan is made anew at every step, from what is live by then.

use std::collections::{BTreeSet, HashMap};

use serde_json::json;

use super::inventory::{Inventory, Role};
use super::options::{Options, SyncOption};
use crate::api::{NamespaceMetadata, ResourceResult, SyncPhase, SyncRequest};
use crate::diff::targets::Targets;
use crate::manifest::hook;
use crate::manifest::json::map_at;
use crate::manifest::{Gvk, Key, Object, annotation};

/// What a workload needs comes before it. Other kinds come last.
const KIND_ORDER: &str = "Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget \
    ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService";

/// What a task does with its object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Apply,
    Hook,
    Prune,
    /// Makes the destination namespace, which is no part of the app.
    CreateNamespace,
}

/// A phase and a wave. The wave is wide enough to lie beyond any that a manifest can state.
pub type Slot = (SyncPhase, i128);

/// One action of a sync on one object, in its phase and wave.
#[derive(Clone, Debug)]
pub struct Task {
    pub action: Action,
    pub slot: Slot,
    /// The manifest, or the live object for a prune.
    pub object: Object,
    pub live: Option<Object>,
}

impl Task {
    pub fn key(&self) -> &Key {
        self.object.key()
    }

    pub fn phase(&self) -> SyncPhase {
        self.slot.0
    }

    pub fn is_hook(&self) -> bool {
        self.action == Action::Hook
    }

    pub fn is_prune(&self) -> bool {
        self.action == Action::Prune
    }

    /// Whether it writes an app, or a set of them, that may take objects over.
    pub fn makes_heir(&self) -> bool {
        self.action == Action::Apply && (self.key().is_application() || self.key().is_set())
    }
}

/// The hooks that have results, as tasks, from the results and the live objects alone.
pub fn started_hooks(rows: &[ResourceResult], inventory: &Inventory) -> Vec<Task> {
    let task = |row: &ResourceResult| {
        let live = [row.key(), row.key().with_namespace("")].iter().find_map(|key| inventory.live.get(key)).cloned();
        let api_version = Gvk::new(&row.group, &row.version, &row.kind).api_version();
        let outline = json!({"apiVersion": api_version, "kind": row.kind, "metadata": {"namespace": row.namespace, "name": row.name}});
        let object = live.clone().or_else(|| Object::new(&outline).ok())?;
        Some(Task { action: Action::Hook, slot: (row.hook_type?, 0), object, live })
    };
    rows.iter().filter(|row| row.hook_type.is_some()).filter_map(task).collect()
}

/// The manifest of a namespace that `CreateNamespace=true` makes.
pub fn namespace(name: &str, managed: Option<&NamespaceMetadata>) -> Option<Object> {
    let mut value =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": managed.map_or(json!({}), |it| json!(it))});
    map_at(&mut value, &["metadata"]).insert("name".into(), name.into());
    if managed.is_some() {
        let annotations = map_at(&mut value, &["metadata", "annotations"]);
        annotations.entry(annotation::SYNC_OPTIONS).or_insert("ServerSideApply=true".into());
    }
    Object::new(&value).ok()
}

/// `namespace` is the task that makes the destination, if one is needed.
pub fn tasks(
    request: &SyncRequest,
    targets: &Targets,
    inventory: &Inventory,
    hooks: &[(SyncPhase, Object)],
    namespace: Option<Task>,
) -> Vec<Task> {
    let task = |action, phase, object: &Object| Task {
        action,
        slot: (phase, hook::wave(object).into()),
        object: object.clone(),
        live: inventory.live.get(object.key()).cloned(),
    };
    let mut tasks: Vec<Task> = hooks.iter().map(|(phase, hook)| task(Action::Hook, *phase, hook)).collect();
    let selects = request.selector();
    for entry in inventory.entries.iter().filter(|entry| selects(entry.key())) {
        match entry.role {
            Role::Declared => tasks.push(task(Action::Apply, SyncPhase::Sync, &entry.object)),
            Role::Extraneous => tasks.push(task(Action::Prune, SyncPhase::Sync, &entry.object)),
            Role::Skipped | Role::Hook | Role::Borrowed => {}
        }
    }
    tasks.extend(namespace);
    order_prunes(&mut tasks, Options(&request.sync_options));
    let ranks: HashMap<&str, usize> = KIND_ORDER.split_whitespace().zip(0..).collect();
    let rank = |kind: &str| ranks.get(kind).copied().unwrap_or(usize::MAX);
    tasks.sort_by_cached_key(|task| (task.slot, rank(task.key().kind()), task.key().name().to_owned()));
    let namespace_of =
        |key: &Key| (!key.namespace().is_empty()).then(|| Key::new("", "Namespace", "", key.namespace()));
    let tasks = pull_ahead(tasks, namespace_of);
    pull_ahead(tasks, |key| targets.definition(key).map(|it| it.crd.clone()))
}

/// What was made last goes first: the waves of the prunes are mirrored among themselves.
/// None comes before an app that may take its object over.
fn order_prunes(tasks: &mut [Task], options: Options) {
    let waves: BTreeSet<i128> = tasks.iter().filter(|task| task.is_prune()).map(|task| task.slot.1).collect();
    let mirror: HashMap<i128, i128> = waves.iter().copied().zip(waves.iter().rev().copied()).collect();
    let highest = tasks.iter().filter(|task| task.phase() == SyncPhase::Sync).map(|task| task.slot.1).max();
    let last_heir = tasks.iter().filter(|task| task.makes_heir()).map(|task| task.slot.1).max();
    let delay = last_heir.zip(waves.first()).map_or(0, |(heir, first)| (heir - first).max(0));
    for task in tasks.iter_mut().filter(|task| task.is_prune()) {
        let goes_last = options.has_for(&task.object, SyncOption::PruneLast);
        task.slot.1 = delay + if goes_last { highest.unwrap_or(0).max(0) + 1 } else { mirror[&task.slot.1] };
    }
}

/// Moves what a task `needs` directly ahead of the first task that needs it, and into its slot.
fn pull_ahead(tasks: Vec<Task>, needs: impl Fn(&Key) -> Option<Key>) -> Vec<Task> {
    let mut providers = HashMap::new();
    for (at, task) in tasks.iter().enumerate() {
        if !task.is_prune() && (task.key().is_namespace() || task.key().is_crd()) {
            providers.entry(task.key().clone()).or_insert(at);
        }
    }
    if providers.is_empty() {
        return tasks;
    }
    let mut waiting: Vec<Option<Task>> = tasks.into_iter().map(Some).collect();
    let mut ordered = Vec::with_capacity(waiting.len());
    for at in 0..waiting.len() {
        let Some(task) = waiting[at].take() else { continue };
        let provider = needs(task.key()).filter(|_| !task.is_prune()).and_then(|key| providers.get(&key));
        ordered
            .extend(provider.and_then(|at| waiting[*at].take()).map(|provider| Task { slot: task.slot, ..provider }));
        ordered.push(task);
    }
    ordered
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::api::{Operation, OperationState, SyncResult};
    use crate::base::Time;
    use crate::manifest::sample::object;
    use crate::sync::hooks::runs;
    use crate::sync::sample::inventory;

    pub fn state(request: SyncRequest) -> OperationState {
        OperationState {
            operation: Operation { sync: Some(request), ..Operation::default() },
            started_at: Time::from_unix(1_700_000_000),
            sync_result: Some(SyncResult { revision: "1A2B3C4D5E".into(), ..SyncResult::default() }),
            ..OperationState::default()
        }
    }

    pub fn plan(request: &SyncRequest, manifests: &[Object], live: &[Object]) -> Vec<Task> {
        let targets = Targets { objects: manifests.to_vec(), ..Targets::default() };
        tasks(request, &targets, &inventory(manifests, live), &runs(&targets, &state(request.clone())), None)
    }

    fn order(manifests: &[Object], live: &[Object]) -> Vec<(String, i128)> {
        plan(&SyncRequest::default(), manifests, live).iter().map(|it| (it.key().name().into(), it.slot.1)).collect()
    }

    fn in_wave(name: &str, wave: i64) -> Object {
        object("ConfigMap", name, &[("sync-wave", &wave.to_string())])
    }

    fn pairs(expected: &[(&str, i128)]) -> Vec<(String, i128)> {
        expected.iter().map(|(name, wave)| ((*name).into(), *wave)).collect()
    }

    #[test]
    fn the_order_is_phase_wave_kind_name() {
        let manifests = [
            object("ConfigMap", "post", &[("hook", "PostSync"), ("sync-wave", "-9")]),
            in_wave("ten", 10),
            in_wave("two", 2),
            object("Widget", "a", &[]),
            object("Service", "b", &[]),
            object("Secret", "z", &[]),
            object("Secret", "y", &[]),
            object("ConfigMap", "pre", &[("hook", "PreSync"), ("sync-wave", "20")]),
        ];
        let names: Vec<_> = order(&manifests, &[]).into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["pre", "y", "z", "b", "a", "two", "ten", "post"]);
    }

    #[test]
    fn prune_waves_are_mirrored_and_prune_last_follows_the_widest_wave() {
        let live = [in_wave("a", -1), in_wave("b", 2), in_wave("c", 7)];
        assert_eq!(order(&[], &live), pairs(&[("c", -1), ("b", 2), ("a", 7)]));
        let last = object("ConfigMap", "a", &[("sync-options", "PruneLast=true")]);
        let widest = i128::from(i64::MAX);
        assert_eq!(order(&[in_wave("z", i64::MAX)], &[last]), pairs(&[("z", widest), ("a", widest + 1)]));
    }

    #[test]
    fn a_namespace_moves_ahead_of_the_first_object_in_it() {
        let manifests =
            [object("Namespace", "prod", &[("sync-wave", "2")]), object("Job", "migrate", &[("hook", "PreSync")])];
        let tasks = plan(&SyncRequest::default(), &manifests, &[]);
        assert_eq!((tasks[0].key().name(), tasks[0].slot), ("prod", (SyncPhase::PreSync, 0)));
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn the_order_does_not_depend_on_the_files_and_slots_never_go_back(
            parts in prop::collection::vec((0..4usize, -3..3i64, 0..4usize, any::<bool>()), 0..25),
        ) {
            let (mut manifests, mut live) = (vec![object("Namespace", "prod", &[("sync-wave", "1")])], Vec::new());
            for (number, (kind, wave, hook, declared)) in parts.into_iter().enumerate() {
                let (kind, wave) = (["Secret", "Service", "Job", "Widget"][kind], wave.to_string());
                let mut annotations = vec![("sync-wave", wave.as_str())];
                annotations.extend(["PreSync", "PostSync"].get(hook).map(|phase| ("hook", *phase)));
                if declared { &mut manifests } else { &mut live }.push(object(kind, &format!("n{number}"), &annotations));
            }
            let tasks = plan(&SyncRequest::default(), &manifests, &live);
            prop_assert!(tasks.is_sorted_by_key(|task| task.slot));
            let first_write = tasks.iter().find(|task| !task.is_prune());
            prop_assert!(first_write.is_some_and(|task| task.key().is_namespace()));
            let pruned: Vec<i64> = tasks.iter().filter(|it| it.is_prune()).map(|it| hook::wave(&it.object)).collect();
            prop_assert!(pruned.iter().rev().is_sorted());
            let forwards = order(&manifests, &live);
            manifests.reverse();
            prop_assert_eq!(order(&manifests, &live), forwards);
        }
    }
}
