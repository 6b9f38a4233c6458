//! One resolved source on its way to objects: an earlier render if that still holds, else stage, fetch and render.

use std::sync::Arc;

use parking_lot::Mutex;

use super::origin::Origin;
use super::remote::Remotes;
use super::render::{self, Budget, Discovered, Job, Output, Staged};
use super::renders::{Part, Renders};
use super::tree::{Inputs, Tree};
use super::{Result, SourceError, blocking};
use crate::base::Digest;

/// All that the render of one source works with.
pub struct Pipeline<'a> {
    pub origin: &'a Origin,
    pub revision: &'a str,
    pub recipe: Digest,
    pub job: Arc<Job>,
    pub remotes: Remotes<'a>,
    pub renders: &'a Mutex<Renders>,
    pub budget: &'a Arc<Budget>,
    /// Whether a costly render is written to the store. That is of use only if the app's record will name it.
    pub saves: bool,
}

/// The outcome of reading the source's tree.
enum Reading {
    /// All that this earlier render read from its tree is the same in this one.
    Unchanged(Arc<Part>),
    Staged(Staged, Inputs),
}

impl Pipeline<'_> {
    pub async fn run(&self) -> Result<Arc<Part>> {
        let earlier = self.renders.lock().earlier(self.recipe);
        let (all, mut candidates): (Vec<_>, _) = (earlier.iter().map(|(part, _)| part.clone()).collect(), Vec::new());
        for (part, revision) in earlier {
            if !part.premises.hold_for(&self.job) {
                continue;
            }
            let is_spared = self.origin.spares(&part.inputs, &revision, self.revision, self.remotes.freshness).await;
            if is_spared && self.is_usable(&part).await? {
                return Ok(part);
            } else if !is_spared && self.origin.has_content_ids() {
                candidates.push(part);
            }
        }
        let mut discovered = Discovered::Unknown;
        let count_failure = |_: &SourceError| self.job.store.counters.lock().renders += 1;
        loop {
            let reading = self.read(candidates.clone(), discovered.clone()).await.inspect_err(count_failure)?;
            let (staged, inputs, warning) = match reading {
                (Reading::Unchanged(part), _) if self.is_usable(&part).await? => return Ok(part),
                (Reading::Unchanged(part), _) => {
                    candidates.retain(|it| !Arc::ptr_eq(it, &part));
                    continue;
                }
                (Reading::Staged(staged, inputs), warning) => (staged, inputs, warning),
            };
            let locate = |error: SourceError| match error.unanswered {
                Some(_) => error,
                None => self.origin.locate(error, self.revision),
            };
            let (mut output, took_program) = match staged {
                Staged::Done(output) => (output, false),
                Staged::Probe(probe) => {
                    self.give_way().await;
                    discovered = self.budget.run(&mut None, move |grant| probe.run(grant)).await.map_err(locate)?;
                    continue;
                }
                Staged::Build(build) => (self.build(build).await.inspect_err(count_failure).map_err(locate)?, true),
            };
            output.warnings.extend(warning);
            self.job.store.counters.lock().renders += 1;
            let mut premises = self.job.premises();
            premises.submodules = self.remotes.logins.lent_to_submodules();
            let mut part = Part::new(output, self.recipe, self.revision, (inputs, premises), &all);
            if !self.saves || !took_program || !self.origin.is_immutable() {
                return Ok(Arc::new(part));
            }
            let store = self.job.store.clone();
            return blocking(move || {
                part.save(&store);
                Arc::new(part)
            })
            .await;
        }
    }

    async fn give_way(&self) {
        if self.job.tools.is_untrusted {
            self.budget.until_idle().await;
        }
    }

    /// Whether its remotes are as they were, and its objects are at hand.
    async fn is_usable(&self, part: &Arc<Part>) -> Result<bool> {
        if !self.remotes.are_unchanged(&part.premises).await {
            return Ok(false);
        }
        let (part, store) = (part.clone(), self.job.store.clone());
        if part.is_loaded() { Ok(true) } else { blocking(move || part.load(&store)).await }
    }

    async fn read(&self, candidates: Vec<Arc<Part>>, discovered: Discovered) -> Result<(Reading, Option<String>)> {
        let job = self.job.clone();
        let look = move |tree: &Tree| match candidates.iter().find(|part| tree.agrees_with(&part.inputs)) {
            Some(part) => Ok(Reading::Unchanged(part.clone())),
            None => Ok(Reading::Staged(render::stage(tree, &job, &discovered)?, tree.inputs()?)),
        };
        self.origin.read(self.revision, (self.remotes.freshness, self.remotes.logins), look).await
    }

    async fn build(&self, mut build: render::Build) -> Result<Output> {
        self.job.store.unlock().await;
        let fetching = self.remotes.fetch(std::mem::take(&mut build.needs), &build.workspace, &self.job);
        let warnings = fetching.await.map_err(SourceError::in_fetching)?;
        self.give_way().await;
        let (build, job, mut memory) = (build, self.job.clone(), self.renders.lock().memory);
        let output = self.budget.run(&mut memory, move |grant| build.run(&job, grant)).await;
        self.renders.lock().memory = memory;
        output.map(|output| Output { warnings: [output.warnings, warnings].concat(), ..output })
    }
}
