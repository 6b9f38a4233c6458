//! A client of Argo CD's REST API, and accounts for it.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use base64::prelude::*;
use serde_json::{Value, json};
use skiff::access::tokens::Claims;
use skiff::base::Time;
use skiff_harness::{Scenario, unique_name};

use super::dashboard::address;

/// The password of every account that is made here.
pub const PASSWORD: &str = "open sesame";
/// The `server.secretkey` of every controller that has such an account.
pub const SIGNING_KEY: &str = "a key that signs nothing outside the tests";
/// The id of each account's first API key.
pub const KEY_ID: &str = "first";
const PATIENCE: Duration = Duration::from_secs(60);

/// Someone who calls the API.
#[derive(Clone)]
pub struct Argo {
    pub name: String,
    /// Empty for a stranger.
    pub token: String,
    pub address: String,
}

/// Sets keys in `argocd-secret` or one of the ConfigMaps, and leaves those of other tests.
pub fn store(s: &Scenario, name: &str, data: Value) {
    let (kind, plural) = if name == "argocd-secret" { ("Secret", "secrets") } else { ("ConfigMap", "configmaps") };
    let namespace = &s.controller.namespace;
    let empty = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}});
    // It may exist already.
    s.api
        .send("POST", &format!("/api/v1/namespaces/{namespace}/{plural}"), Some(("application/json", &empty)))
        .unwrap();
    let mut data = data;
    for value in data.as_object_mut().unwrap().values_mut().filter(|it| kind == "Secret" && it.is_string()) {
        *value = BASE64_STANDARD.encode(value.as_str().unwrap()).into();
    }
    s.api.patch(kind, namespace, name, json!({"data": data}));
}

/// A token as Argo CD would have issued it a minute ago.
pub fn old_token(subject: &str, id: &str) -> String {
    let then = Time::from_unix(Time::now().unix() - 60);
    Claims::new(subject.into(), id.into(), then, None).sign(SIGNING_KEY.as_bytes()).unwrap()
}

impl Argo {
    pub fn anonymous(s: &Scenario) -> Self {
        Self::with_token(s, "")
    }

    pub fn with_token(s: &Scenario, token: &str) -> Self {
        Self { name: String::new(), token: token.into(), address: address(s) }
    }

    /// A local account that holds its API key. `ME` in the lines of its policy stands for its name.
    pub fn account(s: &Scenario, suffix: &str, policy_lines: &[&str]) -> Self {
        let name = format!("{}-{suffix}", s.name);
        let key = format!("accounts.{name}");
        let secrets = json!({
            "server.secretkey": SIGNING_KEY,
            format!("{key}.password"): bcrypt::hash(PASSWORD, 4).unwrap(),
            format!("{key}.tokens"): json!([{"id": KEY_ID, "iat": 1}]).to_string(),
        });
        store(s, "argocd-secret", secrets);
        store(s, "argocd-cm", json!({key: "login, apiKey"}));
        let token = old_token(&format!("{name}:apiKey"), KEY_ID);
        let account = Self { name, token, address: address(s) };
        account.set_policy(s, policy_lines);
        account
    }

    pub fn admin(s: &Scenario) -> Self {
        Self::account(s, "admin", &["g, ME, role:admin"])
    }

    /// Returns once the lines are in force. A right to a project that does not exist shows that.
    pub fn set_policy(&self, s: &Scenario, lines: &[&str]) {
        let marker = unique_name("absent");
        let policy = format!("{}\np, ME, projects, get, {marker}, allow", lines.join("\n")).replace("ME", &self.name);
        store(s, "argocd-rbac-cm", json!({format!("policy.{}.csv", self.name): policy}));
        let path = format!("/api/v1/projects/{marker}");
        s.eventually("the account and its policy are in force", || self.send("GET", &path, None).0 == 404);
    }

    #[track_caller]
    fn open(&self, method: &str, path: &str, body: Option<Value>) -> http::Response<ureq::Body> {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent: ureq::Agent = config.timeout_global(Some(PATIENCE)).build().into();
        let mut request = http::Request::builder().method(method).uri(format!("{}{path}", self.address));
        if !self.token.is_empty() {
            request = request.header("authorization", format!("Bearer {}", self.token));
        }
        if method != "GET" {
            request = request.header("content-type", "application/json");
        }
        match body {
            Some(body) => agent.run(request.body(body.to_string()).unwrap()).unwrap(),
            None => agent.run(request.body(()).unwrap()).unwrap(),
        }
    }

    /// The status, and the body. One that is no JSON comes as a string.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: Option<Value>) -> (u16, Value) {
        let mut response = self.open(method, path, body);
        let text = response.body_mut().read_to_string().unwrap();
        (response.status().as_u16(), serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let (code, answer) = self.send("GET", path, None);
        assert_eq!(code, 200, "GET {path}: {answer}");
        answer
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        let (code, answer) = self.send("POST", path, Some(body));
        assert_eq!(code, 200, "POST {path}: {answer}");
        answer
    }

    /// The results of a stream, until it ends or fails.
    #[track_caller]
    pub fn stream(&self, path: &str) -> impl Iterator<Item = Value> + use<> {
        let response = self.open("GET", path, None);
        assert_eq!(response.status(), 200, "GET {path}");
        let lines = BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap);
        let messages = lines.filter(|it| !it.trim().is_empty()).map(|it| serde_json::from_str::<Value>(&it).unwrap());
        messages.map_while(|it| it.get("result").cloned())
    }
}
