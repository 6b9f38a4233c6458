//! How a sync or a rollback ended.

use serde::Serialize;

use super::several::Setback;
use crate::api::Application;
use crate::cli::exit::NO;
use crate::cli::output::one_line;
use crate::cli::style::{self, Tone, paint};
use crate::explain::report::Summary;
use crate::explain::timeline::Timeline;
use crate::explain::why::Why;
use crate::sync::gate::Loss;

/// What became of the request.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Outcome {
    /// It was refused or declined. Only a report of several apps has this.
    NotRequested,
    Requested,
    Succeeded,
    Failed,
    TimedOut,
    /// Someone withdrew or replaced the operation, or deleted the app.
    Lost,
}

/// The report on one app.
#[derive(Serialize)]
pub struct Report {
    pub outcome: Outcome,
    pub app: Summary,
    /// The deletions that were shown before the sync.
    pub deletions: Vec<Loss>,
    pub timeline: Option<Timeline>,
    pub why: Option<Why>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip)]
    pub code: u8,
}

impl Outcome {
    pub fn exit_code(self) -> u8 {
        if matches!(self, Self::Requested | Self::Succeeded) { 0 } else { NO }
    }
}

impl Report {
    pub fn not_requested(app: &Application, Setback { code, message }: Setback) -> Self {
        let (outcome, app) = (Outcome::NotRequested, Summary::of(app));
        Self { outcome, app, deletions: Vec::new(), timeline: None, why: None, error: Some(message), code }
    }

    pub fn text(&self) -> String {
        let (name, timeline) = (&self.app.name, self.timeline.as_ref());
        let message = timeline.map_or("the controller has not begun it".into(), |it| one_line(&it.message));
        let revisions = timeline.map(|it| style::revisions(&it.revisions)).unwrap_or_default();
        let (verdict, tone) = match self.outcome {
            Outcome::NotRequested => {
                (format!("{name} was not synced: {}", self.error.as_deref().unwrap_or_default()), Tone::Bad)
            }
            Outcome::Requested => (format!("The sync of {name} is requested."), Tone::Busy),
            Outcome::Succeeded if timeline.is_some_and(|it| it.dry_run) => {
                (format!("The dry run of {name} at {revisions} succeeded. Nothing was changed."), Tone::Good)
            }
            Outcome::Succeeded => {
                let Summary { sync, health, .. } = &self.app;
                (format!("Synced {name} to {revisions}. It is now {sync} and {health}."), Tone::Good)
            }
            Outcome::Failed => (format!("The sync of {name} failed: {message}"), Tone::Bad),
            Outcome::TimedOut => {
                (format!("Timed out, and the sync of {name} is still to finish: {message}"), Tone::Bad)
            }
            Outcome::Lost => {
                (format!("The sync of {name} was withdrawn or replaced, or the app was deleted."), Tone::Bad)
            }
        };
        let why = self.why.as_ref().map(|why| format!("\n{}", super::diagnosis::text(why)));
        format!("{}\n{}", paint(&verdict, tone), why.unwrap_or_default())
    }
}
