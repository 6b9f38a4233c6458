//! A sync that fails or is stuck: it is retried, gives way to a newer commit, or runs out of time.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, hook};

use crate::support::{
    alone, assert_says, deploy_automated, held_pod, invalid_config_map, live_version, push, retries, scenario,
    settings, uid, wait_event, wait_message, wait_sync_of,
};

#[track_caller]
fn syncing_revision(app: &Scenario) -> Value {
    app.operation()["syncResult"]["revision"].clone()
}

#[test]
fn a_revision_is_given_up_at_the_limit_and_the_next_one_is_tried() {
    let app = scenario();
    let broken = app.commit(&[invalid_config_map("settings")]);
    app.create_automated(retries(2, "1s"));
    assert_eq!(app.finish_sync(), "Failed");
    wait_message(&app, "(retried 2 times).");
    assert_says(&app.wait_condition("SyncError"), &[&format!("Failed last sync attempt to [{broken}]")]);
    assert_eq!(wait_event(&app, &format!("Sync operation to {broken} failed"))["type"], "Warning");

    let given_up = app.operation();
    app.settle();
    assert_eq!(app.operation(), given_up, "self-heal does not try it again");

    let fixed = push(&app, &[settings("1")]);
    app.wait_deployed(&fixed);
    assert_eq!(app.condition("SyncError"), None);
    assert_eq!(app.history(), [fixed]);
}

#[test]
fn a_retry_runs_the_failed_hook_again() {
    let app = scenario();
    let revision = app.commit(&[held_pod("migrate").hook("PreSync"), settings("1")]);
    app.create_automated(retries(1, "1s"));
    app.wait_object("Pod", "migrate");
    let first_run = uid(&app, "Pod", "migrate");

    app.release_failing("migrate");
    app.release("migrate");
    app.wait_deployed(&revision);
    assert_ne!(uid(&app, "Pod", "migrate"), first_run);
    assert_eq!(app.operation()["retryCount"], 1);
    assert_eq!(app.history(), [revision]);
}

#[test]
fn an_automated_sync_retries_by_default_and_a_manual_one_does_not() {
    let app = scenario();
    app.commit(&[invalid_config_map("settings")]);
    app.create(json!({}));
    assert_eq!(app.sync(), "Failed");
    assert_eq!(app.operation()["retryCount"].as_i64().unwrap_or_default(), 0);

    push(&app, &[invalid_config_map("settings")]);
    app.edit(json!({"spec": {"syncPolicy": {"automated": {}}}}));
    wait_message(&app, "Retrying attempt #");
    let operation = app.operation();
    assert_eq!(operation["phase"], "Running");
    assert_eq!(operation["operation"]["retry"]["limit"], 5);
}

#[test]
fn a_wait_for_a_retry_gives_way_to_a_newer_commit() {
    let app = scenario();
    app.commit(&[invalid_config_map("settings")]);
    app.create_automated(retries(-1, "3m"));
    wait_message(&app, "Retrying attempt #1");

    let fixed = push(&app, &[settings("1")]);
    app.wait_deployed(&fixed);
    wait_event(&app, "Operation terminated: a newer revision takes over");
    assert_eq!(app.history(), [fixed]);
}

#[test]
fn a_wait_for_health_gives_way_only_to_a_commit_that_renders_differently() {
    let app = scenario();
    let stuck = app.commit(&[deployment("web").image("hold"), settings("1").wave(1)]);
    app.create_automated(json!({}));
    wait_message(&app, "waiting for healthy state of apps/Deployment/web");

    app.repo.write("README.md", "No manifest changes.\n").commit();
    app.refresh();
    app.refresh();
    assert_eq!(syncing_revision(&app), stuck);

    let fixed = push(&app, &[deployment("web"), settings("2").wave(1)]);
    app.wait_deployed(&fixed);
    assert_eq!(live_version(&app), "2");
    assert_eq!(app.history(), [fixed]);
}

#[test]
fn a_revert_replaces_the_waiting_sync_before_it_prunes() {
    let app = scenario();
    let good = [deployment("web"), config_map("precious").wave(1)];
    let first = deploy_automated(&app, &good);
    push(&app, &[deployment("web").image("hold")]);
    wait_message(&app, "waiting for healthy state of apps/Deployment/web");

    let reverted = push(&app, &good);
    app.wait_deployed(&reverted);
    assert!(app.deleted().is_empty());
    assert_eq!(app.history(), [first, reverted]);
}

#[test]
fn a_running_hook_may_finish_before_a_newer_commit_takes_over() {
    let app = scenario();
    let first = app.commit(&[held_pod("migrate").hook("PreSync"), config_map("outdated")]);
    app.create_automated(json!({}));
    wait_message(&app, "waiting for completion of hook /Pod/migrate");

    let second = push(&app, &[settings("2")]);
    app.refresh();
    assert_eq!(syncing_revision(&app), first);
    assert!(app.deleted().is_empty());

    app.release("migrate");
    app.wait_deployed(&second);
    assert_eq!(app.written(), ["migrate", "settings"]);
    assert_eq!(app.history(), [second]);
}

#[test]
fn a_hook_that_cannot_pull_its_image_does_not_hold_up_the_fix() {
    let app = scenario();
    let with_image = |image: &str| [hook("migrate", "PreSync").image(image), settings("1")];
    app.commit(&with_image("unpullable"));
    app.create_automated(json!({}));
    wait_message(&app, "waiting for completion of hook batch/Job/migrate");

    let fixed = push(&app, &with_image("ok"));
    assert_eq!(wait_sync_of(&app, &fixed), "Succeeded");
    assert_eq!(app.result("Job", "migrate")["images"], json!(["ok"]));
    assert_eq!(app.history(), [fixed]);
}

#[test]
fn the_sync_timeout_ends_a_stuck_hook_and_endless_retries() {
    const TIMED_OUT: &str = "Operation terminated, triggered by controller sync timeout";
    let stuck = alone();
    let failing = stuck.sibling();
    stuck.controller.restart_with(&["--sync-timeout=5s"]);
    stuck.commit(&[held_pod("migrate").hook("PreSync"), settings("1")]);
    failing.commit(&[invalid_config_map("settings")]);
    stuck.create_automated(json!({}));
    failing.create_automated(retries(-1, "1s"));

    for app in [&stuck, &failing] {
        assert_eq!(app.finish_sync(), "Failed");
        assert_eq!(app.operation()["message"], TIMED_OUT);
    }
    stuck.wait_gone("Pod", "migrate");
    assert!(!stuck.exists("ConfigMap", "settings"));
}
