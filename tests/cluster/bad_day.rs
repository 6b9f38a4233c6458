//! Servers that hang or lose their memory, operators that never rest, and apps that are too large.

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, widget};
use skiff_harness::{Fault, GitAccess, GitServer};

use crate::support::{
    alone, assert_says, deploy_automated, drift, install_widgets, live_version, on_own_cluster, push, scenario,
    settings, wait_healed, wait_message, widget_group,
};

#[test]
fn an_app_heals_while_its_git_server_hangs_and_its_refresh_ends_only_with_an_answer() {
    let s = scenario();
    let server = GitServer::start(&s.repo, GitAccess::default());
    let revision = s.commit(&[settings("1"), config_map("edited")]);
    s.create_automated(json!({"source": {"repoURL": server.url()}}));
    s.wait_deployed(&revision);

    server.set_fault(Some(Fault::Stall));
    let (asked, revision) = (server.request_count(), s.commit(&[settings("2"), config_map("edited")]));
    s.edit(json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}));
    s.eventually("the server is asked", || server.request_count() > asked);
    drift(&s, "edited");
    wait_healed(&s, "edited");
    assert_eq!(s.app()["metadata"]["annotations"]["argocd.argoproj.io/refresh"], "normal");
    assert_eq!(s.condition("ComparisonError"), None, "the heal must not have waited for a timeout");

    server.set_fault(None);
    s.wait_deployed(&revision);
}

#[test]
fn a_sync_that_waits_for_a_hung_git_server_can_be_terminated() {
    let s = scenario();
    let server = GitServer::start(&s.repo, GitAccess::default());
    s.commit(&[settings("1")]);
    s.create(json!({"source": {"repoURL": server.url()}}));
    s.wait_sync_status("OutOfSync");
    server.set_fault(Some(Fault::Stall));
    s.start_sync(json!({}));
    wait_message(&s, "waiting for the manifests");
    s.terminate_sync();
    wait_message(&s, "Operation terminated");
    server.set_fault(None);
}

#[test]
fn after_etcd_is_restored_git_is_deployed_again_and_new_apps_are_seen() {
    let s = on_own_cluster();
    deploy_automated(&s, &[settings("1")]);
    s.controller.plane.back_up();
    s.wait_deployed(&push(&s, &[settings("2")]));
    for number in 0..300 {
        s.apply(&config_map("noise").data("number", &number.to_string()));
    }
    s.edit(json!({"metadata": {"labels": {"after": "backup"}}}));
    s.settle();

    s.controller.plane.restore();
    deploy_automated(&s.sibling(), &[settings("1")]);
    s.eventually("the newer commit is deployed again", || live_version(&s) == "2");
}

#[test]
fn a_status_that_changes_no_health_costs_no_pass() {
    let s = alone();
    install_widgets(&s);
    let (group, key) = (widget_group(&s), format!("resource.customizations.health.{}_Widget", widget_group(&s)));
    let script = r#"return {status = obj.status and obj.status.broken and "Degraded" or "Healthy"}"#;
    s.controller.configure(json!({key: script}));
    deploy_automated(&s, &[widget(&group, "fan")]);
    let report = |status| s.patch(&format!("{group}/v1/Widget"), "fan", json!({"status": status}));
    report(json!({"beat": 0, "broken": false}));
    s.settle();

    let passes = || s.controller.metric(&["argocd_app_reconcile_count"]).unwrap();
    let before = passes();
    for beat in 1..=50 {
        report(json!({"beat": beat}));
    }
    report(json!({"broken": true}));
    s.wait_health("Degraded");
    assert!(passes() - before < 10.0, "{} passes", passes() - before);
}

#[test]
fn an_app_whose_status_could_not_be_stored_is_refused_before_its_first_write() {
    let s = alone();
    let manifests: Vec<_> = (0..2500).map(|number| config_map(&format!("{}-{number}", "x".repeat(240)))).collect();
    s.commit(&manifests);
    s.create_automated(json!({}));
    assert_says(&s.wait_condition("ComparisonError"), &["2500 objects", "Split it"]);
    assert_eq!(s.sync(), "Error");
    assert_eq!(s.written(), [""; 0]);
}

#[test]
fn a_sync_that_ended_in_the_year_9999_does_not_put_off_a_heal() {
    let s = scenario();
    deploy_automated(&s, &[config_map("edited")]);
    drift(&s, "edited");
    wait_healed(&s, "edited");
    s.edit(json!({"status": {"operationState": {"finishedAt": "9999-12-31T23:59:59Z"}}}));
    drift(&s, "edited");
    wait_healed(&s, "edited");
}

#[test]
fn a_large_app_whose_commit_was_applied_but_not_recorded_gets_its_history() {
    let s = alone();
    let at = |version| Vec::from_iter((1..1000).map(|it| config_map(&format!("item-{it}"))).chain([settings(version)]));
    let first = deploy_automated(&s, &at("1"));
    s.controller.kill();
    let second = s.commit(&at("2"));
    s.patch("ConfigMap", "settings", json!({"data": {"version": "2"}}));
    s.controller.restart();
    s.eventually("the commit is recorded", || s.history() == [first.clone(), second.clone()]);
}
