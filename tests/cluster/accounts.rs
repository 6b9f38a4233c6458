//! Local accounts: their passwords, API keys and sessions, on the API and the dashboard.

use serde_json::{Value, json};
use skiff::base::Time;
use skiff_harness::manifests::{config_map, project};

use crate::dashboard_api::{Visitor, supply_hash};
use crate::support::argo::{Argo, KEY_ID, PASSWORD, old_token, store};
use crate::support::dashboard::password;
use crate::support::{alone, deploy, scenario};

const APPS: &str = "/api/v1/applications";

fn is_admitted(caller: &Argo) -> bool {
    let code = caller.send("GET", APPS, None).0;
    assert!([200, 401].contains(&code), "{code}");
    code == 200
}

fn holding(caller: &Argo, answer: &Value) -> Argo {
    Argo { token: answer["token"].as_str().unwrap().into(), ..caller.clone() }
}

fn logged_in(stranger: &Argo, user: &str, password: &str) -> Argo {
    holding(stranger, &stranger.post("/api/v1/session", json!({"username": user, "password": password})))
}

#[test]
fn a_token_holds_until_its_list_its_password_or_its_account_says_otherwise() {
    let s = alone();
    let (ada, bob, stranger) = (Argo::account(&s, "ada", &[]), Argo::account(&s, "bob", &[]), Argo::anonymous(&s));
    let refusal =
        |user: &str| stranger.send("POST", "/api/v1/session", Some(json!({"username": user, "password": "no"})));
    assert_eq!((refusal(&ada.name).0, refusal(&ada.name)), (401, refusal("nobody")));
    let borrowed = json!({"username": "nobody", "password": PASSWORD});
    assert_eq!(stranger.send("POST", "/api/v1/session", Some(borrowed)).0, 401);
    let session = logged_in(&stranger, &ada.name, PASSWORD);

    let keys = format!("/api/v1/account/{}/token", ada.name);
    let new = holding(&ada, &ada.post(&keys, json!({"id": "ci"})));
    assert!(is_admitted(&new) && is_admitted(&ada) && !is_admitted(&stranger));
    assert_eq!(bob.send("POST", &keys, Some(json!({}))).0, 403);
    assert_ne!(ada.send("POST", &keys, Some(json!({"id": KEY_ID}))).0, 200);

    store(&s, "argocd-secret", json!({format!("accounts.{}.tokens", ada.name): "[]"}));
    s.eventually("the keys are refused", || !is_admitted(&new));
    assert!(is_admitted(&session) && !is_admitted(&ada));
    let later = Time::from_unix(Time::now().unix() + 1).to_string();
    store(&s, "argocd-secret", json!({format!("accounts.{}.passwordMtime", ada.name): later}));
    s.eventually("the session is refused", || !is_admitted(&session));
    s.controller.configure(json!({format!("accounts.{}.enabled", bob.name): "false"}));
    s.eventually("the disabled account is refused", || !is_admitted(&bob));

    s.controller.configure(json!({"users.anonymous.enabled": "true"}));
    s.eventually("strangers are let in", || is_admitted(&stranger));
    assert_eq!(stranger.send("GET", "/api/v1/projects/default", None).0, 403);
}

#[test]
fn a_fresh_installation_signs_with_its_own_key_and_a_new_password_ends_admins_tokens() {
    let s = alone();
    let generated = password(&s);
    let admin = logged_in(&Argo::anonymous(&s), "admin", &generated);
    assert!(is_admitted(&admin));
    assert_eq!(s.api.get("Secret", &s.home, "argocd-secret"), None);

    s.controller.restart_with(&["--api=read-only"]);
    let admin = Argo::with_token(&s, &admin.token);
    s.eventually("the token outlasts the restart", || admin.send("GET", APPS, None).0 == 200);
    assert_eq!(admin.send("POST", "/api/v1/account/admin/token", Some(json!({}))).0, 403);

    supply_hash(&s, "skiff-secret", "dashboard.passwordHash", "supplied");
    s.eventually("the token is refused", || !is_admitted(&admin));
    assert!(is_admitted(&logged_in(&Argo::anonymous(&s), "admin", "supplied")));
}

#[test]
fn an_account_uses_the_dashboard_until_it_signs_out_of_that_session() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    let (ada, stranger) = (Argo::account(&s, "ada", &["g, ME, role:readonly"]), Visitor::stranger(&s));
    let answer = stranger.post("/api/login", json!({"username": ada.name, "password": PASSWORD}));
    let cookie = answer.header("set-cookie").split(';').next().unwrap();
    let (visitor, elsewhere) = (stranger.with("cookie", cookie), logged_in(&ada, &ada.name, PASSWORD));
    assert_eq!(visitor.get("/api/session").json(200)["user"], ada.name);

    let mut updates = visitor.updates();
    assert_eq!(updates.next().unwrap()["put"].as_array().unwrap().len(), 1);
    ada.set_policy(&s, &[]);
    updates.wait_for("apps", |it| it["gone"] == json!([format!("{}/{}", s.home, s.name)]));

    assert_eq!(visitor.post("/api/logout", json!({})).code, 204);
    assert_eq!(updates.next(), None);
    // A new password of admin replaces the session key, and must not empty the list of sign-outs.
    supply_hash(&s, "skiff-secret", "dashboard.passwordHash", "supplied");
    stranger.signed_in("supplied");
    s.controller.restart();
    s.eventually("the other session lives on", || {
        Argo::with_token(&s, &elsewhere.token).send("GET", APPS, None).0 == 200
    });
    assert!(!is_admitted(&Argo::with_token(&s, cookie.strip_prefix("argocd.token=").unwrap())));
}

#[test]
fn a_project_token_holds_while_the_projects_status_lists_it() {
    let s = scenario();
    Argo::account(&s, "witness", &[]);
    s.declare(&project(&s.name));
    let holder = |role: &str, id: &str| Argo::with_token(&s, &old_token(&format!("proj:{}:{role}", s.name), id));
    let set_status = |status: Value| s.api.patch("AppProject", &s.home, &s.name, json!({"status": status}));
    let set_role =
        |name: &str| s.api.patch("AppProject", &s.home, &s.name, json!({"spec": {"roles": [{"name": name}]}}));

    set_role("ci");
    set_status(json!({"jwtTokensByRole": {"ci": {"items": [{"id": "a", "iat": 1}]}}}));
    s.eventually("the token is admitted", || is_admitted(&holder("ci", "a")));
    assert!(!is_admitted(&holder("ci", "b")) && !is_admitted(&holder("other", "a")));
    set_role("other");
    s.eventually("the token ends with its role", || !is_admitted(&holder("ci", "a")));
    set_role("ci");
    s.eventually("the token is admitted again", || is_admitted(&holder("ci", "a")));
    set_status(Value::Null);
    s.eventually("the token is refused", || !is_admitted(&holder("ci", "a")));
}

#[test]
fn an_api_key_writes_nothing_through_the_dashboard_if_the_api_may_not_and_a_sign_out_withdraws_it() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    let (key, pause) = (Argo::admin(&s).token, format!("/api/apps/{}/{}/pause", s.home, s.name));
    let holder = || Visitor::stranger(&s).with("cookie", &format!("argocd.token={key}"));
    for flag in ["--api=read-only", "--api=off"] {
        s.controller.restart_with(&[flag]);
        assert_eq!(holder().post(&pause, json!({"reason": "x"})).code, 403, "{flag}");
    }
    assert_eq!(holder().post("/api/logout", json!({})).code, 204);
    assert_eq!(holder().get("/api/session").code, 401);
}

#[test]
fn admins_dashboard_session_ends_with_the_time_of_its_password() {
    let s = alone();
    let admin = Visitor::admin(&s);
    let mut updates = admin.updates();
    let later = Time::from_unix(Time::now().unix() + 1).to_string();
    store(&s, "argocd-secret", json!({"admin.passwordMtime": later}));
    assert_eq!(updates.event("none such"), None);
    assert_eq!(admin.get("/api/session").code, 401);
}
