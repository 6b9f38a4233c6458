//! The memory that renderers share. A render waits until what it took last time is free, and is ended before the
//! container reaches its limit.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::usage::own_memory;
use crate::source::{Result, SourceError, blocking};

const MIB: u64 = 1 << 20;
/// What renders that run side by side may be expected to take together, however high the limit. One that is
/// expected to take more, or that has never run, runs alone.
const SHARED: u64 = 96 * MIB;
/// Renderers use one core each, and the API server often shares the node.
const MAX_WORKING: usize = 2;
/// Memory can grow by about this much between two looks at it.
const MIN_MARGIN: u64 = 12 * MIB;
/// What others must hold for a render that ran out of memory to get a second try without them.
const CROWD: u64 = 8 * MIB;

/// The budget of one process.
pub struct Budget {
    /// The container's, in bytes.
    limit: Option<u64>,
    /// Held by the first in the queue, so that small renders do not starve a large one.
    queue: tokio::sync::Mutex<()>,
    running: Mutex<HashMap<u64, Share>>,
    freed: Notify,
    next_id: AtomicU64,
}

/// What one render has of the budget.
#[derive(Clone, Copy, Default)]
struct Share {
    expected: u64,
    used: u64,
    peak: u64,
    /// Its program waits for something, or has long stopped growing. It no longer holds up others.
    has_settled: bool,
    /// It was ended while others held memory.
    was_crowded: bool,
}

/// Permission to run programs. Dropping it frees the share.
pub struct Grant {
    budget: Arc<Budget>,
    id: u64,
}

impl Budget {
    pub fn new(limit: Option<u64>) -> Arc<Self> {
        let (queue, running, freed, next_id) = Default::default();
        Arc::new(Self { limit, queue, running, freed, next_id })
    }

    /// Runs `work` on a thread that may block, when there is room. `memory` is what it took last time, and is updated.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        memory: &mut Option<u64>,
        work: impl Fn(&Grant) -> Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (work, mut is_last_try) = (Arc::new(work), false);
        loop {
            let (grant, work) = (self.admit(memory.unwrap_or(SHARED)).await, work.clone());
            let (outcome, share) = blocking(move || (work(&grant), grant.with_share(|share| *share))).await?;
            // A render that failed may have stopped short of its need.
            *memory = if outcome.is_ok() { Some(share.peak) } else { memory.map(|known| known.max(share.peak)) };
            if !share.was_crowded || is_last_try {
                return outcome;
            }
            (*memory, is_last_try) = (None, true);
        }
    }

    /// Returns when no render is waiting or at work. What can wait calls this first, and so never heads the queue.
    pub async fn until_idle(&self) {
        while self.is_in_use() {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    }

    fn is_in_use(&self) -> bool {
        self.queue.try_lock().is_err() || self.running.lock().values().any(|share| !share.has_settled)
    }

    async fn admit(self: &Arc<Self>, expected: u64) -> Grant {
        let _first = self.queue.lock().await;
        loop {
            let freed = self.freed.notified();
            {
                let mut running = self.running.lock();
                let room = self.ceiling().map_or(SHARED, |it| it.saturating_sub(own_memory()).min(SHARED));
                if has_room(running.values(), expected, room) {
                    let id = self.next_id.fetch_add(1, Ordering::Relaxed);
                    running.insert(id, Share { expected, ..Share::default() });
                    return Grant { budget: self.clone(), id };
                }
            }
            freed.await;
        }
    }

    /// The most that Skiff and its renderers may take together.
    fn ceiling(&self) -> Option<u64> {
        self.limit.map(|limit| limit.saturating_sub(MIN_MARGIN.max(limit / 16)))
    }
}

fn has_room<'a>(running: impl Iterator<Item = &'a Share>, expected: u64, room: u64) -> bool {
    let (settled, working): (Vec<&Share>, Vec<&Share>) = running.partition(|share| share.has_settled);
    let held: u64 = settled.iter().map(|share| share.peak).sum();
    let promised: u64 = working.iter().map(|share| share.expected.max(share.peak)).sum();
    match working.len() {
        0 => settled.is_empty() || held < room,
        count => count < MAX_WORKING && held + promised + expected <= room,
    }
}

impl Grant {
    /// How much a program that starts now may take, if there is a limit.
    pub fn room(&self) -> Option<u64> {
        let others = self.budget.running.lock().iter().filter(|(id, _)| **id != self.id).map(|it| it.1.used).sum();
        Some(self.budget.ceiling()?.saturating_sub(own_memory()).saturating_sub(others))
    }

    /// Notes what the render's programs now take. An error means that they must be ended.
    pub fn observe(&self, program: &str, used: u64) -> Result<()> {
        self.with_share(|share| (share.used, share.peak) = (used, share.peak.max(used)));
        let (Some(limit), Some(room)) = (self.budget.limit, self.room()) else { return Ok(()) };
        let all: Vec<u64> = self.budget.running.lock().values().map(|share| share.used).collect();
        // Only the largest is ended.
        if used <= room || all.iter().any(|other| *other > used) {
            return Ok(());
        }
        self.with_share(|share| share.was_crowded = all.iter().sum::<u64>().saturating_sub(used) >= CROWD);
        // The figures are coarse, so that the message stays the same from one try to the next.
        let (taken, limit) = (room / MIB / 16 * 16, limit / MIB);
        Err(SourceError::new(format!(
            "{program} was stopped: it needs over {taken} MiB, which is all that Skiff's memory limit of {limit} MiB \
             leaves it. Raise resources.limits.memory in Skiff's chart"
        )))
    }

    /// Lets other renders start beside this one.
    pub fn settle(&self) {
        if !self.with_share(|share| std::mem::replace(&mut share.has_settled, true)) {
            self.budget.freed.notify_one();
        }
    }

    fn with_share<T>(&self, act: impl FnOnce(&mut Share) -> T) -> T {
        act(self.budget.running.lock().entry(self.id).or_default())
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.budget.running.lock().remove(&self.id);
        self.budget.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_renders_run_in_pairs_and_a_large_one_alone() {
        let working = |expected| Share { expected, ..Share::default() };
        let settled = |peak| Share { peak, expected: 100, has_settled: true, ..Share::default() };
        for (running, expected, admitted) in [
            (vec![], 500, true),
            (vec![working(30)], 30, true),
            (vec![working(30)], 100, false),
            (vec![working(100)], 10, false),
            (vec![working(10), working(10)], 10, false),
            (vec![Share { peak: 90, ..working(10) }], 20, false),
            (vec![settled(5), settled(5)], 100, true),
            (vec![settled(120)], 10, false),
        ] {
            assert_eq!(has_room(running.iter(), expected, 100), admitted, "{} and {expected}", running.len());
        }
    }
}
