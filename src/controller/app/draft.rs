//! The copy of an Application that a pass edits.

use std::sync::Arc;

use crate::api::{Application, OperationState, Phase};
use crate::controller::events::AppEvent;
use crate::manifest::annotation::ROLLBACK;
use crate::settings::Clusters;
use crate::source::Rendered;
use crate::sync::approval::Receipt;
use crate::sync::progress::Progress;
use crate::sync::{operation, questions};

/// An app as it was saved, and as it is to be.
pub struct Draft {
    pub saved: Arc<Application>,
    pub app: Application,
    /// Published once what they tell of is saved.
    pub events: Vec<AppEvent>,
    /// What the pass has compared or synced. Their secrets are masked in its messages.
    pub renders: Vec<Rendered>,
}

impl Draft {
    pub fn new(saved: Arc<Application>) -> Self {
        Self { app: (*saved).clone(), saved, events: Vec::new(), renders: Vec::new() }
    }

    /// Of the running operation.
    pub fn state(&mut self) -> &mut OperationState {
        self.app.status.operation_state.get_or_insert_default()
    }

    pub fn keep_progress(&mut self, progress: &Progress) {
        if let Some(result) = self.state().sync_result.as_mut().filter(|it| it.resources != progress.rows()) {
            result.resources = progress.rows().to_vec();
        }
    }

    /// Binds an approval that has appeared to what the status asks about, and forgets one that is spent.
    pub fn settle_approval(&mut self) {
        let questions = questions::standing(&self.app);
        Receipt::settle(&mut self.app.metadata, &questions);
    }

    /// What a running sync did on another cluster does not count on the one at `server`.
    pub fn start_over_if_moved(&mut self, clusters: &Clusters, server: &str) {
        let compared = self.app.status.sync.as_ref().and_then(|sync| sync.compared_to.as_ref());
        let has_moved =
            compared.is_some_and(|it| clusters.resolve(&it.destination).is_ok_and(|it| it.server != server));
        if has_moved
            && operation::is_running(&self.app)
            && let Some(result) = &mut self.state().sync_result
        {
            result.resources.clear();
        }
    }

    /// Carries an operation's progress, which cannot be worked out again, over to a newer copy of the app.
    /// `None` if there is none, or if someone has replaced the operation.
    pub fn rebased(&self, fresh: Arc<Application>) -> Option<Self> {
        let ours = self.app.status.operation_state.as_ref()?;
        let base = self.saved.status.operation_state.as_ref().filter(|base| *base != ours)?;
        let mut theirs = fresh.status.operation_state.clone()?;
        let terminating = std::mem::replace(&mut theirs.phase, base.phase) == Phase::Terminating;
        if !operation::is_running(&self.saved) || !operation::is_running(&fresh) || theirs != *base {
            return None;
        }
        let mut draft = Self { events: self.events.clone(), renders: self.renders.clone(), ..Self::new(fresh) };
        draft.app.operation.clone_from(&self.app.operation);
        // A rollback that has just begun must not be parted from its hold.
        if draft.saved.annotation(ROLLBACK) == self.saved.annotation(ROLLBACK) {
            draft.app.annotate(ROLLBACK, self.app.annotation(ROLLBACK).map(Into::into));
        }
        draft.app.status.history.clone_from(&self.app.status.history);
        let state = draft.app.status.operation_state.insert(ours.clone());
        if terminating && !state.phase.is_finished() {
            state.phase = Phase::Terminating;
        }
        Some(draft)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use serde_json::Value;

    use super::*;
    use crate::base::Time;
    use crate::sync::sample::app;

    fn running(state: Value) -> Arc<Application> {
        let mut all = json!({"operation": {"sync": {}}, "phase": "Running", "startedAt": Time::from_unix(1)});
        json_patch::merge(&mut all, &state);
        Arc::new(app(json!({"operation": {"sync": {}}, "status": {"operationState": all}})))
    }

    fn rebased_on(fresh: Value) -> Option<(Phase, String)> {
        let mut draft = Draft::new(running(json!({})));
        draft.app = (*running(json!({"message": "further"}))).clone();
        let state = draft.rebased(running(fresh))?.app.status.operation_state?;
        Some((state.phase, state.message))
    }

    #[test]
    fn progress_survives_an_edit_but_never_undoes_a_termination_or_a_new_operation() {
        assert_eq!(rebased_on(json!({})), Some((Phase::Running, "further".into())));
        assert_eq!(rebased_on(json!({"phase": "Terminating"})), Some((Phase::Terminating, "further".into())));
        assert_eq!(rebased_on(json!({"startedAt": Time::from_unix(2)})), None);
        assert_eq!(rebased_on(json!({"phase": "Failed"})), None);
    }

    #[test]
    fn a_rollback_that_has_just_begun_keeps_its_hold() {
        let mut draft = Draft::new(running(json!({})));
        draft.app = (*running(json!({"startedAt": Time::from_unix(2)}))).clone();
        draft.app.annotate(ROLLBACK, Some("{}".into()));
        assert_eq!(draft.rebased(running(json!({}))).unwrap().app.annotation(ROLLBACK), Some("{}"));
    }
}
