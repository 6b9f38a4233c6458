//! The answer, and how one is put together.

use serde::Serialize;

use super::advice::Advice;
use crate::base::text;
use crate::explain::report::ObjectRef;

/// How evidence begins that quotes a log. Not everyone who may see an app may see that.
pub const QUOTED_LOG: &str = "The last log lines";
const LONGEST_SUMMARY: usize = 500;
const LONGEST_TEXT: usize = 2000;
const LONGEST_LINE: usize = 400;
const MOST_LINES: usize = 20;

/// Why an app is as it is.
#[derive(Clone, Debug, Serialize)]
pub struct Why {
    pub cause: Cause,
    /// The root cause, in one sentence. It quotes no log.
    pub summary: String,
    pub evidence: Vec<Evidence>,
    pub next: Vec<NextStep>,
}

/// One thing that was seen.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    pub object: Option<ObjectRef>,
    pub text: String,
    /// Log lines, or a list.
    pub lines: Vec<String>,
}

/// Something to do about it.
#[derive(Clone, Debug, Serialize)]
pub struct NextStep {
    pub text: String,
    /// Quoted for a POSIX shell.
    pub command: Option<String>,
    /// Set if the dashboard can do what the command does.
    pub action: Option<Advice>,
}

impl Why {
    /// The summary gets its full stop in [`Self::tidied`], so that clauses can be added to it.
    pub(super) fn new(cause: Cause, summary: impl Into<String>) -> Self {
        Self { cause, summary: summary.into(), evidence: Vec::new(), next: Vec::new() }
    }

    /// An empty text adds nothing.
    pub(super) fn noting(mut self, object: Option<&ObjectRef>, text: impl Into<String>) -> Self {
        let evidence = Evidence { object: object.cloned(), text: text.into(), lines: Vec::new() };
        self.evidence.extend(Some(evidence).filter(|it| !it.text.is_empty()));
        self
    }

    /// An empty list adds nothing.
    pub(super) fn listing(
        mut self,
        object: Option<&ObjectRef>,
        text: impl Into<String>,
        lines: impl IntoIterator<Item = String>,
    ) -> Self {
        let mut rest = lines.into_iter();
        let mut lines: Vec<String> = rest.by_ref().take(MOST_LINES).collect();
        lines.extend(Some(rest.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
        let evidence = Evidence { object: object.cloned(), text: text.into(), lines };
        self.evidence.extend(Some(evidence).filter(|it| !it.lines.is_empty()));
        self
    }

    pub(super) fn then(mut self, step: NextStep) -> Self {
        self.next.push(step);
        self
    }

    pub(super) fn advising(self, text: impl Into<String>) -> Self {
        self.then(NextStep { text: text.into(), command: None, action: None })
    }

    /// Bounds each text and makes it safe for a terminal. What the summary loses by that becomes evidence.
    pub(super) fn tidied(mut self) -> Self {
        let whole = self.summary.trim().trim_end_matches('.').to_owned();
        if whole.len() > LONGEST_SUMMARY {
            self = self.listing(None, "In full", whole.lines().flat_map(wrapped));
        }
        self.summary = plain(&whole.split_whitespace().collect::<Vec<_>>().join(" "), LONGEST_SUMMARY);
        if !self.summary.ends_with(['.', '?']) {
            self.summary.push('.');
        }
        for evidence in &mut self.evidence {
            evidence.text = plain(&evidence.text, LONGEST_TEXT);
            evidence.lines = evidence.lines.iter().map(|line| plain(line, LONGEST_LINE)).collect();
        }
        for step in &mut self.next {
            step.text = plain(&step.text, LONGEST_TEXT);
            step.command = step.command.take().filter(|command| !command.contains(char::is_control));
        }
        self
    }
}

fn wrapped(line: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in line.split_inclusive(' ') {
        match lines.last_mut().filter(|last| last.len() + word.len() <= 120) {
            Some(last) => last.push_str(word),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}

/// Without colour codes and control characters.
fn plain(text: &str, limit: usize) -> String {
    let mut kept = console::strip_ansi_codes(text).replace(char::is_control, " ").trim_end().to_owned();
    text::shorten(&mut kept, limit);
    kept
}

/// The kind of a root cause. Scripts may match on these names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Cause {
    Healthy,
    /// A workload is paused on purpose.
    Suspended,
    /// The app is too new to have been compared.
    NotCompared,
    Syncing,
    /// All is applied, and not yet ready.
    Progressing,
    /// An app that it depends on is on its way.
    WaitingForDependency,
    Deleting,

    /// It or its cluster has the skip-reconcile annotation.
    Skipped,
    /// A person has paused its automated syncs.
    Paused,
    /// It stays at an earlier release than Git's.
    RolledBack,
    /// An ApplicationSet, or the one that the app belongs to, cannot generate or write its apps.
    SetBroken,
    ControllerDown,
    /// A controller runs, and has never looked at the app.
    Unmanaged,
    ProjectMissing,
    ProjectDenied,
    ClusterUnknown,
    ClusterUnreachable,
    InvalidSpec,
    /// The source cannot be fetched or rendered.
    SourceError,
    ComparisonError,

    ImagePull,
    CrashLoop,
    OutOfMemory,
    /// A pod needs a ConfigMap or a Secret, or a key of one, that does not exist.
    MissingConfig,
    Unschedulable,
    /// A container runs and does not become ready.
    NotReady,
    /// A pod has a node, and cannot be set up there.
    CannotStart,
    /// A pod that runs once has failed.
    PodFailed,
    QuotaExceeded,
    /// The API server refuses a workload's pods for another reason.
    PodsRefused,
    VolumePending,
    /// An object's health check fails, and no more is known.
    Unhealthy,
    /// An object that has no health check says that it is not ready.
    ObjectNotReady,
    ChildUnhealthy,

    HookFailed,
    /// The API server refuses a manifest.
    ObjectRefused,
    /// The cluster does not serve a manifest's kind, or not in that API version.
    UnknownKind,
    SyncFailed,
    /// The policy would sync, and Skiff holds that to be unsafe.
    AutoSyncRefused,
    WindowClosed,
    /// An app that it depends on is missing or broken, or waits for this one.
    DependencyBroken,
    PruneHeld,
    /// `Prune=confirm` or `Delete=confirm`.
    NeedsConfirmation,
    Finalizer,
    DeletionFailed,

    Drift,
    FieldFight,
    /// Objects that left the source, and that nothing prunes.
    Leftovers,
    ManualSyncNeeded,
}

impl Cause {
    /// Whether a person must act. Health and ordinary progress are no fault.
    pub fn is_fault(self) -> bool {
        use Cause::*;
        !matches!(self, Healthy | Suspended | NotCompared | Syncing | Progressing | WaitingForDependency | Deleting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_would_obey_is_left() {
        let log = ["\u{1b}[1;31mpanic\u{1b}[0m\r".to_owned(), "\u{1b}]0;title\u{7}".to_owned()];
        let why = Why::new(Cause::CrashLoop, "It\n  fails.").listing(None, "Log", log).tidied();
        assert_eq!(why.summary, "It fails.");
        assert_eq!(why.evidence[0].lines, ["panic", ""]);
    }

    #[test]
    fn a_long_summary_is_cut_and_kept_whole_as_evidence() {
        let why = Why::new(Cause::SourceError, "word ".repeat(200) + "end").tidied();
        assert!(why.summary.len() <= LONGEST_SUMMARY);
        assert!(why.evidence[0].lines.last().unwrap().ends_with("end"));
    }

    #[test]
    fn a_long_list_counts_the_rest_and_an_empty_one_is_left_out() {
        let why = Why::new(Cause::Leftovers, "").listing(None, "a", []).listing(None, "b", vec![String::new(); 25]);
        assert_eq!(why.evidence.len(), 1);
        assert_eq!(why.evidence[0].lines.last().unwrap(), "and 5 more");
    }
}
