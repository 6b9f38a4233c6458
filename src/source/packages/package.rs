//! One chart or artifact, shared by the apps that use it. It asks its server one thing at a time.

use std::collections::HashMap;
use std::io::BufReader;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Mutex as Turn;
use url::Url;

use super::archive::{Download, Layout, MAX_BYTES};
use super::index::{self, Release};
use super::memo::Memo;
use super::registry::{Registry, is_digest};
use super::shelf::{self, Unpacked};
use super::web::{Web, onward};
use crate::base::version::{Range, Version};
use crate::source::lanes::{Lane, Lanes};
use crate::source::tree::{FolderStore, Tree};
use crate::source::{Freshness, Result, SourceError, Tally, blocking};

/// Where a package comes from.
pub enum Supplier {
    /// A chart repository. Revisions are versions.
    Chart { web: Web, name: String },
    /// A chart in a registry. Revisions are versions.
    RegistryChart(Registry),
    /// An `oci://` URL. Revisions are digests.
    Artifact(Registry),
}

#[derive(Default)]
struct State {
    releases: Memo<Vec<Release>>,
    tags: Memo<Vec<String>>,
    /// By tag.
    digests: HashMap<String, Memo<Option<String>>>,
    /// By revision, with the time at which the download began.
    unpacked: HashMap<String, (Instant, Arc<Unpacked>)>,
}

/// A chart or artifact as seen with one set of credentials.
pub struct Package {
    identity: String,
    supplier: Supplier,
    shelf: PathBuf,
    tally: Arc<Tally>,
    state: Arc<Turn<State>>,
    lanes: Lanes,
}

impl Package {
    pub(super) fn new(identity: String, supplier: Supplier, shelf: PathBuf, tally: Arc<Tally>) -> Self {
        Self { identity, supplier, shelf, tally, state: Arc::default(), lanes: Lanes::default() }
    }

    /// Stands for the address and the credentials.
    pub fn identity(&self) -> &str {
        &self.identity
    }

    /// Fit for messages.
    pub fn name(&self) -> String {
        match &self.supplier {
            Supplier::Chart { web, name } => format!("chart {name} of {}", web.url()),
            Supplier::RegistryChart(registry) => format!("chart {}", registry.name()),
            Supplier::Artifact(registry) => format!("oci://{}", registry.name()),
        }
    }

    /// The version or digest that `target` means.
    pub async fn resolve(self: &Arc<Self>, target: &str, freshness: Freshness) -> Result<String> {
        let wanted = target.to_owned();
        let found = self.in_turn(move |package, state| package.find(state, &wanted, freshness)).await;
        found.map_err(|error| error.during(format!("cannot resolve `{target}` for {}", self.name())))
    }

    /// Runs `work` on the files of a revision, which are downloaded first if they must be.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        revision: &str,
        freshness: Freshness,
        lane: Lane,
        work: impl FnOnce(&Tree) -> T + Send + 'static,
    ) -> Result<T> {
        let wanted = revision.to_owned();
        let files = self.in_turn(move |package, state| package.files(state, wanted, freshness)).await;
        let files = files.map_err(|error| error.during(format!("cannot fetch {} at {revision}", self.name())))?;
        self.lanes.run(lane, move || work(&Tree::new(&FolderStore::new(files.path().to_owned())))).await
    }

    async fn in_turn<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &mut State) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (package, mut state) = (self.clone(), self.state.clone().lock_owned().await);
        blocking(move || {
            state.digests.retain(|_, memo| !memo.is_spent());
            let keep =
                shelf::time_to_keep(state.unpacked.values().filter_map(|(_, files)| files.idle_time()).collect());
            state.unpacked.retain(|_, (_, files)| files.idle_time().is_some_and(|idle| idle < keep));
            work(&package, &mut state)
        })
        .await?
    }

    fn find(&self, state: &mut State, target: &str, freshness: Freshness) -> Result<String> {
        match &self.supplier {
            _ if target.is_empty() => Err(SourceError::new("targetRevision is required; give a version or a range")),
            Supplier::Artifact(_) if is_digest(target) => Ok(target.to_ascii_lowercase()),
            Supplier::Artifact(registry) => {
                if let Some(digest) = digest(state, registry, target, freshness)? {
                    return Ok(digest);
                }
                let version = self.highest_tag(state, registry, target, freshness)?;
                digest(state, registry, &version, freshness)?.ok_or_else(no_match)
            }
            _ if Version::parse(target).is_some() => Ok(target.to_owned()),
            Supplier::RegistryChart(registry) => self.highest_tag(state, registry, target, freshness),
            Supplier::Chart { web, name } => {
                let releases = self.releases(state, web, name, freshness)?;
                Ok(pick(&releases, target).ok_or_else(no_match)?.version.clone())
            }
        }
    }

    fn highest_tag(&self, state: &mut State, registry: &Registry, range: &str, freshness: Freshness) -> Result<String> {
        let versions = state.tags.get(freshness, || {
            self.tally.listings.add();
            // A tag cannot have `+` in it.
            Ok(registry.tags()?.iter().map(|tag| tag.replace('_', "+")).collect())
        })?;
        highest(&versions, range, String::as_str).cloned().ok_or_else(no_match)
    }

    fn releases(&self, state: &mut State, web: &Web, name: &str, freshness: Freshness) -> Result<Arc<Vec<Release>>> {
        state.releases.get(freshness, || {
            self.tally.listings.add();
            index::releases(BufReader::new(web.get(&index_url(web), MAX_BYTES)?), name)
        })
    }

    fn files(&self, state: &mut State, revision: String, freshness: Freshness) -> Result<Arc<Unpacked>> {
        // A hard refresh finds a version that was published again with other files.
        let will_do = |began: Instant| !matches!(freshness, Freshness::Hard(since) if began < since);
        if let Some((_, files)) = state.unpacked.get(&revision).filter(|(began, _)| will_do(*began)) {
            files.touch();
            return Ok(files.clone());
        }
        let began = Instant::now();
        let download = self.download(state, &revision, freshness)?;
        self.tally.fetches.add();
        let files = Unpacked::new(&self.shelf, download);
        let files = Arc::new(files.map_err(|error| SourceError::new(format!("cannot unpack the archive: {error}")))?);
        state.unpacked.insert(revision, (began, files.clone()));
        Ok(files)
    }

    fn download(&self, state: &mut State, revision: &str, freshness: Freshness) -> Result<Download> {
        let (web, name) = match &self.supplier {
            Supplier::Chart { web, name } => (web, name),
            Supplier::RegistryChart(it) | Supplier::Artifact(it) => return it.content(&revision.replace('+', "_")),
        };
        let releases = self.releases(state, web, name, freshness)?;
        let release = pick(&releases, revision).ok_or_else(no_match)?;
        let url = release.urls.iter().flatten().next().ok_or_else(|| SourceError::new("index.yaml gives no URL"))?;
        if let Some(reference) = url.strip_prefix("oci://") {
            let advice = "use that registry, without `oci://` and the chart's name, as repoURL";
            return Err(SourceError::new(format!("index.yaml points to the registry {reference}; {advice}")));
        }
        let body = Box::new(web.get(&onward(&index_url(web), url)?, MAX_BYTES)?);
        let digest = release.digest.as_deref().filter(|digest| !digest.is_empty());
        let digest = digest.map(|digest| format!("sha256:{}", digest.trim_start_matches("sha256:")));
        Ok(Download { body, digest, layout: Layout::Chart })
    }
}

fn digest(state: &mut State, registry: &Registry, tag: &str, freshness: Freshness) -> Result<Option<String>> {
    let tag = tag.replace('+', "_");
    let found = state.digests.entry(tag.clone()).or_default().get(freshness, || registry.digest(&tag))?;
    Ok(Option::clone(&found))
}

fn index_url(web: &Web) -> Url {
    let mut url = web.url().clone();
    url.set_path(&format!("{}/index.yaml", web.url().path().trim_end_matches('/')));
    url
}

/// As in Helm, `1.2.0` also finds `v1.2.0`.
fn pick<'a>(releases: &'a [Release], target: &str) -> Option<&'a Release> {
    releases.iter().find(|it| it.version == target).or_else(|| highest(releases, target, |it| it.version.as_str()))
}

fn highest<'a, T>(all: &'a [T], range: &str, version: impl Fn(&T) -> &str) -> Option<&'a T> {
    let range = Range::parse(range)?;
    let versions = all.iter().filter_map(|item| Some((Version::parse(version(item))?, item)));
    versions.filter(|(version, _)| range.contains(version)).max_by(|a, b| a.0.cmp(&b.0)).map(|(_, item)| item)
}

fn no_match() -> SourceError {
    SourceError::new("no published version or tag matches; check targetRevision")
}
