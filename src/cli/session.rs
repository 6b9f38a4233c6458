//! What the commands about apps share: finding an app, following it, and an engine that writes nothing.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use futures::stream::BoxStream;
use futures::{StreamExt, future};
use serde::Deserialize;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::target::{Target, promptly};
use crate::api::Application;
use crate::base::text;
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call, Change, Client, Cluster, Raw, Selection, watch};
use crate::controller::{Config, Controller};
use crate::explain::place::Place;
use crate::explain::preview::{Preview, Wish};
use crate::explain::report::HistoryEntry;
use crate::explain::why::Why;

pub struct Session {
    pub client: Client,
    pub namespace: String,
    cache: TempDir,
    engine: OnceCell<Arc<Controller>>,
}

impl Session {
    pub async fn open(target: &Target) -> Result<Self> {
        let (client, namespace) = target.connect().await?;
        let cache = tempfile::tempdir().context("cannot make a folder for clones; set TMPDIR")?;
        Ok(Self { client, namespace, cache, engine: OnceCell::new() })
    }

    /// For a command about one app, named as for [`Self::app`].
    pub async fn with_app(target: &Target, wanted: &str) -> Result<(Self, Application)> {
        let session = Self::open(target).await?;
        let app = session.app(wanted).await?;
        Ok((session, app))
    }

    /// Those of this namespace, and those elsewhere that its controller manages.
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
        let apps = self.visible_apps().await.unwrap_or_default();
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

    pub async fn place(&self, app: &Application) -> Place {
        self.engine().await.place(app).await
    }

    pub async fn why(&self, app: &Application) -> Why {
        self.engine().await.why(app).await
    }

    pub async fn history(&self, app: &Application) -> Vec<HistoryEntry> {
        self.engine().await.history(app).await
    }

    /// `repo` stands in for every Git source.
    pub async fn preview(&self, app: &Application, wish: &Wish, repo: Option<PathBuf>) -> Result<Preview> {
        let engine = self.new_engine(repo);
        engine.load().await.context("a preview needs the projects and the settings")?;
        engine.meet(self.apps().await?);
        engine.preview(app, wish).await.map_err(|why| anyhow!("cannot compare {}: {why}", app.name()))
    }

    /// With as much of the settings as the user may read.
    async fn engine(&self) -> &Controller {
        let load = async || {
            let engine = self.new_engine(None);
            let _ = engine.load().await;
            engine
        };
        self.engine.get_or_init(load).await
    }

    fn new_engine(&self, repo_folder: Option<PathBuf>) -> Arc<Controller> {
        let config = Config {
            namespace: self.namespace.clone(),
            application_namespaces: vec!["*".into()],
            cache_dir: self.cache.path().into(),
            repo_folder,
            observe: true,
            prune_guard: true,
            ..Config::default()
        };
        Controller::new(Cluster::new(self.client.clone()), config)
    }

    fn is_ours(&self, app: &Application) -> bool {
        app.namespace() == self.namespace || app.status.controller_namespace == self.namespace
    }

    async fn visible_apps(&self) -> Result<Vec<Application>, ApiError> {
        #[derive(Deserialize)]
        struct List {
            items: Vec<Raw>,
        }
        let list = |namespace| {
            promptly(&self.client, self.client.send::<List>(Call::get(applications().collection(namespace))))
        };
        let list = match list("").await {
            Err(error) if error.code() == Some(403) => list(&self.namespace).await,
            other => other,
        };
        let list = list.map_err(|error| match error.is_not_found() {
            true => error.map_message(|_| "this cluster has no Application CRD; is --context right?".into()),
            false => error.during("listing Applications"),
        })?;
        Ok(list.items.iter().filter_map(|raw| raw.parse().ok()).collect())
    }
}
