//! The token, GitHub App and CA that a generator names, read from the set's namespace.

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde::de::DeserializeOwned;

use crate::api::StringMap;
use crate::appset::forge_query::{AppRef, CaRef, Endpoint, TokenRef};
use crate::appset::{Failure, Reason};
use crate::cluster::known::{config_maps, secrets};
use crate::cluster::{Call, Client, Kind};
use crate::engine::stored_settings::decoded;
use crate::settings::{GITHUB_API, GithubApp, RepoAccess, Trust};

/// What a set's generators may do to reach a forge.
#[derive(Clone, Default)]
pub enum ForgeRights {
    /// Nothing is read or sent: nobody with rights in the cluster has vouched for the set.
    #[default]
    None,
    /// Requests without a login, since there is no cluster.
    Anonymous,
    /// The set is stored in this namespace, and may use its Secrets.
    Namespace(Client, String),
}

/// All that a client of one forge is made from.
#[derive(Clone, Hash)]
pub struct Login {
    pub api_url: String,
    pub token: Option<String>,
    pub access: RepoAccess,
}

impl ForgeRights {
    /// A Secret or a key that is missing is an error: without a login, a forge hides what is private.
    pub(super) async fn login(&self, endpoint: &Endpoint, trust: &Trust) -> Result<Login, Failure> {
        if matches!(self, Self::None) {
            return Err(Reason::Generation.because("its apps are not checked: only a live set may ask a forge"));
        }
        let url = url::Url::parse(&endpoint.api_url).ok();
        let mut ca_pem = url.and_then(|url| trust.authorities.get(url.host_str()?).cloned());
        if let Some(CaRef { config_map_name: name, key }) = &endpoint.ca {
            let found: ConfigMap = self.read(config_maps(), "ConfigMap", name).await?;
            ca_pem = Some(value(&found.data.unwrap_or_default(), "ConfigMap", name, key)?);
        }
        let access = RepoAccess { insecure: endpoint.insecure, ca_pem, ..RepoAccess::default() };
        let mut login = Login { api_url: endpoint.api_url.clone(), token: None, access };
        if let Some(AppRef { secret_name: name, .. }) = &endpoint.app {
            let data = self.secret(name).await?;
            let field = |key: &str| value(&data, "Secret", name, key);
            let api_url = field("githubAppEnterpriseBaseUrl").unwrap_or_else(|_| endpoint.api_url.clone());
            // An Enterprise server's token is of no use to GitHub itself, which the generator asks by default.
            if login.api_url == GITHUB_API {
                login.api_url.clone_from(&api_url);
            }
            login.access.secret = Some(name.clone());
            login.access.github_app = Some(GithubApp {
                id: field("githubAppID")?,
                installation: field("githubAppInstallationID").ok().filter(|id| id != "0"),
                private_key: field("githubAppPrivateKey")?,
                api_url: api_url.trim_end_matches('/').to_owned(),
                ca_pem: login.access.ca_pem.clone(),
            });
        } else if let Some(TokenRef { secret_name: name, key }) = &endpoint.token {
            login.access.secret = Some(name.clone());
            login.token = Some(value(&self.secret(name).await?, "Secret", name, key)?);
        }
        Ok(login)
    }

    async fn secret(&self, name: &str) -> Result<StringMap, Failure> {
        Ok(decoded(&self.read::<Secret>(secrets(), "Secret", name).await?))
    }

    async fn read<T: DeserializeOwned>(&self, kind: Kind, noun: &str, name: &str) -> Result<T, Failure> {
        let fail =
            |cause: &str| Reason::Generation.because(format!("reading the generator's {noun} {name:?}: {cause}"));
        let Self::Namespace(client, namespace) = self else {
            return Err(fail("there is no cluster; to ask without a login, leave it out"));
        };
        // The name becomes part of a path, which must not leave the namespace.
        let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || letter == '-' || letter == '.';
        if !name.starts_with(|letter: char| letter.is_ascii_alphanumeric()) || !name.chars().all(is_allowed) {
            return Err(fail("that is not a valid name"));
        }
        let found = client.send_optional(Call::get(kind.path(namespace, name))).await;
        let found = found.map_err(|error| fail(&error.to_string()))?;
        found.ok_or_else(|| fail(&format!("it does not exist; create it in the namespace {namespace}")))
    }
}

fn value(data: &StringMap, noun: &str, name: &str, key: &str) -> Result<String, Failure> {
    let found = data.get(key).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
    found.ok_or_else(|| Reason::Generation.because(format!("the {noun} {name} has no value for {key}; add one")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::ForgeKind;

    #[tokio::test]
    async fn a_set_that_is_not_live_asks_no_forge_and_no_token_is_left_out() {
        let (kind, api_url, trust) = (ForgeKind::GitHub, "https://forge.invalid".to_owned(), Trust::default());
        let mut endpoint = Endpoint { kind, api_url, token: None, app: None, insecure: false, ca: None };
        assert!(ForgeRights::default().login(&endpoint, &trust).await.is_err());
        assert!(ForgeRights::Anonymous.login(&endpoint, &trust).await.is_ok());
        endpoint.token = Some(TokenRef { secret_name: "forge".into(), key: "token".into() });
        assert!(ForgeRights::Anonymous.login(&endpoint, &trust).await.is_err());
    }
}
