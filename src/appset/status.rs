//! What a set reports. The same outcome gives the same status, so a set at rest is not written.

use std::sync::Arc;

use super::guard::{self, Hold};
use super::limits::MAX_APPLICATIONS;
use super::{Failure, Reason};
use crate::api::{Application, ApplicationSet, HealthReport, HealthStatus, ResourceStatus, SetCondition, SetStatus};
use crate::base::Time;
use crate::sync::approval;

const UP_TO_DATE: (&str, &str) = ("ApplicationSetUpToDate", "All applications have been generated successfully");
const GENERATED: (&str, &str) = ("ParametersGenerated", "Successfully generated parameters for all Applications");
const NO_ROLLING_SYNC: &str = "strategy RollingSync is not acted on: each Application follows its own syncPolicy. \
                               To order them, use the annotation skiff/depends-on";

/// The status after a pass. `owned` is in the order of names.
pub fn report(
    set: &ApplicationSet,
    owned: &[Arc<Application>],
    failure: Option<&Failure>,
    hold: Option<&Hold>,
    now: Time,
) -> SetStatus {
    let old = set.status.clone().unwrap_or_default();
    let mut conditions = conditions(set, failure, now);
    for new in &mut conditions {
        let same = old.conditions.iter().find(|it| (&it.kind, &it.status) == (&new.kind, &new.status));
        new.last_transition_time = same.map_or(Some(now), |it| it.last_transition_time);
    }
    conditions.extend(hold.map(|hold| SetCondition {
        last_transition_time: Some(hold.since),
        ..condition(guard::WARNING, true, ("DeletionHeldBack", &hold.message(set)))
    }));
    conditions.sort_by(|a, b| a.kind.cmp(&b.kind));
    let status = Some(if failure.is_some() { HealthStatus::Degraded } else { HealthStatus::Healthy });
    let health = HealthReport {
        status,
        message: failure.map_or(UP_TO_DATE.1, |it| it.message.as_str()).into(),
        last_transition_time: if old.health.status == status { old.health.last_transition_time } else { Some(now) },
    };
    SetStatus {
        conditions,
        health,
        resources: owned.iter().take(MAX_APPLICATIONS).map(|app| row(app, hold)).collect(),
        resources_count: i64::try_from(owned.len()).unwrap_or(i64::MAX),
        application_status: old.application_status,
    }
}

fn conditions(set: &ApplicationSet, failure: Option<&Failure>, now: Time) -> Vec<SetCondition> {
    let error = failure.map(|it| (word(it.reason), it.message.as_str()));
    let failed = failure.map(|it| ("ErrorOccurred", it.message.as_str()));
    let stopped = failed.filter(|_| failure.is_some_and(|it| it.reason.stops_the_pass()));
    let mut all = vec![
        condition("ErrorOccurred", error.is_some(), error.unwrap_or(UP_TO_DATE)),
        condition("ParametersGenerated", stopped.is_none(), stopped.unwrap_or(GENERATED)),
        condition("ResourcesUpToDate", failed.is_none(), failed.unwrap_or(UP_TO_DATE)),
    ];
    if set.spec.strategy.kind == "RollingSync" {
        all.push(condition("ConfigurationWarning", true, ("UnsupportedStrategy", NO_ROLLING_SYNC)));
    } else if let Some((problem, _)) = approval::problem(&set.metadata, now) {
        all.push(condition("ConfigurationWarning", true, ("InvalidApproval", &problem)));
    }
    all
}

fn condition(kind: &str, holds: bool, (reason, message): (&str, &str)) -> SetCondition {
    let status = if holds { "True" } else { "False" }.into();
    SetCondition {
        kind: kind.into(),
        status,
        reason: reason.into(),
        message: message.into(),
        last_transition_time: None,
    }
}

fn word(reason: Reason) -> &'static str {
    match reason {
        Reason::Generation => "ApplicationGenerationFromParamsError",
        Reason::Template => "RenderTemplateParamsError",
        Reason::Validation => "ApplicationValidationError",
        Reason::Create => "CreateApplicationError",
        Reason::Update => "UpdateApplicationError",
        Reason::Delete => "DeleteApplicationError",
    }
}

fn row(app: &Application, hold: Option<&Hold>) -> ResourceStatus {
    let is_held = hold.is_some_and(|hold| hold.apps.contains(app.name()));
    ResourceStatus {
        group: "argoproj.io".into(),
        version: "v1alpha1".into(),
        kind: "Application".into(),
        namespace: app.namespace().into(),
        name: app.name().into(),
        status: app.status.sync.as_ref().map(|sync| sync.status),
        health: Some(HealthReport { status: app.status.health.status, ..HealthReport::default() }),
        requires_pruning: is_held,
        requires_deletion_confirmation: is_held,
        ..ResourceStatus::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::appset::sample::set;

    #[test]
    fn only_a_failure_that_stops_the_pass_says_that_no_parameters_were_generated() {
        let states = |failure: Option<Failure>| -> Vec<String> {
            let status = report(&set(json!({})), &[], failure.as_ref(), None, Time::from_unix(1));
            status.conditions.into_iter().map(|it| it.status).collect()
        };
        assert_eq!(states(None), ["False", "True", "True"]);
        assert_eq!(states(Some(Reason::Validation.because("no"))), ["True", "True", "False"]);
        assert_eq!(states(Some(Reason::Generation.because("no"))), ["True", "False", "False"]);
    }

    #[test]
    fn time_alone_changes_nothing() {
        let mut set = set(json!({}));
        set.status = Some(report(&set, &[], None, None, Time::from_unix(1)));
        assert_eq!(Some(report(&set, &[], None, None, Time::from_unix(2))), set.status);
    }
}
