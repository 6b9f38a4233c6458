//! Unpacked packages in the cache. A folder is known only once it is complete, and goes with its last reader.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::archive::{self, Download};

const KEEP_UNUSED: Duration = Duration::from_secs(24 * 3600);
/// An hour after its owner gave it up, so that nobody reads a folder while it is swept.
const SWEEP_UNUSED: Duration = Duration::from_secs(25 * 3600);

/// The files of one revision. The folder's modification time says when it was last used.
pub struct Unpacked(TempDir);

impl Unpacked {
    /// Also removes what earlier processes left in `shelf`.
    pub fn new(shelf: &Path, download: Download) -> io::Result<Self> {
        let at_shelf = |error| io::Error::other(format!("cannot write to {}: {error}", shelf.display()));
        fs::create_dir_all(shelf).map_err(at_shelf)?;
        for path in fs::read_dir(shelf).map_err(at_shelf)?.flatten().map(|entry| entry.path()) {
            if idle_time(&path).is_some_and(|idle| idle > SWEEP_UNUSED) {
                // What stays is tried again next time.
                let _ = fs::remove_dir_all(path);
            }
        }
        let folder = tempfile::tempdir_in(shelf).map_err(at_shelf)?;
        archive::unpack(download, folder.path())?;
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Whether it is still there, and was used within a day.
    pub fn is_current(&self) -> bool {
        idle_time(self.path()).is_some_and(|idle| idle < KEEP_UNUSED)
    }

    /// Notes a use. If that fails, the package is only downloaded again sooner.
    pub fn touch(&self) {
        let _ = File::open(self.path()).and_then(|folder| folder.set_modified(SystemTime::now()));
    }
}

fn idle_time(folder: &Path) -> Option<Duration> {
    Some(fs::metadata(folder).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}
