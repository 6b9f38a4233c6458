//! Requests that follow redirects and answer a registry's demand for a token.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::net::{Agents, Client, Reply};
use crate::settings::RepoAccess;
use crate::source::{Result, SourceError};

const MAX_REDIRECTS: usize = 10;
const MAX_TOKEN_BYTES: u64 = 1 << 20;
/// What the distribution protocol gives a token that states no lifetime.
const TOKEN_SECONDS: u64 = 60;
const MAX_TOKEN_SECONDS: u64 = 24 * 3600;

/// A client for one chart repository, registry or file.
pub struct Web {
    pub agents: Agents,
    access: RepoAccess,
    client: Client,
    /// Set for a registry. Some answer a password that they did not ask for with 403, and never name their token service.
    anonymous: Option<Client>,
    login: Mutex<Login>,
}

/// What a registry has asked for.
#[derive(Clone, Default)]
enum Login {
    #[default]
    Nothing,
    /// The credentials of the repository's Secret.
    Stored,
    /// Some registries answer an expired token with 400 and no challenge, so it is dropped before it expires.
    Token { header: String, expires: Instant },
}

/// The headers, size limit and method of one request.
#[derive(Clone, Copy, Default)]
pub struct Ask<'a> {
    pub headers: &'a [(&'a str, &'a str)],
    pub limit: u64,
    pub is_head: bool,
}

/// What a server gave to recognise a version of a file by.
#[derive(Default, Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    last_modified: Option<String>,
}

impl Validators {
    pub fn of(reply: &Reply) -> Self {
        let header = |name| reply.header(name).map(str::to_owned);
        Self { etag: header("etag"), last_modified: header("last-modified") }
    }

    /// A time has whole seconds, and so can miss a change. It is used only where there is no ETag.
    pub fn header(&self) -> Option<(&str, &str)> {
        let by_time = || Some(("If-Modified-Since", self.last_modified.as_deref()?));
        self.etag.as_deref().map(|etag| ("If-None-Match", etag)).or_else(by_time)
    }
}

impl Web {
    pub fn new(agents: &Agents, url: Url, access: &RepoAccess) -> Self {
        let client = Client::new(agents, url, access);
        Self { agents: agents.clone(), access: access.clone(), client, anonymous: None, login: Mutex::default() }
    }

    /// Asks without a login first.
    pub fn of_registry(agents: &Agents, url: Url, access: &RepoAccess) -> Self {
        let web = Self::new(agents, url, access);
        let without_login = RepoAccess { password: None, bearer_token: None, github_app: None, ..access.clone() };
        Self { anonymous: Some(Client::new(agents, web.url().clone(), &without_login)), ..web }
    }

    /// A client that gives this one's login to the host of `url`.
    pub fn lent_to(&self, url: &Url) -> Self {
        Self::new(&self.agents, url.clone(), &self.access)
    }

    /// The repository's URL, without a login.
    pub fn url(&self) -> &Url {
        self.client.url()
    }

    /// An error unless the status is 200.
    pub fn get(&self, url: &Url, limit: u64) -> Result<Reply> {
        self.accept(self.follow(url, Ask { limit, ..Ask::default() })?)
    }

    /// The reply, if its status is 200.
    pub fn accept(&self, reply: Reply) -> Result<Reply> {
        match reply.status.as_u16() {
            200 | 401 | 403 | 404 | 429 | 500.. => Ok(self.client.check_status(&reply).map(|()| reply)?),
            _ => Err(SourceError::new(format!("the server answered {}; check repoURL", reply.status))),
        }
    }

    /// The reply at the end of the redirects, whatever its status.
    pub fn follow(&self, url: &Url, ask: Ask) -> Result<Reply> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.send(&url, ask)?;
            match reply.header("location").filter(|_| reply.status.is_redirection()) {
                // The query is kept: storage services put their signature there.
                Some(location) => url = onward(&url, location)?,
                None => return Ok(reply),
            }
        }
        Err(SourceError::new(format!("the server redirected more than {MAX_REDIRECTS} times")))
    }

    fn send(&self, url: &Url, ask: Ask) -> Result<Reply> {
        // A host that was only redirected to may not name a token service, which would get the credentials.
        let Some(anonymous) = self.anonymous.as_ref().filter(|_| url.origin() == self.url().origin()) else {
            return request(&self.client, url, ask, None);
        };
        let attempt = |login: &Login| match login {
            Login::Nothing => request(anonymous, url, ask, None),
            Login::Stored => request(&self.client, url, ask, None),
            Login::Token { header, .. } => request(anonymous, url, ask, Some(header)),
        };
        let login = match self.login.lock().clone() {
            Login::Token { expires, .. } if expires <= Instant::now() => Login::Nothing,
            login => login,
        };
        let reply = attempt(&login)?;
        let challenge = reply.header("www-authenticate").and_then(bearer_challenge);
        let login = match (reply.status.as_u16(), challenge, login) {
            (401, Some(challenge), _) => {
                self.fetch_token(&challenge).map_err(|error| error.during("cannot get a token for the registry"))?
            }
            (401 | 403, None, Login::Nothing) => Login::Stored,
            (400 | 401 | 403, None, _) => {
                *self.login.lock() = Login::Nothing;
                return Ok(reply);
            }
            _ => return Ok(reply),
        };
        *self.login.lock() = login.clone();
        attempt(&login)
    }

    fn fetch_token(&self, challenge: &[(String, String)]) -> Result<Login> {
        let field = |name: &str| challenge.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
        let realm = field("realm").ok_or_else(|| SourceError::new("it names no token service"))?;
        let mut url = onward(self.url(), realm)?;
        let scope = format!("repository:{}:pull", self.url().path().trim_matches('/'));
        url.query_pairs_mut().append_pair("scope", field("scope").unwrap_or(&scope));
        if let Some(service) = field("service") {
            url.query_pairs_mut().append_pair("service", service);
        }
        let (service, asked) = (self.lent_to(&url), Instant::now());
        let body = service.get(&url, MAX_TOKEN_BYTES)?.read_all()?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let token =
            ["token", "access_token"].iter().find_map(|key| answer.get(key)?.as_str().filter(|it| !it.is_empty()));
        let token = token.ok_or_else(|| SourceError::new("the token service's answer holds no token"))?;
        let lifetime =
            Duration::from_secs(answer["expires_in"].as_u64().unwrap_or(TOKEN_SECONDS).min(MAX_TOKEN_SECONDS));
        Ok(Login::Token { header: format!("Bearer {token}"), expires: asked + lifetime * 3 / 4 })
    }
}

fn request(client: &Client, url: &Url, ask: Ask, token: Option<&str>) -> Result<Reply> {
    let headers: Vec<_> = ask.headers.iter().copied().chain(token.map(|token| ("Authorization", token))).collect();
    Ok(if ask.is_head { client.head_with(url, &headers)? } else { client.get_with(url, &headers, ask.limit)? })
}

/// Where a server points to from `base`. HTTPS is never left: GitHub Pages sends its custom domains through plain
/// HTTP and straight back, so such an address is asked for over HTTPS.
pub fn onward(base: &Url, reference: &str) -> Result<Url> {
    let bad_url = |error| SourceError::new(format!("the server gave a bad URL: {error}"));
    let mut url = base.join(reference).map_err(bad_url)?;
    match url.scheme() {
        "http" if base.scheme() == "https" => _ = url.set_scheme("https"),
        "http" | "https" => {}
        other => return Err(SourceError::new(format!("the server points to a {other}: URL, which is not HTTPS"))),
    }
    Ok(url)
}

/// The fields of a `Bearer` challenge, with their names in lower case.
fn bearer_challenge(header: &str) -> Option<Vec<(String, String)>> {
    let mut challenges = http_auth::ChallengeParser::new(header.trim()).map_while(Result::ok);
    let bearer = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
    Some(bearer.params.iter().map(|(name, value)| (name.to_ascii_lowercase(), value.to_unescaped())).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_challenge_may_have_commas_inside_quotes() {
        let fields = bearer_challenge(r#"Bearer scope="repository:a:pull,push", Service=lab"#).unwrap();
        assert_eq!(fields, [("scope".into(), "repository:a:pull,push".into()), ("service".into(), "lab".into())]);
        assert_eq!(bearer_challenge(r#"Basic realm="lab""#), None);
    }

    #[test]
    fn a_redirect_keeps_its_query_and_stays_on_https() {
        let base = Url::parse("https://charts.example/a/").unwrap();
        assert_eq!(onward(&base, "b?signed=1").unwrap().as_str(), "https://charts.example/a/b?signed=1");
        assert_eq!(onward(&base, "http://pages.example/b").unwrap().as_str(), "https://pages.example/b");
        assert!(onward(&base, "file:///b").is_err());
    }
}
