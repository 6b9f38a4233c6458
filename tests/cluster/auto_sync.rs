//! When a sync starts by itself, and when it does not.

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, deployment};
use skiff_harness::{GitAccess, GitServer};

use crate::support::{
    alone, assert_says, deploy_automated, drift, held_pod, live_version, push, scenario, settings, start_by_hand, uid,
    wait_event, wait_healed, wait_sync_of,
};

#[test]
fn each_commit_is_synced_and_leaves_history_events_and_a_summary() {
    let app = scenario();
    let web = deployment("web").image("web:1").annotate("link.argocd.argoproj.io/docs", "https://docs.example.com");
    deploy_automated(&app, &[web.clone(), settings("1")]);
    app.edit(json!({"spec": {"revisionHistoryLimit": 2}}));
    let revisions = ["2", "3"].map(|version| {
        let revision = push(&app, &[web.clone(), settings(version)]);
        app.wait_deployed(&revision);
        assert_eq!(live_version(&app), version);
        revision
    });

    assert_eq!(app.history(), revisions);
    let status = app.status();
    assert_eq!(status["history"][1]["id"], 2);
    assert_eq!(status["history"][1]["initiatedBy"]["automated"], true);
    assert_eq!(status["summary"]["images"], json!(["web:1"]));
    assert_eq!(status["summary"]["externalURLs"], json!(["https://docs.example.com"]));

    let newest = &revisions[1];
    assert_eq!(wait_event(&app, &format!("Initiated automated sync to '{newest}'"))["reason"], "OperationStarted");
    assert_eq!(wait_event(&app, &format!("Sync operation to {newest} succeeded"))["reason"], "OperationCompleted");
    assert_eq!(wait_event(&app, "Updated sync status: OutOfSync -> Synced")["reason"], "ResourceUpdated");
}

#[test]
fn polls_find_a_commit_and_cost_the_cluster_nothing_when_there_is_none() {
    let app = alone();
    app.controller.configure(json!({"timeout.reconciliation": "1s"}));
    let server = GitServer::start(&app.repo, GitAccess::default());
    let first = app.commit(&[settings("1")]);
    app.create_automated(json!({"source": {"repoURL": server.url()}}));
    app.wait_deployed(&first);
    let second = app.commit(&[settings("2")]);
    app.wait_deployed(&second);

    let requests_after_polls = |polls: usize| {
        let goal = server.request_count() + polls;
        app.eventually("the repository is polled", || server.request_count() >= goal);
        app.requests().into_iter().filter(|it| it.is_write() || it.is_dry_run()).collect::<Vec<_>>()
    };
    // The first poll gives the last events time to be posted.
    let before = requests_after_polls(1);
    assert_eq!(requests_after_polls(3), before);
}

#[test]
fn a_self_heal_writes_only_what_drifted_and_adds_no_history() {
    let app = scenario();
    let revision =
        deploy_automated(&app, &[config_map("edited"), config_map("lost"), config_map("note").hook("PreSync")]);
    let hook = uid(&app, "ConfigMap", "note");

    drift(&app, "edited");
    wait_healed(&app, "edited");
    wait_event(&app, "Partial sync operation");
    assert_eq!(app.results().len(), 1);

    app.delete("ConfigMap", "lost");
    app.wait_object("ConfigMap", "lost");
    app.wait_deployed(&revision);
    assert_eq!(uid(&app, "ConfigMap", "note"), hook);
    assert_eq!(app.history(), [revision]);
}

#[test]
fn without_self_heal_and_prune_drift_waits_for_a_commit_and_leftovers_stay() {
    let app = scenario();
    let first = app.commit(&[settings("1"), config_map("old")]);
    app.create(json!({"syncPolicy": {"automated": {}}}));
    app.wait_deployed(&first);

    drift(&app, "settings");
    app.wait_sync_status("OutOfSync");
    app.settle();
    assert_eq!(app.get("ConfigMap", "settings")["data"]["key"], "drifted");

    let second = push(&app, &[settings("2")]);
    assert_eq!(wait_sync_of(&app, &second), "Succeeded");
    assert_eq!(app.get("ConfigMap", "settings")["data"], settings("2")["data"]);
    assert_eq!(app.result("ConfigMap", "old")["status"], "PruneSkipped");
}

#[test]
fn an_emptied_source_wipes_the_app_only_with_allow_empty() {
    let app = scenario();
    deploy_automated(&app, &[config_map("only")]);
    let empty = push(&app, &[]);
    assert_says(&app.wait_condition("SyncError"), &["auto-sync will wipe out all resources"]);
    app.settle();
    assert!(app.deleted().is_empty());

    app.edit(json!({"spec": {"syncPolicy": {"automated": {"allowEmpty": true}}}}));
    app.wait_deployed(&empty);
    assert!(!app.exists("ConfigMap", "only"));
    assert_eq!(app.condition("SyncError"), None);
}

#[test]
fn an_app_can_be_paused_by_its_policy_or_by_skip_reconcile() {
    const SKIP: &str = "argocd.argoproj.io/skip-reconcile";
    let app = scenario();
    deploy_automated(&app, &[settings("1")]);
    app.edit(json!({"spec": {"syncPolicy": {"automated": {"enabled": false}}}}));
    let second = push(&app, &[settings("2")]);
    app.settle();
    assert_eq!(app.status()["sync"]["status"], "OutOfSync");
    assert_eq!(live_version(&app), "1");

    app.edit(json!({"spec": {"syncPolicy": {"automated": {"enabled": true}}}}).annotate(SKIP, "true"));
    // A skipped app answers no refresh, so another one shows that the controller has had the time to act.
    deploy_automated(&app.sibling(), &[settings("1")]);
    assert_eq!(live_version(&app), "1");

    app.edit(json!({}).annotate(SKIP, "false"));
    app.wait_deployed(&second);
    assert_eq!(live_version(&app), "2");
}

#[test]
fn a_changed_hook_alone_starts_a_sync_only_on_request() {
    let app = scenario();
    let with_hook = |version: &str| [config_map("kept"), settings(version).hook("PreSync")];
    let first = deploy_automated(&app, &with_hook("1"));
    let second = push(&app, &with_hook("2"));
    app.settle();
    assert_eq!(live_version(&app), "1");

    app.edit(json!({"spec": {"syncPolicy": {"syncOptions": ["SyncOnHookChange=true"]}}}));
    assert_eq!(wait_sync_of(&app, &second), "Succeeded");
    assert_eq!(live_version(&app), "2");

    let unchanged = push(&app, &with_hook("2"));
    app.settle();
    app.wait_deployed(&unchanged);
    assert_eq!(app.history(), [first, second]);
}

#[test]
fn an_automated_sync_waits_for_the_apps_that_it_depends_on() {
    let (app, database) = (scenario(), scenario());
    let wait_for_warning = |part: &str| {
        app.eventually(&format!("the warning says {part:?}"), || {
            app.condition("DependencyWarning").is_some_and(|it| it.contains(&format!("{}, {part}", database.name)))
        });
    };
    let revision = app.commit(&[config_map("web")]);
    app.create(json!({}));
    app.edit(json!({"spec": {"syncPolicy": {"automated": {}}}}).annotate("skiff/depends-on", &database.name));
    wait_for_warning("which does not exist");

    start_by_hand(&database, &[held_pod("server")]);
    wait_for_warning("which is Synced and Progressing");
    database.edit(json!({}).annotate("skiff/depends-on", &app.name));
    wait_for_warning("which in turn waits for this app");
    assert_eq!(app.writes(), []);

    database.release("server");
    app.wait_deployed(&revision);
    assert_eq!(app.condition("DependencyWarning"), None);
}

#[test]
fn the_third_self_heal_of_a_field_names_the_other_writer_and_the_remedy() {
    let app = scenario();
    deploy_automated(&app, &[config_map("contested")]);
    for _ in 0..3 {
        assert_eq!(app.condition("FieldConflictWarning"), None);
        drift(&app, "contested");
        wait_healed(&app, "contested");
    }

    let warning = app.wait_condition("FieldConflictWarning");
    assert_says(&warning, &["tester keeps changing /data/key"]);
    assert_says(&warning, &[r#"kind: ConfigMap, name: contested, jsonPointers: ["/data/key"]"#]);
    assert_eq!(app.operation()["operation"]["sync"]["autoHealAttemptsCount"], 3);
}

#[test]
fn an_automated_sync_applies_only_what_is_not_known_to_be_in_sync_and_one_by_hand_applies_all() {
    let app = scenario();
    deploy_automated(&app, &[settings("1"), config_map("same")]);
    let applies = || app.requests().iter().filter(|it| it.name == "same" && it.is_write()).count();
    app.wait_deployed(&push(&app, &[settings("2"), config_map("same")]));
    assert_eq!((applies(), app.result("ConfigMap", "same")["status"].clone()), (1, json!("Synced")));
    assert_eq!((app.sync().as_str(), applies()), ("Succeeded", 2));
}
