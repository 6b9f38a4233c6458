//! The rules for asking for a sync or a rollback.

use serde_json::{Value, json};

use super::{Result, ServiceError, refuse};
use crate::api::{Application, Initiator, NamedValue, Operation, Retry, SyncRequest, SyncStrategy};
use crate::explain::actions::request;
use crate::explain::preview::SyncIntent;
use crate::manifest::annotation::{LAST_SYNC, SKIP_RECONCILE};
use crate::sync::{operation, rollback};

/// What a client of Argo CD's API may add to a sync. `None` leaves what the app's spec says.
#[derive(Clone, Debug, Default)]
pub struct SyncExtras {
    pub strategy: Option<SyncStrategy>,
    pub sync_options: Option<Vec<String>>,
    pub retry: Option<Retry>,
    pub info: Vec<NamedValue>,
    /// Synced in place of the source's. They need the right `override`.
    pub manifests: Vec<String>,
}

/// A request to an app that the controller skips would wait, and take effect at some unexpected time.
pub fn check_not_skipped(app: &Application) -> Result<()> {
    if app.is_skipped() {
        return refuse(format!("{} is paused; remove its annotation {SKIP_RECONCILE} first", app.name()));
    }
    Ok(())
}

/// Fails if the sync would be refused. For a caller that wants to know before it previews or asks anything.
pub fn check_sync(app: &Application, intent: &SyncIntent) -> Result<()> {
    let name = app.name();
    check_not_skipped(app)?;
    if app.deleted_at().is_some() {
        return refuse(format!("{name} is being deleted"));
    }
    if app.operation.is_some() && !gives_way(app, intent) {
        return refuse(format!("another operation is already in progress on {name}; wait for it, or terminate it"));
    }
    request(app, intent)?;
    Ok(())
}

/// Whether the running sync is an automated one that this rollback ends.
pub fn gives_way(app: &Application, intent: &SyncIntent) -> bool {
    intent.history_id.is_some() && app.operation.as_ref().is_some_and(|it| it.initiated_by.automated)
}

/// `seen` is the app that the person looked at, and `fresh` the version that is about to be patched.
pub fn patch(
    seen: &Application,
    fresh: &Application,
    intent: &SyncIntent,
    extras: &SyncExtras,
    dry_run: bool,
    user: &str,
) -> Result<Value> {
    check_sync(fresh, intent)?;
    if fresh.operation.is_some() {
        return refuse(format!("an automated sync of {} is in progress; try again, or pause the app", fresh.name()));
    }
    let mut request = SyncRequest { dry_run, manifests: extras.manifests.clone(), ..request(fresh, intent)? };
    // Only a return to an earlier deployment has a strategy by now, and that must run no hooks.
    request.sync_strategy = request.sync_strategy.take().or_else(|| extras.strategy.clone());
    if let Some(options) = &extras.sync_options {
        request.sync_options.clone_from(options);
    }
    if request.prune && !dry_run && fresh.spec != seen.spec {
        let name = fresh.name();
        return refuse(format!("the spec of {name} has changed, and with it what may be pruned; try again"));
    }
    let mut retry = match intent.history_id.is_some() || dry_run {
        true => Retry::default(),
        false => extras.retry.as_ref().or(fresh.spec.sync_policy.retry.as_ref()).cloned().unwrap_or_default(),
    };
    // A retry at a newer commit could prune what nobody was shown.
    retry.refresh &= request.all_revisions().is_empty();
    let initiated_by = Initiator { username: user.into(), automated: false };
    let mut info = intent.history_id.map(|id| rollback::marks(fresh, id)).unwrap_or_default();
    info.extend_from_slice(&extras.info);
    let operation = Operation { sync: Some(request), initiated_by, retry, info };
    if rollback::target(&operation) != intent.history_id {
        return Err(ServiceError::Invalid("the sync's info has an entry that only a rollback may have".into()));
    }
    let mut patch = json!({"operation": operation, "status": {"operationState": null}});
    if let Some(last) = fresh.status.operation_state.as_ref().filter(|_| dry_run).and_then(operation::set_aside) {
        patch["metadata"] = json!({"annotations": {LAST_SYNC: last}});
    }
    Ok(patch)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sync::sample::app;

    fn deployed(policy: Value) -> Application {
        let old = json!({"repoURL": "file:///old"});
        let history = json!([{"id": 3, "deployedAt": "2026-01-01T00:00:00Z", "revision": "aaa", "source": old}]);
        app(json!({"spec": {"syncPolicy": policy}, "status": {"history": history}}))
    }

    fn sent(app: &Application, intent: &SyncIntent) -> Result<Value, String> {
        patch(app, app, intent, &SyncExtras::default(), false, "ann")
            .map(|patch| patch["operation"].clone())
            .map_err(|error| error.to_string())
    }

    fn rollback(id: i64) -> SyncIntent {
        SyncIntent { history_id: Some(id), ..SyncIntent::default() }
    }

    #[test]
    fn extras_take_the_place_of_the_spec_s_options_and_retry() {
        let app = deployed(json!({"syncOptions": ["PruneLast=true"], "retry": {"limit": 2}}));
        let extras = SyncExtras {
            sync_options: Some(vec!["Validate=false".into()]),
            retry: Some(Retry { limit: 7, ..Retry::default() }),
            ..SyncExtras::default()
        };
        let sent = patch(&app, &app, &SyncIntent::default(), &extras, false, "ann").unwrap();
        assert_eq!(sent["operation"]["sync"]["syncOptions"], json!(["Validate=false"]));
        assert_eq!(sent["operation"]["retry"], json!({"limit": 7}));
        let posing = SyncExtras { info: crate::sync::rollback::marks(&app, 3), ..extras };
        assert!(patch(&app, &app, &SyncIntent::default(), &posing, false, "ann").is_err());
    }

    #[test]
    fn a_sync_copies_the_options_and_the_retry_and_a_pinned_one_stays_pinned() {
        let app = deployed(json!({"syncOptions": ["PruneLast=true"], "retry": {"limit": 2, "refresh": true}}));
        let wanted = json!({
            "initiatedBy": {"username": "ann"},
            "retry": {"limit": 2, "refresh": true},
            "sync": {"source": {"repoURL": "file:///r"}, "syncOptions": ["PruneLast=true"]},
        });
        assert_eq!(sent(&app, &SyncIntent::default()).unwrap(), wanted);
        let pinned = sent(&app, &SyncIntent { revisions: vec!["bbb".into()], ..SyncIntent::default() }).unwrap();
        assert_eq!((&pinned["sync"]["revision"], &pinned["retry"]), (&json!("bbb"), &json!({"limit": 2})));
    }

    #[test]
    fn the_policy_decides_on_pruning_only_if_the_intent_does_not() {
        let app = deployed(json!({"automated": {"prune": true}}));
        assert!(request(&app, &SyncIntent::default()).unwrap().prune);
        assert!(!request(&app, &SyncIntent { prune: Some(false), ..SyncIntent::default() }).unwrap().prune);
    }

    #[test]
    fn a_rollback_takes_the_old_source_and_has_no_hooks_and_no_retry() {
        let operation = sent(&deployed(json!({"retry": {"limit": 2}})), &rollback(3)).unwrap();
        let wanted = json!({"revision": "aaa", "source": {"repoURL": "file:///old"}, "syncStrategy": {"apply": {}}});
        assert_eq!((&operation["sync"], &operation["retry"]), (&wanted, &Value::Null));
    }

    #[test]
    fn a_rollback_of_an_automated_app_is_marked_so_that_it_holds() {
        let operation = sent(&deployed(json!({"automated": {}})), &rollback(3)).unwrap();
        assert_eq!(operation["info"][0], json!({"name": "skiff/rollback", "value": "3"}));
    }

    #[test]
    fn each_refusal_names_its_reason() {
        let two = SyncIntent { revisions: vec!["a".into(), "b".into()], ..SyncIntent::default() };
        let unpinned = json!([{"id": 3, "deployedAt": "2026-01-01T00:00:00Z"}]);
        for (app, intent, reason) in [
            (app(json!({"status": {"history": unpinned}})), rollback(3), "records no revision"),
            (deployed(json!({})), rollback(9), "no deployment 9; it has 3"),
            (deployed(json!({})), two, "1 and not 2"),
            (app(json!({"operation": {}})), SyncIntent::default(), "already in progress"),
            (
                app(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})),
                SyncIntent::default(),
                "being deleted",
            ),
        ] {
            let refusal = sent(&app, &intent).unwrap_err();
            assert!(refusal.contains(reason), "{refusal}");
        }
    }

    #[test]
    fn a_prune_is_refused_if_the_spec_changed_after_it_was_seen() {
        let (seen, moved) = (app(json!({})), app(json!({"spec": {"source": {"path": "other"}}})));
        assert!(
            patch(
                &seen,
                &moved,
                &SyncIntent { prune: Some(true), ..SyncIntent::default() },
                &SyncExtras::default(),
                false,
                "ann"
            )
            .is_err()
        );
        assert!(patch(&seen, &moved, &SyncIntent::default(), &SyncExtras::default(), false, "ann").is_ok());
    }
}
