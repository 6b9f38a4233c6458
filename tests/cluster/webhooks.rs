//! A webhook starts a poll, and what a poll costs.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, object};
use skiff_harness::{Controller, GitAccess, GitServer, Scenario};

use crate::support::{alone, assert_hides, assert_says, settings};

const PATH: &str = "/api/webhook";
const PUSH: (&str, &str) = ("X-Gitlab-Event", "Push Hook");

/// A scenario in which only a webhook starts a poll, and a server for its repository.
fn without_polls() -> (Scenario, GitServer) {
    let s = alone();
    s.controller.configure(json!({"timeout.reconciliation": "1h", "webhook.maxPayloadSizeMB": "1"}));
    restart(&s);
    let server = GitServer::start(&s.repo, GitAccess::default());
    (s, server)
}

fn restart(s: &Scenario) {
    s.controller.terminate();
    s.controller.restart();
    s.eventually("it leads", || send(&s.controller, &[PUSH], "").0 == 400);
}

fn send(controller: &Controller, headers: &[(&str, &str)], body: &str) -> (u16, String) {
    controller.http_post(PATH, headers, body)
}

fn payload(server: &GitServer) -> String {
    json!({"ref": "refs/heads/main", "project": {"web_url": server.url().trim_end_matches(".git")}}).to_string()
}

#[test]
fn a_push_with_the_right_token_is_deployed_without_waiting_for_a_poll() {
    let (s, server) = without_polls();
    let secret = object("v1", "Secret", "argocd-secret").label("app.kubernetes.io/part-of", "argocd");
    s.declare(&secret.merge(json!({"stringData": {"webhook.gitlab.secret": "correct-horse"}})));
    restart(&s);
    let first = s.commit(&[settings("1")]);
    s.create_automated(json!({"source": {"repoURL": server.url()}}));
    s.wait_deployed(&first);

    let second = s.commit(&[settings("2")]);
    for headers in [&[PUSH][..], &[PUSH, ("X-Gitlab-Token", "wrong")]] {
        let (code, reason) = send(&s.controller, headers, &payload(&server));
        assert_eq!(code, 400);
        assert_says(&reason, &["webhook.gitlab.secret"]);
    }
    assert_eq!(send(&s.controller, &[PUSH, ("X-Gitlab-Token", "correct-horse")], &payload(&server)).0, 200);
    s.wait_deployed(&second);
    assert_hides(&s.controller.log(), "correct-horse");
}

#[test]
fn bad_requests_and_requests_to_a_standby_are_refused() {
    let (s, server) = without_polls();
    let push = payload(&server);
    assert_eq!(s.controller.http_get(PATH).0, 405);
    assert_eq!(send(&s.controller, &[], &push).0, 400);
    assert_eq!(send(&s.controller, &[PUSH], "{\"project\": [").0, 400);
    assert_eq!(send(&s.controller, &[("X-GitHub-Event", "ping")], "{}").0, 200);
    assert_says(&send(&s.controller, &[PUSH], &" ".repeat((1 << 20) + 1)).1, &["1 MiB", "webhook.maxPayloadSizeMB"]);

    assert_eq!(send(&s.controller, &[PUSH], &push).0, 200);
    s.eventually("the push is ignored", || s.controller.log().contains("ignoring a push"));
    assert_eq!(send(&s.controller.replica(), &[PUSH], &push).0, 503);
}

#[test]
fn a_push_reaches_a_set_that_has_no_apps_yet() {
    let (s, server) = without_polls();
    s.repo.write("README.md", "No apps yet.\n").commit();
    let git = json!({"repoURL": server.url(), "revision": "main", "directories": [{"path": "app"}]});
    s.declare(&object("argoproj.io/v1alpha1", "ApplicationSet", "all").spec(json!({
        "generators": [{"git": git}],
        "template": {"metadata": {"name": s.name}, "spec": s.application()["spec"]},
    })));
    s.eventually("the set has been looked at", || {
        let set = s.api.get("argoproj.io/v1alpha1/ApplicationSet", &s.controller.namespace, "all");
        set.is_some_and(|set| set["status"]["conditions"].is_array())
    });

    s.commit(&[settings("1")]);
    assert_eq!(send(&s.controller, &[PUSH], &payload(&server)).0, 200);
    s.eventually("the set makes the app", || !s.app().is_null());
}

#[test]
fn among_fifty_apps_a_poll_costs_one_listing_and_a_commit_one_fetch_and_one_render() {
    let (s, server) = without_polls();
    let names: Vec<_> = (0..50).map(|number| format!("{}-{number:02}", s.name)).collect();
    for name in &names {
        s.repo.write_manifests(&format!("{name}/all.yaml"), &[config_map(name)]);
    }
    let first = s.repo.commit();
    for name in &names {
        let app = s.application().spec(json!({"source": {"repoURL": server.url(), "path": name}}));
        s.declare(&app.merge(json!({"metadata": {"name": name}})));
    }
    let wait_for_all = |revision: &str| {
        let has_seen = |app: &&Value| app["status"]["sync"]["revision"] == revision;
        s.eventually("all apps have seen the commit", || {
            s.api.list("Application", &s.controller.namespace).iter().filter(has_seen).count() == names.len()
        });
    };
    let counts = || {
        ["skiff_git_listings_total", "skiff_git_fetches_total", "skiff_renders_total"]
            .map(|name| s.controller.metric(&[name]).unwrap())
    };
    wait_for_all(&first);
    let [listings, fetches, renders] = counts();

    let requests = server.request_count();
    assert_eq!(send(&s.controller, &[PUSH], &payload(&server)).0, 200);
    s.eventually("the repository is listed", || counts()[0] > listings && server.request_count() > requests);
    assert_eq!(counts(), [listings + 1.0, fetches, renders]);

    let second = s.repo.write_manifests(&format!("{}/all.yaml", names[7]), &[settings("2")]).commit();
    for _ in 0..3 {
        assert_eq!(send(&s.controller, &[PUSH], &payload(&server)).0, 200);
    }
    wait_for_all(&second);
    assert_eq!(counts(), [listings + 2.0, fetches + 1.0, renders + 1.0]);
}
