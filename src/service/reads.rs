//! What a person can ask about an app. None of it writes, and secrets are masked in every answer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::watch;

use super::{Hidden, Principal, Result, Right, Service, ServiceError, Verb, abilities, refuse};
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
    /// Those that `who` may see.
    pub fn apps(&self, who: &Principal) -> Result<Vec<Arc<Application>>> {
        let mut apps = self.engine.applications();
        apps.retain(|app| self.may(who, Right::App(Verb::Get, app)));
        Ok(apps)
    }

    pub fn app(&self, who: &Principal, namespace: &str, name: &str) -> Result<Arc<Application>> {
        let missing = || ServiceError::NoSuchApp { namespace: namespace.into(), name: name.into() };
        let app = self.engine.application(namespace, name).ok_or_else(missing)?;
        who.require(&self.engine, Right::App(Verb::Get, &app))?;
        Ok(app)
    }

    /// Signals each time an app is added, changed or removed. It does not tell which, so it needs no right.
    pub fn app_changes(&self, _: &Principal) -> Result<watch::Receiver<()>> {
        Ok(self.engine.apps.news.subscribe())
    }

    /// The root cause of the app's trouble, if it has any.
    pub async fn why(&self, who: &Principal, app: &Application) -> Result<Why> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        let hidden = self.hidden(who, app);
        let mut why = self.engine.why(&hidden.app(app)).await;
        if !self.may(who, Right::Logs(app)) {
            abilities::drop_quoted_logs(&mut why);
        }
        abilities::drop_refused_advice(&self.engine, who, &mut why);
        hidden.mask_why(&mut why);
        Ok(why)
    }

    /// The app's objects, and what they own.
    pub async fn tree(&self, who: &Principal, app: &Application) -> Result<Vec<Node>> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        let shown = self.hidden(who, app).app(app);
        Ok(tree::tree(&shown, &self.engine.environment(app).await).await)
    }

    /// What was deployed, newest first.
    pub async fn history(&self, who: &Principal, app: &Application) -> Result<Vec<HistoryEntry>> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        Ok(self.engine.history(app).await)
    }

    /// The deployment that a rollback goes to by default: the last that succeeded and is not what runs now.
    pub async fn rollback_target(&self, who: &Principal, app: &Application) -> Result<i64> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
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
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        let handle = self.engine.apps.at(app.namespace(), app.name());
        let compared = app.status.sync.as_ref().map(|it| (it.status, it.all_revisions()));
        let rows = Vec::from_iter(app.status.resources.iter().map(|row| row.status));
        Ok(fingerprint(&(handle.map(|it| it.differences.load(Relaxed)), compared, rows)))
    }

    /// The hooks that the running sync has planned, with their phases and waves. Only the leader knows them.
    pub fn hooks_of_sync(&self, who: &Principal, app: &Application) -> Result<Vec<(SyncPhase, i64, Key)>> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        Ok(self.engine.apps.at(app.namespace(), app.name()).map(|it| it.hooks.lock().clone()).unwrap_or_default())
    }

    /// What a sync would do.
    pub async fn preview(&self, who: &Principal, app: &Application, intent: &SyncIntent) -> Result<Preview> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        let mut preview =
            self.engine.preview(app, intent).await.map_err(|why| ServiceError::NoPreview(why.to_string()))?;
        // Whoever may sync must see all that the sync would do.
        if !self.may(who, Right::App(Verb::Sync, app)) {
            let hidden = self.hidden(who, app);
            preview.diffs.retain(|diff| !hidden.has(&diff.object.key()));
            preview.steps.retain(|step| !hidden.is_named_in(step));
            preview.held.retain(|loss| !hidden.has(&loss.key()));
            preview.warnings.iter_mut().chain(&mut preview.hold).for_each(|text| hidden.mask(text));
            preview.deletions.retain(|loss| !hidden.has(&loss.key()));
        }
        Ok(preview)
    }

    /// The Events of one object, or else of the whole app.
    pub async fn events(&self, who: &Principal, app: &Application, object: Option<&ObjectRef>) -> Result<Vec<Event>> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        let hidden = self.hidden(who, app);
        check_not_hidden(&hidden, object)?;
        let mut events = evidence::events(&hidden.app(app), &self.engine.environment(app).await, object).await?;
        let masker = self.engine.masker(app, Vec::new());
        events.iter_mut().for_each(|event| masker.apply(&mut event.message));
        events.iter_mut().for_each(|event| hidden.mask(&mut event.message));
        Ok(events)
    }

    /// One object as it is, and as Git has it.
    pub async fn manifest(&self, who: &Principal, app: &Application, object: &ObjectRef) -> Result<Manifests> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        check_not_hidden(&self.hidden(who, app), Some(object))?;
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
        who.require(&self.engine, Right::Logs(app))?;
        let environment = self.engine.environment(app).await;
        let lines = tail.lines.unwrap_or(USUAL_LINES).clamp(1, MOST_LINES);
        let text = evidence::logs(app, &environment, pod, &tail.container, tail.previous, lines).await?;
        Ok(self.engine.masker(app, Vec::new()).text(&text))
    }
}

pub(super) fn check_not_hidden(hidden: &Hidden, object: Option<&ObjectRef>) -> Result<()> {
    if object.is_some_and(|it| hidden.has(&it.key())) {
        return Err(evidence::Error::NotOfApp.into());
    }
    Ok(())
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
