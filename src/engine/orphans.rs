//! Counts the objects in an app's namespace that belong to no app.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::requeue::Requeue;
use super::scope::Scope;
use crate::api::{Condition, ConditionType};
use crate::base::fingerprint;
use crate::cluster::ApiError;
use crate::diff::tracking;
use crate::manifest::Object;
use crate::sync::inventory::Inventory;

/// Counting takes a list of every kind, so it is not done at every change.
const INTERVAL: Duration = Duration::from_secs(600);

/// The last count, with its time and a digest of the rules that it followed.
#[derive(Default)]
pub struct Orphans(Option<(Instant, u64, usize)>);

impl Orphans {
    pub async fn check(
        &mut self,
        scope: &Scope,
        inventory: &Inventory,
    ) -> Result<(Option<Condition>, Requeue), ApiError> {
        if !scope.project.warns_of_orphans() || scope.namespace.is_empty() {
            (self.0, scope.handle.counts.lock().orphans) = (None, None);
            return Ok(Default::default());
        }
        let rules = fingerprint(&(&scope.project_version, &scope.namespace, scope.settings.fingerprint));
        let (at, _, count) = match self.0.filter(|(at, known, _)| *known == rules && at.elapsed() < INTERVAL) {
            Some(known) => known,
            None => {
                let objects = scope.cluster.sweep(&scope.settings, Some(&scope.namespace), Some).await?;
                *self.0.insert((Instant::now(), rules, count(&objects, |it| is_stray(scope, inventory, it))))
            }
        };
        scope.handle.counts.lock().orphans = Some(count);
        let message = format!("Application has {count} orphaned resources");
        let warning = (count > 0).then(|| Condition::new(ConditionType::OrphanedResourceWarning, message));
        Ok((warning, Requeue::after(INTERVAL.saturating_sub(at.elapsed()))))
    }
}

fn is_stray(scope: &Scope, inventory: &Inventory, object: &Object) -> bool {
    let app = tracking::app_of(object, &scope.settings.tracking).and_then(|it| scope.engine.apps.find(it));
    let key = object.key();
    app.is_none()
        && inventory.entry(key).is_none()
        && scope.project.permits_kind(key)
        && scope.project.may_be_orphan(key)
}

/// The ownerless objects that pass `is_stray`, and all that descend from them.
fn count(objects: &[Object], is_stray: impl Fn(&Object) -> bool) -> usize {
    let sets: Vec<&str> =
        objects.iter().filter(|it| it.key().is("apps", "StatefulSet")).map(|it| it.key().name()).collect();
    // These have a maker, but no reference to it.
    let is_made = |object: &Object| {
        let key = object.key();
        let stem = key.name().trim_end_matches(|c: char| c.is_ascii_digit());
        key.is("", "Endpoints")
            || object.annotation("kubernetes.io/service-account.uid").is_some()
            || (key.is("", "PersistentVolumeClaim") && sets.iter().any(|set| stem.ends_with(&format!("-{set}-"))))
    };
    let roots = objects.iter().filter(|it| it.owners().is_empty() && !is_made(it) && is_stray(it));
    let mut orphans: HashSet<&str> = roots.map(Object::uid).collect();
    loop {
        let before = orphans.len();
        for object in objects {
            if object.owners().iter().any(|owner| orphans.contains(owner.uid.as_str())) {
                orphans.insert(object.uid());
            }
        }
        if orphans.len() == before {
            return before;
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};

    #[test]
    fn descendants_count_and_what_a_controller_made_does_not() {
        let with = |kind, name: &str, owner: Option<&str>| {
            let owners = owner.map(|uid| json!([{"uid": uid}]));
            patched(&object(kind, name, &[]), json!({"metadata": {"uid": name, "ownerReferences": owners}}))
        };
        let objects = [
            with("Pod", "grandchild", Some("child")),
            with("ReplicaSet", "child", Some("stray")),
            with("Deployment", "stray", None),
            with("Pod", "worker", Some("db")),
            patched(&with("StatefulSet", "db", None), json!({"apiVersion": "apps/v1"})),
            with("PersistentVolumeClaim", "data-db-0", None),
        ];
        assert_eq!(count(&objects, |it| it.key().name() != "db"), 3);
    }
}
