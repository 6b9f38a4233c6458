//! One commit can change a child's Application and the files that it reads. Synced before its parent, the child would
//! deploy the new files with the old spec: a release that was never in Git.

use super::pause::Pause;
use super::rollback::Rollback;
use crate::api::{Application, ResourceStatus, Source, SyncStatus};
use crate::base::{Time, repo_url};

/// Whether `parent` declares the child, and may be about to change it. `revisions` are what the child would sync.
pub fn may_change(parent: &Application, child: &Application, revisions: &[String], now: Time) -> bool {
    let is_child = |row: &&ResourceStatus| {
        row.name == child.name() && row.namespace == child.namespace() && row.key().is_application()
    };
    let Some(row) = parent.status.resources.iter().find(is_child) else { return false };
    let follows_git = parent.spec.automated().is_some()
        && !parent.is_skipped()
        && Pause::of(parent, now).is_none()
        && Rollback::holding(parent).is_none();
    if !follows_git || parent.metadata.uid == child.metadata.uid {
        return false;
    }
    let branch = |it: &Source| (repo_url::normalize(&it.repo_url), it.chart.clone(), it.target_revision.clone());
    let compared = parent.status.sync.as_ref().map(|it| it.all_revisions()).unwrap_or_default();
    let mut shared = parent.spec.all_sources().iter().zip(compared).flat_map(|(theirs, compared)| {
        let ours = child.spec.all_sources().iter().zip(revisions);
        ours.filter(move |(ours, _)| branch(ours) == branch(theirs)).map(move |(_, wanted)| wanted == compared)
    });
    let is_applying = parent.operation.is_some() && row.status == Some(SyncStatus::OutOfSync);
    shared.any(|has_seen| !has_seen || is_applying)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::sync::sample;

    fn waits(patch: Value) -> bool {
        let row = json!({"group": "argoproj.io", "kind": "Application", "namespace": "argocd", "name": "web", "status": "OutOfSync"});
        let mut parent = json!({
            "metadata": {"name": "root", "uid": "1"},
            "spec": {"syncPolicy": {"automated": {}}},
            "status": {"sync": {"status": "Synced", "revision": "old"}, "resources": [row]},
        });
        json_patch::merge(&mut parent, &patch);
        may_change(&sample::app(parent), &sample::app(json!({})), &["new".into()], Time::default())
    }

    #[test]
    fn a_child_waits_while_its_parent_has_yet_to_see_or_to_apply_the_commit() {
        let seen = json!({"sync": {"revision": "new"}});
        assert!(waits(json!({})));
        assert!(waits(json!({"status": seen, "operation": {}})));
        assert!(!waits(json!({"status": seen})));
        assert!(!waits(json!({"spec": {"syncPolicy": {"automated": {"enabled": false}}}})));
        assert!(!waits(json!({"spec": {"source": {"repoURL": "file:///other"}}})));
        assert!(!waits(json!({"status": {"resources": []}})));
    }
}
