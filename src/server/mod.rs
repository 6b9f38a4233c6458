//! The HTTP endpoints.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::net::TcpListener;

use crate::controller::Controller;

pub async fn serve(listener: TcpListener, controller: Arc<Controller>) -> std::io::Result<()> {
    let routes = Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(readiness));
    axum::serve(listener, routes.with_state(controller)).await
}

async fn readiness(State(controller): State<Arc<Controller>>) -> (StatusCode, &'static str) {
    match controller.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "waiting for the API server; the log says why\n"),
    }
}
