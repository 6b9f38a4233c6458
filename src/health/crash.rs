//! Pods that will not become ready by waiting. Their workload says Progressing for minutes, or for ever.

use std::time::Duration;

use serde_json::Value;

use super::pod::{container_statuses, is_stuck_pod};
use crate::base::Time;
use crate::manifest::json::text;

/// A container with no readiness probe counts as ready between two crashes.
const STEADY_AFTER: Duration = Duration::from_secs(30);
/// A first start often fails once or twice, as while a database comes up.
const LASTING_RESTARTS: i64 = 3;

/// What is wrong with a pod.
#[derive(Clone, Debug, PartialEq)]
pub struct PodFault {
    /// It follows the name of the workload, and stays the same from one crash to the next.
    pub words: String,
    /// It is unlikely to pass by itself.
    pub is_lasting: bool,
    pub pod_created: Time,
}

impl PodFault {
    pub fn of(pod: &Value, now: Time) -> Option<Self> {
        if !pod["metadata"]["deletionTimestamp"].is_null()
            || matches!(text(pod, "/status/phase"), "Succeeded" | "Failed")
        {
            return None;
        }
        let stuck = || container_statuses(pod).filter(|_| is_stuck_pod(pod)).find_map(cannot_start);
        let (words, is_lasting) = stuck().or_else(|| container_statuses(pod).find_map(|it| crashes(it, now)))?;
        Some(Self {
            words,
            is_lasting,
            pod_created: text(pod, "/metadata/creationTimestamp").parse().unwrap_or_default(),
        })
    }
}

fn cannot_start(container: &Value) -> Option<(String, bool)> {
    let (reason, name) = (text(container, "/state/waiting/reason"), text(container, "/name"));
    if reason.contains("Image") || reason == "RegistryUnavailable" {
        let is_lasting = !matches!(reason, "ErrImagePull" | "RegistryUnavailable");
        return Some((format!("cannot pull the image {}", text(container, "/image")), is_lasting));
    }
    // A Secret that an operator is about to write ends this.
    (reason.ends_with("Error") || reason.ends_with("Failed"))
        .then(|| (format!("cannot start the container {name}: {}", text(container, "/state/waiting/message")), false))
}

fn crashes(container: &Value, now: Time) -> Option<(String, bool)> {
    let ends = [&container["state"]["terminated"], &container["lastState"]["terminated"]];
    let end = ends.into_iter().find(|it| it.is_object()).unwrap_or(&Value::Null);
    let (restarts, code) = (container["restartCount"].as_i64().unwrap_or(0), end["exitCode"].as_i64());
    let is_recent = text(end, "/finishedAt").parse().is_ok_and(|at| now.since(at) < STEADY_AFTER);
    // An init container that has ended well stays so.
    let is_done = container["state"]["terminated"]["exitCode"] == 0 && container["ready"] == true;
    if text(container, "/state/waiting/reason") != "CrashLoopBackOff" && (restarts < 2 || !is_recent || is_done) {
        return None;
    }
    let how = match code {
        _ if end["reason"] == "OOMKilled" => " runs out of memory (OOMKilled)".to_owned(),
        Some(code) => format!(" exits with code {code}"),
        None => " exits".to_owned(),
    };
    Some((format!("keeps crashing: the container {}{how}", text(container, "/name")), restarts >= LASTING_RESTARTS))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fault(mut container: Value) -> Option<(String, bool)> {
        json_patch::merge(&mut container, &json!({"name": "main", "image": "web:2"}));
        let pod = json!({"status": {"phase": "Running", "containerStatuses": [container]}});
        PodFault::of(&pod, Time::from_unix(100)).map(|it| (it.words, it.is_lasting))
    }

    #[test]
    fn a_crash_loop_has_the_same_words_between_two_crashes() {
        let ended = |at| json!({"terminated": {"exitCode": 1, "finishedAt": Time::from_unix(at)}});
        let waiting = fault(
            json!({"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": ended(0), "restartCount": 4}),
        );
        assert_eq!(waiting, Some(("keeps crashing: the container main exits with code 1".into(), true)));
        let running = |at, restarts| {
            fault(json!({"state": {"running": {}}, "ready": true, "lastState": ended(at), "restartCount": restarts}))
        };
        assert_eq!(running(90, 5), waiting);
        assert_eq!((running(60, 5), running(90, 1)), (None, None));
    }

    #[test]
    fn a_first_failure_to_pull_may_pass_and_a_start_is_no_fault() {
        let waiting = |reason: &str| fault(json!({"state": {"waiting": {"reason": reason}}}));
        assert_eq!(waiting("ErrImagePull"), Some(("cannot pull the image web:2".into(), false)));
        assert_eq!(waiting("ImagePullBackOff"), Some(("cannot pull the image web:2".into(), true)));
        assert_eq!(waiting("ContainerCreating"), None);
    }
}
