//! What a repository's Secret says about connecting to it.

use std::fmt;

use serde::Serialize;

use super::LabelledSecret;
use super::reader::boolean;

/// How to connect to one repository.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct RepoAccess {
    /// The Secret to name when a login fails.
    pub secret: Option<String>,
    /// For basic authentication.
    pub username: Option<String>,
    /// For basic authentication. Often a token.
    pub password: Option<String>,
    /// For bearer authentication.
    pub bearer_token: Option<String>,
    /// The server's certificate or host key is not checked.
    pub insecure: bool,
    /// CAs that are trusted for this host, beside the system's.
    pub ca_pem: Option<String>,
    /// The certificate chain to present, in PEM.
    pub client_cert: Option<String>,
    /// Its key, in PEM.
    pub client_key: Option<String>,
    /// The proxy's URL. It replaces the one in the environment.
    pub proxy: Option<String>,
    /// The hosts that are reached without `proxy`, separated by commas.
    pub no_proxy: Option<String>,
    /// The key for an SSH URL.
    pub ssh_private_key: Option<String>,
    /// The host keys, for an SSH URL only.
    pub known_hosts: Option<String>,
    /// The GitHub App to log in as.
    pub github_app: Option<GithubApp>,
    /// The Helm repository is an OCI registry.
    pub enable_oci: bool,
    /// The OCI registry speaks HTTP and not HTTPS.
    pub plain_http: bool,
}

/// An app whose key buys short-lived tokens.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct GithubApp {
    /// The app's id. Empty if the Secret lacks it.
    pub id: String,
    /// Without one, GitHub is asked which installation covers the repository.
    pub installation: Option<String>,
    /// An RSA key in PEM.
    pub private_key: String,
    /// The API's base URL, with no slash at the end.
    pub api_url: String,
    /// CAs that are trusted for the API's host.
    pub ca_pem: Option<String>,
}

/// Leaves out the user name too: some hosts take a token there.
impl fmt::Debug for RepoAccess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { secret, insecure, .. } = self;
        f.debug_struct("RepoAccess").field("secret", secret).field("insecure", insecure).finish_non_exhaustive()
    }
}

impl RepoAccess {
    /// Only what it takes to reach and trust the server.
    pub fn without_login(&self) -> Self {
        let Self { insecure, ca_pem, proxy, no_proxy, known_hosts, .. } = self.clone();
        Self { insecure, ca_pem, proxy, no_proxy, known_hosts, ..Self::default() }
    }

    pub(super) fn new(secret: &LabelledSecret) -> Self {
        let owned = |key: &str| secret.value(key).map(str::to_owned);
        let is_set = |key: &str| secret.value(key).is_some_and(|text| boolean(text).unwrap_or(false));
        Self {
            secret: Some(secret.name.clone()),
            username: owned("username"),
            password: owned("password"),
            bearer_token: owned("bearerToken"),
            insecure: is_set("insecure") || is_set("insecureIgnoreHostKey"),
            ca_pem: None,
            client_cert: owned("tlsClientCertData"),
            client_key: owned("tlsClientCertKey"),
            proxy: owned("proxy"),
            no_proxy: owned("noProxy"),
            // OpenSSH refuses a key with CRLF, or without its last line end.
            ssh_private_key: secret.value("sshPrivateKey").map(|key| key.replace('\r', "") + "\n"),
            known_hosts: None,
            github_app: GithubApp::new(secret),
            enable_oci: is_set("enableOCI"),
            plain_http: is_set("insecureOCIForceHttp"),
        }
    }

    /// Every field, credentials included. Only for hashing.
    pub fn digest_input(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    pub(super) fn has_credentials(&self) -> bool {
        let all = [&self.username, &self.password, &self.bearer_token, &self.ssh_private_key, &self.client_cert];
        all.iter().any(|value| value.is_some()) || self.github_app.is_some()
    }

    /// Takes the credentials of `shared`, and keeps its own way of connecting.
    pub(super) fn filled_from(self, shared: &Self) -> Self {
        let shared = shared.clone();
        Self {
            insecure: self.insecure,
            proxy: self.proxy.or(shared.proxy),
            no_proxy: self.no_proxy.or(shared.no_proxy),
            enable_oci: self.enable_oci || shared.enable_oci,
            plain_http: self.plain_http || shared.plain_http,
            ..shared
        }
    }
}

impl GithubApp {
    fn new(secret: &LabelledSecret) -> Option<Self> {
        let trimmed = |key: &str| secret.value(key).map(str::trim);
        let api_url = trimmed("githubAppEnterpriseBaseUrl").unwrap_or("https://api.github.com");
        Some(Self {
            private_key: secret.value("githubAppPrivateKey")?.to_owned(),
            id: trimmed("githubAppID").unwrap_or_default().to_owned(),
            installation: trimmed("githubAppInstallationID").filter(|id| *id != "0").map(str::to_owned),
            api_url: api_url.trim_end_matches('/').to_owned(),
            ca_pem: None,
        })
    }
}
