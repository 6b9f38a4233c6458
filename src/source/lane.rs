//! Limits the threads that read one repository, or that unpack charts.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::{Result, blocking};

/// A new revision wakes many apps at once, and every thread costs memory.
const READERS: usize = 2;

/// A queue for work that waits only for the disk.
#[derive(Clone)]
pub struct Lane(Arc<Semaphore>);

impl Default for Lane {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(READERS)))
    }
}

impl Lane {
    /// Runs `work` on a thread that may block. Waiting for its turn takes no thread.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let permit = self.0.clone().acquire_owned().await;
        blocking(move || {
            let _permit = permit;
            work()
        })
        .await
    }
}
