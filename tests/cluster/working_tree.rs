//! `diff` and `plan` of a working tree: parents, sets, files, and the apps that it leaves alone.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, deployment, object, pvc};
use skiff_harness::{ChartRepository, Repo, Scenario, program};

use crate::support::{SKIFF, alone, assert_says, settings};

const API: &str = "argoproj.io/v1alpha1";

/// Runs in the scenario's repository, with no program on the PATH.
#[track_caller]
fn skiff(s: &Scenario, arguments: &str, code: i32) -> String {
    skiff_with(s, Path::new("/none"), arguments, code)
}

#[track_caller]
fn skiff_with(s: &Scenario, programs: &Path, arguments: &str, code: i32) -> String {
    let mut command = Command::new(SKIFF);
    command.args(arguments.split(' ')).args(["-n", &s.controller.namespace]).current_dir(s.repo.path());
    let output =
        command.env_clear().env("PATH", programs).env("KUBECONFIG", s.controller.plane.kubeconfig()).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert_eq!(output.status.code(), Some(code), "{arguments}\n{stdout}{stderr}");
    stdout
}

#[track_caller]
fn plan(s: &Scenario, arguments: &str, code: i32) -> Value {
    serde_json::from_str(&skiff(s, &format!("plan {arguments} -o json"), code)).unwrap()
}

fn changes(plans: &Value) -> Vec<String> {
    let line = |it: &Value| format!("{} {}", it["name"].as_str().unwrap(), it["change"].as_str().unwrap());
    let mut lines: Vec<String> = plans.as_array().unwrap().iter().map(line).collect();
    lines.sort();
    lines
}

fn find<'a>(plans: &'a Value, name: &str) -> &'a Value {
    plans.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

fn spec(s: &Scenario, path: &str) -> Value {
    let source = json!({"source": {"path": path}, "syncPolicy": {"automated": {"prune": true}}});
    s.application()["spec"].clone().merge(source)
}

fn child(s: &Scenario, name: &str, path: &str) -> Value {
    let metadata =
        json!({"namespace": s.controller.namespace, "finalizers": ["resources-finalizer.argocd.argoproj.io"]});
    object(API, "Application", name).spec(spec(s, path)).merge(json!({"metadata": metadata}))
}

#[track_caller]
fn wait_apps(s: &Scenario, count: usize) {
    s.eventually("all apps are synced", || {
        let list =
            s.controller.plane.kubectl(&["get", "applications", "-n", &s.controller.namespace, "-o", "json"], "");
        let list: Value = serde_json::from_str(&list).unwrap();
        list["items"].as_array().unwrap().iter().filter(|it| it["status"]["sync"]["status"] == "Synced").count()
            == count
    });
}

#[test]
fn a_plan_follows_a_parent_to_its_new_changed_and_removed_children() {
    let s = alone();
    s.repo.write_manifests("v1/all.yaml", &[settings("1"), config_map("moving")]);
    s.repo.write_manifests("v2/all.yaml", &[settings("2")]).write_manifests("old/all.yaml", &[pvc("data")]);
    // The command has no Helm, so it would fail if it rendered this one.
    s.repo.write("chart/Chart.yaml", "apiVersion: v2\nname: idle\nversion: 1.0.0\n");
    s.repo.write_manifests("chart/templates/all.yaml", &[config_map("idle")]);
    s.commit(&[child(&s, "webmail", "v1"), child(&s, "old", "old"), child(&s, "idle", "chart")]);
    s.create_automated(json!({}));
    wait_apps(&s, 4);
    assert_says(&skiff(&s, "diff --repo .", 0), &["changes no app"]);

    s.repo.write_manifests(
        "app/all.yaml",
        &[child(&s, "webmail", "v2"), child(&s, "heir", "heir"), child(&s, "idle", "chart")],
    );
    s.repo.write_manifests("heir/all.yaml", &[config_map("moving"), deployment("bad").spec(json!({"replicas": -1}))]);
    let plans = plan(&s, "--repo .", 1);
    let mut wanted =
        vec![format!("{} Changed", s.name), "heir New".into(), "old Removed".into(), "webmail Changed".into()];
    wanted.sort();
    assert_eq!(changes(&plans), wanted);
    assert_eq!(find(&plans, "old")["deletions"][0]["name"], "data");
    assert_eq!(find(&plans, "heir")["refusals"][0]["object"]["name"], "bad");
    let webmail = find(&plans, "webmail");
    assert!(webmail["moves"][0]["to"] == "heir" && webmail["deletions"] == json!([]), "{webmail}");

    assert_eq!(plan(&s, "webmail --repo .", 1)["diffs"][0]["fields"][0]["desired"], "2");
    assert_eq!(
        changes(&plan(&s, &format!("{} --repo .", s.name), 1)["apps"]),
        ["heir New", "old Removed", "webmail Changed"]
    );
    assert_eq!(changes(&plan(&s, "webmail old", 0)), ["old Unchanged", "webmail Unchanged"]);
    assert_says(&skiff(&s, "diff --repo . -o markdown", 1), &["data would be lost", "**Refused**", "<details>"]);

    s.repo.write("v2/all.yaml", "kind: [");
    let plans = plan(&s, "--repo .", 2);
    assert!(find(&plans, "webmail")["change"] == "Failed" && find(&plans, "old")["change"] == "Removed", "{plans}");
    assert!(s.exists("PersistentVolumeClaim", "data") && !s.exists("Deployment", "bad"));
}

#[test]
fn a_plan_sees_a_childs_new_chart_version_and_downloads_no_untouched_chart() {
    let (s, chart) = (alone(), Repo::init().unwrap());
    let template =
        config_map("{{ .Release.Name }}").data("version", "{{ .Chart.Version }}").data("size", "{{ .Values.size }}");
    chart.write("site/Chart.yaml", "apiVersion: v2\nname: site\nversion: 0.0.0\n");
    chart.write("site/templates/all.yaml", template.to_string());
    let [bumped, idle] = [(); 2].map(|()| ChartRepository::start().unwrap());
    for (charts, version) in [(&bumped, "1.0.0"), (&bumped, "2.0.0"), (&idle, "1.0.0")] {
        charts.publish(&chart.path().join("site"), version);
    }
    let chart_app = |name: &str, charts: &ChartRepository, version: &str| {
        let helm = json!({"valueFiles": [format!("$values/values/{name}.yaml")]});
        let release = json!({"repoURL": charts.url(), "chart": "site", "targetRevision": version, "helm": helm});
        let values = json!({"repoURL": s.repo.url(), "targetRevision": "main", "ref": "values"});
        child(&s, name, "").spec(json!({"source": null, "sources": [release, values]}))
    };
    let children = |version: &str| [chart_app("board", &bumped, version), chart_app("wishlist", &idle, "1.0.0")];
    s.repo.write("values/board.yaml", "size: small\n").write("values/wishlist.yaml", "size: small\n");
    s.commit(&children("1.0.0"));
    s.create_automated(json!({}));
    wait_apps(&s, 3);
    let plan_with_helm = || -> Value {
        serde_json::from_str(&skiff_with(&s, program("helm").parent().unwrap(), "plan --repo . -o json", 1)).unwrap()
    };

    // The command starts with an empty cache, so it cannot render a chart without downloading it.
    let sent = idle.sent_bytes();
    s.repo.write_manifests("app/all.yaml", &children("2.0.0"));
    let plans = plan_with_helm();
    let mut wanted = vec![format!("{} Changed", s.name), "board Changed".into()];
    wanted.sort();
    assert_eq!(changes(&plans), wanted);
    assert_eq!(find(&plans, "board")["diffs"][0]["fields"][0]["desired"], "2.0.0");
    assert_eq!(idle.sent_bytes(), sent);

    s.repo.write("values/wishlist.yaml", "size: large\n");
    assert_eq!(find(&plan_with_helm(), "wishlist")["diffs"][0]["fields"][0]["desired"], "large");
    assert!(idle.sent_bytes() > sent);
}

#[test]
fn sets_and_files_count_and_another_repository_is_left_alone() {
    let (s, other) = (alone(), Repo::init().unwrap());
    other.write_manifests("app/all.yaml", &[config_map("elsewhere")]).commit();
    let generator = json!({"git": {"repoURL": s.repo.url(), "revision": "main", "directories": [{"path": "each/*"}]}});
    let template = json!({"metadata": {"name": "{{path.basename}}"}, "spec": spec(&s, "{{path}}")});
    s.repo.write_manifests("each/one/all.yaml", &[config_map("one")]).write(".gitignore", "ignored.yaml\n");
    s.repo.write_manifests("example.yaml", &[child(&s, "example", "app")]);
    s.commit(&[settings("1")]);
    let sources =
        [s.repo.url(), other.url()].map(|url| json!({"repoURL": url, "path": "app", "targetRevision": "main"}));
    s.create_automated(json!({"source": null, "sources": sources}));
    s.declare(&object(API, "ApplicationSet", "each").spec(json!({"generators": [generator], "template": template})));
    wait_apps(&s, 2);
    skiff(&s, &format!("plan {} --repo .", s.name), 0);
    for arguments in [["diff", "each"], ["pause", "appset/each"]] {
        assert_says(&crate::support::printed(&crate::support::skiff(&s, &arguments)), &["each is an ApplicationSet"]);
    }

    s.repo.remove("each/one").write_manifests("each/two/all.yaml", &[config_map("two")]);
    s.repo
        .write_manifests("alone.yaml", &[child(&s, "alone", "alone")])
        .write_manifests("alone/a.yaml", &[config_map("a")]);
    s.repo.write_manifests("ignored.yaml", &[child(&s, "ignored", "alone")]);
    s.repo.write("draft.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: Application\nspec: {{");
    assert_eq!(changes(&plan(&s, "--repo .", 1)), ["alone New", "one Removed", "two New"]);
    // `each` is no clone, and the apps have two repositories.
    assert_eq!(skiff(&s, "plan --repo each", 2), "");
}

#[test]
fn what_a_sync_could_not_apply_is_refused_and_a_warning_alone_is_shown() {
    let s = alone();
    s.commit(&[deployment("web")]);
    s.create_automated(json!({}));
    wait_apps(&s, 1);
    let markdown = |manifests: &[Value], code| {
        s.repo.write_manifests("app/all.yaml", manifests);
        skiff(&s, "plan --repo . -o markdown", code)
    };
    assert_says(&markdown(&[deployment("web").spec(json!({"replcas": 2}))], 0), &["**Warnings**", "replcas"]);
    assert_says(&markdown(&[deployment("web").spec(json!({"replicas": "two"}))], 1), &["Check first", "**Refused**"]);
    let nameless = json!({"apiVersion": "v1", "kind": "ConfigMap", "metdata": {"name": "typo"}});
    assert_says(&markdown(&[deployment("web"), nameless], 1), &["**Refused**", "no metadata.name"]);
    let unreadable = child(&s, "odd", "app").spec(json!({"source": {"targetRevision": 9.9}}));
    assert_says(&markdown(&[deployment("web"), unreadable], 1), &["**Refused**", "targetRevision"]);
}
