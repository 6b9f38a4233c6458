//! Looks at the pods of workloads that are slow to become ready. No pod is watched, and a healthy app costs nothing.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;
use serde::Deserialize;
use serde_json::Value;

use super::requeue::Requeue;
use super::scope::Scope;
use crate::api::{Application, Condition, ConditionType, HealthStatus};
use crate::base::Time;
use crate::cluster::{Call, known};
use crate::health::PodFault;
use crate::manifest::{Key, Object, json};
use crate::sync::inventory::{Entry, Inventory, Role};

/// Most rollouts are over by then. The wait doubles with each look.
const FIRST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(15);
const MOST_WORKLOADS: usize = 20;
/// A look must not hold up a heal.
const PATIENCE: Duration = Duration::from_secs(2);

/// The workloads of one app whose pods are being looked at.
#[derive(Default)]
pub struct PodChecks(BTreeMap<Key, Check>);

struct Check {
    due: Instant,
    wait: Duration,
    was_ready: bool,
    fault: Option<PodFault>,
}

/// What the pods show.
#[derive(Default)]
pub struct PodReport {
    pub warnings: Vec<Condition>,
    /// When the newest lasting fault of a workload began. Hooks do not count.
    pub crashing: Option<Time>,
    pub requeue: Requeue,
}

impl PodChecks {
    pub async fn look(&mut self, scope: &Scope, app: &Application, inventory: &Inventory) -> PodReport {
        let (mut earlier, mut report, now) = (std::mem::take(&mut self.0), PodReport::default(), Instant::now());
        // After a restart, a warning that stands must not lapse while the first look is awaited.
        let is_resumed = earlier.is_empty() && app.status.condition(ConditionType::PodWarning).is_some();
        for entry in inventory.entries.iter().filter(|it| runs_pods(it)) {
            let (known, health) = (earlier.remove(entry.key()), entry.health.as_ref().map(|it| it.status));
            let is_suspect =
                health == Some(HealthStatus::Progressing) || known.as_ref().is_some_and(|it| it.fault.is_some());
            let deserves_look =
                |live: &&Object| is_suspect && self.0.len() < MOST_WORKLOADS && !is_scaled_to_zero(live);
            let Some(live) = entry.live.as_ref().filter(deserves_look) else { continue };
            let is_ready = health == Some(HealthStatus::Healthy);
            let due = if is_resumed { now } else { now + FIRST_WAIT };
            let mut check = known.unwrap_or(Check { due, wait: FIRST_WAIT, was_ready: is_ready, fault: None });
            if check.due <= now || std::mem::replace(&mut check.was_ready, is_ready) != is_ready {
                // What cannot be read stays as it was.
                if let Some(pods) = tokio::time::timeout(PATIENCE, Box::pin(pods_of(scope, live))).await.ok().flatten()
                {
                    let faults = pods.iter().filter_map(|pod| PodFault::of(pod, Time::now()));
                    check.fault = faults.max_by_key(|it| (it.is_lasting, it.pod_created, it.words.clone()));
                }
                (check.due, check.wait) = (Instant::now() + check.wait, LONGEST_WAIT.min(check.wait * 2));
            }
            check.fault.iter().for_each(|fault| report.add(app, entry, fault));
            report.requeue |= Requeue::after(check.due.saturating_duration_since(now));
            self.0.insert(entry.key().clone(), check);
        }
        report
    }
}

impl PodReport {
    fn add(&mut self, app: &Application, workload: &Entry, fault: &PodFault) {
        let message = format!("{} {}", workload.key().describe(), fault.words);
        if fault.is_lasting && workload.role != Role::Hook {
            let told = app.status.conditions.iter().find(|it| it.message == message);
            let since = told.and_then(|it| it.last_transition_time).unwrap_or_else(Time::now);
            self.crashing = self.crashing.max(Some(since.max(fault.pod_created)));
        }
        self.warnings.push(Condition::new(ConditionType::PodWarning, message));
    }
}

fn runs_pods(entry: &Entry) -> bool {
    let is_workload = matches!(
        (entry.key().group(), entry.key().kind()),
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
            | ("batch", "Job")
            | ("argoproj.io", "Rollout")
    );
    let is_ignored = |live: &Object| {
        live.is_deleting() || live.annotation(crate::manifest::annotation::IGNORE_HEALTHCHECK) == Some("true")
    };
    is_workload && entry.role != Role::Skipped && !entry.live.as_ref().is_none_or(is_ignored)
}

/// Such a workload waits for its controller, and for no pod.
fn is_scaled_to_zero(workload: &Object) -> bool {
    workload.value()["spec"]["replicas"] == 0
}

async fn pods_of(scope: &Scope, workload: &Object) -> Option<Vec<Value>> {
    let (pods, key) = (known::pods(), workload.key());
    let selector = Selector::try_from(LabelSelector::deserialize(&workload.value()["spec"]["selector"]).ok()?).ok()?;
    if selector.selects_all() {
        return None;
    }
    let call = Call::get(pods.collection(key.namespace())).param("labelSelector", &selector.to_string());
    let list: Value = scope.cluster.client.send(call.param("limit", "50").once()).await.ok()?;
    // Selectors may overlap. A ReplicaSet is named after its Deployment.
    let is_own = |pod: &&Value| {
        let owner = json::text(pod, "/metadata/ownerReferences/0/name");
        let stem = owner.rsplit_once('-').filter(|_| pod["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet");
        owner == key.name() || stem.is_some_and(|(stem, _)| stem == key.name())
    };
    Some(json::items(&list, "/items").iter().filter(is_own).cloned().collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};

    #[test]
    fn only_a_workload_that_asks_for_no_pods_is_spared_the_look() {
        let is_spared = |spec| is_scaled_to_zero(&patched(&object("Deployment", "web", &[]), json!({"spec": spec})));
        assert_eq!([json!({"replicas": 0}), json!({"replicas": 1}), json!({})].map(is_spared), [true, false, false]);
    }
}
