//! Whether a sync starts by itself.

use std::collections::HashSet;
use std::time::Duration;

use super::approval::Receipt;
use super::guard::{HELD_BACK, Hold};
use super::inventory::{Entry, Inventory, Role};
use super::options::{CREATE_NAMESPACE, Options};
use super::{operation, retry};
use crate::api::phrase::{CLAIMED_BY, FAILED_LAST_SYNC};
use crate::api::{
    Application, Automated, Initiator, NamedValue, Operation, OperationState, Phase, Pinned, ResultCode, Retry,
    SelectedResource, SyncPhase, SyncRequest, same_sources,
};
use crate::base::Time;
use crate::manifest::{Key, Object};

/// The name of the `info` entry for the approval that a sync ran under.
const APPROVAL: &str = "skiff/approval";
const DEFAULT_RETRIES: i64 = 5;
/// After this long without a self-heal, the next one is immediate again.
const CALM: Duration = Duration::from_secs(600);
/// The wait before a sync that gave up on apply errors is tried afresh.
const AFRESH: Duration = Duration::from_secs(180);

/// The outcome of a comparison that had no error.
pub struct Situation<'a> {
    pub app: &'a Application,
    pub inventory: &'a Inventory,
    pub revisions: &'a [String],
    pub hold: Option<&'a Hold>,
    /// A full sync is wanted even if the app is Synced: a hook changed, or the running sync is outdated.
    pub insist: bool,
    pub now: Time,
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    Rest,
    /// Ask again then.
    Later(Time),
    /// Report this error, and perhaps ask again.
    Refuse(String, Option<Time>),
    Start(Box<Operation>),
}

/// Whether the namespace's labels and annotations in the spec have yet to be synced.
pub fn namespace_changed(app: &Application) -> bool {
    let policy = &app.spec.sync_policy;
    let synced =
        app.status.operation_state.as_ref().and_then(|it| it.sync_result.as_ref()?.managed_namespace_metadata.as_ref());
    Options(&policy.sync_options).has(CREATE_NAMESPACE)
        && policy.managed_namespace_metadata.as_ref().is_some_and(|wanted| Some(wanted) != synced)
}

pub fn decide(situation: &Situation) -> Decision {
    let Situation { app, inventory, revisions, hold, insist, now } = *situation;
    let Some(policy) = app.spec.automated().filter(|_| app.deleted_at().is_none()) else { return Decision::Rest };
    let matters = |entry: &&Entry| entry.is_out_of_sync() && (policy.prune || entry.role != Role::Extraneous);
    let differs = !inventory.is_synced() && inventory.entries.iter().any(|entry| matters(&entry));
    if !differs && !insist && !namespace_changed(app) {
        return Decision::Rest;
    }
    if policy.prune && !policy.allow_empty && inventory.is_emptied() {
        let message = format!(
            "Skipping sync attempt to [{}]: auto-sync will wipe out all resources. If that is meant, set allowEmpty",
            revisions.join(" ")
        );
        return Decision::Refuse(message, None);
    }
    let mut operation = Box::new(full_sync(app, policy, revisions));
    let approved = hold.is_some_and(|hold| hold.is_approved(app));
    let approval = approved.then(|| NamedValue { name: APPROVAL.into(), value: Receipt::of(&app.metadata).approval });
    operation.info.extend(approval.clone());
    let Some(last) = app.status.operation_state.as_ref().filter(|last| is_attempt(last, app, revisions)) else {
        return Decision::Start(operation);
    };
    let finished = last.finished_at.unwrap_or(last.started_at);
    let newly_approved = approval.is_some_and(|it| !last.operation.info.contains(&it));
    if last.phase != Phase::Succeeded && !newly_approved {
        let again = may_try_afresh(last, app).then(|| finished.after(AFRESH));
        if again.is_none_or(|again| now < again) {
            let message = format!("{FAILED_LAST_SYNC} to [{}]: {}", revisions.join(" "), last.message);
            return Decision::Refuse(message, again);
        }
    }
    if last.phase != Phase::Succeeded && !last.operation.sync.as_ref().is_some_and(SyncRequest::is_selective) {
        operation.info.extend(operation::skip_succeeded_hooks(last));
        return Decision::Start(operation);
    }

    let options = Options(&app.spec.sync_policy.sync_options);
    let put_off = last.results().iter().filter(|row| row.message == HELD_BACK || row.message.starts_with(CLAIMED_BY));
    let held_back: HashSet<Key> = put_off.map(|row| row.key()).collect();
    let was_held =
        |key: &Key| held_back.contains(key) || held_back.contains(&key.with_namespace(&app.spec.destination.namespace));
    let is_due = |entry: &&Entry| match entry.role {
        Role::Extraneous if hold.is_some() => approved && entry.is_prunable(options),
        Role::Extraneous => (policy.self_heal || was_held(entry.key())) && entry.is_prunable(options),
        _ => policy.self_heal,
    };
    let resources: Vec<_> = inventory.entries.iter().filter(matters).filter(is_due).map(selection).collect();
    if resources.is_empty() {
        return Decision::Rest;
    }
    let heals = last.operation.sync.as_ref().map_or(0, |sync| sync.auto_heal_attempts_count);
    let heals = if now.since(finished) >= CALM || newly_approved { 0 } else { heals };
    let due = finished.after(retry::backoff(Duration::from_secs(2), 3, Duration::from_secs(300), heals));
    if heals > 0 && now < due {
        return Decision::Later(due);
    }
    if let Some(sync) = &mut operation.sync {
        (sync.resources, sync.auto_heal_attempts_count) = (resources, heals.saturating_add(1));
    }
    Decision::Start(operation)
}

/// Any finished operation counts as the one attempt at what it synced: manual, partial and dry ones too.
fn is_attempt(last: &OperationState, app: &Application, revisions: &[String]) -> bool {
    let (sources, synced) = match (&last.sync_result, &last.operation.sync) {
        (Some(_), _) if namespace_changed(app) => return false,
        (Some(result), _) => (result.all_sources(), result.all_revisions()),
        (None, Some(request)) => (request.all_sources(), request.all_revisions()),
        (None, None) => return false,
    };
    last.phase.is_finished() && synced == revisions && same_sources(sources, app.spec.all_sources())
}

/// An apply error often ends by itself, as when another app installs a CRD. A failed hook does not.
fn may_try_afresh(last: &OperationState, app: &Application) -> bool {
    let rows = || last.results().iter().filter(|row| row.sync_phase != Some(SyncPhase::SyncFail));
    last.operation.initiated_by.automated
        && app.spec.sync_policy.retry.is_none()
        && last.retry_count >= last.operation.retry.limit
        && rows().any(|row| row.status == Some(ResultCode::SyncFailed))
        && !rows().any(|row| {
            row.status == Some(ResultCode::Synced)
                && row.hook_type.is_some()
                && row.hook_phase.is_some_and(Phase::is_failure)
        })
}

fn full_sync(app: &Application, policy: &Automated, revisions: &[String]) -> Operation {
    let Pinned { source, sources, revision, revisions } =
        Pinned::new(app.spec.all_sources(), revisions, app.spec.has_many_sources());
    let sync_options = app.spec.sync_policy.sync_options.clone();
    Operation {
        sync: Some(SyncRequest {
            revision,
            revisions,
            source,
            sources,
            prune: policy.prune,
            sync_options,
            ..Default::default()
        }),
        initiated_by: Initiator { automated: true, username: String::new() },
        retry: app.spec.sync_policy.retry.clone().unwrap_or(Retry { limit: DEFAULT_RETRIES, ..Retry::default() }),
        info: Vec::new(),
    }
}

fn selection(entry: &Entry) -> SelectedResource {
    let key = entry.key();
    SelectedResource {
        group: key.group().into(),
        kind: key.kind().into(),
        namespace: key.namespace().into(),
        name: key.name().into(),
    }
}

/// A manifest that would start an Argo CD application controller beside Skiff, to fight it over every app.
pub fn rival_controller<'a>(targets: &'a [Object], control_namespace: &str) -> Option<&'a Object> {
    targets.iter().find(|it| {
        matches!(it.key().kind(), "StatefulSet" | "Deployment")
            && it.key().namespace() == control_namespace
            && it.label("app.kubernetes.io/name") == Some("argocd-application-controller")
            && it.value()["spec"]["replicas"] != 0
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::manifest::sample::object;
    use crate::sync::sample::{app, inventory};

    const ENDED: i64 = 1_700_000_000;

    fn map(name: &str) -> Object {
        object("ConfigMap", name, &[])
    }

    /// An app whose last sync, of revision `a`, is changed by `last`.
    fn synced(automated: Value, last: Value) -> Application {
        let time = Time::from_unix(ENDED);
        let mut state = json!({
            "operation": {"sync": {}, "initiatedBy": {"automated": true}}, "phase": "Succeeded", "startedAt": time,
            "finishedAt": time, "syncResult": {"revision": "a", "source": {"repoURL": "file:///r"}},
        });
        json_patch::merge(&mut state, &last);
        app(json!({"spec": {"syncPolicy": {"automated": automated}}, "status": {"operationState": state}}))
    }

    fn decision(app: &Application, inventory: &Inventory, revision: &str, after: i64, hold: Option<&Hold>) -> Decision {
        let now = Time::from_unix(ENDED + after);
        decide(&Situation { app, inventory, revisions: &[revision.into()], hold, insist: false, now })
    }

    fn request(decision: Decision) -> SyncRequest {
        let Decision::Start(operation) = decision else { panic!("{decision:?}") };
        operation.sync.unwrap()
    }

    #[test]
    fn a_new_revision_gets_a_full_sync_and_drift_only_a_self_heal() {
        let drifted = inventory(&[map("a"), map("b")], &[map("b")]);
        let plain = synced(json!({}), json!({}));
        assert!(!request(decision(&plain, &drifted, "b", 0, None)).is_selective());
        assert_eq!(decision(&plain, &drifted, "a", 0, None), Decision::Rest);
        let heal = request(decision(&synced(json!({"selfHeal": true}), json!({})), &drifted, "a", 0, None));
        assert_eq!((heal.resources.len(), heal.resources[0].name.as_str(), heal.auto_heal_attempts_count), (1, "a", 1));
        assert_eq!(decision(&synced(json!({"enabled": false}), json!({})), &drifted, "b", 0, None), Decision::Rest);
    }

    #[test]
    fn self_heals_back_off_until_it_has_been_calm() {
        let app = synced(json!({"selfHeal": true}), json!({"operation": {"sync": {"autoHealAttemptsCount": 3}}}));
        let drifted = inventory(&[map("a")], &[]);
        assert_eq!(decision(&app, &drifted, "a", 1, None), Decision::Later(Time::from_unix(ENDED + 18)));
        assert_eq!(request(decision(&app, &drifted, "a", 18, None)).auto_heal_attempts_count, 4);
        assert_eq!(request(decision(&app, &drifted, "a", 600, None)).auto_heal_attempts_count, 1);
    }

    #[test]
    fn an_empty_source_wipes_nothing_unless_allowed() {
        let emptied = inventory(&[], &[map("a")]);
        let decide = |automated| decision(&synced(automated, json!({})), &emptied, "b", 0, None);
        assert!(matches!(decide(json!({"prune": true})), Decision::Refuse(..)));
        assert!(request(decide(json!({"prune": true, "allowEmpty": true}))).prune);
        assert_eq!(decide(json!({"selfHeal": true})), Decision::Rest);
    }

    #[test]
    fn an_apply_error_is_tried_afresh_and_a_failed_hook_is_final() {
        let failed = |status, hook: Option<&str>| {
            let row = json!({"group": "", "version": "v1", "kind": "Job", "namespace": "prod", "name": "a",
                "status": status, "hookType": hook, "hookPhase": "Failed"});
            synced(json!({"selfHeal": true}), json!({"phase": "Failed", "syncResult": {"resources": [row]}}))
        };
        let missing = inventory(&[map("a")], &[]);
        let refused = failed("SyncFailed", None);
        assert!(matches!(decision(&refused, &missing, "a", 179, None), Decision::Refuse(_, Some(_))));
        assert!(!request(decision(&refused, &missing, "a", 180, None)).is_selective());
        assert!(matches!(
            decision(&failed("Synced", Some("PreSync")), &missing, "a", 9999, None),
            Decision::Refuse(_, None)
        ));
    }

    #[test]
    fn a_failed_self_heal_is_tried_afresh_as_a_self_heal() {
        let row = json!({"group": "", "version": "v1", "kind": "Job", "namespace": "prod", "name": "a", "status": "SyncFailed"});
        let heal = json!({"sync": {"resources": [{"kind": "Job", "name": "a"}]}});
        let app = synced(
            json!({"selfHeal": true}),
            json!({"phase": "Failed", "operation": heal, "syncResult": {"resources": [row]}}),
        );
        assert!(request(decision(&app, &inventory(&[map("a")], &[]), "a", 180, None)).is_selective());
    }

    #[test]
    fn what_the_guard_held_back_goes_once_it_is_lifted() {
        let row = json!({"group": "", "version": "v1", "kind": "ConfigMap", "namespace": "prod", "name": "b", "message": HELD_BACK});
        let app = synced(json!({"prune": true}), json!({"syncResult": {"resources": [row]}}));
        let left = inventory(&[map("a")], &[map("a"), map("b"), map("stray")]);
        assert_eq!(request(decision(&app, &left, "a", 0, None)).resources.len(), 1);
    }

    #[test]
    fn a_held_prune_starts_nothing_until_it_is_approved() {
        let (mut app, left) = (
            synced(json!({"prune": true, "selfHeal": true}), json!({})),
            inventory(&[map("a")], &[map("a"), map("b")]),
        );
        let keys: Vec<Key> = left.with_role(Role::Extraneous).map(|it| it.key().clone()).collect();
        let losses = keys.iter().map(Into::into).collect();
        let questions = [crate::sync::approval::Question { since: Time::from_unix(ENDED), is_asked: true, keys }];
        let hold = Hold { since: Time::from_unix(ENDED), reason: String::new(), keys: Default::default(), losses };
        for (approval, starts) in [(-1, false), (5, true)] {
            let approval =
                ("argocd.argoproj.io/deletion-approved".into(), Time::from_unix(ENDED + approval).to_string());
            app.metadata.annotations = Some([approval].into());
            Receipt::settle(&mut app.metadata, &questions);
            assert_eq!(decision(&app, &left, "a", 9, Some(&hold)) != Decision::Rest, starts);
        }
    }
}
