//! Whether a sync starts by itself.

use std::collections::HashSet;
use std::time::Duration;

use super::approval::Receipt;
use super::guard::Hold;
use super::inventory::{Entry, Inventory, Role};
use super::options::{Options, SyncOption};
use super::pause::Pause;
use super::{operation, retry};
use crate::api::{
    Application, Automated, Initiator, NamedValue, Operation, OperationState, Phase, Pinned, Reason, ResultCode, Retry,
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
    pub must_sync: bool,
    pub now: Time,
}

/// Whether an automated sync starts now.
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
    let last = operation::last_real(app);
    let synced = last.as_ref().and_then(|it| it.sync_result.as_ref()?.managed_namespace_metadata.as_ref());
    Options(&policy.sync_options).has(SyncOption::CreateNamespace)
        && policy.managed_namespace_metadata.as_ref().is_some_and(|wanted| Some(wanted) != synced)
}

pub fn decide(situation: &Situation) -> Decision {
    let Situation { app, inventory, revisions, must_sync, now, .. } = *situation;
    let Some(policy) = app.spec.automated() else { return Decision::Rest };
    if app.deleted_at().is_some() || Pause::of(app, now).is_some() {
        return Decision::Rest;
    }
    let differs = !inventory.is_synced() && inventory.entries.iter().any(|entry| needs_sync(entry, policy));
    let is_cut_short =
        app.status.operation_state.as_ref().is_some_and(|last| operation::was_paused(last) && !is_selective(last));
    if !differs && !must_sync && !is_cut_short && !namespace_changed(app) {
        return Decision::Rest;
    }
    if policy.prune && !policy.allow_empty && inventory.is_emptied() {
        let why = "auto-sync will wipe out all resources. If that is meant, set allowEmpty";
        let sync = &format!("sync attempt to [{}]", revisions.join(" "));
        return Decision::Refuse(Reason::SyncSkipped { sync, why }.into(), None);
    }

    let approval = situation.approval();
    let mut operation = Box::new(full_sync(app, policy, revisions));
    operation.info.extend(approval.clone());
    let Some(last) =
        app.status.operation_state.as_ref().filter(|last| !is_cut_short && is_attempt(last, app, revisions))
    else {
        return Decision::Start(operation);
    };
    let is_newly_approved = approval.as_ref().is_some_and(|it| !last.operation.info.contains(it));
    let has_failed = last.phase != Phase::Succeeded && !operation::was_paused(last);
    if has_failed
        && !is_newly_approved
        && let Some(refusal) = situation.refusal_after(last)
    {
        return refusal;
    }
    if has_failed && !is_selective(last) {
        operation.info.extend(operation::skip_succeeded_hooks(last));
        return Decision::Start(operation);
    }

    // This revision has had its full sync, so only single objects are synced from here on.
    let resources = situation.due_objects(policy, last, approval.is_some());
    if resources.is_empty() {
        return Decision::Rest;
    }
    let heals = if is_newly_approved { 0 } else { recent_heals(last, now) };
    let due = end_of(last).after(retry::backoff(Duration::from_secs(2), 3, Duration::from_secs(300), heals));
    if heals > 0 && now < due {
        return Decision::Later(due);
    }
    if let Some(sync) = &mut operation.sync {
        sync.resources = resources;
        sync.auto_heal_attempts_count = heals.saturating_add(1);
    }
    Decision::Start(operation)
}

impl Situation<'_> {
    /// The `info` entry for the approval of the guard's hold, if it has one.
    fn approval(&self) -> Option<NamedValue> {
        let is_approved = self.hold?.is_approved(self.app);
        is_approved.then(|| NamedValue { name: APPROVAL.into(), value: Receipt::of(&self.app.metadata).approval })
    }

    /// A failed sync is not repeated, unless it may be tried afresh and the time for that has come.
    fn refusal_after(&self, failed: &OperationState) -> Option<Decision> {
        let again = may_try_afresh(failed, self.app).then(|| end_of(failed).after(AFRESH));
        if again.is_some_and(|again| self.now >= again) {
            return None;
        }
        let message = Reason::FailedLastSync { revisions: &self.revisions.join(" "), error: &failed.message }.into();
        Some(Decision::Refuse(message, again))
    }

    /// What self-heal puts back, and the prunes that the last sync put off and that may now go ahead.
    fn due_objects(&self, policy: &Automated, last: &OperationState, is_approved: bool) -> Vec<SelectedResource> {
        let spec = &self.app.spec;
        let options = Options(&spec.sync_policy.sync_options);
        let put_off = put_off_prunes(last);
        let was_put_off =
            |key: &Key| put_off.contains(key) || put_off.contains(&key.with_namespace(&spec.destination.namespace));
        let is_due = |entry: &Entry| match entry.role {
            Role::Extraneous if self.hold.is_some() => is_approved && entry.is_prunable(options),
            Role::Extraneous => (policy.self_heal || was_put_off(entry.key())) && entry.is_prunable(options),
            _ => policy.self_heal,
        };
        self.inventory.entries.iter().filter(|it| needs_sync(it, policy) && is_due(it)).map(selection).collect()
    }
}

fn needs_sync(entry: &Entry, policy: &Automated) -> bool {
    entry.is_out_of_sync() && (policy.prune || entry.role != Role::Extraneous)
}

/// The prunes that a sync left for later, because the guard held them or another app might want them.
fn put_off_prunes(sync: &OperationState) -> HashSet<Key> {
    let is_put_off = |message| matches!(Reason::parse(message), Some(Reason::HeldBack | Reason::Claimed { .. }));
    sync.results().iter().filter(|row| is_put_off(&row.message)).map(|row| row.key()).collect()
}

/// How many self-heals have followed one another without a calm between them.
fn recent_heals(last: &OperationState, now: Time) -> i64 {
    if now.since(end_of(last)) >= CALM {
        return 0;
    }
    last.operation.sync.as_ref().map_or(0, |sync| sync.auto_heal_attempts_count)
}

fn is_selective(sync: &OperationState) -> bool {
    sync.operation.sync.as_ref().is_some_and(SyncRequest::is_selective)
}

fn end_of(sync: &OperationState) -> Time {
    sync.finished_at.unwrap_or(sync.started_at)
}

/// Any finished operation counts as the one attempt at what it synced: manual and partial ones too.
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
    let mut created_hooks = rows().filter(|row| row.status == Some(ResultCode::Synced) && row.hook_type.is_some());
    last.operation.initiated_by.automated
        && app.spec.sync_policy.retry.is_none()
        && last.retry_count >= last.operation.retry.limit
        && rows().any(|row| row.status == Some(ResultCode::SyncFailed))
        && !created_hooks.any(|row| row.hook_phase.is_some_and(Phase::is_failure))
}

/// The automated sync of all of the app, at these revisions.
pub fn full_sync(app: &Application, policy: &Automated, revisions: &[String]) -> Operation {
    let Pinned { source, sources, revision, revisions } =
        Pinned::new(app.spec.all_sources(), revisions, app.spec.has_many_sources());
    let sync_options = app.spec.sync_policy.sync_options.clone();
    let request = SyncRequest { revision, revisions, source, sources, sync_options, ..Default::default() };
    Operation {
        sync: Some(SyncRequest { prune: policy.prune, ..request }),
        initiated_by: Initiator { automated: true, username: String::new() },
        retry: app.spec.sync_policy.retry.clone().unwrap_or(Retry { limit: DEFAULT_RETRIES, ..Retry::default() }),
        info: Vec::new(),
    }
}

fn selection(entry: &Entry) -> SelectedResource {
    let key = entry.key();
    let [group, kind, namespace, name] = [key.group(), key.kind(), key.namespace(), key.name()].map(Into::into);
    SelectedResource { group, kind, namespace, name }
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
        decide(&Situation { app, inventory, revisions: &[revision.into()], hold, must_sync: false, now })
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
        let row = json!({"group": "", "version": "v1", "kind": "ConfigMap", "namespace": "prod", "name": "b", "message": Reason::HeldBack.to_string()});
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
