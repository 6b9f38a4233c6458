//! A user's first day, from `examples/first-day`.

use serde_json::json;
use skiff_harness::FirstDay;

use crate::support::alone;

#[test]
fn the_first_day() {
    let day = FirstDay::new(alone().controller.clone());
    the_app_is_deployed_in_order(&day);
    an_edit_by_hand_is_undone(&day);
    a_scaled_deployment_is_left_alone(&day);
    a_file_removed_from_git_is_pruned(&day);
    a_mistyped_path_deletes_nothing(&day);
    a_lua_script_makes_the_load_balancer_healthy(&day);
}

fn the_app_is_deployed_in_order(day: &FirstDay) {
    let revision = day.repo.commit();
    day.apply_example("project.yaml");
    day.apply_example("application.yaml");
    day.wait_deployed(&revision);

    let mut written: Vec<_> = day.writes().into_iter().map(|write| write.resource).collect();
    written.dedup();
    assert_eq!(written, ["namespaces", "jobs", "services", "configmaps", "deployments"]);
    assert_eq!(day.operation()["phase"], "Succeeded");
    assert_eq!(day.history(), [revision]);

    let table = day.controller.plane.kubectl(&["-n", &day.controller.namespace, "get", "applications"], "");
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(row, ["web", "Synced", "Healthy"]);
}

fn an_edit_by_hand_is_undone(day: &FirstDay) {
    day.patch("ConfigMap", "banner", json!({"data": {"text": "Edited by hand"}}));
    day.eventually("the edit is undone", || day.get("ConfigMap", "banner")["data"]["text"] == "Opening soon");
    day.settle();
}

fn a_scaled_deployment_is_left_alone(day: &FirstDay) {
    day.patch("Deployment", "web/scale", json!({"spec": {"replicas": 5}}));
    day.settle();
    assert_eq!(day.get("Deployment", "web")["spec"]["replicas"], 5);
    assert_eq!(day.status()["sync"]["status"], "Synced");
}

fn a_file_removed_from_git_is_pruned(day: &FirstDay) {
    let first_hook = day.get("Job", "migrate")["metadata"]["uid"].clone();
    let revision = day.repo.remove("apps/web/banner.yaml").commit();
    day.refresh();
    day.wait_deployed(&revision);
    assert!(!day.exists("ConfigMap", "banner"));
    assert_eq!(day.result("ConfigMap", "banner")["status"], "Pruned");
    assert_ne!(day.wait_object("Job", "migrate")["metadata"]["uid"], first_hook, "the hook runs again");
}

fn a_mistyped_path_deletes_nothing(day: &FirstDay) {
    let writes = day.writes();
    day.edit(json!({"spec": {"source": {"path": "apps/wbe"}}}));
    let message = day.wait_condition("ComparisonError");
    assert!(message.contains("apps/wbe"), "{message}");
    day.settle();
    assert_eq!(day.status()["sync"]["status"], "Unknown");
    assert_eq!(day.writes(), writes);

    day.apply_example("application.yaml");
    day.wait_sync_status("Synced");
    assert_eq!(day.condition("ComparisonError"), None);
}

fn a_lua_script_makes_the_load_balancer_healthy(day: &FirstDay) {
    let revision = day.commit_load_balancer();
    day.refresh();
    day.eventually("the Service waits for an address", || {
        day.resource("Service", "web")["health"]["status"] == "Progressing"
    });
    assert_eq!(day.operation()["phase"], "Running");

    day.apply_example("argocd-cm.yaml");
    day.wait_deployed(&revision);
    assert_eq!(day.resource("Service", "web")["health"]["message"], "No address is expected on this cluster");
}
