//! `skiff pause` and `skiff resume`.

use std::time::Duration;

use anyhow::Result;

use super::acting::{remark, tidy};
use super::apps::Apps;
use super::exit::{Exit, TROUBLE};
use super::output::{Output, one_line};
use super::session::Session;
use super::style;
use super::target::Target;
use crate::api::Application;
use crate::base::duration;
use crate::explain::report::Summary;
use crate::service::ServiceError;

/// The flags of `skiff pause`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff pause db --reason 'disk swap'   Until `skiff resume db`
  skiff pause -l tier=media --for 2h    All apps with that label, for two hours

A paused app is still compared. It gets no automated sync or heal, and can be synced by hand.")]
pub struct PauseArgs {
    #[command(flatten)]
    common: ResumeArgs,
    /// End the pause after this long, such as 30m or 2h
    #[arg(long = "for", value_parser = duration::parse, value_name = "DURATION")]
    length: Option<Duration>,
    /// Shown wherever the app is
    #[arg(long, default_value = "", hide_default_value = true, value_name = "TEXT")]
    reason: String,
}

/// The flags of `skiff resume`.
#[derive(clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    apps: Apps,
    /// How to print the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    target: Target,
}

pub async fn pause(PauseArgs { common, length, reason }: PauseArgs) -> Result<()> {
    let session = Session::open(&common.target).await?;
    let (service, user) = (session.service(), session.named_user().await);
    let text = |_: &Summary, app: &Summary| {
        let end = app.pause.as_ref().and_then(|it| it.until).map_or("it is resumed".into(), style::time);
        let remark = if app.automated { "" } else { " It has no automated sync, so nothing else changes." };
        format!("{} is paused until {end}.{remark}", app.name)
    };
    common.each(&session, async |app| service.pause(&user, app, &reason, length).await, text).await
}

pub async fn resume(args: ResumeArgs) -> Result<()> {
    let session = Session::open(&args.target).await?;
    let (service, user) = (session.service(), session.named_user().await);
    let text = |before: &Summary, app: &Summary| match (&before.pause, &before.rollback) {
        (None, None) => format!("{} was neither paused nor rolled back.", app.name),
        (_, Some(_)) => format!("{} is resumed. Its rollback has ended, and it follows Git again.", app.name),
        (Some(_), None) => format!("{} is resumed.", app.name),
    };
    args.each(&session, async |app| service.resume(&user, app).await, text).await
}

impl ResumeArgs {
    /// An app that refuses does not stop the others. `text` gets the app before and after.
    async fn each(
        &self,
        session: &Session,
        change: impl AsyncFn(&Application) -> Result<Application, ServiceError>,
        text: impl Fn(&Summary, &Summary) -> String,
    ) -> Result<()> {
        let (apps, mut done, mut lines) = (self.apps.resolve(session).await?, Vec::new(), String::new());
        for app in &apps {
            match change(app).await.map(|after| Summary::of(&after)) {
                Ok(after) => {
                    lines += &(one_line(&text(&Summary::of(app), &after)) + "\n");
                    done.push(after);
                }
                Err(error) => remark(&format!("error: {}", tidy(error))),
            }
        }
        match done.first().filter(|_| self.apps.is_single()) {
            Some(only) => self.output.print(only, |_| lines)?,
            None => self.output.print(&done, |_| lines)?,
        }
        if done.len() == apps.len() { Ok(()) } else { Err(Exit(TROUBLE).into()) }
    }
}
