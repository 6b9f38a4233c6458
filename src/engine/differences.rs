//! How each of an app's objects differs from its manifest, and what a sync would mean for it.

use super::apply::Apply;
use super::verdicts::Judge;
use crate::cluster::ApiError;
use crate::explain::preview::{Effects, ObjectDiff, Refusal};
use crate::manifest::Object;
use crate::sync::inventory::{Entry, Role};
use crate::sync::options::Options;

/// In the order of the entries. No text in it is masked yet.
pub async fn of(judge: Judge<'_>, entries: &[&Entry]) -> (Vec<ObjectDiff>, Effects) {
    let diff = async |at: usize| match (entries[at], &entries[at].live) {
        (entry, None) => create(judge, entry).await,
        (entry, Some(live)) if entry.role == Role::Extraneous => {
            (ObjectDiff::prune(entry.key(), &live.value()), Effects::default())
        }
        (entry, Some(live)) => update(judge, &entry.object, live).await,
    };
    let (mut diffs, mut all) = (Vec::new(), Effects::default());
    for (diff, effects) in judge.scope.connection.each(entries.len(), |at| Box::pin(diff(at))).await {
        diffs.push(diff);
        all.extend(effects);
    }
    (diffs, all)
}

/// Only a plan of a folder pays for a dry run of what is new.
async fn create(judge: Judge<'_>, entry: &Entry) -> (ObjectDiff, Effects) {
    let (scope, target, mut effects) = (judge.scope, &entry.object, Effects::default());
    if scope.engine.sources.is_for_plan()
        && !entry.forbidden
        && let Ok(kind) = scope.kind(target).await
    {
        let strict = Options(&judge.app.spec.sync_policy.sync_options).is_strict(target);
        let apply = Apply { objects: scope.cluster.objects().dry_run(), kind: &kind, key: target.key(), strict };
        // Other errors may only mean that its namespace, or something else that it needs, is new too.
        let refusal = apply.send(target.value(), None).await.err().filter(is_invalid);
        effects.refusals.extend(refusal.map(|it| Refusal { object: target.key().into(), reason: it.to_string() }));
    }
    (ObjectDiff::create(target.key(), &target.value()), effects)
}

async fn update(judge: Judge<'_>, target: &Object, live: &Object) -> (ObjectDiff, Effects) {
    let (key, mut effects) = (target.key(), Effects::default());
    let sides = async { judge.sides(&*judge.scope.kind(live).await?, target, live, live.value()).await };
    let diff = match sides.await {
        Ok(it) => {
            effects.note_update(key, &it.actual, &it.predicted, &it.differences);
            ObjectDiff::update(key, &live.value(), &it.actual, &it.predicted, &it.differences)
        }
        Err(error) => {
            // A 403 that names the user is about the rights of whoever asks, and not about the object.
            let reason = error.to_string();
            if is_invalid(&error) || (error.code() == Some(403) && !reason.contains("User \"")) {
                effects.refusals.push(Refusal { object: key.into(), reason: reason.clone() });
            }
            ObjectDiff::refused(key, reason)
        }
    };
    (diff, effects)
}

fn is_invalid(error: &ApiError) -> bool {
    matches!(error.code(), Some(400 | 422))
}
