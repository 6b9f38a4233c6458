//! The Application resource and its spec.

use kube::CustomResource;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

use super::{ApplicationStatus, NamedValue, Operation, Retry, Source, SourceHydrator, StringMap};
use crate::base::Time;
use crate::manifest::annotation;

pub const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";
pub const IN_CLUSTER_NAME: &str = "in-cluster";
pub const DEFAULT_PROJECT: &str = "default";

record! {
    /// What to deploy, where to, and when.
    #[derive(CustomResource)]
    #[kube(group = "argoproj.io", version = "v1alpha1", kind = "Application", root = "DeclaredApplication", namespaced)]
    #[kube(shortname = "app", shortname = "apps", doc = "A set of manifests that is kept deployed.")]
    #[kube(printcolumn = r#"{"name":"Sync Status","type":"string","jsonPath":".status.sync.status"}"#)]
    #[kube(printcolumn = r#"{"name":"Health Status","type":"string","jsonPath":".status.health.status"}"#)]
    #[kube(printcolumn = r#"{"name":"Revision","type":"string","priority":10,"jsonPath":".status.sync.revision"}"#)]
    #[kube(printcolumn = r#"{"name":"Project","type":"string","priority":10,"jsonPath":".spec.project"}"#)]
    struct ApplicationSpec {
        /// The AppProject that says what this app may do. Empty means default.
        project: String = required,
        destination: Destination = required,
        source: Option<Source>,
        /// Several sources, whose manifests are joined. It replaces source.
        sources: Vec<Source>,
        source_hydrator: Option<SourceHydrator>,
        sync_policy: SyncPolicy,
        /// Fields whose live value may differ from the source's.
        ignore_differences: Vec<IgnoreDifferences>,
        /// How many deployments status.history keeps. The default is 10.
        revision_history_limit: Option<i64>,
        /// Notes for people.
        info: Vec<NamedValue>,
    }

    /// A cluster, by server or by name, and the namespace for objects that name none.
    struct Destination {
        server: String,
        name: String,
        namespace: String,
    }

    /// When and how the app is synced.
    struct SyncPolicy {
        automated: Option<Automated>,
        /// Options such as `CreateNamespace=true`.
        sync_options: Vec<String>,
        retry: Option<Retry>,
        managed_namespace_metadata: Option<NamespaceMetadata>,
    }

    /// Sync without being asked.
    struct Automated {
        /// Set to false to pause. Absent means true.
        enabled: Option<bool>,
        /// Delete objects that left the source.
        prune: bool,
        /// Undo changes made in the cluster.
        self_heal: bool,
        /// Let a sync prune all of the app.
        allow_empty: bool,
    }

    /// Labels and annotations for the namespace that `CreateNamespace=true` makes.
    struct NamespaceMetadata {
        labels: StringMap,
        annotations: StringMap,
    }

    struct IgnoreDifferences {
        /// A glob. Empty means the core group.
        group: String,
        /// A glob.
        kind: String = required,
        /// Empty means any.
        name: String,
        /// Empty means any.
        namespace: String,
        json_pointers: Vec<String>,
        jq_path_expressions: Vec<String>,
        /// Field managers whose edits are trusted.
        managed_fields_managers: Vec<String>,
    }
}

/// A whole Application. kube's derive has no place for `operation`, nor for a status that is no subresource, so
/// they are added here to what [`DeclaredApplication`] declares.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Application {
    pub metadata: ObjectMeta,
    pub spec: ApplicationSpec,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub operation: Option<Operation>,
    #[serde(default)]
    pub status: ApplicationStatus,
}

/// An app's name in tracking marks, which is unique across namespaces.
pub fn instance_name(namespace: &str, name: &str, control_namespace: &str) -> String {
    if namespace.is_empty() || namespace == control_namespace { name.to_owned() } else { format!("{namespace}_{name}") }
}

impl Application {
    pub fn instance(&self, control_namespace: &str) -> String {
        instance_name(self.namespace(), self.name(), control_namespace)
    }

    /// `None` removes the annotation.
    pub fn annotate(&mut self, name: &str, value: Option<String>) {
        match value {
            Some(value) => drop(self.metadata.annotations.get_or_insert_default().insert(name.into(), value)),
            None => drop(self.metadata.annotations.as_mut().map(|all| all.remove(name))),
        }
    }

    pub fn finalizers(&self) -> &[String] {
        self.metadata.finalizers.as_deref().unwrap_or_default()
    }

    pub fn deleted_at(&self) -> Option<Time> {
        self.metadata.deletion_timestamp.as_ref().map(|time| Time::from_unix(time.0.as_second()))
    }

    /// The names of the ApplicationSets among its owners.
    pub fn owning_sets(&self) -> impl Iterator<Item = &str> {
        let owners = self.metadata.owner_references.iter().flatten();
        owners.filter(|it| it.kind == "ApplicationSet").map(|it| it.name.as_str())
    }

    pub fn is_skipped(&self) -> bool {
        annotation::is_true(self.annotation(annotation::SKIP_RECONCILE))
    }
}

impl ApplicationSpec {
    pub fn project_name(&self) -> &str {
        if self.project.is_empty() { DEFAULT_PROJECT } else { &self.project }
    }

    /// Whether the status uses the plural fields.
    pub fn has_many_sources(&self) -> bool {
        !self.sources.is_empty()
    }

    /// The automated policy, unless it is absent or paused.
    pub fn automated(&self) -> Option<&Automated> {
        self.sync_policy.automated.as_ref().filter(|automated| automated.enabled != Some(false))
    }
}
