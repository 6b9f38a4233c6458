//! The methods of Argo CD's application service that only read.

use serde_json::{Value, json};
use skiff::explain::states;
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, hook, object, secret, service};

use crate::support::argo::Argo;
use crate::support::scenario;

const APPS: &str = "/api/v1/applications";

fn deploy(s: &Scenario, manifests: &[Value]) -> String {
    let revision = s.commit(manifests);
    s.create(json!({}));
    assert_eq!(s.sync(), "Succeeded");
    s.wait_synced(&revision);
    revision
}

fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

fn find(list: &Value, field: &str, value: &str) -> Value {
    list.as_array().unwrap().iter().find(|it| it[field] == value).cloned().unwrap_or_default()
}

#[test]
fn states_show_each_change_and_no_secret_and_an_earlier_revision_has_none() {
    let s = scenario();
    let (argo, app) = (Argo::admin(&s), format!("{APPS}/{}", s.name));
    let with = |password: &str, settings: Value| {
        let copy = config_map("copy").data("note", &format!("use {password}"));
        vec![secret("login", password), copy, settings, deployment("web"), hook("migrate", "PreSync")]
    };
    let first = deploy(&s, &with("first-s3cr3t", config_map("settings").data("dropped", "x")));
    s.repo.tag("v1");
    let second = s.commit(&[with("second-s3cr3t", config_map("settings")), vec![service("added")]].concat());
    assert_eq!(argo.get(&format!("{app}?refresh=normal"))["status"]["sync"]["revision"], second);

    let items = argo.get(&format!("{app}/managed-resources"))["items"].take();
    let item = |name: &str| find(&items, "name", name);
    assert!(item("migrate").is_null());
    assert_eq!(item("added")["liveState"], "null");
    assert_eq!(parsed(&item("settings")["predictedLiveState"])["data"], json!({"key": "value"}));
    let differs = |name: &str, target: &Value| {
        let (live, predicted) = states::merge(parsed(&item(name)["normalizedLiveState"]), &parsed(target));
        live != predicted
    };
    let earlier = argo.get(&format!("{app}/manifests?revision={first}"))["manifests"].take();
    for (name, is_changed) in [("login", true), ("copy", true), ("settings", true), ("web", false)] {
        assert_eq!(differs(name, &item(name)["targetState"]), is_changed, "{name}");
        let target = earlier.as_array().unwrap().iter().find(|it| parsed(it)["metadata"]["name"] == name);
        assert!(!differs(name, target.unwrap()), "{name}");
    }

    let resource = |kind: &str, name: &str| {
        format!("{app}/resource?version=v1&kind={kind}&namespace={}&resourceName={name}", s.name)
    };
    let others = [format!("{app}/manifests"), resource("Secret", "login"), resource("ConfigMap", "copy")];
    let all = json!([items, earlier, others.map(|path| argo.get(&path))]).to_string();
    assert!(["s3cr3t", "Zmlyc3QtczNjcjN0", "c2Vjb25kLXMzY3IzdA"].iter().all(|it| !all.contains(it)), "{all}");
    s.apply(&config_map("foreign"));
    assert_eq!(argo.send("GET", &resource("ConfigMap", "foreign"), None).0, 400);

    let commit = argo.get(&format!("{app}/revisions/{first}/metadata"));
    assert_eq!(commit["author"], s.repo.git(&["log", "-1", "--format=%an <%ae>"]));
    assert_eq!((&commit["message"], &commit["tags"]), (&json!("Change the manifests"), &json!(["v1"])));
}

#[test]
fn the_tree_events_logs_and_watch_follow_an_app() {
    let s = scenario();
    let (argo, app) = (Argo::admin(&s), format!("{APPS}/{}", s.name));
    deploy(&s, &[deployment("web"), deployment("idle").spec(json!({"replicas": 0})), config_map("settings")]);
    s.set_pod_log("web", "2026-01-01T00:00:01.5Z hello\n");
    let pod = s.wait_pod("web");

    let nodes = argo.get(&format!("{app}/resource-tree"))["nodes"].take();
    let uid = s.get("ConfigMap", "settings")["metadata"]["uid"].take();
    assert_eq!(find(&nodes, "name", "settings")["uid"], uid);
    let owner = find(&nodes, "name", &pod)["parentRefs"][0].take();
    assert_eq!(find(&nodes, "uid", owner["uid"].as_str().unwrap())["parentRefs"][0]["name"], "web");

    let about = json!({"kind": "ConfigMap", "namespace": s.name, "name": "settings", "uid": uid});
    s.apply(&object("v1", "Event", "seen").merge(json!({"involvedObject": about, "reason": "Seen"})));
    let events = argo.get(&format!("{app}/events?resourceName=settings&resourceUID={}", uid.as_str().unwrap()));
    assert_eq!(events["items"][0]["reason"], "Seen");

    let logs = |name: &str| format!("{app}/logs?kind=Deployment&resourceName={name}");
    let entries = Vec::from_iter(argo.stream(&logs("web")).map(|it| json!([it["content"], it["last"]])));
    assert_eq!(entries, [json!(["hello", false]), json!(["", true])]);
    assert_eq!(argo.stream(&logs("idle")).count(), 0);
    let reader = Argo::account(&s, "reader", &["p, ME, applications, get, */*, allow"]);
    assert_eq!(reader.send("GET", &logs("web"), None).0, 403);

    assert_eq!(argo.get(&format!("{APPS}?name={}", s.name))["items"][0]["metadata"]["name"], s.name);
    assert!(argo.get(&format!("{APPS}?name={}&selector=no-such-label", s.name))["items"].is_null());
    let mut changes = argo.stream(&format!("/api/v1/stream/applications?name={}", s.name));
    assert_eq!(changes.next().unwrap()["type"], "ADDED");
    s.edit(json!({"metadata": {"labels": {"seen": "yes"}}}));
    let edited = changes.find(|it| it["application"]["metadata"]["labels"]["seen"] == "yes");
    assert_eq!(edited.unwrap()["type"], "MODIFIED");
    s.delete_app();
    assert!(changes.any(|it| it["type"] == "DELETED"));
}

#[test]
fn a_followed_log_ends_when_its_app_moves_out_of_sight() {
    let s = scenario();
    deploy(&s, &[deployment("web")]);
    s.set_pod_log("web", "2026-01-01T00:00:01.5Z hello\n");
    s.wait_pod("web");
    let lines = ["p, ME, applications, get, default/*, allow", "p, ME, logs, get, default/*, allow"];
    let reader = Argo::account(&s, "reader", &lines);
    let mut log = reader.stream(&format!("{APPS}/{}/logs?kind=Deployment&resourceName=web&follow=true", s.name));
    assert_eq!(log.next().unwrap()["content"], "hello");
    s.edit(json!({"spec": {"project": "other"}}));
    // A log that ends by itself has a last entry, and one that stays open runs into the client's deadline.
    assert!(log.all(|it| it["last"] != true));
}
