//! An app's manifests and the states of its objects, masked, for clients that compare them themselves.

use std::sync::Arc;

use serde_json::Value;

use super::Engine;
use super::preview::{Detached, PreviewError};
use super::verdicts::Judge;
use crate::api::{Application, SyncRequest};
use crate::base::mask::Masker;
use crate::diff::compare;
use crate::explain::preview::SyncIntent;
use crate::explain::states::{self, Outcome, States};
use crate::explain::{actions, evidence};
use crate::manifest::{Key, Object};
use crate::sync::inventory::{Entry, Role};
use crate::sync::options::{self, Options};

/// Chooses objects by their keys.
pub type Wanted<'a> = &'a (dyn Fn(&Key) -> bool + Sync);

/// As [`Engine::masker`], with the values that the app's Secrets have in the cluster, which no render may know.
pub async fn masker(engine: &Engine, app: &Application) -> Masker {
    let live = evidence::secret_values(app, &engine.environment(app).await).await;
    let mut masker = engine.masker(app, Vec::new());
    live.iter().for_each(|value| masker.add(value));
    let names = app.status.resources.iter().map(|row| row.name.as_str());
    names.chain([app.name(), &app.spec.destination.namespace]).for_each(|name| masker.spare(name));
    masker
}

/// The wanted objects other than hooks, at the revisions that the app was last compared with.
pub async fn of_app(engine: &Arc<Engine>, app: &Application, wanted: Wanted<'_>) -> Result<Vec<States>, PreviewError> {
    let _turn = engine.previews.acquire().await;
    let work = async {
        let request = request(app, compared_revisions(app))?;
        let mut it = Detached::render(engine, app, &request).await?;
        let comparison = it.compare(app).await?;
        let is_shown = |it: &&Entry| matches!(it.role, Role::Declared | Role::Extraneous) && wanted(it.key());
        let entries: Vec<&Entry> = comparison.inventory.entries.iter().filter(is_shown).collect();
        Ok(all(it.caches.judge(&it.scope, app), &masker(engine, app).await, &request, &entries).await)
    };
    Box::pin(work).await.map_err(|error| masked_error(engine, app, error))
}

/// The wanted manifests as JSON texts, hooks included. With `revisions`, one for each source, they are targets to compare
/// with the states of [`of_app`]. With none, they are what the sources render at their target revisions.
pub async fn manifests(
    engine: &Arc<Engine>,
    app: &Application,
    revisions: Vec<String>,
    wanted: Wanted<'_>,
) -> Result<Vec<String>, PreviewError> {
    let _turn = engine.previews.acquire().await;
    let work = async {
        let is_for_comparing = !revisions.is_empty();
        let request = request(app, revisions)?;
        let mut it = Detached::render(engine, app, &request).await?;
        let masker = masker(engine, app).await;
        let plain = |object: &Object| states::masked(&masker, &object.value()).to_string();
        if !is_for_comparing {
            let targets = it.caches.targets.get(&it.scope, &it.rendered).await.map_err(PreviewError::of)?;
            return Ok(targets.objects.iter().filter(|it| wanted(it.key())).map(plain).collect());
        }
        let inventory = it.compare(app).await?.inventory;
        let declared: Vec<&Entry> = inventory.with_role(Role::Declared).filter(|it| wanted(it.key())).collect();
        let states = all(it.caches.judge(&it.scope, app), &masker, &request, &declared).await;
        let hooks = inventory.hooks.iter().filter(|it| wanted(it.key()));
        Ok(states.into_iter().map(|it| it.target).chain(hooks.map(plain)).collect())
    };
    Box::pin(work).await.map_err(|error| masked_error(engine, app, error))
}

fn request(app: &Application, revisions: Vec<String>) -> Result<SyncRequest, PreviewError> {
    actions::request(app, &SyncIntent { revisions, ..SyncIntent::default() }).map_err(PreviewError::of)
}

fn masked_error(engine: &Engine, app: &Application, error: PreviewError) -> PreviewError {
    error.masked(&engine.masker(app, Vec::new()))
}

/// None if the sources have been edited since.
fn compared_revisions(app: &Application) -> Vec<String> {
    let sources = app.spec.all_sources();
    let Some(sync) = &app.status.sync else { return Vec::new() };
    let is_current = sync.compared_to.as_ref().is_some_and(|it| it.all_sources() == sources);
    if is_current && sync.all_revisions().len() == sources.len() { sync.all_revisions().to_vec() } else { Vec::new() }
}

async fn all(judge: Judge<'_>, masker: &Masker, request: &SyncRequest, entries: &[&Entry]) -> Vec<States> {
    judge.scope.connection.each(entries.len(), |at| Box::pin(one(judge, masker, request, entries[at]))).await
}

async fn one(judge: Judge<'_>, masker: &Masker, request: &SyncRequest, entry: &Entry) -> States {
    let (key, manifest) = (entry.key(), entry.object.value());
    let Some(live) = &entry.live else { return States::missing(masker, key, &manifest) };
    if entry.role == Role::Extraneous {
        let would_go = request.prune && entry.is_prunable(Options(&request.sync_options));
        return States::extraneous(masker, key, &live.value(), options::ignores_extraneous(&entry.object) && !would_go);
    }
    let sides = async { judge.sides(&*judge.scope.kind(live).await?, &entry.object, live, live.value()).await };
    let (actual, predicted) = match sides.await {
        Ok(sides) => (sides.actual, sides.predicted),
        Err(_) => without_dry_run(judge, live, &manifest),
    };
    let predicted = if entry.modified { &predicted } else { &actual };
    States::paired(masker, key, &Outcome { manifest: &manifest, live: &live.value(), actual: &actual, predicted })
}

/// The two sides of an object whose manifest the server refuses. They always differ.
fn without_dry_run(judge: Judge<'_>, live: &Object, manifest: &Value) -> (Value, Value) {
    let mut actual = live.value();
    compare::strip_bookkeeping(&mut actual, compare::ignores_status(live.key(), &judge.scope.settings));
    let mut predicted = actual.clone();
    json_patch::merge(&mut predicted, manifest);
    if predicted == actual {
        predicted = manifest.clone();
    }
    (actual, predicted)
}
