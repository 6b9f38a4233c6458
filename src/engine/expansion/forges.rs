//! What the forges have told one set, kept until its generators want them asked again.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::login::ForgeRights;
use super::questions;
use crate::api::ApplicationSet;
use crate::appset::forge_query::{Answer, Endpoint, ForgeAnswers, ForgeQuery};
use crate::appset::{Failure, REFRESH, Reason};
use crate::base::fingerprint;
use crate::net::forge::Forge;
use crate::settings::Trust;

/// The longest wait after a question went unanswered.
const RETRY: Duration = Duration::from_secs(30);

/// One set's clients and answers. A failure is never kept.
#[derive(Default)]
pub struct Forges {
    rights: ForgeRights,
    /// Each with the fingerprint of its login. They hold the ETags and a rate limit's pause.
    clients: HashMap<Endpoint, (u64, Arc<Forge>)>,
    /// The clients whose login has been read in this pass.
    checked: HashSet<Endpoint>,
    answers: HashMap<ForgeQuery, (Instant, Arc<Answer>)>,
    spec: u64,
    /// The version of the set whose refresh annotation was last acted on.
    refreshed: Option<String>,
    retry: Option<Duration>,
}

impl Forges {
    pub fn new(rights: ForgeRights) -> Self {
        Self { rights, ..Self::default() }
    }

    /// Begins a pass. Forgets the answers that are due, and says whether there were any.
    pub fn expire(&mut self, set: &ApplicationSet, spec: u64) -> bool {
        let before = self.answers.len();
        let is_refresh = set.annotation(REFRESH).is_some() && self.refreshed != set.metadata.resource_version;
        if is_refresh {
            self.refreshed.clone_from(&set.metadata.resource_version);
        }
        if is_refresh || self.spec != spec {
            self.answers.clear();
        }
        self.answers.retain(|query, (asked, _)| query.lifetime.is_none_or(|it| asked.elapsed() < it));
        self.checked.clear();
        self.spec = spec;
        self.retry = None;
        self.answers.len() < before
    }

    /// The answers of one pass all date from `began`, so that they fall due together.
    pub async fn answer(&mut self, query: &ForgeQuery, trust: &Trust, began: Instant) -> Result<Arc<Answer>, Failure> {
        if let Some((_, answer)) = self.answers.get(query) {
            return Ok(answer.clone());
        }
        self.retry = query.lifetime.map(|it| it.min(RETRY));
        let (forge, question) = (self.client(&query.endpoint, trust).await?, query.question.clone());
        let asked = tokio::task::spawn_blocking(move || questions::ask(&forge, &question)).await;
        let answer = Arc::new(asked.map_err(|error| Reason::Generation.because(error))??);
        self.retry = None;
        self.answers.insert(query.clone(), (began, answer.clone()));
        Ok(answer)
    }

    /// Lets go of what the generators no longer ask for.
    pub fn keep_only(&mut self, used: &ForgeAnswers) {
        self.answers.retain(|query, _| used.contains_key(query));
        self.clients.retain(|endpoint, _| used.keys().any(|query| query.endpoint == *endpoint));
    }

    pub fn until_due(&self) -> Option<Duration> {
        // An answer is overdue only after a pass that was slow or ended early. That must not start a busy loop.
        let left =
            |lifetime: Duration, asked: &Instant| lifetime.checked_sub(asked.elapsed()).unwrap_or(lifetime.min(RETRY));
        let waits = self.answers.iter().filter_map(|(query, (asked, _))| Some(left(query.lifetime?, asked)));
        waits.chain(self.retry).min()
    }

    async fn client(&mut self, endpoint: &Endpoint, trust: &Trust) -> Result<Arc<Forge>, Failure> {
        if let Some((_, forge)) = self.clients.get(endpoint).filter(|_| self.checked.contains(endpoint)) {
            return Ok(forge.clone());
        }
        let login = self.rights.login(endpoint, trust).await?;
        let digest = fingerprint(&login);
        let forge = match self.clients.get(endpoint) {
            Some((known, forge)) if *known == digest => forge.clone(),
            _ => {
                let made = Forge::new(endpoint.kind, &login.api_url, login.token.map(Into::into), login.access);
                let owner = endpoint.app.as_ref().map_or("", |app| &app.owner);
                Arc::new(made.map_err(|error| Reason::Generation.because(error))?.of_owner(owner))
            }
        };
        self.clients.insert(endpoint.clone(), (digest, forge.clone()));
        self.checked.insert(endpoint.clone());
        Ok(forge)
    }
}
