//! Copies of objects that a watch keeps current. Waiting on them costs the API server nothing, and ends at once.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use parking_lot::{Condvar, Mutex};
use serde::Deserialize;
use skiff_harness::Api;

use crate::sightings::{Metadata, Sighting};

/// Holds one object for each app, and watches until it is dropped.
pub struct Mirror<T>(Arc<Shared<T>>);

struct Shared<T> {
    by_app: Mutex<HashMap<String, T>>,
    first_by_app: Mutex<HashMap<String, T>>,
    changed: Condvar,
}

#[derive(Deserialize)]
struct List<T> {
    metadata: Metadata,
    items: Vec<T>,
}

#[derive(Deserialize)]
struct Event<T> {
    #[serde(rename = "type")]
    change: Change,
    object: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

impl<T: Sighting> Mirror<T> {
    pub fn start(api: Api) -> Self {
        let mirror = Self::empty();
        let shared = Arc::downgrade(&mirror.0);
        thread::spawn(move || {
            while let Err(error) = follow(&api, &shared) {
                if shared.strong_count() == 0 {
                    return;
                }
                eprintln!("  a watch starts over: {error:#}");
                thread::sleep(Duration::from_secs(1));
            }
        });
        mirror
    }

    fn empty() -> Self {
        Self(Arc::new(Shared { by_app: Mutex::default(), first_by_app: Mutex::default(), changed: Condvar::new() }))
    }

    pub fn get(&self, app: &str) -> Option<T> {
        self.0.by_app.lock().get(app).cloned()
    }

    /// The app's object as it was created, if the watch saw that happen.
    pub fn first(&self, app: &str) -> Option<T> {
        self.0.first_by_app.lock().get(app).cloned()
    }

    /// Whether the app's object, or its absence, passed the check in time.
    pub fn wait(&self, app: &str, patience: Duration, check: impl Fn(Option<&T>) -> bool) -> bool {
        let mut by_app = self.0.by_app.lock();
        !self.0.changed.wait_while_for(&mut by_app, |by_app| !check(by_app.get(app)), patience).timed_out()
    }
}

impl<T: Sighting> Shared<T> {
    fn edit(&self, edit: impl FnOnce(&mut HashMap<String, T>)) {
        edit(&mut self.by_app.lock());
        self.changed.notify_all();
    }

    /// Takes in one line of a watch, and returns the version from which the watch can go on.
    fn record(&self, line: &str) -> Result<String> {
        let Event::<T> { change, object } =
            serde_json::from_str(line).with_context(|| format!("reading {line:.300}"))?;
        let (app, version) = (object.app().to_owned(), object.metadata().resource_version.clone());
        if matches!(change, Change::Added) {
            self.first_by_app.lock().entry(app.clone()).or_insert_with(|| object.clone());
        }
        match change {
            Change::Added | Change::Modified => self.edit(|by_app| drop(by_app.insert(app, object))),
            Change::Deleted => self.edit(|by_app| drop(by_app.remove(&app))),
            Change::Bookmark => {}
            Change::Error => bail!("the API server ended it: {line:.300}"),
        }
        Ok(version)
    }
}

/// Lists once, then watches until something fails or the mirror is gone.
fn follow<T: Sighting>(api: &Api, shared: &Weak<Shared<T>>) -> Result<()> {
    let alive = || shared.upgrade().context("the mirror is gone");
    let list: List<T> = serde_json::from_value(api.send("GET", T::COLLECTION, None)?.accepted()?)?;
    alive()?.edit(|by_app| *by_app = list.items.into_iter().map(|item| (item.app().to_owned(), item)).collect());
    let mut version = list.metadata.resource_version;
    while shared.strong_count() > 0 {
        let query = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds=60&resourceVersion={version}");
        api.stream(&format!("{}{query}", T::COLLECTION), |line| {
            version = alive()?.record(line)?;
            Ok(())
        })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sightings::Settings;

    fn event(change: &str, version: &str) -> String {
        let metadata = json!({"namespace": "web", "resourceVersion": "7"});
        json!({"type": change, "object": {"metadata": metadata, "data": {"version": version}}}).to_string()
    }

    #[test]
    fn events_add_change_and_remove_an_object() {
        let mirror = Mirror::<Settings>::empty();
        let steps = [("ADDED", "a", Some("a")), ("MODIFIED", "b", Some("b")), ("BOOKMARK", "", Some("b"))];
        for (change, sent, held) in steps.into_iter().chain([("DELETED", "b", None)]) {
            assert_eq!(mirror.0.record(&event(change, sent)).unwrap(), "7");
            assert_eq!(mirror.get("web").as_ref().map(Settings::version), held, "{change}");
        }
        assert!(mirror.0.record(&event("ERROR", "")).is_err());
    }

    #[test]
    fn the_first_copy_outlasts_changes_and_a_second_creation() {
        let mirror = Mirror::<Settings>::empty();
        for (change, sent) in [("ADDED", "a"), ("MODIFIED", "b"), ("DELETED", "b"), ("ADDED", "c")] {
            mirror.0.record(&event(change, sent)).unwrap();
        }
        assert_eq!(mirror.first("web").as_ref().map(Settings::version), Some("a"));
    }

    #[test]
    fn a_wait_ends_with_the_event_or_at_its_deadline() {
        let mirror = Mirror::<Settings>::empty();
        assert!(!mirror.wait("web", Duration::ZERO, |seen| seen.is_some()));
        thread::scope(|scope| {
            scope.spawn(|| mirror.0.record(&event("ADDED", "a")).unwrap());
            assert!(mirror.wait("web", Duration::from_secs(60), |seen| seen.is_some()));
        });
    }
}
