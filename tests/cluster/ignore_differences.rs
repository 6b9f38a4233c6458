//! Fields whose live value may differ from Git's.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, secret, widget, widget_crd};

use crate::support::{
    alone, assert_says, assert_stays_synced, commit_change, deploy, redeploy, scenario, web_with, widget_group,
};

fn replicas_rule() -> Value {
    json!({"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]})
}

fn respecting(rules: Value) -> Value {
    json!({"ignoreDifferences": rules, "syncPolicy": {"syncOptions": ["RespectIgnoreDifferences=true"]}})
}

#[track_caller]
fn ignore(s: &Scenario, rule: Value) {
    s.edit(json!({"spec": {"ignoreDifferences": [rule]}}));
    s.refresh();
}

fn scale_to_zero(s: &Scenario) {
    s.patch("Deployment", "web/scale", json!({"spec": {"replicas": 0}}));
}

#[test]
fn a_pointer_hides_its_field_from_the_comparison_but_not_from_a_sync() {
    let s = scenario();
    let web = deployment("web").annotate("example.com/owner", "git");
    let rule = replicas_rule().merge(json!({
        "jsonPointers": ["/spec/replicas", "/metadata/annotations/example.com~1owner", "/spec/absent/field"],
    }));
    deploy(&s, &[web], json!({"ignoreDifferences": [rule]}));

    scale_to_zero(&s);
    s.patch("Deployment", "web", json!({}).annotate("example.com/owner", "hand"));
    assert_stays_synced(&s);

    assert_eq!(s.sync(), "Succeeded");
    assert_eq!(s.get("Deployment", "web")["spec"]["replicas"], 1);
}

#[test]
fn a_rule_covers_only_the_objects_that_it_names() {
    let s = scenario();
    deploy(&s, &[deployment("web")], json!({}));
    scale_to_zero(&s);
    s.wait_sync_status("OutOfSync");

    for (change, expected) in [
        (json!({"name": "web", "namespace": s.name}), "Synced"),
        (json!({"name": "other"}), "OutOfSync"),
        (json!({"namespace": "other"}), "OutOfSync"),
        (json!({"group": "*", "kind": "Deploy*"}), "Synced"),
        // No group means the core group.
        (json!({"group": null}), "OutOfSync"),
    ] {
        ignore(&s, replicas_rule().merge(change.clone()));
        assert_eq!(s.status()["sync"]["status"], expected, "{change}");
    }
}

#[test]
fn a_jq_expression_picks_list_items_by_their_content() {
    let s = scenario();
    let env = json!([{"name": "MODE", "value": "git"}, {"name": "STAMP", "value": "git"}]);
    let expressions = [
        r#".spec.template.spec.containers[].env[] | select(.name == "STAMP") | .value"#,
        // It fails on this object, which must not spoil the other.
        ".spec.template.spec.initContainers[].image",
    ];
    let rule = json!({"group": "apps", "kind": "Deployment", "jqPathExpressions": expressions});
    deploy(&s, &[web_with(json!({"env": env}))], json!({"ignoreDifferences": [rule]}));
    let edit_variable = |position: usize| {
        let path = format!("/spec/template/spec/containers/0/env/{position}/value");
        s.patch("Deployment", "web", json!([{"op": "replace", "path": path, "value": "hand"}]));
    };

    edit_variable(1);
    assert_stays_synced(&s);
    edit_variable(0);
    s.wait_sync_status("OutOfSync");
}

#[test]
fn a_trusted_manager_may_change_a_field_that_no_other_may() {
    let s = scenario();
    let rule = json!({"kind": "ConfigMap", "managedFieldsManagers": ["operator"]});
    deploy(&s, &[config_map("settings")], json!({"ignoreDifferences": [rule]}));

    s.api.as_manager("operator").patch("ConfigMap", &s.name, "settings", json!({}).data("key", "tuned"));
    assert_stays_synced(&s);
    s.patch("ConfigMap", "settings", json!({}).data("key", "by hand"));
    s.wait_sync_status("OutOfSync");
}

#[test]
fn rules_in_the_settings_take_effect_at_once_and_add_to_those_of_the_app() {
    let s = alone();
    let of_app = json!({"kind": "ConfigMap", "jsonPointers": ["/data/first"]});
    let settings = config_map("settings").data("first", "git").data("second", "git");
    deploy(&s, &[settings, deployment("web")], json!({"ignoreDifferences": [of_app]}));
    s.patch("ConfigMap", "settings", json!({"data": {"first": "hand", "second": "hand"}}));
    scale_to_zero(&s);
    s.wait_sync_status("OutOfSync");

    let of_deployments = "resource.customizations.ignoreDifferences.apps_Deployment";
    s.controller.configure(json!({
        of_deployments: "jsonPointers: [/spec/replicas]",
        "resource.customizations.ignoreDifferences.all": "jqPathExpressions: [.data.second]",
    }));
    s.wait_sync_status("Synced");

    s.controller.configure(json!({of_deployments: null}));
    s.eventually("the Deployment differs again", || s.resource("Deployment", "web")["status"] == "OutOfSync");
    assert_eq!(s.resource("ConfigMap", "settings")["status"], "Synced");
}

#[test]
fn respected_fields_are_created_from_git_and_then_keep_their_live_values() {
    let s = scenario();
    let rules = json!([replicas_rule(), {"kind": "Secret", "jsonPointers": ["/data/password"]}]);
    deploy(&s, &[deployment("web"), secret("login", "placeholder")], respecting(rules));
    assert_eq!(s.get("Deployment", "web")["spec"]["replicas"], 1);

    scale_to_zero(&s);
    s.patch("Secret", "login", json!({"stringData": {"password": "rotated"}}));
    redeploy(&s, &[deployment("web").image("ok:2"), secret("login", "placeholder").label("release", "2")]);

    let (web, login) = (s.get("Deployment", "web"), s.get("Secret", "login"));
    assert_eq!(web["spec"]["template"]["spec"]["containers"][0]["image"], "ok:2");
    assert_eq!(web["spec"]["replicas"], 0);
    assert_eq!(login["metadata"]["labels"]["release"], "2");
    assert_eq!(login["data"]["password"], BASE64_STANDARD.encode("rotated"));
}

#[test]
fn respected_fields_in_the_list_of_a_custom_resource_are_kept_item_by_item() {
    let s = scenario();
    let group = widget_group(&s);
    let kind = format!("{group}/v1/Widget");
    let route = |name: &str, weight: u32, host: &str| json!({"name": name, "weight": weight, "host": host});
    let manifests = |routes: Value| [widget_crd(&group), widget(&group, "router").spec(json!({"routes": routes}))];
    let rule = json!({"group": group, "kind": "Widget", "jqPathExpressions": [".spec.routes[].weight"]});
    deploy(&s, &manifests(json!([route("stable", 100, "old")])), respecting(json!([rule])));

    s.patch(&kind, "router", json!([{"op": "replace", "path": "/spec/routes/0/weight", "value": 80}]));
    redeploy(&s, &manifests(json!([route("canary", 5, "next"), route("stable", 100, "new")])));
    let expected = json!([route("canary", 5, "next"), route("stable", 80, "new")]);
    assert_eq!(s.get(&kind, "router")["spec"]["routes"], expected);
}

#[test]
fn a_jq_expression_that_does_not_compile_stops_syncs() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    commit_change(&s, &[config_map("settings").data("key", "new")]);

    ignore(&s, json!({"kind": "ConfigMap", "jqPathExpressions": [".data["]}));
    assert_says(&s.condition("ComparisonError"), &[".data[", "not valid jq"]);
    assert_eq!(s.sync(), "Error");
    assert_eq!(s.get("ConfigMap", "settings")["data"]["key"], "value");
}

#[test]
fn an_endless_jq_expression_is_stopped_and_ignores_nothing() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    commit_change(&s, &[config_map("settings").data("key", "new")]);

    ignore(&s, json!({"kind": "ConfigMap", "jqPathExpressions": ["until(false; .)"]}));
    assert_says(&s.condition("ConfigurationWarning"), &["until(false; .)", "ignores nothing", "look for"]);
    assert_eq!(s.status()["sync"]["status"], "OutOfSync");

    ignore(&s, json!({"kind": "ConfigMap", "jqPathExpressions": [".data.key"]}));
    assert_eq!(s.status()["sync"]["status"], "Synced");
    assert_eq!(s.condition("ConfigurationWarning"), None);
}
