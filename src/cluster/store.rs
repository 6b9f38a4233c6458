//! What is known of the objects of one kind, from a watch and from the answers to our own requests.
//!
//! The two arrive in any order. The newer version always wins, so a reader never sees a copy older than its own
//! last write. Only objects that an app tracks or asks for are kept; of the others, a hash of the key.

use std::collections::{HashMap, HashSet};

use crate::base::fingerprint;
use crate::manifest::{Key, Object};

/// One version of an object.
#[derive(Clone)]
pub struct Sighting {
    pub key: Key,
    pub uid: u64,
    pub version: Version,
    /// A hash of the name of the app that tracks it.
    pub app: Option<u64>,
    /// `None` if only the metadata came.
    pub object: Option<Object>,
}

/// A resourceVersion. One that is no number cannot be ordered, and the last to arrive wins.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Version(Option<u64>);

impl Version {
    pub fn of(text: &str) -> Self {
        Self(text.parse().ok())
    }

    pub fn is_before(self, other: Self) -> bool {
        matches!((self.0, other.0), (Some(a), Some(b)) if a < b)
    }

    pub fn is_at_most(self, other: Self) -> bool {
        self.is_before(other) || (self.0.is_some() && self == other)
    }
}

#[derive(Clone, Default)]
struct Entry {
    uid: u64,
    version: Version,
    app: Option<u64>,
    content: Content,
}

#[derive(Clone, Default)]
enum Content {
    /// It takes a GET to know.
    #[default]
    Unread,
    Whole(Object),
    /// We know of a deletion that the watch has yet to report.
    Gone,
}

/// The state of the store when a request was sent.
#[derive(Clone, Copy, Default)]
pub struct Ticket {
    list: u64,
    entry: Option<(u64, Version)>,
}

impl Ticket {
    /// Whether the store had yet to hear of this version.
    pub fn is_before(self, version: Version) -> bool {
        self.entry.is_some_and(|(_, known)| known.is_before(version)) || (self.entry.is_none() && version.0.is_some())
    }
}

/// The cached objects of one kind.
#[derive(Default)]
pub struct Store {
    entries: HashMap<Key, Entry>,
    /// How many readers ask for each key.
    wanted: HashMap<Key, usize>,
    foreign: HashSet<u64>,
    /// The newest version that the watch has reported.
    seen: Version,
    /// Counts the lists that have ended.
    list: u64,
    listing: bool,
}

impl Store {
    pub fn want(&mut self, key: &Key) {
        *self.wanted.entry(key.clone()).or_default() += 1;
        if self.foreign.remove(&fingerprint(key)) {
            self.entries.entry(key.clone()).or_default();
        }
    }

    /// How many readers ask for the key.
    pub fn askers(&self, key: &Key) -> usize {
        self.wanted.get(key).copied().unwrap_or(0)
    }

    pub fn unwant(&mut self, key: &Key) {
        let Some(count) = self.wanted.get_mut(key) else { return };
        *count -= 1;
        if *count == 0 {
            self.wanted.remove(key);
            if self.entries.get(key).is_some_and(|entry| entry.app.is_none()) {
                self.entries.remove(key);
                self.foreign.insert(fingerprint(key));
            }
        }
    }

    /// Nothing may be read until [`Self::end_list`].
    pub fn begin_list(&mut self) {
        // Writes that are noted while a list runs must outlast its restarts.
        self.entries.retain(|_, entry| self.listing && matches!(entry.content, Content::Unread));
        self.foreign.clear();
        (self.seen, self.listing) = (Version::default(), true);
    }

    pub fn end_list(&mut self) {
        (self.list, self.listing) = (self.list + 1, false);
    }

    /// Takes in a watch event that brings nothing new, and returns whether it was one. Any other is not counted as
    /// seen until it is put: in between, its object would look deleted.
    pub fn skip(&mut self, key: &Key, version: Version) -> bool {
        let is_known = self.entries.get(key).is_some_and(|entry| match entry.content {
            Content::Unread => version.is_before(entry.version),
            _ => version.is_at_most(entry.version),
        });
        if is_known {
            self.advance(version);
        }
        is_known
    }

    fn advance(&mut self, version: Version) {
        if !version.is_before(self.seen) {
            self.seen = version;
        }
    }

    /// Takes in what the watch saw, and returns the app that tracked the object before.
    pub fn put(&mut self, seen: Sighting) -> Option<u64> {
        let old = self.entries.get(&seen.key);
        let old_app = old.and_then(|old| old.app);
        let is_deleted = old.is_some_and(|old| matches!(old.content, Content::Gone) && old.uid == seen.uid);
        self.advance(seen.version);
        if !is_deleted && !self.skip(&seen.key, seen.version) {
            self.insert(seen);
        }
        old_app
    }

    /// Takes in a deletion that the watch saw, and returns the app that tracked the object.
    pub fn remove(&mut self, key: &Key, version: Version) -> Option<u64> {
        self.advance(version);
        self.foreign.remove(&fingerprint(key));
        if version.is_before(self.entries.get(key)?.version) {
            return None;
        }
        self.entries.remove(key)?.app
    }

    pub fn size(&self) -> usize {
        self.entries.len()
    }

    pub fn object_at(&self, key: &Key) -> Option<Object> {
        match &self.entries.get(key)?.content {
            Content::Whole(object) => Some(object.clone()),
            Content::Unread | Content::Gone => None,
        }
    }

    pub fn app_at(&self, key: &Key) -> Option<u64> {
        self.entries.get(key)?.app
    }

    pub fn ticket(&self, key: &Key) -> Ticket {
        Ticket { list: self.list, entry: self.entries.get(key).map(|entry| (entry.uid, entry.version)) }
    }

    /// Takes in the answer to a request.
    pub fn absorb(&mut self, ticket: Ticket, mut answer: Sighting) {
        let is_outdated = match self.entries.get(&answer.key) {
            Some(entry) if matches!(entry.content, Content::Gone) && entry.uid == answer.uid => true,
            Some(entry) => answer.version.is_before(entry.version),
            // The watch has passed this version and holds nothing, so it saw the object deleted.
            None => !self.listing && ticket.list == self.list && answer.version.is_at_most(self.seen),
        };
        if self.listing || ticket.list != self.list {
            // The list may be from before or after this answer, and says nothing of deletions in between.
            answer.object = None;
        }
        if !is_outdated {
            self.insert(answer);
        }
    }

    /// Takes in that the object, as it was when the ticket was taken, no longer exists.
    pub fn absorb_absence(&mut self, ticket: Ticket, key: &Key) {
        if let Some(entry) = self.entries.get_mut(key)
            && ticket.entry == Some((entry.uid, entry.version))
        {
            entry.content = Content::Gone;
        }
    }

    fn insert(&mut self, seen: Sighting) {
        let Sighting { key, uid, version, app, object } = seen;
        if app.is_none() && !self.wanted.contains_key(&key) {
            self.foreign.insert(fingerprint(&key));
            self.entries.remove(&key);
            return;
        }
        self.foreign.remove(&fingerprint(&key));
        self.entries.insert(key, Entry { uid, version, app, content: object.map_or(Content::Unread, Content::Whole) });
    }

    /// The objects at these keys and those that this app tracks; `None` for one that takes a GET.
    pub fn read(&self, keys: &HashSet<Key>, app: u64) -> Vec<(Key, Option<Object>)> {
        let tracked = self.entries.iter().filter(|(key, entry)| entry.app == Some(app) && !keys.contains(key));
        let asked = keys.iter().filter_map(|key| self.entries.get_key_value(key));
        let content = |(key, entry): (&Key, &Entry)| match &entry.content {
            Content::Unread => Some((key.clone(), None)),
            Content::Whole(object) => Some((key.clone(), Some(object.clone()))),
            Content::Gone => None,
        };
        asked.chain(tracked).filter_map(content).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};

    const APP: u64 = 1;

    fn key() -> Key {
        Key::new("", "ConfigMap", "prod", "a")
    }

    fn sighting(uid: u64, version: u64, app: Option<u64>) -> Sighting {
        let object =
            patched(&object("ConfigMap", "a", &[]), json!({"metadata": {"resourceVersion": version.to_string()}}));
        Sighting { key: key(), uid, version: Version(Some(version)), app, object: Some(object) }
    }

    fn ready() -> Store {
        let mut store = Store::default();
        store.begin_list();
        store.end_list();
        store
    }

    /// `None` if it is absent, and `Some(None)` if it takes a GET.
    fn version(store: &Store) -> Option<Option<u64>> {
        let (_, object) = store.read(&HashSet::from([key()]), APP).pop()?;
        Some(object.map(|it| it.resource_version().parse().unwrap()))
    }

    #[test]
    fn a_foreign_object_is_dropped_and_fetched_once_it_is_wanted() {
        let mut store = ready();
        store.put(sighting(1, 5, None));
        assert!(store.entries.is_empty());
        store.want(&key());
        assert_eq!(version(&store), Some(None));
        store.absorb(store.ticket(&key()), sighting(1, 5, None));
        assert_eq!(version(&store), Some(Some(5)));
        store.unwant(&key());
        assert!(store.entries.is_empty());
    }

    #[test]
    fn a_late_answer_does_not_bring_back_what_the_watch_saw_deleted() {
        let mut store = ready();
        let ticket = store.ticket(&key());
        store.put(sighting(1, 5, Some(APP)));
        store.remove(&key(), Version(Some(6)));
        store.absorb(ticket, sighting(1, 5, Some(APP)));
        assert_eq!(version(&store), None);
    }

    #[test]
    fn an_answer_counts_while_the_watch_is_still_parsing_its_echo() {
        let mut store = ready();
        let ticket = store.ticket(&key());
        assert!(!store.skip(&key(), Version(Some(5))));
        store.absorb(ticket, sighting(1, 5, Some(APP)));
        assert_eq!(version(&store), Some(Some(5)));
    }

    #[test]
    fn our_own_delete_hides_the_object_until_another_takes_its_place() {
        let mut store = ready();
        store.put(sighting(1, 5, Some(APP)));
        store.absorb_absence(store.ticket(&key()), &key());
        store.put(sighting(1, 6, Some(APP)));
        assert_eq!(version(&store), None);
        store.put(sighting(2, 8, Some(APP)));
        assert_eq!(version(&store), Some(Some(8)));
    }

    #[test]
    fn a_late_not_found_does_not_hide_a_newer_object() {
        let mut store = ready();
        store.put(sighting(1, 5, Some(APP)));
        let ticket = store.ticket(&key());
        store.put(sighting(2, 8, Some(APP)));
        store.absorb_absence(ticket, &key());
        assert_eq!(version(&store), Some(Some(8)));
    }

    #[test]
    fn a_write_during_a_list_is_read_again() {
        let mut store = ready();
        let ticket = store.ticket(&key());
        store.begin_list();
        store.absorb(ticket, sighting(1, 9, Some(APP)));
        store.put(sighting(1, 5, Some(APP)));
        store.end_list();
        assert_eq!(version(&store), Some(None));
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        /// Each step of the history is a write or a delete. The watch reports all in order, at its own pace.
        #[test]
        fn no_copy_is_older_than_our_last_write(history in prop::collection::vec((any::<bool>(), any::<bool>(), 0..3usize), 1..20)) {
            let (mut store, mut pending) = (ready(), std::collections::VecDeque::new());
            let (mut uid, mut current, mut last_write) = (0, None, 0);
            let report = |store: &mut Store, (uid, at, exists): (u64, u64, bool)| match exists {
                true => store.put(sighting(uid, at, Some(APP))),
                false => store.remove(&key(), Version(Some(at))),
            };
            for (at, (exists, is_ours, reported)) in (1..).zip(history) {
                uid += u64::from(current.is_none());
                current = exists.then_some(at);
                let ticket = store.ticket(&key());
                pending.push_back((uid, at, exists));
                for event in pending.drain(..reported.min(pending.len())) {
                    report(&mut store, event);
                }
                if exists && is_ours {
                    store.absorb(ticket, sighting(uid, at, Some(APP)));
                    last_write = at;
                }
                prop_assert!(version(&store).flatten().is_none_or(|seen| seen >= last_write));
            }
            for event in pending {
                report(&mut store, event);
            }
            prop_assert_eq!(version(&store), current.map(Some));
        }
    }
}
