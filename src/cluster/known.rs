//! Kinds and names that the controller and the command line both ask for.

use super::Kind;

/// The Lease that the leading controller holds.
pub const LEASE_NAME: &str = "skiff";

macro_rules! kinds {
    ($($name:ident: $definition:tt,)*) => {$(
        pub fn $name() -> Kind {
            Kind::known $definition
        }
    )*};
}

// Group, version, kind, plural, and whether it is namespaced.
kinds! {
    applications: ("argoproj.io", "v1alpha1", "Application", "applications", true),
    application_sets: ("argoproj.io", "v1alpha1", "ApplicationSet", "applicationsets", true),
    app_projects: ("argoproj.io", "v1alpha1", "AppProject", "appprojects", true),
    config_maps: ("", "v1", "ConfigMap", "configmaps", true),
    events: ("", "v1", "Event", "events", true),
    leases: ("coordination.k8s.io", "v1", "Lease", "leases", true),
    namespaces: ("", "v1", "Namespace", "namespaces", false),
    pods: ("", "v1", "Pod", "pods", true),
    secrets: ("", "v1", "Secret", "secrets", true),
}
