//! What Argo CD's clients ask about an app beyond what the dashboard shows. Secrets are masked in every answer.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::reads::check_not_hidden;
use super::{Hidden, Principal, Result, Right, Service, ServiceError, Verb, refuse};
use crate::api::{Application, Source};
use crate::cluster::Call;
use crate::cluster::known::applications;
use crate::engine::states::{self, Wanted};
use crate::engine::{Engine, registry};
use crate::explain::evidence;
use crate::explain::report::ObjectRef;
use crate::explain::states::{States, masked};
use crate::explain::tree::{self, Node};
use crate::manifest::Key;
use crate::manifest::annotation::REFRESH;
use crate::source::{CommitDetails, Freshness, Request};

/// After this, a copy that may be old is better than no answer.
const CATCH_UP: Duration = Duration::from_secs(3);
const GIT_PATIENCE: Duration = Duration::from_secs(30);

/// Reads of one app. None of them writes.
pub struct Inspection<'a> {
    engine: &'a Arc<Engine>,
}

impl<'a> Inspection<'a> {
    pub fn of(service: &'a Service) -> Self {
        Self { engine: &service.engine }
    }

    /// Waits until the watch has seen what the server has now under this name. It tells nothing, so it needs no right.
    pub async fn catch_up(&self, namespace: &str, name: &str) {
        let (kind, engine) = (applications(), self.engine);
        if !engine.config.manages(namespace) || !kind.can_address(&kind.key(namespace, name)) {
            return;
        }
        let work = async {
            let answer = engine.client().send_optional::<Application>(Call::get(kind.path(namespace, name)).once());
            let Ok(stored) = answer.await else { return };
            self.until(namespace, name, |known| match (known, &stored) {
                (Some(known), Some(stored)) => !is_older(known, stored),
                (known, stored) => known.is_none() && stored.is_none(),
            })
            .await;
        };
        let _ = timeout(CATCH_UP, work).await;
    }

    /// Waits until the controller has done the refresh that this copy asks for, or the app is gone.
    pub async fn until_refreshed(&self, asked: &Application) {
        let is_done = |known: &Application| !is_older(known, asked) && known.annotation(REFRESH).is_none();
        self.until(asked.namespace(), asked.name(), |known| known.is_none_or(is_done)).await;
    }

    /// The app's tree, with the identity of each object. Rows that `earlier` has identified are not read again.
    pub async fn tree(&self, who: &Principal, app: &Application, earlier: &[Node]) -> Result<Vec<Node>> {
        who.require(self.engine, Right::App(Verb::Get, app))?;
        let environment = self.engine.environment(app).await;
        let hidden = Hidden::around(self.engine, who, app);
        let mut nodes = tree::tree(&hidden.app(app), &environment).await;
        for (node, known) in nodes.iter_mut().zip(earlier) {
            if node.uid.is_none() && node.object == known.object {
                node.clone_from(known);
            }
        }
        tree::identify(app, &environment, &mut nodes).await;
        if nodes.iter().any(|node| !node.message.is_empty()) {
            let masker = self.engine.masker(app, Vec::new());
            nodes.iter_mut().for_each(|node| masker.apply(&mut node.message));
            nodes.iter_mut().for_each(|node| hidden.mask(&mut node.message));
        }
        Ok(nodes)
    }

    /// Both sides of each wanted object, other than hooks.
    pub async fn states(&self, who: &Principal, app: &Application, wanted: Wanted<'_>) -> Result<Vec<States>> {
        who.require(self.engine, Right::App(Verb::Get, app))?;
        let hidden = Hidden::around(self.engine, who, app);
        let is_shown = |key: &Key| wanted(key) && !hidden.has(key);
        states::of_app(self.engine, app, &is_shown).await.map_err(|why| ServiceError::NoPreview(why.to_string()))
    }

    /// As JSON texts. `revisions` is empty, or has one for each source.
    pub async fn manifests(&self, who: &Principal, app: &Application, revisions: Vec<String>) -> Result<Vec<String>> {
        who.require(self.engine, Right::App(Verb::Get, app))?;
        let hidden = Hidden::around(self.engine, who, app);
        let is_shown = |key: &Key| !hidden.has(key);
        states::manifests(self.engine, app, revisions, &is_shown)
            .await
            .map_err(|why| ServiceError::NoPreview(why.to_string()))
    }

    /// One live object. `None` if the app declares it and it does not exist.
    pub async fn object(&self, who: &Principal, app: &Application, object: &ObjectRef) -> Result<Option<Value>> {
        who.require(self.engine, Right::App(Verb::Get, app))?;
        check_not_hidden(&Hidden::around(self.engine, who, app), Some(object))?;
        let environment = self.engine.environment(app).await;
        let Some(live) = evidence::unmasked(app, &environment, object).await? else { return Ok(None) };
        Ok(Some(masked(&states::masker(self.engine, app).await, &live)))
    }

    /// The Event objects of the object with this namespace, name and UID, or with none of them, the app's own.
    pub async fn events(&self, who: &Principal, app: &Application, about: [&str; 3]) -> Result<Vec<Value>> {
        who.require(self.engine, Right::App(Verb::Get, app))?;
        let environment = self.engine.environment(app).await;
        let shown = Hidden::around(self.engine, who, app).app(app);
        let mut events = match about {
            [_, "", ""] => evidence::own_event_objects(app, &environment).await?,
            [namespace, name, uid] => evidence::event_objects(&shown, &environment, namespace, name, uid).await?,
        };
        if !events.is_empty() {
            let masker = states::masker(self.engine, app).await;
            events.iter_mut().for_each(|event| masker.tree(event));
        }
        Ok(events)
    }

    /// Whether the object, or else the app, has a pod whose log could be read.
    pub async fn has_pods(&self, who: &Principal, app: &Application, object: Option<&ObjectRef>) -> Result<bool> {
        who.require(self.engine, Right::Logs(app))?;
        let (environment, mut has_pods) = (self.engine.environment(app).await, false);
        evidence::pods(app, &environment, object, &mut |_: &Value| has_pods = true).await?;
        Ok(has_pods)
    }

    /// A commit of one of the app's present or earlier sources.
    pub async fn commit(
        &self,
        who: &Principal,
        app: &Application,
        source: &Source,
        revision: &str,
    ) -> Result<CommitDetails> {
        who.require(self.engine, Right::App(Verb::Get, app))?;
        let (engine, sources, project) = (self.engine, vec![source.clone()], app.spec.project_name());
        let (settings, control_namespace) = (engine.settings(), &engine.config.namespace);
        let is_permitted = engine
            .effective_project(project, &settings)
            .is_some_and(|it| it.check_user(app, control_namespace).is_ok() && it.check_sources(&sources).is_empty());
        if !is_permitted {
            return refuse(format!("the project {project} does not permit that source of {}", app.name()));
        }
        let request = Request::of(app, app.instance(control_namespace), &settings, Freshness::Known);
        let request = Request { sources, revisions: vec![revision.to_owned()], ..request };
        match timeout(GIT_PATIENCE, Box::pin(engine.sources.commit_details(&request))).await {
            Ok(Ok(Some(commit))) => Ok(commit),
            Ok(Ok(None)) => refuse(format!("that source of {} has no commits, since it is not in Git", app.name())),
            Ok(Err(error)) => Err(ServiceError::NoPreview(engine.masker(app, Vec::new()).text(&error.to_string()))),
            Err(_) => Err(ServiceError::NoPreview(format!("Git did not answer in {} s", GIT_PATIENCE.as_secs()))),
        }
    }

    async fn until(&self, namespace: &str, name: &str, holds: impl Fn(Option<&Application>) -> bool) {
        let mut news = self.engine.apps.news.subscribe();
        loop {
            let known = self.engine.apps.at(namespace, name).map(|handle| handle.app());
            if holds(known.as_deref()) || news.changed().await.is_err() {
                return;
            }
        }
    }
}

fn is_older(app: &Application, other: &Application) -> bool {
    registry::version(app).is_before(registry::version(other))
}
