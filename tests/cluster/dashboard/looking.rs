//! What the pages show.

use serde_json::json;
use skiff_harness::Browser;
use skiff_harness::manifests::{Manifest, config_map, deployment, object, secret};

use super::visit::{assert_clean, button, commit_as, dismiss, inspect, page, tab, visit, wait_for_all};
use crate::support::dashboard::address;
use crate::support::{alone, assert_hides, assert_says, commit_change, deploy, scenario, settings};

const NAMES: &str = "#apps .title strong";
/// It has no slash, so that it can be a name too.
const MARKUP: &str = "<img src=x onerror=alert(1)>";
const SCRIPT: &str = "<script>alert(2)</script>";

#[test]
fn the_list_follows_changes_and_can_be_searched_and_filtered() {
    let fine = alone();
    let (changing, broken) = (fine.sibling(), fine.sibling());
    deploy(&fine, &[settings("1")], json!({}));
    deploy(&changing, &[settings("1")], json!({}));
    let browser = visit(&fine, &address(&fine));
    wait_for_all(&browser, NAMES, &[&fine.name, &changing.name]);
    browser.eval("window.neverReloaded = true");

    commit_change(&changing, &[settings("2")]);
    broken.commit(&[settings("1")]);
    broken.create(json!({"source": {"path": "misspelt"}}));
    wait_for_all(&browser, NAMES, &[&broken.name, &changing.name, &fine.name]);
    browser.wait_for_text(&format!("[data-app='{}']", changing.name), "Out of sync");

    browser.click(&button("Waiting"));
    wait_for_all(&browser, NAMES, &[&changing.name]);
    browser.click(&button("Waiting"));
    browser.type_text("#search", "MISSPELT");
    wait_for_all(&browser, NAMES, &[&broken.name]);
    browser.type_text("#search", "no such thing");
    browser.click(".empty a");
    browser.eval("document.querySelector(`[aria-label='Filter by sync']`).focus()");
    browser.press("ArrowDown");
    wait_for_all(&browser, NAMES, &[&changing.name]);
    assert_eq!(browser.eval("window.neverReloaded"), true);

    let link = browser.url();
    assert_eq!(link, format!("{}/?sync=OutOfSync", address(&fine)));
    browser.open(&link);
    wait_for_all(&browser, NAMES, &[&changing.name]);
    changing.delete_app();
    browser.wait_for_text(".empty", "No app matches");
    assert_clean(&fine, &browser);
}

/// Presses Tab until the focus is on a match.
#[track_caller]
fn tab_to(browser: &Browser, css: &str) {
    browser.wait_for(css);
    let is_reached = (0..50).any(|_| {
        browser.press("Tab");
        browser.count(&format!("{css}:focus")) == 1
    });
    assert!(is_reached, "the Tab key does not reach {css}");
}

#[test]
fn the_keyboard_alone_finds_inspects_and_syncs_an_app() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    let revision = commit_change(&s, &[settings("2")]);
    let browser = visit(&s, &address(&s));

    browser.press("/");
    s.name.chars().for_each(|letter| browser.press(&letter.to_string()));
    wait_for_all(&browser, NAMES, &[&s.name]);
    browser.press("Enter");
    browser.wait_for_text("h1", &s.name);

    tab_to(&browser, "a.node");
    browser.press("Enter");
    browser.wait_for_text("#inspector .code", "uid:");
    dismiss(&browser);
    assert_eq!(browser.count("a.node:focus"), 1, "the focus goes back to where it was");

    tab_to(&browser, &button("Sync…"));
    browser.press("Enter");
    tab_to(&browser, "#confirm:enabled");
    browser.press("Enter");
    s.wait_synced(&revision);
    browser.wait_for_text(".app-header .states", "Synced");
    assert_clean(&s, &browser);
}

#[test]
fn the_diff_shows_what_changed_and_no_page_shows_a_secrets_values() {
    let s = scenario();
    deploy(&s, &[settings("old"), secret("login", "first-hunter2")], json!({}));
    let browser = visit(&s, &page(&s, "/diff"));
    let assert_secret_hidden = || {
        let markup = browser.eval("document.documentElement.outerHTML").to_string();
        assert_hides(&markup, "first-hunter2");
        assert_hides(&markup, "second-hunter2");
    };
    browser.wait_for_text(".empty", "No differences");

    s.commit(&[settings("new"), secret("login", "second-hunter2")]);
    browser.click(&button("Refresh"));
    browser.wait_for_text(".lead", "2 objects differ");
    let fields = |name: &str| browser.text(&format!(".diff[data-key$='/{name}'] .fields"));
    assert_says(&fields("settings"), &["/data/version", "\"old\"", "\"new\""]);
    assert_says(&fields("login"), &["/data/password"]);
    browser.wait_for_text(".line.added", "version: new");
    assert_secret_hidden();

    inspect(&browser, "Secret");
    for (view, label) in [("live", "Live YAML"), ("desired", "Desired YAML")] {
        browser.click(&button(view));
        browser.wait_for_text(&format!("[aria-label='{label}']"), "password:");
        assert_secret_hidden();
    }
    assert_clean(&s, &browser);
}

#[test]
fn markup_in_a_name_message_subject_or_log_stays_text() {
    let (s, text) = (scenario(), format!("{MARKUP}{SCRIPT}"));
    let role = object("rbac.authorization.k8s.io/v1", "Role", MARKUP);
    let revision = commit_as(&s, &text, &[role, deployment("web"), config_map("notes").data("key", &text)]);
    s.create_automated(json!({}));
    s.wait_deployed(&revision);
    s.set_pod_log("web", &format!("{text}\n"));
    s.apply(&object("v1", "Event", "odd").merge(json!({
        "involvedObject": {"apiVersion": "apps/v1", "kind": "Deployment", "namespace": s.name, "name": "web"},
        "type": "Warning",
        "reason": "Odd",
        "message": text,
    })));
    let browser = visit(&s, &page(&s, ""));
    let shows = |css: &str, part: &str| {
        browser.wait_for_text(css, part);
        assert_eq!(browser.count("body :is(img, script):not(.brand img)"), 0, "in {css}");
    };

    for (name, part) in [("resources", MARKUP), ("sync", MARKUP), ("events", text.as_str()), ("history", text.as_str())]
    {
        browser.click(&tab(name));
        shows(&format!("#panel > [data-key='{name}']"), part);
    }
    for (kind, css, part) in
        [("Role", "#inspected", MARKUP), ("ConfigMap", "#inspector .code", SCRIPT), ("Pod", ".log", text.as_str())]
    {
        inspect(&browser, kind);
        shows(css, part);
        dismiss(&browser);
    }

    s.edit(json!({"spec": {"source": {"path": MARKUP}}}));
    for css in [".facts", ".conditions", ".verdict"] {
        shows(css, MARKUP);
    }
    browser.click(".brand");
    shows(&format!("[data-app='{}'] .note", s.name), MARKUP);
    assert_clean(&s, &browser);
}
