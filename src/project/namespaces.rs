//! Which namespaces, apart from Skiff's own, may hold Applications.

use regex::Regex;

use crate::base::glob;

/// Whether any of these globs, or regular expressions between slashes, matches. A malformed one matches nothing.
pub fn is_listed(patterns: &[String], namespace: &str) -> bool {
    patterns.iter().map(|it| it.trim()).any(|pattern| {
        match pattern.strip_prefix('/').and_then(|it| it.strip_suffix('/')) {
            Some(expression) => Regex::new(expression).is_ok_and(|it| it.is_match(namespace)),
            None => glob::matches(pattern, namespace),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::api::Application;

    #[test]
    fn an_app_from_elsewhere_needs_a_matching_source_namespace() {
        let project = crate::project::sample::project(json!({"sourceNamespaces": ["team-*", "/^x[0-9]+$/", "/(/"]}));
        for (namespace, permitted) in [("argocd", true), ("team-a", true), ("x12", true), ("x1y", false), ("(", false)]
        {
            let mut app = Application::default();
            app.metadata.namespace = Some(namespace.into());
            assert_eq!(project.check_user(&app, "argocd").is_ok(), permitted, "{namespace}");
        }
    }
}
