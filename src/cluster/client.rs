//! Single requests, each with a deadline and a few quick retries.

use std::collections::BTreeSet;
use std::marker::PhantomData;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use bytes::Bytes;
use futures::TryStreamExt;
use http::{Method, Request, StatusCode, header};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{Notify, Semaphore};

use super::error::optional;
use super::lines::{self, Lines};
use super::{ApiError, Cluster, OWN_MANAGER, Objects, Result, tally};
use crate::base::text::causes;
use crate::manifest::patch::Patch;

/// Longer than the server waits for admission webhooks, so that its own message arrives first.
const DEADLINE: Duration = Duration::from_secs(45);
/// A server that has just started refuses requests until it has loaded its access rules and its CRDs.
const WARM_UP: Duration = Duration::from_secs(15);
const IN_FLIGHT: usize = 32;

/// Reads and dry-runs on one API server.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    inner: kube::Client,
    server: String,
    in_flight: Semaphore,
    /// Writes are allowed until this time. `None` forbids them.
    writes_until: Arc<Mutex<Option<Instant>>>,
    was_answered: AtomicBool,
    last_unreachable: Mutex<Option<Instant>>,
    trouble: Notify,
    /// The highest resourceVersion that any watch has seen.
    high_water: AtomicU64,
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    None,
    DryRun,
    Write,
    /// A write that a person has asked for, which needs no Lease.
    Requested,
    /// A Lease request or a probe of the server. It needs no Lease, and does not queue behind other requests.
    Urgent,
}

/// Marks a request that changes nothing.
#[derive(Clone)]
pub struct Read;

/// Marks a request that only a [`Writer`] can send.
pub struct Write;

/// One request.
#[derive(Clone)]
pub struct Call<Access = Read> {
    method: Method,
    path: String,
    query: Vec<(&'static str, String)>,
    headers: Vec<(header::HeaderName, String)>,
    body: Vec<u8>,
    retries: usize,
    effect: Effect,
    access: PhantomData<Access>,
}

/// The right to change the cluster. It comes only from [`super::connect`], so code that is not given one cannot write.
#[derive(Clone)]
pub struct Writer(pub(super) Client);

impl Call<Read> {
    pub fn get(path: impl Into<String>) -> Self {
        Self::new(Method::GET, path.into(), Effect::None)
    }

    /// A POST that only asks, such as an access review.
    pub fn review(path: String, review: &Value) -> Self {
        Call::post(path, review).into_read(Effect::None)
    }
}

impl Call<Write> {
    pub fn post(path: String, body: &Value) -> Self {
        Self::with_body(Method::POST, path, "application/json", body)
    }

    pub fn put(path: String, body: &Value) -> Self {
        Self::with_body(Method::PUT, path, "application/json", body)
    }

    pub(super) fn delete(path: String, options: &Value) -> Self {
        Self::with_body(Method::DELETE, path, "application/json", options)
    }

    pub fn merge_patch(path: String, patch: &Value) -> Self {
        Self::with_body(Method::PATCH, path, "application/merge-patch+json", patch)
    }

    pub fn apply(path: String, manifest: &Value) -> Self {
        Self::with_body(Method::PATCH, path, "application/apply-patch+yaml", manifest).param("force", "true")
    }

    fn with_body(method: Method, path: String, media: &str, body: &Value) -> Self {
        let headers = vec![(header::CONTENT_TYPE, media.to_owned())];
        Self { headers, body: escape_for_yaml(body.to_string()).into_bytes(), ..Self::new(method, path, Effect::Write) }
    }

    pub fn manager(self, name: &str) -> Self {
        self.param("fieldManager", name)
    }

    pub fn impersonate(mut self, user: Option<&str>) -> Self {
        self.headers.extend(user.map(|user| (header::HeaderName::from_static("impersonate-user"), user.to_owned())));
        self
    }

    pub fn dry_run(self) -> Call<Read> {
        self.param("dryRun", "All").into_read(Effect::DryRun)
    }

    /// For a write that a person asked for. It needs no Lease and is not retried: they judge a lost answer.
    pub fn by_request(self) -> Self {
        Self { effect: Effect::Requested, retries: 0, ..self }
    }

    fn into_read(self, effect: Effect) -> Call<Read> {
        let Self { method, path, query, headers, body, retries, .. } = self;
        Call { method, path, query, headers, body, retries, effect, access: PhantomData }
    }
}

impl<Access> Call<Access> {
    fn new(method: Method, path: String, effect: Effect) -> Self {
        Self { method, path, query: vec![], headers: vec![], body: vec![], retries: 3, effect, access: PhantomData }
    }

    pub fn param(mut self, name: &'static str, value: &str) -> Self {
        self.query.push((name, value.to_owned()));
        self
    }

    pub fn accept(mut self, media: &str) -> Self {
        self.headers.push((header::ACCEPT, media.to_owned()));
        self
    }

    /// For a caller that would rather report a failure than wait.
    pub fn once(self) -> Self {
        Self { retries: 0, ..self }
    }

    pub fn urgent(self) -> Self {
        Self { effect: Effect::Urgent, retries: 0, ..self }
    }

    fn request(&self) -> Result<Request<kube::client::Body>> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        let uri = if query.is_empty() { self.path.clone() } else { format!("{}?{query}", self.path) };
        let start = Request::builder().method(&self.method).uri(uri);
        let request = self.headers.iter().fold(start, |request, (name, value)| request.header(name, value));
        let sent = request.body(self.body.clone().into());
        sent.map_err(|error| ApiError::NotSent(format!("the request cannot be made: {error}")))
    }
}

/// The server reads an apply as YAML, which refuses or rewrites a few characters that JSON leaves bare.
fn escape_for_yaml(json: String) -> String {
    let is_special =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let present: BTreeSet<char> = json.chars().filter(|c| is_special(*c)).collect();
    present.into_iter().fold(json, |json, c| json.replace(c, &format!("\\u{:04x}", u32::from(c))))
}

impl Writer {
    pub fn client(&self) -> &Client {
        &self.0
    }

    /// Writes to the objects of any cluster, as this user if one is given.
    pub fn objects<'a>(&'a self, cluster: &'a Cluster, user: Option<&'a str>) -> Objects<'a> {
        Objects { cluster, writer: Some(self), user, is_requested: false }
    }

    /// Every write that Skiff makes is safe to repeat: it is an apply, or names a UID, a version or a fixed name.
    pub async fn send<T: DeserializeOwned>(&self, call: Call<Write>) -> Result<T> {
        self.send_to(&self.0, call).await
    }

    pub(super) async fn send_to<T: DeserializeOwned>(&self, client: &Client, call: Call<Write>) -> Result<T> {
        let effect = call.effect;
        client.send(call.into_read(effect)).await
    }

    /// The request for a patch in Skiff's own name. One that writes a null takes a read, and becomes a JSON patch.
    pub async fn patch(&self, path: String, patch: Patch) -> Result<Call<Write>> {
        if patch.is_plain() {
            return Ok(Call::merge_patch(path, &patch.merge).manager(OWN_MANAGER));
        }
        let stored: Value = self.0.send(Call::get(&path)).await?;
        let patched = patch.applied_to(stored.clone());
        let mut steps = json!(json_patch::diff(&stored, &patched));
        if let Value::Array(steps) = &mut steps {
            let version = &patched["metadata"]["resourceVersion"];
            steps.push(json!({"op": "replace", "path": "/metadata/resourceVersion", "value": version}));
        }
        Ok(Call::with_body(Method::PATCH, path, "application/json-patch+json", &steps).manager(OWN_MANAGER))
    }

    /// Writes are refused after `until`, on every cluster. `None` forbids them at once.
    pub fn allow_writes(&self, until: Option<Instant>) {
        *self.0.0.writes_until.lock() = until;
    }
}

impl Client {
    /// A client for another cluster, which may write only while this one may.
    pub(super) fn sibling(&self, inner: kube::Client, server: String) -> Self {
        Self::new(inner, server, self.0.writes_until.clone())
    }

    pub(super) fn new(inner: kube::Client, server: String, writes_until: Arc<Mutex<Option<Instant>>>) -> Self {
        Self(Arc::new(Shared {
            inner,
            server,
            in_flight: Semaphore::new(IN_FLIGHT),
            writes_until,
            trouble: Notify::new(),
            high_water: AtomicU64::new(0),
            was_answered: AtomicBool::new(true),
            last_unreachable: Mutex::new(None),
        }))
    }

    pub fn may_write(&self) -> bool {
        self.0.writes_until.lock().is_some_and(|until| Instant::now() < until)
    }

    /// Whether the last request got an answer, of any kind.
    pub fn was_answered(&self) -> bool {
        self.0.was_answered.load(Ordering::Relaxed)
    }

    /// Returns when a request or a watch has failed to reach the server.
    pub async fn trouble(&self) {
        self.0.trouble.notified().await;
    }

    /// The API server's address.
    pub fn server(&self) -> &str {
        &self.0.server
    }

    /// Notes a resourceVersion, and returns whether a higher one has been seen.
    pub(super) fn note_version(&self, version: &str) -> bool {
        version.parse().is_ok_and(|version| self.0.high_water.fetch_max(version, Ordering::Relaxed) > version)
    }

    pub(super) fn kube(&self) -> kube::Client {
        self.0.inner.clone()
    }

    pub async fn send<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        Ok(serde_json::from_slice(self.exchange(call).await?.as_ref())?)
    }

    /// As [`Self::send`], with `None` for a 404.
    pub async fn send_optional<T: DeserializeOwned>(&self, call: Call) -> Result<Option<T>> {
        optional(self.send(call).await)
    }

    /// For an answer that is no JSON, such as a log.
    pub async fn text(&self, call: Call) -> Result<String> {
        Ok(String::from_utf8_lossy(self.exchange(call).await?.as_ref()).into_owned())
    }

    /// For an answer that may never end, such as a log that is followed. It does not count among the requests in
    /// flight, has no deadline once it has begun, and is not retried.
    pub async fn lines(&self, call: Call) -> Result<Lines> {
        let request = call.request()?;
        let exchange = async {
            let reply = self.0.inner.send(request).await?;
            let (status, body) = (reply.status(), reply.into_body());
            Ok((status, if status.is_success() { Ok(body) } else { Err(body.collect_bytes().await?) }))
        };
        let (status, body) = self.in_time(&call, pin!(exchange)).await?;
        let body = body.map_err(|said| ApiError::from_reply(status.as_u16(), &said))?;
        let broken = |error: kube::Error| ApiError::Unreachable(format!("the answer broke off: {}", causes(&error)));
        Ok(lines::split(lines::chunks(body).map_err(broken)))
    }

    async fn exchange(&self, call: Call) -> Result<Bytes> {
        let pauses = ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_factor(3.0);
        let attempt = || self.attempt(&call);
        let is_brief = |error: &ApiError| error.is_outage() && *error != ApiError::ReadOnly;
        attempt.retry(pauses.with_max_times(call.retries)).when(is_brief).await
    }

    async fn attempt(&self, call: &Call) -> Result<Bytes> {
        let _permit = if call.effect == Effect::Urgent { None } else { Some(self.0.in_flight.acquire().await) };
        if call.effect == Effect::Write && !self.may_write() {
            return Err(ApiError::ReadOnly);
        }
        let request = call.request()?;
        let exchange = async {
            let reply = self.0.inner.send(request).await?;
            Ok((reply.status(), reply.into_body().collect_bytes().await?))
        };
        let (status, body) = self.in_time(call, pin!(exchange)).await?;
        if !status.is_success() {
            return Err(self.unless_warming_up(ApiError::from_reply(status.as_u16(), &body)));
        }
        Ok(body)
    }

    /// Gives an exchange its deadline, and counts it by the status code that it returns.
    async fn in_time<T>(
        &self,
        call: &Call,
        exchange: impl Future<Output = kube::Result<(StatusCode, T)>>,
    ) -> Result<(StatusCode, T)> {
        let answer = tokio::time::timeout(DEADLINE, exchange).await;
        let code = answer.iter().flatten().next().map_or(0, |(status, _)| status.as_u16());
        self.0.was_answered.store(code != 0, Ordering::Relaxed);
        tally::note(&call.method, &call.path, call.effect == Effect::DryRun, code);
        let Ok(answer) = answer else {
            let (server, seconds) = (self.server(), DEADLINE.as_secs());
            return Err(ApiError::Unreachable(format!("the API server at {server} did not answer in {seconds} s")));
        };
        answer.map_err(|error| self.explain(error))
    }

    fn unless_warming_up(&self, error: ApiError) -> ApiError {
        let is_recent = self.0.last_unreachable.lock().is_some_and(|then| then.elapsed() < WARM_UP);
        match is_recent && (error.code() == Some(403) || error.is_outage()) {
            true => ApiError::Unreachable(format!("the API server may still be starting: {error}")),
            false => error,
        }
    }

    pub(super) fn explain(&self, error: kube::Error) -> ApiError {
        match error {
            kube::Error::Api(status) => self.unless_warming_up(ApiError::Refused {
                code: status.code,
                reason: status.reason,
                message: status.message,
            }),
            kube::Error::SerdeError(error) => error.into(),
            // Its text quotes what the program printed.
            kube::Error::Service(cause) if cause.is::<kube::client::AuthError>() => {
                ApiError::Unreachable(format!("the credentials for {} cannot be renewed", self.server()))
            }
            other => {
                *self.0.last_unreachable.lock() = Some(Instant::now());
                self.0.trouble.notify_one();
                ApiError::Unreachable(format!("cannot reach the API server at {}: {}", self.server(), causes(&other)))
            }
        }
    }
}

/// A list that is read a page at a time.
pub struct Pages<'a> {
    client: &'a Client,
    first: Call,
    /// What an error calls the list.
    name: String,
    /// `None` after the last page.
    token: Option<String>,
}

impl<'a> Pages<'a> {
    /// `first` asks for the first page, and so sets the limit.
    pub fn new(client: &'a Client, first: Call, name: String) -> Self {
        Self { client, first, name, token: Some(String::new()) }
    }

    /// `None` after the last page.
    pub async fn next_page<T: DeserializeOwned>(&mut self) -> Result<Option<Vec<T>>> {
        #[derive(Deserialize)]
        struct Page<T> {
            items: Option<Vec<T>>,
            #[serde(default)]
            metadata: ListMeta,
        }
        let Some(token) = self.token.take() else { return Ok(None) };
        let call = if token.is_empty() { self.first.clone() } else { self.first.clone().param("continue", &token) };
        let page = self.client.send::<Page<T>>(call).await;
        let page = page.map_err(|error| error.during(format_args!("listing {}", self.name)))?;
        self.token = page.metadata.continue_.filter(|it| !it.is_empty());
        Ok(Some(page.items.unwrap_or_default()))
    }

    /// What `keep` makes of the items of all pages.
    pub async fn collect<T: DeserializeOwned, U>(mut self, keep: impl Fn(T) -> Option<U>) -> Result<Vec<U>> {
        let mut kept = Vec::new();
        while let Some(page) = self.next_page().await? {
            kept.extend(page.into_iter().filter_map(&keep));
        }
        Ok(kept)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn characters_that_yaml_would_rewrite_are_sent_escaped() {
        let value = serde_json::json!({"text": "a\u{85}b\u{7f}c\u{2028}é"});
        let sent = escape_for_yaml(value.to_string());
        assert_eq!(sent, "{\"text\":\"a\\u0085b\\u007fc\\u2028é\"}");
        assert_eq!(serde_json::from_str::<Value>(&sent).unwrap(), value);
    }
}
