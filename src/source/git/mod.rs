//! Git repositories: their branches and tags, and the trees of their commits.

mod advertisement;
mod checkout;
mod comparisons;
mod disk;
mod gitmodules;
mod libgit2;
mod listings;
mod location;
mod merge;
mod mirror;
mod refs;
mod repo;
mod server;
mod spelling;
mod ssh;
mod submodules;
mod sweep;
mod transport;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

pub use checkout::Checkout;
use data_encoding::HEXLOWER;
pub use disk::head_of;
use location::Location;
pub use merge::{Merge, Merged};
use mirror::Mirror;
use parking_lot::Mutex;
use repo::Backend;
pub use repo::Repo;
use server::{Endpoint, Server};
use sha2::{Digest, Sha256};
pub use spelling::is_same_repository;
use ssh::Ssh;
use submodules::Parent;

use super::Result;
use super::store::Store;
use crate::net::{Agents, Client};
use crate::settings::RepoAccess;

const SWEEP_EVERY: Duration = Duration::from_secs(300);

/// The repositories that apps use.
#[derive(Clone)]
pub struct Repos {
    clones: PathBuf,
    store: Arc<Store>,
    agents: Agents,
    in_use: Arc<Mutex<HashMap<String, Weak<Repo>>>>,
    last_sweep: Arc<Mutex<Instant>>,
}

impl Repos {
    pub fn new(clones: PathBuf, store: Arc<Store>) -> Self {
        libgit2::prepare();
        let last_sweep = Arc::new(Mutex::new(Instant::now()));
        Self { clones, store, agents: Agents::default(), in_use: Arc::default(), last_sweep }
    }

    /// Apps share a repository only if they share its credentials, so that none reads with another's login.
    pub fn get(&self, url: &str, access: &RepoAccess) -> Result<Arc<Repo>> {
        self.sweep_if_due();
        let identity = identity(url, access);
        let mut in_use = self.in_use.lock();
        if let Some(repo) = in_use.get(&identity).and_then(Weak::upgrade) {
            return Ok(repo);
        }
        let shown = crate::base::repo_url::shown(url);
        let mirror = |endpoint| Backend::Mirror(Mirror::new(self.clones.join(&identity), Server::new(endpoint)));
        let backend = match Location::parse(url).map_err(|error| error.during(format!("cannot read {shown}")))? {
            Location::Local(path) => Backend::InPlace(path),
            Location::Http(url) => mirror(Endpoint::Http(Box::new(Client::new(&self.agents, url, access)))),
            Location::Ssh(address) => mirror(Endpoint::Ssh(Box::new(Ssh::new(address, access, self.store.clone())))),
        };
        let parent = Parent { repos: self.clone(), url: url.to_owned(), access: access.clone() };
        let repo = Arc::new(Repo::new(identity.clone(), shown, backend, parent));
        in_use.retain(|_, repo| repo.strong_count() > 0);
        in_use.insert(identity, Arc::downgrade(&repo));
        Ok(repo)
    }

    fn sweep_if_due(&self) {
        let mut last_sweep = self.last_sweep.lock();
        if last_sweep.elapsed() < SWEEP_EVERY {
            return;
        }
        *last_sweep = Instant::now();
        let Self { clones, in_use, .. } = self.clone();
        // If no thread can be started, the next sweep does the work.
        _ = std::thread::Builder::new().spawn(move || {
            sweep::sweep(&clones, |identity, discard| {
                let in_use = in_use.lock();
                in_use.get(identity).is_none_or(|repo| repo.strong_count() == 0).then(discard).is_some()
            });
        });
    }
}

/// Whether two repositories have the same protocol, host and port.
pub fn share_a_server(one: &str, other: &str) -> bool {
    Location::parse(one).is_ok_and(|one| Location::parse(other).is_ok_and(|other| one.shares_server_with(&other)))
}

/// The same in every run, since it names the clone's folder.
fn identity(url: &str, access: &RepoAccess) -> String {
    let all = serde_json::json!([url, access.digest_input()]);
    HEXLOWER.encode(&Sha256::digest(all.to_string()))
}
