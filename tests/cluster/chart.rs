//! The Helm chart, and the plain manifests that are made from it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;

use serde_json::{Value, json};
use skiff::manifest::yaml;
use skiff_harness::manifests::{Manifest, config_map, namespace, object, project};
use skiff_harness::{ControlPlane, IN_CLUSTER, eventually, program};

use crate::support::{CASCADE, SKIFF, assert_says};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const CRD: &str = "CustomResourceDefinition";
const CRD_NAMES: [&str; 3] = ["applications.argoproj.io", "applicationsets.argoproj.io", "appprojects.argoproj.io"];
const TEMPLATE: &str = "template skiff charts/skiff --kube-version 1.24.0";
const INSTALL: &str = "install skiff charts/skiff --wait --timeout 90s";
const PLAIN_MANIFESTS: [&str; 3] = ["deploy/namespace", "crds", "deploy/install.yaml"];
const SCRIPT: &str = "if obj.status ~= nil and 1 < 2 then\n  return { status = \"Healthy\" }\nend\n";

/// Runs Helm for the namespace `argocd`, with none of the user's settings. Null stands for no values.
fn run_helm(kubeconfig: &Path, arguments: &str, values: &Value) -> Output {
    let home = tempfile::tempdir().unwrap();
    let mut helm = Command::new(program("helm"));
    helm.args(arguments.split(' ')).args(["--namespace", "argocd"]).current_dir(ROOT);
    helm.env_clear().env("HOME", home.path()).env("KUBECONFIG", kubeconfig);
    if !values.is_null() {
        let file = home.path().join("values.json");
        fs::write(&file, values.to_string()).unwrap();
        helm.arg("--values").arg(file);
    }
    helm.output().unwrap()
}

fn helm_offline(arguments: &str, values: &Value) -> Output {
    run_helm(Path::new("/dev/null"), arguments, values)
}

#[track_caller]
fn printed(output: Output) -> String {
    let stdout = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{stdout}{}", String::from_utf8_lossy(&output.stderr));
    stdout
}

#[track_caller]
fn complaint(output: Output) -> String {
    assert!(!output.status.success(), "it was accepted");
    String::from_utf8(output.stderr).unwrap()
}

/// The first object of a kind that these values give.
#[track_caller]
fn rendered(kind: &str, values: &Value) -> Value {
    let documents = yaml::documents(&printed(helm_offline(TEMPLATE, values))).unwrap();
    documents.into_iter().map(|document| document.value).find(|it| it["kind"] == kind).expect("the kind is rendered")
}

fn variables(values: &Value) -> Vec<Value> {
    rendered("Deployment", values)["spec"]["template"]["spec"]["containers"][0]["env"].as_array().unwrap().clone()
}

fn app_spec() -> Value {
    json!({
        "project": "platform",
        "source": {"repoURL": "file:///repos/home.git", "path": "apps"},
        "destination": {"server": IN_CLUSTER, "namespace": "argocd"},
    })
}

/// Turns on all that is optional, except what needs another project's CRD.
fn everything() -> Value {
    json!({
        "replicas": 2,
        "ipv6": true,
        "api": {"mode": "read-only"},
        "argocdServer": {"enabled": true, "annotations": {"note": "server"}},
        "grafanaDashboard": {"enabled": true},
        "dashboard": {"mode": "read-only", "proxyHeader": "X-User", "trustedProxies": ["10.0.0.0/24", "fd00::1"]},
        "applicationNamespaces": ["team-*", "/^lab-[0-9]+$/"],
        "imagePullSecrets": [{"name": "registry"}],
        "applications": {"root": {"labels": {"team": "home"}, "finalizers": [CASCADE], "spec": app_spec()}},
        "projects": {"platform": {"annotations": {"note": "kept"}, "spec": project("platform")["spec"]}},
        "repositories": {"home": {"url": "file:///repos/home.git", "githubAppID": 1234567}},
        "repoCreds": {"home": {"url": "file:///repos", "username": "me", "password": "a: #token"}},
        "config": {"resource.customizations.health.Service": SCRIPT, "helm.enable": false, "unset": null},
        "metrics": {"applicationLabels": ["team", "tier"], "applicationConditions": ["SyncError"]},
        "serviceAccount": {"annotations": {"note": "account"}},
        "service": {"type": "NodePort", "port": 80, "annotations": {"note": "service"}},
        "ingress": {"enabled": true, "className": "nginx", "host": "*.example.com", "tls": [{"secretName": "tls"}]},
        "cache": {"volume": {"emptyDir": {"sizeLimit": "1Gi"}}},
        "extraEnv": [{"name": "SKIFF_LOG_LEVEL", "value": "debug"}],
        "extraVolumes": [{"name": "repos", "persistentVolumeClaim": {"claimName": "repos"}}],
        "extraVolumeMounts": [{"name": "repos", "mountPath": "/repos", "readOnly": true}],
        "podAnnotations": {"note": "pod"},
        "podLabels": {"team": "home"},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "tolerations": [{"operator": "Exists"}],
        "affinity": {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": []}},
        "priorityClassName": "system-cluster-critical",
    })
}

/// A cluster to itself, since CRDs come and go. No controller runs, so every change is the installer's.
fn own_cluster() -> Arc<ControlPlane> {
    ControlPlane::start(SKIFF).unwrap()
}

fn cluster_without_crds() -> Arc<ControlPlane> {
    let plane = own_cluster();
    plane.kubectl(&["delete", "crd", "--all"], "");
    plane
}

fn files_in(folder: PathBuf) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|it| it.path().is_file());
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

#[test]
fn the_chart_is_clean_under_strict_lint() {
    let route = json!({"enabled": true, "parentRefs": [{"name": "home"}]});
    let foreign = json!({"serviceMonitor": {"enabled": true}, "prometheusRule": {"enabled": true}, "httpRoute": route});
    for values in [Value::Null, everything().merge(foreign)] {
        assert_says(&printed(helm_offline("lint --strict charts/skiff", &values)), &["0 chart(s) failed"]);
    }
}

#[test]
fn a_mistyped_key_or_value_is_refused_by_name() {
    for (values, name) in [
        (json!({"replicaCount": 2}), "replicaCount"),
        (json!({"image": {"pullpolicy": "Never"}}), "pullpolicy"),
        (json!({"resources": {"limits": {"memroy": "1Gi"}}}), "memroy"),
        (json!({"applications": {"root": {"finalisers": [], "spec": app_spec()}}}), "finalisers"),
        (json!({"repositories": {"home": {"url": "file:///repos", "pasword": "x"}}}), "pasword"),
        // What --set makes of a key whose dots are not escaped.
        (json!({"config": {"timeout": {"reconciliation": "60s"}}}), "/config/timeout"),
        (json!({"dashboard": {"mode": "readonly"}}), "/dashboard/mode"),
        (json!({"dashboard": {"proxyHeader": "X-User"}}), "dashboard.trustedProxies"),
        (json!({"api": {"mode": "readonly"}}), "/api/mode"),
        (json!({"httpRoute": {"enabled": true}}), "httpRoute.parentRefs"),
        (json!({"syncTimeout": "1 hour"}), "/syncTimeout"),
        (json!({"applicationNamespaces": "team-*"}), "/applicationNamespaces"),
    ] {
        assert_says(&complaint(helm_offline(TEMPLATE, &values)), &[name]);
    }
}

#[test]
fn the_chart_has_the_version_of_the_binary() {
    let chart = yaml::parse(&printed(helm_offline("show chart charts/skiff", &Value::Null))).unwrap();
    assert_eq!([&chart["version"], &chart["appVersion"]], [env!("CARGO_PKG_VERSION"); 2]);
}

#[test]
fn the_generated_files_are_not_stale() {
    let (root, fresh) = (Path::new(ROOT), tempfile::tempdir().unwrap());
    let mut generate = Command::new(root.join("dev/generate"));
    generate.arg(fresh.path()).env("SKIFF", SKIFF).env("HELM", program("helm")).env("KUBECONFIG", "/dev/null");
    printed(generate.output().unwrap());
    for folder in ["crds", "charts/skiff/files", "deploy"] {
        let mut committed = files_in(root.join(folder));
        committed.retain(|name, _| name != "kustomization.yaml");
        let is_current = committed == files_in(fresh.path().join(folder));
        assert!(is_current, "{folder}/ is out of date; run dev/generate");
    }
}

#[test]
fn the_container_gets_each_variable_once_and_none_that_skiff_lacks() {
    let help = printed(Command::new(SKIFF).args(["run", "--help"]).env_clear().output().unwrap());
    let all = variables(&everything());
    for variable in &all {
        assert_says(&help, &[variable["name"].as_str().unwrap()]);
        assert_eq!(all.iter().filter(|other| other["name"] == variable["name"]).count(), 1, "{variable}");
    }
    assert!(all.contains(&json!({"name": "SKIFF_LOG_LEVEL", "value": "debug"})));
    assert!(all.contains(&json!({"name": "SKIFF_METRICS_APPLICATION_LABELS", "value": "team,tier"})));
    assert!(all.contains(&json!({"name": "SKIFF_APPLICATION_NAMESPACES", "value": "team-*,/^lab-[0-9]+$/"})));

    let fewest = variables(&json!({"pruneGuard": false}));
    assert!(fewest.contains(&json!({"name": "SKIFF_PRUNE_GUARD", "value": "false"})));
    assert!(fewest.iter().all(|variable| variable["value"] != ""));
    assert!(fewest.iter().all(|variable| variable["name"] != "SKIFF_APPLICATION_NAMESPACES"));
}

#[test]
fn the_container_is_told_its_memory_limit_if_it_has_one() {
    let told = |values: Value| -> Vec<Value> {
        variables(&values).into_iter().filter(|it| it["name"] == "SKIFF_MEMORY_LIMIT").collect()
    };
    let in_bytes = json!({"resourceFieldRef": {"resource": "limits.memory", "divisor": "1"}});
    assert_eq!(told(Value::Null), [json!({"name": "SKIFF_MEMORY_LIMIT", "valueFrom": in_bytes})]);
    // Without a limit, the downward API would give the node's memory.
    for resources in [json!({"limits": {"memory": null}}), json!({"limits": null}), Value::Null] {
        assert!(told(json!({"resources": resources})).is_empty(), "{resources}");
    }
    let own = json!({"name": "SKIFF_MEMORY_LIMIT", "value": "300Mi"});
    assert_eq!(told(json!({"extraEnv": [own]})), [own]);
}

#[test]
fn by_default_renders_have_room_in_memory_and_their_files_are_on_disk() {
    let pod = &rendered("Deployment", &Value::Null)["spec"]["template"]["spec"];
    let resources = &pod["containers"][0]["resources"];
    assert_eq!([&resources["requests"]["memory"], &resources["limits"]["memory"]], ["48Mi", "512Mi"]);
    assert_eq!(pod["volumes"], json!([{"name": "cache", "emptyDir": {}}, {"name": "tmp", "emptyDir": {}}]));
}

#[test]
fn the_address_for_notifications_goes_into_a_secret_that_is_otherwise_not_made() {
    let secret = rendered("Secret", &json!({"notifications": {"url": "https://a.example"}}));
    assert_eq!(secret["metadata"]["name"], "skiff-secret");
    assert_eq!(secret["data"], json!({"notifications.url": "aHR0cHM6Ly9hLmV4YW1wbGU="}));
    assert!(!printed(helm_offline(TEMPLATE, &Value::Null)).contains("name: skiff-secret"));
}

#[test]
fn metrics_reach_the_service_monitor_but_not_the_ingress() {
    let values = json!({"ingress": {"enabled": true}, "serviceMonitor": {"enabled": true}});
    let [ingress, monitor, service] = ["Ingress", "ServiceMonitor", "Service"].map(|kind| rendered(kind, &values));
    let paths = ingress["spec"]["rules"][0]["http"]["paths"].as_array().unwrap();
    let routes: Vec<_> = paths.iter().map(|it| [&it["path"], &it["pathType"]]).collect();
    assert_eq!(json!(routes), json!([["/api/webhook", "Exact"]]));

    assert_eq!(monitor["spec"]["endpoints"][0]["port"], service["spec"]["ports"][0]["name"]);
    assert_eq!(monitor["spec"]["endpoints"][0]["relabelings"][0]["replacement"], "argocd-metrics");
    for (label, value) in monitor["spec"]["selector"]["matchLabels"].as_object().unwrap() {
        assert_eq!(&service["metadata"]["labels"][label], value);
    }
}

#[test]
fn the_ingress_can_let_every_route_of_the_dashboard_through_and_still_no_metrics() {
    let ingress = rendered("Ingress", &json!({"ingress": {"enabled": true, "dashboard": true}}));
    let passes = |route: &str| {
        ingress["spec"]["rules"][0]["http"]["paths"].as_array().unwrap().iter().any(|it| {
            let path = it["path"].as_str().unwrap();
            route == path || (it["pathType"] != "Exact" && Path::new(route).starts_with(path))
        })
    };
    assert!(skiff::server::dashboard::routes().iter().all(|(_, route)| passes(route)) && !passes("/metrics"));
    assert!(skiff_paths().all(|path| passes(&path)));
}

/// A path of each kind that Argo CD's clients ask for.
fn skiff_paths() -> impl Iterator<Item = String> {
    let services =
        ["application.ApplicationService/Get", "session.SessionService/Create", "cluster.SettingsService/Get"];
    ["api/v1/applications", "auth/callback", "applications/argocd/web"]
        .into_iter()
        .chain(services)
        .map(|it| format!("/{it}"))
}

#[test]
fn argo_cds_address_leads_to_skiff_and_the_route_not_to_its_metrics() {
    assert!(!printed(helm_offline(TEMPLATE, &Value::Null)).contains("name: argocd-server"));
    let values =
        json!({"argocdServer": {"enabled": true}, "httpRoute": {"enabled": true, "parentRefs": [{"name": "home"}]}});
    let [service, deployment, route] = ["Service", "Deployment", "HTTPRoute"].map(|kind| rendered(kind, &values));
    assert_eq!(
        [&service["metadata"]["name"], &service["metadata"]["labels"]["app.kubernetes.io/name"]],
        ["argocd-server"; 2]
    );
    assert_eq!(service["spec"]["selector"], deployment["spec"]["selector"]["matchLabels"]);
    let port = |name: &str, port: u16| json!({"name": name, "port": port, "targetPort": "http"});
    assert_eq!(service["spec"]["ports"], json!([port("http", 80), port("https", 443)]));

    let passes = |path: &str| {
        let matches =
            route["spec"]["rules"].as_array().unwrap().iter().flat_map(|it| it["matches"].as_array().unwrap());
        matches.map(|it| &it["path"]).any(|it| {
            it["value"] == path
                || (it["type"] == "PathPrefix" && Path::new(path).starts_with(it["value"].as_str().unwrap()))
        })
    };
    assert!(skiff::server::dashboard::routes().iter().all(|(_, path)| passes(path)));
    assert!(skiff_paths().all(|path| passes(&path)) && !passes("/metrics"));
}

#[test]
fn the_alerts_and_the_dashboards_queries_satisfy_promtool() {
    let values = json!({"prometheusRule": {"enabled": true}, "grafanaDashboard": {"enabled": true}});
    let documents = yaml::documents(&printed(helm_offline(TEMPLATE, &values))).unwrap();
    let board = documents.iter().find_map(|it| it.value["data"]["skiff.json"].as_str()).unwrap();
    let board: Value = serde_json::from_str(board).unwrap();
    let query = |panel: &Value| panel["targets"][0]["expr"].as_str().unwrap().replace("$__rate_interval", "5m");
    let panels = board["panels"].as_array().unwrap().iter();
    let queries = Vec::from_iter(panels.map(|it| json!({"record": format!("panel:{}", it["id"]), "expr": query(it)})));
    let mut rules = rendered("PrometheusRule", &values)["spec"].clone();
    rules["groups"].as_array_mut().unwrap().push(json!({"name": "dashboard", "rules": queries}));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, rules.to_string()).unwrap();

    let promtool = |verb: &str, path: &Path| Command::new(program("promtool")).args([verb, "rules"]).arg(path).output();
    printed(promtool("check", file.path()).unwrap());
    printed(promtool("test", &Path::new(ROOT).join("tests/cluster/fixtures/alerts-test.yaml")).unwrap());
}

#[test]
fn an_off_that_yaml_read_as_false_turns_the_dashboard_off() {
    let off = json!({"name": "SKIFF_DASHBOARD", "value": "off"});
    assert!(variables(&json!({"dashboard": {"mode": false}})).contains(&off));
    assert!(variables(&json!({"api": {"mode": false}})).contains(&json!({"name": "SKIFF_API", "value": "off"})));
    assert!(variables(&Value::Null).iter().all(|it| it["name"] != "SKIFF_API"));
}

#[test]
fn all_options_install_under_restricted_pod_security_and_an_uninstall_keeps_the_apps() {
    let plane = cluster_without_crds();
    let helm = |arguments: &str, values: &Value| printed(run_helm(&plane.kubeconfig(), arguments, values));
    let get = |kind: &str, name: &str| plane.api.get(kind, "argocd", name).unwrap_or_default();
    plane.api.apply("", &namespace("argocd").label("pod-security.kubernetes.io/enforce", "restricted"));

    assert_says(&helm(INSTALL, &everything()), &["kubectl -n argocd exec deploy/skiff -- skiff doctor"]);
    assert_eq!(get("Deployment", "skiff")["status"]["readyReplicas"], 2);
    let settings = json!({"resource.customizations.health.Service": SCRIPT, "helm.enable": "false"});
    assert_eq!(get("ConfigMap", "skiff-cm")["data"], settings);
    assert_eq!(get("Secret", "skiff-repository-home")["data"]["githubAppID"], "MTIzNDU2Nw==");
    for kind in ["repository", "repo-creds"] {
        let secret = get("Secret", &format!("skiff-{kind}-home"));
        assert_eq!(secret["metadata"]["labels"]["argocd.argoproj.io/secret-type"], kind);
    }

    // The first install could create the app only as a hook. An upgrade adopts it, and a rollback leaves it.
    let created = get("Application", "root")["metadata"]["uid"].clone();
    helm("upgrade skiff charts/skiff", &everything());
    helm("rollback skiff 1", &Value::Null);
    assert!(created.is_string() && get("Application", "root")["metadata"]["uid"] == created);

    let kept = || {
        let objects = [("Application", "root"), ("AppProject", "platform"), ("ConfigMap", "skiff-cm")];
        let all = objects.into_iter().chain(CRD_NAMES.map(|name| (CRD, name)));
        all.map(|(kind, name)| get(kind, name)["metadata"].clone()).collect::<Vec<_>>()
    };
    let before = kept();
    assert!(!before.contains(&Value::Null));
    helm("uninstall skiff", &Value::Null);
    eventually("the Deployment is gone", || get("Deployment", "skiff").is_null());
    assert_eq!(kept(), before);

    // A new release takes over what was kept, and an app that leaves the values stays too.
    helm(INSTALL, &everything());
    helm("upgrade skiff charts/skiff --reset-values", &Value::Null);
    let app = get("Application", "root");
    assert_eq!(app["spec"], app_spec());
    assert!(app["metadata"]["deletionTimestamp"].is_null());
}

#[test]
fn an_install_over_argo_cd_loses_nothing() {
    let plane = own_cluster();
    let (argo, crd) = (plane.api.as_manager("argo-installer"), CRD_NAMES[0]);
    let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/novelty";
    argo.patch(CRD, "", crd, json!([{"op": "add", "path": path, "value": {"type": "string"}}]));
    argo.apply("", &namespace("argocd"));
    argo.apply("argocd", &config_map("argocd-cm").data("timeout.reconciliation", "180s"));
    argo.apply("argocd", &object("argoproj.io/v1alpha1", "Application", "old").spec(app_spec()));
    eventually("the extra field is stored", || {
        argo.patch("Application", "argocd", "old", json!({"spec": {"novelty": "yes"}}))["spec"]["novelty"] == "yes"
    });
    let stored = || {
        let get = |kind: &str, name: &str| argo.get(kind, "argocd", name).unwrap();
        [get(CRD, crd)["spec"].clone(), get("ConfigMap", "argocd-cm"), get("Application", "old")]
    };
    let before = stored();

    let helm = |arguments: &str, values: &Value| run_helm(&plane.kubeconfig(), arguments, values);
    let values = json!({"config": {"timeout.reconciliation": "60s"}, "applications": {"root": {"spec": app_spec()}}});
    printed(helm(INSTALL, &values));
    assert!(argo.get("Application", "argocd", "root").is_some());
    printed(helm("uninstall skiff", &Value::Null));
    let rendered = printed(helm("template skiff charts/skiff --dry-run=server --is-upgrade", &Value::Null));
    assert!(rendered.contains("kind: Deployment") && !rendered.contains("CustomResourceDefinition"));
    // As Helm 3 does it.
    printed(helm(&format!("{INSTALL} --server-side=false"), &values));

    let is_unchanged = stored() == before;
    assert!(is_unchanged, "the CRD, argocd-cm or the Application was changed");
}

#[test]
fn the_plain_manifests_apply_to_an_empty_cluster_and_equal_the_kustomization() {
    let plane = cluster_without_crds();
    for path in PLAIN_MANIFESTS {
        plane.kubectl(&["apply", "--filename", &format!("{ROOT}/{path}")], "");
    }
    eventually("the pod is ready", || {
        plane.api.get("Deployment", "argocd", "skiff").unwrap()["status"]["readyReplicas"] == 1
    });
    assert!(CRD_NAMES.iter().all(|name| plane.api.get(CRD, "", name).is_some()));
    let account = "--as=system:serviceaccount:argocd:skiff";
    assert_eq!(plane.kubectl(&["auth", "can-i", "*", "*", "--all-namespaces", account], ""), "yes");

    let built =
        printed(Command::new(program("kustomize")).args(["build", "deploy"]).current_dir(ROOT).output().unwrap());
    let plain = fs::read_to_string(format!("{ROOT}/deploy/install.yaml")).unwrap();
    let [built, plain] = [built, plain].map(|text| {
        let mut objects: Vec<_> = yaml::documents(&text).unwrap().into_iter().map(|it| it.value).collect();
        objects.sort_by_key(|it| format!("{} {}", it["kind"], it["metadata"]["name"]));
        objects
    });
    let are_equal = built == plain;
    assert!(are_equal, "the kustomization changes the manifests");
}

#[test]
fn deleting_the_plain_manifests_keeps_the_apps() {
    let plane = cluster_without_crds();
    for path in PLAIN_MANIFESTS {
        plane.kubectl(&["apply", "--filename", &format!("{ROOT}/{path}")], "");
    }
    plane.kubectl(&["wait", "--for=condition=Established", CRD, "--all"], "");
    let app = object("argoproj.io/v1alpha1", "Application", "web").spec(app_spec());
    plane.kubectl(&["apply", "--namespace", "argocd", "--filename", "-"], &app.to_string());

    plane.kubectl(&["delete", "--filename", &format!("{ROOT}/deploy/install.yaml")], "");
    assert!(plane.api.get("Deployment", "argocd", "skiff").is_none());
    let crds = CRD_NAMES.map(|name| format!("{CRD}/{name}"));
    for kept in crds.iter().map(String::as_str).chain(["namespace/argocd", "applications.argoproj.io/web"]) {
        let deleted_at = "--output=jsonpath={.metadata.deletionTimestamp}";
        assert_eq!(plane.kubectl(&["get", "--namespace", "argocd", kept, deleted_at], ""), "", "{kept}");
    }
}
