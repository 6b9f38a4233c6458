//! `skiff sync`: asks the controller for a sync, and follows it.

use anyhow::Result;

use super::acting::operation::{self, Flags};
use super::acting::selection::{self, Selector};
use super::acting::{self, tidy};
use super::session::Session;
use crate::explain::preview::SyncIntent;
use crate::service::check_sync;

/// The flags of `skiff sync`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff sync web                             Apply the target revision, and prune nothing
  skiff sync web --prune                     Also delete what has left Git, after asking
  skiff sync web --prune --dry-run           Only report what that would do
  skiff sync web --revision v1.4.0           Sync a tag, a branch or a commit
  skiff sync web --resource Deployment:api   Sync one object, with no hooks

Exits with 1 if the sync fails, the time runs out or you decline, and with 2 if it could not be asked for.")]
pub struct Args {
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
    flags: Flags,
}

pub async fn main(args: Args) -> Result<()> {
    let (session, app) = Session::with_app(&args.flags.request.target, &args.flags.request.app).await?;
    let mut intent =
        SyncIntent { revisions: args.revisions, prune: Some(args.flags.prune), manual: true, ..SyncIntent::default() };
    check_sync(&app, &intent).map_err(tidy)?;
    intent.resources = selection::resolve(&session, &app, &intent, &args.resources).await?;
    if !intent.revisions.is_empty() && !args.dry_run && app.spec.automated().is_some() {
        acting::warn(format_args!("{} is synced automatically, and will return to its target revision", app.name()));
    }
    operation::run(&session, &app, &intent, args.dry_run, &args.flags).await
}
