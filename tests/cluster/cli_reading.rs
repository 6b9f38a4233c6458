//! The subcommands that only read: `status`, `why`, `diff`, `plan`, `history` and `completions`.

use std::fs::{self, File};
use std::process::{Child, Command};

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, deployment, hook, object, pvc, secret};
use skiff_harness::{Request, Scenario};
use tempfile::TempDir;

use crate::support::{SKIFF, alone, assert_hides, assert_says, deploy, deploy_automated, drift, scenario, settings};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Someone with a kubeconfig for a ServiceAccount, so that the audit log has all their requests.
struct User<'a> {
    s: &'a Scenario,
    home: TempDir,
}

/// A `--watch` that prints into a file, and ends with the test.
struct Watcher<'a> {
    user: &'a User<'a>,
    child: Child,
}

impl<'a> User<'a> {
    /// With all rights, so that a stray write would succeed and be seen.
    fn admin(s: &'a Scenario) -> Self {
        Self::bound(s, "ClusterRoleBinding", "ClusterRole", "cluster-admin")
    }

    /// With the right to read the Applications of the controller's namespace, and no other.
    fn viewer(s: &'a Scenario) -> Self {
        let rule =
            json!({"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["get", "list", "watch"]});
        s.declare(&object(RBAC, "Role", &s.name).merge(json!({"rules": [rule]})));
        Self::bound(s, "RoleBinding", "Role", &s.name)
    }

    fn bound(s: &'a Scenario, binding: &str, role_kind: &str, role: &str) -> Self {
        let (plane, namespace) = (&s.controller.plane, s.controller.namespace.as_str());
        s.declare(&object("v1", "ServiceAccount", &s.name));
        let binding = object(RBAC, binding, &format!("user-{}", s.name)).merge(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": role_kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": s.name}],
        }));
        plane.kubectl(&["apply", "-n", namespace, "-f", "-"], &binding.to_string());

        let view = plane.kubectl(&["config", "view", "--raw", "--output=json"], "");
        let mut kubeconfig: Value = serde_json::from_str(&view).unwrap();
        kubeconfig["users"][0]["user"]["token"] =
            plane.kubectl(&["create", "token", &s.name, "-n", namespace], "").trim().into();
        kubeconfig["contexts"][0]["context"]["namespace"] = namespace.into();
        let user = Self { s, home: tempfile::tempdir().unwrap() };
        fs::write(user.home.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        s.eventually("the user's rights hold", || user.skiff("status").output().unwrap().status.success());
        user
    }

    /// Skiff, in the work tree of the app's repository. `APP` stands for the app's name.
    fn skiff(&self, arguments: &str) -> Command {
        let mut skiff = Command::new(SKIFF);
        skiff.args(arguments.replace("APP", &self.s.name).split(' ')).current_dir(self.s.repo.path()).env_clear();
        skiff.env("HOME", self.home.path()).env("KUBECONFIG", self.home.path().join("kubeconfig"));
        skiff.env("PATH", std::env::var_os("PATH").unwrap()).env("TERM", "xterm-256color");
        skiff
    }

    /// Standard output and standard error. They are pipes, so neither may have an escape code.
    #[track_caller]
    fn run(&self, arguments: &str, code: i32) -> [String; 2] {
        let output = self.skiff(arguments).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "skiff {arguments}\n{stdout}{stderr}");
        assert!(!stdout.contains('\x1b') && !stderr.contains('\x1b'), "{stdout:?} {stderr:?}");
        [stdout, stderr]
    }

    #[track_caller]
    fn text(&self, arguments: &str, code: i32) -> String {
        let [stdout, _] = self.run(arguments, code);
        stdout
    }

    #[track_caller]
    fn json(&self, arguments: &str, code: i32) -> Value {
        serde_json::from_str(&self.text(&format!("{arguments} -o json"), code)).unwrap()
    }

    /// What a command that could not do its job says.
    #[track_caller]
    fn trouble(&self, arguments: &str) -> String {
        let [stdout, stderr] = self.run(arguments, 2);
        assert_eq!(stdout, "");
        stderr
    }

    fn watch(&self, arguments: &str) -> Watcher<'_> {
        let file = File::create(self.home.path().join("watched")).unwrap();
        Watcher { user: self, child: self.skiff(arguments).stdout(file).spawn().unwrap() }
    }

    fn requests(&self) -> Vec<Request> {
        self.s.controller.plane.requests_of(&self.s.controller.namespace, &self.s.name)
    }
}

impl Watcher<'_> {
    /// Waits for a whole line that passes the check.
    #[track_caller]
    fn wait_line(&self, what: &str, check: impl Fn(&str) -> bool) {
        self.user.s.eventually(what, || {
            let printed = fs::read(self.user.home.path().join("watched")).unwrap();
            String::from_utf8_lossy(&printed).split_inclusive('\n').any(|line| line.ends_with('\n') && check(line))
        });
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest = rest.split_once(part).unwrap_or_else(|| panic!("{part:?} is missing or out of order in:\n{text}")).1;
    }
}

/// `Action name`, for each step of a plan.
fn steps(plan: &Value) -> Vec<String> {
    let step =
        |step: &Value| format!("{} {}", step["action"].as_str().unwrap(), step["object"]["name"].as_str().unwrap());
    plan["steps"].as_array().unwrap().iter().map(step).collect()
}

#[test]
fn status_lists_the_worst_app_first_and_needs_only_the_right_to_read_apps() {
    let fine = alone();
    let (waiting, broken) = (fine.sibling(), fine.sibling());
    let user = User::viewer(&fine);
    assert_says(&user.text("status", 0), &["no apps", &fine.controller.namespace]);

    let revision = deploy_automated(&fine, &[settings("1")]);
    waiting.commit(&[settings("1")]);
    waiting.create(json!({}));
    broken.commit(&[settings("1")]);
    broken.create(json!({"source": {"path": "absent"}}));
    waiting.wait_sync_status("OutOfSync");
    broken.wait_condition("ComparisonError");

    let text = user.text("status", 0);
    assert_in_order(&text, &["NAME", &broken.name, "absent", &waiting.name, "OutOfSync", &fine.name, &revision[..7]]);
    assert_says(&text, &["1 broken, 1 waiting, 1 fine", &format!("skiff why {}", broken.name)]);
    let listed = user.json("status", 0);
    let attention: Vec<_> = listed.as_array().unwrap().iter().map(|app| app["attention"].as_str().unwrap()).collect();
    assert_eq!(attention, ["Broken", "Waiting", "Fine"]);

    assert_says(&user.text("status APP", 0), &["ConfigMap settings"]);
    assert_says(&user.text(&format!("status {}", broken.name), 0), &["ComparisonError: ", "absent"]);
    assert_says(&user.trouble("diff APP"), &["needs the projects and the settings", "forbidden"]);
}

#[test]
fn status_of_one_app_has_its_tree_down_to_the_pods() {
    let s = scenario();
    let revision = deploy_automated(&s, &[deployment("web"), settings("1")]);
    let user = User::admin(&s);

    let text = user.text("status APP", 0);
    assert_in_order(&text, &[&format!("{}  Synced  Healthy\n", s.name), &s.repo.url(), &revision[..7], "RESOURCE"]);
    assert_in_order(&text, &["\nDeployment web ", "\n└─ ReplicaSet web-", "\n   └─ Pod web-"]);

    let detail = user.json("status APP", 0);
    assert_eq!(detail["summary"]["revision"], revision.as_str());
    let nodes = detail["resources"].as_array().unwrap();
    let pod = nodes.iter().find(|node| node["object"]["kind"] == "Pod").unwrap();
    assert_eq!(nodes[pod["parent"].as_u64().unwrap() as usize]["object"]["kind"], "ReplicaSet");
}

#[test]
fn a_watch_of_all_apps_prints_a_line_of_json_for_each_change() {
    let s = alone();
    let user = User::viewer(&s);
    let watcher = user.watch("status --watch -o json");
    let sync_of = |line: &str| serde_json::from_str::<Value>(line).unwrap()[0]["sync"].clone();
    watcher.wait_line("the empty list is printed", |line| line == "[]\n");

    deploy(&s, &[settings("1")], json!({}));
    watcher.wait_line("the app shows as Synced", |line| sync_of(line) == "Synced");
    let revision = s.commit(&[settings("2")]);
    s.refresh();
    watcher.wait_line("the new commit shows", |line| line.contains(&revision) && sync_of(line) == "OutOfSync");
}

#[test]
fn a_watch_of_one_app_follows_it_until_it_is_deleted() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    let user = User::admin(&s);
    let mut watcher = user.watch("status APP --watch");
    watcher.wait_line("the app shows as Synced", |line| line.starts_with(&format!("{}  Synced", s.name)));

    drift(&s, "settings");
    watcher.wait_line("the drift shows", |line| line.starts_with("ConfigMap settings") && line.contains("OutOfSync"));
    s.delete_app();
    assert!(s.eventually("the watch ends", || watcher.child.try_wait().unwrap()).success());
}

#[test]
fn a_misspelt_name_gets_the_nearest_and_no_cluster_is_trouble_too() {
    let s = alone();
    deploy(&s, &[settings("1")], json!({}));
    let user = User::admin(&s);
    for command in ["status", "why", "diff", "plan", "history"] {
        assert_says(&user.trouble(&format!("{command} APPx")), &[&format!("did you mean {}?", s.name)]);
    }
    assert_says(&user.trouble("status APP --context absent"), &["absent"]);
}

#[test]
fn why_passes_a_healthy_app_and_fails_a_drifted_one() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    let user = User::admin(&s);
    assert_eq!(user.json("why APP", 0)["cause"], "Healthy");

    drift(&s, "settings");
    s.wait_sync_status("OutOfSync");
    let text = user.text("why APP", 1);
    assert_eq!(text.lines().next(), user.json("why APP", 1)["summary"].as_str());
    assert_says(&text, &["tester", "\nNext\n", "skiff "]);
}

#[test]
fn diff_names_the_field_and_its_manager_and_tells_by_its_exit_code() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    let user = User::admin(&s);
    for command in ["diff APP", "plan APP"] {
        assert_says(&user.text(command, 0), &["No difference"]);
    }

    drift(&s, "settings");
    let text = user.text("diff APP", 1);
    assert_in_order(&text, &["~ ConfigMap", "/data/key", r#""drifted" → "value""#, "set by tester"]);
    assert_in_order(&text, &["-  key: drifted", "+  key: value", "1 changed"]);
    let field = json!({"pointer": "/data/key", "live": "drifted", "desired": "value", "manager": "tester"});
    assert_eq!(user.json("diff APP", 1)["diffs"][0]["fields"], json!([field]));

    s.repo.write("app/all.yaml", "kind: [").commit();
    for command in ["diff APP", "plan APP"] {
        assert_says(&user.trouble(command), &["all.yaml"]);
    }
}

#[test]
fn a_folder_or_a_revision_stands_in_for_the_target() {
    let s = scenario();
    deploy(&s, &[settings("1")], json!({}));
    let (user, deployed) = (User::admin(&s), s.history().remove(0));
    s.repo.write_manifests("app/draft.yaml", &[config_map("draft")]);

    assert_says(&user.text("diff APP", 0), &["No difference"]);
    assert_says(&user.text("diff APP --repo .", 1), &["+ ConfigMap", "/draft", "differs from the folder .: 1 new"]);
    assert_eq!(steps(&user.json("plan APP --repo .", 1)), ["Create draft", "Unchanged settings"]);
    for path in ["absent", "app/all.yaml"] {
        assert_says(&user.trouble(&format!("plan APP --repo {path}")), &[&format!("--repo {path} is no folder")]);
    }

    s.repo.commit();
    assert_says(&user.text("diff APP", 1), &["/draft"]);
    assert_says(&user.text(&format!("diff APP --revision {deployed}"), 0), &[&deployed[..7]]);
    assert_says(&user.trouble("diff APP --revision no-such-branch"), &["no-such-branch"]);
}

#[test]
fn a_secrets_values_are_masked_whether_it_is_new_changed_or_dropped() {
    let s = scenario();
    deploy(&s, &[secret("changed", "first-password"), secret("dropped", "second-password")], json!({}));
    s.commit(&[secret("changed", "third-password"), secret("added", "fourth-password")]);
    let user = User::admin(&s);

    assert_says(&user.text("diff APP", 1), &["/data/password", "(changed)", "1 new, 1 changed, 1 no longer declared"]);
    for command in ["diff APP", "diff APP -o json", "plan APP", "plan APP -o json"] {
        let printed = user.run(command, 1).concat();
        for which in ["first", "second", "third", "fourth"] {
            assert_hides(&printed, &format!("{which}-password"));
        }
    }
}

#[test]
fn plan_has_hooks_and_waves_in_order_and_no_command_writes() {
    let s = scenario();
    deploy(&s, &[settings("1"), config_map("same"), config_map("old")], json!({}));
    s.commit(&[
        hook("announce", "PostSync"),
        config_map("late").wave(2),
        settings("2"),
        config_map("same"),
        config_map("early").wave(-1),
        hook("migrate", "PreSync"),
    ]);
    let user = User::admin(&s);

    let text = user.text("plan APP --prune", 1);
    assert_in_order(&text, &["PreSync", "/migrate", "wave -1", "/early", "wave 0", "/settings", "1 unchanged"]);
    assert_in_order(&text, &["1 unchanged", "wave 2", "/late", "PostSync", "/announce"]);
    assert_says(&text, &["prune   ConfigMap", "2 to create, 1 to update, 1 to prune, 2 hooks, 1 unchanged"]);
    assert!(!text.contains("/same"), "{text}");
    assert!(steps(&user.json("plan APP", 1)).contains(&"Keep old".to_owned()));

    s.refresh();
    for (command, code) in [("diff APP --prune", 1), ("status APP", 0), ("why APP", 1), ("history APP", 0)] {
        user.run(command, code);
    }
    let requests = user.requests();
    assert!(requests.iter().any(Request::is_dry_run), "the update was judged by the API server");
    assert_eq!(requests.into_iter().filter(Request::is_write).collect::<Vec<_>>(), []);
}

#[test]
fn plan_shows_what_the_guard_would_hold_but_not_for_an_app_that_is_pruned_by_hand() {
    let s = scenario();
    let revision = s.commit(&[config_map("kept"), pvc("data")]);
    s.create_automated(json!({}));
    s.wait_synced(&revision);
    s.repo.write_manifests("app/all.yaml", &[config_map("kept")]);
    let user = User::admin(&s);

    let text = user.text("plan APP --repo .", 1);
    assert_in_order(&text, &["hold    PersistentVolumeClaim", "The prune guard would hold", "skiff approve", "1 held"]);

    s.edit(json!({"spec": {"syncPolicy": {"automated": null}}}));
    let by_hand = user.json("plan APP --repo . --prune", 1);
    assert!(steps(&by_hand).contains(&"Prune data".to_owned()) && by_hand["hold"].is_null(), "{by_hand}");
    assert!(s.deleted().is_empty());
}

#[test]
fn history_has_the_newest_deployment_first_with_its_commit_message() {
    let s = scenario();
    s.commit(&[settings("1")]);
    s.create(json!({}));
    let user = User::admin(&s);
    assert_says(&user.text("history APP", 0), &["no history"]);

    for message in ["Open the shop", "Paint it \x1b[31mred\n\nThe body is left out."] {
        s.repo.git(&["commit", "--quiet", "--allow-empty", "--message", message]);
        s.refresh();
        assert_eq!(s.sync(), "Succeeded");
    }
    let (text, revisions) = (user.text("history APP", 0), s.history());
    assert_in_order(
        &text,
        &["ID", "\n1 ", &revisions[1][..7], "Paint it", "\n0 ", &revisions[0][..7], "Open the shop"],
    );
    assert!(!text.contains("The body"), "{text}");
    let oldest = &user.json("history APP", 0)[1];
    assert_eq!((&oldest["revisions"], &oldest["commit"]["subject"]), (&json!([revisions[0]]), &json!("Open the shop")));
}

#[test]
fn completions_know_the_commands_and_need_no_cluster() {
    for shell in ["bash", "zsh", "fish"] {
        let output = Command::new(SKIFF).args(["completions", shell]).env_clear().output().unwrap();
        assert!(output.status.success(), "{shell}: {}", String::from_utf8_lossy(&output.stderr));
        assert_says(&String::from_utf8(output.stdout).unwrap(), &["status", "rollback", "revision"]);
    }
}
