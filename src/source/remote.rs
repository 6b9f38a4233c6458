//! The second stage: fetches what a staged render needs from the network, and puts it into the workspace.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::Arc;

use url::Url;

use super::git::{self, Repo};
use super::memo::KEEP_ANSWER;
use super::need::{Need, Remote};
use super::origin::{Origin, Origins};
use super::packages::{Address, Package, WebFile};
use super::render::{Job, Premises, Workspace, stage_base};
use super::request::Logins;
use super::tree::Tree;
use super::{Freshness, Result, SourceError, blocking};
use crate::base::{Digest, repo_url};

/// The most remotes of one source. The limit also ends a cycle of remote bases.
const MAX_NEEDS: usize = 200;

enum Located {
    Chart(Arc<Package>),
    File(Arc<WebFile>),
    Base(Arc<Repo>, String),
}

/// Resolves and fetches the remotes of one source.
#[derive(Clone, Copy)]
pub struct Remotes<'a> {
    pub origins: &'a Origins,
    pub logins: &'a Logins,
    /// The source's own repository. Its login also serves the bases on its server.
    pub home: &'a str,
    pub freshness: Freshness,
}

impl Remotes<'_> {
    /// Whether each remote still resolves as it did, and each submodule may still have its login. A pinned remote
    /// costs no request.
    pub async fn are_unchanged(self, premises: &Premises) -> bool {
        if !premises.submodules.iter().all(|url| self.logins.permits(url)) {
            return false;
        }
        for (remote, then) in &premises.pins {
            if !self.resolve(remote).await.is_ok_and(|(_, _, now)| now == *then) {
                return false;
            }
        }
        true
    }

    /// Downloads each need into the workspace, and then what the remote bases among them need. Returns warnings.
    pub async fn fetch(self, mut needs: Vec<Need>, workspace: &Arc<Workspace>, job: &Arc<Job>) -> Result<Vec<String>> {
        let (mut pins, mut warnings) = (Vec::new(), Vec::new());
        needs.reverse();
        while let Some(Need { remote, otherwise, to }) = needs.pop() {
            if pins.len() >= MAX_NEEDS {
                let what = "dependencies, remote files and remote bases, or its bases form a ring";
                return Err(SourceError::new(format!("the source has over {MAX_NEEDS} {what}")));
            }
            let (remote, resolved) = match (self.resolve(&remote).await, otherwise) {
                (Err(first), Some(other)) => {
                    let resolved = self.resolve(&other).await.map_err(|error| error.during(format!("{first}; and")));
                    (other, resolved)
                }
                (resolved, _) => (remote, resolved),
            };
            let (located, revision, pin) = resolved?;
            match located {
                Located::Chart(package) => {
                    let mut archive = package.fetch(&revision, self.freshness, self.logins).await?;
                    warnings.extend(archive.warning.take());
                    blocking(move || match to.extension().is_some_and(|it| it == "tgz") {
                        true => write_to(&to, |to| io::copy(&mut archive.file, &mut File::create(to)?).map(drop)),
                        false => write_to(&to, fs::create_dir_all).and_then(|()| archive.unpack(&to)),
                    })
                    .await??;
                }
                Located::File(file) => {
                    let bytes = file.read().await.map_err(|error| remote.blame(error))?;
                    blocking(move || write_to(&to, |to| fs::write(to, bytes))).await??;
                }
                Located::Base(repo, folder) => {
                    let (workspace, job) = (workspace.clone(), job.clone());
                    let stage = move |tree: &Tree| stage_base(tree, &folder, &workspace, &to, &job);
                    let origin = Origin::Git(repo);
                    needs.extend(origin.read(&revision, (self.freshness, self.logins), stage).await?.0);
                }
            }
            pins.push((remote, pin));
        }
        job.note_pins(pins);
        Ok(warnings)
    }

    async fn resolve(self, remote: &Remote) -> Result<(Located, String, Digest)> {
        let (located, revision, identity) = match remote {
            Remote::Chart { repository, name, version, pass_credentials } => {
                let package = self.package(repository, name, *pass_credentials)?;
                let revision = package.resolve(if version.is_empty() { "*" } else { version }, self.freshness).await?;
                (Located::Chart(package.clone()), revision, package.identity)
            }
            Remote::File { url } => {
                let parsed = Url::parse(url).map_err(|error| remote.blame(SourceError::new(error)))?;
                let file = self.origins.packages.file(&parsed, &self.logins.anonymous(url))?;
                let revision = file.resolve(self.freshness).await.map_err(|error| remote.blame(error))?;
                (Located::File(file), revision, Digest::default())
            }
            Remote::Base { url, reference, folder } => {
                let neighbour = git::share_a_server(url, self.home).then_some(self.home);
                let access = self.logins.of_repository(url, neighbour);
                let repo =
                    self.origins.bases.get(Digest::of(&(url, &access)), || self.origins.repos.get(url, &access))?;
                // Other people's repositories are asked as seldom as chart repositories are.
                let freshness = match self.freshness {
                    Freshness::Polled(since) => Freshness::Polled(since.checked_sub(KEEP_ANSWER).unwrap_or(since)),
                    other => other,
                };
                let revision = repo.resolve(reference, "", freshness).await.map_err(|error| remote.blame(error))?;
                (Located::Base(repo.clone(), folder.clone()), revision, Digest::of(&repo.identity))
            }
        };
        let pin = Digest::of(&(identity, &revision));
        Ok((located, revision, pin))
    }

    fn package(self, repository: &str, chart: &str, pass_credentials: bool) -> Result<Arc<Package>> {
        let url = match repository.strip_prefix('@').or_else(|| repository.strip_prefix("alias:")) {
            Some(name) => self.logins.url_named(name)?,
            None if ["https://", "http://", "oci://"].iter().any(|it| repository.starts_with(it)) => repository.into(),
            None => {
                let (url, schemes) = (repo_url::shown(repository), "https://, http://, oci://, file:// or @");
                let message = format!("cannot fetch {chart} from `{url}`: it must start with {schemes}");
                return Err(SourceError::new(message));
            }
        };
        let (url, access) = match url.strip_prefix("oci://") {
            Some(registry) => (registry, self.logins.of_registry(registry)),
            None => (url.as_str(), self.logins.of(&url)),
        };
        self.origins.packages.get(Address { url, chart, pass_credentials }, &access)
    }
}

impl Remote {
    fn blame(&self, error: SourceError) -> SourceError {
        match self {
            Self::Chart { .. } => error,
            Self::File { url } => error.during(format!("cannot fetch {}", repo_url::shown(url))),
            Self::Base { .. } => error.during("cannot fetch a remote base"),
        }
    }
}

fn write_to<'a>(to: &'a Path, write: impl FnOnce(&'a Path) -> io::Result<()>) -> Result<()> {
    let written = to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| write(to));
    written.map_err(|error| SourceError::new(format!("copying a download to render it: {error}")))
}
