//! What the pages ask about an app. None of it writes.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::{Extension, Json};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Viewer;
use super::{Refusal, Shared};
use crate::api::{Application, Source};
use crate::base::repo_url;
use crate::explain::evidence::{self, Event};
use crate::explain::preview::{Manifests, Preview, Wish};
use crate::explain::report::{HistoryEntry, ObjectRef};
use crate::explain::tree::Node;
use crate::explain::why::Why;
use crate::explain::{self, actions, timeline};
use crate::manifest::yaml;

const USUAL_LINES: usize = 500;
const MOST_LINES: usize = 5000;

type Answer<T> = Result<Json<T>, Refusal>;

/// The app that the path names.
pub struct App(pub Arc<Application>);

impl FromRequestParts<Shared> for App {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, dashboard: &Shared) -> Result<Self, Refusal> {
        let path = Path::<(String, String)>::from_request_parts(parts, dashboard).await;
        let Path((namespace, name)) = path.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error.body_text()))?;
        dashboard.app(&namespace, &name).map(Self)
    }
}

/// Who is looking, and what they may do.
pub async fn session(State(dashboard): State<Shared>, Extension(viewer): Extension<Viewer>) -> Json<Value> {
    Json(json!({
        "user": viewer.name,
        "readOnly": dashboard.is_read_only(),
        "canLogOut": viewer.session.is_some(),
        "version": env!("CARGO_PKG_VERSION"),
        "namespace": dashboard.controller.config().namespace,
    }))
}

/// What the Application alone tells. The spec is not sent whole, since Helm values may hold credentials.
pub async fn app(State(dashboard): State<Shared>, App(app): App) -> Json<Value> {
    let source = |it: &Source| {
        let url = repo_url::shown(&it.repo_url);
        json!({"repoUrl": url, "path": it.path, "chart": it.chart, "targetRevision": it.target_revision})
    };
    Json(json!({
        "summary": dashboard.summary(&app),
        "conditions": app.status.conditions,
        "timeline": timeline::of(&app),
        "awaitingApproval": actions::awaiting_approval(&app),
        "sources": Vec::from_iter(app.spec.all_sources().iter().map(source)),
        "prunes": actions::request(&app, &Wish::default()).is_ok_and(|request| request.prune),
        "images": app.status.summary.images,
    }))
}

/// The root cause of what ails the app.
pub async fn why(State(dashboard): State<Shared>, App(app): App) -> Answer<Why> {
    let _turn = dashboard.turn().await?;
    Ok(Json(dashboard.controller.why(&app).await))
}

/// The app's objects, and what they own.
pub async fn tree(State(dashboard): State<Shared>, App(app): App) -> Answer<Vec<Node>> {
    let _turn = dashboard.turn().await?;
    let place = dashboard.controller.place(&app).await;
    Ok(Json(explain::tree::tree(&app, &place).await))
}

/// What was deployed, newest first.
pub async fn history(State(dashboard): State<Shared>, App(app): App) -> Answer<Vec<HistoryEntry>> {
    let _turn = dashboard.turn().await?;
    Ok(Json(dashboard.controller.history(&app).await))
}

/// The Events of one object, or with none named, of the whole app.
pub async fn events(
    State(dashboard): State<Shared>,
    App(app): App,
    Query(object): Query<ObjectRef>,
) -> Answer<Vec<Event>> {
    let _turn = dashboard.turn().await?;
    let place = dashboard.controller.place(&app).await;
    let object = (object != ObjectRef::default()).then_some(&object);
    let mut events = evidence::events(&app, &place, object).await?;
    let masker = dashboard.controller.masker(&app);
    events.iter_mut().for_each(|event| masker.apply(&mut event.message));
    Ok(Json(events))
}

/// One object as it is, and as Git has it.
pub async fn manifest(
    State(dashboard): State<Shared>,
    App(app): App,
    Query(object): Query<ObjectRef>,
) -> Answer<Manifests> {
    let _turn = dashboard.turn().await?;
    let (place, key) = (dashboard.controller.place(&app).await, object.key());
    let live = evidence::live(&app, &place, &object).await?;
    // What an object of the app has spawned is in no manifest, so nothing is rendered for it.
    let is_declared = app.status.resources.iter().any(|row| row.key() == key);
    let desired = if is_declared { dashboard.controller.desired(&app, &key).await } else { Ok(None) };
    let masker = dashboard.controller.masker(&app);
    let text = |mut value: Value| {
        masker.tree(&mut value);
        yaml::to_string(&value).unwrap_or_else(|error| as_comment(&error.to_string()))
    };
    let desired = desired.map_or_else(|why| Some(as_comment(&masker.text(&why))), |it| it.map(text));
    Ok(Json(Manifests { live: live.map(text), desired }))
}

/// One side's failure does not hide the other side.
fn as_comment(failure: &str) -> String {
    format!("# This cannot be shown: {}\n", failure.trim().replace('\n', "\n# "))
}

/// Which part of a pod's logs is wanted.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tail {
    container: String,
    previous: bool,
    lines: Option<usize>,
}

/// The end of one container's log.
pub async fn logs(
    State(dashboard): State<Shared>,
    App(app): App,
    Query(pod): Query<ObjectRef>,
    Query(tail): Query<Tail>,
) -> Answer<Value> {
    let _turn = dashboard.turn().await?;
    let place = dashboard.controller.place(&app).await;
    let lines = tail.lines.unwrap_or(USUAL_LINES).clamp(1, MOST_LINES);
    let text = evidence::logs(&app, &place, &pod, &tail.container, tail.previous, lines).await?;
    Ok(Json(json!({"text": dashboard.controller.masker(&app).text(&text)})))
}

/// What a sync would do.
pub async fn preview(State(dashboard): State<Shared>, App(app): App, Json(wish): Json<Wish>) -> Answer<Preview> {
    let _turn = dashboard.turn().await?;
    dashboard.controller.preview(&app, &wish).await.map(Json).map_err(Refusal::conflict)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_a_failure_is_a_comment() {
        assert_eq!(as_comment("helm failed:\nkind: x\n"), "# This cannot be shown: helm failed:\n# kind: x\n");
    }
}
