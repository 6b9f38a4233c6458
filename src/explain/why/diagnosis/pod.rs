//! Why a pod does not run: its containers' states, its conditions and its Events.

use std::time::Duration;

use serde_json::Value;

use super::{Case, because, span};
use crate::base::Time;
use crate::explain::evidence::Event;
use crate::explain::report::ObjectRef;
use crate::explain::why::answer::QUOTED_LOG;
use crate::explain::why::facts::{Suspect, pod_ref, time_at};
use crate::explain::why::{Cause, Why};
use crate::health::{Conditions, container_statuses, is_stuck_pod};
use crate::manifest::Key;
use crate::manifest::json::{items, text};

/// How long a container may run without being ready before that counts as a fault.
const START_UP: Duration = Duration::from_secs(120);
const MOST_EVENTS: usize = 5;
const SET_UP_FAILURES: &[&str] = &["FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"];

/// Ranks a pod as a suspect: a plain fault above mere slowness, then the newest. `None` if it is ready or over.
pub fn concern(pod: &Value) -> Option<(bool, Option<Time>)> {
    let is_over = match text(pod, "/status/phase") {
        // A server's evicted pods stay around long after they were replaced.
        "Failed" => pod["spec"]["restartPolicy"] == "Always",
        phase => phase == "Succeeded",
    };
    let is_ready = Conditions::of(pod).get("Ready").is_some_and(|it| it.is_true());
    let is_plain = is_stuck_pod(pod) || crashed(pod).is_some() || unschedulable(pod).is_some();
    (!is_over && !is_ready).then(|| (is_plain, time_at(pod, "/metadata/creationTimestamp")))
}

/// The container whose log would tell most, and whether to read its previous run.
pub fn telling_log(pod: &Value) -> Option<(&str, bool)> {
    match crashed(pod) {
        Some(container) => Some((text(container, "/name"), container["state"]["running"].is_object())),
        None => unready(pod).map(|container| (text(container, "/name"), false)),
    }
}

/// What the scheduler says.
pub fn unschedulable(pod: &Value) -> Option<&str> {
    let refusal = Conditions::of(pod).get("PodScheduled").filter(|it| it.reason == "Unschedulable")?;
    refusal.message.split(" preemption:").next()
}

/// The fault of the suspect's pod, if it has one. `subject` names the suspect in the summary.
pub(super) fn fault(case: &Case, suspect: &Suspect, subject: &str) -> Option<Why> {
    let pod = suspect.pod.as_ref()?;
    let object = pod_ref(pod);
    let why = cannot_create(case, pod, subject)
        .or_else(|| crash(case, pod, subject))
        .or_else(|| cannot_set_up(case, suspect, pod, subject))
        .or_else(|| not_ready(case, suspect, pod, subject))?;
    let mut why = with_events(why, suspect);
    if let Some((container, previous)) = telling_log(pod) {
        let words = ["logs", &object.name, "-c", container, "--previous"];
        let words = if previous { &words[..] } else { &words[..4] };
        why = why
            .listing(Some(&object), format!("{QUOTED_LOG} of the container {container}"), suspect.log.clone())
            .then(case.kubectl("Read the whole log", &object.namespace, words))
            .then(case.logs("Or read the logs of all the app's pods", &object));
    }
    Some(why.then(case.describe("Look at the pod", &object)))
}

fn cannot_create(case: &Case, pod: &Value, subject: &str) -> Option<Why> {
    let is_about_image = |reason: &str| reason.contains("Image") || reason == "RegistryUnavailable";
    let is_error = |reason: &str| is_about_image(reason) || reason.ends_with("Error");
    let container = container_statuses(pod).find(|it| is_error(text(it, "/state/waiting/reason")))?;
    let (reason, message) = (text(container, "/state/waiting/reason"), text(container, "/state/waiting/message"));
    let name = text(container, "/name");
    let why = if is_about_image(reason) {
        let image = text(declared(pod, name).unwrap_or(container), "/image");
        Why::new(Cause::ImagePull, format!("{subject} cannot start: the image {image} cannot be pulled"))
            .advising("Check the image's name and tag, and for a private registry the pod's imagePullSecrets")
    } else {
        missing_config(case, pod, subject, message).unwrap_or_else(|| {
            Why::new(Cause::CannotStart, format!("{subject} cannot start its container {name}{}", because(message)))
        })
    };
    Some(why.noting(Some(&pod_ref(pod)), format!("The container {name} is in {reason}{}", because(message))))
}

/// Reads the kubelet's `secret "db" not found` and `couldn't find key url in Secret prod/db`.
fn missing_config(case: &Case, pod: &Value, subject: &str, message: &str) -> Option<Why> {
    let absent = |word: &str, kind: &'static str| {
        let (name, _) = message.split_once(&format!("{word} \""))?.1.split_once("\" not found")?;
        Some((kind, format!("the {kind} {name} does not exist")))
    };
    let keyless = || {
        let (key, object) = message.split_once("couldn't find key ")?.1.split_once(" in ")?;
        Some((if object.starts_with("Secret") { "Secret" } else { "ConfigMap" }, format!("{object} has no key {key}")))
    };
    let (kind, reason) = absent("configmap", "ConfigMap").or_else(|| absent("secret", "Secret")).or_else(keyless)?;
    let words = ["get", &format!("{}s", kind.to_lowercase())];
    let list = case.kubectl("Add it, or correct the name; these exist", text(pod, "/metadata/namespace"), &words);
    Some(Why::new(Cause::MissingConfig, format!("{subject} cannot start: {reason}")).then(list))
}

fn crash(case: &Case, pod: &Value, subject: &str) -> Option<Why> {
    let has_ended = pod["status"]["phase"] == "Failed";
    let Some(container) = crashed(pod) else {
        return has_ended
            .then(|| Why::new(Cause::PodFailed, format!("{subject} failed{}", because(text(pod, "/status/message")))));
    };
    // One that has run for long since its last crash is unready for another reason.
    if case.age(time_at(container, "/state/running/startedAt")) >= START_UP {
        return None;
    }
    let (name, end) = (text(container, "/name"), last_end(container));
    let code = end["exitCode"].as_i64().map(|code| format!(" with code {code}")).unwrap_or_default();
    let why = if end["reason"] == "OOMKilled" {
        let limit = declared(pod, name).and_then(|it| it["resources"]["limits"]["memory"].as_str());
        let limit = limit.map(|it| format!(" at its limit of {it}")).unwrap_or_default();
        Why::new(Cause::OutOfMemory, format!("{subject} runs out of memory: the container {name} was killed{limit}"))
            .advising("Raise the container's resources.limits.memory, or find what uses so much")
    } else if has_ended {
        Why::new(Cause::PodFailed, format!("{subject} failed: the container {name} exited{code}"))
    } else {
        Why::new(Cause::CrashLoop, format!("{subject} keeps crashing: the container {name} exits{code}"))
    };
    let restarts = container["restartCount"].as_i64().filter(|count| *count > 0);
    let restarts = restarts.map(|count| format!("Restarts of the container {name}: {count}")).unwrap_or_default();
    let last_words = text(end, "/message").lines().map(str::to_owned);
    Some(why.noting(Some(&pod_ref(pod)), restarts).listing(None, "Its termination message", last_words))
}

fn cannot_set_up(case: &Case, suspect: &Suspect, pod: &Value, subject: &str) -> Option<Why> {
    if let Some(reason) = unschedulable(pod) {
        let summary = format!("{subject} cannot start: no node can take its pod{}", because(reason));
        let step = case.kubectl("Compare the pod's needs with the nodes", "", &["describe", "nodes"]);
        return Some(Why::new(Cause::Unschedulable, summary).then(step));
    }
    // A later Event of the pod means that it has got past the failure.
    let last = suspect.events.iter().find(|it| it.object.kind == "Pod" && it.reason != "Scheduled")?;
    if pod["status"]["phase"] != "Pending" || !SET_UP_FAILURES.contains(&last.reason.as_str()) {
        return None;
    }
    let other = || Why::new(Cause::CannotStart, format!("{subject} cannot start: {}", last.message));
    Some(missing_config(case, pod, subject, &last.message).unwrap_or_else(other))
}

/// Probes fail for a while at any start, so that alone is no fault.
fn not_ready(case: &Case, suspect: &Suspect, pod: &Value, subject: &str) -> Option<Why> {
    let container = unready(pod)?;
    let (name, age) = (text(container, "/name"), case.age(time_at(container, "/state/running/startedAt")));
    let probe = |field: &str| declared(pod, name).map(|it| &it[field]).filter(|it| it.is_object());
    let starting = probe("startupProbe").filter(|_| container["started"] == false);
    if age < starting.or(probe("readinessProbe")).map_or(START_UP, allowance) {
        return None;
    }
    let is_probe = |it: &&Event| it.reason == "Unhealthy";
    let said = suspect.events.iter().find(is_probe).map(|it| format!(" ({})", it.message)).unwrap_or_default();
    let which = if starting.is_some() { "startup" } else { "readiness" };
    let summary = format!("{subject} is not ready: the container {name} fails its {which} probe{said}");
    let why = Why::new(Cause::NotReady, summary);
    Some(why.noting(Some(&pod_ref(pod)), format!("The container has run for {}", span(age))))
}

/// The time that a probe's own settings give the container, and at least a minute.
fn allowance(probe: &Value) -> Duration {
    let number = |field: &str| probe[field].as_u64().unwrap_or(0);
    let tries = number("periodSeconds").saturating_mul(number("failureThreshold"));
    Duration::from_secs(tries.saturating_add(number("initialDelaySeconds")).max(60))
}

fn declared<'a>(pod: &'a Value, name: &str) -> Option<&'a Value> {
    items(pod, "/spec/initContainers").iter().chain(items(pod, "/spec/containers")).find(|it| it["name"] == name)
}

/// Null if the container has never ended.
fn last_end(container: &Value) -> &Value {
    let present = &container["state"]["terminated"];
    if present.is_object() { present } else { &container["lastState"]["terminated"] }
}

fn crashed(pod: &Value) -> Option<&Value> {
    container_statuses(pod).filter(|it| it["ready"] != true).find(|it| {
        it["state"]["waiting"]["reason"] == "CrashLoopBackOff"
            || last_end(it)["exitCode"].as_i64().is_some_and(|code| code != 0)
    })
}

fn unready(pod: &Value) -> Option<&Value> {
    items(pod, "/status/containerStatuses").iter().find(|it| it["ready"] != true && it["state"]["running"].is_object())
}

/// Adds the newest warnings.
pub fn with_events(why: Why, suspect: &Suspect) -> Why {
    let line = |event: &Event| {
        let times = if event.count > 1 { format!(" ({} times)", event.count) } else { String::new() };
        format!("{}: {}{times}", event.reason, event.message)
    };
    why.listing(None, "Warning events", suspect.events.iter().filter(|it| it.warning).take(MOST_EVENTS).map(line))
}

/// `said` is what the sync recorded of the hook, which may since have been deleted.
pub(super) fn hook_failure(case: &Case, hook_type: &str, key: &Key, said: &str) -> Why {
    let (subject, object) = (format!("The {hook_type} hook {}", key.describe()), ObjectRef::from(key));
    let plain = || Why::new(Cause::HookFailed, format!("{subject} failed{}", because(said)));
    let Some(suspect) = case.facts.suspect(key) else {
        return plain().noting(Some(&object), "It was not found, so its log is lost: see its hook-delete-policy");
    };
    match fault(case, suspect, &subject) {
        Some(why) => Why { cause: Cause::HookFailed, ..why }.noting(Some(&object), said),
        None => with_events(plain(), suspect).then(case.describe("Look at the hook", &object)),
    }
}
