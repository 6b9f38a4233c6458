//! `skiff rollback`: syncs an app to an earlier deployment.

use anyhow::Result;

use super::acting::operation::{self, Flags};
use super::acting::{remark, tidy};
use super::session::Session;
use super::style;
use crate::explain::actions;
use crate::explain::preview::SyncIntent;
use crate::service::check_sync;

/// The flags of `skiff rollback`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff rollback web             Go back to the last good deployment that does not run now
  skiff rollback web 4           Go back to deployment 4 of `skiff history web`
  skiff rollback web 4 --prune   Also delete what was added since, after asking

A rollback runs no hooks and leaves the Application's spec alone. Under automated sync it holds,
until Git renders differently or you run `skiff resume`.
Exits with 1 if the sync fails, the time runs out or you decline, and with 2 if it could not be asked for.")]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
    /// A deployment's number in `skiff history` [default: the last that does not run now]
    id: Option<i64>,
}

pub async fn main(args: Args) -> Result<()> {
    let (session, app) = Session::with_app(&args.flags.request.target, &args.flags.request.app).await?;
    let id = match args.id {
        Some(id) => id,
        None => session.loaded_service().await.rollback_target(&session.user, &app).await.map_err(tidy)?,
    };
    let intent =
        SyncIntent { history_id: Some(id), prune: Some(args.flags.prune), manual: true, ..SyncIntent::default() };
    check_sync(&app, &intent).map_err(tidy)?;
    let revisions = style::revisions(actions::request(&app, &intent).map_err(tidy)?.all_revisions());
    remark(&format!("Rolling {} back to deployment {id}, at {revisions}.", app.name()));
    if app.spec.automated().is_some() {
        remark(&format!(
            "It stays there until Git renders differently, or you run: skiff resume {}",
            args.flags.request.app
        ));
    }
    operation::run(&session, &app, &intent, false, &args.flags).await
}
