//! What `status` and `why` say of sets, pauses and a stopped controller, and commands for several apps at once.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, namespace, object, pvc};

use crate::support::{
    alone, assert_says, deploy_automated, drift, invalid_config_map, live_version, printed, settings, skiff,
};

const SET: &str = "argoproj.io/v1alpha1/ApplicationSet";

/// Standard output and standard error. `APP` stands for the scenario's name.
#[track_caller]
fn run(s: &Scenario, arguments: &str, code: i32) -> [String; 2] {
    let output = skiff(s, &arguments.replace("APP", &s.name).split(' ').collect::<Vec<_>>());
    assert_eq!(output.status.code(), Some(code), "skiff {arguments}\n{}", printed(&output));
    [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap())
}

#[track_caller]
fn report(s: &Scenario, arguments: &str, code: i32) -> Value {
    serde_json::from_str(&run(s, &format!("{arguments} -o json"), code)[0]).unwrap()
}

fn listed(s: &Scenario, name: &str) -> Value {
    report(s, "status", 0).as_array().unwrap().iter().find(|app| app["name"] == name).cloned().unwrap_or_default()
}

#[track_caller]
fn wait_set(s: &Scenario, attention: &str) {
    s.eventually(&format!("the set is {attention}"), || report(s, "status --sets", 0)[0]["attention"] == attention);
}

#[test]
fn a_broken_or_holding_set_is_listed_explained_and_approved() {
    let s = alone();
    s.api.apply("", &namespace(&s.name));
    s.repo.write_manifests("feeds/all.yaml", &[config_map("feeds")]);
    s.repo.write_manifests("gallery/all.yaml", &[pvc("library")]).commit();
    let generators = |names: &[&str]| json!([{"list": {"elements": Vec::from_iter(names.iter().map(|name| json!({"name": name})))}}]);
    let spec = json!({"source": {"path": "{{ .name }}"}, "syncPolicy": {"automated": {}}});
    let template = json!({"metadata": {"name": "{{ .name }}"}, "spec": s.application().spec(spec)["spec"]});
    let spec = json!({"goTemplate": true, "generators": generators(&["feeds", "gallery"]), "template": template});
    s.declare(&object("argoproj.io/v1alpha1", "ApplicationSet", &s.name).spec(spec));
    let edit = |spec: Value| s.api.patch(SET, &s.controller.namespace, &s.name, json!({"spec": spec}));
    s.eventually("both apps are deployed", || {
        listed(&s, "feeds")["attention"] == "Fine" && listed(&s, "gallery")["sync"] == "Synced"
    });
    assert_eq!(report(&s, "why APP", 0)["cause"], "Healthy");

    edit(json!({"template": {"metadata": {"name": "{{ .name | nonsense }}"}}}));
    wait_set(&s, "Broken");
    assert_says(&run(&s, "status", 0)[0], &["no longer updated", "1 broken", &format!("skiff why appset/{}", s.name)]);
    assert_eq!(listed(&s, "feeds")["attention"], "Waiting");
    assert_says(&report(&s, "why appset/APP", 1)["summary"], &["nonsense"]);
    assert_eq!(report(&s, "why feeds", 1)["cause"], "SetBroken");
    assert_says(&run(&s, "approve appset/APP --yes", 2)[1], &["awaits approval"]);

    edit(json!({"generators": generators(&["feeds"]), "template": {"metadata": {"name": "{{ .name }}"}}}));
    wait_set(&s, "Waiting");
    assert_eq!(listed(&s, "feeds")["attention"], "Fine");
    assert_says(&listed(&s, "gallery")["note"], &["needs approval"]);
    assert_says(&run(&s, "approve APP", 2)[1], &["gallery", "library", "--yes"]);
    assert!(s.exists("PersistentVolumeClaim", "library"));
    run(&s, "approve appset/APP --yes", 0);
    s.wait_gone("PersistentVolumeClaim", "library");
}

#[test]
fn status_and_why_tell_of_a_pause_and_of_a_controller_that_has_stopped() {
    let s = alone();
    deploy_automated(&s, &[settings("1")]);
    run(&s, "pause APP --reason disk-swap --for 2h", 0);
    s.wait_condition("PauseWarning");
    drift(&s, "settings");
    s.wait_sync_status("OutOfSync");
    let [text, warnings] = run(&s, "status", 0);
    assert_says(&text, &["Paused by ", " until ", "disk-swap"]);
    assert_eq!(warnings, "");
    let why = report(&s, "why APP", 1);
    assert_eq!((&why["cause"], &why["next"][1]["action"]["verb"]), (&json!("Paused"), &json!("resume")));

    s.controller.terminate();
    let [text, warnings] = run(&s, "status", 0);
    assert!(text.starts_with("This data may be old"), "{text}");
    assert_says(&warnings, &["holds the Lease"]);
    assert!(report(&s, "status", 0).is_array());
}

#[test]
fn of_several_apps_each_is_synced_and_refreshed_whatever_becomes_of_the_others() {
    let good = alone();
    let (failing, skipped) = (good.sibling(), good.sibling());
    good.commit(&[settings("1")]);
    failing.commit(&[invalid_config_map("broken")]);
    skipped.commit(&[settings("1")]);
    for app in [&good, &failing, &skipped] {
        app.create(json!({}));
        app.edit(json!({"metadata": {"labels": {"tier": "web"}}}));
    }
    skipped.edit(json!({"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}}));
    let each =
        |reports: Value, field: &str| Vec::from_iter(reports.as_array().unwrap().iter().map(|it| it[field].clone()));

    assert_says(&run(&good, "sync -l tier=web --revision main", 2)[1], &["exactly one app"]);
    let reports = report(&good, &format!("sync {} {} APP", skipped.name, failing.name), 2);
    assert_eq!(each(reports, "outcome"), ["NotRequested", "Failed", "Succeeded"]);
    assert_eq!(live_version(&good), "1");
    let [text, _] = run(&good, &format!("sync {} APP", failing.name), 1);
    assert_says(&text, &[&format!("{}:   1 unchanged", good.name), &format!("Synced {}", good.name)]);

    let errors = each(report(&good, "refresh -l tier=web", 2), "error");
    assert_eq!((errors.len(), errors.iter().filter(|it| it.is_string()).count()), (3, 1));
}
