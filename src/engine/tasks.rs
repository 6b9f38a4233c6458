//! What the plan of a sync has to ask the cluster.

use super::health_cache::Examination;
use super::scope::Scope;
use crate::api::{HealthStatus, OperationState, SyncPhase};
use crate::cluster::{ApiError, Kind, known};
use crate::diff::targets::Targets;
use crate::manifest::{Key, hook};
use crate::sync::options::{Options, SyncOption};
use crate::sync::plan::{self, Action, Task};
use crate::sync::prerequisites;
use crate::sync::progress::Progress;

/// Whether the destination namespace is missing. It is looked up once for an attempt.
#[derive(Default)]
pub struct NamespaceCheck(Option<bool>);

impl NamespaceCheck {
    /// The task that makes the destination namespace, if the sync needs one.
    pub async fn task(
        &mut self,
        scope: &Scope,
        state: &OperationState,
        targets: &Targets,
    ) -> Result<Option<Task>, ApiError> {
        let key = Key::new("", "Namespace", "", &scope.namespace);
        let is_asked =
            state.operation.sync.as_ref().is_some_and(|it| Options(&it.sync_options).has(SyncOption::CreateNamespace));
        if !is_asked
            || scope.namespace.is_empty()
            || targets.objects.iter().any(|it| *it.key() == key && !hook::is_skipped(it))
        {
            return Ok(None);
        }
        let managed = state.sync_result.as_ref().and_then(|it| it.managed_namespace_metadata.as_ref());
        let Some(object) = plan::namespace(&scope.namespace, managed) else { return Ok(None) };
        let has_run = state
            .results()
            .iter()
            .any(|row| row.sync_phase == Some(SyncPhase::PreSync) && row.key().with_namespace("") == key);
        if managed.is_none() && !has_run && !self.is_missing(scope, &key).await? {
            return Ok(None);
        }
        Ok(Some(Task { action: Action::CreateNamespace, slot: (SyncPhase::PreSync, 0), object, live: None }))
    }

    async fn is_missing(&mut self, scope: &Scope, key: &Key) -> Result<bool, ApiError> {
        if self.0.is_none() {
            self.0 = Some(scope.cluster.objects().get(&known::namespaces(), key).await?.is_none());
        }
        Ok(self.0 == Some(true))
    }
}

/// The applied objects that cannot become healthy until a later wave has run.
pub async fn unawaited(
    scope: &Scope,
    tasks: &[Task],
    progress: &Progress,
    examination: &Examination,
) -> Result<Vec<Key>, ApiError> {
    let last_slot = tasks.iter().map(|task| task.slot).max();
    let is_unwell =
        |task: &Task| examination.health.get(task.key()).is_some_and(|it| it.status != HealthStatus::Healthy);
    let holds_up = |it: &&Task| {
        it.action == Action::Apply && Some(it.slot) != last_slot && progress.is_running(it) && is_unwell(it)
    };
    let running: Vec<&Task> = tasks.iter().filter(holds_up).collect();
    if running.is_empty() {
        return Ok(Vec::new());
    }
    let mut keys: Vec<Key> = prerequisites::awaiting_later_waves(&running, tasks).into_iter().cloned().collect();
    let classes = Kind::known("storage.k8s.io", "v1", "StorageClass", "storageclasses", false);
    for task in running {
        let Some(class) = task.live.as_ref().and_then(prerequisites::class_of_unbound_claim) else { continue };
        match scope.cluster.objects().get(&classes, &class).await {
            Ok(Some(class)) if class.value()["volumeBindingMode"] == "WaitForFirstConsumer" => {
                keys.push(task.key().clone())
            }
            Err(error) if error.is_interruption() => return Err(error),
            _ => {}
        }
    }
    Ok(keys)
}
