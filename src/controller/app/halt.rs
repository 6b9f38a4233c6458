//! Ending an operation early: on request, on a timeout, or because something newer takes over.

use std::time::Duration;

use serde_json::Value;

use super::compare::Comparison;
use super::draft::Draft;
use super::prepare::Step;
use super::scope::{Scope, Scoped};
use super::{Interrupt, Memory, Pass, remover, view};
use crate::api::Reason;
use crate::api::{HealthStatus, Phase};
use crate::base::Time;
use crate::cluster::{ApiError, Call, known};
use crate::controller::Controller;
use crate::controller::registry::Handle;
use crate::health;
use crate::manifest::{Key, Object, json};
use crate::sync::options::Options;
use crate::sync::progress::Progress;
use crate::sync::{operation, plan, step};

/// Pods are not watched, so one that may get stuck is looked at this often.
const POD_CHECK: Duration = Duration::from_secs(3);

impl Pass<'_> {
    /// It needs no manifests, so that a sync can be stopped while Git is down.
    pub(super) async fn terminate(&mut self, scope: &Scoped, cause: &str, is_replaced: bool) -> Result<(), Interrupt> {
        let stopped = match scope {
            Ok(scope) => self.stop_hooks(scope, is_replaced).await,
            Err(_) => Ok(()),
        };
        let (phase, message) = match stopped {
            Ok(()) => (Phase::Failed, Reason::Terminated { cause }.into()),
            Err(error) if error.is_interruption() => return Err(error.into()),
            Err(error) => (Phase::Error, Reason::TerminationFailed { cause, error: &error.to_string() }.into()),
        };
        operation::end(&mut self.draft.app, phase, message, Time::now());
        self.note_end();
        Ok(())
    }

    async fn stop_hooks(&mut self, scope: &Scope, is_replaced: bool) -> Result<(), ApiError> {
        let kinds = self.known_kinds();
        let mut interest = super::interest(&scope.connection, self.handle);
        let mut inventory = view::inventory(&mut interest, scope, &[], kinds).await?;
        let examination = self.memory.vitals.examine(&mut inventory, &scope.settings, &self.controller.scripts).await;
        let state = self.state().clone();
        let mut progress = Progress::new(state.results(), &scope.namespace);
        let tasks = plan::started_hooks(state.results(), &inventory);
        let doomed = step::terminate(&tasks, &mut progress, &examination.health, is_replaced);
        self.keep_progress(&progress);

        let origin = operation::origin(&state);
        let options = state.operation.sync.map(|sync| sync.sync_options).unwrap_or_default();
        let user = scope.user(&self.draft.app).unwrap_or_default();
        let remover = scope.remover(user.as_deref());
        self.remove_hooks(remover, doomed, Options(&options).propagation(), Some(&origin)).await?;
        remover.release_all(&remover::held_hooks(&inventory)).await
    }

    /// For a sync that takes no steps, as in a closed window, so that its results may be out of date.
    pub(super) fn has_running_hook(&mut self, comparison: Option<&Comparison>) -> bool {
        let has_ended = |key: &Key| {
            let health = comparison.and_then(|it| it.inventory.entry(key)?.health.as_ref());
            health.is_some_and(|it| matches!(it.status, HealthStatus::Healthy | HealthStatus::Degraded))
        };
        let mut hooks = self.state().results().iter().filter(|row| row.hook_type.is_some());
        hooks.any(|row| row.hook_phase == Some(Phase::Running) && !has_ended(&row.key()))
    }

    /// Whether a hook is running that may yet finish. One whose pod cannot start will not.
    pub(super) async fn has_working_hook(&mut self, scope: &Scope, step: &Step) -> Result<bool, ApiError> {
        for task in step.tasks.iter().filter(|task| task.is_hook() && step.progress.is_running(task)) {
            if let Some(live) = &task.live
                && !is_stuck(scope, live).await?
            {
                self.memory.wake_in(POD_CHECK);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

async fn is_stuck(scope: &Scope, hook: &Object) -> Result<bool, ApiError> {
    let key = hook.key();
    if !key.is("batch", "Job") {
        return Ok(key.is("", "Pod") && health::is_stuck_pod(&hook.value()));
    }
    let pods = known::pods().collection(key.namespace());
    let call = Call::get(pods).param("labelSelector", &format!("controller-uid={}", hook.uid()));
    let list: Value = scope.cluster.client.send(call).await?;
    Ok(json::items(&list, "/items").iter().any(health::is_stuck_pod))
}

/// An app with no finalizer can vanish in the middle of a sync. Nobody else would let its hooks go.
pub async fn abandon(controller: &Controller, handle: &Handle, mut memory: Memory) {
    let app = handle.app();
    if !operation::is_running(&app) || controller.apps.handle(&handle.instance).is_some() {
        return;
    }
    let mut pass = Pass { controller, handle, memory: &mut memory, draft: Draft::new(app) };
    let Ok(Ok(scope)) = pass.scope().await else { return };
    let kinds = pass.known_kinds();
    if let Ok(inventory) = view::inventory(&mut pass.memory.interest, &scope, &[], kinds).await {
        let _ = pass.release_leftover_hooks(&scope, &inventory).await;
    }
}
