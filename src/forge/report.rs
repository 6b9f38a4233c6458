//! What is said about a pull request, and how it is known again after a restart.

use serde::Serialize;

use crate::base::{Digest, text};
use crate::explain::markdown;
use crate::explain::preview::{AppPlan, Fault, Verdict};
use crate::net::forge::{CommitStatus, StatusState};

pub const CONTEXT: &str = "skiff/plan";
const NO_CHANGE: &str = "No app changes";
const NO_PLAN: &str = "No plan yet: Skiff will try again, and its log says why";
const WILL_RETRY: &str = "\n_The cause may pass, so Skiff will try again._\n";
const NOT_FOLLOWED: &str = "No app follows the base branch";
/// Leaves room for the stamp in the shortest description that a forge allows, 140 characters.
const LONGEST_SUMMARY: usize = 120;
/// What a comment's hidden lines take at most.
pub const MARKER_ROOM: usize = 100;

/// How far the plan of a pull request has got. Of those that share a commit, the greatest has its say in the status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum PlanState {
    /// It comes from a fork, or goes to a branch that no app follows.
    Skipped,
    Passed,
    Waiting,
    /// All or some of it could not be checked.
    Error,
    Failed,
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
    /// Another try at the same head and base may give another verdict.
    pub may_change: bool,
}

impl Report {
    fn new(state: PlanState, summary: &str, remark: Remark) -> Self {
        let mut summary = summary.to_owned();
        text::shorten(&mut summary, LONGEST_SUMMARY);
        Self { state, summary, remark, may_change: false }
    }

    pub fn waiting() -> Self {
        Self::new(PlanState::Waiting, "Waiting for its plan", Remark::Leave)
    }

    pub fn fork() -> Self {
        Self::new(PlanState::Skipped, "A fork is never planned", Remark::Leave)
    }

    pub fn error() -> Self {
        Self { may_change: true, ..Self::new(PlanState::Error, NO_PLAN, Remark::Leave) }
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
            // A bot merges whatever passes, so only what was checked does.
            Verdict::CheckFirst(_) => PlanState::Error,
            Verdict::NoProblem => PlanState::Passed,
        };
        let may_change = plans.iter().any(AppPlan::is_unfinished);
        let end = if may_change { WILL_RETRY } else { "" };
        let comment = markdown::plan(plans, limit.saturating_sub(end.len())) + end;
        Self { may_change, ..Self::new(state, &Verdict::description(plans), Remark::Post(comment)) }
    }

    /// The verdict that a status gives, if it is about the same head and base.
    pub fn restored(status: &CommitStatus, stamp: &Stamp) -> Option<Self> {
        let summary = status.description.strip_suffix(&stamp.suffix())?;
        let state = match status.state {
            StatusState::Success if summary == NOT_FOLLOWED => PlanState::Skipped,
            StatusState::Success => PlanState::Passed,
            StatusState::Failure => PlanState::Failed,
            StatusState::Error => PlanState::Error,
            StatusState::Pending => return None,
        };
        // The words decide, since GitLab stores an error as a failure.
        let doubts = [NO_PLAN, Fault::Failed.clause(), Fault::Unchecked.clause()];
        Some(Self {
            may_change: doubts.iter().any(|it| summary.contains(it)),
            ..Self::new(state, summary, Remark::Leave)
        })
    }

    /// Whether a restored verdict has a comment that goes with it.
    pub fn needs_comment(&self) -> bool {
        ![NO_CHANGE, NOT_FOLLOWED].contains(&self.summary.as_str())
    }

    pub fn status(&self, stamp: &Stamp, target_url: Option<String>) -> CommitStatus {
        let (state, suffix) = match self.state {
            PlanState::Waiting => (StatusState::Pending, String::new()),
            PlanState::Error => (StatusState::Error, stamp.suffix()),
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
        assert_eq!(Report::restored(&Report::waiting().status(&stamp("one"), None), &stamp("one")), None);
    }

    #[test]
    fn a_restored_verdict_is_planned_again_only_if_it_may_change() {
        let restored = |report: Report| Report::restored(&report.status(&stamp("one"), None), &stamp("one")).unwrap();
        assert_eq!(restored(Report::error()), Report::error());
        let failed = AppPlan::new("argocd", "web", "argocd").failed("the server is down".into());
        assert!(restored(Report::planned(&[failed], 5000)).may_change);
        assert!(!restored(Report::conflict(&[])).may_change && !restored(Report::planned(&[], 5000)).may_change);
    }

    #[test]
    fn what_is_not_checked_does_not_pass_and_is_tried_again_only_if_that_can_help() {
        let key = |name: &str| crate::manifest::Key::new("argoproj.io", "Application", "argocd", name);
        let mut plans = [AppPlan { is_left_out: true, ..AppPlan::new("argocd", "web", "argocd") }];
        plans[0].preview.effects.leave_unchecked(&key("web"), "it uses lookup".into());
        let outcome = |plans: &[AppPlan]| Some(Report::planned(plans, 5000)).map(|it| (it.state, it.may_change));
        assert_eq!(outcome(&plans), Some((PlanState::Error, false)));
        plans[0].preview.effects.leave_unchecked(&key("db"), "no answer".into());
        assert_eq!(outcome(&plans), Some((PlanState::Error, true)));
        let broken = AppPlan::new("argocd", "web", "argocd").failed("no chart".into());
        assert_eq!(outcome(std::slice::from_ref(&broken)), Some((PlanState::Failed, false)));
        assert_eq!(outcome(&[AppPlan { may_pass: true, ..broken }]), Some((PlanState::Failed, true)));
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
