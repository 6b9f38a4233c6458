//! Gives the generated fields of an app's manifests their live values.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::manifests::{Manifests, Unrendered};
use super::scope::Scope;
use crate::api::{Application, HealthStatus, Phase, ResourceStatus, same_sources};
use crate::base::fingerprint;
use crate::diff::generated::Cluster;
use crate::diff::targets::Targets;
use crate::diff::tracking;
use crate::manifest::{Key, Object, hook};
use crate::source::Rendered;
use crate::sync::inventory::Inventory;
use crate::sync::options::{Options, SyncOption};

/// Of one object, in its row of the status.
const FIELDS_LISTED: usize = 50;

/// Whether the app's inputs differ from those last deployed, with a digest of what was compared.
#[derive(Default)]
pub struct InputChange(Option<(u64, bool)>);

pub fn are_kept(app: &Application, targets: &Targets) -> bool {
    let had_some = app.status.resources.iter().any(|row| !row.generated_fields.is_empty());
    (had_some || !targets.generated.is_empty())
        && !Options(&app.spec.sync_policy.sync_options).has(SyncOption::NoKeeping)
}

/// Whether a Secret with generated values has been deleted since the last comparison, which asks for new ones.
pub fn was_deleted(app: &Application, targets: &Targets, inventory: &Inventory) -> bool {
    let was_there =
        |row: &&ResourceStatus| row.health.as_ref().is_none_or(|it| it.status != Some(HealthStatus::Missing));
    targets.generated.iter().filter_map(|it| targets.objects.get(it.object)).any(|target| {
        let key = target.key();
        key.is_secret()
            && !hook::is_hook(target)
            && inventory.entry(key).is_some_and(|entry| entry.live.is_none() && !entry.forbidden)
            && app.status.resources.iter().filter(was_there).any(|row| row.key() == *key)
    })
}

/// Lists the generated fields in the rows of their objects.
pub fn list(targets: &Targets, rows: &mut [ResourceStatus]) {
    for (key, pointer) in targets.generated_fields() {
        if let Some(row) = rows.iter_mut().find(|row| row.name == key.name() && row.key() == *key)
            && row.generated_fields.len() < FIELDS_LISTED
        {
            row.generated_fields.push(pointer);
        }
    }
}

/// No render tells any more which fields of a leftover were generated, and its prune would lose them.
pub fn remember(earlier: Vec<ResourceStatus>, rows: &mut [ResourceStatus]) {
    for old in earlier.into_iter().filter(|it| !it.generated_fields.is_empty()) {
        let is_leftover = |row: &&mut ResourceStatus| row.requires_pruning && !row.hook && row.name == old.name;
        if let Some(row) = rows.iter_mut().filter(is_leftover).find(|row| row.key() == old.key()) {
            row.generated_fields = old.generated_fields;
        }
    }
}

/// `targets` with the live values of their generated fields.
pub fn keep(
    scope: &Scope,
    app: &Application,
    targets: &Targets,
    live: &BTreeMap<Key, Object>,
    inputs_changed: bool,
) -> Arc<Targets> {
    let is_tracked = |it: &Object| tracking::manager_of(it, &scope.settings.tracking) == Some(&scope.instance);
    let mut kept = targets.keeping(&Cluster { live, is_tracked: &is_tracked, inputs_changed });
    for row in app.status.resources.iter().filter(|row| !row.generated_fields.is_empty()) {
        live.get(&row.key()).inspect(|live| kept.retain(live, &row.generated_fields));
    }
    Arc::new(kept)
}

impl InputChange {
    /// Whether `rendered` differs from what was last deployed, apart from what is generated.
    pub async fn has_changed(
        &mut self,
        scope: &Scope,
        app: &Application,
        manifests: &mut Manifests,
        rendered: &Rendered,
    ) -> Result<bool, Unrendered> {
        let succeeded = app.status.operation_state.as_ref().filter(|state| state.phase == Phase::Succeeded);
        let (sources, revisions) = match (app.status.history.last(), succeeded.and_then(|it| it.sync_result.as_ref())) {
            (Some(last), _) => (last.all_sources(), last.all_revisions()),
            (None, Some(result)) => (result.all_sources(), result.all_revisions()),
            (None, None) => return Ok(false),
        };
        let is_own = manifests.is_current(rendered);
        if is_own && revisions == rendered.revisions && same_sources(sources, app.spec.all_sources()) {
            return Ok(false);
        }
        let compared = fingerprint(&(serde_json::json!(sources), revisions, rendered.digest));
        if let Some((_, changed)) = self.0.filter(|(known, _)| *known == compared) {
            return Ok(changed);
        }
        let changed = match manifests.at(scope, app, sources, revisions).await {
            Ok(deployed) => deployed.steady_digest != rendered.steady_digest,
            Err(Unrendered::Pending) => return Err(Unrendered::Pending),
            // A revision that was pushed away cannot be compared with, and one restart too many does less harm.
            Err(Unrendered::Failed(_)) => true,
        };
        self.0 = Some((compared, changed));
        Ok(changed)
    }
}
