//! The first day, step by step. Each step checks what it claims.

use std::fs;

use serde_json::json;
use skiff_harness::FirstDay;

use crate::terminal::{kubectl, print_output, say, skiff};

type Step = (&'static str, fn(&FirstDay));

const STEPS: [Step; 8] = [
    ("An Application in Git becomes a running app", deploy),
    ("An edit by hand is undone", edit_by_hand),
    ("A scaled Deployment is left alone", scale),
    ("A file removed from Git is pruned", prune),
    ("A mistyped path deletes nothing", mistype_the_path),
    ("A Lua script fixes the health of a LoadBalancer", fix_health),
    ("A pause lets an edit by hand stay", pause),
    ("A rollback holds until Git has a fix", roll_back),
];

/// Runs and shows every step.
pub fn show_all(day: &FirstDay) {
    for (number, (title, step)) in (1..).zip(STEPS) {
        println!("\n[{number}/{}] {title}", STEPS.len());
        step(day);
    }
}

fn deploy(day: &FirstDay) {
    let revision = day.repo.commit();
    say(&format!("The folder apps/web of examples/first-day is now in the repository {}.", day.repo.url()));
    apply(day, "project.yaml");
    apply(day, "application.yaml");
    day.wait_deployed(&revision);

    let mut written: Vec<_> = day.writes().iter().map(|write| format!("{}/{}", write.resource, write.name)).collect();
    written.dedup();
    assert_eq!(written, ["namespaces/web", "jobs/migrate", "services/web", "configmaps/banner", "deployments/web"]);
    say("Skiff made the namespace, ran the PreSync Job, then applied wave -1 and wave 0. From the audit log:");
    print_output(&written.join("\n"));
    show_apps(day);
    kubectl(day, "-n web get jobs,services,deployments");
}

fn edit_by_hand(day: &FirstDay) {
    let declared = image(day);
    kubectl(day, "-n web set image deployment/web web=nginx:edited");
    day.eventually("the edit is undone", || image(day) == declared);
    day.settle();
    show_image(day);
    say("The image is again the one in Git.");
}

fn scale(day: &FirstDay) {
    kubectl(day, "-n web scale deployment web --replicas=5");
    day.eventually("five pods are ready", || day.get("Deployment", "web")["status"]["availableReplicas"] == 5);
    day.settle();
    assert_eq!(day.get("Deployment", "web")["spec"]["replicas"], 5, "the scale was undone");
    day.wait_sync_status("Synced");
    kubectl(day, "-n web get deployment web");
    show_apps(day);
    say("Git says 2, but the Application ignores /spec/replicas.");
}

fn prune(day: &FirstDay) {
    kubectl(day, "-n web get configmap banner");
    let revision = day.repo.remove("apps/web/banner.yaml").commit();
    say("A commit removes apps/web/banner.yaml. The demo asks for a refresh rather than wait for the next poll.");
    day.refresh();
    day.wait_deployed(&revision);
    day.wait_gone("ConfigMap", "banner");
    kubectl(day, "-n web get configmaps");
    say("The ConfigMap banner is gone.");
}

fn mistype_the_path(day: &FirstDay) {
    let writes = day.writes();
    say("The Application's path is changed to apps/wbe.");
    day.edit(json!({"spec": {"source": {"path": "apps/wbe"}}}));
    let message = day.wait_condition("ComparisonError");
    day.settle();
    assert_eq!(day.writes(), writes, "the cluster was changed");
    show_apps(day);
    print_output(&format!("ComparisonError: {message}"));
    kubectl(day, "-n web get services,deployments");
    say("Nothing was written or deleted. With the path put right:");
    apply(day, "application.yaml");
    day.wait_sync_status("Synced");
    show_apps(day);
}

fn fix_health(day: &FirstDay) {
    let revision = day.commit_load_balancer();
    say("A commit makes the Service a LoadBalancer. Nothing here gives it an address, so the sync waits.");
    day.refresh();
    day.eventually("the Service waits for an address", || {
        day.resource("Service", "web")["health"]["status"] == "Progressing"
    });
    kubectl(day, "-n web get service web");
    show_apps(day);
    say("A script in argocd-cm says that no address is needed.");
    apply(day, "argocd-cm.yaml");
    day.wait_deployed(&revision);
    show_apps(day);
}

fn pause(day: &FirstDay) {
    let declared = image(day);
    skiff(day, "pause web --for 2h --reason debugging");
    day.wait_condition("PauseWarning");
    kubectl(day, "-n web set image deployment/web web=nginx:debug");
    day.wait_sync_status("OutOfSync");
    day.settle();
    assert_eq!(image(day), "nginx:debug", "the edit was undone during the pause");
    skiff(day, "status");
    say("Skiff sees the edit, and leaves it until the pause ends.");
    skiff(day, "resume web");
    day.eventually("the edit is undone", || image(day) == declared);
    day.settle();
    show_image(day);
}

fn roll_back(day: &FirstDay) {
    let good = image(day);
    say("A commit upgrades to nginx:1.28.0. Suppose that this release misbehaves.");
    release(day, &good, "nginx:1.28.0");
    skiff(day, "history web");
    skiff(day, "rollback web --yes");
    day.wait_condition("RollbackWarning");
    day.settle();
    assert_eq!(image(day), good, "the rollback did not hold");
    show_image(day);
    skiff(day, "status");
    say("Automated sync is on, yet the old release stays. A commit with nginx:1.28.1 ends the rollback.");
    release(day, "nginx:1.28.0", "nginx:1.28.1");
    day.eventually("the rollback has ended", || day.condition("RollbackWarning").is_none());
    show_image(day);
    skiff(day, "status");
}

/// Commits a change of the image, and waits until it runs.
fn release(day: &FirstDay, old: &str, new: &str) {
    let file = "apps/web/deployment.yaml";
    let manifest = fs::read_to_string(day.repo.path().join(file)).expect("the Deployment's file cannot be read");
    let revision = day.repo.write(file, manifest.replace(old, new)).commit();
    day.refresh();
    day.wait_deployed(&revision);
    assert_eq!(image(day), new, "the commit was not deployed");
}

fn image(day: &FirstDay) -> String {
    let pod = &day.get("Deployment", "web")["spec"]["template"]["spec"];
    pod["containers"][0]["image"].as_str().unwrap_or_default().to_owned()
}

fn show_image(day: &FirstDay) {
    kubectl(day, "-n web get deployment web -o custom-columns=NAME:.metadata.name,IMAGE:..image");
}

fn apply(day: &FirstDay, file: &str) {
    println!("  $ kubectl -n argocd apply -f {file}");
    print_output(&day.apply_example(file));
}

fn show_apps(day: &FirstDay) {
    kubectl(day, "-n argocd get applications");
}
