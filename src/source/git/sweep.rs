//! Removes the clones that nothing has used for a day. A clone's folder is dated by its last use.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

const KEEP_UNUSED: Duration = Duration::from_secs(24 * 3600);

/// Notes that a clone was used. If that fails, the clone is at worst fetched again.
pub fn touch(clone: &Path) {
    _ = File::open(clone).and_then(|folder| folder.set_modified(SystemTime::now()));
}

/// `unless_held` runs its second argument if no app holds the clone of that name, and lets none take it meanwhile.
pub fn sweep(clones: &Path, unless_held: impl Fn(&str, &dyn Fn()) -> bool) {
    let discarded = clones.join("discarded");
    for entry in fs::read_dir(clones).into_iter().flatten().flatten() {
        let (name, clone) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if name.len() != 64 || !name.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            continue;
        }
        // Renaming is quick, and never leaves half a clone.
        let discard = || {
            if is_stale(&clone) {
                _ = fs::rename(&clone, &discarded);
            }
        };
        if !unless_held(&name, &discard) {
            touch(&clone);
        }
        _ = fs::remove_dir_all(&discarded);
    }
}

fn is_stale(clone: &Path) -> bool {
    let used = clone.metadata().and_then(|it| it.modified());
    used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEEP_UNUSED))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_old_clone_that_no_app_holds_is_removed() {
        let clones = tempfile::tempdir().unwrap();
        let cases = [("a", 64, 25, false), ("b", 64, 25, true), ("c", 64, 23, true), ("d", 5, 25, true)];
        for (letter, length, hours, _) in cases {
            let clone = clones.path().join(letter.repeat(length));
            fs::create_dir_all(clone.join("objects")).unwrap();
            File::open(clone).unwrap().set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
        }
        sweep(clones.path(), |name, discard| (!name.starts_with('b')).then(discard).is_some());
        for (letter, length, _, stays) in cases {
            assert_eq!(clones.path().join(letter.repeat(length)).exists(), stays, "{letter}");
        }
        assert_eq!(fs::read_dir(clones.path()).unwrap().count(), 3);
    }
}
