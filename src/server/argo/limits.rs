//! How much the API does at once. It bounds the memory that callers can take.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::status::{Code, Status};

const STREAMS: usize = 64;
const STREAMS_OF_ONE_CALLER: usize = 16;
/// How many calls may ask the cluster or Git at once, and how many more may wait for their turn.
const WORKERS: usize = 6;
const WAITING: usize = 64;
const QUEUE_PATIENCE: Duration = Duration::from_secs(30);

/// The free places for streams and for work.
pub struct Limits {
    /// The name of the caller of each open stream.
    streams: Arc<Mutex<Vec<String>>>,
    queue: Semaphore,
    workers: Semaphore,
}

/// Leave to ask the cluster or Git, until it is dropped.
pub struct Turn<'a> {
    _place: SemaphorePermit<'a>,
    _worker: SemaphorePermit<'a>,
}

/// A stream's place, until it is dropped.
pub struct Place {
    streams: Arc<Mutex<Vec<String>>>,
    caller: String,
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut streams = self.streams.lock();
        if let Some(at) = streams.iter().position(|it| *it == self.caller) {
            streams.swap_remove(at);
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { streams: Arc::default(), queue: Semaphore::new(WORKERS + WAITING), workers: Semaphore::new(WORKERS) }
    }
}

impl Limits {
    /// A place for a stream, or for a call that waits for the controller.
    pub fn stream(&self, caller: &str) -> Result<Place, Status> {
        let full =
            |open: String| Err(Status::new(Code::ResourceExhausted, format!("{open} are open already; close one")));
        let mut streams = self.streams.lock();
        if streams.iter().filter(|it| it.as_str() == caller).count() >= STREAMS_OF_ONE_CALLER {
            return full(format!("{STREAMS_OF_ONE_CALLER} streams of yours"));
        }
        if streams.len() >= STREAMS {
            return full(format!("{STREAMS} streams"));
        }
        streams.push(caller.to_owned());
        Ok(Place { streams: self.streams.clone(), caller: caller.to_owned() })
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
        let mut open = Vec::from_iter((0..STREAMS).map(|number| limits.stream(&number.to_string()).unwrap()));
        assert_eq!(limits.stream("ada").err().map(|it| it.code), Some(Code::ResourceExhausted));
        open.pop();
        assert!(limits.stream("ada").is_ok());
    }

    #[test]
    fn one_caller_cannot_take_all_places() {
        let limits = Limits::default();
        let mut open = Vec::from_iter((0..STREAMS_OF_ONE_CALLER).map(|_| limits.stream("ada").unwrap()));
        assert!(limits.stream("ada").is_err() && limits.stream("bob").is_ok());
        open.pop();
        assert!(limits.stream("ada").is_ok());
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
