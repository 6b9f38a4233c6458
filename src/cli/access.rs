//! Reads the policy and the sign-on as the server would, for the commands that check them.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use crate::access::policy::Policy;
use crate::api::StringMap;
use crate::cluster::{ApiError, Call, Client, known};
use crate::engine::stored_settings::{ARGO_CD_SECRET, decoded};
use crate::server::auth::oidc;
use crate::settings::Settings;

pub const POLICY_REMEDY: &str = "correct or remove it";
pub const SIGN_ON_REMEDY: &str =
    "use oidc.config, or a dex.config with one connector, of the type oidc. Local accounts still work";

/// What bears on access, besides `argocd-cm`.
#[derive(Default)]
pub struct Stored {
    pub policy: StringMap,
    /// `argocd-secret` and the Secrets that a setting may refer to, by name.
    pub secrets: BTreeMap<String, StringMap>,
}

impl Stored {
    pub async fn read(client: &Client, namespace: &str) -> Result<Self, ApiError> {
        let call = Call::get(known::config_maps().path(namespace, "argocd-rbac-cm"));
        let policy = client.send_optional::<ConfigMap>(call).await;
        let policy = policy.map_err(|error| error.during("reading argocd-rbac-cm"))?;
        let mut stored = Self { policy: policy.and_then(|it| it.data).unwrap_or_default(), ..Self::default() };
        for (parameter, selector) in
            [("fieldSelector", "metadata.name=argocd-secret"), ("labelSelector", "app.kubernetes.io/part-of=argocd")]
        {
            let call = Call::get(known::secrets().collection(namespace)).param(parameter, selector);
            let list: k8s_openapi::List<Secret> =
                client.send(call).await.map_err(|error| error.during("listing Argo CD's Secrets"))?;
            stored.secrets.extend(list.items.iter().filter_map(|it| Some((it.metadata.name.clone()?, decoded(it)))));
        }
        Ok(stored)
    }

    /// A Secret's value, unless it is blank.
    pub fn value(&self, secret: &str, key: &str) -> Option<&str> {
        Some(self.secrets.get(secret)?.get(key)?.trim()).filter(|it| !it.is_empty())
    }

    /// Why the policy is rejected, and what follows from that.
    pub fn policy_problem(&self) -> Option<String> {
        Policy::parse(&self.policy).problem().map(|it| it.to_string())
    }

    /// Whether single sign-on is set up. The error says why it cannot be used.
    pub fn has_sign_on(&self, settings: &Settings) -> Result<bool, String> {
        oidc::Config::read(settings, |text: &str| self.resolve(text)).map(|config| config.is_some())
    }

    /// Looks up `$key` and `$secret:key`. Any other text stands for itself.
    fn resolve(&self, text: &str) -> Option<String> {
        let Some(reference) = text.strip_prefix('$') else { return Some(text.to_owned()) };
        let (secret, key) = reference.split_once(':').unwrap_or((ARGO_CD_SECRET, reference));
        self.value(secret, key).map(str::to_owned)
    }
}
