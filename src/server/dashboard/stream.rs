//! The apps, the sets, the pull requests and Skiff's own state as server-sent events. Nothing is queued: when a tab
//! can take more, it is told what differs from what it last heard.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::response::sse::{Event, Sse};
use axum::response::{IntoResponse, Response};
use futures::{Stream, StreamExt, future, stream};
use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{oneshot, watch};

use super::access::Viewer;
use super::rows::{Row, Rows};
use super::{Refusal, Shared};
use crate::api::ApplicationSet;
use crate::base::fingerprint;
use crate::server::auth::Liveness;

pub const PATH: &str = "/api/stream";

const MOST_STREAMS: usize = 32;
/// How long the rest of a burst is waited for.
const GATHER: Duration = Duration::from_millis(100);
/// How often the session and the state are looked at. Neither takes a request.
const GLANCE: Duration = Duration::from_secs(1);
const HEARTBEAT: Duration = Duration::from_secs(5);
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
    put: Vec<Row>,
    gone: Vec<String>,
}

struct Tab {
    dashboard: Shared,
    viewer: Viewer,
    app_changes: watch::Receiver<()>,
    set_changes: watch::Receiver<BTreeMap<String, Arc<ApplicationSet>>>,
    pull_changes: watch::Receiver<()>,
    /// A hash of each app's row, by `namespace/name`. `None` before the first list.
    told_apps: Option<HashMap<String, u64>>,
    told_sets: Option<u64>,
    told_pulls: Option<u64>,
    told_state: Option<(Liveness, Instant)>,
}

impl Tab {
    /// The next events, which may be none. `None` ends the stream.
    async fn next(&mut self) -> Option<Vec<Event>> {
        let has_news = self.told_state.is_some() && self.wait().await?;
        self.viewer = self.dashboard.recheck(&self.viewer).await?;
        let liveness = self.dashboard.liveness();
        let is_due = self.told_state.is_none_or(|(told, at)| told != liveness || at.elapsed() >= HEARTBEAT);
        let mut events = Vec::new();
        // A row also depends on the settings and the policy, so each heartbeat looks at the rows too.
        if liveness.has_data() && (has_news || is_due) {
            events.extend(self.apps().ok()?);
            events.extend(self.sets().ok()?);
            events.extend(self.pulls());
        }
        if is_due {
            self.told_state = Some((liveness, Instant::now()));
            events.push(event("state", &liveness));
        }
        Some(events)
    }

    /// Returns whether an app, a set or a pull request has changed.
    async fn wait(&mut self) -> Option<bool> {
        tokio::select! {
            changed = self.app_changes.changed() => changed.ok()?,
            changed = self.set_changes.changed() => changed.ok()?,
            changed = self.pull_changes.changed() => changed.ok()?,
            () = tokio::time::sleep(GLANCE) => return Some(false),
        }
        tokio::time::sleep(GATHER).await;
        self.app_changes.mark_unchanged();
        self.set_changes.mark_unchanged();
        self.pull_changes.mark_unchanged();
        Some(true)
    }

    fn apps(&mut self) -> Result<Option<Event>, Refusal> {
        let rows = Rows::new(&self.dashboard, &self.viewer.who)?;
        let (reset, mut old) = (self.told_apps.is_none(), self.told_apps.take().unwrap_or_default());
        let (mut told, mut put) = (HashMap::with_capacity(old.len()), Vec::new());
        for app in self.dashboard.service.apps(&self.viewer.who)? {
            let (id, version) = (format!("{}/{}", app.namespace(), app.name()), rows.fingerprint(&app)?);
            if old.remove(&id) != Some(version) {
                put.push(rows.row(&app)?);
            }
            told.insert(id, version);
        }
        self.told_apps = Some(told);
        let differs = reset || !put.is_empty() || !old.is_empty();
        Ok(differs.then(|| event("apps", &Update { reset, put, gone: old.into_keys().collect() })))
    }

    fn sets(&mut self) -> Result<Option<Event>, Refusal> {
        let sets = serde_json::json!(self.dashboard.service.sets().list(&self.viewer.who)?).to_string();
        Ok(if_changed("sets", sets, &mut self.told_sets))
    }

    fn pulls(&mut self) -> Option<Event> {
        let pulls = serde_json::json!(self.dashboard.reporter.pulls(&self.viewer.who)).to_string();
        if_changed("pulls", pulls, &mut self.told_pulls)
    }
}

/// `told` is a hash of the data that was last sent under this name.
fn if_changed(name: &'static str, data: String, told: &mut Option<u64>) -> Option<Event> {
    let version = fingerprint(&data);
    (told.replace(version) != Some(version)).then(|| Event::default().event(name).data(data))
}

fn event(name: &'static str, data: &impl Serialize) -> Event {
    Event::default().event(name).data(serde_json::to_string(data).unwrap_or_default())
}

fn respond(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    // Without the header, nginx holds events back until its buffer is full.
    ([("x-accel-buffering", "no")], Sse::new(events.map(Ok::<_, std::convert::Infallible>))).into_response()
}

/// `GET /api/stream`.
pub async fn events(
    State(dashboard): State<Shared>,
    Extension(viewer): Extension<Viewer>,
) -> Result<Response, Refusal> {
    let app_changes = dashboard.service.app_changes(&viewer.who)?;
    let set_changes = dashboard.service.sets().changes(&viewer.who)?;
    let pull_changes = dashboard.reporter.changes();
    let end = future::select(dashboard.streams.enter(), Box::pin(tokio::time::sleep(LONGEST_STREAM)));
    let tab = Tab {
        dashboard,
        viewer,
        app_changes,
        set_changes,
        pull_changes,
        told_apps: None,
        told_sets: None,
        told_pulls: None,
        told_state: None,
    };
    let events = stream::unfold(tab, |mut tab| async move { Some((stream::iter(tab.next().await?), tab)) });
    Ok(respond(events.flatten().take_until(end)))
}

/// For someone whose session cannot be checked yet. It ends when that can be done, and the tab then connects again.
pub fn state_only(dashboard: &Shared) -> Response {
    let events = stream::unfold((dashboard.clone(), Duration::ZERO), |(dashboard, pause)| async move {
        tokio::time::sleep(pause).await;
        let liveness = dashboard.liveness();
        (!liveness.is_in_touch()).then(|| (event("state", &liveness), (dashboard, GLANCE)))
    });
    // These streams take no place from those of people who are signed in, so each is kept short.
    respond(events.take(60))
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
