//! The credentials to send to a repository.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

use super::{Agents, Result, github};
use crate::settings::{GithubApp, RepoAccess};

/// The means to an `Authorization` header.
pub struct Login {
    proof: Proof,
    /// Where it came from, for messages.
    pub description: String,
}

enum Proof {
    Header(String),
    App(GithubApp),
}

impl Login {
    /// A bearer token wins over a password, that over a GitHub App, and a Secret over the URL.
    pub fn choose(url: &Url, access: &RepoAccess) -> Option<Self> {
        let description = match &access.secret {
            Some(secret) => format!("the credentials of Secret {secret}"),
            None => "the credentials".to_owned(),
        };
        if let Some(token) = stated(&access.bearer_token) {
            return Some(Self { proof: Proof::Header(format!("Bearer {}", token.trim())), description });
        }
        if let Some(password) = stated(&access.password) {
            let user = stated(&access.username).unwrap_or("x-access-token");
            return Some(Self { proof: Proof::Header(basic(format!("{user}:{password}"))), description });
        }
        if let Some(app) = &access.github_app {
            return Some(Self { proof: Proof::App(app.clone()), description });
        }
        let written = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let header = basic(percent_decode_str(&written).collect::<Vec<u8>>());
        (written != ":")
            .then(|| Self { proof: Proof::Header(header), description: "the credentials in repoURL".to_owned() })
    }

    /// May ask GitHub for a token.
    pub fn header(&self, agents: &Agents, url: &Url, access: &RepoAccess) -> Result<String> {
        match &self.proof {
            Proof::Header(header) => Ok(header.clone()),
            Proof::App(app) => Ok(basic(format!("x-access-token:{}", github::token(agents, url, app, access)?))),
        }
    }

    /// Drops a GitHub App's token, so that the next request gets a new one.
    pub fn note_rejection(&self, url: &Url) {
        if let Proof::App(app) = &self.proof {
            github::forget(url, app);
        }
    }
}

fn stated(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}

fn basic(pair: impl AsRef<[u8]>) -> String {
    format!("Basic {}", STANDARD.encode(pair))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_wins_over_a_password_and_that_over_the_url() {
        let header = |url, access: &RepoAccess| {
            let url = Url::parse(url).unwrap();
            Login::choose(&url, access).map(|it| it.header(&Agents::default(), &url, access).unwrap())
        };
        let (plain, written) = ("https://git.example/repo", "https://me:p%40ss@git.example/repo");
        let mut access = RepoAccess::default();
        assert_eq!(header(plain, &access), None);
        assert_eq!(header(written, &access), Some(basic(b"me:p@ss")));
        access.password = Some("word".into());
        assert_eq!(header(written, &access), Some(basic(b"x-access-token:word")));
        access.bearer_token = Some("token\n".into());
        assert_eq!(header(written, &access).as_deref(), Some("Bearer token"));
    }
}
