//! Sync options, as an app's list and an object's annotation state them.

use crate::manifest::Object;
use crate::manifest::annotation::{self, COMPARE_OPTIONS, SYNC_OPTIONS};

pub const APPLY_OUT_OF_SYNC_ONLY: &str = "ApplyOutOfSyncOnly=true";
pub const CREATE_NAMESPACE: &str = "CreateNamespace=true";
pub const FAIL_ON_SHARED_RESOURCE: &str = "FailOnSharedResource=true";
pub const FORCE: &str = "Force=true";
pub const NO_KEEPING: &str = "KeepGeneratedValues=false";
pub const NO_MIGRATION: &str = "ClientSideApplyMigration=false";
pub const NO_PRUNE_GUARD: &str = "PruneGuard=false";
const NO_VALIDATION: &str = "Validate=false";
pub const PRUNE_LAST: &str = "PruneLast=true";
pub const REPLACE: &str = "Replace=true";
pub const RESPECT_IGNORE_DIFFERENCES: &str = "RespectIgnoreDifferences=true";
pub const SKIP_DRY_RUN_ON_MISSING: &str = "SkipDryRunOnMissingResource=true";
pub const SYNC_ON_HOOK_CHANGE: &str = "SyncOnHookChange=true";

/// What becomes of the objects that a deleted one owns.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Propagation {
    Foreground,
    Background,
    Orphan,
}

/// What `Prune=` or `Delete=` says of an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Removal {
    Allowed,
    Forbidden,
    OnApproval,
}

/// An app's options, or an operation's.
#[derive(Clone, Copy)]
pub struct Options<'a>(pub &'a [String]);

pub fn object_has(object: &Object, option: &str) -> bool {
    annotation::entries(object, SYNC_OPTIONS).any(|entry| entry == option)
}

pub fn ignores_extraneous(live: &Object) -> bool {
    annotation::entries(live, COMPARE_OPTIONS).any(|entry| entry == "IgnoreExtraneous")
}

impl Options<'_> {
    pub fn has(self, option: &str) -> bool {
        self.0.iter().any(|entry| entry == option)
    }

    /// On the app, or on the object.
    pub fn has_for(self, object: &Object, option: &str) -> bool {
        self.has(option) || object_has(object, option)
    }

    pub fn prune(self, object: &Object) -> Removal {
        self.removal(object, "Prune=")
    }

    pub fn delete(self, object: &Object) -> Removal {
        self.removal(object, "Delete=")
    }

    /// The first entry counts, and the object's come before the app's.
    fn removal(self, object: &Object, prefix: &str) -> Removal {
        let mut entries = annotation::entries(object, SYNC_OPTIONS).chain(self.0.iter().map(String::as_str));
        match entries.find_map(|entry| entry.strip_prefix(prefix)) {
            Some("false") => Removal::Forbidden,
            Some("confirm") => Removal::OnApproval,
            _ => Removal::Allowed,
        }
    }

    pub fn propagation(self) -> Propagation {
        if self.has("PrunePropagationPolicy=background") {
            Propagation::Background
        } else if self.has("PrunePropagationPolicy=orphan") {
            Propagation::Orphan
        } else {
            Propagation::Foreground
        }
    }

    /// Whether a field that the schema lacks fails the object, and is not left out.
    pub fn is_strict(self, target: &Object) -> bool {
        self.has_for(target, "ServerSideApply=true")
            && !object_has(target, "ServerSideApply=false")
            && !self.has_for(target, NO_VALIDATION)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::sample::object;

    fn with(options: &str) -> Object {
        object("ConfigMap", "a", &[("sync-options", options)])
    }

    #[test]
    fn an_object_overrides_its_app_and_its_first_entry_counts() {
        let app = ["Prune=false".to_owned()];
        assert_eq!(Options(&app).prune(&with("")), Removal::Forbidden);
        assert_eq!(Options(&app).prune(&with("Prune=true")), Removal::Allowed);
        assert_eq!(Options(&app).prune(&with(" Prune=confirm , Prune=false")), Removal::OnApproval);
        assert_eq!(Options(&app).delete(&with("")), Removal::Allowed);
    }

    #[test]
    fn only_server_side_apply_with_validation_is_strict() {
        let app = ["ServerSideApply=true".to_owned()];
        assert!(Options(&app).is_strict(&with("")) && Options(&[]).is_strict(&with("ServerSideApply=true")));
        assert!(!Options(&app).is_strict(&with("ServerSideApply=false")));
        assert!(!Options(&app).is_strict(&with("Validate=false")) && !Options(&[]).is_strict(&with("")));
    }
}
