//! Argo CD's REST API: what is closed, how requests are read, and the methods that are not about one app.

use serde_json::{Value, json};
use skiff::server::argo::{methods, rest};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, object, project, repository_secret};

use crate::support::argo::{Argo, PASSWORD};
use crate::support::{alone, assert_hides, assert_says, deploy, scenario};

const JSON: (&str, &str) = ("content-type", "application/json");
const OPEN: [&str; 5] = [
    "version.VersionService/Version",
    "cluster.SettingsService/Get",
    "session.SessionService/Create",
    "session.SessionService/Delete",
    "session.SessionService/GetUserInfo",
];

/// A header of the answer to a request that has no token. With a body it is a POST.
fn header(s: &Scenario, path: &str, body: Option<(&str, &[u8])>, name: &str) -> String {
    let agent = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
    let (agent, url) = (agent.build().new_agent(), format!("http://{}{path}", s.controller.address()));
    let answer = match body {
        Some((media_type, body)) => agent.post(url).content_type(media_type).send(body),
        None => agent.get(url).call(),
    };
    answer.unwrap().headers().get(name).map_or("", |it| it.to_str().unwrap()).to_owned()
}

#[test]
fn every_route_and_method_is_closed_without_a_token_but_the_open_ones() {
    let s = scenario();
    Argo::admin(&s);
    for stranger in [Argo::anonymous(&s), Argo::with_token(&s, "not.a.token")] {
        for route in rest::table().into_iter().filter(|route| !OPEN.contains(&route.method)) {
            let (code, answer) = stranger.send(route.verb.as_str(), &route.path.replace(['{', '}'], ""), None);
            let is_stream = methods::find(route.method).unwrap().is_stream();
            let grpc_code = if is_stream { &answer["error"]["grpc_code"] } else { &answer["code"] };
            assert_eq!((code, grpc_code), (401, &json!(16)), "{} {}", route.verb, route.path);
        }
        assert_says(&stranger.get("/api/version")["Version"], &["v3.5.", "+skiff."]);
        assert_eq!(stranger.get("/api/v1/session/userinfo"), json!({}));
        assert_eq!(stranger.get("/api/v1/settings")["controllerNamespace"], Value::Null);
        assert_eq!(stranger.send("GET", "/api/v1/nothing", None), (404, json!("Not Found\n")));
    }
    for method in methods::ALL {
        assert_eq!(method.needs_token(), !OPEN.contains(&method.name), "{}", method.name);
        if method.needs_token() {
            let empty_message = Some(("application/grpc-web+proto", &[0; 5][..]));
            assert_eq!(header(&s, &format!("/{}", method.name), empty_message, "grpc-status"), "16", "{}", method.name);
        }
    }
}

#[test]
fn a_cookie_writes_only_json_and_only_from_this_site() {
    let s = scenario();
    let admin = Argo::admin(&s);
    let login = json!({"username": admin.name, "password": PASSWORD}).to_string();
    let cookie = header(&s, "/api/v1/session", Some((JSON.1, login.as_bytes())), "set-cookie");
    let cookie = ("cookie", cookie.split(';').next().unwrap());
    let keys = format!("/api/v1/account/{}/token", admin.name);
    let post = |headers: &[(&str, &str)], body: &str| s.controller.http_post(&keys, headers, body).0;

    assert_eq!(post(&[cookie, ("content-type", "text/plain")], "{}"), 415);
    assert_eq!(post(&[cookie, JSON, ("origin", "https://wiki.example")], "{}"), 403);
    assert_eq!(post(&[cookie, JSON, ("sec-fetch-site", "same-site")], "{}"), 403);
    assert_eq!(post(&[cookie, JSON], r#"{"expiresIn": "soon"}"#), 400);
    assert_eq!(post(&[cookie, JSON, ("sec-fetch-site", "same-origin")], ""), 200);
    let is_logged = |line: &str| line.contains("CreateToken succeeded") && line.contains(&admin.name);
    s.eventually("the write is logged with its user", || s.controller.log().lines().any(is_logged));
}

#[test]
fn the_catalog_the_badge_and_links_tell_only_what_they_may() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    let (admin, nobody) = (Argo::admin(&s), Argo::account(&s, "nobody", &[]));
    s.declare(&project("lab"));
    s.declare(&repository_secret("ours", json!({"url": s.repo.url(), "project": "lab", "password": "hunter2-git"})));
    let config = json!({"bearerToken": "hunter2-edge"}).to_string();
    let edge = object("v1", "Secret", "edge").label("argocd.argoproj.io/secret-type", "cluster");
    s.declare(&edge.merge(json!({"stringData": {"name": "edge", "server": "https://edge.invalid", "config": config}})));

    let clusters = s.eventually("both clusters are listed", || {
        Some(admin.get("/api/v1/clusters")).filter(|it| it["items"][1].is_object())
    });
    let states = [0, 1].map(|index: usize| &clusters["items"][index]["info"]["connectionState"]["status"]);
    assert_eq!(json!(states), json!(["Unknown", "Successful"]));
    assert_eq!(admin.get("/api/v1/clusters/in-cluster?id.type=name")["info"]["applicationsCount"], 1);
    let lab = admin.get("/api/v1/projects/lab/detailed");
    assert_eq!(lab["repositories"][0]["connectionState"]["status"], "Successful", "{lab}");
    assert_hides(&clusters.to_string(), "hunter2-edge");
    assert_hides(&lab.to_string(), "hunter2-git");
    for list in ["projects", "clusters", "repositories"] {
        assert_eq!(nobody.get(&format!("/api/v1/{list}"))["items"], Value::Null, "{list}");
    }
    assert_eq!(nobody.send("GET", "/api/v1/projects/lab", None).0, 403);

    let absent = |who: &Argo, query: &str| who.send("GET", &format!("/api/v1/applications/absent{query}"), None).0;
    let in_lab = "?project=lab";
    assert_eq!([absent(&admin, ""), absent(&admin, in_lab), absent(&nobody, in_lab)], [403, 404, 403]);

    let badge = || s.controller.http_get(&format!("/api/badge?name={}", s.name)).1;
    assert!(badge().contains("Unknown") && !badge().contains("Synced"));
    s.controller.configure(json!({"statusbadge.enabled": "true"}));
    s.eventually("the badge shows both states", || badge().contains("Synced") && badge().contains("Healthy"));
    assert_eq!(header(&s, "/applications/web", None, "location"), format!("/apps/{}/web", s.controller.namespace));
}
