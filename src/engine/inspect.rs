//! What the command line and the dashboard ask of the engine.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::Engine;
use super::preview::{Detached, PreviewError};
use crate::api::{Application, Deployment, SyncRequest};
use crate::base::mask::Masker;
use crate::diff::mask;
use crate::explain::preview::{Preview, SyncIntent};
use crate::explain::reader::Environment;
use crate::explain::report::{Deployed, HistoryEntry};
use crate::explain::why::{self, Why};
use crate::explain::{actions, journal};
use crate::manifest::Key;
use crate::project::ClusterId;
use crate::source::{self, Freshness, Rendered, Request};
use crate::sync::rollback;

/// An answer without what Git would add is better than none.
const GIT_PATIENCE: Duration = Duration::from_secs(10);
/// Likewise for the journal.
const JOURNAL_PATIENCE: Duration = Duration::from_secs(3);

impl Engine {
    /// Masks the secrets of the app's spec, of the renders that are kept for it, and of these.
    /// Make it after any render that the text comes from.
    pub fn masker(&self, app: &Application, mut renders: Vec<Rendered>) -> Masker {
        let mut sources = app.spec.all_sources().to_vec();
        if let Some(sync) = app.status.operation_state.as_ref().and_then(|state| state.operation.sync.as_ref()) {
            sources.extend_from_slice(sync.all_sources());
            renders.extend(source::parse_manifests(&sync.manifests).map(Rendered::of));
        }
        renders.extend(self.sources.kept(&app.instance(&self.config.namespace)));
        renders.sort_by_key(|rendered| rendered.digest);
        renders.dedup_by_key(|rendered| rendered.digest);
        let mut masker = source::masker(&[app.name(), &app.spec.destination.namespace], &sources, &renders);
        masker.secret_annotations.clone_from(&self.settings().secret_annotations);
        masker
    }

    /// What the sync that someone has in mind would do.
    pub async fn preview(self: &Arc<Self>, app: &Application, intent: &SyncIntent) -> Result<Preview, PreviewError> {
        let request = actions::request(app, intent).map_err(PreviewError::of)?;
        self.preview_request(app, &request, intent.manual).await
    }

    /// What this very request would do, with its own options, strategy and manifests.
    pub async fn preview_request(
        self: &Arc<Self>,
        app: &Application,
        request: &SyncRequest,
        is_manual: bool,
    ) -> Result<Preview, PreviewError> {
        let _turn = self.previews.acquire().await;
        let work = async { Detached::render(self, app, request).await?.preview(app, request, is_manual).await };
        let outcome = Box::pin(work).await;
        let masker = self.masker(app, Vec::new());
        outcome.map(|it| mask_preview(&masker, it)).map_err(|error| error.masked(&masker))
    }

    /// The manifest at this key, in the revision that the app was last compared with. Secret values are masked.
    pub async fn desired(self: &Arc<Self>, app: &Application, key: &Key) -> Result<Option<Value>, PreviewError> {
        let revisions = app.status.sync.as_ref().map(|it| it.all_revisions().to_vec()).unwrap_or_default();
        let _turn = self.previews.acquire().await;
        let mut it =
            Box::pin(Detached::render(self, app, &SyncRequest { revisions, ..SyncRequest::default() })).await?;
        let targets = it.caches.targets.get(&it.scope, &it.rendered).await.map_err(PreviewError::of)?;
        let found = targets.objects.iter().find(|it| it.key() == key);
        Ok(found.map(|found| mask::shown(&found.value(), &it.scope.settings.secret_annotations)))
    }

    pub async fn environment(&self, app: &Application) -> Environment {
        let settings = self.settings();
        let project = self.effective_project(app.spec.project_name(), &settings);
        let destination = async {
            let known = settings.clusters.resolve(&app.spec.destination).map_err(|why| why.to_string())?;
            let (connection, _) = self.connections.connect(known).await.map_err(|why| why.to_string())?;
            Ok((connection.cluster.clone(), ClusterId { server: known.server.clone(), name: known.name.clone() }))
        };
        let (destination, control_namespace) = (destination.await, self.config.namespace.clone());
        Environment { home: self.client().clone(), control_namespace, settings, project, destination }
    }

    pub async fn why(self: &Arc<Self>, app: &Application) -> Why {
        let mut preview = None;
        if why::needs_preview(app) {
            let revisions = app.status.sync.as_ref().map(|it| it.all_revisions().to_vec()).unwrap_or_default();
            let intent = SyncIntent { revisions, ..SyncIntent::default() };
            preview = tokio::time::timeout(GIT_PATIENCE, self.preview(app, &intent)).await.ok().and_then(Result::ok);
        }
        let mut why = why::explain(app, &self.environment(app).await, preview.as_ref()).await;
        if journal::may_follow_a_change(why.cause)
            && let Ok(Ok(entries)) = tokio::time::timeout(JOURNAL_PATIENCE, journal::read(self.client(), app)).await
        {
            why.evidence.extend(journal::evidence(app, &why, &entries));
        }
        mask_why(&self.masker(app, Vec::new()), why)
    }

    /// Newest first.
    pub async fn history(&self, app: &Application) -> Vec<HistoryEntry> {
        let (environment, deadline) = (self.environment(app).await, tokio::time::Instant::now() + GIT_PATIENCE);
        let running = rollback::running(app);
        let entry = async |deployment: Deployment| {
            let (sources, revisions) = (deployment.all_sources().to_vec(), deployment.all_revisions().to_vec());
            let deployed = Deployed::list(&sources, &revisions);
            let is_permitted = environment.project.as_ref().is_some_and(|it| it.check_sources(&sources).is_empty());
            let request =
                Request::of(app, app.instance(&self.config.namespace), &environment.settings, Freshness::Known);
            let request = Request { sources, revisions: revisions.clone(), ..request };
            let commit = match is_permitted {
                true => tokio::time::timeout_at(deadline, self.sources.commit(&request)).await.ok().flatten(),
                false => None,
            };
            let by =
                if deployment.initiated_by.automated { "automated".into() } else { deployment.initiated_by.username };
            HistoryEntry {
                id: deployment.id,
                deployed_at: deployment.deployed_at,
                revisions,
                by,
                commit,
                sources: deployed,
                running: running == Some(deployment.id),
            }
        };
        let mut entries = Vec::new();
        for deployment in app.status.history.iter().rev() {
            entries.push(entry(deployment.clone()).await);
        }
        entries
    }
}

fn mask_preview(masker: &Masker, mut preview: Preview) -> Preview {
    let notes = preview.steps.iter_mut().filter_map(|step| step.note.as_mut());
    notes.chain(&mut preview.warnings).for_each(|text| masker.apply(text));
    for diff in &mut preview.diffs {
        diff.note.iter_mut().chain([&mut diff.patch]).for_each(|text| masker.apply(text));
        diff.fields.iter_mut().flat_map(|it| [&mut it.live, &mut it.desired]).for_each(|it| masker.tree(it));
    }
    preview
}

/// An answer quotes Events and pod logs, which no one has masked yet.
fn mask_why(masker: &Masker, mut why: Why) -> Why {
    let evidence = why.evidence.iter_mut().flat_map(|it| it.lines.iter_mut().chain([&mut it.text]));
    let advice = why.next.iter_mut().map(|step| &mut step.text);
    evidence.chain(advice).chain([&mut why.summary]).for_each(|text| masker.apply(text));
    why
}
