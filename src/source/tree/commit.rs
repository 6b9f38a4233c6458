//! The files of a Git commit, read without a checkout.

use std::cell::OnceCell;

use git2::{FileMode, ObjectType, Oid, Repository, TreeEntry};

use super::{Entry, Kind, Listing, Store, name_from};
use crate::source::{Result, SourceError};

/// A commit's root tree in an open repository.
pub struct CommitStore<'a> {
    repository: &'a Repository,
    root: Oid,
    damage: OnceCell<SourceError>,
}

impl<'a> CommitStore<'a> {
    pub fn new(repository: &'a Repository, root: Oid) -> Self {
        Self { repository, root, damage: OnceCell::new() }
    }

    /// The first failure to read an object that the commit refers to.
    pub fn damage(self) -> Option<SourceError> {
        self.damage.into_inner()
    }

    fn damaged(&self, path: &str, error: &git2::Error) -> SourceError {
        self.damage.get_or_init(|| SourceError::new(format!("/{path}: {}", error.message()))).clone()
    }
}

impl Store for CommitStore<'_> {
    fn root(&self) -> Oid {
        self.root
    }

    fn list(&self, path: &str, folder: Entry) -> Result<Listing> {
        let tree = self.repository.find_tree(folder.id).map_err(|error| self.damaged(path, &error))?;
        Ok(tree.iter().map(|it| (name_from(it.name_bytes()), entry_of(&it))).collect())
    }

    fn read(&self, path: &str, entry: Entry, limit: usize) -> Result<Option<Vec<u8>>> {
        let read = || -> Result<_, git2::Error> {
            let objects = self.repository.odb()?;
            if objects.read_header(entry.id)?.0 > limit {
                return Ok(None);
            }
            let bytes = objects.read(entry.id)?.data().to_vec();
            Ok(Some(bytes))
        };
        read().map_err(|error| self.damaged(path, &error))
    }
}

fn entry_of(entry: &TreeEntry) -> Entry {
    let kind = match entry.kind() {
        Some(ObjectType::Tree | ObjectType::Commit) => Kind::Folder,
        _ if entry.filemode() == i32::from(FileMode::Link) => Kind::Link,
        _ => Kind::File,
    };
    Entry { kind, id: entry.id(), is_submodule: entry.kind() == Some(ObjectType::Commit) }
}
