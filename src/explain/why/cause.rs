//! The causes that can be told apart.

use serde::Serialize;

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
