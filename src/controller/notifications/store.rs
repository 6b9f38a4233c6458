//! What outlives a restart or a change of leader, and the ConfigMap that holds it.

use std::collections::BTreeSet;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::ledger::Record;
use super::outbox::{AddressId, Outbox};
use crate::cluster::known::config_maps;
use crate::cluster::{ApiError, Call, OWN_MANAGER, Writer};

const NAME: &str = "skiff-notifications";
const KEY: &str = "state";
/// Half of what a ConfigMap holds.
const MAX_BYTES: usize = 512 * 1024;
/// A larger state is written at most once a second, so that a long queue is not rewritten for each message.
const SMALL_BYTES: usize = 32 * 1024;
const OUTAGE_WAIT: Duration = Duration::from_secs(2);
const REFUSAL_WAIT: Duration = Duration::from_secs(300);

/// All that is saved. It holds no address, and only messages that are already masked.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    pub salt: String,
    pub addresses: BTreeSet<AddressId>,
    /// `None` if it is not known what was told.
    pub told: Option<Record>,
    pub outbox: Outbox,
}

impl State {
    /// Within `limit` bytes, for which the oldest messages are left out, and then what was told.
    fn encode(&self, limit: usize) -> String {
        let mut state = self.clone();
        loop {
            let text = json!(state).to_string();
            if text.len() <= limit || !(state.outbox.shrink() || state.told.take().is_some()) {
                return text;
            }
        }
    }
}

/// Reads and writes the ConfigMap. Trouble with it costs one warning.
pub struct Store<'a> {
    writer: &'a Writer,
    namespace: &'a str,
    /// What the ConfigMap is known to hold.
    saved: String,
    has_warned: bool,
}

impl<'a> Store<'a> {
    pub fn new(writer: &'a Writer, namespace: &'a str) -> Self {
        Self { writer, namespace, saved: String::new(), has_warned: false }
    }

    /// `None` if there is none, or none that can be used.
    pub async fn load(&mut self) -> Option<State> {
        const OUTCOME: &str = "what happened before this start is not told";
        let (client, path) = (self.writer.client(), self.path());
        let read = || client.send_optional::<Value>(Call::get(&path));
        let waits = ConstantBuilder::new().with_delay(OUTAGE_WAIT).with_max_times(3);
        let stored = read.retry(waits).when(ApiError::is_outage).await;
        let stored =
            stored.inspect_err(|error| self.warn(&format!("cannot be read, so {OUTCOME}: {error}"))).ok()??;
        self.saved = stored["data"][KEY].as_str().unwrap_or_default().to_owned();
        let state = serde_json::from_str(&self.saved).ok();
        if state.is_none() {
            self.warn(&format!("is damaged and will be replaced, so {OUTCOME}"));
        }
        state
    }

    /// Saves each change at once, since a message that was sent but not yet struck off is repeated after a crash.
    pub async fn follow(&mut self, mut state: watch::Receiver<State>) {
        loop {
            let text = state.borrow_and_update().encode(MAX_BYTES);
            match self.save(text).await {
                Ok(()) if state.changed().await.is_err() => return,
                Ok(()) => {}
                Err(error) => {
                    self.warn(&format!(
                        "cannot be written, so a restart may lose or repeat notifications; Skiff needs the rights to \
                         create and patch it: {error}"
                    ));
                    let wait = if error.is_outage() { OUTAGE_WAIT } else { REFUSAL_WAIT };
                    drop(timeout(wait, state.changed()).await);
                }
            }
        }
    }

    async fn save(&mut self, text: String) -> Result<(), ApiError> {
        if text == self.saved {
            return Ok(());
        }
        let manifest =
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": NAME}, "data": {KEY: text}});
        // A write that gets no answer may still have happened.
        self.saved.clear();
        self.writer.send::<Value>(Call::apply(self.path(), &manifest).manager(OWN_MANAGER)).await?;
        (self.saved, self.has_warned) = (text, false);
        if self.saved.len() > SMALL_BYTES {
            sleep(Duration::from_secs(1)).await;
        }
        Ok(())
    }

    fn path(&self) -> String {
        format!("{}/{NAME}", config_maps().collection(self.namespace))
    }

    fn warn(&mut self, trouble: &str) {
        if !std::mem::replace(&mut self.has_warned, true) {
            tracing::warn!("the ConfigMap {NAME} {trouble}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::message::tests::saying;
    use super::super::outbox::tests::id;
    use super::*;

    #[test]
    fn a_state_that_is_too_large_keeps_what_was_told_and_its_newest_messages() {
        let address = id("https://a.example/hunter2", "salt");
        let mut state = State { told: Some(Record::new()), ..State::default() };
        for number in 0..100 {
            state.outbox.push(saying(&format!("news {number}")), [address.clone()].into());
        }
        let text = state.encode(10_000);
        assert!(text.len() <= 10_000 && text.contains("news 99") && !text.contains("hunter2"));
        let read: State = serde_json::from_str(&text).unwrap();
        assert!(read.told.is_some() && read.outbox.first(&address).unwrap().id > 0);
    }
}
