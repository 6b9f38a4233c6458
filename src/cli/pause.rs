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
    /// End the pause after this long, such as 30m, 2h, 1d or 1w
    #[arg(long = "for", value_parser = length, value_name = "DURATION")]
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

/// A duration that may start with weeks and days, which Go's form lacks.
fn length(text: &str) -> Result<Duration, &'static str> {
    const ADVICE: &str = "write a number and a unit (s, m, h, d or w), such as 30m, 1d or 1d12h";
    let (mut total, mut rest) = (Duration::ZERO, text);
    for (unit, hours) in [('w', 7 * 24), ('d', 24)] {
        if let Some((count, tail)) = rest.split_once(unit) {
            let part =
                count.parse::<f64>().ok().and_then(|it| Duration::try_from_secs_f64(it * f64::from(hours * 3600)).ok());
            (total, rest) = (total.saturating_add(part.ok_or(ADVICE)?), tail);
        }
    }
    if rest.is_empty() && !text.is_empty() {
        return Ok(total);
    }
    duration::parse(rest).map(|it| total.saturating_add(it)).map_err(|_| ADVICE)
}

pub async fn pause(PauseArgs { common, length, reason }: PauseArgs) -> Result<()> {
    let session = Session::open(&common.target).await?;
    let (service, user) = (session.service(), session.named_user().await);
    let text = |_: &Summary, app: &Summary| {
        let end = app.pause.as_ref().and_then(|it| it.until).map_or("it is resumed".into(), style::time);
        let remark = if app.automated { "" } else { " It has no automated sync, so nothing else changes." };
        let rollback =
            if app.rollback.is_some() { " It is rolled back, and `skiff resume` ends the rollback too." } else { "" };
        format!("{} is paused until {end}.{remark}{rollback}", app.name)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_may_last_days_and_weeks() {
        for (text, hours) in [("2h", 2), ("1d", 24), ("1.5d", 36), ("1w", 168), ("1w1d12h", 204)] {
            assert_eq!(length(text), Ok(Duration::from_secs(hours * 3600)), "{text}");
        }
        for text in ["", "d", "1y", "-1d", "1day"] {
            assert!(length(text).is_err_and(|it| it.contains("d or w")), "{text}");
        }
    }
}
