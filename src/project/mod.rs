//! What an AppProject permits, and when.

mod accounts;
mod destinations;
mod objects;
mod sources;
mod windows;

pub use destinations::is_listed;
pub use windows::{SyncKind, WindowState};

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;

use crate::api::{AppProject, AppProjectSpec, Application, Destination, Source};
use crate::base::Time;
use crate::manifest::Key;
use crate::settings::Settings;

/// A destination's cluster by both of its names, whichever the app used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClusterId {
    /// The URL of its API server.
    pub server: String,
    /// Empty if it has none.
    pub name: String,
}

/// What a project does not permit, or what is broken in the entry that would permit it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(String);

const FOREIGN_CLUSTER: &str =
    ": it sets permitOnlyProjectScopedClusters, and the cluster has no Secret that names the project";

/// An AppProject together with what it inherits.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    name: String,
    spec: AppProjectSpec,
    /// The clusters whose Secret names this project.
    own_servers: Vec<String>,
}

impl Project {
    /// Adds the repositories and clusters whose Secrets name the project, and the rules of the global projects that
    /// select it. `find` looks those up; one that does not exist adds nothing.
    pub fn effective(
        project: &AppProject,
        find: impl Fn(&str) -> Option<Arc<AppProject>>,
        settings: &Settings,
    ) -> Self {
        let name = project.name_any();
        let mut spec = project.spec.clone();
        spec.source_repos.extend(settings.repositories.urls_of_project(&name).map(str::to_owned));
        let mut own_servers = Vec::new();
        for cluster in settings.clusters.declared().iter().filter(|cluster| cluster.project == name) {
            let at = |namespace| Destination { server: cluster.server.clone(), name: String::new(), namespace };
            let namespaces = if cluster.namespaces.is_empty() { vec!["*".into()] } else { cluster.namespaces.clone() };
            spec.destinations.extend(namespaces.into_iter().map(at));
            own_servers.push(cluster.server.clone());
        }
        let globals = settings.global_projects.iter();
        let selecting = globals.filter(|global| global.name != name && global.selects(project.labels()));
        for global in selecting.filter_map(|global| find(&global.name)) {
            inherit(&mut spec, &global.spec);
        }
        Self { name, spec, own_servers }
    }

    /// Whether the app may use this project from the namespace that it is in.
    pub fn check_user(&self, app: &Application, control_namespace: &str) -> Result<(), Refusal> {
        let (name, namespace, project) = (app.name(), app.namespace(), &self.name);
        if namespace == control_namespace || is_listed(&self.spec.source_namespaces, namespace) {
            return Ok(());
        }
        let app = format!("application '{name}' in namespace '{namespace}'");
        Err(Refusal(format!("{app} is not permitted to use project '{project}'")))
    }

    /// Whether an app may have this destination.
    pub fn check_destination(&self, cluster: &ClusterId, namespace: &str) -> Result<(), Refusal> {
        let is_foreign_cluster =
            self.spec.permit_only_project_scoped_clusters && !self.own_servers.contains(&cluster.server);
        if !is_foreign_cluster && destinations::permit(&self.spec.destinations, cluster, namespace) {
            return Ok(());
        }
        let (server, project) = (&cluster.server, &self.name);
        let why = if is_foreign_cluster { FOREIGN_CLUSTER } else { "" };
        Err(Refusal(format!(
            "application destination server '{server}' and namespace '{namespace}' do not match any of the allowed \
             destinations in project '{project}'{why}"
        )))
    }

    /// Whether the object's kind and its own namespace are both permitted.
    pub fn check_object(&self, key: &Key, cluster: &ClusterId) -> Result<(), Refusal> {
        let (namespace, project) = (key.namespace(), &self.name);
        if !self.permits_kind(key) {
            let (group, kind) = (key.group(), key.kind());
            return Err(Refusal(format!("resource {group}:{kind} is not permitted in project {project}")));
        }
        if !namespace.is_empty() && self.check_destination(cluster, namespace).is_err() {
            return Err(Refusal(format!("namespace {namespace} is not permitted in project '{project}'")));
        }
        Ok(())
    }

    /// One message for each repository that may not be used. That includes one whose commits the project wants
    /// signed, since Skiff verifies no signatures.
    pub fn check_sources(&self, all: &[Source]) -> Vec<String> {
        let refusals: BTreeSet<_> = all.iter().filter_map(|it| sources::refusal(&self.name, &self.spec, it)).collect();
        refusals.into_iter().collect()
    }

    /// Whether `sourceRepos` lets apps use this address.
    pub fn permits_repository(&self, url: &str) -> bool {
        sources::permit(&self.spec.source_repos, url)
    }

    /// Whether the app's windows let this sync pass. One that cannot be read blocks every sync of its apps.
    pub fn window(&self, app: &Application, cluster: &ClusterId, kind: SyncKind, now: Time) -> WindowState {
        windows::state(self, app, cluster, kind, now)
    }
}

fn inherit(spec: &mut AppProjectSpec, global: &AppProjectSpec) {
    spec.source_repos.extend_from_slice(&global.source_repos);
    spec.destinations.extend_from_slice(&global.destinations);
    spec.cluster_resource_whitelist.extend_from_slice(&global.cluster_resource_whitelist);
    spec.cluster_resource_blacklist.extend_from_slice(&global.cluster_resource_blacklist);
    spec.namespace_resource_blacklist.extend_from_slice(&global.namespace_resource_blacklist);
    spec.sync_windows.extend_from_slice(&global.sync_windows);
    spec.destination_service_accounts.extend_from_slice(&global.destination_service_accounts);
    // An absent whitelist permits every kind, until it inherits an entry.
    for pattern in global.namespace_resource_whitelist.iter().flatten() {
        spec.namespace_resource_whitelist.get_or_insert_default().push(pattern.clone());
    }
}

/// Projects for unit tests.
#[cfg(test)]
pub(crate) mod sample {
    use serde_json::Value;

    use super::*;

    /// An AppProject with this spec.
    pub fn declared(name: &str, spec: Value) -> AppProject {
        AppProject::new(name, serde_json::from_value(spec).unwrap())
    }

    /// The project `team`, which inherits nothing.
    pub fn project(spec: Value) -> Project {
        Project::effective(&declared("team", spec), |_| None, &Settings::default())
    }

    /// The cluster `prod`.
    pub fn cluster() -> ClusterId {
        ClusterId { server: "https://prod.example".into(), name: "prod".into() }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::{Value, json};

    use super::sample::{cluster, declared};
    use super::*;
    use crate::settings::LabelledSecret;

    fn under_global(global: Value, tier: &str) -> Project {
        let entry = "- {projectName: common, labelSelector: {matchLabels: {tier: prod}}}\n- projectName: absent";
        let global = Arc::new(declared("common", global));
        let mut project = declared("team", json!({}));
        project.labels_mut().insert("tier".into(), tier.into());
        let find = |name: &str| (name == "common").then(|| global.clone());
        Project::effective(&project, find, &Settings::of(&[("globalProjects", entry)]))
    }

    fn with_secret(secret_type: &str, data: &[(&str, &str)], spec: Value) -> Project {
        let settings = Settings::new(&BTreeMap::new(), &[LabelledSecret::of("scoped", secret_type, data)]);
        Project::effective(&declared("team", spec), |_| None, &settings)
    }

    #[test]
    fn only_a_selected_project_inherits_and_it_inherits_every_list() {
        let kinds = json!([{"group": "", "kind": "Secret"}]);
        let global = json!({
            "sourceRepos": ["*"],
            "destinations": [{"server": "*"}],
            "clusterResourceWhitelist": kinds,
            "clusterResourceBlacklist": kinds,
            "namespaceResourceWhitelist": kinds,
            "namespaceResourceBlacklist": kinds,
            "syncWindows": [{"kind": "deny"}],
            "destinationServiceAccounts": [{"server": "*", "defaultServiceAccount": "deployer"}],
        });
        assert_eq!(under_global(global.clone(), "test").spec, AppProjectSpec::default());
        assert_eq!(under_global(global.clone(), "prod").spec, declared("team", global).spec);
    }

    #[test]
    fn an_inherited_whitelist_restricts_only_if_it_has_entries() {
        let permits = |kinds: Value| {
            let project = under_global(json!({"namespaceResourceWhitelist": kinds}), "prod");
            project.permits_kind(&Key::new("", "Secret", "web", "a"))
        };
        assert!(permits(json!([])) && !permits(json!([{"group": "apps", "kind": "*"}])));
    }

    #[test]
    fn a_repository_secret_extends_only_the_project_that_it_names() {
        let url = "https://git.example/a";
        let repos =
            |project| with_secret("repository", &[("url", url), ("project", project)], json!({})).spec.source_repos;
        assert_eq!(repos("team"), [url]);
        assert!(repos("other").is_empty());
    }

    #[test]
    fn a_cluster_secret_permits_its_namespaces_or_else_all() {
        for (namespaces, permitted) in [("", true), ("db,web", true), ("db", false)] {
            let data = [("server", "https://prod.example"), ("project", "team"), ("namespaces", namespaces)];
            let project = with_secret("cluster", &data, json!({}));
            assert_eq!(project.check_destination(&cluster(), "web").is_ok(), permitted, "{namespaces}");
        }
    }

    #[test]
    fn a_project_can_be_limited_to_its_own_clusters() {
        let spec =
            json!({"permitOnlyProjectScopedClusters": true, "destinations": [{"server": "*", "namespace": "*"}]});
        let check = |owner| {
            let data = [("server", "https://prod.example"), ("project", owner)];
            with_secret("cluster", &data, spec.clone()).check_destination(&cluster(), "web")
        };
        assert_eq!(check("team"), Ok(()));
        assert!(check("other").unwrap_err().to_string().contains("permitOnlyProjectScopedClusters"));
    }
}
