//! The pass of a controller that only observes: it compares and decides, and keeps the outcome to itself.

use std::sync::Arc;

use super::{Interrupt, Pass};
use crate::api::{Application, ConditionType};
use crate::sync::approval::AtStake;

fn verdict(app: &Application) -> String {
    let (sync, health) = (app.status.sync_status().unwrap_or_default(), app.status.health.status.unwrap_or_default());
    format!("{sync} and {health}")
}

fn report(app: &Application) -> String {
    let conditions = app.status.conditions.iter().map(|it| format!("; {}: {}", it.kind, it.message));
    let plan = if app.operation.is_some() { "; a sync would start" } else { "" };
    conditions.fold(verdict(app) + plan, |text, condition| text + &condition)
}

impl Pass<'_> {
    pub(super) async fn observe(&mut self) -> Result<(), Interrupt> {
        let is_busy = self.draft.app.operation.take().is_some();
        // The guard's hold is never saved here, so it is carried over by hand.
        let last = self.handle.observed.lock().clone();
        if let Some(last) = last.filter(|it| it.status.condition(ConditionType::PruneGuardWarning).is_some()) {
            AtStake::record(&mut self.draft.app.metadata, AtStake::of(&last.metadata).objects);
            let status = &mut self.draft.app.status;
            (status.conditions, status.resources) = (last.status.conditions.clone(), last.status.resources.clone());
        }
        if !self.controller.is_skipped(&self.draft.app) {
            let scope = self.scope().await?;
            if let (Some(comparison), Ok(scope), false) = (self.compare(&scope).await?, &scope, is_busy) {
                self.automate(scope, &comparison).await?;
                self.memory.fights = Default::default();
            }
        }
        self.keep_observation();
        Ok(())
    }

    pub(super) fn keep_observation(&mut self) {
        self.mask_draft();
        let seen = Arc::new(self.draft.app.clone());
        let last = self.handle.observed.lock().replace(seen.clone());
        if last.as_ref().is_none_or(|last| last.status != seen.status) {
            self.controller.apps.news.send_replace(());
        }
        if last.is_none_or(|last| report(&last) != report(&seen)) {
            tracing::info!(
                app = seen.name(),
                "observed {} (its status says {})",
                report(&seen),
                verdict(&self.draft.saved)
            );
        }
    }
}
