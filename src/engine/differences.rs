//! How each of an app's objects differs from its manifest, and what a sync would mean for it.

use super::apply::Apply;
use super::verdicts::Judge;
use crate::base::mask::Masker;
use crate::explain::preview::{Effects, ObjectDiff};
use crate::manifest::Object;
use crate::sync::inventory::{Entry, Role};
use crate::sync::options::Options;

/// In the order of the entries. The effects and the notes are not masked yet.
pub async fn of(judge: Judge<'_>, entries: &[&Entry]) -> (Vec<ObjectDiff>, Effects) {
    if entries.is_empty() {
        return Default::default();
    }
    let masker = &judge.scope.engine.masker(judge.app, Vec::new());
    let diff = async |at: usize| match (entries[at], &entries[at].live) {
        (entry, None) => create(judge, entry).await,
        (entry, Some(live)) if entry.role == Role::Extraneous => {
            (ObjectDiff::prune(entry.key(), &live.value()), Effects::default())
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
async fn create(judge: Judge<'_>, entry: &Entry) -> (ObjectDiff, Effects) {
    let (scope, target, mut effects) = (judge.scope, &entry.object, Effects::default());
    if scope.engine.sources.is_for_plan()
        && !entry.forbidden
        && let Ok(kind) = scope.kind(target).await
    {
        let strict = Options(&judge.app.spec.sync_policy.sync_options).is_strict(target);
        let apply = Apply { objects: scope.cluster.objects().dry_run(), kind: &kind, key: target.key(), strict };
        if let Err(error) = apply.send(target.value(), None).await {
            effects.note_failure(target.key(), &error, true);
        }
    }
    (ObjectDiff::create(target.key(), &target.value()), effects)
}

async fn update(judge: Judge<'_>, masker: &Masker, target: &Object, live: &Object) -> (ObjectDiff, Effects) {
    let (key, mut effects) = (target.key(), Effects::default());
    let sides = async { judge.sides(&*judge.scope.kind(live).await?, target, live, live.value()).await };
    let diff = match sides.await {
        Ok(it) => {
            effects.note_update(key, &it.actual, &it.predicted, &it.differences);
            ObjectDiff::masked_update(masker, key, &live.value(), &it.actual, &it.predicted, &it.differences)
        }
        Err(error) => {
            effects.note_failure(key, &error, false);
            ObjectDiff::refused(key, error.to_string())
        }
    };
    (diff, effects)
}
