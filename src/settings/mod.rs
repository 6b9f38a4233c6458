//! `argocd-cm` and the labelled Secrets, as typed values. A bad key spoils only itself.

mod access;
mod catalog;
mod clusters;
mod customizations;
mod filter;
mod forges;
mod global_projects;
mod options;
mod reader;
mod receiver;
mod repositories;
mod secrets;
mod selector;

pub use access::{GITHUB_API, GithubApp, RepoAccess, Trust};
pub use catalog::{DEFAULTS, PLUGIN_PREFIX, acts_on, may_hold_credential};
pub use clusters::{Clusters, DestinationError, KnownCluster};
pub use customizations::{HealthScript, IgnoreRule};
pub use forges::{ForgeAccess, ForgeKind};
pub use global_projects::GlobalProject;
pub use options::{CompareOptions, IgnoreStatus, Impersonation, PollInterval, Tracking, TrackingMethod};
pub use reader::key_of_problem;
pub use receiver::{Receiver, Service};
pub use repositories::{KnownRepository, Repositories};
pub use secrets::{AgeKeys, LabelledSecret, SECRET_TYPE_LABEL};
pub use selector::{SelectorError, StrictSelector};

use std::collections::BTreeMap;
use std::fmt;

use crate::base::fingerprint;
use crate::manifest::annotation;
use customizations::Customizations;
use filter::ResourceFilter;
use reader::Reader;

/// The most that any ApplicationSet may do to its apps. Argo CD keeps it in `argocd-cmd-params-cm`.
pub const SET_POLICY_KEY: &str = "applicationsetcontroller.policy";

/// Everything that `argocd-cm` and the labelled Secrets say. The default is what holds without them.
#[derive(Clone, PartialEq)]
pub struct Settings {
    pub tracking: Tracking,
    pub poll_interval: PollInterval,
    pub compare: CompareOptions,
    pub impersonation: Impersonation,
    pub global_projects: Vec<GlobalProject>,
    /// The annotations of a Secret that are as secret as its values.
    pub secret_annotations: Vec<String>,
    /// Credentials, and the repositories that belong to a project.
    pub repositories: Repositories,
    pub clusters: Clusters,
    /// The age identities that decrypt SOPS files. Never to be shown.
    pub age_keys: AgeKeys,
    /// What webhooks are verified with, by whole key, such as `webhook.github.secret`. Never to be shown.
    pub webhook_secrets: BTreeMap<String, String>,
    /// Where notifications go. Never to be shown.
    pub receivers: Vec<Receiver>,
    /// One message for each bad key or Secret, with the likely fix.
    pub problems: Vec<String>,
    /// Those problems under which a guess could delete too much or exceed rights. While there is one, nothing may be
    /// applied or deleted.
    pub unsafe_to_sync: Vec<String>,
    /// Changes with the data of `argocd-cm`, but not with its keys about access, nor with the Secrets.
    pub fingerprint: u64,
    config: BTreeMap<String, String>,
    customizations: Customizations,
    filter: ResourceFilter,
}

impl Settings {
    /// Reads the data of `argocd-cm` and the Secrets that carry [`SECRET_TYPE_LABEL`].
    pub fn new(config: &BTreeMap<String, String>, secrets: &[LabelledSecret]) -> Self {
        Self::read(&mut Reader::new(config), secrets)
    }

    fn read(reader: &mut Reader, secrets: &[LabelledSecret]) -> Self {
        let repositories = Repositories::new(secrets);
        let secret_problems = secrets.iter().filter_map(LabelledSecret::problem).chain(repositories.forge_problems());
        let secret_problems: Vec<String> = secret_problems.collect();
        Self {
            tracking: Tracking::read(reader),
            poll_interval: PollInterval::read(reader),
            compare: CompareOptions::read(reader),
            impersonation: Impersonation::read(reader),
            clusters: Clusters::new(
                secrets,
                reader.critical("cluster.inClusterEnabled", reader::boolean) == Some(false),
            ),
            global_projects: reader.critical("globalProjects", global_projects::parse).unwrap_or_default(),
            secret_annotations: annotation::split(reader.text("resource.sensitive.mask.annotations"))
                .map(Into::into)
                .collect(),
            customizations: Customizations::read(reader),
            filter: ResourceFilter::read(reader),
            repositories,
            age_keys: AgeKeys::of(secrets.iter().filter(|it| it.secret_type == secrets::SOPS_AGE).map(|it| &it.data)),
            webhook_secrets: BTreeMap::new(),
            receivers: Vec::new(),
            fingerprint: fingerprint(&Vec::from_iter(
                reader.config.iter().filter(|(key, _)| !catalog::is_about_access(key)),
            )),
            config: reader.config.clone(),
            // Last, since they sum up the reads above.
            problems: reader.problems().chain(secret_problems).collect(),
            unsafe_to_sync: reader.blocking_problems.clone(),
        }
    }

    /// Adds the private CAs and SSH host keys.
    pub fn with_trust(mut self, trust: Trust) -> Self {
        self.repositories.trust = trust;
        self
    }

    /// Adds the age identities on any line of a Secret's values.
    pub fn with_age_keys(mut self, data: &BTreeMap<String, String>) -> Self {
        self.age_keys.add(data);
        self
    }

    /// Lays the `webhook.*` keys of a Secret over those so far. An empty value replaces nothing.
    pub fn with_webhook_secrets(mut self, data: &BTreeMap<String, String>) -> Self {
        let trimmed = data.iter().map(|(key, value)| (key, value.trim_end_matches(['\r', '\n'])));
        let stated = trimmed.filter(|(key, value)| key.starts_with("webhook.") && !value.is_empty());
        self.webhook_secrets.extend(stated.map(|(key, value)| (key.clone(), value.to_owned())));
        self
    }

    /// Adds where notifications go, from the data of `skiff-secret`.
    pub fn with_receiver(mut self, data: &BTreeMap<String, String>) -> Self {
        let (receivers, problems) = receiver::read(data);
        self.receivers = receivers;
        self.problems.extend(problems.iter().map(ToString::to_string));
        self
    }

    /// A key of `argocd-cm` as it is written.
    pub fn raw(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(String::as_str)
    }

    /// The whole keys that start with `prefix`, in order, each with its value.
    pub fn keys_with_prefix<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let entries = self.config.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        entries.filter(move |(key, _)| key.starts_with(prefix))
    }

    /// Settings from these keys of `argocd-cm`, with no Secrets.
    #[cfg(test)]
    pub(crate) fn of(config: &[(&str, &str)]) -> Self {
        Self::new(&string_map(config), &[])
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::new(&BTreeMap::new(), &[])
    }
}

/// Leaves out the data: `argocd-cm` can hold a login provider's client secret.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings").field("keys", &self.config.keys()).finish_non_exhaustive()
    }
}

#[cfg(test)]
fn string_map(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const KEYS: [&str; 9] = [
        "application.resourceTrackingMethod",
        "application.sync.impersonation.enabled",
        "globalProjects",
        "resource.compareoptions",
        "resource.customizations",
        "resource.customizations.ignoreDifferences.all",
        "resource.exclusions",
        "resource.inclusions",
        "timeout.reconciliation",
    ];

    #[test]
    fn blank_keys_mean_the_defaults() {
        let settings = Settings::of(&KEYS.map(|key| (key, " \n")));
        assert_eq!(settings.problems, [""; 0]);
        assert_eq!((&settings.tracking, settings.poll_interval), (&Tracking::default(), PollInterval::default()));
        assert!(settings.clusters == Clusters::default() && !settings.is_excluded("apps", "Deployment", "here"));
    }

    #[test]
    fn the_fingerprint_follows_the_config_map_alone() {
        let secret = LabelledSecret::of("git", "repository", &[("url", "https://git.example/a")]);
        assert_eq!(Settings::new(&BTreeMap::new(), &[secret]).fingerprint, Settings::default().fingerprint);
        assert_ne!(Settings::of(&[("a", "b")]).fingerprint, Settings::default().fingerprint);
    }

    #[test]
    fn keys_about_access_change_the_settings_and_not_the_fingerprint() {
        for key in ["accounts.ci", "admin.enabled", "url", "oidc.config", "dex.config", "users.session.duration"] {
            let settings = Settings::of(&[(key, "true")]);
            assert_ne!(settings, Settings::default(), "{key}");
            assert_eq!(settings.fingerprint, Settings::default().fingerprint, "{key}");
        }
    }

    #[test]
    fn any_key_can_be_read_raw_but_no_value_is_printed() {
        let settings = Settings::of(&[("oidc.config", "clientSecret: hunter2")]);
        assert_eq!((settings.raw("oidc.config"), settings.raw("url")), (Some("clientSecret: hunter2"), None));
        assert!(!format!("{settings:?}").contains("hunter2"));
    }

    #[test]
    fn age_keys_and_webhook_secrets_are_picked_out_and_never_printed() {
        let settings = Settings::default()
            .with_age_keys(&string_map(&[("keys.txt", "# created\r\nAGE-SECRET-KEY-1hunter2\r\n")]))
            .with_webhook_secrets(&string_map(&[("webhook.a", "old"), ("webhook.b", "kept"), ("admin.password", "x")]))
            .with_webhook_secrets(&string_map(&[("webhook.a", "hunter2\n"), ("webhook.b", "")]));
        assert_eq!(settings.age_keys.for_project("any"), ["AGE-SECRET-KEY-1hunter2"]);
        assert_eq!(settings.webhook_secrets, string_map(&[("webhook.a", "hunter2"), ("webhook.b", "kept")]));
        assert!(!format!("{settings:?}").contains("hunter2"));
    }

    #[test]
    fn the_local_cluster_can_be_turned_off_and_a_doubtful_value_stops_syncs() {
        assert_eq!(Settings::of(&[("cluster.inClusterEnabled", "false")]).clusters, Clusters::new(&[], true));
        assert_eq!(Settings::of(&[("cluster.inClusterEnabled", "nope")]).unsafe_to_sync.len(), 1);
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]
        #[test]
        fn any_text_under_one_key_spoils_no_other(key in prop::sample::select(KEYS.to_vec()), text in "[ -~\n]{0,40}") {
            let settings = Settings::of(&[(key, &text), ("resource.customizations.health.Pod", "return {}")]);
            prop_assert!(settings.health_script("", "Pod").is_some());
            prop_assert!(settings.problems.iter().all(|problem| problem.contains(key)));
            prop_assert!(settings.unsafe_to_sync.iter().all(|problem| settings.problems.contains(problem)));
        }
    }

    #[test]
    fn only_keys_with_the_prefix_are_listed() {
        let settings = Settings::of(&[("plugin.b", "2"), ("plugins", "0"), ("plugin.a", "1")]);
        assert_eq!(
            settings.keys_with_prefix(PLUGIN_PREFIX).collect::<Vec<_>>(),
            [("plugin.a", "1"), ("plugin.b", "2")]
        );
    }
}
