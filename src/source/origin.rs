//! Where a source's files come from. This is the first stage: an origin resolves a target to a revision.

use std::path::Path;
use std::sync::Arc;

use super::git::{self, Merged, Repo, Repos};
use super::lane::Lane;
use super::memo::Recent;
use super::packages::{Address, Package, Packages};
use super::request::Logins;
use super::stand_in::StandIn;
use super::store::Store;
use super::tree::{FolderStore, Inputs, Tree};
use super::{Freshness, Request, Result, SourceError, blocking};
use crate::api::Source;
use crate::base::Digest;

/// Finds the origin of each source.
#[derive(Clone)]
pub struct Origins {
    pub repos: Repos,
    pub packages: Arc<Packages>,
    /// Keeps the repositories of remote bases alive, and their listings with them.
    pub bases: Arc<Recent<Repo>>,
    pub stand_in: Option<Arc<StandIn>>,
    unpacking: Lane,
}

impl Origins {
    pub fn new(cache_dir: &Path, store: Arc<Store>) -> Self {
        let (repos, packages) = (Repos::new(cache_dir.join("git"), store.clone()), Arc::new(Packages::new(store)));
        Self { repos, packages, bases: Arc::default(), stand_in: None, unpacking: Lane::default() }
    }

    pub fn is_untrusted(&self) -> bool {
        self.stand_in.as_ref().is_some_and(|it| it.is_untrusted())
    }

    /// Touches neither disk nor network.
    pub fn of(&self, source: &Source, request: &Request) -> Result<Origin> {
        let (url, chart) = (source.repo_url.trim(), source.chart.trim());
        let access = || match self.is_untrusted().then(|| Logins::of_request(request)) {
            Some(logins) if !logins.permits(url) => logins.anonymous(url),
            _ => request.settings.repositories.access(url, &request.app.project),
        };
        if url.is_empty() {
            return Err(SourceError::new("repoURL is required"));
        }
        let lends_files = !source.reference.is_empty() && request.sources.len() != 1;
        if source.path.is_empty() && source.chart.is_empty() && !lends_files {
            return Err(SourceError::new("path is required; use `.` for the repository's root"));
        }
        if url.starts_with("oci://") || !source.chart.is_empty() {
            let pass_credentials = source.helm.as_ref().is_some_and(|helm| helm.pass_credentials);
            let package = self.packages.get(Address { url, chart, pass_credentials }, &access())?;
            Ok(Origin::Package(package, self.unpacking.clone()))
        } else if let Some(stand_in) = self.stand_in.as_ref().filter(|it| it.replaces(source, &request.app.instance)) {
            Ok(stand_in.merged.clone().map_or_else(|| Origin::Folder(stand_in.folder.clone()), Origin::Merge))
        } else {
            self.repos.get(url, &access()).map(Origin::Git)
        }
    }
}

/// Something that has revisions, each of them a tree of files.
#[derive(Clone)]
pub enum Origin {
    Git(Arc<Repo>),
    /// A chart from a repository or registry, or an OCI artifact; and where it queues to be unpacked.
    Package(Arc<Package>, Lane),
    /// A folder that stands in for a repository, with whatever is not committed yet.
    Folder(Arc<Path>),
    /// The merge of a pull request, which stands in for its base branch.
    Merge(Arc<Merged>),
}

impl Origin {
    /// Differs between origins, and between the credentials that one is read with.
    pub fn identity(&self) -> Digest {
        match self {
            Self::Git(repo) => Digest::of(&repo.identity),
            Self::Package(package, _) => package.identity,
            Self::Folder(_) | Self::Merge(_) => Digest::default(),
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
            Self::Merge(merged) => Ok(merged.commit.clone()),
            Self::Package(package, _) => package.resolve(target, freshness).await,
            Self::Folder(folder) => {
                let folder = folder.clone();
                blocking(move || git::head_of(&folder).to_string()).await
            }
        }
    }

    /// Whether what was read at `old` is sure to be the same at `new`. Cheap, and false in doubt.
    pub async fn spares(&self, inputs: &Inputs, old: &str, new: &str, freshness: Freshness) -> bool {
        match self {
            Self::Folder(_) => false,
            _ if old == new => true,
            Self::Git(repo) => repo.spares(inputs, old, new, freshness).await,
            Self::Package(..) | Self::Merge(_) => false,
        }
    }

    /// Fetches a revision if it must, and runs `work` on its files on a thread that may block. Also returns any
    /// warning about the revision.
    pub async fn read<T: Send + 'static>(
        &self,
        revision: &str,
        (freshness, logins): (Freshness, &Logins),
        work: impl Fn(&Tree) -> Result<T> + Send + Sync + 'static,
    ) -> Result<(T, Option<String>)> {
        let (outcome, warning) = match self {
            Self::Git(repo) => {
                let reading = repo.read(revision, freshness, Some(logins), move |_, tree| work(tree));
                (reading.await.map_err(SourceError::in_fetching)?, None)
            }
            Self::Merge(merged) => {
                let reading = merged.repo.read(revision, freshness, Some(logins), move |_, tree| work(tree));
                (reading.await.map_err(SourceError::in_fetching)?, None)
            }
            Self::Package(package, lane) => {
                let mut archive = package.fetch(revision, freshness, logins).await.map_err(SourceError::in_fetching)?;
                let (package, warning) = (package.clone(), archive.warning.take());
                (lane.run(move || package.read(archive, work)).await??, warning)
            }
            Self::Folder(folder) => {
                let store = FolderStore::new(folder.to_path_buf());
                (blocking(move || work(&Tree::new(&store))).await?, None)
            }
        };
        outcome.map(|outcome| (outcome, warning)).map_err(|error| self.locate(error, revision))
    }

    /// Adds to an error which files it is about.
    pub fn locate(&self, error: SourceError, revision: &str) -> SourceError {
        let files = match self {
            Self::Git(repo) => format!("{} at {revision:.7}", repo.url),
            Self::Package(package, _) => format!("{} at {revision}", package.name()),
            Self::Merge(_) => "the merge result".to_owned(),
            Self::Folder(folder) => folder.display().to_string(),
        };
        SourceError::new(format!("{error} (in {files})"))
    }
}
