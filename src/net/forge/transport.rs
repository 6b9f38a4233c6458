//! One request to a forge: its login, redirects, rate limits and errors.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use ureq::http::{HeaderMap, Method, Request};
use url::Url;

use super::error::ForgeError;
use crate::base::Time;
use crate::net::login::Login;
use crate::net::route::Route;
use crate::net::{Agents, agents, diagnosis, github, pauses, was_closed};
use crate::settings::{ForgeKind, GithubApp, RepoAccess};

const MAX_ANSWER_BYTES: u64 = 16 << 20;
const MAX_REDIRECTS: usize = 3;
/// What GitHub asks for when a limit comes with no time.
const DEFAULT_PAUSE: Duration = Duration::from_secs(60);

/// A reply, read in full.
pub struct Answer {
    pub status: u16,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, ForgeError> {
        serde_json::from_slice(&self.body).map_err(|_| ForgeError::Malformed)
    }

    pub fn says(&self, words: &str) -> bool {
        String::from_utf8_lossy(&self.body).contains(words)
    }

    /// An error unless it tells of success. `right` is what the request needs.
    pub fn checked(self, right: &'static str) -> Result<Self, ForgeError> {
        match self.status {
            200..300 => Ok(self),
            401 | 403 => Err(ForgeError::MissingRight { right }),
            // A proxy answers 404 too, while the forge behind it is down. Only the forge's own reply is JSON.
            404 if self.json::<Value>().is_ok_and(|it| it.is_object()) => Err(ForgeError::NotFound),
            other => Err(ForgeError::Status(other)),
        }
    }
}

/// Sends requests to one API, and to no other origin.
pub struct Transport {
    pub kind: ForgeKind,
    base: Url,
    /// Its path names the repository or owner for which a GitHub App's installation is looked up.
    pub repository: Url,
    token: Option<SecretString>,
    access: RepoAccess,
    agents: Agents,
    pause: Mutex<Option<(Instant, Time)>>,
}

impl Transport {
    pub fn new(kind: ForgeKind, base: Url, token: Option<SecretString>, access: RepoAccess) -> Self {
        Self { kind, repository: base.clone(), base, token, access, agents: Agents::default(), pause: Mutex::default() }
    }

    /// `path` is encoded already, and may have a query.
    pub fn url(&self, path: &str) -> Result<Url, ForgeError> {
        let climbs = path.split(['/', '?']).any(|segment| matches!(segment, "." | ".."));
        let url = self.base.join(path).ok().filter(|_| !climbs);
        url.ok_or(ForgeError::Address("a name or a path has a part that is only dots"))
    }

    /// The GitHub App that signs in, if no token does.
    pub fn app(&self) -> Option<&GithubApp> {
        self.access.github_app.as_ref().filter(|_| self.kind == ForgeKind::GitHub && self.stated_token().is_none())
    }

    /// Any status but a redirect or a rate limit is an answer.
    pub fn send(
        &self,
        method: Method,
        url: &Url,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> Result<Answer, ForgeError> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            if url.origin() != self.base.origin() {
                break;
            }
            if let Some((_, until)) = self.pause() {
                return Err(ForgeError::RateLimited { until });
            }
            let answer = self.exchange(&method, &url, etag, body)?;
            self.obey_limits(&answer)?;
            if let Some(app) = self.app().filter(|_| answer.status == 401) {
                github::forget(&self.repository, app);
            }
            if !matches!(answer.status, 301 | 302 | 307 | 308) {
                return Ok(answer);
            }
            url = answer.header("location").and_then(|target| url.join(target).ok()).ok_or(ForgeError::Malformed)?;
        }
        Err(ForgeError::Redirected)
    }

    fn pause(&self) -> Option<(Instant, Time)> {
        self.pause.lock().filter(|(until, _)| Instant::now() < *until)
    }

    fn stated_token(&self) -> Option<&str> {
        let own = self.token.as_ref().map(|token| token.expose_secret());
        own.or(self.access.bearer_token.as_deref()).or(self.access.password.as_deref()).map(str::trim)
    }

    fn authorization(&self) -> Result<Option<String>, ForgeError> {
        if let Some(app) = self.app() {
            return Ok(Some(format!("Bearer {}", github::token(&self.agents, &self.repository, app, &self.access)?)));
        }
        let Some(token) = self.stated_token() else { return Ok(None) };
        Ok(match self.kind {
            // Gitea takes both a password and a token in the way that Git sends them.
            ForgeKind::Gitea if self.token.is_none() => {
                let login = Login::choose(&self.base, &self.access);
                login.map(|login| login.header(&self.agents, &self.base, &self.access)).transpose()?
            }
            ForgeKind::Gitea => Some(format!("token {token}")),
            ForgeKind::GitHub | ForgeKind::GitLab => Some(format!("Bearer {token}")),
        })
    }

    fn exchange(
        &self,
        method: &Method,
        url: &Url,
        etag: Option<&str>,
        body: Option<&Value>,
    ) -> Result<Answer, ForgeError> {
        let agent = self.agents.get(Route::new(url, &self.base, &self.access))?;
        let login = self.authorization()?;
        let accept = if self.kind == ForgeKind::GitHub { "application/vnd.github+json" } else { "application/json" };
        let headers = [
            ("Accept", Some(accept)),
            ("User-Agent", Some(concat!("skiff/", env!("CARGO_PKG_VERSION")))),
            ("Authorization", login.as_deref()),
            ("If-None-Match", etag),
            ("Content-Type", body.map(|_| "application/json")),
        ];
        let call = || -> Result<Answer, ureq::Error> {
            let mut request = Request::builder().method(method.clone()).uri(url.as_str());
            for (name, value) in headers.iter().filter_map(|(name, value)| Some((*name, (*value)?))) {
                request = request.header(name, value);
            }
            let response = match body {
                Some(body) => agent.run(request.body(body.to_string())?)?,
                None => agent.run(request.body(())?)?,
            };
            let (head, body) = response.into_parts();
            let body = body.into_with_config().limit(MAX_ANSWER_BYTES).read_to_vec()?;
            Ok(Answer { status: head.status.as_u16(), headers: head.headers, body })
        };
        let outcome = match call() {
            // An idle connection may have been closed. A POST is not repeated, since it may have been acted on.
            Err(ureq::Error::Io(error)) if was_closed(&error) && *method != Method::POST => call(),
            outcome => outcome,
        };
        Ok(outcome.map_err(|error| diagnosis::explain(&error, &agents::last_lookup()))?)
    }

    /// The answer that spends the allowance is still good, but begins the pause.
    fn obey_limits(&self, answer: &Answer) -> Result<(), ForgeError> {
        let now = Time::now();
        let asked = pauses::retry_after(&answer.headers, now).filter(|_| answer.status >= 400);
        let stated = asked.or_else(|| pauses::until_reset(&answer.headers, now));
        let is_refused = match answer.status {
            429 => true,
            403 => stated.is_some() || answer.says("rate limit"),
            _ => asked.is_some(),
        };
        let Some(wait) = stated.or(is_refused.then_some(DEFAULT_PAUSE)) else { return Ok(()) };
        let (end, until) = (Instant::now() + wait, now.after(wait));
        let mut pause = self.pause.lock();
        if pause.is_none_or(|(kept, _)| kept < end) {
            *pause = Some((end, until));
        }
        if is_refused { Err(ForgeError::RateLimited { until }) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_forges_own_404_says_that_something_is_missing() {
        let error = |body: &str| Answer { status: 404, headers: HeaderMap::new(), body: body.into() }.checked("").err();
        assert!(matches!(error(r#"{"message": "Not Found"}"#), Some(ForgeError::NotFound)));
        for body in ["404 page not found", "<html></html>", ""] {
            assert!(matches!(error(body), Some(ForgeError::Status(404))), "{body}");
        }
    }
}
