//! The way into the demo's dashboard.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use skiff_harness::FirstDay;

/// Where the dashboard is, and what opens it.
pub struct Dashboard {
    pub address: String,
    pub password: String,
}

impl Dashboard {
    /// Reads the generated password, and checks that the sign-in page answers and takes it.
    pub fn find(day: &FirstDay) -> Self {
        let controller = &day.controller;
        let password = day.eventually("the Secret skiff-dashboard holds a password", || {
            let secret = controller.plane.api.get("Secret", &controller.namespace, "skiff-dashboard")?;
            String::from_utf8(BASE64_STANDARD.decode(secret["data"]["password"].as_str()?).ok()?).ok()
        });
        let (code, page) = controller.http_get("/login");
        assert!(code == 200 && page.contains("password"), "the sign-in page answered {code}: {page}");

        let headers = [("X-Skiff", "1"), ("Content-Type", "application/json")];
        let (code, reply) = controller.http_post("/api/login", &headers, &json!({"password": password}).to_string());
        assert_eq!(code, 204, "the dashboard refused its password: {reply}");
        Self { address: format!("http://{}/", controller.address()), password }
    }
}
