//! The clusters that Secrets declare, without their credentials.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;

use crate::api::{Destination, IN_CLUSTER_NAME, IN_CLUSTER_SERVER, StringMap};
use crate::manifest::annotation::LAST_APPLIED;
use crate::settings::{SECRET_TYPE_LABEL, Settings};

/// The known clusters. The default has the local one only.
#[derive(Clone, Debug, Default, Hash)]
pub struct Clusters {
    declared: Vec<Cluster>,
    local_is_disabled: bool,
}

#[derive(Clone, Debug, Default, Hash)]
pub struct Cluster {
    pub name: String,
    pub server: String,
    pub project: String,
    pub labels: StringMap,
    pub annotations: StringMap,
}

impl Cluster {
    fn of(secret: &Secret) -> Option<Self> {
        let labels = secret.metadata.labels.clone()?;
        labels.get(SECRET_TYPE_LABEL).filter(|it| *it == "cluster")?;
        let value = |key: &str| Some(String::from_utf8_lossy(&secret.data.as_ref()?.get(key)?.0).trim_end().to_owned());
        let mut annotations = secret.metadata.annotations.clone().unwrap_or_default();
        // It repeats the Secret's values.
        annotations.remove(LAST_APPLIED);
        let (name, project) = (value("name").unwrap_or_default(), value("project").unwrap_or_default());
        // One with no server is still a cluster: read as removed, it would take its apps with it.
        Some(Self { name, server: value("server").unwrap_or_default(), project, labels, annotations })
    }

    fn is_at(&self, server: &str) -> bool {
        self.server.trim_end_matches('/') == server.trim_end_matches('/')
    }
}

impl Clusters {
    /// Secrets of other types are passed over.
    pub fn new(secrets: &[Secret], settings: &Settings) -> Self {
        let declared = secrets.iter().filter_map(Cluster::of).collect();
        Self { declared, local_is_disabled: settings.in_cluster_disabled }
    }

    /// One for each name.
    pub(super) fn declared(&self, is_wanted: impl Fn(&StringMap) -> bool) -> Vec<&Cluster> {
        let wanted = self.declared.iter().filter(|it| is_wanted(&it.labels));
        wanted.map(|it| (&it.name, it)).collect::<BTreeMap<_, _>>().into_values().collect()
    }

    /// The local cluster, unless a Secret stands for it.
    pub(super) fn implied(&self) -> Option<Cluster> {
        let local = || Cluster { name: IN_CLUSTER_NAME.into(), server: IN_CLUSTER_SERVER.into(), ..Cluster::default() };
        (!self.declared.iter().any(|it| it.is_at(IN_CLUSTER_SERVER))).then(local)
    }

    /// Why a destination does not mean one known cluster.
    pub fn fault(&self, destination: &Destination) -> Option<String> {
        let implied = self.implied();
        let usable = |it: &&Cluster| !(self.local_is_disabled && it.is_at(IN_CLUSTER_SERVER));
        let mut known = self.declared.iter().chain(&implied).filter(usable);
        match (destination.server.as_str(), destination.name.as_str()) {
            ("", "") => Some("set server or name".into()),
            (server, "") if known.any(|it| it.is_at(server)) => None,
            (server, "") => Some(format!("no cluster has the server {}", crate::base::repo_url::shown(server))),
            ("", name) => match known.filter(|it| it.name == name).count() {
                0 => Some(format!("no cluster is named {name}")),
                1 => None,
                count => Some(format!("{count} clusters are named {name}")),
            },
            _ => Some("set server or name, not both".into()),
        }
    }
}
