//! Why an object was not written.

use serde_json::json;

use super::steps::target;
use super::{Case, because};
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
        let summary = format!("{subject} cannot be applied: the cluster has no kind {kind}");
        let advice = "Install its CRD, or check the spelling against the kinds there are";
        return Why::new(Cause::UnknownKind, summary).then(case.kubectl(advice, "", &["api-resources"]));
    }
    let reason = message.strip_prefix(&format!("{subject}: ")).unwrap_or(message);
    if find_reason!(reason, Vanished { .. } => ()).is_some() {
        return Why::new(Cause::SyncFailed, format!("{subject} was deleted while the sync waited for it"));
    }
    if let Some(why) = of_upgrade(case, key, reason) {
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

/// Refusals that come with an upgrade of a chart or a cluster, and whose remedy the server does not name.
fn of_upgrade(case: &Case, key: &Key, reason: &str) -> Option<Why> {
    let why = unserved_version(key, reason)
        .or_else(|| fixed_in_stateful_set(case, key, reason))
        .or_else(|| dropped_version(case, key, reason))?;
    Some(why.noting(Some(&key.into()), reason))
}

fn unserved_version(key: &Key, reason: &str) -> Option<Why> {
    let (kind, served, declared) =
        find_reason!(reason, ServedElsewhere { kind, served, declared } => (kind, served, declared))?;
    let summary =
        format!("{} cannot be applied: the cluster serves {kind} in {served}, and not in {declared}", key.describe());
    let why = Why::new(Cause::UnknownKind, summary)
        .advising(format!("Change its apiVersion to {served}, and any fields that differ in that version"));
    Some(why.advising(format!("If a chart renders it, move to a newer chart that uses {served}")))
}

/// The server lists the fields that may change, and does not say which of the others did.
fn fixed_in_stateful_set(case: &Case, key: &Key, reason: &str) -> Option<Why> {
    let is_fixed = reason.contains("updates to statefulset spec for fields other than")
        || (reason.contains("spec.volumeClaimTemplates") && reason.contains("immutable"));
    if !is_fixed {
        return None;
    }
    let summary = format!(
        "The API server refuses {}: its volumeClaimTemplates, selector, serviceName and podManagementPolicy cannot \
         be changed in place",
        key.describe()
    );
    let advice = "Or delete it without its pods and claims, and the next sync makes it anew";
    let orphan = case.kubectl(advice, key.namespace(), &["delete", &target(&key.into()), "--cascade=orphan"]);
    let advice = "Existing claims keep their size and class. To grow one, raise its spec.resources.requests.storage";
    let claims = case.kubectl(advice, key.namespace(), &["get", "persistentvolumeclaims"]);
    let why = Why::new(Cause::ObjectRefused, summary)
        .advising("Undo that change, or give it the sync option Force=true, which recreates it and keeps its claims");
    Some(why.then(orphan).then(claims))
}

fn dropped_version(case: &Case, key: &Key, reason: &str) -> Option<Why> {
    let (_, rest) = reason.split_once("status.storedVersions[")?;
    let (index, rest) = rest.split_once("]: Invalid value: \"")?;
    let (version, _) = rest.split_once('"')?;
    let path = format!("/status/storedVersions/{}", index.parse::<usize>().ok()?);
    // The test keeps a second run of the command from removing another version.
    let patch = json!([{"op": "test", "path": path, "value": version}, {"op": "remove", "path": path}]).to_string();

    let advice = "Then write every object again, which stores it in the new version";
    let mut rewrite = case.kubectl(advice, "", &["get", key.name(), "--all-namespaces", "-o", "json"]);
    rewrite.command = rewrite.command.map(|list| format!("{list} | kubectl replace -f -"));
    let advice = format!("Only when all were written, take {version} out of status.storedVersions");
    let words = ["patch", "crd", key.name(), "--subresource=status", "--type=json", "-p", &patch];
    let forget = case.kubectl(&advice, "", &words);
    let summary =
        format!("The API server refuses {}: it drops {version}, in which objects may still be stored", key.describe());
    let why = Why::new(Cause::ObjectRefused, summary).advising(format!(
        "First sync a release of the CRD that still lists {version}, and has storage: true on the new version. \
         Do not delete or force the CRD: that deletes all of its objects"
    ));
    Some(why.then(rewrite).then(forget))
}
