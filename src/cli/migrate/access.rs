//! Whether accounts, roles and sign-on go on working.

use super::report::{Installation, Topic};
use crate::cli::access::{POLICY_REMEDY, SIGN_ON_REMEDY, Stored};
use crate::engine::stored_settings::ARGO_CD_SECRET;
use crate::settings::Settings;

/// Reads the policy and the sign-on as the server would.
pub fn judge(settings: &Settings, stored: &Stored, found: &mut Installation) {
    accounts(settings, stored, found);
    if let Some(problem) = stored.policy_problem() {
        found.find(Topic::Policy, problem, POLICY_REMEDY);
    }
    let is_set = |key: &str| settings.raw(key).is_some_and(|it| !it.trim().is_empty());
    match stored.has_sign_on(settings) {
        Err(problem) => found.find(Topic::SignOn, problem, SIGN_ON_REMEDY),
        Ok(true) if !is_set("oidc.config") => {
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
    use std::collections::BTreeMap;

    use super::*;
    use crate::api::StringMap;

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
