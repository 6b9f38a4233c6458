//! What people ask of an app.

use axum::Json;
use axum::extract::{FromRequestParts, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::Deserialize;

use super::access::Viewer;
use super::reads::App;
use super::{Dashboard, Refusal, Shared};
use crate::api::Application;
use crate::explain::actions;
use crate::explain::preview::Wish;
use crate::sync::gate::Loss;

type Outcome = Result<StatusCode, Refusal>;

/// The name of someone who may change things. Every action takes one.
pub struct Actor(String);

impl FromRequestParts<Shared> for Actor {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, dashboard: &Shared) -> Result<Self, Refusal> {
        let viewer = parts.extensions.get::<Viewer>().filter(|_| !dashboard.is_read_only());
        viewer.map(|it| Self(it.name.clone())).ok_or_else(|| Refusal::forbidden("the dashboard is read-only"))
    }
}

impl Actor {
    /// The API server's audit log knows only Skiff, so the user is logged here.
    fn asked_for(&self, what: &str, app: &Application) -> StatusCode {
        tracing::info!(app = app.name(), user = self.0.as_str(), "{what} was asked for in the dashboard");
        StatusCode::NO_CONTENT
    }
}

#[derive(Deserialize)]
pub struct Refresh {
    #[serde(default)]
    hard: bool,
}

#[derive(Deserialize)]
pub struct Approval {
    shown: Vec<Loss>,
}

/// A misspelt `dryRun` must not start a real sync.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Order {
    wish: Wish,
    dry_run: bool,
    /// The deletions that the person has seen.
    shown: Vec<Loss>,
}

/// Has the app compared again.
pub async fn refresh(State(dashboard): State<Shared>, actor: Actor, App(app): App, Json(it): Json<Refresh>) -> Outcome {
    actions::refresh(dashboard.controller.client(), &app, it.hard).await?;
    Ok(actor.asked_for("a refresh", &app))
}

/// Ends the running sync.
pub async fn terminate(State(dashboard): State<Shared>, actor: Actor, App(app): App) -> Outcome {
    actions::terminate(dashboard.controller.client(), &app).await?;
    Ok(actor.asked_for("the end of the sync", &app))
}

/// Lets the deletions that were shown go ahead.
pub async fn approve(
    State(dashboard): State<Shared>,
    actor: Actor,
    App(app): App,
    Json(it): Json<Approval>,
) -> Outcome {
    actions::approve(dashboard.controller.client(), &app, &it.shown).await?;
    Ok(actor.asked_for("an approval", &app))
}

/// Starts a sync or a rollback, unless it would delete something that was not shown.
pub async fn sync(State(dashboard): State<Shared>, actor: Actor, App(app): App, Json(order): Json<Order>) -> Outcome {
    actions::check_sync(&app, &order.wish)?;
    let prunes = actions::request(&app, &order.wish)?.prune;
    // Whatever the page says, the guard will not hold this sync. Nor may a change of policy make it prune.
    let mut wish = Wish { manual: true, prune: Some(prunes), ..order.wish };
    if !order.dry_run {
        wish.revisions = checked_revisions(&dashboard, &app, &wish, &order.shown).await?;
    }
    actions::sync(dashboard.controller.client(), &app, &wish, order.dry_run, &actor.0).await?;
    Ok(actor.asked_for(if wish.history_id.is_some() { "a rollback" } else { "a sync" }, &app))
}

/// The revisions at which the sync deletes no more than `shown`.
async fn checked_revisions(
    dashboard: &Dashboard,
    app: &Application,
    wish: &Wish,
    shown: &[Loss],
) -> Result<Vec<String>, Refusal> {
    let _turn = dashboard.turn().await?;
    let preview = dashboard.controller.preview(app, wish).await;
    let preview = preview.map_err(|why| Refusal::conflict(format!("cannot tell what the sync would delete: {why}")))?;
    let Some(names) = actions::unseen(&preview.deletions, shown) else { return Ok(preview.revisions) };
    Err(Refusal::conflict(format!("the sync would delete more than was shown: {names}; look at its plan again")))
}
