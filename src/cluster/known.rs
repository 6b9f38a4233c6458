//! Kinds and names that the controller and the command line both ask for.

use super::Kind;

/// The Lease that the leading controller holds.
pub const LEASE_NAME: &str = "skiff";

pub fn applications() -> Kind {
    Kind::known("argoproj.io", "v1alpha1", "Application", "applications", true)
}

pub fn application_sets() -> Kind {
    Kind::known("argoproj.io", "v1alpha1", "ApplicationSet", "applicationsets", true)
}

pub fn app_projects() -> Kind {
    Kind::known("argoproj.io", "v1alpha1", "AppProject", "appprojects", true)
}

pub fn events() -> Kind {
    Kind::known("", "v1", "Event", "events", true)
}

pub fn namespaces() -> Kind {
    Kind::known("", "v1", "Namespace", "namespaces", false)
}

pub fn pods() -> Kind {
    Kind::known("", "v1", "Pod", "pods", true)
}

pub fn leases() -> Kind {
    Kind::known("coordination.k8s.io", "v1", "Lease", "leases", true)
}
