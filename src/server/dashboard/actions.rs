//! What people ask of an app.

use std::num::NonZeroU32;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use futures::TryFutureExt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Viewer;
use super::reads::App;
use super::{Refusal, Shared, preview};
use crate::api::Application;
use crate::base::Time;
use crate::explain::preview::SyncIntent;
use crate::explain::report::ObjectRef;
use crate::service::{self, Action, Principal, Right, ServiceError, SyncMode, Verb};
use crate::sync::gate::Loss;

type Outcome = Result<StatusCode, Refusal>;

/// Turns away someone who may only read, before their request's path and body are looked at.
pub struct MayAct;

impl FromRequestParts<Shared> for MayAct {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Shared) -> Result<Self, Refusal> {
        if parts.extensions.get::<Viewer>().ok_or_else(Refusal::not_signed_in)?.who.is_read_only() {
            return Err(Refusal::forbidden("the dashboard is read-only"));
        }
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
    pub shown: Vec<Loss>,
}

/// The body of a pause. Unknown fields are refused, so that a misspelt `seconds` cannot make it endless.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PauseBody {
    #[serde(default)]
    reason: String,
    seconds: Option<NonZeroU32>,
}

/// The body of a request to end a sync.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Termination {
    /// When the sync that the person has seen began.
    started_at: Option<Time>,
}

/// The body of an action on one object.
#[derive(Deserialize)]
pub struct ActBody {
    object: ObjectRef,
    action: Action,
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
    /// The digest of the preview that the person has seen.
    seen: Option<String>,
}

pub async fn refresh(_: MayAct, App(dashboard, app, who): App, Json(it): Json<Refresh>) -> Outcome {
    dashboard.service.refresh(&who, &app, it.hard).await?;
    Ok(logged(&who, "a refresh", &app))
}

pub async fn terminate(_: MayAct, App(dashboard, app, who): App, body: Bytes) -> Outcome {
    let body = if body.is_empty() { Ok(Json(Termination::default())) } else { Json::from_bytes(&body) };
    let Json(it) = body.map_err(|error| Refusal::new(error.status(), error.body_text()))?;
    dashboard.service.terminate(&who, &app, it.started_at).await?;
    Ok(logged(&who, "the end of the sync", &app))
}

pub async fn pause(_: MayAct, App(dashboard, app, who): App, Json(it): Json<PauseBody>) -> Outcome {
    let length = it.seconds.map(|seconds| Duration::from_secs(seconds.get().into()));
    dashboard.service.pause(&who, &app, &it.reason, length).await?;
    Ok(logged(&who, "a pause", &app))
}

pub async fn resume(_: MayAct, App(dashboard, app, who): App) -> Outcome {
    dashboard.service.resume(&who, &app).await?;
    Ok(logged(&who, "the end of a pause or rollback", &app))
}

pub async fn act(_: MayAct, App(dashboard, app, who): App, Json(it): Json<ActBody>) -> Result<Json<Value>, Refusal> {
    let message = dashboard.in_turn(dashboard.service.objects().act(&who, &app, &it.object, it.action)).await?;
    logged(&who, &format!("an action on {}", it.object.key()), &app);
    Ok(Json(json!({"message": message})))
}

pub async fn restart(_: MayAct, App(dashboard, app, who): App) -> Result<Json<Value>, Refusal> {
    let restarted = dashboard.in_turn(dashboard.service.objects().restart(&who, &app)).await?;
    logged(&who, "a restart", &app);
    Ok(Json(json!({"restarted": restarted})))
}

pub async fn approve(_: MayAct, App(dashboard, app, who): App, Json(it): Json<Approval>) -> Outcome {
    dashboard.service.approve(&who, &app, &it.shown).await?;
    Ok(logged(&who, "an approval", &app))
}

/// Starts a sync or a rollback.
pub async fn sync(_: MayAct, App(dashboard, app, who): App, Json(body): Json<SyncBody>) -> Outcome {
    // A refusal need not wait for a turn.
    if !dashboard.service.may(&who, Right::App(Verb::Sync, &app)) {
        return Err(ServiceError::Forbidden.into());
    }
    service::check_sync(&app, &body.intent)?;
    let mode = if body.dry_run { SyncMode::DryRun } else { SyncMode::Previewed };
    let preparing = dashboard.service.prepare_sync(&who, &app, &body.intent, mode).map_err(|error| match error {
        ServiceError::NoPreview(why) => {
            ServiceError::NoPreview(format!("cannot tell what the sync would delete: {why}"))
        }
        other => other,
    });
    let prepared = if body.dry_run { preparing.await? } else { dashboard.in_turn(preparing).await? };
    if let (Some(seen), Some(fresh)) = (&body.seen, prepared.preview())
        && *seen != preview::digest(&app, fresh)
    {
        return Err(Refusal::new(StatusCode::CONFLICT, "what would be synced has changed; look at it again"));
    }
    dashboard.service.sync(&who, &app, &prepared, &body.shown).await?;
    Ok(logged(&who, if body.intent.history_id.is_some() { "a rollback" } else { "a sync" }, &app))
}

/// The API server's audit log knows only Skiff, so the user is logged here.
fn logged(who: &Principal, what: &str, app: &Application) -> StatusCode {
    tracing::info!(app = app.name(), user = who.name.as_str(), "{what} was asked for in the dashboard");
    StatusCode::NO_CONTENT
}
