//! Looking before the switch from Argo CD, and taking over what it left.

use std::fs;
use std::process::Command;
use std::time::SystemTime;

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, deployment, namespace, object, pod, project, to_yaml};
use skiff_harness::{Request, Scenario};

use crate::support::{SKIFF, TRACKING_ID, alone, assert_says, drift, live_version, on_own_cluster, push, settings};

const THEN: &str = "2025-01-01T00:00:00Z";

/// Leaves an automated app as Argo CD does after its eighth sync, with objects that were applied client-side.
fn deployed_by_argo_cd(s: &Scenario, manifests: &[Value]) -> String {
    let revision = s.commit(manifests);
    s.api.apply("", &namespace(&s.name));
    let (mut marked, mut rows) = (Vec::new(), Vec::new());
    for manifest in manifests {
        let (kind, name) = (manifest["kind"].as_str().unwrap(), manifest["metadata"]["name"].as_str().unwrap());
        let group = manifest["apiVersion"].as_str().unwrap().split_once('/').map_or("", |(group, _)| group);
        let home = manifest["metadata"]["namespace"].as_str().unwrap_or(&s.name);
        let id = format!("{}:{group}/{kind}:{home}/{name}", s.name);
        marked.push(manifest.clone().in_namespace(home).annotate(TRACKING_ID, &id));
        let row = json!({"group": group, "version": "v1", "kind": kind, "namespace": home, "name": name});
        rows.push(row.merge(json!({"status": "Synced"})));
    }
    s.controller.plane.kubectl(&["apply", "--field-manager=argocd-controller", "-f", "-"], &to_yaml(&marked));

    let app = s.application().spec(json!({"syncPolicy": {"automated": {"prune": true, "selfHeal": true}}}));
    let (source, destination) = (app["spec"]["source"].clone(), app["spec"]["destination"].clone());
    s.declare(&app);
    let status = json!({
        "controllerNamespace": s.controller.namespace,
        "resourceHealthSource": "appTree",
        "sync": {"status": "Synced", "revision": revision, "comparedTo": {"source": source, "destination": destination}},
        "health": {"status": "Healthy"},
        "resources": rows,
        "history": [{"id": 7, "revision": revision, "source": source, "deployedAt": THEN}],
        "operationState": {
            "operation": {"initiatedBy": {"automated": true}, "sync": {"revision": revision, "prune": true}},
            "phase": "Succeeded",
            "startedAt": THEN,
            "finishedAt": THEN,
            "syncResult": {"revision": revision, "source": source},
        },
    });
    let argo_cd = s.api.as_manager("argocd-application-controller");
    argo_cd.patch("Application", &s.controller.namespace, &s.name, json!({"status": status}));
    revision
}

/// The exit code and output of `skiff migrate check`, run as the controller's account so that its requests are seen.
fn check(s: &Scenario, output: &str) -> (Option<i32>, String) {
    let (plane, home) = (&s.controller.plane, s.controller.namespace.as_str());
    let view = plane.kubectl(&["config", "view", "--raw", "--output=json"], "");
    let mut kubeconfig: Value = serde_json::from_str(&view).unwrap();
    kubeconfig["users"][0]["user"]["token"] =
        plane.kubectl(&["create", "token", "controller", "-n", home], "").trim().into();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kubeconfig");
    fs::write(&path, kubeconfig.to_string()).unwrap();
    let mut skiff = Command::new(SKIFF);
    skiff.args(["migrate", "check", "-n", home, "-o", output]).env_clear().env("KUBECONFIG", &path);
    let ran = skiff.env("TMPDIR", folder.path()).output().unwrap();
    assert!(!ran.stdout.is_empty(), "{}", String::from_utf8_lossy(&ran.stderr));
    (ran.status.code(), String::from_utf8(ran.stdout).unwrap())
}

#[track_caller]
fn assert_only_looked(requests: &[Request]) {
    assert!(requests.iter().any(|request| request.resource == "applications"), "{requests:?}");
    let is_look = |it: &&Request| matches!(it.verb.as_str(), "get" | "list" | "watch") || it.is_dry_run();
    let others: Vec<_> = requests.iter().filter(|it| !is_look(it)).collect();
    assert!(others.is_empty(), "{others:?}");
}

#[test]
fn an_observer_beside_argo_cd_gives_its_own_verdict_and_writes_nothing() {
    let s = alone();
    s.controller.terminate();
    let argo_cd = pod("argo-0").image("hold").spec(json!({"serviceAccountName": "controller"}));
    s.declare(&argo_cd.label("app.kubernetes.io/name", "argocd-application-controller"));
    deployed_by_argo_cd(&s, &[config_map("kept")]);
    let (before, earlier) = (s.app(), SystemTime::now());

    s.controller.restart_with(&["--observe"]);
    let says = |verdict: &str| {
        s.controller.metric(&["argocd_app_info", &s.name, &format!("sync_status=\"{verdict}\"")]).is_some()
    };
    let is_logged = || s.controller.log().lines().any(|line| line.contains("observed") && line.contains(&s.name));
    s.eventually("it agrees with Argo CD", || is_logged() && says("Synced"));
    drift(&s, "kept");
    s.eventually("it sees the drift", || says("OutOfSync"));

    assert!(s.controller.terminate().success());
    assert_only_looked(&s.controller.requests_since(earlier));
    assert_eq!(s.app(), before);
    assert_eq!(s.get("ConfigMap", "kept")["data"]["key"], "drifted");
}

#[test]
fn the_check_reports_app_by_app_and_writes_nothing() {
    // The check looks into every namespace, where it would find the apps of other tests.
    let agreeing = on_own_cluster();
    agreeing.controller.terminate();
    let home = &agreeing.controller.namespace;
    agreeing.declare(&project("default"));
    deployed_by_argo_cd(&agreeing, &[config_map("kept")]);
    let earlier = SystemTime::now();
    let (code, text) = check(&agreeing, "text");
    assert_says(&text, &[&format!("{}: ready", agreeing.name), "1 of 1 Applications"]);
    assert_eq!(code, Some(0), "{text}");

    let [drifted, behind, unsupported, own] = [(); 4].map(|()| agreeing.sibling());
    deployed_by_argo_cd(&drifted, &[config_map("kept")]);
    drift(&drifted, "kept");
    deployed_by_argo_cd(&behind, &[config_map("kept"), config_map("dropped")]);
    let newest = behind.commit(&[config_map("kept")]);
    deployed_by_argo_cd(&unsupported, &[config_map("kept")]);
    unsupported.edit(json!({"spec": {"source": {"plugin": {"name": "custom"}}}}));
    deployed_by_argo_cd(&own, &[object("v1", "ConfigMap", "argocd-cm").in_namespace(home)]);
    agreeing.api.apply(&agreeing.name, &agreeing.application().merge(json!({"metadata": {"name": "outsider"}})));

    agreeing.declare(&object("v1", "ConfigMap", "argocd-rbac-cm").data("policy.csv", "p, too, short"));
    let parameters = object("v1", "ConfigMap", "argocd-cmd-params-cm").data("server.rootpath", "/cd");
    agreeing.declare(&parameters.data("application.namespaces", "team-*"));
    let backend = json!({"defaultBackend": {"service": {"name": "argocd-server", "port": {"number": 80}}}});
    agreeing.declare(&object("networking.k8s.io/v1", "Ingress", "front").spec(backend));

    let (code, text) = check(&agreeing, "json");
    let report: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((code, &report["ok"]), (Some(1), &json!(false)));
    let findings = |name: &str| {
        report["applications"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["findings"].clone()
    };
    assert_says(&report["findings"], &["argocd-rbac-cm", "server.rootpath"]);
    assert_says(&report["notes"], &["front leads to the Service argocd-server"]);
    let server = json!({"enabled": true, "name": "argocd-server"});
    assert_eq!(report["values"], json!({"applicationNamespaces": ["team-*"], "argocdServer": server}));
    assert_eq!(findings(&agreeing.name), json!([]));
    assert_says(&findings(&drifted.name), &["kept is Synced for Argo CD, and OutOfSync for Skiff", "a self-heal"]);
    assert_says(&findings(&behind.name), &[&newest, &format!("could prune ConfigMap {}/dropped", behind.name)]);
    assert_says(&findings(&unsupported.name), &["unsupported", "is not defined"]);
    assert_says(&findings(&own.name), &["self-managed", "argocd-cm", "turn off its automated sync"]);
    assert_says(&findings("outsider"), &["manages only the Applications in"]);
    assert_only_looked(&agreeing.controller.requests_since(earlier));
}

#[test]
fn an_app_of_argo_cds_is_taken_over_with_no_restart_and_its_history_goes_on() {
    let s = alone();
    s.controller.terminate();
    let first = deployed_by_argo_cd(&s, &[deployment("web"), settings("1").data("dropped", "soon")]);
    let before = s.get("Deployment", "web");

    s.controller.restart();
    s.refresh();
    s.wait_deployed(&first);
    s.settle();
    assert_eq!(s.writes(), []);
    assert_eq!(s.operation()["startedAt"], THEN);

    let second = push(&s, &[deployment("web"), settings("2")]);
    s.wait_deployed(&second);
    assert_eq!(live_version(&s), "2");
    assert_eq!(s.get("ConfigMap", "settings")["data"]["dropped"], Value::Null);
    let after = s.get("Deployment", "web");
    assert_eq!((&after["metadata"]["uid"], &after["spec"]), (&before["metadata"]["uid"], &before["spec"]));
    assert_eq!(s.history(), [first, second]);
    assert_eq!(s.status()["history"][1]["id"], 8);
    assert!(s.deleted().is_empty());
}
