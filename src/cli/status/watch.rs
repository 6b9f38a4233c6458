//! `skiff status --watch`.

use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use futures::{FutureExt, StreamExt, future, stream};
use serde::Serialize;
use tokio::time::{sleep, timeout};

use super::detail::Detail;
use super::overview::Overview;
use super::{banner, list, warn_of};
use crate::api::Application;
use crate::cli::acting::warn;
use crate::cli::output::{Output, cut, screen_size};
use crate::cli::session::Session;
use crate::cli::style::{Tone, paint};
use crate::cluster::known::application_sets;
use crate::cluster::{Change, Selection, watch};

/// A burst of changes costs one reading.
const GATHERING: Duration = Duration::from_millis(200);
/// A pod can change while its app does not. A failed reading is tried again as often.
const REREADING: Duration = Duration::from_secs(2);
/// No app changes when the controller stops, or when a pause runs out without it.
const AT_REST: Duration = Duration::from_secs(15);
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

/// Shows `overview`, and then the list at each change. It outlasts a restart of the API server.
pub async fn all(session: &Session, mut overview: Overview, only_sets: bool, output: Output) -> Result<()> {
    let (mut screen, mut changes) =
        (Screen::new(output), stream::select(session.changes(), set_changes(session)).fuse());
    loop {
        let text = || banner(&overview.caveats) + &list::text(&overview, only_sets, &session.namespace);
        screen.warn(&overview.caveats);
        screen.show(&list::rows(&overview, only_sets), |_| text())?;
        if timeout(AT_REST, changes.next()).await == Ok(None) {
            return Ok(());
        }
        sleep(GATHERING).await;
        while let Some(Some(())) = changes.next().now_or_never() {}
        overview = loop {
            match Overview::read(session, only_sets).await {
                Ok(overview) => break overview,
                Err(error) => warn(format_args!("{error}; trying again")),
            }
            sleep(REREADING).await;
        };
    }
}

/// Yields when a set has changed. It ends at once without the CRD, or the right to watch sets.
fn set_changes(session: &Session) -> stream::BoxStream<'static, ()> {
    let selection =
        Selection { namespace: Some(session.namespace.clone()), metadata_only: true, ..Selection::default() };
    watch(&session.client, &application_sets(), selection)
        .take_while(|it| future::ready(!matches!(it, Change::Failed(error) if matches!(error.code(), Some(403 | 404)))))
        .filter(|it| future::ready(matches!(it, Change::Ready | Change::Put(_) | Change::Removed(_))))
        .map(drop)
        .boxed()
}

/// Shows the app at each change, until it is deleted.
pub async fn one(session: &Session, mut app: Application, output: Output) -> Result<()> {
    let mut screen = Screen::new(output);
    let mut versions = session.follow(&app).ready_chunks(64);
    loop {
        let detail = Detail::read(session, &app).await?;
        screen.warn(&detail.caveats);
        screen.show(&detail, |detail| detail.text(&session.namespace))?;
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
    caveats: Vec<String>,
}

impl Screen {
    fn new(output: Output) -> Self {
        Self { output, last: String::new(), caveats: Vec::new() }
    }

    fn warn(&mut self, caveats: &[String]) {
        if caveats != self.caveats {
            warn_of(caveats, self.output);
            self.caveats = caveats.to_vec();
        }
    }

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
