//! From an ApplicationSet to its Applications: runs its generators, and reads what they ask of Git and of forges.

mod forges;
mod login;
mod questions;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use forges::Forges;
pub use login::ForgeRights;

use crate::api::{Application, ApplicationSet};
use crate::appset::forge_query::ForgeAnswers;
use crate::appset::{self, Failure, Generated, Query, Reason};
use crate::base::fingerprint;
use crate::project::Project;
use crate::settings::Settings;
use crate::source::{AppFacts, Freshness, Listed, MAX_FILES_MIB, Request, SourceError, Sources};

const MAX_QUERIES: usize = 1000;

type Outcome = Result<Arc<[Application]>, Failure>;

/// One set's Applications, kept for as long as its spec, the clusters and what it read stay the same.
///
/// The default one asks no forge.
#[derive(Default)]
pub struct Expansion {
    answers: BTreeMap<Query, Listed>,
    forges: Forges,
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
    pub fn new(rights: ForgeRights) -> Self {
        Self { forges: Forges::new(rights), ..Self::default() }
    }

    /// The set's Applications. A failure of Git or a forge is never remembered: the next call tries again.
    pub async fn applications(&mut self, set: &Arc<ApplicationSet>, around: Surroundings<'_>) -> Outcome {
        let settings = around.settings;
        let (began, spec) = (Instant::now(), fingerprint(&serde_json::json!(set.spec).to_string()));
        if self.forges.expire(set, spec) {
            self.last = None;
        }
        let recipe = fingerprint(&(spec, &settings.clusters, settings.fingerprint));
        if let Some((_, outcome)) = self.last.as_ref().filter(|(known, _)| *known == recipe)
            && self.is_current(around).await?
        {
            return outcome.clone();
        }
        let (mut answers, mut room) = (BTreeMap::<Query, Listed>::new(), MAX_FILES_MIB << 20);
        let mut of_forges = ForgeAnswers::new();
        let outcome: Outcome = loop {
            let listings: BTreeMap<_, _> =
                answers.iter().map(|(query, it)| (query.clone(), it.listing.clone())).collect();
            let (set, clusters, told) = (set.clone(), settings.clusters.clone(), of_forges.clone());
            let generated =
                tokio::task::spawn_blocking(move || appset::generate(&set, &clusters, &listings, &told)).await;
            let (queries, questions) = match generated.map_err(|error| Reason::Generation.because(error))? {
                Ok(Generated::Needs(queries, questions)) => (queries, questions),
                Ok(Generated::Applications(apps)) => break Ok(apps.into()),
                Err(failure) => break Err(failure),
            };
            if answers.len() + queries.len() > MAX_QUERIES {
                let message =
                    format!("the set makes more than the limit of {MAX_QUERIES} different Git requests; split it");
                break Err(Reason::Generation.because(message));
            }
            if of_forges.len() + questions.len() > MAX_QUERIES {
                let message =
                    format!("the set asks forges more than the limit of {MAX_QUERIES} questions; add filters");
                break Err(Reason::Generation.because(message));
            }
            for query in questions {
                let answer = self.forges.answer(&query, settings.repositories.trust(), began).await?;
                of_forges.insert(query, answer);
            }
            for query in queries {
                let answer =
                    Listed::read(around.sources, &query, &around.request(&query), room).await.map_err(failure)?;
                room = room.saturating_sub(answer.listing.files.iter().map(|(_, bytes)| bytes.len()).sum());
                answers.insert(query, answer);
            }
        };
        self.forges.keep_only(&of_forges);
        self.answers = answers;
        self.last = Some((recipe, outcome.clone()));
        outcome
    }

    /// How long until a forge is to be asked again.
    pub fn until_due(&self) -> Option<Duration> {
        self.forges.until_due()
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
