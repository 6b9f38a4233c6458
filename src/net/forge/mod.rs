//! Blocking clients for the APIs of GitHub, GitLab, and Gitea or Forgejo.

mod address;
mod client;
mod error;
mod pages;
mod rights;
mod transport;
mod types;
mod wire;

pub use address::commit_url;
pub use client::Forge;
pub use error::ForgeError;
pub use rights::Rights;
pub use types::{Branch, Comment, CommitStatus, Pull, PullState, RepoId, RepoInfo, StatusState};
