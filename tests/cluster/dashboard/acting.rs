//! What the buttons do.

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, deployment, hook};

use super::visit::{assert_clean, button, commit_as, dismiss, page, tab, visit, wait_for_all};
use crate::support::{
    alone, assert_says, commit_change, delete_with_cascade, deploy, deploy_automated, held_pod, live_version, push,
    redeploy, scenario, settings, start_by_hand, wait_app_gone,
};

const DOOMED: &str = ".deletions .name";
const PRUNE: &str = "input[name='Prune']";

#[test]
fn a_sync_and_a_rollback_list_what_they_delete_and_delete_just_that() {
    let s = scenario();
    let first = commit_as(&s, "Begin with old", &[settings("1"), config_map("old")]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Succeeded");
    s.wait_synced(&first);
    let second = commit_change(&s, &[settings("2"), config_map("new")]);
    let browser = visit(&s, &page(&s, ""));

    browser.click(&button("Sync…"));
    browser.wait_for_text(".question", "Nothing will be pruned.");
    browser.click(PRUNE);
    wait_for_all(&browser, DOOMED, &["old"]);
    dismiss(&browser);
    s.settle();
    assert_eq!((s.history().len(), s.deleted()), (1, Vec::new()), "a question alone does nothing");

    browser.click(&button("Sync…"));
    browser.click(PRUNE);
    wait_for_all(&browser, DOOMED, &["old"]);
    assert_eq!(browser.text("#confirm"), "Sync and delete 1 object");
    browser.click("#confirm");
    s.wait_synced(&second);
    assert_eq!(s.deleted(), ["old"]);
    browser.wait_for_text(".operation", "by admin");
    browser.wait_for_text(".operation", "Succeeded");

    browser.click(&tab("history"));
    browser.click(&button("Roll back…"));
    browser.wait_for_text(".question", "Begin with old");
    browser.click(PRUNE);
    wait_for_all(&browser, DOOMED, &["new"]);
    browser.click("#confirm");
    s.eventually("the rollback is in the history", || s.history() == [&first, &second, &first].map(String::as_str));
    assert_eq!(s.deleted(), ["old", "new"]);
    assert_eq!(live_version(&s), "1");
    assert_clean(&s, &browser);
}

#[test]
fn an_approval_lets_a_held_prune_go_and_warns_if_the_whole_app_goes() {
    let s = scenario();
    let kept = [config_map("asks").sync_options("Delete=confirm"), config_map("plain")];
    let names = ["a", "b", "c", "d", "e", "f", "g"];
    deploy_automated(&s, &[kept.as_slice(), &names.map(config_map)].concat());
    let revision = push(&s, &kept);
    s.wait_condition("PruneGuardWarning");
    let browser = visit(&s, &page(&s, ""));

    browser.click(&button("Approve…"));
    wait_for_all(&browser, DOOMED, &names);
    assert_eq!((browser.count(".question .notice"), s.deleted()), (0, Vec::new()));
    browser.click("#confirm");
    s.wait_deployed(&revision);
    let mut deleted = s.deleted();
    deleted.sort();
    assert_eq!(deleted, names);

    delete_with_cascade(&s);
    browser.wait_for_text(".app-header .states", "deleting");
    browser.wait_for_text(".conditions", "DeletionError");
    browser.click(&button("Approve…"));
    wait_for_all(&browser, DOOMED, &["asks", "plain"]);
    assert_says(&browser.text(".question .notice"), &["all of these are deleted"]);
    assert!(s.exists("ConfigMap", "plain"));
    browser.click("#confirm");
    wait_app_gone(&s);
    browser.wait_for_text(".empty", "There is no app");
    assert_clean(&s, &browser);
}

#[test]
fn the_timeline_follows_a_sync_until_it_is_terminated_and_then_shows_only_the_next() {
    let s = scenario();
    let waves = [deployment("first").image("hold").wave(1), held_pod("second").wave(2), config_map("last").wave(3)];
    start_by_hand(&s, &[waves.as_slice(), &[hook("migrate", "PreSync")]].concat());
    let browser = visit(&s, &page(&s, "/sync"));

    wait_for_all(&browser, ".stage h3 small", &["Done", "Running", "Pending", "Pending"]);
    let said_of_first = ".stage li[data-key$='/first'] .said";
    browser.wait_for_text(said_of_first, "Waiting");
    s.release("first");
    wait_for_all(&browser, ".stage h3 small", &["Done", "Done", "Running", "Pending"]);
    assert!(!browser.text(said_of_first).contains("Waiting"));

    browser.click(&button("Terminate…"));
    browser.click("#confirm");
    browser.wait_for_text(".operation .badge", "Failed");
    assert!(!s.exists("ConfigMap", "last"));

    s.wait_idle();
    let chosen = [("Pod", "second"), ("ConfigMap", "last")]
        .map(|(kind, name)| json!({"kind": kind, "namespace": s.name, "name": name}));
    s.start_sync(json!({"resources": chosen}));
    wait_for_all(&browser, ".stage h3 small", &["Running", "Pending"]);
    wait_for_all(&browser, ".stage li .name", &["second", "last"]);
    s.release("second");
    assert_eq!(s.finish_sync(), "Succeeded");
    assert_clean(&s, &browser);
}

#[test]
fn a_read_only_dashboard_offers_no_action() {
    let s = alone();
    s.controller.restart_with(&["--dashboard=read-only"]);
    deploy(&s, &[settings("1")], json!({}));
    redeploy(&s, &[settings("2")]);
    commit_change(&s, &[settings("3")]);
    let browser = visit(&s, &page(&s, "/diff"));
    browser.wait_for_text(".lead", "1 object differs");
    assert_says(&browser.text("#account"), &["Read-only"]);

    // The buttons would come with the timeline's data.
    browser.click(&tab("sync"));
    browser.wait_for(".timeline");
    browser.click(&tab("history"));
    browser.wait_for(".history li + li");
    assert_eq!(browser.count(".actions button, #panel button"), 0);
    assert_clean(&s, &browser);
}
