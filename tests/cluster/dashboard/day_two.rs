//! Pausing, going back, acting on objects and finding what changed.

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, deployment, hook, job, object};

use super::visit::{assert_clean, assert_fits_phones, button, dismiss, inspect, page, tab, visit, wait_for_all};
use crate::support::{commit_change, deploy, deploy_automated, held_pod, live_version, push, scenario, settings};

const DEPLOYED: &str = ".facts [data-key='Deployed']";

#[test]
fn an_automated_app_is_paused_healed_rolled_back_and_restarted() {
    let s = scenario();
    let schedule = json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job("backup")["spec"]}});
    let backup = object("batch/v1", "CronJob", "backup").spec(schedule);
    let first = deploy_automated(&s, &[settings("1"), deployment("web"), backup.clone()]);
    let second = push(&s, &[settings("2"), deployment("web"), backup]);
    s.wait_deployed(&second);
    let browser = visit(&s, &page(&s, "/journal"));

    browser.click(&button("Pause…"));
    browser.type_text("#reason", "new disk");
    browser.click("#confirm");
    browser.wait_for_text(".hold", "new disk");
    s.patch("ConfigMap", "settings", json!({"data": {"version": "by-hand"}}));
    s.wait_sync_status("OutOfSync");
    browser.click(&format!(".hold {}", button("Resume")));
    browser.wait_for_text(".journal [data-kind='Heal'] .removed", "by-hand");
    browser.wait_for_text(".journal [data-kind='Heal'] .command", "by-hand");
    browser.wait_for_text(".journal [data-kind='Pause']", "new disk");
    assert_fits_phones(&browser);

    browser.click(&tab("history"));
    browser.wait_for_text(".history li:first-child", "Running");
    browser.click(&format!(".history li:last-child {}", button("Roll back…")));
    browser.click("#confirm");
    browser.wait_for_text(".hold", "Rolled back to #");
    browser.wait_for_text(DEPLOYED, &first[..7]);
    assert_eq!(live_version(&s), "1");
    assert_fits_phones(&browser);
    browser.click(&format!(".hold {}", button("Resume")));
    browser.click("#confirm");
    browser.wait_for_text(DEPLOYED, &second[..7]);

    let old_pod = s.wait_pod("web");
    inspect(&browser, "Pod");
    browser.click(&button("Delete pod…"));
    browser.click("#confirm");
    browser.wait_for_text("#inspector [role='status']", &old_pod);
    dismiss(&browser);
    let new_pod = s.eventually("the pod is replaced", || Some(s.wait_pod("web")).filter(|it| *it != old_pod));
    wait_for_all(&browser, ".node[data-kind='Pod'] strong", &[&new_pod]);

    inspect(&browser, "CronJob");
    browser.click(&button("Run now…"));
    browser.click("#confirm");
    browser.wait_for_text("#inspector [role='status']", "Started Job");
    assert_eq!(s.api.list("Job", &s.name).len(), 1);
    dismiss(&browser);
    browser.wait_for_text(".node[data-kind='Job'] strong", "backup");

    inspect(&browser, "Deployment");
    browser.click(&format!("#inspector {}", button("Restart…")));
    browser.click("#confirm");
    s.eventually("the restart is asked for", || s.get("Deployment", "web")["spec"].to_string().contains("restartedAt"));
    assert_clean(&s, &browser);
}

#[test]
fn the_diff_the_timeline_and_the_dialogs_keep_up_with_the_app() {
    let s = scenario();
    let chosen = |version: &str| settings(version).data("colour", "blue");
    let (same, other) = (config_map("same"), |value: &str| config_map("other").data("key", value));
    deploy(&s, &[chosen("1"), other("1"), same.clone()], json!({}));
    let browser = visit(&s, &page(&s, "/diff"));
    for edit in ["first-edit", "second-edit"] {
        s.patch("ConfigMap", "settings", json!({"data": {"version": edit}}));
        browser.wait_for_text(".fields .removed", edit);
    }

    let revision = commit_change(&s, &[chosen("2"), other("2"), same.clone()]);
    browser.click(&button("Sync…"));
    browser.click("input[name='Dry run']");
    browser.click("#confirm");
    browser.wait_for_text(".operation", "dry run");
    browser.wait_for_text(".operation .badge", "Succeeded");
    browser.wait_for_text(".facts [data-key='Not deployed']", &revision[..7]);
    assert!(!browser.text(DEPLOYED).contains(&revision[..7]));

    browser.click(&format!(".next {}", button("Sync…")));
    browser.click(".chooser summary");
    browser.click("input[name='ConfigMap settings']");
    browser.wait_for("#confirm:enabled");
    assert_eq!(browser.text("#confirm"), "Sync 1 object");
    s.patch("ConfigMap", "settings", json!({"data": {"colour": "never-shown"}}));
    s.refresh();
    browser.click("#confirm");
    browser.wait_for(".question .notice");
    assert_eq!(live_version(&s), "second-edit");
    browser.click("#confirm");
    s.eventually("the chosen object is synced", || live_version(&s) == "2");
    s.wait_idle();
    assert_eq!(s.get("ConfigMap", "other")["data"]["key"], "1");

    s.commit(&[chosen("2"), other("2"), same, held_pod("slow").wave(1), hook("smoke", "PostSync")]);
    s.refresh();
    s.start_sync(json!({}));
    browser.wait_for(".stage[data-key^='PostSync'] li [aria-label='Pending']");
    browser.wait_for(".unchanged:not([open]) li[data-key$='/same']");
    browser.click(&button("Terminate…"));
    browser.wait_for(".question");
    let started = s.operation()["startedAt"].clone();
    s.terminate_sync();
    s.wait_idle();
    // A sync is known by the second in which it began.
    let next_second = started.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_second() + 1;
    s.eventually("that second is over", || jiff::Timestamp::now().as_second() >= next_second);
    s.start_sync(json!({}));
    s.wait_phase("Running");
    browser.click("#confirm");
    browser.wait_for(".question .notice");
    assert_eq!(s.operation()["phase"], "Running");
    dismiss(&browser);
    s.release("slow");
    assert_eq!(s.finish_sync(), "Succeeded");

    let extra = s.sibling();
    extra.repo.write("app/Chart.yaml", "apiVersion: v2\nname: extra\nversion: 1.0.0\n");
    extra.repo.write("app/templates/all.yaml", config_map("extra").data("size", "{{ .Values.size }}").to_string());
    let commit_size = |size: &str| extra.repo.write("app/values.yaml", format!("size: {size}\n")).commit();
    let theirs = commit_size("small");
    let sources = [&s, &extra].map(|it| it.application()["spec"]["source"].clone());
    s.edit(json!({"spec": {"source": null, "sources": sources}}));
    s.refresh();
    assert_eq!(s.sync(), "Succeeded");
    browser.wait_for_text(&format!("{DEPLOYED} dd div + div"), &theirs[..7]);
    browser.click(&tab("history"));
    browser.wait_for_text(".history li:first-child .sources", &theirs[..7]);

    // The second commit changes neither the app's status nor its first source's revision.
    browser.click(&tab("diff"));
    browser.wait_for_text(".empty", "No differences");
    for size in ["medium", "large"] {
        commit_size(size);
        s.refresh();
        browser.wait_for_text(".fields .added", size);
    }
    assert_clean(&s, &browser);
}
