//! A receiver of notifications on loopback.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use serde_json::Value;

use crate::http::{Request, Response, Server};
use crate::tls::Identity;
use crate::wait::{PATIENCE, poll};

/// A request that an [`Inbox`] got.
#[derive(Clone)]
pub struct Letter(Request);

impl Letter {
    /// The method, path and query, as in `POST /topic?`.
    pub fn target(&self) -> String {
        format!("{} {}?{}", self.0.method, self.0.path, self.0.query)
    }

    /// `name` is in lower case. A missing header is empty.
    pub fn header(&self, name: &str) -> &str {
        self.0.header(name)
    }

    /// The body.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0.body).into_owned()
    }

    /// The body; null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.0.body).unwrap_or_default()
    }
}

/// Keeps every request, and answers 200 until it is told otherwise.
pub struct Inbox {
    server: Server,
    authority: String,
    state: Arc<Mutex<State>>,
}

struct State {
    letters: Vec<Letter>,
    /// `None` keeps requests waiting.
    status: Option<u16>,
}

impl Inbox {
    /// Starts one that speaks plain HTTP.
    pub fn start() -> Result<Self> {
        Self::serve(None)
    }

    /// Starts one that speaks HTTPS, under a CA of its own.
    pub fn start_with_tls() -> Result<Self> {
        Self::serve(Some(&Identity::generate()?))
    }

    fn serve(identity: Option<&Identity>) -> Result<Self> {
        let state = Arc::new(Mutex::new(State { letters: Vec::new(), status: Some(200) }));
        let shared = state.clone();
        let server = Server::start(identity.map(Identity::server_config).transpose()?, move |request| {
            let mut state = shared.lock();
            state.letters.push(Letter(request.clone()));
            let status = state.status;
            drop(state);
            let status = status.or_else(|| poll(PATIENCE, || shared.lock().status))?;
            Some(Response::new(status, "").with_header("Location: /moved"))
        })?;
        Ok(Self { server, authority: identity.map(|it| it.authority.pem()).unwrap_or_default(), state })
    }

    /// Its URL, with no path.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Its CA, in PEM.
    pub fn authority(&self) -> &str {
        &self.authority
    }

    /// Answers with this status from now on. A redirect leads to `/moved`.
    pub fn answer(&self, status: u16) {
        self.state.lock().status = Some(status);
    }

    /// Answers nothing until the next [`answer`](Self::answer).
    pub fn stall(&self) {
        self.state.lock().status = None;
    }

    /// All requests so far, oldest first, whatever they were answered.
    pub fn letters(&self) -> Vec<Letter> {
        self.state.lock().letters.clone()
    }
}
