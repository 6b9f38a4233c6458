//! The HTTP endpoints.

pub mod argo;
mod auth;
mod connections;
pub mod dashboard;
mod tls;
mod webhook;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use tokio::net::TcpListener;

use crate::controller::Controller;
use crate::service::Service;

/// Answers requests. Never returns.
pub async fn serve(listener: TcpListener, controller: Arc<Controller>, service: Service, options: dashboard::Options) {
    let (inbox, pushes) = webhook::Inbox::new(controller.clone());
    let (pages, upkeep) = dashboard::start(controller.clone(), service, options);
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/api/webhook", post(webhook::receive).with_state(Arc::new(inbox)))
        .with_state(controller.clone())
        .merge(pages);
    tokio::join!(connections::accept(listener, routes, connections::LIMITS), controller.follow_pushes(pushes), upkeep);
}

async fn metrics(State(controller): State<Arc<Controller>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], controller.metrics())
}

async fn readiness(State(controller): State<Arc<Controller>>) -> (StatusCode, &'static str) {
    match controller.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "waiting for the API server; the log says why\n"),
    }
}
