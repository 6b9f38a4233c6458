//! What surrounds an app, as far as the caller may read it.

use std::sync::Arc;

use crate::cluster::{Client, Cluster};
use crate::project::{ClusterId, Project};
use crate::settings::Settings;

/// The clusters, the project and the settings that explaining one app needs.
pub struct Environment {
    /// For the cluster that holds the Applications.
    pub home: Client,
    pub control_namespace: String,
    pub settings: Arc<Settings>,
    /// `None` if it does not exist, or cannot be read.
    pub project: Option<Arc<Project>>,
    /// The cluster that the app deploys to, or why it cannot be asked.
    pub destination: Result<(Arc<Cluster>, ClusterId), String>,
}
