//! What people ask of an app.

use axum::Json;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::TryFutureExt;
use serde::Deserialize;

use super::access::Viewer;
use super::reads::App;
use super::{Refusal, Shared};
use crate::api::Application;
use crate::explain::preview::SyncIntent;
use crate::service::{self, Access, Principal, ServiceError, SyncMode};
use crate::sync::gate::Loss;

type Outcome = Result<StatusCode, Refusal>;

/// Turns away someone who may only read, before their request's path and body are looked at.
pub struct MayAct;

impl FromRequestParts<Shared> for MayAct {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self, Refusal> {
        parts.extensions.get::<Viewer>().ok_or_else(Refusal::not_signed_in)?.who.authorize(Access::Act)?;
        Ok(Self)
    }
}

/// The body of a refresh.
#[derive(Deserialize)]
pub struct Refresh {
    #[serde(default)]
    hard: bool,
}

/// The body of an approval.
#[derive(Deserialize)]
pub struct Approval {
    shown: Vec<Loss>,
}

/// The body of a sync. Unknown fields are refused, so that a misspelt `dryRun` cannot start a real sync.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct SyncBody {
    #[serde(rename = "wish")]
    intent: SyncIntent,
    dry_run: bool,
    /// The deletions that the person has seen.
    shown: Vec<Loss>,
}

pub async fn refresh(_: MayAct, App(dashboard, app, who): App, Json(it): Json<Refresh>) -> Outcome {
    dashboard.service.refresh(&who, &app, it.hard).await?;
    Ok(logged(&who, "a refresh", &app))
}

pub async fn terminate(_: MayAct, App(dashboard, app, who): App) -> Outcome {
    dashboard.service.terminate(&who, &app).await?;
    Ok(logged(&who, "the end of the sync", &app))
}

pub async fn approve(_: MayAct, App(dashboard, app, who): App, Json(it): Json<Approval>) -> Outcome {
    dashboard.service.approve(&who, &app, &it.shown).await?;
    Ok(logged(&who, "an approval", &app))
}

/// Starts a sync or a rollback.
pub async fn sync(_: MayAct, App(dashboard, app, who): App, Json(body): Json<SyncBody>) -> Outcome {
    // A refusal need not wait for a turn.
    service::check_sync(&app, &body.intent)?;
    let mode = if body.dry_run { SyncMode::DryRun } else { SyncMode::Previewed };
    let preparing = dashboard.service.prepare_sync(&who, &app, &body.intent, mode).map_err(|error| match error {
        ServiceError::NoPreview(why) => {
            ServiceError::NoPreview(format!("cannot tell what the sync would delete: {why}"))
        }
        other => other,
    });
    let prepared = if body.dry_run { preparing.await? } else { dashboard.in_turn(preparing).await? };
    dashboard.service.sync(&who, &app, &prepared, &body.shown).await?;
    Ok(logged(&who, if body.intent.history_id.is_some() { "a rollback" } else { "a sync" }, &app))
}

/// The API server's audit log knows only Skiff, so the user is logged here.
fn logged(who: &Principal, what: &str, app: &Application) -> StatusCode {
    tracing::info!(app = app.name(), user = who.name.as_str(), "{what} was asked for in the dashboard");
    StatusCode::NO_CONTENT
}
