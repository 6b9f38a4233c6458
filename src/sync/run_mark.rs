//! The annotation that tells which attempt of which sync ran a hook.

use std::fmt;

use crate::api::{OperationState, SyncPhase};
use crate::manifest::Object;
use crate::manifest::annotation::HOOK_RUN;

/// Tells one attempt at a sync from all others of the app.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AttemptId {
    /// When the operation began, in Unix seconds.
    pub started: i64,
    pub retry: i64,
}

/// The value of a sync hook's run annotation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunMark {
    pub attempt: AttemptId,
    pub phase: SyncPhase,
}

impl AttemptId {
    pub fn of(state: &OperationState) -> Self {
        Self { started: state.started_at.unix(), retry: state.retry_count }
    }

    pub fn mark(self, phase: SyncPhase) -> RunMark {
        RunMark { attempt: self, phase }
    }
}

impl RunMark {
    /// `None` unless a sync ran this hook.
    pub fn of(hook: &Object) -> Option<Self> {
        let (attempt, phase) = hook.annotation(HOOK_RUN)?.rsplit_once('-')?;
        let (started, retry) = attempt.split_once('-')?;
        Some(AttemptId { started: started.parse().ok()?, retry: retry.parse().ok()? }.mark(SyncPhase::parse(phase)?))
    }
}

impl fmt::Display for RunMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}-{}", self.attempt.started, self.attempt.retry, self.phase)
    }
}
