//! One chart or artifact, shared by the apps that use it. It asks its server one thing at a time.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio::sync::Mutex as Turn;

use super::archive::{self, Claim, Download, Layout, MAX_BYTES};
use super::index::{highest, no_match};
use super::registry::{Registry, is_digest};
use super::repository::Repository;
use super::web::onward;
use crate::base::Digest;
use crate::base::version::Version;
use crate::source::memo::Memo;
use crate::source::request::Logins;
use crate::source::store::{Area, Store};
use crate::source::tree::{FolderStore, Tree};
use crate::source::{Freshness, Result, SourceError, blocking};

/// Where a package comes from.
pub enum Supplier {
    /// A chart repository. Revisions are versions. Its index may point to a registry.
    Chart { repository: Arc<Repository>, name: String, pass_credentials: bool },
    /// A chart in a registry. Revisions are versions.
    RegistryChart(Registry),
    /// An `oci://` URL. Revisions are digests.
    Artifact(Registry),
}

#[derive(Default)]
struct State {
    tags: Memo<Vec<String>>,
    /// By tag.
    digests: HashMap<String, Memo<Option<String>>>,
    /// By range: the digest of an index, and the highest version in it.
    highest: HashMap<String, (Arc<String>, String)>,
    /// By revision. It spaces out the attempts at one that fails.
    downloads: HashMap<String, Memo<Pin>>,
}

/// The archive that a revision was found to be.
#[derive(Clone, Serialize, Deserialize)]
struct Pin {
    digest: String,
    layout: Layout,
    warning: Option<String>,
}

/// An archive in the store.
pub struct Archive {
    pub file: File,
    layout: Layout,
    /// The index lists another digest.
    pub warning: Option<String>,
}

impl Archive {
    pub fn unpack(self, folder: &Path) -> Result<()> {
        archive::unpack(self.file, self.layout, folder).map_err(cannot_unpack)
    }
}

/// A chart or artifact as seen with one set of credentials.
pub struct Package {
    /// A digest of the address and the credentials.
    pub identity: Digest,
    supplier: Supplier,
    store: Arc<Store>,
    state: Arc<Turn<State>>,
}

impl Package {
    pub(super) fn new(identity: Digest, supplier: Supplier, store: Arc<Store>) -> Self {
        Self { identity, supplier, store, state: Arc::default() }
    }

    /// Its name for messages, without a login.
    pub fn name(&self) -> String {
        match &self.supplier {
            Supplier::Chart { repository, name, .. } => format!("chart {name} of {}", repository.web.url()),
            Supplier::RegistryChart(registry) => format!("chart {}", registry.name()),
            Supplier::Artifact(registry) => format!("oci://{}", registry.name()),
        }
    }

    /// The version or digest that `target` means. A pinned one costs no request.
    pub async fn resolve(self: &Arc<Self>, target: &str, freshness: Freshness) -> Result<String> {
        match &self.supplier {
            Supplier::Artifact(_) if is_digest(target) => return Ok(target.to_ascii_lowercase()),
            Supplier::Chart { .. } | Supplier::RegistryChart(_) if Version::parse(target).is_some() => {
                return Ok(target.to_owned());
            }
            _ => {}
        }
        let wanted = target.to_owned();
        let found = self.in_turn(move |package, state| package.find(state, &wanted, freshness)).await;
        found.map_err(|error| error.during(format!("cannot resolve `{target}` for {}", self.name())))
    }

    /// The archive of a revision. It is downloaded once, and again only for a hard refresh, which finds a version
    /// that was published anew.
    pub async fn fetch(self: &Arc<Self>, revision: &str, freshness: Freshness, logins: &Logins) -> Result<Archive> {
        let (wanted, logins) = (revision.to_owned(), logins.clone());
        let archive = self.in_turn(move |package, state| package.archive(state, &wanted, freshness, &logins)).await;
        archive.map_err(|error| error.during(format!("cannot fetch {} at {revision}", self.name())))
    }

    /// Runs `work` on the files of an archive. It waits for the disk.
    pub fn read<T>(&self, archive: Archive, work: impl FnOnce(&Tree) -> T) -> Result<T> {
        let folder = self.store.scratch()?;
        archive.unpack(folder.path())?;
        Ok(work(&Tree::new(&FolderStore::new(folder.path().to_owned()))))
    }

    async fn in_turn<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &mut State) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (package, mut state) = (self.clone(), self.state.clone().lock_owned().await);
        blocking(move || {
            state.digests.retain(|_, memo| !memo.is_spent());
            state.downloads.retain(|_, memo| !memo.is_spent());
            work(&package, &mut state)
        })
        .await?
    }

    fn find(&self, state: &mut State, target: &str, freshness: Freshness) -> Result<String> {
        match &self.supplier {
            _ if target.is_empty() => Err(SourceError::new("targetRevision is required; give a version or a range")),
            Supplier::Artifact(registry) => {
                if let Some(digest) = digest(state, registry, target, freshness)? {
                    return Ok(digest);
                }
                let version = self.highest_tag(state, registry, target, freshness)?;
                digest(state, registry, &version, freshness)?.ok_or_else(no_match)
            }
            Supplier::RegistryChart(registry) => self.highest_tag(state, registry, target, freshness),
            Supplier::Chart { repository, name, .. } => {
                let index = repository.index_digest(freshness)?;
                if let Some((_, version)) = state.highest.get(target).filter(|(known, _)| *known == index) {
                    return Ok(version.clone());
                }
                let version = repository.release(name, target, freshness)?.version;
                state.highest.insert(target.to_owned(), (index, version.clone()));
                Ok(version)
            }
        }
    }

    fn highest_tag(&self, state: &mut State, registry: &Registry, range: &str, freshness: Freshness) -> Result<String> {
        let versions = state.tags.get(freshness, || {
            self.store.counters.lock().listings += 1;
            // A tag cannot have `+` in it.
            Ok(registry.tags()?.iter().map(|tag| tag.replace('_', "+")).collect())
        })?;
        highest(versions.iter(), range, |it| it.as_str()).cloned().ok_or_else(no_match)
    }

    fn archive(&self, state: &mut State, revision: &str, freshness: Freshness, logins: &Logins) -> Result<Archive> {
        let name = Digest::of(&(self.identity, revision));
        let open = |pin: &Pin| {
            let file = self.store.open(Area::Archive, pin.digest.trim_start_matches("sha256:"))?;
            Some(Archive { file, layout: pin.layout, warning: pin.warning.clone() })
        };
        if !matches!(freshness, Freshness::Hard(_))
            && let Some(archive) = self.store.read_json(Area::Pin, name).as_ref().and_then(open)
        {
            return Ok(archive);
        }
        let download = || {
            let pin = self.keep(self.download(revision, freshness, logins)?, revision)?;
            self.store.write_json(Area::Pin, name, &pin).map(|()| pin)
        };
        let pin = state.downloads.entry(revision.to_owned()).or_default().get(freshness, download)?;
        open(&pin).map_or_else(|| open(&download()?).ok_or_else(|| SourceError::new("the cache loses its files")), Ok)
    }

    /// Only an archive that can be unpacked is kept, or a server's error page would be cached for ever.
    fn keep(&self, Download { body, digest: claim, layout }: Download, revision: &str) -> Result<Pin> {
        self.store.counters.lock().fetches += 1;
        let mut draft = self.store.draft()?;
        let digest = archive::copy(body, &mut draft).map_err(cannot_unpack)?;
        let warning = match claim {
            Claim::Binding(listed) if !listed.eq_ignore_ascii_case(&digest) => {
                let message = format!("its digest is {digest}, but {listed} is listed; publish it again");
                return Err(SourceError::new(message));
            }
            Claim::Listed(listed) if !listed.eq_ignore_ascii_case(&digest) => Some(format!(
                "{} at {revision} has the digest {digest}, but index.yaml lists {listed:.80}; it is used, as Helm would",
                self.name()
            )),
            _ => None,
        };
        let file = draft.rewind().and_then(|()| draft.as_file().try_clone()).map_err(cannot_unpack)?;
        archive::unpack(file, layout, self.store.scratch()?.path()).map_err(cannot_unpack)?;
        self.store.commit(draft, Area::Archive, digest.trim_start_matches("sha256:"))?;
        Ok(Pin { digest, layout, warning })
    }

    fn download(&self, revision: &str, freshness: Freshness, logins: &Logins) -> Result<Download> {
        let (repository, name, pass_credentials) = match &self.supplier {
            Supplier::Chart { repository, name, pass_credentials } => (repository, name, pass_credentials),
            Supplier::RegistryChart(it) | Supplier::Artifact(it) => return it.content(&revision.replace('+', "_")),
        };
        let release = repository.release(name, revision, freshness)?;
        let url = release.urls.iter().flatten().next().ok_or_else(|| SourceError::new("index.yaml gives no URL"))?;
        if let Some(reference) = url.strip_prefix("oci://") {
            let (address, tag) = split_reference(reference).unwrap_or((reference, &release.version));
            let access = logins.of_registry(address.rsplit_once('/').map_or(address, |(parent, _)| parent));
            let content = Registry::new(&repository.web.agents, address, &access)?.content(&tag.replace('+', "_"));
            return content.map_err(|error| error.during(format!("index.yaml points to the registry {address}")));
        }
        let url = onward(&repository.index_url(), url)?;
        let lent = pass_credentials.then(|| repository.web.lent_to(&url));
        let body = Box::new(lent.as_ref().unwrap_or(&repository.web).get(&url, MAX_BYTES)?);
        let digest = match release.digest.as_deref().unwrap_or_default().trim_start_matches("sha256:") {
            "" => Claim::None,
            listed => Claim::Listed(format!("sha256:{listed}")),
        };
        Ok(Download { body, digest, layout: Layout::Chart })
    }
}

/// `host/name:tag` or `host/name@digest`, as its repository and the tag or digest.
fn split_reference(reference: &str) -> Option<(&str, &str)> {
    let tagged = |text| str::rsplit_once(text, ':').filter(|(_, tag)| !tag.contains('/'));
    match reference.split_once('@') {
        Some((address, digest)) => Some((tagged(address).map_or(address, |(address, _)| address), digest)),
        None => tagged(reference),
    }
}

fn cannot_unpack(error: io::Error) -> SourceError {
    SourceError::new(format!("cannot unpack the archive: {error}"))
}

fn digest(state: &mut State, registry: &Registry, tag: &str, freshness: Freshness) -> Result<Option<String>> {
    let tag = tag.replace('+', "_");
    let found = state.digests.entry(tag.clone()).or_default().get(freshness, || registry.digest(&tag))?;
    Ok(Option::clone(&found))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_has_a_tag_or_a_digest_and_a_port_is_neither() {
        assert_eq!(split_reference("r.example:5000/a/b:1.0.0"), Some(("r.example:5000/a/b", "1.0.0")));
        assert_eq!(split_reference("r.example/b:1.0.0@sha256:ab"), Some(("r.example/b", "sha256:ab")));
        assert_eq!(split_reference("r.example:5000/b"), None);
    }
}
