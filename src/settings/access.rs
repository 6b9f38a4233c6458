//! What a repository's Secret says about connecting to it, and what its server is checked against.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use url::Url;

use super::LabelledSecret;
use super::reader::boolean;
use crate::base::repo_url::is_scp_form;

/// What is asked if neither a generator nor a GitHub App's Secret names another server.
pub const GITHUB_API: &str = "https://api.github.com";

/// How to connect to one repository.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct RepoAccess {
    /// The Secret to name when a login fails.
    pub secret: Option<String>,
    pub username: Option<String>,
    /// Often a token.
    pub password: Option<String>,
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
    pub ssh_private_key: Option<String>,
    /// The host keys, for an SSH URL only.
    pub known_hosts: Option<String>,
    pub github_app: Option<GithubApp>,
    /// The Helm repository is an OCI registry.
    pub enable_oci: bool,
    /// The OCI registry speaks HTTP and not HTTPS.
    pub plain_http: bool,
}

/// A GitHub App, whose key is exchanged for short-lived tokens.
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
            client_cert: owned("tlsClientCertData"),
            client_key: owned("tlsClientCertKey"),
            proxy: owned("proxy"),
            no_proxy: owned("noProxy"),
            // OpenSSH refuses a key with CRLF, or without its last line end.
            ssh_private_key: secret.value("sshPrivateKey").map(|key| key.replace('\r', "") + "\n"),
            github_app: GithubApp::new(secret),
            enable_oci: is_set("enableOCI"),
            plain_http: is_set("insecureOCIForceHttp"),
            ..Self::default()
        }
    }

    /// Every field, credentials included. Only for hashing.
    pub fn digest_input(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    pub fn has_credentials(&self) -> bool {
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
        let api_url = trimmed("githubAppEnterpriseBaseUrl").unwrap_or(GITHUB_API);
        Some(Self {
            private_key: secret.value("githubAppPrivateKey")?.to_owned(),
            id: trimmed("githubAppID").unwrap_or_default().to_owned(),
            installation: trimmed("githubAppInstallationID").filter(|id| *id != "0").map(str::to_owned),
            api_url: api_url.trim_end_matches('/').to_owned(),
            ca_pem: None,
        })
    }
}

/// The data of `argocd-tls-certs-cm` and `argocd-ssh-known-hosts-cm`.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Trust {
    /// PEM, by host name in lower case.
    pub authorities: BTreeMap<String, String>,
    /// In OpenSSH's format.
    pub known_hosts: Option<String>,
}

impl Trust {
    /// Reads the data of the two ConfigMaps.
    pub fn new(tls_certs: &BTreeMap<String, String>, ssh: &BTreeMap<String, String>) -> Self {
        let stated = tls_certs.iter().filter(|(_, pem)| !pem.trim().is_empty());
        Self {
            authorities: stated.map(|(host, pem)| (host.to_lowercase(), pem.clone())).collect(),
            known_hosts: ssh.get("ssh_known_hosts").cloned(),
        }
    }

    /// Adds only what bears on this URL, so that a change for another host keeps its clone.
    pub(super) fn add_to(&self, access: &mut RepoAccess, url: &str) {
        let url = url.trim();
        if is_scp_form(url) || url.to_lowercase().starts_with("ssh://") {
            access.known_hosts.clone_from(&self.known_hosts);
            return;
        }
        access.ca_pem = self.authority_of(url);
        if let Some(app) = &mut access.github_app {
            app.ca_pem = self.authority_of(&app.api_url);
        }
    }

    /// A registry's URL may have no scheme.
    pub(super) fn authority_of(&self, url: &str) -> Option<String> {
        let address = url.split_once("://").map_or(url, |(_, address)| address);
        self.authorities.get(Url::parse(&format!("https://{address}")).ok()?.host_str()?).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Settings, string_map};

    #[test]
    fn a_ca_serves_its_host_on_any_port_and_host_keys_serve_only_ssh() {
        let trust = Trust::new(&string_map(&[("Git.example", "ca")]), &string_map(&[("ssh_known_hosts", "keys")]));
        let settings = Settings::default().with_trust(trust);
        for (url, ca, keys) in [
            ("https://me@GIT.example:8443/a", Some("ca"), None),
            ("oci://git.example/a", Some("ca"), None),
            ("git.example:5000/charts", Some("ca"), None),
            ("https://git.example.org/a", None, None),
            ("git@git.example:a", None, Some("keys")),
            ("ssh://git.example/a", None, Some("keys")),
        ] {
            let access = settings.repositories.access(url, "default");
            assert_eq!((access.ca_pem.as_deref(), access.known_hosts.as_deref()), (ca, keys), "{url}");
        }
    }
}
