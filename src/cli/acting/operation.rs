//! A sync or a rollback, from the question to the outcome.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::StreamExt;
use serde::Serialize;
use serde_json::{Value, json};

use super::progress::Progress;
use super::{Changes, Watch, confirm, remark, tidy, warn};
use crate::api::{Application, Phase};
use crate::base::Time;
use crate::cli::exit;
use crate::cli::output::{Output, one_line};
use crate::cli::session::Session;
use crate::cli::style::{self, Tone, paint};
use crate::cli::target::{AppRequest, promptly};
use crate::cluster::Call;
use crate::explain::actions;
use crate::explain::preview::SyncIntent;
use crate::explain::report::Summary;
use crate::explain::timeline::{self, Timeline};
use crate::explain::why::Why;
use crate::service::{PreparedSync, Principal, SyncMode};
use crate::sync::gate::Loss;

/// The flags that `sync` and `rollback` share.
#[derive(clap::Args)]
pub struct Flags {
    /// Delete the objects that the revision does not declare
    #[arg(long)]
    pub prune: bool,
    /// Delete without asking
    #[arg(short, long)]
    yes: bool,
    /// Return as soon as the request is made
    #[arg(long)]
    no_wait: bool,
    /// How long to follow the sync, which goes on afterwards. 0 means no limit
    #[arg(long, default_value = "10m", value_parser = super::timeout, value_name = "DURATION")]
    timeout: Duration,
    #[command(flatten)]
    pub request: AppRequest,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
enum Outcome {
    Requested,
    Succeeded,
    Failed,
    TimedOut,
    /// Someone withdrew or replaced the operation, or deleted the app.
    Lost,
}

#[derive(Serialize)]
struct Report {
    outcome: Outcome,
    app: Summary,
    /// The deletions that were shown before the sync.
    deletions: Vec<Loss>,
    timeline: Option<Timeline>,
    why: Option<Why>,
}

/// Shows what would be deleted, asks for the operation, follows it and reports.
pub async fn run(
    session: &Session,
    app: &Application,
    intent: &SyncIntent,
    dry_run: bool,
    flags: &Flags,
) -> Result<()> {
    let prepared = match dry_run {
        true => session.service().prepare_sync(&session.user, app, intent, SyncMode::DryRun).await.map_err(tidy)?,
        false => confirmed(session, app, intent, flags).await?,
    };
    let deletions = prepared.deletions().to_vec();
    let user = named_user(session).await;
    let watch = if flags.no_wait { None } else { Some(Watch::open(session, app).await?) };
    let mut app = session.service().sync(&user, app, &prepared, &deletions).await.map_err(tidy)?;
    let outcome = match watch {
        Some(watch) => {
            let following = follow(watch.since(&app), &mut app, flags.request.output);
            tokio::time::timeout(flags.timeout, following).await.unwrap_or(Outcome::TimedOut)
        }
        None => Outcome::Requested,
    };
    let needs_why = matches!(outcome, Outcome::Failed | Outcome::TimedOut);
    let why = if needs_why { Some(session.why(&app).await?) } else { None };
    let report = Report { outcome, app: Summary::of(&app), deletions, timeline: timeline::of(&app), why };
    exit::answer(flags.request.output.print(&report, text), matches!(outcome, Outcome::Requested | Outcome::Succeeded))
}

/// Returns once the person has agreed to what the sync would delete.
async fn confirmed(session: &Session, app: &Application, intent: &SyncIntent, flags: &Flags) -> Result<PreparedSync> {
    let prepared = match session.prepare_sync(app, intent).await.map_err(tidy) {
        Ok(prepared) => prepared,
        // The controller may reach a repository that this machine cannot.
        Err(error) if flags.yes => {
            warn(format_args!("syncing without a preview: {error}"));
            return session.service().prepare_sync(&session.user, app, intent, SyncMode::Unseen).await.map_err(tidy);
        }
        Err(error) => bail!(
            "cannot show what would be deleted: {error}. Even without --prune a sync may recreate objects. To sync unseen, add --yes"
        ),
    };
    let what = format!("Syncing {} to {}", app.name(), style::revisions(prepared.revisions()));
    confirm::deletion(&what, prepared.deletions(), flags.yes)?;
    Ok(prepared)
}

/// The session's user, under the name that the cluster knows them by.
async fn named_user(Session { client, user, .. }: &Session) -> Principal {
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
    let call = Call::review("/apis/authentication.k8s.io/v1/selfsubjectreviews".into(), &review).once();
    let answer: Value = promptly(client, client.send(call)).await.unwrap_or_default();
    let name = answer["status"]["userInfo"]["username"].as_str().unwrap_or(&user.name);
    Principal { name: name.into(), ..*user }
}

/// Follows the operation that `app` holds until it ends. `app` is left at the last version that had that operation.
async fn follow(mut changes: Changes, app: &mut Application, output: Output) -> Outcome {
    let (mut progress, mut has_hinted) = (Progress::default(), false);
    while let Some(Some(next)) = changes.next().await {
        if !continues(app, &next) {
            break;
        }
        *app = next;
        let Some(timeline) = timeline::of(app) else { continue };
        if matches!(output, Output::Text) {
            for line in progress.news(&timeline) {
                let _ = writeln!(std::io::stdout(), "{line}");
            }
        }
        match timeline.phase {
            Phase::Succeeded => return Outcome::Succeeded,
            Phase::Failed | Phase::Error => return Outcome::Failed,
            Phase::Running | Phase::Terminating => {}
        }
        if !has_hinted && !actions::awaiting_approval(app).is_empty() {
            has_hinted = true;
            remark("Some deletions await approval. Give it with `skiff approve`, in another terminal.");
        }
    }
    Outcome::Lost
}

/// Whether `next` still tells of the operation that `last` did.
fn continues(last: &Application, next: &Application) -> bool {
    let asker = |app: &Application| {
        let operation = app.status.operation_state.as_ref().map(|state| &state.operation).or(app.operation.as_ref());
        operation.map(|it| it.initiated_by.clone())
    };
    let began = |app: &Application| -> Option<Time> { Some(app.status.operation_state.as_ref()?.started_at) };
    asker(last) == asker(next) && began(last).is_none_or(|then| began(next) == Some(then))
}

fn text(report: &Report) -> String {
    let (name, timeline) = (&report.app.name, report.timeline.as_ref());
    let message = timeline.map_or("the controller has not begun it".into(), |it| one_line(&it.message));
    let revisions = timeline.map(|it| style::revisions(&it.revisions)).unwrap_or_default();
    let (verdict, tone) = match report.outcome {
        Outcome::Requested => (format!("The sync of {name} is requested."), Tone::Busy),
        Outcome::Succeeded if timeline.is_some_and(|it| it.dry_run) => {
            (format!("The dry run of {name} at {revisions} succeeded. Nothing was changed."), Tone::Good)
        }
        Outcome::Succeeded => {
            let Summary { sync, health, .. } = &report.app;
            (format!("Synced {name} to {revisions}. It is now {sync} and {health}."), Tone::Good)
        }
        Outcome::Failed => (format!("The sync of {name} failed: {message}"), Tone::Bad),
        Outcome::TimedOut => (format!("Timed out, and the sync of {name} is still to finish: {message}"), Tone::Bad),
        Outcome::Lost => (format!("The sync of {name} was withdrawn or replaced, or the app was deleted."), Tone::Bad),
    };
    let why = report.why.as_ref().map(|why| format!("\n{}", crate::cli::why::text(why)));
    format!("{}\n{}", paint(&verdict, tone), why.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sync::sample::app;

    #[test]
    fn another_operation_is_not_taken_for_the_one_that_is_followed() {
        let by = |user: &str| json!({"initiatedBy": {"username": user}});
        let begun = |user: &str, at: i64| {
            let state = json!({"operation": by(user), "phase": "Running", "startedAt": Time::from_unix(at)});
            app(json!({"operation": by(user), "status": {"operationState": state}}))
        };
        let asked = app(json!({"operation": by("ann")}));
        assert!(continues(&asked, &asked) && continues(&asked, &begun("ann", 1)));
        assert!(!continues(&asked, &app(json!({}))) && !continues(&asked, &begun("bob", 1)));
        assert!(!continues(&begun("ann", 1), &begun("ann", 2)) && !continues(&begun("ann", 1), &asked));
    }
}
