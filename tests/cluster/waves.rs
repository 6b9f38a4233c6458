//! The order in which a sync writes, and what it waits for on the way.

use serde_json::json;
use skiff_harness::manifests::{
    Manifest, config_map, deployment, namespace, object, pvc, secret, service, widget, widget_crd,
};

use crate::support::{
    held_pod, install_widgets, invalid_config_map, scenario, start_by_hand, wait_message, widget_group,
};

#[test]
fn objects_are_written_by_wave_and_then_by_kind() {
    let app = scenario();
    let manifests = [
        config_map("ten").wave(10),
        config_map("two").wave(2),
        service("web"),
        config_map("settings"),
        secret("login", "hunter2"),
        object("v1", "ServiceAccount", "runner"),
        config_map("early").wave(-1),
    ];
    let revision = start_by_hand(&app, &manifests);
    app.wait_deployed(&revision);

    assert_eq!(app.written(), ["early", "runner", "login", "settings", "web", "two", "ten"]);
    assert_eq!(app.resource("ConfigMap", "ten")["syncWave"], 10);
    assert_eq!(app.result("Service", "web")["message"], "service/web created");
}

#[test]
fn within_a_kind_what_differs_is_written_first_and_the_results_keep_their_order() {
    let app = scenario();
    let mut manifests: Vec<_> = (10..30).map(|number| config_map(&format!("same-{number}"))).collect();
    app.wait_deployed(&start_by_hand(&app, &manifests));
    let before = app.writes().len();

    manifests.push(config_map("zebra"));
    let second = app.commit(&manifests);
    app.refresh();
    app.start_sync(json!({}));
    app.wait_deployed(&second);
    let turn = app.writes()[before..].iter().position(|request| request.name == "zebra").unwrap();
    assert!(turn < 8, "it was write number {turn}");
    let last = &app.operation()["syncResult"]["resources"][20];
    assert_eq!((&last["name"], &last["message"]), (&json!("zebra"), &json!("configmap/zebra created")));
}

#[test]
fn each_wave_but_the_last_must_turn_healthy() {
    let app = scenario();
    start_by_hand(&app, &[deployment("database").image("hold"), deployment("web").image("hold").wave(1)]);
    wait_message(&app, "waiting for healthy state of apps/Deployment/database");
    app.refresh();
    assert_eq!(app.written(), ["database"]);

    app.release("database");
    assert_eq!(app.finish_sync(), "Succeeded");
    assert_eq!(app.operation()["message"], "successfully synced (all tasks run)");
    assert_eq!(app.resource("Deployment", "web")["health"]["status"], "Progressing");
}

#[test]
fn a_wave_waits_for_the_new_rollout_and_not_the_old_one() {
    let app = scenario();
    let first = start_by_hand(&app, &[deployment("web")]);
    app.wait_deployed(&first);

    let second = app.commit(&[deployment("web").image("hold"), config_map("after").wave(1)]);
    app.start_sync(json!({}));
    wait_message(&app, "waiting for healthy state of apps/Deployment/web");
    app.refresh();
    assert!(!app.exists("ConfigMap", "after"));

    app.release("web");
    app.wait_deployed(&second);
}

#[test]
fn an_awaited_object_that_fails_or_vanishes_ends_the_sync() {
    let app = scenario();
    start_by_hand(&app, &[held_pod("check"), config_map("after").wave(1)]);
    wait_message(&app, "waiting for healthy state of /Pod/check");
    app.delete("Pod", "check");
    assert_eq!(app.finish_sync(), "Failed");
    wait_message(&app, "Resource /Pod/check is missing");

    app.start_sync(json!({}));
    app.release_failing("check");
    assert_eq!(app.finish_sync(), "Failed");
    wait_message(&app, "Pod check failed");
    assert!(!app.exists("ConfigMap", "after"));
    assert!(app.history().is_empty());
}

#[test]
fn a_refused_object_stops_the_next_wave_but_not_its_own() {
    let app = scenario();
    start_by_hand(&app, &[invalid_config_map("bad"), service("web"), config_map("after").wave(1)]);
    assert_eq!(app.finish_sync(), "Failed");

    wait_message(&app, "no spaces allowed");
    assert_eq!(app.result("ConfigMap", "bad")["status"], "SyncFailed");
    assert_eq!(app.written(), ["web"]);
}

#[test]
fn an_unknown_kind_in_any_wave_fails_the_sync_before_its_first_write() {
    let app = scenario();
    start_by_hand(&app, &[config_map("settings"), widget("absent.example.com", "gear").wave(1)]);
    assert_eq!(app.finish_sync(), "Failed");

    wait_message(&app, "one or more synchronization tasks are not valid");
    assert_eq!(app.result("Widget", "gear")["status"], "SyncFailed");
    assert_eq!(app.writes(), []);
}

#[test]
fn a_namespace_and_a_crd_move_ahead_of_what_needs_them() {
    let app = scenario();
    let group = format!("{}.example.com", app.name);
    let revision = app.commit(&[widget(&group, "gear"), widget_crd(&group).wave(5), namespace(&app.name).wave(9)]);
    app.declare(&app.application());
    assert_eq!(app.sync(), "Succeeded");

    assert_eq!(app.written(), [app.name.clone(), format!("widgets.{group}"), "gear".into()]);
    app.wait_deployed(&revision);
}

#[test]
fn a_manual_sync_keeps_its_revision_through_all_waves() {
    let app = scenario();
    let version = |number: &str| [held_pod("gate"), config_map("after").data("version", number).wave(1)];
    let first = start_by_hand(&app, &version("1"));
    wait_message(&app, "waiting for healthy state of /Pod/gate");
    app.commit(&version("2"));
    app.refresh();

    app.release("gate");
    assert_eq!(app.finish_sync(), "Succeeded");
    assert_eq!(app.get("ConfigMap", "after")["data"]["version"], "1");
    assert_eq!(app.history(), [first]);
    app.wait_sync_status("OutOfSync");
}

#[test]
fn a_dry_run_writes_nothing_and_a_selective_sync_keeps_the_waves() {
    let app = scenario();
    app.commit(&[config_map("a").wave(2), config_map("b").wave(1), config_map("c"), config_map("d").hook("PreSync")]);
    app.create(json!({}));
    assert_eq!(app.sync_with(json!({"dryRun": true})), "Succeeded");
    assert_eq!(app.results().len(), 4);
    assert_eq!(app.writes(), []);

    let chosen = ["a", "b"].map(|name| json!({"kind": "ConfigMap", "name": name}));
    assert_eq!(app.sync_with(json!({"resources": chosen})), "Succeeded");
    assert_eq!(app.written(), ["b", "a"]);
    assert!(app.history().is_empty());
}

#[test]
fn a_wave_does_not_wait_for_a_claim_that_waits_for_its_first_consumer() {
    let s = scenario();
    let class = json!({"provisioner": "disk.example.com", "volumeBindingMode": "WaitForFirstConsumer"});
    s.api.apply("", &object("storage.k8s.io/v1", "StorageClass", &s.name).merge(class));
    start_by_hand(&s, &[pvc("data").spec(json!({"storageClassName": s.name})).wave(-1), config_map("after")]);
    assert_eq!(s.finish_sync(), "Succeeded");
    assert_eq!(s.get("PersistentVolumeClaim", "data")["status"]["phase"], "Pending");
}

#[test]
fn an_automated_sync_waits_for_a_missing_crd_and_uses_up_no_retry() {
    for options in [vec![], vec!["SkipDryRunOnMissingResource=true"]] {
        let s = scenario();
        let revision = s.commit(&[widget(&widget_group(&s), "fan"), config_map("plain")]);
        s.create_automated(json!({"syncPolicy": {"retry": {"limit": 0}, "syncOptions": options}}));
        wait_message(&s, &format!("waiting for the CRD of {}/Widget/fan", widget_group(&s)));
        assert_eq!(s.exists("ConfigMap", "plain"), !options.is_empty());
        install_widgets(&s);
        s.wait_deployed(&revision);
    }
}
