//! Words of a status that are read back. Argo CD's schema has no field for these facts, so only a message holds them.

/// A sync that waits says this, then one of the next five, then the object.
pub const WAITING_FOR: &str = "waiting for ";
pub const HEALTHY_STATE: &str = "healthy state of";
pub const MISSING_CRD: &str = "the CRD of";
pub const HOOK_COMPLETION: &str = "completion of hook";
pub const DELETION: &str = "deletion of";
pub const PRUNE_CONFIRMATION: &str = "pruning confirmation of";

// In the message of a sync.
pub const WINDOW_CLOSED: &str = "Sync operation blocked by sync window";
pub const RETRYING: &str = ". Retrying attempt #";
pub const TERMINATED: &str = "Operation terminated";
pub const TERMINATION_FAILED: &str = "Operation termination had errors";
pub const BY_TIMEOUT: &str = ", triggered by controller sync timeout";

// In the message about one object.
pub const HOOK_TERMINATED: &str = "Terminated";
pub const VANISHED: &str = "is missing, it might have been deleted";
pub const REQUIRES_PRUNING: &str = "ignored (requires pruning)";
/// The app's name follows.
pub const CLAIMED_BY: &str = "ignored (the application ";
/// `KIND in SERVED, and not in DECLARED. ` follows, with two API versions.
pub const SERVED_ELSEWHERE: &str = "the cluster serves the kind ";
pub const PENDING_DELETION: &str = "Pending deletion";

// In a condition.
pub const NO_LIVE_STATE: &str = "Failed to load live state: ";
pub const NO_TARGET_STATE: &str = "Failed to load target state: ";
pub const WOULD_REFUSE: &str = "the API server would refuse it";
pub const FAILED_LAST_SYNC: &str = "Failed last sync attempt";
pub const HOOKS_FAILED: &str = " hook(s) failed: ";
/// The objects stand between this and the next.
pub const AWAITS_APPROVAL: &str = "waiting for approval to delete ";
pub const HOW_TO_APPROVE: &str = ". Give it by setting the annotation ";

/// Whether a sync's message says that it waits for `what`.
pub fn waits_for(message: &str, what: &str) -> bool {
    message.strip_prefix(WAITING_FOR).is_some_and(|rest| rest.starts_with(what))
}

/// The group and the kind whose CRD a sync's message says that it waits for.
pub fn awaited_crd(message: &str) -> Option<(&str, &str)> {
    let object = message.strip_prefix(WAITING_FOR)?.strip_prefix(MISSING_CRD)?.trim_start();
    let mut parts = object.split('/');
    parts.next().zip(parts.next())
}
