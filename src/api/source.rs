//! Where an Application's manifests come from.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;

use super::StringMap;

record! {
    /// A folder in Git, a chart or an OCI image, and how to render it.
    struct Source {
        /// The Git repository, chart repository or registry.
        #[serde(rename = "repoURL")]
        repo_url: String = required,
        /// The folder within the repository.
        path: String,
        /// A branch, tag, commit or version range. Empty means HEAD.
        target_revision: String,
        /// Only tags that start with this count as versions.
        tag_prefix: String,
        /// The chart's name, if repoURL is a chart repository.
        chart: String,
        /// Lets other sources read this one's files as `$name/path`.
        #[serde(rename = "ref")]
        reference: String,
        /// A label for people.
        name: String,
        // Boxed, since an Application has room for several sources, and each of its deployments for one.
        directory: Option<Box<DirectorySource>>,
        helm: Option<Box<HelmSource>>,
        kustomize: Option<Box<KustomizeSource>>,
        plugin: Option<Box<PluginSource>>,
    }

    /// Plain manifests.
    struct DirectorySource {
        /// Read subfolders too.
        recurse: bool,
        /// A glob of the files to read.
        include: String,
        /// A glob of the files to leave out. It wins over include.
        exclude: String,
        jsonnet: Jsonnet,
    }

    /// Inputs of Jsonnet files.
    struct Jsonnet {
        /// External variables.
        ext_vars: Vec<JsonnetVar>,
        /// Top-level arguments.
        tlas: Vec<JsonnetVar>,
        /// Folders to import from, relative to the repository's root.
        libs: Vec<String>,
    }

    struct JsonnetVar {
        name: String = required,
        value: String = required,
        /// The value is Jsonnet code and not a string.
        code: bool,
    }

    /// Options of `helm template`.
    struct HelmSource {
        /// Defaults to the Application's name.
        release_name: String,
        /// Defaults to the destination's namespace.
        namespace: String,
        /// Files of values; later ones win.
        value_files: Vec<String>,
        ignore_missing_value_files: bool,
        /// Values as YAML text.
        values: String,
        /// Values as a map. It replaces values.
        #[schemars(schema_with = "any_map")]
        values_object: Option<Value>,
        /// Single values, which win over all others.
        parameters: Vec<HelmParameter>,
        /// Single values that are read from files.
        file_parameters: Vec<HelmFileParameter>,
        /// Send the repository's credentials to other hosts that it names.
        pass_credentials: bool,
        skip_crds: bool,
        skip_schema_validation: bool,
        skip_tests: bool,
        /// Defaults to the cluster's version.
        kube_version: String,
        /// Defaults to the cluster's APIs.
        api_versions: Vec<String>,
        /// Helm's major version.
        version: String,
    }

    struct HelmParameter {
        name: String,
        value: String,
        /// Never read the value as a number or boolean.
        force_string: bool,
    }

    struct HelmFileParameter {
        name: String,
        path: String,
    }

    /// Edits made to the kustomization before it is built.
    struct KustomizeSource {
        name_prefix: String,
        name_suffix: String,
        namespace: String,
        /// Overrides such as `old=new:tag`.
        images: Vec<String>,
        replicas: Vec<KustomizeReplicas>,
        common_labels: StringMap,
        force_common_labels: bool,
        label_without_selector: bool,
        label_include_templates: bool,
        common_annotations: StringMap,
        force_common_annotations: bool,
        /// Expand build variables in commonAnnotations.
        common_annotations_envsubst: bool,
        patches: Vec<KustomizePatch>,
        components: Vec<String>,
        ignore_missing_components: bool,
        /// For charts that Kustomize renders. Defaults to the cluster's version.
        kube_version: String,
        /// For charts that Kustomize renders. Defaults to the cluster's APIs.
        api_versions: Vec<String>,
        /// A Kustomize version that argocd-cm registers.
        version: String,
    }

    struct KustomizeReplicas {
        name: String = required,
        count: IntOrString = required,
    }

    struct KustomizePatch {
        path: String,
        patch: String,
        target: Option<KustomizeTarget>,
        options: BTreeMap<String, bool>,
    }

    /// The objects that a patch applies to.
    struct KustomizeTarget {
        group: String,
        version: String,
        kind: String,
        name: String,
        namespace: String,
        label_selector: String,
        annotation_selector: String,
    }

    /// A config management plugin.
    struct PluginSource {
        /// Empty picks the plugin by discovery.
        name: String,
        env: Vec<NamedValue>,
        parameters: Vec<PluginParameter>,
    }

    struct PluginParameter {
        name: String,
        string: Option<String>,
        array: Option<Vec<String>>,
        map: Option<StringMap>,
    }

    struct NamedValue {
        name: String = required,
        value: String = required,
    }

    /// Argo CD's rendering into a branch. Skiff stores it and does not act on it.
    struct SourceHydrator {
        dry_source: DrySource = required,
        sync_source: HydratedSource = required,
        hydrate_to: Option<HydrateTo>,
    }

    struct DrySource {
        #[serde(rename = "repoURL")]
        repo_url: String = required,
        path: String = required,
        target_revision: String = required,
        directory: Option<Box<DirectorySource>>,
        helm: Option<Box<HelmSource>>,
        kustomize: Option<Box<KustomizeSource>>,
        plugin: Option<Box<PluginSource>>,
    }

    struct HydratedSource {
        #[serde(rename = "repoURL")]
        repo_url: String,
        path: String = required,
        target_branch: String = required,
    }

    struct HydrateTo {
        target_branch: String = required,
    }
}

/// The schema of a map that may hold anything.
pub(super) fn any_map(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

impl Source {
    /// The source without blocks that say nothing. They choose no type, and Argo CD drops them from what it stores.
    pub fn normalized(&self) -> Self {
        fn stated<T: Default + PartialEq + Clone>(block: &Option<T>) -> Option<T> {
            block.clone().filter(|block| !super::is_default(block))
        }
        Self {
            directory: stated(&self.directory),
            helm: stated(&self.helm),
            kustomize: stated(&self.kustomize),
            ..self.clone()
        }
    }
}

/// Whether two lists of sources mean the same.
pub fn same_sources(a: &[Source], b: &[Source]) -> bool {
    a == b || a.iter().map(Source::normalized).eq(b.iter().map(Source::normalized))
}

/// Tells lists of sources apart as [`same_sources`] does. It is the same in every run, so it may be stored.
pub fn sources_digest(sources: &[Source]) -> String {
    let normalized = Vec::from_iter(sources.iter().map(Source::normalized));
    crate::base::Digest::of_text(&serde_json::json!(normalized).to_string()).to_string()
}

/// Sources with a revision for each, ready to be stored in the singular or the plural fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pinned {
    pub source: Option<Source>,
    pub sources: Vec<Source>,
    pub revision: String,
    pub revisions: Vec<String>,
}

impl Pinned {
    pub fn new(sources: &[Source], revisions: &[String], plural: bool) -> Self {
        if plural {
            return Self { sources: sources.to_vec(), revisions: revisions.to_vec(), ..Self::default() };
        }
        let revision = revisions.first().cloned().unwrap_or_default();
        Self { source: sources.first().cloned(), revision, ..Self::default() }
    }
}
