//! Only one controller writes.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, object, pod};
use skiff_harness::{Controller, Proxy, Scenario, unique_name};

use crate::support::{alone, assert_says, deploy_automated, on_own_cluster, push, scenario};

const LEASE: &str = "coordination.k8s.io/v1/Lease";

fn leads(controller: &Controller) -> bool {
    controller.metric(&["skiff_leader"]) == Some(1.0)
}

fn lease(app: &Scenario) -> Value {
    app.api.get(LEASE, &app.controller.namespace, "skiff").unwrap_or_default()["spec"].clone()
}

/// Edits the ConfigMap `kept`, and checks that the edit stands until `resume`. `rename` gives what is in the way a
/// new name: once that is in the log, the controller has had time to see the edit.
fn heals_only_after(app: &Scenario, rename: impl FnOnce(&str), resume: impl FnOnce()) {
    app.eventually("it stops leading", || !leads(&app.controller));
    let writes = app.writes().len();
    app.patch("ConfigMap", "kept", json!({"data": {"key": "edited"}}));
    rename("a-new-name");
    app.eventually("the new name is logged", || app.controller.log().contains("a-new-name"));
    assert_eq!((app.writes().len(), app.controller.http_get("/readyz").0), (writes, 200));
    resume();
    app.eventually("the edit is undone", || app.get("ConfigMap", "kept")["data"]["key"] == "git");
}

#[test]
fn a_standby_is_ready_does_no_work_and_takes_over_a_freed_lease() {
    let app = alone();
    deploy_automated(&app, &[config_map("first")]);
    let standby = app.controller.replica();
    app.eventually("it stands by", || standby.log().contains("standing by") && standby.http_get("/readyz").0 == 200);
    app.wait_deployed(&push(&app, &[config_map("first"), config_map("second")]));
    assert!(!leads(&standby) && !standby.log().contains("Sync operation"));
    assert_eq!(standby.metric(&["argocd_app_info"]), None);

    let before = lease(&app);
    assert!(app.controller.terminate().success());
    // Freed or taken over, but not left to run out.
    assert_ne!(lease(&app)["holderIdentity"], before["holderIdentity"]);
    app.wait_deployed(&push(&app, &[config_map("first"), config_map("third")]));
    assert!(leads(&standby));
}

#[test]
fn a_lease_is_freed_even_if_the_claim_for_it_was_never_answered() {
    let proxy = Proxy::start(scenario().controller.plane.clone()).unwrap();
    proxy.lose_replies("leases");
    let app = Scenario::new(Controller::start_behind(&proxy, &unique_name("argocd")).unwrap());
    app.eventually("the claim is stored", || lease(&app)["holderIdentity"].is_string());
    assert!(!leads(&app.controller));
    assert!(app.controller.terminate().success());
    assert_eq!(lease(&app)["holderIdentity"], Value::Null);
}

#[test]
fn a_killed_leader_is_followed_by_its_own_restart_at_once_and_by_a_standby_after_its_term() {
    let app = alone();
    app.eventually("it leads", || leads(&app.controller));
    let before = lease(&app);
    app.controller.restart();
    app.eventually("it leads again", || leads(&app.controller));
    assert_eq!(lease(&app)["holderIdentity"], before["holderIdentity"]);

    let standby = app.controller.replica();
    app.controller.kill();
    app.eventually("the standby leads", || leads(&standby));
    assert_eq!(lease(&app)["leaseTransitions"], 1);
}

#[test]
fn a_leader_that_loses_the_lease_stops_writing() {
    let app = alone();
    deploy_automated(&app, &[config_map("kept").data("key", "git")]);
    let hold = |spec: Value| app.api.patch(LEASE, &app.controller.namespace, "skiff", json!({"spec": spec}));
    hold(json!({"holderIdentity": "another", "leaseDurationSeconds": 3600}));
    heals_only_after(
        &app,
        |name| drop(hold(json!({"holderIdentity": name}))),
        || drop(hold(json!({"holderIdentity": null}))),
    );
}

#[test]
fn nothing_is_written_while_argo_cds_controller_runs_and_none_is_installed_by_automation() {
    let app = alone();
    let home = &app.controller.namespace;
    let label = |object: Value| object.label("app.kubernetes.io/name", "argocd-application-controller");
    deploy_automated(&app, &[config_map("kept").data("key", "git")]);
    app.declare(&object("v1", "ServiceAccount", "default"));
    let start = |name: &str| app.declare(&label(pod(name).image("hold")));
    start("controller-0");
    let stop = || ["controller-0", "a-new-name"].into_iter().for_each(|name| app.api.delete("Pod", home, name));
    heals_only_after(&app, start, stop);
    assert!(app.controller.log().contains("Argo CD's controller runs here"));

    let rival = label(skiff_harness::manifests::deployment("argo")).in_namespace(home);
    push(&app, &[config_map("kept").data("key", "git"), rival]);
    assert_says(&app.wait_condition("SyncError"), &["Argo CD's controller"]);
    assert_eq!(app.api.get("Deployment", home, "argo"), None);
}

#[test]
fn the_leader_adds_the_fields_that_an_installed_crd_lacks_and_keeps_the_others() {
    let app = on_own_cluster();
    let (kind, name) = ("apiextensions.k8s.io/v1/CustomResourceDefinition", "applications.argoproj.io");
    let spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
    let older = json!([
        {"op": "remove", "path": format!("{spec}/ignoreDifferences")},
        {"op": "add", "path": format!("{spec}/theirs"), "value": {"type": "string"}},
    ]);
    app.api.patch(kind, "", name, older);
    app.api.delete(kind, "", "appprojects.argoproj.io");
    app.controller.restart_with(&["--upgrade-crds=true"]);
    let field = |field| app.api.get(kind, "", name)?.pointer(&format!("{spec}/{field}")).cloned();
    app.eventually("the field is added", || field("ignoreDifferences"));
    assert!(field("theirs").is_some());
    app.eventually("it is ready", || app.controller.http_get("/readyz").0 == 200);
}
