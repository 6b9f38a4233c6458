//! Objects that another tool made, that others write to, or that have lived through API versions.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, namespace, object, widget, widget_crd};

use crate::support::{
    assert_says, assert_stays_synced, child_manifest, commit_change, deploy, deploy_automated, push, redeploy,
    scenario, settings, wait_for_widget_api, wait_sync_of, web_with, widget_group,
};

fn container(s: &Scenario) -> Value {
    s.get("Deployment", "web")["spec"]["template"]["spec"]["containers"][0].clone()
}

#[test]
fn a_probe_that_helm_first_wrote_can_change_its_handler_and_be_dropped() {
    let s = scenario();
    let first = web_with(json!({"livenessProbe": {"httpGet": {"port": 80}}}));
    s.api.apply("", &namespace(&s.name));
    s.api.as_manager("helm").create(&s.name, &first);
    deploy(&s, &[first], json!({}));

    commit_change(&s, &[web_with(json!({"livenessProbe": {"tcpSocket": {"port": 80}}}))]);
    assert_eq!(s.condition("DryRunWarning"), None);
    assert_eq!(s.sync(), "Succeeded");
    assert_eq!(container(&s)["livenessProbe"]["httpGet"], Value::Null);
    redeploy(&s, &[web_with(json!({}))]);
    assert_eq!(container(&s)["livenessProbe"], Value::Null);
}

#[test]
fn a_field_that_was_edited_by_hand_goes_when_git_drops_it_and_one_that_git_never_had_stays() {
    let s = scenario();
    deploy(&s, &[config_map("notes").data("old", "1")], json!({}));
    s.patch("ConfigMap", "notes", json!({"data": {"old": "edited", "theirs": "1"}}));
    redeploy(&s, &[config_map("notes")]);
    assert_eq!(s.get("ConfigMap", "notes")["data"], json!({"key": "value", "theirs": "1"}));
}

#[test]
fn one_port_keeps_two_names_through_a_create_an_edit_and_the_loss_of_one() {
    let s = scenario();
    let web = |names: &[&str]| {
        web_with(json!({"ports": Vec::from_iter(names.iter().map(|name| json!({"name": name, "containerPort": 80})))}))
    };
    let names = || Vec::from_iter(container(&s)["ports"].as_array().unwrap().iter().map(|it| it["name"].clone()));
    deploy(&s, &[web(&["http", "metrics"])], json!({}));
    assert_eq!(names(), ["http", "metrics"]);
    s.hard_refresh();
    assert_stays_synced(&s);
    redeploy(&s, &[web(&["http", "admin"])]);
    assert_eq!(names(), ["http", "admin"]);
    redeploy(&s, &[web(&["admin"])]);
    assert_eq!(names(), ["admin"]);
}

#[test]
fn a_custom_object_can_be_changed_after_the_version_that_wrote_it_has_gone() {
    let s = scenario();
    let group = widget_group(&s);
    let serve = |versions: &[&str]| {
        let mut crd = widget_crd(&group);
        let stored = crd["spec"]["versions"][0].clone();
        let version = |name: &&str| stored.clone().merge(json!({"name": name, "storage": *name == "v1"}));
        crd["spec"]["versions"] = versions.iter().map(version).collect();
        s.api.apply("", &crd);
    };
    serve(&["v1", "v1beta1"]);
    wait_for_widget_api(&s, 200);
    let old = widget(&group, "fan").merge(json!({"apiVersion": format!("{group}/v1beta1")}));
    deploy(&s, &[old], json!({}));

    serve(&["v1"]);
    s.eventually("a sync names the version that is served", || {
        s.sync() == "Failed"
            && s.operation()["message"].to_string().contains(&format!("Widget in {group}/v1, and not in"))
    });
    redeploy(&s, &[widget(&group, "fan").spec(json!({"size": 2}))]);
    assert_eq!(s.get(&format!("{group}/v1/Widget"), "fan")["spec"]["size"], 2);
}

#[test]
fn a_sync_leaves_an_injected_ca_bundle_and_an_aggregated_roles_rules() {
    let s = scenario();
    let (hooks, roles) =
        ("admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration", "rbac.authorization.k8s.io/v1/ClusterRole");
    let named = |kind: &str| kind.rsplit_once('/').map(|(version, kind)| object(version, kind, &s.name)).unwrap();
    let webhooks = |bundle| {
        let config = json!({"service": {"namespace": s.name, "name": "check"}, "caBundle": bundle});
        json!({"webhooks": [{"name": "a.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"], "clientConfig": config}]})
    };
    let role =
        json!({"aggregationRule": {"clusterRoleSelectors": [{"matchLabels": {"part-of": s.name}}]}, "rules": []});
    deploy(&s, &[named(hooks).merge(webhooks("Cg==")), named(roles).merge(role)], json!({}));
    s.api.patch(hooks, "", &s.name, webhooks("Y2VydA=="));
    s.api.patch(roles, "", &s.name, json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}));
    assert_stays_synced(&s);

    assert_eq!(s.sync(), "Succeeded");
    assert_says(&s.api.get(hooks, "", &s.name), &["Y2VydA=="]);
    assert_eq!(
        s.result("ClusterRole", &s.name)["message"],
        format!("clusterrole.rbac.authorization.k8s.io/{} unchanged", s.name)
    );
}

#[test]
fn replicas_that_git_drops_stay_only_for_an_autoscaler() {
    let s = scenario();
    let workloads =
        |replicas: Value| ["scaled", "plain"].map(|name| deployment(name).spec(json!({"replicas": replicas})));
    deploy_automated(&s, &workloads(3.into()));
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "scaled"});
    let scaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "scaled")
        .spec(json!({"scaleTargetRef": target, "maxReplicas": 6}));
    let revision = push(&s, &[&workloads(Value::Null)[..], &[scaler]].concat());
    assert_eq!(wait_sync_of(&s, &revision), "Succeeded");
    s.wait_synced(&revision);
    assert_eq!(["scaled", "plain"].map(|name| s.get("Deployment", name)["spec"]["replicas"].clone()), [3, 1]);
}

#[test]
fn a_null_in_helm_values_reaches_a_child_app_and_its_sync() {
    let parent = scenario();
    let child = parent.sibling();
    child.repo.write("app/Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}");
    child.repo.write("app/values.yaml", "limits: {cpu: small, memory: small}");
    child.repo.write(
        "app/templates/a.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: limits}\ndata: {{ toJson .Values.limits }}",
    );
    child.repo.commit();
    let declared = |limits: Value| {
        let mut app = child_manifest(&child);
        app["spec"]["source"]["helm"] = json!({"valuesObject": {"limits": limits}});
        [app, settings("1")]
    };
    parent.commit(&declared(json!({"memory": "large"})));
    parent.create_automated(json!({}));
    child.wait_object("ConfigMap", "limits");

    push(&parent, &declared(json!({"memory": "large", "cpu": null})));
    child.eventually("the default goes", || child.get("ConfigMap", "limits")["data"] == json!({"memory": "large"}));
    child.wait_idle();
    assert_stays_synced(&child);
    assert_eq!(child.history().len(), 2);
}

#[test]
fn a_kind_that_has_moved_to_another_group_is_named_there() {
    let s = scenario();
    s.commit(&[object("extensions/v1beta1", "Ingress", "web")]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Failed");
    assert_says(&s.operation()["message"], &["Ingress in networking.k8s.io/v1, and not in extensions/v1beta1"]);
}
