//! What the pages ask about an app. None of it writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Query, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::{Extension, Json};
use serde::Serialize;
use serde_json::{Value, json};

use super::access::Viewer;
use super::preview::Digested;
use super::rows::Rows;
use super::{Refusal, Shared, commits};
use crate::api::{Application, Source};
use crate::base::repo_url;
use crate::explain::evidence::Event;
use crate::explain::journal::Entry;
use crate::explain::preview::{Manifests, SyncIntent};
use crate::explain::report::{HistoryEntry, ObjectRef};
use crate::explain::tree::Node;
use crate::explain::why::Why;
use crate::explain::{actions, timeline};
use crate::manifest::Key;
use crate::service::{Action, LogTail, Principal, Right, ServiceError, Verb};

type Answer<T> = Result<Json<T>, Refusal>;

/// What a handler for one app needs: the dashboard, the app that the path names, and who asks.
pub struct App(pub Shared, pub Arc<Application>, pub Principal);

impl FromRequestParts<Shared> for App {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, dashboard: &Shared) -> Result<Self, Refusal> {
        let path = Path::<(String, String)>::from_request_parts(parts, dashboard).await;
        let Path((namespace, name)) = path.map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, error.body_text()))?;
        let who = parts.extensions.get::<Viewer>().ok_or_else(Refusal::not_signed_in)?.who.clone();
        dashboard.liveness().require_data()?;
        let found = dashboard.service.app(&who, &namespace, &name);
        // The answer must not tell a hidden app from a missing one.
        let app = found.map_err(|_| ServiceError::NoSuchApp { namespace, name })?;
        Ok(Self(dashboard.clone(), app, who))
    }
}

/// Who is looking, and what they may do.
pub async fn session(State(dashboard): State<Shared>, Extension(viewer): Extension<Viewer>) -> Json<Value> {
    Json(json!({
        "user": viewer.who.name,
        "readOnly": viewer.who.is_read_only(),
        "restricted": !viewer.who.sees_apps_anywhere(),
        "anonymous": viewer.is_anonymous,
        "canLogOut": viewer.session.is_some(),
        "version": env!("CARGO_PKG_VERSION"),
        "namespace": dashboard.service.namespace(),
    }))
}

/// What the Application alone tells. The spec is not sent whole, since Helm values may hold credentials.
pub async fn app(App(dashboard, app, who): App) -> Answer<Value> {
    let source = |it: &Source| {
        let url = repo_url::shown(&it.repo_url);
        json!({"repoUrl": url, "path": it.path, "chart": it.chart, "targetRevision": it.target_revision})
    };
    let apps = dashboard.service.apps(&who)?;
    let parents = apps.iter().filter(|it| is_parent(it, &app));
    let (may, shown) = (dashboard.service.abilities(&who, &app), dashboard.service.hidden(&who, &app).app(&app));
    // Whoever may approve must see all that would be deleted.
    let approvable: &Application =
        if dashboard.service.may(&who, Right::App(Verb::Sync, &app)) { &app } else { &shown };
    Ok(Json(json!({
        "may": may,
        "summary": Rows::new(&dashboard, &who)?.row(&app)?,
        "conditions": shown.status.conditions,
        "timeline": timeline::with_hooks(&shown, &dashboard.service.hooks_of_sync(&who, &app)?),
        "awaitingApproval": actions::awaiting_approval(approvable),
        "sources": Vec::from_iter(app.spec.all_sources().iter().map(source)),
        "commitUrls": commits::url_prefixes(&dashboard.auth.engine.settings(), &app),
        "prunes": actions::request(&app, &SyncIntent::default()).is_ok_and(|request| request.prune),
        "images": app.status.summary.images,
        "actions": actions_by_kind(),
        "parents": Vec::from_iter(parents.map(|it| json!({"namespace": it.namespace(), "name": it.name()}))),
    })))
}

fn is_parent(parent: &Application, child: &Application) -> bool {
    let key = Key::new("argoproj.io", "Application", child.namespace(), child.name());
    let is_itself = parent.metadata.uid == child.metadata.uid;
    !is_itself && parent.status.resources.iter().any(|row| row.kind == key.kind() && row.key() == key)
}

/// By `group/Kind`. It names every kind that has an action, since the graph also shows what the app's objects own.
fn actions_by_kind() -> BTreeMap<String, &'static [Action]> {
    const KINDS: [(&str, &str); 6] = [
        ("", "Pod"),
        ("apps", "DaemonSet"),
        ("apps", "Deployment"),
        ("apps", "StatefulSet"),
        ("batch", "CronJob"),
        ("external-secrets.io", "ExternalSecret"),
    ];
    KINDS.into_iter().map(|(group, kind)| (format!("{group}/{kind}"), Action::of(group, kind))).collect()
}

pub async fn journal(App(dashboard, app, who): App) -> Answer<Vec<Entry>> {
    dashboard.in_turn(dashboard.service.journal().entries(&who, &app)).await.map(Json)
}

/// The entry of the history that a rollback goes to if none is chosen.
pub async fn rollback_target(App(dashboard, app, who): App) -> Answer<Value> {
    let id = dashboard.in_turn(dashboard.service.rollback_target(&who, &app)).await?;
    Ok(Json(json!({"id": id})))
}

pub async fn why(App(dashboard, app, who): App) -> Answer<Why> {
    dashboard.in_turn(dashboard.service.why(&who, &app)).await.map(Json)
}

/// An object, and the actions on it that the viewer may take.
#[derive(Serialize)]
pub struct OfferedNode {
    #[serde(flatten)]
    node: Node,
    actions: Vec<Action>,
}

pub async fn tree(App(dashboard, app, who): App) -> Answer<Vec<OfferedNode>> {
    let nodes = dashboard.in_turn(dashboard.service.tree(&who, &app)).await?;
    let offer = |node: Node| {
        let mut actions = Action::of(&node.object.group, &node.object.kind).to_vec();
        actions.retain(|it| dashboard.service.may(&who, Right::App(it.verb(&node.object), &app)));
        OfferedNode { node, actions }
    };
    Ok(Json(nodes.into_iter().map(offer).collect()))
}

pub async fn history(App(dashboard, app, who): App) -> Answer<Vec<HistoryEntry>> {
    dashboard.in_turn(dashboard.service.history(&who, &app)).await.map(Json)
}

/// A query that names no object asks for the Events of the whole app.
pub async fn events(App(dashboard, app, who): App, Query(object): Query<ObjectRef>) -> Answer<Vec<Event>> {
    let object = (object != ObjectRef::default()).then_some(&object);
    dashboard.in_turn(dashboard.service.events(&who, &app, object)).await.map(Json)
}

pub async fn manifest(App(dashboard, app, who): App, Query(object): Query<ObjectRef>) -> Answer<Manifests> {
    dashboard.in_turn(dashboard.service.manifest(&who, &app, &object)).await.map(Json)
}

pub async fn logs(
    App(dashboard, app, who): App,
    Query(pod): Query<ObjectRef>,
    Query(tail): Query<LogTail>,
) -> Answer<Value> {
    let text = dashboard.in_turn(dashboard.service.logs(&who, &app, &pod, &tail)).await?;
    Ok(Json(json!({"text": text})))
}

pub async fn preview(App(dashboard, app, who): App, Json(intent): Json<SyncIntent>) -> Answer<Digested> {
    let preview = dashboard.in_turn(dashboard.service.preview(&who, &app, &intent)).await?;
    Ok(Json(Digested::new(&app, preview)))
}
