//! What the pages ask about an ApplicationSet, and of it.

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::{Extension, Json};

use super::access::Viewer;
use super::actions::{Approval, MayAct};
use super::{Refusal, Shared};
use crate::explain::why::Why;

pub async fn why(
    State(dashboard): State<Shared>,
    Extension(Viewer { who, .. }): Extension<Viewer>,
    Path(name): Path<String>,
) -> Result<Json<Why>, Refusal> {
    dashboard.liveness().require_data()?;
    dashboard.in_turn(dashboard.service.sets().why(&who, &name)).await.map(Json)
}

pub async fn approve(
    _: MayAct,
    State(dashboard): State<Shared>,
    Extension(Viewer { who, .. }): Extension<Viewer>,
    Path(name): Path<String>,
    Json(it): Json<Approval>,
) -> Result<StatusCode, Refusal> {
    dashboard.liveness().require_data()?;
    dashboard.service.sets().approve(&who, &name, &it.shown).await?;
    tracing::info!(set = name.as_str(), user = who.name.as_str(), "an approval was asked for in the dashboard");
    Ok(StatusCode::NO_CONTENT)
}
