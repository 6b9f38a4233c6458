//! How each of an app's objects differs from its manifest, and what a sync would mean for it.

use super::apply::Apply;
use super::arrivals;
use super::verdicts::Judge;
use crate::base::mask::Masker;
use crate::cluster::ApiError;
use crate::explain::preview::{Effects, ObjectDiff};
use crate::manifest::{Key, Object, json};
use crate::sync::inventory::{Entry, Role};
use crate::sync::options::Options;

/// Every cluster has this namespace, and it holds nothing that an app's object could be named like.
const EMPTY_NAMESPACE: &str = "kube-node-lease";

/// In the order of the entries. The effects and the notes are not masked yet.
pub async fn of(judge: Judge<'_>, entries: &[&Entry]) -> (Vec<ObjectDiff>, Effects) {
    if entries.is_empty() {
        return Default::default();
    }
    let masker = &judge.scope.engine.masker(judge.app, Vec::new());
    let diff = async |at: usize| match (entries[at], &entries[at].live) {
        (entry, None) => create(judge, masker, entry).await,
        (entry, Some(live)) if entry.role == Role::Extraneous => {
            (ObjectDiff::prune(masker, entry.key(), &live.value()), Effects::default())
        }
        (entry, Some(live)) => update(judge, masker, &entry.object, live).await,
    };
    let (mut diffs, mut all) = (Vec::new(), Effects::default());
    for (diff, effects) in judge.scope.connection.each(entries.len(), |at| Box::pin(diff(at))).await {
        diffs.push(diff);
        all.extend(effects);
    }
    (diffs, all)
}

/// Only a plan of a folder pays for a dry run of what is new.
async fn create(judge: Judge<'_>, masker: &Masker, entry: &Entry) -> (ObjectDiff, Effects) {
    let (scope, target, mut effects) = (judge.scope, &entry.object, Effects::default());
    if scope.engine.sources.is_for_plan()
        && !entry.forbidden
        && let Ok(kind) = scope.kind(target).await
    {
        let strict = Options(&judge.app.spec.sync_policy.sync_options).is_strict(target);
        let dry_run = async |key: &Key| {
            let mut manifest = target.value();
            if key != target.key() {
                json::map_at(&mut manifest, &["metadata"]).insert("namespace".into(), key.namespace().into());
            }
            Apply { objects: scope.cluster.objects().dry_run(), kind: &kind, key, strict }.send(manifest, None).await
        };
        let key = target.key();
        let mut outcome = dry_run(key).await;
        let is_elsewhere = outcome.as_ref().is_err_and(|error| lacks_namespace(error, key))
            && arrivals::has_namespace(scope, key.namespace());
        if is_elsewhere {
            outcome = dry_run(&key.with_namespace(EMPTY_NAMESPACE)).await;
        }
        match outcome {
            Ok((_, notes)) => notes.iter().for_each(|note| effects.warn(format!("{}: {note}", key.describe()))),
            Err(error) if lacks_namespace(&error, key) => effects.refuse(key, error.to_string()),
            // Admission rules differ between namespaces, and the schema does not.
            Err(error) if is_elsewhere && is_admission(&error) => {}
            Err(error) => effects.note_failure(key, &error, true),
        }
    }
    (ObjectDiff::create(masker, target.key(), &target.value()), effects)
}

fn lacks_namespace(error: &ApiError, key: &Key) -> bool {
    error.code() == Some(404) && error.to_string().contains(&format!("namespaces \"{}\" not found", key.namespace()))
}

fn is_admission(error: &ApiError) -> bool {
    error.code() == Some(403) || error.to_string().contains("denied")
}

async fn update(judge: Judge<'_>, masker: &Masker, target: &Object, live: &Object) -> (ObjectDiff, Effects) {
    let (key, mut effects) = (target.key(), Effects::default());
    let sides = async { judge.sides(&*judge.scope.kind(live).await?, target, live, live.value()).await };
    let diff = match sides.await {
        Ok(it) => {
            effects.note_update(key, &it.actual, &it.predicted, &it.differences);
            ObjectDiff::update(masker, key, &live.value(), &it.actual, &it.predicted, &it.differences)
        }
        Err(error) => {
            effects.note_failure(key, &error, false);
            ObjectDiff::refused(key, error.to_string())
        }
    };
    (diff, effects)
}
