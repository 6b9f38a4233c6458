//! What a person can ask about an app. None of it writes, and secrets are masked in every answer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::{Access, Principal, Result, Service, ServiceError, refuse};
use crate::api::{Application, SyncPhase};
use crate::base::fingerprint;
use crate::engine::rollback;
use crate::explain::evidence::{self, Event};
use crate::explain::preview::{Manifests, Preview, SyncIntent};
use crate::explain::report::{HistoryEntry, ObjectRef};
use crate::explain::tree::{self, Node};
use crate::explain::why::Why;
use crate::manifest::{Key, yaml};

const USUAL_LINES: usize = 500;
const MOST_LINES: usize = 5000;

/// Which part of a pod's logs is wanted.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LogTail {
    pub container: String,
    pub previous: bool,
    pub lines: Option<usize>,
}

impl Service {
    pub fn apps(&self, who: &Principal) -> Result<Vec<Arc<Application>>> {
        who.authorize(Access::Read)?;
        Ok(self.engine.applications())
    }

    pub fn app(&self, who: &Principal, namespace: &str, name: &str) -> Result<Arc<Application>> {
        who.authorize(Access::Read)?;
        let missing = || ServiceError::NoSuchApp { namespace: namespace.into(), name: name.into() };
        self.engine.application(namespace, name).ok_or_else(missing)
    }

    /// Signals each time an app is added, changed or removed.
    pub fn app_changes(&self, who: &Principal) -> Result<watch::Receiver<()>> {
        who.authorize(Access::Read)?;
        Ok(self.engine.apps.news.subscribe())
    }

    /// The root cause of the app's trouble, if it has any.
    pub async fn why(&self, who: &Principal, app: &Application) -> Result<Why> {
        who.authorize(Access::Read)?;
        Ok(self.engine.why(app).await)
    }

    /// The app's objects, and what they own.
    pub async fn tree(&self, who: &Principal, app: &Application) -> Result<Vec<Node>> {
        who.authorize(Access::Read)?;
        Ok(tree::tree(app, &self.engine.environment(app).await).await)
    }

    /// What was deployed, newest first.
    pub async fn history(&self, who: &Principal, app: &Application) -> Result<Vec<HistoryEntry>> {
        who.authorize(Access::Read)?;
        Ok(self.engine.history(app).await)
    }

    /// The deployment that a rollback goes to by default: the last that succeeded and is not what runs now.
    pub async fn rollback_target(&self, who: &Principal, app: &Application) -> Result<i64> {
        who.authorize(Access::Read)?;
        let name = app.name();
        match (rollback::default_target(&self.engine, app).await, app.status.history.last()) {
            (Some(id), _) => Ok(id),
            (None, Some(last)) => refuse(format!(
                "{name} has no deployment before its last. To repeat that one, run: skiff rollback {name} {}",
                last.id
            )),
            (None, None) => refuse(format!("{name} has no deployment to go back to")),
        }
    }

    /// Changes whenever a preview of the app might. A second edit of a drifted object changes no status.
    pub fn stamp(&self, who: &Principal, app: &Application) -> Result<u64> {
        who.authorize(Access::Read)?;
        let handle = self.engine.apps.at(app.namespace(), app.name());
        let compared = app.status.sync.as_ref().map(|it| (it.status, it.all_revisions()));
        let rows = Vec::from_iter(app.status.resources.iter().map(|row| row.status));
        Ok(fingerprint(&(handle.map(|it| it.differences.load(Relaxed)), compared, rows)))
    }

    /// The hooks that the running sync has planned, with their phases and waves. Only the leader knows them.
    pub fn hooks_of_sync(&self, who: &Principal, app: &Application) -> Result<Vec<(SyncPhase, i64, Key)>> {
        who.authorize(Access::Read)?;
        Ok(self.engine.apps.at(app.namespace(), app.name()).map(|it| it.hooks.lock().clone()).unwrap_or_default())
    }

    /// What a sync would do.
    pub async fn preview(&self, who: &Principal, app: &Application, intent: &SyncIntent) -> Result<Preview> {
        who.authorize(Access::Read)?;
        self.engine.preview(app, intent).await.map_err(|why| ServiceError::NoPreview(why.to_string()))
    }

    /// The Events of one object, or else of the whole app.
    pub async fn events(&self, who: &Principal, app: &Application, object: Option<&ObjectRef>) -> Result<Vec<Event>> {
        who.authorize(Access::Read)?;
        let mut events = evidence::events(app, &self.engine.environment(app).await, object).await?;
        let masker = self.engine.masker(app, Vec::new());
        events.iter_mut().for_each(|event| masker.apply(&mut event.message));
        Ok(events)
    }

    /// One object as it is, and as Git has it.
    pub async fn manifest(&self, who: &Principal, app: &Application, object: &ObjectRef) -> Result<Manifests> {
        who.authorize(Access::Read)?;
        let live = evidence::live(app, &self.engine.environment(app).await, object).await?;
        let key = object.key();
        // What an object of the app has spawned is in no manifest, so nothing is rendered for it.
        let is_declared = app.status.resources.iter().any(|row| row.key() == key);
        let desired = if is_declared { self.engine.desired(app, &key).await } else { Ok(None) };
        let masker = self.engine.masker(app, Vec::new());
        let text = |mut value: Value| {
            masker.tree(&mut value);
            yaml::to_string(&value).unwrap_or_else(|error| as_comment(&error.to_string()))
        };
        let desired = desired.map_or_else(|why| Some(as_comment(&masker.text(&why.to_string()))), |it| it.map(text));
        Ok(Manifests { live: live.map(text), desired })
    }

    /// The end of one container's log.
    pub async fn logs(&self, who: &Principal, app: &Application, pod: &ObjectRef, tail: &LogTail) -> Result<String> {
        who.authorize(Access::Read)?;
        let environment = self.engine.environment(app).await;
        let lines = tail.lines.unwrap_or(USUAL_LINES).clamp(1, MOST_LINES);
        let text = evidence::logs(app, &environment, pod, &tail.container, tail.previous, lines).await?;
        Ok(self.engine.masker(app, Vec::new()).text(&text))
    }
}

/// A failure as a YAML comment. It is shown in place of one manifest, so that the other can still be seen.
fn as_comment(failure: &str) -> String {
    format!("# This cannot be shown: {}\n", failure.trim().replace('\n', "\n# "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_of_a_failure_is_a_comment() {
        assert_eq!(as_comment("helm failed:\nkind: x\n"), "# This cannot be shown: helm failed:\n# kind: x\n");
    }
}
