//! Pausing and resuming an app.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Principal, Result, Right, Service, Verb, refuse, syncing};
use crate::api::Application;
use crate::base::Time;
use crate::controller::journal::pauses;
use crate::manifest::annotation::{ASKED_BY, PAUSE, ROLLBACK};
use crate::sync::pause::Pause;
use crate::sync::rollback::Rollback;

const LONGEST_REASON: usize = 500;

impl Service {
    /// Stops automated syncs and heals, for `length` or until someone resumes. It takes the place of a pause that stands.
    pub async fn pause(
        &self,
        who: &Principal,
        app: &Application,
        reason: &str,
        length: Option<Duration>,
    ) -> Result<Application> {
        who.require(&self.engine, Right::App(Verb::Sync, app))?;
        self.replace_pause(who, app, Some(new_pause(reason, length, &who.name, Time::now())?)).await
    }

    /// Ends a pause, and a rollback that holds.
    pub async fn resume(&self, who: &Principal, app: &Application) -> Result<Application> {
        who.require(&self.engine, Right::App(Verb::Sync, app))?;
        self.replace_pause(who, app, None).await
    }

    async fn replace_pause(&self, who: &Principal, app: &Application, next: Option<Pause>) -> Result<Application> {
        let overtaken = Mutex::default();
        let patch_for = |fresh: &Application| {
            *overtaken.lock() = pauses::overtaken(fresh, next.as_ref(), &who.name);
            match &next {
                Some(pause) => Ok(json!({"metadata": {"annotations": {PAUSE: json!(pause).to_string()}}})),
                None => resume_patch(fresh, &who.name),
            }
        };
        let written = self.write(who, app, if next.is_some() { "pausing" } else { "resuming" }, patch_for).await?;
        for record in overtaken.into_inner() {
            self.journal().add(&written, record).await;
        }
        Ok(written)
    }
}

fn new_pause(reason: &str, length: Option<Duration>, user: &str, now: Time) -> Result<Pause> {
    if reason.chars().count() > LONGEST_REASON {
        return refuse(format!("the reason is longer than {LONGEST_REASON} characters"));
    }
    if length.is_some_and(|it| it.is_zero()) {
        return refuse("a pause must last at least a second; give no length for one without an end".into());
    }
    Ok(Pause { reason: reason.trim().into(), by: user.into(), at: now, until: length.map(|it| now.after(it)) })
}

/// An app that has neither a pause nor a rollback is left as it is.
fn resume_patch(app: &Application, user: &str) -> Result<Value> {
    syncing::check_not_skipped(app)?;
    let released = Rollback::holding(app).map(|it| json!(Rollback { is_released: true, ..it }).to_string());
    if released.is_none() && app.annotation(PAUSE).is_none() {
        return Ok(json!({}));
    }
    let rollback = released.as_deref().or(app.annotation(ROLLBACK));
    Ok(json!({"metadata": {"annotations": {PAUSE: null, ROLLBACK: rollback, ASKED_BY: user}}}))
}
