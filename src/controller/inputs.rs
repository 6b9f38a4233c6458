//! Follows what users write in Skiff's namespace: Applications, their sets and projects, `argocd-cm` and Secrets.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use futures::StreamExt;
use futures::stream::{self, BoxStream};

use super::Controller;
use super::credentials::Password;
use super::leader::Pulse;
use super::reflector::Reflector;
use crate::api::Application;
use crate::base::fingerprint;
use crate::cluster::known::{self, app_projects, application_sets, applications};
use crate::cluster::{ApiError, Change, Raw, Selection, Version, watch};
use crate::engine::registry::{self, version};
use crate::engine::stored_settings::{ARGO_CD_SECRET, CONFIG_MAPS, NAMED_SECRETS, SKIFF_SECRET, StoredSettings};
use crate::engine::{Engine, ProjectsByName};
use crate::settings::{SECRET_TYPE_LABEL, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Input {
    Apps,
    Projects,
    /// By its index in `CONFIG_MAPS`.
    Config(usize),
    /// By its index in `NAMED_SECRETS`.
    NamedSecret(usize),
    Secrets,
}

/// Feeds the engine from watches.
pub struct Inputs {
    engine: Arc<Engine>,
    lacks_crd: AtomicBool,
    /// A fingerprint of the hash that is supplied as the dashboard's password, and of its time of change.
    supplied_password: tokio::sync::watch::Sender<Option<u64>>,
}

/// What the watches and the election tell the dashboard.
impl Controller {
    /// Whether the settings, projects and apps have all been listed.
    pub fn has_read_cluster(&self) -> bool {
        *self.inputs.engine.ready.borrow()
    }

    pub async fn until_cluster_is_read(&self) {
        self.inputs.engine.until_ready().await;
    }

    pub fn pulse(&self) -> Pulse {
        self.election.pulse()
    }

    /// Whether the app, or its cluster's Secret, asks that it be left alone.
    pub fn skips(&self, app: &Application) -> bool {
        self.inputs.engine.is_skipped(app)
    }

    /// Signals when a hash is supplied as the dashboard's password, or it or its time of change is edited.
    pub fn supplied_password_changes(&self) -> tokio::sync::watch::Receiver<Option<u64>> {
        self.inputs.supplied_password.subscribe()
    }
}

impl Inputs {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self { engine, lacks_crd: AtomicBool::new(false), supplied_password: Default::default() }
    }

    /// Whether a watch has found its kind missing.
    pub fn lacks_crd(&self) -> bool {
        self.lacks_crd.load(Ordering::Relaxed)
    }

    /// Never returns.
    pub async fn follow(&self) {
        tokio::join!(self.follow_required(), self.follow_sets());
    }

    /// Skiff works without the CRD of ApplicationSets, and without the right to read them, so nothing waits for this.
    async fn follow_sets(&self) {
        let selection = Selection { namespace: Some(self.engine.config.namespace.clone()), ..Selection::default() };
        let mut changes = watch(self.engine.client(), &application_sets(), selection);
        let (mut sets, mut is_failing) = (Reflector::new(), false);
        while let Some(change) = changes.next().await {
            match &change {
                Change::Failed(error) if !is_failing && !matches!(error.code(), Some(404 | 410)) => {
                    tracing::warn!("cannot watch ApplicationSets, and will keep trying: {error}");
                    is_failing = true;
                }
                Change::Ready => is_failing = false,
                _ => {}
            }
            if sets.take(change) && sets.is_filled {
                self.engine.sets.send_replace(sets.objects.clone());
            }
        }
    }

    /// The engine is ready once each of these has been listed.
    async fn follow_required(&self) {
        let inputs = [Input::Apps, Input::Projects, Input::Secrets]
            .into_iter()
            .chain((0..CONFIG_MAPS.len()).map(Input::Config))
            .chain((0..NAMED_SECRETS.len()).map(Input::NamedSecret));
        let mut changes = stream::select_all(inputs.map(|input| self.watch(input)));
        let mut named = NAMED_SECRETS.map(|_| Reflector::new());
        let (mut projects, mut config, mut secrets) =
            (Reflector::new(), CONFIG_MAPS.map(|_| Reflector::new()), Reflector::new());
        let (mut listed_apps, mut ready, mut failing) = (HashSet::new(), HashSet::new(), HashSet::new());
        while let Some((input, change)) = changes.next().await {
            if matches!(&change, Change::Failed(error) if error.is_not_found()) {
                self.lacks_crd.store(true, Ordering::Relaxed);
            }
            match &change {
                Change::Failed(error) if error.code() != Some(410) && failing.insert(input) => complain(input, error),
                Change::Ready => drop((ready.insert(input), failing.remove(&input))),
                _ => {}
            }
            let settings_changed = match input {
                Input::Apps => {
                    self.take_app(change, &mut listed_apps);
                    false
                }
                Input::Projects => {
                    if projects.take(change) {
                        self.set_projects(&projects.objects);
                    }
                    false
                }
                Input::Config(at) => config[at].take(change),
                Input::NamedSecret(at) => named[at].take(change),
                Input::Secrets => secrets.take(change),
            };
            if settings_changed {
                let find = |name: &str| config.iter().find_map(|reflector| reflector.objects.get(name));
                let find_secret = |name: &str| named.iter().find_map(|reflector| reflector.objects.get(name));
                self.set_settings(StoredSettings::new(find, find_secret, secrets.objects.values()).settings);
                let password =
                    Password::supplied(find_secret(SKIFF_SECRET), find_secret(ARGO_CD_SECRET), &self.engine.settings());
                let changed = find_secret(ARGO_CD_SECRET).and_then(Password::changed);
                let password = (password.is_some() || changed.is_some())
                    .then(|| fingerprint(&(password.as_ref().map(Password::text), changed)));
                self.supplied_password.send_if_modified(|was| std::mem::replace(was, password) != password);
            }
            self.engine.ready.send_if_modified(|was| std::mem::replace(was, ready.len() == changes.len()) != *was);
        }
    }

    fn watch(&self, input: Input) -> BoxStream<'static, (Input, Change)> {
        let config = &self.engine.config;
        let here = Selection { namespace: Some(config.namespace.clone()), ..Selection::default() };
        let named = |name: &str| Selection { fields: Some(format!("metadata.name={name}")), ..here.clone() };
        let (kind, selection) = match input {
            Input::Apps => {
                let namespace = Some(config.app_namespace().to_owned()).filter(|it| !it.is_empty());
                (applications(), Selection { namespace, ..here })
            }
            Input::Projects => (app_projects(), here),
            Input::Config(at) => (known::config_maps(), named(CONFIG_MAPS[at])),
            Input::NamedSecret(at) => (known::secrets(), named(NAMED_SECRETS[at])),
            Input::Secrets => (known::secrets(), Selection { labels: Some(SECRET_TYPE_LABEL.into()), ..here }),
        };
        watch(self.engine.client(), &kind, selection).map(move |change| (input, change)).boxed()
    }

    fn take_app(&self, change: Change, listed: &mut HashSet<String>) {
        let is_listed = matches!(change, Change::Listed(_));
        let instance = |raw: &Raw| self.engine.apps.instance(raw.namespace(), raw.name());
        let raw = match change {
            Change::Relisting => return listed.clear(),
            Change::Ready => return self.engine.apps.retain(&std::mem::take(listed)),
            Change::Removed(raw) => return self.engine.apps.remove(&instance(&raw)),
            Change::Put(raw) | Change::Listed(raw) if self.engine.config.manages(raw.namespace()) => raw,
            _ => return,
        };
        let name = instance(&raw);
        if is_listed {
            listed.insert(name.clone());
        }
        let seen = Version::of(raw.resource_version());
        // An echo of our own write, or something older, is not taken in.
        if let Some(handle) = self.engine.apps.handle(&name).filter(|it| seen.is_at_most(version(&it.app()))) {
            // A list is behind us after a write of ours that it missed, or after the cluster was restored from a backup.
            if is_listed && seen.is_before(version(&handle.app())) {
                handle.is_doubted.store(true, Ordering::Relaxed);
                handle.wake.notify_one();
            }
            return;
        }
        match raw.parse() {
            Ok(app) => self.engine.apps.put(registry::slim(app)),
            Err(error) => {
                tracing::error!(app = name, "this Application cannot be read, and is left alone: {error}");
                self.engine.apps.remove(&name);
            }
        }
    }

    fn set_projects(&self, projects: &ProjectsByName) {
        let old = self.engine.projects.send_replace(projects.clone());
        let has_global = !self.engine.settings().global_projects.is_empty();
        let has_changed = |name: &str| has_global || old.get(name) != projects.get(name);
        self.engine.apps.wake_if(|app| has_changed(app.spec.project_name()));
        self.engine.apps.departures.notify_one();
    }

    fn set_settings(&self, settings: Settings) {
        if settings != *self.engine.settings() {
            settings.problems.iter().for_each(|problem| tracing::warn!("{problem}"));
            self.engine.settings.send_replace(Arc::new(settings));
            self.engine.poll.send_replace(Instant::now());
            self.engine.apps.wake_if(|_| true);
        }
    }
}

fn complain(input: Input, error: &ApiError) {
    let what = match input {
        Input::Apps => "Applications",
        Input::Projects => "AppProjects",
        Input::Config(at) => CONFIG_MAPS[at],
        Input::NamedSecret(at) => NAMED_SECRETS[at],
        Input::Secrets => "repository and cluster Secrets",
    };
    let remedy = if error.is_not_found() { ". Install the CRDs: skiff crds | kubectl apply -f -" } else { "" };
    tracing::warn!("cannot watch {what}, and will keep trying: {error}{remedy}");
}
