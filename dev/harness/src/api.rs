//! The Kubernetes API, as JSON.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde_json::Value;
use ureq::http::{self, Response};
use ureq::tls::RootCerts;
use ureq::{Agent, Body};

use crate::{items, must, text, tls};

/// Where a kind that is given without its apiVersion is looked for.
const WELL_KNOWN: [&str; 12] = [
    "v1",
    "apps/v1",
    "argoproj.io/v1alpha1",
    "batch/v1",
    "rbac.authorization.k8s.io/v1",
    "apiextensions.k8s.io/v1",
    "networking.k8s.io/v1",
    "autoscaling/v2",
    "policy/v1",
    "coordination.k8s.io/v1",
    "admissionregistration.k8s.io/v1",
    "apiregistration.k8s.io/v1",
];

const JSON: &str = "application/json";

/// The API server's answer, whether it agreed or not.
#[derive(Debug)]
pub struct Reply {
    /// The HTTP status.
    pub code: u16,
    /// An answer that is not JSON is held as a string.
    pub body: Value,
    request: String,
}

impl Reply {
    /// The body, or an error if the request was refused.
    pub fn accepted(self) -> Result<Value> {
        ensure!(self.code < 300, "{} answered {}: {}", self.request, self.code, self.body);
        Ok(self.body)
    }

    fn found(self) -> Result<Option<Value>> {
        if self.code == 404 { Ok(None) } else { self.accepted().map(Some) }
    }
}

/// Where the objects of one kind live.
#[derive(Clone)]
struct Resource {
    base: String,
    plural: String,
    namespaced: bool,
}

impl Resource {
    fn path(&self, namespace: &str, name: &str) -> String {
        let scoped = self.namespaced && !namespace.is_empty();
        let scope = if scoped { format!("/namespaces/{namespace}") } else { String::new() };
        format!("{}{scope}/{}/{name}", self.base, self.plural).trim_end_matches('/').to_owned()
    }
}

/// A client with an administrator's rights, which writes as the field manager `tester`.
///
/// A `kind` is `"example.com/v1/Widget"`, or just `"Deployment"` for the common groups and Argo CD's. A `namespace`
/// is ignored for a kind that has none. A `name` may end in a subresource: `"web/status"`.
#[derive(Clone)]
pub struct Api {
    agent: Agent,
    server: String,
    token: String,
    manager: String,
    resources: Arc<Mutex<HashMap<String, Resource>>>,
}

impl Api {
    pub(crate) fn new(server: String, roots: RootCerts, token: String) -> Self {
        let agent = Agent::config_builder()
            .tls_config(tls::client_config(roots))
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(75)))
            .max_idle_connections_per_host(10)
            .build()
            .new_agent();
        Self { agent, server, token, manager: "tester".into(), resources: Arc::default() }
    }

    /// The same client, writing as another field manager.
    pub fn as_manager(&self, manager: &str) -> Self {
        Self { manager: manager.into(), ..self.clone() }
    }

    /// The object, unless it or its custom kind does not exist.
    #[track_caller]
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        must(self.try_get(kind, namespace, name))
    }

    /// The objects of a kind; an empty `namespace` means all.
    #[track_caller]
    pub fn list(&self, kind: &str, namespace: &str) -> Vec<Value> {
        must(self.try_list(kind, namespace))
    }

    /// Creates an object, in `namespace` unless it names its own.
    #[track_caller]
    pub fn create(&self, namespace: &str, object: &Value) -> Value {
        must(self.try_create(namespace, object))
    }

    /// Applies an object server-side, forcing conflicts, in `namespace` unless it names its own.
    #[track_caller]
    pub fn apply(&self, namespace: &str, object: &Value) -> Value {
        must(self.try_apply(namespace, object))
    }

    /// Sends a merge patch or, if `patch` is an array, a JSON patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, namespace: &str, name: &str, patch: Value) -> Value {
        must(self.try_patch(kind, namespace, name, patch).and_then(Reply::accepted))
    }

    /// Deletes an object as kubectl does, without waiting for it to go.
    #[track_caller]
    pub fn delete(&self, kind: &str, namespace: &str, name: &str) {
        must(self.try_delete(kind, namespace, name).and_then(Reply::accepted));
    }

    /// Sends any request. `body` is a media type and its content.
    pub fn send(&self, method: &str, path: &str, body: Option<(&str, &Value)>) -> Result<Reply> {
        let request = format!("{method} {path}");
        let response = self.open(method, path, body).with_context(|| request.clone())?;
        let code = response.status().as_u16();
        let content = std::io::read_to_string(response.into_body().into_reader()).with_context(|| request.clone())?;
        let body = serde_json::from_str::<Value>(&content).unwrap_or_else(|_| content.as_str().into());
        Ok(Reply { code, body, request })
    }

    pub(crate) fn try_get(&self, kind: &str, namespace: &str, name: &str) -> Result<Option<Value>> {
        match self.find(kind)? {
            Some(resource) => self.send("GET", &resource.path(namespace, name), None)?.found(),
            None => Ok(None),
        }
    }

    pub(crate) fn try_list(&self, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        let list = self.send("GET", &self.path(kind, namespace, "")?, None)?.accepted()?;
        Ok(items(&list["items"]).to_vec())
    }

    pub(crate) fn try_create(&self, namespace: &str, object: &Value) -> Result<Value> {
        let path = format!("{}?fieldManager={}", self.path_for(object, namespace, "")?, self.manager);
        self.send("POST", &path, Some((JSON, object)))?.accepted()
    }

    pub(crate) fn try_apply(&self, namespace: &str, object: &Value) -> Result<Value> {
        let path = self.path_for(object, namespace, text(&object["metadata"]["name"]))?;
        let path = format!("{path}?force=true&fieldManager={}", self.manager);
        self.send("PATCH", &path, Some(("application/apply-patch+yaml", object)))?.accepted()
    }

    pub(crate) fn try_patch(&self, kind: &str, namespace: &str, name: &str, patch: Value) -> Result<Reply> {
        let media = if patch.is_array() { "application/json-patch+json" } else { "application/merge-patch+json" };
        let path = format!("{}?fieldManager={}", self.path(kind, namespace, name)?, self.manager);
        self.send("PATCH", &path, Some((media, &patch)))
    }

    pub(crate) fn try_delete(&self, kind: &str, namespace: &str, name: &str) -> Result<Reply> {
        ensure!(!name.is_empty(), "deleting a {kind} needs a name");
        self.send("DELETE", &format!("{}?propagationPolicy=Background", self.path(kind, namespace, name)?), None)
    }

    /// A token that authenticates as a ServiceAccount for a day.
    pub fn token_for(&self, namespace: &str, account: &str) -> Result<String> {
        let path = self.path("ServiceAccount", namespace, &format!("{account}/token"))?;
        let request = serde_json::json!({"spec": {"expirationSeconds": 24 * 60 * 60}});
        Ok(text(&self.send("POST", &path, Some((JSON, &request)))?.accepted()?["status"]["token"]).to_owned())
    }

    /// Passes on an event for each object that exists, then one for each change, for about a minute.
    pub(crate) fn watch(&self, kind: &str, mut on_event: impl FnMut(&Value) -> Result<()>) -> Result<()> {
        let path = format!("{}?watch=true&resourceVersion=0&timeoutSeconds=60", self.path(kind, "", "")?);
        self.stream(&path, |line| on_event(&serde_json::from_str(line)?))
    }

    /// Passes on each line of the answer to a GET as it arrives. The answer must end within 75 s.
    pub fn stream(&self, path: &str, mut on_line: impl FnMut(&str) -> Result<()>) -> Result<()> {
        for line in BufReader::new(self.open("GET", path, None)?.into_body().into_reader()).lines() {
            on_line(&line?)?;
        }
        Ok(())
    }

    /// Passes on another client's request, under that client's credentials.
    pub(crate) fn relay(&self, sent: &crate::http::Request) -> Result<Response<Body>> {
        let mark = if sent.query.is_empty() { "" } else { "?" };
        let uri = format!("{}{}{mark}{}", self.server, sent.path, sent.query);
        let mut request = http::Request::builder().method(sent.method.as_str()).uri(uri);
        for name in ["accept", "authorization", "content-type", "impersonate-user", "user-agent"] {
            if !sent.header(name).is_empty() {
                request = request.header(name, sent.header(name));
            }
        }
        if sent.body.is_empty() {
            return Ok(self.agent.run(request.body(())?)?);
        }
        Ok(self.agent.run(request.header("content-length", sent.body.len()).body(sent.body.as_slice())?)?)
    }

    fn open(&self, method: &str, path: &str, body: Option<(&str, &Value)>) -> Result<Response<Body>> {
        let request = http::Request::builder().method(method).uri(format!("{}{path}", self.server));
        let request = request.header("Authorization", format!("Bearer {}", self.token));
        Ok(match body {
            Some((media, body)) => self.agent.run(request.header("Content-Type", media).body(body.to_string())?)?,
            None => self.agent.run(request.body(())?)?,
        })
    }

    fn path_for(&self, object: &Value, namespace: &str, name: &str) -> Result<String> {
        let kind = format!("{}/{}", text(&object["apiVersion"]), text(&object["kind"]));
        self.path(&kind, object["metadata"]["namespace"].as_str().unwrap_or(namespace), name)
    }

    fn path(&self, kind: &str, namespace: &str, name: &str) -> Result<String> {
        Ok(self.find(kind)?.with_context(|| format!("the cluster does not serve {kind}"))?.path(namespace, name))
    }

    fn find(&self, kind: &str) -> Result<Option<Resource>> {
        if let Some(known) = self.resources.lock().get(kind) {
            return Ok(Some(known.clone()));
        }
        let found = match kind.rsplit_once('/') {
            Some((api_version, kind)) => self.discover(api_version, kind)?,
            None => {
                let found = WELL_KNOWN.iter().find_map(|api_version| self.discover(api_version, kind).transpose());
                // An error, since a mistyped kind would pass any check that an object is absent.
                Some(found.with_context(|| format!("{kind} is no well-known kind; write GROUP/VERSION/{kind}"))??)
            }
        };
        self.resources.lock().extend(found.clone().map(|resource| (kind.to_owned(), resource)));
        Ok(found)
    }

    fn discover(&self, api_version: &str, kind: &str) -> Result<Option<Resource>> {
        let base = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
        let listed = self.send("GET", &base, None)?.found()?.unwrap_or_default();
        let entry = items(&listed["resources"])
            .iter()
            .find(|entry| entry["kind"] == kind && !text(&entry["name"]).contains('/'));
        Ok(entry.map(|entry| Resource {
            base,
            plural: text(&entry["name"]).into(),
            namespaced: entry["namespaced"] == true,
        }))
    }
}
