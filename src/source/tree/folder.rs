//! The files of a folder on disk.

use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};

use git2::Oid;

use super::{Entry, Kind, Listing, Store, name_from};
use crate::source::{Result, SourceError};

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
