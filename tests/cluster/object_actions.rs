//! Restarts, the other actions on single objects, and logs.

use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, deployment, job, object, project, pvc, secret};
use skiff_harness::{IN_CLUSTER, Scenario};

use crate::support::dashboard::{address, password};
use crate::support::{SKIFF, alone, assert_says, assert_stays_synced, deploy_automated, printed, scenario, skiff, uid};

#[track_caller]
fn run(s: &Scenario, arguments: &[&str], code: i32) -> String {
    let output = skiff(s, arguments);
    assert_eq!(output.status.code(), Some(code), "{}", printed(&output));
    printed(&output)
}

fn generation(s: &Scenario, name: &str) -> Value {
    s.get("Deployment", name)["metadata"]["generation"].clone()
}

/// Each line has the second at which it was written.
fn log(lines: &[(u8, &str)]) -> String {
    lines.iter().map(|(second, text)| format!("2026-01-01T00:00:{second:02}.5Z {text}\n")).collect()
}

#[test]
fn a_restart_rolls_each_time_is_no_drift_and_spares_a_paused_deployment() {
    let s = scenario();
    deploy_automated(&s, &[deployment("web"), deployment("worker"), config_map("settings")]);
    assert_says(&run(&s, &["restart", &s.name], 0), &["/web", "/worker"]);
    run(&s, &["restart", &s.name, "--resource", "Deployment:web"], 0);
    assert_stays_synced(&s);
    assert_eq!([generation(&s, "web"), generation(&s, "worker")], [3, 2]);
    assert_says(&run(&s, &["journal", &s.name], 0), &["Restarted Deployment"]);

    assert_says(&run(&s, &["restart", &s.name, "--resource", "ConfigMap:settings"], 2), &["cannot be restarted"]);
    s.patch("Deployment", "worker", json!({"spec": {"paused": true}}));
    assert_says(&run(&s, &["restart", &s.name], 2), &["/worker is paused"]);
    assert_eq!(generation(&s, "web"), 3);

    let idle = s.sibling();
    deploy_automated(&idle, &[config_map("settings")]);
    assert_says(&run(&s, &["restart", &idle.name], 2), &["no workload"]);

    s.patch("Deployment", "worker", json!({"spec": {"paused": false}}));
    let label = format!("restart={}", s.name);
    s.controller
        .plane
        .kubectl(&["label", "applications", &s.name, &idle.name, &label, "-n", &s.controller.namespace], "");
    assert_says(&run(&s, &["restart", "-l", &label], 0), &["/web", "/worker"]);
}

#[test]
fn under_impersonation_a_restart_has_only_the_rights_of_the_project_s_account() {
    let s = alone();
    deploy_automated(&s, &[deployment("web")]);
    s.controller.configure(json!({"application.sync.impersonation.enabled": "true"}));
    assert_says(&run(&s, &["restart", &s.name], 2), &["no service account"]);
    let account = json!({"server": IN_CLUSTER, "namespace": s.name, "defaultServiceAccount": "nobody"});
    s.declare(&project(&s.name).spec(json!({"destinationServiceAccounts": [account]})));
    s.edit(json!({"spec": {"project": s.name}}));
    let user = format!("system:serviceaccount:{}:nobody", s.name);
    assert_says(&run(&s, &["restart", &s.name], 2), &["forbidden", &user]);
    assert_eq!(generation(&s, "web"), 1);
}

/// Signs in to the dashboard, and returns a way to ask it for an action, which gives its answer.
fn dashboard(s: &Scenario) -> impl Fn((&str, &str, &str), &str) -> String {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let (agent, address) = (config.build().new_agent(), address(s));
    let post = move |path: &str, cookie: &str, body: Value| {
        let request = agent.post(format!("{address}{path}")).header("x-skiff", "1").header("cookie", cookie);
        request.header("content-type", "application/json").send(body.to_string()).unwrap()
    };
    let answer = post("/api/login", "", json!({"password": password(s)}));
    let cookie = answer.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned();
    move |(group, kind, name), action| {
        let object = json!({"group": group, "kind": kind, "namespace": s.name, "name": name});
        let path = format!("/api/apps/{}/{}/act", s.home, s.name);
        post(&path, &cookie, json!({"object": object, "action": action})).into_body().read_to_string().unwrap()
    }
}

#[test]
fn a_cron_job_runs_now_and_a_pod_is_deleted_unless_it_is_foreign_or_holds_data() {
    let s = scenario();
    let schedule = json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job("backup")["spec"]}});
    deploy_automated(&s, &[deployment("web"), object("batch/v1", "CronJob", "backup").spec(schedule)]);
    let act = dashboard(&s);
    for _ in 0..2 {
        assert_says(&act(("batch", "CronJob", "backup"), "runNow"), &["Started Job"]);
    }
    assert_stays_synced(&s);
    let jobs = s.api.list("Job", &s.name);
    assert_eq!(jobs.len(), 2);
    assert_eq!(jobs[0]["metadata"]["ownerReferences"][0]["uid"], uid(&s, "CronJob", "backup"));

    s.apply(&deployment("foreign"));
    assert_says(&act(("", "Pod", &s.wait_pod("foreign")), "deletePod"), &["does not belong"]);

    let pod = s.wait_pod("web");
    let owner = json!({"apiVersion": "v1", "kind": "Pod", "name": pod, "uid": uid(&s, "Pod", &pod)});
    s.apply(&pvc("data").merge(json!({"metadata": {"ownerReferences": [owner]}})));
    assert_says(&act(("", "Pod", &pod), "deletePod"), &["data would go", "PersistentVolumeClaim"]);
    assert!(s.get("Pod", &pod)["metadata"]["deletionTimestamp"].is_null());
    s.patch("PersistentVolumeClaim", "data", json!({"metadata": {"ownerReferences": null}}));
    assert_says(&act(("", "Pod", &pod), "deletePod"), &["Deleted Pod"]);
    s.wait_gone("Pod", &pod);
}

#[test]
fn logs_are_merged_masked_and_followed_without_repeats() {
    let s = scenario();
    deploy_automated(&s, &[deployment("web"), deployment("worker"), secret("login", "open-sesame-42")]);
    let mut lines = vec![(1, "first"), (3, "\x1b[31mthird open-sesame-42\x07")];
    s.set_pod_log("web", &log(&lines));
    s.set_pod_log("worker", &log(&[(2, "second")]));
    let (web, worker) = (s.wait_pod("web"), s.wait_pod("worker"));
    let merged = format!("[{web}/main] first\n[{worker}/main] second\n[{web}/main] third ++++++++\u{fffd}\n");
    assert_eq!(run(&s, &["logs", &s.name], 0), merged);
    assert_eq!(run(&s, &["logs", &s.name, "--resource", &format!("Pod:{worker}")], 0), "second\n");
    let last: Value = serde_json::from_str(&run(&s, &["logs", &s.name, "--tail", "1", "-o", "json"], 0)).unwrap();
    assert_eq!(
        last[0],
        json!({"pod": worker, "container": "main", "time": "2026-01-01T00:00:02.5Z", "text": "second"})
    );
    assert_says(&run(&s, &["logs", &s.name, "-c", "mian"], 2), &["no container mian", "main"]);

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("followed");
    let mut command = Command::new(SKIFF);
    command.args(["logs", &s.name, "-f", "-n", &s.controller.namespace]).stdout(File::create(&file).unwrap());
    let mut follower = command.env("KUBECONFIG", s.controller.plane.kubeconfig()).spawn().unwrap();
    let shows = |part: &str| s.eventually(part, || fs::read_to_string(&file).unwrap().contains(part));
    shows("third");
    lines.push((3, "fourth"));
    s.set_pod_log("web", &log(&lines));
    shows("fourth");
    s.delete("Pod", &worker);
    s.wait_gone("Pod", &worker);
    s.set_pod_log("worker", &log(&[(5, "fifth")]));
    shows("fifth");
    let successor = s.wait_pod("worker");
    s.set_pod_log("web", "");
    assert_says(&run(&s, &["logs", &s.name], 0), &["fifth", "warning:", &web]);
    s.delete_app();
    s.eventually("following ends with the app", || follower.try_wait().unwrap().is_some());
    assert!(follower.wait().unwrap().success());
    assert_eq!(fs::read_to_string(&file).unwrap(), format!("{merged}[{web}/main] fourth\n[{successor}/main] fifth\n"));
}
