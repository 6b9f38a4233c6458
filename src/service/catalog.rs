//! The projects, clusters and repositories that a person may see. No answer holds a credential.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::ResourceExt;
use tokio::time::{Instant, timeout, timeout_at};

use super::{Principal, Result, Right, Service, Verb};
use crate::api::{AppProject, Source, StringMap};
use crate::base::repo_url;
use crate::engine::Engine;
use crate::settings::{KnownCluster, KnownRepository};
use crate::source::{AppFacts, Freshness, Request};

/// How long a listing waits for servers. One that is slower is shown as unknown.
const PROBE_PATIENCE: Duration = Duration::from_secs(3);
const PROBES: usize = 4;

/// What apps are made from and deployed to.
pub struct Catalog<'a> {
    engine: &'a Arc<Engine>,
}

/// Whether a server answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reachability {
    Successful,
    Failed(String),
    Unknown(&'static str),
}

/// A cluster, without its credentials.
pub struct ClusterEntry {
    pub server: String,
    pub name: String,
    pub project: String,
    pub namespaces: Vec<String>,
    pub cluster_resources: bool,
    pub labels: StringMap,
    /// Empty unless it answers.
    pub version: String,
    pub reachability: Reachability,
    /// How many of its apps the person may see.
    pub apps: usize,
}

/// A repository, without its credentials.
pub struct RepositoryEntry {
    pub repository: KnownRepository,
    pub reachability: Reachability,
}

impl<'a> Catalog<'a> {
    pub fn of(service: &'a Service) -> Self {
        Self { engine: &service.engine }
    }

    /// By name.
    pub fn projects(&self, who: &Principal) -> Vec<Arc<AppProject>> {
        let mut projects = Vec::from_iter(self.engine.projects.borrow().values().cloned());
        projects.retain(|project| who.may(self.engine, Right::Project(&project.name_any())));
        projects
    }

    /// Only those who may see a project learn that it is absent.
    pub async fn project(&self, who: &Principal, name: &str) -> Result<Option<Arc<AppProject>>> {
        who.require(self.engine, Right::Project(name))?;
        Ok(self.engine.project(name).await?)
    }

    /// The projects whose rules this one inherits. They are part of it, so they need no right of their own.
    pub fn global_projects(&self, who: &Principal, project: &AppProject) -> Result<Vec<Arc<AppProject>>> {
        let (name, settings) = (project.name_any(), self.engine.settings());
        who.require(self.engine, Right::Project(&name))?;
        let inherited = settings.global_projects.iter().filter(|it| it.name != name && it.selects(project.labels()));
        Ok(inherited.filter_map(|it| self.engine.listed_project(&it.name)).collect())
    }

    /// Those of the known clusters that are `wanted`. None is connected to for this.
    pub async fn clusters(&self, who: &Principal, wanted: impl Fn(&KnownCluster) -> bool) -> Vec<ClusterEntry> {
        let (settings, mut apps) = (self.engine.settings(), self.engine.applications());
        apps.retain(|app| who.may(self.engine, Right::App(Verb::Get, app)));
        let mut entries = Vec::new();
        for known in settings.clusters.declared().iter().chain(settings.clusters.implied()) {
            let right = Right::Cluster { server: &known.server, project: &known.project };
            if !wanted(known) || !who.may(self.engine, right) {
                continue;
            }
            let targets = apps.iter().filter_map(|app| settings.clusters.resolve(&app.spec.destination).ok());
            let apps = targets.filter(|target| target.server == known.server).count();
            let (reachability, version) = self.probe_cluster(known).await;
            entries.push(ClusterEntry {
                server: repo_url::shown(&known.server),
                name: known.name.clone(),
                project: known.project.clone(),
                namespaces: known.namespaces.clone(),
                cluster_resources: known.cluster_resources,
                labels: known.labels.clone(),
                version,
                reachability,
                apps,
            });
        }
        entries
    }

    async fn probe_cluster(&self, known: &KnownCluster) -> (Reachability, String) {
        let connections = &self.engine.connections;
        let state = match connections.remotes().into_iter().find(|remote| remote.server == known.server) {
            Some(remote) => remote.state.borrow().clone(),
            None if known.is_reached_as_skiff() => Some(Ok(connections.home.clone())),
            None => return (Reachability::Unknown("no app uses this cluster"), String::new()),
        };
        let connection = match state {
            Some(Ok(connection)) => connection,
            Some(Err(why)) => return (Reachability::Failed(why.to_string()), String::new()),
            None => return (Reachability::Unknown("the first try has not ended"), String::new()),
        };
        let reachability = match timeout(PROBE_PATIENCE, connection.platform()).await {
            Ok(Ok(_)) => Reachability::Successful,
            Ok(Err(error)) => Reachability::Failed(error.to_string()),
            Err(_) => Reachability::Unknown("the server has not answered yet"),
        };
        let version = connection.version.lock().clone();
        (reachability, version)
    }

    /// Those of the repositories with a Secret that are `wanted`, by URL.
    pub async fn repositories(
        &self,
        who: &Principal,
        wanted: impl Fn(&KnownRepository) -> bool,
    ) -> Vec<RepositoryEntry> {
        let mut known = self.engine.settings().repositories.known();
        known.retain(|it| wanted(it) && who.may(self.engine, Right::Repository { url: &it.url, project: &it.project }));
        known.sort_by(|a, b| (&a.url, &a.project).cmp(&(&b.url, &b.project)));
        let deadline = Instant::now() + PROBE_PATIENCE;
        let probes = Vec::from_iter(known.into_iter().map(|it| self.probe_repository(it, deadline)));
        stream::iter(probes).buffered(PROBES).collect().await
    }

    async fn probe_repository(&self, mut repository: KnownRepository, deadline: Instant) -> RepositoryEntry {
        let reachability = match self.probe_request(&repository) {
            None => Reachability::Unknown("no app uses this repository"),
            Some(request) => match timeout_at(deadline, self.engine.sources.resolve(&request)).await {
                Ok(Ok(_)) => Reachability::Successful,
                Ok(Err(error)) => Reachability::Failed(error.to_string()),
                Err(_) => Reachability::Unknown("the server has not answered yet"),
            },
        };
        repository.url = repo_url::shown(&repository.url);
        RepositoryEntry { repository, reachability }
    }

    /// Asks Git for its default branch, and shares the listing of the last poll. Charts can only be asked for by name,
    /// so one that an app uses stands for their repository.
    fn probe_request(&self, repository: &KnownRepository) -> Option<Request> {
        let mut source = Source { repo_url: repository.url.clone(), path: ".".into(), ..Source::default() };
        if repository.kind != "git" {
            let (url, apps) = (repo_url::normalize(&repository.url), self.engine.applications());
            let mut sources = apps.iter().flat_map(|app| app.spec.all_sources());
            let used = sources.find(|it| repo_url::normalize(&it.repo_url) == url)?;
            source.chart.clone_from(&used.chart);
            source.target_revision.clone_from(&used.target_revision);
        }
        let facts = AppFacts { project: repository.project.clone(), ..AppFacts::default() };
        let freshness = Freshness::Requested(*self.engine.poll.borrow());
        Some(Request::new(facts, vec![source], &self.engine.settings(), freshness))
    }
}
