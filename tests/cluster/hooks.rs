//! The hooks of a sync: when they run, what their outcome decides, and when they are deleted.

use jiff::Timestamp;
use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, hook, pod};

use crate::support::{
    delete_with_cascade, deploy, held_pod, invalid_config_map, nameless, scenario, settings, start_by_hand, uid,
    wait_app_gone, wait_message,
};

#[test]
fn each_phase_waits_for_the_one_before() {
    let app = scenario();
    let manifests = [
        config_map("announce").hook("PostSync").wave(-5),
        held_pod("web"),
        config_map("alongside").hook("Sync"),
        hook("migrate", "PreSync").image("hold").wave(5),
        config_map("alert").hook("SyncFail"),
        config_map("skipped").hook("Skip"),
    ];
    let revision = start_by_hand(&app, &manifests);
    wait_message(&app, "waiting for completion of hook batch/Job/migrate");
    assert_eq!(app.written(), ["migrate"]);

    app.release("migrate");
    wait_message(&app, "waiting for healthy state of /Pod/web");
    assert!(!app.exists("ConfigMap", "announce"));

    app.release("web");
    app.wait_deployed(&revision);
    assert_eq!(app.written(), ["migrate", "alongside", "web", "announce"]);
    assert_eq!(app.result("Job", "migrate")["hookType"], "PreSync");
    assert_eq!(app.result("Job", "migrate")["hookPhase"], "Succeeded");
    assert_eq!(app.get("Job", "migrate")["metadata"]["finalizers"], Value::Null);
}

#[test]
fn a_failed_pre_sync_hook_lets_only_the_sync_fail_hooks_run() {
    let app = scenario();
    let first = start_by_hand(&app, &[config_map("old")]);
    app.wait_deployed(&first);

    app.commit(&[
        pod("check").image("fail").hook("PreSync"),
        config_map("new"),
        config_map("announce").hook("PostSync"),
        held_pod("alert").hook("SyncFail"),
    ]);
    app.start_sync(json!({"prune": true}));
    wait_message(&app, "waiting for completion of hook /Pod/alert");
    app.release("alert");
    assert_eq!(app.finish_sync(), "Failed");

    wait_message(&app, "Pod check failed");
    assert_eq!(app.result("Pod", "check")["hookPhase"], "Failed");
    assert_eq!(app.written(), ["old", "check", "alert"]);
    assert!(app.deleted().is_empty());
    assert_eq!(app.history(), [first]);
}

#[test]
fn only_the_default_policy_replaces_a_hook_on_the_next_sync() {
    let app = scenario();
    let manifests = [
        config_map("replaced").hook("PreSync"),
        config_map("reused").hook("PreSync").delete_policy("HookFailed"),
        config_map("settings"),
    ];
    start_by_hand(&app, &manifests);
    assert_eq!(app.finish_sync(), "Succeeded");
    let (replaced, reused) = (uid(&app, "ConfigMap", "replaced"), uid(&app, "ConfigMap", "reused"));

    assert_eq!(app.sync(), "Succeeded");
    assert_ne!(uid(&app, "ConfigMap", "replaced"), replaced);
    assert_eq!(uid(&app, "ConfigMap", "reused"), reused);
}

#[test]
fn delete_policies_follow_the_outcome_of_the_whole_sync() {
    let app = scenario();
    let with = |last: Value| {
        [
            config_map("on-success").hook("PreSync").delete_policy("HookSucceeded"),
            config_map("on-failure").hook("PreSync").delete_policy("HookFailed"),
            last,
        ]
    };
    start_by_hand(&app, &with(invalid_config_map("bad")));
    assert_eq!(app.finish_sync(), "Failed");
    app.wait_gone("ConfigMap", "on-failure");
    assert!(app.exists("ConfigMap", "on-success"));

    app.commit(&with(held_pod("smoke").hook("PostSync")));
    app.start_sync(json!({}));
    wait_message(&app, "waiting for completion of hook /Pod/smoke");
    assert_eq!(app.deleted(), ["on-failure"], "a later hook may still need the one that has succeeded");

    app.release("smoke");
    assert_eq!(app.finish_sync(), "Succeeded");
    app.wait_gone("ConfigMap", "on-success");
    assert!(app.exists("ConfigMap", "on-failure"));
}

#[test]
fn helm_annotations_set_phase_order_and_deletion() {
    let app = scenario();
    let helm_hook = |name: &str, events: &str| config_map(name).annotate("helm.sh/hook", events);
    let manifests = [
        helm_hook("a-heavy", "pre-install,pre-upgrade").annotate("helm.sh/hook-weight", "5"),
        helm_hook("b-light", "pre-install").annotate("helm.sh/hook-weight", "-5"),
        helm_hook("tidy", "post-install").annotate("helm.sh/hook-delete-policy", "hook-succeeded"),
        helm_hook("overruled", "pre-install").hook("PostSync").wave(1),
        helm_hook("chart-test", "test"),
        config_map("settings"),
    ];
    let revision = start_by_hand(&app, &manifests);
    app.wait_deployed(&revision);

    assert_eq!(app.written(), ["b-light", "a-heavy", "settings", "tidy", "overruled"]);
    app.wait_gone("ConfigMap", "tidy");
    assert_eq!(app.deleted(), ["tidy"]);
}

#[test]
fn a_nameless_hook_is_named_after_its_sync_and_never_pruned() {
    let app = scenario();
    let first = start_by_hand(&app, &[nameless(config_map("note")).hook("PreSync"), config_map("settings")]);
    app.wait_deployed(&first);
    let started: Timestamp = app.operation()["startedAt"].as_str().unwrap().parse().unwrap();
    let name = format!("note-{}-presync-{}", &first[..7], started.as_second());
    assert_eq!(app.written(), [name.as_str(), "settings"]);

    let second = app.commit(&[config_map("settings")]);
    assert_eq!(app.sync_with(json!({"prune": true})), "Succeeded");
    app.wait_deployed(&second);
    assert!(app.deleted().is_empty());
    assert_eq!(app.resource("ConfigMap", &name)["hook"], true);
}

#[test]
fn a_job_that_its_ttl_deletes_at_once_still_gives_its_verdict() {
    let app = scenario();
    let with_image = |image: &str| {
        [hook("migrate", "PreSync").image(image).spec(json!({"ttlSecondsAfterFinished": 0})), config_map("settings")]
    };
    start_by_hand(&app, &with_image("fail"));
    assert_eq!(app.finish_sync(), "Failed");
    wait_message(&app, "Job migrate failed");
    app.wait_gone("Job", "migrate");
    assert!(!app.exists("ConfigMap", "settings"));

    app.commit(&with_image("ok"));
    assert_eq!(app.sync(), "Succeeded");
    assert_eq!(app.result("Job", "migrate")["hookPhase"], "Succeeded");
    app.wait_gone("Job", "migrate");
}

#[test]
fn terminating_a_sync_deletes_its_running_hook_and_starts_nothing_more() {
    let app = scenario();
    app.commit(&[
        config_map("finished").hook("PreSync").wave(-1),
        held_pod("migrate").hook("PreSync"),
        config_map("settings"),
        config_map("alert").hook("SyncFail"),
    ]);
    app.create(json!({"syncPolicy": {"retry": {"limit": 3}}}));
    app.start_sync(json!({}));
    wait_message(&app, "waiting for completion of hook /Pod/migrate");

    app.terminate_sync();
    assert_eq!(app.finish_sync(), "Failed");
    assert_eq!(app.operation()["message"], "Operation terminated");
    assert_eq!(app.result("Pod", "migrate")["message"], "Terminated");
    assert_eq!(app.result("ConfigMap", "finished")["hookPhase"], "Succeeded");
    app.wait_gone("Pod", "migrate");
    assert_eq!(app.written(), ["finished", "migrate"]);
    assert_eq!(app.deleted(), ["migrate"]);
}

#[test]
fn a_hook_runs_in_each_of_its_phases_but_not_under_the_apply_strategy() {
    let app = scenario();
    app.commit(&[config_map("twice").hook("PreSync,PostSync"), config_map("settings")]);
    app.create(json!({}));
    assert_eq!(app.sync_with(json!({"syncStrategy": {"apply": {}}})), "Succeeded");
    assert_eq!(app.written(), ["settings"]);

    assert_eq!(app.sync(), "Succeeded");
    let phases: Vec<Value> = app.results().iter().map(|row| row["syncPhase"].clone()).collect();
    assert_eq!(phases, ["PreSync", "Sync", "PostSync"]);
    assert_eq!(app.deleted(), ["twice"], "the second run replaces the first");
}

#[test]
fn a_hook_of_an_earlier_sync_runs_again_if_it_failed_or_has_changed_whatever_its_policy() {
    let s = scenario();
    let check = |image, tries: u32| hook("check", "PreSync").image(image).spec(json!({"backoffLimit": tries}));
    let last = std::cell::RefCell::new(String::new());
    let runs_anew = |manifest: Value, policy, phase| {
        s.commit(&[manifest.delete_policy(policy), settings("1")]);
        assert_eq!(s.sync(), phase);
        let job = uid(&s, "Job", "check");
        last.replace(job.clone()) != job
    };
    s.create(json!({}));
    assert!(runs_anew(check("fail", 0), "HookSucceeded", "Failed"));
    assert!(runs_anew(check("fail", 0), "HookSucceeded", "Failed"));
    assert!(runs_anew(check("ok", 0), "HookFailed", "Succeeded"));
    assert!(!runs_anew(check("ok", 0), "HookFailed", "Succeeded"));
    assert!(runs_anew(check("ok", 1), "HookFailed", "Succeeded"));
}

#[test]
fn helms_upgrade_hooks_do_not_run_in_a_first_install() {
    let s = scenario();
    let helm = |name, event| config_map(name).annotate("helm.sh/hook", event);
    deploy(&s, &[helm("before", "pre-upgrade"), settings("1"), helm("after", "post-upgrade")], json!({}));
    assert_eq!(s.written(), ["settings"]);
    assert_eq!(s.sync(), "Succeeded");
    assert!(s.exists("ConfigMap", "before") && s.exists("ConfigMap", "after"));
}

#[test]
fn delete_hooks_run_after_their_folder_has_left_git() {
    let s = scenario();
    deploy(&s, &[settings("1"), hook("tidy", "PreDelete")], json!({}));
    s.repo.remove("app").write("README.md", "moved").commit();
    s.refresh();
    s.wait_condition("ComparisonError");
    delete_with_cascade(&s);
    wait_app_gone(&s);
    assert_eq!(s.written(), ["settings", "tidy"]);
}
