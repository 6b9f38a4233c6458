//! Follows what users write in Skiff's namespace: Applications, AppProjects, `argocd-cm` and labelled Secrets.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde::de::DeserializeOwned;

use super::{Controller, applications, projects};
use crate::api::{Application, StringMap};
use crate::cluster::{ApiError, Change, Kind, Raw, Selection, Version, watch};
use crate::manifest::annotation::LAST_APPLIED;
use crate::settings::{LabelledSecret, SECRET_TYPE_LABEL, Settings};

const SETTINGS_NAME: &str = "argocd-cm";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Input {
    Apps,
    Projects,
    Config,
    Secrets,
}

/// The objects of a small kind, by name. A relist replaces them all at once.
struct Mirror<T> {
    objects: BTreeMap<String, T>,
    listing: BTreeMap<String, T>,
}

impl<T: DeserializeOwned> Mirror<T> {
    fn new() -> Self {
        Self { objects: BTreeMap::new(), listing: BTreeMap::new() }
    }

    /// Returns whether the objects may have changed.
    fn take(&mut self, change: Change) -> bool {
        let put = |objects: &mut BTreeMap<String, T>, raw: Raw| match raw.parse() {
            Ok(object) => drop(objects.insert(raw.name().to_owned(), object)),
            Err(error) => {
                tracing::warn!("ignoring {}: {}", raw.name(), ApiError::from(error));
                objects.remove(raw.name());
            }
        };
        let changes = matches!(change, Change::Ready | Change::Put(_) | Change::Removed(_));
        match change {
            Change::Relisting => self.listing.clear(),
            Change::Listed(raw) => put(&mut self.listing, raw),
            Change::Ready => self.objects = std::mem::take(&mut self.listing),
            Change::Put(raw) => put(&mut self.objects, raw),
            Change::Removed(raw) => drop(self.objects.remove(raw.name())),
            Change::Failed(_) => {}
        }
        changes
    }
}

/// Drops the parts of an Application that are large and never read.
pub fn slim(mut app: Application) -> Application {
    app.metadata.managed_fields = None;
    app.metadata.annotations.as_mut().map(|annotations| annotations.remove(LAST_APPLIED));
    app
}

impl Controller {
    /// Never returns.
    pub(super) async fn follow_inputs(&self) {
        let mut changes =
            stream::select_all([Input::Apps, Input::Projects, Input::Config, Input::Secrets].map(|it| self.watch(it)));
        let (mut projects, mut config, mut secrets) = (Mirror::new(), Mirror::new(), Mirror::new());
        let (mut listed_apps, mut ready, mut failing) = (HashSet::new(), HashSet::new(), HashSet::new());
        while let Some((input, change)) = changes.next().await {
            match &change {
                Change::Failed(error) if error.code() != Some(410) && failing.insert(input) => complain(input, error),
                Change::Ready => drop((ready.insert(input), failing.remove(&input))),
                _ => {}
            }
            match input {
                Input::Apps => self.take_app(change, &mut listed_apps),
                Input::Projects => {
                    if projects.take(change) {
                        self.set_projects(&projects.objects);
                    }
                }
                Input::Config | Input::Secrets => {
                    if if input == Input::Config { config.take(change) } else { secrets.take(change) } {
                        self.set_settings(config.objects.get(SETTINGS_NAME), &secrets.objects);
                    }
                }
            }
            if ready.len() == changes.len() && !self.ready.swap(true, Ordering::Relaxed) {
                self.apps.arrivals.notify_one();
            }
        }
    }

    fn watch(&self, input: Input) -> BoxStream<'static, (Input, Change)> {
        let mut selection = Selection { namespace: Some(self.config.namespace.clone()), ..Selection::default() };
        let kind = match input {
            Input::Apps => applications(),
            Input::Projects => projects::kind(),
            Input::Config => {
                selection.fields = Some(format!("metadata.name={SETTINGS_NAME}"));
                Kind::known("", "v1", "ConfigMap", "configmaps", true)
            }
            Input::Secrets => {
                selection.labels = Some(SECRET_TYPE_LABEL.into());
                Kind::known("", "v1", "Secret", "secrets", true)
            }
        };
        watch(&self.cluster.client, &kind, selection).map(move |change| (input, change)).boxed()
    }

    fn take_app(&self, change: Change, listed: &mut HashSet<String>) {
        let raw = match change {
            Change::Relisting => return listed.clear(),
            Change::Ready => return self.apps.retain(&std::mem::take(listed)),
            Change::Removed(raw) => return self.apps.remove(raw.name()),
            Change::Failed(_) => return,
            Change::Put(raw) => raw,
            Change::Listed(raw) => {
                listed.insert(raw.name().to_owned());
                raw
            }
        };
        if self.apps.has(raw.name(), Version::of(raw.resource_version())) {
            return;
        }
        match raw.parse() {
            Ok(app) => self.apps.put(slim(app)),
            Err(error) => {
                tracing::error!(app = raw.name(), "this Application cannot be read, and is left alone: {error}");
                self.apps.remove(raw.name());
            }
        }
    }

    fn set_settings(&self, config: Option<&ConfigMap>, secrets: &BTreeMap<String, Secret>) {
        let secrets: Vec<LabelledSecret> = secrets.iter().map(|(name, secret)| labelled(name, secret)).collect();
        let settings = Settings::new(config.and_then(|it| it.data.as_ref()).unwrap_or(&StringMap::new()), &secrets);
        if settings != *self.settings() {
            settings.problems.iter().for_each(|problem| tracing::warn!("{problem}"));
            self.settings.send_replace(Arc::new(settings));
            self.poll.send_replace(Instant::now());
            self.apps.wake_if(|_| true);
        }
    }
}

fn labelled(name: &str, secret: &Secret) -> LabelledSecret {
    let label = secret.metadata.labels.as_ref().and_then(|labels| labels.get(SECRET_TYPE_LABEL));
    let data =
        secret.data.iter().flatten().map(|(key, bytes)| (key.clone(), String::from_utf8_lossy(&bytes.0).into_owned()));
    LabelledSecret { name: name.into(), secret_type: label.cloned().unwrap_or_default(), data: data.collect() }
}

fn complain(input: Input, error: &ApiError) {
    let what = match input {
        Input::Apps => "Applications",
        Input::Projects => "AppProjects",
        Input::Config => SETTINGS_NAME,
        Input::Secrets => "repository Secrets",
    };
    let remedy = if error.is_not_found() { ". Install the CRDs: skiff crds | kubectl apply -f -" } else { "" };
    tracing::warn!("cannot watch {what}, and will keep trying: {error}{remedy}");
}
