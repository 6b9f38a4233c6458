//! `skiff wait`: a CI job's gate, which passes once apps are Synced, Healthy and idle.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, future, stream};
use serde::Serialize;

use super::acting::{self, Changes, Watch};
use super::exit;
use super::output::{Output, one_line};
use super::session::Session;
use super::style::{self, Tone, paint, paint_remark};
use super::target::Target;
use crate::api::{Application, HealthStatus, OperationState, SyncStatus, same_sources};
use crate::explain::report::{Attention, Summary};
use crate::explain::revision::{is_sha, of_sync};
use crate::explain::why::Why;
use crate::manifest::annotation::REFRESH;
use crate::service::ServiceError;
use crate::sync::operation;

/// As in Git.
const SHORTEST_SHA: usize = 4;

/// The flags of `skiff wait`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff wait web                        Until it is Synced and Healthy, with no sync in progress
  skiff wait web --revision 3f2a9c1     Until that is so at this commit
  skiff wait web api db --timeout 15m   For several apps

It asks for one refresh if it may, and starts no sync.
Exits with 1, and says why, if the time runs out or if that revision has failed for good or was rolled back.")]
pub struct Args {
    /// The Applications, each as NAME or NAMESPACE/NAME
    #[arg(required = true, value_name = "APP")]
    apps: Vec<String>,
    /// Pass only if a source is at this commit, which may be shortened, or at this chart version
    #[arg(long, value_parser = acting::revision, value_name = "SHA")]
    revision: Option<String>,
    /// How long to wait. 0 means no limit
    #[arg(long, default_value = "5m", value_parser = acting::timeout, value_name = "DURATION")]
    timeout: Duration,
    /// How to print the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
enum Outcome {
    Passed,
    Failed,
    Deleted,
    TimedOut,
    /// In a report: another app failed first.
    Waiting,
}

/// One app, as it was last seen.
struct Gate {
    app: Application,
    outcome: Outcome,
    message: String,
}

#[derive(Serialize)]
struct Report {
    outcome: Outcome,
    message: String,
    app: Summary,
    why: Option<Why>,
}

pub async fn main(args: Args) -> Result<()> {
    let session = Session::open(&args.target).await?;
    let apps = future::try_join_all(args.apps.iter().map(|name| session.app(name))).await?;
    let changes = future::try_join_all(apps.iter().map(|app| refresh_and_follow(&session, app))).await?;
    let mut gates: Vec<Gate> =
        apps.into_iter().map(|app| Gate { app, outcome: Outcome::Waiting, message: String::new() }).collect();
    if tokio::time::timeout(args.timeout, watch(&mut gates, changes, &args)).await.is_err() {
        gates.iter_mut().filter(|it| it.outcome == Outcome::Waiting).for_each(|it| it.outcome = Outcome::TimedOut);
    }
    let reports = future::try_join_all(gates.into_iter().map(|gate| report(&session, gate))).await?;
    let printed = args.output.print(&reports, |reports| reports.iter().map(text).collect());
    exit::answer(printed, reports.iter().all(|it| it.outcome == Outcome::Passed))
}

/// Without the right to ask for a refresh, the controller's next poll has to do.
async fn refresh_and_follow(session: &Session, app: &Application) -> Result<Changes> {
    let watch = Watch::open(session, app).await?;
    match session.service().refresh(&session.user, app, false).await {
        Ok(asked) => Ok(watch.since(&asked)),
        Err(ServiceError::Api(error)) if error.code() == Some(403) => Ok(watch.since(app)),
        Err(error) => {
            acting::warn(error);
            Ok(watch.since(app))
        }
    }
}

/// Returns when each app has passed once, or one never will.
async fn watch(gates: &mut [Gate], changes: Vec<Changes>, args: &Args) {
    let numbered = changes.into_iter().enumerate().map(|(at, changes)| changes.map(move |app| (at, app)));
    let mut changes = stream::select_all(numbered);
    while let Some((at, app)) = changes.next().await {
        let Some(gate) = gates.get_mut(at).filter(|gate| gate.outcome == Outcome::Waiting) else { continue };
        let Some(app) = app else {
            (gate.outcome, gate.message) = (Outcome::Deleted, "the app was deleted".into());
            return;
        };
        let (outcome, message) = judge(&app, args.revision.as_deref());
        if outcome == Outcome::Waiting && message != gate.message && matches!(args.output, Output::Text) {
            acting::remark(&format!("{}: {}", app.name(), paint_remark(&one_line(&message), Tone::Dim)));
        }
        *gate = Gate { app, outcome, message };
        if outcome == Outcome::Failed || gates.iter().all(|gate| gate.outcome == Outcome::Passed) {
            return;
        }
    }
}

fn judge(app: &Application, wanted: Option<&str>) -> (Outcome, String) {
    let waiting = |message: String| (Outcome::Waiting, message);
    let report = app.status.sync.as_ref().filter(|sync| {
        sync.compared_to.as_ref().is_none_or(|it| same_sources(it.all_sources(), app.spec.all_sources()))
    });
    let Some(report) = report.filter(|_| app.annotation(REFRESH).is_none()) else {
        return waiting("waiting for the controller to compare it".into());
    };
    let (summary, revisions, is_idle) = (Summary::of(app), report.all_revisions(), is_idle(app));
    let is_wanted = |them: &[String]| wanted.map_or(them == revisions, |it| them.iter().any(|one| is_named(one, it)));
    let (is_there, is_synced) = (is_wanted(revisions), report.status == SyncStatus::Synced);
    // The rollback must have seen these revisions, since a new commit may be about to end it.
    let settled = summary.rollback.as_ref().filter(|it| it.left.revisions == revisions);
    if let Some(rollback) = settled {
        let mut undone = app.status.history.iter().filter(|it| rollback.to < it.id && it.id <= rollback.after);
        if is_there || undone.any(|it| is_wanted(it.all_revisions())) {
            let awaited = wanted.map_or_else(|| style::revisions(revisions), str::to_owned);
            return (Outcome::Failed, format!("{awaited} is not deployed. {}", rollback.describe()));
        }
    }
    // A failed sync no longer counts once the app is Synced at the wanted revision, unless a hook failed.
    let is_outlived = is_there && is_synced && summary.attention != Attention::Broken;
    if let Some(failure) = final_failure(app).filter(|it| is_wanted(of_sync(it)) && !is_outlived) {
        let revisions = style::revisions(of_sync(&failure));
        return (Outcome::Failed, format!("the sync of {revisions} failed: {}", failure.message));
    }
    let state = format!("{} and {} at {}", summary.sync, summary.health, style::revisions(revisions));
    match wanted {
        _ if revisions.is_empty() => waiting(summary.note),
        Some(wanted) if !is_there => waiting(format!("it is at {}, and not at {wanted}", style::revisions(revisions))),
        _ if is_synced && summary.health == HealthStatus::Healthy && is_idle && !summary.deleting => {
            (Outcome::Passed, state)
        }
        _ if summary.note.is_empty() => waiting(state),
        _ => waiting(format!("{state}. {}", summary.note)),
    }
}

/// The last sync of the present sources, if it has failed and has no retry left.
fn final_failure(app: &Application) -> Option<Cow<'_, OperationState>> {
    let state = operation::last_real(app).filter(|it| it.phase.is_failure() && is_idle(app))?;
    let is_current = state.sync_result.as_ref().is_none_or(|it| same_sources(it.all_sources(), app.spec.all_sources()));
    is_current.then_some(state)
}

/// A dry run changes nothing, so nothing waits for one.
fn is_idle(app: &Application) -> bool {
    app.operation.as_ref().is_none_or(|it| it.is_dry_run())
}

/// Only a SHA may be shortened: the chart version 1.2.3 does not stand for 1.2.30.
fn is_named(revision: &str, wanted: &str) -> bool {
    revision == wanted
        || (is_sha(revision) && wanted.len() >= SHORTEST_SHA && revision.starts_with(&wanted.to_lowercase()))
}

async fn report(session: &Session, Gate { app, outcome, message }: Gate) -> Result<Report> {
    let needs_why = matches!(outcome, Outcome::Failed | Outcome::TimedOut);
    let why = if needs_why { Some(session.why(&app).await?) } else { None };
    Ok(Report { outcome, message, app: Summary::of(&app), why })
}

fn text(report: &Report) -> String {
    let (verdict, tone) = match report.outcome {
        Outcome::Passed => ("is ready", Tone::Good),
        Outcome::Failed | Outcome::Deleted => ("has failed", Tone::Bad),
        Outcome::TimedOut => ("timed out", Tone::Bad),
        Outcome::Waiting => ("is not ready yet", Tone::Warn),
    };
    let why = report.why.as_ref().map(|why| format!("\n{}", acting::diagnosis::text(why))).unwrap_or_default();
    format!("{}: {}\n{why}", paint(&format!("{} {verdict}", report.app.name), tone), one_line(&report.message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::sync::sample::app;

    const SHA: &str = "abcdef0123456789abcdef0123456789abcdef01";

    fn outcome(patch: Value, wanted: Option<&str>) -> Outcome {
        let mut all =
            json!({"status": {"sync": {"status": "Synced", "revision": SHA}, "health": {"status": "Healthy"}}});
        json_patch::merge(&mut all, &patch);
        judge(&app(all), wanted).0
    }

    fn failed(revision: &str, sync: &str, results: Value) -> Value {
        let result = json!({"revision": revision, "source": {"repoURL": "file:///r"}, "resources": results});
        let state =
            json!({"operation": {}, "phase": "Failed", "startedAt": "2026-01-01T00:00:00Z", "syncResult": result});
        json!({"status": {"sync": {"status": sync}, "operationState": state}})
    }

    #[test]
    fn only_a_sha_may_be_shortened() {
        assert!(is_named(SHA, "ABCDEF0") && is_named("1.2.3", "1.2.3"));
        assert!(!is_named(SHA, "abc") && !is_named(SHA, "bcdef01") && !is_named("1.2.30", "1.2.3"));
    }

    #[test]
    fn it_passes_only_on_a_current_status_that_is_synced_healthy_and_idle() {
        assert_eq!(outcome(json!({}), Some("abcdef0")), Outcome::Passed);
        assert_eq!(outcome(json!({"operation": {"sync": {"dryRun": true}}}), None), Outcome::Passed);
        assert_eq!(outcome(json!({}), Some("1234567")), Outcome::Waiting);
        for patch in [
            json!({"operation": {}}),
            json!({"metadata": {"annotations": {REFRESH: "normal"}}}),
            json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
            json!({"status": {"sync": {"status": "OutOfSync"}}}),
            json!({"status": {"health": {"status": "Degraded"}}}),
            json!({"status": {"sync": {"comparedTo": {"destination": {}, "source": {"repoURL": "file:///old"}}}}}),
        ] {
            assert_eq!(outcome(patch.clone(), None), Outcome::Waiting, "{patch}");
        }
    }

    #[test]
    fn only_a_failure_of_the_awaited_revision_ends_the_wait() {
        assert_eq!(outcome(failed(SHA, "OutOfSync", json!([])), None), Outcome::Failed);
        assert_eq!(outcome(failed(SHA, "OutOfSync", json!([])), Some("1234567")), Outcome::Waiting);
        assert_eq!(outcome(failed("older", "OutOfSync", json!([])), None), Outcome::Waiting);
    }

    #[test]
    fn a_synced_app_fails_only_by_its_hook() {
        let hook = json!({
            "group": "batch", "version": "v1", "kind": "Job", "namespace": "prod", "name": "check",
            "hookType": "PostSync", "hookPhase": "Failed",
        });
        assert_eq!(outcome(failed(SHA, "Synced", json!([])), None), Outcome::Passed);
        assert_eq!(outcome(failed(SHA, "Synced", json!([hook])), None), Outcome::Failed);
    }

    #[test]
    fn a_revision_that_was_rolled_back_fails_at_once_and_a_newer_one_is_awaited() {
        let rolled_back_from = |revision: &str| {
            let rollback = json!({"to": 0, "after": 1, "left": {"revisions": [revision]}}).to_string();
            json!({"metadata": {"annotations": {crate::manifest::annotation::ROLLBACK: rollback}}, "status": {"sync": {"status": "OutOfSync"}}})
        };
        assert_eq!(outcome(rolled_back_from(SHA), None), Outcome::Failed);
        assert_eq!(outcome(rolled_back_from(SHA), Some("1234567")), Outcome::Waiting);
        assert_eq!(outcome(rolled_back_from("older"), None), Outcome::Waiting);
    }
}
