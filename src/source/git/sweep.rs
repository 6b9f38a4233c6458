//! Removes the clones that are no longer used. A clone's folder is dated by its last use.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

const KEEP_UNUSED: Duration = Duration::from_secs(600);
/// No app holds a submodule's clone, and it is read only when a commit touches an app that has it.
const KEEP_SUBMODULE: Duration = Duration::from_secs(24 * 3600);
/// A file in the clone, dated by its last use as a submodule.
const SUBMODULE_MARK: &str = "read-as-submodule";

/// Notes that a clone was used. If that fails, the clone is at worst fetched again.
pub fn touch(clone: &Path) {
    _ = File::open(clone).and_then(|folder| folder.set_modified(SystemTime::now()));
}

/// As [`touch`], for a clone that is read as a submodule.
pub fn touch_as_submodule(clone: &Path) {
    _ = File::create(clone.join(SUBMODULE_MARK)).and_then(|mark| mark.set_modified(SystemTime::now()));
}

/// `unless_held` runs its second argument if no app holds the clone of that name, and lets none take it meanwhile.
pub fn sweep(clones: &Path, unless_held: impl Fn(&str, &dyn Fn()) -> bool) {
    let discarded = clones.join("discarded");
    for entry in fs::read_dir(clones).into_iter().flatten().flatten() {
        let (name, clone) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        // A process that was killed leaves its merge behind.
        if name.starts_with("merge-") && is_stale(&clone) {
            _ = fs::remove_dir_all(&clone);
        }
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
    let idle =
        |path: &Path| path.metadata().and_then(|it| it.modified()).ok().map(|it| it.elapsed().unwrap_or_default());
    idle(clone).is_some_and(|idle| idle > KEEP_UNUSED)
        && idle(&clone.join(SUBMODULE_MARK)).is_none_or(|idle| idle > KEEP_SUBMODULE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn age(path: &Path, minutes: u64) {
        File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(minutes * 60)).unwrap();
    }

    #[test]
    fn the_clone_of_a_submodule_is_kept_for_a_day() {
        let clone = tempfile::tempdir().unwrap();
        touch_as_submodule(clone.path());
        for (hours, wanted) in [(23, false), (25, true)] {
            age(&clone.path().join(SUBMODULE_MARK), hours * 60);
            age(clone.path(), hours * 60);
            assert_eq!(is_stale(clone.path()), wanted, "{hours}");
        }
    }

    #[test]
    fn only_an_old_clone_that_no_app_holds_is_removed() {
        let clones = tempfile::tempdir().unwrap();
        let cases = [("a", 64, 11, false), ("b", 64, 11, true), ("c", 64, 9, true), ("d", 5, 11, true)];
        for (letter, length, minutes, _) in cases {
            let clone = clones.path().join(letter.repeat(length));
            fs::create_dir_all(clone.join("objects")).unwrap();
            age(&clone, minutes);
        }
        sweep(clones.path(), |name, discard| (!name.starts_with('b')).then(discard).is_some());
        for (letter, length, _, stays) in cases {
            assert_eq!(clones.path().join(letter.repeat(length)).exists(), stays, "{letter}");
        }
        assert_eq!(fs::read_dir(clones.path()).unwrap().count(), 3);
    }
}
