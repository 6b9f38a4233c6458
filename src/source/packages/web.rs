//! Requests that follow redirects and answer a registry's demand for a token.

use std::io::Read;

use parking_lot::Mutex;
use serde_json::Value;
use url::Url;

use crate::settings::RepoAccess;
use crate::source::http::{Agents, Client, Reply};
use crate::source::{Result, SourceError};

const MAX_REDIRECTS: usize = 10;
const MAX_TOKEN_BYTES: u64 = 1 << 20;

/// A client for one chart repository or registry.
pub struct Web {
    agents: Agents,
    access: RepoAccess,
    client: Client,
    /// The `Authorization` header that the token service gave last.
    token: Mutex<Option<String>>,
}

impl Web {
    pub fn new(agents: &Agents, url: Url, access: &RepoAccess) -> Self {
        let client = Client::new(agents, url, access);
        Self { agents: agents.clone(), access: access.clone(), client, token: Mutex::default() }
    }

    /// The repository's URL, without a login.
    pub fn url(&self) -> &Url {
        self.client.url()
    }

    /// An error unless the status is 200.
    pub fn get(&self, url: &Url, limit: u64) -> Result<Reply> {
        self.accept(self.follow(url, "*/*", limit)?)
    }

    /// The reply, if its status is 200.
    pub fn accept(&self, reply: Reply) -> Result<Reply> {
        match reply.status().as_u16() {
            200 | 401 | 403 | 404 | 429 | 500.. => self.client.check_status(&reply).map(|()| reply),
            _ => Err(SourceError::new(format!("the server answered {}; check repoURL", reply.status()))),
        }
    }

    /// The reply at the end of the redirects, whatever its status.
    pub fn follow(&self, url: &Url, accept: &str, limit: u64) -> Result<Reply> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.send(&url, accept, limit)?;
            match reply.header("location").filter(|_| reply.status().is_redirection()) {
                // The query is kept: storage services put their signature there.
                Some(location) => url = onward(&url, location)?,
                None => return Ok(reply),
            }
        }
        Err(SourceError::new(format!("the server redirected more than {MAX_REDIRECTS} times")))
    }

    fn send(&self, url: &Url, accept: &str, limit: u64) -> Result<Reply> {
        let is_own = url.origin() == self.url().origin();
        let attempt = || {
            let token = self.token.lock().clone().filter(|_| is_own);
            let mut headers = vec![("Accept", accept)];
            headers.extend(token.as_deref().map(|token| ("Authorization", token)));
            self.client.get_with(url, &headers, limit)
        };
        let reply = attempt()?;
        // A host that was only redirected to may not name a token service, which would get the credentials.
        let is_challenge = is_own && reply.status() == 401 && url.path().starts_with("/v2/");
        let Some(challenge) = reply.header("www-authenticate").filter(|_| is_challenge).and_then(bearer_challenge)
        else {
            return Ok(reply);
        };
        let token =
            self.fetch_token(&challenge).map_err(|error| error.during("cannot get a token for the registry"))?;
        *self.token.lock() = Some(format!("Bearer {token}"));
        attempt()
    }

    fn fetch_token(&self, challenge: &[(String, String)]) -> Result<String> {
        let field = |name: &str| challenge.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str());
        let realm = field("realm").ok_or_else(|| SourceError::new("it names no token service"))?;
        let mut url = onward(self.url(), realm)?;
        let scope = format!("repository:{}:pull", self.url().path().trim_matches('/'));
        url.query_pairs_mut().append_pair("scope", field("scope").unwrap_or(&scope));
        if let Some(service) = field("service") {
            url.query_pairs_mut().append_pair("service", service);
        }
        let service = Self::new(&self.agents, url.clone(), &self.access);
        let body = read_all(service.accept(service.client.get(&url, MAX_TOKEN_BYTES)?)?)?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let token =
            ["token", "access_token"].iter().find_map(|key| answer.get(key)?.as_str().filter(|it| !it.is_empty()));
        token.map(str::to_owned).ok_or_else(|| SourceError::new("the token service's answer holds no token"))
    }
}

/// The whole body.
pub fn read_all(mut reply: Reply) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    reply.read_to_end(&mut body).map_err(|error| SourceError::new(error.to_string()))?;
    Ok(body)
}

/// Where a server points to from `base`. Leaving HTTPS is an error.
pub fn onward(base: &Url, reference: &str) -> Result<Url> {
    let url = base.join(reference).map_err(|error| SourceError::new(format!("the server gave a bad URL: {error}")))?;
    if url.scheme() != "https" && url.scheme() != base.scheme() {
        let (scheme, host) = (url.scheme(), url.host_str().unwrap_or_default());
        return Err(SourceError::new(format!("the server points to {scheme}://{host}, which is not HTTPS")));
    }
    Ok(url)
}

fn bearer_challenge(header: &str) -> Option<Vec<(String, String)>> {
    let (_, mut rest) = header.trim().split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
    let mut fields = Vec::new();
    while let Some((key, tail)) = rest.split_once('=') {
        let (value, tail) = match tail.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => tail.split_once(',').unwrap_or((tail, "")),
        };
        fields.push((key.trim_matches([',', ' ']).to_ascii_lowercase(), value.to_owned()));
        rest = tail;
    }
    Some(fields)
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
        assert!(onward(&base, "http://charts.example/b").is_err());
    }
}
