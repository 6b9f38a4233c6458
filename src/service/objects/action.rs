//! The actions on single objects, and what each one writes.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::Application;
use crate::base::fingerprint;
use crate::explain::report::ObjectRef;
use crate::manifest::annotation::{HELM_HOOK, HOOK, INSTALLATION_ID, TRACKING_ID};
use crate::manifest::{Object, json};
use crate::service::{Result, Verb, refuse};
use crate::settings::{Tracking, TrackingMethod};

const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
const FORCE_SYNC: &str = "force-sync";
const INSTANTIATE: &str = "cronjob.kubernetes.io/instantiate";
/// Of 63 characters, it leaves room for the suffix, and for the index that a pod's host name may add.
const LONGEST_JOB_PREFIX: usize = 42;

/// Something that a person can have done to one object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    /// Rolls the pods of a workload.
    Restart,
    /// Creates a Job from a CronJob.
    RunNow,
    /// Has an ExternalSecret fetch its values again.
    Refresh,
    DeletePod,
}

impl Action {
    /// The actions that objects of this kind have.
    pub fn of(group: &str, kind: &str) -> &'static [Self] {
        match (group, kind) {
            ("apps", "Deployment" | "StatefulSet" | "DaemonSet") => &[Self::Restart],
            ("batch", "CronJob") => &[Self::RunNow],
            ("external-secrets.io", "ExternalSecret") => &[Self::Refresh],
            ("", "Pod") => &[Self::DeletePod],
            _ => &[],
        }
    }

    /// What a policy must allow, under Argo CD's name for the action.
    pub fn verb(self, object: &ObjectRef) -> Verb<'_> {
        match self {
            Self::Restart => Verb::Action(object, "restart"),
            Self::RunNow => Verb::Action(object, "create-job"),
            Self::Refresh => Verb::Action(object, "refresh"),
            Self::DeletePod => Verb::DeleteObject(object),
        }
    }

    /// Ends the sentence "it cannot be".
    pub(super) fn limit(self) -> &'static str {
        match self {
            Self::Restart => "restarted: only a Deployment, a StatefulSet or a DaemonSet can",
            Self::RunNow => "run: only a CronJob can",
            Self::Refresh => "refreshed: only an ExternalSecret can",
            Self::DeletePod => "deleted this way: only a Pod can",
        }
    }
}

/// What a restart of the whole app covers.
pub fn workloads(app: &Application) -> Vec<ObjectRef> {
    let objects = app.status.resources.iter().filter(|row| !row.hook).map(|row| ObjectRef::from(&row.key()));
    objects.filter(|it| Action::of(&it.group, &it.kind).contains(&Action::Restart)).collect()
}

pub fn check_restart(workload: &Object) -> Result<()> {
    if workload.value()["spec"]["paused"] == true {
        let title = workload.key().describe();
        return refuse(format!("{title} is paused, so it would not roll; take spec.paused off first"));
    }
    Ok(())
}

/// The time keeps its fraction, so that a second restart in the same second rolls too. The UID is a precondition.
pub fn restart_patch(workload: &Object, now: Timestamp) -> Value {
    let template = json!({"metadata": {"annotations": {RESTARTED_AT: now}}});
    json!({"metadata": {"uid": workload.uid()}, "spec": {"template": template}})
}

pub fn refresh_patch(secret: &Object, now: Timestamp) -> Value {
    json!({"metadata": {"uid": secret.uid(), "annotations": {FORCE_SYNC: now}}})
}

/// A Job that the CronJob owns. It has no marks of an app or a hook, even if the template has.
pub fn job_of(cron_job: &Object, tracking: &Tracking, now: Timestamp) -> Value {
    let (key, cron) = (cron_job.key(), cron_job.value());
    let template = &cron["spec"]["jobTemplate"];
    let prefix: String = key.name().chars().take(LONGEST_JOB_PREFIX).collect();
    let name = format!("{}-manual-{:08x}", prefix.trim_end_matches(['-', '.']), fingerprint(&now) as u32);
    let owner = json!({
        "apiVersion": cron["apiVersion"], "kind": "CronJob", "name": key.name(), "uid": cron_job.uid(), "controller": true,
    });
    let [mut labels, mut annotations] =
        ["labels", "annotations"].map(|field| template["metadata"][field].as_object().cloned().unwrap_or_default());
    annotations.retain(|name, _| ![TRACKING_ID, INSTALLATION_ID, HOOK, HELM_HOOK].contains(&name.as_str()));
    annotations.insert(INSTANTIATE.into(), "manual".into());
    if !matches!(tracking.method, TrackingMethod::Annotation) {
        labels.remove(&tracking.label_key);
    }
    let metadata = json!({
        "namespace": key.namespace(), "name": name, "labels": labels, "annotations": annotations, "ownerReferences": [owner],
    });
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": template["spec"]})
}

/// Whether a changed template reaches a pod only when that pod is deleted.
pub fn updates_on_delete(workload: &Object) -> bool {
    json::text(&workload.value(), "/spec/updateStrategy/type") == "OnDelete"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sync::sample::app;

    fn at(nanoseconds: i32) -> Timestamp {
        Timestamp::new(1_800_000_000, nanoseconds).unwrap()
    }

    fn live(kind: &str, name: &str, spec: Value) -> Object {
        let metadata = json!({"namespace": "shop", "name": name, "uid": "u1"});
        Object::new(&json!({"apiVersion": "batch/v1", "kind": kind, "metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn an_app_s_restart_covers_its_workloads_but_no_hook_or_namesake_kind() {
        let row = |group, kind, name, hook| json!({"group": group, "kind": kind, "name": name, "hook": hook});
        let rows = [
            row("apps", "DaemonSet", "agent", false),
            row("apps", "Deployment", "hook", true),
            row("example.com", "Deployment", "other", false),
            row("batch", "CronJob", "backup", false),
        ];
        let found = workloads(&app(json!({"status": {"resources": rows}})));
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.name.as_str())), ["agent"]);
    }

    #[test]
    fn two_requests_in_one_second_write_different_values() {
        let object = live("Any", "web", json!({}));
        assert_ne!(restart_patch(&object, at(1)), restart_patch(&object, at(2)));
        assert_ne!(refresh_patch(&object, at(1)), refresh_patch(&object, at(2)));
        assert_eq!(refresh_patch(&object, at(0))["metadata"]["annotations"]["force-sync"], "2027-01-15T08:00:00Z");
    }

    #[test]
    fn a_job_has_its_template_an_owner_a_valid_name_and_no_marks() {
        let marks = json!({"labels": {"instance": "shop", "tier": "db"}, "annotations": {TRACKING_ID: "x", "a": "b"}});
        let name = format!("{}.{}", "a".repeat(LONGEST_JOB_PREFIX - 1), "b".repeat(10));
        let cron_job = live("CronJob", &name, json!({"jobTemplate": {"metadata": marks, "spec": {"backoffLimit": 2}}}));
        let tracking =
            Tracking { method: TrackingMethod::Label, label_key: "instance".into(), installation_id: String::new() };
        let [job, next] = [1, 2].map(|it| job_of(&cron_job, &tracking, at(it)));
        assert_eq!(job["metadata"]["labels"], json!({"tier": "db"}));
        assert_eq!(job["metadata"]["annotations"], json!({"a": "b", INSTANTIATE: "manual"}));
        assert_eq!(job["metadata"]["ownerReferences"][0]["uid"], "u1");
        assert_eq!(job["spec"], json!({"backoffLimit": 2}));
        let name = json::text(&job, "/metadata/name");
        assert!(name.len() <= 63 && name.contains("a-manual-") && next["metadata"]["name"] != name, "{name}");
    }
}
