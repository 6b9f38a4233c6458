//! The one place that writes an Application. A pass edits a copy, and the difference is saved as a merge patch.

mod masking;

use std::sync::Arc;

use serde_json::json;

use super::scope::Scope;
use super::{Interrupt, Pass};
use crate::api::{Application, Operation, Phase};
use crate::base::Time;
use crate::cluster::{ApiError, Call};
use crate::controller::events::Event;
use crate::controller::registry::version;
use crate::controller::{applications, inputs};
use crate::manifest::patch::Patch;
use crate::sync::{operation, size};

const REBASES: usize = 10;

pub struct Draft {
    pub saved: Arc<Application>,
    pub app: Application,
    /// Published once what they tell of is saved.
    pub events: Vec<Event>,
}

impl Draft {
    pub fn new(saved: Arc<Application>) -> Self {
        Self { app: (*saved).clone(), saved, events: Vec::new() }
    }

    /// Carries an operation's progress, which cannot be worked out again, over to a newer copy of the app.
    /// `None` if there is none, or if someone has replaced the operation.
    fn rebased(&self, fresh: Arc<Application>) -> Option<Self> {
        let ours = self.app.status.operation_state.as_ref()?;
        let base = self.saved.status.operation_state.as_ref().filter(|base| *base != ours)?;
        let mut theirs = fresh.status.operation_state.clone()?;
        let terminating = std::mem::replace(&mut theirs.phase, base.phase) == Phase::Terminating;
        if !operation::is_running(&self.saved) || !operation::is_running(&fresh) || theirs != *base {
            return None;
        }
        let mut draft = Self { events: self.events.clone(), ..Self::new(fresh) };
        draft.app.operation.clone_from(&self.app.operation);
        draft.app.status.history.clone_from(&self.app.status.history);
        let state = draft.app.status.operation_state.insert(ours.clone());
        if terminating && !state.phase.is_finished() {
            state.phase = Phase::Terminating;
        }
        Some(draft)
    }
}

impl Pass<'_> {
    pub(super) fn begin(&mut self, requested: Operation) {
        if let Some(sync) = requested.sync.as_ref().filter(|_| requested.initiated_by.automated) {
            self.draft.events.push(Event::automated_start(sync.all_revisions()));
        }
        self.memory.attempt = None;
        self.memory.manifests.forget_others();
        operation::begin(&mut self.draft.app, requested, Time::now());
    }

    /// Whether someone else has changed the Application since this pass read or wrote it.
    pub(super) fn is_stale(&self) -> bool {
        self.handle.is_gone()
            || self.handle.app().metadata.resource_version != self.draft.saved.metadata.resource_version
    }

    /// Whether a cluster Secret has come, gone or changed since the scope was fixed.
    pub(super) fn has_moved(&self, scope: &Scope) -> bool {
        self.controller.settings().clusters != scope.settings.clusters
    }

    /// After `Ok`, the app in the cluster is the draft. A change by someone else ends the pass.
    pub(super) async fn save(&mut self) -> Result<(), Interrupt> {
        for rebases in 0..REBASES {
            match self.patch().await {
                Ok(()) if rebases == 0 => return Ok(()),
                Ok(()) => break,
                Err(error) if error.is_not_found() || error.is_conflict() => match self.reload().await? {
                    Some(rebased) => self.draft = rebased,
                    None => break,
                },
                Err(error) => return Err(error.during("saving the status").into()),
            }
        }
        Err(Interrupt::Stale)
    }

    async fn patch(&mut self) -> Result<(), ApiError> {
        self.mask_draft();
        let Draft { saved, app, events } = &mut self.draft;
        if *app != **saved {
            size::fit(app);
        }
        if *app == **saved {
            return Ok(());
        }
        let (old, new) = (&saved.status, &mut app.status);
        let has_ended = old.operation_state != new.operation_state
            && new.operation_state.as_ref().is_some_and(|it| it.phase.is_finished());
        if has_ended || (&old.sync, &old.health, &old.resources) != (&new.sync, &new.health, &new.resources) {
            new.reconciled_at = Some(Time::now());
        }
        let patch = Patch::between(&json!(saved), json!(app)).at_version(saved.metadata.resource_version.as_deref());
        let call =
            self.controller.cluster.client.patch(applications().path(app.namespace(), app.name()), patch).await?;
        let stored =
            self.controller.apps.update(self.handle, inputs::slim(self.controller.cluster.client.send(call).await?));
        let lists_generated = |app: &Application| app.status.resources.iter().any(|it| !it.generated_fields.is_empty());
        self.memory.omits_generated |= lists_generated(app) && !lists_generated(&stored);
        if let Some(state) = app.status.operation_state.as_ref().filter(|_| has_ended) {
            self.handle.counts.lock().note_finished(state);
        }
        for event in events.drain(..).chain(Event::changes(saved, &stored)) {
            self.controller.events.publish(&stored, event);
        }
        self.draft = Draft::new(stored);
        Ok(())
    }

    pub(super) async fn reload(&self) -> Result<Option<Draft>, ApiError> {
        let app = &self.draft.saved;
        let call = Call::get(applications().path(app.namespace(), app.name()));
        match self.controller.cluster.client.send::<Application>(call).await {
            Ok(fresh) if fresh.metadata.uid == app.metadata.uid && version(&fresh).is_before(version(app)) => {
                // The cluster was restored from a backup, so all that is remembered of the app is void.
                self.controller.apps.remove(&self.handle.instance);
                self.controller.apps.put(inputs::slim(fresh));
                Ok(None)
            }
            Ok(fresh) if fresh.metadata.uid == app.metadata.uid => {
                Ok(self.draft.rebased(self.controller.apps.update(self.handle, inputs::slim(fresh))))
            }
            Err(error) if !error.is_not_found() => Err(error),
            _ => {
                self.handle.retire();
                Ok(None)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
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
}
