//! Two installations on one cluster, each with an app of the same name. Their tracking marks are then the same too.

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, namespace, object, secret};
use skiff_harness::{Scenario, unique_name};

use crate::support::{
    alone, assert_says, delete_with_cascade, deploy, deploy_automated, ok, push, scenario, settings, wait_app_gone,
};

const WARNING: &str = "ConfigurationWarning";

/// The namespace and name of an Application.
fn title(s: &Scenario) -> String {
    format!("{}/{}", s.controller.namespace, s.name)
}

#[test]
fn neither_app_prunes_or_cascades_to_the_objects_of_the_other() {
    let first = scenario();
    let hook = secret("hook", "x").annotate("argocd.argoproj.io/hook", "PreSync");
    deploy_automated(&first, &[config_map("first"), secret("key", "x"), hook]);

    let (second, trial) = (first.namesake_under(alone().controller.clone()), unique_name("trial"));
    let on_trial = || -> Vec<String> {
        let all = second.api.list("ConfigMap", &trial).into_iter();
        all.map(|it| it["metadata"]["name"].as_str().unwrap().to_owned())
            .filter(|it| it != "kube-root-ca.crt")
            .collect()
    };
    second.api.apply("", &namespace(&trial));
    let revision = second.commit(&[settings("1"), config_map("old")]);
    second.create_automated(json!({"destination": {"namespace": trial}}));
    second.wait_deployed(&revision);
    assert_says(&second.wait_condition(WARNING), &[&title(&first), "first", "Rename"]);
    assert_says(&first.wait_condition(WARNING), &[&title(&second)]);
    assert!(!ok(&second, &["plan", &second.name, "-o", "json"]).contains("\"Prune\""));

    second.wait_deployed(&push(&second, &[settings("2")]));
    first.wait_deployed(&push(&first, &[config_map("first").data("key", "new"), secret("key", "x")]));
    assert_eq!(on_trial(), ["settings"]);

    delete_with_cascade(&second);
    wait_app_gone(&second);
    assert_eq!(on_trial(), [""; 0]);
    assert_eq!(second.deleted(), [""; 0]);
    assert!(first.exists("ConfigMap", "first") && first.exists("Secret", "key") && first.exists("Secret", "hook"));
}

#[test]
fn an_application_left_by_an_earlier_installation_holds_its_objects_until_it_is_deleted() {
    let earlier = alone();
    deploy_automated(&earlier, &[settings("1"), config_map("old")]);
    earlier.controller.kill();

    let s = earlier.namesake_under(scenario().controller.clone());
    deploy_automated(&s, &[settings("2")]);
    assert_says(&s.wait_condition(WARNING), &[&title(&earlier), "old"]);
    assert_eq!(s.sync_with(json!({"prune": true})), "Succeeded");
    assert!(s.exists("ConfigMap", "old"));

    earlier.delete_app();
    s.wait_gone("ConfigMap", "old");
    s.eventually("the warning is gone", || s.condition(WARNING).is_none());
}

#[test]
fn a_leftover_or_hook_of_the_other_is_spared_in_any_namespace_even_if_it_has_no_status() {
    let other = alone();
    let role = object("rbac.authorization.k8s.io/v1", "ClusterRole", &other.name);
    let hook = config_map("hook").annotate("argocd.argoproj.io/hook", "PreSync");
    deploy(&other, &[config_map("kept"), config_map("dropped"), role, hook], json!({}));
    push(&other, &[config_map("kept")]);
    other.wait_sync_status("OutOfSync");
    other.controller.kill();

    let s = other.namesake_under(scenario().controller.clone());
    let own_hook = secret("own-hook", "x").annotate("argocd.argoproj.io/hook", "PreSync");
    deploy_automated(&s, &[settings("1"), config_map("old"), own_hook]);
    s.wait_deployed(&push(&s, &[settings("2")]));
    assert_eq!(s.deleted(), ["old"]);

    other.edit(json!({"status": null}));
    s.hard_refresh();
    assert_eq!(s.sync_with(json!({"prune": true})), "Succeeded");
    delete_with_cascade(&s);
    wait_app_gone(&s);
    assert!(!s.exists("ConfigMap", "settings") && !s.exists("Secret", "own-hook"));
    assert!(["kept", "dropped", "hook"].iter().all(|name| s.exists("ConfigMap", name)));
    assert!(s.api.get("ClusterRole", "", &s.name).is_some());
}
