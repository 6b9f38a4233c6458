//! Why an ApplicationSet is as it is, and what that means for one of its apps.

use super::steps::{kubectl_at_home, skiff_on_set};
use super::{Case, because};
use crate::api::{ApplicationSet, HealthStatus, SetCondition};
use crate::appset::guard::Hold;
use crate::explain::sets;
use crate::explain::why::leader::Leader;
use crate::explain::why::{Cause, Why};
use crate::sync::gate::Loss;

pub fn diagnose_set(set: &ApplicationSet, leader: Leader) -> Why {
    let mut why = match (sets::error(set), held(set)) {
        (Some(error), Some(held)) => broken(set, error).noting(None, format!("Also: {}", held.summary)),
        (Some(error), None) => broken(set, error),
        (None, held) => held.unwrap_or_else(|| untroubled(set, leader)),
    };
    let conditions = set.status.iter().flat_map(|it| &it.conditions);
    for warning in conditions.filter(|it| it.kind == "ConfigurationWarning") {
        why = why.noting(None, format!("{}: {}", warning.kind, warning.message));
    }
    if leader.is_absent() && why.cause != Cause::ControllerDown {
        why = why.noting(None, "No Skiff controller holds the Lease, so the set's status may be out of date");
    }
    let rows = set.status.iter().flat_map(|it| &it.resources);
    let degraded = rows.filter(|row| row.health.as_ref().is_some_and(|it| it.status == Some(HealthStatus::Degraded)));
    why.listing(None, "These apps of it are Degraded", degraded.map(|row| row.name.clone())).tidied()
}

fn broken(set: &ApplicationSet, error: &SetCondition) -> Why {
    let (name, object) = (set.name(), format!("applicationset/{}", set.name()));
    let edit = kubectl_at_home("Correct the set, in Git if it is declared there", set.namespace(), &["edit", &object]);
    Why::new(Cause::SetBroken, format!("The set {name} is broken{}", because(&error.message)))
        .noting(None, format!("{}: each of its apps {}", error.reason, sets::effect_of_error(set)))
        .then(edit)
}

fn held(set: &ApplicationSet) -> Option<Why> {
    let ((_, losses), hold) = (sets::open_question(set)?, Hold::saved(set)?);
    let apps = crate::base::text::list(&hold.apps, 5);
    let why = Why::new(Cause::PruneHeld, format!("The set {} waits for an approval to delete {apps}", set.name()))
        .noting(None, hold.reason)
        .listing(None, format!("Held back since {}", hold.since), losses.iter().map(Loss::describe))
        .then(skiff_on_set("Let them be deleted", "approve", set));
    Some(why.advising("Or have the set generate those apps again, to keep them"))
}

fn untroubled(set: &ApplicationSet, leader: Leader) -> Why {
    let (name, home) = (set.name(), set.namespace());
    if set.metadata.deletion_timestamp.is_some() {
        return Why::new(Cause::Deleting, format!("The set {name} is being deleted"));
    }
    if !sets::is_new(set) {
        let count = set.status.as_ref().map_or(0, |it| it.resources.len());
        let apps = if count == 1 { "app" } else { "apps" };
        return Why::new(Cause::Healthy, format!("The set {name} is up to date, and has {count} {apps}"));
    }
    if leader.is_absent() {
        let summary = format!("The set {name} generates nothing, because no Skiff controller is at work in {home}");
        let pods = kubectl_at_home("See whether its pod runs", home, &["get", "pods"]);
        return Why::new(Cause::ControllerDown, summary).then(pods);
    }
    Why::new(Cause::NotCompared, format!("The set {name} is new, and has generated nothing yet"))
}

/// The trouble of the app's set, if it touches the app.
pub(super) fn of_member(case: &Case) -> Option<Why> {
    let (set, name) = (case.facts.set.as_ref()?, case.app.name());
    if sets::holds(set, name) {
        let summary = format!("The set {} no longer generates {name}, and deleting it needs approval", set.name());
        return Some(Why { summary, ..held(set)? });
    }
    let (error, effect) = (sets::error(set)?, sets::effect_of_error(set));
    let summary = format!("{name} {effect}, because its set {} is broken{}", set.name(), because(&error.message));
    Some(Why::new(Cause::SetBroken, summary).then(skiff_on_set("Ask that set", "why", set)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::explain::why::Verb;

    #[test]
    fn a_set_names_its_error_or_what_it_holds_back() {
        let why = diagnose_set(&sets::sample::broken(), Leader::Alive);
        assert_eq!((why.cause, why.summary.as_str()), (Cause::SetBroken, "The set all is broken: no key nmae."));

        let why = diagnose_set(&sets::sample::holding(), Leader::Alive);
        assert_eq!(why.next[0].command.as_deref(), Some("skiff approve appset/all -n argocd"));
        let advice = why.next[0].action.as_ref().unwrap();
        assert_eq!((why.cause, advice.verb, advice.app.as_str()), (Cause::PruneHeld, Verb::Approve, "appset/all"));
    }

    #[test]
    fn a_set_without_a_status_is_a_fault_only_without_a_controller() {
        let cause = |leader| diagnose_set(&crate::appset::sample::set(json!({})), leader).cause;
        assert_eq!((cause(Leader::Alive), cause(Leader::Never)), (Cause::NotCompared, Cause::ControllerDown));
    }
}
