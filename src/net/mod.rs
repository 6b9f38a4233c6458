//! A blocking HTTP client that keeps credentials to their own origin, and says exactly what went wrong.

mod agents;
mod diagnosis;
pub mod forge;
mod github;
mod issuer;
mod login;
mod pauses;
mod reach;
mod route;
pub mod tls;

use std::io::{self, ErrorKind, Read};
use std::time::Instant;

pub use agents::Agents;
pub use issuer::IssuerClient;
use login::Login;
use parking_lot::Mutex;
use pauses::{Caller, Pause};
pub use reach::is_on_internet;
use route::Route;
pub use tls::is_certificate_list;
use ureq::http::{HeaderMap, Response, StatusCode};
use ureq::{Agent, Body, BodyReader, RequestBuilder};
use url::Url;

use crate::settings::{RepoAccess, Trust};

type Result<T, E = HttpError> = std::result::Result<T, E>;

/// Why a request failed, with the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct HttpError(String);

/// An agent for a server that is no repository. It has the same CAs and proxy, and follows no redirect.
pub fn agent_for(url: &Url, trust: &Trust) -> Result<Agent> {
    let ca_pem = url.host_str().and_then(|host| trust.authorities.get(host)).cloned();
    Agents::default().get(Route::new(url, url, &RepoAccess { ca_pem, ..RepoAccess::default() }))
}

/// A client for one repository. It follows no redirect by itself.
///
/// An answer that asks for a pause is an error, and so is every request until the pause is over.
pub struct Client {
    agents: Agents,
    access: RepoAccess,
    url: Url,
    login: Option<Login>,
    login_id: Option<u64>,
    paused_until: Mutex<Option<Instant>>,
}

impl Client {
    /// A login that is written into `url` is used if `access` has none.
    pub fn new(agents: &Agents, url: Url, access: &RepoAccess) -> Self {
        let login = Login::choose(&url, access);
        let login_id = login.is_some().then(|| pauses::login_id(&url, access));
        let (agents, access) = (agents.clone(), access.clone());
        Self { agents, access, url: bare(url), login, login_id, paused_until: Mutex::default() }
    }

    /// The repository's URL, without a login.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Reading more than `limit` bytes of the reply is an error.
    ///
    /// An `Authorization` among `headers` replaces the stored login. Like it, it goes only to the client's origin.
    pub fn get_with(&self, url: &Url, headers: &[(&str, &str)], limit: u64) -> Result<Reply> {
        let (agent, headers) = (self.agent(url)?, self.headers(url, headers)?);
        self.send(url, limit, || with_headers(agent.get(url.as_str()), &headers).call())
    }

    /// As [`Self::get_with`], for the headers alone.
    pub fn head_with(&self, url: &Url, headers: &[(&str, &str)]) -> Result<Reply> {
        let (agent, headers) = (self.agent(url)?, self.headers(url, headers)?);
        self.send(url, 0, || with_headers(agent.head(url.as_str()), &headers).call())
    }

    /// Only for requests that change nothing, since one may be sent twice.
    pub fn post(&self, url: &Url, headers: &[(&str, &str)], body: &[u8], limit: u64) -> Result<Reply> {
        let (agent, headers) = (self.agent(url)?, self.headers(url, headers)?);
        self.send(url, limit, || with_headers(agent.post(url.as_str()), &headers).send(body))
    }

    /// The end of the last pause that a request of this client ran into. It may be past.
    pub fn paused_until(&self) -> Option<Instant> {
        *self.paused_until.lock()
    }

    /// An error unless the status is 200.
    pub fn check_status(&self, reply: &Reply) -> Result<()> {
        let advice = match (reply.status.as_u16(), self.login.as_ref().map(|login| &login.description)) {
            (200, _) => return Ok(()),
            (401 | 403 | 404, Some(_)) if !self.is_own(&reply.url) => format!(
                "it redirected to {}, and credentials are sent to no other origin; use that address as repoURL",
                reply.url.origin().ascii_serialization()
            ),
            (401, Some(login)) => format!("it rejected {login}; check that they are right and have not expired"),
            (403, Some(login)) => format!("{login} may not read this repository"),
            (404, Some(login)) => format!("the repository does not exist, or is hidden from {login}"),
            (401 | 403, None) => "authentication is required, and no repository or repo-creds Secret has credentials \
                                  for this URL and project"
                .to_owned(),
            (404, None) => "the repository does not exist, or is private and needs a repository Secret".to_owned(),
            (429, _) => "it limits the rate of requests; raise timeout.reconciliation in argocd-cm".to_owned(),
            (500.., _) => "it is out of order; see its log".to_owned(),
            _ => "check that repoURL is the repository's clone URL".to_owned(),
        };
        Err(HttpError(format!("the server answered {}: {advice}", reply.status)))
    }

    fn is_own(&self, url: &Url) -> bool {
        url.origin() == self.url.origin()
    }

    fn caller(&self, url: &Url) -> Caller {
        (url.origin(), if self.is_own(url) { self.login_id } else { None })
    }

    fn run_into(&self, pause: Pause) -> HttpError {
        *self.paused_until.lock() = Some(pause.until);
        pause.error
    }

    /// An error during a pause. It comes before the headers are made, which may take a request for a token.
    fn agent(&self, url: &Url) -> Result<Agent> {
        if let Some(pause) = self.agents.pauses.of(&self.caller(url)) {
            return Err(self.run_into(pause));
        }
        self.agents.get(Route::new(url, &self.url, &self.access))
    }

    fn headers<'a>(&self, url: &Url, given: &[(&'a str, &str)]) -> Result<Vec<(&'a str, String)>> {
        let is_login = |name: &str| name.eq_ignore_ascii_case("authorization");
        let mut headers: Vec<_> = given.iter().map(|&(name, value)| (name, value.to_owned())).collect();
        if !self.is_own(url) {
            headers.retain(|(name, _)| !is_login(name));
        } else if let Some(login) = &self.login
            && !given.iter().any(|(name, _)| is_login(name))
        {
            headers.push(("Authorization", login.header(&self.agents, &self.url, &self.access)?));
        }
        Ok(headers)
    }

    fn send(&self, url: &Url, limit: u64, call: impl Fn() -> Result<Response<Body>, ureq::Error>) -> Result<Reply> {
        let response = match call() {
            // The server may have closed an idle connection just as it was used again.
            Err(ureq::Error::Io(error)) if was_closed(&error) => call(),
            outcome => outcome,
        };
        let response = response.map_err(|error| diagnosis::explain(&error, &agents::last_lookup()))?;
        if let Some(login) = self.login.as_ref().filter(|_| response.status() == StatusCode::UNAUTHORIZED) {
            login.note_rejection(&self.url);
        }
        if let Some(pause) = Pause::asked_by(&url.origin(), response.status(), response.headers()) {
            return Err(self.run_into(self.agents.pauses.begin(self.caller(url), pause)));
        }
        Ok(Reply {
            url: url.clone(),
            status: response.status(),
            headers: response.headers().clone(),
            body: response.into_body().into_with_config().limit(limit).reader(),
        })
    }
}

/// A response whose body is yet to be read. Errors in reading it are worded for the user.
pub struct Reply {
    url: Url,
    pub status: StatusCode,
    headers: HeaderMap,
    body: BodyReader<'static>,
}

impl Reply {
    /// The first header of this name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The whole body.
    pub fn read_all(mut self) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        self.read_to_end(&mut body).map_err(|error| HttpError(error.to_string()))?;
        Ok(body)
    }

    /// Where this redirects to, without login or query. Leaving HTTPS is an error.
    pub fn redirect(&self) -> Result<Option<Url>> {
        let Some(location) = self.header("location").filter(|_| self.status.is_redirection()) else { return Ok(None) };
        let target = self.url.join(location).map(bare);
        let target = target.map_err(|error| HttpError(format!("the server redirected to a bad URL: {error}")))?;
        if target.scheme() != "https" && target.scheme() != self.url.scheme() {
            return Err(HttpError(format!("the server redirected to {target}, which is not HTTPS")));
        }
        Ok(Some(target))
    }
}

impl Read for Reply {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let explain = |error: io::Error| diagnosis::explain(&error.into(), &agents::last_lookup());
        self.body.read(buffer).map_err(|error| io::Error::other(explain(error)))
    }
}

fn with_headers<B>(request: RequestBuilder<B>, headers: &[(&str, String)]) -> RequestBuilder<B> {
    headers.iter().fold(request, |request, (name, value)| request.header(*name, value.as_str()))
}

fn was_closed(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
}

fn bare(mut url: Url) -> Url {
    // These fail only for a URL that cannot have a login.
    let _ = (url.set_password(None), url.set_username(""));
    url.set_query(None);
    url.set_fragment(None);
    url
}
