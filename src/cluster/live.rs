//! The cache of live objects. A kind is watched for as long as some app takes an interest in it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::AbortHandle;

use super::store::{Sighting, Store, Ticket, Version};
use super::{ApiError, Change, Cluster, Kind, Raw, Result, Selection, watch};
use crate::base::fingerprint;
use crate::diff::{compare, tracking};
use crate::manifest::{Gvk, Key, Object};
use crate::settings::Tracking;

const LIST_DEADLINE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(super) struct Stores {
    /// By kind, and by the namespace that the watch keeps to, if any.
    watched: Mutex<HashMap<(Gvk, String), Weak<Watched>>>,
    groups: Mutex<HashMap<u64, Dependence>>,
}

/// The API groups that a reader depends on, served or not.
type Dependence = (HashSet<String>, Arc<Notify>);

pub(super) struct Watched {
    kind: Arc<Kind>,
    tracking: Tracking,
    state: Mutex<State>,
    readiness: tokio::sync::watch::Sender<Readiness>,
    task: OnceLock<AbortHandle>,
    opened: Instant,
    events: AtomicU64,
}

/// Figures about one watched kind.
pub struct WatchedKind {
    pub gvk: Gvk,
    pub objects: usize,
    pub events: u64,
    pub age: Duration,
}

#[derive(Default)]
struct State {
    store: Store,
    readers: HashMap<u64, Reader>,
}

struct Reader {
    app: u64,
    keys: HashSet<Key>,
    wake: Arc<Notify>,
    statuses: Option<Arc<StatusChanges>>,
}

/// Objects of which only the status has changed, in their newest versions.
#[derive(Default)]
pub struct StatusChanges {
    objects: Mutex<HashMap<Key, Object>>,
    news: Notify,
}

impl StatusChanges {
    /// Waits for some, and takes them.
    pub async fn next(&self) -> Vec<Object> {
        self.news.notified().await;
        std::mem::take(&mut *self.objects.lock()).into_values().collect()
    }
}

#[derive(Clone, PartialEq)]
enum Readiness {
    Listing,
    Ready,
    Failed(ApiError),
    /// The server no longer has the kind. This is final.
    Unserved,
}

/// Objects of these kinds are often large and mostly foreign, so only their metadata is watched.
fn is_big(gvk: &Gvk) -> bool {
    matches!(
        (gvk.group.as_str(), gvk.kind.as_str()),
        ("", "Secret" | "ConfigMap") | ("apiextensions.k8s.io", "CustomResourceDefinition")
    )
}

impl Stores {
    pub(super) fn figures(&self) -> Vec<WatchedKind> {
        let all: Vec<Arc<Watched>> = self.watched.lock().values().filter_map(Weak::upgrade).collect();
        let figures = |it: &Arc<Watched>| WatchedKind {
            gvk: it.kind.gvk.clone(),
            objects: it.state.lock().store.size(),
            events: it.events.load(Ordering::Relaxed),
            age: it.opened.elapsed(),
        };
        all.iter().map(figures).collect()
    }

    pub(super) fn get(&self, gvk: &Gvk, part: &str) -> Option<Arc<Watched>> {
        self.watched.lock().get(&(gvk.clone(), part.to_owned()))?.upgrade()
    }

    pub(super) fn wake_group(&self, group: &str) {
        let readers = self.groups.lock();
        readers.values().filter(|(groups, _)| groups.contains(group)).for_each(|(_, wake)| wake.notify_one());
    }

    fn open(&self, cluster: &Cluster, kind: &Arc<Kind>, part: &str, tracking: &Tracking) -> Arc<Watched> {
        let (mut all, id) = (self.watched.lock(), (kind.gvk.clone(), part.to_owned()));
        let fits = |it: &Arc<Watched>| {
            it.kind == *kind && it.tracking == *tracking && *it.readiness.borrow() != Readiness::Unserved
        };
        if let Some(watched) = all.get(&id).and_then(Weak::upgrade).filter(fits) {
            return watched;
        }
        let watched = Arc::new(Watched {
            kind: kind.clone(),
            tracking: tracking.clone(),
            state: Mutex::default(),
            readiness: tokio::sync::watch::Sender::new(Readiness::Listing),
            task: OnceLock::new(),
            opened: Instant::now(),
            events: AtomicU64::new(0),
        });
        watched.state.lock().store.begin_list();
        let namespace = Some(part.to_owned()).filter(|it| !it.is_empty());
        let selection = Selection { namespace, metadata_only: is_big(&kind.gvk), ..Selection::default() };
        let (mut changes, weak) = (watch(&cluster.client, kind, selection), Arc::downgrade(&watched));
        all.retain(|_, watched| watched.strong_count() > 0);
        all.insert(id, weak.clone());
        let task = tokio::spawn(async move {
            while let Some(change) = changes.next().await
                && weak.upgrade().is_some_and(|watched| watched.take(change))
            {}
        });
        let _ = watched.task.set(task.abort_handle());
        watched
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        self.task.get().inspect(|task| task.abort());
    }
}

impl Watched {
    /// Returns whether to go on watching.
    fn take(&self, change: Change) -> bool {
        self.events.fetch_add(matches!(change, Change::Put(_) | Change::Removed(_)).into(), Ordering::Relaxed);
        match change {
            Change::Relisting => {
                let mut state = self.state.lock();
                state.store.begin_list();
                // After a failure, readers keep getting the error and do not wait for each new try.
                if *self.readiness.borrow() == Readiness::Ready {
                    self.readiness.send_replace(Readiness::Listing);
                }
            }
            Change::Listed(raw) => self.put(&raw, false),
            Change::Put(raw) => self.put(&raw, true),
            Change::Removed(raw) => {
                let (key, mut state) = (self.kind.key(raw.namespace(), raw.name()), self.state.lock());
                let app = state.store.remove(&key, Version::of(raw.resource_version()));
                state.wake(&key, [app, None]);
            }
            Change::Ready => {
                self.state.lock().store.end_list();
                self.announce(Readiness::Ready);
            }
            Change::Failed(error) if error.is_not_found() => {
                self.announce(Readiness::Unserved);
                return false;
            }
            Change::Failed(error) => {
                tracing::debug!("watching {}: {error}", self.kind.gvk);
                if *self.readiness.borrow() != Readiness::Ready {
                    self.announce(Readiness::Failed(error));
                }
            }
        }
        true
    }

    fn announce(&self, readiness: Readiness) {
        let state = self.state.lock();
        let old = self.readiness.send_replace(readiness.clone());
        // A reader of a kind that was never served has just been told so. Waking it would only repeat that.
        if old != readiness && (old, readiness) != (Readiness::Listing, Readiness::Unserved) {
            state.readers.values().for_each(|reader| reader.wake.notify_one());
        }
    }

    fn put(&self, raw: &Raw, wakes: bool) {
        let (key, version) = (self.kind.key(raw.namespace(), raw.name()), Version::of(raw.resource_version()));
        if self.state.lock().store.skip(&key, version) {
            return;
        }
        // An object that cannot be read is left to a GET, which fails for the app that wants it and for no other.
        let object = raw.object(&self.kind).ok();
        let app = object.as_ref().and_then(|it| tracking::manager_of(it, &self.tracking)).map(fingerprint);
        let object = object.filter(|_| !is_big(&self.kind.gvk));
        let old = self.state.lock().store.object_at(&key);
        let content = |it: &Object| compare::content_digest(&it.value(), true);
        let same_content = object.clone().filter(|new| wakes && old.is_some_and(|old| content(&old) == content(new)));
        let mut state = self.state.lock();
        let old_app = state.store.put(Sighting { key: key.clone(), uid: fingerprint(raw.uid()), version, app, object });
        match same_content {
            Some(object) => state.report_status(&object, app),
            None if wakes => state.wake(&key, [app, old_app]),
            None => {}
        }
    }

    pub(super) fn ticket(&self, key: &Key) -> Ticket {
        self.state.lock().store.ticket(key)
    }

    /// Takes in the answer to a request. The watch's echo of it will wake nobody, so other readers are woken here.
    pub(super) fn absorb(&self, ticket: Ticket, key: &Key, answer: Option<&Object>) {
        let mut state = self.state.lock();
        let Some(object) = answer else { return state.store.absorb_absence(ticket, key) };
        let version = Version::of(object.resource_version());
        let app = tracking::manager_of(object, &self.tracking).map(fingerprint);
        let old_app = state.store.app_at(key);
        let is_news = state.store.ticket(key).is_before(version);
        let uid = fingerprint(object.uid());
        state.store.absorb(ticket, Sighting { key: key.clone(), uid, version, app, object: Some(object.clone()) });
        if is_news {
            state.wake(key, [app, old_app]);
        }
    }

    fn enrol(&self, id: u64, reader: Option<Reader>) {
        self.state.lock().enrol(id, reader);
    }

    async fn read(&self, id: u64) -> Result<Vec<(Key, Option<Object>)>> {
        let mut readiness = self.readiness.subscribe();
        loop {
            {
                let state = self.state.lock();
                match &*readiness.borrow_and_update() {
                    Readiness::Listing => {}
                    Readiness::Failed(error) => return Err(error.clone()),
                    Readiness::Unserved => return Err(ApiError::Unreachable("the kind is no longer served".into())),
                    Readiness::Ready => {
                        let reader = state.readers.get(&id);
                        return Ok(reader.map(|it| state.store.read(&it.keys, it.app)).unwrap_or_default());
                    }
                }
            }
            if tokio::time::timeout(LIST_DEADLINE, readiness.changed()).await.is_err() {
                return Err(ApiError::Unreachable(format!("no answer in {} s", LIST_DEADLINE.as_secs())));
            }
        }
    }
}

impl State {
    fn enrol(&mut self, id: u64, reader: Option<Reader>) {
        let old = self.readers.remove(&id).map(|old| old.keys).unwrap_or_default();
        let none = HashSet::new();
        let new = reader.as_ref().map_or(&none, |reader| &reader.keys);
        new.difference(&old).for_each(|key| self.store.want(key));
        old.difference(new).for_each(|key| self.store.unwant(key));
        self.readers.extend(reader.map(|reader| (id, reader)));
    }

    fn wake(&self, key: &Key, apps: [Option<u64>; 2]) {
        self.readers_of(key, apps).for_each(|reader| reader.wake.notify_one());
    }

    fn report_status(&self, object: &Object, app: Option<u64>) {
        for reader in self.readers_of(object.key(), [app, None]) {
            match &reader.statuses {
                Some(statuses) => {
                    statuses.objects.lock().insert(object.key().clone(), object.clone());
                    statuses.news.notify_one();
                }
                None => reader.wake.notify_one(),
            }
        }
    }

    fn readers_of(&self, key: &Key, apps: [Option<u64>; 2]) -> impl Iterator<Item = &Reader> {
        let is_owner = move |reader: &Reader| apps.contains(&Some(reader.app));
        // Mostly no other app asks for the key, which spares a lookup in each of them.
        let asking_owners = self.readers.values().filter(|it| is_owner(it) && it.keys.contains(key)).count();
        let others_ask = self.store.askers(key) > asking_owners;
        self.readers.values().filter(move |it| is_owner(it) || (others_ask && it.keys.contains(key)))
    }
}

/// One app's view of the cluster. It is woken when anything that it last read changes.
pub struct Interest {
    cluster: Arc<Cluster>,
    id: u64,
    app: u64,
    wake: Arc<Notify>,
    statuses: Option<Arc<StatusChanges>>,
    watched: Vec<Arc<Watched>>,
}

impl Interest {
    pub fn new(cluster: Arc<Cluster>, instance: &str, wake: Arc<Notify>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        Self { cluster, id, app: fingerprint(instance), wake, statuses: None, watched: Vec::new() }
    }

    /// From now on a change of an object's status alone does not wake the app, and is reported there.
    pub fn divert_statuses(&mut self) -> Arc<StatusChanges> {
        self.statuses.get_or_insert_default().clone()
    }

    /// Wakes the app when the kinds of these API groups change.
    pub fn depend_on(&self, groups: HashSet<String>) {
        self.cluster.stores.groups.lock().insert(self.id, (groups, self.wake.clone()));
    }

    /// The objects at these keys, and all others of these kinds that the app tracks.
    pub async fn read(
        &mut self,
        wanted: Vec<(Arc<Kind>, HashSet<Key>)>,
        tracking: &Tracking,
    ) -> Result<BTreeMap<Key, Object>> {
        let (mut unread, mut asked, mut watched) = (Vec::new(), HashMap::new(), Vec::new());
        let scope = &self.cluster.scope;
        wanted.iter().try_for_each(|(kind, keys)| keys.iter().try_for_each(|key| scope.check(kind, key)))?;
        for (kind, keys) in wanted {
            asked.extend(keys.iter().map(|key| (key.clone(), kind.clone())));
            if kind.watchable {
                for part in scope.parts(&kind) {
                    let keys = keys.iter().filter(|key| scope.part_of(key) == part).cloned().collect();
                    let store = self.cluster.stores.open(&self.cluster, &kind, part, tracking);
                    let (wake, statuses) = (self.wake.clone(), self.statuses.clone());
                    store.enrol(self.id, Some(Reader { app: self.app, keys, wake, statuses }));
                    watched.push(store);
                }
            } else {
                unread.extend(keys.into_iter().map(|key| (kind.clone(), key)));
            }
        }
        for old in std::mem::replace(&mut self.watched, watched) {
            if !self.watched.iter().any(|kept| Arc::ptr_eq(kept, &old)) {
                old.enrol(self.id, None);
            }
        }
        let mut found = BTreeMap::new();
        for store in &self.watched {
            let objects = store.read(self.id).await.map_err(|error| {
                self.cluster.discovery.forget(&store.kind.gvk.group);
                error.during(format_args!("listing {}", store.kind.gvk))
            })?;
            // Where an app uses two versions of a kind, each object is read in its manifest's.
            let is_in_its_version = |key: &Key| asked.get(key).is_none_or(|it| *it == store.kind);
            for (key, object) in objects.into_iter().filter(|(key, _)| is_in_its_version(key)) {
                match object {
                    Some(object) => drop(found.insert(key, object)),
                    None => unread.push((store.kind.clone(), key)),
                }
            }
        }
        let cluster = &*self.cluster;
        let get = |(kind, key): (Arc<Kind>, Key)| async move { cluster.objects().get(&kind, &key).await };
        let fetched: Vec<_> = stream::iter(unread).map(get).buffer_unordered(8).try_collect().await?;
        found.extend(fetched.into_iter().flatten().map(|object| (object.key().clone(), object)));
        Ok(found)
    }
}

impl Drop for Interest {
    fn drop(&mut self) {
        self.watched.iter().for_each(|store| store.enrol(self.id, None));
        self.cluster.stores.groups.lock().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::seeded())]

        /// Each step enrols a reader for an app, asking for the key or not, or removes it.
        #[test]
        fn a_change_reaches_the_apps_that_track_the_object_and_all_that_ask_for_it(
            steps in prop::collection::vec((0..5_u64, prop::option::of((0..3_u64, any::<bool>()))), 0..12),
            apps in prop::array::uniform2(prop::option::of(0..3_u64)),
        ) {
            let (key, mut state) = (Key::new("", "ConfigMap", "prod", "a"), State::default());
            for (id, step) in steps {
                let keys = |asks: bool| HashSet::from_iter(asks.then(|| key.clone()));
                let reader = |(app, asks)| Reader { app, keys: keys(asks), wake: Arc::default(), statuses: None };
                state.enrol(id, step.map(reader));
            }
            let concerned = state.readers.values().filter(|it| apps.contains(&Some(it.app)) || !it.keys.is_empty());
            prop_assert!(state.readers_of(&key, apps).map(std::ptr::from_ref).eq(concerned.map(std::ptr::from_ref)));
        }
    }
}
