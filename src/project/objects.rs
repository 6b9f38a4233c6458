//! Which objects a project's apps may hold, and which count as orphans when no app manages them.

use super::Project;
use crate::api::{KindPattern, OrphanPattern, ResourcePattern};
use crate::base::glob;
use crate::manifest::Key;

impl Project {
    /// Whether the object is whitelisted and not blacklisted. A key with no namespace counts as cluster-scoped.
    pub fn permits_kind(&self, key: &Key) -> bool {
        let spec = &self.spec;
        let covers = |group: &str, kind: &str| matches(group, key.group()) && matches(kind, key.kind());
        if key.namespace().is_empty() {
            let is_named = |name: &str| name.is_empty() || matches(name, key.name());
            let lists =
                |list: &[ResourcePattern]| list.iter().any(|it| covers(&it.group, &it.kind) && is_named(&it.name));
            return lists(&spec.cluster_resource_whitelist) && !lists(&spec.cluster_resource_blacklist);
        }
        let lists = |list: &[KindPattern]| list.iter().any(|it| covers(&it.group, &it.kind));
        spec.namespace_resource_whitelist.as_deref().is_none_or(lists) && !lists(&spec.namespace_resource_blacklist)
    }

    /// Whether the project wants a condition that counts orphans.
    pub fn warns_of_orphans(&self) -> bool {
        self.spec.orphaned_resources.as_ref().is_some_and(|orphans| orphans.warn)
    }

    /// Whether the project looks for orphans, and this object is one if no app manages it.
    pub fn may_be_orphan(&self, key: &Key) -> bool {
        let Some(orphans) = &self.spec.orphaned_resources else { return false };
        self.permits_kind(key) && !is_made_by_kubernetes(key) && !orphans.ignore.iter().any(|it| ignores(it, key))
    }
}

/// Whitelists and blacklists hold shell patterns, in which braces offer no choice.
fn matches(pattern: &str, text: &str) -> bool {
    if pattern.contains('{') { pattern == text } else { glob::matches(pattern, text) }
}

fn is_made_by_kubernetes(key: &Key) -> bool {
    matches!(
        (key.group(), key.kind(), key.namespace(), key.name()),
        ("", "ServiceAccount", _, "default")
            | ("", "ConfigMap", _, "kube-root-ca.crt")
            | ("", "Service", "default", "kubernetes")
    )
}

/// An empty kind or name means any, while an empty group means the core group.
fn ignores(pattern: &OrphanPattern, key: &Key) -> bool {
    let is_any_or = |pattern: &str, text: &str| pattern.is_empty() || glob::matches(pattern, text);
    glob::matches(&pattern.group, key.group())
        && is_any_or(&pattern.kind, key.kind())
        && is_any_or(&pattern.name, key.name())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::project::sample::{cluster, project};

    #[test]
    fn namespaced_kinds_are_permitted_until_a_list_says_otherwise() {
        for (spec, permitted) in [
            (json!({}), true),
            (json!({"namespaceResourceWhitelist": []}), false),
            (json!({"namespaceResourceWhitelist": [{"group": "", "kind": "Se*"}]}), true),
            (json!({"namespaceResourceWhitelist": [{"group": "", "kind": "{Secret,Pod}"}]}), false),
            (json!({"namespaceResourceBlacklist": [{"group": "apps", "kind": "*"}]}), true),
            (json!({"namespaceResourceBlacklist": [{"group": "*", "kind": "Secret"}]}), false),
        ] {
            assert_eq!(project(spec.clone()).permits_kind(&Key::new("", "Secret", "web", "a")), permitted, "{spec}");
        }
    }

    #[test]
    fn cluster_scoped_kinds_must_be_listed_and_may_be_limited_by_name() {
        let role = Key::new("rbac.authorization.k8s.io", "ClusterRole", "", "web-reader");
        for (whitelist, permitted) in [
            (json!([]), false),
            (json!([{"group": "", "kind": "*"}]), false),
            (json!([{"group": "*.k8s.io", "kind": "Cluster*"}]), true),
            (json!([{"group": "*", "kind": "*", "name": "web-*"}]), true),
            (json!([{"group": "*", "kind": "*", "name": "*-writer"}]), false),
        ] {
            let project = project(json!({"clusterResourceWhitelist": whitelist}));
            assert_eq!(project.check_object(&role, &cluster()).is_ok(), permitted, "{whitelist}");
        }
    }

    #[test]
    fn an_object_is_refused_for_its_kind_or_its_own_namespace() {
        let project = project(json!({
            "destinations": [{"server": "*", "namespace": "web"}],
            "namespaceResourceBlacklist": [{"group": "batch", "kind": "Job"}],
        }));
        let check = |kind, namespace| project.check_object(&Key::new("batch", kind, namespace, "a"), &cluster());
        assert_eq!(check("CronJob", "web"), Ok(()));
        assert_eq!(check("Job", "web").unwrap_err().to_string(), "resource batch:Job is not permitted in project team");
        assert_eq!(check("CronJob", "db").unwrap_err().to_string(), "namespace db is not permitted in project 'team'");
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]
        #[test]
        fn a_blacklist_beats_any_whitelist(group in "[a-z.]{0,8}", kind in "[A-Z][a-z]{0,8}", namespace in "a?") {
            let (all, this) = (json!([{"group": "*", "kind": "*"}]), json!([{"group": group, "kind": kind}]));
            let project = project(json!({
                "clusterResourceWhitelist": all, "namespaceResourceWhitelist": all,
                "clusterResourceBlacklist": this, "namespaceResourceBlacklist": this,
            }));
            prop_assert!(!project.permits_kind(&Key::new(&group, &kind, &namespace, "a")));
            prop_assert!(project.permits_kind(&Key::new(&group, "other", &namespace, "a")));
        }
    }

    #[test]
    fn looking_for_orphans_and_warning_of_them_are_both_opt_in() {
        for (orphans, looks, warns) in
            [(json!(null), false, false), (json!({}), true, false), (json!({"warn": true}), true, true)]
        {
            let project = project(json!({"orphanedResources": orphans}));
            assert_eq!(project.may_be_orphan(&Key::new("", "Secret", "web", "a")), looks, "{orphans}");
            assert_eq!(project.warns_of_orphans(), warns, "{orphans}");
        }
    }

    #[test]
    fn built_in_ignored_and_forbidden_objects_are_no_orphans() {
        let project = project(json!({
            "orphanedResources": {"ignore": [{"name": "cache-*"}]},
            "namespaceResourceBlacklist": [{"group": "", "kind": "Secret"}],
        }));
        for (group, kind, name, orphan) in [
            ("", "ServiceAccount", "default", false),
            ("", "ConfigMap", "kube-root-ca.crt", false),
            ("", "ConfigMap", "cache-1", false),
            ("", "Secret", "a", false),
            ("", "Service", "kubernetes", true),
            ("apps", "Deployment", "cache-1", true),
        ] {
            assert_eq!(project.may_be_orphan(&Key::new(group, kind, "web", name)), orphan, "{kind} {name}");
        }
    }
}
