//! The kinds that Skiff leaves alone.

use serde::Deserialize;

use super::Settings;
use super::reader::{Reader, from_yaml};
use crate::base::glob;

/// `resource.exclusions` and `resource.inclusions`: the kinds that Skiff may see on each cluster.
#[derive(Clone, PartialEq)]
pub(super) struct ResourceFilter {
    exclusions: Vec<Entry>,
    inclusions: Vec<Entry>,
}

/// An empty list matches everything, so a misspelt field must not pass for an absent one.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    api_groups: Vec<String>,
    kinds: Vec<String>,
    clusters: Vec<String>,
}

impl ResourceFilter {
    pub fn read(reader: &mut Reader) -> Self {
        let parse = |text: &str| from_yaml::<Vec<Entry>>(text, "a list of entries with apiGroups, kinds and clusters");
        Self {
            exclusions: reader.critical("resource.exclusions", parse).unwrap_or_default(),
            inclusions: reader.critical("resource.inclusions", parse).unwrap_or_default(),
        }
    }
}

impl Settings {
    /// Whether this kind is never watched, applied or pruned on that cluster.
    pub fn is_excluded(&self, group: &str, kind: &str, server: &str) -> bool {
        let lists = |entry: &Entry| entry.covers_kind(group, kind) && entry.covers_cluster(server);
        let only_included = self.filter.inclusions.iter().any(|entry| entry.covers_cluster(server));
        is_always_excluded(group, kind)
            || self.filter.exclusions.iter().any(lists)
            || (only_included && !self.filter.inclusions.iter().any(lists))
    }
}

fn is_always_excluded(group: &str, kind: &str) -> bool {
    matches!((group, kind), ("events.k8s.io" | "metrics.k8s.io", _) | ("", "Event") | ("coordination.k8s.io", "Lease"))
}

impl Entry {
    fn covers_kind(&self, group: &str, kind: &str) -> bool {
        let kind_is_listed = self.kinds.is_empty() || self.kinds.iter().any(|listed| listed == "*" || listed == kind);
        kind_is_listed && is_empty_or_matches(&self.api_groups, group)
    }

    fn covers_cluster(&self, server: &str) -> bool {
        is_empty_or_matches(&self.clusters, server)
    }
}

fn is_empty_or_matches(patterns: &[String], text: &str) -> bool {
    patterns.is_empty() || patterns.iter().any(|pattern| glob::matches(pattern, text))
}

#[cfg(test)]
mod tests {
    use crate::settings::Settings;

    #[test]
    fn only_events_metrics_and_leases_are_excluded_unasked() {
        let excluded = |group, kind| Settings::default().is_excluded(group, kind, "here");
        assert!(excluded("", "Event") && excluded("metrics.k8s.io", "PodMetrics"));
        assert!(excluded("coordination.k8s.io", "Lease"));
        assert!(!excluded("", "Endpoints") && !excluded("example.com", "Lease"));
    }

    #[test]
    fn groups_and_clusters_are_globs_and_kinds_are_exact() {
        let text = "- {apiGroups: ['*.io'], kinds: [Widget, 'Gad*'], clusters: ['https://prod*']}";
        let settings = Settings::of(&[("resource.exclusions", text)]);
        assert!(settings.is_excluded("a.b.io", "Widget", "https://prod.example"));
        assert!(!settings.is_excluded("a.b.io", "Gadget", "https://prod.example"));
        assert!(!settings.is_excluded("a.b.io", "Widget", "https://test.example"));
        assert!(!settings.is_excluded("", "Widget", "https://prod.example"));
    }

    #[test]
    fn an_inclusion_shuts_out_the_rest_on_its_clusters_and_an_exclusion_beats_it() {
        let settings = Settings::of(&[
            ("resource.inclusions", "- {apiGroups: [''], clusters: [prod]}"),
            ("resource.exclusions", "- kinds: [Secret]"),
        ]);
        assert!(!settings.is_excluded("", "Service", "prod") && !settings.is_excluded("apps", "Deployment", "test"));
        assert!(settings.is_excluded("apps", "Deployment", "prod") && settings.is_excluded("", "Secret", "prod"));
    }

    #[test]
    fn an_unreadable_list_stops_syncs() {
        for key in ["resource.exclusions", "resource.inclusions"] {
            for text in ["- kinds: [Secret", "kinds: [Secret]", "- kinds: Secret", "- kind: [Secret]"] {
                let settings = Settings::of(&[(key, text)]);
                assert_eq!(settings.unsafe_to_sync.len(), 1, "{text}");
                assert_eq!(settings.problems, settings.unsafe_to_sync);
            }
        }
    }
}
