//! Why an object was not written.

use super::{Case, because, upgrade};
use crate::api::find_reason;
use crate::explain::why::{Cause, Why};
use crate::manifest::Key;

/// `message` is what a sync or a dry run recorded of the object.
pub(super) fn of_object(case: &Case, key: &Key, message: &str) -> Why {
    let subject = key.describe();
    if find_reason!(message, ObjectDenied { .. } => ()).is_some() {
        return forbidden(case, key).noting(None, message);
    }
    if let Some(kind) = find_reason!(message, KindUnserved { kind, version } => format!("{kind} in {version}")) {
        return Why::new(Cause::UnknownKind, format!("{subject} cannot be applied: the cluster has no kind {kind}"))
            .then(case.kubectl(
                "Install its CRD, or check the spelling against the kinds there are",
                "",
                &["api-resources"],
            ));
    }
    let reason = message.strip_prefix(&format!("{subject}: ")).unwrap_or(message);
    if find_reason!(reason, Vanished { .. } => ()).is_some() {
        return Why::new(Cause::SyncFailed, format!("{subject} was deleted while the sync waited for it"));
    }
    if let Some(why) = upgrade::refusal(case, key, reason) {
        return why;
    }
    let why = Why::new(Cause::ObjectRefused, format!("The API server refuses {subject}{}", because(reason)));
    if reason.contains("immutable") {
        why.advising("Undo that change, or have the object deleted and made anew with the sync option Force=true")
    } else if reason.contains("namespaces \"") && reason.contains("not found") {
        why.advising("Add CreateNamespace=true to the app's syncOptions, or declare the Namespace")
    } else {
        why.then(case.skiff("Correct the manifest, and try it from your working tree", &["diff", "--repo", "."]))
    }
}

pub(super) fn forbidden(case: &Case, key: &Key) -> Why {
    let fields = match key.namespace() {
        "" => "clusterResourceWhitelist or clusterResourceBlacklist",
        namespace if namespace == case.app.spec.destination.namespace => {
            "namespaceResourceWhitelist or namespaceResourceBlacklist"
        }
        _ => "destinations or its lists of kinds",
    };
    let summary = format!("The project {} does not permit {}", case.app.spec.project_name(), key.describe());
    Why::new(Cause::ProjectDenied, summary)
        .then(case.edit_project(&format!("Take it out of the app, or change the project's {fields}")))
}
