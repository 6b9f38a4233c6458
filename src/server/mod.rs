//! The HTTP endpoints.

pub mod dashboard;
mod webhook;

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use tokio::net::TcpListener;

use crate::controller::Controller;

/// Answers requests until the listener fails.
pub async fn serve(
    listener: TcpListener,
    controller: Arc<Controller>,
    options: dashboard::Options,
) -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    drop_stalled_readers(&listener);
    let (inbox, pushes) = webhook::Inbox::new(controller.clone());
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/api/webhook", post(webhook::receive).with_state(Arc::new(inbox)))
        .with_state(controller.clone())
        .merge(dashboard::router(controller.clone(), options))
        .into_make_service_with_connect_info::<SocketAddr>();
    tokio::select! {
        ended = axum::serve(listener, routes).into_future() => ended,
        () = controller.follow_pushes(pushes) => Ok(()),
    }
}

/// Has the kernel end a connection whose peer takes no data for a minute, so that its buffers are freed.
/// Accepted sockets inherit the option.
#[cfg(target_os = "linux")]
fn drop_stalled_readers(listener: &TcpListener) {
    if let Err(error) = rustix::net::sockopt::set_tcp_user_timeout(listener, 60_000) {
        tracing::warn!("connections that stall will stay open: cannot set TCP_USER_TIMEOUT: {error}");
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_accepted_connection_has_the_limit_on_stalling() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        drop_stalled_readers(&listener);
        let _client = tokio::net::TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (accepted, _) = listener.accept().await.unwrap();
        assert_eq!(rustix::net::sockopt::tcp_user_timeout(&accepted), Ok(60_000));
    }
}
