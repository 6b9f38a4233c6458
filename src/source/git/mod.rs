//! Git repositories: their branches and tags, and the trees of their commits.

mod advertisement;
mod disk;
mod libgit2;
mod listings;
mod location;
mod mirror;
mod refs;
mod repo;
mod server;
mod transport;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

pub use disk::head_of;
use location::Location;
use mirror::Mirror;
use parking_lot::Mutex;
use repo::Backend;
pub use repo::Repo;
use server::Server;
use sha2::{Digest, Sha256};

use super::http::{Agents, Client};
use super::{Result, Tally};
use crate::settings::RepoAccess;

/// The repositories that apps use.
pub struct Repos {
    clones: PathBuf,
    agents: Agents,
    tally: Arc<Tally>,
    in_use: Mutex<HashMap<String, Weak<Repo>>>,
}

impl Repos {
    pub(super) fn new(clones: PathBuf, tally: Arc<Tally>) -> Self {
        libgit2::prepare();
        Self { clones, agents: Agents::default(), tally, in_use: Mutex::default() }
    }

    /// Apps share a repository only if they share its credentials, so that none reads what another's let in.
    pub fn get(&self, url: &str, access: &RepoAccess) -> Result<Arc<Repo>> {
        let identity = identity(url, access);
        let mut in_use = self.in_use.lock();
        if let Some(repo) = in_use.get(&identity).and_then(Weak::upgrade) {
            return Ok(repo);
        }
        let shown = crate::base::repo_url::shown(url);
        let backend = match Location::parse(url).map_err(|error| error.during(format!("cannot read {shown}")))? {
            Location::Local(path) => Backend::InPlace { path, clones: self.clones.clone() },
            Location::Http(url) => {
                let server = Server::new(Client::new(&self.agents, url, access));
                Backend::Mirror(Mirror::new(self.clones.join(&identity), server))
            }
        };
        let repo = Arc::new(Repo::new(identity.clone(), shown, backend, self.tally.clone()));
        in_use.retain(|_, repo| repo.strong_count() > 0);
        in_use.insert(identity, Arc::downgrade(&repo));
        Ok(repo)
    }
}

/// The same in every run, since it names the clone's folder.
fn identity(url: &str, access: &RepoAccess) -> String {
    let RepoAccess { secret, username, password, bearer_token, insecure } = access;
    let all = serde_json::json!([url, secret, username, password, bearer_token, insecure]);
    format!("{:x}", Sha256::digest(all.to_string()))
}
