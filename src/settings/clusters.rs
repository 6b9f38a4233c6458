//! The clusters that apps can deploy to: the one that Skiff runs in, and those that Secrets declare.

use std::fmt;

use serde_json::{Map, Value};

use super::secrets::{CLUSTER, LabelledSecret};
use crate::api::{Destination, IN_CLUSTER_NAME, IN_CLUSTER_SERVER, StringMap};
use crate::base::repo_url;
use crate::manifest::annotation::{self, SKIP_RECONCILE};

const REMEDY: &str = "declare it in a Secret with the label argocd.argoproj.io/secret-type: cluster";

/// Why a destination means no cluster that may be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DestinationError {
    #[error("the destination has neither a server nor a name; set one")]
    Empty,
    #[error("the destination has both a server and a name; keep one")]
    ServerAndName,
    #[error("no cluster has the server {0}; {REMEDY}")]
    UnknownServer(String),
    #[error("no cluster is named {0}; {REMEDY}")]
    UnknownName(String),
    #[error("{count} clusters are named {name}; rename one, or set server")]
    AmbiguousName { name: String, count: usize },
    #[error("argocd-cm sets cluster.inClusterEnabled to false")]
    LocalDisabled,
}

/// The known clusters. The default has the local one only.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Clusters {
    declared: Vec<KnownCluster>,
    local: KnownCluster,
    local_is_disabled: bool,
}

/// A cluster, as its Secret describes it.
#[derive(Clone, Default, PartialEq, Hash)]
pub struct KnownCluster {
    /// The Secret's name. Empty for the local cluster, if no Secret stands for it.
    pub secret: String,
    pub name: String,
    /// Its URL, with no slash at the end.
    pub server: String,
    /// The project that it belongs to, if any.
    pub project: String,
    /// The namespaces that Skiff keeps to. Empty means all.
    pub namespaces: Vec<String>,
    /// Whether cluster-scoped objects are managed in spite of `namespaces`.
    pub cluster_resources: bool,
    /// JSON with the credentials. Never to be shown.
    pub config: String,
    pub labels: StringMap,
    pub annotations: StringMap,
}

impl fmt::Debug for KnownCluster {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KnownCluster").field("secret", &self.secret).finish_non_exhaustive()
    }
}

impl KnownCluster {
    /// A Secret with no server still counts. If it were left out, a set would delete that cluster's apps.
    fn of(secret: &LabelledSecret) -> Self {
        let value = |key: &str| secret.value(key).unwrap_or_default().trim();
        Self {
            secret: secret.name.clone(),
            name: value("name").into(),
            server: value("server").trim_end_matches('/').into(),
            project: value("project").into(),
            namespaces: annotation::split(secret.value("namespaces")).map(str::to_owned).collect(),
            cluster_resources: value("clusterResources") == "true",
            config: value("config").into(),
            labels: secret.labels.clone(),
            annotations: secret.annotations.clone(),
        }
    }

    /// Whether it is the one that Skiff runs in.
    pub fn is_local(&self) -> bool {
        self.server == IN_CLUSTER_SERVER
    }

    /// Whether it is the local one, and its Secret brings no credentials.
    pub fn is_reached_as_skiff(&self) -> bool {
        let has_no_login = |config: Map<String, Value>| {
            let certificate = config.get("tlsClientConfig").map(|tls| &tls["certData"]);
            let logins = ["username", "bearerToken", "execProviderConfig"].map(|key| config.get(key));
            logins.into_iter().chain([certificate]).flatten().all(|it| it.is_null() || it == "")
        };
        self.is_local() && (self.config.is_empty() || serde_json::from_str(&self.config).is_ok_and(has_no_login))
    }

    /// Whether its apps are paused.
    pub fn is_skipped(&self) -> bool {
        annotation::is_true(self.annotations.get(SKIP_RECONCILE).map(String::as_str))
    }
}

impl Default for Clusters {
    fn default() -> Self {
        Self::new(&[], false)
    }
}

impl Clusters {
    /// Secrets of other types are passed over.
    pub fn new(secrets: &[LabelledSecret], local_is_disabled: bool) -> Self {
        let declared = secrets.iter().filter(|it| it.secret_type == CLUSTER).map(KnownCluster::of).collect();
        let local =
            KnownCluster { name: IN_CLUSTER_NAME.into(), server: IN_CLUSTER_SERVER.into(), ..Default::default() };
        Self { declared, local, local_is_disabled }
    }

    /// One for each Secret.
    pub fn declared(&self) -> &[KnownCluster] {
        &self.declared
    }

    /// The local cluster, unless a Secret stands for it.
    pub fn implied(&self) -> Option<&KnownCluster> {
        Some(&self.local).filter(|_| !self.declared.iter().any(KnownCluster::is_local))
    }

    /// The one cluster that a destination means.
    pub fn resolve(&self, destination: &Destination) -> Result<&KnownCluster, DestinationError> {
        let at = |server: &str| self.declared.iter().chain([&self.local]).find(|it| it.server == server);
        let cluster = match (destination.server.trim_end_matches('/'), destination.name.as_str()) {
            ("", "") => Err(DestinationError::Empty),
            (server, "") => at(server).ok_or_else(|| DestinationError::UnknownServer(repo_url::shown(server))),
            ("", name) => match self.declared.iter().filter(|it| it.name == name).collect::<Vec<_>>()[..] {
                [] => at(IN_CLUSTER_SERVER)
                    .filter(|_| name == IN_CLUSTER_NAME)
                    .ok_or_else(|| DestinationError::UnknownName(name.into())),
                [one] => Ok(one),
                ref many => Err(DestinationError::AmbiguousName { name: name.into(), count: many.len() }),
            },
            _ => Err(DestinationError::ServerAndName),
        }?;
        if cluster.is_local() && self.local_is_disabled {
            return Err(DestinationError::LocalDisabled);
        }
        Ok(cluster)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(name: &str, data: &[(&str, &str)]) -> LabelledSecret {
        LabelledSecret::of(name, CLUSTER, data)
    }

    fn resolve(clusters: &Clusters, server: &str, name: &str) -> Result<String, String> {
        let destination = Destination { server: server.into(), name: name.into(), namespace: String::new() };
        clusters.resolve(&destination).map(|it| it.server.clone()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_destination_means_exactly_one_cluster() {
        let nas = secret("a", &[("name", "nas\n"), ("server", "https://nas/\r\n")]);
        let twins = ["https://one", "https://two"].map(|it| secret(it, &[("name", "twin"), ("server", it)]));
        let clusters = Clusters::new(&[&[nas][..], &twins].concat(), false);
        for (server, name) in [("https://nas", ""), ("https://nas/", ""), ("", "nas")] {
            assert_eq!(resolve(&clusters, server, name).unwrap(), "https://nas");
        }
        assert_eq!(resolve(&clusters, "", IN_CLUSTER_NAME).unwrap(), IN_CLUSTER_SERVER);
        let faults = [("", "", "neither"), ("x", "y", "both"), ("", "twin", "2 clusters"), ("", "pi", "named pi")];
        for (server, name, words) in faults {
            assert!(resolve(&clusters, server, name).unwrap_err().contains(words), "{words}");
        }
    }

    #[test]
    fn the_local_cluster_can_be_renamed_or_disabled() {
        let home = [secret("a", &[("name", "home"), ("server", IN_CLUSTER_SERVER), ("namespaces", "a, b,")])];
        let clusters = Clusters::new(&home, false);
        assert_eq!(resolve(&clusters, "", "home"), resolve(&clusters, "", IN_CLUSTER_NAME));
        assert_eq!((clusters.implied(), clusters.declared()[0].namespaces.join("+").as_str()), (None, "a+b"));
        assert!(resolve(&Clusters::new(&home, true), "", "home").unwrap_err().contains("inClusterEnabled"));
    }

    #[test]
    fn only_the_local_cluster_with_no_login_is_reached_as_skiff_itself() {
        let is_own = |server, config| KnownCluster::of(&secret("a", &[("server", server), ("config", config)]));
        assert!(is_own(IN_CLUSTER_SERVER, r#"{"tlsClientConfig": {"insecure": false}}"#).is_reached_as_skiff());
        for (server, config) in [(IN_CLUSTER_SERVER, r#"{"bearerToken": "x"}"#), (IN_CLUSTER_SERVER, "{"), ("x", "")] {
            assert!(!is_own(server, config).is_reached_as_skiff(), "{config}");
        }
    }

    #[test]
    fn credentials_are_not_printed() {
        let clusters = Clusters::new(&[secret("a", &[("config", "hunter2")])], false);
        assert!(!format!("{clusters:?}").contains("hunter2"));
    }
}
