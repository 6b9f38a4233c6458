//! `skiff doctor`, `skiff config`, and the advice on misspelt variables.

use std::fs;
use std::process::Command;
use std::time::SystemTime;

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, object, pod, repository_secret};
use skiff_harness::{Fault, GitAccess, GitServer, Repo, Scenario};
use tempfile::TempDir;

use crate::support::{SKIFF, alone, assert_hides, assert_says, on_own_cluster};

const PASSWORD: &str = "correct-horse";

/// A home folder, so that no kubeconfig or variable of the user's is in reach.
struct Home(TempDir);

/// How a command ended.
struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Home {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(kubeconfig: &Value) -> Self {
        let home = Self::empty();
        fs::create_dir(home.0.path().join(".kube")).unwrap();
        fs::write(home.0.path().join(".kube/config"), kubeconfig.to_string()).unwrap();
        home
    }

    /// Its context has this token, and the controller's namespace.
    fn with_token(s: &Scenario, token: &str) -> Self {
        let view = s.controller.plane.kubectl(&["config", "view", "--raw", "--output=json"], "");
        let mut kubeconfig: Value = serde_json::from_str(&view).unwrap();
        kubeconfig["users"][0]["user"]["token"] = token.into();
        kubeconfig["contexts"][0]["context"]["namespace"] = s.controller.namespace.as_str().into();
        Self::with(&kubeconfig)
    }

    /// As a ServiceAccount of the controller's namespace. The one named `controller` has all rights.
    fn of(s: &Scenario, account: &str) -> Self {
        let token = s.controller.plane.kubectl(&["create", "token", account, "-n", &s.controller.namespace], "");
        Self::with_token(s, token.trim())
    }

    fn run(&self, arguments: &str, variables: &[(&str, &str)]) -> Ran {
        let mut skiff = Command::new(SKIFF);
        skiff.args(arguments.split(' ')).env_clear().env("HOME", self.0.path()).env("PATH", self.0.path());
        let output = skiff.envs(variables.iter().copied()).output().unwrap();
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The checks, once it is clear that the exit code and the remedies go with them.
    #[track_caller]
    fn doctor(&self) -> Vec<Value> {
        let ran = self.run("doctor -o json", &[]);
        let checks = ran.json()["checks"].as_array().unwrap().clone();
        let failed: Vec<&Value> = checks.iter().filter(|check| check["status"] == "failed").collect();
        assert_eq!(ran.code, Some(i32::from(!failed.is_empty())), "{}", ran.stdout);
        assert!(failed.iter().all(|check| check["remedy"].is_string()), "{}", ran.stdout);
        assert_hides(&ran.stdout, PASSWORD);
        checks
    }
}

impl Ran {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {}{}", self.stdout, self.stderr))
    }

    /// The lines of standard output, without their padding.
    fn rows(&self) -> Vec<String> {
        self.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
    }
}

/// Fails unless one check has this name and status and says all of `parts`.
#[track_caller]
fn assert_found(checks: &[Value], name: &str, status: &str, parts: &[&str]) {
    let mut alike = checks.iter().filter(|check| check["name"] == name && check["status"] == status);
    let is_found = alike.any(|check| parts.iter().all(|part| check.to_string().contains(part)));
    assert!(is_found, "no {status} {name} check says {parts:?}: {:#}", json!(checks));
}

fn wait_for_leader(s: &Scenario) {
    s.eventually("the controller holds its Lease", || {
        let lease = s.api.get("coordination.k8s.io/v1/Lease", &s.controller.namespace, "skiff").unwrap_or_default();
        lease["spec"]["holderIdentity"].as_str().is_some_and(|holder| !holder.is_empty())
    });
}

#[test]
fn doctor_passes_a_working_installation_and_only_warns_of_missing_tools() {
    let s = alone();
    s.commit(&[config_map("settings")]);
    s.create(json!({}));
    wait_for_leader(&s);
    let home = Home::of(&s, "controller");

    let checks = home.doctor();
    for name in ["kubeconfig", "api-server", "crds", "permissions", "controller", "argo-cd", "settings"] {
        assert_found(&checks, name, "ok", &[]);
    }
    assert_found(&checks, "repositories", "ok", &[&s.repo.url(), &s.name]);
    assert_found(&checks, "tools", "warning", &["helm is not on PATH"]);

    let helm = skiff_harness::program("helm");
    let ran = home.run("doctor", &[("PATH", helm.parent().unwrap().to_str().unwrap())]);
    assert_eq!(ran.code, Some(0), "{}", ran.stdout);
    assert_says(&ran.rows(), &["ok tools helm v", "ok sandbox Landlock"]);

    let elsewhere = home.run("doctor", &[("SKIFF_NAMESPACE", &s.name)]);
    assert_says(&elsewhere.rows(), &["FAILED controller none has run", "fix: name Skiff's namespace"]);
}

#[test]
fn doctor_finds_a_stopped_controller_argo_cd_and_bad_settings_and_writes_nothing() {
    let s = alone();
    wait_for_leader(&s);
    s.controller.terminate();
    s.controller.configure(json!({"resource.exclusions": "oops", "timeout.reconciliation": "soon"}));
    let rival = pod("argo-0").image("hold").spec(json!({"serviceAccountName": "controller"}));
    s.declare(&rival.label("app.kubernetes.io/name", "argocd-application-controller"));
    let earlier = SystemTime::now();

    let checks = Home::of(&s, "controller").doctor();
    assert_found(&checks, "controller", "failed", &["gave up its Lease"]);
    assert_found(&checks, "argo-cd", "failed", &["argo-0", "--replicas=0"]);
    assert_found(&checks, "settings", "failed", &["resource.exclusions"]);
    assert_found(&checks, "settings", "warning", &["timeout.reconciliation"]);

    let requests = s.controller.requests_since(earlier);
    assert!(requests.iter().any(|request| request.resource == "secrets"), "{requests:?}");
    assert!(requests.iter().all(|it| !it.is_write() || it.resource == "selfsubjectaccessreviews"), "{requests:?}");
}

#[test]
fn doctor_fails_with_a_broken_policy_or_sign_on() {
    let s = alone();
    s.declare(&object("v1", "ConfigMap", "argocd-rbac-cm").data("policy.csv", "p, too, short"));
    s.controller.configure(json!({"oidc.config": format!("issuer: https://id.example\nclientSecret: {PASSWORD}")}));

    let checks = Home::of(&s, "controller").doctor();
    assert_found(&checks, "settings", "failed", &["argocd-rbac-cm", "line 1 of policy.csv"]);
    assert_found(&checks, "settings", "failed", &["clientID is missing"]);
}

#[test]
fn doctor_tries_each_repository_with_its_credentials() {
    let s = alone();
    let sha = s.commit(&[config_map("settings")]);
    let empty = Repo::init().unwrap();
    let [open, shut] = [(); 2].map(|()| GitServer::start(&s.repo, GitAccess { password: Some(PASSWORD), tls: false }));
    let login = |url: String, password: String| json!({"url": url, "username": GitServer::USER, "password": password});
    s.declare(&repository_secret("open", login(open.url(), PASSWORD.into())));
    s.declare(&repository_secret("shut", login(shut.url(), format!("{PASSWORD}-old"))));
    s.declare(&repository_secret("empty", json!({"url": empty.url()})));
    s.declare(&repository_secret("charts", json!({"url": open.url() + "/charts", "type": "helm"})));
    s.create(json!({"source": null, "sources": [
        {"repoURL": open.url(), "path": "app", "targetRevision": "mian"},
        {"repoURL": s.repo.url() + "/absent", "path": "app", "targetRevision": sha},
        {"repoURL": s.repo.url(), "ref": "values", "targetRevision": "main"},
    ]}));

    let checks = Home::of(&s, "controller").doctor();
    assert_found(&checks, "repositories", "ok", &[&open.url(), "Secret open"]);
    assert_found(&checks, "repositories", "ok", &["Secret empty"]);
    assert_found(&checks, "repositories", "ok", &[&s.repo.url(), &s.name]);
    assert_found(&checks, "repositories", "skipped", &["Secret charts"]);
    assert_found(&checks, "repositories", "failed", &[&shut.url(), "Secret shut"]);
    assert_found(&checks, "repositories", "failed", &["did you mean main?", &s.name]);
    assert_found(&checks, "repositories", "failed", &["/absent", "only in Skiff's pod"]);
}

#[test]
fn doctor_names_missing_rights_and_refused_credentials() {
    let s = alone();
    s.declare(&object("v1", "ServiceAccount", "nobody"));
    let checks = Home::of(&s, "nobody").doctor();
    assert_found(&checks, "permissions", "failed", &["get/list/watch secrets", "cluster-admin"]);
    assert_found(&checks, "permissions", "failed", &["the dashboard's password needs create/patch secrets"]);
    assert_found(&checks, "repositories", "skipped", &["the settings check failed"]);

    let checks = Home::with_token(&s, PASSWORD).doctor();
    assert_found(&checks, "api-server", "failed", &["expired"]);
}

#[test]
fn doctor_names_a_missing_field_and_a_missing_crd() {
    let s = on_own_cluster();
    s.controller.terminate();
    let path = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/syncWindows";
    let (plane, patch) = (&s.controller.plane, json!([{"op": "remove", "path": path}]).to_string());
    plane.kubectl(&["patch", "crd", "appprojects.argoproj.io", "--type=json", "--patch", &patch], "");
    plane.kubectl(&["delete", "crd", "applications.argoproj.io"], "");

    let checks = Home::of(&s, "controller").doctor();
    assert_found(&checks, "crds", "failed", &["appprojects.argoproj.io lacks", "syncWindows"]);
    assert_found(&checks, "crds", "failed", &["applications.argoproj.io is not installed", "skiff crds"]);
    assert_found(&checks, "repositories", "skipped", &["the crds check failed"]);
}

#[test]
fn doctor_skips_what_needs_a_cluster_if_there_is_none() {
    let checks = Home::empty().doctor();
    assert_found(&checks, "kubeconfig", "failed", &[".kube/config", "KUBECONFIG"]);
    assert_found(&checks, "repositories", "skipped", &["the kubeconfig check failed"]);
    assert_found(&checks, "tools", "warning", &["kustomize"]);

    let repo = Repo::init().unwrap();
    let server = GitServer::start(&repo, GitAccess::default());
    server.set_fault(Some(Fault::HangUp));
    let home = Home::with(&json!({
        "current-context": "down",
        "clusters": [{"name": "down", "cluster": {"server": server.url()}}],
        "users": [{"name": "down", "user": {}}],
        "contexts": [{"name": "down", "context": {"cluster": "down", "user": "down"}}],
    }));
    let checks = home.doctor();
    assert_found(&checks, "kubeconfig", "ok", &["namespace argocd"]);
    assert_found(&checks, "api-server", "failed", &[&server.url()]);
    assert_found(&checks, "version", "skipped", &["the api-server check failed"]);
}

#[test]
fn config_prints_each_key_with_its_origin_and_no_credential() {
    let s = alone();
    let oidc = format!("clientSecret: {PASSWORD}");
    s.controller.configure(json!({"timeout.reconciliation": "1m", "installationID": "red", "oidc.config": oidc}));
    s.declare(&config_map("skiff-cm").data("installationID", "blue").data("extension.config", &oidc));
    let url = format!("https://me:{PASSWORD}@git.example/home");
    s.declare(&repository_secret("home", json!({"url": url, "password": PASSWORD})));
    let home = Home::of(&s, "controller");

    let ran = home.run("config", &[]);
    assert_says(
        &ran.rows(),
        &[
            &format!("--namespace {} default", s.controller.namespace),
            "timeout.reconciliation 1m argocd-cm",
            "installationID blue skiff-cm",
            "application.resourceTrackingMethod annotation default",
            "oidc.config (not shown) argocd-cm",
            "extension.config (not shown) skiff-cm Skiff does not act on it",
            "home repository https://***@git.example/home",
        ],
    );
    let as_json = home.run("config -o json", &[]);
    let key = json!({"name": "installationID", "value": "blue", "origin": "skiff-cm", "state": "used"});
    assert!(as_json.json()["keys"].as_array().unwrap().contains(&key), "{}", as_json.stdout);
    assert_hides(&(ran.stdout + &as_json.stdout), PASSWORD);
}

#[test]
fn config_with_no_cluster_prints_the_flags_and_says_why_no_more() {
    let variables = [("SKIFF_LOG_LEVEL", "debug"), ("SKIFF_SYNC_TIMEOUT", "1m")];
    let ran = Home::empty().run("config --sync-timeout 5m", &variables);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    assert_says(
        &ran.rows(),
        &[
            "--sync-timeout 5m flag SKIFF_SYNC_TIMEOUT",
            "--log-level debug variable",
            "--prune-guard true default",
            "are not shown: no cluster to connect to",
        ],
    );
}

#[test]
fn a_misspelt_variable_stops_run_and_config_and_another_unknown_one_is_a_warning() {
    let home = Home::empty();
    let advice = ["SKIFF_PRUNE_GAURD is unknown; did you mean SKIFF_PRUNE_GUARD?"];
    for subcommand in ["run", "config"] {
        let ran = home.run(subcommand, &[("SKIFF_PRUNE_GAURD", "false")]);
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), ""));
        assert_says(&ran.stderr, &advice);
    }
    let ran = home.run("config", &[("SKIFF_COLOUR", PASSWORD), ("SKIFF_SERVICE_PORT", "80")]);
    assert_eq!((ran.code, ran.stderr.lines().count()), (Some(0), 1), "{}", ran.stderr);
    assert_says(&ran.stderr, &["warning: the variable SKIFF_COLOUR is unknown"]);
    assert_hides(&ran.stderr, PASSWORD);
}

#[test]
fn a_bad_value_names_the_variable_that_it_came_from() {
    let ran = Home::empty().run("run", &[("SKIFF_LOG_FORMAT", "jsn")]);
    assert_eq!(ran.code, Some(2));
    assert_says(&ran.stderr, &["did you mean json?", "comes from the variable SKIFF_LOG_FORMAT"]);
}
