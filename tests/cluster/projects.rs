//! What an AppProject lets its apps do, and when.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, object, project, secret};
use skiff_harness::{IN_CLUSTER, Scenario};

use crate::support::{alone, assert_says, assert_stays_synced, deploy, scenario};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Declares a project with the scenario's name, and returns the part of an app's spec that joins it.
fn own_project(s: &Scenario, rules: Value) -> Value {
    s.declare(&project(&s.name).spec(rules));
    json!({"project": s.name})
}

fn amend_project(s: &Scenario, rules: Value) {
    s.api.patch("AppProject", &s.controller.namespace, &s.name, json!({"spec": rules}));
}

#[track_caller]
fn wait_refusal(s: &Scenario, reason: &str) {
    s.eventually(&format!("the app is refused: {reason}"), || {
        s.condition("InvalidSpecError").is_some_and(|message| message.contains(reason))
    });
    assert_eq!(s.status()["sync"]["status"], "Unknown");
}

/// Makes a ServiceAccount in the destination that may do anything to ConfigMaps and nothing else.
fn make_config_map_account(s: &Scenario, name: &str) {
    s.apply(&object("v1", "ServiceAccount", name));
    let rule = json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]});
    s.apply(&object(RBAC, "Role", name).merge(json!({"rules": [rule]})));
    s.apply(&object(RBAC, "RoleBinding", name).merge(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": s.name, "name": name}],
    })));
    let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}).spec(json!({
        "user": format!("system:serviceaccount:{}:{name}", s.name),
        "resourceAttributes": {"namespace": s.name, "verb": "patch", "resource": "configmaps"},
    }));
    s.eventually("the account has its rights", || s.api.create("", &review)["status"]["allowed"] == true);
}

#[test]
fn an_app_is_synced_only_from_permitted_repositories_to_permitted_destinations() {
    let s = scenario();
    let revision = s.commit(&[config_map("settings")]);
    s.create_automated(own_project(&s, json!({"sourceRepos": ["*", format!("!{}", s.repo.url())]})));
    wait_refusal(&s, &format!("application repo {} is not permitted in project '{}'", s.repo.url(), s.name));
    assert_eq!(s.sync(), "Error");

    let only = |namespace: &str| json!([{"server": IN_CLUSTER, "namespace": namespace}]);
    amend_project(&s, json!({"sourceRepos": [s.repo.url()], "destinations": only("team-*")}));
    wait_refusal(&s, &format!("namespace '{}' do not match any of the allowed destinations", s.name));
    s.settle();
    assert_eq!(s.written(), [""; 0]);

    amend_project(&s, json!({"destinations": only("app-*")}));
    s.wait_deployed(&revision);
    assert_eq!(s.condition("InvalidSpecError"), None);
}

#[test]
fn one_forbidden_object_fails_the_sync_before_anything_is_written() {
    let s = scenario();
    s.commit(&[
        config_map("permitted"),
        config_map(&s.name).in_namespace("default"),
        object(RBAC, "ClusterRole", &s.name),
        secret("token", "sesame").hook("PostSync"),
    ]);
    let rules = json!({
        "destinations": [{"server": "*", "namespace": s.name}],
        "namespaceResourceBlacklist": [{"group": "", "kind": "Secret"}],
    });
    s.create(own_project(&s, rules));

    assert_eq!(s.sync(), "Failed");
    let offences = [
        "namespace default is not permitted in project",
        "resource rbac.authorization.k8s.io:ClusterRole is not permitted in project",
        "resource :Secret is not permitted in project",
    ];
    assert_says(&s.operation()["message"], &offences);
    assert_eq!(s.resource("ClusterRole", &s.name)["status"], "Unknown");
    assert_eq!(s.written(), [""; 0]);
}

#[test]
fn an_object_of_a_kind_that_became_forbidden_is_not_pruned() {
    let s = scenario();
    deploy(&s, &[config_map("settings"), secret("token", "sesame")], own_project(&s, json!({})));
    amend_project(&s, json!({"namespaceResourceWhitelist": [{"group": "", "kind": "ConfigMap"}]}));
    s.eventually("the Secret is forbidden", || s.resource("Secret", "token")["status"] == "Unknown");

    let revision = s.commit(&[config_map("settings")]);
    assert_eq!(s.sync_with(json!({"prune": true})), "Succeeded");
    s.wait_synced(&revision);
    assert_eq!(s.deleted(), [""; 0]);
}

#[test]
fn the_default_project_is_created_and_any_other_must_exist() {
    let s = scenario();
    let home = s.controller.namespace.as_str();
    let default = s.eventually("the default project exists", || s.api.get("AppProject", home, "default"));
    assert_eq!(default["spec"]["sourceRepos"], json!(["*"]));
    assert_eq!(default["spec"]["clusterResourceWhitelist"], json!([{"group": "*", "kind": "*"}]));

    let revision = s.commit(&[config_map("settings")]);
    s.create_automated(json!({"project": s.name}));
    let missing = format!("Application referencing project {} which does not exist", s.name);
    wait_refusal(&s, &missing);
    s.declare(&project(&s.name));
    s.wait_deployed(&revision);

    s.api.delete("AppProject", home, &s.name);
    wait_refusal(&s, &missing);
    s.settle();
    assert!(s.exists("ConfigMap", "settings"));
}

#[test]
fn a_deny_window_holds_every_sync_or_only_automated_ones() {
    let s = scenario();
    let always = json!({"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": [s.name]});
    s.commit(&[config_map("settings")]);
    s.create_automated(own_project(&s, json!({"syncWindows": [always]})));
    s.settle();
    assert_eq!(s.operation(), Value::Null);

    s.start_sync(json!({}));
    s.eventually("the sync is blocked", || s.operation()["message"] == "Sync operation blocked by sync window");
    assert_eq!(s.written(), [""; 0]);
    amend_project(&s, json!({"syncWindows": [always.merge(json!({"manualSync": true}))]}));
    assert_eq!(s.finish_sync(), "Succeeded");

    let revision = s.commit(&[config_map("settings").data("key", "new")]);
    s.settle();
    assert_eq!(s.get("ConfigMap", "settings")["data"]["key"], "value");
    amend_project(&s, json!({"syncWindows": null}));
    s.wait_deployed(&revision);
}

#[test]
fn orphans_are_counted_and_left_alone() {
    let s = scenario();
    s.apply(&config_map("forgotten"));
    s.apply(&config_map("scratch-pad"));
    let rules = json!({"orphanedResources": {"warn": true, "ignore": [{"kind": "ConfigMap", "name": "scratch-*"}]}});
    deploy(&s, &[config_map("settings")], own_project(&s, rules));
    assert_eq!(s.sync_with(json!({"prune": true})), "Succeeded");
    assert_stays_synced(&s);
    assert_eq!(s.wait_condition("OrphanedResourceWarning"), "Application has 1 orphaned resources");
    assert_eq!(s.deleted(), [""; 0]);

    s.delete("ConfigMap", "forgotten");
    s.refresh();
    assert_eq!(s.condition("OrphanedResourceWarning"), None);
}

#[test]
fn a_global_project_adds_its_rules_to_the_projects_that_it_selects() {
    let s = alone();
    let unselected = s.sibling();
    s.declare(&project("baseline").spec(json!({"namespaceResourceBlacklist": [{"group": "", "kind": "Secret"}]})));
    s.declare(&project(&s.name).label("tier", "tenant"));
    deploy(&s, &[secret("token", "sesame")], json!({"project": s.name}));

    let entries = "- {projectName: baseline, labelSelector: {matchLabels: {tier: tenant}}}";
    s.controller.configure(json!({"globalProjects": entries}));
    s.eventually("the Secret is forbidden", || s.resource("Secret", "token")["status"] == "Unknown");
    assert_eq!(s.sync(), "Failed");
    deploy(&unselected, &[secret("token", "sesame")], own_project(&unselected, json!({})));

    s.api.delete("AppProject", &s.controller.namespace, "baseline");
    s.wait_sync_status("Synced");
}

#[test]
fn under_impersonation_a_sync_has_only_the_rights_of_the_account_of_its_project() {
    let s = alone();
    s.controller.configure(json!({"application.sync.impersonation.enabled": "true"}));
    // Nothing shows when the setting arrives, but a controller that starts has read it.
    s.controller.restart();
    s.commit(&[config_map("settings"), secret("token", "sesame")]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Error");
    assert_says(&s.operation()["message"], &["no matching service account found", &s.name]);
    assert!(!s.exists("ConfigMap", "settings"));

    make_config_map_account(&s, "deployer");
    let account = json!({"server": IN_CLUSTER, "namespace": s.name, "defaultServiceAccount": "deployer"});
    s.edit(json!({"spec": own_project(&s, json!({"destinationServiceAccounts": [account]}))}));
    assert_eq!(s.sync(), "Failed");
    let user = format!("system:serviceaccount:{}:deployer", s.name);
    assert_says(&s.result("Secret", "token")["message"], &["forbidden", &user]);
    assert!(s.exists("ConfigMap", "settings") && !s.exists("Secret", "token"));
}

#[test]
fn a_project_that_requires_signatures_deploys_nothing_unchecked() {
    let s = scenario();
    let revision = s.commit(&[config_map("settings")]);
    s.create_automated(own_project(&s, json!({"signatureKeys": [{"keyID": "0123456789ABCDEF"}]})));
    wait_refusal(&s, "does not verify signatures; remove signatureKeys");
    assert_eq!(s.sync(), "Error");

    let integrity = |mode: &str| {
        let policy = json!({"repos": [{"url": "*"}], "gpg": {"mode": mode, "keys": ["0123456789ABCDEF"]}});
        json!({"git": {"policies": [policy]}})
    };
    amend_project(&s, json!({"signatureKeys": null, "sourceIntegrity": integrity("head")}));
    wait_refusal(&s, "does not verify signatures; remove sourceIntegrity");
    s.settle();
    assert_eq!(s.written(), [""; 0]);

    amend_project(&s, json!({"sourceIntegrity": integrity("none")}));
    s.wait_deployed(&revision);
}
