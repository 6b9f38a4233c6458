//! The methods about projects, clusters and repositories.

use serde_json::{Value, json};

use super::call::{Call, Reply};
use super::status::{Code, Status};
use crate::api::AppProject;
use crate::base::repo_url;
use crate::service::{Catalog, ClusterEntry, Reachability, RepositoryEntry};
use crate::settings::KnownCluster;

fn list(items: impl IntoIterator<Item = Value>) -> Reply {
    Reply::list(json!({"metadata": {}}), Vec::from_iter(items))
}

pub async fn projects(call: Call) -> Result<Reply, Status> {
    Ok(list(Catalog::of(&call.api.service).projects(call.who()?).iter().map(|it| shown_project(it))))
}

pub async fn project(call: Call) -> Result<Reply, Status> {
    Ok(Reply::One(shown_project(&*named_project(&call).await?)))
}

/// The project, with what it inherits and what belongs to it.
pub async fn detailed_project(call: Call) -> Result<Reply, Status> {
    let (catalog, who, project) = (Catalog::of(&call.api.service), call.who()?, named_project(&call).await?);
    let name = call.text("name").unwrap_or_default();
    let global = catalog.global_projects(who, &project)?;
    let clusters = catalog.clusters(who, |it| it.project == name).await;
    let repositories = catalog.repositories(who, |it| it.project == name).await;
    Ok(Reply::One(without_empty(json!({
        "project": shown_project(&project),
        "globalProjects": Vec::from_iter(global.iter().map(|it| shown_project(it))),
        "clusters": Vec::from_iter(clusters.iter().map(shown_cluster)),
        "repositories": Vec::from_iter(repositories.iter().map(shown_repository)),
    }))))
}

async fn named_project(call: &Call) -> Result<std::sync::Arc<AppProject>, Status> {
    let name = call.text("name").ok_or_else(|| Status::new(Code::InvalidArgument, "the project's name is missing"))?;
    let found = Catalog::of(&call.api.service).project(call.who()?, name).await?;
    found.ok_or_else(|| Status::new(Code::NotFound, format!("there is no project {name}")))
}

pub async fn clusters(call: Call) -> Result<Reply, Status> {
    Ok(list(matching_clusters(&call).await?.iter().map(shown_cluster)))
}

pub async fn cluster(call: Call) -> Result<Reply, Status> {
    if cluster_query(&call) == (None, None) {
        return Err(Status::new(Code::InvalidArgument, "the cluster's server or name is missing"));
    }
    matching_clusters(&call).await?.first().map(|it| Reply::One(shown_cluster(it))).ok_or_else(Status::denied)
}

/// The server and the name that are asked for. An `id` stands for one of them.
fn cluster_query(call: &Call) -> (Option<&str>, Option<&str>) {
    let id = |part: &str| call.input["id"][part].as_str().or_else(|| call.text(&format!("id.{part}")));
    match (id("value").filter(|it| !it.is_empty()), id("type")) {
        (Some(name), Some("name" | "name_escaped")) => (None, Some(name)),
        (Some(server), _) => (Some(server), None),
        (None, _) => (call.text("server"), call.text("name")),
    }
}

async fn matching_clusters(call: &Call) -> Result<Vec<ClusterEntry>, Status> {
    let (server, name) = cluster_query(call);
    let wanted = move |it: &KnownCluster| {
        server.is_none_or(|server| it.server == server.trim_end_matches('/')) && name.is_none_or(|name| it.name == name)
    };
    Ok(Catalog::of(&call.api.service).clusters(call.who()?, wanted).await)
}

pub async fn repositories(call: Call) -> Result<Reply, Status> {
    Ok(list(Catalog::of(&call.api.service).repositories(call.who()?, |_| true).await.iter().map(shown_repository)))
}

/// A URL can hold a password, and kubectl's annotation repeats the URLs.
fn shown_project(project: &AppProject) -> Value {
    let mut project = project.clone();
    project.metadata.managed_fields = None;
    if let Some(annotations) = &mut project.metadata.annotations {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    }
    project.spec.source_repos.iter_mut().for_each(|url| *url = repo_url::redacted(url));
    let mut shown = json!(project);
    if let Some(fields) = shown.as_object_mut() {
        fields.retain(|name, value| !matches!(name.as_str(), "apiVersion" | "kind") && !value.is_null());
    }
    shown
}

fn shown_cluster(cluster: &ClusterEntry) -> Value {
    let state = connection_state(&cluster.reachability);
    let version = cluster.version.trim_start_matches('v');
    without_empty(json!({
        "server": cluster.server,
        "name": cluster.name,
        "project": cluster.project,
        "namespaces": cluster.namespaces,
        "clusterResources": cluster.cluster_resources,
        "labels": cluster.labels,
        // Older clients read these two here, and newer ones in `info`.
        "connectionState": state,
        "serverVersion": version,
        "info": without_empty(json!({
            "connectionState": state,
            "serverVersion": version,
            "applicationsCount": cluster.apps,
        })),
    }))
}

fn shown_repository(RepositoryEntry { repository, reachability }: &RepositoryEntry) -> Value {
    without_empty(json!({
        "repo": repository.url,
        "type": repository.kind,
        "name": repository.name,
        "project": repository.project,
        "insecure": repository.insecure,
        "enableOCI": repository.enable_oci,
        "connectionState": connection_state(reachability),
    }))
}

fn connection_state(reachability: &Reachability) -> Value {
    let (status, message) = match reachability {
        Reachability::Successful => ("Successful", ""),
        Reachability::Failed(why) => ("Failed", why.as_str()),
        Reachability::Unknown(why) => ("Unknown", *why),
    };
    json!({"status": status, "message": message})
}

/// Leaves out the fields that are null, false or empty, as Argo CD does.
pub fn without_empty(mut message: Value) -> Value {
    if let Some(fields) = message.as_object_mut() {
        fields.retain(|_, value| match value {
            Value::Null | Value::Bool(false) => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(fields) => !fields.is_empty(),
            _ => true,
        });
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::AppProjectSpec;

    #[test]
    fn a_project_shows_its_patterns_but_no_password() {
        let urls = ["*", "git@git.example:lab/*", "https://ann:hunter2@git.example/lab"];
        let spec = AppProjectSpec { source_repos: urls.map(String::from).into(), ..AppProjectSpec::default() };
        let shown = shown_project(&AppProject::new("lab", spec));
        assert_eq!(shown["spec"]["sourceRepos"].as_array().unwrap()[..2], urls[..2]);
        assert!(!shown.to_string().contains("hunter2") && shown.get("kind").is_none(), "{shown}");
    }
}
