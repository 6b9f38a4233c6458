//! Serves one connection: HTTP/1.1 or HTTP/2, with or without TLS, as its first bytes say.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::ConnectInfo;
use axum::{BoxError, Extension, Router};
use futures::TryFutureExt;
use http::{HeaderValue, Request, Uri, Version, header};
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::activity::Activity;
use crate::server::tls::Certificates;

const BUFFER_BYTES: u32 = 64 << 10;
/// Of one HTTP/2 connection.
const MOST_STREAMS: u32 = 32;
const PING_INTERVAL: Duration = Duration::from_secs(60);
/// The first byte of a TLS handshake. No HTTP request starts with it.
const TLS_HANDSHAKE: u8 = 0x16;

/// One type for cleartext and TLS, so that the program holds the HTTP server's code only once.
trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// What it takes to serve one connection.
pub struct Session {
    pub peer: SocketAddr,
    pub routes: Router,
    pub activity: Activity,
    pub silence: Duration,
}

impl Session {
    pub async fn run(self, stream: TcpStream, tls: Arc<Certificates>) {
        let (peer, activity, silence) = (self.peer, self.activity.clone(), self.silence);
        tokio::select! {
            served = self.serve(stream, tls) => {
                if let Err(error) = served {
                    tracing::debug!("the connection from {peer} ended: {error}");
                }
            }
            () = activity.until_silent_for(silence) => {}
        }
    }

    async fn serve(self, stream: TcpStream, tls: Arc<Certificates>) -> Result<(), BoxError> {
        // Otherwise a small frame waits for the acknowledgement of the one before it.
        stream.set_nodelay(true)?;
        let mut first = [0];
        stream.peek(&mut first).await?;
        let is_tls = first == [TLS_HANDSHAKE];
        let transport: Box<dyn Transport> = if is_tls {
            let Some(acceptor) = tls.acceptor().await else { return Ok(()) };
            Box::new(Box::pin(acceptor.accept(stream)).await?)
        } else {
            Box::new(stream)
        };

        let Self { peer, routes, activity, silence } = self;
        let routes = TowerToHyperService::new(tower_layer::Layer::layer(&Extension(ConnectInfo(peer)), routes));
        let service = service_fn(move |mut request: Request<Incoming>| {
            if request.version() == Version::HTTP_2 {
                present_as_http1(&mut request);
            }
            if is_tls {
                request.headers_mut().insert("x-forwarded-proto", HeaderValue::from_static("https"));
            }
            let exchange = activity.begin();
            let reply = routes.call(request.map(|body| exchange.receive(Body::new(body))));
            reply.map_ok(move |response| response.map(|body| exchange.answer(body)))
        });
        let http = builder(silence);
        http.serve_connection(TokioIo::new(transport), service).await
    }
}

fn builder(silence: Duration) -> auto::Builder<TokioExecutor> {
    let mut http = auto::Builder::new(TokioExecutor::new());
    http.http1().timer(TokioTimer::new()).header_read_timeout(silence).max_buf_size(BUFFER_BYTES as usize);
    http.http2()
        .timer(TokioTimer::new())
        .keep_alive_interval(PING_INTERVAL)
        .max_concurrent_streams(MOST_STREAMS)
        .max_header_list_size(BUFFER_BYTES)
        .max_send_buf_size(BUFFER_BYTES as usize)
        .initial_stream_window_size(BUFFER_BYTES)
        .initial_connection_window_size(4 * BUFFER_BYTES);
    http
}

/// HTTP/2 puts the host in the URI and may send each cookie in a header of its own. The routes expect neither.
fn present_as_http1(request: &mut Request<Incoming>) {
    if let Some(host) = request.uri().authority().and_then(|host| HeaderValue::from_str(host.as_str()).ok()) {
        request.headers_mut().insert(header::HOST, host);
    }
    if let Some(path) = request.uri().path_and_query().cloned() {
        *request.uri_mut() = Uri::from(path);
    }
    let cookies: Vec<&[u8]> = request.headers().get_all(header::COOKIE).iter().map(HeaderValue::as_bytes).collect();
    if cookies.len() > 1
        && let Ok(joined) = HeaderValue::from_bytes(&cookies.join(&b"; "[..]))
    {
        request.headers_mut().insert(header::COOKIE, joined);
    }
}
