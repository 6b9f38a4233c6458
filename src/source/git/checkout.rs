//! What Git knows of a working tree: where it was cloned from, and how its files differ from a commit's.

use std::path::{Path, PathBuf};

use git2::{DiffOptions, ObjectType, Oid, Repository};

use super::{disk, libgit2};
use crate::source::tree::Change;

/// A folder that is the top of a working tree. It is only read.
pub struct Checkout {
    repository: Repository,
    top: PathBuf,
}

impl Checkout {
    /// `None` for a plain folder.
    pub fn open(folder: &Path) -> Option<Self> {
        libgit2::prepare();
        let repository = disk::open(folder).ok().filter(|it| !it.is_bare())?;
        Some(Self { repository, top: folder.into() })
    }

    /// The URLs of its remotes.
    pub fn remotes(&self) -> Vec<String> {
        let mut urls: Vec<String> = Vec::new();
        let Ok(config) = self.repository.config() else { return urls };
        if let Ok(entries) = config.entries(Some(r"^remote\..*\.(push)?url$")) {
            _ = entries.for_each(|entry| {
                urls.extend(entry.has_value().then(|| String::from_utf8_lossy(entry.value_bytes()).into_owned()))
            });
        }
        urls
    }

    /// The full names of its branches and tags, and of its remotes' branches.
    pub fn refs(&self) -> Vec<String> {
        let references = self.repository.references().into_iter().flatten().flatten();
        references.map(|it| String::from_utf8_lossy(it.name_bytes()).into_owned()).collect()
    }

    pub fn holds(&self, sha: &str) -> bool {
        sha.len() == 40 && Oid::from_str(sha).is_ok_and(|id| self.repository.find_commit(id).is_ok())
    }

    pub fn ignores(&self, path: &str) -> bool {
        self.repository.is_path_ignored(path).unwrap_or(false)
    }

    /// From a commit to the files as they are, untracked ones included. `None` if that cannot be told.
    pub fn change_since(&self, sha: &str) -> Option<Change> {
        let tree = self.repository.find_commit(Oid::from_str(sha).ok()?).ok()?.tree().ok()?;
        let mut options = DiffOptions::new();
        options.include_untracked(true).recurse_untracked_dirs(true).include_typechange(true).include_unreadable(true);
        let diff = self.repository.diff_tree_to_workdir_with_index(Some(&tree), Some(&mut options)).ok()?;
        let stays_a_folder = |path: &str| {
            tree.get_path(Path::new(path)).is_ok_and(|it| it.kind() == Some(ObjectType::Tree))
                && self.top.join(path).symlink_metadata().is_ok_and(|it| it.is_dir())
        };
        let mut change = Change::none();
        for delta in diff.deltas() {
            let path = str::from_utf8(delta.new_file().path_bytes().or(delta.old_file().path_bytes())?).ok()?;
            // A folder that came or went differs as a whole.
            let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
            change.add(folders.find(|it| !stays_a_folder(it)).unwrap_or(path));
        }
        Some(change)
    }
}
