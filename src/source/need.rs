//! What a source's files name outside its tree. Staging finds these, and `remote` fetches them.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::Digest;

/// Something outside a source's tree that its files name.
#[derive(Clone, PartialEq, Hash, Serialize, Deserialize)]
pub enum Remote {
    /// `repository` is a URL, `@name` or `alias:name`.
    Chart { repository: String, name: String, version: String, pass_credentials: bool },
    /// A value file or a manifest.
    File { url: String },
    /// A folder of a Git repository, with a kustomization.
    Base { url: String, reference: String, folder: String },
}

/// A remote, and where a renderer expects it.
pub struct Need {
    pub remote: Remote,
    /// What to try if that fails. Some addresses may be a file or a repository.
    pub otherwise: Option<Remote>,
    /// A chart stays packed if this ends in `.tgz`.
    pub to: PathBuf,
}

/// What a remote resolved to: its revision, and the credentials that it was read with.
pub type Pin = (Remote, Digest);
