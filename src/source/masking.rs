//! What the messages about an app's sources are masked with.

use serde_json::json;

use super::{Rendered, Request, SourceError};
use crate::api::Source;
use crate::base::mask::Masker;
use crate::base::repo_url;
use crate::manifest::secrets::Secrets;

/// Masks the secrets of these sources and their renders. Their names and the app's own `names` stay readable.
///
/// It parses every Secret, so make it only when there is text to mask.
pub fn masker(names: &[&str], sources: &[Source], renders: &[Rendered]) -> Masker {
    let objects = || renders.iter().flat_map(|rendered| rendered.objects.iter());
    let mut secrets = Secrets::of(objects());
    renders.iter().for_each(|rendered| secrets.merge(&rendered.secrets));
    secrets.search(&json!(sources));

    let mut masker = secrets.masker();
    let of_objects = objects().flat_map(|it| [it.key().kind(), it.key().namespace(), it.key().name()]);
    of_objects.chain(names.iter().copied()).for_each(|name| masker.spare(name));
    for source in sources {
        for name in [&repo_url::shown(&source.repo_url), &source.path, &source.chart, &source.target_revision] {
            masker.spare(name);
        }
    }
    masker
}

impl Request {
    pub(super) fn masker(&self, renders: &[Rendered]) -> Masker {
        let read = Rendered { secrets: self.app.cluster.secrets().into(), ..Rendered::default() };
        masker(&[&self.app.name, &self.app.namespace], &self.sources, &[renders, &[read]].concat())
    }

    /// A masked error, for a render of these revisions that lacks something from the cluster.
    pub fn failure(&self, mut message: String, revisions: Vec<String>) -> SourceError {
        self.masker(&[]).apply(&mut message);
        SourceError::new(message).at(revisions)
    }
}
