//! A controller that stops at any point goes on from what the cluster holds.

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, deployment, hook, secret};

use crate::support::{
    alone, delete_with_cascade, deploy_automated, drift, held_pod, invalid_config_map, live_version, nameless, pin,
    retries, settings, start_by_hand, unpin, wait_app_gone, wait_healed, wait_message, wait_terminating,
};

#[test]
fn a_hook_that_ends_while_the_controller_is_down_counts_and_is_not_run_again() {
    let app = alone();
    let migrate = nameless(hook("migrate", "PreSync")).image("hold").spec(json!({"ttlSecondsAfterFinished": 0}));
    let revision = app.commit(&[migrate, settings("1")]);
    app.create_automated(json!({}));
    wait_message(&app, "waiting for completion of hook batch/Job/migrate-");
    let (started, job) = (app.operation()["startedAt"].clone(), app.written().remove(0));

    app.controller.kill();
    app.release("migrate");
    app.eventually("the TTL deletes the Job", || app.get("Job", &job)["metadata"]["deletionTimestamp"].is_string());
    app.controller.restart();

    app.wait_deployed(&revision);
    assert_eq!(app.written(), [job.as_str(), "settings"]);
    assert_eq!(app.operation()["startedAt"], started);
    assert_eq!(app.history(), [revision]);
    app.wait_gone("Job", &job);
}

#[test]
fn a_sync_that_is_killed_between_waves_goes_on_with_its_own_revision() {
    let app = alone();
    let at = |version: &str| [config_map("note").hook("PreSync"), held_pod("gate"), settings(version).wave(1)];
    let first = start_by_hand(&app, &at("1"));
    wait_message(&app, "waiting for healthy state of /Pod/gate");
    let writes = app.writes();

    app.controller.kill();
    app.commit(&at("2"));
    app.controller.restart();
    app.refresh();
    assert_eq!(app.writes(), writes, "nothing is repeated, and the wave is still awaited");

    app.release("gate");
    assert_eq!(app.finish_sync(), "Succeeded");
    assert_eq!(live_version(&app), "1");
    assert_eq!(app.history(), [first]);
}

#[test]
fn a_wait_for_a_retry_keeps_its_count_and_its_time() {
    let app = alone();
    app.commit(&[invalid_config_map("settings")]);
    app.create_automated(retries(3, "3m"));
    wait_message(&app, "Retrying attempt #1");
    let waiting = app.operation();

    app.controller.restart();
    app.refresh();
    app.refresh();
    assert_eq!(app.operation(), waiting);

    app.terminate_sync();
    assert_eq!(app.finish_sync(), "Failed");
}

#[test]
fn a_cascade_that_is_killed_goes_on_in_order() {
    let app = alone();
    let kept = config_map("kept").sync_options("Delete=false");
    deploy_automated(&app, &[kept, secret("low", "hunter2"), config_map("high").wave(1)]);
    pin(&app, "high");
    delete_with_cascade(&app);
    wait_terminating(&app, "high");

    app.controller.restart();
    app.refresh();
    assert_eq!(app.deleted(), ["high"]);

    app.controller.kill();
    unpin(&app, "high");
    app.controller.restart();
    wait_app_gone(&app);
    assert_eq!(app.deleted(), ["high", "low"]);
}

#[test]
fn drift_and_commits_from_while_it_was_down_are_caught_up_without_a_poll() {
    let drifted = alone();
    let behind = drifted.sibling();
    drifted.controller.configure(json!({"timeout.reconciliation": "0"}));
    deploy_automated(&drifted, &[config_map("edited"), config_map("lost")]);
    deploy_automated(&behind, &[settings("1"), secret("last-of-its-kind", "hunter2")]);

    drifted.controller.kill();
    drift(&drifted, "edited");
    drifted.delete("ConfigMap", "lost");
    let revision = behind.commit(&[settings("2")]);
    drifted.controller.restart();

    wait_healed(&drifted, "edited");
    drifted.wait_object("ConfigMap", "lost");
    behind.wait_deployed(&revision);
    assert_eq!(live_version(&behind), "2");
    assert_eq!(behind.deleted(), ["last-of-its-kind"]);
}

#[test]
fn sigterm_is_a_clean_exit_and_the_next_start_changes_nothing() {
    let app = alone();
    deploy_automated(&app, &[deployment("web"), secret("login", "hunter2"), config_map("note").hook("PreSync")]);
    let (writes, operation) = (app.writes(), app.operation());

    assert_eq!(app.controller.terminate().code(), Some(0));
    app.controller.restart();
    app.settle();
    assert_eq!(app.status()["sync"]["status"], "Synced");
    assert_eq!(app.operation(), operation);
    assert_eq!(app.writes(), writes);
}
