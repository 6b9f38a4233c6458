//! `git upload-pack` behind a small HTTP server on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use skiff_harness::git_in;

use super::Lab;

/// `me:right`
const LOGIN: &str = "Basic bWU6cmlnaHQ=";

#[derive(Clone)]
pub enum Behaviour {
    Public,
    /// Only for the user `me` with the password `right`.
    Private,
    /// A web page with this status.
    Status(u16),
    Redirect(String),
    /// Speaks only version 0 of Git's protocol.
    Old,
    /// Greets in version 2, but loses the header `Git-Protocol` of a POST, as a proxy may.
    Forgetful,
    /// This status, with a `Retry-After` of so many seconds.
    Busy(u16, u64),
}

/// A request that was answered.
pub struct Exchange {
    /// The method, and the version of Git's protocol that was asked for: `GET v0`, `POST v2`.
    pub kind: String,
    /// The bytes in the answer's body.
    pub sent: usize,
}

struct State {
    repo: PathBuf,
    tls: Option<Arc<ServerConfig>>,
    behaviour: Mutex<Behaviour>,
    log: Mutex<Vec<Exchange>>,
    saw_a_login: AtomicBool,
    is_stopped: AtomicBool,
}

pub(super) struct GitServer {
    address: SocketAddr,
    state: Arc<State>,
}

impl GitServer {
    pub fn start(lab: &Lab) -> Self {
        Self::listen(lab, None)
    }

    /// With a self-signed certificate.
    pub fn start_with_tls(lab: &Lab) -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the only provider that is built")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let config = config.with_no_client_auth().with_single_cert(vec![made.cert.der().clone()], key).unwrap();
        Self::listen(lab, Some(Arc::new(config)))
    }

    fn listen(lab: &Lab, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (log, saw_a_login, is_stopped) = Default::default();
        let behaviour = Mutex::new(Behaviour::Public);
        let state = Arc::new(State { repo: lab.repo(), tls, behaviour, log, saw_a_login, is_stopped });
        let server = Self { address: listener.local_addr().unwrap(), state: state.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !state.is_stopped.load(SeqCst)) {
                // A client may hang up, or distrust the certificate.
                let _ = match state.tls.clone() {
                    Some(tls) => state.serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream)),
                    None => state.serve(stream),
                };
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("{}://{}/repo.git", if self.state.tls.is_some() { "https" } else { "http" }, self.address)
    }

    pub fn behave(&self, behaviour: Behaviour) {
        *self.state.behaviour.lock() = behaviour;
    }

    /// The requests since the last call.
    pub fn take_log(&self) -> Vec<Exchange> {
        std::mem::take(&mut *self.state.log.lock())
    }

    pub fn saw_a_login(&self) -> bool {
        self.state.saw_a_login.load(SeqCst)
    }
}

impl Drop for GitServer {
    fn drop(&mut self) {
        self.state.is_stopped.store(true, SeqCst);
        // Wakes the thread, so that it sees the flag.
        let _ = TcpStream::connect(self.address);
    }
}

impl State {
    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let head: Vec<String> = (&mut stream).lines().map_while(|line| line.ok().filter(|it| !it.is_empty())).collect();
        let Some(request_line) = head.first() else { return Ok(()) };
        let headers = || head.iter().filter_map(|line| line.split_once(": "));
        let header = |name: &str| headers().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value);
        let mut request = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut request)?;
        self.saw_a_login.fetch_or(header("authorization").is_some(), SeqCst);

        let page = |status: u16| (status, "Content-Type: text/html".to_owned(), b"<p>Hello</p>".to_vec());
        let behaviour = self.behaviour.lock().clone();
        let (method, asked) = (request_line.split(' ').next().unwrap(), header("git-protocol").unwrap_or_default());
        let protocol = match (&behaviour, method) {
            (Behaviour::Old, _) | (Behaviour::Forgetful, "POST") => "",
            _ => asked,
        };
        let (status, extra, body) = match behaviour {
            Behaviour::Private if header("authorization") != Some(LOGIN) => page(401),
            Behaviour::Status(status) => page(status),
            Behaviour::Redirect(target) => (302, format!("Location: {target}"), Vec::new()),
            Behaviour::Busy(status, seconds) => (status, format!("Retry-After: {seconds}"), Vec::new()),
            _ if method == "GET" => {
                let refs = self.upload_pack(protocol, &["--advertise-refs"], &[])?;
                let body = [b"001e# service=git-upload-pack\n0000".to_vec(), refs].concat();
                (200, "Content-Type: application/x-git-upload-pack-advertisement".to_owned(), body)
            }
            _ => {
                let body = self.upload_pack(protocol, &[], &request)?;
                (200, "Content-Type: application/x-git-upload-pack-result".to_owned(), body)
            }
        };
        let kind = format!("{method} v{}", asked.strip_prefix("version=").unwrap_or("0"));
        self.log.lock().push(Exchange { kind, sent: body.len() });
        let head =
            format!("HTTP/1.1 {status} X\r\n{extra}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.get_mut().write_all(&[head.into_bytes(), body].concat())?;
        stream.get_mut().flush()
    }

    fn upload_pack(&self, protocol: &str, options: &[&str], request: &[u8]) -> io::Result<Vec<u8>> {
        let mut command = git_in(&self.repo);
        command.env("GIT_PROTOCOL", protocol).args(["upload-pack", "--stateless-rpc"]).args(options).arg(".");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let written = child.stdin.take().unwrap().write_all(request);
        let output = child.wait_with_output()?;
        written.map(|()| output.stdout)
    }
}
