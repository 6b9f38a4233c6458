//! The ApplicationSet resource.

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::CustomResource;
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::Value;

use super::source::any_map;
use super::{HealthReport, ResourceStatus};
use crate::base::Time;

record! {
    /// Which Applications to generate, and how to keep them.
    #[derive(CustomResource)]
    #[kube(group = "argoproj.io", version = "v1alpha1", kind = "ApplicationSet", status = "SetStatus", namespaced)]
    #[kube(shortname = "appset", shortname = "appsets", doc = "Applications that are generated from a template.")]
    struct ApplicationSetSpec {
        /// Where the parameters come from: list, git, clusters, matrix or merge.
        #[schemars(schema_with = "any_maps")]
        generators: Vec<Value> = required,
        /// An Application's metadata and spec, rendered once for each set of parameters.
        #[schemars(schema_with = "any_map")]
        template: Value = required,
        /// YAML that is rendered as one text, and merged into each Application.
        template_patch: String,
        /// Use Go templates in place of plain substitution.
        go_template: bool,
        /// Options such as `missingkey=error`.
        go_template_options: Vec<String>,
        sync_policy: SetSyncPolicy,
        preserved_fields: PreservedFields,
        /// Fields of the Applications whose live value may differ from the template's.
        ignore_application_differences: Vec<IgnoreApplicationDifferences>,
        strategy: SetStrategy,
        /// Not used: selectors always apply.
        apply_nested_selectors: bool,
    }

    /// What may happen to the Applications.
    struct SetSyncPolicy {
        /// sync (the default), create-only, create-update or create-delete.
        applications_sync: String,
        /// Leave an Application's objects in place when it is deleted.
        preserve_resources_on_deletion: bool,
    }

    /// Keys whose live value wins over the template.
    struct PreservedFields {
        annotations: Vec<String>,
        labels: Vec<String>,
    }

    /// Fields that an update leaves alone.
    struct IgnoreApplicationDifferences {
        /// An Application. Empty means all.
        name: String,
        json_pointers: Vec<String>,
        jq_path_expressions: Vec<String>,
    }

    /// Stored, but not acted on.
    struct SetStrategy {
        #[serde(rename = "type")]
        kind: String,
        deletion_order: String,
        rolling_sync: RollingSync,
    }

    /// The order of a progressive sync.
    struct RollingSync {
        steps: Vec<RolloutStep>,
    }

    /// Applications that are synced together.
    struct RolloutStep {
        match_expressions: Vec<RolloutExpression>,
        max_update: Option<IntOrString>,
    }

    /// A test of an Application's label.
    struct RolloutExpression {
        key: String,
        operator: String,
        values: Vec<String>,
    }

    /// Written by the controller.
    struct SetStatus {
        conditions: Vec<SetCondition>,
        health: HealthReport,
        /// The Applications that the set owns, by name.
        resources: Vec<ResourceStatus>,
        resources_count: i64,
        /// Not used.
        application_status: Vec<RolloutStatus>,
    }

    /// One aspect of how the set is doing.
    struct SetCondition {
        #[serde(rename = "type")]
        kind: String = required,
        /// True or False.
        status: String = required,
        reason: String = required,
        message: String = required,
        last_transition_time: Option<Time>,
    }

    /// Where an Application stands in a progressive sync.
    struct RolloutStatus {
        application: String,
        status: String,
        step: String,
        message: String,
        target_revisions: Vec<String>,
        last_transition_time: Option<Time>,
    }
}

fn any_maps(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "array", "items": any_map(generator)})
}
