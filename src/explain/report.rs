//! An app in one line, from its status alone.

use serde::{Deserialize, Serialize};

use crate::api::{Application, ConditionType, HealthStatus, Phase, Reason, Source, StringMap, SyncStatus, Wait};
use crate::base::{Time, repo_url, text};
use crate::manifest::Key;
use crate::source::Commit;
use crate::sync::operation;
use crate::sync::pause::Pause;
use crate::sync::rollback::Rollback;

const NOTE_LENGTH: usize = 240;

/// A [`Key`], as JSON and URLs carry it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ObjectRef {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

impl From<&Key> for ObjectRef {
    fn from(key: &Key) -> Self {
        let [group, kind, namespace, name] = [key.group(), key.kind(), key.namespace(), key.name()].map(str::to_owned);
        Self { group, kind, namespace, name }
    }
}

impl ObjectRef {
    pub fn key(&self) -> Key {
        Key::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}

/// How much an app needs a person, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Attention {
    Broken,
    /// It waits for a person to approve or sync, or for a CRD.
    Waiting,
    Busy,
    Fine,
}

/// An app as one row of a list.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub namespace: String,
    pub name: String,
    pub project: String,
    pub sync: SyncStatus,
    pub health: HealthStatus,
    /// Of the running or last operation.
    pub phase: Option<Phase>,
    pub attention: Attention,
    /// Empty when all is well.
    pub note: String,
    pub automated: bool,
    pub deleting: bool,
    pub repo_url: String,
    /// The first source's chart, or else its path.
    pub path: String,
    pub target_revision: String,
    pub revision: String,
    /// The cluster's name or server.
    pub destination: String,
    pub destination_namespace: String,
    pub resources: usize,
    pub urls: Vec<String>,
    pub synced_at: Option<Time>,
    /// The resourceVersion.
    pub version: String,
    pub pause: Option<Pause>,
    /// It has the skip-reconcile annotation.
    pub skipped: bool,
    /// The rollback that holds.
    pub rollback: Option<Rollback>,
    /// The ApplicationSet that owns it.
    pub set: Option<String>,
    pub labels: StringMap,
    /// What its last full sync that succeeded deployed.
    pub deployed: Vec<Deployed>,
}

/// One source of a deployment.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Deployed {
    pub repo_url: String,
    /// The chart, or else the path.
    pub path: String,
    pub revision: String,
}

impl Deployed {
    pub fn list(sources: &[Source], revisions: &[String]) -> Vec<Self> {
        let deployed = |(source, revision): (&Source, &String)| Self {
            repo_url: repo_url::shown(&source.repo_url),
            path: if source.chart.is_empty() { &source.path } else { &source.chart }.clone(),
            revision: revision.clone(),
        };
        sources.iter().zip(revisions).map(deployed).collect()
    }
}

/// One past sync of an app.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryEntry {
    pub id: i64,
    pub deployed_at: Time,
    pub revisions: Vec<String>,
    /// A user, or `automated`.
    pub by: String,
    pub commit: Option<Commit>,
    pub sources: Vec<Deployed>,
    /// It is what runs now.
    pub running: bool,
}

impl Summary {
    pub fn of(app: &Application) -> Self {
        let app = &*operation::without_dry_run(app);
        let (spec, status, last) = (&app.spec, &app.status, app.status.history.last());
        let (attention, mut note) = standing(app);
        text::shorten(&mut note, NOTE_LENGTH);
        let source = spec.all_sources().first().cloned().unwrap_or_default();
        let either = |first: &String, second: &String| if first.is_empty() { second } else { first }.clone();
        let revision = status.sync.as_ref().and_then(|sync| sync.all_revisions().first());
        Self {
            namespace: app.namespace().into(),
            name: app.name().into(),
            project: spec.project_name().into(),
            sync: status.sync_status().unwrap_or_default(),
            health: status.health.status.unwrap_or_default(),
            phase: status.operation_state.as_ref().map(|state| state.phase),
            attention,
            note,
            automated: spec.automated().is_some(),
            deleting: app.deleted_at().is_some(),
            repo_url: repo_url::shown(&source.repo_url),
            path: either(&source.chart, &source.path),
            target_revision: source.target_revision,
            revision: revision.cloned().unwrap_or_default(),
            destination: either(&spec.destination.name, &repo_url::shown(&spec.destination.server)),
            destination_namespace: spec.destination.namespace.clone(),
            resources: status.resources.len(),
            urls: status.summary.external_urls.clone(),
            synced_at: status.history.last().map(|last| last.deployed_at),
            version: app.metadata.resource_version.clone().unwrap_or_default(),
            pause: Pause::of(app, Time::now()),
            skipped: app.is_skipped(),
            rollback: Rollback::holding(app),
            set: app.owning_sets().next().map(str::to_owned),
            labels: app.metadata.labels.clone().unwrap_or_default(),
            deployed: last.map(|it| Deployed::list(it.all_sources(), it.all_revisions())).unwrap_or_default(),
        }
    }
}

fn standing(app: &Application) -> (Attention, String) {
    let status = &app.status;
    let (sync, health, state) = (status.sync_status(), status.health.status, status.operation_state.as_ref());
    let first_with = |wanted: HealthStatus| {
        let mut rows = status.resources.iter().filter_map(|row| Some((row, row.health.as_ref()?)));
        let (row, health) = rows.find(|(row, health)| !row.hook && health.status == Some(wanted))?;
        let what = format!("{} {} is {wanted}", row.kind, row.name);
        Some(if health.message.is_empty() { what } else { format!("{what}: {}", health.message) })
    };
    if app.is_skipped() {
        return (Attention::Waiting, "Paused by the annotation skip-reconcile, and not compared".into());
    }
    if let Some(pause) = Pause::of(app, Time::now()).filter(|_| app.deleted_at().is_none()) {
        return (Attention::Waiting, pause.describe());
    }
    let awaited = crate::sync::questions::open(app).map_or(0, |(_, losses)| losses.len());
    if awaited > 0 {
        return (Attention::Waiting, format!("Deleting {} needs approval", count_objects(awaited)));
    }
    let is_error = |kind: ConditionType| kind.as_str().ends_with("Error") && kind != ConditionType::SyncError;
    if let Some(error) = status.conditions.iter().find(|it| is_error(it.kind)) {
        return (Attention::Broken, error.message.clone());
    }
    let failure_matters = || sync != Some(SyncStatus::Synced) || has_failed_hook(app);
    if let Some(state) = state
        .filter(|it| it.waits_for_retry() || (it.phase.is_failure() && !operation::was_paused(it) && failure_matters()))
    {
        return (Attention::Broken, format!("The sync failed: {}", state.message));
    }
    if let Some(refusal) = status.condition(ConditionType::SyncError) {
        return (Attention::Broken, refusal.message.clone());
    }
    if let Some(crash) = status.condition(ConditionType::PodWarning).filter(|_| app.deleted_at().is_none()) {
        return (Attention::Broken, crash.message.clone());
    }
    if health == Some(HealthStatus::Degraded) {
        return (Attention::Broken, first_with(HealthStatus::Degraded).unwrap_or_default());
    }
    if app.deleted_at().is_some() {
        return (Attention::Busy, "Being deleted".into());
    }
    if operation::is_running(app) {
        let message = state.map(|it| it.message.as_str()).filter(|it| !it.is_empty());
        if let Some(Reason::Waiting { wait: Wait::MissingCrd, group, kind, .. }) = message.and_then(Reason::parse) {
            return (Attention::Waiting, format!("The sync waits for the CRD of {}", kind_in_group(group, kind)));
        }
        return (Attention::Busy, message.map_or("Syncing".into(), |it| format!("Syncing: {it}")));
    }
    if let Some(rollback) = Rollback::holding(app) {
        return (Attention::Waiting, format!("{}, until Git changes or it is resumed", rollback.describe()));
    }
    if let Some(dependency) = status.condition(ConditionType::DependencyWarning) {
        return (Attention::Busy, dependency.message.clone());
    }
    match (sync, health) {
        (None, _) => (Attention::Busy, "Not compared yet".into()),
        (Some(SyncStatus::OutOfSync), _) => {
            let count = status.resources.iter().filter(|row| row.status == Some(SyncStatus::OutOfSync)).count();
            (Attention::Waiting, format!("{} out of sync", count_objects(count)))
        }
        (_, Some(HealthStatus::Progressing)) => {
            (Attention::Busy, first_with(HealthStatus::Progressing).unwrap_or_default())
        }
        (_, Some(bad @ (HealthStatus::Missing | HealthStatus::Unknown))) => {
            (Attention::Broken, first_with(bad).unwrap_or_default())
        }
        _ => (Attention::Fine, String::new()),
    }
}

/// Objects can agree with Git after a sync whose hook failed.
fn has_failed_hook(app: &Application) -> bool {
    let mut rows = app.status.operation_state.iter().flat_map(|state| state.results());
    rows.any(|row| row.hook_type.is_some() && row.hook_phase.is_some_and(Phase::is_failure))
}

/// `Certificate in cert-manager.io`. The core group has no name.
pub fn kind_in_group(group: &str, kind: &str) -> String {
    if group.is_empty() { kind.into() } else { format!("{kind} in {group}") }
}

/// `1 object`, `2 objects`.
pub fn count_objects(count: usize) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    #[test]
    fn an_app_needs_as_much_attention_as_its_worst_trait() {
        let (synced, out) = (json!({"status": "Synced"}), json!({"status": "OutOfSync"}));
        let failed =
            json!({"operation": {}, "phase": "Failed", "message": "boom", "startedAt": "2026-01-01T00:00:00Z"});
        let sick = json!([{"kind": "Pod", "name": "db", "health": {"status": "Degraded", "message": "OOM"}}]);
        for (status, attention, note) in [
            (json!({"sync": synced, "health": {"status": "Healthy"}}), Attention::Fine, ""),
            (json!({"sync": synced, "health": {"status": "Healthy"}, "operationState": failed}), Attention::Fine, ""),
            (json!({"sync": out, "operationState": failed}), Attention::Broken, "The sync failed: boom"),
            (json!({"sync": out, "resources": [{"status": "OutOfSync"}]}), Attention::Waiting, "1 object out of sync"),
            (
                json!({"sync": out, "health": {"status": "Degraded"}, "resources": sick}),
                Attention::Broken,
                "Pod db is Degraded: OOM",
            ),
            (json!({"conditions": [{"type": "ComparisonError", "message": "no"}]}), Attention::Broken, "no"),
            (json!({}), Attention::Busy, "Not compared yet"),
        ] {
            let summary = Summary::of(&app(json!({"status": status})));
            assert_eq!((summary.attention, summary.note.as_str()), (attention, note));
        }
    }

    #[test]
    fn an_app_that_lacks_only_a_crd_is_waiting() {
        let message = "waiting for the CRD of example.com/Widget/gear and 2 more resources";
        let state =
            json!({"operation": {}, "phase": "Running", "message": message, "startedAt": "2026-01-01T00:00:00Z"});
        let summary = Summary::of(&app(json!({"operation": {}, "status": {"operationState": state}})));
        assert_eq!(summary.attention, Attention::Waiting);
        assert_eq!(summary.note, "The sync waits for the CRD of Widget in example.com");
    }

    #[test]
    fn a_password_in_the_url_is_not_shown() {
        for url in ["https://me:hunter2@git.example/a", "https://git.example/a?token=hunter2", "hunter2@git.example/a"]
        {
            let spec = json!({"source": {"repoURL": url}, "destination": {"server": url}});
            let summary = Summary::of(&app(json!({"spec": spec})));
            assert!(
                summary.repo_url.contains("git.example") && !json!(summary).to_string().contains("hunter2"),
                "{url}"
            );
        }
    }
}
