//! Hooks, Force and prunes leave data alone, and every question says what goes.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, hook, namespace, object, pvc, secret, widget, widget_crd};

use crate::support::{
    CASCADE, CLAIM, GUARD_WARNING, assert_says, child_manifest, database, deploy, deploy_automated, finalizer,
    owned_by, printed, push, push_and_be_held, retries, scenario, settings, skiff, uid, wait_message, wait_sync_of,
    widget_group,
};

#[test]
fn a_hook_that_holds_data_is_applied_in_place() {
    let app = scenario();
    let store = format!("{}-store", app.name);
    let hooks = [namespace(&store), widget_crd(&widget_group(&app)), object("v1", "Secret", "key")];
    let version = |it: &str| {
        Vec::from_iter(
            hooks
                .iter()
                .map(|hook| hook.clone().annotate("helm.sh/hook", "pre-install").label("version", it))
                .chain([settings(it)]),
        )
    };
    deploy_automated(&app, &version("1"));
    app.patch("Secret", "key", json!({"stringData": {"master": "the only copy"}}));

    app.wait_deployed(&push(&app, &version("2")));
    assert_eq!(app.deleted(), Vec::<String>::new());
    assert_eq!(app.get("Secret", "key")["metadata"]["labels"]["version"], "2");
}

#[test]
fn a_claim_that_becomes_a_hook_is_not_deleted() {
    let app = scenario();
    deploy(&app, &[pvc("data")], json!({}));
    app.commit(&[pvc("data").hook("PreSync")]);
    app.start_sync(json!({"prune": true}));
    app.eventually("the hook is applied", || app.result(CLAIM, "data")["hookType"] == "PreSync");
    assert_eq!(app.deleted(), Vec::<String>::new());
}

#[test]
fn a_hook_s_clean_up_takes_only_data_that_its_own_sync_made() {
    let app = scenario();
    let [old, new] = ["old", "new"].map(|it| format!("{}-{it}", app.name));
    app.api.apply("", &namespace(&old));
    let scratch = |name: &str| namespace(name).hook("PreSync").delete_policy("HookSucceeded");
    deploy_automated(&app, &[scratch(&old), scratch(&new), settings("1")]);
    assert_eq!(app.deleted(), [new]);
}

#[test]
fn a_job_that_owns_a_claim_runs_again_and_leaves_the_claim() {
    let app = scenario();
    deploy_automated(&app, &[hook("migrate", "PreSync"), settings("1")]);
    let first = uid(&app, "Job", "migrate");
    let owner = json!({"apiVersion": "batch/v1", "kind": "Job", "name": "migrate", "uid": first});
    app.apply(&pvc("data").merge(json!({"metadata": {"ownerReferences": [owner]}})));

    app.wait_deployed(&push(&app, &[hook("migrate", "PreSync"), settings("2")]));
    assert_ne!(uid(&app, "Job", "migrate"), first);
    let claim = app.get(CLAIM, "data")["metadata"].clone();
    assert!(claim["uid"].is_string() && claim["ownerReferences"].is_null() && claim["deletionTimestamp"].is_null());
}

#[test]
fn force_recreates_a_stateful_set_and_keeps_its_claims() {
    let app = scenario();
    let revision = app.commit(&[database("1Gi")]);
    app.create_automated(json!({}));
    app.wait_synced(&revision);
    let owner = || app.get(CLAIM, "data-db-0")["metadata"]["ownerReferences"][0]["uid"].as_str().map(str::to_owned);
    let (first, claim) = (app.eventually("the claim is owned", owner), uid(&app, CLAIM, "data-db-0"));

    app.wait_synced(&push(&app, &[database("2Gi")]));
    app.eventually("the new StatefulSet owns the claim", || owner().is_some_and(|it| it != first));
    assert_eq!(uid(&app, CLAIM, "data-db-0"), claim);
}

#[test]
fn force_does_not_recreate_another_owner_of_a_claim_and_says_why() {
    let app = scenario();
    let frozen = |value: &str| {
        config_map("owner").data("key", value).merge(json!({"immutable": true})).sync_options("Force=true")
    };
    deploy(&app, &[frozen("1")], retries(0, "1s"));
    app.apply(&pvc("data").merge(owned_by(&app, "owner")));
    app.commit(&[frozen("2")]);

    let refusal = format!("not recreated, because that would delete {CLAIM} {}/data", app.name);
    assert_says(&printed(&skiff(&app, &["plan", &app.name])), &[&refusal]);
    assert_eq!(app.sync(), "Failed");
    assert_says(app.operation()["message"].as_str().unwrap(), &[&refusal]);
    assert_eq!(app.deleted(), Vec::<String>::new());
}

#[test]
fn a_secret_is_held_back_only_if_it_has_a_key_that_git_does_not_give() {
    let app = scenario();
    deploy_automated(&app, &[config_map("kept"), secret("plain", "a"), secret("filled", "b")]);
    app.patch("Secret", "filled", json!({"stringData": {"master": "the only copy"}}));
    app.wait_deployed(&push(&app, &[config_map("kept"), secret("filled", "b")]));
    assert_eq!(app.deleted(), ["plain"]);
    assert_says(&push_and_be_held(&app, &[config_map("kept")]), &["filled (has keys that Git does not give)"]);
}

#[test]
fn a_secret_with_a_generated_value_is_held_back() {
    let app = scenario();
    let template = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData: {password: {{ randAlpha 20 }} }\n";
    app.repo
        .write("app/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}")
        .write("app/templates/db.yaml", template);
    let revision = app.repo.write_manifests("app/templates/kept.yaml", &[config_map("kept")]).commit();
    app.create_automated(json!({}));
    app.wait_deployed(&revision);

    let revision = app.repo.remove("app/templates/db.yaml").commit();
    app.refresh();
    assert_eq!(wait_sync_of(&app, &revision), "Succeeded");
    app.settle();
    assert_says(&app.wait_condition(GUARD_WARNING), &["db (has generated values)"]);
    assert!(app.exists("Secret", "db"));
}

#[test]
fn a_typo_in_the_destination_namespace_prunes_nothing() {
    let app = scenario();
    deploy_automated(&app, &[config_map("a"), secret("b", "x")]);
    let typo = format!("{}x", app.name);
    app.api.apply("", &namespace(&typo));
    app.edit(json!({"spec": {"destination": {"namespace": typo}}}));
    assert_says(&app.wait_condition(GUARD_WARNING), &["has moved from the namespace"]);
    app.settle();
    assert_eq!(app.deleted(), Vec::<String>::new());
}

#[test]
fn a_child_with_a_delete_hook_is_held_back_while_its_crd_has_objects() {
    let (child, parent) = (scenario(), scenario());
    let group = widget_group(&child);
    let revision = child.commit(&[widget_crd(&group), hook("uninstall", "PreDelete")]);
    parent.commit(&[config_map("kept"), child_manifest(&child).merge(finalizer(CASCADE))]);
    parent.create_automated(json!({}));
    child.wait_deployed(&revision);
    child.apply(&widget(&group, "volume"));
    assert_says(&push_and_be_held(&parent, &[config_map("kept")]), &["has a delete hook, and its CRDs have objects"]);
}

#[test]
fn every_question_about_a_namespace_names_its_claims_first_and_what_other_apps_have_there() {
    let app = scenario();
    let (media, other) = (format!("{}-media", app.name), scenario());
    deploy_automated(&app, &[config_map("kept"), namespace(&media)]);
    deploy_automated(&other, &[config_map("theirs").in_namespace(&media)]);
    app.api.apply(&media, &pvc("photos"));
    let (claim, theirs) = (format!("{CLAIM} {media}/photos"), format!("ConfigMap {media}/theirs"));

    let warning = push_and_be_held(&app, &[config_map("kept")]);
    assert_says(&warning, &[&format!("With them would go: {claim}, {theirs}.")]);
    for command in [&["approve"][..], &["why"], &["plan"], &["sync", "--prune"]] {
        let said = printed(&skiff(&app, &[command, &[app.name.as_str()]].concat()));
        assert!(said.find(&claim).zip(said.find(&theirs)).is_some_and(|(first, second)| first < second), "{said}");
    }
    let approved: Value =
        serde_json::from_slice(&skiff(&app, &["approve", &app.name, "--yes", "-o", "json"]).stdout).unwrap();
    assert_eq!(approved["approved"].as_array().map(Vec::len), Some(3));
    app.eventually("the namespace is deleted", || app.deleted() == [media.as_str()]);
}

#[test]
fn a_refresh_looks_again_at_what_a_prune_that_awaits_confirmation_would_take() {
    let app = scenario();
    let media = format!("{}-media", app.name);
    deploy(&app, &[config_map("kept"), namespace(&media).sync_options("Prune=confirm")], json!({}));
    app.commit(&[config_map("kept")]);
    app.start_sync(json!({"prune": true}));
    wait_message(&app, "waiting for pruning confirmation");

    app.api.apply(&media, &pvc("photos"));
    app.refresh();
    app.eventually("the claim is at stake", || app.app()["metadata"]["annotations"].to_string().contains("photos"));
}

#[test]
fn a_generated_key_outlasts_a_render_that_lacks_it() {
    let app = scenario();
    let template = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  host: db\n\
                    {{ if .Values.user }}  password: {{ randAlpha 20 }}{{ end }}\n";
    app.repo
        .write("app/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}")
        .write("app/templates/db.yaml", template);
    app.create_automated(json!({}));
    let passwords = ["user: a", "usr: a", "user: b"].map(|values| {
        let revision = app.repo.write("app/values.yaml", values).commit();
        app.refresh();
        app.wait_deployed(&revision);
        app.get("Secret", "db")["data"]["password"].clone()
    });
    assert!(passwords.iter().all(|it| it.is_string() && *it == passwords[0]), "{passwords:?}");
}
