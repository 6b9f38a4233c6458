//! Accepts HTTP connections, and bounds what peers that send or read nothing can hold.

mod activity;
mod session;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use self::activity::{Activity, Phase};
use self::session::Session;
use super::tls::Certificates;

/// How many connections may be open, and for how long they may be silent.
#[derive(Clone, Copy)]
pub struct Limits {
    /// Beyond this, a new connection evicts an old one, or is closed if all are being answered.
    connections: usize,
    /// For a peer to make a handshake, send a request or take an answer, while nothing else is being answered.
    silence: Duration,
}

/// The silence is longer than the 60 or 90 s for which proxies commonly keep an idle connection.
pub const LIMITS: Limits = Limits { connections: 256, silence: Duration::from_secs(100) };

struct Connection {
    activity: Activity,
    task: JoinHandle<()>,
}

/// Never returns.
pub async fn accept(mut listener: TcpListener, routes: Router, limits: Limits, tls: Arc<Certificates>) {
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
        let session = Session { peer, routes: routes.clone(), activity: activity.clone(), silence: limits.silence };
        let task = tokio::spawn(session.run(stream, tls.clone()));
        open.push(Connection { activity, task });
    }
}

/// The connection that has been idle for longest, or else the one that has waited for its peer for longest.
fn first_to_give_way(open: &[Connection]) -> Option<usize> {
    let ((phase, _), index) = open.iter().map(|connection| connection.activity.current()).zip(0..).min()?;
    (phase != Phase::Answering).then_some(index)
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
    use std::convert::Infallible;
    use std::net::SocketAddr;

    use axum::body::Body;
    use axum::extract::ConnectInfo;
    use axum::routing::{get, post};
    use futures::{FutureExt, StreamExt, stream};
    use http::{HeaderMap, Request, Uri};
    use hyper::client::conn::http2::{Builder, SendRequest};
    use hyper_util::rt::{TokioExecutor, TokioIo};
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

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
        let head = async |uri: Uri, headers: HeaderMap| format!("{uri} {:?} {:?}", headers["host"], headers["cookie"]);
        let tls = Certificates::read_by(|| async { Ok(None) }.boxed());
        tokio::spawn(accept(listener, routes.route("/head", get(head)), limits, Arc::new(tls)));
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
        for (request, is_answered) in
            [("", false), ("PRI * HT", false), ("GET / HT", false), ("GET / HTTP/1.1\r\n\r\n", true)]
        {
            let reply = exchange(TcpStream::connect(address).await.unwrap(), request).await;
            assert_eq!(reply.contains("200 OK"), is_answered, "{request:?}");
        }
    }

    /// An HTTP/2 client that takes `window` bytes of each answer, and a task that ends when its connection does.
    async fn http2(address: SocketAddr, window: u32) -> (SendRequest<Body>, JoinHandle<hyper::Result<()>>) {
        let stream = TokioIo::new(TcpStream::connect(address).await.unwrap());
        let mut builder = Builder::new(TokioExecutor::new());
        let (client, connection) = builder.initial_stream_window_size(window).handshake(stream).await.unwrap();
        (client, tokio::spawn(connection))
    }

    async fn fetch(client: &mut SendRequest<Body>, path: &str) -> Body {
        let request = Request::get(format!("http://lab{path}")).header("cookie", "a=1").header("cookie", "b=2");
        Body::new(client.send_request(request.body(Body::empty()).unwrap()).await.unwrap().into_body())
    }

    #[tokio::test]
    async fn http2_looks_like_http1_and_is_busy_while_any_stream_is_open() {
        let address = server(Limits { connections: 1, ..LIMITS }).await;
        let (mut client, _) = http2(address, 1000).await;
        let _stream = fetch(&mut client, "/stream").await;
        let head = axum::body::to_bytes(fetch(&mut client, "/head?a").await, 1000).await.unwrap();
        assert_eq!(head, r#"/head?a "lab" "a=1; b=2""#);
        assert!(!is_answered(address).await);
    }

    #[tokio::test]
    async fn an_http2_peer_that_asks_or_takes_nothing_is_dropped() {
        let address = server(Limits { silence: Duration::from_millis(500), ..LIMITS }).await;
        let (_idle, idle) = http2(address, 1000).await;
        let (mut client, stalled) = http2(address, 0).await;
        let _answer = fetch(&mut client, "/").await;
        assert!(tokio::time::timeout(DEADLINE, futures::future::join(idle, stalled)).await.is_ok());
    }

    #[tokio::test]
    async fn without_a_certificate_a_tls_handshake_is_closed() {
        let stream = TcpStream::connect(server(LIMITS).await).await.unwrap();
        assert_eq!(exchange(stream, "\x16\x03\x01").await, "");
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
