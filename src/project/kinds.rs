//! Which objects a project's apps may hold.

use crate::api::{AppProjectSpec, KindPattern, ResourcePattern};
use crate::base::glob;
use crate::manifest::Key;

/// Whether the object is whitelisted and not blacklisted. A key with no namespace counts as cluster-scoped.
pub fn permit(spec: &AppProjectSpec, key: &Key) -> bool {
    let covers = |group: &str, kind: &str| matches(group, key.group()) && matches(kind, key.kind());
    if key.namespace().is_empty() {
        let is_named = |name: &str| name.is_empty() || matches(name, key.name());
        let lists = |list: &[ResourcePattern]| list.iter().any(|it| covers(&it.group, &it.kind) && is_named(&it.name));
        return lists(&spec.cluster_resource_whitelist) && !lists(&spec.cluster_resource_blacklist);
    }
    let lists = |list: &[KindPattern]| list.iter().any(|it| covers(&it.group, &it.kind));
    spec.namespace_resource_whitelist.as_deref().is_none_or(lists) && !lists(&spec.namespace_resource_blacklist)
}

/// These lists hold shell patterns, in which braces offer no choice.
fn matches(pattern: &str, text: &str) -> bool {
    if pattern.contains('{') { pattern == text } else { glob::matches(pattern, text) }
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
}
