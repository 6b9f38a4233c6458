//! Shares a few workers among all scripts, and ends those that stay idle.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::process::Command;
use tokio::sync::Semaphore;

use super::ScriptError;
use super::process::Process;
use crate::base::fingerprint;

const MAX_WORKERS: usize = 4;
const IDLE_LIFETIME: Duration = Duration::from_secs(5);
/// The CPU limit stops a runaway script long before this. The rest is room for a loaded machine.
const DEADLINE: Duration = Duration::from_secs(15);

/// The queue of the runs of one script.
type Lane = tokio::sync::Mutex<()>;

/// The worker processes, and the queues in front of them.
pub struct Pool {
    command: fn() -> Command,
    slots: Semaphore,
    lanes: Mutex<HashMap<u64, Weak<Lane>>>,
    idle: Arc<Mutex<Idle>>,
}

impl Pool {
    pub fn new(command: fn() -> Command) -> Self {
        Self { command, slots: Semaphore::new(MAX_WORKERS), lanes: Mutex::default(), idle: Arc::default() }
    }

    /// Has a worker answer a request. A script gets one worker at a time, so a runaway leaves the others free.
    pub async fn ask(&self, script: &str, request: &[u8]) -> Result<Vec<u8>, ScriptError> {
        let lane = self.lane(script);
        let _turn = lane.lock().await;
        let _slot = self.slots.acquire().await.map_err(|error| ScriptError::Unavailable(error.to_string()))?;
        let mut process = self.take()?;
        let reply = process.ask(request, DEADLINE).await?;
        self.put_back(process);
        Ok(reply)
    }

    fn lane(&self, script: &str) -> Arc<Lane> {
        let key = fingerprint(script);
        let mut lanes = self.lanes.lock();
        lanes.get(&key).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lane = Arc::new(Lane::new(()));
            lanes.retain(|_, other| other.strong_count() > 0);
            lanes.insert(key, Arc::downgrade(&lane));
            lane
        })
    }

    /// Prefers the worker that was used last, so that spare ones stay idle and are ended.
    fn take(&self) -> Result<Process, ScriptError> {
        let waiting = self.idle.lock().workers.pop();
        if let Some((_, mut process)) = waiting
            && process.is_running()
        {
            return Ok(process);
        }
        Process::start((self.command)())
    }

    fn put_back(&self, process: Process) {
        let mut idle = self.idle.lock();
        idle.workers.push((Instant::now(), process));
        if !std::mem::replace(&mut idle.sweeping, true) {
            tokio::spawn(sweep_until_empty(Arc::downgrade(&self.idle)));
        }
    }
}

#[derive(Default)]
struct Idle {
    /// Each with the time of its last answer.
    workers: Vec<(Instant, Process)>,
    sweeping: bool,
}

impl Idle {
    /// Ends the workers that have waited too long, and tells whether any is left.
    fn sweep(&mut self, now: Instant) -> bool {
        self.workers.retain(|(since, _)| now.duration_since(*since) < IDLE_LIFETIME);
        self.sweeping = !self.workers.is_empty();
        self.sweeping
    }
}

async fn sweep_until_empty(idle: Weak<Mutex<Idle>>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if !idle.upgrade().is_some_and(|idle| idle.lock().sweep(Instant::now())) {
            return;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::process::shell;

    /// Its workers answer `id` with their process id, end on `exit`, and never answer anything else.
    fn pool() -> Pool {
        Pool::new(|| shell("while read -r line; do case $line in id) echo $$;; exit) exit 1;; esac; done"))
    }

    #[tokio::test]
    async fn a_worker_is_reused_until_it_fails() {
        let pool = pool();
        let first = pool.ask("a", b"id\n").await.unwrap();
        assert_eq!(pool.ask("b", b"id\n").await.unwrap(), first);
        assert!(pool.ask("a", b"exit\n").await.is_err());
        assert_ne!(pool.ask("a", b"id\n").await.unwrap(), first);
    }

    #[tokio::test]
    async fn an_idle_worker_is_ended() {
        let pool = pool();
        let start = Instant::now();
        let first = pool.ask("a", b"id\n").await.unwrap();
        assert!(pool.idle.lock().sweep(start));
        assert!(!pool.idle.lock().sweep(Instant::now() + IDLE_LIFETIME));
        assert_ne!(pool.ask("a", b"id\n").await.unwrap(), first);
    }

    #[tokio::test]
    async fn many_runs_of_a_stuck_script_hold_up_no_other() {
        let pool = pool();
        let stuck = futures::future::select_all((0..MAX_WORKERS * 2).map(|_| Box::pin(pool.ask("stuck", b"hang\n"))));
        tokio::select! {
            biased;
            _ = stuck => panic!("the other script had to wait"),
            reply = pool.ask("other", b"id\n") => assert!(reply.is_ok()),
        }
    }
}
