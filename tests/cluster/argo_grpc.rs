//! Argo CD's API over gRPC and gRPC-web, through a client that knows only field numbers.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use http::{HeaderMap, Request};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::encoding::{WireType, decode_key, decode_varint, encode_key, encode_varint};
use rustls::{ClientConfig, RootCertStore};
use serde_json::json;
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, object};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio_rustls::TlsConnector;

use crate::support::argo::Argo;
use crate::support::{alone, deploy, scenario, settings};

const DEADLINE: Duration = Duration::from_secs(60);
const VERSION: &str = "version.VersionService/Version";

fn field(number: u32, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut out = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut out);
    encode_varint(bytes.as_ref().len() as u64, &mut out);
    out.extend(bytes.as_ref());
    out
}

/// The string or message that a path of field numbers leads to.
fn at<'a>(mut bytes: &'a [u8], path: &[u32]) -> &'a [u8] {
    let Some((wanted, rest)) = path.split_first() else { return bytes };
    loop {
        let (number, wire_type) = decode_key(&mut bytes).unwrap_or_else(|_| panic!("no field {wanted}"));
        let length = decode_varint(&mut bytes).unwrap() as usize;
        if wire_type == WireType::LengthDelimited {
            if number == *wanted {
                return at(&bytes[..length], rest);
            }
            bytes = &bytes[length..];
        }
    }
}

/// gRPC over HTTP/2, or gRPC-web over HTTP/1.1.
struct Client<'a> {
    s: &'a Scenario,
    runtime: Runtime,
    is_web: bool,
    token: String,
    /// The certificate to expect; without one there is no TLS.
    trusted: Option<&'a rcgen::Certificate>,
}

impl<'a> Client<'a> {
    fn new(s: &'a Scenario, is_web: bool, token: &str) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { s, runtime, is_web, token: token.to_owned(), trusted: None }
    }

    /// Fails if the TLS handshake does.
    fn start(&self, method: &str, message: &[u8]) -> io::Result<Answer<'_>> {
        let uri = if self.is_web { format!("/{method}") } else { format!("http://localhost/{method}") };
        let request = Request::post(uri)
            .header("content-type", if self.is_web { "application/grpc-web+proto" } else { "application/grpc" })
            .header("token", &self.token)
            .body(Body::from([&[0][..], &(message.len() as u32).to_be_bytes(), message].concat()))
            .unwrap();
        self.runtime.block_on(async {
            let stream = TcpStream::connect(self.s.controller.address()).await?;
            let Some(certificate) = self.trusted else { return Ok(self.send(stream, request).await) };
            let protocol: &[u8] = if self.is_web { b"http/1.1" } else { b"h2" };
            let stream = connector(certificate, protocol).connect("localhost".try_into().unwrap(), stream).await?;
            assert_eq!(stream.get_ref().1.alpn_protocol(), Some(protocol));
            Ok(self.send(stream, request).await)
        })
    }

    async fn send<S>(&self, stream: S, request: Request<Body>) -> Answer<'_>
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let response = if self.is_web {
            let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.unwrap();
            tokio::spawn(connection);
            sender.send_request(request).await
        } else {
            let (mut sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await.unwrap();
            tokio::spawn(connection);
            sender.send_request(request).await
        };
        let (head, body) = response.unwrap().into_parts();
        assert_eq!(head.status, 200);
        Answer { runtime: &self.runtime, headers: head.headers, body, unread: Vec::new() }
    }

    /// The one message of the answer, or the code and text of its status.
    fn call(&self, method: &str, message: &[u8]) -> Result<Vec<u8>, String> {
        let mut answer = self.start(method, message).unwrap();
        let messages: Vec<_> = answer.by_ref().collect();
        match answer.headers["grpc-status"].to_str().unwrap() {
            "0" => Ok(<[Vec<u8>; 1]>::try_from(messages).unwrap().concat()),
            code => Err(format!("{code} {}", answer.headers["grpc-message"].to_str().unwrap())),
        }
    }
}

fn connector(certificate: &rcgen::Certificate, protocol: &[u8]) -> TlsConnector {
    let mut roots = RootCertStore::empty();
    roots.add(certificate.der().clone()).unwrap();
    let builder = ClientConfig::builder_with_provider(skiff::net::tls::provider());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let mut config = builder.with_root_certificates(roots).with_no_client_auth();
    config.alpn_protocols = vec![protocol.to_vec()];
    TlsConnector::from(Arc::new(config))
}

/// The messages of an answer. Its trailers join the headers.
struct Answer<'a> {
    runtime: &'a Runtime,
    headers: HeaderMap,
    body: Incoming,
    unread: Vec<u8>,
}

impl Answer<'_> {
    fn bytes(&mut self, count: usize) -> Option<Vec<u8>> {
        while self.unread.len() < count {
            let frame = poll_fn(|cx| Pin::new(&mut self.body).poll_frame(cx));
            let frame = self.runtime.block_on(async { tokio::time::timeout(DEADLINE, frame).await }).unwrap()?;
            match frame.unwrap().into_data() {
                Ok(data) => self.unread.extend(data),
                Err(frame) => self.headers.extend(frame.into_trailers().unwrap()),
            }
        }
        Some(self.unread.drain(..count).collect())
    }
}

impl Iterator for Answer<'_> {
    type Item = Vec<u8>;

    fn next(&mut self) -> Option<Vec<u8>> {
        let prefix = self.bytes(5)?;
        let message = self.bytes(u32::from_be_bytes(prefix[1..].try_into().unwrap()) as usize).unwrap();
        if prefix[0] == 0x80 {
            assert_eq!(message, b"grpc-status: 0\r\n");
            self.headers.insert("grpc-status", 0.into());
            return None;
        }
        Some(message)
    }
}

#[test]
fn an_app_is_read_watched_and_edited_over_grpc_and_grpc_web() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    let token = Argo::admin(&s).token.clone();
    let name = field(1, &s.name);
    for (is_web, mark) in [(false, "grpc"), (true, "web")] {
        let (stranger, client) = (Client::new(&s, is_web, ""), Client::new(&s, is_web, &token));
        assert!(at(&stranger.call(VERSION, &[]).unwrap(), &[1]).contains(&b'.'));
        assert!(stranger.call("application.ApplicationService/Get", &name).unwrap_err().starts_with("16 "));
        assert_eq!(client.call("a.Service/Get", &[]), Err("12 Skiff does not implement a.Service/Get".into()));

        let app = client.call("root/application.ApplicationService/Get", &name).unwrap();
        assert_eq!((at(&app, &[1, 1]), at(&app, &[3, 2, 1])), (s.name.as_bytes(), &b"Synced"[..]));
        let mut events = client.start("application.ApplicationService/Watch", &name).unwrap();
        assert_eq!(at(&events.next().unwrap(), &[1]), b"ADDED");

        let mut expected = s.app()["spec"].clone();
        expected["info"] = json!([{"name": mark, "value": "set"}]);
        if let Some(earlier) = s.app()["spec"]["info"].get(0) {
            expected["info"].as_array_mut().unwrap().insert(0, earlier.clone());
        }
        let spec = [at(&app, &[2]).to_vec(), field(6, [field(1, mark), field(2, "set")].concat())].concat();
        client.call("application.ApplicationService/UpdateSpec", &[name.clone(), field(2, &spec)].concat()).unwrap();
        assert_eq!(s.app()["spec"], expected);
        let item = [field(1, mark), field(2, "set")].concat();
        assert!(events.any(|event| at(&event, &[2, 2]).windows(item.len()).any(|bytes| bytes == item)));
    }
}

#[test]
fn tls_is_served_once_a_secret_holds_a_certificate() {
    let s = alone();
    let made = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let (fallback, preferred) = (made(), made());
    let client = |is_web, trusted| Client { trusted: Some(trusted), ..Client::new(&s, is_web, "") };
    assert!(client(false, &fallback.cert).start(VERSION, &[]).is_err());
    s.eventually("the log says why", || s.controller.log().contains("there is no certificate"));

    for (name, made) in [("argocd-secret", &fallback), ("argocd-server-tls", &preferred)] {
        let data = json!({"tls.crt": made.cert.pem(), "tls.key": made.signing_key.serialize_pem()});
        s.declare(&object("v1", "Secret", name).merge(json!({"stringData": data})));
        s.eventually("the certificate is served", || client(false, &made.cert).start(VERSION, &[]).is_ok());
        for is_web in [false, true] {
            client(is_web, &made.cert).call(VERSION, &[]).unwrap();
        }
    }

    s.declare(&object("v1", "ConfigMap", "argocd-cmd-params-cm").merge(json!({"data": {"server.insecure": "true"}})));
    s.eventually("TLS is off", || client(false, &preferred.cert).start(VERSION, &[]).is_err());
    Client::new(&s, false, "").call(VERSION, &[]).unwrap();
}
