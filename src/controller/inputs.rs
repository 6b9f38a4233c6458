//! Follows what users write in Skiff's namespace: Applications, AppProjects, `argocd-cm` and labelled Secrets.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use futures::StreamExt;
use futures::stream::{self, BoxStream};

use super::mirror::Mirror;
use super::registry::{Handle, version};
use super::stored_settings::{self, CONFIG_MAPS, NAMED_SECRETS, StoredSettings};
use super::{Controller, applications};
use crate::api::Application;
use crate::base::Time;
use crate::cluster::known::app_projects;
use crate::cluster::{ApiError, Change, Raw, Selection, Version, watch};
use crate::manifest::annotation::LAST_APPLIED;
use crate::settings::{SECRET_TYPE_LABEL, Settings};
use crate::sync::operation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Input {
    Apps,
    Projects,
    /// By its place in `CONFIG_MAPS`.
    Config(usize),
    /// By its place in `NAMED_SECRETS`.
    NamedSecret(usize),
    Secrets,
}

/// Drops the parts of an Application that are large and never read, and the spare room in its lists.
pub fn slim(mut app: Application) -> Application {
    operation::distrust_future_end(&mut app, Time::now());
    app.metadata.managed_fields = None;
    app.metadata.annotations.as_mut().map(|annotations| annotations.remove(LAST_APPLIED));
    app.status.resources.shrink_to_fit();
    app.status.history.shrink_to_fit();
    if let Some(result) = app.status.operation_state.as_mut().and_then(|state| state.sync_result.as_mut()) {
        result.resources.shrink_to_fit();
    }
    app
}

impl Controller {
    /// Never returns.
    pub(super) async fn follow_inputs(&self) {
        let inputs = [Input::Apps, Input::Projects, Input::Secrets]
            .into_iter()
            .chain((0..CONFIG_MAPS.len()).map(Input::Config))
            .chain((0..NAMED_SECRETS.len()).map(Input::NamedSecret));
        let watches: Vec<_> = inputs.map(|input| self.watch(input)).collect();
        let mut changes = stream::select_all(watches);
        let mut named = NAMED_SECRETS.map(|_| Mirror::new());
        let (mut projects, mut config, mut secrets) =
            (Mirror::new(), CONFIG_MAPS.map(|_| Mirror::new()), Mirror::new());
        let (mut listed_apps, mut ready, mut failing) = (HashSet::new(), HashSet::new(), HashSet::new());
        while let Some((input, change)) = changes.next().await {
            if matches!(&change, Change::Failed(error) if error.is_not_found()) && self.config.upgrade_crds {
                // The leader creates the CRD, and an old leader stays until this replica is ready.
                self.awaits_crd.store(true, Ordering::Relaxed);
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
                let find = |name: &str| config.iter().find_map(|mirror| mirror.objects.get(name));
                let find_secret = |name: &str| named.iter().find_map(|mirror| mirror.objects.get(name));
                self.set_settings(StoredSettings::new(find, find_secret, secrets.objects.values()).settings);
            }
            self.ready.send_if_modified(|was| std::mem::replace(was, ready.len() == changes.len()) != *was);
        }
    }

    fn watch(&self, input: Input) -> BoxStream<'static, (Input, Change)> {
        let mut selection = Selection { namespace: Some(self.config.namespace.clone()), ..Selection::default() };
        let kind = match input {
            Input::Apps => {
                selection.namespace = Some(self.config.app_namespace().to_owned()).filter(|it| !it.is_empty());
                applications()
            }
            Input::Projects => app_projects(),
            Input::Config(at) => {
                selection.fields = Some(format!("metadata.name={}", CONFIG_MAPS[at]));
                stored_settings::config_maps()
            }
            Input::NamedSecret(at) => {
                selection.fields = Some(format!("metadata.name={}", NAMED_SECRETS[at]));
                stored_settings::secrets()
            }
            Input::Secrets => {
                selection.labels = Some(SECRET_TYPE_LABEL.into());
                stored_settings::secrets()
            }
        };
        watch(&self.cluster.client, &kind, selection).map(move |change| (input, change)).boxed()
    }

    fn take_app(&self, change: Change, listed: &mut HashSet<String>) {
        let is_listed = matches!(change, Change::Listed(_));
        let instance = |raw: &Raw| self.apps.instance(raw.namespace(), raw.name());
        let raw = match change {
            Change::Relisting => return listed.clear(),
            Change::Ready => return self.apps.retain(&std::mem::take(listed)),
            Change::Removed(raw) => return self.apps.remove(&instance(&raw)),
            Change::Put(raw) | Change::Listed(raw) if self.config.manages(raw.namespace()) => raw,
            _ => return,
        };
        let name = instance(&raw);
        if is_listed {
            listed.insert(name.clone());
        }
        if self.apps.has(&name, Version::of(raw.resource_version())) {
            // A list is behind us after a write of ours that it missed, or after the cluster was restored from a backup.
            let is_behind =
                |it: &Arc<Handle>| is_listed && Version::of(raw.resource_version()).is_before(version(&it.app()));
            if let Some(handle) = self.apps.handle(&name).filter(is_behind) {
                handle.is_doubted.store(true, Ordering::Relaxed);
                handle.wake.notify_one();
            }
            return;
        }
        match raw.parse() {
            Ok(app) => self.apps.put(slim(app)),
            Err(error) => {
                tracing::error!(app = name, "this Application cannot be read, and is left alone: {error}");
                self.apps.remove(&name);
            }
        }
    }

    fn set_settings(&self, settings: Settings) {
        if settings != *self.settings() {
            settings.problems.iter().for_each(|problem| tracing::warn!("{problem}"));
            self.settings.send_replace(Arc::new(settings));
            self.poll.send_replace(Instant::now());
            self.apps.wake_if(|_| true);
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
