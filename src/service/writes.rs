//! What a person can ask of an app. Each request is one write to the Application, and the controller does the rest.

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{Principal, Result, Right, Service, ServiceError, SyncExtras, Verb, approval, pausing, refuse, syncing};
use crate::api::{Application, Phase};
use crate::base::Time;
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call};
use crate::controller::journal::pauses;
use crate::explain::actions;
use crate::explain::preview::{Preview, SyncIntent};
use crate::manifest::annotation::REFRESH;
use crate::manifest::patch::Patch;
use crate::sync::gate::Loss;
use crate::sync::operation;
use crate::sync::pause::Pause;

/// A running sync saves its progress often, and each save can make a write conflict.
const TRIES: usize = 20;
/// How long a rollback waits for the automated sync that it ends, and how often it looks.
const GIVING_WAY: (Duration, Duration) = (Duration::from_secs(30), Duration::from_millis(200));

/// How a sync is prepared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncMode {
    /// Find what it would delete, and pin it to the revisions that were previewed.
    Previewed,
    /// The person has agreed to sync without a preview.
    Unseen,
    /// It changes nothing, so it needs no preview.
    DryRun,
}

/// A sync or a rollback that is ready to be confirmed. Only [`Service::prepare_sync`] makes one.
pub struct PreparedSync {
    intent: SyncIntent,
    mode: SyncMode,
    preview: Option<Preview>,
    extras: SyncExtras,
}

impl PreparedSync {
    pub fn with(self, extras: SyncExtras) -> Self {
        Self { extras, ..self }
    }

    pub fn revisions(&self) -> &[String] {
        &self.intent.revisions
    }

    /// What the person must be shown before the sync may start.
    pub fn deletions(&self) -> &[Loss] {
        self.preview.as_ref().map_or(&[], |it| &it.deletions)
    }

    pub fn preview(&self) -> Option<&Preview> {
        self.preview.as_ref()
    }

    fn check_shown(&self, shown: &[Loss]) -> Result<()> {
        let Some(names) = approval::unseen(self.deletions(), shown) else { return Ok(()) };
        refuse(format!("the sync would delete more than was shown: {names}; look at its plan again"))
    }
}

impl Service {
    /// Asks for a new comparison. The controller takes the annotation off when it is done.
    pub async fn refresh(&self, who: &Principal, app: &Application, hard: bool) -> Result<Application> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        self.write(who, app, "asking for a refresh of", |fresh| refresh_patch(fresh, hard)).await
    }

    /// Asks for the running sync to be ended, or withdraws one that has not begun. With `started_at`, only if it is the
    /// sync that began then.
    pub async fn terminate(&self, who: &Principal, app: &Application, started_at: Option<Time>) -> Result<Application> {
        who.require(&self.engine, Right::App(Verb::Sync, app))?;
        if started_at.is_some_and(|then| app.status.operation_state.as_ref().is_none_or(|it| it.started_at != then)) {
            return refuse(format!("that sync of {} has ended, and another has begun", app.name()));
        }
        self.write(who, app, "terminating the sync of", |fresh| terminate_patch(app, fresh)).await
    }

    /// Approves the deletions that wait, unless there are more than were `shown`.
    pub async fn approve(&self, who: &Principal, app: &Application, shown: &[Loss]) -> Result<Application> {
        who.require(&self.engine, Right::App(Verb::Sync, app))?;
        self.write(who, app, "approving the deletions of", |fresh| approval::patch(fresh, shown, &who.name)).await
    }

    /// Stops automated syncs and heals, for `length` or until someone resumes. It replaces a pause that stands.
    pub async fn pause(
        &self,
        who: &Principal,
        app: &Application,
        reason: &str,
        length: Option<Duration>,
    ) -> Result<Application> {
        who.require(&self.engine, Right::App(Verb::Sync, app))?;
        self.replace_pause(who, app, Some(pausing::new_pause(reason, length, &who.name, Time::now())?)).await
    }

    /// Ends a pause, and a rollback that holds.
    pub async fn resume(&self, who: &Principal, app: &Application) -> Result<Application> {
        who.require(&self.engine, Right::App(Verb::Sync, app))?;
        self.replace_pause(who, app, None).await
    }

    async fn replace_pause(&self, who: &Principal, app: &Application, next: Option<Pause>) -> Result<Application> {
        let overtaken = Mutex::default();
        let patch_for = |fresh: &Application| {
            *overtaken.lock() = pauses::overtaken(fresh, next.as_ref(), &who.name);
            pausing::patch(fresh, next.as_ref(), &who.name)
        };
        let written = self.write(who, app, if next.is_some() { "pausing" } else { "resuming" }, patch_for).await?;
        for record in overtaken.into_inner() {
            self.journal().add(&written, record).await;
        }
        Ok(written)
    }

    /// The first half of a sync or a rollback. It writes nothing.
    pub async fn prepare_sync(
        &self,
        who: &Principal,
        app: &Application,
        intent: &SyncIntent,
        mode: SyncMode,
    ) -> Result<PreparedSync> {
        who.require(&self.engine, Right::App(Verb::Get, app))?;
        who.require(&self.engine, Right::App(Verb::Sync, app))?;
        syncing::check_sync(app, intent)?;
        // The prune guard never holds a person's sync. Pruning is settled now, so a change of policy cannot turn it on.
        let prune = Some(actions::request(app, intent)?.prune);
        let mut intent = SyncIntent { manual: true, prune, ..intent.clone() };
        let mut shown = None;
        if mode == SyncMode::Previewed {
            let preview = self.preview(who, app, &intent).await?;
            // The revisions are pinned even if they delete nothing, since a later commit might.
            intent.revisions.clone_from(&preview.revisions);
            shown = Some(preview);
        }
        Ok(PreparedSync { intent, mode, preview: shown, extras: SyncExtras::default() })
    }

    /// Asks for the sync, unless it would delete more than was `shown`.
    pub async fn sync(
        &self,
        who: &Principal,
        app: &Application,
        prepared: &PreparedSync,
        shown: &[Loss],
    ) -> Result<Application> {
        who.require(&self.engine, Right::App(Verb::Sync, app))?;
        if !prepared.extras.manifests.is_empty() {
            who.require(&self.engine, Right::App(Verb::Override, app))?;
            if prepared.mode == SyncMode::Previewed {
                return Err(ServiceError::Invalid("a preview of the source says nothing of local manifests".into()));
            }
        }
        prepared.check_shown(shown)?;
        let gives_way = prepared.mode != SyncMode::DryRun && syncing::gives_way(app, &prepared.intent);
        let idle = if gives_way { Some(self.end_automated_sync(who, app).await?) } else { None };
        self.write(who, idle.as_ref().unwrap_or(app), "asking for a sync of", |fresh| {
            syncing::patch(app, fresh, &prepared.intent, &prepared.extras, prepared.mode == SyncMode::DryRun, &who.name)
        })
        .await
    }

    /// A bad release often leaves its sync waiting or retrying, which is just when people roll back.
    async fn end_automated_sync(&self, who: &Principal, seen: &Application) -> Result<Application> {
        let end = |fresh: &Application| match fresh.operation == seen.operation {
            true => terminate_patch(fresh, fresh),
            false => Ok(json!({})),
        };
        let mut app = self.write(who, seen, "terminating the sync of", end).await?;
        let (deadline, path) =
            (tokio::time::Instant::now() + GIVING_WAY.0, applications().path(app.namespace(), app.name()));
        while app.operation.is_some() && app.operation == seen.operation && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(GIVING_WAY.1).await;
            app = self.engine.client().send(Call::get(&path)).await?;
        }
        Ok(app)
    }

    /// Sends the merge patch that `patch_for` makes, to the version that it was made for. The caller has checked the
    /// right that it needs on `seen`.
    pub(super) async fn write(
        &self,
        who: &Principal,
        seen: &Application,
        doing: &str,
        patch_for: impl Fn(&Application) -> Result<Value>,
    ) -> Result<Application> {
        who.require_writable()?;
        let (client, writer) = (self.engine.client(), &self.writer);
        let (name, path) = (seen.name(), applications().path(seen.namespace(), seen.name()));
        let failed = |error: ApiError| ServiceError::Api(error.during(format_args!("{doing} {name}")));
        let mut app = seen.clone();
        for _ in 0..TRIES {
            let patch = Patch::from(patch_for(&app)?).at_version(app.metadata.resource_version.as_deref());
            let call = writer.patch(path.clone(), patch).await.map_err(failed)?;
            match writer.send(call.by_request()).await {
                Err(error) if error.is_conflict() => {}
                other => return other.map_err(failed),
            }
            app = client.send(Call::get(path.clone())).await.map_err(failed)?;
            if app.metadata.uid != seen.metadata.uid {
                return refuse(format!("{name} was deleted and created again; look at it anew"));
            }
            if app.spec.project_name() != seen.spec.project_name() {
                return refuse(format!("{name} has moved to another project; look at it anew"));
            }
        }
        refuse(format!("{name} changes too fast to be written to; try again"))
    }
}

fn refresh_patch(app: &Application, hard: bool) -> Result<Value> {
    syncing::check_not_skipped(app)?;
    let depth = if hard || app.annotation(REFRESH) == Some("hard") { "hard" } else { "normal" };
    Ok(json!({"metadata": {"annotations": {REFRESH: depth}}}))
}

fn terminate_patch(seen: &Application, fresh: &Application) -> Result<Value> {
    let started_at = |app: &Application| {
        app.status.operation_state.as_ref().filter(|_| operation::is_running(app)).map(|state| state.started_at)
    };
    if fresh.operation.is_none() {
        return Err(ServiceError::NothingToTerminate(fresh.name().into()));
    }
    if fresh.operation != seen.operation || started_at(seen).is_some_and(|then| Some(then) != started_at(fresh)) {
        return refuse(format!("that sync of {} has ended, and another has begun", fresh.name()));
    }
    Ok(match operation::is_running(fresh) {
        true => json!({"status": {"operationState": {"phase": Phase::Terminating}}}),
        false => json!({"operation": null}),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Time;
    use crate::manifest::Key;
    use crate::manifest::annotation::SKIP_RECONCILE;
    use crate::sync::sample::app;

    fn running(since: i64) -> Application {
        let state = json!({"operation": {}, "phase": "Running", "startedAt": Time::from_unix(since)});
        app(json!({"operation": {"sync": {}}, "status": {"operationState": state}}))
    }

    #[test]
    fn a_refresh_never_softens_a_hard_one_that_is_waiting() {
        let asked = json!({"metadata": {"annotations": {REFRESH: "hard"}}});
        assert_eq!(refresh_patch(&app(asked.clone()), false).unwrap(), asked);
        assert_eq!(refresh_patch(&app(json!({})), false).unwrap()["metadata"]["annotations"][REFRESH], "normal");
    }

    #[test]
    fn a_sync_may_delete_less_than_was_shown_but_not_more() {
        let loss = |name: &str| Loss::from(&Key::new("", "Secret", "", name));
        let prepared = PreparedSync {
            intent: SyncIntent::default(),
            mode: SyncMode::Previewed,
            extras: SyncExtras::default(),
            preview: Some(Preview { deletions: vec![loss("a")], ..Preview::default() }),
        };
        assert!(prepared.check_shown(&[loss("a"), loss("b")]).is_ok());
        assert!(prepared.check_shown(&[loss("b")]).unwrap_err().to_string().contains("more than was shown: Secret a;"));
    }

    #[test]
    fn a_paused_app_is_not_asked_for_a_refresh() {
        let paused = app(json!({"metadata": {"annotations": {SKIP_RECONCILE: "true"}}}));
        assert!(refresh_patch(&paused, false).unwrap_err().to_string().contains(SKIP_RECONCILE));
    }

    #[test]
    fn only_the_sync_that_was_seen_is_terminated() {
        let (idle, asked) = (app(json!({})), app(json!({"operation": {"sync": {}}})));
        let stop = json!({"status": {"operationState": {"phase": "Terminating"}}});
        assert_eq!(terminate_patch(&running(1), &running(1)).unwrap(), stop);
        assert_eq!(terminate_patch(&asked, &running(1)).unwrap(), stop);
        assert_eq!(terminate_patch(&asked, &asked).unwrap(), json!({"operation": null}));
        assert!(terminate_patch(&running(1), &running(2)).is_err());
        assert!(terminate_patch(&running(1), &idle).is_err());
    }
}
