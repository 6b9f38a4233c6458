//! A sync or a rollback, from the question to the outcome.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use futures::StreamExt;

use super::progress::Progress;
use super::report::{Outcome, Report};
use super::{Changes, Watch, confirm, remark, tidy, warn};
use crate::api::{Application, OperationState, Phase};
use crate::base::Time;
use crate::cli::exit;
use crate::cli::output::Output;
use crate::cli::session::Session;
use crate::cli::style;
use crate::cli::target::AppRequest;
use crate::explain::actions;
use crate::explain::preview::SyncIntent;
use crate::explain::report::Summary;
use crate::explain::timeline;
use crate::service::{PreparedSync, SyncMode};
use crate::sync::gate::Loss;

/// The flags of an operation on one app.
#[derive(clap::Args)]
pub struct Flags {
    /// Delete the objects that the revision does not declare
    #[arg(long)]
    pub prune: bool,
    #[command(flatten)]
    manner: Manner,
    #[command(flatten)]
    pub request: AppRequest,
}

/// The flags that say whether an operation asks and waits.
#[derive(clap::Args)]
pub struct Manner {
    /// Delete without asking
    #[arg(short, long)]
    yes: bool,
    /// Return as soon as the request is made
    #[arg(long)]
    no_wait: bool,
    /// How long to follow the sync, which goes on afterwards. 0 means no limit
    #[arg(long, default_value = "10m", value_parser = super::timeout, value_name = "DURATION")]
    timeout: Duration,
}

/// An operation that has been asked for.
pub struct Started {
    app: Application,
    deletions: Vec<Loss>,
    /// `None` if it is not to be followed.
    changes: Option<Changes>,
}

/// Shows what would be deleted, asks for the operation, follows it and reports.
pub async fn run(
    session: &Session,
    app: &Application,
    intent: &SyncIntent,
    dry_run: bool,
    flags: &Flags,
) -> Result<()> {
    let started = start(session, app, intent, dry_run, &flags.manner).await?;
    let report = started.finish(session, &flags.manner, flags.request.output, "").await;
    exit::answer(flags.request.output.print(&report, Report::text), report.code == 0)
}

/// Shows what would be deleted, and asks for the operation.
pub async fn start(
    session: &Session,
    app: &Application,
    intent: &SyncIntent,
    dry_run: bool,
    flags: &Manner,
) -> Result<Started> {
    let prepared = match dry_run {
        true => session.service().prepare_sync(&session.user, app, intent, SyncMode::DryRun).await.map_err(tidy)?,
        false => confirmed(session, app, intent, flags).await?,
    };
    let deletions = prepared.deletions().to_vec();
    let user = session.named_user().await;
    let watch = if flags.no_wait { None } else { Some(Watch::open(session, app).await?) };
    let app = session.service().sync(&user, app, &prepared, &deletions).await.map_err(tidy)?;
    Ok(Started { changes: watch.map(|watch| watch.since(&app)), app, deletions })
}

impl Started {
    /// Follows the operation to its end. In text, each line of its progress begins with `prefix`.
    pub async fn finish(self, session: &Session, flags: &Manner, output: Output, prefix: &str) -> Report {
        let Self { mut app, deletions, changes } = self;
        let outcome = match changes {
            Some(changes) => {
                let following = follow(changes, &mut app, output, prefix);
                tokio::time::timeout(flags.timeout, following).await.unwrap_or(Outcome::TimedOut)
            }
            None => Outcome::Requested,
        };
        let timeline = timeline::of(&app);
        // A diagnosis leaves dry runs out, so it would not be about this failure.
        let is_dry_failure = outcome == Outcome::Failed && timeline.as_ref().is_some_and(|it| it.dry_run);
        let needs_why = matches!(outcome, Outcome::Failed | Outcome::TimedOut) && !is_dry_failure;
        let why = if needs_why { session.why(&app).await.inspect_err(|error| warn(error)).ok() } else { None };
        Report { outcome, app: Summary::of(&app), deletions, timeline, why, error: None, code: outcome.exit_code() }
    }
}

/// Returns once the person has agreed to what the sync would delete.
async fn confirmed(session: &Session, app: &Application, intent: &SyncIntent, flags: &Manner) -> Result<PreparedSync> {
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

/// Follows the operation that `app` holds until it ends. `app` is left at the last version that had that operation.
async fn follow(mut changes: Changes, app: &mut Application, output: Output, prefix: &str) -> Outcome {
    let (mut progress, mut has_hinted) = (Progress::default(), false);
    while let Some(Some(next)) = changes.next().await {
        if !continues(app, &next) {
            break;
        }
        *app = next;
        let Some(timeline) = timeline::of(app) else { continue };
        if matches!(output, Output::Text) {
            for line in progress.news(&timeline) {
                let _ = writeln!(std::io::stdout(), "{prefix}{line}");
            }
        }
        match timeline.phase {
            Phase::Succeeded => return Outcome::Succeeded,
            Phase::Failed | Phase::Error => return Outcome::Failed,
            Phase::Running | Phase::Terminating => {}
        }
        if !has_hinted && !actions::awaiting_approval(app).is_empty() {
            has_hinted = true;
            remark(&format!(
                "{prefix}Some deletions await approval. Give it with `skiff approve`, in another terminal."
            ));
        }
    }
    Outcome::Lost
}

/// Whether `next` still tells of the operation that `last` did.
fn continues(last: &Application, next: &Application) -> bool {
    let asker = |app: &Application| {
        let operation = own_state(app).map(|state| &state.operation).or(app.operation.as_ref());
        operation.map(|it| it.initiated_by.clone())
    };
    let began = |app: &Application| -> Option<Time> { Some(own_state(app)?.started_at) };
    // One that had not begun is withdrawn if only the state of an earlier one is left.
    let is_withdrawn =
        began(last).is_none() && next.operation.is_none() && next.status.operation_state == last.status.operation_state;
    !is_withdrawn && asker(last) == asker(next) && began(last).is_none_or(|then| began(next) == Some(then))
}

/// Until a requested operation begins, any state is that of the one before it.
fn own_state(app: &Application) -> Option<&OperationState> {
    app.status.operation_state.as_ref().filter(|state| app.operation.is_none() || !state.phase.is_finished())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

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
