//! A requested sync, and how far it has come.

use std::collections::HashSet;

use super::{NamedValue, NamespaceMetadata, Phase, ResultCode, Source, SyncPhase};
use crate::base::Time;
use crate::manifest::Key;

record! {
    /// A request for a sync. The controller removes it when the sync ends.
    struct Operation {
        sync: Option<SyncRequest>,
        initiated_by: Initiator,
        retry: Retry,
        /// Notes about the request.
        info: Vec<NamedValue>,
    }

    /// Who asked.
    struct Initiator {
        username: String,
        /// The sync policy did.
        automated: bool,
    }

    /// How a failed sync is tried again.
    struct Retry {
        /// How often. Negative means without end.
        limit: i64,
        backoff: Option<Backoff>,
        /// Look for a newer revision before each retry.
        refresh: bool,
    }

    /// Retry k waits duration × factor^(k-1), at most maxDuration.
    struct Backoff {
        /// Seconds, or a duration such as `1m30s`. The default is 5s.
        duration: String,
        /// The default is 2.
        factor: Option<i64>,
        /// The default is 3m.
        max_duration: String,
    }

    /// What to sync.
    struct SyncRequest {
        /// Defaults to the source's targetRevision.
        revision: String,
        revisions: Vec<String>,
        /// Defaults to the spec's.
        source: Option<Source>,
        sources: Vec<Source>,
        /// Delete objects that left the source.
        prune: bool,
        /// Report what would happen and write nothing.
        dry_run: bool,
        sync_strategy: Option<SyncStrategy>,
        /// Sync only these objects, with no hooks.
        resources: Vec<SelectedResource>,
        /// Manifests to use in place of the source's.
        manifests: Vec<String>,
        /// The spec's options count only if they are copied here.
        sync_options: Vec<String>,
        /// How many self-heals in a row this one makes.
        auto_heal_attempts_count: i64,
    }

    /// With apply, no hooks run. The default is hook.
    struct SyncStrategy {
        apply: Option<Force>,
        hook: Option<Force>,
    }

    struct Force {
        /// Delete and recreate an object that cannot be changed in place.
        force: bool,
    }

    struct SelectedResource {
        group: String,
        kind: String = required,
        /// Empty means any.
        namespace: String,
        name: String = required,
    }

    /// The running or last operation. Set phase to Terminating to stop it.
    struct OperationState {
        operation: Operation = required,
        phase: Phase = required,
        message: String,
        started_at: Time = required,
        /// While the phase is Running, this is when the last attempt failed.
        finished_at: Option<Time>,
        retry_count: i64,
        sync_result: Option<SyncResult>,
    }

    /// What was synced, and what became of each object.
    struct SyncResult {
        revision: String = required,
        revisions: Vec<String>,
        source: Option<Source>,
        sources: Vec<Source>,
        resources: Vec<ResourceResult>,
        managed_namespace_metadata: Option<NamespaceMetadata>,
    }

    struct ResourceResult {
        group: String = required,
        version: String = required,
        kind: String = required,
        namespace: String = required,
        name: String = required,
        /// Synced, SyncFailed, Pruned or PruneSkipped.
        status: Option<ResultCode>,
        message: String,
        /// Set for hooks only.
        hook_type: Option<SyncPhase>,
        /// Whether the object is still awaited, and how that ended.
        hook_phase: Option<Phase>,
        sync_phase: Option<SyncPhase>,
        images: Vec<String>,
    }
}

impl SyncRequest {
    pub fn is_selective(&self) -> bool {
        !self.resources.is_empty()
    }

    pub fn runs_hooks(&self) -> bool {
        !self.is_selective() && self.sync_strategy.as_ref().is_none_or(|strategy| strategy.apply.is_none())
    }

    pub fn forces(&self) -> bool {
        self.sync_strategy.iter().flat_map(|strategy| [&strategy.apply, &strategy.hook]).flatten().any(|it| it.force)
    }

    pub fn selector(&self) -> impl Fn(&Key) -> bool + use<> {
        let chosen: HashSet<Key> =
            self.resources.iter().map(|it| Key::new(&it.group, &it.kind, &it.namespace, &it.name)).collect();
        let anywhere: HashSet<Key> = chosen.iter().map(|key| key.with_namespace("")).collect();
        move |key| match key.namespace() {
            _ if chosen.is_empty() => true,
            "" => anywhere.contains(key),
            _ => chosen.contains(key) || chosen.contains(&key.with_namespace("")),
        }
    }
}

impl Operation {
    pub fn is_dry_run(&self) -> bool {
        self.sync.as_ref().is_some_and(|sync| sync.dry_run)
    }
}

impl OperationState {
    pub fn results(&self) -> &[ResourceResult] {
        self.sync_result.as_ref().map(|result| result.resources.as_slice()).unwrap_or_default()
    }

    pub fn waits_for_retry(&self) -> bool {
        self.phase == Phase::Running && self.finished_at.is_some()
    }
}

impl ResourceResult {
    /// A cluster-scoped object is listed under the destination's namespace here.
    pub fn key(&self) -> Key {
        Key::new(&self.group, &self.kind, &self.namespace, &self.name)
    }
}
