//! The one pipeline from a render to manifests that are paired with live objects. Comparisons, previews and the steps of
//! a sync all start from it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use super::claims::Claims;
use super::connection::Connection;
use super::consequences::FactsCache;
use super::generated::{self, InputChange};
use super::health_cache::{Examination, HealthCache};
use super::manifests::{Manifests, Unrendered};
use super::namesakes::Namesakes;
use super::registry::Handle;
use super::scope::Scope;
use super::verdicts::{Basis, Judge, Verdicts};
use crate::api::{Application, Condition, ConditionType, OperationState, Reason, SyncPhase};
use crate::base::fingerprint;
use crate::cluster::{ApiError, Interest, Kind};
use crate::diff::targets::{Placement, Targets};
use crate::manifest::{Gvk, Key, Object};
use crate::script::ScriptError;
use crate::source::Rendered;
use crate::sync::inventory::Inventory;
use crate::sync::{hooks, lint, size};

/// What one app's comparisons remember of each other. It only spares them work.
#[derive(Default)]
pub struct Caches {
    pub manifests: Manifests,
    pub targets: TargetCache,
    pub verdicts: Verdicts,
    pub basis: Basis,
    pub health: HealthCache,
    pub claims: Claims,
    /// What the prunes that the guard holds would take.
    pub held: FactsCache,
    input_change: InputChange,
    /// A digest of the app's jq expressions, once they are known to compile.
    sound_expressions: u64,
}

/// The targets of the newest revision, of the one being synced, and of the one deployed.
#[derive(Default)]
pub struct TargetCache(Vec<((u64, u64), Arc<Targets>)>);

/// A reader of the live cache. The app is woken when anything that it last read changes.
pub struct LiveView {
    pub interest: Interest,
    /// All that a sync has seen, if the app has generated values. An object that it recreates keeps them.
    seen: BTreeMap<Key, Object>,
    pub namesakes: Namesakes,
}

/// Manifests and live objects at one moment.
pub struct Snapshot {
    pub rendered: Rendered,
    pub targets: Arc<Targets>,
    /// The runs of hooks, if it was taken for a sync.
    pub hooks: Vec<(SyncPhase, Object)>,
    pub inventory: Inventory,
    pub examination: Examination,
    /// The warning about objects that are left out, because they belong to another installation.
    pub foreign: Option<Condition>,
}

/// Why manifests and live objects could not be paired.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Interrupt(ApiError),
    #[error("{}", Unrendered::Pending)]
    Unrendered,
    /// The cluster refused a read, and no watch will tell when that ends.
    #[error("{}", .0.message)]
    Unreadable(Condition),
    #[error("{}", .0.message)]
    Error(Condition),
}

impl Failure {
    pub fn comparison(message: impl Into<String>) -> Self {
        Self::Error(Condition::new(ConditionType::ComparisonError, message.into()))
    }
}

impl From<ApiError> for Failure {
    fn from(error: ApiError) -> Self {
        if error.is_interruption() {
            return Self::Interrupt(error);
        }
        let reason = Reason::NoLiveState { error: &error.to_string() };
        Self::Unreadable(Condition::new(ConditionType::ComparisonError, reason))
    }
}

impl From<Unrendered> for Failure {
    fn from(why: Unrendered) -> Self {
        match why {
            Unrendered::Pending => Self::Unrendered,
            Unrendered::Failed(error) => Self::comparison(Reason::NoTargetState { error: &error.to_string() }),
        }
    }
}

impl Caches {
    pub fn judge<'a>(&'a self, scope: &'a Scope, app: &'a Application) -> Judge<'a> {
        Judge { scope, app, verdicts: &self.verdicts, basis: &self.basis }
    }

    /// Forgets what was learnt of all other manifests.
    pub fn keep_only(&mut self, targets: &Arc<Targets>) {
        self.targets.0.retain(|(_, known)| known.digest == targets.digest);
        self.verdicts.keep_only(&targets.objects);
    }
}

impl TargetCache {
    pub async fn get(&mut self, scope: &Scope, rendered: &Rendered) -> Result<Arc<Targets>, ApiError> {
        let mut scopes = BTreeMap::new();
        for gvk in included(scope, distinct(rendered.objects.iter().map(kind_of))) {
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
}

impl LiveView {
    pub fn new(connection: &Connection, handle: &Handle) -> Self {
        let interest = Interest::new(connection.cluster.clone(), &handle.instance, handle.wake.clone());
        Self { interest, seen: BTreeMap::new(), namesakes: Namesakes::default() }
    }

    /// Pairs `targets` with the live objects at their keys, and with what the app tracks in any kind known for it.
    pub async fn read(&mut self, scope: &Scope, app: &Application, targets: &[Object]) -> Result<Inventory, ApiError> {
        let mut keys: BTreeMap<Gvk, HashSet<Key>> = BTreeMap::new();
        for run in targets.chunk_by(|a, b| kind_of(a) == kind_of(b)) {
            keys.entry(run[0].gvk()).or_default().extend(run.iter().map(|it| it.key().clone()));
        }
        let others = included(scope, known_kinds(scope, app));
        self.interest.depend_on(keys.keys().chain(&others).map(|gvk| gvk.group.clone()).collect());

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
        Ok(pair(scope, targets, self.interest.read(wanted, &scope.settings.tracking).await?))
    }

    /// With a running `sync`, its hooks are named and paired too.
    pub async fn snapshot(
        &mut self,
        scope: &Scope,
        app: &Application,
        rendered: Rendered,
        sync: Option<&OperationState>,
        caches: &mut Caches,
    ) -> Result<Snapshot, Failure> {
        check_expressions(scope, app, &mut caches.sound_expressions).await?;
        let runs = |targets: &Targets| sync.map(|state| hooks::runs(targets, state)).unwrap_or_default();
        let manifests = |targets: &Targets| {
            Vec::from_iter(targets.objects.iter().cloned().chain(runs(targets).into_iter().map(|(_, hook)| hook)))
        };
        let mut targets = caches.targets.get(scope, &rendered).await?;
        let mut inventory = self.read(scope, app, &manifests(&targets)).await?;
        if generated::are_kept(app, &targets) {
            let inputs_changed = targets.generated.iter().any(|it| it.restarts_pods())
                && caches.input_change.has_changed(scope, app, &mut caches.manifests, &rendered).await?;
            if sync.is_some() {
                self.seen.extend(inventory.live.clone());
            }
            let live = if sync.is_some() { &self.seen } else { &inventory.live };
            targets = generated::keep(scope, app, &targets, live, inputs_changed);
            inventory = pair(scope, &manifests(&targets), inventory.live);
        }
        let foreign = self.namesakes.set_aside(scope, app, &mut inventory).await?;
        if let Some(excess) = size::excess(app, &inventory) {
            return Err(Failure::comparison(excess));
        }
        let examination = caches.health.examine(&mut inventory, &scope.settings, &scope.engine.scripts).await;
        caches.basis.targets = targets.clone();
        Ok(Snapshot { rendered, hooks: runs(&targets), targets, inventory, examination, foreign })
    }
}

/// An expression that does not compile would ignore nothing, and let a sync overwrite what it was to protect.
async fn check_expressions(scope: &Scope, app: &Application, sound: &mut u64) -> Result<(), Failure> {
    let rules = &app.spec.ignore_differences;
    let expressions: Vec<&String> = rules.iter().flat_map(|rule| &rule.jq_path_expressions).collect();
    let digest = fingerprint(&expressions);
    if *sound == digest {
        return Ok(());
    }
    for expression in expressions {
        match scope.engine.scripts.check_jq(expression).await {
            Ok(()) => {}
            Err(ScriptError::Unavailable(why)) => return Err(Failure::Interrupt(ApiError::Unreachable(why))),
            Err(error) => {
                let what = format!("the jq expression {expression:?} in ignoreDifferences");
                let message = format!("Failed to compare desired state to live state: {what}: {error}");
                return Err(Failure::comparison(message));
            }
        }
    }
    *sound = digest;
    Ok(())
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
    let written = written.map(|row| [&*row.group, &row.version, &row.kind]);
    distinct(app.status.resources.iter().map(|row| [&*row.group, &row.version, &row.kind]).chain(written))
}

fn kind_of(object: &Object) -> [&str; 3] {
    [object.key().group(), object.version(), object.key().kind()]
}

/// Objects of a kind mostly come in runs, and thousands of them cost one copy of its names.
fn distinct<'a>(kinds: impl Iterator<Item = [&'a str; 3]>) -> BTreeSet<Gvk> {
    let mut last = None;
    let firsts = kinds.filter(|it| last.replace(*it) != Some(*it));
    firsts.map(|[group, version, kind]| Gvk::new(group, version, kind)).collect()
}

/// Pairs `targets` with live objects that have been read.
fn pair(scope: &Scope, targets: &[Object], live: BTreeMap<Key, Object>) -> Inventory {
    Inventory::new(targets, live, &scope.instance, &scope.settings.tracking, |key| scope.check(key).is_ok())
}
