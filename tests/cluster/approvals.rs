//! An approval counts for what stood in question when it appeared.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, namespace, pvc};

use crate::support::{
    CASCADE, CLAIM, DELETION_APPROVED, GUARD_WARNING, alone, assert_says, deploy_automated, finalizer, printed, push,
    push_and_be_held, scenario, skiff, wait_message,
};

fn approve_in_local_time(app: &Scenario) {
    let time = (Timestamp::now() + SignedDuration::from_hours(2)).strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    app.edit(json!({}).annotate(DELETION_APPROVED, &time));
}

#[test]
fn an_approval_in_the_future_is_reported_and_counts_for_nothing_later() {
    let (app, asking) = (scenario(), || config_map("asking").sync_options("Prune=confirm"));
    let revision = app.commit(&[config_map("kept"), asking(), pvc("scratch"), pvc("photos")]);
    app.create_automated(json!({}));
    app.wait_synced(&revision);
    push_and_be_held(&app, &[config_map("kept"), asking(), pvc("photos")]);
    approve_in_local_time(&app);
    app.wait_gone(CLAIM, "scratch");
    assert_says(&app.wait_condition("ConfigurationWarning"), &["lies in the future"]);

    push_and_be_held(&app, &[config_map("kept"), asking()]);
    push(&app, &[config_map("kept"), pvc("photos")]);
    wait_message(&app, "pruning confirmation");
    app.edit(finalizer(CASCADE));
    app.delete_app();
    assert_says(
        &app.wait_condition("DeletionError"),
        &["waiting for approval", &format!("{CLAIM} {}/photos", app.name)],
    );
    assert_eq!(app.deleted(), ["scratch"]);
}

#[test]
fn a_claim_that_arrives_after_the_question_needs_an_approval_of_its_own() {
    let app = scenario();
    let media = format!("{}-media", app.name);
    deploy_automated(&app, &[config_map("kept"), namespace(&media)]);
    push_and_be_held(&app, &[config_map("kept")]);
    app.edit(json!({}).annotate("argocd.argoproj.io/skip-reconcile", "true"));
    assert!(skiff(&app, &["approve", &app.name, "--yes"]).status.success());
    app.api.apply(&media, &pvc("late"));
    app.edit(json!({}).annotate("argocd.argoproj.io/skip-reconcile", "false"));

    app.eventually("the warning names the claim", || {
        app.condition(GUARD_WARNING).is_some_and(|it| it.contains("/late"))
    });
    app.settle();
    assert_eq!(app.deleted(), Vec::<String>::new());
    assert_says(&printed(&skiff(&app, &["approve", &app.name, "--yes"])), &["/late"]);
    app.eventually("the namespace is deleted", || app.deleted() == [media.as_str()]);
}

/// The first format has the warning and the rows, and no annotation.
#[test]
fn a_hold_in_the_first_format_stands_and_can_be_approved() {
    let app = alone();
    let maps = Vec::from_iter((0..6).map(|it| config_map(&format!("map-{it}"))));
    deploy_automated(&app, &maps);
    push_and_be_held(&app, &maps[..1]);
    app.controller.kill();
    let message =
        "Pruning would remove 5 of the app's 6 objects. Held back: ConfigMap a/map-1. To delete them, sync by hand";
    let warning = json!({"type": GUARD_WARNING, "message": message, "lastTransitionTime": "2026-01-01T00:00:00Z"});
    app.edit(json!({"metadata": {"annotations": {"skiff/at-stake": null}}, "status": {"conditions": [warning]}}));

    app.controller.restart();
    app.settle();
    assert_eq!(app.status()["conditions"][0]["lastTransitionTime"], "2026-01-01T00:00:00Z");
    assert_eq!(app.deleted(), Vec::<String>::new());
    app.edit(json!({}).annotate(DELETION_APPROVED, "2026-01-01T00:00:00Z"));
    app.wait_sync_status("Synced");
    assert_eq!(app.deleted().len(), 5);
}
