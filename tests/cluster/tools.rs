//! Apps that Helm and Kustomize render.

use std::fs;
use std::path::Path;

use serde_json::json;
use skiff_harness::{Repo, Scenario};

use crate::support::{assert_says, assert_stays_synced, live_version, scenario, settings};

const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";

/// Writes a chart whose ConfigMap `settings` has this expression as its version.
fn write_chart(s: &Scenario, version: &str) {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  version: {{ X | quote }}\n";
    s.repo.write("app/Chart.yaml", CHART).write("app/templates/settings.yaml", template.replace('X', version));
}

fn copy_folder(from: &Path, repo: &Repo, to: &str) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = format!("{to}/{}", entry.file_name().to_str().unwrap());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), repo, &target);
        } else {
            repo.write(&target, fs::read(entry.path()).unwrap());
        }
    }
}

#[test]
fn a_chart_sees_the_clusters_version_and_a_broken_commit_prunes_nothing() {
    let s = scenario();
    write_chart(&s, ".Capabilities.KubeVersion.Version");
    let revision = s.repo.commit();
    s.create_automated(json!({}));
    s.wait_deployed(&revision);
    assert_eq!(s.status()["sourceType"], "Helm");
    let version: serde_json::Value =
        serde_json::from_str(&s.controller.plane.kubectl(&["get", "--raw", "/version"], "")).unwrap();
    assert_eq!(live_version(&s).as_str(), version["gitVersion"].as_str().unwrap().split(['-', '+']).next());

    s.repo.write("app/templates/settings.yaml", "{{ fail \"out of order\" }}\n").commit();
    s.settle();
    assert_says(&s.wait_condition("ComparisonError"), &["settings.yaml", "out of order"]);
    assert_eq!(s.status()["sync"]["status"], "Unknown");
    assert!(s.exists("ConfigMap", "settings"));
    assert_eq!(s.deleted(), [""; 0]);
}

#[test]
fn a_kustomization_follows_its_base_and_takes_the_apps_overrides() {
    let s = scenario();
    s.repo.write("app/kustomization.yaml", "resources: [../base]\n");
    s.repo.write("base/kustomization.yaml", "resources: [all.yaml]\n");
    let first = s.repo.write_manifests("base/all.yaml", &[settings("1")]).commit();
    s.create_automated(json!({"source": {"kustomize": {"namePrefix": "my-"}}}));
    s.wait_deployed(&first);
    assert_eq!(s.status()["sourceType"], "Kustomize");

    let second = s.repo.write_manifests("base/all.yaml", &[settings("2")]).commit();
    s.refresh();
    s.wait_deployed(&second);
    assert_eq!(s.get("ConfigMap", "my-settings")["data"]["version"], "2");
}

#[test]
fn a_chart_follows_values_in_another_repository() {
    let s = scenario();
    write_chart(&s, ".Values.version");
    s.repo.commit();
    let values = Repo::init().unwrap();
    values.write("live.yaml", "version: one\n").commit();
    s.create_automated(json!({"source": null, "sources": [
        {"repoURL": s.repo.url(), "path": "app", "targetRevision": "main", "helm": {"valueFiles": ["$values/live.yaml"]}},
        {"repoURL": values.url(), "ref": "values", "targetRevision": "main"},
    ]}));
    assert_eq!(s.wait_object("ConfigMap", "settings")["data"]["version"], "one");

    values.write("live.yaml", "version: two\n").commit();
    s.refresh();
    s.eventually("the new value is deployed", || live_version(&s) == "two");
}

#[test]
fn skiffs_own_chart_syncs_without_a_warning_and_upgrades_on_a_commit() {
    let s = scenario();
    copy_folder(&Path::new(env!("CARGO_MANIFEST_DIR")).join("charts/skiff"), &s.repo, "app");
    let commit = |tag: &str| {
        let values = json!({"fullnameOverride": s.name, "image": {"tag": tag}});
        s.repo.write("app/mine.yaml", values.to_string()).commit()
    };
    let assert_runs = |revision: &str, image: &str| {
        s.wait_synced(revision);
        s.wait_idle();
        assert_stays_synced(&s);
        assert!(s.status()["conditions"].as_array().is_none_or(Vec::is_empty), "{}", s.status());
        assert_eq!(s.get("Deployment", &s.name)["spec"]["template"]["spec"]["containers"][0]["image"], image);
    };
    let first = commit("one");
    s.create_automated(json!({"source": {"helm": {"valueFiles": ["mine.yaml"]}}}));
    assert_runs(&first, "skiff:one");

    let second = commit("two");
    s.refresh();
    assert_runs(&second, "skiff:two");
}
