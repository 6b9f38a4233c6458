//! `skiff status --watch`.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use futures::{FutureExt, StreamExt};
use serde::Serialize;
use tokio::time::{sleep, timeout};

use super::detail::Detail;
use super::list;
use crate::api::Application;
use crate::cli::acting::warn;
use crate::cli::output::{Output, cut, screen_size};
use crate::cli::session::Session;
use crate::cli::style::{Tone, paint};
use crate::explain::report::Summary;

/// A burst of changes costs one reading.
const GATHERING: Duration = Duration::from_millis(200);
/// A pod can change while its app does not. A failed reading is tried again as often.
const REREADING: Duration = Duration::from_secs(2);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

/// Shows `apps`, and then the list at each change. It outlasts a restart of the API server.
pub async fn all(session: &Session, mut apps: Vec<Summary>, output: Output) -> Result<()> {
    let (mut screen, mut changes) = (Screen { output, last: String::new() }, session.changes().fuse());
    loop {
        screen.show(&apps, |apps| list::text(apps, &session.namespace))?;
        if changes.next().await.is_none() {
            return Ok(());
        }
        sleep(GATHERING).await;
        while let Some(Some(())) = changes.next().now_or_never() {}
        apps = loop {
            match list::read(session).await {
                Ok(apps) => break apps,
                Err(error) => warn(format_args!("{error}; trying again")),
            }
            sleep(REREADING).await;
        };
    }
}

/// Shows the app at each change, until it is deleted.
pub async fn one(session: &Session, mut app: Application, output: Output) -> Result<()> {
    let mut screen = Screen { output, last: String::new() };
    let mut versions = session.follow(&app).ready_chunks(64);
    loop {
        screen.show(&Detail::read(session, &app).await?, |detail| detail.text(&session.namespace))?;
        let Ok(news) = timeout(REREADING, versions.next()).await else { continue };
        let Some(newest) = news.and_then(|mut versions| versions.pop()).flatten() else {
            eprintln!("{} was deleted", app.name());
            return Ok(());
        };
        app = newest;
    }
}

/// Redraws a terminal, and appends to anything else. It shows nothing twice in a row.
struct Screen {
    output: Output,
    last: String,
}

impl Screen {
    fn show<T: Serialize>(&mut self, report: &T, as_text: impl FnOnce(&T) -> String) -> Result<()> {
        let frame = match (self.output, screen_size()) {
            (Output::Json, _) => serde_json::to_string(report)? + "\n",
            (Output::Text, Some((columns, rows))) => {
                format!("{CLEAR_SCREEN}{}", fitted(&as_text(report), columns, rows))
            }
            (Output::Text, None) => as_text(report) + "\n",
        };
        if frame != self.last {
            std::io::stdout().write_all(frame.as_bytes())?;
            self.last = frame;
        }
        Ok(())
    }
}

/// The worst is at the top, which must not scroll away. The last row is the cursor's.
fn fitted(text: &str, columns: usize, rows: usize) -> String {
    let count = text.lines().count();
    let shown = if count < rows { count } else { rows.saturating_sub(2) };
    let rest = (shown < count).then(|| paint(&format!("… {} more lines", count - shown), Tone::Dim));
    text.lines().take(shown).chain(rest.as_deref()).map(|line| cut(line, columns) + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_neither_wraps_nor_scrolls() {
        let text = "a line that is too long\nb\nc\nd\n";
        assert_eq!(fitted(text, 30, 5), text);
        assert_eq!(fitted(text, 15, 4), "a line that is…\nb\n… 2 more lines\n");
    }
}
