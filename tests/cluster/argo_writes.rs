//! Changing apps and their objects through Argo CD's API.

use serde_json::{Value, json};
use skiff_harness::manifests::{config_map, deployment, pvc};

use crate::support::argo::Argo;
use crate::support::{CLAIM, DELETION_APPROVED, deploy, owned_by, scenario, wait_app_gone};

const APPS: &str = "/api/v1/applications";

/// The gRPC code of a request that must fail, and its message.
#[track_caller]
fn refusal(argo: &Argo, method: &str, path: &str, body: Option<Value>) -> (i64, String) {
    let (status, answer) = argo.send(method, path, body);
    assert_ne!(status, 200, "{answer}");
    (answer["code"].as_i64().unwrap(), answer["message"].as_str().unwrap().into())
}

fn merge(patch: Value) -> Option<Value> {
    Some(json!({"patch": patch.to_string(), "patchType": "merge"}))
}

#[test]
fn a_sync_is_pinned_and_prunes_data_only_with_the_guard_off() {
    let s = scenario();
    let (argo, sync) = (Argo::admin(&s), format!("{APPS}/{}/sync", s.name));
    deploy(&s, &[config_map("kept"), config_map("dropped"), pvc("data")], json!({}));
    let second = s.commit(&[config_map("kept"), pvc("data")]);
    let operation = argo.post(&sync, json!({}))["operation"].take();
    assert_eq!(operation["sync"]["revision"], second);
    assert_eq!(operation["initiatedBy"]["username"], argo.name);
    assert_eq!(s.finish_sync(), "Succeeded");
    assert!(s.exists("ConfigMap", "dropped"));

    s.refresh();
    argo.post(&sync, json!({"prune": true}));
    assert_eq!(s.finish_sync(), "Succeeded");
    s.wait_gone("ConfigMap", "dropped");

    s.commit(&[config_map("kept")]);
    s.refresh();
    let (code, message) = refusal(&argo, "POST", &sync, Some(json!({"prune": true})));
    assert!(code == 9 && message.contains(CLAIM) && message.contains("PruneGuard=false"), "{message}");
    assert!(s.app()["operation"].is_null());
    argo.post(&sync, json!({"prune": true, "syncOptions": ["PruneGuard=false"]}));
    s.wait_gone(CLAIM, "data");
}

#[test]
fn edits_stay_within_rights_and_projects() {
    let s = scenario();
    let lines = ["get", "create", "update"].map(|verb| format!("p, ME, applications, {verb}, default/*, allow"));
    let argo = Argo::account(&s, "editor", &lines.each_ref().map(String::as_str));
    let (path, mut sent) = (format!("{APPS}/{}", s.name), s.application());
    s.commit(&[config_map("settings")]);
    sent["spec"]["project"] = "default".into();
    sent["operation"] = json!({"sync": {}});
    sent["metadata"]["annotations"] = json!({DELETION_APPROVED: "2020-01-01T00:00:00Z", "note": "kept"});
    let created = argo.post(APPS, sent.clone());
    assert_eq!(argo.get(&path)["metadata"]["uid"], created["metadata"]["uid"]);
    assert_eq!(argo.post(APPS, sent.clone())["metadata"]["uid"], created["metadata"]["uid"]);

    sent["spec"]["revisionHistoryLimit"] = 3.into();
    assert_eq!(refusal(&argo, "POST", APPS, Some(sent.clone())).0, 3);
    assert_eq!(argo.post(&format!("{APPS}?upsert=true"), sent.clone())["spec"]["revisionHistoryLimit"], 3);
    sent["spec"]["revisionHistoryLimit"] = 4.into();
    assert_eq!(argo.send("PUT", &path, Some(sent)).0, 200);
    assert_eq!(argo.get(&path)["spec"]["revisionHistoryLimit"], 4);

    assert_eq!(refusal(&argo, "PATCH", &path, merge(json!({"spec": {"project": "other"}}))).0, 7);
    assert_eq!(refusal(&argo, "PATCH", &path, merge(json!({"operation": {"sync": {"prune": true}}}))).0, 7);
    let nowhere = json!({"spec": {"destination": {"server": null, "name": "nowhere"}}});
    assert_eq!(refusal(&argo, "PATCH", &path, merge(nowhere)).0, 3);
    assert_eq!(refusal(&argo, "DELETE", &path, None).0, 7);
    let stored = s.app();
    assert!(stored["operation"].is_null() && stored["status"]["operationState"].is_null());
    assert_eq!(stored["metadata"]["annotations"]["note"], "kept");
    assert!(stored["metadata"]["annotations"][DELETION_APPROVED].is_null());
}

#[test]
fn sources_that_do_not_render_are_stored_only_without_validation() {
    let s = scenario();
    let (argo, path) = (Argo::admin(&s), format!("{APPS}/{}", s.name));
    s.commit(&[config_map("settings")]);
    let with = |field: &str, value: &str| {
        let mut sent = s.application();
        sent["spec"]["source"][field] = value.into();
        sent
    };
    let absent = s.repo.url() + "/absent";
    let typos = [("path", "ap-typo"), ("targetRevision", "mian"), ("repoURL", absent.as_str())];
    let refuses_typos = |method: &str, path: &str| {
        for (field, value) in typos {
            let (code, message) = refusal(&argo, method, path, Some(with(field, value)));
            assert!(code == 3 && message.contains("--validate=false"), "{message}");
            assert!(field == "repoURL" || message.contains(value), "{message}");
        }
    };
    refuses_typos("POST", APPS);
    assert_eq!(refusal(&argo, "GET", &path, None).0, 7);

    argo.post(APPS, s.application());
    refuses_typos("PUT", &path);
    assert_eq!(refusal(&argo, "PATCH", &path, merge(json!({"spec": {"source": {"path": "ap-typo"}}}))).0, 3);
    assert_eq!(s.app()["spec"]["source"]["path"], "app");

    let mut broken = with("path", "ap-typo");
    assert_eq!(argo.send("PUT", &format!("{path}?validate=false"), Some(broken.clone())).0, 200);
    broken["spec"]["revisionHistoryLimit"] = 3.into();
    assert_eq!(argo.send("PUT", &path, Some(broken)).0, 200, "unchanged sources are not rendered");
}

#[test]
fn objects_are_acted_on_and_deleted_but_take_no_data_along() {
    let s = scenario();
    let (argo, path) = (Argo::admin(&s), format!("{APPS}/{}", s.name));
    deploy(&s, &[config_map("owner"), deployment("web")], json!({}));
    let actions = format!("{path}/resource/actions?group=apps&kind=Deployment&namespace={}&resourceName=web", s.name);
    assert_eq!(argo.get(&actions)["actions"][0]["name"], "restart");
    assert_eq!(refusal(&argo, "POST", &actions, Some(json!("explode"))).0, 2);
    argo.post(&actions, json!("restart"));
    let template = s.get("Deployment", "web")["spec"]["template"].take();
    assert!(template["metadata"]["annotations"]["kubectl.kubernetes.io/restartedAt"].is_string());

    let mut claim = pvc("data");
    claim["metadata"]["ownerReferences"] = owned_by(&s, "owner")["metadata"]["ownerReferences"].take();
    s.apply(&claim);
    let owner = format!("{path}/resource?kind=ConfigMap&namespace={}&resourceName=owner", s.name);
    let (code, message) = refusal(&argo, "DELETE", &owner, None);
    assert!(code == 9 && message.contains(CLAIM), "{message}");
    assert_eq!(argo.send("DELETE", &format!("{owner}&orphan=true"), None).0, 200);
    s.wait_gone("ConfigMap", "owner");

    assert_eq!(argo.send("DELETE", &path, None).0, 200);
    wait_app_gone(&s);
    assert!(!s.exists("Deployment", "web") && s.exists(CLAIM, "data"));
}

#[test]
fn an_upsert_confirms_no_guess_about_a_hidden_app() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    let argo = Argo::account(&s, "creator", &["p, ME, applications, create, default/*, allow"]);
    let guess = |path: &str| {
        let mut sent = s.application();
        sent["spec"]["source"]["path"] = path.into();
        refusal(&argo, "POST", &format!("{APPS}?upsert=true"), Some(sent))
    };
    let right = guess("app");
    assert_eq!((right.0, &right, &right), (7, &guess("wrong"), &guess("++++++++")));
}
