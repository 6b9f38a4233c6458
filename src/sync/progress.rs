//! The result rows of an operation, which are all that it remembers between steps.

use std::collections::HashMap;

use super::plan::Task;
use super::summary;
use crate::api::{Phase, ResourceResult, ResultCode, SyncPhase};
use crate::manifest::Key;

/// An operation's result rows, indexed by task.
pub struct Progress {
    rows: Vec<ResourceResult>,
    index: HashMap<(Key, SyncPhase), usize>,
    /// Cluster-scoped objects are listed under it.
    destination: String,
}

impl Progress {
    pub fn new(rows: &[ResourceResult], destination: &str) -> Self {
        let index = rows.iter().enumerate().map(|(at, row)| ((row.key(), row.sync_phase.unwrap_or_default()), at));
        Self { rows: rows.to_vec(), index: index.collect(), destination: destination.into() }
    }

    pub fn rows(&self) -> &[ResourceResult] {
        &self.rows
    }

    fn position(&self, task: &Task) -> Option<usize> {
        let at = |key: Key| self.index.get(&(key, task.phase())).copied();
        let listed = || task.key().namespace().is_empty().then(|| task.key().with_namespace(&self.destination));
        at(task.key().clone()).or_else(|| at(listed()?))
    }

    pub fn row(&self, task: &Task) -> Option<&ResourceResult> {
        self.rows.get(self.position(task)?)
    }

    /// `None` until the task starts.
    pub fn phase(&self, task: &Task) -> Option<Phase> {
        self.row(task).map(|row| row.hook_phase.unwrap_or(Phase::Failed))
    }

    pub fn code(&self, task: &Task) -> Option<ResultCode> {
        self.row(task)?.status
    }

    pub fn is_pending(&self, task: &Task) -> bool {
        self.row(task).is_none()
    }

    pub fn is_running(&self, task: &Task) -> bool {
        self.phase(task) == Some(Phase::Running)
    }

    /// Notes how a task went when it was carried out.
    pub fn record(&mut self, task: &Task, code: ResultCode, message: impl Into<String>) {
        let key = task.key();
        let row = ResourceResult {
            group: key.group().into(),
            version: task.object.version().into(),
            kind: key.kind().into(),
            namespace: if key.namespace().is_empty() { &self.destination } else { key.namespace() }.into(),
            name: key.name().into(),
            status: Some(code),
            message: message.into(),
            hook_type: task.is_hook().then_some(task.phase()),
            hook_phase: Some(match code {
                ResultCode::Synced => Phase::Running,
                ResultCode::SyncFailed => Phase::Failed,
                ResultCode::Pruned | ResultCode::PruneSkipped => Phase::Succeeded,
            }),
            sync_phase: Some(task.phase()),
            images: summary::images(&task.object),
        };
        match self.position(task) {
            Some(at) => self.rows[at] = row,
            None => {
                self.index.insert((row.key(), task.phase()), self.rows.len());
                self.rows.push(row);
            }
        }
    }

    /// Notes what became of a task that has started. An empty message keeps the old one.
    pub fn update(&mut self, task: &Task, phase: Phase, message: &str) {
        let Some(row) = self.position(task).and_then(|at| self.rows.get_mut(at)) else { return };
        row.hook_phase = Some(phase);
        if !message.is_empty() {
            row.message = message.into();
        }
    }
}

pub fn has_failed(row: &ResourceResult) -> bool {
    row.status == Some(ResultCode::SyncFailed) || row.hook_phase.is_some_and(Phase::is_failure)
}
