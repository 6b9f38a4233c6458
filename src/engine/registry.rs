//! The newest known copy of each Application, and the way to its task.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use kube::api::ObjectMeta;
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use crate::api::{Application, OperationState, Phase, SyncPhase, instance_name};
use crate::base::Time;
use crate::cluster::{RequestTally, Version};
use crate::manifest::Gvk;
use crate::manifest::Key;
use crate::manifest::annotation::LAST_APPLIED;
use crate::sync::operation;

/// The handles of all apps, by their names in tracking marks.
#[derive(Default)]
pub struct Registry {
    control_namespace: String,
    handles: Mutex<BTreeMap<String, Arc<Handle>>>,
    /// Those that have no task yet.
    new: Mutex<BTreeSet<String>>,
    pub arrivals: Notify,
    /// Tells that an app went, or moved to another project.
    pub departures: Notify,
    /// Tells that an app came, went, or changed in anything but its status.
    pub changes: watch::Sender<()>,
    /// Tells of every change, the status included.
    pub news: watch::Sender<()>,
}

/// One Application, for as long as its UID lasts.
#[derive(Default)]
pub struct Handle {
    pub instance: String,
    app: Mutex<Arc<Application>>,
    gone: AtomicBool,
    pub wake: Arc<Notify>,
    /// It waits on something in another app's status.
    pub follows_others: AtomicBool,
    /// Another app has seen a newer commit of its repository.
    pub is_behind: AtomicBool,
    /// The server may hold an older version than we do.
    pub is_doubted: AtomicBool,
    /// Kinds in which a sweep found objects of this app.
    pub strays: Mutex<BTreeSet<Gvk>>,
    /// What an observing controller would have saved.
    pub observed: Mutex<Option<Arc<Application>>>,
    /// A digest of the manifests, and of the live objects that differ from them.
    pub differences: AtomicU64,
    /// The hooks of the running sync, with their phases and waves. The status lists only those that have started.
    pub hooks: Mutex<Vec<(SyncPhase, i64, Key)>>,
    pub counts: Mutex<AppCounts>,
    pub requests: Arc<RequestTally>,
}

/// What is counted for one app.
#[derive(Default)]
pub struct AppCounts {
    /// By outcome, and by whether it was a dry run.
    pub syncs: BTreeMap<(Phase, bool), u64>,
    pub sync_seconds: u64,
    pub orphans: Option<usize>,
}

impl AppCounts {
    pub fn note_finished(&mut self, state: &OperationState) {
        let dry_run = state.operation.is_dry_run();
        *self.syncs.entry((state.phase, dry_run)).or_default() += 1;
        self.sync_seconds += state.finished_at.map_or(0, |end| end.since(state.started_at).as_secs());
    }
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

pub fn version(app: &Application) -> Version {
    Version::of(app.metadata.resource_version.as_deref().unwrap_or_default())
}

impl Handle {
    pub fn new(instance: String, app: Application) -> Self {
        Self { instance, app: Mutex::new(Arc::new(app)), ..Self::default() }
    }

    pub fn app(&self) -> Arc<Application> {
        self.app.lock().clone()
    }

    pub fn newest_verdict(&self) -> Arc<Application> {
        let observed = self.observed.lock().clone();
        observed.unwrap_or_else(|| self.app())
    }

    pub fn is_gone(&self) -> bool {
        self.gone.load(Ordering::Relaxed)
    }

    pub fn retire(&self) {
        self.gone.store(true, Ordering::Relaxed);
        self.wake.notify_one();
    }
}

impl Registry {
    pub fn new(control_namespace: String) -> Self {
        Self { control_namespace, ..Self::default() }
    }

    pub fn instance(&self, namespace: &str, name: &str) -> String {
        instance_name(namespace, name, &self.control_namespace)
    }

    pub fn at(&self, namespace: &str, name: &str) -> Option<Arc<Handle>> {
        self.handle(&self.instance(namespace, name)).filter(|it| it.app().namespace() == namespace)
    }

    pub fn handle(&self, name: &str) -> Option<Arc<Handle>> {
        self.handles.lock().get(name).filter(|handle| !handle.is_gone()).cloned()
    }

    pub fn find(&self, name: &str) -> Option<Arc<Application>> {
        Some(self.handle(name)?.app())
    }

    pub fn handles(&self) -> Vec<Arc<Handle>> {
        self.handles.lock().values().filter(|handle| !handle.is_gone()).cloned().collect()
    }

    pub fn all(&self) -> Vec<Arc<Application>> {
        self.handles().iter().map(|handle| handle.app()).collect()
    }

    /// Takes in what the watch saw.
    pub fn put(&self, app: Application) {
        let instance = app.instance(&self.control_namespace);
        let known = self.handles.lock().get(&instance).cloned();
        if let Some(handle) = known.as_ref().filter(|it| it.app().metadata.uid == app.metadata.uid) {
            self.update(handle, app);
            return handle.wake.notify_one();
        }
        known.inspect(|old| old.retire());
        let handle = Arc::new(Handle::new(instance, app));
        let mut new = self.new.lock();
        new.insert(handle.instance.clone());
        self.handles.lock().insert(handle.instance.clone(), handle.clone());
        drop(new);
        self.arrivals.notify_one();
        self.changes.send_replace(());
        self.wake_followers(Some(&handle));
    }

    /// Takes in a copy of the handle's app, unless a newer one is known.
    pub fn update(&self, handle: &Handle, app: Application) -> Arc<Application> {
        let app = Arc::new(app);
        let mut known = handle.app.lock();
        if !version(&app).is_at_most(version(&known)) {
            if known.spec.project != app.spec.project {
                self.departures.notify_one();
            }
            let old = std::mem::replace(&mut *known, app.clone());
            drop(known);
            let declared =
                |app: &Application| ObjectMeta { resource_version: None, generation: None, ..app.metadata.clone() };
            if old.spec != app.spec || declared(&old) != declared(&app) {
                self.changes.send_replace(());
            }
            self.wake_followers(Some(handle));
        }
        app
    }

    pub fn remove(&self, name: &str) {
        self.new.lock().remove(name);
        let removed = self.handles.lock().remove(name);
        removed.inspect(|handle| handle.retire());
        self.departures.notify_one();
        self.changes.send_replace(());
        self.wake_followers(None);
    }

    /// Removes the apps that a list did not name.
    pub fn retain(&self, listed: &HashSet<String>) {
        let missing: Vec<String> = self.handles.lock().keys().filter(|name| !listed.contains(*name)).cloned().collect();
        missing.iter().for_each(|name| self.remove(name));
    }

    /// For when no app has a task.
    pub fn renew_all(&self) {
        let names: Vec<String> = self.handles.lock().keys().cloned().collect();
        self.new.lock().extend(names);
    }

    pub fn take_new(&self) -> Vec<Arc<Handle>> {
        let mut new = self.new.lock();
        std::mem::take(&mut *new).iter().filter_map(|name| self.handle(name)).collect()
    }

    pub fn wake_if(&self, concerned: impl Fn(&Application) -> bool) {
        self.handles.lock().values().filter(|it| concerned(&it.app())).for_each(|it| it.wake.notify_one());
    }

    fn wake_followers(&self, changed: Option<&Handle>) {
        self.news.send_replace(());
        let follows = |it: &&Arc<Handle>| {
            it.follows_others.load(Ordering::Relaxed) && changed.is_none_or(|changed| !std::ptr::eq(changed, &***it))
        };
        self.handles.lock().values().filter(follows).for_each(|it| it.wake.notify_one());
    }

    pub fn report_strays(&self, kinds: &HashMap<String, BTreeSet<Gvk>>) {
        for (handle, kinds) in kinds.iter().filter_map(|(name, kinds)| Some((self.handle(name)?, kinds))) {
            handle.strays.lock().extend(kinds.iter().cloned());
            handle.wake.notify_one();
        }
    }
}
