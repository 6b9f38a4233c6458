//! Tells one receiver when an app fails, degrades, holds a prune or recovers. It only reads the apps' statuses, so
//! no sync ever waits for it.

mod format;
mod ledger;
mod message;
mod rule;
mod send;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::base::Time;
use crate::engine::Engine;
use crate::settings::{Receiver, Settings};
use format::Payload;
use ledger::{Ledger, Notice};
use message::Message;
use send::Fault;

const BACKLOG: usize = 256;
/// A sync saves its status many times in a row. Only what stands after this pause is looked at.
const PAUSE: Duration = Duration::from_millis(500);
const RETRY_WAITS: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(20)];
/// However long the receiver asks for.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Never returns. Without a receiver it follows nothing and remembers nothing.
pub async fn run(engine: &Arc<Engine>) {
    let mut settings = engine.settings.subscribe();
    while settings.wait_for(|settings| settings.receiver.is_some()).await.is_ok() {
        let (queue, notices) = mpsc::channel(BACKLOG);
        tokio::select! {
            () = find_news(engine, queue) => {}
            () = deliver_news(engine, notices) => {}
            () = async { drop(settings.wait_for(|settings| settings.receiver.is_none()).await) } => {}
        }
        tracing::info!("notifications are off");
    }
}

/// Ends when there is no receiver.
async fn find_news(engine: &Arc<Engine>, queue: mpsc::Sender<Notice>) {
    let mut changes = engine.apps.news.subscribe();
    let mut ledger = Ledger::seeded(&engine.applications(), Time::now());
    let mut has_overflowed = false;
    tracing::info!("notifications are on");
    loop {
        let due = ledger.due().map(Time::remaining);
        tokio::select! {
            _ = changes.changed() => {}
            () = sleep(due.unwrap_or_default()), if due.is_some() => {}
        }
        sleep(PAUSE).await;
        changes.mark_unchanged();
        let Some(service) = engine.settings().receiver.as_ref().map(|receiver| receiver.service) else { return };
        has_overflowed &= queue.capacity() < BACKLOG;
        for notice in ledger.look(&engine.applications(), service, Time::now()) {
            if queue.try_send(notice).is_err() && !std::mem::replace(&mut has_overflowed, true) {
                tracing::warn!("{BACKLOG} notifications are waiting to be sent, so newer ones are dropped");
            }
        }
    }
}

/// One at a time, so that they arrive in order.
async fn deliver_news(engine: &Arc<Engine>, mut notices: mpsc::Receiver<Notice>) {
    let mut failing = None;
    while let Some(notice) = notices.recv().await {
        let why = Box::pin(engine.why(&notice.app)).await;
        let message = Message::new(&notice, &why, &engine.config.namespace);
        deliver_message(engine, &message, &mut failing).await;
    }
}

/// `failing` is the receiver that the log has a warning about.
async fn deliver_message(engine: &Arc<Engine>, message: &Message, failing: &mut Option<Receiver>) {
    let (mut changes, mut waits) = (engine.settings.subscribe(), RETRY_WAITS.into_iter());
    loop {
        let settings = changes.borrow_and_update().clone();
        let Some(receiver) = &settings.receiver else { return };
        let Err(fault) = attempt(message, receiver, &settings).await else {
            if failing.take().is_some() {
                tracing::info!("notifications are delivered again");
            }
            return;
        };
        if failing.replace(receiver.clone()).as_ref() != Some(receiver) {
            tracing::warn!("cannot send to notifications.url of the Secret skiff-secret: {}", fault.reason);
        }
        let Some((asked, planned)) = fault.retry_after.zip(waits.next()) else {
            return tracing::debug!("gave up on the notification {:?}: {}", message.title, fault.reason);
        };
        // A corrected address is tried at once.
        let is_corrected = |new: &Arc<Settings>| new.receiver != settings.receiver;
        drop(timeout(asked.clamp(planned, LONGEST_WAIT), changes.wait_for(is_corrected)).await);
    }
}

async fn attempt(message: &Message, receiver: &Receiver, settings: &Arc<Settings>) -> Result<(), Fault> {
    let (payload, receiver, settings) = (Payload::new(message, receiver.service), receiver.clone(), settings.clone());
    let post = move || send::post(&receiver, settings.repositories.trust(), &payload);
    tokio::task::spawn_blocking(post).await.unwrap_or_else(|_| Err(Fault::lasting("the request was interrupted")))
}
