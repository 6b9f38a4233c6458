//! Sync options, as an app's list and an object's annotation state them.

use crate::manifest::Object;
use crate::manifest::annotation::{self, COMPARE_OPTIONS, SYNC_OPTIONS};

/// Where a sync option has an effect.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    App,
    Object,
    Either,
}

const FLAG: &[&str] = &["true", "false"];
const REMOVAL: &[&str] = &["true", "false", "confirm"];
const PROPAGATION: &[&str] = &["foreground", "background", "orphan"];

/// Each row has an option's name, where it may stand, the values it takes, and a variant for each one that is asked for.
macro_rules! sync_options {
    ($( $name:literal: $level:ident, $values:ident, $($variant:ident = $value:literal),*; )*) => {
        pub(super) const OPTIONS: &[(&str, Level, &[&str])] = &[$(($name, Level::$level, $values)),*];

        /// An entry of `syncOptions`, or of an object's sync-options annotation, that Skiff acts on.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum SyncOption { $($($variant,)*)* }

        impl SyncOption {
            pub fn as_str(self) -> &'static str {
                match self { $($(Self::$variant => concat!($name, "=", $value),)*)* }
            }
        }
    };
}

sync_options! {
    "ApplyOutOfSyncOnly": App, FLAG, ApplyOutOfSyncOnly = "true";
    "AutoRollback": App, FLAG, AutoRollback = "true";
    "ClientSideApplyMigration": App, FLAG, NoMigration = "false";
    "CreateNamespace": App, FLAG, CreateNamespace = "true";
    "Delete": Either, REMOVAL, NoDelete = "false";
    "FailOnSharedResource": App, FLAG, FailOnSharedResource = "true";
    "Force": Object, FLAG, Force = "true";
    "HelmLookup": App, FLAG, HelmLookup = "true";
    "KeepGeneratedValues": App, FLAG, NoKeeping = "false";
    "Prune": Either, REMOVAL, ConfirmPrune = "confirm";
    "PruneGuard": App, FLAG, NoPruneGuard = "false";
    "PruneLast": Either, FLAG, PruneLast = "true";
    "PrunePropagationPolicy": App, PROPAGATION, PruneInBackground = "background", PruneOrphaning = "orphan";
    "Replace": Either, FLAG, Replace = "true";
    "RespectIgnoreDifferences": App, FLAG, RespectIgnoreDifferences = "true";
    "ServerSideApply": Either, FLAG, ServerSideApply = "true", NoServerSideApply = "false";
    "SkipDryRunOnMissingResource": Either, FLAG, SkipDryRunOnMissing = "true";
    "SyncOnHookChange": App, FLAG, SyncOnHookChange = "true";
    "Validate": Either, FLAG, NoValidation = "false";
}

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

pub fn object_has(object: &Object, option: SyncOption) -> bool {
    annotation::entries(object, SYNC_OPTIONS).any(|entry| entry == option.as_str())
}

pub fn ignores_extraneous(live: &Object) -> bool {
    annotation::entries(live, COMPARE_OPTIONS).any(|entry| entry == "IgnoreExtraneous")
}

impl Options<'_> {
    pub fn has(self, option: SyncOption) -> bool {
        self.0.iter().any(|entry| entry == option.as_str())
    }

    /// On the app, or on the object.
    pub fn has_for(self, object: &Object, option: SyncOption) -> bool {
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
        if self.has(SyncOption::PruneInBackground) {
            Propagation::Background
        } else if self.has(SyncOption::PruneOrphaning) {
            Propagation::Orphan
        } else {
            Propagation::Foreground
        }
    }

    /// Whether a field that the schema lacks fails the object, and is not left out.
    pub fn is_strict(self, target: &Object) -> bool {
        self.has_for(target, SyncOption::ServerSideApply)
            && !object_has(target, SyncOption::NoServerSideApply)
            && !self.has_for(target, SyncOption::NoValidation)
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
