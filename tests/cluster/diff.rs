//! What counts as a difference between Git and the cluster, and whether a sync removes it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, secret, service, widget, widget_crd};

use crate::support::{
    assert_hides, assert_says, assert_stays_synced, binding, commit_change, deploy, redeploy, scenario, web_with,
    widget_group,
};

fn container(s: &Scenario) -> Value {
    s.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0].clone()
}

#[test]
fn defaults_spellings_and_additions_by_others_are_no_difference() {
    let s = scenario();
    let web = web_with(json!({"args": [], "resources": {"requests": {"cpu": 0.2, "memory": "1024Mi"}}}));
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let database = deployment("database").merge(json!({"kind": "StatefulSet"})).spec(json!({
        "replicas": 0,
        "serviceName": "database",
        "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
    }));
    deploy(&s, &[web, database, service("web"), config_map("settings")], json!({}));
    assert_eq!(container(&s)["resources"]["requests"], json!({"cpu": "200m", "memory": "1Gi"}));

    s.patch("ConfigMap", "settings", json!({"data": {"added": "by hand"}}));
    s.patch("Deployment", "web", json!({}).label("team", "blue"));
    // It forgets what its own applies returned, so the API server is asked.
    s.hard_refresh();
    assert_stays_synced(&s);
    assert_eq!(s.condition("DryRunWarning"), None);
}

#[test]
fn an_edit_or_a_deletion_shows_on_that_object_alone_until_the_next_sync() {
    let s = scenario();
    let names = ["edited", "deleted", "untouched"];
    deploy(&s, &names.map(config_map), json!({}));

    s.patch("ConfigMap", "edited", json!({}).data("key", "by hand"));
    s.delete("ConfigMap", "deleted");
    let statuses = || names.map(|name| s.resource("ConfigMap", name)["status"].clone());
    s.eventually("both changes are seen", || statuses() == ["OutOfSync", "OutOfSync", "Synced"]);

    assert_eq!(s.sync(), "Succeeded");
    s.wait_sync_status("Synced");
    assert_eq!(names.map(|name| s.get("ConfigMap", name)["data"]["key"].clone()), ["value"; 3]);
}

#[test]
fn what_is_removed_from_a_manifest_is_a_difference_and_goes() {
    let s = scenario();
    let fuller = [
        config_map("settings").data("old", "1").label("old", "1"),
        secret("login", "sesame").merge(json!({"stringData": {"old": "1"}})),
        web_with(json!({"env": [{"name": "OLD", "value": "1"}]})),
    ];
    deploy(&s, &fuller, json!({}));

    let revision = commit_change(&s, &[config_map("settings"), secret("login", "sesame"), deployment("web")]);
    for (kind, name) in [("ConfigMap", "settings"), ("Secret", "login"), ("Deployment", "web")] {
        assert_eq!(s.resource(kind, name)["status"], "OutOfSync", "{kind}");
    }
    assert_eq!(s.sync(), "Succeeded");
    s.wait_synced(&revision);
    let settings = s.get("ConfigMap", "settings");
    assert_eq!(settings["data"], json!({"key": "value"}));
    assert_eq!(settings["metadata"]["labels"], Value::Null);
    assert_eq!(s.get("Secret", "login")["data"], json!({"password": BASE64_STANDARD.encode("sesame")}));
    assert_eq!(container(&s)["env"], Value::Null);
}

#[test]
fn changes_that_a_plain_server_side_apply_refuses_are_synced() {
    let s = scenario();
    let web = service("web").spec(json!({"ports": [{"name": "http", "port": 80}]}));
    deploy(&s, &[deployment("web"), binding("view", &s.name, "default"), web.clone()], json!({}));

    s.patch("Service", "web", json!([{"op": "replace", "path": "/spec/ports/0/port", "value": 81}]));
    s.wait_sync_status("OutOfSync");
    let recreating = deployment("web").spec(json!({"strategy": {"type": "Recreate"}}));
    let revision = commit_change(&s, &[recreating, binding("edit", &s.name, "default"), web]);
    assert_eq!(s.condition("DryRunWarning"), None);

    assert_eq!(s.sync(), "Succeeded");
    s.wait_synced(&revision);
    assert_eq!(s.get("Deployment", "web")["spec"]["strategy"], json!({"type": "Recreate"}));
    assert_eq!(s.get("RoleBinding", "access")["roleRef"]["name"], "edit");
    let ports = json!([{"name": "http", "port": 80, "protocol": "TCP", "targetPort": 80}]);
    assert_eq!(s.get("Service", "web")["spec"]["ports"], ports);
    assert_eq!(s.deleted(), ["access"]);
}

#[test]
fn a_null_in_a_custom_resource_means_that_the_field_is_absent() {
    let s = scenario();
    let group = widget_group(&s);
    let mut gear = widget(&group, "gear").spec(json!({"colour": "red"}));
    deploy(&s, &[widget_crd(&group), gear.clone()], json!({}));

    gear["spec"]["colour"] = Value::Null;
    redeploy(&s, &[widget_crd(&group), gear]);
    assert_eq!(s.get(&format!("{group}/v1/Widget"), "gear")["spec"], json!({"size": 1}));
}

#[test]
fn an_unknown_field_and_a_repeated_key_are_left_out_and_named() {
    let s = scenario();
    let env = json!([{"name": "MODE", "value": "first"}, {"name": "MODE", "value": "last"}]);
    deploy(&s, &[web_with(json!({"env": env})).spec(json!({"colour": "red"}))], json!({}));
    assert_eq!(container(&s)["env"], json!([{"name": "MODE", "value": "last"}]));

    s.hard_refresh();
    assert_stays_synced(&s);
    let named = ["UnknownFieldWarning", ".spec.colour is not in the schema", "MODE", "the last one was kept"];
    assert_says(&s.status()["conditions"], &named);
}

#[test]
fn an_unknown_field_fails_its_object_under_server_side_apply_unless_validation_is_off() {
    let s = scenario();
    let mistyped = service("web").spec(json!({"colour": "red"}));
    s.commit(&[config_map("settings"), mistyped.clone()]);
    s.create(json!({"syncPolicy": {"syncOptions": ["ServerSideApply=true"]}}));
    assert_eq!(s.sync(), "Failed");
    assert_says(&s.result("Service", "web")["message"], &[".spec.colour"]);
    assert!(s.exists("ConfigMap", "settings") && !s.exists("Service", "web"));

    redeploy(&s, &[config_map("settings"), mistyped.sync_options("Validate=false")]);
    assert_says(&s.wait_condition("UnknownFieldWarning"), &[".spec.colour"]);
}

#[test]
fn a_manifest_that_the_server_would_refuse_is_out_of_sync_with_the_reason() {
    let s = scenario();
    let frozen = config_map("frozen").merge(json!({"immutable": true}));
    deploy(&s, &[frozen.clone(), config_map("settings")], json!({}));

    commit_change(&s, &[frozen.clone().data("key", "new"), config_map("settings")]);
    assert_says(&s.condition("DryRunWarning"), &[&format!("ConfigMap {}/frozen", s.name), "immutable"]);
    assert_eq!(s.resource("ConfigMap", "settings")["status"], "Synced");
    assert_eq!(s.condition("ComparisonError"), None);

    s.commit(&[frozen, config_map("settings")]);
    assert_stays_synced(&s);
    assert_eq!(s.condition("DryRunWarning"), None);
}

#[test]
fn the_values_of_a_secret_show_in_no_status_event_or_log() {
    let s = scenario();
    let (stored, number, unquoted) = ("stored-walnut", 918_273_645, "unquoted-walnut");
    deploy(&s, &[secret("login", stored)], json!({}));

    // The API server quotes a value of the wrong type in its refusal.
    commit_change(&s, &[secret("login", "").merge(json!({"stringData": {"password": number}}))]);
    assert_says(&s.condition("DryRunWarning"), &["stringData.password"]);
    assert_eq!(s.sync(), "Failed");
    s.eventually("the failure has an event", || s.events().iter().any(|event| event["type"] == "Warning"));
    let refused = s.status();

    let broken = format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: login}}\nstringData:\n  a: {unquoted}: b\n");
    s.repo.write("app/all.yaml", broken).commit();
    s.refresh();
    assert_says(&s.condition("ComparisonError"), &["line 5"]);

    let shown = json!([refused, s.status(), s.events(), s.controller.log()]).to_string();
    for value in [stored, &number.to_string(), unquoted] {
        assert_hides(&shown, value);
    }
}
