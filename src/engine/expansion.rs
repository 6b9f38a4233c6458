//! From an ApplicationSet to its Applications: runs its generators, and reads from Git what they ask for.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api::{Application, ApplicationSet};
use crate::appset::{self, Failure, Generated, Query, Reason};
use crate::base::fingerprint;
use crate::project::Project;
use crate::settings::Settings;
use crate::source::{AppFacts, Freshness, Listed, MAX_FILES_MIB, Request, SourceError, Sources};

const MAX_QUERIES: usize = 1000;

type Outcome = Result<Arc<[Application]>, Failure>;

/// One set's Applications, kept for as long as its spec, the clusters and the commits that it read stay the same.
#[derive(Default)]
pub struct Expansion {
    answers: BTreeMap<Query, Listed>,
    last: Option<(u64, Outcome)>,
}

/// What an [`Expansion`] reads from.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub sources: &'a Sources,
    pub settings: &'a Arc<Settings>,
    pub freshness: Freshness,
    /// By name. It decides which submodules get a login.
    pub project: &'a (dyn Fn(&str) -> Option<Arc<Project>> + Sync),
}

impl Surroundings<'_> {
    fn request(&self, query: &Query) -> Request {
        let app = AppFacts { project: query.project.clone(), ..AppFacts::default() };
        let project = (self.project)(&query.project);
        Request { project, ..Request::new(app, Vec::new(), self.settings, self.freshness) }
    }
}

impl Expansion {
    /// The set's Applications. A failure of Git is never remembered: the next call tries again.
    pub async fn applications(&mut self, set: &Arc<ApplicationSet>, around: Surroundings<'_>) -> Outcome {
        let settings = around.settings;
        let recipe = fingerprint(&(serde_json::json!(set.spec).to_string(), &settings.clusters, settings.fingerprint));
        if let Some((_, outcome)) = self.last.as_ref().filter(|(known, _)| *known == recipe)
            && self.is_current(around).await?
        {
            return outcome.clone();
        }
        let (mut answers, mut room) = (BTreeMap::<Query, Listed>::new(), MAX_FILES_MIB << 20);
        let outcome: Outcome = loop {
            let listings: BTreeMap<_, _> =
                answers.iter().map(|(query, it)| (query.clone(), it.listing.clone())).collect();
            let (set, clusters) = (set.clone(), settings.clusters.clone());
            let generated = tokio::task::spawn_blocking(move || appset::generate(&set, &clusters, &listings)).await;
            let queries = match generated.map_err(|error| Reason::Generation.because(error))? {
                Ok(Generated::Needs(queries)) => queries,
                Ok(Generated::Applications(apps)) => break Ok(apps.into()),
                Err(failure) => break Err(failure),
            };
            if answers.len() + queries.len() > MAX_QUERIES {
                let message =
                    format!("the set makes more than the limit of {MAX_QUERIES} different Git requests; split it");
                break Err(Reason::Generation.because(message));
            }
            for query in queries {
                let answer =
                    Listed::read(around.sources, &query, &around.request(&query), room).await.map_err(failure)?;
                room = room.saturating_sub(answer.listing.files.iter().map(|(_, bytes)| bytes.len()).sum());
                answers.insert(query, answer);
            }
        };
        *self = Self { answers, last: Some((recipe, outcome.clone())) };
        outcome
    }

    /// What the last Applications were generated from.
    pub fn queries(&self) -> impl Iterator<Item = &Query> {
        self.answers.keys()
    }

    async fn is_current(&self, around: Surroundings<'_>) -> Result<bool, Failure> {
        let mut first_error = None;
        for (query, answer) in &self.answers {
            match answer.is_current(query, &around.request(query)).await {
                Ok(true) => {}
                // What failed may no longer be asked for after this change.
                Ok(false) => return Ok(false),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(true), |error| Err(failure(error)))
    }
}

fn failure(error: SourceError) -> Failure {
    Reason::Generation.because(error.during("reading a Git generator's repository"))
}
