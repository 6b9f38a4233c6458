//! `skiff refresh`: has the controller compare an app with its source now.

use std::time::Duration;

use anyhow::Result;

use super::acting::{self, Watch, tidy};
use super::output::one_line;
use super::session::Session;
use super::style;
use super::target::AppRequest;
use crate::explain::report::Summary;
use crate::manifest::annotation::REFRESH;

/// The flags of `skiff refresh`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff refresh web          Look for a new commit now
  skiff refresh web --hard   Also render again, whatever is cached

Exits with 1 if the controller has not done it in time.")]
pub struct Args {
    /// Render again, and look for stray objects of every kind
    #[arg(long)]
    hard: bool,
    /// How long to wait for the controller. 0 means no limit
    #[arg(long, default_value = "2m", value_parser = acting::timeout, value_name = "DURATION")]
    timeout: Duration,
    #[command(flatten)]
    request: AppRequest,
}

pub async fn main(Args { hard, timeout, request }: Args) -> Result<()> {
    let (session, app) = Session::with_app(&request.target, &request.app).await?;
    let watch = Watch::open(&session, &app).await?;
    let asked = session.service().refresh(&session.user, &app, hard).await.map_err(tidy)?;
    let late = "the refresh is asked for, and not done";
    let app = acting::until(watch.since(&asked), timeout, late, |app| app.annotation(REFRESH).is_none()).await?;
    request.output.print(&Summary::of(&app), text)
}

fn text(app: &Summary) -> String {
    let revision = style::revisions(std::slice::from_ref(&app.revision));
    let at = if revision.is_empty() { revision } else { format!(" at {revision}") };
    let note = if app.note.is_empty() { String::new() } else { format!("{}\n", one_line(&app.note)) };
    format!("{} is {}{at}, and {}.\n{note}", app.name, style::sync(app.sync), style::health(app.health))
}
