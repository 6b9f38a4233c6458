//! Unpacked packages in the cache. A folder is known only once it is complete, and goes with its last reader.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;

use super::archive::{self, Download};

const KEEP_UNUSED: Duration = Duration::from_secs(24 * 3600);
/// A package may get a new revision with every commit. Only this many are kept for the whole day.
const KEPT_REVISIONS: usize = 4;
const KEEP_OTHERS: Duration = Duration::from_secs(600);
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

    /// Since its last use. `None` if it is gone.
    pub fn idle_time(&self) -> Option<Duration> {
        idle_time(self.path())
    }

    /// Notes a use. If that fails, the package is only downloaded again sooner.
    pub fn touch(&self) {
        let _ = File::open(self.path()).and_then(|folder| folder.set_modified(SystemTime::now()));
    }
}

/// How long a revision may lie unused, given the idle times of all of its package's revisions.
pub fn time_to_keep(mut idle_times: Vec<Duration>) -> Duration {
    idle_times.sort_unstable();
    idle_times.get(KEPT_REVISIONS).map_or(KEEP_UNUSED, |&first_other| first_other.clamp(KEEP_OTHERS, KEEP_UNUSED))
}

fn idle_time(folder: &Path) -> Option<Duration> {
    Some(fs::metadata(folder).ok()?.modified().ok()?.elapsed().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_four_revisions_stay_for_a_day_and_others_for_ten_minutes() {
        let kept = |minutes: &[u64]| {
            let keep = time_to_keep(minutes.iter().map(|it| Duration::from_secs(it * 60)).collect());
            minutes.iter().copied().filter(|it| it * 60 < keep.as_secs()).collect::<Vec<u64>>()
        };
        assert_eq!(kept(&[1400, 1500]), [1400]);
        assert_eq!(kept(&[70, 60, 50, 40, 30, 20]), [50, 40, 30, 20]);
        assert_eq!(kept(&[11, 9, 4, 3, 2, 1]), [9, 4, 3, 2, 1]);
    }
}
