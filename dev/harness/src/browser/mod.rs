//! A headless Chromium, used as a person would use it. It reaches only loopback.

mod devtools;
#[cfg(test)]
mod tests;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::wait::{PATIENCE, poll};
use crate::{must, text};
use devtools::Tab;

/// Scrolls to the first visible match and gives a point on it, or throws why it cannot be clicked.
const AIM: &str = r#"(css) => {
    const element = [...document.querySelectorAll(css)].find((it) => it.checkVisibility({ visibilityProperty: true }));
    if (!element) throw "no match is visible";
    if (element.matches(":disabled")) throw "it is disabled";
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    const box = element.getClientRects()[0];
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    const top = document.elementFromPoint(x, y);
    if (!element.contains(top)) throw `it is covered by ${top?.cloneNode().outerHTML}`;
    return { x, y };
}"#;

/// Swallows the next click unless it lands on a match, since the page can move between the aim and the click.
const GUARD: &str = r#"(css) => {
    const guard = (window.clickGuard = { missed: true, watch: new AbortController() });
    const judge = (event) => {
        guard.missed = !event.target.closest(css);
        if (!guard.missed) return;
        event.preventDefault();
        event.stopImmediatePropagation();
    };
    addEventListener("click", judge, { capture: true, once: true, signal: guard.watch.signal });
}"#;

/// Ends the guard, and tells whether the click missed. A click that led to another page did not.
const HAS_MISSED: &str = "window.clickGuard?.watch.abort(); window.clickGuard?.missed";

/// The keys that have a name, with their key codes and what they type.
const NAMED_KEYS: [(&str, u32, &str); 10] = [
    ("Backspace", 8, ""),
    ("Tab", 9, ""),
    ("Enter", 13, "\r"),
    ("Escape", 27, ""),
    ("End", 35, ""),
    ("Home", 36, ""),
    ("ArrowLeft", 37, ""),
    ("ArrowUp", 38, ""),
    ("ArrowRight", 39, ""),
    ("ArrowDown", 40, ""),
];

/// One tab with an empty profile. Dropping it ends Chromium.
pub struct Browser(Mutex<Tab>);

impl Browser {
    /// Starts `chromium` from PATH, with a light window of 1280 by 800.
    #[track_caller]
    pub fn start() -> Self {
        let browser = Self(Mutex::new(must(Tab::start())));
        browser.resize(1280, 800);
        browser.set_dark(false);
        browser
    }

    /// Goes to the address and waits until its page has loaded.
    #[track_caller]
    pub fn open(&self, url: &str) {
        if let Some(error) = self.call("Page.navigate", json!({"url": url}))["errorText"].as_str() {
            panic!("cannot open {url}: {error}");
        }
        self.wait_until(&format!("{url} loads"), "document.readyState === 'complete'");
    }

    /// The value of the script's last statement; of a promise, what it resolves to. `undefined` is null.
    #[track_caller]
    pub fn eval(&self, script: &str) -> Value {
        must(self.try_eval(script).with_context(|| format!("running `{script}` in the page")))
    }

    /// The trimmed `textContent` of the first match, hidden parts included. Empty if nothing matches.
    #[track_caller]
    pub fn text(&self, css: &str) -> String {
        text(&self.eval(&format!("document.querySelector({})?.textContent", json!(css)))).trim().to_owned()
    }

    /// How many elements match.
    #[track_caller]
    pub fn count(&self, css: &str) -> usize {
        let count = self.eval(&format!("document.querySelectorAll({}).length", json!(css)));
        must(serde_json::from_value(count).map_err(Into::into))
    }

    /// What the address bar shows.
    #[track_caller]
    pub fn url(&self) -> String {
        self.wait("the page has an address", || Ok(self.try_eval("location.href")?.as_str().map(String::from)))
    }

    /// Waits until something matches.
    #[track_caller]
    pub fn wait_for(&self, css: &str) {
        self.wait_until(&format!("{css} appears"), &format!("document.querySelector({}) !== null", json!(css)));
    }

    /// Waits until the text of any match contains `part`.
    #[track_caller]
    pub fn wait_for_text(&self, css: &str, part: &str) {
        let matches = format!("[...document.querySelectorAll({})]", json!(css));
        let script = format!("{matches}.some((it) => it.textContent.includes({}))", json!(part));
        self.wait_until(&format!("{css} says `{part}`"), &script);
    }

    /// Repeats the script until its value is truthy. An exception means "not yet".
    #[track_caller]
    pub fn wait_until(&self, what: &str, script: &str) {
        self.wait(what, || Ok(is_truthy(&self.try_eval(script)?).then_some(())));
    }

    /// Waits until the first visible match is enabled, uncovered and at rest, then clicks it with the mouse.
    #[track_caller]
    pub fn click(&self, css: &str) {
        let script = format!("({AIM})({})", json!(css));
        let mut earlier = None;
        self.wait(&format!("{css} can be clicked"), || {
            let point = self.try_eval(&script)?;
            if earlier.replace(point.clone()).as_ref() != Some(&point) {
                return Ok(None);
            }
            self.try_eval(&format!("({GUARD})({})", json!(css)))?;
            for (kind, button) in [("mouseMoved", "none"), ("mousePressed", "left"), ("mouseReleased", "left")] {
                let event = json!({"type": kind, "button": button, "clickCount": 1, "x": point["x"], "y": point["y"]});
                self.call("Input.dispatchMouseEvent", event);
            }
            let has_missed = self.try_eval(HAS_MISSED).is_ok_and(|it| is_truthy(&it));
            Ok((!has_missed).then_some(()))
        });
    }

    /// Clicks a field and types over all that it holds.
    #[track_caller]
    pub fn type_text(&self, css: &str, text: &str) {
        self.click(css);
        self.eval("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Presses a character, or a key by its name in the DOM: `Enter`, `Tab`, `Escape`, `ArrowDown`.
    #[track_caller]
    pub fn press(&self, key: &str) {
        let (code, typed) = match NAMED_KEYS.iter().find(|(name, ..)| *name == key) {
            Some(&(_, code, typed)) => (code, typed),
            None if key.chars().count() == 1 => (0, key),
            None => panic!("the harness knows no key called {key}"),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": typed});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Sets the window's size, in CSS pixels.
    #[track_caller]
    pub fn resize(&self, width: u32, height: u32) {
        let screen = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    /// Sets the colour scheme that the system prefers.
    #[track_caller]
    pub fn set_dark(&self, dark: bool) {
        let scheme = json!({"name": "prefers-color-scheme", "value": if dark { "dark" } else { "light" }});
        self.call("Emulation.setEmulatedMedia", json!({"features": [scheme]}));
    }

    /// Saves what the window shows as a PNG file, once the page's transitions have ended.
    #[track_caller]
    pub fn screenshot(&self, path: &Path) {
        self.wait_until("transitions end", "!document.getAnimations().some((it) => it instanceof CSSTransition)");
        let picture = self.call("Page.captureScreenshot", json!({"format": "png"}));
        must(save(path, text(&picture["data"])).with_context(|| format!("writing {}", path.display())));
    }

    /// The uncaught exceptions, console errors, Content-Security-Policy violations and dialogs of all pages so far.
    #[track_caller]
    pub fn problems(&self) -> Vec<String> {
        self.catch_up();
        self.0.lock().problems.clone()
    }

    /// All that the pages have asked for so far, oldest first.
    #[track_caller]
    pub fn requested_urls(&self) -> Vec<String> {
        self.catch_up();
        self.0.lock().requested_urls.clone()
    }

    /// Lets the page run its queued tasks, and takes in what it reports.
    #[track_caller]
    fn catch_up(&self) {
        self.wait_until("the page answers", "new Promise((done) => setTimeout(done, 0, true))");
    }

    #[track_caller]
    fn call(&self, method: &str, params: Value) -> Value {
        must(self.0.lock().call(method, params))
    }

    fn try_eval(&self, script: &str) -> Result<Value> {
        // In a block, what one script declares cannot clash with the next.
        let params = json!({"expression": format!("{{{script}\n}}"), "awaitPromise": true, "returnByValue": true});
        let reply = self.0.lock().call("Runtime.evaluate", params)?;
        if let Some(details) = reply.get("exceptionDetails") {
            bail!("{}", devtools::exception(details));
        }
        Ok(reply["result"]["value"].clone())
    }

    /// An error counts as "not yet", since a page that is being left cannot run a script.
    #[track_caller]
    fn wait<T>(&self, what: &str, mut check: impl FnMut() -> Result<Option<T>>) -> T {
        let mut obstacle = String::new();
        let outcome = poll(PATIENCE, || {
            let outcome = check();
            obstacle = outcome.as_ref().err().map(|error| format!(" ({error:#})")).unwrap_or_default();
            outcome.ok().flatten()
        });
        match outcome {
            Some(value) => value,
            None => panic!("waited {} s in vain for this: {what}{obstacle}\n{}", PATIENCE.as_secs(), self.describe()),
        }
    }

    fn describe(&self) -> String {
        let page = self.try_eval(r"`${location.href} shows:\n${document.body?.innerText.slice(0, 3000)}`");
        format!("{}\nProblems: {:?}", text(&page.unwrap_or_default()), self.0.lock().problems)
    }
}

fn is_truthy(value: &Value) -> bool {
    ![Value::Null, json!(false), json!(0), json!("")].contains(value)
}

fn save(path: &Path, base64: &str) -> Result<()> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    Ok(fs::write(path, BASE64_STANDARD.decode(base64)?)?)
}
