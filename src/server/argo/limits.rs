//! How much the API does at once. It bounds the memory that callers can take.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::status::{Code, Status};

const STREAMS: usize = 64;
/// How many calls may ask the cluster or Git at once, and how many more may wait for their turn.
const WORKERS: usize = 6;
const WAITING: usize = 64;
const QUEUE_PATIENCE: Duration = Duration::from_secs(30);

/// The free places for streams and for work.
pub struct Limits {
    streams: Arc<Semaphore>,
    queue: Semaphore,
    workers: Semaphore,
}

/// Leave to ask the cluster or Git, until it is dropped.
pub struct Turn<'a> {
    _place: SemaphorePermit<'a>,
    _worker: SemaphorePermit<'a>,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            streams: Arc::new(Semaphore::new(STREAMS)),
            queue: Semaphore::new(WORKERS + WAITING),
            workers: Semaphore::new(WORKERS),
        }
    }
}

impl Limits {
    /// A place for a stream, or for a call that waits for the controller.
    pub fn stream(&self) -> Result<OwnedSemaphorePermit, Status> {
        let full = |_| Status::new(Code::ResourceExhausted, format!("{STREAMS} streams are open already; close one"));
        self.streams.clone().try_acquire_owned().map_err(full)
    }

    /// Waits for a worker. A full queue refuses at once.
    pub async fn turn(&self) -> Result<Turn<'_>, Status> {
        let busy = || Status::new(Code::ResourceExhausted, "too many calls are asking the cluster or Git; try again");
        let place = self.queue.try_acquire().map_err(|_| busy())?;
        match tokio::time::timeout(QUEUE_PATIENCE, self.workers.acquire()).await {
            Ok(Ok(worker)) => Ok(Turn { _place: place, _worker: worker }),
            _ => Err(busy()),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_stream_past_the_limit_is_refused_until_one_closes() {
        let limits = Limits::default();
        let mut open = Vec::from_iter((0..STREAMS).map(|_| limits.stream().unwrap()));
        assert_eq!(limits.stream().unwrap_err().code, Code::ResourceExhausted);
        open.pop();
        assert!(limits.stream().is_ok());
    }

    #[tokio::test]
    async fn calls_wait_for_a_worker_until_the_queue_is_full() {
        let limits = Limits::default();
        let mut working = Vec::from_iter((0..WORKERS).map(|_| limits.turn().now_or_never().unwrap().unwrap()));
        let mut waiting = Vec::from_iter((0..WAITING).map(|_| Box::pin(limits.turn())));
        assert!(waiting.iter_mut().all(|turn| turn.now_or_never().is_none()));
        assert!(limits.turn().now_or_never().unwrap().is_err());
        working.pop();
        assert!(waiting.remove(0).await.is_ok());
    }
}
