//! A sync's progress as lines that are only ever added, so that they suit a terminal and a CI log alike.

use std::collections::HashMap;

use crate::api::SyncPhase;
use crate::cli::output::one_line;
use crate::cli::style::{self, Tone, paint};
use crate::explain::report::ObjectRef;
use crate::explain::timeline::{Item, Stage, State, Timeline};

/// What has been said so far.
#[derive(Default)]
pub struct Progress {
    states: HashMap<(SyncPhase, ObjectRef), State>,
    revisions: Vec<String>,
    heading: String,
    message: String,
    waits_for_retry: bool,
}

impl Progress {
    /// The lines for what is new.
    pub fn news(&mut self, timeline: &Timeline) -> Vec<String> {
        if self.waits_for_retry && timeline.retry_at.is_none() && !timeline.phase.is_finished() {
            *self = Self::default();
        }
        self.waits_for_retry = timeline.retry_at.is_some();
        let mut lines = Vec::new();
        if !timeline.revisions.is_empty() && timeline.revisions != self.revisions {
            self.revisions.clone_from(&timeline.revisions);
            lines.push(format!("Revision {}", style::revisions(&self.revisions)));
        }
        for stage in &timeline.stages {
            self.add_stage(stage, &mut lines);
        }
        if !timeline.phase.is_finished() && !timeline.message.is_empty() && timeline.message != self.message {
            self.message.clone_from(&timeline.message);
            lines.push(format!("  {}", paint(&one_line(&self.message), Tone::Busy)));
        }
        lines
    }

    fn add_stage(&mut self, stage: &Stage, lines: &mut Vec<String>) {
        let heading = match stage.wave {
            Some(wave) => format!("{}, wave {wave}", stage.phase),
            None if stage.items.iter().all(|item| item.prune) => "Prune".into(),
            None => stage.phase.to_string(),
        };
        let mut unchanged = 0;
        for item in stage.items.iter().filter(|item| item.state != State::Pending) {
            let before = self.states.insert((stage.phase, item.object.clone()), item.state);
            if before == Some(item.state) {
                continue;
            }
            // A hook that is deleted as it ends loses its wave, and stays under the heading that it began under.
            let has_lost_its_wave = before.is_some() && stage.wave.is_none();
            if heading != self.heading && !has_lost_its_wave {
                self.heading.clone_from(&heading);
                lines.push(paint(&heading, Tone::Bold));
            }
            if item.unchanged {
                unchanged += 1;
            } else {
                lines.extend(line(item));
            }
        }
        if unchanged > 0 {
            lines.push(format!("  {}", paint(&format!("{unchanged} unchanged"), Tone::Dim)));
        }
    }
}

/// An item gets one line, when it has ended. Until then the sync's message says what is awaited.
fn line(item: &Item) -> Option<String> {
    let (word, tone) = match item.state {
        State::Pending | State::Running => return None,
        State::Done => ("done   ", Tone::Good),
        State::Skipped => ("skipped", Tone::Warn),
        State::Failed => ("failed ", Tone::Bad),
    };
    let hook = if item.hook { " (hook)" } else { "" };
    let start = format!("  {}  {}{hook}", paint(word, tone), one_line(&item.object.key().describe()));
    let message = paint(&one_line(&item.message), Tone::Dim);
    Some(if item.message.is_empty() { start } else { format!("{start}  {message}") })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Phase;
    use crate::base::Time;

    fn timeline(waves: &[State], message: &str) -> Timeline {
        let stage = |(wave, state): (i64, &State)| {
            let object = ObjectRef { kind: "Pod".into(), name: format!("p{wave}"), ..ObjectRef::default() };
            let item = Item {
                object,
                hook: false,
                prune: false,
                unchanged: false,
                state: *state,
                message: "a\u{1b}\u{7}b".into(),
            };
            Stage { phase: SyncPhase::Sync, wave: Some(wave), state: *state, items: vec![item] }
        };
        Timeline {
            phase: Phase::Running,
            message: message.into(),
            started_at: Time::default(),
            finished_at: None,
            retry_at: None,
            retry_count: 0,
            by: String::new(),
            dry_run: false,
            revisions: Vec::new(),
            stages: (0..).zip(waves).map(stage).collect(),
        }
    }

    #[track_caller]
    fn assert_lines(lines: &[String], parts: &[&str]) {
        assert!(lines.len() == parts.len() && lines.iter().zip(parts).all(|(a, b)| a.contains(b)), "{lines:?}");
    }

    #[test]
    fn each_thing_is_said_once_and_without_control_characters() {
        let (mut progress, first) = (Progress::default(), timeline(&[State::Running, State::Pending], "waiting"));
        assert_lines(&progress.news(&first), &["Sync, wave 0", "waiting"]);
        assert_lines(&progress.news(&first), &[]);
        let second = timeline(&[State::Done, State::Failed], "waiting");
        assert_lines(&progress.news(&second), &["Pod p0", "Sync, wave 1", "a b"]);
    }

    #[test]
    fn a_retry_is_told_from_its_start() {
        let (mut progress, attempt) = (Progress::default(), timeline(&[State::Failed], ""));
        progress.news(&Timeline { retry_at: Some(Time::default()), ..attempt.clone() });
        assert_lines(&progress.news(&attempt), &["Sync, wave 0", "Pod p0"]);
    }

    #[test]
    fn unchanged_objects_are_only_counted() {
        let mut timeline = timeline(&[State::Done], "");
        let changed = timeline.stages[0].items[0].clone();
        for name in ["a", "b"] {
            let object = ObjectRef { name: name.into(), ..changed.object.clone() };
            timeline.stages[0].items.push(Item { object, unchanged: true, ..changed.clone() });
        }
        assert_lines(&Progress::default().news(&timeline), &["Sync, wave 0", "Pod p0", "2 unchanged"]);
    }
}
