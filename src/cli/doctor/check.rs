//! The result of one check.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::cluster::ApiError;

/// What was found. Only [`Topic`] makes one, so no failure or warning lacks a remedy.
#[derive(Debug, Serialize)]
pub struct Check {
    pub name: Topic,
    pub status: Status,
    pub message: String,
    pub remedy: Option<String>,
}

/// How a check ended. Only `Failed` changes the exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Failed,
    Skipped,
}

/// What is checked, in the order of the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Kubeconfig,
    ApiServer,
    Version,
    Crds,
    Permissions,
    Controller,
    ArgoCd,
    Settings,
    Tools,
    Sandbox,
    Repositories,
}

impl Check {
    /// This failure, and a note for each later check that needs the cluster.
    pub fn with_the_rest_skipped(self) -> Vec<Self> {
        use Topic::{ApiServer, ArgoCd, Controller, Crds, Permissions, Repositories, Settings, Version};
        let failed = self.name;
        let all = [ApiServer, Version, Crds, Permissions, Controller, ArgoCd, Settings, Repositories];
        let later = all.into_iter().filter(|topic| *topic > failed).map(|topic| topic.skipped_after(failed));
        std::iter::once(self).chain(later).collect()
    }
}

impl Status {
    /// As it is printed.
    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Warning => "warning",
            Self::Failed => "FAILED",
            Self::Skipped => "skipped",
        }
    }
}

impl Topic {
    /// All is well.
    pub fn ok(self, message: impl Display) -> Check {
        Check { name: self, status: Status::Ok, message: message.to_string(), remedy: None }
    }

    /// Skiff works, but perhaps not as meant.
    pub fn warning(self, message: impl Display, remedy: impl Display) -> Check {
        Check { status: Status::Warning, ..self.failed(message, remedy) }
    }

    /// Skiff, or one of its apps, cannot work.
    pub fn failed(self, message: impl Display, remedy: impl Display) -> Check {
        Check { status: Status::Failed, remedy: Some(remedy.to_string()), ..self.ok(message) }
    }

    /// Nothing was checked, for this reason.
    pub fn skipped(self, reason: impl Display) -> Check {
        Check { status: Status::Skipped, ..self.ok(reason) }
    }

    /// Nothing was checked, since it needs what another check found wanting.
    pub fn skipped_after(self, failed: Self) -> Check {
        self.skipped(format!("the {failed} check failed"))
    }

    /// The API server did not hand over what the check needs.
    pub fn unreadable(self, what: &str, error: &ApiError) -> Check {
        let remedy = match error.code() {
            Some(401) => "the credentials are wrong or have expired; get a new kubeconfig from the cluster",
            Some(403) => "use an identity that may read it: pick another with --context, or run this in Skiff's pod",
            Some(400 | 404) => "check the server's address in the kubeconfig, and --namespace",
            _ => "check that the cluster is up and within reach; `kubectl get --raw /readyz` tries the same way",
        };
        self.failed(format!("cannot read {what}: {error}"), remedy)
    }
}

impl Display for Topic {
    /// The same word as in JSON.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
