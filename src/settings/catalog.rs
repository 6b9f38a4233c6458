//! Which keys of `argocd-cm` Skiff acts on.

use super::customizations;

/// The keys with a fixed name, each with the text that means the same as leaving it out.
pub const DEFAULTS: [(&str, &str); 29] = [
    ("additionalUrls", ""),
    ("admin.enabled", "true"),
    ("application.instanceLabelKey", "app.kubernetes.io/instance"),
    ("application.resourceTrackingMethod", "annotation"),
    ("application.sync.impersonation.enabled", "false"),
    ("application.sync.impersonation.enforced", "true"),
    (super::SET_POLICY_KEY, "sync"),
    ("cluster.inClusterEnabled", "true"),
    ("dex.config", ""),
    ("globalProjects", ""),
    ("helm.enable", "true"),
    ("helm.valuesFileSchemes", "https, http"),
    ("installationID", ""),
    ("jsonnet.enable", "true"),
    ("kustomize.buildOptions", ""),
    ("kustomize.enable", "true"),
    ("oidc.config", ""),
    ("oidc.tls.insecure.skip.verify", "false"),
    ("resource.compareoptions", "ignoreResourceStatusField: all"),
    ("resource.customizations", ""),
    ("resource.exclusions", ""),
    ("resource.inclusions", ""),
    ("resource.sensitive.mask.annotations", ""),
    ("statusbadge.enabled", "false"),
    ("timeout.reconciliation", "15s"),
    ("url", ""),
    ("users.anonymous.enabled", "false"),
    ("users.session.duration", "24h"),
    ("webhook.maxPayloadSizeMB", "5"),
];

/// Before a plugin's name, in the key that holds its spec.
pub const PLUGIN_PREFIX: &str = "plugin.";
/// The keys that end in a name of the user's choice.
const PREFIXES: [&str; 4] = ["accounts.", "kustomize.path.", "kustomize.version.", PLUGIN_PREFIX];

/// Whether this key is about who may reach Skiff, and so has no bearing on manifests, verdicts or health.
pub(super) fn is_about_access(key: &str) -> bool {
    let area = key.split_once('.').map_or(key, |(area, _)| area);
    ["accounts", "additionalUrls", "admin", "dex", "oidc", "statusbadge", "url", "users"].contains(&area)
}

/// Whether this key's value can hold a credential, and so is never to be shown.
pub fn may_hold_credential(key: &str) -> bool {
    matches!(key, "dex.config" | "oidc.config")
}

/// Whether this key changes what Skiff does.
pub fn acts_on(key: &str) -> bool {
    DEFAULTS.iter().any(|(known, _)| *known == key)
        || PREFIXES.iter().any(|prefix| key.starts_with(prefix))
        || customizations::acts_on(key)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::settings::Settings;
    use crate::settings::reader::Reader;

    #[test]
    fn stating_every_default_changes_nothing() {
        let stated = Settings::of(&DEFAULTS);
        let default = Settings::default();
        assert_eq!(Settings { config: BTreeMap::new(), fingerprint: default.fingerprint, ..stated }, default);
    }

    #[test]
    fn every_key_that_is_read_is_listed_and_documented() {
        let config = BTreeMap::new();
        let mut reader = Reader::new(&config);
        Settings::read(&mut reader, &[]);
        assert!(!reader.known_keys.is_empty());
        for key in &reader.known_keys {
            assert!(acts_on(key), "add {key} to DEFAULTS");
        }
        for (key, _) in DEFAULTS {
            let is_documented = include_str!("../../docs/settings.md").contains(&format!("`{key}`"));
            assert!(is_documented, "add {key} to docs/settings.md");
        }
    }

    #[test]
    fn only_some_customizations_are_acted_on() {
        assert!(acts_on("kustomize.path.v5") && acts_on("plugin.cue") && acts_on("accounts.ci.enabled"));
        assert!(acts_on("resource.customizations.health.Service"));
        assert!(acts_on("resource.customizations.ignoreDifferences.all"));
        for key in ["resource.customizations.actions.apps_Deployment", "resource.customizations.helth.Pod", "ui.cssurl"]
        {
            assert!(!acts_on(key), "{key}");
        }
    }
}
