//! What is asked of the sources, and what they answer.

use std::sync::Arc;
use std::time::Instant;

use crate::api::{Application, Source, SourceType};
use crate::manifest::Object;
use crate::settings::Settings;

/// One app's sources, to be resolved or rendered.
#[derive(Clone)]
pub struct Request {
    pub app: AppFacts,
    pub sources: Vec<Source>,
    /// An entry that is not empty replaces the `targetRevision` of the source at its index.
    pub revisions: Vec<String>,
    pub settings: Arc<Settings>,
    pub freshness: Freshness,
}

/// What a render may know about its app.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AppFacts {
    pub name: String,
    /// The name, or `<namespace>_<name>` outside the control namespace.
    pub instance: String,
    pub project: String,
    /// The destination's namespace.
    pub namespace: String,
}

/// How recent the listing of a repository's branches and tags must be. Requests with one instant share one listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// The last listing will do, if there is one.
    Known,
    /// Begun at this instant or later. For three minutes of failures, the last good one stands in.
    Polled(Instant),
    /// Begun at this instant or later. A failure is an error at once.
    Requested(Instant),
    /// As `Requested`, and no earlier render is used.
    Hard(Instant),
}

impl Request {
    /// For the app's own sources, at their target revisions.
    pub fn of(app: &Application, instance: String, settings: &Arc<Settings>, freshness: Freshness) -> Self {
        let (project, namespace) = (app.spec.project_name().into(), app.spec.destination.namespace.clone());
        let facts = AppFacts { name: app.name().into(), instance, project, namespace };
        let sources = app.spec.all_sources().to_vec();
        Self { app: facts, sources, revisions: Vec::new(), settings: settings.clone(), freshness }
    }
}

impl Freshness {
    pub(super) fn since(self) -> Option<Instant> {
        match self {
            Self::Known => None,
            Self::Polled(since) | Self::Requested(since) | Self::Hard(since) => Some(since),
        }
    }
}

/// The manifests of all of an app's sources.
#[derive(Clone, Debug)]
pub struct Rendered {
    /// One for each source.
    pub revisions: Vec<String>,
    /// One for each source.
    pub types: Vec<SourceType>,
    /// In the order of the sources and their files, repeats included.
    pub objects: Arc<[Object]>,
    /// Of the objects' content. It means nothing to another process.
    pub digest: u64,
    /// What was passed over, though it may have been meant to count.
    pub warnings: Vec<String>,
    /// A chart may have left objects out because an API is down. Nothing may be pruned by it.
    pub is_doubtful: bool,
}
