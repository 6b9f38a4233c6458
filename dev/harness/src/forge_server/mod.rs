//! The API of GitHub or GitLab on loopback, as they document it. It serves no Git.

mod replies;
mod state;

use std::sync::Arc;

use anyhow::Result;
use parking_lot::{Mutex, MutexGuard};
pub use state::{Comment, Failure, Flavour, Pull, Repository, Seen, State, Status, TOKEN};

use crate::http::Server;

/// Answers from a [`State`] that a test reads and changes. It takes only [`TOKEN`].
pub struct ForgeServer {
    server: Server,
    flavour: Flavour,
    state: Arc<Mutex<State>>,
}

impl ForgeServer {
    /// Starts one with no repository.
    pub fn start(flavour: Flavour) -> Result<Self> {
        let state = Arc::new(Mutex::new(State::new(flavour)));
        let shared = state.clone();
        let server = Server::start(None, move |request| Some(replies::answer(flavour, &mut shared.lock(), request)))?;
        Ok(Self { server, flavour, state })
    }

    /// Its URL, with no path.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The value for `forgeApiUrl`.
    pub fn api_url(&self) -> String {
        self.url() + self.flavour.prefix()
    }

    /// Nothing is answered while this is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Changes the repository `owner/name`, which is made if there is none.
    pub fn edit<T>(&self, repo: &str, change: impl FnOnce(&mut Repository) -> T) -> T {
        change(self.state().repositories.entry(repo.to_owned()).or_default())
    }

    /// Answers so to every request whose path and query hold `part`, until [`mend`](Self::mend).
    pub fn fail(&self, part: &str, status: u16, headers: &[&str]) {
        let headers = headers.iter().map(|line| line.to_string()).collect();
        self.state().failures.push(Failure { part: part.to_owned(), status, headers });
    }

    /// Ends all failures.
    pub fn mend(&self) {
        self.state().failures.clear();
    }

    /// The requests since the last call, oldest first.
    pub fn take_requests(&self) -> Vec<Seen> {
        std::mem::take(&mut self.state().requests)
    }
}
