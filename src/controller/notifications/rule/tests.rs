use proptest::prelude::*;
use serde_json::{Value, json};

use super::Event::{Degraded, Failed, NotRolledBack, PruneHeld, Recovered, RolledBack};
use super::*;
use crate::manifest::annotation::{PAUSE, ROLLBACK};
use crate::sync::sample;

/// A Synced and Healthy app, with each of `patches` merged in.
fn app(patches: &[Value]) -> Application {
    let mut all = json!({"status": {"sync": {"status": "Synced", "revision": "a"}, "health": {"status": "Healthy"}}});
    patches.iter().for_each(|patch| json_patch::merge(&mut all, patch));
    sample::app(all)
}

fn health(status: &str) -> Value {
    json!({"status": {"health": {"status": status}}})
}

fn compared(status: &str, revision: &str) -> Value {
    json!({"status": {"sync": {"status": status, "revision": revision}}})
}

fn state(patch: Value) -> Value {
    json!({"status": {"operationState": patch}})
}

/// A sync that began at `second`, of a revision that the app is OutOfSync with.
fn sync(phase: &str, revision: &str, second: i64) -> Value {
    let (at, operation) = (Time::from_unix(second), json!({"sync": {"revision": revision}}));
    let state = json!({"operation": operation, "phase": phase, "message": "boom", "startedAt": at, "finishedAt": at});
    let status = json!({"sync": {"status": "OutOfSync", "revision": revision}, "operationState": state});
    json!({"operation": (phase == "Running").then_some(operation), "status": status})
}

fn failed_hook(phase: &str) -> Value {
    let mut hook = json!({"group": "batch", "version": "v1", "kind": "Job", "namespace": "prod", "name": "check"});
    json_patch::merge(&mut hook, &json!({"hookType": phase, "hookPhase": "Failed"}));
    state(json!({"syncResult": {"revision": "a", "resources": [hook]}}))
}

fn condition(kind: &str, message: &str, second: i64) -> Value {
    let condition = json!({"type": kind, "message": message, "lastTransitionTime": Time::from_unix(second)});
    json!({"status": {"conditions": [condition]}})
}

fn holding(names: &[&str]) -> Application {
    let row = |name: &&str| json!({"kind": "Namespace", "name": name, "requiresPruning": true, "requiresDeletionConfirmation": true});
    let rows = json!({"status": {"resources": Vec::from_iter(names.iter().map(row))}});
    let policy = json!({"spec": {"syncPolicy": {"automated": {"prune": true}}}});
    app(&[policy, compared("OutOfSync", "a"), condition("PruneGuardWarning", "held", 0), rows])
}

/// Shows a new app in each state, 30 s apart, and checks the news of each.
#[track_caller]
fn expect(steps: &[(Application, &[Event])]) {
    let mut told = Told::default();
    for (step, (app, news)) in (0..).zip(steps) {
        assert_eq!(told.look(app, Time::from_unix(step * 30)), *news, "at step {step}");
    }
}

#[test]
fn a_failure_is_told_when_it_is_final_and_once_for_each_revision() {
    expect(&[
        (app(&[sync("Running", "a", 1)]), &[]),
        (app(&[sync("Failed", "a", 1)]), &[Failed]),
        (app(&[sync("Running", "a", 2)]), &[]),
        (app(&[sync("Error", "a", 2)]), &[]),
        (app(&[sync("Error", "b", 3)]), &[Failed]),
        (app(&[sync("Succeeded", "c", 4)]), &[Recovered]),
        (app(&[sync("Failed", "b", 5)]), &[Failed]),
    ]);
}

#[test]
fn a_dry_run_or_a_termination_neither_fails_nor_mends_but_a_timeout_fails() {
    let dry = state(json!({"operation": {"sync": {"dryRun": true}}}));
    let stopped = |cause: &str| state(json!({"message": format!("Operation terminated{cause}")}));
    expect(&[
        (app(&[sync("Failed", "a", 1), dry.clone()]), &[]),
        (app(&[sync("Failed", "a", 2), stopped(": a newer revision takes over")]), &[]),
        (app(&[sync("Failed", "c", 2), stopped(": the app was paused")]), &[]),
        (app(&[sync("Failed", "a", 3), stopped(", triggered by controller sync timeout")]), &[Failed]),
        (app(&[sync("Succeeded", "a", 4), dry]), &[]),
        (app(&[sync("Failed", "b", 5), stopped("")]), &[]),
    ]);
}

#[test]
fn a_revert_mends_a_failure_unless_a_hook_failed_after_the_apply() {
    let failed = |hook, now: Value| app(&[sync("Failed", "a", 1), failed_hook(hook), now]);
    expect(&[
        (failed("PreSync", compared("Synced", "a")), &[Failed]),
        (failed("PreSync", compared("Synced", "a")), &[]),
        (failed("PreSync", compared("Synced", "b")), &[Recovered]),
        (failed("PreSync", compared("OutOfSync", "c")), &[]),
    ]);
    expect(&[
        (failed("PostSync", compared("Synced", "a")), &[Failed]),
        (failed("PostSync", compared("Synced", "b")), &[]),
        (app(&[sync("Succeeded", "b", 2)]), &[Recovered]),
    ]);
}

#[test]
fn a_failure_that_leaves_the_app_well_has_no_recovery() {
    let unharmed = app(&[sync("Error", "typo", 1), compared("Synced", "a")]);
    expect(&[(unharmed.clone(), &[Failed]), (unharmed, &[])]);
}

#[test]
fn an_error_is_told_after_a_minute_however_its_words_change() {
    let error = |second| app(&[condition("ComparisonError", &format!("refused at {second}"), second)]);
    expect(&[(error(0), &[]), (error(30), &[]), (error(60), &[Failed]), (error(90), &[]), (app(&[]), &[Recovered])]);
    expect(&[(error(0), &[]), (app(&[]), &[]), (error(60), &[]), (error(60), &[])]);
    assert_eq!(Told::seeded(&error(0), Time::from_unix(10)).due(), Some(Time::from_unix(60)));
    assert_eq!(Told::seeded(&error(0), Time::from_unix(60)).due(), None);
}

#[test]
fn a_condition_that_repeats_a_failed_sync_is_not_told_again() {
    for echo in
        [condition("SyncError", "Failed last sync attempt to [a]: boom", 0), condition("ComparisonError", "boom", 0)]
    {
        let app = app(&[sync("Error", "a", 0), echo]);
        expect(&[(app.clone(), &[Failed]), (app.clone(), &[]), (app, &[])]);
    }
}

#[test]
fn flapping_health_is_told_once() {
    expect(&[
        (app(&[health("Degraded")]), &[Degraded]),
        (app(&[health("Progressing")]), &[]),
        (app(&[health("Degraded")]), &[]),
        (app(&[sync("Running", "a", 1)]), &[]),
        (app(&[health("Suspended")]), &[Recovered]),
        (app(&[health("Degraded")]), &[Degraded]),
    ]);
}

#[test]
fn an_app_that_is_being_deleted_neither_degrades_nor_recovers() {
    let deleted = json!({"metadata": {"deletionTimestamp": Time::from_unix(1)}});
    expect(&[
        (app(&[sync("Failed", "a", 1)]), &[Failed]),
        (app(&[health("Degraded"), deleted.clone()]), &[]),
        (app(&[deleted]), &[]),
    ]);
}

#[test]
fn a_deletion_that_awaits_approval_is_held_and_has_not_failed() {
    let finalizers = ["resources-finalizer.argocd.argoproj.io"];
    let deleted = json!({
        "metadata": {"deletionTimestamp": Time::from_unix(1), "finalizers": finalizers},
        "status": {"resources": [{"kind": "Namespace", "name": "a", "requiresDeletionConfirmation": true}]},
    });
    let app = app(&[deleted, condition("DeletionError", "waiting for approval to delete Namespace a", 0)]);
    expect(&[(app.clone(), &[PruneHeld]), (app.clone(), &[]), (app, &[])]);
}

#[test]
fn a_hold_is_told_again_only_if_it_grows() {
    expect(&[
        (holding(&["a"]), &[PruneHeld]),
        (holding(&["a", "b"]), &[PruneHeld]),
        (holding(&["b"]), &[]),
        (app(&[]), &[Recovered]),
    ]);
}

fn crashing() -> Application {
    app(&[health("Progressing"), condition("PodWarning", "it crashes", 0)])
}

#[test]
fn a_crash_loop_is_told_once_and_a_brief_warning_not_at_all() {
    expect(&[(crashing(), &[]), (app(&[]), &[]), (app(&[]), &[]), (app(&[]), &[]), (crashing(), &[])]);
    expect(&[
        (crashing(), &[]),
        (crashing(), &[Degraded]),
        (app(&[]), &[]),
        (crashing(), &[]),
        (app(&[]), &[]),
        (app(&[]), &[]),
        (app(&[]), &[Recovered]),
    ]);
    expect(&[(crashing(), &[]), (crashing(), &[Degraded]), (app(&[sync("Succeeded", "b", 50)]), &[Recovered])]);
    assert!(Told::seeded(&crashing(), Time::from_unix(0)).look(&crashing(), Time::from_unix(99)).is_empty());
}

#[test]
fn trouble_that_fell_due_while_skiff_was_down_waits_for_a_fresh_status() {
    let told = Told::seeded(&app(&[condition("ComparisonError", "no", 0)]), Time::from_unix(0));
    assert_eq!(told.resumed(Time::from_unix(1000)).due(), Some(Time::from_unix(1015)));
}

#[test]
fn a_declined_rollback_is_told_with_the_failure_or_else_by_itself() {
    let declined = || app(&[sync("Failed", "a", 1), condition("RollbackWarning", "Not rolled back: a Job ran", 0)]);
    expect(&[(declined(), &[Failed]), (declined(), &[])]);
    expect(&[(app(&[sync("Failed", "a", 1)]), &[Failed]), (declined(), &[NotRolledBack]), (declined(), &[])]);
}

fn annotated(key: &str, value: &Value) -> Value {
    json!({"metadata": {"annotations": {key: value.to_string()}}})
}

#[test]
fn an_automatic_rollback_is_told_once_and_one_by_hand_never() {
    let rolled = |automatic: bool, second| {
        app(&[annotated(ROLLBACK, &json!({"automatic": automatic, "at": Time::from_unix(second)}))])
    };
    expect(&[
        (rolled(false, 1), &[]),
        (rolled(true, 2), &[RolledBack]),
        (rolled(true, 2), &[]),
        (rolled(true, 3), &[RolledBack]),
    ]);
}

#[test]
fn health_is_no_news_until_a_pause_ends() {
    let pause = annotated(PAUSE, &json!({"until": Time::from_unix(60)}));
    let paused = || app(&[pause.clone(), health("Degraded"), condition("PodWarning", "it crashes", 0)]);
    expect(&[(paused(), &[]), (paused(), &[]), (paused(), &[Degraded])]);
    expect(&[
        (app(&[health("Degraded")]), &[Degraded]),
        (app(std::slice::from_ref(&pause)), &[]),
        (app(&[]), &[Recovered]),
    ]);
}

fn any_app() -> impl Strategy<Value = Application> {
    let word = |words: &'static [&'static str]| prop::sample::select(words);
    let phases = word(&["Running", "Succeeded", "Failed"]);
    let verdicts = (word(&["Synced", "OutOfSync"]), word(&["Healthy", "Progressing", "Degraded"]));
    let kinds = word(&["ComparisonError", "DryRunWarning"]);
    (phases, word(&["a", "b"]), 0..3_i64, verdicts, kinds).prop_map(|(phase, revision, second, verdicts, kind)| {
        let condition = condition(kind, "refused", 0);
        app(&[sync(phase, revision, second), compared(verdicts.0, revision), health(verdicts.1), condition])
    })
}

proptest! {
    #![proptest_config(crate::base::seeded())]
    #[test]
    fn nothing_is_repeated_and_only_trouble_is_recovered_from(apps in prop::collection::vec(any_app(), 1..12)) {
        let (mut told, now, mut has_trouble) = (Told::default(), Time::from_unix(100), false);
        for app in &apps {
            for event in told.look(app, now) {
                prop_assert!(has_trouble || event != Recovered);
                has_trouble = event != Recovered;
            }
            prop_assert!(told.look(app, now).is_empty());
            prop_assert!(Told::seeded(app, now).look(app, now).is_empty());
        }
    }
}
