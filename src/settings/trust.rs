//! The CAs and SSH host keys that servers are checked against.

use std::collections::BTreeMap;

use url::Url;

use super::RepoAccess;
use crate::base::repo_url::is_scp_form;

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
    fn authority_of(&self, url: &str) -> Option<String> {
        let place = url.split_once("://").map_or(url, |(_, place)| place);
        self.authorities.get(Url::parse(&format!("https://{place}")).ok()?.host_str()?).cloned()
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
