//! The bare, shallow clone of a remote repository.
//!
//! It is only a store of objects. Its one ref, the base, is the commit fetched last. The server is told of nothing
//! else, so it sends the difference to that commit after one round, however many fetches came before.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use git2::{Oid, Repository, RepositoryInitOptions};
use parking_lot::{Mutex, RwLock};

use super::advertisement::Offer;
use super::disk::{self, Unreadable, cause};
use super::server::Server;
use super::sweep;
use super::transport::{self, Depth, Failure};
use crate::base::fingerprint;
use crate::source::tree::Store;
use crate::source::{Result, SourceError};

const BASE: &str = "refs/skiff/base";
/// Every fetch adds a pack, and every reading looks through them all. Past this many, the clone starts afresh.
const MAX_PACKS: usize = 100;

/// One clone. Any number may read it while one fetches.
pub struct Mirror {
    folder: PathBuf,
    pub server: Arc<Server>,
    /// Held for writing only to delete or create the folder.
    presence: RwLock<()>,
    is_damaged: AtomicBool,
    /// A fingerprint of the server's tips when their whole history was last fetched.
    history: Mutex<Option<u64>>,
}

impl Mirror {
    pub fn new(folder: PathBuf, server: Server) -> Self {
        let (presence, is_damaged, history) = Default::default();
        Self { folder, server: Arc::new(server), presence, is_damaged, history }
    }

    /// Runs `work` on a commit. Damage that shows is repaired by the next fetch.
    pub fn read<T>(&self, sha: &str, work: impl FnOnce(Oid, &dyn Store) -> T) -> Result<T, Unreadable> {
        let _presence = self.presence.read();
        if !self.folder.exists() {
            return Err(Unreadable::Absent);
        }
        sweep::touch(&self.folder);
        let outcome = disk::read(&self.folder, sha, work);
        if matches!(outcome, Err(Unreadable::Damaged(_))) {
            self.note_damage();
        }
        outcome
    }

    /// Opens the clone without a lock, for a reader that already holds one. It may be deleted under that reader.
    pub fn peek(&self) -> Option<Repository> {
        sweep::touch(&self.folder);
        self.open().ok()
    }

    /// Keeps the clone from being swept for a day.
    pub fn note_use_as_submodule(&self) {
        sweep::touch_as_submodule(&self.folder);
    }

    /// Makes the next fetch start afresh.
    pub fn note_damage(&self) {
        self.is_damaged.store(true, Ordering::Relaxed);
    }

    /// Whether the commit is here, and the clone is sound as far as is known.
    pub fn has(&self, sha: &str) -> bool {
        self.find(sha).is_some() && !self.is_damaged.load(Ordering::Relaxed)
    }

    /// Gets the commit, if the server has it.
    pub fn fetch(&self, sha: &str) -> Result<()> {
        let is_fresh = !self.folder.exists() || self.is_damaged.load(Ordering::Relaxed) || self.packs() >= MAX_PACKS;
        if is_fresh {
            self.start_afresh()?;
        }
        let mut outcome = self.search(sha);
        if !is_fresh && (matches!(outcome, Err(Failure::Clone(_))) || self.is_damaged.load(Ordering::Relaxed)) {
            self.start_afresh()?;
            outcome = self.search(sha);
        }
        outcome.map_err(|(Failure::Network(error) | Failure::Protocol(error) | Failure::Clone(error))| error)
    }

    /// Gets history for commits that are here.
    pub fn deepen(&self, commits: &[Oid], depth: Depth) -> Result<()> {
        let outcome = self.download(&self.server.offer()?, commits, depth);
        outcome.map_err(|(Failure::Network(error) | Failure::Protocol(error) | Failure::Clone(error))| error)
    }

    /// Asks for the one commit. Some servers give out only their tips, and none takes a short SHA: then it must be
    /// looked for in the whole history.
    fn search(&self, sha: &str) -> Result<(), Failure> {
        let commit = Oid::from_str(sha).ok().filter(|_| sha.len() == 40);
        let mut interruption = None;
        if let Some(commit) = commit {
            match self.download(&self.server.offer().map_err(Failure::Network)?, &[commit], Depth::One) {
                Ok(()) if self.adopt(sha)? => return Ok(()),
                Ok(()) | Err(Failure::Protocol(_)) => {}
                Err(Failure::Network(error)) => interruption = Some(error),
                Err(damage) => return Err(damage),
            }
        }
        let tips = self.server.tips().map_err(Failure::Network)?;
        if let Some(error) = interruption.filter(|_| commit.is_some_and(|it| tips.contains(&it))) {
            return Err(Failure::Network(error));
        }
        let history = Some(fingerprint(&tips));
        if *self.history.lock() != history && !tips.is_empty() {
            self.download(&self.server.offer().map_err(Failure::Network)?, &tips, Depth::All)?;
            *self.history.lock() = history;
        }
        self.adopt(sha).map(drop)
    }

    fn download(&self, offer: &Offer, wanted: &[Oid], depth: Depth) -> Result<(), Failure> {
        let base = self.open()?.refname_to_id(BASE).ok().filter(|_| offer.allows_shallow());
        let roots = base.map(|base| format!("{base}\n")).unwrap_or_default();
        // Readers parse this file when they open the clone, so it is replaced in one step.
        let draft = self.folder.join("shallow.draft");
        let written = fs::write(&draft, roots).and_then(|()| fs::rename(&draft, self.folder.join("shallow")));
        written.map_err(|error| Failure::Clone(self.unwritable(&error)))?;
        transport::download(&self.open()?, &self.server, offer, wanted, depth)
    }

    /// Makes the commit the base, if it is here.
    fn adopt(&self, sha: &str) -> Result<bool, Failure> {
        let Some(commit) = self.find(sha) else { return Ok(false) };
        self.open()?.reference(BASE, commit, true, "").map_err(|error| Failure::Clone(cause(error)))?;
        Ok(true)
    }

    fn find(&self, sha: &str) -> Option<Oid> {
        self.read(sha, |commit, _| commit).ok()
    }

    fn open(&self) -> Result<Repository, Failure> {
        Repository::open_bare(&self.folder).map_err(|error| Failure::Clone(cause(error)))
    }

    fn packs(&self) -> usize {
        // A pack and its index.
        fs::read_dir(self.folder.join("objects/pack")).map_or(0, Iterator::count) / 2
    }

    fn start_afresh(&self) -> Result<()> {
        let _presence = self.presence.write();
        *self.history.lock() = None;
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(self.unwritable(&error)),
            _ => {}
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder).map_err(|error| self.unwritable(&error))?;
        Repository::init_opts(&self.folder, RepositoryInitOptions::new().bare(true).external_template(false))
            .map_err(cause)?;
        self.is_damaged.store(false, Ordering::Relaxed);
        Ok(())
    }

    fn unwritable(&self, error: &io::Error) -> SourceError {
        let clones = self.folder.parent().unwrap_or(&self.folder).display();
        SourceError::new(format!("cannot write to {clones}: {error}; give --cache-dir a writable folder"))
    }
}
