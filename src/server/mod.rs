//! The HTTP endpoints.

mod webhook;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use tokio::net::TcpListener;

use crate::controller::Controller;

pub async fn serve(listener: TcpListener, controller: Arc<Controller>) -> std::io::Result<()> {
    let (inbox, pushes) = webhook::Inbox::new(controller.clone());
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/api/webhook", post(webhook::receive).with_state(Arc::new(inbox)))
        .with_state(controller.clone());
    tokio::select! {
        ended = axum::serve(listener, routes).into_future() => ended,
        () = controller.follow_pushes(pushes) => Ok(()),
    }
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
