//! Deleting what Git no longer declares, and nothing else.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map};

use crate::support::{
    DELETION_APPROVED, TRACKING_ID, approve_deletions, assert_says, copy_of, delete_options, deploy_automated,
    held_pod, owned_by, pin, push, scenario, start_by_hand, uid, unpin, wait_message, wait_sync_of,
};

#[track_caller]
fn deploy_by_hand(app: &Scenario, manifests: &[Value]) {
    let revision = start_by_hand(app, manifests);
    app.wait_deployed(&revision);
}

#[test]
fn a_prune_must_be_asked_for_and_names_the_version_that_it_deletes() {
    let app = scenario();
    deploy_by_hand(&app, &[config_map("kept"), config_map("old")]);
    let revision = app.commit(&[config_map("kept")]);
    assert_eq!(app.sync(), "Succeeded");
    assert_eq!(app.result("ConfigMap", "old")["message"], "ignored (requires pruning)");
    app.wait_sync_status("OutOfSync");
    assert_eq!(app.resource("ConfigMap", "old")["requiresPruning"], true);

    let edited = app.patch("ConfigMap", "old", json!({"data": {"key": "edited"}}));
    assert_eq!(app.sync_with(json!({"prune": true})), "Succeeded");
    assert_eq!(app.result("ConfigMap", "old")["status"], "Pruned");
    let (options, metadata) = (delete_options(&app, "old"), &edited["metadata"]);
    assert_eq!(
        options["preconditions"],
        json!({"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]})
    );
    assert_eq!(options["propagationPolicy"], "Foreground");
    app.wait_deployed(&revision);
}

#[test]
fn prune_false_spares_an_object_and_prune_confirm_holds_its_wave() {
    let app = scenario();
    let protected =
        [config_map("spared").sync_options("Prune=false"), config_map("asks").sync_options("Prune=confirm")];
    deploy_by_hand(&app, &protected);
    app.edit(json!({}).annotate(DELETION_APPROVED, "2020-01-01T00:00:00Z"));

    app.commit(&[config_map("new")]);
    app.start_sync(json!({"prune": true}));
    wait_message(&app, "waiting for pruning confirmation of /ConfigMap/asks");
    assert!(app.exists("ConfigMap", "asks") && !app.exists("ConfigMap", "new"));

    approve_deletions(&app);
    assert_eq!(app.finish_sync(), "Succeeded");
    assert_eq!(app.deleted(), ["asks"]);
    assert_eq!(app.result("ConfigMap", "spared")["message"], "ignored (no prune)");
    assert!(app.exists("ConfigMap", "new"));
    app.wait_sync_status("OutOfSync");
}

#[test]
fn prunes_undo_the_waves_in_reverse_and_prune_last_follows_the_applies() {
    let app = scenario();
    let last = config_map("last").wave(2).sync_options("PruneLast=true");
    deploy_by_hand(&app, &[config_map("low").wave(1), last, config_map("high").wave(3)]);
    pin(&app, "high");

    app.commit(&[held_pod("new").wave(4)]);
    app.start_sync(json!({"prune": true}));
    wait_message(&app, "waiting for deletion of /ConfigMap/high");
    assert_eq!(app.deleted(), ["high"]);

    unpin(&app, "high");
    wait_message(&app, "waiting for healthy state of /Pod/new");
    assert_eq!(app.deleted(), ["high", "low"]);

    app.release("new");
    assert_eq!(app.finish_sync(), "Succeeded");
    assert_eq!(app.deleted(), ["high", "low", "last"]);
}

#[test]
fn the_orphan_policy_leaves_what_a_pruned_object_owns() {
    let app = scenario();
    deploy_by_hand(&app, &[config_map("kept"), config_map("owner")]);
    app.apply(&config_map("dependent").merge(owned_by(&app, "owner")));

    app.commit(&[config_map("kept")]);
    assert_eq!(app.sync_with(json!({"prune": true, "syncOptions": ["PrunePropagationPolicy=orphan"]})), "Succeeded");
    app.wait_gone("ConfigMap", "owner");
    assert_eq!(delete_options(&app, "owner")["propagationPolicy"], "Orphan");
    assert!(app.exists("ConfigMap", "dependent"));
}

#[test]
fn an_object_that_is_replaced_or_protected_during_the_sync_is_spared() {
    let app = scenario();
    deploy_by_hand(&app, &["kept", "old", "replaced", "protected"].map(config_map));
    app.commit(&[config_map("kept"), held_pod("gate").hook("PreSync")]);
    app.start_sync(json!({"prune": true}));
    wait_message(&app, "waiting for completion of hook /Pod/gate");

    app.delete("ConfigMap", "replaced");
    app.apply(&config_map("replaced"));
    app.patch("ConfigMap", "protected", json!({}).sync_options("Prune=false"));
    app.release("gate");
    assert_eq!(app.finish_sync(), "Succeeded");
    assert_eq!(app.deleted(), ["old"]);
}

#[test]
fn copies_dependents_and_foreign_objects_are_not_the_apps_to_prune() {
    let app = scenario();
    deploy_automated(&app, &["kept", "old", "adopted"].map(config_map));
    app.apply(&copy_of(&app, "old", "copy"));
    app.apply(&config_map("foreign").label("app.kubernetes.io/instance", &app.name));
    app.patch("ConfigMap", "adopted", owned_by(&app, "kept"));

    let revision = push(&app, &[config_map("kept")]);
    app.wait_deployed(&revision);
    app.settle();
    assert_eq!(app.deleted(), ["old"]);
}

#[test]
fn an_object_that_one_commit_moves_between_apps_is_handed_over() {
    let giver = scenario();
    let taker = giver.sibling();
    giver.repo.write_manifests("other/all.yaml", &[config_map("theirs")]);
    let first = deploy_automated(&giver, &[config_map("ours"), config_map("moved")]);
    taker.create_automated(json!({
        "source": {"repoURL": giver.repo.url(), "path": "other"},
        "destination": {"namespace": giver.name},
    }));
    taker.wait_deployed(&first);
    let before = uid(&giver, "ConfigMap", "moved");

    // Only the app that loses the object is told of the commit.
    giver.repo.write_manifests("other/all.yaml", &[config_map("theirs"), config_map("moved")]);
    let second = push(&giver, &[config_map("ours")]);
    taker.wait_deployed(&second);
    giver.wait_deployed(&second);

    assert!(giver.deleted().is_empty());
    assert_eq!(uid(&giver, "ConfigMap", "moved"), before);
    assert_says(&giver.get("ConfigMap", "moved")["metadata"]["annotations"][TRACKING_ID], &[&taker.name]);
}

#[test]
fn an_object_is_spared_for_as_long_as_another_app_declares_it() {
    let app = scenario();
    let other = app.sibling();
    deploy_automated(&app, &[config_map("kept"), config_map("shared")]);
    other.commit(&[config_map("shared")]);
    other.create(json!({"destination": {"namespace": app.name}}));
    other.wait_condition("SharedResourceWarning");

    let revision = push(&app, &[config_map("kept")]);
    assert_eq!(wait_sync_of(&app, &revision), "Succeeded");
    assert_says(&app.result("ConfigMap", "shared")["message"], &[&other.name]);
    app.settle();
    assert!(app.deleted().is_empty());

    other.delete_app();
    app.wait_gone("ConfigMap", "shared");
}

#[test]
fn a_file_that_cannot_be_read_is_no_reason_to_prune_its_objects() {
    let app = scenario();
    app.repo.write_manifests("app/more.yaml", &[config_map("precious")]);
    deploy_automated(&app, &[config_map("kept")]);

    for broken in [
        "apiVersion: v1\nkind: ConfigMap\nmetadata: [unclosed\n",
        "apiVersion: v1\nKind: ConfigMap\nmetadata:\n  name: precious\n",
    ] {
        app.repo.write("app/more.yaml", broken).commit();
        app.settle();
        assert_says(&app.condition("ComparisonError"), &["more.yaml"]);
        assert_eq!(app.sync_with(json!({"prune": true})), "Error");
    }
    assert!(app.deleted().is_empty());
}

#[test]
fn a_move_is_a_handover_although_the_taker_spells_the_repository_differently_or_is_broken() {
    let giver = scenario();
    let taker = giver.sibling();
    giver.repo.write_manifests("other/all.yaml", &[config_map("theirs")]);
    let first = deploy_automated(&giver, &[config_map("ours"), config_map("one"), config_map("two")]);
    let source = json!({"repoURL": format!("{}/", giver.repo.url()), "path": "other"});
    taker.create_automated(json!({"source": source, "destination": {"namespace": giver.name}}));
    taker.wait_deployed(&first);

    giver.repo.write_manifests("other/all.yaml", &[config_map("theirs"), config_map("one")]);
    giver.wait_deployed(&push(&giver, &[config_map("ours"), config_map("two")]));

    giver.repo.write("other/all.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: [two\n");
    let third = push(&giver, &[config_map("ours")]);
    assert_eq!(wait_sync_of(&giver, &third), "Succeeded");
    assert_says(&giver.result("ConfigMap", "two")["message"], &[&taker.name]);
    assert!(giver.deleted().is_empty());
}

#[test]
fn a_version_that_is_not_served_does_not_make_a_cluster_wide_object_a_leftover() {
    let app = scenario();
    let role = |version| {
        skiff_harness::manifests::object(&format!("rbac.authorization.k8s.io/{version}"), "ClusterRole", &app.name)
    };
    deploy_by_hand(&app, &[role("v1")]);
    app.commit(&[role("v9").sync_options("SkipDryRunOnMissingResource=true")]);
    assert_eq!(app.sync_with(json!({"prune": true})), "Failed");
    assert!(app.deleted().is_empty());
}
