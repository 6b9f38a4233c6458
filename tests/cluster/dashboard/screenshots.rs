//! Pictures of every view, for people to look at.

use std::path::Path;

use skiff_harness::Browser;

use super::home_lab::HomeLab;
use super::visit::{assert_clean, button, dismiss, page, sign_in, tab};
use crate::support::dashboard::{address, password};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/screenshots");
const HEIGHT: u32 = 800;
const WIDTHS: [(&str, u32); 2] = [("narrow", 390), ("wide", 1280)];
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

    assert_eq!(too_wide, Vec::<String>::new());
    assert_clean(&lab.healthy, &browser);
}
