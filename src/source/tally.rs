//! Counts of the work done, for metrics.

use std::sync::atomic::{AtomicU64, Ordering};

/// Attempts since the start, failed ones included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Times that a repository was asked for its branches and tags.
    pub listings: u64,
    /// Times that a clone lacked a commit and went to the server for it.
    pub fetches: u64,
    /// Times that one source was rendered.
    pub renders: u64,
}

/// The running counts.
#[derive(Default)]
pub(super) struct Tally {
    pub listings: Count,
    pub fetches: Count,
    pub renders: Count,
}

/// One running count.
#[derive(Default)]
pub(super) struct Count(AtomicU64);

impl Count {
    pub fn add(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

impl Tally {
    pub fn read(&self) -> Counters {
        Counters { listings: self.listings.get(), fetches: self.fetches.get(), renders: self.renders.get() }
    }
}
