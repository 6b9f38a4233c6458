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
use crate::sync::step;

/// The tasks of one wave.
pub struct Wave<'a> {
    pub prunes: &'a [Task],
    /// Left of earlier runs of hooks.
    pub stale: Vec<Object>,
    pub applies: &'a [Task],
    /// The newest revision, which may declare a prune's object again.
    pub newest: Option<&'a Comparison>,
    /// The render may lack objects because an API is down.
    pub is_doubtful: bool,
}

/// Carries out one wave, and keeps what came of it.
pub struct WaveRun<'a> {
    executor: Executor<'a>,
    step: &'a mut Step,
    caches: &'a mut Caches,
    /// The tasks that are left without a result.
    pending: Vec<&'a Task>,
    /// The tasks whose kinds have no CRD yet.
    unserved: Vec<&'a Task>,
    failed: bool,
    /// Something was written or deleted.
    pub has_moved: bool,
    /// All went well, and an operator has a custom resource to look at.
    pub wrote_custom: bool,
}

impl<'a> WaveRun<'a> {
    pub fn new(executor: Executor<'a>, step: &'a mut Step, caches: &'a mut Caches) -> Self {
        let (pending, unserved) = (Vec::new(), Vec::new());
        Self { executor, step, caches, pending, unserved, failed: false, has_moved: false, wrote_custom: false }
    }

    pub async fn run(&mut self, wave: Wave<'a>) -> Result<(), Stop> {
        let rows_before = self.step.progress.rows().len();
        let result = self.perform(wave).await;
        self.has_moved |= self.step.progress.rows().len() > rows_before;
        self.wrote_custom &= result.is_ok() && !self.failed && self.pending.is_empty();
        result?;
        if self.failed {
            // A task with no result would be run again at once.
            for task in &self.unserved {
                self.step.progress.record(task, ResultCode::SyncFailed, scope::unserved(&task.object.gvk()));
            }
            return Ok(());
        }
        match step::waiting(Wait::Deletion, &self.pending) {
            Some(message) => Err(Stop::Wait(message.to_string(), Requeue::after(Duration::from_secs(1)))),
            None => attempt::await_crds(&self.unserved),
        }
    }

    async fn perform(&mut self, wave: Wave<'a>) -> Result<(), ApiError> {
        let outcomes = self.prune(&wave).await?;
        self.record(wave.prunes, outcomes)?;
        if self.failed || !self.pending.is_empty() {
            return Ok(());
        }
        // A hook that may not go is applied in place.
        let removed = self.executor.remove_hooks(wave.stale, self.step.options().propagation(), None).await;
        self.has_moved = removed != Ok(false);
        if removed? { Ok(()) } else { self.apply(wave.applies).await }
    }

    /// An interruption is no result, but does not cost the others theirs.
    fn record(&mut self, tasks: &'a [Task], outcomes: Vec<TaskResult>) -> Result<(), ApiError> {
        let mut interruption = Ok(());
        for (task, outcome) in tasks.iter().zip(outcomes) {
            match outcome {
                Ok(Some((code, message))) => self.step.progress.record(task, code, message),
                Ok(None) => self.pending.push(task),
                Err(error) if error.is_interruption() => interruption = Err(error),
                Err(error) => {
                    let (name, message) = (task.key().name(), error.to_string());
                    let is_named = message.contains(&format!("\"{name}\"")) || message.contains(&format!("/{name}"));
                    let message = if is_named { message } else { format!("{}: {message}", task.key().describe()) };
                    self.step.progress.record(task, ResultCode::SyncFailed, message);
                    self.failed = true;
                }
            }
        }
        interruption
    }

    /// The gate's permit for the prunes, or why all of them are skipped.
    async fn permit(&mut self, is_doubtful: bool) -> Result<Result<Permit, String>, ApiError> {
        let Self { executor: Executor { scope, app, .. }, step, caches, .. } = self;
        if !step.request.prune {
            return Ok(Err(Reason::RequiresPruning.into()));
        }
        caches.claims.mark_fresh(scope, app, &mut step.inventory, Children::Live).await;
        if is_doubtful {
            return Ok(Err(DOUBTFUL.into()));
        }
        if step.automated && !app.spec.automated().is_some_and(|policy| policy.prune) {
            return Ok(Err("ignored (automated pruning was switched off)".into()));
        }
        prunes::permit(scope, app, (step.options(), step.automated), &step.inventory, &mut caches.held).await.map(Ok)
    }

    async fn prune(&mut self, wave: &Wave<'_>) -> Result<Vec<TaskResult>, ApiError> {
        let (executor, prunes) = (self.executor, wave.prunes);
        if prunes.is_empty() || (self.step.request.prune && prunes::awaits_a_set(executor.scope, &self.step.inventory))
        {
            return Ok(prunes.iter().map(|_| Ok(None)).collect());
        }
        let permit = &self.permit(wave.is_doubtful).await?;
        let (step, comparison) = (&*self.step, wave.newest);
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
                        let is_gone = executor.delete_own(&task.object, permit).await?;
                        if is_gone {
                            step.writes.note(Some(&task.object), None);
                        }
                        is_gone
                    }
                    (None, Ok(_)) => return skipped(&Reason::HeldBack.to_string()),
                };
                Ok(is_gone.then(|| (ResultCode::Pruned, "pruned".to_owned())))
            }
        };
        Ok(executor.scope.connection.each(prunes.len(), prune).await)
    }

    /// Objects of one kind are written together, and the kinds one after another.
    async fn apply(&mut self, applies: &'a [Task]) -> Result<(), ApiError> {
        let executor @ Executor { scope, app, .. } = self.executor;
        let rows = app.status.resources.iter();
        let differing: HashSet<Key> =
            rows.filter(|row| row.status == Some(SyncStatus::OutOfSync)).map(|row| row.key()).collect();
        for run in applies.chunk_by(|a, b| a.key().is(b.key().group(), b.key().kind())) {
            let (step, caches, discovery) = (&*self.step, &*self.caches, &scope.cluster.discovery);
            if step.automated
                && step.targets.definition(run[0].key()).is_none()
                && scope.lacks_crd(&run[0].object).await?
            {
                self.unserved.extend(run);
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
            self.record(run, outcomes)?;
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
