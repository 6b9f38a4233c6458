//! Which objects count as orphans when no app manages them.

use super::Project;
use crate::api::OrphanPattern;
use crate::base::glob;
use crate::manifest::Key;

impl Project {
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
