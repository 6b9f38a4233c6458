//! What the controller takes of the machine.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

use crate::figures::mib;
use crate::procfs::{self, Memory, Process};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);

/// Sums over a process group and its descendants. It samples their memory until it is dropped.
pub struct Usage {
    group: u32,
    peak: Arc<Peak>,
}

#[derive(Default)]
struct Peak {
    total: AtomicU64,
    anonymous: AtomicU64,
}

impl Peak {
    fn raise(&self, memory: Memory) {
        self.total.fetch_max(memory.total, Ordering::Relaxed);
        self.anonymous.fetch_max(memory.anonymous, Ordering::Relaxed);
    }
}

impl Usage {
    pub fn of(group: u32) -> Self {
        let peak = Arc::new(Peak::default());
        let wanted = Arc::downgrade(&peak);
        thread::spawn(move || {
            while wanted.upgrade().map(|peak| peak.raise(memory(group))).is_some() {
                thread::sleep(SAMPLE_INTERVAL);
            }
        });
        Self { group, peak }
    }

    pub fn processes(&self) -> Vec<Process> {
        procfs::family(self.group)
    }

    pub fn memory_mib(&self) -> f64 {
        mib(memory(self.group).total)
    }

    pub fn anonymous_mib(&self) -> f64 {
        mib(memory(self.group).anonymous)
    }

    /// Since the start or the last reset.
    pub fn peak_mib(&self) -> f64 {
        mib(self.peak.total.load(Ordering::Relaxed)).max(self.memory_mib())
    }

    /// Since the start or the last reset.
    pub fn anonymous_peak_mib(&self) -> f64 {
        mib(self.peak.anonymous.load(Ordering::Relaxed)).max(self.anonymous_mib())
    }

    pub fn reset_peak(&self) {
        self.peak.total.store(0, Ordering::Relaxed);
        self.peak.anonymous.store(0, Ordering::Relaxed);
    }

    pub fn cpu_seconds(&self) -> f64 {
        self.processes().iter().map(|process| process.cpu_seconds).sum()
    }

    pub fn threads(&self) -> f64 {
        self.processes().iter().map(|process| f64::from(process.threads)).sum()
    }

    pub fn open_files(&self) -> f64 {
        self.processes().iter().map(|process| process.open_files() as f64).sum()
    }
}

fn memory(group: u32) -> Memory {
    let mut sum = Memory::default();
    for memory in procfs::family(group).iter().map(Process::memory) {
        sum.total += memory.total;
        sum.anonymous += memory.anonymous;
    }
    sum
}

/// The lengths of all files below a folder. Links are not followed, and what vanishes meanwhile counts as nothing.
pub fn folder_bytes(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(about) if about.is_dir() => folder_bytes(&entry.path()),
        Ok(about) => about.len(),
        Err(_) => 0,
    };
    fs::read_dir(folder).into_iter().flatten().flatten().map(size).sum()
}

#[cfg(test)]
mod tests {
    use skiff_harness::Repo;

    use super::*;

    #[test]
    fn a_folder_is_as_large_as_its_files_and_a_link_as_its_text() {
        let repo = Repo::init().unwrap();
        repo.write("cache/a", [0; 100]).write("cache/deep/b", [0; 20]).symlink("cache/up", "..");
        assert_eq!(folder_bytes(&repo.path().join("cache")), 122);
    }
}
