//! The dashboard's HTTP interface: who gets in, and what they can read and do.

use std::io::{BufRead, BufReader, Lines};
use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};
use skiff::server::dashboard::routes;
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, object, pod, project, secret};
use ureq::http::{HeaderMap, Method, Request, Response};

use crate::support::dashboard::{address, password};
use crate::support::{SKIFF, alone, assert_hides, assert_says, commit_change, deploy, redeploy, scenario};

const OWN_SECRET: &str = "skiff-dashboard";

/// Someone who sends these headers with every request.
#[derive(Clone)]
pub struct Visitor {
    pub address: String,
    headers: Vec<(&'static str, String)>,
}

pub struct Answer {
    pub code: u16,
    pub headers: HeaderMap,
    text: String,
}

/// The stream. As an iterator it gives the events about apps.
pub struct Updates {
    lines: Lines<BufReader<ureq::BodyReader<'static>>>,
}

impl Visitor {
    pub fn stranger(s: &Scenario) -> Self {
        s.eventually("Skiff has read the cluster", || s.controller.http_get("/readyz").0 == 200);
        Self { address: address(s), headers: Vec::new() }.with("x-skiff", "1")
    }

    #[track_caller]
    pub fn admin(s: &Scenario) -> Self {
        Self::stranger(s).signed_in(&password(s))
    }

    pub fn with(&self, name: &'static str, value: &str) -> Self {
        let mut visitor = self.without(name);
        visitor.headers.push((name, value.into()));
        visitor
    }

    fn without(&self, name: &str) -> Self {
        let mut visitor = self.clone();
        visitor.headers.retain(|(known, _)| *known != name);
        visitor
    }

    pub fn try_password(&self, password: &str) -> Answer {
        self.post("/api/login", json!({"password": password}))
    }

    #[track_caller]
    pub fn signed_in(&self, password: &str) -> Self {
        let answer = self.try_password(password);
        assert_eq!(answer.code, 204, "{}", answer.text);
        self.with("cookie", answer.header("set-cookie").split(';').next().unwrap())
    }

    fn open(&self, method: Method, path: &str, body: Value) -> Response<ureq::Body> {
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).max_redirects(0);
        let agent = config.timeout_global(Some(Duration::from_secs(90))).build().new_agent();
        let start = Request::builder().method(&method).uri(format!("{}{path}", self.address));
        let request = self.headers.iter().fold(start, |request, (name, value)| request.header(*name, value));
        let answer = match method == Method::POST {
            true => agent.run(request.header("content-type", "application/json").body(body.to_string()).unwrap()),
            false => agent.run(request.body(()).unwrap()),
        };
        answer.unwrap()
    }

    fn send(&self, method: Method, path: &str, body: Value) -> Answer {
        let (head, mut body) = self.open(method, path, body).into_parts();
        Answer { code: head.status.as_u16(), headers: head.headers, text: body.read_to_string().unwrap() }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(Method::GET, path, Value::Null)
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.send(Method::POST, path, body)
    }

    pub fn updates(&self) -> Updates {
        let answer = self.open(Method::GET, "/api/stream", Value::Null);
        assert_eq!(answer.status(), 200);
        Updates { lines: BufReader::new(answer.into_body().into_reader()).lines() }
    }
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self, code: u16) -> Value {
        assert_eq!(self.code, code, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }
}

impl Updates {
    /// The data of the next event of this name. `None` once the stream has ended.
    pub fn event(&mut self, name: &str) -> Option<Value> {
        self.lines.find(|line| line.as_ref().unwrap().strip_prefix("event: ") == Some(name))?.unwrap();
        Some(serde_json::from_str(self.lines.next()?.unwrap().strip_prefix("data: ").unwrap()).unwrap())
    }

    #[track_caller]
    pub fn wait_for(&mut self, name: &str, is_wanted: impl Fn(&Value) -> bool) -> Value {
        std::iter::from_fn(|| self.event(name)).find(is_wanted).expect("the stream stays open")
    }
}

impl Iterator for Updates {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.event("apps")
    }
}

pub fn api(s: &Scenario, rest: &str) -> String {
    format!("/api/apps/{}/{}{rest}", s.home, s.name)
}

fn reference(s: &Scenario, kind: &str, name: &str) -> Value {
    json!({"group": "", "kind": kind, "namespace": s.name, "name": name})
}

/// Every route of the router's own table, filled in for the scenario's app.
fn all_routes(s: &Scenario) -> Vec<(Method, String)> {
    let fill = |path: &str| match path {
        "/assets/{name}" => "/assets/index.html".into(),
        _ if path.ends_with("{number}") => path.replace("{number}", "1"),
        _ => path.replace("{*rest}", "{namespace}/{name}").replace("{namespace}", &s.home).replace("{name}", &s.name),
    };
    routes().into_iter().map(|(method, path)| (method, fill(path))).collect()
}

fn all_posts(s: &Scenario) -> Vec<String> {
    all_routes(s).into_iter().filter(|(method, _)| *method == Method::POST).map(|(_, path)| path).collect()
}

/// Waits until the dashboard has the app as the API server has it.
fn wait_shown(s: &Scenario, visitor: &Visitor) {
    s.eventually("the dashboard has caught up", || {
        let answer = visitor.get(&api(s, ""));
        answer.code == 200 && answer.json(200)["summary"]["version"] == s.app()["metadata"]["resourceVersion"]
    });
}

pub fn supply_hash(s: &Scenario, name: &str, key: &str, password: &str) {
    s.declare(&object("v1", "Secret", name).merge(json!({"stringData": {key: bcrypt::hash(password, 4).unwrap()}})));
}

fn own_secret(s: &Scenario) -> Option<Value> {
    s.api.get("Secret", &s.controller.namespace, OWN_SECRET)
}

/// Restarts the controller as if it had never run.
fn start_afresh(s: &Scenario, flags: &[&str]) {
    password(s);
    s.controller.terminate();
    s.api.delete("Secret", &s.controller.namespace, OWN_SECRET);
    s.controller.restart_with(flags);
}

#[test]
fn without_a_login_only_the_sign_in_page_answers() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    let unlisted = ["/api/other", "/other", "/assets/other.js", "/assets/app.css/more"];
    let mut tried = all_routes(&s);
    tried.extend(unlisted.map(|path| (Method::GET, path.to_owned())));
    tried.extend([(Method::DELETE, api(&s, "")), (Method::POST, "/".to_owned())]);
    tried.retain(|(_, path)| path != "/login" && path != "/api/login");

    let stranger = Visitor::stranger(&s);
    let unsigned = stranger.with("cookie", &format!("skiff_session=99999999999.{}", "0".repeat(64)));
    for (method, path) in tried {
        let is_page = method == Method::GET && !path.starts_with("/api/") && !path.starts_with("/assets/");
        for visitor in [&stranger, &unsigned, &stranger.with("x-forwarded-user", "admin")] {
            let answer = visitor.send(method.clone(), &path, json!({}));
            assert_eq!(answer.code, if is_page { 303 } else { 401 }, "{method} {path}");
            assert_says(&answer.header("content-security-policy"), &["default-src 'none'", "frame-ancestors 'none'"]);
            let others = ["x-content-type-options", "cache-control", "referrer-policy"].map(|it| answer.header(it));
            assert_eq!(others, ["nosniff", "no-store", "same-origin"]);
        }
    }
    assert_eq!(stranger.get("/api/session").json(401)["signIn"], "password");
    assert_eq!(stranger.get("/apps/a/b?tab=diff").header("location"), "/login?next=%2Fapps%2Fa%2Fb%3Ftab%3Ddiff");
    for path in ["/login", "/assets/login.js", "/assets/app.css", "/assets/icon.svg", "/healthz", "/metrics"] {
        assert_eq!(stranger.get(path).code, 200, "{path}");
    }
}

#[test]
fn the_password_gives_a_guarded_cookie_and_signing_out_clears_it() {
    let s = scenario();
    let (stranger, password) = (Visitor::stranger(&s), password(&s));
    let plain = stranger.try_password(&password);
    assert_says(&plain.header("set-cookie"), &["; HttpOnly", "; SameSite=Strict", "; Max-Age=604800"]);
    assert!(!plain.header("set-cookie").contains("Secure"));
    let encrypted = stranger.with("x-forwarded-proto", "https").try_password(&password);
    assert_says(&encrypted.header("set-cookie"), &["; Secure"]);

    let admin = stranger.signed_in(&password);
    let session = admin.get("/api/session").json(200);
    assert_eq!(json!([session["user"], session["readOnly"], session["canLogOut"]]), json!(["admin", false, true]));
    assert_says(&admin.get("/apps/any/thing").header("content-type"), &["text/html"]);
    assert_says(&admin.post("/api/logout", json!({})).header("set-cookie"), &["skiff_session=;", "Max-Age=0"]);
    assert_hides(&s.controller.log(), &password);
}

#[test]
fn an_asset_is_sent_again_only_if_it_differs() {
    let stranger = Visitor::stranger(&scenario());
    let first = stranger.get("/assets/app.css");
    let holder = stranger.with("if-none-match", first.header("etag"));
    assert_eq!([holder.get("/assets/app.css").code, holder.get("/assets/icon.svg").code], [304, 200]);
}

#[test]
fn wrong_passwords_are_refused_and_then_limited() {
    let s = alone();
    let (admin, stranger) = (Visitor::admin(&s), Visitor::stranger(&s));
    for _ in 0..10 {
        let answer = stranger.try_password("wrong");
        assert_eq!((answer.code, answer.header("set-cookie")), (401, ""));
    }
    let limited = stranger.try_password(&password(&s));
    assert_eq!((limited.code, limited.header("retry-after")), (429, "60"));
    assert_eq!(admin.get("/api/session").code, 200, "an open session goes on");
}

#[test]
fn a_post_from_another_site_or_without_the_header_is_refused() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    let admin = Visitor::admin(&s);
    let foreign = [admin.with("sec-fetch-site", "cross-site"), admin.with("origin", "https://other.example")];
    for visitor in foreign.iter().chain([&admin.without("x-skiff")]) {
        for path in all_posts(&s) {
            assert_eq!(visitor.post(&path, json!({})).code, 403, "{path}");
        }
    }
    assert_eq!(admin.with("origin", &address(&s)).post(&api(&s, "/refresh"), json!({"hard": false})).code, 204);
}

#[test]
fn bad_input_gets_an_error_as_json() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    let admin = Visitor::admin(&s);
    assert_says(&admin.get("/api/apps/nowhere/nothing").json(404)["error"], &["nowhere/nothing"]);
    let (page, other) = (admin.get("/no/such/page"), admin.get("/api/no/such/thing"));
    assert_eq!((page.code, page.text), (404, admin.get("/").text));
    assert_says(&other.json(404)["error"], &["nothing"]);
    assert_says(&admin.post(&api(&s, "/pause"), json!({"reason": "x", "second": 5})).json(422)["error"], &["seconds"]);
    assert_says(&admin.post(&api(&s, "/terminate"), json!({"startedAt": "noon"})).json(422)["error"], &["startedAt"]);
    assert_says(&admin.get(&api(&s, "/logs?lines=many")).json(400)["error"], &["lines"]);
    assert_says(&admin.post(&api(&s, "/sync"), json!({"dryrun": true})).json(422)["error"], &["dryRun"]);
    assert_says(&admin.post(&api(&s, "/terminate"), json!({})).json(409)["error"], &[&s.name]);
    assert_says(&admin.try_password(&"x".repeat(5000)).json(413)["error"], &["limit"]);
}

#[test]
fn a_read_only_dashboard_previews_and_does_nothing_else() {
    let s = alone();
    s.controller.restart_with(&["--dashboard=read-only"]);
    deploy(&s, &[config_map("settings")], json!({}));
    let admin = Visitor::admin(&s);
    assert_eq!(admin.get("/api/session").json(200)["readOnly"], true);
    for path in all_posts(&s).iter().filter(|path| path.starts_with("/api/apps/") || path.starts_with("/api/sets/")) {
        let code = if path.ends_with("/preview") { 200 } else { 403 };
        assert_eq!(admin.post(path, json!({"shown": []})).code, code, "{path}");
    }
}

#[test]
fn a_dashboard_that_is_off_has_no_routes_and_no_secret() {
    let s = alone();
    start_afresh(&s, &["--dashboard=off"]);
    deploy(&s, &[config_map("settings")], json!({}));
    let stranger = Visitor::stranger(&s);
    for (method, path) in all_routes(&s) {
        assert_eq!(stranger.send(method, &path, json!({})).code, 404, "{path}");
    }
    assert_eq!(stranger.get("/api/v1/applications").code, 404, "the API follows the dashboard");
    assert_eq!((stranger.get("/readyz").code, own_secret(&s)), (200, None));
}

#[test]
fn a_proxy_names_the_user_but_only_from_its_addresses() {
    let s = alone();
    let password = password(&s);
    s.controller.restart_with(&["--dashboard-proxy-header=X-User", "--dashboard-trusted-proxies=10.0.0.0/8"]);
    let elsewhere = Visitor::stranger(&s).with("x-user", "ada").with("x-forwarded-for", "10.0.0.1");
    assert_eq!([elsewhere.get("/api/session").code, elsewhere.try_password(&password).code], [401, 403]);
    let for_the_api = elsewhere.post("/api/v1/session", json!({"username": "admin", "password": password}));
    assert!([401, 403].contains(&for_the_api.code), "{}", for_the_api.text);

    s.controller.terminate();
    s.controller.restart_with(&["--dashboard-proxy-header=X-User", "--dashboard-trusted-proxies=10.0.0.0/8,127.0.0.1"]);
    let (nameless, ada) = (Visitor::stranger(&s), Visitor::stranger(&s).with("x-user", "ada"));
    assert_eq!(nameless.get("/api/session").json(401)["signIn"], "proxy");
    assert_eq!(ada.get("/api/session").json(200)["canLogOut"], false);
    assert_eq!(ada.get("/login").header("location"), "/");

    let revision = s.commit(&[config_map("settings")]);
    s.create(json!({}));
    wait_shown(&s, &ada);
    assert_eq!(ada.post(&api(&s, "/sync"), json!({})).code, 204);
    s.wait_synced(&revision);
    assert_eq!(s.operation()["operation"]["initiatedBy"]["username"], "ada");
}

#[test]
fn a_proxys_header_is_not_taken_without_its_addresses() {
    let arguments = ["run", "--dashboard-proxy-header=X-User"];
    let ran = Command::new(SKIFF).args(arguments).env_clear().env("KUBECONFIG", "/dev/null").output().unwrap();
    assert_eq!(ran.status.code(), Some(2));
    assert_says(&String::from_utf8_lossy(&ran.stderr), &["--dashboard-trusted-proxies"]);
}

#[test]
fn a_supplied_hash_replaces_the_password_and_ends_its_sessions() {
    let s = alone();
    let (generated, stranger, admin) = (password(&s), Visitor::stranger(&s), Visitor::admin(&s));
    let codes = || [generated.as_str(), "argo's", "skiff's"].map(|it| stranger.try_password(it).code);

    supply_hash(&s, "argocd-secret", "admin.password", "argo's");
    s.eventually("the session ends", || admin.get("/api/session").code == 401);
    assert_eq!(codes(), [401, 204, 401]);

    let under_argos = stranger.signed_in("argo's");
    s.controller.configure(json!({"admin.enabled": "false"}));
    s.eventually("Argo CD's password no longer holds", || under_argos.get("/api/session").code == 401);
    assert_eq!(admin.get("/api/session").code, 401, "its earlier sessions stay dead");
    assert_eq!(codes(), [401, 401, 401], "the generated password is no way around sign-on");

    supply_hash(&s, "skiff-secret", "dashboard.passwordHash", "skiff's");
    assert_eq!(codes(), [401, 401, 204]);
    let for_the_api = json!({"username": "admin", "password": "skiff's"});
    assert_eq!(stranger.with("x-forwarded-for", "192.0.2.1").post("/api/v1/session", for_the_api).code, 401);
}

#[test]
fn a_deleted_secret_is_made_anew_with_a_password_only_if_none_is_supplied() {
    let s = alone();
    let (old, stranger, admin) = (password(&s), Visitor::stranger(&s), Visitor::admin(&s));
    s.api.delete("Secret", &s.home, OWN_SECRET);
    assert_eq!(stranger.try_password(&old).code, 401);
    assert_eq!((password(&s) == old, admin.get("/api/session").code), (false, 401));

    supply_hash(&s, "skiff-secret", "dashboard.passwordHash", "supplied");
    s.api.delete("Secret", &s.home, OWN_SECRET);
    stranger.signed_in("supplied");
    let data = &own_secret(&s).unwrap()["data"];
    assert!(data["sessionKey"].is_string() && data["password"].is_null());

    s.api.delete("Secret", &s.home, "skiff-secret");
    assert_eq!(stranger.try_password("supplied").code, 401);
    assert_eq!(Visitor::admin(&s).get("/api/session").code, 200);
}

#[test]
fn an_observer_generates_nothing_and_says_how_to_supply_a_password() {
    let s = alone();
    start_afresh(&s, &["--observe"]);
    let stranger = Visitor::stranger(&s);
    assert_says(&stranger.try_password("").json(503)["error"], &["dashboard.passwordHash", "skiff-secret"]);
    supply_hash(&s, "skiff-secret", "dashboard.passwordHash", "supplied");
    assert_eq!(stranger.signed_in("supplied").get("/api/session").json(200)["readOnly"], true);
    assert_eq!(own_secret(&s), None);
}

#[test]
fn a_standby_replica_honours_the_session_and_passes_on_an_action() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    let (revision, replica) = (commit_change(&s, &[config_map("other")]), s.controller.replica());
    let admin = Visitor { address: format!("http://{}", replica.address()), ..Visitor::admin(&s) };
    wait_shown(&s, &admin);
    assert_eq!(admin.post(&api(&s, "/sync"), json!({})).code, 204);
    s.eventually("the leader has synced it", || s.history().contains(&revision));
}

#[test]
fn the_apps_own_objects_are_served_and_no_others() {
    let s = scenario();
    deploy(&s, &[config_map("settings"), deployment("web")], json!({}));
    s.apply(&config_map("foreign"));
    s.eventually("pods can be made", || s.exists("ServiceAccount", "default"));
    s.apply(&pod("foreign"));
    let admin = Visitor::admin(&s);
    wait_shown(&s, &admin);

    assert_says(&admin.get(&api(&s, "")).json(200), &["\"sync\":\"Synced\"", "\"targetRevision\":\"main\""]);
    assert_says(&admin.get(&api(&s, "/tree")).json(200), &["ReplicaSet"]);
    assert_eq!(admin.get(&api(&s, "/history")).json(200)[0]["by"], "tester");
    assert!(admin.get(&api(&s, "/why")).json(200)["summary"].is_string());
    assert!(admin.get(&api(&s, "/events")).json(200).is_array());

    let ask = |route: &str, kind: &str, namespace: &str, name: &str| {
        admin.get(&api(&s, &format!("/{route}?group=&kind={kind}&namespace={namespace}&name={name}")))
    };
    let own = ask("manifest", "ConfigMap", &s.name, "settings").json(200);
    assert_says(&own["live"], &["key: value", "uid:"]);
    assert_says(&own["desired"], &["key: value"]);
    for route in ["manifest", "events", "logs"] {
        assert_eq!(ask(route, "Pod", &s.name, "foreign").code, 404, "{route}");
        assert_eq!(ask(route, "ConfigMap", &s.name, "foreign").code, 404, "{route}");
        assert_eq!(ask(route, "Secret", &s.home, OWN_SECRET).code, 404, "{route}");
    }
}

#[test]
fn nothing_is_read_outside_the_namespaces_of_the_clusters_secret() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    let (admin, path) =
        (Visitor::admin(&s), api(&s, &format!("/manifest?kind=ConfigMap&namespace={}&name=settings", s.name)));
    wait_shown(&s, &admin);
    assert_eq!(admin.get(&path).code, 200);

    let limit = json!({"name": "in-cluster", "server": "https://kubernetes.default.svc", "namespaces": "elsewhere"});
    let local = object("v1", "Secret", "local").label("argocd.argoproj.io/secret-type", "cluster");
    s.declare(&local.merge(json!({"stringData": limit})));
    s.eventually("the object is out of reach", || admin.get(&path).code == 404);
}

#[test]
fn nothing_is_read_at_a_destination_that_the_project_forbids() {
    let (s, rbac) = (scenario(), "rbac.authorization.k8s.io");
    let rules = || project(&s.name).spec(json!({"clusterResourceWhitelist": [{"group": "*", "kind": "*"}]}));
    s.declare(&rules());
    deploy(&s, &[object(&format!("{rbac}/v1"), "ClusterRole", &s.name)], json!({"project": s.name}));
    let (admin, path) =
        (Visitor::admin(&s), api(&s, &format!("/manifest?group={rbac}&kind=ClusterRole&name={}", s.name)));
    wait_shown(&s, &admin);
    assert_eq!(admin.get(&path).code, 200);

    s.declare(&rules().spec(json!({"destinations": [{"server": "https://other.example", "namespace": "*"}]})));
    s.eventually("the object is forbidden", || admin.get(&path).code == 404);
}

#[test]
fn a_secrets_values_reach_neither_manifest_nor_preview() {
    let s = scenario();
    deploy(&s, &[secret("login", "first-hunter2"), secret("old", "old-hunter2")], json!({}));
    commit_change(&s, &[secret("login", "second-hunter2"), secret("new", "new-hunter2")]);
    let admin = Visitor::admin(&s);
    wait_shown(&s, &admin);

    let preview = admin.post(&api(&s, "/preview"), json!({"prune": true})).json(200);
    assert_eq!(preview["diffs"].as_array().unwrap().len(), 3);
    let manifest = |name| admin.get(&api(&s, &format!("/manifest?kind=Secret&namespace={}&name={name}", s.name)));
    let manifests = ["login", "old", "new"].map(|name| manifest(name).json(200));
    manifests.iter().for_each(|it| assert_says(it, &["password:"]));
    let all = json!([preview, manifests, admin.get(&api(&s, "/why")).json(200)]).to_string();
    for value in ["first-hunter2", "second-hunter2", "old-hunter2", "new-hunter2"] {
        assert_hides(&all, value);
    }
}

#[test]
fn a_sync_deletes_only_what_was_shown() {
    let s = scenario();
    let maps = ["kept", "a", "b", "c", "d", "e"].map(config_map);
    deploy(&s, &maps, json!({}));
    let revision = commit_change(&s, &maps[..1]);
    let admin = Visitor::admin(&s);
    wait_shown(&s, &admin);

    // The guard would hold this many prunes of an automated sync, which must not make them count as shown.
    let all = ["a", "b", "c", "d", "e"].map(|name| reference(&s, "ConfigMap", name));
    let sync = |shown: &[Value]| admin.post(&api(&s, "/sync"), json!({"wish": {"prune": true}, "shown": shown}));
    assert_says(&sync(&all[1..]).json(409)["error"], &[&format!("ConfigMap {}/a", s.name)]);
    s.settle();
    assert_eq!((s.deleted(), s.history().len()), (Vec::new(), 1));

    assert_eq!(sync(&all).code, 204);
    s.wait_synced(&revision);
    assert_eq!(s.deleted().len(), 5);
    assert_eq!(s.operation()["operation"]["initiatedBy"]["username"], "admin");
}

#[test]
fn a_rollback_deletes_only_what_was_shown() {
    let s = scenario();
    deploy(&s, &[config_map("kept")], json!({}));
    redeploy(&s, &[config_map("kept"), config_map("later")]);
    let admin = Visitor::admin(&s);
    wait_shown(&s, &admin);

    let wish = json!({"historyId": s.status()["history"][0]["id"], "prune": true});
    let roll_back = |shown: Value| admin.post(&api(&s, "/sync"), json!({"wish": wish, "shown": shown})).code;
    assert_eq!((roll_back(json!([])), s.exists("ConfigMap", "later")), (409, true));
    assert_eq!(roll_back(json!([reference(&s, "ConfigMap", "later")])), 204);
    s.wait_gone("ConfigMap", "later");
}

#[test]
fn the_stream_starts_with_all_apps_and_then_tells_only_what_changed() {
    let s = alone();
    let quiet = s.sibling();
    deploy(&quiet, &[config_map("settings")], json!({}));
    deploy(&s, &[config_map("settings")], json!({}));
    quiet.settle();
    let admin = Visitor::admin(&s);
    wait_shown(&quiet, &admin);

    let mut updates = admin.updates();
    let first = updates.next().unwrap();
    assert_eq!((&first["reset"], first["put"].as_array().unwrap().len()), (&json!(true), 2));

    commit_change(&s, &[config_map("other")]);
    let change = updates.find(|update| update["put"][0]["sync"] == "OutOfSync").unwrap();
    assert_eq!((&change["reset"], change["put"].as_array().unwrap().len()), (&json!(false), 1));
    assert_eq!(change["put"][0]["name"], s.name);

    s.delete_app();
    assert!(updates.any(|update| update["gone"] == json!([format!("{}/{}", s.home, s.name)])));
}

#[test]
fn the_33rd_stream_closes_the_oldest() {
    let s = alone();
    let admin = Visitor::admin(&s);
    let mut streams: Vec<Updates> = (0..33).map(|_| admin.updates()).collect();
    assert!(streams.remove(0).count() <= 1, "it ends after its first event");

    s.commit(&[config_map("settings")]);
    s.create(json!({}));
    for mut stream in streams {
        assert!(stream.any(|update| update["put"][0]["name"] == s.name));
    }
}

#[test]
fn a_stream_ends_with_its_password() {
    let s = alone();
    let mut updates = Visitor::admin(&s).updates();
    assert!(updates.next().is_some());
    supply_hash(&s, "skiff-secret", "dashboard.passwordHash", "supplied");
    assert_eq!(updates.next(), None);
}

#[test]
fn a_second_hand_edit_moves_the_stamp_and_voids_the_preview_that_was_seen() {
    let s = scenario();
    let settings = config_map("settings").merge(json!({"data": {"a": "git", "b": "git"}}));
    deploy(&s, &[settings], json!({}));
    s.patch("ConfigMap", "settings", json!({"data": {"a": "hand"}}));
    s.wait_sync_status("OutOfSync");
    s.settle();
    let admin = Visitor::admin(&s);
    wait_shown(&s, &admin);
    let stamp = || admin.get(&api(&s, "")).json(200)["summary"]["stamp"].clone();
    let digest = || admin.post(&api(&s, "/preview"), json!({})).json(200)["digest"].clone();
    let (old_stamp, seen) = (stamp(), digest());

    s.patch("ConfigMap", "settings", json!({"data": {"b": "hand"}}));
    s.eventually("the stamp and the digest move", || stamp() != old_stamp && digest() != seen);
    assert_says(&admin.post(&api(&s, "/sync"), json!({"seen": seen})).json(409)["error"], &["has changed"]);
    assert_eq!(admin.post(&api(&s, "/sync"), json!({"seen": digest()})).code, 204);
    s.wait_sync_status("Synced");
}

#[test]
fn an_app_is_paused_resumed_and_restarted_and_its_journal_says_so() {
    let s = scenario();
    deploy(&s, &[deployment("web")], json!({}));
    redeploy(&s, &[deployment("web"), config_map("later")]);
    let admin = Visitor::admin(&s);
    wait_shown(&s, &admin);
    let detail = || admin.get(&api(&s, "")).json(200);
    assert_eq!(detail()["actions"]["apps/Deployment"], json!(["restart"]));
    assert_eq!(admin.get(&api(&s, "/rollback-target")).json(200)["id"], s.status()["history"][0]["id"]);

    assert_eq!(admin.post(&api(&s, "/pause"), json!({"reason": "new disk", "seconds": 600})).code, 204);
    s.eventually("the pause is shown", || detail()["summary"]["pause"]["reason"] == "new disk");
    assert_eq!(admin.post(&api(&s, "/resume"), json!({})).code, 204);
    s.eventually("the pause has ended", || detail()["summary"]["pause"].is_null());

    let web = json!({"group": "apps", "kind": "Deployment", "namespace": s.name, "name": "web"});
    assert_eq!(admin.post(&api(&s, "/restart"), json!({})).json(200)["restarted"], json!([web]));
    let acted = admin.post(&api(&s, "/act"), json!({"object": web, "action": "restart"}));
    assert_says(&acted.json(200)["message"], &["web"]);
    s.eventually("the journal has the pause", || admin.get(&api(&s, "/journal")).text.contains("new disk"));
}

#[test]
fn the_stream_tells_of_sets_and_of_a_cluster_that_is_skipped() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    let admin = Visitor::admin(&s);
    let mut updates = admin.updates();
    assert_eq!(updates.event("sets"), Some(json!([])));

    let template = json!({"metadata": {"name": "{{ .broken"}, "spec": s.application()["spec"]});
    let spec = json!({"goTemplate": true, "generators": [{"list": {"elements": [{"a": "b"}]}}], "template": template});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", "fleet");
    s.declare(&set.merge(json!({"spec": spec})));
    updates.wait_for("sets", |sets| sets[0]["name"] == "fleet" && sets[0]["attention"] == "Broken");
    assert!(admin.get("/api/sets/fleet/why").json(200)["summary"].is_string());

    let local = object("v1", "Secret", "local").label("argocd.argoproj.io/secret-type", "cluster");
    s.declare(&local.merge(json!({
        "metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}},
        "stringData": {"name": "in-cluster", "server": "https://kubernetes.default.svc"},
    })));
    let update = updates.wait_for("apps", |update| update["put"][0]["skipped"] == true);
    assert_eq!(update["put"][0]["attention"], "Waiting");
}
