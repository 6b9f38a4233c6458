//! Carries out one wave: its prunes, the removal of old hooks, and its applies.

use std::collections::HashSet;
use std::time::Duration;

use super::attempt::{self, Step};
use super::executor::Executor;
use super::executor::write::{self, Applier, TaskResult};
use super::flow::Stop;
use crate::api::{Phase, Reason, ResultCode, SyncStatus, Wait};
use crate::cluster::ApiError;
use crate::engine::claims::Children;
use crate::engine::compare::Comparison;
use crate::engine::prunes::{self, DOUBTFUL};
use crate::engine::requeue::Requeue;
use crate::engine::scope;
use crate::engine::snapshot::Caches;
use crate::manifest::{Key, Object};
use crate::sync::gate::Permit;
use crate::sync::inventory::Role;
use crate::sync::plan::Task;
use crate::sync::progress::Progress;
use crate::sync::step;

/// The tasks of a wave that are left without a result, or that failed.
#[derive(Default)]
struct Remainder<'a> {
    pending: Vec<&'a Task>,
    /// Their kinds have no CRD yet.
    unserved: Vec<&'a Task>,
    failed: bool,
}

impl<'a> Remainder<'a> {
    /// An interruption is no result, but does not cost the others theirs.
    fn record(
        &mut self,
        progress: &mut Progress,
        tasks: &'a [Task],
        outcomes: Vec<TaskResult>,
    ) -> Result<(), ApiError> {
        let mut interruption = Ok(());
        for (task, outcome) in tasks.iter().zip(outcomes) {
            match outcome {
                Ok(Some((code, message))) => progress.record(task, code, message),
                Ok(None) => self.pending.push(task),
                Err(error) if error.is_interruption() => interruption = Err(error),
                Err(error) => {
                    let (name, message) = (task.key().name(), error.to_string());
                    let is_named = message.contains(&format!("\"{name}\"")) || message.contains(&format!("/{name}"));
                    let message = if is_named { message } else { format!("{}: {message}", task.key().describe()) };
                    progress.record(task, ResultCode::SyncFailed, message);
                    self.failed = true;
                }
            }
        }
        interruption
    }
}

/// The tasks of one wave, and what came of them.
#[derive(Default)]
pub struct Wave<'a> {
    pub prunes: &'a [Task],
    /// Left of earlier runs of hooks.
    pub stale: Vec<Object>,
    pub applies: &'a [Task],
    /// The newest revision, which may declare a prune's object again.
    pub newest: Option<&'a Comparison>,
    /// The render may lack objects because an API is down.
    pub is_doubtful: bool,
    /// Something was written or deleted.
    pub has_moved: bool,
    /// All went well, and an operator has a custom resource to look at.
    pub wrote_custom: bool,
}

impl<'a> Wave<'a> {
    pub async fn run(&mut self, executor: Executor<'_>, step: &mut Step, caches: &mut Caches) -> Result<(), Stop> {
        let (rows_before, mut left) = (step.progress.rows().len(), Remainder::default());
        let result = self.perform(executor, step, caches, &mut left).await;
        self.has_moved |= step.progress.rows().len() > rows_before;
        self.wrote_custom &= result.is_ok() && !left.failed && left.pending.is_empty();
        result?;
        if left.failed {
            // A task with no result would be run again at once.
            for task in left.unserved {
                step.progress.record(task, ResultCode::SyncFailed, scope::unserved(&task.object.gvk()));
            }
            return Ok(());
        }
        match step::waiting(Wait::Deletion, &left.pending) {
            Some(message) => Err(Stop::Wait(message.to_string(), Requeue::after(Duration::from_secs(1)))),
            None => attempt::await_crds(&left.unserved),
        }
    }

    async fn perform(
        &mut self,
        executor: Executor<'_>,
        step: &mut Step,
        caches: &mut Caches,
        left: &mut Remainder<'a>,
    ) -> Result<(), ApiError> {
        let outcomes = self.prune(executor, step, caches).await?;
        left.record(&mut step.progress, self.prunes, outcomes)?;
        if left.failed || !left.pending.is_empty() {
            return Ok(());
        }
        // A hook that may not go is applied in place.
        let removed = executor.remove_hooks(std::mem::take(&mut self.stale), step.options().propagation(), None).await;
        self.has_moved = removed != Ok(false);
        if removed? { Ok(()) } else { self.apply(executor, step, caches, left).await }
    }

    /// The gate's permit for the prunes, or why all of them are skipped.
    async fn permit(
        &self,
        executor: Executor<'_>,
        step: &mut Step,
        caches: &mut Caches,
    ) -> Result<Result<Permit, String>, ApiError> {
        let Executor { scope, app, .. } = executor;
        if !step.request.prune {
            return Ok(Err(Reason::RequiresPruning.into()));
        }
        caches.claims.mark_fresh(scope, app, &mut step.inventory, Children::Live).await;
        if self.is_doubtful {
            return Ok(Err(DOUBTFUL.into()));
        }
        if step.automated && !app.spec.automated().is_some_and(|policy| policy.prune) {
            return Ok(Err("ignored (automated pruning was switched off)".into()));
        }
        prunes::permit(scope, app, (step.options(), step.automated), &step.inventory, &mut caches.held).await.map(Ok)
    }

    async fn prune(
        &self,
        executor: Executor<'_>,
        step: &mut Step,
        caches: &mut Caches,
    ) -> Result<Vec<TaskResult>, ApiError> {
        if self.prunes.is_empty() || (step.request.prune && prunes::awaits_a_set(executor.scope, &step.inventory)) {
            return Ok(self.prunes.iter().map(|_| Ok(None)).collect());
        }
        let permit = &self.permit(executor, step, caches).await?;
        let (step, prunes, comparison) = (&*step, self.prunes, self.newest);
        let is_back = |key: &Key| {
            step.automated
                && comparison.and_then(|it| it.inventory.entry(key)).is_some_and(|it| it.role == Role::Declared)
        };
        let prune = |at: usize| {
            let task = &prunes[at];
            let reason = prunes::reason_to_spare(&step.request, &step.inventory, task)
                .or_else(|| is_back(task.key()).then(|| "ignored (a newer revision declares it)".into()));
            async move {
                let skipped = |reason: &str| Ok(Some((ResultCode::PruneSkipped, reason.to_owned())));
                let is_gone = match (reason, permit) {
                    (Some(reason), _) => return skipped(&reason),
                    (None, Err(reason)) => return skipped(reason),
                    (None, Ok(_)) if task.object.is_deleting() => true,
                    (None, Ok(permit)) if permit.covers(&task.object) => {
                        executor.delete_own(&task.object, permit).await?
                    }
                    (None, Ok(_)) => return skipped(&Reason::HeldBack.to_string()),
                };
                Ok(is_gone.then(|| (ResultCode::Pruned, "pruned".to_owned())))
            }
        };
        Ok(executor.scope.connection.each(prunes.len(), prune).await)
    }

    /// Objects of one kind are written together, and the kinds one after another.
    async fn apply(
        &mut self,
        executor: Executor<'_>,
        step: &mut Step,
        caches: &Caches,
        left: &mut Remainder<'a>,
    ) -> Result<(), ApiError> {
        let (Executor { scope, app, .. }, discovery) = (executor, &executor.scope.cluster.discovery);
        let rows = app.status.resources.iter();
        let differing: HashSet<Key> =
            rows.filter(|row| row.status == Some(SyncStatus::OutOfSync)).map(|row| row.key()).collect();
        for run in self.applies.chunk_by(|a, b| a.key().is(b.key().group(), b.key().kind())) {
            if step.automated
                && step.targets.definition(run[0].key()).is_none()
                && scope.lacks_crd(&run[0].object).await?
            {
                left.unserved.extend(run);
                continue;
            }
            let applier = Applier { executor, judge: caches.judge(scope, app), step };
            let mut outcomes: Vec<TaskResult> = run.iter().map(|task| write::done(task.key(), "unchanged")).collect();
            // In a large app, what has changed should not wait for all that has not.
            let mut order: Vec<usize> =
                (0..run.len()).filter(|at| !step.can_skip(&run[*at], &caches.verdicts)).collect();
            order.sort_by_key(|at| !differing.contains(run[*at].key()));
            let written = scope.connection.each(order.len(), |turn| Box::pin(applier.write(&run[order[turn]]))).await;
            order.iter().zip(written).for_each(|(at, outcome)| outcomes[*at] = outcome);
            left.record(&mut step.progress, run, outcomes)?;
            let kind = discovery.find(&run[0].object.gvk()).await.ok().flatten();
            self.wrote_custom |= !order.is_empty() && kind.is_some_and(|kind| discovery.definition(&kind).is_some());
        }
        Ok(())
    }
}

/// A dry run: every task gets the result that it would most likely have.
pub fn simulate(step: &mut Step) {
    for task in &step.tasks {
        let (code, message) = match (task.is_prune(), &task.live) {
            (true, _) => prunes::reason_to_spare(&step.request, &step.inventory, task)
                .map_or((ResultCode::Pruned, "pruned".into()), |why| (ResultCode::PruneSkipped, why)),
            (false, live) => {
                (ResultCode::Synced, write::message(task.key(), if live.is_some() { "configured" } else { "created" }))
            }
        };
        step.progress.record(task, code, format!("{message} (dry run)"));
        step.progress.update(task, Phase::Succeeded, "");
    }
}
