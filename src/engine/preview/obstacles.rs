//! What would stop a sync, and shows in no dry run of an apply: the object is never sent, is created anew, or is stored
//! and then of no use.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::{ApplicationSetSpec, ApplicationSpec};
use crate::cluster::ApiError;
use crate::diff::takeover;
use crate::engine::arrivals;
use crate::engine::scope::Scope;
use crate::explain::preview::{Effects, PlannedStep};
use crate::sync::inventory::{Entry, Inventory, Role};

/// Adds what stands in the way of this entry of the inventory.
pub async fn note(scope: &Scope, inventory: &Inventory, entry: &Entry, effects: &mut Effects) {
    let (key, object) = (entry.key(), &entry.object);
    if entry.role != Role::Declared {
        return;
    }
    if let Err(why) = scope.check(key) {
        return effects.refuse(key, why.to_string());
    }
    if key.name().is_empty() {
        return effects.refuse(key, "it has no metadata.name; only hooks may use generateName".into());
    }
    let problem = match entry.is_out_of_sync() {
        true if key.is_application() => unreadable::<ApplicationSpec>(&object.value()),
        true if key.is_set() => unreadable::<ApplicationSetSpec>(&object.value()),
        _ => None,
    };
    if let Some(problem) = problem {
        return effects.refuse(key, problem);
    }
    let is_plan = scope.engine.sources.is_for_plan();
    if entry.live.is_some()
        || (!is_plan && inventory.with_role(Role::Declared).any(|it| arrivals::defines(&it.object, key)))
    {
        return;
    }
    match scope.kind(object).await {
        Ok(kind) if kind.can_address(key) => {}
        Ok(_) => effects.refuse(key, "its name or namespace is empty or not allowed".into()),
        // Another app may yet bring the CRD, unless the group is a built-in one.
        Err(ApiError::Unserved(why)) => match scope.cluster.discovery.is_open_to_crds(key.group()).await {
            Ok(false) => effects.refuse(key, why),
            _ if is_plan && arrivals::has_crd(scope, key) => {
                effects.warn(format!("objects of the kind {} are not validated, since their CRD is new", key.kind()));
            }
            _ => effects.leave_unchecked(key, why),
        },
        Err(error) => effects.leave_unchecked(key, error.to_string()),
    }
}

/// What cannot be changed in place is no obstacle to a step that recreates it. What cannot be created is.
pub async fn note_recreation(scope: &Scope, inventory: &Inventory, step: &PlannedStep, effects: &mut Effects) {
    let key = &step.object.key();
    let Some(Entry { object, live: Some(live), .. }) = inventory.entry(key) else { return };
    let (manifest, is_conditional) = (object.value(), step.note.is_some());
    let is_refused = effects.refusals.extract_if(.., |it| it.object == step.object).count() > 0;
    if is_conditional && !is_refused && !takeover::changes_role(&live.value(), &manifest) {
        return;
    }
    let creation =
        async { scope.cluster.objects().dry_run().create(&*scope.kind(object).await?, key, &manifest).await };
    match creation.await {
        Err(error) if !error.already_exists() => effects.note_failure(key, &error, false),
        _ => {}
    }
}

fn unreadable<Spec: DeserializeOwned>(manifest: &Value) -> Option<String> {
    let error = serde_path_to_error::deserialize::<_, Spec>(&manifest["spec"]).err()?;
    Some(format!("its spec cannot be read: {error}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_revision_that_is_a_number_makes_an_application_unreadable() {
        let problem = |revision: Value| {
            let source = json!({"repoURL": "https://host/lab", "path": "web", "targetRevision": revision});
            let spec = json!({"project": "default", "destination": {"name": "in-cluster"}, "source": source});
            unreadable::<ApplicationSpec>(&json!({"spec": spec}))
        };
        assert_eq!(problem(json!("9.9")), None);
        assert!(problem(json!(9.9)).is_some_and(|it| it.contains("9.9")));
    }
}
