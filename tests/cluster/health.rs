//! The health of objects and of their app, from built-in checks and from Lua scripts in `argocd-cm`.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, job, pvc, service, widget, widget_crd};

use crate::support::{alone, assert_says, deploy, redeploy, scenario, widget_group};

const CONFIG_MAP_SCRIPT: &str = "resource.customizations.health.ConfigMap";

fn health(s: &Scenario, kind: &str, name: &str) -> Value {
    s.resource(kind, name)["health"].clone()
}

#[track_caller]
fn wait_verdict(s: &Scenario, kind: &str, name: &str, status: &str, message: &str) {
    s.eventually(&format!("{kind} {name} is {status}, and says: {message}"), || {
        let health = health(s, kind, name);
        health["status"] == status && health["message"].as_str().unwrap_or_default().contains(message)
    });
}

#[test]
fn an_app_follows_its_deployment_from_missing_to_healthy_to_suspended() {
    let s = scenario();
    s.commit(&[deployment("web").image("hold"), config_map("settings")]);
    s.create(json!({}));
    s.wait_health("Missing");

    assert_eq!(s.sync(), "Succeeded");
    wait_verdict(&s, "Deployment", "web", "Progressing", "0 of 1 updated replicas are available");
    assert_eq!(s.status()["health"]["status"], "Progressing");
    assert_eq!(health(&s, "ConfigMap", "settings"), Value::Null);

    s.release("web");
    s.wait_health("Healthy");
    assert_eq!(s.status()["summary"]["images"], json!(["hold"]));
    s.patch("Deployment", "web", json!({"spec": {"paused": true}}));
    s.wait_health("Suspended");
}

#[test]
fn an_app_is_as_healthy_as_its_worst_object_that_counts() {
    let s = scenario();
    let ignored = |manifest: Value| manifest.annotate("argocd.argoproj.io/ignore-healthcheck", "true");
    let (failing, pending) = (job("import").image("fail"), pvc("data"));
    deploy(&s, &[failing.clone(), pending.clone(), service("web")], json!({}));
    wait_verdict(&s, "Job", "import", "Degraded", "backoff limit");
    assert_eq!(s.status()["health"]["status"], "Degraded");

    redeploy(&s, &[ignored(failing.clone()), pending.clone(), service("web")]);
    s.wait_health("Progressing");
    redeploy(&s, &[ignored(failing), ignored(pending), service("web")]);
    s.wait_health("Healthy");
    assert_eq!(health(&s, "Job", "import")["status"], "Degraded");
}

#[test]
fn an_address_a_pending_deletion_and_an_absence_are_seen_without_a_refresh() {
    let s = scenario();
    deploy(&s, &[service("web").spec(json!({"type": "LoadBalancer"})), config_map("settings")], json!({}));
    s.wait_health("Progressing");
    s.patch("Service", "web/status", json!({"status": {"loadBalancer": {"ingress": [{"hostname": "web.example"}]}}}));
    s.wait_health("Healthy");

    s.patch("ConfigMap", "settings", json!({"metadata": {"finalizers": ["example.com/hold"]}}));
    s.delete("ConfigMap", "settings");
    wait_verdict(&s, "ConfigMap", "settings", "Progressing", "Pending deletion");

    s.patch("ConfigMap", "settings", json!({"metadata": {"finalizers": null}}));
    wait_verdict(&s, "ConfigMap", "settings", "Missing", "");
    assert_eq!(s.status()["health"]["status"], "Healthy", "one absent object does not lower the app");
}

#[test]
fn a_script_judges_a_custom_kind_for_as_long_as_it_is_in_the_settings() {
    let s = alone();
    let group = widget_group(&s);
    deploy(&s, &[widget_crd(&group), widget(&group, "gear")], json!({}));
    assert_eq!(health(&s, "Widget", "gear"), Value::Null);

    let key = format!("resource.customizations.health.{group}_Widget");
    let script = r#"
        if obj.status == nil then
          return { status = "Progressing", message = "cutting " .. obj.spec.size .. " tooth" }
        end
        return { status = obj.status.state, message = obj.metadata.name }"#;
    s.controller.configure(json!({key.as_str(): script}));
    wait_verdict(&s, "Widget", "gear", "Progressing", "cutting 1 tooth");

    for (state, status, message) in [("Degraded", "Degraded", "gear"), ("Rusty", "Unknown", "invalid health status")] {
        s.patch(&format!("{group}/v1/Widget"), "gear", json!({"status": {"state": state}}));
        wait_verdict(&s, "Widget", "gear", status, message);
        assert_eq!(s.status()["health"]["status"], status);
    }
    s.controller.configure(json!({key: null}));
    s.wait_health("Healthy");
}

#[test]
fn a_script_replaces_a_built_in_check_and_a_bad_key_spoils_only_itself() {
    let s = alone();
    deploy(&s, &[pvc("data")], json!({}));
    s.wait_health("Progressing");

    s.controller.configure(json!({
        "resource.customizations": "PersistentVolumeClaim:\n  health.lua: 'return { status = \"Healthy\" }'\n",
        "resource.customizations.health.apps_v1_Deployment": "return {}",
    }));
    s.wait_health("Healthy");
    assert_says(&s.condition("ConfigurationWarning"), &["apps_v1_Deployment", "one underscore and no version"]);
    assert_eq!(s.sync(), "Succeeded");
}

#[test]
fn a_script_that_fails_is_explained_and_stops_syncs_until_it_is_mended() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    let shouting = r#"return { status = "Healthy", message = string.upper(obj.data.key) }"#;
    for (script, cause) in [
        ("local health = {}\nreturn health end", "health.lua:2"),
        ("return obj.status.phase", "attempt to index"),
        ("return 7", "expect table output from Lua script, not number"),
        (shouting, "need useOpenLibs"),
    ] {
        s.controller.configure(json!({CONFIG_MAP_SCRIPT: script}));
        wait_verdict(&s, "ConfigMap", "settings", "Unknown", cause);
        assert_says(&s.condition("ComparisonError"), &[&format!("ConfigMap {}/settings", s.name), cause]);
    }
    assert_eq!(s.sync(), "Error");

    s.controller.configure(json!({"resource.customizations.useOpenLibs.ConfigMap": "true"}));
    wait_verdict(&s, "ConfigMap", "settings", "Healthy", "VALUE");
    assert_eq!(s.sync(), "Succeeded");
}

#[test]
fn an_endless_script_is_stopped_and_other_apps_and_scripts_go_on() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    s.controller.configure(json!({
        CONFIG_MAP_SCRIPT: "while true do pcall(function() while true do end end) end",
        "resource.customizations.health.Service": r#"return { status = "Healthy", message = "scripted" }"#,
    }));

    let other = s.sibling();
    deploy(&other, &[service("web")], json!({}));
    wait_verdict(&s, "ConfigMap", "settings", "Unknown", "look for an endless loop");
    other.hard_refresh();
    wait_verdict(&other, "Service", "web", "Healthy", "scripted");
}
