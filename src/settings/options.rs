//! The keys that hold one choice each.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::reader::{KeyError, Reader, boolean, from_yaml, not_among, one_of};
use crate::base::duration;

const DEFAULT_LABEL_KEY: &str = "app.kubernetes.io/instance";
const DEFAULT_POLL_INTERVAL: Duration = Duration::from_secs(15);
const MIN_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// How objects are marked as an app's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tracking {
    pub method: TrackingMethod,
    /// The label that holds the app's instance name.
    pub label_key: String,
    /// Tells apart installations that share a cluster. Empty if there is none.
    pub installation_id: String,
}

/// Which marks are written and read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum TrackingMethod {
    /// The tracking id alone.
    #[default]
    Annotation,
    /// The instance label alone.
    Label,
    /// Both are written, and only the tracking id is read.
    AnnotationAndLabel,
}

impl Default for Tracking {
    fn default() -> Self {
        Self { method: TrackingMethod::default(), label_key: DEFAULT_LABEL_KEY.into(), installation_id: String::new() }
    }
}

impl Tracking {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let methods = [
            ("annotation", TrackingMethod::Annotation),
            ("label", TrackingMethod::Label),
            ("annotation+label", TrackingMethod::AnnotationAndLabel),
        ];
        let method = reader.parsed("application.resourceTrackingMethod", |text| one_of(text.trim(), &methods));
        Self {
            method: method.unwrap_or_default(),
            label_key: reader.text("application.instanceLabelKey").map_or(DEFAULT_LABEL_KEY, str::trim).to_owned(),
            installation_id: reader.text("installationID").unwrap_or_default().to_owned(),
        }
    }
}

/// How often repositories are asked for news. `None` is never.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PollInterval(pub Option<Duration>);

impl Default for PollInterval {
    fn default() -> Self {
        Self(Some(DEFAULT_POLL_INTERVAL))
    }
}

impl PollInterval {
    pub(super) fn read(reader: &mut Reader) -> Self {
        reader.parsed("timeout.reconciliation", |text| Self::parse(text.trim())).unwrap_or_default()
    }

    fn parse(text: &str) -> Result<Self, KeyError> {
        let length = match duration::parse(text) {
            Ok(length) if !text.starts_with('-') => length,
            _ => return Err(KeyError::NotInterval(text.into())),
        };
        Ok(Self((!length.is_zero()).then(|| length.max(MIN_POLL_INTERVAL))))
    }
}

/// What every comparison leaves out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CompareOptions {
    /// The rules of a ClusterRole that has an `aggregationRule`.
    pub ignore_aggregated_roles: bool,
    pub ignore_status: IgnoreStatus,
}

/// The kinds whose `status` is left out of a comparison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum IgnoreStatus {
    #[default]
    All,
    Crd,
    None,
}

impl CompareOptions {
    const KEY: &str = "resource.compareoptions";
    const AGGREGATED_ROLES: &str = "ignoreAggregatedRoles";
    const STATUS: &str = "ignoreResourceStatusField";
    const ON_UPDATES: &str = "ignoreDifferencesOnResourceUpdates";

    pub(super) fn read(reader: &mut Reader) -> Self {
        let shape = "a map such as `ignoreAggregatedRoles: true`";
        let written = reader.parsed(Self::KEY, |text| from_yaml::<BTreeMap<String, Value>>(text, shape));
        let mut options = Self::default();
        for (name, value) in written.unwrap_or_default() {
            let word = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            if let Err(complaint) = options.set(&name, &word) {
                reader.complain(Self::KEY, format!("{name}: {complaint}"));
            }
        }
        options
    }

    fn set(&mut self, name: &str, word: &str) -> Result<(), KeyError> {
        let statuses = [("all", IgnoreStatus::All), ("crd", IgnoreStatus::Crd), ("none", IgnoreStatus::None)];
        match name {
            Self::AGGREGATED_ROLES => self.ignore_aggregated_roles = boolean(word)?,
            // YAML reads a bare `off` as false.
            Self::STATUS if matches!(word, "off" | "false") => self.ignore_status = IgnoreStatus::None,
            Self::STATUS => self.ignore_status = one_of(word, &statuses)?,
            // Tunes when Argo CD compares, and changes no verdict.
            Self::ON_UPDATES => {}
            _ => return Err(not_among(name, &[Self::AGGREGATED_ROLES, Self::STATUS, Self::ON_UPDATES])),
        }
        Ok(())
    }
}

/// Whether syncs act as a project's service account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Impersonation {
    /// Skiff acts as itself.
    #[default]
    Off,
    /// Skiff acts as itself where the project names no account.
    Optional,
    /// A sync fails where the project names no account.
    Enforced,
}

impl Impersonation {
    pub(super) fn read(reader: &mut Reader) -> Self {
        const ENABLED: &str = "application.sync.impersonation.enabled";
        const ENFORCED: &str = "application.sync.impersonation.enforced";
        // A value that cannot be read counts as the stricter choice.
        let enabled = reader.critical(ENABLED, boolean).unwrap_or_else(|| reader.text(ENABLED).is_some());
        match (enabled, reader.parsed(ENFORCED, boolean)) {
            (false, _) => Self::Off,
            (true, Some(false)) => Self::Optional,
            (true, _) => Self::Enforced,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Settings;

    #[test]
    fn tracking_is_read_from_three_keys() {
        let settings = Settings::of(&[
            ("application.resourceTrackingMethod", "annotation+label\n"),
            ("application.instanceLabelKey", "example.com/app"),
            ("installationID", "blue"),
        ]);
        let Tracking { method, label_key, installation_id } = settings.tracking;
        assert_eq!(method, TrackingMethod::AnnotationAndLabel);
        assert_eq!([label_key, installation_id], ["example.com/app", "blue"]);
    }

    #[test]
    fn an_unknown_tracking_method_is_named_with_its_fix() {
        let settings = Settings::of(&[("application.resourceTrackingMethod", "labels")]);
        assert_eq!(settings.tracking.method, TrackingMethod::Annotation);
        assert!(settings.problems[0].ends_with("did you mean label?"), "{:?}", settings.problems);
    }

    #[test]
    fn zero_stops_polling_and_a_bad_interval_means_the_default() {
        let cases = [("2m", Some(120), 0), ("0s", None, 0), ("0", None, 0), ("1ms", Some(1), 0)];
        for (text, seconds, problems) in cases.into_iter().chain([("soon", Some(15), 1), ("-1s", Some(15), 1)]) {
            let settings = Settings::of(&[("timeout.reconciliation", text)]);
            assert_eq!(settings.poll_interval, PollInterval(seconds.map(Duration::from_secs)), "{text}");
            assert_eq!(settings.problems.len(), problems, "{text}");
        }
    }

    #[test]
    fn a_bad_compare_option_leaves_the_others_in_force() {
        for (word, status, problems) in [
            ("crd", IgnoreStatus::Crd, 0),
            ("none", IgnoreStatus::None, 0),
            ("off", IgnoreStatus::None, 0),
            ("some", IgnoreStatus::All, 1),
        ] {
            let text = format!("ignoreAggregatedRoles: true\nignoreResourceStatusField: {word}");
            let settings = Settings::of(&[("resource.compareoptions", &text)]);
            assert_eq!(settings.compare, CompareOptions { ignore_aggregated_roles: true, ignore_status: status });
            assert_eq!(settings.problems.len(), problems, "{word}");
        }
    }

    #[test]
    fn impersonation_in_doubt_is_enforced() {
        for (enabled, enforced, expected, stops_syncs) in [
            ("", "true", Impersonation::Off, false),
            ("false", "", Impersonation::Off, false),
            ("true", "", Impersonation::Enforced, false),
            ("true", "false", Impersonation::Optional, false),
            ("true", "maybe", Impersonation::Enforced, false),
            ("yes", "", Impersonation::Enforced, true),
        ] {
            let settings = Settings::of(&[
                ("application.sync.impersonation.enabled", enabled),
                ("application.sync.impersonation.enforced", enforced),
            ]);
            assert_eq!(settings.impersonation, expected, "{enabled} {enforced}");
            assert_eq!(!settings.unsafe_to_sync.is_empty(), stops_syncs, "{enabled} {enforced}");
        }
    }
}
