//! Revisions as people read them.

use crate::api::{OperationState, SyncRequest};

const SHORT_SHA: usize = 7;

/// Whether it is a commit's whole SHA.
pub fn is_sha(revision: &str) -> bool {
    matches!(revision.len(), 40 | 64) && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// A commit's SHA as Git abbreviates it. Any other revision stays whole.
pub fn short(revision: &str) -> &str {
    if is_sha(revision) { &revision[..SHORT_SHA] } else { revision }
}

/// The revisions of an app's sources, in short.
pub fn list(all: &[String]) -> String {
    all.iter().map(|it| short(it)).collect::<Vec<_>>().join(", ")
}

/// What a sync deployed, or was asked to.
pub fn of_sync(state: &OperationState) -> &[String] {
    let synced = state.sync_result.as_ref().map(|result| result.all_revisions()).filter(|it| !it.is_empty());
    synced.or_else(|| state.operation.sync.as_ref().map(SyncRequest::all_revisions)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sha_is_abbreviated() {
        let all = ["0123456789".repeat(4), "1.20.3-beta.1".into(), "é".repeat(20)];
        assert_eq!(list(&all), format!("0123456, 1.20.3-beta.1, {}", all[2]));
    }
}
