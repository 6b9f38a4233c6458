//! The names of annotations and finalizers.

use super::Object;

pub const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
pub const INSTALLATION_ID: &str = "argocd.argoproj.io/installation-id";
pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";
pub const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
pub const COMPARE_OPTIONS: &str = "argocd.argoproj.io/compare-options";
pub const HOOK: &str = "argocd.argoproj.io/hook";
pub const HOOK_DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
pub const IGNORE_HEALTHCHECK: &str = "argocd.argoproj.io/ignore-healthcheck";
pub const REFRESH: &str = "argocd.argoproj.io/refresh";
pub const SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
pub const DELETION_APPROVED: &str = "argocd.argoproj.io/deletion-approved";
pub const MIGRATION_MANAGER: &str = "argocd.argoproj.io/client-side-apply-migration-manager";
pub const LINK_PREFIX: &str = "link.argocd.argoproj.io/";

pub const HELM_HOOK: &str = "helm.sh/hook";
pub const HELM_HOOK_WEIGHT: &str = "helm.sh/hook-weight";
pub const HELM_HOOK_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
pub const HELM_RESOURCE_POLICY: &str = "helm.sh/resource-policy";

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub const DEPENDS_ON: &str = "skiff/depends-on";
/// On a hook: the attempt that created it, so that a restart does not run it twice.
pub const HOOK_RUN: &str = "skiff/hook-run";
/// On a hook: the sync or the deletion that created it, for as long as that lasts.
pub const HOOK_ORIGIN: &str = "skiff/hook-origin";
/// On a hook that runs to an end: a digest of its manifest.
pub const HOOK_DIGEST: &str = "skiff/hook-digest";
/// On an app or a set: all that an approval would let go.
pub const AT_STAKE: &str = "skiff/at-stake";
/// On an app or a set: what its approval was for.
pub const APPROVAL_RECEIPT: &str = "skiff/approval-receipt";

/// On an app: the Secrets and ConfigMaps that add Helm values.
pub const VALUES_FROM: &str = "skiff/values-from";
/// On an app: its pause.
pub const PAUSE: &str = "skiff/pause";
/// On an app: the rollback that holds, or that held until someone resumed.
pub const ROLLBACK: &str = "skiff/rollback";
/// On an app whose last operation is a dry run: the sync before it.
pub const LAST_SYNC: &str = "skiff/last-sync";
/// On an app: who has just resumed or approved, until that is in the journal.
pub const ASKED_BY: &str = "skiff/asked-by";
/// What Skiff keeps on an app. No parent or set takes these away.
pub const STORED_ON_APPS: [&str; 7] =
    [DELETION_APPROVED, APPROVAL_RECEIPT, AT_STAKE, PAUSE, ROLLBACK, LAST_SYNC, ASKED_BY];

/// Keeps a finished hook until its verdict is saved.
pub const HOOK_FINALIZER: &str = "argocd.argoproj.io/hook-finalizer";
pub const RESOURCES_FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

/// Whether decisions may depend on this annotation.
pub fn is_read(name: &str) -> bool {
    ["argocd.argoproj.io/", "helm.sh/", "skiff/", LINK_PREFIX, "kubernetes.io/service-account."]
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// The trimmed entries of a comma-separated value.
pub fn split(value: Option<&str>) -> impl Iterator<Item = &str> {
    value.unwrap_or_default().split(',').map(str::trim).filter(|entry| !entry.is_empty())
}

/// The entries of an object's comma-separated annotation.
pub fn entries<'a>(object: &'a Object, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    split(object.annotation(name))
}

/// Whether a value is one of the ways to write true.
pub fn is_true(value: Option<&str>) -> bool {
    matches!(value, Some("1" | "t" | "T" | "true" | "True" | "TRUE"))
}
