//! The part of a cluster that Skiff may look at.

use super::{ApiError, Kind, Result};
use crate::api::IN_CLUSTER_SERVER;
use crate::manifest::Key;
use crate::settings::KnownCluster;

/// A cluster's address in destinations, and the namespaces that its Secret limits Skiff to.
#[derive(Clone, Debug, Hash)]
pub struct NamespaceScope {
    pub server: String,
    /// Empty means all.
    namespaces: Vec<String>,
    cluster_scoped: bool,
}

impl Default for NamespaceScope {
    fn default() -> Self {
        Self { server: IN_CLUSTER_SERVER.into(), namespaces: Vec::new(), cluster_scoped: true }
    }
}

impl NamespaceScope {
    pub fn of(cluster: &KnownCluster) -> Self {
        let mut namespaces = cluster.namespaces.clone();
        namespaces.sort();
        namespaces.dedup();
        let cluster_scoped = namespaces.is_empty() || cluster.cluster_resources;
        Self { server: cluster.server.clone(), namespaces, cluster_scoped }
    }

    pub fn is_whole(&self) -> bool {
        self.namespaces.is_empty()
    }

    /// Whether the objects of this namespace may be read. An empty one stands for the cluster-scoped objects.
    pub fn covers(&self, namespace: &str) -> bool {
        match namespace {
            "" => self.cluster_scoped,
            _ => self.is_whole() || self.namespaces.iter().any(|it| it == namespace),
        }
    }

    /// The namespaces in which a kind is listed, one list for each. An empty one means all at once.
    pub(super) fn parts(&self, kind: &Kind) -> Vec<&str> {
        match kind.namespaced && !self.is_whole() {
            true => self.namespaces.iter().map(String::as_str).collect(),
            false => Vec::from_iter(self.cluster_scoped.then_some("")),
        }
    }

    /// The one of [`Self::parts`] that would hold this object.
    pub(super) fn part_of<'a>(&self, key: &'a Key) -> &'a str {
        if self.is_whole() { "" } else { key.namespace() }
    }

    pub(super) fn check(&self, kind: &Kind, key: &Key) -> Result<()> {
        if self.parts(kind).contains(&self.part_of(key)) {
            return Ok(());
        }
        let remedy = if kind.namespaced { "add its namespace there" } else { "set clusterResources: \"true\" there" };
        let message = format!(
            "{} is not managed: the cluster's Secret limits Skiff to the namespaces {}; {remedy}",
            key.describe(),
            self.namespaces.join(", ")
        );
        Err(ApiError::NotSent(message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limited_cluster_is_listed_namespace_by_namespace() {
        let pods = Kind::known("", "v1", "Pod", "pods", true);
        let namespaces = ["b", "a", "b"].map(String::from).to_vec();
        let limited = KnownCluster { namespaces, ..KnownCluster::default() };
        let (scope, wider) =
            (NamespaceScope::of(&limited), NamespaceScope::of(&KnownCluster { cluster_resources: true, ..limited }));
        assert_eq!((scope.parts(&pods), scope.parts(&Kind::crds())), (vec!["a", "b"], vec![]));
        assert_eq!((wider.parts(&Kind::crds()), NamespaceScope::default().parts(&pods)), (vec![""], vec![""]));
        assert!(scope.covers("a") && !scope.covers("c") && !scope.covers("") && wider.covers(""));
        assert!(scope.check(&pods, &pods.key("a", "x")).is_ok());
        assert!(wider.check(&pods, &pods.key("c", "x")).unwrap_err().to_string().contains("is not managed"));
    }
}
