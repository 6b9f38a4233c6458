//! A stand-in for the kubelet. It runs nothing: it writes the status that a pod's image or name asks for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Api, eventually, items, must, text};

/// What becomes of a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    /// A server becomes ready; any other pod succeeds.
    Succeed,
    /// A server sits in CrashLoopBackOff; any other pod fails.
    Fail,
    /// It stays Pending until a test releases it.
    Hold,
    /// It sits in ImagePullBackOff until a test releases it.
    Unpullable,
}

impl Fate {
    fn of(pod: &Value) -> Self {
        let prefixes = [("fail", Self::Fail), ("hold", Self::Hold), ("unpullable", Self::Unpullable)];
        let asked_by = |word: &Value| prefixes.into_iter().find(|(prefix, _)| text(word).starts_with(*prefix));
        let asked = asked_by(&pod["spec"]["containers"][0]["image"]).or_else(|| asked_by(&pod["metadata"]["name"]));
        asked.map_or(Self::Succeed, |(_, fate)| fate)
    }
}

/// Looks after all pods of a cluster until it is dropped.
pub(crate) struct Kubelet {
    stopped: Arc<AtomicBool>,
}

impl Kubelet {
    pub fn start(api: Api) -> Self {
        let stopped = Arc::new(AtomicBool::new(false));
        let stop = stopped.clone();
        thread::spawn(move || {
            while !stop.load(Ordering::SeqCst) {
                // A new watch shows every pod again, so whatever failed is retried.
                let _ = api.watch("Pod", |event| match text(&event["type"]) {
                    "ADDED" | "MODIFIED" => look_after(&api, &event["object"]),
                    _ => Ok(()),
                });
                thread::sleep(Duration::from_millis(100));
            }
        });
        Self { stopped }
    }
}

impl Drop for Kubelet {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
    }
}

/// Waits until the workload or pod `name` has pending pods, and gives them all a fate.
#[track_caller]
pub(crate) fn release(api: &Api, namespace: &str, name: &str, fate: Fate) {
    let belongs = |pod: &Value| pod["metadata"]["labels"]["app"] == name || pod["metadata"]["name"] == name;
    eventually(&format!("{name} has a pending pod to release"), || {
        let mut pods = api.list("Pod", namespace);
        pods.retain(|pod| belongs(pod) && is_pending(pod));
        !pods.is_empty() && pods.iter().all(|pod| must(write_status(api, pod, fate)))
    });
}

fn look_after(api: &Api, pod: &Value) -> Result<()> {
    let metadata = &pod["metadata"];
    if metadata["deletionGracePeriodSeconds"].as_u64().is_some_and(|seconds| seconds > 0) {
        let (namespace, name) = (text(&metadata["namespace"]), text(&metadata["name"]));
        api.send("DELETE", &format!("/api/v1/namespaces/{namespace}/pods/{name}?gracePeriodSeconds=0"), None)?;
    } else if is_pending(pod) && pod["status"]["containerStatuses"].is_null() && Fate::of(pod) != Fate::Hold {
        write_status(api, pod, Fate::of(pod))?;
    }
    Ok(())
}

fn is_pending(pod: &Value) -> bool {
    pod["status"]["phase"] == "Pending" && pod["metadata"]["deletionTimestamp"].is_null()
}

/// False if the pod has changed or gone since it was read.
fn write_status(api: &Api, pod: &Value, fate: Fate) -> Result<bool> {
    let metadata = &pod["metadata"];
    let patch = json!({"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": status(pod, fate)});
    let name = format!("{}/status", text(&metadata["name"]));
    let reply = api.try_patch("Pod", text(&metadata["namespace"]), &name, patch)?;
    if matches!(reply.code, 404 | 409) { Ok(false) } else { reply.accepted().map(|_| true) }
}

fn status(pod: &Value, fate: Fate) -> Value {
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    let waiting = |reason: &str, message: &str| json!({"waiting": {"reason": reason, "message": message}});
    let ended = |code: u8, reason: &str| json!({"terminated": {"exitCode": code, "reason": reason, "finishedAt": now}});
    let serves = pod["spec"]["restartPolicy"] == "Always";
    let (phase, state) = match fate {
        Fate::Succeed if serves => ("Running", json!({"running": {"startedAt": now}})),
        Fate::Succeed => ("Succeeded", ended(0, "Completed")),
        // A failed pod would be replaced by its ReplicaSet, without end.
        Fate::Fail if serves => ("Running", waiting("CrashLoopBackOff", "back-off restarting failed container")),
        Fate::Fail => ("Failed", ended(1, "Error")),
        Fate::Hold => ("Pending", waiting("ContainerCreating", "")),
        Fate::Unpullable => ("Pending", waiting("ImagePullBackOff", "Back-off pulling image")),
    };
    let ready = serves && fate == Fate::Succeed;
    let containers = items(&pod["spec"]["containers"]).iter().map(|container| {
        json!({"name": container["name"], "image": container["image"], "ready": ready, "restartCount": 0, "state": state})
    });
    let containers: Vec<_> = containers.collect();
    let condition = json!({"type": "Ready", "status": if ready { "True" } else { "False" }, "lastTransitionTime": now});
    json!({"phase": phase, "startTime": now, "conditions": [condition], "containerStatuses": containers})
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(name: &str, image: &str, restart: &str) -> Value {
        json!({"metadata": {"name": name}, "spec": {"restartPolicy": restart, "containers": [{"image": image}]}})
    }

    #[test]
    fn the_image_decides_before_the_name() {
        assert_eq!(Fate::of(&pod("web", "nginx", "Always")), Fate::Succeed);
        assert_eq!(Fate::of(&pod("hold-x7", "nginx", "Always")), Fate::Hold);
        assert_eq!(Fate::of(&pod("hold-x7", "fail:2", "Always")), Fate::Fail);
        assert_eq!(Fate::of(&pod("web", "unpullable", "Always")), Fate::Unpullable);
    }

    #[test]
    fn servers_keep_running_and_other_pods_end() {
        let outcome = |restart: &str, fate: Fate| {
            let status = status(&pod("web", "nginx", restart), fate);
            format!("{} {}", text(&status["phase"]), text(&status["conditions"][0]["status"]))
        };
        assert_eq!(outcome("Always", Fate::Succeed), "Running True");
        assert_eq!(outcome("Always", Fate::Fail), "Running False");
        assert_eq!(outcome("Never", Fate::Succeed), "Succeeded False");
        assert_eq!(outcome("Never", Fate::Fail), "Failed False");
        assert_eq!(outcome("Never", Fate::Unpullable), "Pending False");
    }
}
