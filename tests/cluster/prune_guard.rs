//! The prunes that an automated sync leaves for a person to approve.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, namespace, pvc};

use crate::support::{
    CASCADE, CLAIM, DELETION_APPROVED, GUARD_WARNING, alone, approve_deletions, assert_says, child_manifest,
    deploy_automated, drift, finalizer, owned_by, push, push_and_be_held, scenario, wait_app_gone, wait_healed,
};

fn config_maps(count: usize) -> Vec<Value> {
    (0..count).map(|number| config_map(&format!("map-{number}"))).collect()
}

/// Deploys the ConfigMap `kept` and the claim `data`, which nothing binds, so the app never turns Healthy.
#[track_caller]
fn deploy_with_claim(app: &Scenario, others: &[Value]) {
    let revision = app.commit(&[[config_map("kept"), pvc("data")].as_slice(), others].concat());
    app.create_automated(json!({}));
    app.wait_synced(&revision);
}

#[test]
fn a_claim_holds_back_all_prunes_until_a_new_approval() {
    let app = scenario();
    deploy_with_claim(&app, &[config_map("old")]);
    app.edit(json!({}).annotate(DELETION_APPROVED, "2020-01-01T00:00:00Z"));

    let warning = push_and_be_held(&app, &[config_map("kept"), config_map("new")]);
    assert_says(&warning, &[&format!("{CLAIM} {}/data", app.name)]);
    assert_says(&warning, &[&format!("ConfigMap {}/old", app.name)]);
    assert_says(&warning, &[DELETION_APPROVED]);
    assert_eq!(app.result("ConfigMap", "old")["status"], "PruneSkipped");
    assert!(app.exists("ConfigMap", "new"));

    drift(&app, "kept");
    wait_healed(&app, "kept");
    assert!(app.deleted().is_empty(), "a self-heal leaves the held objects alone");

    approve_deletions(&app);
    app.wait_gone(CLAIM, "data");
    app.wait_gone("ConfigMap", "old");
    app.wait_sync_status("Synced");
    assert_eq!(app.condition(GUARD_WARNING), None);
}

#[test]
fn a_namespace_is_held_back_until_a_manual_sync_prunes_it() {
    let app = scenario();
    let extra = format!("{}-extra", app.name);
    deploy_automated(&app, &[config_map("kept"), namespace(&extra)]);
    assert_says(&push_and_be_held(&app, &[config_map("kept")]), &[&format!("Namespace {extra}")]);

    app.start_sync(json!({"prune": true}));
    app.eventually("the namespace is deleted", || app.deleted() == [extra.as_str()]);
}

#[test]
fn most_of_an_app_is_held_back_until_it_is_declared_again() {
    let app = scenario();
    deploy_automated(&app, &config_maps(6));
    assert_says(&push_and_be_held(&app, &config_maps(1)), &["5 of the app's 6 objects"]);

    let restored = push(&app, &config_maps(6));
    app.wait_deployed(&restored);
    assert_eq!(app.condition(GUARD_WARNING), None);

    let four_fewer = push(&app, &config_maps(2));
    app.wait_deployed(&four_fewer);
    assert_eq!(app.deleted().len(), 4);
}

#[test]
fn a_change_of_source_that_spares_nothing_is_held_back() {
    let app = scenario();
    app.repo.write_manifests("other/all.yaml", &[config_map("theirs")]);
    deploy_automated(&app, &[config_map("ours")]);

    app.edit(json!({"spec": {"source": {"path": "other"}}}));
    app.wait_object("ConfigMap", "theirs");
    app.settle();
    assert_says(&app.condition(GUARD_WARNING), &["The source has changed"]);
    assert!(app.deleted().is_empty());

    approve_deletions(&app);
    app.wait_gone("ConfigMap", "ours");
}

#[test]
fn the_owner_of_a_claim_is_held_back_however_remote() {
    let app = scenario();
    deploy_automated(&app, &[config_map("kept"), config_map("database")]);
    app.apply(&config_map("instance").merge(owned_by(&app, "database")));
    app.apply(&pvc("data").merge(owned_by(&app, "instance")));

    let warning = push_and_be_held(&app, &[config_map("kept")]);
    assert_says(&warning, &[&format!("{CLAIM} {0}/data along with ConfigMap {0}/database", app.name)]);
}

#[test]
fn a_child_app_is_held_back_only_if_its_cascade_would_take_a_claim() {
    let (cascading, leaving, parent) = (scenario(), scenario(), scenario());
    let revisions = [&cascading, &leaving].map(|child| child.commit(&[pvc("data")]));
    let guarded = child_manifest(&cascading).merge(finalizer(CASCADE));
    parent.commit(&[config_map("kept"), guarded.clone(), child_manifest(&leaving)]);
    // The garbage collector, which a foreground delete needs, may take half a minute to learn of a custom kind.
    parent.create_automated(json!({"syncPolicy": {"syncOptions": ["PrunePropagationPolicy=background"]}}));
    cascading.wait_synced(&revisions[0]);
    leaving.wait_synced(&revisions[1]);

    push(&parent, &[config_map("kept"), guarded]);
    wait_app_gone(&leaving);
    assert!(leaving.exists(CLAIM, "data"));

    let warning = push_and_be_held(&parent, &[config_map("kept")]);
    assert_says(&warning, &[&format!("{CLAIM} {}/data along with Application", cascading.name)]);
    assert_eq!(cascading.app()["metadata"]["deletionTimestamp"], Value::Null);
    assert!(cascading.exists(CLAIM, "data"));
}

#[test]
fn allow_empty_lets_most_objects_go_and_only_the_sync_option_lets_data_go() {
    let app = scenario();
    deploy_with_claim(&app, &config_maps(5));
    app.edit(json!({"spec": {"syncPolicy": {"automated": {"allowEmpty": true}}}}));
    let revision = push(&app, &[config_map("kept"), pvc("data")]);
    app.wait_synced(&revision);
    assert_eq!(app.deleted().len(), 5);

    push_and_be_held(&app, &[config_map("kept")]);
    app.edit(json!({"spec": {"syncPolicy": {"syncOptions": ["PruneGuard=false"]}}}));
    app.wait_gone(CLAIM, "data");
    assert_eq!(app.condition(GUARD_WARNING), None);
}

#[test]
fn a_hold_outlasts_a_restart_unless_the_flag_turns_the_guard_off() {
    let app = alone();
    deploy_with_claim(&app, &[]);
    push_and_be_held(&app, &[config_map("kept")]);
    let conditions = app.status()["conditions"].clone();

    app.controller.restart();
    app.settle();
    assert_eq!(app.status()["conditions"], conditions);
    assert!(app.deleted().is_empty());

    app.controller.restart_with(&["--prune-guard=false"]);
    app.wait_gone(CLAIM, "data");
    assert_eq!(app.condition(GUARD_WARNING), None);
}

#[test]
fn a_hold_outlasts_a_pause_of_the_automation() {
    let app = scenario();
    deploy_automated(&app, &config_maps(5));
    let renamed: Vec<Value> = (0..5).map(|number| config_map(&format!("new-{number}"))).collect();
    push_and_be_held(&app, &renamed);
    for enabled in [false, true] {
        app.edit(json!({"spec": {"syncPolicy": {"automated": {"enabled": enabled}}}}));
        app.settle();
    }
    assert!(app.deleted().is_empty());
    assert!(app.condition(GUARD_WARNING).is_some());
}
