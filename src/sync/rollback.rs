//! A rollback that holds: an automated app follows an earlier deployment, until Git renders differently.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::operation;
use crate::api::{
    Application, Deployment, Force, NamedValue, Operation, Phase, Source, SyncStrategy, same_sources, sources_digest,
};
use crate::base::Time;
use crate::manifest::annotation::ROLLBACK;

/// The name of the `info` entry that makes a sync a rollback. Its value is the deployment's id.
const INFO: &str = "skiff/rollback";
/// The name of the `info` entry with what a rollback leaves, since its request erases the last sync.
const LEFT: &str = "skiff/rollback-left";
/// The name of the `info` entry that says why a rollback is automatic.
pub const CAUSE: &str = "skiff/rollback-cause";

/// An app's rollback. It is stored as JSON in an annotation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rollback {
    /// The id in the history.
    pub to: i64,
    pub by: String,
    pub at: Time,
    pub automatic: bool,
    /// Why it was automatic.
    pub cause: String,
    /// Whether it may delete what the deployment lacks.
    pub prunes: bool,
    /// The newest id in the history when it began. All later entries repeat the deployment.
    pub after: i64,
    pub left: Left,
    /// Someone has resumed. It is kept so that what was left is not rolled back from a second time by itself.
    pub is_released: bool,
}

/// The release that a rollback left, or a later revision with the same manifests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Left {
    pub revisions: Vec<String>,
    /// A digest of its sources.
    pub sources: String,
}

impl Left {
    pub fn new(sources: &[Source], revisions: &[String]) -> Self {
        Self { revisions: revisions.to_vec(), sources: sources_digest(sources) }
    }

    /// What a rollback would leave now: the last sync that got as far as a task, or else the last deployment.
    fn now(app: &Application) -> Self {
        let last = operation::last_real(app);
        match (last.as_ref().and_then(|it| it.sync_result.as_ref()), app.status.history.last()) {
            (Some(synced), _) if !synced.resources.is_empty() => {
                Self::new(synced.all_sources(), synced.all_revisions())
            }
            (_, Some(deployed)) => Self::new(deployed.all_sources(), deployed.all_revisions()),
            (_, None) => Self::default(),
        }
    }
}

impl Rollback {
    pub fn saved(app: &Application) -> Option<Self> {
        serde_json::from_str(app.annotation(ROLLBACK)?).ok()
    }

    pub fn holding(app: &Application) -> Option<Self> {
        Self::saved(app).filter(|it| !it.is_released)
    }

    /// `None` forgets the rollback.
    pub fn save(app: &mut Application, rollback: Option<&Self>) {
        app.annotate(ROLLBACK, rollback.and_then(|it| serde_json::to_string(it).ok()));
    }

    /// The deployment that it follows, or its repeat if the history has dropped that.
    pub fn deployment<'a>(&self, app: &'a Application) -> Option<&'a Deployment> {
        app.status.history.iter().find(|it| it.id == self.to || it.id > self.after)
    }

    /// `Rolled back by ann to deployment 4`.
    pub fn describe(&self) -> String {
        let by = match self.by.as_str() {
            _ if self.automatic => " automatically".into(),
            "" => String::new(),
            user => format!(" by {user}"),
        };
        let cause = if self.cause.is_empty() { String::new() } else { format!(" ({})", self.cause) };
        format!("Rolled back{by} to deployment {}{cause}", self.to)
    }
}

/// The `info` entries of a rollback of this app to the deployment `id`.
pub fn marks(app: &Application, id: i64) -> Vec<NamedValue> {
    let left = serde_json::json!(Left::now(app)).to_string();
    vec![NamedValue { name: INFO.into(), value: id.to_string() }, NamedValue { name: LEFT.into(), value: left }]
}

/// The deployment that an operation goes back to, if it is a rollback.
pub fn target(operation: &Operation) -> Option<i64> {
    operation.info.iter().find(|it| it.name == INFO)?.value.parse().ok()
}

/// As in Argo CD, a rollback runs no hooks: an old migration must not run on new data.
pub fn without_hooks() -> SyncStrategy {
    SyncStrategy { apply: Some(Force::default()), hook: None }
}

/// Begins or ends a hold as an operation begins. Both are saved in one write, so no crash can part them.
pub fn note_start(app: &mut Application, operation: &Operation, now: Time) {
    let Some(request) = operation.sync.as_ref().filter(|it| !it.dry_run && !it.is_selective()) else { return };
    let (earlier, initiator) = (Rollback::holding(app), &operation.initiated_by);
    let told = operation.info.iter().find(|it| it.name == LEFT).and_then(|it| serde_json::from_str(&it.value).ok());
    let rollback = match target(operation) {
        Some(to) if app.spec.automated().is_some() || earlier.is_some() => Rollback {
            to,
            by: initiator.username.clone(),
            at: now,
            automatic: initiator.automated,
            cause: operation.info.iter().filter(|it| it.name == CAUSE).map(|it| it.value.as_str()).collect(),
            prunes: request.prune,
            after: app.status.history.last().map_or(to, |last| last.id),
            left: earlier.map(|it| it.left).or(told).unwrap_or_else(|| Left::now(app)),
            is_released: false,
        },
        // Self-heal would undo a person's sync at once.
        _ => match earlier.filter(|_| !initiator.automated) {
            Some(earlier) => Rollback { is_released: true, ..earlier },
            None => return,
        },
    };
    Rollback::save(app, Some(&rollback));
}

/// The app as automation sees it: with no trace of a dry run, and with the sources of a rollback that holds.
pub fn as_followed(app: &Application) -> Cow<'_, Application> {
    let mut followed = operation::without_dry_run(app);
    if let Some(rollback) = Rollback::holding(app)
        && let Some(deployment) = rollback.deployment(app)
    {
        let spec = &mut followed.to_mut().spec;
        if !deployment.all_sources().is_empty() {
            (spec.source, spec.sources) = (deployment.source.clone(), deployment.sources.clone());
        }
        if let Some(policy) = &mut spec.sync_policy.automated {
            policy.prune &= rollback.prunes;
        }
    }
    followed
}

/// The id of the deployment that runs now. `None` after a sync of something else that is in no history.
pub fn running(app: &Application) -> Option<i64> {
    let last = app.status.history.last()?;
    let is_overwritten = operation::last_real(app).is_some_and(|state| {
        let is_recorded =
            state.phase == Phase::Succeeded && state.operation.sync.as_ref().is_some_and(|it| !it.is_selective());
        let other = state.sync_result.as_ref().map(|it| (it.all_sources(), it.all_revisions()));
        let asked = state.operation.sync.as_ref().map(|it| (it.all_sources(), it.all_revisions()));
        !is_recorded && other.or(asked).is_some_and(|it| !is_release(last, it))
    });
    (!is_overwritten).then_some(last.id)
}

/// The deployments that a rollback with no id may go to, newest first: those that are not what runs now.
pub fn candidates(app: &Application) -> impl Iterator<Item = &Deployment> {
    let now = running(app).and(app.status.history.last());
    let is_other =
        move |it: &&Deployment| now.is_none_or(|now| !is_release(it, (now.all_sources(), now.all_revisions())));
    // A second rollback goes further back, and not to the release that the first one left.
    let newest = Rollback::holding(app).map_or(i64::MAX, |held| held.to);
    app.status
        .history
        .iter()
        .rev()
        .filter(move |it| it.id <= newest)
        .filter(is_other)
        .filter(|it| !it.all_revisions().is_empty())
}

fn is_release(deployment: &Deployment, (sources, revisions): (&[Source], &[String])) -> bool {
    deployment.all_revisions() == revisions && same_sources(deployment.all_sources(), sources)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::sync::sample;

    fn app(revisions: &[&str], last_sync: Value) -> Application {
        let entry = |(id, revision)| json!({"id": id, "deployedAt": Time::default(), "revision": revision, "source": {"repoURL": "file:///old"}});
        let history = Vec::from_iter(revisions.iter().enumerate().map(entry));
        let policy = json!({"automated": {"prune": true}});
        sample::app(
            json!({"spec": {"syncPolicy": policy}, "status": {"history": history, "operationState": last_sync}}),
        )
    }

    fn start(app: &mut Application, operation: Value) {
        note_start(app, &serde_json::from_value(operation).unwrap(), Time::default());
    }

    #[test]
    fn the_default_is_the_last_success_that_does_not_run_now() {
        let default = |app: &Application| candidates(app).next().map(|it| it.id);
        let failed =
            |sync: Value| json!({"operation": {"sync": sync}, "phase": "Failed", "startedAt": Time::default()});
        assert_eq!(default(&app(&["a", "b", "b"], Value::Null)), Some(0));
        assert_eq!(default(&app(&["a"], Value::Null)), None);
        assert_eq!(default(&app(&["a", "b"], failed(json!({"revision": "c"})))), Some(1));
        assert_eq!(default(&app(&["a", "b"], failed(json!({"revision": "c", "dryRun": true})))), Some(0));
    }

    #[test]
    fn a_rollback_holds_its_sources_and_prunes_only_if_asked() {
        let mut app = app(&["a", "b"], Value::Null);
        start(&mut app, json!({"sync": {"dryRun": true}, "info": [{"name": INFO, "value": "0"}]}));
        assert_eq!(Rollback::saved(&app), None);
        start(&mut app, json!({"sync": {}, "info": [{"name": INFO, "value": "0"}]}));
        let followed = as_followed(&app);
        assert_eq!(followed.spec.all_sources()[0].repo_url, "file:///old");
        assert!(!followed.spec.automated().unwrap().prune);
    }

    #[test]
    fn only_a_whole_sync_by_hand_ends_the_hold() {
        let mut app = app(&["a", "b"], Value::Null);
        start(&mut app, json!({"sync": {}, "info": [{"name": INFO, "value": "0"}]}));
        start(&mut app, json!({"sync": {}, "initiatedBy": {"automated": true}}));
        start(&mut app, json!({"sync": {"resources": [{"kind": "ConfigMap", "name": "a"}]}}));
        assert!(Rollback::holding(&app).is_some());
        start(&mut app, json!({"sync": {}}));
        assert!(Rollback::saved(&app).unwrap().is_released);
    }

    #[test]
    fn a_short_history_is_followed_through_the_repeat() {
        let mut app = app(&["z", "a", "b", "a"], Value::Null);
        Rollback::save(&mut app, Some(&Rollback { to: 1, after: 2, ..Rollback::default() }));
        assert_eq!(candidates(&app).next().unwrap().id, 0, "a second rollback goes further back");
        app.status.history.remove(0);
        app.status.history.remove(0);
        assert_eq!(Rollback::holding(&app).unwrap().deployment(&app).unwrap().id, 3);
    }
}
