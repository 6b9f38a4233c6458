//! `skiff why` on apps that are broken in different ways.

use std::process::Command;

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, deployment, hook, object, project, pvc, widget, widget_crd};
use skiff_harness::{Scenario, eventually};

use crate::support::{
    SKIFF, alone, assert_says, child_manifest, database, delete_with_cascade, deploy, deploy_automated, drift,
    held_pod, invalid_config_map, pin, push, retries, scenario, start_by_hand, unpin, wait_healed, wait_message,
    web_with, widget_group,
};

/// The answer, and the exit code.
fn ask(s: &Scenario) -> (Value, Option<i32>) {
    let home = tempfile::tempdir().unwrap();
    let mut skiff = Command::new(SKIFF);
    skiff.env_clear().env("HOME", home.path()).env("KUBECONFIG", s.controller.plane.kubeconfig());
    skiff.env("PATH", std::env::var_os("PATH").unwrap_or_default());
    let output = skiff.args(["why", &s.name, "-o", "json", "-n", &s.controller.namespace]).output().unwrap();
    let why = serde_json::from_slice(&output.stdout);
    (why.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr))), output.status.code())
}

/// Waits for this cause, since pods and Events trail the app, and checks the summary and the exit code.
#[track_caller]
fn answer(s: &Scenario, cause: &str, words: &[&str], code: i32) -> Value {
    let mut last = Value::Null;
    let (why, exit) = eventually(&format!("the cause is {cause}"), || {
        let (why, exit) = ask(s);
        if why["cause"] != last {
            eprintln!("{why:#}");
            last = why["cause"].clone();
        }
        (why["cause"] == cause).then_some((why, exit))
    });
    assert_says(&why["summary"], words);
    assert_eq!(exit, Some(code));
    why
}

#[track_caller]
fn fault(s: &Scenario, cause: &str, words: &[&str]) -> Value {
    let why = answer(s, cause, words, 1);
    assert_ne!(why["next"], json!([]), "a fault comes with something to do");
    why
}

/// An automated app of these manifests, with `spec` merged into its spec.
fn app_of(manifests: &[Value], spec: Value) -> Scenario {
    let s = scenario();
    s.commit(manifests);
    s.create_automated(spec);
    s
}

fn app_in_project(manifests: &[Value], rules: Value) -> Scenario {
    let s = scenario();
    s.declare(&project(&s.name).spec(rules));
    s.commit(manifests);
    s.create_automated(json!({"project": s.name}));
    s
}

/// An app whose Deployment `web` has a pod with this status of its container.
fn app_with_container(fields: Value, status: Value) -> Scenario {
    let s = app_of(&[web_with(fields).image("hold")], json!({}));
    let container = json!({"name": "main", "image": "hold", "ready": false, "restartCount": 0}).merge(status);
    s.set_pod_status("web", json!({"containerStatuses": [container]}));
    s
}

#[test]
fn a_healthy_app_is_no_fault_and_shows_its_warnings() {
    let s = scenario();
    deploy_automated(&s, &[deployment("web").sync_options("Prun=false")]);
    let why = answer(&s, "Healthy", &["Synced", "Healthy"], 0);
    assert_says(&why["evidence"], &["ConfigurationWarning", "Prun=false"]);
}

#[test]
fn a_sync_that_merely_takes_time_is_no_fault() {
    let s = scenario();
    start_by_hand(&s, &[held_pod("slow").wave(3), config_map("later").wave(4)]);
    wait_message(&s, "waiting for healthy state");
    answer(&s, "Syncing", &["wave 3", "/slow"], 0);
}

#[test]
fn a_missing_project() {
    fault(&app_of(&[config_map("a")], json!({"project": "nowhere"})), "ProjectMissing", &["nowhere", "does not exist"]);
}

#[test]
fn a_project_that_denies_the_repository_the_destination_or_a_kind() {
    let elsewhere = json!({"destinations": [{"server": "*", "namespace": "other"}]});
    let no_maps = json!({"namespaceResourceBlacklist": [{"group": "", "kind": "ConfigMap"}]});
    for (rules, word, field) in [
        (json!({"sourceRepos": []}), "the repository", "sourceRepos"),
        (elsewhere, "as a destination", "destinations"),
        (no_maps, "ConfigMap", "namespaceResourceBlacklist"),
    ] {
        let s = app_in_project(&[config_map("a")], rules);
        let why = fault(&s, "ProjectDenied", &[&s.name, "does not permit", word]);
        assert_says(&why["next"], &[field, &format!("edit appproject/{}", s.name)]);
    }
}

#[test]
fn an_unknown_cluster() {
    let s = app_of(&[config_map("a")], json!({"destination": {"server": "", "name": "attic"}}));
    fault(&s, "ClusterUnknown", &["no cluster is named attic"]);
}

#[test]
fn a_source_that_cannot_be_rendered() {
    fault(&app_of(&[config_map("a")], json!({"source": {"path": "misspelt"}})), "SourceError", &["misspelt"]);
}

#[test]
fn a_stuck_wave_is_followed_to_the_image() {
    let s = app_of(&[deployment("web").image("unpullable:9").wave(2), config_map("later").wave(3)], json!({}));
    wait_message(&s, "waiting for healthy state");
    let why = fault(&s, "ImagePull", &[&format!("Deployment {}/web", s.name), "unpullable:9"]);
    assert_says(&why["evidence"], &["wave 2", "ImagePullBackOff"]);
    assert_says(&why["next"], &[&format!("kubectl -n {} describe pod/{}", s.name, s.wait_pod("web"))]);
}

#[test]
fn a_crash_loop_shows_the_last_log_lines() {
    let s = app_of(&[deployment("web").image("fail")], json!({}));
    s.set_pod_log("web", &format!("first line\n{}panic: no database\n", "starting\n".repeat(50)));
    let why = fault(&s, "CrashLoop", &["/web keeps crashing", "main"]);
    assert_says(&why["evidence"], &["panic: no database"]);
    assert!(!why.to_string().contains("first line"));
}

#[test]
fn a_container_that_runs_out_of_memory() {
    let killed = json!({
        "restartCount": 4,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"reason": "OOMKilled", "exitCode": 137}},
    });
    let s = app_with_container(json!({"resources": {"limits": {"memory": "64Mi"}}}), killed);
    fault(&s, "OutOfMemory", &["/web", "64Mi"]);
}

#[test]
fn a_secret_that_a_pod_needs_is_missing() {
    let waiting = json!({"reason": "CreateContainerConfigError", "message": "secret \"db\" not found"});
    let s = app_with_container(json!({}), json!({"state": {"waiting": waiting}}));
    fault(&s, "MissingConfig", &["the Secret db does not exist"]);
}

#[test]
fn a_failing_readiness_probe_is_followed_to_its_event() {
    let running = json!({"state": {"running": {"startedAt": "2020-01-01T00:00:00Z"}}});
    let s = app_with_container(json!({"readinessProbe": {"tcpSocket": {"port": 80}}}), running);
    let pod = &s.get("Pod", &s.wait_pod("web"))["metadata"];
    s.apply(&object("v1", "Event", "probe").merge(json!({
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": s.name, "name": pod["name"], "uid": pod["uid"]},
        "type": "Warning",
        "reason": "Unhealthy",
        "message": "Readiness probe failed: connection refused",
    })));
    fault(&s, "NotReady", &["readiness probe", "connection refused"]);
}

#[test]
fn a_pod_that_no_node_can_take() {
    let s = app_of(&[deployment("web").image("hold")], json!({}));
    let message = "0/3 nodes are available: 3 Insufficient cpu.";
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
    s.set_pod_status("web", json!({"conditions": [refusal]}));
    fault(&s, "Unschedulable", &["/web", "Insufficient cpu"]);
}

#[test]
fn a_quota_that_refuses_the_pods() {
    let s = scenario();
    s.apply(&object("v1", "ResourceQuota", "tiny").spec(json!({"hard": {"pods": "0"}})));
    // A ReplicaSet keeps the message of its first failure, which must not be a missing account.
    s.wait_object("ServiceAccount", "default");
    s.commit(&[deployment("web")]);
    s.create_automated(json!({}));
    fault(&s, "QuotaExceeded", &["/web cannot create its pods", "tiny"]);
}

#[test]
fn a_claim_that_gets_no_volume() {
    let s = app_of(&[pvc("data").spec(json!({"storageClassName": "fast"}))], json!({}));
    fault(&s, "VolumePending", &["/data gets no volume", "fast"]);
}

#[test]
fn a_failed_hook_shows_its_last_log_lines() {
    let s = scenario();
    start_by_hand(&s, &[hook("migrate", "PreSync").image("fail"), config_map("a")]);
    assert_eq!(s.finish_sync(), "Failed");
    s.set_pod_log("migrate", "relation users does not exist\n");
    let why = fault(&s, "HookFailed", &["PreSync hook Job", "/migrate", "code 1"]);
    assert_says(&why["evidence"], &["relation users does not exist"]);
}

#[test]
fn a_refused_object_and_the_wait_for_its_retry() {
    let s = app_of(&[invalid_config_map("bad")], retries(3, "2m"));
    wait_message(&s, "Retrying attempt #1");
    fault(&s, "ObjectRefused", &["/bad", "no spaces allowed", "retry 1 of 3 is due in"]);
}

#[test]
fn a_kind_that_the_cluster_lacks() {
    fault(
        &app_of(&[widget("absent.example.com", "w")], retries(0, "1s")),
        "UnknownKind",
        &["Widget", "absent.example.com"],
    );
}

#[test]
fn a_false_ready_condition_and_then_three_upgrades_that_are_refused() {
    let s = scenario();
    let group = widget_group(&s);
    let unforced = |size: &str| database(size).merge(json!({"metadata": {"annotations": null}}));
    let (crd, gear) = (widget_crd(&group), widget(&group, "gear"));
    deploy(&s, &[crd.clone(), gear.clone()], json!({}));
    let ready = json!({"type": "Ready", "status": "False", "reason": "NoOil", "message": "it squeaks"});
    s.patch(&format!("{group}/v1/Widget"), "gear", json!({"status": {"conditions": [ready]}}));
    fault(&s, "ObjectNotReady", &["/gear is not ready", "NoOil", "it squeaks"]);

    let refused = |manifests: &[Value], cause: &str, words: &[&str]| {
        push(&s, manifests);
        assert_eq!(s.sync(), "Failed");
        fault(&s, cause, words)
    };
    let mut renamed = crd.clone();
    renamed["spec"]["versions"][0]["name"] = "v2".into();
    let why = refused(&[renamed], "ObjectRefused", &["it drops v1"]);
    assert_says(&why["next"], &["kubectl replace", "/status/storedVersions/0"]);

    push(&s, &[crd.clone(), gear.clone(), unforced("1Gi")]);
    assert_eq!(s.sync(), "Succeeded");
    let why = refused(&[crd, gear, unforced("2Gi")], "ObjectRefused", &["/db", "volumeClaimTemplates"]);
    assert_says(&why["next"], &["Force=true", "--cascade=orphan"]);

    let budget = object("policy/v1beta1", "PodDisruptionBudget", "web").spec(json!({"minAvailable": 1}));
    let why = refused(&[budget], "UnknownKind", &["in policy/v1, and not in policy/v1beta1"]);
    assert_says(&why["next"], &["apiVersion to policy/v1,", "newer chart"]);
}

#[test]
fn a_drift_names_the_field_and_the_manager() {
    let s = scenario();
    deploy(&s, &[config_map("settings")], json!({}));
    drift(&s, "settings");
    fault(&s, "Drift", &["/settings has drifted", "tester changed /data/key"]);
}

#[test]
fn a_fight_over_a_field() {
    let s = scenario();
    deploy_automated(&s, &[config_map("contested")]);
    for _ in 0..3 {
        drift(&s, "contested");
        wait_healed(&s, "contested");
    }
    let why = fault(&s, "FieldFight", &["tester keeps changing /data/key"]);
    assert_says(&why["next"], &["ignoreDifferences"]);
}

#[test]
fn a_held_prune() {
    let s = scenario();
    let maps: Vec<Value> = (0..6).map(|number| config_map(&format!("map-{number}"))).collect();
    deploy_automated(&s, &maps);
    push(&s, &maps[..1]);
    let why = fault(&s, "PruneHeld", &["5 of the app's 6 objects"]);
    assert_says(&why["next"], &[&format!("skiff approve {} -n {}", s.name, s.home)]);
}

#[test]
fn a_prune_that_asks_for_confirmation() {
    let s = scenario();
    deploy_automated(&s, &[config_map("kept"), config_map("dear").sync_options("Prune=confirm")]);
    push(&s, &[config_map("kept")]);
    fault(&s, "NeedsConfirmation", &["/dear", "Prune=confirm"]);
}

#[test]
fn a_closed_window_and_when_it_opens() {
    let leap_day = json!({"kind": "allow", "schedule": "0 0 29 2 *", "duration": "1m", "applications": ["*"]});
    let s = app_in_project(&[config_map("a")], json!({"syncWindows": [leap_day]}));
    fault(&s, "WindowClosed", &["sync window", "-02-29T00:00:00Z"]);
}

#[test]
fn a_dependency_that_does_not_exist() {
    let s = scenario();
    s.commit(&[config_map("a")]);
    s.create(json!({}));
    s.edit(json!({"spec": {"syncPolicy": {"automated": {}}}}).annotate("skiff/depends-on", "no-such-app"));
    fault(&s, "DependencyBroken", &["no-such-app, which does not exist"]);
}

#[test]
fn a_finalizer_that_blocks_a_prune_or_the_apps_deletion() {
    let (pruning, leaving) = (scenario(), scenario());
    for s in [&pruning, &leaving] {
        deploy_automated(s, &[config_map("kept"), config_map("pinned")]);
        pin(s, "pinned");
    }
    push(&pruning, &[config_map("kept")]);
    delete_with_cascade(&leaving);
    for s in [&pruning, &leaving] {
        fault(s, "Finalizer", &["/pinned cannot be deleted", "example.com/pin"]);
        unpin(s, "pinned");
    }
}

#[test]
fn a_change_that_nobody_has_synced_and_then_what_it_leaves_over() {
    let s = scenario();
    deploy(&s, &[config_map("old")], json!({}));
    push(&s, &[config_map("new")]);
    fault(&s, "ManualSyncNeeded", &["/new", "automated sync is off"]);
    assert_eq!(s.sync(), "Succeeded");
    let why = fault(&s, "Leftovers", &["no longer declares", "/old"]);
    assert_says(&why["next"], &[&format!("skiff sync {} --prune", s.name)]);
}

#[test]
fn a_broken_child_app() {
    let (parent, child) = (scenario(), scenario());
    child.commit(&[config_map("a")]);
    deploy_automated(&parent, &[child_manifest(&child).spec(json!({"source": {"path": "misspelt"}}))]);
    let why = fault(&parent, "ChildUnhealthy", &[&child.name, "misspelt"]);
    assert_says(&why["next"], &[&format!("skiff why {}", child.name)]);
    // The parent goes first, or it would make the child again.
    drop(parent);
}

#[test]
fn an_app_that_is_skipped() {
    let s = scenario();
    s.declare(&s.application().annotate("argocd.argoproj.io/skip-reconcile", "true"));
    fault(&s, "Skipped", &["skip-reconcile"]);
}

#[test]
fn a_controller_that_has_stopped() {
    let s = alone();
    deploy_automated(&s, &[config_map("a")]);
    s.controller.terminate();
    let late = s.sibling();
    late.create(json!({}));
    fault(&late, "ControllerDown", &["no Skiff controller", &s.controller.namespace]);
}
