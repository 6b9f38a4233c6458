//! Takes records from the reconcilers, and stores them in the background.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use kube::core::ObjectMeta;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::record::{Record, fresh_id};
use super::store;
use crate::api::Application;
use crate::cluster::{ApiError, Call, Writer};
use crate::engine::Engine;
use crate::explain::journal::{self, Address, Parts};

/// The parts of a quick sync share one request, which comes after the sync's own.
const GATHER: Duration = Duration::from_millis(200);
const RETRY_PAUSE: Duration = Duration::from_secs(3);
/// How long an outage may last before an app's parts are given up.
const PATIENCE: Duration = Duration::from_secs(600);
const BACKLOG: usize = 4000;

/// The records that are not yet in the cluster.
#[derive(Default)]
pub struct Recorder {
    waiting: Mutex<VecDeque<Waiting>>,
    wake: Notify,
    outbox: tokio::sync::Mutex<Outbox>,
}

struct Waiting {
    address: Address,
    /// Only as much as masking needs.
    app: Box<Application>,
    record: Record,
    part: u128,
}

#[derive(Default)]
struct Outbox {
    /// Parts stay here until the server has answered, so that a flush that is cancelled loses none.
    unsent: BTreeMap<Address, Unsent>,
    /// The namespaces whose failure has been logged, until a write there succeeds.
    warned: BTreeSet<String>,
}

struct Unsent {
    since: Instant,
    parts: Parts,
    is_first: bool,
}

impl Recorder {
    /// Never waits. If too many records have piled up, this one is dropped.
    pub fn record(&self, app: &Application, record: Record) {
        let Some(address) = Address::of(app) else { return };
        if record.is_blank() {
            return;
        }
        let (name, namespace) = (app.metadata.name.clone(), app.metadata.namespace.clone());
        let metadata = ObjectMeta { name, namespace, ..ObjectMeta::default() };
        let mut slim = Box::new(Application { metadata, spec: app.spec.clone(), ..Application::default() });
        if let Some(state) = &app.status.operation_state {
            slim.status.operation_state.get_or_insert_default().operation = state.operation.clone();
        }
        let mut waiting = self.waiting.lock();
        if waiting.len() < BACKLOG {
            waiting.push_back(Waiting { address, app: slim, record, part: fresh_id() });
        }
        self.wake.notify_one();
    }

    /// Never returns. It sends no request while nothing is recorded.
    pub async fn run(&self, engine: &Engine, writer: &Writer) {
        loop {
            self.wake.notified().await;
            tokio::time::sleep(GATHER).await;
            while !self.store_all(engine, writer).await {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    }

    /// Tries once to store all that has been recorded.
    pub async fn flush(&self, engine: &Engine, writer: &Writer) {
        self.store_all(engine, writer).await;
    }

    /// Returns false if an outage has left some for later.
    async fn store_all(&self, engine: &Engine, writer: &Writer) -> bool {
        let mut outbox = self.outbox.lock().await;
        self.encode_waiting(engine, &mut outbox).await;
        let mut is_done = true;
        for address in Vec::from_iter(outbox.unsent.keys().cloned()) {
            let Some(unsent) = outbox.unsent.get(&address) else { continue };
            match store::append(writer, &address, &unsent.parts, unsent.is_first, Call::once).await {
                Err(error) if error.is_outage() && unsent.since.elapsed() < PATIENCE => {
                    is_done = false;
                    continue;
                }
                Err(error) => outbox.warn(&address, &error),
                Ok(()) => drop(outbox.warned.remove(&address.namespace)),
            }
            outbox.unsent.remove(&address);
            // A record holds whole objects, so none waits for a long round of requests.
            self.encode_waiting(engine, &mut outbox).await;
        }
        is_done
    }

    async fn encode_waiting(&self, engine: &Engine, outbox: &mut Outbox) {
        while let Some(Waiting { address, app, record, part }) = self.next_waiting() {
            let is_first = record.is_first;
            let (key, text) = store::encode(engine, &app, record, part);
            let fresh = || Unsent { since: Instant::now(), parts: Parts::new(), is_first };
            let parts = &mut outbox.unsent.entry(address).or_insert_with(fresh).parts;
            parts.insert(key, text);
            for key in journal::surplus(parts) {
                parts.remove(&key);
            }
            tokio::task::yield_now().await;
        }
    }

    fn next_waiting(&self) -> Option<Waiting> {
        let mut waiting = self.waiting.lock();
        let next = waiting.pop_front();
        if next.is_none() {
            waiting.shrink_to_fit();
        }
        next
    }
}

impl Outbox {
    fn warn(&mut self, address: &Address, error: &ApiError) {
        if !self.warned.insert(address.namespace.clone()) {
            return;
        }
        let remedy = match error.code() {
            Some(403) => format!("; let Skiff create and patch ConfigMaps in the namespace {}", address.namespace),
            _ => String::new(),
        };
        tracing::warn!(app = address.app, "the journal cannot be written, and syncs go on without it: {error}{remedy}");
    }
}
