//! The one store on disk, for what was fetched and what was rendered. Any file in it may vanish at any time.

mod seal;
mod spool;
mod traffic;

use std::fmt::Display;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, Instant, SystemTime};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use seal::Seal;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use spool::FileSpool;
use tempfile::{NamedTempFile, TempDir};
use tokio::sync::OnceCell;
pub use traffic::{GitRequest, GitTraffic};

use super::{Counters, Result, SourceError};

const SWEEP_EVERY: Duration = Duration::from_secs(60);
const KEEP_UNUSED: Duration = Duration::from_secs(90 * 24 * 3600);
/// Past this size, the files that have lain unused for longest go, unless they were used within `KEEP_ALWAYS`.
const MAX_BYTES: u64 = 256 << 20;
const KEEP_ALWAYS: Duration = Duration::from_secs(600);

/// Gives the secret that the store's key is derived from, or `None` if it cannot be had now.
pub type KeySource = Box<dyn Fn() -> BoxFuture<'static, Option<Vec<u8>>> + Send + Sync>;

/// What a file of the store holds.
#[derive(Clone, Copy)]
pub enum Area {
    /// Charts and artifacts, by their SHA-256.
    Archive,
    /// Which archive a version is.
    Pin,
    /// A chart repository's `index.yaml`.
    Index,
    /// The ETag of an index or a file.
    Validators,
    /// A value file or manifest from a URL. Encrypted.
    File,
    /// An app's renders, with what each depends on. Encrypted.
    App,
    /// The objects of one render. Encrypted.
    Objects,
}

/// The store, and the scratch folders of renders beside it. Its folders are made when first needed.
pub struct Store {
    /// The work that went into filling it and the clones.
    pub counters: Mutex<Counters>,
    pub git_traffic: GitTraffic,
    cache_dir: PathBuf,
    key_source: OnceLock<KeySource>,
    lasting_seal: OnceCell<Seal>,
    /// Stands in while the cluster has given no key. What it encrypts is lost in a restart.
    passing_seal: OnceLock<Option<Seal>>,
    last_sweep: Mutex<Option<Instant>>,
}

impl Store {
    pub fn new(cache_dir: PathBuf) -> Self {
        let (counters, git_traffic, key_source, lasting_seal, passing_seal, last_sweep) = Default::default();
        Self { counters, git_traffic, cache_dir, key_source, lasting_seal, passing_seal, last_sweep }
    }

    /// Sets where the key comes from, and removes the scratch folders of a killed process: they can hold secrets.
    pub fn persist(&self, key: KeySource) {
        match fs::remove_dir_all(self.cache_dir.join("scratch")) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => tracing::warn!("{}", self.unwritable(&error)),
            _ => {}
        }
        _ = self.key_source.set(key);
    }

    /// Asks for the key, unless it is here. To be called before an encrypted file is read or written.
    pub async fn unlock(&self) {
        let Some(source) = self.key_source.get() else { return };
        let ask = || async { source().await.and_then(|secret| Seal::derived_from(&secret).ok()).ok_or(()) };
        _ = self.lasting_seal.get_or_try_init(ask).await;
    }

    /// A private folder that is removed when dropped.
    pub fn scratch(&self) -> Result<TempDir> {
        let make = |parent| tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir_in(parent);
        self.folder("scratch").and_then(make).map_err(|error| self.unwritable(&error))
    }

    pub fn has(&self, area: Area, name: impl Display) -> bool {
        self.path(area, name).exists()
    }

    /// Also notes the use.
    pub fn open(&self, area: Area, name: impl Display) -> Option<File> {
        let file = File::open(self.path(area, name)).ok()?;
        _ = file.set_modified(SystemTime::now());
        Some(file)
    }

    pub fn remove(&self, area: Area, name: impl Display) {
        _ = fs::remove_file(self.path(area, name));
    }

    /// A file to fill and then [`Self::commit`], so that no reader sees half of it.
    pub fn draft(&self) -> Result<NamedTempFile> {
        self.folder("scratch").and_then(NamedTempFile::new_in).map_err(|error| self.unwritable(&error))
    }

    pub fn commit(&self, draft: NamedTempFile, area: Area, name: impl Display) -> Result<()> {
        let moved = self.folder("store").and_then(|_| Ok(draft.persist(self.path(area, name))?));
        self.sweep_if_due();
        moved.map(drop).map_err(|error| self.unwritable(&error))
    }

    pub fn read_json<T: DeserializeOwned>(&self, area: Area, name: impl Display) -> Option<T> {
        serde_json::from_slice(&self.read(area, name)?).ok()
    }

    pub fn write_json(&self, area: Area, name: impl Display, value: &impl Serialize) -> Result<()> {
        self.write(area, name, serde_json::to_vec(value).map_err(|error| self.unwritable(&error))?)
    }

    /// `None` if the file is missing, damaged or encrypted with another key.
    pub fn read(&self, area: Area, name: impl Display) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(area, &name)?.read_to_end(&mut bytes).ok()?;
        if area.is_encrypted() { self.seal()?.open(name.to_string().as_bytes(), bytes) } else { Some(bytes) }
    }

    pub fn write(&self, area: Area, name: impl Display, mut bytes: Vec<u8>) -> Result<()> {
        if area.is_encrypted() {
            let seal = self.seal().ok_or_else(|| self.unwritable(&"there is no key"))?;
            bytes = seal.close(name.to_string().as_bytes(), bytes).map_err(|error| self.unwritable(&error))?;
        }
        let mut draft = self.draft()?;
        draft.write_all(&bytes).map_err(|error| self.unwritable(&error))?;
        self.commit(draft, area, name)
    }

    fn seal(&self) -> Option<&Seal> {
        self.lasting_seal.get().or_else(|| self.passing_seal.get_or_init(|| Seal::random().ok()).as_ref())
    }

    fn path(&self, area: Area, name: impl Display) -> PathBuf {
        self.cache_dir.join(format!("store/{}-{name}", area.prefix()))
    }

    fn folder(&self, name: &str) -> io::Result<PathBuf> {
        let folder = self.cache_dir.join(name);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).map(|()| folder)
    }

    fn unwritable(&self, cause: &dyn Display) -> SourceError {
        let folder = self.cache_dir.display();
        SourceError::new(format!("cannot write to {folder}: {cause}; give --cache-dir a writable folder with room"))
    }

    fn sweep_if_due(&self) {
        let mut last = self.last_sweep.lock();
        if last.is_none_or(|last| last.elapsed() > SWEEP_EVERY) {
            *last = Some(Instant::now());
            sweep(&self.cache_dir.join("store"), MAX_BYTES);
        }
    }
}

impl Area {
    fn prefix(self) -> &'static str {
        match self {
            Self::Archive => "archive",
            Self::Pin => "pin",
            Self::Index => "index",
            Self::Validators => "validators",
            Self::File => "file",
            Self::App => "app",
            Self::Objects => "objects",
        }
    }

    fn is_encrypted(self) -> bool {
        matches!(self, Self::File | Self::App | Self::Objects)
    }
}

fn sweep(folder: &Path, max_bytes: u64) {
    let describe = |entry: fs::DirEntry| {
        let about = entry.metadata().ok()?;
        Some((about.modified().ok()?.elapsed().unwrap_or_default(), about.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(describe).collect();
    files.sort_unstable();
    let mut total = 0;
    for (idle, size, path) in files {
        total += size;
        if idle > KEEP_UNUSED || (total > max_bytes && idle > KEEP_ALWAYS) {
            _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_store_loses_what_has_lain_unused_for_longest() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::new(folder.path().into());
        let ages = [("new", 0), ("newer", 0), ("old", 3600), ("older", 7200)];
        for (name, seconds) in ages {
            store.write(Area::Archive, name, vec![0; 100]).unwrap();
            let file = store.open(Area::Archive, name).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
        }
        let left = |max_bytes| {
            sweep(&folder.path().join("store"), max_bytes);
            ages.iter().filter(|(name, _)| store.has(Area::Archive, name)).map(|it| it.0).collect::<Vec<_>>()
        };
        assert_eq!(left(300), ["new", "newer", "old"]);
        assert_eq!(left(0), ["new", "newer"]);
    }
}
