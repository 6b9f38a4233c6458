//! `skiff terminate`: ends an app's running sync.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::acting::{self, Watch, tidy};
use super::output::one_line;
use super::session::Session;
use super::target::AppRequest;
use crate::api::{Application, Phase};
use crate::explain::report::Summary;
use crate::explain::timeline::{self, Timeline};
use crate::sync::operation;

/// The flags of `skiff terminate`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff terminate web   Stop the sync and its running hooks. What has been applied stays

Exits with 1 if the sync has not ended in time, and with 2 if none is in progress.")]
pub struct Args {
    /// How long to wait for the sync to end. 0 means no limit
    #[arg(long, default_value = "2m", value_parser = acting::timeout, value_name = "DURATION")]
    timeout: Duration,
    #[command(flatten)]
    request: AppRequest,
}

#[derive(Serialize)]
struct Report {
    app: Summary,
    /// `None` if the sync had not begun.
    timeline: Option<Timeline>,
}

pub async fn main(Args { timeout, request }: Args) -> Result<()> {
    let (session, app) = Session::with_app(&request.target, &request.app).await?;
    let watch = Watch::open(&session, &app).await?;
    let asked = session.service().terminate(&session.user, &app, None).await.map_err(tidy)?;
    if !operation::is_running(&asked) {
        return request.output.print(&Report { app: Summary::of(&asked), timeline: None }, text);
    }
    let has_ended =
        |app: &Application| app.status.operation_state.as_ref().is_none_or(|it| it.phase != Phase::Terminating);
    let app = acting::until(watch.since(&asked), timeout, "the sync is told to end, and has not", has_ended).await?;
    request.output.print(&Report { app: Summary::of(&app), timeline: timeline::of(&app) }, text)
}

fn text(Report { app, timeline }: &Report) -> String {
    match timeline {
        Some(timeline) => format!("The sync of {} has ended: {}\n", app.name, one_line(&timeline.message)),
        None => format!("The sync of {} had not begun, and is withdrawn.\n", app.name),
    }
}
