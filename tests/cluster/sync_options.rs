//! The options of an app, of an object and of one sync.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, job, pvc, widget};

use crate::support::{
    TRACKING_ID, assert_says, binding, commit_change, deploy, install_widgets, redeploy, scenario, uid, widget_group,
};

fn options(options: &[&str]) -> Value {
    json!({"syncPolicy": {"syncOptions": options}})
}

fn forced() -> Value {
    json!({"syncStrategy": {"hook": {"force": true}}})
}

fn synced_names(s: &Scenario) -> Vec<Value> {
    s.results().iter().map(|row| row["name"].clone()).collect()
}

#[test]
fn create_namespace_makes_the_destination_and_keeps_its_metadata_current() {
    let s = scenario();
    let revision = s.commit(&[config_map("settings")]);
    s.declare(&s.application());
    assert_eq!(s.sync(), "Failed");
    assert_says(&s.operation()["message"], &[&s.name, "not found"]);

    s.edit(json!({"spec": options(&["CreateNamespace=true"])}));
    assert_eq!(s.sync(), "Succeeded");
    s.wait_synced(&revision);
    let metadata = || s.wait_object("Namespace", &s.name)["metadata"].clone();
    assert_eq!(metadata()["annotations"][TRACKING_ID], Value::Null);
    assert_eq!(s.resource("Namespace", &s.name), Value::Null);

    let manage = |wanted: Value| {
        s.edit(json!({"spec": {"syncPolicy": {"managedNamespaceMetadata": wanted}}}));
        s.wait_sync_status("OutOfSync");
        assert_eq!(s.sync(), "Succeeded");
        s.wait_synced(&revision);
    };
    manage(json!({"labels": {"team": "blue", "tier": "test"}, "annotations": {"contact": "ops"}}));
    assert_eq!(metadata()["labels"]["tier"], "test");
    assert_eq!(metadata()["annotations"]["contact"], "ops");

    s.patch("Namespace", &s.name, json!({}).label("added", "by-hand"));
    manage(json!({"labels": {"team": "red", "tier": null}}));
    assert_eq!(metadata()["labels"], json!({"team": "red", "added": "by-hand", "kubernetes.io/metadata.name": s.name}));
}

#[test]
fn replace_overwrites_the_whole_object_and_with_force_recreates_it() {
    let s = scenario();
    let manifests =
        |value: &str| [config_map("replaced").data("key", value), config_map("recreated").sync_options("Force=true")];
    deploy(&s, &manifests("old"), options(&["Replace=true"]));
    let (replaced, recreated) = (uid(&s, "ConfigMap", "replaced"), uid(&s, "ConfigMap", "recreated"));
    s.patch("ConfigMap", "replaced", json!({}).data("added", "by hand"));

    redeploy(&s, &manifests("new"));
    assert_eq!(s.get("ConfigMap", "replaced")["data"], json!({"key": "new"}));
    assert_eq!(s.result("ConfigMap", "replaced")["message"], "configmap/replaced replaced");
    assert_eq!(uid(&s, "ConfigMap", "replaced"), replaced);
    assert_ne!(uid(&s, "ConfigMap", "recreated"), recreated);
}

#[test]
fn force_recreates_what_cannot_be_changed_but_never_for_a_manifest_that_is_invalid() {
    let s = scenario();
    let frozen = |value: &str| config_map("frozen").data("key", value).merge(json!({"immutable": true}));
    deploy(&s, &[frozen("old"), deployment("web")], json!({}));

    let revision = commit_change(&s, &[frozen("new"), deployment("web").image("ok:2")]);
    assert_eq!(s.sync(), "Failed");
    assert_says(&s.result("ConfigMap", "frozen")["message"], &["immutable"]);
    assert_eq!(s.sync_with(forced()), "Succeeded");
    s.wait_synced(&revision);
    assert_eq!(s.get("ConfigMap", "frozen")["data"]["key"], "new");

    let mistyped = deployment("web").spec(json!({"selector": {"matchLabels": {"app": "wbe"}}}));
    for option in ["Force=true", "Force=true,Replace=true"] {
        commit_change(&s, &[frozen("new"), mistyped.clone().sync_options(option)]);
        assert_eq!(s.sync(), "Failed", "{option}");
        assert_says(&s.result("Deployment", "web")["message"], &["does not match template"]);
    }
    assert_eq!(s.deleted(), ["frozen"]);
}

#[test]
fn force_recreates_a_volume_claim_only_by_hand_and_a_binding_of_skiff_never() {
    let s = scenario();
    let manifests = |mode: &str, role: &str| {
        let claim = pvc("data").spec(json!({"accessModes": [mode]}));
        [claim, binding(role, &s.controller.namespace, "skiff")].map(|it| it.sync_options("Force=true"))
    };
    let revision = s.commit(&manifests("ReadWriteOnce", "view"));
    s.create_automated(json!({"syncPolicy": {"retry": {"limit": 0}}}));
    s.wait_synced(&revision);

    s.commit(&manifests("ReadWriteMany", "edit"));
    s.refresh();
    s.wait_phase("Failed");
    assert_says(&s.result("PersistentVolumeClaim", "data")["message"], &["never recreates what may hold data"]);
    assert_eq!(s.deleted(), [""; 0]);

    assert_eq!(s.sync(), "Failed");
    assert_says(&s.result("RoleBinding", "access")["message"], &["gives it its own rights"]);
    assert_eq!(s.get("PersistentVolumeClaim", "data")["spec"]["accessModes"], json!(["ReadWriteMany"]));
    assert_eq!(s.deleted(), ["data"]);
}

#[test]
fn a_sync_can_be_narrowed_to_chosen_objects_to_no_hooks_or_to_what_differs() {
    let s = scenario();
    let hook = config_map("hook").hook("PreSync");
    let revision = s.commit(&[hook.clone(), config_map("first"), config_map("second")]);
    s.create(json!({}));

    assert_eq!(s.sync_with(json!({"resources": [{"kind": "ConfigMap", "name": "second"}]})), "Succeeded");
    assert_eq!(s.written(), ["second"]);
    assert_eq!(s.history(), [""; 0]);

    assert_eq!(s.sync_with(json!({"syncStrategy": {"apply": {}}})), "Succeeded");
    assert_eq!(synced_names(&s), ["first", "second"]);
    assert!(!s.exists("ConfigMap", "hook"));
    assert_eq!(s.history(), [revision]);

    s.edit(json!({"spec": options(&["ApplyOutOfSyncOnly=true"])}));
    redeploy(&s, &[hook, config_map("first"), config_map("second").data("key", "new")]);
    assert_eq!(synced_names(&s), ["hook", "second"]);
}

#[test]
fn a_dry_run_reports_each_task_and_writes_nothing() {
    let s = scenario();
    deploy(&s, &[config_map("changed"), config_map("dropped")], json!({}));
    commit_change(&s, &[config_map("changed").data("key", "new"), config_map("added"), job("migrate").hook("PreSync")]);
    let (writes, history) = (s.writes(), s.history());

    assert_eq!(s.sync_with(json!({"dryRun": true, "prune": true})), "Succeeded");
    for (kind, name, message) in [
        ("Job", "migrate", "job.batch/migrate created (dry run)"),
        ("ConfigMap", "added", "configmap/added created (dry run)"),
        ("ConfigMap", "changed", "configmap/changed configured (dry run)"),
        ("ConfigMap", "dropped", "pruned (dry run)"),
    ] {
        assert_eq!(s.result(kind, name)["message"], message);
    }
    assert_eq!(s.writes(), writes);
    assert_eq!(s.history(), history);
    assert_eq!(s.status()["sync"]["status"], "OutOfSync");
}

#[test]
fn a_kind_that_the_cluster_lacks_stops_the_sync_unless_it_is_said_to_come_later() {
    let s = scenario();
    let (installer, gear) = (job("installer").image("hold"), widget(&widget_group(&s), "gear").wave(1));
    s.commit(&[installer.clone(), gear.clone()]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Failed");
    assert_says(&s.operation()["message"], &["tasks are not valid", "does not serve the kind Widget"]);
    assert_eq!(s.written(), [""; 0]);

    let revision = s.commit(&[installer, gear.sync_options("SkipDryRunOnMissingResource=true")]);
    s.start_sync(json!({}));
    s.wait_object("Job", "installer");
    install_widgets(&s);
    s.release("installer");
    assert_eq!(s.finish_sync(), "Succeeded");
    s.wait_deployed(&revision);
}

#[test]
fn an_object_of_another_app_is_taken_over_unless_that_is_to_fail() {
    let owner = scenario();
    deploy(&owner, &[config_map("shared")], json!({}));
    let rival = owner.sibling();
    rival.commit(&[config_map("shared").in_namespace(&owner.name).data("key", "rival"), config_map("own")]);
    rival.create(options(&["FailOnSharedResource=true"]));
    let warning = rival.wait_condition("SharedResourceWarning");
    assert_says(&warning, &["ConfigMap/shared is part of applications", &rival.name, &owner.name]);

    assert_eq!(rival.sync(), "Failed");
    assert_eq!(rival.operation()["message"], format!("Shared resource found: {warning}"));
    assert!(!rival.exists("ConfigMap", "own"));
    assert_eq!(owner.get("ConfigMap", "shared")["data"]["key"], "value");

    rival.edit(json!({"spec": options(&[])}));
    assert_eq!(rival.sync(), "Succeeded");
    assert_eq!(owner.get("ConfigMap", "shared")["data"]["key"], "rival");
    owner.wait_condition("SharedResourceWarning");
}

#[test]
fn settings_that_would_be_ignored_are_named_with_their_fix_and_stop_nothing() {
    let s = scenario();
    let manifests = [
        config_map("settings").annotate("argocd.argoproj.io/sync-wave", "first").sync_options("Prune=no"),
        config_map("hook").hook("Presync").delete_policy("HookSucceded"),
    ];
    let rule = json!({"group": "core", "kind": "Service", "jsonPointers": ["/metadata/labels/example.com/team"]});
    deploy(&s, &manifests, options(&["CreateNamspace=true", "Force=true"]).merge(json!({"ignoreDifferences": [rule]})));
    let fixes = [
        "ConfigurationWarning",
        "did you mean CreateNamespace?",
        "only has an effect in an object's sync-options annotation",
        "Prune takes true or false or confirm",
        "is no whole number",
        "did you mean PreSync?",
        "did you mean HookSucceeded?",
        "leave group out for core kinds",
        "write /metadata/labels/example.com~1team",
    ];
    assert_says(&s.status()["conditions"], &fixes);

    s.edit(json!({"spec": {"syncPolicy": null, "ignoreDifferences": null}}));
    redeploy(&s, &[config_map("settings")]);
    assert_eq!(s.condition("ConfigurationWarning"), None);
}
