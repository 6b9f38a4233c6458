//! The words of `skiff/deployed`.

use std::time::Duration;

use super::standing::Standing;
use crate::base::text;
use crate::explain::revision;
use crate::explain::why::Why;
use crate::net::forge::{CommitStatus, StatusState};

pub const CONTEXT: &str = "skiff/deployed";
pub const TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// Within every forge's limit, so that a description is read back as it was written.
const LONGEST: usize = 130;

/// How far a commit has got.
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub state: StatusState,
    pub description: String,
}

impl Progress {
    fn new(state: StatusState, mut description: String) -> Self {
        text::shorten(&mut description, LONGEST);
        Self { state, description }
    }

    /// For changed apps of which none has failed. `is_seen` says that all apps have been compared with the commit.
    pub fn of(changed: &[(&str, Standing)], is_seen: bool, age: Duration) -> Self {
        let worst = changed.iter().max_by_key(|it| it.1).filter(|it| it.1 != Standing::Deployed);
        let waiting = match worst {
            Some((name, Standing::Manual)) => format!("{name} waits for a manual sync"),
            Some((name, Standing::Paused)) => format!("{name} is paused"),
            Some((name, _)) if age >= TIMEOUT => format!("{name} is not Synced and Healthy"),
            Some((name, Standing::Retrying)) => format!("{name} failed to sync, and tries again"),
            None if is_seen && changed.is_empty() => return Self::new(StatusState::Success, "No app changed".into()),
            None if is_seen => {
                let names = text::list(changed.iter().map(|it| it.0), 3);
                return Self::new(StatusState::Success, format!("Synced and Healthy: {names}"));
            }
            None if age >= TIMEOUT => "not every app has seen this commit".into(),
            // It names no app, since a forge keeps every status that is written.
            _ => "Deploying".into(),
        };
        if age >= TIMEOUT {
            return Self::new(StatusState::Failure, format!("Timed out: {waiting}"));
        }
        Self::new(StatusState::Pending, waiting)
    }

    /// A diagnosis quotes the cluster, so the public gets only the name of its cause.
    pub fn failed(name: &str, why: &Why, is_public: bool) -> Self {
        // There is room for one sentence, and a render's error names its file only after this preamble.
        let of_render = why.summary.split_once("failed to generate manifest").and_then(|it| it.1.split_once(": "));
        let summary = of_render.map_or(why.summary.as_str(), |it| it.1);
        let detail = if is_public { String::new() } else { format!(": {summary}") };
        Self::new(StatusState::Failure, format!("{name}: {:?}{detail}", why.cause))
    }

    pub fn rolled_back(name: &str, is_automatic: bool, cause: &str, is_public: bool) -> Self {
        let how = if is_automatic { " automatically" } else { "" };
        let detail = if is_public || cause.is_empty() { String::new() } else { format!(": {cause}") };
        Self::new(StatusState::Failure, format!("{name} was rolled back{how}{detail}"))
    }

    /// It is no success, since the commit was never seen to work.
    pub fn superseded(by: &str) -> Self {
        Self::new(StatusState::Error, format!("Superseded by {}", revision::short(by)))
    }

    /// Whether this is to be written over what the commit has. A verdict never turns pending again.
    pub fn replaces(&self, earlier: Option<&Self>) -> bool {
        earlier.is_none_or(|earlier| earlier != self && (earlier.is_pending() || !self.is_pending()))
    }

    pub fn is_pending(&self) -> bool {
        self.state == StatusState::Pending
    }

    pub fn status(&self, target_url: Option<String>) -> CommitStatus {
        CommitStatus { context: CONTEXT.into(), state: self.state, description: self.description.clone(), target_url }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::why::Cause;

    #[test]
    fn a_commit_passes_once_all_have_seen_it_and_what_it_changed_is_deployed() {
        let state = |changed: &[(&str, Standing)], is_seen, age| Progress::of(changed, is_seen, age).state;
        assert_eq!(state(&[], true, Duration::ZERO), StatusState::Success);
        assert_eq!(state(&[], false, Duration::ZERO), StatusState::Pending);
        assert_eq!(state(&[("web", Standing::Deployed)], true, TIMEOUT), StatusState::Success);
        let paused = [("db", Standing::Paused), ("web", Standing::Deployed)];
        let (waiting, late) = (Progress::of(&paused, true, Duration::ZERO), Progress::of(&paused, true, TIMEOUT));
        assert_eq!(
            [waiting.description.as_str(), late.description.as_str()],
            ["db is paused", "Timed out: db is paused"]
        );
        assert!(late.replaces(Some(&waiting)) && !waiting.replaces(Some(&late)) && !late.replaces(Some(&late)));
    }

    #[test]
    fn the_public_gets_only_the_app_and_the_cause() {
        let why = Why { cause: Cause::CrashLoop, summary: "On node 7.".into(), evidence: vec![], next: vec![] };
        assert_eq!(Progress::failed("web", &why, true).description, "web: CrashLoop");
        assert_eq!(Progress::failed("web", &why, false).description, "web: CrashLoop: On node 7.");
        assert!(!Progress::rolled_back("web", true, "node 7", true).description.contains("node"));
    }

    #[test]
    fn a_broken_file_is_named_before_the_status_is_cut() {
        let summary =
            "The manifests of web cannot be made: failed to generate manifest for source 1 of 1: a.yaml: line 5";
        let why = Why { cause: Cause::SourceError, summary: summary.into(), evidence: vec![], next: vec![] };
        assert_eq!(Progress::failed("web", &why, false).description, "web: SourceError: a.yaml: line 5");
    }
}
