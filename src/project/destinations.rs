//! Where a project's apps may deploy to, and which namespaces may hold the apps themselves.

use regex::Regex;

use super::ClusterId;
use crate::api::Destination;
use crate::base::glob;

/// Whether one of a project's `destinations` allows this namespace of this cluster, and none vetoes it.
///
/// A `!name` vetoes by itself, a `!server` only in its namespaces, and a `!namespace` only on its servers. That is
/// uneven, but it is what Argo CD does, and a project must permit the same under both.
pub fn permit(entries: &[Destination], cluster: &ClusterId, namespace: &str) -> bool {
    let mut permitted = false;
    for entry in entries {
        let name_holds = !cluster.name.is_empty() && holds(&entry.name, &cluster.name);
        let server_holds = holds(&entry.server, &cluster.server);
        let namespace_holds = holds(&entry.namespace, namespace);
        let name_vetoes = entry.name.starts_with('!') && !name_holds;
        let server_vetoes = entry.server.starts_with('!') && !server_holds && namespace_holds;
        let namespace_vetoes = entry.namespace.starts_with('!') && !namespace_holds && server_holds;
        if (server_holds || name_holds) && namespace_holds {
            permitted = true;
        } else if name_vetoes || server_vetoes || namespace_vetoes {
            return false;
        }
    }
    permitted
}

fn holds(pattern: &str, text: &str) -> bool {
    match pattern.strip_prefix('!') {
        Some(forbidden) => !glob::matches(forbidden, text),
        None => glob::matches(pattern, text),
    }
}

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
    use crate::project::sample::{cluster, project};

    #[test]
    fn one_entry_must_allow_and_none_may_veto() {
        let all = json!({"server": "*", "namespace": "*"});
        for (entries, permitted) in [
            (json!([{"server": "https://prod.example", "namespace": "w*"}]), true),
            (json!([{"name": "prod", "namespace": "web"}]), true),
            (json!([{"server": "*", "namespace": "!kube-*"}]), true),
            (json!([{"server": "*", "namespace": "db"}, {"name": "test", "namespace": "web"}]), false),
            (json!([all, {"server": "*", "namespace": "!web"}]), false),
            (json!([all, {"server": "!https://prod.*", "namespace": "web"}]), false),
            (json!([all, {"server": "!https://prod.*", "namespace": "db"}]), true),
            (json!([all, {"name": "!prod", "namespace": "db"}]), false),
            (json!([all, {"name": "prod", "namespace": "!web"}]), true),
            (json!([]), false),
        ] {
            let verdict = project(json!({"destinations": entries})).check_destination(&cluster(), "web");
            assert_eq!(verdict.is_ok(), permitted, "{entries}");
        }
    }

    #[test]
    fn a_refusal_names_server_namespace_and_project() {
        assert_eq!(
            project(json!({})).check_destination(&cluster(), "web").unwrap_err().to_string(),
            "application destination server 'https://prod.example' and namespace 'web' do not match any of the \
             allowed destinations in project 'team'"
        );
    }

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
