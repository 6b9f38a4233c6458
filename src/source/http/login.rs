//! The credentials to send to a repository.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::settings::RepoAccess;

/// An `Authorization` header. Displayed, it only says where it came from.
pub struct Login {
    header: String,
    description: String,
}

impl Login {
    /// A bearer token wins over a password, and a Secret over the URL.
    pub fn choose(url: &Url, access: &RepoAccess) -> Option<Self> {
        let description = match &access.secret {
            Some(secret) => format!("the credentials of Secret {secret}"),
            None => "the credentials".to_owned(),
        };
        if let Some(token) = stated(&access.bearer_token) {
            return Some(Self { header: format!("Bearer {}", token.trim()), description });
        }
        if let Some(password) = stated(&access.password) {
            let user = stated(&access.username).unwrap_or("x-access-token");
            return Some(Self { header: basic(format!("{user}:{password}").as_bytes()), description });
        }
        let written = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let header = basic(&percent_decode_str(&written).collect::<Vec<u8>>());
        (written != ":").then(|| Self { header, description: "the credentials in repoURL".to_owned() })
    }

    pub fn header(&self) -> &str {
        &self.header
    }
}

impl fmt::Display for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

fn stated(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|value| !value.is_empty())
}

fn basic(pair: &[u8]) -> String {
    format!("Basic {}", STANDARD.encode(pair))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_wins_over_a_password_and_that_over_the_url() {
        let header = |url, access: &RepoAccess| Login::choose(&Url::parse(url).unwrap(), access).map(|it| it.header);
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
