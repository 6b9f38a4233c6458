//! Pictures of every view, for people to look at.

use std::path::Path;

use serde_json::json;
use skiff_harness::Browser;
use skiff_harness::manifests::deployment;

use super::home_lab::HomeLab;
use super::proposal::Proposal;
use super::truth::{declare_sites, deploy_sites};
use super::visit::{assert_clean, button, dismiss, inspect, page, sign_in, tab};
use crate::support::dashboard::{address, password};
use crate::support::{child_manifest, deploy};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/screenshots");
const HEIGHT: u32 = 800;
const WIDTHS: [(&str, u32); 2] = [("narrow", 320), ("wide", 1280)];
/// On a phone, the app's header can fill the window.
const SCROLL_TO_TABS: &str = "scrollTo(0, 0);
    const tabs = document.querySelector('nav.tabs');
    if (tabs.getBoundingClientRect().top > innerHeight * 0.7) tabs.scrollIntoView()";
const SCROLL_TO_TOP: &str = "scrollTo(0, 0)";

/// Saves the view in each width and scheme, and returns the widths at which the page overflows the window.
#[track_caller]
fn shoot(browser: &Browser, view: &str, scroll: &str) -> Vec<String> {
    browser.wait_until("all has loaded", "!document.querySelector('.loading')");
    // This browser draws no scrollbar, so the room for one would be a blank strip.
    browser.eval("document.documentElement.style.scrollbarGutter = 'auto'");
    let mut too_wide = Vec::new();
    for (size, width) in WIDTHS {
        browser.resize(width, HEIGHT);
        browser.eval(scroll);
        for scheme in ["dark", "light"] {
            browser.set_dark(scheme == "dark");
            browser.screenshot(&Path::new(FOLDER).join(format!("{view}-{size}-{scheme}.png")));
        }
        if browser.eval("document.documentElement.scrollWidth > innerWidth") == true {
            too_wide.push(format!("{view}-{size}"));
        }
    }
    too_wide
}

#[test]
#[ignore = "it takes minutes, and its pictures need a person"]
fn screenshots() {
    let (lab, browser) = (HomeLab::deploy(), Browser::start());
    let mut too_wide = Vec::new();
    let mut take = |view: &str, ready: &str, scroll: &str| {
        browser.wait_for(ready);
        too_wide.extend(shoot(&browser, view, scroll));
    };

    browser.open(&address(&lab.healthy));
    take("login", "#password", SCROLL_TO_TOP);
    sign_in(&browser, &password(&lab.healthy));
    take("list", "#apps li:nth-child(10)", SCROLL_TO_TOP);

    browser.open(&page(&lab.healthy, ""));
    browser.wait_for_text(".verdict", "Healthy");
    take("healthy", ".graph", SCROLL_TO_TOP);

    browser.open(&page(&lab.crashing, ""));
    take("why", ".evidence .code", SCROLL_TO_TOP);
    take("resources", ".graph", SCROLL_TO_TABS);
    browser.click(".node.unwell[data-kind='Pod']");
    take("inspector-logs", ".log", SCROLL_TO_TOP);
    browser.click(&button("live"));
    take("inspector-yaml", "#inspector .code", SCROLL_TO_TOP);
    dismiss(&browser);
    browser.click(&tab("events"));
    take("events", ".events", SCROLL_TO_TABS);

    browser.open(&page(&lab.syncing, "/sync"));
    browser.wait_for(".reasons");
    take("sync", ".timeline", SCROLL_TO_TABS);

    browser.open(&page(&lab.out_of_sync, "/diff"));
    browser.wait_for(".reasons");
    take("diff", ".diffs", SCROLL_TO_TABS);
    browser.click(&tab("history"));
    take("history", ".history", SCROLL_TO_TABS);
    browser.click(&button("Sync…"));
    browser.click("input[name='Prune']");
    take("sync-dialog", ".deletions", SCROLL_TO_TOP);

    browser.open(&page(&lab.held, ""));
    take("held", ".reasons", SCROLL_TO_TOP);
    browser.click(&button("Approve…"));
    take("approve-dialog", ".deletions", SCROLL_TO_TOP);

    browser.open(&page(&lab.healthy, ""));
    inspect(&browser, "Deployment");
    take("inspector-actions", "#inspector .controls .button", SCROLL_TO_TOP);
    dismiss(&browser);
    lab.healthy.patch("Service", "jellyfin", json!({"spec": {"selector": {"app": "by-hand"}}}));
    browser.click(&tab("journal"));
    take("journal", ".undo", SCROLL_TO_TABS);
    browser.click(&button("Pause…"));
    browser.type_text("#reason", "moving the library to the new disk");
    take("pause-dialog", "#reason", SCROLL_TO_TOP);
    browser.click("#confirm");
    take("paused", ".hold", SCROLL_TO_TOP);

    browser.open(&page(&lab.out_of_sync, "/history"));
    browser.click(&button("Sync…"));
    browser.click(".chooser summary");
    take("choose-objects", ".chooser[open]", SCROLL_TO_TOP);
    browser.open(&page(&lab.held, "/history"));
    browser.click(&format!(".history {}", button("Roll back…")));
    take("rollback-dialog", "#confirm:enabled", SCROLL_TO_TOP);
    browser.click("#confirm");
    take("rolled-back", ".hold", SCROLL_TO_TOP);

    let [parent, child, sites] = [(); 3].map(|()| lab.healthy.sibling());
    child.commit(&[deployment("web")]);
    deploy(&parent, &[child_manifest(&child)], json!({}));
    browser.open(&page(&parent, ""));
    take("app-of-apps", ".node.child", SCROLL_TO_TABS);
    deploy_sites(&sites);
    declare_sites(&sites, &["diary"], "{{ .name }}");
    browser.open(&format!("{}/sets/sites", address(&sites)));
    take("set", ".actions .primary", SCROLL_TO_TOP);
    browser.open(&format!("{}/nowhere", address(&sites)));
    take("not-found", ".empty", SCROLL_TO_TOP);
    browser.click(".brand");
    take("list-with-sets", ".sets", SCROLL_TO_TOP);

    let proposed = lab.healthy.sibling();
    let proposal = Proposal::deploy(&proposed);
    proposal.push_harmful(&proposed);
    browser.click(".pulls-link a");
    take("pulls", "#pulls [data-state='Failed']", SCROLL_TO_TOP);
    browser.click("#pulls a");
    take("pull", ".app-plan", SCROLL_TO_TOP);
    take("pull-diff", ".app-plan", "document.querySelector('.app-plan').scrollIntoView()");

    browser.click(".brand");
    sites.controller.plane.stop_api_server();
    take("banner", "#connection p", SCROLL_TO_TOP);

    assert_eq!(too_wide, Vec::<String>::new());
    assert_clean(&lab.healthy, &browser);
}
