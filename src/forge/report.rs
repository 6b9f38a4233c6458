//! What is said about a pull request, and how it is known again after a restart.

use serde::Serialize;

use crate::base::{Digest, text};
use crate::explain::markdown;
use crate::explain::preview::{AppPlan, Verdict};
use crate::net::forge::{CommitStatus, StatusState};

pub const CONTEXT: &str = "skiff/plan";
const NO_CHANGE: &str = "No app changes";
const NOT_FOLLOWED: &str = "No app follows the base branch";
/// Leaves room for the stamp in the shortest description that a forge allows, 140 characters.
const LONGEST_SUMMARY: usize = 120;
/// What a comment's hidden lines take at most.
pub const MARKER_ROOM: usize = 100;

/// How far the plan of a pull request has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum PlanState {
    Waiting,
    Passed,
    Failed,
    /// It comes from a fork, or goes to a branch that no app follows.
    Skipped,
    /// It will be tried again.
    Error,
}

/// Names what a plan was made of. It is written into the status and the comment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp(String);

impl Stamp {
    /// `base` is the tip of the base branch, if an app follows that.
    pub fn new(installation: &str, head: &str, base: Option<(&str, &str)>) -> Self {
        let (branch, tip) = base.unwrap_or_default();
        Self(short_digest(&format!("{installation}\n{head}\n{branch}\n{tip}")))
    }

    fn suffix(&self) -> String {
        format!(" [{}]", self.0)
    }

    fn line(&self) -> String {
        format!("<!-- {} -->", self.0)
    }

    pub fn is_on(&self, comment: &str) -> bool {
        comment.lines().nth(1).is_some_and(|line| line.trim() == self.line())
    }
}

fn short_digest(text: &str) -> String {
    Digest::of_text(text).to_string().chars().take(12).collect()
}

/// How this installation's comment begins.
pub fn marker(installation: &str) -> String {
    format!("<!-- {CONTEXT} {} -->", short_digest(installation))
}

/// What becomes of the comment.
#[derive(Clone, Debug, PartialEq)]
pub enum Remark {
    Leave,
    /// Only replaces an earlier comment.
    Amend(String),
    Post(String),
}

/// The status and the comment of one pull request.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    pub state: PlanState,
    /// It has no text from Git or the cluster.
    pub summary: String,
    pub remark: Remark,
}

impl Report {
    fn new(state: PlanState, summary: &str, remark: Remark) -> Self {
        let mut summary = summary.to_owned();
        text::shorten(&mut summary, LONGEST_SUMMARY);
        Self { state, summary, remark }
    }

    pub fn waiting() -> Self {
        Self::new(PlanState::Waiting, "Waiting for its plan", Remark::Leave)
    }

    pub fn fork() -> Self {
        Self::new(PlanState::Skipped, "A fork is never planned", Remark::Leave)
    }

    pub fn error() -> Self {
        Self::new(PlanState::Error, "No plan yet: Skiff will try again, and its log says why", Remark::Leave)
    }

    pub fn not_followed() -> Self {
        Self::new(PlanState::Skipped, NOT_FOLLOWED, Remark::Amend(format!("**{NOT_FOLLOWED}.**\n")))
    }

    pub fn conflict(paths: &[String]) -> Self {
        let summary = "It conflicts with the base branch";
        // No fence can be closed without a backtick or a line break.
        let line = |path: &String| -> String {
            path.chars().take(200).map(|c| if c == '`' || c.is_control() { '?' } else { c }).chain(['\n']).collect()
        };
        let listed: String = paths.iter().take(20).map(line).collect();
        let body = format!("**{summary}.** Resolve the conflicts to get a plan.\n\n```text\n{listed}```\n");
        Self::new(PlanState::Failed, summary, Remark::Post(body))
    }

    /// `limit` is the room for the comment, in bytes.
    pub fn planned(plans: &[AppPlan], limit: usize) -> Self {
        let verdict = Verdict::of(plans);
        let state = match &verdict {
            Verdict::NoChange => {
                let remark = Remark::Amend(format!("**{NO_CHANGE}.** The earlier plan no longer applies.\n"));
                return Self::new(PlanState::Passed, NO_CHANGE, remark);
            }
            _ if verdict.fails() => PlanState::Failed,
            _ if plans.iter().any(AppPlan::is_unfinished) => PlanState::Error,
            _ => PlanState::Passed,
        };
        Self::new(state, &Verdict::description(plans), Remark::Post(markdown::plan(plans, limit)))
    }

    /// The verdict that a status gives, if it is about the same head and base.
    pub fn restored(status: &CommitStatus, stamp: &Stamp) -> Option<Self> {
        let summary = status.description.strip_suffix(&stamp.suffix())?;
        let state = match status.state {
            StatusState::Success if summary == NOT_FOLLOWED => PlanState::Skipped,
            StatusState::Success => PlanState::Passed,
            StatusState::Failure => PlanState::Failed,
            StatusState::Pending | StatusState::Error => return None,
        };
        Some(Self::new(state, summary, Remark::Leave))
    }

    /// Whether a restored verdict has a comment that goes with it.
    pub fn needs_comment(&self) -> bool {
        ![NO_CHANGE, NOT_FOLLOWED].contains(&self.summary.as_str())
    }

    pub fn status(&self, stamp: &Stamp, target_url: Option<String>) -> CommitStatus {
        let (state, suffix) = match self.state {
            PlanState::Waiting => (StatusState::Pending, String::new()),
            PlanState::Error => (StatusState::Error, String::new()),
            PlanState::Passed | PlanState::Skipped => (StatusState::Success, stamp.suffix()),
            PlanState::Failed => (StatusState::Failure, stamp.suffix()),
        };
        CommitStatus { context: CONTEXT.into(), state, description: format!("{}{suffix}", self.summary), target_url }
    }

    /// The comment to write in place of `earlier`. None if that can stay.
    pub fn comment(&self, marker: &str, stamp: &Stamp, earlier: Option<&str>) -> Option<String> {
        let body = match (&self.remark, earlier) {
            (Remark::Leave, _) | (Remark::Amend(_), None) => return None,
            (Remark::Amend(text), Some(_)) => format!("{marker}\n\n{text}"),
            (Remark::Post(text), _) => format!("{marker}\n{}\n\n{text}", stamp.line()),
        };
        // Forges trim a comment.
        earlier.is_none_or(|earlier| earlier.trim() != body.trim()).then_some(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp(base: &str) -> Stamp {
        Stamp::new("argocd", "head", Some(("main", base)))
    }

    #[test]
    fn a_verdict_is_restored_only_for_the_same_head_and_base() {
        let failed = Report::planned(&[AppPlan::new("argocd", "web", "argocd").failed("bad".into())], 5000);
        let status = failed.status(&stamp("one"), None);
        assert_eq!(Report::restored(&status, &stamp("one")).map(|it| it.state), Some(PlanState::Failed));
        assert_eq!(Report::restored(&status, &stamp("two")), None);
        for unfinished in [Report::waiting(), Report::error()] {
            assert_eq!(Report::restored(&unfinished.status(&stamp("one"), None), &stamp("one")), None);
        }
    }

    #[test]
    fn only_what_another_try_may_check_is_an_error() {
        let key = |name: &str| crate::manifest::Key::new("argoproj.io", "Application", "argocd", name);
        let mut plans = [AppPlan { is_left_out: true, ..AppPlan::new("argocd", "web", "argocd") }];
        plans[0].preview.effects.leave_unchecked(&key("web"), "it uses lookup".into());
        assert_eq!(Report::planned(&plans, 5000).state, PlanState::Passed);
        plans[0].preview.effects.leave_unchecked(&key("db"), "no answer".into());
        assert_eq!(Report::planned(&plans, 5000).state, PlanState::Error);
    }

    #[test]
    fn a_comment_is_written_only_if_it_differs_and_never_begun_for_no_change() {
        let (marker, stamp) = (marker("argocd"), stamp("one"));
        let conflict = Report::conflict(&["a\n```\n@all".into()]);
        let first = conflict.comment(&marker, &stamp, None).unwrap();
        assert!(first.starts_with(&marker) && stamp.is_on(&first));
        assert_eq!(first.matches("```").count(), 2);
        assert_eq!(conflict.comment(&marker, &stamp, Some(first.trim())), None);

        let nothing = Report::planned(&[], 5000);
        assert_eq!((nothing.state, nothing.comment(&marker, &stamp, None)), (PlanState::Passed, None));
        assert!(nothing.comment(&marker, &stamp, Some(&first)).unwrap().contains(NO_CHANGE));
    }
}
