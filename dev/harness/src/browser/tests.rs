//! The dashboard's tests assert that there are no problems, so these show that problems are seen.

use super::Browser;
use crate::http::{Response, Server};

const PAGE: &str = r#"<!doctype html>
<script>window.inlineRan = true</script>
<script type="module" src="/page.js"></script>
<form><input></form><output></output><button>Break</button>"#;

const SCRIPT: &str = r#"
const find = (css) => document.querySelector(css);
find("form").onsubmit = (event) => {
    event.preventDefault();
    find("output").textContent = find("input").value;
};
find("button").onclick = () => {
    console.error("logged");
    alert("hello");
    throw new Error("broken");
};"#;

#[test]
fn input_reaches_the_page_and_its_problems_are_seen() {
    let server = Server::start(None, |request| {
        let (media_type, body) = if request.path == "/page.js" { ("javascript", SCRIPT) } else { ("html", PAGE) };
        let response = Response::new(200, body).with_header(&format!("Content-Type: text/{media_type}"));
        Some(response.with_header("Content-Security-Policy: script-src 'self'"))
    })
    .unwrap();
    let browser = Browser::start();
    browser.open(&server.url());

    browser.type_text("input", "first");
    browser.type_text("input", "second");
    browser.press("/");
    browser.press("Enter");
    browser.wait_for_text("output", "second");
    assert_eq!(browser.text("output"), "second/");

    browser.click("button");
    let problems = browser.problems();
    for wanted in ["Content Security Policy", "logged", "a dialog opened: hello", "Error: broken"] {
        assert!(problems.iter().any(|problem| problem.contains(wanted)), "`{wanted}` is not in {problems:?}");
    }
    assert!(browser.requested_urls().contains(&format!("{}/page.js", server.url())));
}
