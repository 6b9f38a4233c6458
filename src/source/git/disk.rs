//! Reading a repository that is on this disk. It is opened for each reading, so that one at rest costs no memory.

use std::path::Path;

use git2::{ErrorCode, Oid, Repository, RepositoryOpenFlags};

use super::refs::{Refs, Scope};
use crate::source::tree::{CommitStore, Store};
use crate::source::{Result, SourceError};

/// Why a commit could not be read.
pub enum Unreadable {
    Absent,
    Damaged(SourceError),
}

/// The commit that a working copy is at, or zeros.
pub fn head_of(folder: &Path) -> Oid {
    open(folder).ok().and_then(|repository| repository.refname_to_id("HEAD").ok()).unwrap_or(Oid::ZERO_SHA1)
}

/// The repository's refs.
pub fn list(path: &Path) -> Result<Refs> {
    let repository = open(path)?;
    let mut refs: Vec<(Box<str>, Oid)> = Vec::new();
    for reference in repository.references().map_err(cause)? {
        let reference = reference.map_err(cause)?;
        // Only a tag that is not packed, or a symbolic ref, needs an object to be read.
        let known = if reference.is_tag() { reference.target_peel() } else { reference.target() };
        let commit = known.or_else(|| reference.peel_to_commit().ok().map(|commit| commit.id()));
        refs.extend(reference.name().ok().map(Box::<str>::from).zip(commit));
    }
    refs.extend(repository.refname_to_id("HEAD").ok().map(|commit| (Box::from("HEAD"), commit)));
    Ok(Refs::new(refs, Scope::Everything))
}

/// Runs `work` on the commit whose SHA is, or starts with, `sha`.
pub fn read<T>(path: &Path, sha: &str, work: impl FnOnce(Oid, &dyn Store) -> T) -> Result<T, Unreadable> {
    let repository = open(path).map_err(Unreadable::Damaged)?;
    let commit = repository.find_object_by_prefix(sha, None).and_then(|object| object.peel_to_commit());
    let commit = commit.map_err(|error| match error.code() {
        ErrorCode::NotFound | ErrorCode::Ambiguous | ErrorCode::InvalidSpec | ErrorCode::Peel => Unreadable::Absent,
        _ => Unreadable::Damaged(cause(error)),
    })?;
    let store = CommitStore::new(&repository, commit.tree_id());
    let outcome = work(commit.id(), &store);
    store.damage().map_or(Ok(outcome), |damage| Err(Unreadable::Damaged(damage)))
}

/// Opens the repository at exactly this path.
pub fn open(path: &Path) -> Result<Repository> {
    let ceilings: [&Path; 0] = [];
    Repository::open_ext(path, RepositoryOpenFlags::NO_SEARCH, ceilings).map_err(|error| match path.metadata() {
        Err(error) => SourceError::new(format!("cannot open {}: {error}", path.display())),
        Ok(_) if error.code() == ErrorCode::NotFound => {
            SourceError::new(format!("{} is not the top folder of a Git repository", path.display()))
        }
        Ok(_) => cause(error),
    })
}

/// libgit2's words, without its codes.
pub fn cause(error: git2::Error) -> SourceError {
    SourceError::new(error.message())
}
