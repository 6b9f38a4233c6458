//! The dashboard: its pages, and the JSON that they show.

mod access;
mod actions;
mod commits;
mod guard;
mod login;
mod pages;
mod preview;
mod pulls;
mod reads;
mod refusal;
mod rows;
mod sets;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::handler::Handler;
use axum::http::Method;
use axum::middleware::from_fn_with_state;
use axum::routing::{self, MethodRouter};
use tokio::sync::Semaphore;

use refusal::Refusal;

use super::auth::{Auth, Liveness, Mode};
use crate::controller::Controller;
use crate::forge::Reporter;
use crate::service::{Service, ServiceError};

/// How many requests may ask the cluster or Git at once. It bounds their memory.
const WORKERS: usize = 6;
const QUEUE_PATIENCE: Duration = Duration::from_secs(30);
const SMALL_BODY: usize = 4 << 10;
/// For a body that lists objects.
const LARGE_BODY: usize = 1 << 20;

struct Dashboard {
    service: Arc<Service>,
    /// For the flags and its own state. Apps are reached through the service.
    controller: Arc<Controller>,
    auth: Arc<Auth>,
    reporter: Arc<Reporter>,
    streams: stream::Streams,
    workers: Semaphore,
}

type Shared = Arc<Dashboard>;
type Route = (Method, &'static str, MethodRouter<Shared>);

fn table() -> Vec<Route> {
    vec![
        get("/", pages::index),
        get("/apps/{*rest}", pages::index),
        get("/sets/{name}", pages::index),
        get("/pulls", pages::index),
        get("/pulls/{number}", pages::index),
        get("/assets/{name}", pages::asset),
        get("/login", pages::login),
        post("/api/login", login::sign_in, SMALL_BODY),
        post("/api/logout", login::sign_out, SMALL_BODY),
        get("/api/session", reads::session),
        get(stream::PATH, stream::events),
        get("/api/pulls/{number}", pulls::plan),
        get("/api/sets/{name}/why", sets::why),
        post("/api/sets/{name}/approve", sets::approve, LARGE_BODY),
        get("/api/apps/{namespace}/{name}", reads::app),
        get("/api/apps/{namespace}/{name}/why", reads::why),
        get("/api/apps/{namespace}/{name}/tree", reads::tree),
        get("/api/apps/{namespace}/{name}/history", reads::history),
        get("/api/apps/{namespace}/{name}/events", reads::events),
        get("/api/apps/{namespace}/{name}/manifest", reads::manifest),
        get("/api/apps/{namespace}/{name}/logs", reads::logs),
        get("/api/apps/{namespace}/{name}/journal", reads::journal),
        get("/api/apps/{namespace}/{name}/rollback-target", reads::rollback_target),
        post("/api/apps/{namespace}/{name}/pause", actions::pause, SMALL_BODY),
        post("/api/apps/{namespace}/{name}/resume", actions::resume, SMALL_BODY),
        post("/api/apps/{namespace}/{name}/act", actions::act, SMALL_BODY),
        post("/api/apps/{namespace}/{name}/restart", actions::restart, SMALL_BODY),
        post("/api/apps/{namespace}/{name}/preview", reads::preview, LARGE_BODY),
        post("/api/apps/{namespace}/{name}/refresh", actions::refresh, SMALL_BODY),
        post("/api/apps/{namespace}/{name}/terminate", actions::terminate, SMALL_BODY),
        post("/api/apps/{namespace}/{name}/approve", actions::approve, LARGE_BODY),
        post("/api/apps/{namespace}/{name}/sync", actions::sync, LARGE_BODY),
    ]
}

fn get<H: Handler<T, Shared>, T: 'static>(path: &'static str, handler: H) -> Route {
    (Method::GET, path, routing::get(handler))
}

fn post<H: Handler<T, Shared>, T: 'static>(path: &'static str, handler: H, body_limit: usize) -> Route {
    (Method::POST, path, routing::post(handler).layer(DefaultBodyLimit::max(body_limit)))
}

/// The method and path of every route, so that a test can try each.
pub fn routes() -> Vec<(Method, &'static str)> {
    table().into_iter().map(|(method, path, _)| (method, path)).collect()
}

/// All routes, and all paths that are none, behind the guard.
pub(super) fn router(
    controller: Arc<Controller>,
    service: Arc<Service>,
    auth: Arc<Auth>,
    reporter: Arc<Reporter>,
) -> Router {
    let (streams, workers) = (stream::Streams::default(), Semaphore::new(WORKERS));
    let dashboard = Arc::new(Dashboard { service, controller, auth, reporter, streams, workers });
    let routes = table().into_iter().fold(Router::new(), |all, (_, path, handler)| all.route(path, handler));
    let routes = routes.fallback(pages::unknown);
    routes.layer(from_fn_with_state(dashboard.clone(), guard::guard)).with_state(dashboard)
}

impl Dashboard {
    fn is_read_only(&self) -> bool {
        self.auth.options.dashboard != Mode::On || self.controller.only_observes()
    }

    /// Runs work that asks the cluster or Git, once one of the workers is free.
    async fn in_turn<T>(&self, work: impl Future<Output = Result<T, ServiceError>>) -> Result<T, Refusal> {
        let Ok(Ok(_turn)) = tokio::time::timeout(QUEUE_PATIENCE, self.workers.acquire()).await else {
            return Err(Refusal::unavailable("the dashboard is busy with other requests; try again"));
        };
        Ok(work.await?)
    }

    fn liveness(&self) -> Liveness {
        Liveness::of(&self.controller)
    }
}
