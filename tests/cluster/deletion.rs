//! Deleting an Application: what goes with it, in which order, and what stays.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, project, widget_crd};

use crate::support::{
    CASCADE, DELETION_APPROVED, approve_deletions, assert_says, child_manifest, copy_of, delete_options,
    delete_with_cascade, deploy_automated, finalizer, held_pod, pin, scenario, uid, unpin, wait_app_gone, wait_event,
    wait_message, wait_terminating,
};

const BACKGROUND_CASCADE: &str = "resources-finalizer.argocd.argoproj.io/background";

#[track_caller]
fn project_exists(app: &Scenario, name: &str) -> bool {
    app.api.get("AppProject", &app.controller.namespace, name).is_some()
}

#[test]
fn an_app_without_the_finalizer_leaves_its_objects_and_lets_its_hook_go() {
    let app = scenario();
    app.commit(&[config_map("settings"), held_pod("smoke").hook("PostSync")]);
    app.create_automated(json!({}));
    wait_message(&app, "waiting for completion of hook /Pod/smoke");

    app.delete_app();
    wait_app_gone(&app);
    app.eventually("the hook loses its finalizer", || app.get("Pod", "smoke")["metadata"]["finalizers"].is_null());
    assert!(app.deleted().is_empty());
    assert!(app.exists("ConfigMap", "settings"));
}

#[test]
fn the_cascade_takes_the_highest_wave_first_and_needs_no_manifests() {
    let app = scenario();
    deploy_automated(&app, &[config_map("low").wave(-1), config_map("middle"), config_map("high").wave(1)]);
    pin(&app, "high");
    let low = uid(&app, "ConfigMap", "low");
    app.repo.write("app/all.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: [unclosed\n").commit();
    app.refresh();
    app.wait_condition("ComparisonError");

    delete_with_cascade(&app);
    wait_terminating(&app, "high");
    app.refresh();
    assert_eq!(app.deleted(), ["high"]);

    unpin(&app, "high");
    wait_app_gone(&app);
    assert_eq!(app.deleted(), ["high", "middle", "low"]);
    assert!(!app.exists("ConfigMap", "low"));
    let options = delete_options(&app, "low");
    assert_eq!(options["preconditions"]["uid"], low);
    assert_eq!(options["propagationPolicy"], "Foreground");
}

#[test]
fn the_cascade_leaves_what_is_kept_shared_or_not_the_apps() {
    let (app, other) = (scenario(), scenario());
    let manifests = [
        config_map("unprunable").sync_options("Prune=false"),
        config_map("kept").sync_options("Delete=false"),
        config_map("kept-by-helm").annotate("helm.sh/resource-policy", "keep"),
        config_map("shared"),
        widget_crd(&format!("{}.example.com", app.name)),
    ];
    deploy_automated(&app, &manifests);
    app.apply(&copy_of(&app, "unprunable", "copy"));
    app.apply(&config_map("foreign"));
    other.commit(&[config_map("shared")]);
    other.create(json!({"destination": {"namespace": app.name}}));
    other.wait_condition("SharedResourceWarning");

    app.edit(finalizer(BACKGROUND_CASCADE));
    app.delete_app();
    wait_app_gone(&app);
    assert_eq!(app.deleted(), ["unprunable"]);
    assert_eq!(delete_options(&app, "unprunable")["propagationPolicy"], "Background");
}

#[test]
fn delete_confirm_holds_the_whole_cascade_until_a_new_approval() {
    let app = scenario();
    deploy_automated(&app, &[config_map("asks").sync_options("Delete=confirm"), config_map("plain").wave(1)]);
    app.edit(json!({}).annotate(DELETION_APPROVED, "2020-01-01T00:00:00Z"));

    delete_with_cascade(&app);
    assert_says(&app.wait_condition("DeletionError"), &[&format!("approval to delete ConfigMap {}/asks", app.name)]);
    assert!(app.deleted().is_empty());

    approve_deletions(&app);
    wait_app_gone(&app);
    assert_eq!(app.deleted(), ["plain", "asks"]);
}

#[test]
fn a_deletion_that_goes_on_after_its_approval_has_no_error() {
    let app = scenario();
    deploy_automated(&app, &[config_map("asks").sync_options("Delete=confirm")]);
    pin(&app, "asks");
    delete_with_cascade(&app);
    app.wait_condition("DeletionError");

    approve_deletions(&app);
    wait_terminating(&app, "asks");
    app.eventually("the error is cleared", || !app.status()["conditions"].to_string().contains("DeletionError"));
    unpin(&app, "asks");
    wait_app_gone(&app);
}

#[test]
fn delete_hooks_run_before_and_after_the_cascade() {
    let app = scenario();
    let manifests = [
        config_map("settings"),
        held_pod("backup").hook("PreDelete"),
        held_pod("cleanup").hook("PostDelete").delete_policy("HookSucceeded"),
        config_map("receipt").annotate("helm.sh/hook", "post-delete"),
    ];
    deploy_automated(&app, &manifests);
    assert_eq!(app.written(), ["settings"]);

    delete_with_cascade(&app);
    app.wait_object("Pod", "backup");
    app.refresh();
    assert!(app.deleted().is_empty());

    app.release("backup");
    app.wait_object("Pod", "cleanup");
    assert!(!app.exists("ConfigMap", "settings"));
    app.refresh();
    assert!(!app.app().is_null());

    app.release("cleanup");
    wait_app_gone(&app);
    app.wait_gone("Pod", "cleanup");
    assert!(app.exists("ConfigMap", "receipt"));
}

#[test]
fn a_failed_pre_delete_hook_holds_the_cascade_until_a_rerun_succeeds() {
    let app = scenario();
    deploy_automated(&app, &[config_map("settings"), held_pod("backup").hook("PreDelete")]);
    delete_with_cascade(&app);
    app.release_failing("backup");
    assert_eq!(app.wait_condition("DeletionError"), format!("PreDelete hook(s) failed: {}/backup", app.name));
    assert_eq!(wait_event(&app, "Unable to delete application resources")["type"], "Warning");
    assert!(app.exists("ConfigMap", "settings"));

    app.release("backup");
    wait_app_gone(&app);
    assert!(!app.exists("ConfigMap", "settings"));
}

#[test]
fn deleting_the_app_ends_an_automated_sync_that_waits() {
    let app = scenario();
    app.commit(&[held_pod("gate"), config_map("after").wave(1)]);
    app.create_automated(json!({}));
    wait_message(&app, "waiting for healthy state of /Pod/gate");

    delete_with_cascade(&app);
    wait_app_gone(&app);
    assert_eq!(app.written(), ["gate"]);
    assert!(!app.exists("Pod", "gate"));
}

#[test]
fn a_cascade_needs_its_project_and_a_project_with_the_finalizer_outlasts_its_apps() {
    let app = scenario();
    let delete_project = || app.api.delete("AppProject", &app.controller.namespace, &app.name);
    app.declare(&project(&app.name));
    let revision = app.commit(&[config_map("settings")]);
    app.create_automated(json!({"project": app.name}));
    app.wait_deployed(&revision);
    pin(&app, "settings");

    delete_project();
    app.wait_condition("InvalidSpecError");
    delete_with_cascade(&app);
    assert_says(&app.wait_condition("DeletionError"), &[&format!("project {}", app.name)]);
    assert!(app.deleted().is_empty());

    app.declare(&project(&app.name).merge(finalizer(CASCADE)));
    wait_terminating(&app, "settings");
    delete_project();
    app.refresh();
    assert!(project_exists(&app, &app.name));

    unpin(&app, "settings");
    wait_app_gone(&app);
    app.eventually("the project is gone", || !project_exists(&app, &app.name));
}

#[test]
fn an_app_of_apps_takes_its_children_first_and_their_project_last() {
    let (child, parent) = (scenario(), scenario());
    let revision = child.commit(&[config_map("settings")]);
    let manifests = [
        project(&parent.name)
            .in_namespace(&parent.controller.namespace)
            .spec(json!({"clusterResourceWhitelist": [{"group": "", "kind": "Namespace"}]})),
        child_manifest(&child).spec(json!({"project": parent.name})).merge(finalizer(CASCADE)),
    ];
    deploy_automated(&parent, &manifests);
    child.wait_deployed(&revision);
    assert_eq!(parent.status()["summary"]["isAppOfApps"], true);
    pin(&child, "settings");

    // The garbage collector, which a foreground delete needs, may take half a minute to learn of a custom kind.
    parent.edit(finalizer(BACKGROUND_CASCADE));
    parent.delete_app();
    wait_terminating(&child, "settings");
    parent.refresh();
    assert!(project_exists(&parent, &parent.name));

    unpin(&child, "settings");
    wait_app_gone(&parent);
    assert_eq!(child.app(), Value::Null);
    assert!(!project_exists(&parent, &parent.name));
}
