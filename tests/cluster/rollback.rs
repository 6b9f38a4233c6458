//! A rollback under automated sync, by hand and with `AutoRollback=true`.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, hook};

use crate::support::{
    alone, assert_says, attention, deploy, deploy_automated, live_version, ok, push, redeploy, scenario, settings,
    wait_message, wait_sync_of,
};

const WARNING: &str = "RollbackWarning";

fn commit_elsewhere(s: &Scenario, text: &str) {
    s.repo.write("README.md", text).commit();
    s.refresh();
}

#[test]
fn a_rollback_holds_through_drift_other_commits_and_a_restart_until_git_changes_the_app() {
    let s = alone();
    deploy_automated(&s, &[settings("1")]);
    let bad = push(&s, &[settings("2"), config_map("added")]);
    s.wait_synced(&bad);
    // This heal is a whole sync at the new commit, and so a deployment that changes nothing.
    commit_elsewhere(&s, "one");
    s.apply(&settings("by hand"));
    s.eventually("the heal is recorded", || s.history().len() == 3);

    ok(&s, &["rollback", &s.name, "--yes"]);
    assert_says(&s.wait_condition(WARNING), &["deployment 0", "skiff resume"]);
    commit_elsewhere(&s, "two");
    s.controller.kill();
    s.repo.write("README.md", "three").commit();
    s.controller.restart();
    s.apply(&settings("by hand"));
    s.eventually("drift is healed to the old release", || live_version(&s) == "1");
    s.settle();
    assert_eq!((live_version(&s), attention(&s)), ("1".into(), "Waiting".into()));
    assert_eq!(s.status()["sync"]["status"], "OutOfSync");
    assert!(s.exists("ConfigMap", "added"), "a rollback without --prune deleted something");

    s.repo.write("app/broken.yaml", "kind: [").commit();
    s.refresh();
    s.wait_condition("ComparisonError");
    s.apply(&settings("by hand"));
    s.eventually("drift is healed while Git is broken", || live_version(&s) == "1");

    s.repo.remove("app/broken.yaml");
    let fix = push(&s, &[settings("3")]);
    s.wait_synced(&fix);
    s.eventually("the warning goes", || s.condition(WARNING).is_none());

    ok(&s, &["rollback", &s.name, "--yes"]);
    assert_eq!(live_version(&s), "1");
    ok(&s, &["resume", &s.name]);
    s.eventually("Git is followed again", || live_version(&s) == "3" && s.condition(WARNING).is_none());
}

#[test]
fn after_a_failed_sync_a_rollback_goes_to_the_last_good_release() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    redeploy(&s, &[settings("2")]);
    push(&s, &[settings("3"), hook("fail-check", "PostSync")]);
    assert_eq!(s.sync(), "Failed");
    ok(&s, &["rollback", &s.name, "--yes"]);
    assert_eq!((live_version(&s), s.condition(WARNING)), ("2".into(), None));
}

#[test]
fn a_rollback_ends_an_automated_sync_that_is_stuck() {
    let s = scenario();
    deploy_automated(&s, &[settings("1")]);
    push(&s, &[settings("2"), deployment("hold-web"), config_map("late").wave(1)]);
    wait_message(&s, "waiting for healthy state");
    ok(&s, &["rollback", &s.name, "--prune", "--yes"]);
    s.wait_gone("Deployment", "hold-web");
    s.settle();
    assert_eq!(live_version(&s), "1");
}

fn deploy_with_option(s: &Scenario, manifests: &[Value]) {
    let revision = s.commit(manifests);
    s.create_automated(json!({"syncPolicy": {"syncOptions": ["AutoRollback=true"], "retry": {"limit": 0}}}));
    s.wait_deployed(&revision);
}

#[test]
fn a_failed_sync_is_rolled_back_once() {
    let s = scenario();
    deploy_with_option(&s, &[settings("1")]);
    let bad = push(&s, &[settings("2"), config_map("added"), hook("fail-check", "PostSync")]);
    assert_says(&s.wait_condition(WARNING), &["automatically"]);
    s.eventually("it is back", || live_version(&s) == "1" && !s.exists("ConfigMap", "added"));
    s.wait_idle();

    ok(&s, &["resume", &s.name]);
    assert_eq!(wait_sync_of(&s, &bad), "Failed");
    s.settle();
    assert_eq!((live_version(&s), s.condition(WARNING)), ("2".into(), None));
}

#[test]
fn a_release_whose_pod_cannot_start_is_rolled_back_unless_it_ran_a_migration() {
    let s = scenario();
    deploy_with_option(&s, &[settings("1"), deployment("web")]);
    push(&s, &[settings("2"), deployment("web").image("unpullable")]);
    s.eventually("it is back", || s.condition(WARNING).is_some() && live_version(&s) == "1");
    s.wait_health("Healthy");

    push(&s, &[settings("3"), deployment("web").image("unpullable"), hook("migrate", "PreSync")]);
    s.eventually("it says why not", || s.condition(WARNING).is_some_and(|it| it.starts_with("Not rolled back")));
    assert_says(&s.condition(WARNING), &["Job", "migrate", "skiff rollback"]);
    assert_eq!(live_version(&s), "3");
}

#[test]
fn an_object_that_git_gives_to_a_rolled_back_app_is_not_pruned_by_its_old_one() {
    let giver = scenario();
    let taker = giver.sibling();
    let moving = config_map("moving").in_namespace(&giver.name);
    deploy_automated(&giver, &[settings("1"), moving.clone()]);
    deploy_automated(&taker, &[settings("1")]);
    push(&taker, &[settings("2"), moving, hook("fail-first", "PreSync")]);
    wait_message(&taker, "Retrying");
    ok(&taker, &["rollback", &taker.name, "--yes"]);

    assert_eq!(wait_sync_of(&giver, &push(&giver, &[settings("2")])), "Succeeded");
    giver.settle();
    assert!(giver.exists("ConfigMap", "moving"));
}

#[test]
fn a_commit_to_a_childs_spec_and_files_makes_one_deployment() {
    let parent = scenario();
    let child = parent.sibling();
    let declared = |folder: &str| {
        let spec = json!({"source": {"repoURL": parent.repo.url(), "path": folder}, "syncPolicy": {"automated": {}}});
        let options = json!({"syncPolicy": {"syncOptions": ["CreateNamespace=true"]}});
        [child.application().in_namespace(&child.home).spec(spec).spec(options)]
    };
    parent.repo.write_manifests("one/all.yaml", &[settings("1")]);
    let first = deploy_automated(&parent, &declared("one"));
    child.wait_synced(&first);

    parent.repo.write_manifests("one/all.yaml", &[settings("never meant")]);
    parent.repo.write_manifests("two/all.yaml", &[settings("2")]);
    parent.commit(&declared("two"));
    child.refresh();
    child.eventually("the new spec is deployed", || live_version(&child) == "2");
    child.wait_idle();
    assert_eq!(child.history().len(), 2);
}
