//! A next step in the form that a button needs.

use serde::Serialize;

use crate::explain::report::ObjectRef;

/// What a button for a next step would do.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Advice {
    pub verb: Verb,
    pub namespace: String,
    /// An app's name, or `appset/NAME` for a set.
    pub app: String,
    /// The pod whose log is meant, or the set.
    pub object: Option<ObjectRef>,
}

/// What the command line and the dashboard can both do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verb {
    Sync,
    SyncPrune,
    Refresh,
    HardRefresh,
    Approve,
    Terminate,
    Resume,
    Rollback,
    Restart,
    Journal,
    Diff,
    Logs,
    Why,
}

impl Verb {
    /// Of a subcommand and its flags. `None` for one that only a terminal has a use for, such as `wait`.
    pub(super) fn of(words: &[&str]) -> Option<Self> {
        Some(match words {
            ["sync", "--prune"] => Self::SyncPrune,
            ["sync"] => Self::Sync,
            ["refresh", "--hard"] => Self::HardRefresh,
            ["refresh"] => Self::Refresh,
            ["approve"] => Self::Approve,
            ["terminate"] => Self::Terminate,
            ["resume"] => Self::Resume,
            ["rollback"] => Self::Rollback,
            ["restart"] => Self::Restart,
            ["journal"] => Self::Journal,
            ["diff" | "plan", ..] => Self::Diff,
            ["logs"] => Self::Logs,
            ["why"] => Self::Why,
            _ => return None,
        })
    }
}
