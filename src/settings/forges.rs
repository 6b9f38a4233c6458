//! What a repository's Secret says about the forge that hosts it.

use std::fmt;

use secrecy::{ExposeSecret, SecretString};
use url::Url;

use super::reader::not_among;
use super::{LabelledSecret, RepoAccess};
use crate::base::fingerprint;

/// Whose API a forge speaks. Forgejo speaks Gitea's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ForgeKind {
    GitHub,
    GitLab,
    Gitea,
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// How to reach the API of one repository's forge.
#[derive(Clone, Debug)]
pub struct ForgeAccess {
    pub kind: ForgeKind,
    /// Without one, it follows from the repository's URL.
    pub api_url: Option<String>,
    /// Without one, the login in `access` is used.
    pub token: Option<SecretString>,
    /// With the CA of the API's host.
    pub access: RepoAccess,
}

impl ForgeAccess {
    /// Changes with any field, so that a client is kept only as long as its settings.
    pub fn fingerprint(&self) -> u64 {
        fingerprint(&(self.kind, &self.api_url, self.token.as_ref().map(|it| it.expose_secret()), &self.access))
    }
}

impl PartialEq for ForgeAccess {
    fn eq(&self, other: &Self) -> bool {
        self.fingerprint() == other.fingerprint()
    }
}

/// The keys `forge`, `forgeApiUrl` and `forgeToken`. They stay out of [`RepoAccess`], whose change drops a clone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ForgeKeys {
    pub kind: ForgeKind,
    pub api_url: Option<String>,
    pub token: Option<String>,
}

impl ForgeKeys {
    /// `None` without the key `forge`. The error is the complaint.
    pub fn read(secret: &LabelledSecret) -> Result<Option<Self>, String> {
        let value = |key: &str| secret.value(key).map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
        let Some(word) = value("forge") else { return Ok(None) };
        let kind = match word.to_lowercase().as_str() {
            "github" => ForgeKind::GitHub,
            "gitlab" => ForgeKind::GitLab,
            "gitea" | "forgejo" => ForgeKind::Gitea,
            // A long word may be a token under the wrong key.
            _ if word.len() > 16 => return Err("set it to github, gitlab, gitea or forgejo".into()),
            _ => return Err(not_among(&word, &["github", "gitlab", "gitea", "forgejo"]).to_string()),
        };
        let api_url = value("forgeApiUrl");
        let is_http = |text: &str| Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        if !api_url.as_deref().is_none_or(is_http) {
            return Err("forgeApiUrl must be a URL that starts with https:// or http://".into());
        }
        Ok(Some(Self { kind, api_url, token: value("forgeToken") }))
    }

    /// Whether there is anything to sign in to the API with.
    pub fn has_login(&self, access: &RepoAccess) -> bool {
        let has_app = self.kind == ForgeKind::GitHub && access.github_app.is_some();
        self.token.is_some() || access.password.is_some() || access.bearer_token.is_some() || has_app
    }
}
