//! Reads an app's cluster, and nothing there that the app's project or the cluster's Secret forbids.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::api::Application;
use crate::base::{Time, text};
use crate::cluster::{ApiError, Call, Client, Cluster, Kind, Pages, known};
use crate::explain::report::ObjectRef;
use crate::manifest::{Gvk, Key, json};
use crate::project::{ClusterId, Project};
use crate::settings::Settings;

/// The clusters, the project and the settings that explaining one app needs.
pub struct Environment {
    /// For the cluster that holds the Applications.
    pub home: Client,
    pub control_namespace: String,
    pub settings: Arc<Settings>,
    /// `None` if it does not exist, or cannot be read.
    pub project: Option<Arc<Project>>,
    /// The cluster that the app deploys to, or why it cannot be asked.
    pub destination: Result<(Arc<Cluster>, ClusterId), String>,
}

/// The outcome of a read.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why nothing is shown.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the object does not belong to this app, or its project or its cluster's Secret does not permit it")]
    NotOfApp,
    #[error("{0}")]
    Unavailable(String),
}

impl From<ApiError> for Error {
    fn from(error: ApiError) -> Self {
        Self::Unavailable(error.to_string())
    }
}

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1";
const LONGEST_LOG: usize = 256 * 1024;
const MOST_EVENTS: usize = 200;
const LONGEST_MESSAGE: usize = 1024;
const PAGE_SIZE: &str = "100";

/// How much of an object is asked for.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Metadata,
    Whole,
}

/// Reads the objects of one app, within what its project permits.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    cluster: &'a Cluster,
    cluster_id: &'a ClusterId,
    project: &'a Project,
}

impl<'a> Reader<'a> {
    /// Without the project there is no telling what the app may see, so nothing is read.
    pub fn new(app: &Application, env: &'a Environment) -> Result<Self> {
        let project = env.project.as_deref().ok_or_else(|| {
            Error::Unavailable(format!("the project {} does not exist, or cannot be read", app.spec.project_name()))
        })?;
        project.check_user(app, &env.control_namespace).map_err(|_| Error::NotOfApp)?;
        let (cluster, cluster_id) = env.destination.as_ref().map_err(|why| Error::Unavailable(why.clone()))?;
        project.check_destination(cluster_id, &app.spec.destination.namespace).map_err(|_| Error::NotOfApp)?;
        Ok(Self { cluster, cluster_id, project })
    }

    /// The client of the app's cluster.
    pub fn client(&self) -> &'a Client {
        &self.cluster.client
    }

    /// Whether the project lets the app have this object, and the cluster's Secret lets Skiff see it.
    pub fn permits(&self, key: &Key) -> bool {
        self.project.check_object(key, self.cluster_id).is_ok() && self.cluster.scope.covers(key.namespace())
    }

    /// The kind and the key of a permitted object. `None` if the cluster has no such kind.
    pub async fn locate(&self, object: &ObjectRef, version: &str) -> Result<Option<(Arc<Kind>, Key)>> {
        let gvk = Gvk::new(&object.group, version, &object.kind);
        let Some(kind) = self.cluster.discovery.find_any_version(&gvk).await? else { return Ok(None) };
        // A namespace on a cluster-scoped object must not get it past the project's list of those.
        let key = kind.key(&object.namespace, &object.name);
        if !self.permits(&key) || !kind.can_address(&key) {
            return Err(Error::NotOfApp);
        }
        Ok(Some((kind, key)))
    }

    /// The object without its field managers. `None` if it, or its kind, does not exist.
    pub async fn get(&self, object: &ObjectRef, version: &str, part: Part) -> Result<Option<Value>> {
        let Some((kind, key)) = self.locate(object, version).await? else { return Ok(None) };
        let call = Call::get(kind.path(key.namespace(), key.name())).once();
        let call = if part == Part::Metadata { call.accept(METADATA_ONLY) } else { call };
        let answer = self.client().send_optional(call).await;
        let answer = answer.map_err(|error| error.during(format_args!("reading {}", key.describe())))?;
        Ok(answer.map(without_managers))
    }

    /// Adds the wanted Events about the objects of a namespace to `found`.
    pub async fn events(
        &self,
        namespace: &str,
        selector: &str,
        is_wanted: &(dyn Fn(&ObjectRef) -> bool + Sync),
        found: &mut Vec<Event>,
    ) -> Result<()> {
        // That is where the Events of cluster-scoped objects go.
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        if !self.cluster.scope.covers(namespace) {
            return Ok(());
        }
        collect_events(self.client(), namespace, selector, is_wanted, found).await
    }

    /// As [`whole_events`], for an object of this namespace.
    pub async fn whole_events(&self, namespace: &str, uid: &str) -> Result<Vec<Value>> {
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        if !self.cluster.scope.covers(namespace) {
            return Ok(Vec::new());
        }
        whole_events(self.client(), namespace, uid).await
    }

    /// The last lines of a container's log. An empty container means the pod's only one.
    pub async fn log(&self, pod: &ObjectRef, container: &str, previous: bool, mut lines: usize) -> Result<String> {
        let (pods, key) = (known::pods(), pod.key());
        if !key.is("", "Pod") || !self.permits(&key) || !pods.can_address(&key) {
            return Err(Error::NotOfApp);
        }
        loop {
            let call = Call::get(format!("{}/log", pods.path(&pod.namespace, &pod.name)))
                .param("container", container)
                .param("previous", &previous.to_string())
                .param("tailLines", &lines.to_string())
                .param("limitBytes", &LONGEST_LOG.to_string());
            let log = self.client().text(call.once()).await;
            let mut log = log.map_err(|error| error.during(format_args!("reading the log of {}", key.describe())))?;
            let Some(fewer) = lines_that_fit(&log, lines) else {
                log.truncate(log.floor_char_boundary(LONGEST_LOG));
                return Ok(log);
            };
            lines = fewer;
        }
    }
}

/// The server cuts a long answer at its end, where the newest lines are. Returns how many to ask for instead.
fn lines_that_fit(log: &str, asked: usize) -> Option<usize> {
    (log.len() >= LONGEST_LOG && asked > 1).then(|| (log.lines().count() * 3 / 4).clamp(1, asked - 1))
}

pub fn without_managers(mut object: Value) -> Value {
    json::remove(&mut object, &json::fields(&["metadata", "managedFields"]));
    object
}

/// The objects of a kind. `selector` is the name of a query parameter and its value, which may be empty.
pub fn pages<'a>(client: &'a Client, kind: &Kind, namespace: &str, selector: (&'static str, &str)) -> Pages<'a> {
    let path = kind.collection(namespace);
    Pages::new(client, Call::get(&path).param("limit", PAGE_SIZE).param(selector.0, selector.1).once(), path)
}

/// Something that happened to an object.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Event {
    pub object: ObjectRef,
    pub warning: bool,
    pub reason: String,
    pub message: String,
    pub count: i64,
    /// When it last happened.
    pub at: Option<Time>,
}

impl Event {
    /// The older and the newer Events API keep the time and the count in different fields.
    fn read(event: &Value) -> Self {
        let field = |pointer: &str| json::text(event, pointer).to_owned();
        let group = json::text(event, "/involvedObject/apiVersion").split_once('/').unwrap_or_default().0.to_owned();
        let [kind, namespace, name] = ["kind", "namespace", "name"].map(|it| field(&format!("/involvedObject/{it}")));
        let times = ["/series/lastObservedTime", "/lastTimestamp", "/eventTime", "/metadata/creationTimestamp"];
        let mut message = json::text(event, "/message").trim().to_owned();
        text::shorten(&mut message, LONGEST_MESSAGE);
        Self {
            object: ObjectRef { group, kind, namespace, name },
            warning: event["type"] == "Warning",
            reason: field("/reason"),
            message,
            count: event["series"]["count"].as_i64().or(event["count"].as_i64()).unwrap_or(1).max(1),
            at: times.iter().find_map(|pointer| json::text(event, pointer).parse().ok()),
        }
    }
}

/// The field selector for one object's Events. With a UID, those of earlier objects of that name are left out.
pub fn events_about(object: &ObjectRef, uid: Option<&str>) -> String {
    let escaped = |value: &str| value.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
    match uid {
        Some(uid) => format!("involvedObject.uid={}", escaped(uid)),
        None => format!("involvedObject.kind={},involvedObject.name={}", escaped(&object.kind), escaped(&object.name)),
    }
}

/// Adds the wanted Events of one namespace to `found`, which is left newest first and within the limit.
pub async fn collect_events(
    client: &Client,
    namespace: &str,
    selector: &str,
    is_wanted: &(dyn Fn(&ObjectRef) -> bool + Sync),
    found: &mut Vec<Event>,
) -> Result<()> {
    let mut pages = pages(client, &known::events(), namespace, ("fieldSelector", selector));
    while let Some(page) = pages.next_page::<Box<RawValue>>().await? {
        let events = page.iter().filter_map(|raw| serde_json::from_str::<Value>(raw.get()).ok());
        found.extend(events.map(|it| Event::read(&it)).filter(|it| is_wanted(&it.object)));
        found.sort_by_key(|it| (Reverse(it.at), it.warning));
        found.truncate(MOST_EVENTS);
    }
    Ok(())
}

/// The newest Events about the object with this UID, oldest first, as the server has them.
pub async fn whole_events(client: &Client, namespace: &str, uid: &str) -> Result<Vec<Value>> {
    let selector = events_about(&ObjectRef::default(), Some(uid));
    let (mut pages, mut found) = (pages(client, &known::events(), namespace, ("fieldSelector", &selector)), Vec::new());
    while let Some(page) = pages.next_page::<Value>().await? {
        found.extend(page.into_iter().map(without_managers));
        found.sort_by_cached_key(|it| Event::read(it).at);
        found.drain(..found.len().saturating_sub(MOST_EVENTS));
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_log_that_lost_its_newest_lines_is_asked_for_again_with_fewer() {
        let full = ("x".repeat(1023) + "\n").repeat(LONGEST_LOG / 1024);
        assert_eq!([5000, 2, 1].map(|asked| lines_that_fit(&full, asked)), [Some(192), Some(1), None]);
        assert_eq!(lines_that_fit("short\n", 5000), None);
    }

    #[test]
    fn both_styles_of_event_give_their_last_time_and_their_count() {
        let (early, late) = ("2026-01-01T00:00:00.000000Z", "2026-01-02T00:00:00Z");
        let old = json!({"lastTimestamp": late, "count": 4, "involvedObject": {"apiVersion": "apps/v1"}});
        let new = json!({"eventTime": early, "lastTimestamp": null, "series": {"count": 4, "lastObservedTime": late}});
        for event in [&old, &new].map(Event::read) {
            assert_eq!((event.count, event.at), (4, late.parse().ok()));
        }
        assert_eq!(Event::read(&old).object.group, "apps");
    }

    #[test]
    fn a_name_cannot_add_to_the_selector() {
        let object = ObjectRef { kind: "Role".into(), name: "a,b=c".into(), ..ObjectRef::default() };
        assert_eq!(events_about(&object, None), r"involvedObject.kind=Role,involvedObject.name=a\,b\=c");
    }
}
