//! Where a project's apps may deploy to.

use super::{ClusterId, Project};
use crate::api::Destination;
use crate::base::glob;

#[derive(PartialEq)]
enum Verdict {
    Allows,
    Vetoes,
    Silent,
}

impl Project {
    /// Whether an app may have this destination.
    pub fn check_destination(&self, cluster: &ClusterId, namespace: &str) -> Result<(), String> {
        if self.permits_destination(cluster, namespace) {
            return Ok(());
        }
        let (server, project) = (&cluster.server, &self.name);
        let hint = if self.permits_cluster(cluster) {
            ""
        } else {
            ": it sets permitOnlyProjectScopedClusters, and the cluster has no Secret that names the project"
        };
        Err(format!(
            "application destination server '{server}' and namespace '{namespace}' do not match any of the allowed \
             destinations in project '{project}'{hint}"
        ))
    }

    pub(super) fn permits_destination(&self, cluster: &ClusterId, namespace: &str) -> bool {
        let any =
            |wanted: Verdict| self.spec.destinations.iter().any(|entry| judge(entry, cluster, namespace) == wanted);
        any(Verdict::Allows) && !any(Verdict::Vetoes) && self.permits_cluster(cluster)
    }

    fn permits_cluster(&self, cluster: &ClusterId) -> bool {
        !self.spec.permit_only_project_scoped_clusters || self.own_servers.contains(&cluster.server)
    }
}

/// The three vetoes are lopsided, as in Argo CD, so that a project permits the same under both.
fn judge(entry: &Destination, cluster: &ClusterId, namespace: &str) -> Verdict {
    let name_holds = !cluster.name.is_empty() && holds(&entry.name, &cluster.name);
    let server_holds = holds(&entry.server, &cluster.server);
    let namespace_holds = holds(&entry.namespace, namespace);
    let name_vetoes = entry.name.starts_with('!') && !name_holds;
    let server_vetoes = entry.server.starts_with('!') && !server_holds && namespace_holds;
    let namespace_vetoes = entry.namespace.starts_with('!') && !namespace_holds && server_holds;
    if (server_holds || name_holds) && namespace_holds {
        Verdict::Allows
    } else if name_vetoes || server_vetoes || namespace_vetoes {
        Verdict::Vetoes
    } else {
        Verdict::Silent
    }
}

fn holds(pattern: &str, text: &str) -> bool {
    match pattern.strip_prefix('!') {
        Some(forbidden) => !glob::matches(forbidden, text),
        None => glob::matches(pattern, text),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
            project(json!({})).check_destination(&cluster(), "web").unwrap_err(),
            "application destination server 'https://prod.example' and namespace 'web' do not match any of the \
             allowed destinations in project 'team'"
        );
    }
}
