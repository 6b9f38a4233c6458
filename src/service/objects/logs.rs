//! Finds an app's containers, and reads what they have logged so far.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::container::{Container, ContainerId};
use super::cursor::Cursor;
use crate::api::Application;
use crate::base::mask::Masker;
use crate::base::text;
use crate::cluster::{ApiError, Call, Client};
use crate::engine::Engine;
use crate::engine::connections::RemoteCluster;
use crate::explain::evidence;
use crate::explain::reader::Reader;
use crate::explain::report::ObjectRef;
use crate::service::{Result, ServiceError, refuse};

const USUAL_LINES: usize = 500;
pub const MOST_LINES: usize = 5000;
/// The bytes that are held for merging. The containers get equal shares.
const MOST_HELD: usize = 16 * 1024 * 1024;
const READS_AT_ONCE: usize = 8;
const PATIENCE: Duration = Duration::from_secs(20);

/// Which logs are wanted.
#[derive(Clone, Debug, Default)]
pub struct LogQuery {
    /// A pod, or something that owns pods. `None` means the whole app.
    pub object: Option<ObjectRef>,
    /// Empty for all containers.
    pub container: String,
    /// The last lines of each container: at most 5000. The default is 500, or the most if `since` is given.
    pub lines: Option<usize>,
    pub since: Option<Duration>,
    /// The run before the last restart. That has ended, so it is not followed.
    pub previous: bool,
    pub follow: bool,
}

impl LogQuery {
    pub(super) fn follows(&self) -> bool {
        self.follow && !self.previous
    }

    fn tail(&self) -> usize {
        self.lines.unwrap_or(if self.since.is_some() { MOST_LINES } else { USUAL_LINES }).min(MOST_LINES)
    }
}

/// One line of a log: masked, and with no control character but tabs.
#[derive(Clone, Debug, Serialize)]
pub struct LogLine {
    pub pod: String,
    pub container: String,
    pub time: Timestamp,
    pub text: String,
    /// Whether other containers are read too, so that the line needs a label.
    #[serde(skip)]
    pub is_among_others: bool,
}

/// How far each container has been read.
pub type Cursors = HashMap<ContainerId, Cursor>;

/// The logs that one query asks for.
pub struct LogSource {
    pub engine: Arc<Engine>,
    pub app: Application,
    pub query: LogQuery,
    /// Of the cluster on which the containers were last found.
    pub client: Client,
    masker: Masker,
    asked_at: Instant,
    /// The containers that were last found.
    known: Vec<ContainerId>,
    has_several: bool,
    /// Keeps the connection open.
    remote: Option<Arc<RemoteCluster>>,
}

impl LogSource {
    pub fn new(engine: Arc<Engine>, app: Application, query: LogQuery) -> Self {
        let (client, masker, asked_at) = (engine.client().clone(), Masker::default(), Instant::now());
        Self { engine, app, query, client, masker, asked_at, known: Vec::new(), has_several: false, remote: None }
    }

    /// As [`Self::containers`], but it is an error if there is nothing to read or to wait for.
    pub async fn first_containers(&mut self) -> Result<(Vec<Container>, Option<ServiceError>)> {
        let (all, warning) = self.all_containers().await?;
        let owner = self.query.object.as_ref().map_or_else(|| self.app.name().to_owned(), |it| it.key().describe());
        let (names, wanted) = (BTreeSet::from_iter(all.iter().map(|it| it.id.name.clone())), &self.query.container);
        if all.is_empty() && !self.query.follows() {
            return refuse(format!("{owner} has no pods"));
        }
        if !all.is_empty() && !wanted.is_empty() && !names.contains(wanted) {
            return refuse(format!("{owner} has no container {wanted}; it has {}", text::list(&names, 10)));
        }
        Ok((self.select(all).await, warning))
    }

    /// The wanted containers as they are now, and why some may be missing.
    pub async fn containers(&mut self) -> Result<(Vec<Container>, Option<ServiceError>)> {
        let (all, warning) = self.all_containers().await?;
        Ok((self.select(all).await, warning))
    }

    async fn all_containers(&mut self) -> Result<(Vec<Container>, Option<ServiceError>)> {
        let settings = self.engine.settings();
        if let Ok(known) = settings.clusters.resolve(&self.app.spec.destination) {
            self.remote = self.engine.connections.connect(known).await.ok().and_then(|(_, remote)| remote);
        }
        let environment = self.engine.environment(&self.app).await;
        self.client = Reader::new(&self.app, &environment)?.client().clone();
        let mut all = Vec::new();
        let mut add = |pod: &Value| all.extend(Container::all_of(pod));
        let outcome = evidence::pods(&self.app, &environment, self.query.object.as_ref(), &mut add).await;
        match outcome {
            Err(error) if all.is_empty() => Err(error.into()),
            outcome => Ok((all, outcome.err().map(ServiceError::from))),
        }
    }

    async fn select(&mut self, mut containers: Vec<Container>) -> Vec<Container> {
        containers.retain(|it| self.query.container.is_empty() || it.id.name == self.query.container);
        if self.query.previous && containers.iter().any(|it| it.has_previous) {
            containers.retain(|it| it.has_previous);
        }
        // A new pod may have been given new Secrets. The old ones stay masked too.
        if containers.iter().any(|it| !self.known.contains(&it.id)) {
            self.has_several |= containers.len() > 1 || !self.known.is_empty();
            if self.known.is_empty() {
                self.masker = self.engine.masker(&self.app, Vec::new());
            }
            let environment = self.engine.environment(&self.app).await;
            evidence::secret_values(&self.app, &environment).await.iter().for_each(|value| self.masker.add(value));
            self.masker.spare(self.app.name());
            self.masker.spare(&self.app.spec.destination.namespace);
            self.known = containers.iter().map(|it| it.id.clone()).collect();
        }
        containers
    }

    /// The warnings, and then the lines by time. Unless more may come, it is an error if no log can be read.
    pub async fn backlog(&self, containers: &[Container]) -> Result<(Vec<Result<LogLine>>, Cursors)> {
        let share = MOST_HELD / containers.len().max(1);
        let reads: Vec<_> = containers.iter().map(|it| self.read_tail(&it.id, share)).collect();
        let tails: Vec<_> = stream::iter(reads).buffered(READS_AT_ONCE).collect().await;
        let (mut warnings, mut lines, mut cursors) = (Vec::new(), Vec::new(), Cursors::new());
        for (Container { id, .. }, tail) in containers.iter().zip(tails) {
            match tail {
                Ok(tail) => {
                    if tail.is_cut {
                        let advice = "is too large, so only its end is shown; ask for fewer containers or lines";
                        warnings.push(ServiceError::Refused(format!("{} {advice}", id.title())));
                    }
                    lines.extend(tail.lines);
                    cursors.insert(id.clone(), tail.cursor);
                }
                // Following asks again, and warns then.
                Err(_) if self.query.follows() => {}
                Err(error) => warnings.push(self.failure(id, error)),
            }
        }
        if cursors.is_empty() && !warnings.is_empty() {
            return Err(warnings.swap_remove(0));
        }
        lines.sort_by_key(|line| line.time);
        Ok((warnings.into_iter().map(Err).chain(lines.into_iter().map(Ok)).collect(), cursors))
    }

    async fn read_tail(&self, id: &ContainerId, share: usize) -> Result<Tail, ApiError> {
        // Even if no line is wanted, the last one says where to follow from.
        let wanted = self.query.tail();
        let call = self.since_start(id.log()).param("tailLines", &wanted.max(1).to_string());
        let read = async {
            let mut lines = self.client.lines(call.param("previous", &self.query.previous.to_string())).await?;
            let (mut tail, mut held) = (Tail::default(), 0);
            let size = |line: &LogLine| size_of::<LogLine>() + line.pod.len() + line.container.len() + line.text.len();
            while let Some(line) = lines.try_next().await? {
                let Some(line) = self.line(id, &mut tail.cursor, &line) else { continue };
                held += size(&line);
                tail.lines.push_back(line);
                while tail.lines.len() > wanted || held > share {
                    tail.is_cut |= tail.lines.len() <= wanted;
                    held -= tail.lines.pop_front().as_ref().map_or(held, size);
                }
            }
            Ok(tail)
        };
        let late = || ApiError::Unreachable(format!("it did not arrive in {} s", PATIENCE.as_secs()));
        tokio::time::timeout(PATIENCE, read).await.map_err(|_| late())?
    }

    /// Leaves out what is older than the query asks for.
    pub fn since_start(&self, call: Call) -> Call {
        let Some(since) = self.query.since else { return call };
        let seconds = since.saturating_add(self.asked_at.elapsed()).as_secs().clamp(1, i32::MAX as u64);
        call.param("sinceSeconds", &seconds.to_string())
    }

    /// A line as people may see it, unless it has been read before.
    pub fn line(&self, id: &ContainerId, cursor: &mut Cursor, line: &str) -> Option<LogLine> {
        let (time, text) = cursor.advance(line)?;
        Some(LogLine {
            pod: id.pod.clone(),
            container: id.name.clone(),
            time: time.unwrap_or_else(Timestamp::now),
            text: shown(&self.masker, text),
            is_among_others: self.has_several,
        })
    }

    pub fn failure(&self, id: &ContainerId, error: ApiError) -> ServiceError {
        error.map_message(|message| self.masker.text(&message)).during(format_args!("reading {}", id.title())).into()
    }
}

/// The end of one container's log.
#[derive(Default)]
struct Tail {
    lines: VecDeque<LogLine>,
    cursor: Cursor,
    /// Wanted lines were dropped to save memory.
    is_cut: bool,
}

/// Colour codes go first, since one inside a secret would hide it from the masker.
fn shown(masker: &Masker, text: &str) -> String {
    masker.text(&console::strip_ansi_codes(text)).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::mask::MASK;

    #[test]
    fn a_line_loses_its_secrets_colours_and_control_characters() {
        let mut masker = Masker::default();
        masker.add("open-sesame");
        assert_eq!(shown(&masker, "\x1b[31mopen-\x1b[0msesame\tok\x07\r"), format!("{MASK}\tok\u{fffd}\u{fffd}"));
    }

    #[test]
    fn the_number_of_lines_has_a_default_and_a_limit() {
        let tail = |lines, since| LogQuery { lines, since, ..LogQuery::default() }.tail();
        assert_eq!([tail(None, None), tail(Some(0), None)], [USUAL_LINES, 0]);
        assert_eq!([tail(None, Some(Duration::ZERO)), tail(Some(usize::MAX), None)], [MOST_LINES; 2]);
    }
}
