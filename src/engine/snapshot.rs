//! The one pipeline from a render to manifests that are paired with live objects. Comparisons, previews and the steps of
//! a sync all start from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::claims::Claims;
use super::connection::Connection;
use super::consequences::FactsCache;
use super::generated::{self, InputChange};
use super::health_cache::{Examination, HealthCache};
use super::manifests::{Manifests, Unrendered};
use super::registry::Handle;
use super::scope::Scope;
use super::verdicts::{Basis, Judge, Verdicts};
use super::view::{self, TargetCache};
use crate::api::{Application, Condition, ConditionType, OperationState, Reason, SyncPhase};
use crate::base::fingerprint;
use crate::cluster::{ApiError, Interest};
use crate::diff::targets::Targets;
use crate::manifest::{Key, Object};
use crate::script::ScriptError;
use crate::source::Rendered;
use crate::sync::inventory::Inventory;
use crate::sync::{hooks, size};

/// What one app's comparisons remember of each other. It only spares them work.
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

/// A reader of the live cache. The app is woken when anything that it last read changes.
pub struct LiveView {
    pub interest: Interest,
    /// All that a sync has seen, if the app has generated values. An object that it recreates keeps them.
    seen: BTreeMap<Key, Object>,
}

/// Manifests and live objects at one moment.
pub struct Snapshot {
    pub rendered: Rendered,
    pub targets: Arc<Targets>,
    /// The runs of hooks, if it was taken for a sync.
    pub hooks: Vec<(SyncPhase, Object)>,
    pub inventory: Inventory,
    pub examination: Examination,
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
    pub fn new(manifests: Manifests) -> Self {
        Self {
            manifests,
            targets: TargetCache::default(),
            verdicts: Verdicts::default(),
            basis: Basis::default(),
            health: HealthCache::default(),
            claims: Claims::default(),
            held: FactsCache::default(),
            input_change: InputChange::default(),
            sound_expressions: 0,
        }
    }

    pub fn judge<'a>(&'a self, scope: &'a Scope, app: &'a Application) -> Judge<'a> {
        Judge { scope, app, verdicts: &self.verdicts, basis: &self.basis }
    }

    /// Forgets what was learnt of all other manifests.
    pub fn keep_only(&mut self, targets: &Arc<Targets>) {
        self.targets.keep_only(targets);
        self.verdicts.keep_only(&targets.objects);
    }
}

impl LiveView {
    pub fn new(connection: &Connection, handle: &Handle) -> Self {
        let interest = Interest::new(connection.cluster.clone(), &handle.instance, handle.wake.clone());
        Self { interest, seen: BTreeMap::new() }
    }

    /// The live objects at the keys of `objects`, and all others that the app tracks.
    pub async fn read(&mut self, scope: &Scope, app: &Application, objects: &[Object]) -> Result<Inventory, ApiError> {
        view::inventory(&mut self.interest, scope, app, objects).await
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
            inventory = view::pair(scope, &manifests(&targets), inventory.live);
        }
        if let Some(excess) = size::excess(app, &inventory) {
            return Err(Failure::comparison(excess));
        }
        let examination = caches.health.examine(&mut inventory, &scope.settings, &scope.engine.scripts).await;
        caches.basis.targets = targets.clone();
        Ok(Snapshot { rendered, hooks: runs(&targets), targets, inventory, examination })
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
