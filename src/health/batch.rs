//! Jobs and CronJobs.

use serde_json::Value;

use super::Health;
use super::condition::Conditions;
use crate::api::HealthStatus::{Degraded, Healthy, Progressing, Suspended};
use crate::base::Time;
use crate::manifest::json::{items, text};

/// Progressing until it ends. As in Argo CD, a Job that was resumed is Healthy while it still runs.
pub fn job(object: &Value) -> Health {
    let conditions = Conditions::of(object);
    if let Some(failure) = conditions.get("Failed") {
        failure.gives(Degraded)
    } else if conditions.with("Suspended", "True").is_some() {
        Health::new(Suspended, "")
    } else if let Some(last) = conditions.iter().rfind(|condition| matches!(condition.kind, "Complete" | "Suspended")) {
        last.gives(Healthy)
    } else {
        Health::new(Progressing, "")
    }
}

/// Degraded only if it has succeeded before, and its latest run has ended without success.
pub fn cron_job(object: &Value) -> Health {
    let time = |pointer: &str| text(object, pointer).parse::<Time>().ok().map(Time::unix);
    let is_running = !items(object, "/status/active").is_empty();
    let (status, message) = match (time("/status/lastScheduleTime"), time("/status/lastSuccessfulTime")) {
        _ if object["spec"]["suspend"] == true => (Healthy, "CronJob is Suspended"),
        _ if object["status"].is_null() => (Progressing, "Waiting for CronJob"),
        (None, _) => (Healthy, "CronJob has not been scheduled yet"),
        (_, None) => (Healthy, "The CronJob never completed successfully. It may not be healthy"),
        _ if is_running => (Healthy, "The job is running. Its last execution may not have been successful"),
        (Some(scheduled), Some(succeeded)) if succeeded < scheduled => {
            (Degraded, "CronJob has not completed its last execution successfully")
        }
        _ => (Healthy, "CronJob has completed its last execution successfully"),
    };
    Health::new(status, message)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::health::sample::{assert_by_conditions, assert_by_patches};

    #[test]
    fn a_job_ends_with_its_final_condition() {
        let cases = [
            ("", "Progressing"),
            ("SuccessCriteriaMet=True", "Progressing"),
            ("FailureTarget=True", "Progressing"),
            ("Suspended=True Failed=True", "Degraded: about Failed"),
            ("Suspended=True", "Suspended"),
            ("Suspended=False", "Healthy: about Suspended"),
            ("Suspended=False Complete=True", "Healthy: about Complete"),
        ];
        assert_by_conditions("batch/v1/Job", &cases);
    }

    #[test]
    fn a_cron_job_is_degraded_only_after_a_failed_run() {
        let (earlier, later) = ("2026-01-01T00:00:00Z", "2026-01-02T00:00:00Z");
        let cases = [
            (json!({}), "Degraded: CronJob has not completed its last execution successfully"),
            (json!({"spec": {"suspend": true}}), "Healthy: CronJob is Suspended"),
            (json!({"status": null}), "Progressing: Waiting for CronJob"),
            (json!({"status": {"lastScheduleTime": null}}), "Healthy: CronJob has not been scheduled yet"),
            (
                json!({"status": {"lastSuccessfulTime": null}}),
                "Healthy: The CronJob never completed successfully. It may not be healthy",
            ),
            (
                json!({"status": {"active": [{"name": "web-1"}]}}),
                "Healthy: The job is running. Its last execution may not have been successful",
            ),
            (
                json!({"status": {"lastSuccessfulTime": later}}),
                "Healthy: CronJob has completed its last execution successfully",
            ),
        ];
        let failed = json!({"status": {"lastScheduleTime": later, "lastSuccessfulTime": earlier}});
        assert_by_patches("batch/v1/CronJob", failed, &cases);
    }
}
