//! What the `pullRequest` and `scmProvider` generators share: the way to a forge, and the patterns of their filters.

use std::sync::Arc;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Deserializer, de};
use url::Url;

use super::{GeneratorError, MAX_REQUEUE_SECONDS, Params, Run};
use crate::appset::forge_query::{Answer, Endpoint, ForgeQuery, Question, TokenRef};
use crate::settings::{ForgeKind, GITHUB_API};

const DEFAULT_REQUEUE_SECONDS: u64 = 30 * 60;

/// A regular expression that may match any part of a text.
pub struct Pattern(Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Regex::new(&String::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}

/// No pattern takes every text.
pub fn takes(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|it| it.0.is_match(text))
}

/// One generator's forge.
pub struct Asker {
    pub endpoint: Endpoint,
    lifetime: Option<Duration>,
}

impl Asker {
    pub fn new(endpoint: Endpoint, requeue_after_seconds: Option<u64>) -> Self {
        let seconds = requeue_after_seconds.unwrap_or(DEFAULT_REQUEUE_SECONDS).min(MAX_REQUEUE_SECONDS);
        Self { endpoint, lifetime: (seconds > 0).then(|| Duration::from_secs(seconds)) }
    }

    /// Without an answer yet, the question is noted in `run`, whose results are then not used.
    pub fn ask(&self, run: &mut Run, question: Question) -> Option<Arc<Answer>> {
        let query = ForgeQuery { endpoint: self.endpoint.clone(), question, lifetime: self.lifetime };
        let answer = run.forge_answers.get(&query).cloned();
        if answer.is_none() {
            run.missing_of_forges.insert(query);
        }
        answer
    }
}

/// `api` may be the server's address alone, as in Argo CD.
pub fn endpoint(kind: ForgeKind, api: &str, token: Option<TokenRef>) -> Result<Endpoint, GeneratorError> {
    let (default, suffix) = match kind {
        ForgeKind::GitHub => (GITHUB_API, "/api/v3"),
        ForgeKind::GitLab => ("https://gitlab.com", "/api/v4"),
        ForgeKind::Gitea => ("", "/api/v1"),
    };
    let base = if api.is_empty() { default } else { api.trim_end_matches('/') };
    let url = Url::parse(base).map_err(|_| GeneratorError::ApiUrl)?;
    if !matches!(url.scheme(), "http" | "https") || !url.username().is_empty() || url.password().is_some() {
        return Err(GeneratorError::ApiUrl);
    }
    let is_api_host = url.host_str().is_some_and(|host| host.starts_with("api.") || host.contains(".api."));
    let is_complete = base.ends_with(suffix) || (kind == ForgeKind::GitHub && is_api_host);
    let api_url = if is_complete { base.to_owned() } else { format!("{base}{suffix}") };
    Ok(Endpoint { kind, api_url, token, app: None, insecure: false, ca: None })
}

/// An empty name would list something else, such as all that the token can see.
pub fn required(field: &'static str, text: String) -> Result<String, GeneratorError> {
    if text.is_empty() { Err(GeneratorError::EmptyField(field)) } else { Ok(text) }
}

/// Adds a commit's first eight characters under `key`, and its first seven under `key` with `_7`.
pub fn add_short_shas(set: &mut Params, key: &str, sha: &str) {
    set.insert(key.into(), sha.get(..8).unwrap_or(sha).into());
    set.insert(format!("{key}_7"), sha.get(..7).unwrap_or(sha).into());
}
