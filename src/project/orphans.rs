//! Which objects count as orphans when no app manages them.

use crate::api::OrphanPattern;
use crate::base::glob;
use crate::manifest::Key;

/// Whether the object is never an orphan: Kubernetes makes it, or the project ignores it.
pub fn is_exempt(ignored: &[OrphanPattern], key: &Key) -> bool {
    is_made_by_kubernetes(key) || ignored.iter().any(|it| ignores(it, key))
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
    use serde_json::json;

    use super::*;
    use crate::project::sample::project;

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
