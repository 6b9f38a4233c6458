//! What holds up a deletion: an approval, a hook, or a finalizer.

use std::time::Duration;

use serde_json::Value;

use super::steps::target;
use super::{Case, because, pod, span};
use crate::api::{ConditionType, Reason};
use crate::explain::report::ObjectRef;
use crate::explain::why::facts::{Suspect, failed_delete_hook, time_at};
use crate::explain::why::{Cause, Why};
use crate::manifest::annotation::HOOK_FINALIZER;
use crate::manifest::json::{items, text};
use crate::sync::{cascade, questions};

/// How long a finalizer may take before it counts as stuck.
const PATIENCE: Duration = Duration::from_secs(10);
/// The finalizers of Kubernetes and of Skiff wait for pods to stop and for volumes to detach.
const PATIENCE_WITH_BUILTINS: Duration = Duration::from_secs(120);
const LAST_RESORT: &str = "If its controller is gone for good, remove the finalizer by hand, which skips its clean-up";

pub(super) fn of_app(case: &Case) -> Option<Why> {
    let (name, asked) = (case.app.name(), case.app.deleted_at()?);
    let of_objects = case.facts.suspects.iter().filter_map(|it| of_object(case, it));
    let why = error(case)
        .or_else(|| own_finalizer(case))
        .or_else(|| of_objects.min_by_key(|it| !it.cause.is_fault()))
        .unwrap_or_else(|| Why::new(Cause::Deleting, format!("{name} is being deleted")));
    Some(why.noting(None, format!("The deletion of {name} was asked for {}", case.when(asked))))
}

fn error(case: &Case) -> Option<Why> {
    let (name, message) = (case.app.name(), case.condition(ConditionType::DeletionError)?);
    if let Some(Reason::AwaitsApproval { objects }) = Reason::parse(message) {
        // The controller has yet to see the approval.
        questions::open(case.app)?;
        let summary = format!("The deletion of {name} waits for a confirmation to delete {objects}");
        return Some(Why::new(Cause::NeedsConfirmation, summary).then(case.skiff("Confirm it", &["approve"])));
    }
    if let Some((hook_type, keys)) = failed_delete_hook(case.app)
        && let Some(hook) = keys.iter().find_map(|key| case.facts.suspect(key))
    {
        let why = pod::hook_failure(case, hook_type, &hook.object.key(), "");
        return Some(why.advising("Skiff runs it again until it succeeds. A fix in Git is picked up"));
    }
    Some(Why::new(Cause::DeletionFailed, format!("{name} cannot be deleted: {message}")))
}

fn own_finalizer(case: &Case) -> Option<Why> {
    let app = case.app;
    let finalizer = app.finalizers().first().filter(|_| cascade::stages(app).next().is_none())?;
    let summary = format!("{} cannot go: it has the finalizer {finalizer}, which is not Skiff's to remove", app.name());
    Some(Why::new(Cause::Finalizer, summary).then(case.kubectl_on_app(LAST_RESORT, &["edit"])))
}

/// The first object whose deletion is stuck.
pub(super) fn first_stuck(case: &Case) -> Option<Why> {
    case.facts.suspects.iter().filter_map(|it| of_object(case, it)).find(|it| it.cause.is_fault())
}

/// `None` unless the object is being deleted.
fn of_object(case: &Case, suspect: &Suspect) -> Option<Why> {
    time_at(&suspect.live, "/metadata/deletionTimestamp")?;
    let (object, live) = match &suspect.dependent {
        Some((object, live)) if blocker(&suspect.live).is_none() => (object, live),
        _ => (&suspect.object, &suspect.live),
    };
    let (subject, age) = (object.key().describe(), case.age(time_at(live, "/metadata/deletionTimestamp")));
    let finalizer = blocker(live);
    let is_builtin = |name: &str| name.contains("kubernetes.io/") || name.contains("argocd.argoproj.io");
    if age < if finalizer.is_none_or(is_builtin) { PATIENCE_WITH_BUILTINS } else { PATIENCE } {
        let waiting = finalizer.map(|it| format!(", and waits for its finalizer {it}")).unwrap_or_default();
        return Some(Why::new(Cause::Deleting, format!("{subject} is being deleted{waiting}")));
    }
    let why =
        stuck(case, object, live, finalizer).noting(Some(object), format!("It has been terminating for {}", span(age)));
    Some(match *object == suspect.object {
        true => why,
        false => why.noting(Some(&suspect.object), "It owns that object, and cannot go before it"),
    })
}

fn stuck(case: &Case, object: &ObjectRef, live: &Value, finalizer: Option<&str>) -> Why {
    let stays = |reason: &str| {
        Why::new(Cause::Finalizer, format!("{} cannot be deleted{}", object.key().describe(), because(reason)))
    };
    match finalizer {
        Some("kubernetes.io/pvc-protection") => stays("a pod still uses it (finalizer kubernetes.io/pvc-protection)")
            .then(case.describe("See which pod, under Used By", object)),
        Some(name) if object.key().is_application() => stays(&format!("its finalizer {name} is not done"))
            .then(case.skiff_on("Ask that app", &["why"], &object.namespace, &object.name)),
        Some(name) => stays(&format!("nothing has removed its finalizer {name}"))
            .then(case.describe("See what the finalizer's controller says", object))
            .then(case.kubectl(LAST_RESORT, &object.namespace, &["edit", &target(object)])),
        None if object.key().is_namespace() => {
            let standing = items(live, "/status/conditions").iter().filter(|it| it["status"] == "True");
            let messages: Vec<&str> = standing.map(|it| text(it, "/message")).collect();
            stays(&messages.join("; ")).then(case.describe("See what is left in it", object))
        }
        None => {
            stays("it waits for its pods, or for other objects that it owns").then(case.describe("Look at it", object))
        }
    }
}

/// The first finalizer that does more than wait for dependents.
fn blocker(live: &Value) -> Option<&str> {
    let mut names = items(live, "/metadata/finalizers").iter().filter_map(Value::as_str);
    names.find(|name| !matches!(*name, "foregroundDeletion" | "orphan" | HOOK_FINALIZER))
}
