//! Limits the threads that read one repository or package.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::{Result, blocking};

/// For each lane. A new revision wakes many apps at once, and every thread costs memory.
const READERS: usize = 2;

/// What a reading queues with.
#[derive(Clone, Copy)]
pub enum Lane {
    /// It only reads, and so ends soon.
    Files,
    /// It waits for a program, which may wait for the network.
    Programs,
}

/// One queue for each [`Lane`].
pub struct Lanes {
    files: Arc<Semaphore>,
    programs: Arc<Semaphore>,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { files: Arc::new(Semaphore::new(READERS)), programs: Arc::new(Semaphore::new(READERS)) }
    }
}

impl Lanes {
    /// Runs `work` on a thread that may block. Waiting for its turn takes no thread.
    pub async fn run<T: Send + 'static>(&self, lane: Lane, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let queue = match lane {
            Lane::Files => self.files.clone(),
            Lane::Programs => self.programs.clone(),
        };
        let permit = queue.acquire_owned().await;
        blocking(move || {
            let _permit = permit;
            work()
        })
        .await
    }
}
