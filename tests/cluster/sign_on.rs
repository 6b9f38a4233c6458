//! Single sign-on with a real provider.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use skiff_harness::manifests::{config_map, object};
use skiff_harness::{Browser, OidcProvider, Scenario};
use ureq::http::{Request, Response};

use crate::support::argo::Argo;
use crate::support::dashboard::address;
use crate::support::{alone, deploy};

const USER_INFO: &str = "/api/v1/session/userinfo";

/// A client that keeps its cookies, and follows no redirect.
#[derive(Default)]
struct Visitor(BTreeMap<String, String>);

impl Visitor {
    /// A GET, or a POST if there is a form.
    fn send(&mut self, url: &str, form: &str) -> Response<String> {
        let config = ureq::Agent::config_builder().http_status_as_error(false).max_redirects(0).proxy(None);
        let agent = config.build().new_agent();
        let cookies: Vec<_> = self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let request = Request::builder().uri(url).header("cookie", cookies.join("; "));
        let answer = if form.is_empty() {
            agent.run(request.body(()).unwrap())
        } else {
            let request = request.method("POST").header("content-type", "application/x-www-form-urlencoded");
            agent.run(request.body(form).unwrap())
        };
        let answer = answer.unwrap().map(|mut body| body.read_to_string().unwrap());
        for line in answer.headers().get_all("set-cookie") {
            let (name, value) = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.0.insert(name.into(), value.into());
        }
        self.0.retain(|_, value| !value.is_empty());
        answer
    }

    #[track_caller]
    fn redirect(&mut self, url: &str, form: &str) -> String {
        let answer = self.send(url, form);
        assert!(answer.status().is_redirection(), "{url}: {answer:?}");
        answer.headers()["location"].to_str().unwrap().to_owned()
    }

    /// Waits until the provider's page is asked for with `sign` in its address, and returns the callback.
    #[track_caller]
    fn authorize(&mut self, s: &Scenario, sign: &str, form: &str) -> String {
        let page = s.eventually("the sign-on settings are in use", || {
            let answer = self.send(&format!("{}/auth/login?return_url=/apps", address(s)), "");
            Some(answer.headers().get("location")?.to_str().ok()?.to_owned()).filter(|page| page.contains(sign))
        });
        Self::default().redirect(&page, form)
    }

    fn user(&mut self, s: &Scenario) -> Value {
        serde_json::from_str(self.send(&format!("{}{USER_INFO}", address(s)), "").body()).unwrap_or_default()
    }
}

/// Starts a provider whose user `ann` is in the group `family`, which may see the scenario's app.
fn set_up(s: &Scenario) -> OidcProvider {
    let ann = json!({"sub": "ann", "email": "ann@example.com", "groups": ["family"]});
    let provider = OidcProvider::start(&[ann]).unwrap();
    let mut roles = object("v1", "ConfigMap", "argocd-rbac-cm");
    roles["metadata"]["labels"] = json!({"app.kubernetes.io/part-of": "argocd"});
    let policy = format!("p, role:viewer, applications, get, */{}, allow\ng, family, role:viewer", s.name);
    roles["data"] = json!({"policy.csv": policy});
    s.api.apply(&s.controller.namespace, &roles);
    let config = json!({
        "name": "Lab", "issuer": provider.url(), "clientID": "skiff", "clientSecret": "hunter2",
        "enablePKCEAuthentication": true, "logoutURL": format!("{}/bye?to={{{{logoutRedirectURL}}}}", provider.url()),
    });
    s.controller.configure(json!({"url": address(s), "oidc.config": config.to_string()}));
    provider
}

#[test]
fn a_person_signs_on_and_out_with_either_form_of_the_settings() {
    let s = alone();
    let (provider, site) = (set_up(&s), address(&s));
    let (mut ann, mut other) = (Visitor::default(), Visitor::default());

    let denied = other.authorize(&s, "code_challenge_method=S256", "action=deny");
    let denied = other.send(&denied, "");
    assert!(denied.status() == 400 && denied.body().contains("access_denied"), "{denied:?}");
    assert_eq!(other.send(&format!("{site}/auth/login?return_url={}", provider.url()), "").status(), 400);

    let callback = ann.authorize(&s, "code_challenge_method=S256", "sub=ann");
    assert_eq!(other.send(&callback, "").status(), 400, "the state is another browser's");
    assert_eq!(ann.redirect(&callback, ""), "/apps");
    let user = ann.user(&s);
    assert_eq!((&user["username"], &user["groups"]), (&json!("ann@example.com"), &json!(["family"])));

    let bearer = Argo::with_token(&s, &ann.0["argocd.token"]);
    assert_eq!(bearer.get(USER_INFO)["loggedIn"], true);
    assert_eq!(ann.redirect(&format!("{site}/auth/logout"), ""), format!("{}/bye?to={site}", provider.url()));
    assert_eq!(bearer.send("GET", "/api/v1/applications", None).0, 401);
    assert_eq!(ann.send(&format!("{site}/auth/logout"), "").status(), 400);

    let config = json!({
        "issuer": provider.url(), "clientID": "dex", "clientSecret": "hunter2",
        "insecureEnableGroups": true, "getUserInfo": true,
    });
    let dex = json!({"connectors": [{"type": "oidc", "id": "lab", "name": "Lab", "config": config}]});
    s.controller.configure(json!({"oidc.config": null, "dex.config": dex.to_string()}));
    let callback = ann.authorize(&s, "client_id=dex", "sub=ann");
    assert!(callback.starts_with(&format!("{site}/api/dex/callback?")), "{callback}");
    // Neither the sign-in nor the session depends on one process's memory.
    s.controller.restart();
    s.eventually("Skiff is ready", || s.controller.http_get("/readyz").0 == 200);
    ann.redirect(&callback.replace(&site, &address(&s)), "");
    s.controller.restart();
    s.eventually("the session outlasts a restart", || ann.user(&s)["groups"] == json!(["family"]));

    drop(provider);
    assert_eq!(ann.user(&s)["loggedIn"], true, "the keys are kept while the provider is down");
    assert_eq!(Argo::admin(&s).get(USER_INFO)["loggedIn"], true);
    assert!(!s.controller.log().contains("hunter2"));
}

#[test]
fn a_browser_signs_on_and_sees_only_what_its_group_permits() {
    let s = alone();
    let hidden = s.sibling();
    for app in [&s, &hidden] {
        deploy(app, &[config_map("settings")], json!({}));
    }
    let _provider = set_up(&s);
    Visitor::default().authorize(&s, "client_id=skiff", "sub=ann");

    let browser = Browser::start();
    browser.open(&address(&s));
    browser.click("#sign-on");
    browser.click("button[value='ann']");
    browser.wait_for_text("#page", &s.name);
    assert!(!browser.text("#page").contains(&hidden.name));
}
