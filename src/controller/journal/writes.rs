//! The writes of a sync, until they are recorded.

use parking_lot::Mutex;

use crate::explain::journal::Change;
use crate::manifest::{Key, Object};

const MOST_WRITES: usize = 1000;
/// An update beyond this is recorded without its fields.
const MOST_BYTES: usize = 4 << 20;

/// Collects writes from several tasks. What exceeds its limits is only counted.
#[derive(Debug, Default)]
pub struct Writes(Mutex<Noted>);

/// What [`Writes`] has collected.
#[derive(Debug, Default)]
pub(super) struct Noted {
    pub writes: Vec<Write>,
    pub more: usize,
    bytes: usize,
}

/// One write to one object.
#[derive(Debug)]
pub(super) struct Write {
    pub key: Key,
    pub change: Change,
    /// The object before and after an update.
    pub versions: Option<[Object; 2]>,
}

impl Writes {
    /// A create has no `before`, and a delete no `after`. A write that changed nothing is left out.
    pub fn note(&self, before: Option<&Object>, after: Option<&Object>) {
        let (object, change) = match (before, after) {
            (Some(before), Some(after)) if before.digest() != after.digest() => (after, Change::Update),
            (None, Some(after)) => (after, Change::Create),
            (Some(before), None) => (before, Change::Delete),
            _ => return,
        };
        let mut noted = self.0.lock();
        if noted.writes.len() >= MOST_WRITES {
            noted.more += 1;
            return;
        }
        let mut versions = None;
        if let Some((before, after)) = before.zip(after)
            && noted.bytes + before.size() + after.size() <= MOST_BYTES
        {
            noted.bytes += before.size() + after.size();
            versions = Some([before.clone(), after.clone()]);
        }
        noted.writes.push(Write { key: object.key().clone(), change, versions });
    }

    /// All that was noted since the last call.
    pub fn take(&self) -> Self {
        Self(Mutex::new(std::mem::take(&mut *self.0.lock())))
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().writes.is_empty()
    }

    pub(super) fn into_noted(self) -> Noted {
        self.0.into_inner()
    }
}
