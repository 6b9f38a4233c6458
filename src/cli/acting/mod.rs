//! What the commands that act on an app share.

pub mod confirm;
pub mod diagnosis;
pub mod operation;
mod progress;
pub mod report;
pub mod selection;
pub mod several;
pub mod subject;

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, anyhow};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, future};

use super::exit::{Exit, NO};
use super::output::one_line;
use super::session::Session;
use super::style::{Tone, paint_remark};
use crate::api::Application;
use crate::base::duration::{self, InvalidDuration};
use crate::engine::registry::version;

const FIRST_ANSWER: Duration = Duration::from_secs(15);

/// An app at each change, and `None` once it is gone.
pub type Changes = BoxStream<'static, Option<Application>>;

/// A watch that is opened before a write, so that it misses nothing that follows.
pub struct Watch(Changes);

impl Watch {
    pub async fn open(session: &Session, app: &Application) -> Result<Self> {
        let mut changes = session.follow(app);
        let first = tokio::time::timeout(FIRST_ANSWER, changes.next()).await.map_err(|_| {
            anyhow!("cannot follow {}: that needs the rights to list and watch Applications", app.name())
        })?;
        Ok(Self(stream::iter(first).chain(changes).boxed()))
    }

    /// The app from this version on.
    pub fn since(self, start: &Application) -> Changes {
        let start = version(start);
        self.0.filter(move |app| future::ready(!app.as_ref().is_some_and(|app| version(app).is_before(start)))).boxed()
    }
}

/// Waits for the first version of the app that passes `test`. If the time runs out, prints `late` and fails.
pub async fn until(
    mut changes: Changes,
    timeout: Duration,
    late: &str,
    test: impl Fn(&Application) -> bool,
) -> Result<Application> {
    let passing = async {
        while let Some(Some(app)) = changes.next().await {
            if test(&app) {
                return Ok(app);
            }
        }
        Err(anyhow!("the app was deleted meanwhile"))
    };
    tokio::time::timeout(timeout, passing).await.unwrap_or_else(|_| {
        remark(&format!("Timed out: {late}. `skiff doctor` checks the controller."));
        Err(Exit(NO).into())
    })
}

/// Reads `--timeout`, for which 0 means no limit.
pub fn timeout(text: &str) -> Result<Duration, InvalidDuration> {
    duration::parse(text).map(|limit| if limit.is_zero() { Duration::MAX } else { limit })
}

/// Reads `--revision`. An empty one is most often a variable that was not set, and must not mean "any".
pub fn revision(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|it| !it.is_empty()).ok_or("it is empty")
}

/// An error that may quote the cluster, made fit for a terminal.
pub fn tidy(error: impl Display) -> anyhow::Error {
    anyhow!(one_line(&format!("{error:#}")))
}

/// Prints a line to standard error, so that it is no part of the command's result.
pub fn remark(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Prints a warning to standard error.
pub fn warn(text: impl Display) {
    remark(&format!("{} {}", paint_remark("warning:", Tone::Warn), one_line(&format!("{text:#}"))));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timeout_of_zero_never_runs_out() {
        assert_eq!((timeout("0"), timeout("2m")), (Ok(Duration::MAX), Ok(Duration::from_secs(120))));
    }
}
