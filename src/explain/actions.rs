//! What a person can ask of an app. Each request is one write to the Application, and the controller does the rest.

mod approval;
mod syncing;

use serde_json::{Value, json};

pub use self::approval::{approve, awaiting_approval, unseen};
pub use self::syncing::{check_sync, request, sync};
use crate::api::{Application, Phase};
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call, Client};
use crate::manifest::annotation::{REFRESH, SKIP_RECONCILE};
use crate::manifest::patch::Patch;
use crate::sync::operation;

/// A running sync saves its progress often, and each save costs a write its turn.
const TRIES: usize = 20;

/// Why a request was not made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The app is in no state for it.
    #[error("{0}")]
    Refused(String),
    #[error(transparent)]
    Api(#[from] ApiError),
}

/// Asks for a new comparison. The controller takes the annotation off when it is done.
pub async fn refresh(client: &Client, app: &Application, hard: bool) -> Result<Application, Error> {
    change(client, app, "asking for a refresh of", |app| refresh_patch(app, hard)).await
}

/// Asks for the running sync to be ended, or withdraws one that has not begun.
pub async fn terminate(client: &Client, app: &Application) -> Result<Application, Error> {
    change(client, app, "terminating the sync of", |fresh| terminate_patch(app, fresh)).await
}

fn refresh_patch(app: &Application, hard: bool) -> Result<Value, Error> {
    check_attended(app)?;
    let depth = if hard || app.annotation(REFRESH) == Some("hard") { "hard" } else { "normal" };
    Ok(json!({"metadata": {"annotations": {REFRESH: depth}}}))
}

fn terminate_patch(seen: &Application, fresh: &Application) -> Result<Value, Error> {
    let started_at = |app: &Application| {
        app.status.operation_state.as_ref().filter(|_| operation::is_running(app)).map(|state| state.started_at)
    };
    if fresh.operation.is_none() {
        return Err(Error::Refused(format!("no sync of {} is in progress", fresh.name())));
    }
    if fresh.operation != seen.operation || started_at(seen).is_some_and(|then| Some(then) != started_at(fresh)) {
        return Err(Error::Refused(format!("that sync of {} has ended, and another has begun", fresh.name())));
    }
    Ok(match operation::is_running(fresh) {
        true => json!({"status": {"operationState": {"phase": Phase::Terminating}}}),
        false => json!({"operation": null}),
    })
}

/// A request to an app that the controller skips would wait, and take effect at some unexpected time.
fn check_attended(app: &Application) -> Result<(), Error> {
    if app.is_skipped() {
        return Err(Error::Refused(format!("{} is paused; remove its annotation {SKIP_RECONCILE} first", app.name())));
    }
    Ok(())
}

/// Sends the merge patch that `patch_for` makes, to the very version that it was made for.
async fn change(
    client: &Client,
    seen: &Application,
    doing: &str,
    patch_for: impl Fn(&Application) -> Result<Value, Error>,
) -> Result<Application, Error> {
    let (name, path) = (seen.name(), applications().path(seen.namespace(), seen.name()));
    let failed = |error: ApiError| Error::Api(error.during(format_args!("{doing} {name}")));
    let mut app = seen.clone();
    for _ in 0..TRIES {
        let patch = Patch::from(patch_for(&app)?).at_version(app.metadata.resource_version.as_deref());
        let call = client.patch(path.clone(), patch).await.map_err(failed)?;
        match client.send(call.by_request()).await {
            Err(error) if error.is_conflict() => {}
            other => return other.map_err(failed),
        }
        app = client.send(Call::get(path.clone())).await.map_err(failed)?;
        if app.metadata.uid != seen.metadata.uid {
            return Err(Error::Refused(format!("{name} was deleted and created again; look at it anew")));
        }
    }
    Err(Error::Refused(format!("{name} changes too fast to be written to; try again")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Time;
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
