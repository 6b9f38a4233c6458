//! Checks that tests of several features make.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde_json::json;
use skiff_harness::Scenario;

/// Fails unless a message, or the JSON of anything else, holds all of `parts`.
#[track_caller]
pub fn assert_says(message: &(impl Serialize + ?Sized), parts: &[&str]) {
    let message = json!(message);
    let text = message.as_str().map_or_else(|| message.to_string(), str::to_owned);
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from: {text}");
    }
}

/// Fails if `password` is in `text`, plain or in base64.
#[track_caller]
pub fn assert_hides(text: &str, password: &str) {
    for spelling in [password.to_owned(), BASE64_STANDARD.encode(password)] {
        assert!(!text.contains(&spelling), "{spelling:?} shows in: {text}");
    }
}

/// Fails if the app finds a difference.
#[track_caller]
pub fn assert_stays_synced(s: &Scenario) {
    s.settle();
    assert_eq!(s.status()["sync"]["status"], "Synced");
}
