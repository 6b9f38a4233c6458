//! The subcommands, where they need no cluster.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, hook, object, service, to_yaml};
use skiff_harness::{IN_CLUSTER, Repo};
use tempfile::TempDir;

use crate::support::{SKIFF, assert_says};

/// A folder to run Skiff in. It is also the home folder, so no kubeconfig of the user's is in reach.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, manifests: &[Value]) {
        let file = self.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, to_yaml(manifests)).unwrap();
    }

    fn skiff(&self, arguments: &str) -> Command {
        let mut skiff = Command::new(SKIFF);
        skiff.args(arguments.split(' ')).current_dir(self.path()).env_clear().env("HOME", self.path());
        skiff
    }
}

#[track_caller]
fn printed(skiff: &mut Command) -> String {
    let Output { status, stdout, stderr } = skiff.output().unwrap();
    assert!(status.success(), "{status}: {}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// What a run that must fail, and must leave nothing for a pipe to act on, says of it.
#[track_caller]
fn complaint(skiff: &mut Command) -> String {
    let Output { status, stdout, stderr } = skiff.output().unwrap();
    assert_eq!(status.code(), Some(1));
    assert_eq!(String::from_utf8_lossy(&stdout), "");
    String::from_utf8(stderr).unwrap()
}

/// The files of a folder, one after another in the order of their names. A missing folder has none.
fn concatenated(folder: &Path) -> String {
    let mut files: Vec<_> = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files.iter().map(|file| fs::read_to_string(file).unwrap()).collect()
}

fn application(url: &str, path: &str) -> Value {
    object("argoproj.io/v1alpha1", "Application", "web").spec(json!({
        "project": "default",
        "source": {"repoURL": url, "path": path, "targetRevision": "main"},
        "destination": {"server": IN_CLUSTER, "namespace": "web"},
    }))
}

fn names(yaml: &str) -> Vec<&str> {
    yaml.lines().filter_map(|line| line.strip_prefix("  name: ")).collect()
}

#[test]
fn crds_prints_what_is_in_the_crds_folder_and_can_write_it() {
    let desk = Desk::new();
    let crds = printed(&mut desk.skiff("crds"));
    assert_says(&crds, &["name: applications.argoproj.io", "name: appprojects.argoproj.io"]);
    let is_current = crds == concatenated(&Path::new(env!("CARGO_MANIFEST_DIR")).join("crds"));
    assert!(is_current, "crds/ is out of date; run `dev/generate`");

    assert_eq!(printed(&mut desk.skiff("crds --output-dir .")), "");
    assert_eq!(concatenated(desk.path()), crds);
}

#[test]
fn render_prints_the_committed_manifests_with_their_hooks() {
    let (desk, repo) = (Desk::new(), Repo::init().unwrap());
    repo.write_manifests("app/all.yaml", &[config_map("settings"), hook("migrate", "PreSync")]).commit();
    repo.write_manifests("app/draft.yaml", &[config_map("uncommitted")]);
    desk.write("app.yaml", &[application(&repo.url(), "app")]);

    let manifests = printed(&mut desk.skiff("render -f app.yaml"));
    assert_eq!(names(&manifests), ["settings", "migrate"]);
    let input = fs::File::open(desk.path().join("app.yaml")).unwrap();
    assert_eq!(printed(desk.skiff("render -f -").stdin(input)), manifests);
}

#[test]
fn render_reads_a_plain_folder_in_place_of_the_repository_and_warns_apart() {
    let desk = Desk::new();
    desk.write("work/app/all.yaml", &[config_map("settings").sync_options("Prun=false")]);
    desk.write("app.yaml", &[application(&format!("file://{}/absent", desk.path().display()), "app")]);
    assert_says(&complaint(&mut desk.skiff("render -f app.yaml")), &["rendering web", "/absent"]);

    let mut render = desk.skiff("render -f app.yaml --repo work");
    let manifests = printed(&mut render);
    assert_eq!(names(&manifests), ["settings"]);
    assert!(!manifests.contains("warning"), "{manifests}");
    assert_says(&String::from_utf8_lossy(&render.output().unwrap().stderr), &["warning: ", "did you mean Prune?"]);
}

#[test]
fn render_prints_nothing_if_any_app_fails() {
    let (desk, repo) = (Desk::new(), Repo::init().unwrap());
    repo.write_manifests("app/all.yaml", &[config_map("settings")]).commit();
    desk.write("apps.yaml", &[application(&repo.url(), "app"), application(&repo.url(), "apq")]);
    desk.write("other.yaml", &[config_map("settings")]);

    for (arguments, reason) in [
        ("render -f apps.yaml", "apq: app path does not exist; did you mean app?"),
        ("render -f other.yaml", "other.yaml holds no Application"),
        ("render -f absent.yaml", "reading absent.yaml"),
    ] {
        assert_says(&complaint(&mut desk.skiff(arguments)), &[reason]);
    }
}

#[test]
fn health_gives_the_built_in_verdict_as_text_or_json() {
    let desk = Desk::new();
    desk.write("paused.yaml", &[object("apps/v1", "Deployment", "web").spec(json!({"paused": true}))]);
    desk.write("plain.yaml", &[config_map("settings")]);
    let as_json = |arguments: &str| serde_json::from_str::<Value>(&printed(&mut desk.skiff(arguments))).unwrap();

    assert_eq!(printed(&mut desk.skiff("health -f paused.yaml")), "Suspended: Deployment is paused\n");
    let suspended = json!({"status": "Suspended", "message": "Deployment is paused"});
    assert_eq!(as_json("health -f paused.yaml -o json"), suspended);
    assert_eq!(printed(&mut desk.skiff("health -f plain.yaml")), "ConfigMap has no health check\n");
    assert_eq!(as_json("health -f plain.yaml -o json"), json!({"status": null, "message": ""}));
}

#[test]
fn health_runs_the_script_in_the_settings_and_fails_with_it() {
    let desk = Desk::new();
    let settings = |script: &str| [config_map("argocd-cm").data("resource.customizations.health.Service", script)];
    desk.write("web.yaml", &[service("web")]);
    desk.write("cm.yaml", &settings(r#"return { status = "Degraded", message = "port " .. obj.spec.ports[1].port }"#));
    assert_eq!(printed(&mut desk.skiff("health -f web.yaml --settings cm.yaml")), "Degraded: port 80\n");
    let verdict = printed(&mut desk.skiff("health -f web.yaml --settings cm.yaml -o json"));
    assert_eq!(serde_json::from_str::<Value>(&verdict).unwrap(), json!({"status": "Degraded", "message": "port 80"}));

    desk.write("cm.yaml", &settings("return obj.status.ready"));
    let message = complaint(&mut desk.skiff("health -f web.yaml --settings cm.yaml"));
    assert_says(&message, &["checking Service web", "health.lua:1"]);
}

#[test]
fn run_without_a_kubeconfig_says_where_it_looked_and_fails() {
    let desk = Desk::new();
    let mut run = desk.skiff("run --listen 127.0.0.1:0");
    let usual = desk.path().join(".kube/config");
    let places = [usual.to_str().unwrap(), "KUBECONFIG is not set", "no in-cluster identity"];
    assert_says(&complaint(&mut run), &places);

    let stated = desk.path().join("absent.yaml");
    assert_says(&complaint(run.env("KUBECONFIG", &stated)), &[stated.to_str().unwrap(), "from KUBECONFIG"]);
}
