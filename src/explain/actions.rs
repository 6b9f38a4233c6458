//! What a sync would ask for, and what an approval would delete. The service makes the requests themselves.

use super::preview::SyncIntent;
use super::report::ObjectRef;
use crate::api::{Application, Deployment, Pinned, SelectedResource, SyncRequest};
use crate::base::text;
use crate::sync::gate::Loss;
use crate::sync::questions;
use crate::sync::rollback::{self, Rollback};

/// The intent names a deployment or revisions that do not fit the app.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidIntent(String);

/// What an approval would delete, data first: what the prune guard, `Prune=confirm` or `Delete=confirm` holds back.
pub fn awaiting_approval(app: &Application) -> Vec<Loss> {
    questions::open(app).map(|(_, losses)| losses).unwrap_or_default()
}

/// The request for this sync. Previews start from it too, so it does not check whether the app can be synced now.
pub fn request(app: &Application, intent: &SyncIntent) -> Result<SyncRequest, InvalidIntent> {
    // Self-heal would take chosen objects straight back to the deployment that a rollback holds.
    let held = Rollback::holding(app).and_then(|it| it.deployment(app)).filter(|held| {
        !intent.resources.is_empty() && (intent.revisions.is_empty() || intent.revisions == held.all_revisions())
    });
    let earlier = intent.history_id.map(|id| deployment(app, id)).transpose()?.or(held);
    let (sources, plural) = match earlier.filter(|it| !it.all_sources().is_empty()) {
        Some(earlier) => (earlier.all_sources(), !earlier.sources.is_empty()),
        None => (app.spec.all_sources(), app.spec.has_many_sources()),
    };
    let revisions = earlier.map_or(intent.revisions.as_slice(), Deployment::all_revisions);
    if !revisions.is_empty() && revisions.len() != sources.len() {
        let (name, wanted, given) = (app.name(), sources.len(), revisions.len());
        return Err(InvalidIntent(format!("{name} takes one revision for each source, so {wanted} and not {given}")));
    }
    let Pinned { source, sources, revision, revisions } = Pinned::new(sources, revisions, plural);
    let selected = |ObjectRef { group, kind, namespace, name }| SelectedResource { group, kind, namespace, name };
    Ok(SyncRequest {
        revision,
        revisions,
        source,
        sources,
        prune: intent.prune.unwrap_or_else(|| app.spec.automated().is_some_and(|policy| policy.prune)),
        sync_strategy: earlier.map(|_| rollback::without_hooks()),
        resources: intent.resources.iter().cloned().map(selected).collect(),
        sync_options: app.spec.sync_policy.sync_options.clone(),
        ..SyncRequest::default()
    })
}

fn deployment(app: &Application, id: i64) -> Result<&Deployment, InvalidIntent> {
    let history = &app.status.history;
    let entry = history.iter().find(|entry| entry.id == id).ok_or_else(|| {
        let known =
            if history.is_empty() { "none".into() } else { text::list(history.iter().rev().map(|it| it.id), 10) };
        InvalidIntent(format!("the history of {} has no deployment {id}; it has {known}", app.name()))
    })?;
    // A request without a revision would sync the newest commit, which nobody was shown.
    if entry.all_revisions().is_empty() {
        return Err(InvalidIntent(format!("deployment {id} of {} records no revision to go back to", app.name())));
    }
    Ok(entry)
}
