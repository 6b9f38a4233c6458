//! Pausing and resuming an app.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Result, refuse, syncing};
use crate::api::Application;
use crate::base::Time;
use crate::manifest::annotation::{ASKED_BY, PAUSE, ROLLBACK};
use crate::sync::pause::Pause;
use crate::sync::rollback::Rollback;

const LONGEST_REASON: usize = 500;

pub fn new_pause(reason: &str, length: Option<Duration>, user: &str, now: Time) -> Result<Pause> {
    if reason.chars().count() > LONGEST_REASON {
        return refuse(format!("the reason is longer than {LONGEST_REASON} characters"));
    }
    if length.is_some_and(|it| it.is_zero()) {
        return refuse("a pause must last at least a second; give no length for one without an end".into());
    }
    Ok(Pause { reason: reason.trim().into(), by: user.into(), at: now, until: length.map(|it| now.after(it)) })
}

/// Sets the pause, or with `None` ends it and the rollback. An app that has neither is left as it is.
pub fn patch(app: &Application, next: Option<&Pause>, user: &str) -> Result<Value> {
    if let Some(pause) = next {
        return Ok(json!({"metadata": {"annotations": {PAUSE: json!(pause).to_string()}}}));
    }
    syncing::check_not_skipped(app)?;
    let released = Rollback::holding(app).map(|it| json!(Rollback { is_released: true, ..it }).to_string());
    if released.is_none() && app.annotation(PAUSE).is_none() {
        return Ok(json!({}));
    }
    let rollback = released.as_deref().or(app.annotation(ROLLBACK));
    Ok(json!({"metadata": {"annotations": {PAUSE: null, ROLLBACK: rollback, ASKED_BY: user}}}))
}
