//! Where a tree's files lie: in a Git commit, read without a checkout, or in a folder on disk.

use std::cell::OnceCell;
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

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

/// A folder, less what Git would not commit: `.git`, pipes and devices.
pub struct FolderStore(PathBuf);

impl FolderStore {
    pub fn new(root: PathBuf) -> Self {
        Self(root)
    }

    fn at<T>(&self, path: &str, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.0.join(path);
        work(&path).map_err(|error| SourceError::new(format!("cannot read {}: {error}", path.display())))
    }
}

impl Store for FolderStore {
    fn root(&self) -> Oid {
        Oid::ZERO_SHA1
    }

    fn list(&self, path: &str, _: Entry) -> Result<Listing> {
        self.at(path, |folder| {
            let mut listing = Listing::new();
            for found in fs::read_dir(folder)? {
                let found = found?;
                let name = name_from(found.file_name().as_encoded_bytes());
                if let Some(kind) = kind_of(found.file_type()?).filter(|_| name != ".git") {
                    listing.insert(name, Entry { kind, id: Oid::ZERO_SHA1, is_submodule: false });
                }
            }
            Ok(listing)
        })
    }

    fn read(&self, path: &str, entry: Entry, limit: usize) -> Result<Option<Vec<u8>>> {
        self.at(path, |file| match entry.kind {
            _ if fs::symlink_metadata(file)?.len() > limit as u64 => Ok(None),
            Kind::Link => Ok(Some(fs::read_link(file)?.into_os_string().into_encoded_bytes())),
            _ => fs::read(file).map(Some),
        })
    }
}

fn kind_of(found: FileType) -> Option<Kind> {
    let kinds = [(found.is_symlink(), Kind::Link), (found.is_dir(), Kind::Folder), (found.is_file(), Kind::File)];
    kinds.into_iter().find_map(|(is, kind)| is.then_some(kind))
}
