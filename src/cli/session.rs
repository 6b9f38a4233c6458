//! What the commands about apps share: finding an app, following it, and the service.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail};
use futures::stream::BoxStream;
use futures::{StreamExt, future};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::target::{Target, promptly};
use crate::api::{Application, ApplicationSet};
use crate::base::text;
use crate::cluster::known::{application_sets, applications};
use crate::cluster::{ApiError, Call, Change, Client, Pages, Raw, Selection, Writer, watch};
use crate::engine::{Config, Engine};
use crate::explain::preview::{Preview, SyncIntent};
use crate::explain::sets;
use crate::explain::why::Why;
use crate::service::{PreparedSync, Principal, Service, ServiceError, SyncMode};

/// One command's connection to an installation.
pub struct Session {
    pub client: Client,
    writer: Writer,
    pub namespace: String,
    /// May always act: the API server checks each request against the user's own rights.
    pub user: Principal,
    cache: TempDir,
    engine: OnceLock<Arc<Engine>>,
    /// Set once `engine` has tried to read the settings.
    loaded: OnceCell<()>,
}

impl Session {
    pub async fn open(target: &Target) -> Result<Self> {
        let (writer, namespace) = target.connect_to_write().await?;
        let cache = tempfile::tempdir().context("cannot make a folder for clones; set TMPDIR")?;
        let user = Principal::unrestricted("command line");
        let client = writer.client().clone();
        Ok(Self { client, writer, namespace, user, cache, engine: OnceLock::new(), loaded: OnceCell::new() })
    }

    /// For a command about one app, named as for [`Self::app`].
    pub async fn with_app(target: &Target, wanted: &str) -> Result<(Self, Application)> {
        let session = Self::open(target).await?;
        let app = session.app(wanted).await?;
        Ok((session, app))
    }

    /// The apps of this namespace, and those elsewhere that its controller manages.
    pub async fn apps(&self) -> Result<Vec<Application>> {
        Ok(self.visible_apps().await?.into_iter().filter(|app| self.is_ours(app)).collect())
    }

    /// By `NAME` or `NAMESPACE/NAME`.
    pub async fn app(&self, wanted: &str) -> Result<Application> {
        let (kind, (namespace, name)) = (applications(), wanted.split_once('/').unwrap_or((&self.namespace, wanted)));
        if kind.can_address(&kind.key(namespace, name)) {
            match promptly(&self.client, self.client.send(Call::get(kind.path(namespace, name)))).await {
                Err(error) if error.is_not_found() => {}
                other => return Ok(other.map_err(|error| error.during(format_args!("reading the app {wanted}")))?),
            }
        }
        let (apps, set) =
            (self.visible_apps().await.unwrap_or_default(), wanted.strip_prefix(sets::PREFIX).unwrap_or(wanted));
        let is_app = set == wanted && apps.iter().any(|app| app.name() == name);
        if !is_app && self.has_set(set).await {
            bail!(
                "{set} is an ApplicationSet, not an app; name its apps, which `skiff status` lists, or select them with -l"
            );
        }
        if let Some(other) = apps.iter().find(|app| app.name() == name) {
            let home = other.namespace();
            let way = if self.is_ours(other) { format!("write {home}/{name}") } else { format!("add -n {home}") };
            bail!("there is no app {name} in the namespace {namespace}, but there is one in {home}: {way}");
        }
        let hint = text::did_you_mean(name, apps.iter().filter(|app| self.is_ours(app)).map(Application::name));
        bail!("there is no app {name} in the namespace {namespace}{hint}")
    }

    /// The app as it is now, and then at each change. `None` once it is gone.
    pub fn follow(&self, app: &Application) -> BoxStream<'static, Option<Application>> {
        let (namespace, fields) = (Some(app.namespace().into()), Some(format!("metadata.name={}", app.name())));
        let changes = watch(&self.client, &applications(), Selection { namespace, fields, ..Selection::default() });
        let mut is_listed = false;
        let news = move |change| {
            future::ready(match change {
                Change::Listed(raw) | Change::Put(raw) => {
                    is_listed = true;
                    raw.parse().ok().map(Some)
                }
                Change::Removed(_) => Some(None),
                Change::Ready => (!is_listed).then_some(None),
                Change::Relisting => {
                    is_listed = false;
                    None
                }
                Change::Failed(_) => None,
            })
        };
        changes.filter_map(news).boxed()
    }

    /// Yields when an app has changed: in any namespace, or else in this one, as the user's rights allow.
    pub fn changes(&self) -> BoxStream<'static, ()> {
        let open = |namespace| {
            let selection = Selection { namespace, metadata_only: true, ..Selection::default() };
            watch(&self.client, &applications(), selection)
        };
        let everywhere =
            open(None).take_while(|it| future::ready(!matches!(it, Change::Failed(it) if it.code() == Some(403))));
        let changes = everywhere.chain(open(Some(self.namespace.clone())));
        changes
            .filter(|it| future::ready(matches!(it, Change::Ready | Change::Put(_) | Change::Removed(_))))
            .map(drop)
            .boxed()
    }

    /// The session's user, under the name that the cluster knows them by.
    pub async fn named_user(&self) -> Principal {
        let Self { client, user, .. } = self;
        let review = serde_json::json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let call = Call::review("/apis/authentication.k8s.io/v1/selfsubjectreviews".into(), &review).once();
        let answer: serde_json::Value = promptly(client, client.send(call)).await.unwrap_or_default();
        let name = answer["status"]["userInfo"]["username"].as_str().unwrap_or(&user.name);
        Principal::unrestricted(name)
    }

    /// A service for writes, which need no settings. Making it sends no request.
    pub fn service(&self) -> Service {
        Service::new(self.engine().clone(), self.writer.clone())
    }

    /// A service for reads. It has as much of the settings as the user may read.
    pub async fn loaded_service(&self) -> Service {
        self.loaded.get_or_init(async || drop(self.engine().load().await)).await;
        self.service()
    }

    pub async fn why(&self, app: &Application) -> Result<Why> {
        Ok(self.loaded_service().await.why(&self.user, app).await?)
    }

    pub async fn preview(&self, app: &Application, intent: &SyncIntent) -> Result<Preview> {
        let preview = self.preview_service().await?.preview(&self.user, app, intent).await;
        preview.map_err(|error| cannot_compare(app, error))
    }

    /// Prepares a sync with a preview of what it would delete.
    pub async fn prepare_sync(&self, app: &Application, intent: &SyncIntent) -> Result<PreparedSync> {
        let prepared = self.preview_service().await?.prepare_sync(&self.user, app, intent, SyncMode::Previewed).await;
        prepared.map_err(|error| cannot_compare(app, error))
    }

    pub async fn preview_service(&self) -> Result<Service> {
        Ok(Service::new(self.preview_engine().await?, self.writer.clone()))
    }

    /// For a plan of a folder, which follows the sets too. One for named apps can do without the right to list them.
    pub async fn folder_service(&self, needs_sets: bool) -> Result<Service> {
        let engine = self.preview_engine().await?;
        let call = Call::get(application_sets().collection(&self.namespace));
        let pages = Pages::new(&self.client, call, "ApplicationSets".into());
        let sets = match pages.collect(|raw: Raw| raw.parse::<ApplicationSet>().ok()).await {
            Err(error) if error.is_not_found() || (error.code() == Some(403) && !needs_sets) => Vec::new(),
            other => other.context("a plan of a folder needs the ApplicationSets")?,
        };
        engine.sets.send_replace(sets.into_iter().map(|set| (set.name().to_owned(), Arc::new(set))).collect());
        Ok(Service::new(engine, self.writer.clone()))
    }

    /// A preview is wrong without the projects, the settings and the other apps, so each must be readable.
    async fn preview_engine(&self) -> Result<Arc<Engine>> {
        let engine = self.new_engine();
        engine.load().await.context("a preview needs the projects and the settings")?;
        engine.add_apps(self.apps().await?);
        Ok(engine)
    }

    fn engine(&self) -> &Arc<Engine> {
        self.engine.get_or_init(|| self.new_engine())
    }

    fn new_engine(&self) -> Arc<Engine> {
        let config = Config {
            namespace: self.namespace.clone(),
            application_namespaces: vec!["*".into()],
            cache_dir: self.cache.path().into(),
            prune_guard: true,
            assumes_default_project: true,
            ..Config::default()
        };
        Engine::new(self.client.clone(), config)
    }

    async fn has_set(&self, name: &str) -> bool {
        let kind = application_sets();
        if !kind.can_address(&kind.key(&self.namespace, name)) {
            return false;
        }
        let call = Call::get(kind.path(&self.namespace, name));
        let found: Result<serde_json::Value, ApiError> = promptly(&self.client, self.client.send(call)).await;
        found.is_ok()
    }

    fn is_ours(&self, app: &Application) -> bool {
        app.namespace() == self.namespace || app.status.controller_namespace == self.namespace
    }

    async fn visible_apps(&self) -> Result<Vec<Application>, ApiError> {
        let list = |namespace| {
            let pages =
                Pages::new(&self.client, Call::get(applications().collection(namespace)), "Applications".into());
            promptly(&self.client, pages.collect(|raw: Raw| raw.parse().ok()))
        };
        match list("").await {
            Err(error) if error.code() == Some(403) => list(&self.namespace).await,
            Err(error) if error.is_not_found() => {
                Err(error.map_message(|_| "this cluster has no Application CRD; is --context right?".into()))
            }
            other => other,
        }
    }
}

fn cannot_compare(app: &Application, error: ServiceError) -> anyhow::Error {
    anyhow!("cannot compare {}: {error}", app.name())
}
