//! Getting in and out.

use serde_json::json;
use skiff_harness::Browser;
use skiff_harness::manifests::config_map;

use super::visit::{assert_clean, button, page, sign_in};
use crate::support::argo::{Argo, PASSWORD};
use crate::support::dashboard::{address, password};
use crate::support::{deploy, scenario};

#[test]
fn a_shared_link_opens_with_the_right_password_and_until_signing_out() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    let link = page(&s, &format!("/history?kind=ConfigMap&namespace={}&name=settings", s.name));
    let (password, browser) = (password(&s), Browser::start());

    browser.open(&link);
    sign_in(&browser, "wrong");
    browser.wait_for_text("#problem", "That password is wrong.");
    sign_in(&browser, &password);
    browser.wait_for_text("#inspector .code", "key: value");
    assert_eq!(browser.url(), link);

    // A blank page is another site, so its link comes without the cookie.
    browser.open("about:blank");
    let earlier = browser.requested_urls().len();
    browser.eval(&format!("setTimeout(() => location.assign({}))", json!(link)));
    browser.wait_for_text("#inspector .code", "key: value");
    assert!(browser.requested_urls()[earlier..].iter().any(|url| url.contains("/login?next=")));
    assert_eq!(browser.url(), link);

    // The same server under another name is another origin, which `next` may not lead to.
    browser.open(&format!("{}/login?next=//localhost:{}/", address(&s), s.controller.address().port()));
    browser.wait_for_text("h1", "Applications");
    assert_eq!(browser.url(), format!("{}/", address(&s)));

    browser.click(&button("Sign out"));
    browser.wait_for("#password");
    browser.open(&link);
    assert_eq!(browser.text("h1"), "Sign in to Skiff");

    let reader = Argo::account(&s, "reader", &["g, ME, role:readonly"]);
    browser.type_text("#username", &reader.name);
    sign_in(&browser, PASSWORD);
    browser.wait_for_text("#account .user", &reader.name);
    assert_clean(&s, &browser);
}
