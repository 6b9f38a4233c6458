//! The HTTP endpoints.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;

use crate::controller::Controller;

pub async fn serve(listener: TcpListener, controller: Arc<Controller>) -> std::io::Result<()> {
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics));
    axum::serve(listener, routes.with_state(controller)).await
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
