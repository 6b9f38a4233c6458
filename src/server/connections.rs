//! Accepts HTTP connections, and bounds what peers that send or read nothing can hold.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub struct Limits {
    /// One more is closed at once.
    connections: usize,
    /// For a request's head to arrive, counted from the last answer.
    silence: Duration,
}

/// The silence is longer than the 60 or 90 s for which proxies commonly keep an idle connection.
pub const LIMITS: Limits = Limits { connections: 256, silence: Duration::from_secs(100) };

/// Never returns.
pub async fn accept(mut listener: TcpListener, routes: Router, limits: Limits) {
    #[cfg(target_os = "linux")]
    drop_stalled_readers(&listener);
    let room = Arc::new(Semaphore::new(limits.connections));
    loop {
        let (stream, peer) = axum::serve::Listener::accept(&mut listener).await;
        let Ok(place) = room.clone().try_acquire_owned() else { continue };
        let routes = routes.clone();
        tokio::spawn(async move {
            answer(stream, peer, routes, limits.silence).await;
            drop(place);
        });
    }
}

async fn answer(stream: TcpStream, peer: SocketAddr, routes: Router, silence: Duration) {
    let service = TowerToHyperService::new(tower_layer::Layer::layer(&Extension(ConnectInfo(peer)), routes));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(silence).max_buf_size(BUFFER_BYTES);
    if let Err(error) = http.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!("the connection from {peer} ended: {error}");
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

#[cfg(test)]
mod tests {
    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    const DEADLINE: Duration = Duration::from_secs(30);

    async fn server(limits: Limits) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let peer = async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.ip().to_string();
        tokio::spawn(accept(listener, Router::new().route("/", get(peer)), limits));
        address
    }

    /// All that comes until the server closes the connection.
    async fn exchange(mut stream: TcpStream, request: &str) -> String {
        let mut reply = String::new();
        let _ = stream.write_all(request.as_bytes()).await;
        let _ = tokio::time::timeout(DEADLINE, stream.read_to_string(&mut reply)).await.expect("it stays open");
        reply
    }

    #[tokio::test]
    async fn a_connection_past_the_limit_is_closed_and_the_others_are_answered() {
        let address = server(Limits { connections: 1, ..LIMITS }).await;
        let (first, second) = (TcpStream::connect(address).await.unwrap(), TcpStream::connect(address).await.unwrap());
        let request = "GET / HTTP/1.1\r\nconnection: close\r\n\r\n";
        assert_eq!(exchange(second, request).await, "");
        assert!(exchange(first, request).await.ends_with("\r\n\r\n127.0.0.1"));
    }

    #[tokio::test]
    async fn a_silent_peer_is_dropped() {
        let address = server(Limits { silence: Duration::from_millis(500), ..LIMITS }).await;
        for (request, is_answered) in [("", false), ("GET / HT", false), ("GET / HTTP/1.1\r\n\r\n", true)] {
            let reply = exchange(TcpStream::connect(address).await.unwrap(), request).await;
            assert_eq!(reply.contains("200 OK"), is_answered, "{request:?}");
        }
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn an_accepted_connection_has_the_limit_on_stalling() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        drop_stalled_readers(&listener);
        let _client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let (accepted, _) = listener.accept().await.unwrap();
        assert_eq!(rustix::net::sockopt::tcp_user_timeout(&accepted), Ok(60_000));
    }
}
