//! Whether a live object works: checks for Kubernetes' own kinds and for common custom resources.

mod argo;
mod condition;
mod crash;
mod crossplane;
mod gateway;
mod kinds;
mod monitoring;
mod operators;
mod platform;
mod pod;
mod postgres;
#[cfg(test)]
mod sample;
mod workload;

pub use condition::Conditions;
pub use crash::PodFault;
pub use platform::HealthError;
pub use pod::{container_statuses, is_stuck_pod};

use crate::api::{HealthStatus, Reason};
use crate::manifest::{Object, annotation};
use crate::settings::{HealthScript, Settings};

/// The verdict on one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Health {
    pub status: HealthStatus,
    /// Why, for a person to read. It may be empty.
    pub message: String,
}

impl Health {
    /// A verdict with its explanation.
    pub fn new(status: HealthStatus, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    /// The verdict for the fields that a script returned. A status that is empty or none of the six is Unknown.
    pub fn from_script(status: &str, message: &str) -> Self {
        match HealthStatus::parse(status) {
            Some(status) => Self::new(status, message),
            None => Self::new(HealthStatus::Unknown, "Lua returned an invalid health status"),
        }
    }
}

/// An object's health, or what must be run to learn it.
pub enum Check<'a> {
    /// The verdict, which is `None` for a kind without a check. An error leaves naming the object to the caller.
    Done(Result<Option<Health>, HealthError>),
    /// The user's script decides, and the caller runs it.
    Script(&'a HealthScript),
}

/// Judges a live object. Deletion comes first, then the user's script for the kind, then Skiff's own check.
pub fn check<'a>(object: &Object, settings: &'a Settings) -> Check<'a> {
    // The hook finalizer keeps a deleted hook around precisely so that its result can still be read.
    if object.is_deleting() && !object.has_finalizer(annotation::HOOK_FINALIZER) {
        return Check::Done(Ok(Some(Health::new(HealthStatus::Progressing, Reason::PendingDeletion))));
    }
    match settings.health_script(object.key().group(), object.key().kind()) {
        Some(script) => Check::Script(script),
        None => Check::Done(kinds::judge(object)),
    }
}

/// The worst of these statuses; Healthy if there are none.
pub fn worst(statuses: impl IntoIterator<Item = HealthStatus>) -> HealthStatus {
    statuses.into_iter().max().unwrap_or(HealthStatus::Healthy)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::json;

    use super::sample::{object, verdict};
    use super::*;
    use crate::api::HealthStatus::{Degraded, Healthy, Missing, Progressing, Suspended, Unknown};

    const DELETED_AT: &str = "2026-01-01T00:00:00Z";

    fn with_job_script() -> Settings {
        let data = BTreeMap::from([("resource.customizations.health.batch_Job".to_string(), "return {}".to_string())]);
        Settings::new(&data, &[])
    }

    #[test]
    fn a_kind_without_a_check_has_no_health() {
        for kind in ["v1/ConfigMap", "argoproj.io/v1alpha1/Application", "example.com/v1/Deployment"] {
            assert_eq!(verdict(kind, json!({"status": {"health": {"status": "Degraded"}}})), "none");
        }
    }

    #[test]
    fn deletion_is_progress_for_any_kind_even_one_with_a_script() {
        let deleted = json!({"metadata": {"deletionTimestamp": DELETED_AT}});
        assert_eq!(verdict("v1/ConfigMap", deleted.clone()), "Progressing: Pending deletion");
        let settings = with_job_script();
        let found = check(&object("batch/v1/Job", deleted), &settings);
        assert!(matches!(found, Check::Done(Ok(Some(health))) if health.status == Progressing));
    }

    #[test]
    fn a_deleted_hook_keeps_its_result() {
        let hook = json!({"metadata": {"deletionTimestamp": DELETED_AT, "finalizers": [annotation::HOOK_FINALIZER]},
            "status": {"phase": "Succeeded"}});
        assert_eq!(verdict("v1/Pod", hook), "Healthy");
    }

    #[test]
    fn a_script_replaces_the_check_of_its_kind_only() {
        let settings = with_job_script();
        let found = check(&object("batch/v1/Job", json!({})), &settings);
        assert!(matches!(found, Check::Script(script) if script.source == "return {}"));
        assert!(matches!(check(&object("batch/v1/CronJob", json!({})), &settings), Check::Done(Ok(Some(_)))));
    }

    #[test]
    fn a_script_may_give_any_of_the_six_statuses_and_no_other() {
        for &status in HealthStatus::ALL {
            assert_eq!(Health::from_script(status.as_str(), "why"), Health::new(status, "why"));
        }
        let invalid = Health::new(Unknown, "Lua returned an invalid health status");
        for status in ["", "healthy", "Excellent"] {
            assert_eq!(Health::from_script(status, "why"), invalid);
        }
    }

    #[test]
    fn the_worst_status_wins() {
        assert_eq!(worst([]), Healthy);
        for pair in [Healthy, Suspended, Progressing, Missing, Degraded, Unknown].windows(2) {
            assert_eq!(worst([pair[0], pair[1], pair[0]]), pair[1]);
        }
    }
}
