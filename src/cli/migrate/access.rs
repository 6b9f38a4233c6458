//! Whether accounts, roles and sign-on go on working.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;

use super::reading::Reading;
use super::report::{Installation, Topic};
use crate::access::policy::Policy;
use crate::api::StringMap;
use crate::cluster::{Call, known};
use crate::server::auth::oidc;
use crate::settings::Settings;

const ARGO_CD_SECRET: &str = "argocd-secret";

/// What bears on access, besides `argocd-cm`.
#[derive(Default)]
pub struct Stored {
    policy: StringMap,
    /// `argocd-secret` and the Secrets that a setting may refer to, by name.
    secrets: BTreeMap<String, StringMap>,
}

impl Stored {
    pub async fn read(reading: &mut Reading<'_>) -> Self {
        let mut stored = Self { policy: reading.config_map("argocd-rbac-cm").await, ..Self::default() };
        for (parameter, selector) in
            [("fieldSelector", "metadata.name=argocd-secret"), ("labelSelector", "app.kubernetes.io/part-of=argocd")]
        {
            let call = Call::get(known::secrets().collection(reading.namespace)).param(parameter, selector);
            stored.secrets.extend(reading.list("Argo CD's Secrets", call, decoded).await);
        }
        stored
    }

    fn value(&self, secret: &str, key: &str) -> Option<&str> {
        Some(self.secrets.get(secret)?.get(key)?.trim()).filter(|it| !it.is_empty())
    }

    /// Looks up `$key` and `$secret:key`. Any other text stands for itself.
    fn resolve(&self, text: &str) -> Option<String> {
        let Some(reference) = text.strip_prefix('$') else { return Some(text.to_owned()) };
        let (secret, key) = reference.split_once(':').unwrap_or((ARGO_CD_SECRET, reference));
        self.value(secret, key).map(str::to_owned)
    }
}

fn decoded(secret: Secret) -> Option<(String, StringMap)> {
    let entries = secret.data.into_iter().flatten();
    let data = entries.map(|(key, bytes)| (key, String::from_utf8_lossy(&bytes.0).into_owned()));
    Some((secret.metadata.name?, data.collect()))
}

/// Reads the policy and the sign-on as the server would.
pub fn judge(settings: &Settings, stored: &Stored, found: &mut Installation) {
    accounts(settings, stored, found);
    if let Some(problem) = Policy::parse(&stored.policy).problem() {
        found.find(Topic::Policy, problem, "correct argocd-rbac-cm: until then only admin has any rights");
    }
    let is_set = |key: &str| settings.raw(key).is_some_and(|it| !it.trim().is_empty());
    match oidc::Config::read(settings, |text: &str| stored.resolve(text)) {
        Err(problem) => {
            let remedy =
                "use oidc.config, or a dex.config with one connector, of the type oidc. Local accounts still work";
            found.find(Topic::SignOn, problem, remedy);
        }
        Ok(Some(_)) if !is_set("oidc.config") => {
            let message = "Skiff asks Dex's provider directly, so `argocd login --sso` needs a public client there";
            let remedy = "if you use that, register one for http://localhost:8085/auth/callback, and name it as \
                          cliClientID in an oidc.config";
            found.note(Topic::SignOn, message, remedy);
        }
        Ok(_) => {}
    }
}

fn accounts(settings: &Settings, stored: &Stored, found: &mut Installation) {
    let declared =
        settings.keys_with_prefix("accounts.").filter_map(|(key, value)| Some((key.strip_prefix("accounts.")?, value)));
    let declared = Vec::from_iter(declared.filter(|(name, _)| !name.contains('.')));
    for (name, capabilities) in &declared {
        if capabilities.split(',').any(|it| !matches!(it.trim(), "" | "login" | "apiKey")) {
            let message = format!("accounts.{name} lists a capability that does not exist");
            found.find(Topic::Accounts, message, "write login, apiKey or both, separated by a comma");
        }
    }
    if declared.is_empty() {
        return;
    }
    if stored.value(ARGO_CD_SECRET, "server.secretkey").is_none() {
        let message = "argocd-secret has no server.secretkey, so no token that Argo CD issued can be checked";
        found.find(Topic::Accounts, message, "restore that key, or issue new tokens after the switch");
    } else {
        let names = Vec::from_iter(declared.iter().map(|(name, _)| *name)).join(", ");
        let message = format!("these accounts keep their passwords and tokens: {names}");
        found.note(Topic::Accounts, message, "keep argocd-secret and argocd-rbac-cm when you remove Argo CD");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(key: &str, value: &str) -> StringMap {
        StringMap::from([(key.to_owned(), value.to_owned())])
    }

    fn topics(config: &[(&str, &str)], stored: &Stored) -> Vec<Topic> {
        let mut found = Installation::default();
        judge(&Settings::of(config), stored, &mut found);
        found.findings.iter().map(|it| it.topic).collect()
    }

    #[test]
    fn accounts_need_the_signing_key_and_known_capabilities() {
        let secrets = BTreeMap::from([(ARGO_CD_SECRET.to_owned(), map("server.secretkey", "key"))]);
        let stored = Stored { secrets, ..Stored::default() };
        assert!(topics(&[("accounts.ci", "apiKey, login"), ("accounts.ci.enabled", "true")], &stored).is_empty());
        assert_eq!(topics(&[("accounts.ci", "apikey")], &stored), [Topic::Accounts]);
        assert_eq!(topics(&[("accounts.ci", "apiKey")], &Stored::default()), [Topic::Accounts]);
    }

    #[test]
    fn a_broken_policy_and_a_connector_that_needs_dex_are_findings() {
        let stored = Stored { policy: map("policy.csv", "p, too, short"), ..Stored::default() };
        let config =
            [("url", "https://argocd.example"), ("dex.config", "connectors: [{type: github, id: a, name: A}]")];
        assert_eq!(topics(&config, &stored), [Topic::Policy, Topic::SignOn]);
        assert!(topics(&[], &Stored::default()).is_empty());
    }
}
