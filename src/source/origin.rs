//! Where a source's files come from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::git::{self, Repo, Repos};
use super::lanes::Lane;
use super::packages::{Package, Packages};
use super::tree::{FolderStore, Inputs, Tree};
use super::{Freshness, Request, Result, SourceError, Tally, blocking};
use crate::api::Source;

/// Finds the origin of each source.
pub struct Origins {
    repos: Repos,
    packages: Packages,
    stand_in: Option<Arc<Path>>,
}

impl Origins {
    pub(super) fn new(cache_dir: PathBuf, stand_in: Option<PathBuf>, tally: Arc<Tally>) -> Self {
        let packages = Packages::new(cache_dir.join("packages"), tally.clone());
        Self { repos: Repos::new(cache_dir.join("git"), tally), packages, stand_in: stand_in.map(Arc::from) }
    }

    /// Touches neither disk nor network.
    pub fn of(&self, source: &Source, request: &Request) -> Result<Origin> {
        let url = source.repo_url.trim();
        let refusal = if url.is_empty() {
            "repoURL is required"
        } else if source.path.is_empty()
            && source.chart.is_empty()
            && (source.reference.is_empty() || request.sources.len() == 1)
        {
            "path is required; use `.` for the repository's root"
        } else if url.starts_with("oci://") || !source.chart.is_empty() {
            let access = request.settings.repositories.access(url, &request.app.project);
            return self.packages.get(source, &access).map(Origin::Package);
        } else if let Some(folder) = &self.stand_in {
            return Ok(Origin::Folder(folder.clone()));
        } else {
            let access = request.settings.repositories.access(url, &request.app.project);
            return self.repos.get(url, &access).map(Origin::Git);
        };
        Err(SourceError::new(refusal))
    }
}

/// Something that has revisions, each of them a tree of files.
#[derive(Clone)]
pub enum Origin {
    Git(Arc<Repo>),
    /// A chart from a repository or registry, or an OCI artifact.
    Package(Arc<Package>),
    /// A folder that stands in for a repository, with whatever is not committed yet.
    Folder(Arc<Path>),
}

impl Origin {
    /// Differs between origins, and between the credentials that one is read with.
    pub fn identity(&self) -> &str {
        match self {
            Self::Git(repo) => repo.identity(),
            Self::Package(package) => package.identity(),
            Self::Folder(_) => "",
        }
    }

    /// Whether a revision always means the same files.
    pub fn is_immutable(&self) -> bool {
        !matches!(self, Self::Folder(_))
    }

    /// Whether its trees tell by an id that a file is the same in two revisions.
    pub fn has_content_ids(&self) -> bool {
        matches!(self, Self::Git(_))
    }

    /// The revision that a `targetRevision` stands for.
    pub async fn resolve(&self, target: &str, tag_prefix: &str, freshness: Freshness) -> Result<String> {
        match self {
            Self::Git(repo) => repo.resolve(target, tag_prefix, freshness).await,
            Self::Package(package) => package.resolve(target, freshness).await,
            Self::Folder(folder) => {
                let folder = folder.clone();
                blocking(move || git::head_of(&folder).to_string()).await
            }
        }
    }

    /// Whether what was read at `old` is sure to be the same at `new`. Cheap, and false in doubt.
    pub async fn spares(&self, inputs: &Inputs, old: &str, new: &str, freshness: Freshness) -> bool {
        let Self::Git(repo) = self else { return false };
        repo.spares(inputs, old, new, freshness).await
    }

    /// Runs `work` on the files of a revision, on a thread that may block.
    pub async fn read<T: Send + 'static>(
        &self,
        revision: &str,
        freshness: Freshness,
        lane: Lane,
        work: impl Fn(&Tree) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (outcome, place) = match self {
            Self::Git(repo) => {
                let outcome = repo.read(revision, freshness, lane, move |_, tree| work(tree)).await?;
                (outcome, format!("{} at {revision:.7}", repo.url()))
            }
            Self::Package(package) => {
                (package.read(revision, freshness, lane, work).await?, format!("{} at {revision}", package.name()))
            }
            Self::Folder(folder) => {
                let store = FolderStore::new(folder.to_path_buf());
                (blocking(move || work(&Tree::new(&store))).await?, folder.display().to_string())
            }
        };
        outcome.map_err(|error| SourceError::new(format!("{error} (in {place})")))
    }
}
