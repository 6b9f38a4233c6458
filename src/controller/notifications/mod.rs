//! Tells the receivers when an app fails, degrades, holds a prune, is rolled back or recovers. It only reads the apps'
//! statuses, so no sync ever waits for it.

mod delivery;
mod format;
mod ledger;
mod message;
mod outbox;
mod rule;
mod send;
mod store;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::sleep;

use super::credentials::random_token;
use crate::base::Time;
use crate::cluster::Writer;
use crate::engine::Engine;
use ledger::{Audience, Ledger, Notice, Record};
use message::Message;
use outbox::{AddressId, BACKLOG};
use store::{State, Store};

/// A sync saves its status many times in a row. Only what stands after this pause is looked at.
const PAUSE: Duration = Duration::from_millis(500);
/// How many looks at the apps may wait for their messages to be written.
const WAITING_LOOKS: usize = 32;

/// What one look at the apps found.
struct News {
    notices: Vec<Notice>,
    /// What has been told, once the notices are in the outbox.
    told: Record,
}

/// Never returns. Without a receiver it follows nothing and makes no request.
pub async fn run(engine: &Arc<Engine>, writer: &Writer) {
    let mut settings = engine.settings.subscribe();
    while settings.wait_for(|settings| !settings.receivers.is_empty()).await.is_ok() {
        Box::pin(notify(engine, writer)).await;
        tracing::info!("notifications are off");
    }
}

/// Returns when there is no receiver.
async fn notify(engine: &Arc<Engine>, writer: &Writer) {
    // Before the read, so that what breaks during it is news.
    let seeded = Ledger::seeded(&engine.applications(), Time::now());
    let mut store = Store::new(writer, &engine.config.namespace);
    // What was told to other addresses altogether may be from long ago.
    let saved = store.load().await.filter(|it| !addresses(engine, &it.salt, Audience::All).is_disjoint(&it.addresses));
    let mut state = saved.unwrap_or_else(|| State { salt: random_token().unwrap_or_default(), ..State::default() });
    let ledger = state.told.take().map_or(seeded, |told| Ledger::restored(told, Time::now()));
    state.told = Some(ledger.record());
    let (salt, state) = (state.salt.clone(), watch::Sender::new(state));
    let (queue, news) = mpsc::channel(WAITING_LOOKS);
    tracing::info!("notifications are on");
    tokio::select! {
        // The addresses are in the state before it is first saved.
        biased;
        () = delivery::supervise(engine, &state, &salt) => {}
        () = store.follow(state.subscribe()) => {}
        () = write_messages(engine, news, &state, &salt) => {}
        () = find_news(engine, ledger, queue) => {}
    }
}

async fn find_news(engine: &Engine, mut ledger: Ledger, queue: mpsc::Sender<News>) {
    let (mut changes, mut known) = (engine.apps.news.subscribe(), ledger.record());
    loop {
        changes.mark_unchanged();
        let notices = ledger.look(&engine.applications(), Time::now());
        let told = ledger.record();
        if !notices.is_empty() || told != known {
            known.clone_from(&told);
            if queue.send(News { notices, told }).await.is_err() {
                return;
            }
        }
        let due = ledger.due().map(Time::remaining);
        tokio::select! {
            _ = changes.changed() => {}
            () = sleep(due.unwrap_or_default()), if due.is_some() => {}
        }
        sleep(PAUSE).await;
    }
}

/// News counts as told only once its message is in the outbox, so that a crash in between loses nothing.
async fn write_messages(
    engine: &Arc<Engine>,
    mut news: mpsc::Receiver<News>,
    state: &watch::Sender<State>,
    salt: &str,
) {
    let mut has_warned = false;
    while let Some(News { notices, told }) = news.recv().await {
        has_warned &= !state.borrow().outbox.is_empty();
        for notice in notices {
            if addresses(engine, salt, notice.audience).is_empty() {
                continue;
            }
            let why = Box::pin(engine.why(&notice.app)).await;
            let message = Message::new(&notice, &why, &engine.config.namespace);
            state.send_modify(|state| {
                let has_overflowed = state.outbox.push(message, addresses(engine, salt, notice.audience));
                if has_overflowed && !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!("{BACKLOG} notifications are waiting for one address, so its oldest are dropped");
                }
            });
        }
        state.send_modify(|state| state.told = Some(told));
    }
}

fn addresses(engine: &Engine, salt: &str, audience: Audience) -> BTreeSet<AddressId> {
    let settings = engine.settings();
    let included = settings.receivers.iter().filter(|receiver| audience.includes(receiver.service));
    included.map(|receiver| AddressId::new(receiver, salt)).collect()
}
