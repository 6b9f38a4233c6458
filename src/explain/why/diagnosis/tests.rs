//! Diagnoses of made-up facts.

use serde_json::{Value, json};

use super::{diagnose, needs_preview};
use crate::api::Application;
use crate::base::Time;
use crate::explain::evidence::Event;
use crate::explain::preview::{Change, FieldDiff, ObjectDiff, Preview};
use crate::explain::report::{ObjectRef, Summary};
use crate::explain::why::facts::{Closed, Facts, Suspect, Unready};
use crate::explain::why::{Cause, Leader, Verb, Why};
use crate::manifest::Key;
use crate::sync::sample;

const NOW: &str = "2026-03-02T12:00:00Z";
const EARLIER: &str = "2026-03-02T11:50:00Z";

fn facts(suspects: Vec<Suspect>) -> Facts {
    Facts { now: NOW.parse().unwrap(), control_namespace: "argocd".into(), suspects, ..Facts::default() }
}

/// An app that is Synced and Healthy at what it last deployed, after a merge patch.
fn app(patch: Value) -> Application {
    let deployed = json!({"id": 0, "deployedAt": EARLIER, "revision": "v1", "source": {"repoURL": "file:///r"}});
    let mut base = json!({"status": {
        "sync": {"status": "Synced", "revision": "v1"}, "health": {"status": "Healthy"}, "history": [deployed],
    }});
    json_patch::merge(&mut base, &patch);
    sample::app(base)
}

fn row(patch: Value) -> Value {
    let mut row = json!({"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "prod", "name": "web"});
    json_patch::merge(&mut row, &patch);
    row
}

fn object(group: &str, kind: &str, name: &str) -> ObjectRef {
    (&Key::new(group, kind, "prod", name)).into()
}

fn web(live: Value) -> Suspect {
    Suspect { object: object("apps", "Deployment", "web"), live, ..Suspect::default() }
}

fn with_pod(status: Value) -> Suspect {
    let container = json!({"name": "main", "image": "nginx:9", "resources": {"limits": {"memory": "64Mi"}}});
    let pod = json!({"metadata": {"namespace": "prod", "name": "web-1"}, "spec": {"containers": [container]}, "status": status});
    Suspect { pod: Some(pod), ..web(json!({})) }
}

fn with_container(mut container: Value) -> Suspect {
    container["name"] = "main".into();
    with_pod(json!({"phase": "Pending", "containerStatuses": [container]}))
}

fn warning(kind: &str, reason: &str, message: &str) -> Vec<Event> {
    vec![Event {
        object: object("", kind, "x"),
        warning: true,
        reason: reason.into(),
        message: message.into(),
        ..Event::default()
    }]
}

fn of_workload(suspect: Suspect) -> Why {
    let progressing = json!({"status": "Progressing"});
    let app = app(json!({"status": {"health": progressing, "resources": [row(json!({"health": progressing}))]}}));
    diagnose(&app, &facts(vec![suspect]), None)
}

fn out_of_sync(policy: Value, revision: &str, patch: Value) -> Application {
    let mut row = row(patch);
    row["status"] = "OutOfSync".into();
    let status = json!({"sync": {"status": "OutOfSync", "revision": revision}, "resources": [row]});
    app(json!({"spec": {"syncPolicy": {"automated": policy}}, "status": status}))
}

#[track_caller]
fn assert_is(why: &Why, cause: Cause, part: &str) {
    assert!(why.cause == cause && why.summary.contains(part), "not {cause:?} with {part:?}: {why:#?}");
}

#[test]
fn a_healthy_app_keeps_its_warnings_and_what_was_not_read_as_evidence() {
    let app = app(json!({"status": {"conditions": [{"type": "ConfigurationWarning", "message": "odd"}]}}));
    let why = diagnose(&app, &Facts { unread: vec!["forbidden".into()], ..facts(vec![]) }, None);
    assert_eq!((why.cause, why.summary.as_str()), (Cause::Healthy, "web is Synced at v1 and Healthy."));
    let evidence = json!(why.evidence).to_string();
    assert!(evidence.contains("ConfigurationWarning: odd") && evidence.contains("forbidden"), "{evidence}");
}

#[test]
fn a_containers_state_names_the_cause() {
    let waiting = |reason: &str, message: &str| json!({"state": {"waiting": {"reason": reason, "message": message}}});
    let ended = |reason: &str, code: i32| json!({"state": {"running": {}}, "lastState": {"terminated": {"reason": reason, "exitCode": code}}});
    let config = "CreateContainerConfigError";
    for (container, cause, part) in [
        (waiting("ErrImagePull", ""), Cause::ImagePull, "Deployment prod/web cannot start: the image nginx:9"),
        (waiting(config, "secret \"db\" not found"), Cause::MissingConfig, "the Secret db does not exist"),
        (waiting(config, "couldn't find key url in ConfigMap prod/db"), Cause::MissingConfig, "prod/db has no key url"),
        (waiting(config, "runAsNonRoot"), Cause::CannotStart, "container main: runAsNonRoot"),
        (waiting("ContainerCreating", ""), Cause::Progressing, "is Progressing"),
        (ended("Error", 3), Cause::CrashLoop, "exits with code 3"),
        (ended("OOMKilled", 137), Cause::OutOfMemory, "its limit of 64Mi"),
        (json!({"state": {"running": {"startedAt": NOW}}}), Cause::Progressing, "is Progressing"),
        (json!({"state": {"running": {"startedAt": EARLIER}}}), Cause::NotReady, "readiness probe"),
    ] {
        assert_is(&of_workload(with_container(container)), cause, part);
    }
}

#[test]
fn a_crash_shows_the_log_as_evidence_only_and_the_command_for_the_rest() {
    let crashed = with_container(json!({"state": {"running": {}}, "lastState": {"terminated": {"exitCode": 1}}}));
    let why = of_workload(Suspect { log: vec!["no database".into()], ..crashed });
    assert!(why.evidence.iter().any(|it| it.lines == ["no database"]) && !why.summary.contains("database"));
    assert_eq!(why.next[0].command.as_deref(), Some("kubectl -n prod logs web-1 -c main --previous"));
}

#[test]
fn events_tell_what_no_state_does() {
    let mount =
        warning("Pod", "FailedMount", "MountVolume.SetUp failed for volume \"v\" : configmap \"site\" not found");
    let pending = Suspect { events: mount, ..with_pod(json!({"phase": "Pending"})) };
    assert_is(&of_workload(pending), Cause::MissingConfig, "the ConfigMap site does not exist");

    let refused = |message| Suspect { events: warning("Job", "FailedCreate", message), ..web(json!({})) };
    assert_is(
        &of_workload(refused("pods \"a\" is forbidden: exceeded quota: q")),
        Cause::QuotaExceeded,
        "pods: exceeded quota",
    );
    assert_is(&of_workload(refused("violates PodSecurity")), Cause::PodsRefused, "PodSecurity");
}

#[test]
fn an_unbound_claim_is_the_root_of_an_unschedulable_pod() {
    let refusal = json!({"type": "PodScheduled", "reason": "Unschedulable", "message": "0/1 nodes. preemption: no"});
    let pod = || with_pod(json!({"phase": "Pending", "conditions": [refusal]}));
    assert_is(&of_workload(pod()), Cause::Unschedulable, "no node can take its pod: 0/1 nodes.");
    let claim = Suspect {
        object: object("", "PersistentVolumeClaim", "data"),
        live: json!({"status": {"phase": "Pending"}}),
        events: warning("PersistentVolumeClaim", "ProvisioningFailed", "no class fast"),
        ..Suspect::default()
    };
    assert_is(
        &of_workload(Suspect { claims: vec![claim], ..pod() }),
        Cause::VolumePending,
        "prod/data gets no volume: no class",
    );
}

#[test]
fn a_finalizer_is_a_fault_only_after_a_while_and_the_deepest_is_named() {
    let leaving =
        |since: &str, finalizer: &str| json!({"metadata": {"deletionTimestamp": since, "finalizers": [finalizer]}});
    let app = app(
        json!({"metadata": {"deletionTimestamp": EARLIER, "finalizers": ["resources-finalizer.argocd.argoproj.io"]}}),
    );
    let why = |suspect| diagnose(&app, &facts(vec![suspect]), None);
    assert_is(&why(web(leaving(NOW, "example.com/pin"))), Cause::Deleting, "example.com/pin");
    let dependent = Some((object("", "Pod", "web-1"), leaving(EARLIER, "example.com/pin")));
    let owner = Suspect { dependent, ..web(leaving(EARLIER, "foregroundDeletion")) };
    assert_is(&why(owner), Cause::Finalizer, "Pod prod/web-1 cannot be deleted");
}

#[test]
fn a_retry_wait_names_what_failed_and_when_it_goes_on() {
    let result = row(json!({"status": "SyncFailed", "message": "Deployment prod/web: field is immutable"}));
    let state = json!({
        "operation": {"retry": {"limit": 5}}, "phase": "Running", "startedAt": EARLIER, "finishedAt": NOW, "retryCount": 2,
        "syncResult": {"revision": "v1", "resources": [result]},
    });
    let why = diagnose(&app(json!({"operation": {}, "status": {"operationState": state}})), &facts(vec![]), None);
    assert_is(
        &why,
        Cause::ObjectRefused,
        "refuses Deployment prod/web: field is immutable; retry 2 of 5 is due in 10 s",
    );
}

#[test]
fn a_failure_that_the_app_has_got_past_is_no_cause() {
    let state = json!({"operation": {}, "phase": "Failed", "message": "boom", "startedAt": EARLIER});
    let why = |sync| {
        diagnose(&app(json!({"status": {"operationState": state, "sync": {"status": sync}}})), &facts(vec![]), None)
    };
    assert_is(&why("Synced"), Cause::Healthy, "");
    assert_is(&why("OutOfSync"), Cause::SyncFailed, "boom");
}

#[test]
fn the_policy_and_the_revision_tell_why_a_difference_stays() {
    let (off, on, heals) = (Value::Null, json!({}), json!({"selfHeal": true}));
    for (policy, revision, row, cause, part) in [
        (&off, "v2", json!({}), Cause::ManualSyncNeeded, "Git at v2 has changes for Deployment prod/web"),
        (&on, "v2", json!({}), Cause::Syncing, "about to begin"),
        (&on, "v2", json!({"requiresPruning": true}), Cause::Leftovers, "the sync policy does not prune"),
        (&on, "v1", json!({"health": {"status": "Missing"}}), Cause::Drift, "Something deleted Deployment prod/web"),
        (&heals, "v1", json!({}), Cause::Syncing, "self-heal will undo"),
    ] {
        assert_is(&diagnose(&out_of_sync(policy.clone(), revision, row), &facts(vec![]), None), cause, part);
    }
}

#[test]
fn a_drift_is_traced_to_its_field_even_after_a_commit_that_changed_nothing() {
    let field = FieldDiff {
        pointer: "/spec/replicas".into(),
        live: 5.into(),
        desired: 1.into(),
        manager: Some("kubectl".into()),
    };
    let object = object("apps", "Deployment", "web");
    let diff = ObjectDiff { object, change: Change::Update, fields: vec![field], patch: String::new(), note: None };
    let preview = Preview { diffs: vec![diff], ..Preview::default() };
    for revision in ["v1", "v2"] {
        let app = out_of_sync(Value::Null, revision, json!({}));
        assert!(needs_preview(&app));
        let why = diagnose(&app, &facts(vec![]), Some(&preview));
        assert_is(&why, Cause::Drift, "prod/web has drifted: kubectl changed /spec/replicas");
        assert_eq!(why.evidence[0].lines, ["/spec/replicas is 5 (set by kubectl), and in Git 1"]);
    }
    assert!(!needs_preview(&app(json!({}))) && !needs_preview(&out_of_sync(json!({}), "v2", json!({}))));
}

#[test]
fn a_closed_window_says_when_it_opens() {
    let closed =
        Closed { opens_at: "2026-03-02T15:00:00Z".parse::<Time>().ok(), admits_manual: true, problems: vec![] };
    let why =
        diagnose(&out_of_sync(json!({}), "v2", json!({})), &Facts { closed: Some(closed), ..facts(vec![]) }, None);
    assert_is(&why, Cause::WindowClosed, "may sync again in 3 h");
    assert_eq!(why.next[0].command.as_deref(), Some("skiff sync web -n argocd"));
}

#[test]
fn an_app_that_was_never_compared_is_judged_by_the_lease_and_its_age() {
    for (leader, created, cause) in [
        (Leader::Never, NOW, Cause::ControllerDown),
        (Leader::Gone(None), NOW, Cause::ControllerDown),
        (Leader::Alive, NOW, Cause::NotCompared),
        (Leader::Alive, EARLIER, Cause::Unmanaged),
    ] {
        let app = sample::app(json!({"metadata": {"creationTimestamp": created}}));
        assert_is(&diagnose(&app, &Facts { leader, ..facts(vec![]) }, None), cause, "web");
    }
}

#[test]
fn a_dependency_on_its_way_is_no_fault() {
    for (state, is_fault) in [("is syncing", false), ("is Synced and Degraded", true), ("does not exist", true)] {
        let mut app = out_of_sync(json!({}), "v2", json!({}));
        let message = format!("The automated sync waits (skiff/depends-on) for db, which {state}");
        app.status.conditions =
            serde_json::from_value(json!([{"type": "DependencyWarning", "message": message}])).unwrap();
        let why = diagnose(&app, &facts(vec![]), None);
        assert!(why.cause.is_fault() == is_fault && why.summary.contains("db, which"), "{why:#?}");
    }
}

#[test]
fn a_broken_child_in_another_namespace_is_named_in_full() {
    let error = json!([{"type": "ComparisonError", "message": "no such path"}]);
    let child = app(json!({"metadata": {"name": "db", "namespace": "team"}, "status": {"conditions": error}}));
    let why = diagnose(&app(json!({})), &Facts { children: vec![Summary::of(&child)], ..facts(vec![]) }, None);
    assert_is(&why, Cause::ChildUnhealthy, "db is broken: no such path");
    assert_eq!(why.next[0].command.as_deref(), Some("skiff why team/db -n argocd"));
}

#[test]
fn an_error_of_the_comparison_is_told_by_its_text() {
    for (message, cause, part) in [
        (
            "Failed to load live state: cannot reach the API server at https://nas: refused",
            Cause::ClusterUnreachable,
            "nas",
        ),
        ("Failed to load live state: widgets is forbidden", Cause::ComparisonError, "cluster: widgets is forbidden"),
        ("Failed to load target state: helm failed\nline 2", Cause::SourceError, "helm failed."),
    ] {
        let app = app(json!({"status": {"conditions": [{"type": "ComparisonError", "message": message}]}}));
        assert_is(&diagnose(&app, &facts(vec![]), None), cause, part);
    }
}

#[test]
fn a_false_ready_condition_is_the_cause_only_if_nothing_else_is() {
    let object = object("example.com", "Widget", "gear");
    let unready = vec![Unready { object, reason: "NoOil".into(), message: "it squeaks".into() }];
    let facts = Facts { unready, ..facts(vec![]) };
    let statement = "Widget prod/gear is not ready: NoOil: it squeaks";
    assert_is(&diagnose(&app(json!({})), &facts, None), Cause::ObjectNotReady, statement);

    let why = diagnose(&out_of_sync(json!({}), "v2", json!({})), &facts, None);
    assert_is(&why, Cause::Syncing, "about to begin");
    assert!(why.evidence.iter().any(|it| it.lines == [statement]), "{why:#?}");
}

/// The answer for a sync that failed on one object, which is `web` after a merge patch.
fn of_refusal(patch: Value, message: &str) -> Why {
    let mut result = row(patch);
    json_patch::merge(&mut result, &json!({"status": "SyncFailed", "message": message}));
    let state = json!({
        "operation": {}, "phase": "Failed", "startedAt": EARLIER, "syncResult": {"revision": "v1", "resources": [result]},
    });
    diagnose(&app(json!({"status": {"operationState": state, "sync": {"status": "OutOfSync"}}})), &facts(vec![]), None)
}

#[test]
fn a_changed_claim_template_has_a_remedy_that_keeps_the_data() {
    let message = "spec: Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden";
    let why = of_refusal(json!({"kind": "StatefulSet"}), message);
    assert_is(&why, Cause::ObjectRefused, "StatefulSet prod/web: its volumeClaimTemplates");
    assert!(why.next[0].text.contains("Force=true"));
    assert_eq!(why.next[1].command.as_deref(), Some("kubectl -n prod delete statefulset/web --cascade=orphan"));
}

#[test]
fn an_api_version_that_is_gone_is_answered_with_the_one_that_is_served() {
    let message = "the cluster serves the kind Widget in a.io/v2, and not in a.io/v1. Change its apiVersion";
    let why = of_refusal(json!({"group": "a.io", "kind": "Widget"}), message);
    assert_is(&why, Cause::UnknownKind, "serves Widget in a.io/v2, and not in a.io/v1.");
    assert!(why.next[0].text.contains("apiVersion to a.io/v2") && why.next[1].text.contains("newer chart"));
}

#[test]
fn a_stored_version_is_forgotten_only_after_its_objects_are_rewritten() {
    let crd = json!({"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition", "name": "widgets.a.io"});
    let why = of_refusal(crd, r#"status.storedVersions[1]: Invalid value: "v1beta1": must appear in spec.versions"#);
    assert_is(&why, Cause::ObjectRefused, "it drops v1beta1");
    let commands: Vec<&str> = why.next.iter().filter_map(|it| it.command.as_deref()).collect();
    assert_eq!(commands[0], "kubectl get widgets.a.io --all-namespaces -o json | kubectl replace -f -");
    assert!(commands[1].starts_with("kubectl patch crd widgets.a.io") && commands[1].contains("/storedVersions/1"));
}

#[test]
fn a_wait_for_a_crd_names_the_kind() {
    for (object, kind) in [("a.io/Widget/gear and 2 more resources", "Widget in a.io,"), ("/Secrte/db", "of Secrte,")] {
        let message = format!("waiting for the CRD of {object}");
        let state = json!({"operation": {}, "phase": "Running", "message": message, "startedAt": EARLIER});
        let why = diagnose(&app(json!({"operation": {}, "status": {"operationState": state}})), &facts(vec![]), None);
        assert_is(&why, Cause::UnknownKind, kind);
    }
}

fn verbs(why: &Why) -> Vec<Verb> {
    why.next.iter().filter_map(|step| Some(step.action.as_ref()?.verb)).collect()
}

#[test]
fn a_crash_is_offered_its_logs_and_a_rollback_if_there_is_a_release_to_go_back_to() {
    let advised = |revisions: &[&str]| {
        let release = |(id, revision): (usize, &&str)| json!({"id": id, "deployedAt": EARLIER, "revision": revision});
        let (sick, history) =
            (json!({"status": "Progressing"}), Vec::from_iter(revisions.iter().enumerate().map(release)));
        let app =
            app(json!({"status": {"health": sick, "resources": [row(json!({"health": sick}))], "history": history}}));
        let crashing = with_container(json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}}}));
        verbs(&diagnose(&app, &facts(vec![crashing]), None))
    };
    assert_eq!(advised(&["v0", "v1"]), [Verb::Logs, Verb::Journal, Verb::Rollback]);
    assert_eq!(advised(&["v1", "v1"]), [Verb::Logs, Verb::Journal]);
}

#[test]
fn an_app_that_is_well_by_itself_tells_of_its_sets_trouble() {
    use crate::explain::sets::sample::{broken, holding};
    let of = |set| diagnose(&app(json!({})), &Facts { set: Some(set), ..facts(vec![]) }, None);
    assert_eq!((of(broken()).cause, verbs(&of(broken()))), (Cause::SetBroken, vec![Verb::Why]));
    assert_eq!((of(holding()).cause, verbs(&of(holding()))), (Cause::PruneHeld, vec![Verb::Approve]));
}

#[test]
fn a_pause_or_a_rollback_explains_a_difference_and_does_not_hide_a_crash() {
    use crate::manifest::annotation::{PAUSE, ROLLBACK};
    let holds = [
        (PAUSE, r#"{"reason": "disk swap"}"#, Cause::Paused, "disk swap"),
        (ROLLBACK, r#"{"to": 0}"#, Cause::RolledBack, "deployment 0 at v1"),
    ];
    for (name, value, cause, words) in holds {
        let sick = json!({"status": "Progressing"});
        let rows = [row(json!({"status": "OutOfSync", "health": sick}))];
        let status = json!({"sync": {"status": "OutOfSync", "revision": "v2"}, "health": sick, "resources": rows});
        let app = app(json!({"metadata": {"annotations": {name: value}}, "status": status}));
        let why = diagnose(&app, &facts(vec![]), None);
        assert!(why.cause == cause && why.summary.contains(words) && verbs(&why).contains(&Verb::Resume), "{why:?}");

        let crashing = with_container(json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}}}));
        let why = diagnose(&app, &facts(vec![crashing]), None);
        assert!(why.cause == Cause::CrashLoop && why.evidence.iter().any(|it| it.text.contains(words)), "{why:?}");
    }
}
