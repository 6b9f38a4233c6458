//! What an ApplicationSet of many apps costs.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, namespace, object};
use skiff_harness::{GitAccess, GitServer, Request, Scenario};

use crate::support::alone;

const APPS: usize = 200;

/// Declares a set that deploys each folder of `apps/` automatically.
fn declare_set(s: &Scenario, url: &str) {
    let generator = json!({"git": {"repoURL": url, "revision": "main", "directories": [{"path": "apps/*"}]}});
    let spec = json!({"source": {"repoURL": url, "path": "{{path}}"}, "syncPolicy": {"automated": {}}});
    let template = json!({"metadata": {"name": "{{path.basename}}"}, "spec": s.application().spec(spec)["spec"]});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", &s.name);
    s.declare(&set.spec(json!({"generators": [generator], "template": template})));
}

fn synced_apps(s: &Scenario) -> usize {
    let is_synced = |app: &&Value| {
        app["status"]["sync"]["status"] == "Synced" && app["status"]["operationState"]["phase"] == "Succeeded"
    };
    s.api.list("Application", &s.controller.namespace).iter().filter(is_synced).count()
}

/// How many apps the set's own status calls Synced.
fn synced_in_status(s: &Scenario) -> usize {
    let set = s.api.get("ApplicationSet", &s.controller.namespace, &s.name).unwrap_or_default();
    set["status"]["resources"].as_array().into_iter().flatten().filter(|row| row["status"] == "Synced").count()
}

/// Waits for more polls, and returns all writes so far but those of the Lease.
fn writes_after_polls(s: &Scenario, server: &GitServer, polls: usize) -> Vec<Request> {
    let goal = server.request_count() + polls;
    s.eventually("the repository is polled", || server.request_count() >= goal);
    s.controller.requests().into_iter().filter(|it| it.is_write() && it.resource != "leases").collect()
}

#[test]
fn two_hundred_folders_cost_one_fetch_and_no_write_at_rest() {
    let s = alone();
    s.controller.configure(json!({"timeout.reconciliation": "1s"}));
    s.api.apply("", &namespace(&s.name));
    for name in (0..APPS).map(|number| format!("{}-{number:03}", s.name)) {
        s.repo.write_manifests(&format!("apps/{name}/all.yaml"), &[config_map(&name)]);
    }
    s.repo.commit();
    let server = GitServer::start(&s.repo, GitAccess::default());
    declare_set(&s, &server.url());

    // Each stage has its own deadline, so that a slow machine fails only if it stands still.
    for goal in (50..=APPS).step_by(50) {
        s.eventually(&format!("{goal} apps are Synced"), || synced_apps(&s) >= goal);
    }
    s.eventually("the set's status has followed", || synced_in_status(&s) == APPS);
    assert_eq!(s.api.list("Application", &s.controller.namespace).len(), APPS);

    s.eventually("each app's last Event is written", || {
        let events = s.api.list("Event", &s.controller.namespace);
        events.iter().filter(|it| it["message"].as_str().is_some_and(|text| text.ends_with("-> Healthy"))).count()
            >= APPS
    });
    let before = writes_after_polls(&s, &server, 3);
    let config_maps = before.iter().filter(|it| it.resource == "configmaps");
    let (journals, objects): (Vec<_>, Vec<_>) = config_maps.partition(|it| it.name.starts_with("skiff-journal-"));
    assert_eq!((objects.len(), journals.len()), (APPS, APPS), "each object and each journal is written once");
    let at_rest = writes_after_polls(&s, &server, 5).split_off(before.len());
    assert!(at_rest.is_empty(), "{at_rest:#?}");
    assert_eq!(s.controller.metric(&["skiff_git_fetches_total"]), Some(1.0));
}
