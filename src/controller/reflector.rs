//! The objects of a small kind, by name. A relist replaces them all at once.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;

use crate::cluster::{ApiError, Change, Raw};

/// Follows the changes of one watch.
pub struct Reflector<T> {
    pub objects: BTreeMap<String, T>,
    listing: BTreeMap<String, T>,
    /// Until the first list has ended, `objects` is not known to be empty.
    pub is_filled: bool,
}

impl<T: DeserializeOwned> Reflector<T> {
    pub fn new() -> Self {
        Self { objects: BTreeMap::new(), listing: BTreeMap::new(), is_filled: false }
    }

    /// Returns whether the objects may have changed.
    pub fn take(&mut self, change: Change) -> bool {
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
            Change::Ready => (self.objects, self.is_filled) = (std::mem::take(&mut self.listing), true),
            Change::Put(raw) => put(&mut self.objects, raw),
            Change::Removed(raw) => drop(self.objects.remove(raw.name())),
            Change::Failed(_) => {}
        }
        changes
    }
}
