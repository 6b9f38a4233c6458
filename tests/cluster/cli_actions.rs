//! `skiff sync`, `wait`, `refresh`, `terminate`, `approve` and `rollback`.

use std::fs::{self, File};
use std::io::Write;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, hook, object, pvc};
use tempfile::TempDir;

use crate::support::{
    DELETION_APPROVED, SKIFF, alone, assert_says, delete_with_cascade, deploy, deploy_automated, held_pod,
    invalid_config_map, live_version, push, redeploy, scenario, settings, start_by_hand, wait_app_gone, wait_message,
    wait_sync_of,
};

const REFRESH: &str = "argocd.argoproj.io/refresh";
const CLAIM: &str = "PersistentVolumeClaim";

/// A command that is under way. In its arguments, `APP` stands for the scenario's app.
struct Run<'a> {
    s: &'a Scenario,
    child: Child,
    home: TempDir,
}

/// How a command ended.
struct Ran {
    stdout: String,
    stderr: String,
}

impl<'a> Run<'a> {
    /// As an administrator, with no terminal.
    fn start(s: &'a Scenario, arguments: &str) -> Self {
        Self::with_kubeconfig(s, arguments, &kubeconfig(s))
    }

    fn with_kubeconfig(s: &'a Scenario, arguments: &str, kubeconfig: &Value) -> Self {
        let mut skiff = Command::new(SKIFF);
        skiff.args(arguments.replace("APP", &s.name).split(' '));
        Self::spawn(s, skiff, kubeconfig)
    }

    /// util-linux's `script` lends it a terminal. All that it prints arrives as standard output.
    fn on_terminal(s: &'a Scenario, arguments: &str) -> Self {
        let mut script = Command::new("script");
        script.args(["-qefc", &format!("'{SKIFF}' {}", arguments.replace("APP", &s.name)), "/dev/null"]);
        Self::spawn(s, script, &kubeconfig(s))
    }

    fn spawn(s: &'a Scenario, mut command: Command, kubeconfig: &Value) -> Self {
        let home = tempfile::tempdir().unwrap();
        let path = |name: &str| home.path().join(name);
        fs::write(path("kubeconfig"), kubeconfig.to_string()).unwrap();
        command.env_clear().env("HOME", home.path()).env("PATH", std::env::var_os("PATH").unwrap());
        command.env("KUBECONFIG", path("kubeconfig")).env("SKIFF_NAMESPACE", &s.home).stdin(Stdio::piped());
        command.stdout(File::create(path("stdout")).unwrap()).stderr(File::create(path("stderr")).unwrap());
        Self { s, child: command.spawn().unwrap(), home }
    }

    fn printed(&self, stream: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.home.path().join(stream)).unwrap()).into_owned()
    }

    #[track_caller]
    fn wait_for(&self, part: &str) {
        let says = || ["stdout", "stderr"].iter().any(|stream| self.printed(stream).contains(part));
        self.s.eventually(&format!("the command says {part:?}"), says);
    }

    #[track_caller]
    fn answer(&mut self, word: &str) {
        self.wait_for("[y/N]");
        writeln!(self.child.stdin.as_mut().unwrap(), "{word}").unwrap();
    }

    #[track_caller]
    fn ends_with(mut self, code: i32) -> Ran {
        let s = self.s;
        let status = s.eventually("the command ends", || self.child.try_wait().unwrap());
        let (stdout, stderr) = (self.printed("stdout"), self.printed("stderr"));
        assert_eq!(status.code(), Some(code), "{stdout}\n{stderr}");
        Ran { stdout, stderr }
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ran {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

#[track_caller]
fn skiff(s: &Scenario, arguments: &str, code: i32) -> Ran {
    Run::start(s, arguments).ends_with(code)
}

fn kubeconfig(s: &Scenario) -> Value {
    serde_json::from_str(&s.controller.plane.kubectl(&["config", "view", "--raw", "--output=json"], "")).unwrap()
}

/// The kubeconfig of an account that may read Applications, and nothing else.
fn reader(s: &Scenario) -> Value {
    let (rbac, name) = ("rbac.authorization.k8s.io/v1", &s.name);
    let rule = json!({"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["get", "list", "watch"]});
    s.declare(&object("v1", "ServiceAccount", name));
    s.declare(&object(rbac, "Role", name).merge(json!({"rules": [rule]})));
    s.declare(&object(rbac, "RoleBinding", name).merge(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": name},
        "subjects": [{"kind": "ServiceAccount", "namespace": s.home, "name": name}],
    })));
    let mut kubeconfig = kubeconfig(s);
    kubeconfig["users"][0]["user"] = json!({"token": s.api.token_for(&s.home, name).unwrap()});
    kubeconfig
}

/// An app that is synced by hand, and whose newest commit lacks the live ConfigMap `old`.
fn with_leftover() -> (Scenario, String) {
    let s = scenario();
    deploy(&s, &[config_map("kept"), config_map("old")], json!({}));
    let revision = s.commit(&[config_map("kept")]);
    (s, revision)
}

/// An automated app whose claim `data` the guard holds back.
fn with_held_claim() -> Scenario {
    let s = scenario();
    let first = s.commit(&[config_map("kept"), pvc("data")]);
    s.create_automated(json!({}));
    s.wait_synced(&first);
    wait_sync_of(&s, &push(&s, &[config_map("kept")]));
    s.wait_condition("PruneGuardWarning");
    s
}

#[test]
fn sync_reports_each_wave_while_it_runs() {
    let s = scenario();
    let revision = s.commit(&[hook("migrate", "PreSync"), held_pod("db").wave(1), config_map("last").wave(2)]);
    s.create(json!({}));
    let run = Run::start(&s, "sync APP");
    run.wait_for("waiting for healthy state of /Pod/db");
    assert_says(&run.printed("stdout"), &["PreSync", "migrate (hook)", "Sync, wave 1"]);
    assert!(!run.printed("stdout").contains("wave 2"));

    s.release("db");
    let ran = run.ends_with(0);
    assert_says(&ran.stdout, &["Sync, wave 2", &format!("ConfigMap {}/last", s.name), &revision[..7]]);
    assert!(!ran.stdout.contains('\u{1b}'));
    let asker = &s.operation()["operation"]["initiatedBy"];
    // Before 1.28, a cluster does not tell people their names.
    let served = s.api.send("GET", "/apis/authentication.k8s.io/v1", None).unwrap().accepted().unwrap();
    let tells_names = served["resources"].as_array().unwrap().iter().any(|it| it["kind"] == "SelfSubjectReview");
    assert_eq!(asker["username"].as_str().unwrap() != "command line", tells_names, "{asker}");
}

#[test]
fn a_failed_sync_exits_with_1_and_says_why() {
    let s = scenario();
    s.commit(&[invalid_config_map("broken")]);
    s.create(json!({}));
    assert_says(&skiff(&s, "sync APP", 1).stdout, &["failed", "broken"]);
    let report = skiff(&s, "sync APP -o json", 1).json();
    assert_eq!((&report["outcome"], &report["timeline"]["stages"][0]["state"]), (&json!("Failed"), &json!("Failed")));
    assert!(report["why"]["summary"].is_string());
}

#[test]
fn sync_prunes_only_with_the_flag_and_an_agreement() {
    let (s, revision) = with_leftover();
    let old = format!("ConfigMap {}/old", s.name);
    assert_says(&skiff(&s, "sync APP", 0).stdout, &["skipped", &old]);
    assert_says(&skiff(&s, "sync APP --prune --dry-run", 0).stdout, &["pruned (dry run)", "Nothing was changed"]);
    assert_says(&skiff(&s, "sync APP --prune", 2).stderr, &[&old, "--yes"]);
    assert_eq!(s.operation()["operation"]["sync"]["dryRun"], true, "the refusal asked for nothing");
    assert!(s.deleted().is_empty());

    let report = skiff(&s, "sync APP --prune --yes -o json", 0).json();
    assert_eq!(report["deletions"], json!([{"group": "", "kind": "ConfigMap", "namespace": s.name, "name": "old"}]));
    assert_eq!(s.operation()["operation"]["sync"]["revision"], revision);
    s.wait_gone("ConfigMap", "old");
}

#[test]
fn an_object_that_a_sync_would_recreate_is_shown_and_asked_about() {
    let s = scenario();
    let mut forced = config_map("forced");
    forced["metadata"]["annotations"] = json!({"argocd.argoproj.io/sync-options": "Force=true,Replace=true"});
    s.commit(&[forced, config_map("plain")]);
    s.create(json!({}));
    skiff(&s, "sync APP", 0);
    assert_says(&skiff(&s, "plan APP", 0).stdout, &["recreate", "/forced", "1 unchanged"]);
    assert_says(&skiff(&s, "sync APP", 2).stderr, &[&format!("ConfigMap {}/forced", s.name), "--yes"]);
    assert!(s.deleted().is_empty());
    assert_eq!(skiff(&s, "sync APP --yes -o json", 0).json()["deletions"][0]["name"], "forced");
    assert_eq!(s.deleted().len(), 1);
}

#[test]
fn a_prune_that_only_an_unrenderable_neighbour_would_spare_is_asked_about() {
    let ((s, _), neighbour) = (with_leftover(), scenario());
    let source = json!({"repoURL": s.repo.url(), "path": "absent"});
    neighbour.create(json!({"source": source, "destination": {"namespace": s.name}}));
    neighbour.wait_condition("ComparisonError");
    assert_says(&skiff(&s, "plan APP --prune", 1).stdout, &["1 to prune", "unless it is still", &neighbour.name]);
    assert_says(&skiff(&s, "sync APP --prune", 2).stderr, &[&format!("ConfigMap {}/old", s.name), "--yes"]);
}

#[test]
fn standard_error_gets_no_colour_if_only_standard_output_is_a_terminal() {
    let (s, _) = with_leftover();
    let ran = Run::on_terminal(&s, r#"sync APP --prune 2>>"$HOME/stderr""#).ends_with(2);
    assert!(ran.stderr.contains("/old") && !ran.stderr.contains('\u{1b}'), "{:?}", ran.stderr);
}

#[test]
fn on_a_terminal_sync_asks_and_then_syncs_the_commit_that_it_showed() {
    let (s, shown) = with_leftover();
    let mut declined = Run::on_terminal(&s, "sync APP --prune");
    declined.answer("n");
    declined.ends_with(1);
    assert!(s.deleted().is_empty());

    let mut agreed = Run::on_terminal(&s, "sync APP --prune");
    agreed.wait_for("[y/N]");
    push(&s, &[config_map("other")]);
    agreed.answer("y");
    agreed.ends_with(0);
    assert_eq!(s.operation()["syncResult"]["revision"], shown);
    s.wait_gone("ConfigMap", "old");
    assert!(s.exists("ConfigMap", "kept"));
}

#[test]
fn a_source_that_changes_during_the_question_stops_the_prune() {
    let (s, _) = with_leftover();
    let mut run = Run::on_terminal(&s, "sync APP --prune");
    run.wait_for("[y/N]");
    s.edit(json!({"spec": {"source": {"path": "elsewhere"}}}));
    run.answer("y");
    assert_says(&run.ends_with(2).stdout, &["has changed"]);
    assert!(s.deleted().is_empty());
}

#[test]
fn without_a_preview_a_sync_needs_yes() {
    let s = scenario();
    s.commit(&[config_map("kept")]);
    s.create(json!({"source": {"targetRevision": "no-such-branch"}}));
    for command in ["sync APP --prune", "sync APP --no-wait"] {
        assert_says(&skiff(&s, command, 2).stderr, &["cannot show what would be deleted", "--yes"]);
        assert!(s.operation().is_null());
    }
    let ran = skiff(&s, "sync APP --prune --yes --no-wait -o json", 0);
    assert_says(&ran.stderr, &["without a preview"]);
    assert_eq!(ran.json()["outcome"], "Requested");
}

#[test]
fn sync_takes_a_revision_and_chosen_resources() {
    let s = scenario();
    let first = s.commit(&[settings("1")]);
    s.commit(&[settings("2"), deployment("web")]);
    s.create(json!({}));
    skiff(&s, &format!("sync APP --revision {first}"), 0);
    assert_eq!(live_version(&s), "1");
    assert_says(&skiff(&s, "sync APP --revision a --revision b", 2).stderr, &["one revision for each source"]);

    assert_says(&skiff(&s, "sync APP --resource Deployment:wbe", 2).stderr, &["did you mean apps:Deployment:"]);
    skiff(&s, "sync APP --resource deployment:web", 0);
    assert!(s.exists("Deployment", "web"));
    assert_eq!(live_version(&s), "1");

    s.commit(&[settings("2"), config_map("unseen")]);
    skiff(&s, "sync APP --resource ConfigMap:unseen", 0);
    assert!(s.exists("ConfigMap", "unseen"));
}

#[test]
fn a_sync_outlasts_the_timeout_blocks_the_next_and_can_be_terminated() {
    let s = scenario();
    s.commit(&[held_pod("db"), config_map("last").wave(1)]);
    s.create(json!({}));
    assert_eq!(skiff(&s, "sync APP --timeout 1s -o json", 1).json()["outcome"], "TimedOut");
    wait_message(&s, "waiting for healthy state");
    assert_says(&skiff(&s, "sync APP", 2).stderr, &["already in progress"]);

    assert_says(&skiff(&s, "terminate APP", 0).stdout, &["Operation terminated"]);
    assert_eq!(s.operation()["phase"], "Failed");
    assert!(!s.exists("ConfigMap", "last"));
    assert_says(&skiff(&s, "terminate APP", 2).stderr, &["no sync"]);
}

#[test]
fn with_no_controller_a_refresh_times_out_and_a_sync_can_be_withdrawn() {
    let s = alone();
    deploy(&s, &[settings("1")], json!({}));
    s.controller.terminate();
    let run = |arguments: &str| {
        let mut run = Run::start(&s, arguments);
        (run.child.wait().unwrap().code(), run.printed("stdout") + &run.printed("stderr"))
    };
    for (arguments, code, part) in [
        ("refresh APP --hard --timeout 1s", 1, "skiff doctor"),
        ("wait APP --timeout 1s", 1, "waiting for the controller"),
        ("sync APP --no-wait", 0, "requested"),
        ("terminate APP", 0, "withdrawn"),
    ] {
        let (exit, printed) = run(arguments);
        assert!(exit == Some(code) && printed.contains(part), "{arguments}: {exit:?} {printed}");
    }
    assert_eq!(s.app()["metadata"]["annotations"][REFRESH], "hard");
    assert!(s.app()["operation"].is_null());
}

#[test]
fn refresh_returns_once_the_new_commit_is_compared() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    let second = s.commit(&[settings("2")]);
    assert_says(&skiff(&s, "refresh APP", 0).stdout, &["OutOfSync", &second[..7]]);
    let third = s.commit(&[settings("3")]);
    assert_eq!(skiff(&s, "refresh APP --hard -o json", 0).json()["revision"], third);
}

#[test]
fn wait_passes_once_every_app_is_healthy_at_the_revision() {
    let (s, other) = (scenario(), scenario());
    deploy_automated(&s, &[settings("1")]);
    deploy_automated(&other, &[settings("1")]);
    let revision = s.commit(&[settings("2"), deployment("web").image("hold")]);
    let mut run = Run::start(&s, &format!("wait APP --revision {}", &revision[..7]));
    run.wait_for("Progressing");
    assert!(run.child.try_wait().unwrap().is_none());
    s.release("web");
    assert_says(&run.ends_with(0).stdout, &["is ready", "Synced and Healthy"]);

    let reports = skiff(&s, &format!("wait APP {} -o json", other.name), 0).json();
    assert_eq!((&reports[0]["outcome"], &reports[1]["app"]["name"]), (&json!("Passed"), &json!(other.name)));
}

#[test]
fn wait_times_out_at_another_revision_and_refuses_an_empty_one() {
    let s = scenario();
    deploy_automated(&s, &[settings("1")]);
    let report = &skiff(&s, "wait APP --revision 0000000 --timeout 1s -o json", 1).json()[0];
    assert_eq!(report["outcome"], "TimedOut");
    assert!(report["why"]["summary"].is_string());
    assert_says(&skiff(&s, "wait APP --revision=", 2).stderr, &["empty"]);
}

#[test]
fn wait_ends_early_with_the_why_when_the_revision_has_failed() {
    let s = scenario();
    let revision = start_by_hand(&s, &[settings("1"), hook("check", "PostSync").image("fail")]);
    let report = &skiff(&s, &format!("wait APP --revision {revision} --timeout 1h -o json"), 1).json()[0];
    assert_eq!(report["outcome"], "Failed");
    assert_says(&report["why"], &["check"]);
}

#[test]
fn a_reader_can_wait_and_cannot_act() {
    let s = scenario();
    let account = reader(&s);
    deploy_automated(&s, &[settings("1")]);
    Run::with_kubeconfig(&s, "wait APP", &account).ends_with(0);
    let refusal = |command| Run::with_kubeconfig(&s, command, &account).ends_with(2).stderr;
    assert_says(&refusal("sync APP"), &["cannot show what would be deleted", "forbidden"]);
    assert_says(&refusal("sync APP --yes"), &["asking for a sync", "forbidden"]);
}

#[test]
fn approve_lets_the_guards_hold_go() {
    let s = with_held_claim();
    assert_says(&skiff(&s, "approve APP", 2).stderr, &[&format!("{CLAIM} {}/data", s.name), "may hold data", "--yes"]);
    assert!(s.app()["metadata"]["annotations"][DELETION_APPROVED].is_null());

    assert_eq!(skiff(&s, "approve APP --yes -o json", 0).json()["approved"][0]["name"], "data");
    s.wait_gone(CLAIM, "data");
    assert_says(&skiff(&s, "approve APP --yes", 2).stderr, &["awaits approval"]);
}

#[test]
fn approve_refuses_a_hold_that_grew_during_the_question() {
    let s = with_held_claim();
    let mut run = Run::on_terminal(&s, "approve APP");
    run.wait_for("[y/N]");
    wait_sync_of(&s, &push(&s, &[config_map("other")]));
    run.answer("y");
    assert_says(&run.ends_with(2).stdout, &[&format!("also delete ConfigMap {}/kept", s.name)]);
    s.settle();
    assert!(s.deleted().is_empty());
}

#[test]
fn approve_confirms_a_prune_and_then_the_apps_deletion() {
    let s = scenario();
    let kept = config_map("kept").sync_options("Delete=confirm");
    deploy(&s, &[kept.clone(), config_map("asks").sync_options("Prune=confirm")], json!({}));
    s.commit(&[kept]);
    let sync = Run::start(&s, "sync APP --prune --yes");
    sync.wait_for("skiff approve");
    assert_says(&skiff(&s, "approve APP --yes", 0).stderr, &["1 object", "/asks"]);
    sync.ends_with(0);
    assert_eq!(s.deleted(), ["asks"]);

    // Times are whole seconds, so the deletion could fall under the approval above.
    s.edit(json!({"metadata": {"annotations": {DELETION_APPROVED: null}}}));
    delete_with_cascade(&s);
    s.wait_condition("DeletionError");
    assert_says(&skiff(&s, "approve APP --yes", 0).stderr, &["is being deleted", "/kept"]);
    wait_app_gone(&s);
}

#[test]
fn rollback_goes_to_the_previous_deployment_or_to_a_chosen_one() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    assert_says(&skiff(&s, "rollback APP", 2).stderr, &["no deployment before its last"]);
    redeploy(&s, &[settings("2"), hook("migrate", "PreSync")]);
    redeploy(&s, &[settings("3"), config_map("added")]);

    skiff(&s, "rollback APP", 0);
    assert_eq!(live_version(&s), "2");
    assert!(s.exists("ConfigMap", "added"));
    assert!(s.results().iter().all(|result| result["hookType"].is_null()), "a rollback runs no hooks");

    assert_says(&skiff(&s, "rollback APP 9", 2).stderr, &["no deployment 9"]);
    assert_says(&skiff(&s, "rollback APP 0 --prune", 2).stderr, &["/added", "--yes"]);
    assert_eq!(skiff(&s, "rollback APP 0 --prune --yes -o json", 0).json()["outcome"], "Succeeded");
    assert_eq!(live_version(&s), "1");
    s.wait_gone("ConfigMap", "added");
}

#[test]
fn a_rollback_under_automated_sync_holds_and_is_reported_until_a_sync_by_hand_ends_it() {
    let s = scenario();
    let good = deploy_automated(&s, &[settings("1")]);
    let bad = push(&s, &[settings("2")]);
    s.wait_deployed(&bad);
    skiff(&s, "rollback APP", 0);
    s.wait_condition("RollbackWarning");

    let waited = skiff(&s, &format!("wait APP --revision {bad} -o json"), 1).json();
    assert_eq!((&waited[0]["outcome"], &waited[0]["why"]["cause"]), (&json!("Failed"), &json!("RolledBack")));
    assert_says(&skiff(&s, "status APP", 0).stdout, &["Rolled back", "to deployment 0", &good[..7]]);
    let history = skiff(&s, "history APP", 0).stdout;
    assert_says(history.lines().find(|line| line.contains("running")).unwrap(), &[&good[..7]]);
    assert_eq!(live_version(&s), "1");

    assert_says(&skiff(&s, "sync APP", 0).stderr, &["ends the rollback"]);
    assert_eq!(live_version(&s), "2");
    skiff(&s, "wait APP", 0);
}
