//! Which live objects are an app's, also while the cluster's kinds come and go.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{
    Manifest, config_map, deployment, namespace, object, secret, to_yaml, widget, widget_crd,
};

use crate::support::{
    TRACKING_ID, alone, assert_says, assert_stays_synced, deploy, install_widgets, on_own_cluster, scenario, uid,
    wait_for_widget_api, widget_group,
};

/// An object of the core group with the mark that a sync would have given it.
fn marked(s: &Scenario, object: Value) -> Value {
    let (kind, name) = (object["kind"].as_str().unwrap(), object["metadata"]["name"].as_str().unwrap());
    let id = format!("{app}:/{kind}:{app}/{name}", app = s.name);
    object.annotate(TRACKING_ID, &id)
}

#[track_caller]
fn prune(s: &Scenario) {
    assert_eq!(s.sync_with(json!({"prune": true})), "Succeeded");
}

#[test]
fn each_object_but_a_crd_is_marked_with_its_app_and_its_own_name() {
    let s = scenario();
    let (app, group) = (s.name.as_str(), widget_group(&s));
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", app);
    deploy(&s, &[config_map("settings"), deployment("web"), role, widget_crd(&group)], json!({}));

    let id = |kind: &str, name: &str| s.wait_object(kind, name)["metadata"]["annotations"][TRACKING_ID].clone();
    assert_eq!(id("ConfigMap", "settings"), format!("{app}:/ConfigMap:{app}/settings"));
    assert_eq!(id("Deployment", "web"), format!("{app}:apps/Deployment:{app}/web"));
    assert_eq!(id("ClusterRole", app), format!("{app}:rbac.authorization.k8s.io/ClusterRole:{app}/{app}"));
    assert_eq!(id("CustomResourceDefinition", &format!("widgets.{group}")), Value::Null);
    assert_eq!(s.get("ConfigMap", "settings")["metadata"]["labels"], Value::Null);
}

#[test]
fn the_settings_choose_which_marks_are_written_and_read() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    let metadata_under = |settings: Value| {
        s.controller.configure(settings);
        s.wait_sync_status("OutOfSync");
        prune(&s);
        s.wait_sync_status("Synced");
        s.get("ConfigMap", "settings")["metadata"].clone()
    };
    s.apply(&config_map("labelled").label("example.com/app", &s.name));

    let both = metadata_under(json!({
        "application.resourceTrackingMethod": "annotation+label",
        "application.instanceLabelKey": "example.com/app",
        "installationID": "east",
    }));
    assert_eq!(both["labels"], json!({"example.com/app": s.name}));
    assert_eq!(both["annotations"]["argocd.argoproj.io/installation-id"], "east");
    s.apply(&marked(&s, config_map("foreign")).annotate("argocd.argoproj.io/installation-id", "west"));
    assert_stays_synced(&s);
    assert!(s.exists("ConfigMap", "labelled"));

    let label_only = metadata_under(json!({"application.resourceTrackingMethod": "label"}));
    assert_eq!(label_only["annotations"], Value::Null);
    assert_eq!(s.deleted(), ["labelled"]);
}

#[test]
fn a_declared_object_is_adopted_and_bystanders_copies_and_owned_objects_are_never_pruned() {
    let s = scenario();
    s.apply(&config_map("adopted").data("key", "by hand"));
    s.apply(&config_map("bystander"));
    let original = uid(&s, "ConfigMap", "adopted");
    deploy(&s, &[config_map("adopted")], json!({}));
    assert_eq!(uid(&s, "ConfigMap", "adopted"), original);
    assert_eq!(s.get("ConfigMap", "adopted")["data"]["key"], "value");

    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "adopted", "uid": original});
    s.apply(&marked(&s, config_map("owned")).merge(json!({"metadata": {"ownerReferences": [owner]}})));
    s.apply(&marked(&s, config_map("adopted")).merge(json!({"metadata": {"name": "copy"}})));
    s.eventually("the copy is listed", || !s.resource("ConfigMap", "copy").is_null());
    assert_stays_synced(&s);
    prune(&s);
    assert_eq!(s.deleted(), [""; 0]);
}

#[test]
fn a_hard_refresh_finds_a_stray_of_a_kind_that_the_app_does_not_mention() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    s.apply(&marked(&s, object("v1", "ServiceAccount", "stray")));

    s.hard_refresh();
    s.wait_sync_status("OutOfSync");
    assert_eq!(s.resource("ServiceAccount", "stray")["requiresPruning"], true);
    prune(&s);
    s.wait_gone("ServiceAccount", "stray");
    s.wait_sync_status("Synced");
}

#[test]
fn an_excluded_kind_is_neither_applied_nor_pruned_and_a_mistyped_exclusion_stops_syncs() {
    let s = alone();
    deploy(&s, &[config_map("settings"), secret("old", "sesame")], json!({}));
    s.controller.configure(json!({"resource.exclusions": "- {apiGroups: [''], kinds: [Secret]}"}));
    assert_eq!(s.wait_condition("ExcludedResourceWarning"), "Resource /Secret old is excluded in the settings");

    let revision = s.commit(&[config_map("settings"), secret("new", "sesame")]);
    prune(&s);
    s.wait_synced(&revision);
    assert!(s.exists("Secret", "old") && !s.exists("Secret", "new"));

    s.controller.configure(json!({"resource.exclusions": "- {apiGroups: [''], kind: [Secret]}"}));
    assert_says(&s.wait_condition("InvalidSpecError"), &["resource.exclusions", "nothing is synced"]);
    assert_eq!(s.sync_with(json!({"prune": true})), "Error");
    assert_eq!(s.deleted(), [""; 0]);
}

#[test]
fn objects_applied_client_side_are_taken_over_without_restarting_pods() {
    let s = scenario();
    s.api.apply("", &namespace(&s.name));
    let apply_as = |manager: &str, manifest: Value| {
        let arguments = ["apply", "--namespace", &s.name, "--field-manager", manager, "--validate=false", "-f", "-"];
        s.controller.plane.kubectl(&arguments, &to_yaml(&[manifest]));
    };
    apply_as("argocd-controller", deployment("web").label("retired", "yes"));
    apply_as("kubectl-client-side-apply", config_map("settings").data("retired", "yes"));
    s.patch("ConfigMap", "settings", json!({}).data("added", "by hand"));
    s.eventually("the pod is ready", || s.get("Deployment", "web")["status"]["readyReplicas"] == 1);
    let pods = || s.api.list("Pod", &s.name).iter().map(|pod| pod["metadata"]["uid"].clone()).collect::<Vec<_>>();
    let (spec_before, pods_before) = (s.get("Deployment", "web")["spec"].clone(), pods());

    deploy(&s, &[deployment("web"), config_map("settings")], json!({}));
    s.wait_health("Healthy");
    let web = s.get("Deployment", "web");
    assert_eq!(web["metadata"]["labels"], Value::Null);
    assert_eq!(s.get("ConfigMap", "settings")["data"], json!({"key": "value", "added": "by hand"}));
    assert_eq!(web["spec"], spec_before);
    assert_eq!(pods(), pods_before);
}

#[test]
fn a_kind_is_watched_again_after_its_crd_was_removed_and_installed_anew() {
    let s = scenario();
    let group = widget_group(&s);
    install_widgets(&s);
    deploy(&s, &[config_map("settings"), widget(&group, "gear")], json!({}));

    let definition = format!("widgets.{group}");
    s.delete("CustomResourceDefinition", &definition);
    s.wait_gone("CustomResourceDefinition", &definition);
    wait_for_widget_api(&s, 404);
    s.eventually("the Widget is missing", || s.resource("Widget", "gear")["health"]["status"] == "Missing");

    install_widgets(&s);
    assert_eq!(s.sync(), "Succeeded");
    s.wait_sync_status("Synced");
    s.patch(&format!("{group}/v1/Widget"), "gear", json!({"spec": {"size": 2}}));
    s.wait_sync_status("OutOfSync");
}

/// It has its own cluster because an API that is down blocks the deletion of every namespace.
#[test]
fn an_aggregated_api_that_is_down_stops_only_the_apps_that_use_it() {
    let s = on_own_cluster();
    let group = widget_group(&s);
    install_widgets(&s);
    let revision = s.commit(&[config_map("kept"), config_map("dropped"), widget(&group, "gear")]);
    s.create_automated(json!({}));
    s.wait_deployed(&revision);

    // Without its labels, the API server no longer puts this APIService right.
    let route_to = |service: Value| {
        let patch = json!({"metadata": {"labels": null}, "spec": {"service": service}});
        s.patch("APIService", &format!("v1.{group}"), patch);
    };
    s.controller.kill();
    route_to(json!({"namespace": s.name, "name": "absent", "port": 443}));
    wait_for_widget_api(&s, 503);
    let revision = s.commit(&[config_map("kept"), widget(&group, "gear")]);
    s.controller.restart();
    assert_says(&s.wait_condition("ComparisonError"), &["Failed to load live state", &group]);

    let other = s.sibling();
    deploy(&other, &[config_map("settings")], json!({}));
    other.hard_refresh();
    assert_stays_synced(&other);
    s.settle();
    assert_eq!(s.deleted(), [""; 0]);

    route_to(Value::Null);
    s.wait_deployed(&revision);
    assert_eq!(s.deleted(), ["dropped"]);
}
