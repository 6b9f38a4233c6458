//! From an Application's sources to revisions and manifests.
//!
//! A source's `origin` names a revision and opens it as a `tree`; `render` turns the tree into objects; `memory`
//! keeps them for as long as what the renderer read stays the same.

mod commit;
mod error;
mod git;
mod http;
mod lanes;
mod listing;
mod memory;
mod origin;
mod packages;
mod refs;
mod render;
mod request;
mod tally;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

pub use commit::Commit;
use error::Result;
pub use error::SourceError;
pub use http::agent_for;
use lanes::Lane;
pub use listing::{Expansion, Surroundings};
use memory::{Memory, Part};
use origin::{Origin, Origins};
use render::Job;
pub use render::{Platform, parse_manifests};
pub use request::{AppFacts, Freshness, Rendered, Request};
pub use tally::Counters;
use tally::Tally;
use tree::Tree;

use crate::api::Source;
use crate::base::fingerprint;

/// Resolves and renders the sources of all apps, which share its listings and clones.
pub struct Sources {
    origins: Origins,
    apps: Mutex<HashMap<String, Arc<Mutex<Memory>>>>,
    tally: Arc<Tally>,
}

/// A request whose sources have each been located and resolved.
struct Resolved {
    origins: Vec<Origin>,
    revisions: Vec<String>,
    memory: Arc<Mutex<Memory>>,
}

/// What may be taken from an app's earlier renders.
#[derive(Clone, Copy)]
enum Reuse {
    Nothing,
    Unchanged,
}

impl Sources {
    /// Keeps clones under `cache_dir`, which is made when the first one is needed.
    pub fn new(cache_dir: PathBuf) -> Self {
        Self::build(cache_dir, None)
    }

    /// Reads `folder` in place of every Git source. Its revision is its HEAD, else 40 zeros.
    pub fn with_folder(cache_dir: PathBuf, folder: PathBuf) -> Self {
        Self::build(cache_dir, Some(folder))
    }

    fn build(cache_dir: PathBuf, folder: Option<PathBuf>) -> Self {
        let tally = Arc::<Tally>::default();
        Self { origins: Origins::new(cache_dir, folder, tally.clone()), apps: Mutex::default(), tally }
    }

    /// Whether the request still leads to the render of these revisions that is remembered. It costs no render.
    pub async fn is_unchanged(&self, request: &Request, revisions: &[String]) -> bool {
        let Ok(resolved) = self.locate(request).await else { return false };
        let (recipe, platform) = (recipe(request, &resolved.origins), &request.platform);
        resolved.revisions == revisions
            && resolved.memory.lock().recall(recipe, revisions, platform.as_deref()).is_some()
    }

    /// One full commit SHA for each source.
    pub async fn resolve(&self, request: &Request) -> Result<Vec<String>, SourceError> {
        Ok(self.locate(request).await?.revisions)
    }

    /// The objects of all sources, in order. A failure is never remembered: the next call tries again.
    pub async fn render(&self, request: &Request) -> Result<Rendered, SourceError> {
        let resolved = self.locate(request).await?;
        self.render_resolved(request, &resolved).await.map_err(|error| error.at(resolved.revisions))
    }

    /// The commit of the first Git source, if it can be read. What is kept in memory for the app is left alone.
    pub async fn commit(&self, request: &Request) -> Option<Commit> {
        for (index, source) in request.sources.iter().enumerate() {
            let Ok(Origin::Git(repo)) = self.origins.of(source, request) else { continue };
            let commit = repo.commit(request.target(index), &source.tag_prefix, request.freshness).await;
            return commit.inspect_err(|error| tracing::debug!("{error}")).ok().flatten();
        }
        None
    }

    /// Drops what is kept in memory for an app.
    pub fn forget(&self, instance: &str) {
        self.apps.lock().remove(instance);
    }

    /// The work done since the start.
    pub fn counters(&self) -> Counters {
        self.tally.read()
    }

    async fn locate(&self, request: &Request) -> Result<Resolved> {
        if request.sources.is_empty() {
            return Err(SourceError::new("the Application has no source; set spec.source or spec.sources"));
        }
        refs::check(request)?;
        let mut origins = Vec::with_capacity(request.sources.len());
        for (index, source) in request.sources.iter().enumerate() {
            origins.push(self.origins.of(source, request).map_err(|error| blame(error, index, request))?);
        }
        let memory = self.apps.lock().entry(request.app.instance.clone()).or_default().clone();
        memory.lock().hold(&origins);

        let mut revisions = Vec::with_capacity(origins.len());
        for (index, (source, origin)) in request.sources.iter().zip(&origins).enumerate() {
            let revision = origin.resolve(request.target(index), &source.tag_prefix, request.freshness).await;
            revisions.push(revision.map_err(|error| blame(error, index, request))?);
        }
        Ok(Resolved { origins, revisions, memory })
    }

    /// An app that is about to prune asks for its neighbours' manifests too, so one render can be wanted twice at once.
    async fn render_resolved(&self, request: &Request, resolved: &Resolved) -> Result<Rendered> {
        let Resolved { origins, revisions, memory } = resolved;
        let (recipe, platform) = (recipe(request, origins), request.platform.as_deref());
        if matches!(request.freshness, Freshness::Hard(_)) || !origins.iter().all(Origin::is_immutable) {
            return self.render_parts(request, resolved, recipe, Reuse::Nothing).await;
        }
        if let Some(rendered) = memory.lock().recall(recipe, revisions, platform) {
            return Ok(rendered);
        }
        let pending = memory.lock().pending(recipe, revisions, platform);
        let outcome = pending.get_or_init(|| self.render_parts(request, resolved, recipe, Reuse::Unchanged)).await;
        outcome.clone()
    }

    async fn render_parts(
        &self,
        request: &Request,
        resolved: &Resolved,
        recipe: u64,
        reuse: Reuse,
    ) -> Result<Rendered> {
        let Resolved { origins, revisions, memory } = resolved;
        let mut parts = Vec::with_capacity(origins.len());
        for (index, ((source, origin), revision)) in request.sources.iter().zip(origins).zip(revisions).enumerate() {
            if source.path.is_empty() && source.chart.is_empty() && !source.reference.is_empty() {
                // It has only a `ref`: it lends its files to other sources.
                parts.push(Arc::default());
                continue;
            }
            let mut job = Job::new(
                source.clone(),
                request.app.clone(),
                request.settings.clone(),
                revision.clone(),
                request.platform.clone(),
            );
            job.project = request.project.clone();
            job.refs = refs::read(request, resolved, &job).await.map_err(|error| blame(error, index, request))?;
            if !origin.has_content_ids() {
                // Only the revision tells one chart's files from another's.
                job.note_revision();
            }
            let (latest, earlier) = match reuse {
                Reuse::Nothing => (None, Vec::new()),
                Reuse::Unchanged => {
                    let memory = memory.lock();
                    (memory.latest(recipe, index), memory.parts(recipe, index))
                }
            };
            if let Some((old, part)) = latest
                && part.premises.hold_for(&job)
                && origin.spares(&part.inputs, &old, revision, request.freshness).await
            {
                parts.push(part);
                continue;
            }
            let job = Arc::new(job);
            let work = self.renderer(job.clone(), earlier);
            let mut part = origin.read(revision, request.freshness, Lane::Files, work.clone()).await;
            if job.admit_programs() {
                part = origin.read(revision, request.freshness, Lane::Programs, work).await;
            }
            parts.push(part.map_err(|error| blame(error, index, request))?);
        }
        memory.lock().keep(recipe, revisions, parts)
    }

    /// The work to do on a source's tree: find an earlier render that still holds, or else render.
    fn renderer(
        &self,
        job: Arc<Job>,
        earlier: Vec<Arc<Part>>,
    ) -> impl Fn(&Tree) -> Result<Arc<Part>> + Clone + Send + Sync + use<> {
        let tally = self.tally.clone();
        move |tree: &Tree| {
            if let Some(part) =
                earlier.iter().find(|part| part.premises.hold_for(&job) && tree.agrees_with(&part.inputs))
            {
                return Ok(part.clone());
            }
            if !job.may_run_programs() {
                // A render that starts over to run a program is counted once.
                tally.renders.add();
            }
            let output = render::render(tree, &job)?;
            Ok(Arc::new(Part::new(output, tree.inputs()?, job.premises(), &earlier)))
        }
    }
}

/// Stands for all that a render depends on apart from files.
fn recipe(request: &Request, origins: &[Origin]) -> u64 {
    let spec = |source: &Source| {
        // The revision that is asked for counts only where a build variable may carry it into the output.
        let spec = serde_json::json!(source.normalized());
        let counts = source.plugin.is_some() || spec.to_string().contains("SOURCE_TARGET_REVISION");
        if counts { spec } else { serde_json::json!(Source { target_revision: String::new(), ..source.normalized() }) }
    };
    let specs: Vec<String> = request.sources.iter().map(|source| spec(source).to_string()).collect();
    let origins: Vec<&str> = origins.iter().map(Origin::identity).collect();
    fingerprint(&(specs, origins, &request.app, request.settings.fingerprint))
}

fn blame(error: SourceError, index: usize, request: &Request) -> SourceError {
    error.during(format!("failed to generate manifest for source {} of {}", index + 1, request.sources.len()))
}

/// Runs work that waits for the disk or the network. It goes on to its end even if the caller stops waiting.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let interrupted = |error| SourceError::new(format!("reading the source was interrupted: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(interrupted)
}
