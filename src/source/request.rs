//! What is asked of the sources, and what they answer.

use std::sync::Arc;
use std::time::Instant;

use super::Platform;
use crate::api::{Application, Source, SourceType};
use crate::manifest::Object;
use crate::project::Project;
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
    /// Without it, charts are rendered with Helm's defaults.
    pub platform: Option<Arc<Platform>>,
    /// A chart's dependencies get only the credentials of repositories that it permits.
    pub project: Option<Arc<Project>>,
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
    /// For these sources at their target revisions, with no cluster and no project.
    pub fn new(app: AppFacts, sources: Vec<Source>, settings: &Arc<Settings>, freshness: Freshness) -> Self {
        Self {
            app,
            sources,
            revisions: Vec::new(),
            settings: settings.clone(),
            freshness,
            platform: None,
            project: None,
        }
    }

    /// For the app's own sources, at their target revisions.
    pub fn of(app: &Application, instance: String, settings: &Arc<Settings>, freshness: Freshness) -> Self {
        let (project, namespace) = (app.spec.project_name().into(), app.spec.destination.namespace.clone());
        let facts = AppFacts { name: app.name().into(), instance, project, namespace };
        Self::new(facts, app.spec.all_sources().to_vec(), settings, freshness)
    }

    /// The revision that is asked of the source at `index`.
    pub(super) fn target(&self, index: usize) -> &str {
        let asked = self.revisions.get(index).filter(|it| !it.is_empty());
        asked.or(self.sources.get(index).map(|source| &source.target_revision)).map_or("", |it| it.trim())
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
