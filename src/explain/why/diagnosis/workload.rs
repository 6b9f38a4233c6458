//! Why an object is not healthy.

use std::time::Duration;

use super::{Case, because, deletion, pod};
use crate::api::{HealthStatus, ResourceStatus};
use crate::explain::evidence::Event;
use crate::explain::report::{Attention, ObjectRef};
use crate::explain::why::facts::{Suspect, Unready, time_at, unhealthy_rows};
use crate::explain::why::{Cause, Why};
use crate::manifest::json::{items, text};

/// How long a provisioner may take over a volume.
const PROVISIONING: Duration = Duration::from_secs(120);

/// The first fault among the app's objects, or else how the worst of them stands.
pub(super) fn of_app(case: &Case) -> Option<Why> {
    let rows = unhealthy_rows(case.app);
    let suspects = || rows.iter().filter_map(|(row, _)| case.facts.suspect(&row.key()));
    let why = suspects()
        .find_map(|it| fault(case, it, &it.object.key().describe()))
        // The deletion of a kind without a check may not show in the app's health.
        .or_else(|| deletion::first_stuck(case))
        .or_else(|| rows.first().map(|(row, health)| by_health(case, row, *health)))
        .or_else(|| of_status_alone(case))?;
    let listed = rows.iter().filter(|_| rows.len() > 1);
    Some(why.listing(None, "Not healthy", listed.map(|(row, health)| format!("{} is {health}", row.key().describe()))))
}

/// For a status that another controller wrote, whose rows may carry no health.
fn of_status_alone(case: &Case) -> Option<Why> {
    let health =
        case.app.status.health.status.filter(|it| !matches!(it, HealthStatus::Healthy | HealthStatus::Missing))?;
    let why = Why::new(cause_of(health), format!("{} is {health}", case.app.name()));
    Some(why.then(case.skiff("See its objects", &["status"])))
}

fn cause_of(health: HealthStatus) -> Cause {
    match health {
        HealthStatus::Progressing => Cause::Progressing,
        HealthStatus::Suspended => Cause::Suspended,
        _ => Cause::Unhealthy,
    }
}

fn by_health(case: &Case, row: &ResourceStatus, health: HealthStatus) -> Why {
    let (key, message) = (row.key(), row.health.as_ref().map_or("", |it| &it.message));
    let why = Why::new(cause_of(health), format!("{} is {health}{}", key.describe(), because(message)));
    let why = match case.facts.suspect(&key) {
        Some(suspect) => pod::with_events(why, suspect),
        None => why,
    };
    match key.is_application() {
        true => why.then(case.skiff_on("Ask that app", &["why"], key.namespace(), key.name())),
        false => why.then(case.describe("Look at it", &ObjectRef::from(&key))),
    }
}

/// A reason why this object will not become healthy by itself. `subject` names it in the summary.
pub(super) fn fault(case: &Case, suspect: &Suspect, subject: &str) -> Option<Why> {
    if time_at(&suspect.live, "/metadata/deletionTimestamp").is_some() {
        return None;
    }
    if suspect.object.key().is("", "PersistentVolumeClaim") {
        return unbound(case, suspect);
    }
    let waits = format!("{subject} cannot start without this claim");
    let of_claims = suspect.claims.iter().find_map(|it| unbound(case, it));
    of_claims
        .map(|why| why.noting(Some(&suspect.object), waits))
        .or_else(|| pod::fault(case, suspect, subject))
        .or_else(|| pods_refused(case, suspect, subject))
}

fn unbound(case: &Case, claim: &Suspect) -> Option<Why> {
    if claim.live["status"]["phase"] != "Pending" {
        return None;
    }
    let is_telling = |it: &&Event| it.warning || it.reason == "FailedBinding";
    let is_late = case.age(time_at(&claim.live, "/metadata/creationTimestamp")) >= PROVISIONING;
    let reason = match (claim.events.iter().find(is_telling), claim.events.first()) {
        (Some(event), _) => event.message.as_str(),
        // Whatever keeps its pod from being scheduled is the cause.
        (None, Some(last)) if matches!(last.reason.as_str(), "WaitForFirstConsumer" | "WaitForPodScheduled") => {
            return None;
        }
        (None, last) if is_late => last.map_or("", |it| &it.message),
        (None, _) => return None,
    };
    let class = match text(&claim.live, "/spec/storageClassName") {
        "" => "It names no storage class".to_owned(),
        class => format!("It asks for the storage class {class}"),
    };
    let summary = format!("{} gets no volume{}", claim.object.key().describe(), because(reason));
    let why = Why::new(Cause::VolumePending, summary).noting(Some(&claim.object), class);
    Some(why.then(case.kubectl("See which storage classes there are", "", &["get", "storageclasses"])))
}

/// A Deployment reports it in a condition, and the other workloads only in Events.
fn pods_refused(case: &Case, suspect: &Suspect, subject: &str) -> Option<Why> {
    let mut conditions = items(&suspect.live, "/status/conditions").iter();
    let stated = conditions.find(|it| it["type"] == "ReplicaFailure" && it["status"] == "True");
    let last_try = suspect.events.iter().find(|it| matches!(it.reason.as_str(), "FailedCreate" | "SuccessfulCreate"));
    let message =
        stated.map(|it| text(it, "/message")).or(last_try.filter(|it| it.warning).map(|it| it.message.as_str()))?;
    let reason = message.split_once("is forbidden: ").map_or(message, |(_, reason)| reason);
    let summary = format!("{subject} cannot create its pods: {reason}");
    if reason.contains(" quota") {
        let step =
            case.kubectl("Raise the quota, or ask for less", &suspect.object.namespace, &["describe", "resourcequota"]);
        return Some(Why::new(Cause::QuotaExceeded, summary).then(step));
    }
    Some(Why::new(Cause::PodsRefused, summary).then(case.describe("Look at it", &suspect.object)))
}

/// An Application has no health check, so a broken child does not show in its parent's status.
pub(super) fn of_children(case: &Case) -> Option<Why> {
    let mut broken = case.facts.children.iter().filter(|it| it.attention == Attention::Broken);
    let first = broken.next()?;
    let summary = format!("The child app {} is broken{}", first.name, because(&first.note));
    let others = broken.map(|it| format!("{}{}", it.name, because(&it.note)));
    let why = Why::new(Cause::ChildUnhealthy, summary).listing(None, "So are these", others);
    Some(why.then(case.skiff_on("Ask that app", &["why"], &first.namespace, &first.name)))
}

/// Objects without a health check that say they are not ready. They are the cause only if there is no other.
pub(super) fn of_unready(case: &Case) -> Option<Why> {
    let (first, others) = case.facts.unready.split_first()?;
    let why = Why::new(Cause::ObjectNotReady, unready_line(first))
        .noting(Some(&first.object), "Its Ready condition is False, which no health check reads")
        .listing(None, "Not ready either", others.iter().map(unready_line));
    Some(why.then(case.describe("Look at it", &first.object)))
}

/// Lists the unready objects as mere evidence, since many operators report that while they start something.
pub(super) fn with_unready(case: &Case, why: Why) -> Why {
    why.listing(None, "Not ready, by their own conditions", case.facts.unready.iter().map(unready_line))
}

fn unready_line(Unready { object, reason, message }: &Unready) -> String {
    format!("{} is not ready{}{}", object.key().describe(), because(reason), because(message))
}
