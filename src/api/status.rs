//! What the controller reports about an Application.

use super::{
    ConditionType, Destination, HealthStatus, IgnoreDifferences, Initiator, OperationState, Source, SourceHydrator,
    SourceType, SyncStatus,
};
use crate::base::Time;
use crate::manifest::Key;

record! {
    /// Written by the controller.
    struct ApplicationStatus {
        sync: Option<SyncReport>,
        health: HealthReport,
        /// What is wrong, or needs attention.
        conditions: Vec<Condition>,
        /// Every object of the app, declared or left over.
        resources: Vec<ResourceStatus>,
        operation_state: Option<OperationState>,
        /// Successful full syncs, oldest first.
        history: Vec<Deployment>,
        summary: Summary,
        /// When the status last changed, or a refresh or operation last ended.
        reconciled_at: Option<Time>,
        source_type: Option<SourceType>,
        source_types: Vec<SourceType>,
        controller_namespace: String,
        /// Absent while resources carry their health.
        resource_health_source: String,
        /// Not used.
        observed_at: Option<Time>,
        source_hydrator: HydratorStatus,
    }

    /// The outcome of the last comparison.
    struct SyncReport {
        /// Synced, OutOfSync or Unknown.
        status: SyncStatus = required,
        revision: String,
        revisions: Vec<String>,
        compared_to: Option<ComparedTo>,
    }

    /// The parts of the spec that the comparison used.
    struct ComparedTo {
        destination: Destination = required,
        source: Option<Source>,
        sources: Vec<Source>,
        ignore_differences: Vec<IgnoreDifferences>,
    }

    struct HealthReport {
        /// Healthy, Suspended, Progressing, Missing, Degraded or Unknown.
        status: Option<HealthStatus>,
        message: String,
        last_transition_time: Option<Time>,
    }

    struct Condition {
        /// Ends in Error or Warning.
        #[serde(rename = "type")]
        kind: ConditionType = required,
        message: String = required,
        last_transition_time: Option<Time>,
    }

    struct ResourceStatus {
        group: String,
        version: String,
        kind: String,
        namespace: String,
        name: String,
        /// Absent for hooks.
        status: Option<SyncStatus>,
        health: Option<HealthReport>,
        hook: bool,
        sync_wave: i64,
        /// The source no longer declares it.
        requires_pruning: bool,
        /// It is deleted only after an approval.
        requires_deletion_confirmation: bool,
        /// JSON pointers to the fields that differ from one render to the next, and keep their live values.
        generated_fields: Vec<String>,
    }

    struct Deployment {
        id: i64 = required,
        deployed_at: Time = required,
        deploy_started_at: Option<Time>,
        initiated_by: Initiator,
        revision: String,
        revisions: Vec<String>,
        source: Option<Source>,
        sources: Vec<Source>,
    }

    struct Summary {
        /// The images that the app's workloads run.
        images: Vec<String>,
        /// Addresses from Ingresses and link annotations.
        #[serde(rename = "externalURLs")]
        external_urls: Vec<String>,
        /// The app declares other Applications.
        is_app_of_apps: bool,
    }

    /// Left by Argo CD's hydrator.
    struct HydratorStatus {
        last_compared_dry_revision: String,
        current_operation: Option<Box<Hydration>>,
        last_successful_operation: Option<Box<SuccessfulHydration>>,
    }

    struct Hydration {
        phase: String = required,
        message: String = required,
        started_at: Option<Time>,
        finished_at: Option<Time>,
        #[serde(rename = "drySHA")]
        dry_sha: String,
        #[serde(rename = "hydratedSHA")]
        hydrated_sha: String,
        source_hydrator: Option<SourceHydrator>,
    }

    struct SuccessfulHydration {
        #[serde(rename = "drySHA")]
        dry_sha: String,
        #[serde(rename = "hydratedSHA")]
        hydrated_sha: String,
        source_hydrator: Option<SourceHydrator>,
    }
}

impl ApplicationStatus {
    pub fn sync_status(&self) -> Option<SyncStatus> {
        self.sync.as_ref().map(|sync| sync.status)
    }

    pub fn condition(&self, kind: ConditionType) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }
}

impl Condition {
    pub fn new(kind: ConditionType, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), last_transition_time: None }
    }
}

impl ResourceStatus {
    pub fn key(&self) -> Key {
        Key::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}
