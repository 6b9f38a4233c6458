//! Reads what an app's charts take from its cluster: the objects of `skiff/values-from`, and the answers to `lookup`.
//!
//! Helm never reaches the cluster. What is read here travels in the request, and so is part of the render's cache key.

mod access;

use std::sync::Arc;

pub use self::access::Access;
use self::access::{MAX_ANSWER_BYTES, MAX_LOOKUPS, Unanswered, size};
use crate::api::Application;
use crate::base::fingerprint;
use crate::manifest::annotation::VALUES_FROM;
use crate::settings::Settings;
use crate::source::{Freshness, Rendered, Request, SourceError, Sources};
use crate::sync::options::{Options, SyncOption};

const MAX_VALUE_OBJECTS: usize = 16;

/// Reads a cluster for one app that has opted in.
pub struct Reader {
    looks_up: bool,
    values_from: Vec<String>,
    /// Or why nothing may be read.
    access: Result<Access, String>,
    /// Changes when an earlier render may no longer stand in.
    pub terms: u64,
}

/// Renders with what `reader` reads, if there is one.
pub async fn render(sources: &Sources, request: &Request, reader: Option<&Reader>) -> Result<Rendered, SourceError> {
    match reader {
        Some(reader) => Box::pin(reader.render(sources, request.clone())).await,
        None => sources.render(request).await,
    }
}

/// Whether the request and the cluster still lead to `last`. It costs no render.
pub async fn is_unchanged(sources: &Sources, request: &Request, reader: Option<&Reader>, last: &LastRender) -> bool {
    let mut request = request.clone();
    if let Some(reader) = reader {
        if Box::pin(reader.read_values(&mut request)).await.is_err() {
            return false;
        }
        Box::pin(reader.answer_again(&mut request, &last.lookups)).await;
        // The render for these data may be kept, and yet not be the last one.
        if fingerprint(&request.app.cluster) != last.cluster_digest {
            return false;
        }
    }
    sources.is_unchanged(&request, &last.revisions).await
}

/// What a poll needs of a render.
pub struct LastRender {
    revisions: Vec<String>,
    lookups: Vec<[String; 4]>,
    cluster_digest: u64,
}

impl From<&Rendered> for LastRender {
    fn from(it: &Rendered) -> Self {
        Self { revisions: it.revisions.clone(), lookups: it.lookups.clone(), cluster_digest: it.cluster_digest }
    }
}

impl Reader {
    /// `None` if the app has not opted in.
    pub fn of(app: &Application, settings: &Settings, access: impl FnOnce() -> Result<Access, String>) -> Option<Self> {
        let looks_up = Options(&app.spec.sync_policy.sync_options).has(SyncOption::HelmLookup);
        let entries = app.annotation(VALUES_FROM).unwrap_or_default().split([',', '\n']).map(str::trim);
        let values_from: Vec<String> = entries.filter(|it| !it.is_empty()).map(str::to_owned).collect();
        if !looks_up && values_from.is_empty() {
            return None;
        }
        let access = access().and_then(|access| access.unless_impersonating(app, settings));
        let terms = fingerprint(&(looks_up, &values_from, access.as_ref().map(|it| &it.cluster.scope)));
        Some(Self { looks_up, values_from, access, terms })
    }

    async fn render(&self, sources: &Sources, mut request: Request) -> Result<Rendered, SourceError> {
        if let Err(why) = self.read_values(&mut request).await {
            return Err(request.failure(why, sources.resolve(&request).await.unwrap_or_default()));
        }
        let mut remembered = match request.freshness {
            Freshness::Hard(_) => Vec::new(),
            _ => sources.kept(&request.app.instance).into_iter().next().map(|it| it.lookups).unwrap_or_default(),
        };
        self.answer_again(&mut request, &remembered).await;
        loop {
            let error = match sources.render(&request).await {
                Ok(rendered) => return Ok(Rendered { cluster_digest: fingerprint(&request.app.cluster), ..rendered }),
                Err(error) => error,
            };
            let is_new = |lookup: &&[String; 4]| request.app.cluster.lacks(lookup);
            let Some(lookup) = error.unanswered.as_deref().filter(is_new) else { return Err(error) };
            match self.answer(&mut request, lookup).await {
                Ok(()) => {}
                // Lookups that the chart no longer makes must not count towards the limits.
                Err(Unanswered::OverLimit) if !remembered.is_empty() => {
                    remembered.clear();
                    self.answer_again(&mut request, &remembered).await;
                }
                Err(why) => {
                    let [api_version, kind, namespace, name] = lookup;
                    let message = format!("the chart's lookup {api_version:?} {kind:?} {namespace:?} {name:?}: {why}");
                    return Err(request.failure(message, error.revisions));
                }
            }
        }
    }

    /// One that fails is left out. If the chart still makes it, the failure is reported then.
    async fn answer_again(&self, request: &mut Request, lookups: &[[String; 4]]) {
        if self.looks_up {
            request.app.cluster.answers = Some(Arc::default());
            for lookup in lookups {
                _ = self.answer(request, lookup).await;
            }
        }
    }

    async fn answer(&self, request: &mut Request, lookup: &[String; 4]) -> Result<(), Unanswered> {
        let answers = Arc::make_mut(request.app.cluster.answers.get_or_insert_default());
        if answers.len() >= MAX_LOOKUPS {
            return Err(Unanswered::OverLimit);
        }
        let room = MAX_ANSWER_BYTES.saturating_sub(answers.values().map(size).sum());
        let answer = self.access.as_ref().map_err(String::clone)?.look_up(lookup, room).await?;
        if size(&answer) > room {
            return Err(Unanswered::OverLimit);
        }
        answers.insert(lookup.clone(), answer);
        Ok(())
    }

    async fn read_values(&self, request: &mut Request) -> Result<(), String> {
        if self.values_from.len() > MAX_VALUE_OBJECTS {
            return Err(format!("{VALUES_FROM} has more than the limit of {MAX_VALUE_OBJECTS} entries"));
        }
        for entry in &self.values_from {
            let failed = |why: &String| format!("reading the Helm values of {entry}, named in {VALUES_FROM}: {why}");
            let access = self.access.as_ref().map_err(failed)?;
            let (text, is_secret) = access.values(entry, &request.app.namespace).await.map_err(|why| failed(&why))?;
            request.app.cluster.add_values(entry, &text, is_secret);
        }
        Ok(())
    }
}
