//! What keeps an app from being compared at all: its controller, its project, its cluster and its source.

use std::time::Duration;

use super::Case;
use super::steps::kubectl_at_home;
use crate::api::ConditionType::{ComparisonError, InvalidSpecError, UnknownError};
use crate::api::Reason;
use crate::base::{Time, repo_url};
use crate::explain::why::leader::Leader;
use crate::explain::why::{Cause, Why};
use crate::manifest::annotation::{REFRESH, SKIP_RECONCILE};

/// How long a first comparison may take, with its clone.
const FIRST_COMPARISON: Duration = Duration::from_secs(120);
const LIST_CLUSTERS: &[&str] = &["get", "secrets", "-l", "argocd.argoproj.io/secret-type=cluster"];

/// Nobody works on the app, so nothing in its status can be trusted.
pub(super) fn neglect(case: &Case) -> Option<Why> {
    let (app, home) = (case.app, &case.facts.control_namespace);
    if app.is_skipped() {
        let summary = format!("Skiff leaves {} alone, because it has the annotation {SKIP_RECONCILE}", app.name());
        let resume =
            case.kubectl_on_app("Remove the annotation to resume", &["annotate", &format!("{SKIP_RECONCILE}-")]);
        return Some(Why::new(Cause::Skipped, summary).then(resume));
    }
    if case.facts.cluster_is_skipped {
        let summary = format!("Skiff leaves {} alone, because its cluster's Secret has {SKIP_RECONCILE}", app.name());
        let find = kubectl_at_home("Find the Secret, and remove the annotation to resume", home, LIST_CLUSTERS);
        return Some(Why::new(Cause::Skipped, summary).then(find));
    }
    let is_new = app.status.sync.is_none();
    let has_work = is_new || app.operation.is_some() || app.deleted_at().is_some() || app.annotation(REFRESH).is_some();
    let evidence = match case.facts.leader {
        // Without a Lease, an app that has a status may be Argo CD's, and only observed.
        Leader::Never if is_new => "There is no Lease, so none has ever run there".to_owned(),
        Leader::Gone(Some(renewed)) if has_work => format!("The Lease was last renewed {}", case.when(renewed)),
        Leader::Gone(None) if has_work => "The last controller gave up its Lease".to_owned(),
        _ => return None,
    };
    let summary = format!("Nothing happens to {}, because no Skiff controller is at work in {home}", app.name());
    let why = Why::new(Cause::ControllerDown, summary).noting(None, evidence);
    let pods = kubectl_at_home("See whether its pod runs", home, &["get", "pods"]);
    Some(why.then(pods).then(case.doctor("Check the installation")))
}

pub(super) fn not_compared(case: &Case) -> Option<Why> {
    let (app, home) = (case.app, &case.facts.control_namespace);
    if app.status.sync.is_some() {
        return None;
    }
    let created = app.metadata.creation_timestamp.as_ref().map(|it| Time::from_unix(it.0.as_second()));
    if case.age(created) < FIRST_COMPARISON {
        let why = Why::new(Cause::NotCompared, format!("{} is new, and has not been compared yet", app.name()));
        return Some(why.then(case.skiff("Wait for it", &["wait"])));
    }
    let why = Why::new(Cause::Unmanaged, format!("The controller in {home} has never compared {}", app.name()));
    Some(match app.namespace() {
        namespace if namespace == home => why.then(case.doctor("Check the installation")),
        other => why.advising(format!("Add {other} to its --application-namespaces, or move the app to {home}")),
    })
}

pub(super) fn error(case: &Case) -> Option<Why> {
    let of_kind = |kind| case.app.status.conditions.iter().filter(move |it| it.kind == kind);
    // UnknownError comes first: it is written when the others can no longer be brought up to date.
    let mut errors = [UnknownError, InvalidSpecError, ComparisonError].into_iter().flat_map(of_kind);
    let first = errors.next()?;
    let name = case.app.name();
    let why = of_message(case, &first.message).unwrap_or_else(|| match first.kind {
        InvalidSpecError => Why::new(Cause::InvalidSpec, format!("{name} cannot be deployed: {}", first.message))
            .then(case.kubectl_on_app("Correct the Application, in Git if it is declared there", &["edit"])),
        _ => {
            let summary = format!("{name} cannot be compared with its cluster: {}", live_state_error(&first.message));
            Why::new(Cause::ComparisonError, summary).then(case.doctor("Check Skiff's rights and settings"))
        }
    });
    Some(why.listing(None, "Other errors", errors.map(|it| it.message.clone())))
}

/// The cause behind the text of a condition, or of a failed sync, if it is one of those that the engine words itself.
pub(super) fn of_message(case: &Case, message: &str) -> Option<Why> {
    // "Unauthorized" is the API server's own word.
    let known = Reason::all(message).find_map(|reason| of_reason(case, reason, message));
    known.or_else(|| message.contains("Unauthorized").then(|| unusable_cluster(case, message)))
}

fn of_reason(case: &Case, reason: Reason, message: &str) -> Option<Why> {
    let (app, home) = (case.app, &case.facts.control_namespace);
    let (name, project) = (app.name(), app.spec.project_name());
    let denied = |what: &str, field: &str| {
        Why::new(Cause::ProjectDenied, format!("The project {project} does not permit {what}"))
            .noting(None, message)
            .then(case.edit_project(&format!("Change the project's {field}, or the app")))
    };
    Some(match reason {
        Reason::RepoDenied { url, .. } => denied(&format!("the repository {url}"), "sourceRepos"),
        Reason::DestinationDenied { server, .. } => {
            let namespace = &app.spec.destination.namespace;
            denied(&format!("the namespace {namespace} on {server} as a destination"), "destinations")
        }
        Reason::AppNamespaceDenied { .. } => {
            denied(&format!("Applications in the namespace {}", app.namespace()), "sourceNamespaces")
        }
        Reason::SignatureRequired { .. } => {
            denied("unsigned commits, and Skiff verifies no signatures", "signature rules")
        }
        Reason::NoTargetState { error } => source_error(case, error),
        Reason::ProjectMissing { .. } => {
            Why::new(Cause::ProjectMissing, format!("{name} names the project {project}, which does not exist"))
                .then(kubectl_at_home("Create it, or name one of these", home, &["get", "appprojects"]))
        }
        Reason::UnknownServer { remedy, .. }
        | Reason::UnknownCluster { remedy, .. }
        | Reason::AmbiguousCluster { remedy, .. } => {
            let problem = message.strip_suffix(&format!("; {remedy}")).unwrap_or(message);
            Why::new(Cause::ClusterUnknown, format!("The destination of {name} is unknown: {problem}"))
                .advising(format!("Correct spec.destination, or {remedy}"))
                .then(kubectl_at_home("See the clusters that are declared", home, LIST_CLUSTERS))
        }
        Reason::ServerUnusable { .. } | Reason::ClusterSecretUnusable { .. } | Reason::CredentialsExpired { .. } => {
            unusable_cluster(case, message)
        }
        _ => return None,
    })
}

fn unusable_cluster(case: &Case, message: &str) -> Why {
    let summary = format!("The cluster of {} cannot be used: {}", case.app.name(), live_state_error(message));
    Why::new(Cause::ClusterUnreachable, summary)
        .advising("Check that it is up, and the address and credentials in its Secret. Skiff keeps trying")
}

/// The message without its opening, if that only says that the live state is missing.
fn live_state_error(message: &str) -> &str {
    match Reason::parse(message) {
        Some(Reason::NoLiveState { error }) => live_state_error(error),
        _ => message,
    }
}

fn source_error(case: &Case, reason: &str) -> Why {
    let mut lines = reason.lines().map(str::trim).filter(|line| !line.is_empty());
    let summary = format!("The manifests of {} cannot be made: {}", case.app.name(), lines.next().unwrap_or_default());
    let sources = case.app.spec.all_sources().iter().map(|it| {
        let revision = if it.target_revision.is_empty() { "HEAD" } else { &it.target_revision };
        let part = if it.chart.is_empty() { &it.path } else { &it.chart };
        format!("{} {part} at {revision}", repo_url::shown(&it.repo_url))
    });
    let why = Why::new(Cause::SourceError, summary)
        .listing(None, "The error goes on", lines.map(str::to_owned))
        .listing(None, "Source", sources)
        .then(case.skiff("Fix the source, then have it read again", &["refresh"]));
    match is_about_access(reason) {
        true => why.then(case.doctor("If the repository cannot be reached, test its credentials")),
        false => why,
    }
}

/// Whether a repository did not give its files, in Skiff's words or in Argo CD's.
fn is_about_access(reason: &str) -> bool {
    const SIGNS: [&str; 7] = [
        "list refs",
        "cannot fetch",
        "failed to fetch",
        "does not give the files",
        "submodule that cannot be read",
        "authentication required",
        "repository not found",
    ];
    SIGNS.iter().any(|sign| reason.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::is_about_access;

    #[test]
    fn only_a_failed_download_points_to_credentials() {
        assert!(is_about_access("cannot list refs of https://host/lab: 401"));
        for reason in [
            "template: web/templates/all.yaml:3: function \"nope\" not defined",
            "the chart's lookup \"v1\" \"Secret\": an app may read only what its project lets it deploy",
            "reading the Helm values of Secret/web: it is not found in the namespace web; create it there",
        ] {
            assert!(!is_about_access(reason), "{reason}");
        }
    }
}
