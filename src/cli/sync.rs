//! `skiff sync`: asks the controller for a sync, and follows it.

use anyhow::{Result, ensure};
use futures::future;

use super::acting::operation::{self, Manner, Started};
use super::acting::report::Report;
use super::acting::selection::{self, Selector};
use super::acting::several::{self, Setback};
use super::acting::{self, tidy};
use super::apps::Apps;
use super::output::Output;
use super::session::Session;
use super::target::Target;
use crate::api::Application;
use crate::explain::preview::SyncIntent;
use crate::service::check_sync;
use crate::sync::rollback::Rollback;

/// The flags of `skiff sync`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff sync web                             Apply the target revision, and prune nothing
  skiff sync web --prune                     Also delete what has left Git, after asking
  skiff sync web --prune --dry-run           Only report what that would do
  skiff sync web --revision v1.4.0           Sync a tag, a branch or a commit
  skiff sync web --resource Deployment:api   Sync one object, with no hooks
  skiff sync -l tier=web                     Sync the apps that have this label

Exits with 1 if the sync fails, the time runs out or you decline, and with 2 if it could not be asked for.
Of several apps each is tried, and the worst code counts.")]
pub struct Args {
    #[command(flatten)]
    apps: Apps,
    /// Delete the objects that the revision does not declare
    #[arg(long)]
    prune: bool,
    /// Report what would happen, and change no object
    #[arg(long)]
    dry_run: bool,
    /// Sync this in place of the target revision. Give it once for each source
    #[arg(long = "revision", value_parser = acting::revision, value_name = "REV")]
    revisions: Vec<String>,
    /// Sync only this object, and run no hooks. It may be repeated
    #[arg(long = "resource", value_name = "[GROUP:]KIND:[NAMESPACE/]NAME")]
    resources: Vec<Selector>,
    #[command(flatten)]
    manner: Manner,
    /// How to print the result. For several apps, JSON is one array
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    target: Target,
}

pub async fn main(args: Args) -> Result<()> {
    let is_specific = !args.revisions.is_empty() || !args.resources.is_empty();
    ensure!(!is_specific || args.apps.is_single(), "--revision and --resource need exactly one app, by its name");
    let session = Session::open(&args.target).await?;
    let apps = args.apps.resolve(&session).await?;
    if let ([app], true) = (apps.as_slice(), args.apps.is_single()) {
        let report = start(&session, app, &args).await?.finish(&session, &args.manner, args.output, "").await;
        return several::worst(args.output.print(&report, Report::text), [report.code]);
    }
    // All are asked for before any is awaited, since one may wait for what another brings.
    let mut starts = Vec::new();
    for app in &apps {
        let started = start(&session, app, &args).await;
        starts.push(started.map_err(|error| Setback::tell(app.name(), &error, "its deletions were declined")));
    }
    let finishing = apps.iter().zip(starts).map(|(app, started)| finish(&session, app, started, &args));
    let reports: Vec<Report> = future::join_all(finishing).await;
    let printed = args.output.print(&reports, |reports| reports.iter().map(Report::text).collect());
    several::worst(printed, reports.iter().map(|report| report.code))
}

async fn start(session: &Session, app: &Application, args: &Args) -> Result<Started> {
    let (name, revisions) = (app.name(), args.revisions.clone());
    let mut intent = SyncIntent { revisions, prune: Some(args.prune), manual: true, ..SyncIntent::default() };
    check_sync(app, &intent).map_err(tidy)?;
    intent.resources = selection::resolve(session, app, &intent, &args.resources).await?;
    if !intent.revisions.is_empty() && !args.dry_run && app.spec.automated().is_some() {
        acting::warn(format_args!("{name} is synced automatically, and will return to its target revision"));
    }
    if !args.dry_run && intent.resources.is_empty() && Rollback::holding(app).is_some() {
        acting::warn(format_args!("{name} is rolled back, and this sync ends the rollback"));
    }
    operation::start(session, app, &intent, args.dry_run, &args.manner).await
}

async fn finish(session: &Session, app: &Application, started: Result<Started, Setback>, args: &Args) -> Report {
    match started {
        Ok(started) => started.finish(session, &args.manner, args.output, &format!("{}: ", app.name())).await,
        Err(setback) => Report::not_requested(app, setback),
    }
}
