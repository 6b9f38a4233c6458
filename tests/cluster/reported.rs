//! Faults that people have met with Argo CD, and upheavals in the middle of an app's life.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{
    Manifest, config_map, deployment, hook, namespace, object, project, secret, widget, widget_crd,
};

use crate::support::{
    alone, assert_says, assert_stays_synced, child_manifest, commit_change, delete_with_cascade, deploy,
    deploy_automated, drift, live_version, push, retries, scenario, settings, uid, wait_app_gone, wait_message,
    web_with, widget_group,
};

const WEBHOOKS: &str = "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration";

/// Sends the namespace's requests that match the rule to a webhook whose Service does not exist.
fn add_failing_webhook(s: &Scenario, namespace: &str, rule: Value) {
    let webhook = json!({
        "name": "down.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "default", "name": "absent"}},
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [rule.merge(json!({"apiGroups": ["*"], "apiVersions": ["*"]}))],
    });
    let (api_version, kind) = WEBHOOKS.rsplit_once('/').unwrap();
    s.api.apply("", &object(api_version, kind, &s.name).merge(json!({"webhooks": [webhook]})));
}

/// Makes updates in the app's namespace fail.
#[track_caller]
fn break_admission(s: &Scenario) {
    s.apply(&config_map("probe"));
    add_failing_webhook(s, &s.name, json!({"operations": ["UPDATE"], "resources": ["configmaps", "deployments"]}));
    let path = format!("/api/v1/namespaces/{}/configmaps/probe?dryRun=All", s.name);
    s.eventually("the webhook fails updates", || {
        s.api.send("PUT", &path, Some(("application/json", &config_map("probe")))).is_ok_and(|it| it.code == 500)
    });
}

#[test]
fn nothing_is_synced_in_a_default_project_that_cannot_be_created() {
    let s = alone();
    let home = s.controller.namespace.as_str();
    s.eventually("the default project exists", || s.api.get("AppProject", home, "default"));
    add_failing_webhook(&s, home, json!({"operations": ["CREATE"], "resources": ["appprojects"]}));
    let path = format!("/apis/argoproj.io/v1alpha1/namespaces/{home}/appprojects?dryRun=All");
    let probe = project("probe");
    s.eventually("the webhook fails creates", || {
        s.api.send("POST", &path, Some(("application/json", &probe))).is_ok_and(|it| it.code == 500)
    });
    s.api.delete("AppProject", home, "default");
    s.controller.restart();

    let revision = s.commit(&[config_map("settings")]);
    s.create_automated(json!({}));
    let is_refusal = |line: &str| line.contains("creating the default project") && line.contains(&s.name);
    s.eventually("the app's pass fails", || s.controller.log().lines().any(is_refusal));
    assert!(!s.exists("ConfigMap", "settings"));

    s.api.delete(WEBHOOKS, "", &s.name);
    s.wait_deployed(&revision);
}

#[test]
fn a_webhook_that_is_down_keeps_each_verdict_and_warns_until_it_is_gone() {
    let s = scenario();
    // The server respells the quantity, so only a dry run can show that the Deployment is in sync.
    deploy(&s, &[web_with(json!({"resources": {"requests": {"cpu": 0.2}}})), config_map("edited")], json!({}));
    drift(&s, "edited");
    s.wait_sync_status("OutOfSync");
    let objects = [("Deployment", "web"), ("ConfigMap", "edited")];
    let verdicts = || objects.map(|(kind, name)| s.resource(kind, name)["status"].clone());

    break_admission(&s);
    s.hard_refresh();
    for (kind, name) in objects {
        let warning = format!("{kind} {}/{name}: cannot be compared for now", s.name);
        assert_says(&s.status()["conditions"], &["DryRunWarning", &warning, "down.example.com"]);
    }
    assert_eq!(verdicts(), ["Synced", "OutOfSync"]);
    assert_eq!(s.condition("ComparisonError"), None);

    s.api.delete(WEBHOOKS, "", &s.name);
    s.eventually("the warning ends with no refresh", || s.condition("DryRunWarning").is_none());
    assert_eq!(verdicts(), ["Synced", "OutOfSync"]);
}

#[test]
fn a_source_hydrator_is_named_in_a_warning() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    s.edit(json!({"spec": {"sourceHydrator": {
        "drySource": {"repoURL": s.repo.url(), "path": "dry", "targetRevision": "main"},
        "syncSource": {"targetBranch": "hydrated", "path": "app"},
    }}}));
    assert_says(&s.wait_condition("ConfigurationWarning"), &["spec.sourceHydrator", "point spec.source at"]);
    assert!(s.deleted().is_empty());
}

#[test]
fn the_finished_hook_of_one_commit_does_not_count_for_the_next() {
    let s = scenario();
    deploy_automated(&s, &[hook("migrate", "PreSync"), settings("1")]);
    let finished = uid(&s, "Job", "migrate");

    let revision = push(&s, &[hook("migrate", "PreSync").image("hold"), settings("2")]);
    s.eventually("a new hook starts", || {
        s.get("Job", "migrate")["metadata"]["uid"].as_str().is_some_and(|uid| uid != finished)
    });
    s.refresh();
    assert_eq!(live_version(&s), "1");
    s.release("migrate");
    s.wait_deployed(&revision);
}

#[test]
fn the_namespace_is_made_before_the_earliest_hook_and_its_labels_need_no_commit() {
    let s = scenario();
    let labelled = |team: &str| json!({"syncPolicy": {"managedNamespaceMetadata": {"labels": {"team": team}}}});
    let revision = s.commit(&[secret("seed", "sesame").hook("PreSync").wave(-100), settings("1")]);
    let policy = json!({"syncPolicy": {"automated": {"selfHeal": true}, "syncOptions": ["CreateNamespace=true"]}});
    s.declare(&s.application().spec(policy).spec(labelled("blue")));
    s.wait_deployed(&revision);
    assert_eq!(s.written(), [s.name.as_str(), "seed", "settings"]);

    s.edit(json!({"spec": labelled("green")}));
    s.eventually("the label follows", || s.get("Namespace", &s.name)["metadata"]["labels"]["team"] == "green");
    s.wait_deployed(&revision);
}

#[test]
fn defaults_in_the_list_of_a_custom_resource_are_no_difference() {
    let s = scenario();
    let group = widget_group(&s);
    let fields = json!({"name": {"type": "string"}, "teeth": {"type": "integer", "default": 12}});
    let cogs = json!({"type": "array", "items": {"type": "object", "properties": fields}});
    let mut crd = widget_crd(&group);
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] =
        json!({"spec": {"type": "object", "properties": {"size": {"type": "integer"}, "cogs": cogs}}});
    let with_cog = |cog: Value| [crd.clone(), widget(&group, "gear").spec(json!({"cogs": [cog]}))];

    deploy(&s, &with_cog(json!({"name": "main"})), json!({}));
    assert_eq!(s.get(&format!("{group}/v1/Widget"), "gear")["spec"]["cogs"][0]["teeth"], 12);
    s.hard_refresh();
    assert_stays_synced(&s);
    commit_change(&s, &with_cog(json!({"name": "main", "teeth": 13})));
}

#[test]
fn a_child_that_spells_out_its_defaults_leaves_its_parent_synced() {
    let (child, parent) = (scenario(), scenario());
    let revision = child.commit(&[settings("1")]);
    let defaults = json!({
        "source": {"directory": {"recurse": false}},
        "syncPolicy": {"automated": {"prune": false, "allowEmpty": false}},
        "ignoreDifferences": [],
        "info": [],
    });
    deploy(&parent, &[child_manifest(&child).spec(defaults)], json!({}));
    child.wait_deployed(&revision);
    parent.hard_refresh();
    assert_stays_synced(&parent);
}

#[test]
fn a_cascade_spares_the_namespace_that_another_app_declares() {
    let (leaving, staying) = (scenario(), scenario());
    let shared = || json!({"destination": {"namespace": leaving.name}});
    for (app, name) in [(&staying, "stays"), (&leaving, "leaves")] {
        app.commit(&[namespace(&leaving.name), config_map(name)]);
        app.create(shared());
        assert_eq!(app.sync(), "Succeeded");
    }
    delete_with_cascade(&leaving);
    wait_app_gone(&leaving);
    assert_eq!(leaving.deleted(), ["leaves"]);
    assert!(leaving.exists("ConfigMap", "stays"));
}

#[test]
fn a_sync_starts_over_when_its_namespace_is_deleted_under_it() {
    let s = scenario();
    let revision = s.commit(&[config_map("before").wave(-1), deployment("web").image("hold"), settings("1").wave(1)]);
    s.create_automated(retries(-1, "1s").merge(json!({"syncPolicy": {"syncOptions": ["CreateNamespace=true"]}})));
    wait_message(&s, "waiting for healthy state of apps/Deployment/web");
    let doomed = uid(&s, "Namespace", &s.name);

    s.delete("Namespace", &s.name);
    s.eventually("the namespace is made again", || {
        s.get("Namespace", &s.name)["metadata"]["uid"].as_str().is_some_and(|uid| uid != doomed)
    });
    s.release("web");
    s.wait_deployed(&revision);
    assert!(s.exists("ConfigMap", "before") && s.exists("ConfigMap", "settings"));
}

#[test]
fn a_burst_of_commits_ends_at_the_last_and_never_goes_back() {
    let s = scenario();
    let at = |number: usize| [settings(&number.to_string()), config_map(&format!("brief-{number}"))];
    let mut revisions = vec![deploy_automated(&s, &at(0))];
    for number in 1..=10 {
        revisions.push(s.commit(&at(number)));
        s.edit(json!({}).annotate("argocd.argoproj.io/refresh", "normal"));
    }
    s.settle();
    s.wait_deployed(&revisions[10]);

    assert_eq!(live_version(&s), "10");
    let left: Vec<_> = (0..=10).filter(|number| s.exists("ConfigMap", &format!("brief-{number}"))).collect();
    assert_eq!(left, [10]);
    assert!(s.history().iter().map(|synced| revisions.iter().position(|it| it == synced)).is_sorted());
    assert!(s.deleted().iter().all(|name| name.starts_with("brief-")));
}
