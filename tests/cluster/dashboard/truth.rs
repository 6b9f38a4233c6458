//! The pages do not say that all is well when it is not, or when they cannot know.

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, deployment, object, pvc};
use skiff_harness::{Browser, Scenario};

use super::visit::{assert_clean, assert_fits_phones, button, page, visit, wait_for_all};
use crate::support::dashboard::address;
use crate::support::{alone, child_manifest, deploy, on_own_cluster, settings};

const NAMES: &str = "#apps .title strong";
const BANNER: &str = "#connection";

/// Declares the set `sites`, with an automated app for each of these folders of the scenario's repository.
#[track_caller]
pub fn declare_sites(s: &Scenario, folders: &[&str], name: &str) {
    let own = json!({"source": {"path": "{{ .name }}"}, "syncPolicy": {"automated": {}}});
    let template = json!({"metadata": {"name": name}, "spec": s.application().spec(own)["spec"]});
    let elements: Vec<_> = folders.iter().map(|name| json!({"name": name})).collect();
    let spec = json!({
        "goTemplate": true, "goTemplateOptions": ["missingkey=error"],
        "generators": [{"list": {"elements": elements}}], "template": template,
    });
    s.declare(&object("argoproj.io/v1alpha1", "ApplicationSet", "sites").spec(spec));
}

/// Deploys the set `sites` with the apps `diary` and `albums`, of which the second has a claim.
#[track_caller]
pub fn deploy_sites(s: &Scenario) {
    s.apply(&config_map("bystander"));
    s.repo.write_manifests("diary/all.yaml", &[config_map("diary")]);
    s.repo.write_manifests("albums/all.yaml", &[pvc("library")]).commit();
    declare_sites(s, &["diary", "albums"], "{{ .name }}");
    s.eventually("the claim is deployed", || {
        s.api.get("Application", &s.home, "albums").is_some_and(|it| it["status"]["sync"]["status"] == "Synced")
    });
}

#[track_caller]
fn assert_finds(browser: &Browser, words: &str, apps: &[&str]) {
    browser.type_text("#search", words);
    wait_for_all(browser, NAMES, apps);
}

#[test]
fn sets_children_crashes_and_pauses_are_shown_linked_and_found() {
    let parent = alone();
    let (child, sites) = (parent.sibling(), parent.sibling());
    deploy_sites(&sites);
    child.commit(&[deployment("web").image("hold")]);
    deploy(&parent, &[child_manifest(&child)], json!({}));
    let browser = visit(&parent, &page(&parent, ""));

    browser.wait_for_text(".node.child", "Busy");
    let back_off = |phase: &str, reason: &str, restarts: u8| {
        let state = json!({"waiting": {"reason": reason, "message": "back-off 5m0s"}});
        let container =
            json!({"name": "main", "image": "hold", "ready": false, "restartCount": restarts, "state": state});
        child.set_pod_status("web", json!({"phase": phase, "containerStatuses": [container]}));
    };
    back_off("Pending", "ImagePullBackOff", 0);
    browser.wait_for_text(".node.child.bad .message", "pull the image");
    back_off("Running", "CrashLoopBackOff", 7);
    browser.wait_for_text(".node.child .message", "crash");
    browser.wait_for_text(".node.child", "Broken");
    browser.wait_for("#why.bad");
    browser.click(".node.child strong a");
    browser.wait_for_text("h1", &child.name);
    browser.wait_for_text("#why.bad .verdict", "crash");
    browser.click("a.relative");
    browser.wait_for_text("h1", &parent.name);

    parent.edit(
        json!({})
            .annotate("argocd.argoproj.io/skip-reconcile", "true")
            .merge(json!({"metadata": {"labels": {"room": "attic"}}})),
    );
    browser.wait_for_text(".hold", "Paused");
    browser.click(".brand");
    browser.type_text("#search", "crash");
    browser.wait_until(
        "a search for a crash finds the app",
        &format!(
            "document.querySelector(`[data-app='{}']`) && !document.querySelector(`[data-app='diary']`)",
            child.name
        ),
    );
    for words in ["manual", "paused", "room=attic"] {
        assert_finds(&browser, "sites diary", &["diary"]);
        assert_finds(&browser, words, &[&parent.name]);
    }

    declare_sites(&sites, &["diary", "albums"], "{{ .misspelt }}");
    browser.click(".brand");
    browser.wait_for_text("[data-app='diary'] .note", "sites");
    assert_fits_phones(&browser);
    browser.click("[data-set='sites'] a.bad");
    browser.wait_for_text("#why", "misspelt");
    browser.click("[data-app='diary'] a");
    browser.wait_for_text("#why", "sites is broken");
    browser.click("a.relative");
    declare_sites(&sites, &["diary"], "{{ .name }}");
    browser.click(&button("Approve…"));
    browser.wait_for_text(".deletions", "library");
    assert_fits_phones(&browser);
    assert!(sites.exists("PersistentVolumeClaim", "library"));
    browser.click("#confirm");
    wait_for_all(&browser, NAMES, &["diary"]);
    sites.wait_gone("PersistentVolumeClaim", "library");

    browser.open(&format!("{}/no/such/page", address(&parent)));
    browser.wait_for_text(".empty", "nothing at this address");
    assert_clean(&parent, &browser);
}

/// Stands in for the stream, for the states that a healthy Skiff cannot be brought into. `say` sends an event.
const FAKE_STREAM: &str = "window.EventSource = class extends EventTarget {
        constructor() {
            super();
            window.say = (type, data) => this.dispatchEvent(new MessageEvent(type, { data: JSON.stringify(data) }));
        }
        close() {}
    };
    document.dispatchEvent(new Event('visibilitychange'))";

#[test]
fn a_banner_tells_when_the_data_is_old_or_missing_and_an_ended_session_is_left() {
    let s = on_own_cluster();
    deploy(&s, &[settings("1")], json!({}));
    let browser = visit(&s, &address(&s));
    let wait_fine = |number: &str| wait_for_all(&browser, ".tile.good strong", &[number]);
    wait_fine("1");
    assert_eq!(browser.text(BANNER), "");

    s.controller.plane.stop_api_server();
    browser.wait_for_text(BANNER, "may be old");
    wait_fine("1?");
    s.controller.plane.restart_api_server();
    wait_fine("1");

    browser.eval(FAKE_STREAM);
    browser.wait_for_text(BANNER, "stopped answering");
    browser.eval("say('state', {state: 'stalled'})");
    browser.wait_for_text(BANNER, "stalled");
    browser.eval("say('state', {state: 'starting'}); say('apps', {reset: true, put: [], gone: []})");
    browser.wait_for_text(BANNER, "not read the cluster");
    assert_eq!(browser.count(".empty, .tile"), 0);
    browser
        .eval(&format!("history.pushState(null, '', {}); dispatchEvent(new Event('popstate'))", json!(page(&s, ""))));
    assert_eq!(browser.text("#page"), "Waiting for data…");

    browser
        .eval("window.fetch = async () => new Response('<h1>Sign in</h1>', {headers: {'Content-Type': 'text/html'}})");
    browser.eval("say('error'); say('error')");
    browser.click(&button("Sign in again"));
    browser.wait_for_text("h1", &s.name);

    s.api.delete("Secret", &s.controller.namespace, "skiff-dashboard");
    browser.wait_for("#password");
    assert_clean(&s, &browser);
}
