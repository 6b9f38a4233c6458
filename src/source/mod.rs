//! From an Application's sources to revisions and manifests, in three stages.
//!
//! 1. Resolve: a source's `origin` turns its target into a revision.
//! 2. Fetch: the origin opens that revision as a `tree`, and `remote` downloads what its files name.
//! 3. Render: `render` turns the files into objects, with programs that get nothing but files.
//!
//! `pipeline` takes one source through them. `renders` keeps the outcome for as long as all that it depends on stays
//! the same, and `store` keeps downloads and renders on disk.

mod commit;
mod declarations;
mod error;
mod git;
mod ingredients;
mod lane;
mod listing;
mod masking;
mod memo;
mod need;
mod origin;
mod packages;
mod pipeline;
mod platform;
mod proposal;
mod refs;
mod remote;
mod render;
mod renders;
mod request;
mod stand_in;
mod store;
#[cfg(test)]
mod tests;
mod tree;
mod untouched;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

pub use commit::{Commit, CommitDetails};
pub use declarations::Declaration;
use error::Result;
pub use error::SourceError;
pub use git::{Merge, Merged, is_same_repository};
pub use ingredients::Ingredients;
pub use listing::{Listed, MAX_FILES_MIB};
pub use masking::masker;
use origin::{Origin, Origins};
use pipeline::Pipeline;
pub use platform::Platform;
pub use proposal::{MergeRequest, Upstream};
use remote::Remotes;
use render::{Budget, Job, Tools};
pub use render::{Landlock, container_memory_limit, parse_manifests};
use renders::Renders;
use request::Logins;
pub use request::{AppFacts, Freshness, Rendered, Request};
pub use stand_in::{StandIn, branch_of, is_git};
use store::{Area, Store};
pub use store::{FileSpool, GitRequest, GitTraffic, KeySource};

use crate::api::Source;
use crate::base::{Digest, fingerprint};

/// Attempts since the start, failed ones included, for metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Times that a repository was asked for its branches and tags.
    pub listings: u64,
    /// Times that a clone lacked a commit and went to the server for it.
    pub fetches: u64,
    /// Times that one source was rendered.
    pub renders: u64,
}

/// Resolves and renders the sources of all apps, which share its listings, clones and downloads.
pub struct Sources {
    origins: Origins,
    store: Arc<Store>,
    budget: Arc<Budget>,
    tools: Tools,
    apps: Mutex<HashMap<String, Arc<Mutex<Renders>>>>,
    /// It lasts for one plan: the stand-in is taken not to change, and what is stored of the apps is left alone.
    is_for_plan: bool,
}

/// A request whose sources have each been located and resolved.
struct Resolved {
    origins: Vec<Origin>,
    revisions: Vec<String>,
    recipes: Vec<Digest>,
    logins: Logins,
    renders: Arc<Mutex<Renders>>,
}

impl Sources {
    /// Keeps clones and the store under `cache_dir`, which is made when it is first needed.
    pub fn new(cache_dir: PathBuf) -> Self {
        let store = Arc::new(Store::new(cache_dir.clone()));
        let origins = Origins::new(&cache_dir, store.clone());
        Self {
            origins,
            store,
            budget: Budget::new(None),
            tools: Tools::detect(),
            apps: Mutex::default(),
            is_for_plan: false,
        }
    }

    /// Reads `folder`, if there is one, in place of every Git source. Its revision is its HEAD, else 40 zeros.
    pub fn with_folder(mut self, folder: Option<PathBuf>) -> Self {
        self.origins.stand_in = folder.map(|folder| Arc::new(StandIn::for_all(&folder)));
        self
    }

    /// Shares the clones, the downloads and the memory budget, and keeps renders of its own.
    pub fn for_plan(&self, stand_in: Arc<StandIn>) -> Self {
        let mut sources = self.scratch();
        sources.tools.is_untrusted = stand_in.is_untrusted();
        sources.origins.stand_in = Some(stand_in);
        sources
    }

    /// As for a plan, with no stand-in: its renders end with it, and those of the apps are left alone.
    pub fn scratch(&self) -> Self {
        let (origins, store, budget) = (self.origins.clone(), self.store.clone(), self.budget.clone());
        Self { origins, store, budget, tools: self.tools, apps: Mutex::default(), is_for_plan: true }
    }

    pub fn is_for_plan(&self) -> bool {
        self.is_for_plan
    }

    /// Whether it reads a pull request.
    pub fn is_untrusted(&self) -> bool {
        self.origins.is_untrusted()
    }

    /// What the app's renders drew on.
    pub fn ingredients(&self, instance: &str) -> Ingredients {
        let renders = self.apps.lock().get(instance).cloned();
        renders.map(|it| it.lock().ingredients()).unwrap_or_default()
    }

    /// Notes that a plan does not render this app, not even to ask it about a hand-over.
    pub fn bar(&self, instance: &str) {
        let renders = self.apps.lock().entry(instance.into()).or_default().clone();
        renders.lock().is_barred = true;
    }

    pub fn is_barred(&self, instance: &str) -> bool {
        let renders = self.apps.lock().get(instance).cloned();
        renders.is_some_and(|it| it.lock().is_barred)
    }

    /// The Applications and sets in a folder's files. `deployed` are the commits that apps were compared with.
    pub async fn declarations(&self, deployed: BTreeSet<String>) -> Result<Vec<Declaration>, SourceError> {
        let Some(stand_in) = self.origins.stand_in.clone().filter(|it| !it.is_untrusted()) else {
            return Ok(Vec::new());
        };
        blocking(move || declarations::find(&stand_in, &deployed)).await?
    }

    /// Ends a renderer before Skiff and its renderers together take this many bytes.
    pub fn limited_to(self, memory: Option<u64>) -> Self {
        Self { budget: Budget::new(memory), ..self }
    }

    /// For the one process that owns the cache folder: clears what a killed one left, and makes renders outlast this one.
    pub fn persist(&self, key: KeySource) {
        self.store.persist(key);
    }

    /// Whether the request still leads to the render of these revisions that is kept. It costs no render.
    /// For a plan it is whether the stand-in leaves the files of these revisions alone, or for a merge those of its base.
    /// An app that could not be compared has no revisions.
    pub async fn is_unchanged(&self, request: &Request, revisions: &[String]) -> bool {
        if let Some(stand_in) = self.origins.stand_in.clone().filter(|_| self.is_for_plan) {
            let (request, revisions, store) = (request.clone(), revisions.to_vec(), self.store.clone());
            if let Some(merged) = stand_in.merged.clone() {
                let logins = Logins::of_request(&request);
                let reading = merged.repo.read(&merged.commit, Freshness::Known, Some(&logins), move |_, tree| {
                    untouched::check_merge(&stand_in, &request, revisions.is_empty(), tree, &store)
                });
                return Box::pin(reading).await.unwrap_or(false);
            }
            return blocking(move || untouched::check(&stand_in, &request, &revisions, &store)).await.unwrap_or(false);
        }
        let Ok(resolved) = self.locate(request).await else { return false };
        resolved.revisions == revisions && self.recall(request, &resolved).await.is_some()
    }

    /// One full commit SHA for each source.
    pub async fn resolve(&self, request: &Request) -> Result<Vec<String>, SourceError> {
        self.locate(request).await.map(|it| it.revisions).map_err(|error| error.masked(&request.masker(&[])))
    }

    /// The objects of all sources, in order. A failure is never remembered: the next call tries again.
    pub async fn render(&self, request: &Request) -> Result<Rendered, SourceError> {
        let masked = |error: SourceError| error.masked(&request.masker(&[]));
        let resolved = self.locate(request).await.map_err(masked)?;
        let rendered = self.render_resolved(request, &resolved).await;
        let mut rendered = rendered.map_err(|error| masked(error).at(resolved.revisions))?;
        if !rendered.warnings.is_empty() {
            let masker = request.masker(std::slice::from_ref(&rendered));
            rendered.warnings.iter_mut().for_each(|warning| masker.apply(warning));
        }
        Ok(rendered)
    }

    /// The renders that are kept for an app.
    pub fn kept(&self, instance: &str) -> Vec<Rendered> {
        let renders = self.apps.lock().get(instance).cloned();
        renders.map(|renders| renders.lock().kept()).unwrap_or_default()
    }

    /// The commit of the first Git source, if it can be read. What is kept for the app is left alone.
    pub async fn commit(&self, request: &Request) -> Option<Commit> {
        let log = |error: &SourceError| tracing::debug!("{error}");
        for (index, source) in request.sources.iter().enumerate() {
            let Ok(Origin::Git(repo)) = self.origins.of(source, request) else { continue };
            let sha = repo.resolve(request.target(index), &source.tag_prefix, request.freshness).await;
            return repo.commit(&sha.inspect_err(log).ok()?, request.freshness).await.inspect_err(log).ok()?;
        }
        None
    }

    /// All about the commit that the first source's revision means. `None` if that source is not in Git.
    pub async fn commit_details(&self, request: &Request) -> Result<Option<CommitDetails>> {
        let Some(source) = request.sources.first() else { return Ok(None) };
        let Origin::Git(repo) = self.origins.of(source, request)? else { return Ok(None) };
        let sha = repo.resolve(request.target(0), &source.tag_prefix, request.freshness).await?;
        repo.commit_details(&sha, request.freshness).await
    }

    /// Drops what is kept for an app.
    pub fn forget(&self, instance: &str) {
        let Some(renders) = self.apps.lock().remove(instance).filter(|_| !self.is_for_plan) else { return };
        self.store.remove(Area::App, Digest::of(instance));
        renders.lock().recorded.iter().for_each(|name| self.store.remove(Area::Objects, name));
    }

    /// The work done since the start.
    pub fn counters(&self) -> Counters {
        *self.store.counters.lock()
    }

    /// What was asked of each Git repository since the start.
    pub fn git_traffic(&self) -> &GitTraffic {
        &self.store.git_traffic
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
        let renders = self.apps.lock().entry(request.app.instance.clone()).or_default().clone();
        renders.lock().origins.clone_from(&origins);

        let (mut revisions, mut recipes) = (Vec::new(), Vec::new());
        for (index, (source, origin)) in request.sources.iter().zip(&origins).enumerate() {
            let revision = origin.resolve(request.target(index), &source.tag_prefix, request.freshness).await;
            revisions.push(revision.map_err(|error| blame(error.in_fetching(), index, request))?);
            recipes.push(recipe(source, origin, &request.app));
        }
        Ok(Resolved { origins, revisions, recipes, logins: Logins::of_request(request), renders })
    }

    /// The render of exactly these revisions, if all that it depends on is unchanged.
    async fn recall(&self, request: &Request, resolved: &Resolved) -> Option<Rendered> {
        let joined = resolved.renders.lock().find(&resolved.recipes, &resolved.revisions)?;
        for (part, source) in joined.parts.iter().zip(&request.sources) {
            if !part.premises.still_hold(request.platform.as_deref(), &request.settings)
                || !self.remotes(request, resolved, source).are_unchanged(&part.premises).await
            {
                return None;
            }
        }
        Some(joined.rendered.clone())
    }

    /// An app that is about to prune asks for its neighbours' manifests too, so one render can be wanted twice at once.
    async fn render_resolved(&self, request: &Request, resolved: &Resolved) -> Result<Rendered> {
        let Resolved { origins, revisions, recipes, renders, .. } = resolved;
        self.restore(&request.app.instance, renders).await?;
        if request.renews
            || matches!(request.freshness, Freshness::Hard(_))
            || !(self.is_for_plan || origins.iter().all(Origin::is_immutable))
        {
            renders.lock().discard(recipes);
            return Box::pin(self.render_parts(request, resolved)).await;
        }
        if let Some(rendered) = self.recall(request, resolved).await {
            return Ok(rendered);
        }
        let platform = request.platform.as_ref().map(|it| Arc::as_ptr(it).addr());
        let pending =
            renders.lock().pending(fingerprint(&(recipes, revisions, platform, request.settings.fingerprint)));
        pending.get_or_init(|| Box::pin(self.render_parts(request, resolved))).await.clone()
    }

    async fn render_parts(&self, request: &Request, resolved: &Resolved) -> Result<Rendered> {
        let Resolved { origins, revisions, recipes, renders, .. } = resolved;
        let mut parts = Vec::with_capacity(origins.len());
        for (index, source) in request.sources.iter().enumerate() {
            if source.path.is_empty() && source.chart.is_empty() && !source.reference.is_empty() {
                // It has only a `ref`: it lends its files to other sources.
                parts.push(Arc::default());
                continue;
            }
            let (origin, revision, recipe) = (&origins[index], revisions[index].as_str(), recipes[index]);
            let mut job = Job::new(source.clone(), revision.into(), request, self.store.clone());
            job.tools = self.tools;
            job.earlier_files = renders.lock().earlier(recipe).first().map(|it| it.0.files.clone()).unwrap_or_default();
            job.refs = refs::read(request, resolved, &job).await.map_err(|error| blame(error, index, request))?;
            let (job, remotes) = (Arc::new(job), self.remotes(request, resolved, source));
            let (budget, saves) = (&self.budget, !self.is_for_plan);
            let pipeline = Pipeline { origin, revision, recipe, job, remotes, renders, budget, saves };
            let outcome = pipeline.run().await;
            let has_decrypted = pipeline.job.has_decrypted() || source.plugin.is_some();
            renders.lock().used.add(Ingredients { has_decrypted, ..resolved.logins.used() });
            parts.push(outcome.map_err(|error| blame(error, index, request))?);
        }
        let rendered = renders.lock().keep(recipes, revisions, parts)?;
        self.record(&request.app.instance, renders).await?;
        Ok(rendered)
    }

    fn remotes<'a>(&'a self, request: &Request, resolved: &'a Resolved, source: &'a Source) -> Remotes<'a> {
        let (origins, logins) = (&self.origins, &resolved.logins);
        Remotes { origins, logins, home: &source.repo_url, freshness: request.freshness }
    }

    /// Reads what an earlier process stored of the app, once.
    async fn restore(&self, instance: &str, renders: &Mutex<Renders>) -> Result<()> {
        if renders.lock().is_restored() {
            return Ok(());
        }
        let (store, name, mut record) = (self.store.clone(), Digest::of(instance), None);
        if !self.is_for_plan && store.has(Area::App, name) {
            store.unlock().await;
            record = blocking(move || store.read_json(Area::App, name)).await?;
        }
        renders.lock().restore(record.unwrap_or_default());
        Ok(())
    }

    async fn record(&self, instance: &str, renders: &Mutex<Renders>) -> Result<()> {
        if self.is_for_plan {
            return Ok(());
        }
        let Some((record, dropped)) = renders.lock().record() else { return Ok(()) };
        let (store, name) = (self.store.clone(), Digest::of(instance));
        blocking(move || {
            _ = store.write_json(Area::App, name, &record).inspect_err(|error| tracing::warn!("{error}"));
            dropped.iter().for_each(|name| store.remove(Area::Objects, name));
        })
        .await
    }
}

/// The cache key of one render: a digest of all that the Application says about it.
fn recipe(source: &Source, origin: &Origin, app: &AppFacts) -> Digest {
    let spec = serde_json::to_string(&Source { target_revision: String::new(), ..source.normalized() }).ok();
    // The revision that is asked for counts only where a build variable may carry it into the output.
    let counts = source.plugin.is_some() || spec.as_ref().is_none_or(|it| it.contains("SOURCE_TARGET_REVISION"));
    Digest::of(&(spec, counts.then_some(&source.target_revision), origin.identity(), app))
}

fn blame(error: SourceError, index: usize, request: &Request) -> SourceError {
    error.during(format!("failed to generate manifest for source {} of {}", index + 1, request.sources.len()))
}

/// Runs work that waits for the disk or the network. It goes on to its end even if the caller stops waiting.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let interrupted = |error| SourceError::new(format!("reading the source was interrupted: {error}"));
    tokio::task::spawn_blocking(work).await.map_err(interrupted)
}
