//! Turning a wish into the operation that asks for a sync or a rollback.

use serde_json::{Value, json};

use super::{Error, change, check_attended};
use crate::api::{
    Application, Deployment, Force, Initiator, Operation, Pinned, Retry, SelectedResource, SyncRequest, SyncStrategy,
};
use crate::base::text;
use crate::cluster::Client;
use crate::explain::preview::Wish;
use crate::explain::report::ObjectRef;

/// Asks for a sync, or with `history_id` for a rollback. A caller that has shown deletions puts the preview's
/// revisions into the wish, so that what was shown is what is synced.
pub async fn sync(
    client: &Client,
    app: &Application,
    wish: &Wish,
    dry_run: bool,
    user: &str,
) -> Result<Application, Error> {
    change(client, app, "asking for a sync of", |fresh| patch(app, fresh, wish, dry_run, user)).await
}

/// Whether [`sync`] would be refused, for a caller that wants to know before it previews or asks anything.
pub fn check_sync(app: &Application, wish: &Wish) -> Result<(), Error> {
    let (name, namespace) = (app.name(), app.namespace());
    check_attended(app)?;
    if app.deleted_at().is_some() {
        return Err(Error::Refused(format!("{name} is being deleted")));
    }
    if wish.history_id.is_some() && app.spec.automated().is_some() {
        let pause = json!({"spec": {"syncPolicy": {"automated": {"enabled": false}}}});
        return Err(Error::Refused(format!(
            "{name} is synced automatically, which would undo a rollback. Revert the commit in Git, or pause \
             automated sync first: kubectl -n {namespace} patch application {name} --type merge -p '{pause}'"
        )));
    }
    if app.operation.is_some() {
        return Err(Error::Refused(format!(
            "another operation is already in progress on {name}; wait for it, or terminate it"
        )));
    }
    request(app, wish).map(drop)
}

/// What [`sync`] sends. Previews start from it too, so it does not mind what state the app is in.
pub fn request(app: &Application, wish: &Wish) -> Result<SyncRequest, Error> {
    let earlier = wish.history_id.map(|id| deployment(app, id)).transpose()?;
    let (sources, plural) = match earlier.filter(|it| !it.all_sources().is_empty()) {
        Some(earlier) => (earlier.all_sources(), !earlier.sources.is_empty()),
        None => (app.spec.all_sources(), app.spec.has_many_sources()),
    };
    let revisions = earlier.map_or(wish.revisions.as_slice(), Deployment::all_revisions);
    if !revisions.is_empty() && revisions.len() != sources.len() {
        let (name, wanted, given) = (app.name(), sources.len(), revisions.len());
        return Err(Error::Refused(format!("{name} takes one revision for each source, so {wanted} and not {given}")));
    }
    let Pinned { source, sources, revision, revisions } = Pinned::new(sources, revisions, plural);
    Ok(SyncRequest {
        revision,
        revisions,
        source,
        sources,
        prune: wish.prune.unwrap_or_else(|| app.spec.automated().is_some_and(|policy| policy.prune)),
        // As in Argo CD, a rollback runs no hooks.
        sync_strategy: earlier.map(|_| SyncStrategy { apply: Some(Force::default()), hook: None }),
        resources: wish.resources.iter().cloned().map(selected).collect(),
        sync_options: app.spec.sync_policy.sync_options.clone(),
        ..SyncRequest::default()
    })
}

fn patch(seen: &Application, fresh: &Application, wish: &Wish, dry_run: bool, user: &str) -> Result<Value, Error> {
    check_sync(fresh, wish)?;
    let request = SyncRequest { dry_run, ..request(fresh, wish)? };
    if request.prune && !dry_run && fresh.spec != seen.spec {
        let name = fresh.name();
        return Err(Error::Refused(format!(
            "the spec of {name} has changed, and with it what may be pruned; try again"
        )));
    }
    let mut retry = match wish.history_id.is_some() || dry_run {
        true => Retry::default(),
        false => fresh.spec.sync_policy.retry.clone().unwrap_or_default(),
    };
    // A retry at a newer commit could prune what nobody was shown.
    retry.refresh &= request.all_revisions().is_empty();
    let initiated_by = Initiator { username: user.into(), automated: false };
    let operation = Operation { sync: Some(request), initiated_by, retry, info: Vec::new() };
    Ok(json!({"operation": operation, "status": {"operationState": null}}))
}

fn deployment(app: &Application, id: i64) -> Result<&Deployment, Error> {
    let history = &app.status.history;
    let entry = history.iter().find(|entry| entry.id == id).ok_or_else(|| {
        let known =
            if history.is_empty() { "none".into() } else { text::list(history.iter().rev().map(|it| it.id), 10) };
        Error::Refused(format!("the history of {} has no deployment {id}; it has {known}", app.name()))
    })?;
    // No revision would mean the newest, which nobody was shown.
    if entry.all_revisions().is_empty() {
        return Err(Error::Refused(format!("deployment {id} of {} records no revision to go back to", app.name())));
    }
    Ok(entry)
}

fn selected(ObjectRef { group, kind, namespace, name }: ObjectRef) -> SelectedResource {
    SelectedResource { group, kind, namespace, name }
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

    fn sent(app: &Application, wish: &Wish) -> Result<Value, String> {
        patch(app, app, wish, false, "ann").map(|patch| patch["operation"].clone()).map_err(|error| error.to_string())
    }

    fn rollback(id: i64) -> Wish {
        Wish { history_id: Some(id), ..Wish::default() }
    }

    #[test]
    fn a_sync_copies_the_options_and_the_retry_and_a_pinned_one_stays_pinned() {
        let app = deployed(json!({"syncOptions": ["PruneLast=true"], "retry": {"limit": 2, "refresh": true}}));
        let wanted = json!({
            "initiatedBy": {"username": "ann"},
            "retry": {"limit": 2, "refresh": true},
            "sync": {"source": {"repoURL": "file:///r"}, "syncOptions": ["PruneLast=true"]},
        });
        assert_eq!(sent(&app, &Wish::default()).unwrap(), wanted);
        let pinned = sent(&app, &Wish { revisions: vec!["bbb".into()], ..Wish::default() }).unwrap();
        assert_eq!((&pinned["sync"]["revision"], &pinned["retry"]), (&json!("bbb"), &json!({"limit": 2})));
    }

    #[test]
    fn the_policy_decides_on_pruning_only_if_the_wish_does_not() {
        let app = deployed(json!({"automated": {"prune": true}}));
        assert!(request(&app, &Wish::default()).unwrap().prune);
        assert!(!request(&app, &Wish { prune: Some(false), ..Wish::default() }).unwrap().prune);
    }

    #[test]
    fn a_rollback_takes_the_old_source_and_has_no_hooks_and_no_retry() {
        let operation = sent(&deployed(json!({"retry": {"limit": 2}})), &rollback(3)).unwrap();
        let wanted = json!({"revision": "aaa", "source": {"repoURL": "file:///old"}, "syncStrategy": {"apply": {}}});
        assert_eq!((&operation["sync"], &operation["retry"]), (&wanted, &Value::Null));
    }

    #[test]
    fn an_automated_app_can_preview_a_rollback_but_must_be_paused_for_one() {
        let automated = deployed(json!({"automated": {}}));
        assert!(request(&automated, &rollback(3)).is_ok());
        assert!(sent(&automated, &rollback(3)).unwrap_err().contains(r#""enabled":false"#));
        assert!(sent(&deployed(json!({"automated": {"enabled": false}})), &rollback(3)).is_ok());
    }

    #[test]
    fn each_refusal_names_its_reason() {
        let two = Wish { revisions: vec!["a".into(), "b".into()], ..Wish::default() };
        let unpinned = json!([{"id": 3, "deployedAt": "2026-01-01T00:00:00Z"}]);
        for (app, wish, reason) in [
            (app(json!({"status": {"history": unpinned}})), rollback(3), "records no revision"),
            (deployed(json!({})), rollback(9), "no deployment 9; it has 3"),
            (deployed(json!({})), two, "1 and not 2"),
            (app(json!({"operation": {}})), Wish::default(), "already in progress"),
            (app(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}})), Wish::default(), "being deleted"),
        ] {
            let refusal = sent(&app, &wish).unwrap_err();
            assert!(refusal.contains(reason), "{refusal}");
        }
    }

    #[test]
    fn a_prune_is_refused_if_the_spec_changed_after_it_was_seen() {
        let (seen, moved) = (app(json!({})), app(json!({"spec": {"source": {"path": "other"}}})));
        assert!(patch(&seen, &moved, &Wish { prune: Some(true), ..Wish::default() }, false, "ann").is_err());
        assert!(patch(&seen, &moved, &Wish::default(), false, "ann").is_ok());
    }
}
