//! Accepts HTTP connections, and bounds what peers that send or read nothing can hold.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::ConnectInfo;
use axum::{Extension, Router};
use futures::TryFutureExt;
use http::Request;
use hyper::body::{Frame, Incoming, SizeHint};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

const BUFFER_BYTES: usize = 64 << 10;

/// How many connections may be open, and for how long they may be silent.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Beyond this, a new connection evicts an old one, or is closed if all are being answered.
    connections: usize,
    /// For a request's head to arrive, counted from the last answer.
    silence: Duration,
}

/// The silence is longer than the 60 or 90 s for which proxies commonly keep an idle connection.
pub const LIMITS: Limits = Limits { connections: 256, silence: Duration::from_secs(100) };

struct Connection {
    activity: Activity,
    task: JoinHandle<()>,
}

/// Never returns.
pub async fn accept(mut listener: TcpListener, routes: Router, limits: Limits) {
    #[cfg(target_os = "linux")]
    drop_stalled_readers(&listener);
    let mut open: Vec<Connection> = Vec::new();
    loop {
        let (stream, peer) = axum::serve::Listener::accept(&mut listener).await;
        open.retain(|connection| !connection.task.is_finished());
        if open.len() >= limits.connections {
            let Some(index) = first_to_give_way(&open) else { continue };
            open.swap_remove(index).task.abort();
        }
        let activity = Activity::idle();
        let task = tokio::spawn(answer(stream, peer, routes.clone(), activity.clone(), limits.silence));
        open.push(Connection { activity, task });
    }
}

/// The connection that has been idle for longest, or else the one whose request has been arriving for longest.
fn first_to_give_way(open: &[Connection]) -> Option<usize> {
    let ((phase, _), index) = open.iter().map(|connection| connection.activity.current()).zip(0..).min()?;
    (phase != Phase::Answering).then_some(index)
}

async fn answer(stream: TcpStream, peer: SocketAddr, routes: Router, activity: Activity, silence: Duration) {
    let routes = TowerToHyperService::new(tower_layer::Layer::layer(&Extension(ConnectInfo(peer)), routes));
    let service = service_fn(move |request: Request<Incoming>| {
        let activity = activity.clone();
        let reply = routes.call(request.map(|body| activity.receive(Body::new(body))));
        reply.map_ok(move |response| response.map(|body| activity.answer(body)))
    });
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

/// What a connection is doing, in the order in which connections give way to a new one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    /// Until the whole head of a request has come.
    Idle,
    /// Until the request's body has come.
    Receiving,
    /// Until the answer's body has ended, which for a stream is when the stream does.
    Answering,
}

/// A connection's phase, and when that began.
#[derive(Clone)]
struct Activity(Arc<Mutex<(Phase, Instant)>>);

impl Activity {
    fn idle() -> Self {
        Self(Arc::new(Mutex::new((Phase::Idle, Instant::now()))))
    }

    fn current(&self) -> (Phase, Instant) {
        *self.0.lock()
    }

    /// Follows the body of a request that has just come.
    fn receive(&self, body: Body) -> Body {
        if body.is_end_stream() {
            self.enter(Phase::Answering);
            return body;
        }
        self.follow(body, Phase::Receiving, Phase::Answering)
    }

    /// Follows the body of an answer.
    fn answer(&self, body: Body) -> Body {
        self.follow(body, Phase::Answering, Phase::Idle)
    }

    fn follow(&self, body: Body, during: Phase, then: Phase) -> Body {
        self.enter(during);
        Body::new(Followed { body, activity: self.clone(), during, then })
    }

    fn enter(&self, phase: Phase) {
        *self.0.lock() = (phase, Instant::now());
    }
}

/// A body that ends its connection's phase when it is dropped.
struct Followed {
    body: Body,
    activity: Activity,
    during: Phase,
    then: Phase,
}

impl HttpBody for Followed {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.body).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Followed {
    fn drop(&mut self) {
        if self.activity.current().0 == self.during {
            self.activity.enter(self.then);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use axum::routing::{get, post};
    use futures::{StreamExt, stream};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    const DEADLINE: Duration = Duration::from_secs(30);
    const PROBE: &str = "GET / HTTP/1.1\r\nconnection: close\r\n\r\n";
    const STREAM: &str = "GET /stream HTTP/1.1\r\n\r\n";
    const UPLOAD: &str =
        "POST /echo HTTP/1.1\r\nconnection: close\r\ncontent-length: 4\r\nexpect: 100-continue\r\n\r\n";

    async fn server(limits: Limits) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let peer = async |ConnectInfo(peer): ConnectInfo<SocketAddr>| peer.ip().to_string();
        let endless = async || Body::from_stream(stream::iter([Ok::<_, Infallible>("first")]).chain(stream::pending()));
        let echo = async |body: String| body;
        let routes = Router::new().route("/", get(peer)).route("/stream", get(endless)).route("/echo", post(echo));
        tokio::spawn(accept(listener, routes, limits));
        address
    }

    /// All that comes until the server closes the connection.
    async fn exchange(mut stream: TcpStream, request: &str) -> String {
        let mut reply = String::new();
        let _ = stream.write_all(request.as_bytes()).await;
        let _ = tokio::time::timeout(DEADLINE, stream.read_to_string(&mut reply)).await.expect("it stays open");
        reply
    }

    /// A connection that has sent `request`, and has read up to `awaited`.
    async fn begin(address: SocketAddr, request: &str, awaited: &str) -> TcpStream {
        let (mut stream, mut reply) = (TcpStream::connect(address).await.unwrap(), Vec::new());
        stream.write_all(request.as_bytes()).await.unwrap();
        while !reply.ends_with(awaited.as_bytes()) {
            reply.push(tokio::time::timeout(DEADLINE, stream.read_u8()).await.unwrap().unwrap());
        }
        stream
    }

    async fn is_answered(address: SocketAddr) -> bool {
        exchange(TcpStream::connect(address).await.unwrap(), PROBE).await.ends_with("\r\n\r\n127.0.0.1")
    }

    #[tokio::test]
    async fn a_connection_that_waits_for_its_peer_gives_way() {
        for (request, awaited) in
            [("", ""), ("GET / HT", ""), ("GET / HTTP/1.1\r\n\r\n", "127.0.0.1"), (UPLOAD, "Continue\r\n\r\n")]
        {
            let address = server(Limits { connections: 1, ..LIMITS }).await;
            let waiting = begin(address, request, awaited).await;
            assert!(is_answered(address).await, "{request:?}");
            assert_eq!(exchange(waiting, "").await, "");
        }
    }

    #[tokio::test]
    async fn a_request_in_progress_outlasts_newer_idle_connections() {
        let address = server(Limits { connections: 2, ..LIMITS }).await;
        let upload = begin(address, UPLOAD, "Continue\r\n\r\n").await;
        let _idle = [begin(address, "", "").await, begin(address, "", "").await];
        assert!(is_answered(address).await);
        assert!(exchange(upload, "body").await.ends_with("\r\n\r\nbody"));
    }

    #[tokio::test]
    async fn a_stream_never_gives_way() {
        let address = server(Limits { connections: 1, ..LIMITS }).await;
        let _stream = begin(address, STREAM, "first").await;
        assert!(!is_answered(address).await);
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
