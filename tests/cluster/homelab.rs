//! `examples/homelab`, booted from its root app.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use skiff_harness::manifests::deployment;
use skiff_harness::{ChartRepository, ControlPlane, Controller, GitAccess, GitServer, IN_CLUSTER, Repo, Scenario};

use crate::support::SKIFF;

const GIT_URL: &str = "https://git.example.com/homelab.git";
const CHARTS_URL: &str = "https://stefanprodan.github.io/podinfo";
const CHART_VERSION: &str = "6.7.1";

/// A cluster to itself, since the example names the namespaces, Skiff's own among them.
fn in_namespace_argocd() -> Scenario {
    Scenario::new(Controller::start(ControlPlane::start(SKIFF).unwrap(), "argocd", &[]).unwrap())
}

/// Serves a stand-in for the chart `podinfo`, whose Deployment shows the value `ui.message`.
fn serve_chart() -> ChartRepository {
    let mut template = deployment("podinfo");
    template["metadata"]["annotations"] = json!({"message": "{{ .Values.ui.message }}"});
    let chart = Repo::init().unwrap();
    chart.write("podinfo/Chart.yaml", "apiVersion: v2\nname: podinfo\nversion: 0.0.0\n");
    chart.write("podinfo/values.yaml", "ui: {message: The default}\n");
    chart.write("podinfo/templates/deployment.yaml", template.to_string());
    let charts = ChartRepository::start().unwrap();
    charts.publish(&chart.path().join("podinfo"), CHART_VERSION);
    charts
}

/// Copies a folder of the example to the same place in `repo`, with the URLs of the test's own servers.
fn copy_example(folder: &Path, repo: &Repo, git_url: &str, charts_url: &str) {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/homelab");
    for entry in fs::read_dir(example.join(folder)).unwrap().map(Result::unwrap) {
        let path = folder.join(entry.file_name());
        if entry.path().is_dir() {
            copy_example(&path, repo, git_url, charts_url);
        } else {
            let text = fs::read_to_string(entry.path()).unwrap();
            let text = text.replace(GIT_URL, git_url).replace(CHARTS_URL, charts_url);
            assert!(!text.replace(IN_CLUSTER, "").contains("https://"), "{} names a real host", path.display());
            repo.write(path.to_str().unwrap(), text);
        }
    }
}

/// The names of the apps that are Synced and Healthy, after a sync that succeeded.
fn deployed_apps(s: &Scenario) -> Vec<Value> {
    let is_deployed = |app: &Value| {
        let status = &app["status"];
        status["sync"]["status"] == "Synced"
            && status["health"]["status"] == "Healthy"
            && status["operationState"]["phase"] == "Succeeded"
    };
    s.api
        .list("Application", "argocd")
        .into_iter()
        .filter(is_deployed)
        .map(|it| it["metadata"]["name"].clone())
        .collect()
}

#[test]
fn the_root_app_alone_brings_up_the_home_lab() {
    let s = in_namespace_argocd();
    let (git, charts) = (GitServer::start(&s.repo, GitAccess::default()), serve_chart());
    copy_example(Path::new(""), &s.repo, &git.url(), &charts.url());
    s.repo.commit();

    let root = fs::read_to_string(s.repo.path().join("root.yaml")).unwrap();
    s.controller.plane.kubectl(&["apply", "-f", "-"], &root);
    s.eventually("all apps are Synced and Healthy", || deployed_apps(&s) == ["homepage", "podinfo", "root", "whoami"]);
    let apps = s.api.list("Application", "argocd");
    assert_eq!(apps.len(), 4);
    for app in &apps {
        assert!(app["status"]["conditions"].as_array().is_none_or(Vec::is_empty), "{app}");
    }

    let live = |name: &str| s.api.get("Deployment", name, name).unwrap();
    assert_eq!(live("homepage")["status"]["readyReplicas"], 1);
    assert_eq!(live("podinfo")["metadata"]["annotations"]["message"], "Hello from the home lab");
    let whoami = live("whoami");
    assert_eq!(whoami["spec"]["replicas"], 2);
    assert_eq!(whoami["spec"]["template"]["spec"]["containers"][0]["image"], "traefik/whoami:v1.10.3");
}
