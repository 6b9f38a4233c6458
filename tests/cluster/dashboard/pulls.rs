//! Pull requests and their plans.

use serde_json::json;
use skiff_harness::Browser;
use skiff_harness::manifests::pvc;

use super::proposal::{Proposal, TITLE};
use super::visit::{assert_clean, assert_fits_phones, button, page, sign_in, tab, visit};
use crate::support::argo::{Argo, PASSWORD};
use crate::support::dashboard::address;
use crate::support::{alone, web_with};

#[track_caller]
fn wait_for_link(browser: &Browser, within: &str, revision: &str) {
    browser.wait_for(&format!("{within} a[href^='http'][href$='/commit/{revision}'][rel~='noreferrer']"));
}

#[test]
fn a_pull_request_shows_its_plan_live_and_only_to_those_who_may_see_its_app() {
    let s = alone();
    let proposal = Proposal::deploy(&s);
    let browser = visit(&s, &page(&s, "/history"));
    wait_for_link(&browser, ".facts", &proposal.base);
    wait_for_link(&browser, ".history", &proposal.base);
    browser.click(&tab("journal"));
    wait_for_link(&browser, ".journal", &proposal.base);
    browser.click(".brand");
    browser.wait_for("#apps li");
    assert_eq!(browser.count(".pulls-link a"), 0);

    proposal.push_harmful(&s);
    browser.click(".pulls-link a");
    browser.wait_for_text("#pulls [data-state='Failed']", TITLE);
    assert_fits_phones(&browser);
    browser.click("#pulls a");
    browser.wait_for_text(".verdict", "data would be lost");
    assert_eq!(browser.text("h1"), TITLE);
    for (section, text) in [("Lost", "library"), ("Refused", "broken"), ("Restarted", "web"), ("Images", "ok:2")] {
        browser.wait_for_text(&format!("[data-key='{section}']"), text);
    }
    browser.wait_for_text(".app-plan .diffs", "ok:2");
    assert_fits_phones(&browser);

    proposal.push(&s, &[web_with(json!({"image": "ok:3"})), pvc("library")]);
    browser.wait_for_text(".verdict", "No problem found");
    browser.wait_for_text("[data-key='Images']", "ok:3");
    assert_eq!(browser.count("[data-key='Lost']"), 0);
    assert_clean(&s, &browser);

    let link = browser.url();
    let outsider = Argo::account(&s, "outsider", &["p, ME, applications, get, other/*, allow"]);
    let (code, _) = outsider.send("GET", &link.replace(&address(&s), "/api"), None);
    assert_eq!(code, 404);
    browser.click(&button("Sign out"));
    browser.wait_for("#password");
    browser.open(&link);
    browser.type_text("#username", &outsider.name);
    sign_in(&browser, PASSWORD);
    browser.wait_for_text(".empty", "There is no open pull request");
}
