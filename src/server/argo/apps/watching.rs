//! Streams the changes of Applications. A slow client gets the newest state of each, and none of those in between.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch::Receiver;

use super::listing::{Filter, version};
use crate::api::Application;
use crate::manifest::json::text;
use crate::server::argo::{Call, Code, Reply, Status, shown};

/// For this long, the changes that were found and the rights that were checked count as current.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// Lets a burst of changes cost one look at the apps.
const PAUSE: Duration = Duration::from_millis(50);

/// The apps as the client last saw them, by UID.
type Seen = HashMap<String, Arc<Application>>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Change {
    Added,
    Modified,
    Deleted,
}

struct Watcher {
    call: Call,
    filter: Filter,
    news: Receiver<()>,
    seen: Seen,
    due: VecDeque<(Change, Arc<Application>)>,
    looked_at: Instant,
}

pub async fn watch(call: Call) -> Result<Reply, Status> {
    let (service, who) = (&call.api.service, call.who()?);
    let filter = Filter::read(&call.input)?.named_in(service.namespace());
    let news = service.app_changes(who)?;
    let apps = filter.apps(service, who)?;
    let since: u64 = text(&call.input, "/resourceVersion").parse().unwrap_or_default();
    // A watch by name starts with the current state, even if the client has it.
    let is_known =
        |app: &Application| since > 0 && (version(app) < since || version(app) == since && filter.name.is_empty());
    let seen: Seen = apps.iter().filter(|app| is_known(app)).map(|app| (uid(app).to_owned(), app.clone())).collect();
    let due = changes(&seen, &apps);
    let watcher = Watcher { call, filter, news, seen, due, looked_at: Instant::now() };
    let events = stream::try_unfold(watcher, |mut it| async move { it.next().await.map(|event| Some((event, it))) });
    Ok(Reply::Stream(events.boxed()))
}

/// Gives the call the rights that its caller has now.
pub async fn recheck(call: &mut Call) -> Result<(), Status> {
    let Some(caller) = &call.caller else { return Ok(()) };
    let ended = || Status::new(Code::Unauthenticated, "the session has ended; sign in again".to_owned());
    call.caller = Some(call.api.auth.recheck(caller).await.ok_or_else(ended)?);
    Ok(())
}

impl Watcher {
    async fn next(&mut self) -> Result<Value, Status> {
        if !self.due.is_empty() && self.looked_at.elapsed() > FRESH_FOR {
            self.look().await?;
        }
        loop {
            if let Some((change, app)) = self.due.pop_front() {
                let mut event = json!({"type": change});
                event["application"] = shown::application(&app);
                match change {
                    Change::Deleted => self.seen.remove(uid(&app)),
                    Change::Added | Change::Modified => self.seen.insert(uid(&app).to_owned(), app),
                };
                return Ok(event);
            }
            self.news.changed().await.map_err(|_| Status::new(Code::Unavailable, "Skiff is stopping".to_owned()))?;
            tokio::time::sleep(PAUSE).await;
            self.look().await?;
        }
    }

    async fn look(&mut self) -> Result<(), Status> {
        recheck(&mut self.call).await?;
        self.news.mark_unchanged();
        self.due = changes(&self.seen, &self.filter.apps(&self.call.api.service, self.call.who()?)?);
        self.looked_at = Instant::now();
        Ok(())
    }
}

fn uid(app: &Application) -> &str {
    app.metadata.uid.as_deref().unwrap_or_default()
}

/// An app that has left the filter, or the caller's rights, counts as deleted. Deletions come first, since a new app may
/// have the name of an old one.
fn changes(seen: &Seen, apps: &[Arc<Application>]) -> VecDeque<(Change, Arc<Application>)> {
    let present: HashSet<&str> = apps.iter().map(|app| uid(app)).collect();
    let gone = seen.values().filter(|app| !present.contains(uid(app))).map(|app| (Change::Deleted, app.clone()));
    let changed = apps.iter().filter_map(|app| match seen.get(uid(app)) {
        None => Some((Change::Added, app.clone())),
        Some(old) => (!Arc::ptr_eq(old, app)).then(|| (Change::Modified, app.clone())),
    });
    gone.chain(changed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn app(uid: &str) -> Arc<Application> {
        let mut app = Application::default();
        app.metadata.uid = Some(uid.into());
        Arc::new(app)
    }

    #[test]
    fn only_what_the_client_has_not_seen_is_due_and_deletions_come_first() {
        let seen: Seen = ["same", "edited", "gone"].map(|uid| (uid.to_owned(), app(uid))).into();
        let due = changes(&seen, &[app("new"), seen["same"].clone(), app("edited")]);
        let due: Vec<_> = due.iter().map(|(change, app)| (*change, uid(app))).collect();
        assert_eq!(due, [(Change::Deleted, "gone"), (Change::Added, "new"), (Change::Modified, "edited")]);
    }
}
