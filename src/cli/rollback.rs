//! `skiff rollback`: syncs an app to an earlier deployment.

use anyhow::{Result, bail};

use super::acting::operation::{self, Flags};
use super::acting::{remark, tidy};
use super::session::Session;
use super::style;
use crate::api::Application;
use crate::explain::actions;
use crate::explain::preview::SyncIntent;
use crate::service::check_sync;

/// The flags of `skiff rollback`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff rollback web             Go back to the deployment before the last
  skiff rollback web 4           Go back to deployment 4 of `skiff history web`
  skiff rollback web 4 --prune   Also delete what was added since, after asking

A rollback runs no hooks and leaves the Application's spec alone. It is refused while automated sync is on.
Exits with 1 if the sync fails, the time runs out or you decline, and with 2 if it could not be asked for.")]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
    /// A deployment's number in `skiff history` [default: the one before the last]
    id: Option<i64>,
}

pub async fn main(args: Args) -> Result<()> {
    let (session, app) = Session::with_app(&args.flags.request.target, &args.flags.request.app).await?;
    let id = args.id.map_or_else(|| previous(&app), Ok)?;
    let intent =
        SyncIntent { history_id: Some(id), prune: Some(args.flags.prune), manual: true, ..SyncIntent::default() };
    check_sync(&app, &intent).map_err(tidy)?;
    let revisions = style::revisions(actions::request(&app, &intent).map_err(tidy)?.all_revisions());
    remark(&format!("Rolling {} back to deployment {id}, at {revisions}.", app.name()));
    operation::run(&session, &app, &intent, false, &args.flags).await
}

fn previous(app: &Application) -> Result<i64> {
    match app.status.history.as_slice() {
        [.., previous, _] => Ok(previous.id),
        [only] => {
            bail!("{} has no deployment before its last; to go back to that one, give its ID, {}", app.name(), only.id)
        }
        [] => bail!("{} has no deployment to go back to", app.name()),
    }
}
