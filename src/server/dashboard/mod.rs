//! The dashboard: its pages, and the JSON that they show.

mod access;
mod actions;
mod attempts;
mod guard;
mod login;
mod pages;
mod reads;
mod refusal;
mod session;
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

pub use access::{TrustedProxy, parse_network};
use refusal::Refusal;

use crate::api::Application;
use crate::base::fingerprint;
use crate::controller::Controller;
use crate::explain::report::Summary;
use crate::service::{Service, ServiceError};

/// How many requests may ask the cluster or Git at once. It bounds their memory.
const WORKERS: usize = 6;
const QUEUE_PATIENCE: Duration = Duration::from_secs(30);
const SMALL_BODY: usize = 4 << 10;
/// For a body that lists objects.
const LARGE_BODY: usize = 1 << 20;

/// What the dashboard lets people do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    On,
    ReadOnly,
    Off,
}

/// The dashboard's flags.
pub struct Options {
    pub mode: Mode,
    /// With one, there is no password.
    pub proxy: Option<TrustedProxy>,
}

impl Options {
    /// Whether people sign in with a password.
    pub fn needs_password(&self) -> bool {
        self.mode != Mode::Off && self.proxy.is_none()
    }
}

struct Dashboard {
    service: Service,
    /// For the password, the session key and the flags. Apps are reached through the service.
    controller: Arc<Controller>,
    options: Options,
    keys: login::Keys,
    attempts: attempts::Attempts,
    streams: stream::Streams,
    workers: Semaphore,
}

type Shared = Arc<Dashboard>;
type Route = (Method, &'static str, MethodRouter<Shared>);

fn table() -> Vec<Route> {
    vec![
        get("/", pages::index),
        get("/apps/{*rest}", pages::index),
        get("/assets/{name}", pages::asset),
        get("/login", pages::login),
        post("/api/login", login::sign_in, SMALL_BODY),
        post("/api/logout", login::sign_out, SMALL_BODY),
        get("/api/session", reads::session),
        get("/api/stream", stream::apps),
        get("/api/apps/{namespace}/{name}", reads::app),
        get("/api/apps/{namespace}/{name}/why", reads::why),
        get("/api/apps/{namespace}/{name}/tree", reads::tree),
        get("/api/apps/{namespace}/{name}/history", reads::history),
        get("/api/apps/{namespace}/{name}/events", reads::events),
        get("/api/apps/{namespace}/{name}/manifest", reads::manifest),
        get("/api/apps/{namespace}/{name}/logs", reads::logs),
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
pub(super) fn router(controller: Arc<Controller>, service: Service, options: Options) -> Router {
    if options.mode == Mode::Off {
        return Router::new();
    }
    let dashboard = Arc::new(Dashboard {
        service,
        controller,
        options,
        keys: login::Keys::new(),
        attempts: attempts::Attempts::default(),
        streams: stream::Streams::default(),
        workers: Semaphore::new(WORKERS),
    });
    let routes = table().into_iter().fold(Router::new(), |all, (_, path, handler)| all.route(path, handler));
    let routes = routes.fallback(async || pages::nothing_here());
    routes.layer(from_fn_with_state(dashboard.clone(), guard::guard)).with_state(dashboard)
}

impl Dashboard {
    fn is_read_only(&self) -> bool {
        self.options.mode != Mode::On || self.controller.only_observes()
    }

    /// Runs work that asks the cluster or Git, once one of the workers is free.
    async fn in_turn<T>(&self, work: impl Future<Output = Result<T, ServiceError>>) -> Result<T, Refusal> {
        let Ok(Ok(_turn)) = tokio::time::timeout(QUEUE_PATIENCE, self.workers.acquire()).await else {
            return Err(Refusal::unavailable("the dashboard is busy with other requests; try again"));
        };
        Ok(work.await?)
    }

    /// Changes whenever the app does. An observer's verdict is never saved, so it moves no resourceVersion.
    fn version(&self, app: &Application) -> String {
        let stored = app.metadata.resource_version.clone().unwrap_or_default();
        match self.controller.only_observes() {
            true => format!("{stored}-{:x}", fingerprint(&serde_json::to_vec(&app.status).unwrap_or_default())),
            false => stored,
        }
    }

    fn summary(&self, app: &Application) -> Summary {
        Summary { version: self.version(app), ..Summary::of(app) }
    }
}
