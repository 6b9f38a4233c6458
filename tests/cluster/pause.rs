//! `skiff pause` and `resume`, and dry runs, which change nothing that is later decided or reported.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, deployment, hook};
use skiff_harness::{Controller, Proxy, Scenario, unique_name};

use crate::support::{
    alone, assert_says, attention, deploy_automated, live_version, ok, push, scenario, settings, wait_message,
};

#[test]
fn a_paused_app_shows_its_drift_and_is_left_alone_until_it_resumes() {
    let s = scenario();
    deploy_automated(&s, &[settings("1")]);
    ok(&s, &["pause", &s.name, "--reason", "disk swap"]);
    assert_says(&s.wait_condition("PauseWarning"), &["Paused by", "disk swap"]);
    s.apply(&settings("by hand"));
    s.wait_sync_status("OutOfSync");
    s.settle();
    assert_eq!((live_version(&s), attention(&s)), ("by hand".into(), "Waiting".into()));
    assert_says(&ok(&s, &["status", &s.name]), &["disk swap"]);

    ok(&s, &["resume", &s.name]);
    s.eventually("it is healed", || live_version(&s) == "1" && s.condition("PauseWarning").is_none());
    s.eventually("both are in the journal", || ok(&s, &["journal", &s.name]).contains("The pause has ended"));

    ok(&s, &["pause", &s.name, "--for", "3s"]);
    let revision = s.commit(&[settings("2")]);
    s.edit(json!({}).annotate("argocd.argoproj.io/refresh", "normal"));
    s.wait_synced(&revision);
    s.eventually("the pause is gone", || s.app()["metadata"]["annotations"]["skiff/pause"].is_null());
}

#[test]
fn a_pause_that_ends_before_the_controller_sees_it_is_in_the_journal() {
    let s = alone();
    deploy_automated(&s, &[settings("1")]);
    s.controller.kill();
    ok(&s, &["pause", &s.name, "--reason", "brief"]);
    ok(&s, &["resume", &s.name]);
    ok(&s, &["pause", &s.name, "--reason", "replaced"]);
    ok(&s, &["pause", &s.name, "--reason", "lasting"]);
    s.controller.restart();

    let notes = s.eventually("the controller has recorded the last pause", || {
        let entries: Vec<Value> = serde_json::from_str(&ok(&s, &["journal", &s.name, "-o", "json"])).unwrap();
        let notes = entries.iter().rev().filter(|it| it["kind"] != "Sync").map(|it| it["note"].as_str().unwrap());
        let notes = Vec::from_iter(notes.map(|it| it.rsplit(": ").next().unwrap().to_owned()));
        notes.iter().any(|it| it == "lasting").then_some(notes)
    });
    assert_eq!(notes, ["brief", "The pause has ended", "replaced", "lasting"]);
}

#[test]
fn a_shutdown_records_the_pause_whose_save_is_under_way() {
    let proxy = Proxy::start(scenario().controller.plane.clone()).unwrap();
    let s = Scenario::new(Controller::start_behind(&proxy, &unique_name("argocd")).unwrap());
    deploy_automated(&s, &[settings("1")]);
    s.settle();
    proxy.delay_replies(Some("applications"));
    ok(&s, &["pause", &s.name, "--reason", "disk swap"]);
    s.wait_condition("PauseWarning");
    std::thread::scope(|threads| {
        threads.spawn(|| assert!(s.controller.terminate().success()));
        s.eventually("the signal has arrived", || s.controller.log().contains("stopping"));
        proxy.delay_replies(None);
    });
    assert_says(&ok(&s, &["journal", &s.name]), &["disk swap"]);
}

#[test]
fn a_pause_ends_a_waiting_sync_which_begins_anew_afterwards() {
    let s = scenario();
    let revision = s.commit(&[deployment("hold-web"), config_map("late").wave(1)]);
    s.create_automated(json!({}));
    wait_message(&s, "waiting for healthy state");
    ok(&s, &["pause", &s.name]);
    wait_message(&s, "the app was paused");
    s.release("hold-web");
    s.settle();
    assert!(!s.exists("ConfigMap", "late"));
    ok(&s, &["resume", &s.name]);
    s.wait_deployed(&revision);
}

fn is_paused(app: &Scenario) -> bool {
    app.app()["metadata"]["annotations"]["skiff/pause"].is_string()
}

fn declared(child: &Scenario, note: &str) -> Value {
    let mut app = child.application().in_namespace(&child.home);
    app["spec"]["info"] = json!([{"name": "note", "value": note}]);
    app
}

#[test]
fn neither_a_parent_nor_a_set_undoes_a_pause() {
    let parent = scenario();
    let (applied, replaced, generated) = (parent.sibling(), parent.sibling(), parent.sibling());
    let manifests = |note: &str| {
        let template = json!({"metadata": {"name": generated.name}, "spec": declared(&generated, note)["spec"]});
        let set = json!({
            "apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet",
            "metadata": {"name": generated.name, "namespace": generated.home},
            "spec": {"generators": [{"list": {"elements": [{}]}}], "template": template},
        });
        [declared(&applied, note), declared(&replaced, note).sync_options("Replace=true"), set]
    };
    let children = [&applied, &replaced, &generated];
    children.iter().for_each(|child| drop(child.commit(&[settings("1")])));
    deploy_automated(&parent, &manifests("first"));
    generated.eventually("the set makes its app", || !generated.app().is_null());
    ok(&parent, &["pause", &applied.name, &replaced.name, &generated.name]);

    let revision = push(&parent, &manifests("second"));
    parent.wait_synced(&revision);
    for child in children {
        child.eventually("the child is updated", || child.app()["spec"]["info"][0]["value"] == "second");
        assert!(is_paused(child), "{} is no longer paused", child.name);
    }
    parent.settle();
    assert_eq!(parent.status()["sync"]["status"], "Synced");
}

#[test]
fn a_dry_run_neither_hides_a_failed_sync_nor_stands_in_for_an_automated_one() {
    let s = scenario();
    s.commit(&[settings("1"), hook("fail-check", "PostSync")]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Failed");
    ok(&s, &["sync", &s.name, "--dry-run"]);
    assert_eq!(attention(&s), "Broken");
    // As Argo CD's clients ask: the last sync is erased in the same write.
    assert_eq!(s.sync(), "Failed");
    assert_eq!(s.sync_with(json!({"dryRun": true})), "Succeeded");
    assert_eq!(attention(&s), "Broken");

    let revision = push(&s, &[settings("2")]);
    assert_eq!(s.sync_with(json!({"dryRun": true})), "Succeeded");
    s.edit(json!({"spec": {"syncPolicy": {"automated": {}}}}));
    s.eventually("the commit is deployed", || s.history().contains(&revision) && live_version(&s) == "2");
}
