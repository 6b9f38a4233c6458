//! The HTTP endpoints.

pub mod argo;
pub mod auth;
mod connections;
pub mod dashboard;
mod tls;
mod webhook;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use tokio::net::TcpListener;

use auth::Auth;
pub use auth::{Mode, Options, TrustedProxy, parse_network};

use crate::controller::Controller;
use crate::engine::Engine;
use crate::forge::Reporter;
use crate::service::Service;

/// Answers requests. Never returns.
pub async fn serve(
    listener: TcpListener,
    controller: Arc<Controller>,
    engine: Arc<Engine>,
    service: Arc<Service>,
    options: Options,
    metrics_through_proxies: bool,
    reporter: Arc<Reporter>,
) {
    let (inbox, pushes) = webhook::Inbox::new(controller.clone(), reporter.clone());
    let auth = Arc::new(Auth::new(engine.clone(), controller.clone(), service.clone(), options));
    let mut routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(move |state, headers| metrics(state, headers, metrics_through_proxies)))
        .route("/api/webhook", post(webhook::receive).with_state(Arc::new(inbox)))
        .with_state(controller.clone());
    if auth.options.is_open() {
        routes = routes.merge(auth::oidc::routes(auth.clone()));
    }
    if auth.options.dashboard != Mode::Off {
        routes = routes.merge(dashboard::router(controller.clone(), service.clone(), auth.clone(), reporter));
    }
    // This comes last, so that gRPC calls are told apart before the dashboard's fallback takes them.
    if auth.options.api != Mode::Off {
        let api = argo::Api::new(service, auth.clone(), controller.clone());
        routes = argo::grpc::in_front_of(routes.merge(argo::routes(api.clone())), api);
    }
    let certificates = Arc::new(tls::Certificates::new(engine));
    let answering = connections::accept(listener, routes, connections::LIMITS, certificates);
    tokio::join!(answering, controller.follow_pushes(pushes), auth.follow());
}

/// The metrics name every app and repository, and a route that was made for Argo CD passes every path.
async fn metrics(State(controller): State<Arc<Controller>>, headers: HeaderMap, through_proxies: bool) -> Response {
    let marks = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"];
    if !through_proxies && marks.iter().any(|name| headers.contains_key(*name)) {
        return (
            StatusCode::FORBIDDEN,
            "scrape the pod's plain HTTP port directly, or set --metrics-through-proxies\n",
        )
            .into_response();
    }
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], controller.metrics()).into_response()
}

async fn readiness(State(controller): State<Arc<Controller>>) -> (StatusCode, &'static str) {
    match controller.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "waiting for the API server; the log says why\n"),
    }
}
