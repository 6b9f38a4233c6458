//! Serves a [`Repo`] over Git's smart HTTP protocol, through `git http-backend`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::{Condvar, Mutex};

use crate::http::{Request, Response, Server};
use crate::process::run;
use crate::repo::git_in;
use crate::tls::Identity;
use crate::{Repo, must, unique_name};

/// What a client needs to get in. The default is plain HTTP, open to all.
#[derive(Clone, Copy, Default)]
pub struct GitAccess<'a> {
    /// Admit only [`GitServer::USER`] with this password.
    pub password: Option<&'a str>,
    /// Serve HTTPS, with a certificate from a private authority.
    pub tls: bool,
}

/// A way for the server to misbehave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Answers nothing until the fault is changed.
    Stall,
    /// Closes the connection without an answer.
    HangUp,
    /// Answers 500.
    ServerError,
    /// Answers 200 with a web page, as a sign-in proxy does.
    LoginPage,
}

/// A Git server on loopback. Once it is dropped, its URL refuses connections.
pub struct GitServer {
    backend: Arc<Backend>,
    authority: Option<String>,
    server: Server,
}

impl GitServer {
    /// The user name that goes with the password.
    pub const USER: &'static str = "tester";

    /// Starts serving `repo`.
    #[track_caller]
    pub fn start(repo: &Repo, access: GitAccess) -> Self {
        Self::start_under("", repo, access)
    }

    /// Serves it below a path such as `/owner`, as a forge does.
    #[track_caller]
    pub fn start_under(prefix: &str, repo: &Repo, access: GitAccess) -> Self {
        let basic = |password: &str| format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{password}", Self::USER)));
        let backend = Arc::new(Backend {
            git_dir: repo.path().join(".git"),
            // Ports are reused; the path keeps a controller from taking this server for an earlier one.
            url_path: format!("{prefix}/{}.git", unique_name("repo")),
            authorization: access.password.map(basic),
            fault: Mutex::new(None),
            fault_changed: Condvar::new(),
            requests: AtomicUsize::new(0),
        });
        let identity = must(access.tls.then(Identity::generate).transpose());
        let tls = must(identity.as_ref().map(Identity::server_config).transpose());
        let answering = backend.clone();
        let server = must(Server::start(tls, move |request| answering.answer(request)));
        Self { backend, authority: identity.map(|identity| identity.authority.pem()), server }
    }

    /// The repository's URL.
    pub fn url(&self) -> String {
        format!("{}{}", self.server.url(), self.backend.url_path)
    }

    /// The certificate of the authority that a client must trust, as PEM.
    #[track_caller]
    pub fn authority_pem(&self) -> &str {
        self.authority.as_deref().expect("the server was started with TLS")
    }

    /// Starts misbehaving or, with `None`, stops.
    pub fn set_fault(&self, fault: Option<Fault>) {
        *self.backend.fault.lock() = fault;
        self.backend.fault_changed.notify_all();
    }

    /// How many requests have arrived, answered or not.
    pub fn request_count(&self) -> usize {
        self.backend.requests.load(Ordering::SeqCst)
    }
}

impl Drop for GitServer {
    fn drop(&mut self) {
        self.set_fault(Some(Fault::HangUp));
    }
}

struct Backend {
    git_dir: PathBuf,
    url_path: String,
    authorization: Option<String>,
    fault: Mutex<Option<Fault>>,
    fault_changed: Condvar,
    requests: AtomicUsize,
}

impl Backend {
    fn answer(&self, request: &Request) -> Option<Response> {
        self.requests.fetch_add(1, Ordering::SeqCst);
        match self.fault_after_stall() {
            Some(Fault::Stall | Fault::HangUp) => None,
            Some(Fault::ServerError) => Some(Response::new(500, "out of order")),
            Some(Fault::LoginPage) => {
                Some(Response::new(200, "<html>Sign in</html>").with_header("Content-Type: text/html"))
            }
            None => Some(self.serve(request)),
        }
    }

    fn fault_after_stall(&self) -> Option<Fault> {
        let mut fault = self.fault.lock();
        while *fault == Some(Fault::Stall) {
            self.fault_changed.wait(&mut fault);
        }
        *fault
    }

    fn serve(&self, request: &Request) -> Response {
        if self.authorization.as_deref().is_some_and(|wanted| wanted != request.header("authorization")) {
            return Response::new(401, "").with_header(r#"WWW-Authenticate: Basic realm="git""#);
        }
        match request.path.strip_prefix(&self.url_path) {
            Some(path) => self.run_git(path, request).unwrap_or_else(|error| Response::new(500, format!("{error:#}"))),
            None => Response::new(404, "no such repository"),
        }
    }

    fn run_git(&self, path: &str, request: &Request) -> Result<Response> {
        let mut git = git_in(&self.git_dir);
        git.arg("http-backend").env("GIT_PROJECT_ROOT", &self.git_dir).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("PATH_INFO", path),
            ("REQUEST_METHOD", request.method.as_str()),
            ("QUERY_STRING", request.query.as_str()),
            ("CONTENT_TYPE", request.header("content-type")),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
            ("GIT_PROTOCOL", request.header("git-protocol")),
        ]);
        parse_cgi(&run(&mut git, &request.body)?)
    }
}

fn parse_cgi(output: &[u8]) -> Result<Response> {
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").context("git printed no headers")?;
    let mut response = Response::new(200, &output[end + 4..]);
    for line in String::from_utf8_lossy(&output[..end]).lines() {
        match line.strip_prefix("Status: ") {
            Some(status) => response.status = status.get(..3).unwrap_or_default().parse()?,
            None if line.starts_with("Content-Length:") => {}
            None => response.headers.push(line.to_owned()),
        }
    }
    Ok(response)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;
    use crate::eventually;
    use crate::process::{Scratch, run_for_text};

    fn list_main(repo: &Repo, url: &str) -> Result<String> {
        run_for_text(git_in(repo.path()).args(["ls-remote", url, "main"]), b"")
    }

    #[test]
    fn a_clone_needs_the_password_and_the_authority() {
        let repo = Repo::init().unwrap();
        repo.write("file", "content").commit();
        let server = GitServer::start(&repo, GitAccess { password: Some("right"), tls: true });
        let folder = Scratch::new("test").unwrap();
        let trusted = folder.write("trusted.pem", server.authority_pem()).unwrap();
        let other = folder.write("other.pem", Identity::generate().unwrap().authority.pem()).unwrap();
        let clones = |password: &str, authority: &PathBuf| {
            let url = server.url().replace("://", &format!("://{}:{password}@", GitServer::USER));
            run(git_in(folder.path()).env("GIT_SSL_CAINFO", authority).args(["clone", &url, "copy"]), b"")
        };
        assert!(clones("wrong", &trusted).is_err());
        assert!(clones("right", &other).is_err());
        clones("right", &trusted).unwrap();
        assert!(folder.path().join("copy/file").exists());
    }

    #[test]
    fn faults_come_and_go() {
        let repo = Repo::init().unwrap();
        let revision = repo.commit();
        let server = GitServer::start(&repo, GitAccess::default());
        for fault in [Fault::HangUp, Fault::ServerError, Fault::LoginPage] {
            server.set_fault(Some(fault));
            assert!(!list_main(&repo, &server.url()).is_ok_and(|refs| refs.contains(&revision)), "{fault:?}");
        }
        server.set_fault(Some(Fault::Stall));
        let before = server.request_count();
        thread::scope(|scope| {
            let listing = scope.spawn(|| list_main(&repo, &server.url()));
            eventually("the request arrives", || server.request_count() > before);
            server.set_fault(None);
            assert!(listing.join().unwrap().unwrap().contains(&revision));
        });
    }
}
