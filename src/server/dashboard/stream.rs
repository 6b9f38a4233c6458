//! The list of apps as server-sent events. Nothing is queued: when a tab can take more, it is told what differs from
//! what it last heard.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures::{StreamExt, future, stream};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{oneshot, watch};

use super::access::Viewer;
use super::{Refusal, Shared};
use crate::base::fingerprint;
use crate::explain::report::Summary;

const MOST_STREAMS: usize = 32;
/// How long the rest of a burst is waited for.
const GATHER: Duration = Duration::from_millis(100);
const HEARTBEAT: Duration = Duration::from_secs(20);
/// A tab that is still wanted connects again, and so shows its session or passes its proxy again.
const LONGEST_STREAM: Duration = Duration::from_secs(3600);

/// The open streams, oldest first. Dropping a sender ends its stream.
#[derive(Default)]
pub struct Streams(Mutex<VecDeque<oneshot::Sender<()>>>);

impl Streams {
    /// Registers a stream, and evicts the oldest if there are too many. The receiver resolves on eviction.
    fn enter(&self) -> oneshot::Receiver<()> {
        let (mut open, (sender, evicted)) = (self.0.lock(), oneshot::channel());
        open.retain(|it| !it.is_closed());
        open.push_back(sender);
        if open.len() > MOST_STREAMS {
            open.pop_front();
        }
        evicted
    }
}

#[derive(Serialize)]
struct Update {
    reset: bool,
    put: Vec<Summary>,
    gone: Vec<String>,
}

struct Tab {
    dashboard: Shared,
    viewer: Viewer,
    changes: watch::Receiver<()>,
    /// A hash of each app's version, by `namespace/name`. `None` before the first event.
    told: Option<HashMap<String, u64>>,
}

impl Tab {
    /// `None` ends the stream.
    async fn next(&mut self) -> Option<Update> {
        loop {
            if self.told.is_some() {
                self.changes.changed().await.ok()?;
                tokio::time::sleep(GATHER).await;
            }
            if let Some(session) = &self.viewer.session
                && !self.dashboard.keys.accepts(&self.dashboard.controller, session).await.ok()?
            {
                return None;
            }
            let update = self.catch_up()?;
            if update.reset || !update.put.is_empty() || !update.gone.is_empty() {
                return Some(update);
            }
        }
    }

    fn catch_up(&mut self) -> Option<Update> {
        self.changes.mark_unchanged();
        let (reset, mut old) = (self.told.is_none(), self.told.take().unwrap_or_default());
        let (mut told, mut put) = (HashMap::with_capacity(old.len()), Vec::new());
        for app in self.dashboard.service.apps(&self.viewer.who).ok()? {
            let (id, version) =
                (format!("{}/{}", app.namespace(), app.name()), fingerprint(&self.dashboard.version(&app)));
            if old.remove(&id) != Some(version) {
                put.push(self.dashboard.summary(&app));
            }
            told.insert(id, version);
        }
        self.told = Some(told);
        Some(Update { reset, put, gone: old.into_keys().collect() })
    }
}

/// `GET /api/stream`.
pub async fn apps(
    State(dashboard): State<Shared>,
    Extension(viewer): Extension<Viewer>,
) -> Result<impl IntoResponse, Refusal> {
    let life = viewer.session.as_ref().map_or(LONGEST_STREAM, |it| it.expires.remaining().min(LONGEST_STREAM));
    let end = future::select(dashboard.streams.enter(), Box::pin(tokio::time::sleep(life)));
    let tab = Tab { changes: dashboard.service.app_changes(&viewer.who)?, dashboard, viewer, told: None };
    let events = stream::unfold(tab, |mut tab| async move {
        let update = tab.next().await?;
        Some((Event::default().event("apps").json_data(update), tab))
    });
    let events = Sse::new(events.take_until(end)).keep_alive(KeepAlive::new().interval(HEARTBEAT));
    // Without the header, nginx holds events back until its buffer is full.
    Ok(([("x-accel-buffering", "no")], events))
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;

    #[test]
    fn the_oldest_stream_gives_way_only_when_no_place_is_free() {
        let streams = Streams::default();
        let mut open: Vec<_> = (0..MOST_STREAMS).map(|_| streams.enter()).collect();
        open.pop();
        open.push(streams.enter());
        assert_eq!(open[0].try_recv(), Err(TryRecvError::Empty));
        open.push(streams.enter());
        assert_eq!([open[0].try_recv(), open[1].try_recv()], [Err(TryRecvError::Closed), Err(TryRecvError::Empty)]);
    }
}
