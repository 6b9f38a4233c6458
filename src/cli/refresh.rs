//! `skiff refresh`: has the controller compare an app with its source now.

use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use serde::Serialize;

use super::acting::several::{self, Setback};
use super::acting::{self, Watch, tidy};
use super::apps::Apps;
use super::output::{Output, one_line};
use super::session::Session;
use super::style;
use super::target::Target;
use crate::api::Application;
use crate::explain::report::Summary;
use crate::manifest::annotation::REFRESH;

/// Each refresh that is awaited has a watch open.
const AT_ONCE: usize = 32;

/// The flags of `skiff refresh`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff refresh web          Look for a new commit now
  skiff refresh web --hard   Also render again, whatever is cached
  skiff refresh -l tier=web  Refresh the apps that have this label

Exits with 1 if the controller has not done it in time. Of several apps each is tried, and the worst code counts.")]
pub struct Args {
    #[command(flatten)]
    apps: Apps,
    /// Render again, and look for stray objects of every kind
    #[arg(long)]
    hard: bool,
    /// How long to wait for the controller. 0 means no limit
    #[arg(long, default_value = "2m", value_parser = acting::timeout, value_name = "DURATION")]
    timeout: Duration,
    /// How to print the result. For several apps, JSON is one array
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    target: Target,
}

/// One of several apps. With an error, the app is as it was before.
#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    app: Summary,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip)]
    code: u8,
}

pub async fn main(args: Args) -> Result<()> {
    let session = Session::open(&args.target).await?;
    let apps = args.apps.resolve(&session).await?;
    if let ([app], true) = (apps.as_slice(), args.apps.is_single()) {
        return args.output.print(&refresh(&session, app, &args).await?, text);
    }
    let reports: Vec<Report> =
        stream::iter(&apps).map(|app| report(&session, app, &args)).buffered(AT_ONCE).collect().await;
    let line = |report: &Report| match &report.error {
        Some(error) => format!("{} was not refreshed: {error}\n", report.app.name),
        None => text(&report.app),
    };
    let printed = args.output.print(&reports, |reports| reports.iter().map(line).collect());
    several::worst(printed, reports.iter().map(|report| report.code))
}

async fn refresh(session: &Session, app: &Application, args: &Args) -> Result<Summary> {
    let watch = Watch::open(session, app).await?;
    let asked = session.service().refresh(&session.user, app, args.hard).await.map_err(tidy)?;
    let late = format!("the refresh is asked for, and not done for {}", app.name());
    let app = acting::until(watch.since(&asked), args.timeout, &late, |app| app.annotation(REFRESH).is_none()).await?;
    Ok(Summary::of(&app))
}

async fn report(session: &Session, app: &Application, args: &Args) -> Report {
    match refresh(session, app, args).await {
        Ok(app) => Report { app, error: None, code: 0 },
        Err(error) => {
            let Setback { code, message } = Setback::tell(app.name(), &error, "the time ran out");
            Report { app: Summary::of(app), error: Some(message), code }
        }
    }
}

fn text(app: &Summary) -> String {
    let revision = style::revisions(std::slice::from_ref(&app.revision));
    let at = if revision.is_empty() { revision } else { format!(" at {revision}") };
    let note = if app.note.is_empty() { String::new() } else { format!("{}\n", one_line(&app.note)) };
    format!("{} is {}{at}, and {}.\n{note}", app.name, style::sync(app.sync), style::health(app.health))
}
