//! The words that a status is made of.

use std::borrow::Cow;

/// Declares an enum that is stored as text. The schema admits any text, and a word that a later version wrote is
/// read as the fallback, so that one odd status cannot make an Application unreadable.
macro_rules! words {
    ($( $(#[$about:meta])* $name:ident, else $fallback:ident: $($word:ident)*; )*) => {$(
        spelled! {
            $(#[$about])*
            #[derive(Eq, PartialOrd, Ord, Hash, serde::Serialize)]
            enum $name { $($word = stringify!($word),)* }
        }

        impl $name {
            pub fn parse(text: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|word| word.as_str() == text)
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::$fallback
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                Ok(Self::parse(&String::deserialize(deserializer)?).unwrap_or_default())
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string"})
            }
        }
    )*};
}

words! {
    /// Whether the cluster agrees with the source.
    SyncStatus, else Unknown: Synced OutOfSync Unknown;

    /// Ordered from best to worst.
    HealthStatus, else Unknown: Healthy Suspended Progressing Missing Degraded Unknown;

    /// Where an operation, or one of its tasks, stands.
    Phase, else Error: Running Terminating Succeeded Failed Error;

    /// The parts of a sync, in order.
    SyncPhase, else Sync: PreSync Sync PostSync SyncFail;

    /// What became of one object in a sync.
    ResultCode, else SyncFailed: Synced SyncFailed Pruned PruneSkipped;

    /// How a source is rendered.
    SourceType, else Directory: Directory Helm Kustomize Plugin;

    /// What a condition is about, in the order in which conditions are listed.
    ConditionType, else UnknownError:
        ComparisonError ConfigurationWarning DeletionError DependencyWarning DryRunWarning ExcludedResourceWarning
        FieldConflictWarning InvalidSpecError OrphanedResourceWarning PauseWarning PodWarning PruneGuardWarning
        RepeatedResourceWarning RollbackWarning
        SharedResourceWarning SyncError UnknownError UnknownFieldWarning;
}

impl Phase {
    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Running | Self::Terminating)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Error)
    }
}
