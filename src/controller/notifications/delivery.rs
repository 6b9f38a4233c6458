//! Empties the outbox. Each address has its own task, so that a dead one delays no other.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::sleep;

use super::format::Payload;
use super::message::Message;
use super::outbox::AddressId;
use super::send::{self, Fault};
use super::store::State;
use crate::base::Time;
use crate::engine::Engine;
use crate::settings::Receiver;

const FIRST_WAITS: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(20)];
const LATER_WAIT: Duration = Duration::from_secs(60);
/// However long the receiver asks for.
const LONGEST_WAIT: Duration = Duration::from_secs(600);
/// An older message is dropped.
const LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// Keeps one task for each address of the settings. Returns when there is none; dropping it ends the tasks.
pub async fn supervise(engine: &Arc<Engine>, state: &watch::Sender<State>, salt: &str) {
    let mut settings = engine.settings.subscribe();
    let (mut tasks, mut running) = (JoinSet::new(), BTreeMap::<AddressId, AbortHandle>::new());
    loop {
        let receivers = settings.borrow_and_update().receivers.clone();
        if receivers.is_empty() {
            return;
        }
        let mut removed = std::mem::take(&mut running);
        for receiver in receivers {
            let address = AddressId::new(&receiver, salt);
            let task = removed.remove(&address).unwrap_or_else(|| {
                let (engine, state, address) = (engine.clone(), state.clone(), address.clone());
                tasks.spawn(Sender { engine, state, address, receiver, is_failing: false }.run())
            });
            running.insert(address, task);
        }
        removed.values().for_each(AbortHandle::abort);
        while tasks.try_join_next().is_some() {}
        state.send_modify(|state| {
            state.addresses = running.keys().cloned().collect();
            state.outbox.keep_only(&state.addresses);
        });
        if settings.changed().await.is_err() {
            return;
        }
    }
}

/// Delivers the queue of one address.
struct Sender {
    engine: Arc<Engine>,
    state: watch::Sender<State>,
    address: AddressId,
    receiver: Receiver,
    /// Whether the log has a warning about it.
    is_failing: bool,
}

impl Sender {
    /// One message at a time, so that they arrive in order.
    async fn run(mut self) {
        let mut changes = self.state.subscribe();
        loop {
            let first = changes.borrow_and_update().outbox.first(&self.address).cloned();
            if let Some(letter) = first {
                self.deliver(&letter.message).await;
                self.state.send_modify(|state| state.outbox.remove(letter.id, &self.address));
            } else if changes.changed().await.is_err() {
                return;
            }
        }
    }

    /// Returns when the message is delivered or given up.
    async fn deliver(&mut self, message: &Message) {
        let mut waits = FIRST_WAITS.into_iter();
        while Time::now().since(message.at) < LIFETIME {
            let Err(fault) = self.attempt(message).await else {
                if std::mem::take(&mut self.is_failing) {
                    tracing::info!("notifications are delivered again to {}", self.origin());
                }
                return;
            };
            if !std::mem::replace(&mut self.is_failing, true) {
                tracing::warn!("cannot send to {} of the Secret skiff-secret: {}", self.origin(), fault.reason);
            }
            let Some(asked) = fault.retry_after else { break };
            sleep(asked.clamp(waits.next().unwrap_or(LATER_WAIT), LONGEST_WAIT)).await;
        }
        tracing::debug!("gave up on the notification {:?} to {}", message.title, self.origin());
    }

    async fn attempt(&self, message: &Message) -> Result<(), Fault> {
        let (receiver, settings) = (self.receiver.clone(), self.engine.settings());
        let payload = Payload::new(message, &receiver);
        let post = move || send::post(&receiver, settings.repositories.trust(), &payload);
        tokio::task::spawn_blocking(post).await.unwrap_or_else(|_| Err(Fault::lasting("the request was interrupted")))
    }

    /// Where the address is now, since an edit can move it to another line.
    fn origin(&self) -> String {
        let settings = self.engine.settings();
        let current = settings.receivers.iter().find(|it| it.identity() == self.receiver.identity());
        current.unwrap_or(&self.receiver).origin.clone()
    }
}
