//! Reaching the dashboard of a scenario's controller.

use base64::prelude::{BASE64_STANDARD, Engine};
use skiff_harness::Scenario;

/// The dashboard's address, with no slash at its end.
#[track_caller]
pub fn address(s: &Scenario) -> String {
    format!("http://{}", s.controller.address())
}

/// Waits for the generated password.
#[track_caller]
pub fn password(s: &Scenario) -> String {
    s.eventually("the password is generated", || {
        let secret = s.api.get("Secret", &s.controller.namespace, "skiff-dashboard")?;
        String::from_utf8(BASE64_STANDARD.decode(secret["data"]["password"].as_str()?).ok()?).ok()
    })
}
