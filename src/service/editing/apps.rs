//! Creating and changing Applications.

use std::sync::Arc;

use serde_json::{Value, json};

use super::draft::{self, Draft};
use super::error::{EditError, Result};
use super::known;
use crate::api::{Application, Source};
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call, OWN_MANAGER, Writer};
use crate::engine::{Engine, registry};
use crate::explain::evidence;
use crate::explain::report::ObjectRef;
use crate::project::{ClusterId, Project};
use crate::service::{Principal, Right, Service, ServiceError, Verb};

/// A running sync saves its progress often, and each save can make a write conflict.
const TRIES: usize = 20;

/// Writes what people declare of apps, within their rights and those of the projects.
pub struct AppEdits<'a> {
    engine: &'a Arc<Engine>,
    writer: &'a Writer,
    validates: bool,
}

impl<'a> AppEdits<'a> {
    pub fn of(service: &'a Service) -> Self {
        Self { engine: &service.engine, writer: &service.writer, validates: true }
    }

    /// Whether new or changed sources must render before they are stored. By default they must.
    pub fn validating(self, validates: bool) -> Self {
        Self { validates, ..self }
    }

    /// Takes in what another part of the service has written, so that the next read is not older.
    pub fn note(&self, written: Application) -> Arc<Application> {
        known::note(self.engine, written)
    }

    /// `draft_for` gets the stored app of that name, or else an empty one. An app that already has all of the draft is
    /// returned as it is, and another is changed only with `upsert`.
    pub async fn create(
        &self,
        who: &Principal,
        mut named: Application,
        upsert: bool,
        draft_for: impl Fn(&Application) -> Result<Draft> + Sync,
    ) -> Result<Arc<Application>> {
        if named.namespace().is_empty() {
            named.metadata.namespace = Some(self.engine.config.namespace.clone());
        }
        who.require(self.engine, Right::App(Verb::Create, &named))?;
        let (kind, namespace, name) = (applications(), named.namespace(), named.name());
        if !kind.can_address(&kind.key(namespace, name)) {
            return Err(EditError::invalid("the application needs a valid metadata.name and metadata.namespace"));
        }
        if !self.engine.config.manages(namespace) {
            return Err(EditError::invalid(format!(
                "Skiff manages no applications in the namespace {namespace}; add it to --application-namespaces"
            )));
        }
        let failed = |error: ApiError| error.during(format_args!("creating {name}"));
        for _ in 0..TRIES {
            if let Some(stored) = self.read(&named).await? {
                if stored.deleted_at().is_some() {
                    return Err(EditError::refused(format!("{name} is being deleted; create it once it is gone")));
                }
                // The answer shows the stored app, and whether it is the same tells of its masked values.
                let may_see = who.require(self.engine, Right::App(Verb::Get, &stored)).is_ok();
                if may_see && draft_for(&stored)?.is_met_by(&stored) {
                    return Ok(self.note(stored));
                }
                if upsert {
                    return self.update(who, &stored, |fresh| Ok(draft_for(fresh)?.over(fresh))).await;
                }
                return Err(EditError::invalid(format!(
                    "an application {name} exists, and its spec is different; use upsert to change it"
                )));
            }
            let mut blank = Application::default();
            (blank.metadata.namespace, blank.metadata.name) = (Some(namespace.into()), Some(name.into()));
            let app = draft_for(&blank)?.applied_to(&blank);
            who.require(self.engine, Right::App(Verb::Create, &app))?;
            self.check(&app).await?;
            self.validate(&app).await?;
            let body = json!({
                "apiVersion": kind.gvk.api_version(), "kind": "Application", "metadata": app.metadata, "spec": app.spec,
            });
            let call = Call::post(kind.collection(namespace), &body).manager(OWN_MANAGER).by_request();
            match self.writer.send::<Application>(call).await {
                Err(error) if error.already_exists() => {}
                answer => {
                    let created = answer.map_err(|error| self.masked(&app, failed(error)))?;
                    known::until(self.engine, &created, |known| known.is_some()).await;
                    return Ok(self.note(created));
                }
            }
        }
        Err(EditError::refused(format!("{name} changes too fast to be written to; try again")))
    }

    /// Stores what `draft_for` makes of the newest version. A move to another project needs the right to create there.
    pub async fn update(
        &self,
        who: &Principal,
        seen: &Application,
        draft_for: impl Fn(&Application) -> Result<Draft> + Sync,
    ) -> Result<Arc<Application>> {
        who.require(self.engine, Right::App(Verb::Update, seen))?;
        let (namespace, name) = (seen.namespace(), seen.name());
        let failed = |error: ApiError| error.during(format_args!("changing {name}"));
        // A render for each try would give the next conflict time to happen.
        let mut validated = Vec::new();
        for _ in 0..TRIES {
            let Some(stored) = self.read(seen).await?.filter(|it| it.metadata.uid == seen.metadata.uid) else {
                return Err(ServiceError::NoSuchApp { namespace: namespace.into(), name: name.into() }.into());
            };
            who.require(self.engine, Right::App(Verb::Update, &stored))?;
            let wanted = draft_for(&stored)?.applied_to(&stored);
            if wanted.spec.project_name() != stored.spec.project_name() {
                who.require(self.engine, Right::App(Verb::Create, &wanted))?;
            }
            if wanted.spec != stored.spec {
                self.check(&wanted).await?;
            }
            let sources = wanted.spec.all_sources();
            if sources != stored.spec.all_sources() && sources != validated.as_slice() {
                self.validate(&wanted).await?;
                validated = sources.to_vec();
            }
            let patch = draft::difference(&stored, &wanted);
            let call = self.writer.patch(applications().path(namespace, name), patch).await.map_err(failed)?;
            match self.writer.send::<Application>(call.by_request()).await {
                Err(error) if error.is_conflict() => {}
                answer => return Ok(self.note(answer.map_err(|error| self.masked(&wanted, failed(error)))?)),
            }
        }
        Err(EditError::refused(format!("{name} changes too fast to be written to; try again")))
    }

    /// One object of the app's tree, to tell which actions it can take now.
    pub async fn live(&self, who: &Principal, app: &Application, object: &ObjectRef) -> Result<Value> {
        who.require(self.engine, Right::App(Verb::Get, app))?;
        let live = evidence::live(app, &self.engine.environment(app).await, object).await;
        let missing = || EditError::invalid(format!("{} does not exist", object.key().describe()));
        live.map_err(ServiceError::from)?.ok_or_else(missing)
    }

    async fn read(&self, app: &Application) -> Result<Option<Application>> {
        let call = Call::get(applications().path(app.namespace(), app.name()));
        let found = self.engine.client().send_optional::<Application>(call).await;
        Ok(found.map_err(|error| error.during(format_args!("reading {}", app.name())))?.map(registry::slim))
    }

    /// The server or a webhook may quote values that the client saw only masked.
    fn masked(&self, app: &Application, error: ApiError) -> ApiError {
        error.map_message(|message| self.engine.masker(app, Vec::new()).text(&message))
    }

    /// Whether the sources render. It asks their servers, so it comes after [`Self::check`].
    async fn validate(&self, app: &Application) -> Result<()> {
        if !self.validates {
            return Ok(());
        }
        self.engine.try_render(app).await.map_err(|why| {
            EditError::invalid(format!(
                "the sources of {} cannot be rendered: {why}; to store them anyway, create or set the app with \
                 --validate=false",
                app.name()
            ))
        })
    }

    /// Whether the app's project exists, and permits its namespace, sources and destination.
    async fn check(&self, app: &Application) -> Result<()> {
        let (engine, spec) = (self.engine, &app.spec);
        let invalid = |why: String| {
            let why = engine.masker(app, Vec::new()).text(&why);
            EditError::invalid(format!("the spec of {} is invalid: {why}", app.name()))
        };
        let Some(stated) = engine.project(spec.project_name()).await? else {
            return Err(invalid(format!("the project {} does not exist", spec.project_name())));
        };
        let settings = engine.settings();
        let project = Project::effective(&stated, |name| engine.listed_project(name), &settings);
        project.check_user(app, &engine.config.namespace).map_err(|why| invalid(why.to_string()))?;
        let known = settings.clusters.resolve(&spec.destination).map_err(|why| invalid(why.to_string()))?;
        let cluster = ClusterId { server: known.server.clone(), name: known.name.clone() };
        let sources = spec.all_sources();
        let mut objections = project.check_sources(sources);
        objections
            .extend(project.check_destination(&cluster, &spec.destination.namespace).err().map(|it| it.to_string()));
        let is_vague = |it: &Source| it.path.is_empty() && it.chart.is_empty() && it.reference.is_empty();
        if sources.iter().all(is_vague) || sources.iter().any(|it| it.repo_url.is_empty()) {
            objections.push("it needs a source with a repoURL, and a path or a chart".into());
        }
        if objections.is_empty() { Ok(()) } else { Err(invalid(objections.join("; "))) }
    }
}
