//! Follows logs as they are written, through restarts, new pods and broken connections.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Duration;

use futures::stream::{self, BoxStream, SelectAll};
use futures::{Stream, StreamExt, future};
use tokio::time::Instant;

use super::container::{Container, ContainerId, Run, State};
use super::cursor::Cursor;
use super::logs::{Cursors, LogLine, LogSource, MOST_LINES};
use crate::api::Application;
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call};
use crate::service::{Result, ServiceError, refuse};

/// Each takes a connection to the API server.
const MOST_FOLLOWED: usize = 50;
/// How often pods are looked for.
const PAUSE: Duration = Duration::from_secs(2);

/// What one request for a log gives.
enum News {
    Line(String),
    Refused(ApiError),
    /// The connection broke, as a quiet one does after some minutes.
    Broken,
    Ended,
}

/// What is known of one container's log.
#[derive(Default)]
struct Progress {
    cursor: Cursor,
    is_open: bool,
    /// The run during which it was last asked for, unless that request broke.
    asked_in: Option<Run>,
    has_warned: bool,
}

struct Follower {
    source: LogSource,
    progress: HashMap<ContainerId, Progress>,
    open: SelectAll<BoxStream<'static, (ContainerId, News)>>,
    next_look: Instant,
    warnings: VecDeque<ServiceError>,
    /// Whether the last look for pods gave a warning. One that lasts is given once.
    is_troubled: bool,
    is_app_gone: bool,
}

pub fn check_count(containers: &[Container]) -> Result<()> {
    let running = containers.iter().filter(|it| it.run.state == State::Running).count();
    if running > MOST_FOLLOWED {
        return refuse(format!(
            "{running} containers run, and at most {MOST_FOLLOWED} are followed; choose a workload or a container"
        ));
    }
    Ok(())
}

/// The lines that come after the cursors. It ends only when the app is deleted.
pub fn follow(source: LogSource, cursors: Cursors) -> impl Stream<Item = Result<LogLine>> {
    let follower = Follower {
        source,
        progress: cursors.into_iter().map(|(id, cursor)| (id, Progress { cursor, ..Progress::default() })).collect(),
        open: SelectAll::new(),
        next_look: Instant::now(),
        warnings: VecDeque::new(),
        is_troubled: false,
        is_app_gone: false,
    };
    stream::unfold(follower, |mut follower| async move { Some((follower.next().await?, follower)) })
}

impl Progress {
    fn may_have_more(&self, container: &Container) -> bool {
        let has_started = container.run.state != State::Waiting || container.has_previous;
        !self.is_open && has_started && (container.run.state == State::Running || self.asked_in != Some(container.run))
    }
}

impl Follower {
    async fn next(&mut self) -> Option<Result<LogLine>> {
        loop {
            if let Some(warning) = self.warnings.pop_front() {
                return Some(Err(warning));
            }
            if self.is_app_gone {
                return None;
            }
            tokio::select! {
                biased;
                () = tokio::time::sleep_until(self.next_look) => {
                    let trouble = Box::pin(self.look()).await.err();
                    let was_troubled = std::mem::replace(&mut self.is_troubled, trouble.is_some());
                    if !was_troubled || self.is_app_gone {
                        self.warnings.extend(trouble);
                    }
                    self.next_look = Instant::now() + PAUSE;
                }
                Some((id, news)) = self.open.next() => {
                    if let Some(line) = self.take(&id, news) {
                        return Some(Ok(line));
                    }
                }
            }
        }
    }

    fn take(&mut self, id: &ContainerId, news: News) -> Option<LogLine> {
        let progress = self.progress.get_mut(id)?;
        match news {
            News::Line(line) => {
                progress.has_warned = false;
                return self.source.line(id, &mut progress.cursor, &line);
            }
            News::Refused(error) => {
                if error.is_outage() {
                    progress.asked_in = None;
                }
                if !std::mem::replace(&mut progress.has_warned, true) {
                    self.warnings.push_back(self.source.failure(id, error));
                }
            }
            News::Broken => progress.asked_in = None,
            News::Ended => progress.is_open = false,
        }
        None
    }

    /// Opens the logs that may have more. The app is read again, since a sync may have given it new workloads.
    async fn look(&mut self) -> Result<()> {
        let (app, client) = (&self.source.app, self.source.engine.client());
        let fresh = client.send_optional(Call::get(applications().path(app.namespace(), app.name())).once()).await;
        let fresh: Option<Application> =
            fresh.map_err(|it| it.during(format_args!("reading the app {}", app.name())))?;
        let Some(fresh) = fresh.filter(|it| it.metadata.uid == app.metadata.uid) else {
            self.is_app_gone = true;
            return refuse(format!("{} was deleted", app.name()));
        };
        self.source.app = fresh;
        let (containers, warning) = self.source.containers().await?;
        if warning.is_none() {
            let present: HashSet<&ContainerId> = containers.iter().map(|it| &it.id).collect();
            self.progress.retain(|id, progress| progress.is_open || present.contains(id));
        }
        for container in &containers {
            self.resume(container);
        }
        warning.map_or_else(|| check_count(&containers), Err)
    }

    fn resume(&mut self, container: &Container) {
        let id = container.id.clone();
        let progress = self.progress.entry(id.clone()).or_default();
        if !progress.may_have_more(container) || self.open.len() >= MOST_FOLLOWED {
            return;
        }
        (progress.is_open, progress.asked_in) = (true, Some(container.run));
        let call = id.log().param("follow", "true");
        let call = match progress.cursor.resume() {
            Some(time) => call.param("sinceTime", &time),
            None => self.source.since_start(call).param("tailLines", &MOST_LINES.to_string()),
        };
        let client = self.source.client.clone();
        let news = stream::once(async move {
            match client.lines(call).await {
                Ok(lines) => lines.map(|line| line.map_or(News::Broken, News::Line)).boxed(),
                Err(error) => stream::iter([News::Refused(error)]).boxed(),
            }
        });
        let news = news.flatten().chain(stream::once(future::ready(News::Ended)));
        self.open.push(news.map(move |news| (id.clone(), news)).boxed());
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn container(state: &str, restarts: i64) -> Container {
        let status = json!({"name": "main", "restartCount": restarts, "state": {state: {}}});
        let pod = json!({"spec": {"containers": [{"name": "main"}]}, "status": {"containerStatuses": [status]}});
        Container::all_of(&pod).remove(0)
    }

    #[test]
    fn a_log_is_asked_for_again_while_it_runs_or_after_another_run() {
        let after = |it: Container| Progress { asked_in: Some(it.run), ..Progress::default() };
        assert!(after(container("running", 0)).may_have_more(&container("running", 0)));
        assert!(after(container("waiting", 1)).may_have_more(&container("waiting", 2)));
        assert!(!after(container("terminated", 0)).may_have_more(&container("terminated", 0)));
        assert!(!Progress::default().may_have_more(&container("waiting", 0)));
        assert!(!Progress { is_open: true, ..Progress::default() }.may_have_more(&container("running", 0)));
    }

    #[test]
    fn only_running_containers_count_towards_the_limit() {
        let mut containers = vec![container("running", 0); MOST_FOLLOWED];
        containers.push(container("terminated", 0));
        assert!(check_count(&containers).is_ok());
        containers.push(container("running", 0));
        assert!(check_count(&containers).unwrap_err().to_string().contains("at most 50"));
    }
}
