//! An object that another app takes over is not deleted, wherever that app is.

use std::net::TcpListener;

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, namespace, object, pvc, secret};

use crate::support::{
    CASCADE, CLAIM, GUARD_WARNING, TRACKING_ID, alone, assert_says, child_manifest, deploy_automated, finalizer,
    present_as_edge, push, push_and_be_held, scenario, settings, uid, wait_app_gone, wait_sync_of,
};

/// The garbage collector, which a foreground delete needs, may take half a minute to learn of a custom kind.
fn in_background() -> Value {
    json!({"syncPolicy": {"syncOptions": ["PrunePropagationPolicy=background"]}})
}

fn renamed(child: &Scenario) -> Value {
    child_manifest(child).merge(finalizer(CASCADE)).merge(json!({"metadata": {"name": format!("{}-new", child.name)}}))
}

#[test]
fn a_renamed_child_in_a_later_wave_takes_over_everything_with_no_hold() {
    let (child, parent) = (scenario(), scenario());
    let revision = child.commit(&[namespace(&child.name), pvc("data"), secret("key", "x")]);
    parent.commit(&[config_map("kept"), child_manifest(&child).merge(finalizer(CASCADE))]);
    parent.create_automated(in_background());
    child.wait_synced(&revision);

    let revision = push(&parent, &[config_map("kept"), renamed(&child).wave(1)]);
    wait_app_gone(&child);
    parent.wait_synced(&revision);
    assert_eq!((child.deleted(), parent.condition(GUARD_WARNING)), (vec![], None));
    let owner = || child.get(CLAIM, "data")["metadata"]["annotations"][TRACKING_ID].to_string();
    child.eventually("the new app tracks the claim", || owner().contains("-new:"));
}

#[test]
fn a_hold_ends_by_itself_once_another_app_has_taken_the_data_over() {
    let (child, parent) = (scenario(), scenario());
    let revision = child.commit(&[pvc("data")]);
    parent.commit(&[config_map("kept"), child_manifest(&child).merge(finalizer(CASCADE))]);
    parent.create_automated(in_background());
    child.wait_synced(&revision);
    push_and_be_held(&parent, &[config_map("kept")]);

    parent.declare(&renamed(&child));
    wait_app_gone(&child);
    assert_eq!(child.deleted(), Vec::<String>::new());
}

#[test]
fn an_app_on_another_repository_is_asked_before_its_next_poll() {
    let app = alone();
    app.controller.configure(json!({"timeout.reconciliation": "1h"}));
    let other = app.sibling();
    deploy_automated(&app, &[config_map("kept"), secret("key", "x")]);
    let revision = other.commit(&[config_map("theirs")]);
    other.create_automated(json!({"destination": {"namespace": app.name}}));
    other.wait_deployed(&revision);
    let before = uid(&app, "Secret", "key");

    let revision = other.commit(&[config_map("theirs"), secret("key", "x")]);
    app.wait_deployed(&push(&app, &[config_map("kept")]));
    other.wait_deployed(&revision);
    assert_eq!(uid(&app, "Secret", "key"), before);
}

#[test]
fn an_app_that_does_not_answer_puts_off_the_prunes_in_its_namespace_and_nothing_else() {
    let (app, silent) = (alone(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (other, elsewhere) = (app.sibling(), app.sibling());
    let revision = app.commit(&[settings("1"), config_map("old")]);
    app.create_automated(json!({"syncPolicy": {"automated": {"selfHeal": false}}}));
    app.wait_deployed(&revision);
    deploy_automated(&elsewhere, &[settings("1"), config_map("old")]);
    let url = format!("http://{}/repo.git", silent.local_addr().unwrap());
    other.create(json!({"source": {"repoURL": url}, "destination": {"namespace": app.name}}));

    elsewhere.wait_deployed(&push(&elsewhere, &[settings("2")]));
    assert_eq!(wait_sync_of(&app, &push(&app, &[settings("2")])), "Succeeded");
    assert_says(app.result("ConfigMap", "old")["message"].as_str().unwrap(), &[&other.name]);
    assert_eq!(app.get("ConfigMap", "settings")["data"]["version"], "2");

    other.delete_app();
    app.wait_gone("ConfigMap", "old");
}

#[test]
fn an_app_on_the_same_cluster_under_another_address_keeps_what_it_declares() {
    let app = alone();
    let (other, plane) = (app.sibling(), &app.controller.plane);
    present_as_edge(&app, &plane.server_url(), &plane.client_certificate());
    deploy_automated(&app, &[secret("key", "x"), config_map("ours")]);
    other.commit(&[secret("key", "x")]);
    other.create(json!({"destination": {"server": "", "name": "edge", "namespace": app.name}}));

    app.edit(finalizer(CASCADE));
    app.delete_app();
    wait_app_gone(&app);
    assert_eq!(app.deleted(), ["ours"]);
}

fn set_of_folders(s: &Scenario) -> Value {
    let generator = json!({"git": {"repoURL": s.repo.url(), "revision": "main", "directories": [{"path": "apps/*"}]}});
    let spec = child_manifest(s).spec(json!({"source": {"path": "{{path}}"}}))["spec"].clone();
    let template = json!({"metadata": {"name": format!("{}-{{{{path.basename}}}}", s.name)}, "spec": spec});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", &s.name).in_namespace(&s.controller.namespace);
    set.spec(json!({"generators": [generator], "template": template}))
}

#[test]
fn a_set_that_leaves_its_parent_is_held_back_for_the_claims_of_its_apps() {
    let (s, parent) = (scenario(), scenario());
    s.repo.write_manifests("apps/photos/all.yaml", &[pvc("data")]).commit();
    parent.commit(&[config_map("kept"), set_of_folders(&s)]);
    parent.create_automated(json!({}));
    s.wait_object(CLAIM, "data");
    let warning = push_and_be_held(&parent, &[config_map("kept")]);
    assert_says(
        &warning,
        &[&format!("{CLAIM} {0}/data along with ApplicationSet", s.name), &format!("{}-photos", s.name)],
    );
}

#[test]
fn a_set_hands_a_renamed_folder_over_and_holds_its_apps_when_all_folders_move() {
    let s = scenario();
    let set = || s.api.get("argoproj.io/v1alpha1/ApplicationSet", &s.controller.namespace, &s.name).unwrap_or_default();
    let move_folder = |from: &str, to: &str| {
        s.repo.git(&["mv", from, to]);
        s.repo.commit();
        s.declare(&set_of_folders(&s).annotate("argocd.argoproj.io/application-set-refresh", "true"));
    };
    s.repo
        .write_manifests("apps/old/all.yaml", &[pvc("data")])
        .write_manifests("apps/web/all.yaml", &[secret("key", "x")])
        .commit();
    s.declare(&set_of_folders(&s));
    s.wait_object(CLAIM, "data");
    s.wait_object("Secret", "key");

    move_folder("apps/old", "apps/new");
    s.eventually("the old app is gone", || {
        s.api.get("Application", &s.controller.namespace, &format!("{}-old", s.name)).is_none()
    });
    move_folder("apps", "applications");
    s.eventually("both apps are held", || {
        set()["status"].to_string().contains(&format!("Held back: {0}-new, {0}-web", s.name))
    });
    assert_eq!(s.deleted(), Vec::<String>::new());
}

#[test]
fn an_app_that_a_set_cannot_create_takes_nothing_over() {
    let s = scenario();
    let set = || s.api.get("argoproj.io/v1alpha1/ApplicationSet", &s.controller.namespace, &s.name).unwrap_or_default();
    s.repo.write_manifests("apps/old/all.yaml", &[pvc("data")]).commit();
    s.declare(&set_of_folders(&s));
    s.wait_object(CLAIM, "data");

    let template = json!({"metadata": {"name": format!("{}-new", s.name)}, "spec": {"destination": {"server": "https://misspelt.invalid"}}});
    s.declare(&set_of_folders(&s).spec(json!({"template": template})));
    s.eventually("the old app is held", || set()["status"].to_string().contains(&format!("Held back: {}-old", s.name)));
    assert_eq!(s.deleted(), Vec::<String>::new());
}

#[test]
fn a_set_that_its_parent_renames_takes_the_old_one_s_apps_over() {
    let (s, parent) = (scenario(), scenario());
    s.repo.write_manifests("apps/photos/all.yaml", &[pvc("data")]).commit();
    parent.commit(&[config_map("kept"), set_of_folders(&s)]);
    parent.create_automated(in_background());
    s.wait_object(CLAIM, "data");
    let app = || {
        s.api.get("Application", &s.controller.namespace, &format!("{}-photos", s.name)).unwrap()["metadata"].clone()
    };
    let (before, name) = (app(), format!("{}-new", s.name));

    parent.wait_synced(&push(
        &parent,
        &[config_map("kept"), set_of_folders(&s).merge(json!({"metadata": {"name": name}}))],
    ));
    assert_eq!((&app()["uid"], &app()["ownerReferences"][0]["name"]), (&before["uid"], &json!(name)));
    assert_eq!((app()["deletionTimestamp"].clone(), s.deleted()), (Value::Null, vec![]));
}
