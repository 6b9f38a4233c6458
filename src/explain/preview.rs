//! What a sync would do: the differences, and the steps in order. No Secret's values are in it.

mod app_plan;
mod disclosure;
mod effects;
pub(super) mod screen;
mod verdict;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::app_plan::{AppChange, AppPlan, MergePlan, VersionChange};
pub use self::disclosure::{Disclosure, GitSides};
pub use self::effects::{Effects, ImageChange, Move, Refusal};
pub use self::verdict::{Fault, Verdict};
use super::patch::unified;
use super::report::ObjectRef;
use crate::api::{Application, SyncPhase};
use crate::base::mask::Masker;
use crate::base::text;
use crate::diff::compare;
use crate::manifest::json::{self, Path};
use crate::manifest::{Key, yaml};
use crate::sync::gate::Loss;

const LONGEST_PATCH: usize = 256 * 1024;
const MOST_FIELDS: usize = 200;

/// The sync that someone has in mind.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SyncIntent {
    /// One for each source. Empty means the target revisions.
    pub revisions: Vec<String>,
    /// A rollback to this entry of the history.
    pub history_id: Option<i64>,
    /// Only these, and no hooks.
    pub resources: Vec<ObjectRef>,
    /// `None` means as the sync policy says.
    pub prune: Option<bool>,
    /// Whether a person starts the sync. The prune guard holds only automated ones.
    pub manual: bool,
}

/// What a sync would do.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Preview {
    pub revisions: Vec<String>,
    pub diffs: Vec<ObjectDiff>,
    pub steps: Vec<PlannedStep>,
    /// What may be pruned or recreated, and all that goes along, data first.
    pub deletions: Vec<Loss>,
    /// Why the guard would hold the prunes back.
    pub hold: Option<String>,
    /// What an approval of that hold would let go.
    pub held: Vec<Loss>,
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub effects: Effects,
}

/// How one live object differs from its manifest.
#[derive(Clone, Debug, Serialize)]
pub struct ObjectDiff {
    pub object: ObjectRef,
    pub change: Change,
    /// The fields that differ. Only an update has any.
    pub fields: Vec<FieldDiff>,
    /// A unified diff of YAML, from live to desired.
    pub patch: String,
    pub note: Option<String>,
}

/// What would end a difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Change {
    Create,
    Update,
    Prune,
}

/// One field that differs. Null stands for a field that is absent.
#[derive(Clone, Debug, Serialize)]
pub struct FieldDiff {
    pub pointer: String,
    pub live: Value,
    pub desired: Value,
    /// Who else has written it.
    pub manager: Option<String>,
}

/// What a sync would do to one object, and when.
#[derive(Clone, Debug, Serialize)]
pub struct PlannedStep {
    pub phase: SyncPhase,
    pub wave: i64,
    pub object: ObjectRef,
    pub action: PlannedAction,
    pub note: Option<String>,
}

/// What a step would do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum PlannedAction {
    Hook,
    Create,
    Update,
    /// Deleted, and created again.
    Recreate,
    Unchanged,
    Prune,
    /// No longer declared, and not deleted.
    Keep,
    /// The guard holds its prune back.
    Hold,
}

/// One object as YAML.
#[derive(Clone, Debug, Serialize)]
pub struct Manifests {
    pub live: Option<String>,
    pub desired: Option<String>,
}

impl SyncIntent {
    /// The app's next sync. With `prune`, it prunes whatever the sync policy says.
    pub fn next(app: &Application, prune: bool) -> Self {
        // Where the policy does not prune, only a person's sync can, and the guard would not hold that back.
        let manual = !app.spec.automated().is_some_and(|policy| policy.prune);
        Self { prune: prune.then_some(true), manual, ..Self::default() }
    }
}

impl Preview {
    /// The warnings that repeat no refusal.
    pub fn other_warnings(&self) -> impl Iterator<Item = &String> {
        self.warnings.iter().filter(|warning| !self.effects.refusals.iter().any(|it| warning.contains(&it.reason)))
    }

    pub fn has_difference(&self) -> bool {
        !self.diffs.is_empty() || !self.effects.moves.is_empty()
    }
}

impl ObjectDiff {
    pub fn create(of_app: &Masker, key: &Key, manifest: &Value) -> Self {
        Self::new(key, Change::Create, &Value::Null, &screen::shown(of_app, &Value::Null, manifest).1)
    }

    pub fn prune(of_app: &Masker, key: &Key, live: &Value) -> Self {
        let mut live = screen::shown(of_app, live, &Value::Null).0;
        compare::strip_bookkeeping(&mut live, true);
        for field in ["uid", "creationTimestamp"] {
            json::remove(&mut live, &json::fields(&["metadata", field]));
        }
        Self::new(key, Change::Prune, &live, &Value::Null)
    }

    /// `whole` is the live object with its field managers, and `paths` are where the two sides differ. Both sides of a
    /// field that holds one of the app's secrets are hidden.
    pub fn update(of_app: &Masker, key: &Key, whole: &Value, live: &Value, desired: &Value, paths: &[Path]) -> Self {
        let (live, desired) = screen::shown(of_app, live, desired);
        let field = |path: &Path| {
            let at = |side| json::get(side, path).cloned().unwrap_or_default();
            let manager = compare::manager_at(whole, path);
            FieldDiff { pointer: json::pointer(path), live: at(&live), desired: at(&desired), manager }
        };
        let fields = paths.iter().take(MOST_FIELDS).map(field).collect();
        Self { fields, ..Self::new(key, Change::Update, &live, &desired) }
    }

    /// For an object that differs in ways that the server will not tell.
    pub fn refused(key: &Key, why: String) -> Self {
        Self { note: Some(why), ..Self::new(key, Change::Update, &Value::Null, &Value::Null) }
    }

    fn new(key: &Key, change: Change, live: &Value, desired: &Value) -> Self {
        let text =
            |side: &Value| if side.is_null() { String::new() } else { yaml::to_string(side).unwrap_or_default() };
        let mut patch = unified(&text(live), &text(desired));
        let note = (patch.len() > LONGEST_PATCH).then(|| "the diff is cut at 256 KiB".to_owned());
        text::shorten(&mut patch, LONGEST_PATCH);
        Self { object: key.into(), change, fields: Vec::new(), patch, note }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_secrets_diff_names_the_keys_that_changed_and_none_of_the_values() {
        let secret =
            |data: Value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "x"}, "data": data});
        let (live, desired) =
            (secret(json!({"same": "c2FtZQ==", "pass": "b2xk"})), secret(json!({"same": "c2FtZQ==", "pass": "bmV3"})));
        let (none, key) = (Masker::default(), Key::new("", "Secret", "", "x"));
        let update =
            ObjectDiff::update(&none, &key, &live, &live, &desired, &compare::differences(&desired, &live, &[]));
        let changed: Vec<&str> = update.patch.lines().filter(|line| line.starts_with(['+', '-'])).collect();
        assert!(changed.len() == 2 && changed.iter().all(|line| line.contains("pass:")), "{changed:?}");
        assert_eq!(update.fields[0].pointer, "/data/pass");
        let all = json!([update, ObjectDiff::create(&none, &key, &desired), ObjectDiff::prune(&none, &key, &live)])
            .to_string();
        assert!(["c2FtZQ", "b2xk", "bmV3"].iter().all(|value| !all.contains(value)), "{all}");
    }
}
