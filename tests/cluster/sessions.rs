//! How long a dashboard session lasts, who is slowed by guessing, and what the dashboard says of its own state.

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, object, pod};
use skiff_harness::{Class, Controller, Mishap, Proxy, Scenario, Trap, unique_name};

use crate::dashboard_api::{Visitor, api, supply_hash};
use crate::support::dashboard::{address, password};
use crate::support::{alone, assert_says, deploy, scenario};

fn session_code(visitor: &Visitor) -> u16 {
    visitor.get("/api/session").code
}

/// The same visitor at another address.
fn at(visitor: &Visitor, address: String) -> Visitor {
    let mut moved = visitor.clone();
    moved.address = address;
    moved
}

#[test]
fn signing_out_ends_that_session_on_every_replica_and_for_good() {
    let s = alone();
    let (leaving, staying, replica) = (Visitor::admin(&s), Visitor::admin(&s), s.controller.replica());
    let on_standby = at(&leaving, format!("http://{}", replica.address()));
    s.eventually("the standby honours the session", || session_code(&on_standby) == 200);
    let mut updates = leaving.updates();
    assert!(updates.next().is_some());

    assert_eq!(on_standby.post("/api/logout", json!({})).code, 204);
    assert_eq!(session_code(&on_standby), 401);
    assert_eq!(updates.next(), None, "the stream on the leader ends");
    assert_eq!([session_code(&leaving), session_code(&staying)], [401, 200]);

    s.controller.restart();
    s.eventually("the other session lives on", || session_code(&at(&staying, address(&s))) == 200);
    assert_eq!(session_code(&at(&leaving, address(&s))), 401);
}

#[test]
fn a_password_that_is_changed_back_revives_no_session() {
    let s = alone();
    let (generated, admin) = (password(&s), Visitor::admin(&s));
    let key = || s.api.get("Secret", &s.home, "skiff-dashboard").unwrap()["data"]["sessionKey"].clone();
    let old_key = key();
    supply_hash(&s, "skiff-secret", "dashboard.passwordHash", "supplied");
    s.eventually("the key is replaced, though nobody asks", || key() != old_key);
    s.api.delete("Secret", &s.home, "skiff-secret");
    assert_eq!(session_code(&Visitor::stranger(&s).signed_in(&generated)), 200);
    assert_eq!(session_code(&admin), 401);
}

#[test]
fn guessing_through_a_proxy_holds_up_only_the_guesser() {
    let s = alone();
    let (password, stranger) = (password(&s), Visitor::stranger(&s));
    let from = |hops: &str| stranger.with("x-forwarded-for", hops);
    let first = from("192.0.2.1").try_password(&password);
    let device =
        first.headers.get_all("set-cookie").iter().nth(1).unwrap().to_str().unwrap().split(';').next().unwrap();
    assert_eq!(session_code(&stranger.with("cookie", &device.replace("skiff_device", "skiff_session"))), 401);

    for guesser in 1..=3 {
        let guess = |forged| from(&format!("198.51.100.{forged}, 192.0.2.{guesser}")).try_password("wrong").code;
        assert_eq!(Vec::from_iter((0..11).map(guess)), [vec![401; 10], vec![429]].concat());
    }
    assert_eq!(from("192.0.2.1").try_password(&password).code, 429);
    assert_eq!(from("192.0.2.1").with("cookie", device).try_password(&password).code, 204);
    assert_eq!(from("192.0.2.4").try_password(&password).code, 204);
}

#[test]
fn the_dashboard_says_when_the_api_server_hangs_and_when_it_has_not_been_read() {
    let proxy = Proxy::start(scenario().controller.plane.clone()).unwrap();
    let s = Scenario::new(Controller::start_behind(&proxy, &unique_name("argocd")).unwrap());
    deploy(&s, &[config_map("settings")], json!({}));
    let admin = Visitor::admin(&s);
    let mut updates = admin.updates();
    assert_eq!(updates.event("state").unwrap()["state"], "live");

    proxy.arm(Some(Trap { class: Class::Write, number: 1, mishap: Mishap::Pause }));
    s.edit(json!({"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}));
    assert!(updates.wait_for("state", |it| it["state"] == "unreachable")["since"].is_string());
    assert_eq!(admin.get(&api(&s, "")).code, 200, "what is known is still shown");

    s.controller.restart();
    let admin = at(&admin, address(&s));
    assert_says(&admin.get(&api(&s, "")).json(503)["error"], &["not read the cluster"]);
    assert_says(&admin.get("/").header("content-type"), &["text/html"]);
    assert_eq!(admin.get("/assets/main.js").code, 200);
    let mut updates = admin.updates();
    assert_eq!(updates.event("state").unwrap()["state"], "starting");

    proxy.resume();
    assert_eq!(updates.next(), None, "no app is told of before the session has been checked");
    s.eventually("the app is served again", || admin.get(&api(&s, "")).code == 200);
}

#[test]
fn the_dashboard_says_when_no_controller_may_work() {
    let s = alone();
    let mut updates = Visitor::admin(&s).updates();
    s.declare(&object("v1", "ServiceAccount", "default"));
    s.declare(&pod("rival").image("hold").label("app.kubernetes.io/name", "argocd-application-controller"));
    assert_says(&updates.wait_for("state", |it| it["state"] == "stalled")["message"], &["Argo CD"]);
}
