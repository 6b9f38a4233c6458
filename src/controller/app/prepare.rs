//! What a step starts from: the pinned manifests, the live objects, the plan, and the checks that come first.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use super::compare::Failure;
use super::drive::Stop;
use super::manifests::Unrendered;
use super::scope::Scope;
use super::vitals::Examination;
use super::writer::Writer;
use super::{Pass, RECHECK, generated, manifests, view};
use crate::api::{
    Condition, ConditionType, HealthStatus, OperationState, Phase, Pinned, ResultCode, SyncPhase, SyncRequest,
    SyncResult,
};
use crate::api::{Reason, Wait};
use crate::base::{Time, text};
use crate::cluster::{ApiError, Interest, Kind};
use crate::diff::targets::Targets;
use crate::manifest::{Key, Object, hook};
use crate::project::SyncKind;
use crate::source::Rendered;
use crate::sync::inventory::Inventory;
use crate::sync::options::{Options, SyncOption};
use crate::sync::plan::{self, Action, Task};
use crate::sync::progress::Progress;
use crate::sync::run_mark::AttemptId;
use crate::sync::{hooks, operation, prerequisites, size, step};

/// What is kept between the steps of one attempt.
pub struct Attempt {
    pub rendered: Rendered,
    pub interest: Interest,
    /// `None` until it has been looked up.
    lacks_namespace: Option<bool>,
    pub settles_at: Option<Instant>,
    /// The live objects as last seen, if the app has generated values. One that this attempt recreates keeps them.
    seen: BTreeMap<Key, Object>,
}

/// The state of the world at one step.
pub struct Step {
    pub request: SyncRequest,
    pub automated: bool,
    pub attempt: AttemptId,
    /// Names the operation, in all its attempts.
    pub origin: String,
    pub user: Option<String>,
    pub targets: Arc<Targets>,
    pub inventory: Inventory,
    pub tasks: Vec<Task>,
    pub progress: Progress,
    pub examination: Examination,
}

impl Step {
    /// Whether the whole sync is one wave of changes to objects that exist.
    pub fn only_updates(&self) -> bool {
        let is_update = |task: &Task| task.action == Action::Apply && task.live.is_some();
        self.inventory.hooks.is_empty() && self.tasks.iter().all(|it| is_update(it) && it.slot == self.tasks[0].slot)
    }
}

/// The applied objects that cannot become healthy until a later wave has run.
async fn unawaited(
    scope: &Scope,
    tasks: &[Task],
    progress: &Progress,
    examination: &Examination,
) -> Result<Vec<Key>, ApiError> {
    let last_slot = tasks.iter().map(|task| task.slot).max();
    let is_unwell =
        |task: &Task| examination.health.get(task.key()).is_some_and(|it| it.status != HealthStatus::Healthy);
    let holds_up = |it: &&Task| {
        it.action == Action::Apply && Some(it.slot) != last_slot && progress.is_running(it) && is_unwell(it)
    };
    let running: Vec<&Task> = tasks.iter().filter(holds_up).collect();
    if running.is_empty() {
        return Ok(Vec::new());
    }
    let mut keys: Vec<Key> = prerequisites::awaiting_later_waves(&running, tasks).into_iter().cloned().collect();
    let classes = Kind::known("storage.k8s.io", "v1", "StorageClass", "storageclasses", false);
    for task in running {
        let Some(class) = task.live.as_ref().and_then(prerequisites::class_of_unbound_claim) else { continue };
        match scope.cluster.objects().get(&classes, &class).await {
            Ok(Some(class)) if class.value()["volumeBindingMode"] == "WaitForFirstConsumer" => {
                keys.push(task.key().clone())
            }
            Err(error) if error.is_interruption() => return Err(error),
            _ => {}
        }
    }
    Ok(keys)
}

impl Pass<'_> {
    /// The app is woken when the kinds of its API groups change, unless Skiff may not watch CRDs.
    pub(super) fn await_crds(&mut self, tasks: &[&Task]) -> Result<(), Stop> {
        let Some(message) = step::waiting(Wait::MissingCrd, tasks) else { return Ok(()) };
        self.memory.wake_in(3 * RECHECK);
        Err(Stop::Wait(message))
    }

    pub(super) async fn prepare(&mut self, scope: &Scope) -> Result<Step, Stop> {
        let state = self.state().clone();
        let Some(request) = state.operation.sync.clone() else {
            return Err(Stop::End(Phase::Error, "Invalid operation request: no operation specified".into()));
        };
        let automated = state.operation.initiated_by.automated;
        self.check_window(scope, &state)?;
        let rendered = self.pin(scope, &request).await?;
        let user = scope.user(&self.draft.app).map_err(|why| Stop::End(Phase::Error, why))?;
        self.check_expressions().await?;
        let mut targets = self.memory.targets.get(scope, &rendered).await.map_err(Failure::from)?;
        if let Some(invalid) = targets.conditions.iter().find(|it| it.kind == ConditionType::InvalidSpecError) {
            return Err(Failure::Error(invalid.clone()).into());
        }
        let mut hooks = hooks::runs(&targets, self.state());
        let mut progress = Progress::new(state.results(), &scope.namespace);
        let objects = |targets: &Targets, hooks: &[(SyncPhase, Object)]| -> Vec<Object> {
            targets.objects.iter().chain(hooks.iter().map(|(_, hook)| hook)).cloned().collect()
        };
        let kinds = self.known_kinds();
        let interest = &mut self.attempt(rendered.clone()).interest;
        let mut inventory =
            view::inventory(interest, scope, &objects(&targets, &hooks), kinds).await.map_err(Failure::from)?;
        if generated::are_kept(&self.draft.app, &targets) {
            let seen = &mut self.attempt(rendered.clone()).seen;
            seen.extend(inventory.live.clone());
            let seen = seen.clone();
            targets = self.keep_generated(scope, &rendered, &targets, &seen).await.map_err(Failure::from)?;
            hooks = hooks::runs(&targets, self.state());
            inventory = view::pair(scope, &objects(&targets, &hooks), inventory.live);
        }
        if let Some(excess) = size::excess(&self.draft.app, &inventory) {
            return Err(Failure::Error(Condition::new(ConditionType::ComparisonError, excess)).into());
        }
        self.memory.basis.targets = targets.clone();
        let mut examination =
            self.memory.vitals.examine(&mut inventory, &scope.settings, &self.controller.scripts).await;
        match &examination.error {
            Some(error) if examination.is_incomplete => return Err(ApiError::Unreachable(error.clone()).into()),
            Some(error) => return Err(Failure::Error(Condition::new(ConditionType::ComparisonError, error)).into()),
            None => {}
        }

        let (app, options) = (&self.draft.app, Options(&request.sync_options));
        let shared = || {
            inventory.shared(&scope.instance, &format!("{}/{}", app.namespace(), app.name()), &scope.settings.tracking)
        };
        if let Some(shared) =
            options.has(SyncOption::FailOnSharedResource).then(shared).and_then(|all| all.into_iter().next())
        {
            return Err(Stop::End(Phase::Failed, format!("Shared resource found: {}", shared.message)));
        }
        let namespace = self.namespace_task(scope, &request, &targets, &progress).await?;
        let mut tasks = plan::tasks(&request, &targets, &inventory, &hooks, namespace);
        if options.has(SyncOption::ApplyOutOfSyncOnly) {
            self.judge(scope).judge(&mut inventory, |_| false).await.map_err(Failure::from)?;
            let is_synced = |task: &Task| inventory.entry(task.key()).is_some_and(|entry| !entry.is_out_of_sync());
            tasks.retain(|task| task.action != Action::Apply || progress.row(task).is_some() || !is_synced(task));
        }
        for task in
            tasks.iter().filter(|it| it.is_hook() && operation::skips_hook(&state.operation, it.phase(), &it.object))
        {
            progress.record(task, ResultCode::Synced, "it has already succeeded for this revision");
            progress.update(task, Phase::Succeeded, "");
        }
        if tasks.iter().any(hooks::is_for_upgrades) && hooks::is_first_install(&self.draft.app, &inventory) {
            for task in tasks.iter().filter(|it| hooks::is_for_upgrades(it)) {
                if progress.row(task).is_none() {
                    progress.record(
                        task,
                        ResultCode::Synced,
                        "skipped: it is for upgrades, and this is a first install",
                    );
                    progress.update(task, Phase::Succeeded, "");
                }
            }
        }
        for key in unawaited(scope, &tasks, &progress, &examination).await? {
            examination.health.remove(&key);
        }
        let (attempt, origin) = (AttemptId::of(&state), operation::origin(&state));
        let mut step =
            Step { request, automated, attempt, origin, user, targets, inventory, tasks, progress, examination };
        if step.automated && size::is_slow_to_save(&self.draft.app) && step.only_updates() {
            // Rows for what is skipped would double the size of the Application, and the time of each write to it.
            let (judge, tasks) = (self.judge(scope), std::mem::take(&mut step.tasks));
            let writer = Writer { judge, step: &step };
            step.tasks =
                tasks.into_iter().filter(|it| step.progress.row(it).is_some() || !writer.can_skip(it)).collect();
        }
        Ok(step)
    }

    pub(super) fn attempt(&mut self, rendered: Rendered) -> &mut Attempt {
        let interest = || super::interest(&self.memory.connection, self.handle);
        self.memory.attempt.get_or_insert_with(|| Attempt {
            rendered,
            interest: interest(),
            lacks_namespace: None,
            settles_at: None,
            seen: BTreeMap::new(),
        })
    }

    fn check_window(&mut self, scope: &Scope, state: &OperationState) -> Result<(), Stop> {
        let has_begun = !state.results().is_empty() || state.retry_count > 0;
        let kind = SyncKind {
            manual: !state.operation.initiated_by.automated,
            started_at: has_begun.then_some(state.started_at),
        };
        let window = scope.project.window(&self.draft.app, &scope.cluster_id, kind, Time::now());
        if window.open {
            return Ok(());
        }
        self.memory.wake_at(window.changes_at);
        let problems: Vec<String> = window.problems.iter().map(|problem| format!("; {problem}")).collect();
        Err(Stop::Wait(Reason::WindowClosed { problems: &problems.concat() }.into()))
    }

    /// Renders what the attempt syncs. Its first step fixes the sources and revisions for all others.
    async fn pin(&mut self, scope: &Scope, request: &SyncRequest) -> Result<Rendered, Failure> {
        let app = &self.draft.app;
        let pinned = app.status.operation_state.as_ref().and_then(|state| state.sync_result.as_ref());
        let (sources, plural) = match pinned.filter(|it| !it.all_sources().is_empty()) {
            Some(result) => (result.all_sources(), !result.sources.is_empty()),
            None if request.all_sources().is_empty() => (app.spec.all_sources(), app.spec.has_many_sources()),
            None => (request.all_sources(), !request.sources.is_empty()),
        };
        let objections = scope.objections(sources);
        if !objections.is_empty() {
            return Err(Failure::Error(Condition::new(ConditionType::InvalidSpecError, objections.join("; "))));
        }
        if let Some(attempt) = self.memory.attempt.as_ref().filter(|_| pinned.is_some()) {
            return Ok(attempt.rendered.clone());
        }
        let revisions = pinned.map_or(request.all_revisions(), SyncResult::all_revisions);
        let rendered = match request.manifests.as_slice() {
            [] => self.memory.manifests.at(scope, app, sources, revisions).await,
            texts => manifests::inline(texts),
        };
        // An attempt that cannot render is pinned too, so that it counts as the attempt at that revision.
        let resolved = match &rendered {
            Ok(rendered) => &rendered.revisions,
            Err(Unrendered::Failed(error)) => &error.revisions,
            Err(Unrendered::Pending) => return Err(Failure::Unrendered),
        };
        let Pinned { source, sources, revision, revisions } =
            Pinned::new(sources, if resolved.is_empty() { revisions } else { resolved }, plural);
        if pinned.is_none() {
            let managed_namespace_metadata = app.spec.sync_policy.managed_namespace_metadata.clone();
            let result =
                SyncResult { revision, revisions, source, sources, resources: Vec::new(), managed_namespace_metadata };
            (self.state().sync_result, self.memory.attempt) = (Some(result), None);
        }
        Ok(rendered?)
    }

    pub(super) async fn namespace_task(
        &mut self,
        scope: &Scope,
        request: &SyncRequest,
        targets: &Targets,
        progress: &Progress,
    ) -> Result<Option<Task>, ApiError> {
        let key = Key::new("", "Namespace", "", &scope.namespace);
        let is_declared = targets.objects.iter().any(|it| *it.key() == key && !hook::is_skipped(it));
        if !Options(&request.sync_options).has(SyncOption::CreateNamespace) || scope.namespace.is_empty() || is_declared
        {
            return Ok(None);
        }
        let managed = self.state().sync_result.as_ref().and_then(|it| it.managed_namespace_metadata.clone());
        let (Some(object), Some(attempt)) =
            (plan::namespace(&scope.namespace, managed.as_ref()), &mut self.memory.attempt)
        else {
            return Ok(None);
        };
        let task = Task { action: Action::CreateNamespace, slot: (SyncPhase::PreSync, 0), object, live: None };
        if managed.is_some() || progress.row(&task).is_some() {
            return Ok(Some(task));
        }
        if attempt.lacks_namespace.is_none() {
            let kind = scope.kind(&task.object).await?;
            attempt.lacks_namespace = Some(scope.cluster.objects().get(&kind, &key).await?.is_none());
        }
        Ok(Some(task).filter(|_| attempt.lacks_namespace == Some(true)))
    }

    /// Nothing more is written if any task that is yet to run is forbidden, or of a kind that the cluster lacks.
    pub(super) async fn validate(&mut self, scope: &Scope, step: &mut Step) -> Result<(), Stop> {
        let (options, mut errors, mut served) = (Options(&step.request.sync_options), BTreeSet::new(), HashMap::new());
        let mut unserved = Vec::new();
        for task in &step.tasks {
            if step.progress.row(task).is_some() {
                continue;
            }
            let may_come = step.targets.definition(task.key()).is_some()
                || options.has_for(&task.object, SyncOption::SkipDryRunOnMissing);
            let mut verdict = scope.check(task.key());
            if verdict.is_ok() && !may_come {
                let kind = match served.entry(task.object.gvk()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(unknown) => unknown.insert(scope.kind(&task.object).await),
                };
                verdict = match kind {
                    Err(error) if error.is_interruption() => return Err(error.clone().into()),
                    Err(_) if step.automated && scope.lacks_crd(&task.object).await? => {
                        unserved.push(task);
                        Ok(())
                    }
                    Err(error) => Err(error.to_string()),
                    Ok(_) => Ok(()),
                };
            }
            if let Err(error) = verdict {
                step.progress.record(task, ResultCode::SyncFailed, &error);
                errors.insert(error);
            }
        }
        if errors.is_empty() {
            return self.await_crds(&unserved);
        }
        Err(Stop::End(
            Phase::Failed,
            format!("one or more synchronization tasks are not valid: {}", text::list(errors, 10)),
        ))
    }
}
