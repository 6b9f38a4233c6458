//! The steps that the visits share.

use serde_json::{Value, json};
use skiff_harness::{Browser, Scenario};

use crate::support::dashboard::{address, password};

/// The address of the app's page, and `rest`.
#[track_caller]
pub fn page(s: &Scenario, rest: &str) -> String {
    format!("{}/apps/{}/{}{rest}", address(s), s.home, s.name)
}

/// Starts a browser, and signs in on the way to `url`.
#[track_caller]
pub fn visit(s: &Scenario, url: &str) -> Browser {
    let browser = Browser::start();
    browser.open(url);
    sign_in(&browser, &password(s));
    browser.wait_for("#page h1");
    browser
}

/// Fills in the sign-in page.
#[track_caller]
pub fn sign_in(browser: &Browser, password: &str) {
    browser.type_text("#password", password);
    browser.press("Enter");
}

/// The selector of the button with this label.
pub fn button(label: &str) -> String {
    format!("button[data-key='{label}']")
}

/// The selector of the link to one of an app's tabs.
pub fn tab(name: &str) -> String {
    format!("a[data-key='{name}']")
}

/// Opens the first object of this kind from the graph.
#[track_caller]
pub fn inspect(browser: &Browser, kind: &str) {
    browser.click(&tab("resources"));
    browser.click(&format!(".node[data-kind='{kind}']"));
    browser.wait_for("#inspector[open]");
}

/// Closes the open dialog by keyboard.
#[track_caller]
pub fn dismiss(browser: &Browser) {
    browser.press("Escape");
    let is_gone = "!document.querySelector('#inspector[open], .question') && !location.search";
    browser.wait_until("the dialog is gone", is_gone);
}

/// Waits until the matches have exactly these texts, in this order.
#[track_caller]
pub fn wait_for_all(browser: &Browser, css: &str, texts: &[&str]) {
    let found = format!("[...document.querySelectorAll({})].map((it) => it.textContent)", json!(css));
    let script = format!("JSON.stringify({found}) === JSON.stringify({})", json!(texts));
    browser.wait_until(&format!("{css} are {texts:?}"), &script);
}

/// The controls that stick out of the window or are too narrow for their text, and the page itself if it is too wide.
const CLIPPED: &str = "const pen = document.createElement('canvas').getContext('2d');
    const needs = (it) => {
        if (!it.matches('select')) return it.scrollWidth;
        pen.font = getComputedStyle(it).font;
        return pen.measureText(it.selectedOptions[0].text).width + 36;
    };
    [...document.querySelectorAll('html, select, .button, .tabs, .tile, .row, .question-body')]
        .filter((it) => it.checkVisibility())
        .filter((it) => it.getBoundingClientRect().right > innerWidth + 1 || needs(it) > it.offsetWidth + 1)
        .map((it) => it.cloneNode().outerHTML)";

/// Fails if anything is clipped on a small phone.
#[track_caller]
pub fn assert_fits_phones(browser: &Browser) {
    for width in [320, 360] {
        browser.resize(width, 800);
        assert_eq!(browser.eval(CLIPPED), json!([]), "at {width} px");
    }
    browser.resize(1280, 800);
}

/// Like [`Scenario::commit`], with a subject.
#[track_caller]
pub fn commit_as(s: &Scenario, subject: &str, manifests: &[Value]) -> String {
    s.repo.write_manifests("app/all.yaml", manifests).git(&["add", "--all"]);
    s.repo.git(&["commit", "--quiet", "--message", subject]);
    s.repo.git(&["rev-parse", "HEAD"])
}

/// Fails on any console error, violation of the Content-Security-Policy or request to another origin so far.
#[track_caller]
pub fn assert_clean(s: &Scenario, browser: &Browser) {
    assert_eq!(browser.problems(), Vec::<String>::new());
    let (own, mut urls) = (format!("{}/", address(s)), browser.requested_urls());
    assert!(urls.contains(&format!("{own}assets/main.js")), "the requests were not recorded: {urls:?}");
    urls.retain(|url| !url.starts_with(&own));
    assert_eq!(urls, Vec::<String>::new());
}
