//! Which live objects are an app's, and whether each agrees with its manifest.

pub mod autoscaling;
pub mod compare;
mod counterparts;
pub mod fields;
pub mod generated;
pub mod ignore;
mod lists;
pub mod mask;
pub mod merge;
pub mod normalize;
pub mod repair;
pub mod takeover;
pub mod targets;
pub mod tracking;

/// The field manager of manifests. It is Argo CD's, so that either controller can follow the other.
pub const MANIFEST_MANAGER: &str = "argocd-controller";
