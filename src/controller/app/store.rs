//! The one place that writes an Application. The difference of a draft is saved as one patch.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::draft::Draft;
use super::flow::Interrupt;
use super::{masking, notices};
use crate::api::{Application, ConditionType};
use crate::base::Time;
use crate::base::mask::Masker;
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call};
use crate::controller::context::Context;
use crate::controller::events::AppEvent;
use crate::engine::registry::{self, Handle, version};
use crate::manifest::patch::Patch;
use crate::sync::approval::AtStake;
use crate::sync::size;

const REBASES: usize = 10;

/// Reads and saves one app. For a controller that only observes, saving is keeping the draft in memory.
pub struct AppStore {
    pub context: Arc<Context>,
    pub handle: Arc<Handle>,
    /// The installed CRD drops `generatedFields` from a status.
    omits_generated: AtomicBool,
}

impl AppStore {
    pub fn new(context: Arc<Context>, handle: Arc<Handle>) -> Self {
        Self { context, handle, omits_generated: AtomicBool::new(false) }
    }

    pub fn lists_generated(&self) -> bool {
        !self.omits_generated.load(Ordering::Relaxed)
    }

    pub fn masker(&self, draft: &Draft) -> Masker {
        self.context.engine.masker(&draft.app, draft.renders.clone())
    }

    /// Whether someone else has changed the Application since the draft was read or saved.
    pub fn is_stale(&self, draft: &Draft) -> bool {
        self.handle.is_gone() || self.handle.app().metadata.resource_version != draft.saved.metadata.resource_version
    }

    /// An observer's hold is never saved in the cluster, so it is carried over from the last observation.
    pub fn restore_observed_hold(&self, draft: &mut Draft) {
        let last = self.handle.observed.lock().clone();
        if let Some(last) = last.filter(|it| it.status.condition(ConditionType::PruneGuardWarning).is_some()) {
            AtStake::record(&mut draft.app.metadata, AtStake::of(&last.metadata).objects);
            let status = &mut draft.app.status;
            (status.conditions, status.resources) = (last.status.conditions.clone(), last.status.resources.clone());
        }
    }

    fn keep_observation(&self, draft: &mut Draft) {
        masking::mask_draft(draft, |draft| self.masker(draft));
        let seen = Arc::new(draft.app.clone());
        let last = self.handle.observed.lock().replace(seen.clone());
        if last.as_ref().is_none_or(|last| last.status != seen.status) {
            self.context.engine.apps.news.send_replace(());
        }
        if last.is_none_or(|last| describe(&last) != describe(&seen)) {
            let saved = verdict(&draft.saved);
            tracing::info!(app = seen.name(), "observed {} (its status says {saved})", describe(&seen));
        }
    }

    /// After `Ok`, the app in the cluster is the draft. A change by someone else ends the pass.
    pub async fn save(&self, draft: &mut Draft) -> Result<(), Interrupt> {
        if self.context.config.observe {
            self.keep_observation(draft);
            return Ok(());
        }
        for rebases in 0..REBASES {
            match self.patch(draft).await {
                Ok(()) if rebases == 0 => return Ok(()),
                Ok(()) => break,
                Err(error) if error.is_not_found() || error.is_conflict() => match self.reload(draft).await? {
                    Some(rebased) => *draft = rebased,
                    None => break,
                },
                Err(error) => return Err(error.during("saving the status").into()),
            }
        }
        Err(Interrupt::Stale)
    }

    async fn patch(&self, draft: &mut Draft) -> Result<(), ApiError> {
        masking::mask_draft(draft, |draft| self.masker(draft));
        let Draft { saved, app, events, renders } = draft;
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
        let call = self.context.writer.patch(applications().path(app.namespace(), app.name()), patch).await?;
        let _saving = self.context.saves.read().await;
        let stored =
            self.context.engine.apps.update(&self.handle, registry::slim(self.context.writer.send(call).await?));
        let lists_generated = |app: &Application| app.status.resources.iter().any(|it| !it.generated_fields.is_empty());
        self.omits_generated.fetch_or(lists_generated(app) && !lists_generated(&stored), Ordering::Relaxed);
        if let Some(state) = app.status.operation_state.as_ref().filter(|_| has_ended) {
            self.handle.counts.lock().note_finished(state);
        }
        for event in events.drain(..).chain(AppEvent::changes(saved, &stored)) {
            self.context.events.publish(&stored, event);
        }
        notices::records(saved, &stored).into_iter().for_each(|record| self.context.journal.record(&stored, record));
        *draft = Draft { renders: std::mem::take(renders), ..Draft::new(stored) };
        Ok(())
    }

    pub async fn reload(&self, draft: &Draft) -> Result<Option<Draft>, ApiError> {
        let app = &draft.saved;
        let call = Call::get(applications().path(app.namespace(), app.name()));
        match self.context.engine.client().send::<Application>(call).await {
            Ok(fresh) if fresh.metadata.uid == app.metadata.uid && version(&fresh).is_before(version(app)) => {
                // The cluster was restored from a backup, so all that is remembered of the app is void.
                self.context.engine.apps.remove(&self.handle.instance);
                self.context.engine.apps.put(registry::slim(fresh));
                Ok(None)
            }
            Ok(fresh) if fresh.metadata.uid == app.metadata.uid => {
                Ok(draft.rebased(self.context.engine.apps.update(&self.handle, registry::slim(fresh))))
            }
            Err(error) if !error.is_not_found() => Err(error),
            _ => {
                self.handle.retire();
                Ok(None)
            }
        }
    }
}

fn verdict(app: &Application) -> String {
    format!("{} and {}", app.status.sync_status().unwrap_or_default(), app.status.health.status.unwrap_or_default())
}

fn describe(app: &Application) -> String {
    let conditions = app.status.conditions.iter().map(|it| format!("; {}: {}", it.kind, it.message));
    let plan = if app.operation.is_some() { "; a sync would start" } else { "" };
    conditions.fold(verdict(app) + plan, |text, condition| text + &condition)
}
