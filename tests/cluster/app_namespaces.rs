//! Applications outside the controller's namespace.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, project};
use skiff_harness::{Controller, Scenario, unique_name};

use crate::support::{
    TRACKING_ID, assert_stays_synced, delete_with_cascade, deploy_automated, drift, live_version, push, scenario,
    settings, wait_app_gone, wait_healed,
};

// The tests share it, since two controllers with these patterns would both look after every app.
static CONTROLLER: LazyLock<Arc<Controller>> = LazyLock::new(|| {
    let flags = ["--application-namespaces", "team-*,/^x[0-9]+$/"];
    let plane = scenario().controller.plane.clone();
    Controller::start(plane, &unique_name("argocd"), &flags).expect("the controller starts")
});

fn app_in(home: &str) -> Scenario {
    Scenario::new(CONTROLLER.clone()).living_in(home)
}

/// Declares the project that has the app's name, open to Applications in these namespaces.
#[track_caller]
fn admit(app: &Scenario, patterns: &[&str]) {
    app.declare(&project(&app.name).spec(json!({"sourceNamespaces": patterns})));
}

/// Commits the manifests, creates an automated app in the project of its name, and returns the commit's SHA.
#[track_caller]
fn create(app: &Scenario, manifests: &[Value]) -> String {
    let revision = app.commit(manifests);
    app.create_automated(json!({"project": app.name}));
    revision
}

#[track_caller]
fn wait_refusal(app: &Scenario) {
    let refusal =
        format!("application '{0}' in namespace '{1}' is not permitted to use project '{0}'", app.name, app.home);
    app.eventually(&refusal, || app.condition("UnknownError").is_some_and(|message| message.contains(&refusal)));
}

/// Takes a new app through a whole sync, which gives the controller time for what it must not do to an older one.
#[track_caller]
fn let_the_controller_work() {
    let witness = Scenario::new(CONTROLLER.clone());
    deploy_automated(&witness, &[settings("1")]);
    witness.settle();
}

#[track_caller]
fn tracking_id(app: &Scenario, name: &str) -> Value {
    app.get("ConfigMap", name)["metadata"]["annotations"][TRACKING_ID].clone()
}

#[test]
fn an_app_in_a_namespace_that_matches_a_glob_or_a_regex_is_synced_healed_pruned_and_deleted() {
    for home in [unique_name("team"), "x42".to_owned()] {
        let app = app_in(&home);
        admit(&app, &["team-*", "x42"]);
        app.wait_deployed(&create(&app, &[settings("1"), config_map("removed")]));
        assert_eq!(tracking_id(&app, "settings"), format!("{home}_{0}:/ConfigMap:{0}/settings", app.name));

        drift(&app, "settings");
        wait_healed(&app, "settings");
        app.wait_deployed(&push(&app, &[settings("2")]));
        assert_eq!(live_version(&app), "2");
        app.eventually("the app has Events in its own namespace", || !app.events().is_empty());

        delete_with_cascade(&app);
        wait_app_gone(&app);
        assert_eq!(app.deleted(), ["removed", "settings"]);
    }
}

#[test]
fn only_a_project_in_the_controllers_namespace_can_admit_an_app() {
    let app = app_in(&unique_name("team"));
    admit(&app, &["team-other"]);
    app.api.apply(&app.home, &project(&app.name).spec(json!({"sourceNamespaces": ["*"]})));
    let revision = create(&app, &[settings("1")]);
    wait_refusal(&app);
    let_the_controller_work();
    assert_eq!(app.written(), [""; 0]);

    admit(&app, &[&app.home]);
    app.wait_deployed(&revision);
    assert_eq!(app.condition("UnknownError"), None);
}

#[test]
fn an_app_that_is_no_longer_admitted_changes_nothing_even_in_a_manual_sync() {
    let app = app_in(&unique_name("team"));
    admit(&app, &[&app.home]);
    app.wait_deployed(&create(&app, &[settings("1"), config_map("kept")]));
    let writes = app.writes();

    admit(&app, &[]);
    wait_refusal(&app);
    let revision = app.commit(&[settings("2")]);
    app.start_sync(json!({"revision": revision, "prune": true}));
    let_the_controller_work();
    assert_eq!(app.writes(), writes);
}

#[test]
fn apps_of_one_name_in_several_namespaces_leave_each_others_objects_alone() {
    let first = app_in(&unique_name("team"));
    let (second, central) = (first.namesake_in(&unique_name("team")), first.namesake_in(&CONTROLLER.namespace));
    admit(&first, &["team-*"]);
    first.wait_deployed(&create(&first, &[config_map("first"), config_map("removed")]));
    second.wait_deployed(&create(&second, &[config_map("second")]));
    central.wait_deployed(&create(&central, &[config_map("central")]));
    assert_eq!(tracking_id(&central, "central"), format!("{0}:/ConfigMap:{0}/central", central.name));

    first.wait_deployed(&push(&first, &[config_map("first")]));
    for (app, own) in [(&first, "first"), (&second, "second"), (&central, "central")] {
        app.hard_refresh();
        assert_stays_synced(app);
        assert_eq!(app.status()["resources"], json!([app.resource("ConfigMap", own)]));
    }

    delete_with_cascade(&first);
    wait_app_gone(&first);
    drift(&second, "second");
    wait_healed(&second, "second");
    assert_stays_synced(&central);
    assert_eq!(first.deleted(), ["removed", "first"]);
    assert_eq!(central.history().len(), 1);
}

#[test]
fn an_app_in_a_namespace_that_does_not_match_is_ignored() {
    let apps = [app_in(&unique_name("steam")), app_in("x42y")];
    for app in &apps {
        admit(app, &["*"]);
        create(app, &[settings("1")]);
    }
    let_the_controller_work();
    for app in &apps {
        assert_eq!(app.status(), Value::Null);
        assert!(!app.exists("ConfigMap", "settings"));
    }
}
