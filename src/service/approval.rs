//! Approving the deletions that wait for a person.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::{Result, refuse};
use crate::api::Application;
use crate::base::text;
use crate::manifest::annotation::{ASKED_BY, DELETION_APPROVED};
use crate::sync::gate::Loss;
use crate::sync::questions;

/// Lists the deletions that the person was not shown. `None` if they saw all.
pub fn unseen(losses: &[Loss], shown: &[Loss]) -> Option<String> {
    let shown: HashSet<_> = shown.iter().map(|it| (&it.cluster, it.key())).collect();
    let unseen = losses.iter().filter(|it| !shown.contains(&(&it.cluster, it.key())));
    Some(text::list(unseen.map(Loss::title), 10)).filter(|it| !it.is_empty())
}

/// Approves the deletions that wait, unless there are more than were `shown`.
///
/// The approval is dated by the time in the app's status, since this machine's clock may be behind the cluster's.
pub fn patch(app: &Application, shown: &[Loss], user: &str) -> Result<Value> {
    let Some((time, losses)) = questions::open(app) else {
        return refuse(format!("nothing of {} awaits approval", app.name()));
    };
    if let Some(unseen) = unseen(&losses, shown) {
        return refuse(format!("an approval would now also delete {unseen}; look again"));
    }
    // The controller sees a new approval only if the annotation's text changes.
    let is_taken = app.annotation(DELETION_APPROVED) == Some(&time.to_string());
    let time = if is_taken { time.after(Duration::from_secs(1)) } else { time };
    Ok(json!({"metadata": {"annotations": {DELETION_APPROVED: time, ASKED_BY: user}}}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Reason;
    use crate::explain::actions::awaiting_approval;
    use crate::manifest::Key;
    use crate::sync::approval::{AtStake, Receipt};
    use crate::sync::sample::app;

    /// Far ahead of any clock that runs this test.
    const ASKED: &str = "2999-01-01T00:00:00Z";
    const SYNC_WAITS: &str = "waiting for pruning confirmation of /Secret/left";

    fn rows() -> Value {
        json!([
            {"kind": "Secret", "name": "left", "requiresPruning": true, "requiresDeletionConfirmation": true},
            {"kind": "Secret", "name": "declared", "requiresDeletionConfirmation": true},
            {"kind": "Secret", "name": "plain", "requiresPruning": true},
        ])
    }

    fn held(since: &str, state: Value) -> Application {
        let warning = json!({"type": "PruneGuardWarning", "message": "Data", "lastTransitionTime": since});
        app(json!({"status": {"resources": rows(), "conditions": [warning], "operationState": state}}))
    }

    fn syncing(message: &str, revision: &str) -> Application {
        let operation = json!({"sync": {"prune": true}});
        let state = json!({
            "operation": operation, "phase": "Running", "message": message, "startedAt": ASKED,
            "syncResult": {"revision": revision, "source": {"repoURL": "file:///r"}},
        });
        let sync = json!({"status": "OutOfSync", "revision": "new"});
        app(json!({"operation": operation, "status": {"resources": rows(), "sync": sync, "operationState": state}}))
    }

    fn names(app: &Application) -> Vec<String> {
        awaiting_approval(app).into_iter().map(|it| it.name).collect()
    }

    fn approval_time(app: &Application) -> Value {
        patch(app, &awaiting_approval(app), "ann").unwrap()["metadata"]["annotations"][DELETION_APPROVED].clone()
    }

    #[test]
    fn an_approval_is_dated_by_the_hold_whatever_this_clock_says() {
        for since in [ASKED, "2001-01-01T00:00:00Z"] {
            let mut app = held(since, Value::Null);
            assert_eq!((names(&app), approval_time(&app)), (vec!["left".to_owned()], json!(since)));
            app.metadata.annotations = Some([(DELETION_APPROVED.to_owned(), since.to_owned())].into());
            assert!(patch(&app, &[], "ann").unwrap_err().to_string().contains("nothing of web awaits"));
        }
    }

    #[test]
    fn a_hold_that_reaches_further_than_was_approved_gets_another_approval() {
        let mut app = held(ASKED, Value::Null);
        app.metadata.annotations = Some([(DELETION_APPROVED.to_owned(), ASKED.to_owned())].into());
        let standing = questions::standing(&app);
        Receipt::settle(&mut app.metadata, &standing);
        let claim = Loss::from(&Key::new("", "PersistentVolumeClaim", "prod", "data"));
        AtStake::record(&mut app.metadata, vec![Loss { through: Some("Secret left".into()), ..claim }]);
        assert_eq!(names(&app), ["data", "left"]);
        assert_eq!(approval_time(&app), "2999-01-01T00:00:01Z");
    }

    #[test]
    fn more_than_was_shown_is_not_approved() {
        assert!(
            patch(&held(ASKED, Value::Null), &[], "ann").unwrap_err().to_string().contains("also delete Secret left")
        );
    }

    #[test]
    fn a_sync_awaits_approval_once_it_has_come_to_the_prune() {
        assert!(names(&syncing("waiting for healthy state of apps/Deployment/web", "new")).is_empty());
        assert_eq!(names(&syncing(SYNC_WAITS, "new")), ["left"]);
        let mut elsewhere = syncing(SYNC_WAITS, "old");
        AtStake::record(&mut elsewhere.metadata, vec![Loss::from(&Key::new("", "Secret", "", "declared"))]);
        assert_eq!(names(&elsewhere), ["declared"]);
        assert_eq!(approval_time(&syncing(SYNC_WAITS, "new")), ASKED);
    }

    #[test]
    fn a_deletion_awaits_approval_for_declared_objects_too() {
        let app = app(json!({
            "metadata": {"deletionTimestamp": ASKED, "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
            "status": {"resources": rows(), "conditions": [{"type": "DeletionError", "message": Reason::AwaitsApproval { objects: "" }.to_string()}]},
        }));
        assert_eq!(names(&app), ["declared", "left"]);
        assert_eq!(approval_time(&app), ASKED);
    }
}
