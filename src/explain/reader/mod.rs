//! Reads an app's cluster, and nothing there that the app's project or the cluster's Secret forbids.

pub mod event;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::event::Event;
use crate::api::Application;
use crate::cluster::{ApiError, Call, Client, Cluster, Kind, known};
use crate::explain::environment::Environment;
use crate::explain::report::ObjectRef;
use crate::manifest::{Gvk, Key, json};
use crate::project::{ClusterId, Project};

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
    pub fn new(app: &Application, env: &'a Environment) -> Result<Self, Error> {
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

    /// The object without its field managers. `None` if it, or its kind, does not exist.
    pub async fn get(&self, object: &ObjectRef, version: &str, part: Part) -> Result<Option<Value>, Error> {
        let gvk = Gvk::new(&object.group, version, &object.kind);
        let Some(kind) = self.cluster.discovery.find_any_version(&gvk).await? else { return Ok(None) };
        // A namespace on a cluster-scoped object must not get it past the project's list of those.
        let key = kind.key(&object.namespace, &object.name);
        if !self.permits(&key) || !kind.can_address(&key) {
            return Err(Error::NotOfApp);
        }
        let call = Call::get(kind.path(key.namespace(), key.name())).once();
        let call = if part == Part::Metadata { call.accept(METADATA_ONLY) } else { call };
        match self.client().send::<Value>(call).await {
            Ok(mut value) => {
                json::remove(&mut value, &json::fields(&["metadata", "managedFields"]));
                Ok(Some(value))
            }
            Err(error) if error.is_not_found() => Ok(None),
            Err(error) => Err(error.during(format_args!("reading {}", key.describe())).into()),
        }
    }

    /// Adds the wanted Events about the objects of a namespace to `found`.
    pub async fn events(
        &self,
        namespace: &str,
        selector: String,
        is_wanted: &(dyn Fn(&ObjectRef) -> bool + Sync),
        found: &mut Vec<Event>,
    ) -> Result<(), Error> {
        // That is where the Events of cluster-scoped objects go.
        let namespace = if namespace.is_empty() { "default" } else { namespace };
        if !self.cluster.scope.covers(namespace) {
            return Ok(());
        }
        event::collect(self.client(), namespace, selector, is_wanted, found).await
    }

    /// The last lines of a container's log. An empty container means the pod's only one.
    pub async fn log(
        &self,
        pod: &ObjectRef,
        container: &str,
        previous: bool,
        mut lines: usize,
    ) -> Result<String, Error> {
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

/// A list that is read a page at a time, with its items left unparsed.
pub struct Pages<'a> {
    client: &'a Client,
    path: String,
    selector: (&'static str, String),
    /// `None` after the last page.
    token: Option<String>,
}

impl<'a> Pages<'a> {
    /// `selector` is the name of a query parameter and its value, which may be empty.
    pub fn new(client: &'a Client, kind: &Kind, namespace: &str, selector: (&'static str, String)) -> Self {
        Self { client, path: kind.collection(namespace), selector, token: Some(String::new()) }
    }

    /// `None` after the last page.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Box<RawValue>>>, Error> {
        #[derive(Deserialize)]
        struct Page {
            metadata: Value,
            items: Option<Vec<Box<RawValue>>>,
        }
        let Some(token) = self.token.take() else { return Ok(None) };
        let call = Call::get(&self.path).param("limit", PAGE_SIZE).param("continue", &token);
        let page = self.client.send::<Page>(call.param(self.selector.0, &self.selector.1).once()).await;
        let page = page.map_err(|error| error.during(format_args!("listing {}", self.path)))?;
        self.token = Some(json::text(&page.metadata, "/continue").to_owned()).filter(|it| !it.is_empty());
        Ok(Some(page.items.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_lost_its_newest_lines_is_asked_for_again_with_fewer() {
        let full = ("x".repeat(1023) + "\n").repeat(LONGEST_LOG / 1024);
        assert_eq!([5000, 2, 1].map(|asked| lines_that_fit(&full, asked)), [Some(192), Some(1), None]);
        assert_eq!(lines_that_fit("short\n", 5000), None);
    }
}
