//! What a step of a sync starts from: the pinned manifests, the live objects, the plan, and the checks that come first.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use super::draft::Draft;
use super::flow::Stop;
use crate::api::{
    Application, Condition, ConditionType, Operation, OperationState, Phase, Pinned, Reason, ResultCode, SyncPhase,
    SyncRequest, SyncResult, Wait,
};
use crate::base::{Time, text};
use crate::cluster::ApiError;
use crate::controller::journal::Writes;
use crate::diff::targets::Targets;
use crate::engine::compare;
use crate::engine::health_cache::Examination;
use crate::engine::manifests::{self, Manifests, Unrendered};
use crate::engine::requeue::{RECHECK, Requeue};
use crate::engine::scope::Scope;
use crate::engine::snapshot::{Caches, Failure, LiveView, Snapshot};
use crate::engine::tasks::{self, NamespaceCheck};
use crate::engine::verdicts::Verdicts;
use crate::manifest::hook;
use crate::project::SyncKind;
use crate::source::Rendered;
use crate::sync::inventory::Inventory;
use crate::sync::method::Method;
use crate::sync::options::{Options, SyncOption};
use crate::sync::plan::{self, Action, Task};
use crate::sync::progress::Progress;
use crate::sync::run_mark::AttemptId;
use crate::sync::{hooks, operation, size, step};

/// What is kept between the steps of one attempt.
pub struct Attempt {
    pub rendered: Rendered,
    view: LiveView,
    namespace: NamespaceCheck,
    /// Until then, operators get time to see the last wave.
    pub settles_at: Option<Instant>,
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
    /// What the step has changed, for the journal.
    pub writes: Writes,
}

impl Step {
    pub fn options(&self) -> Options<'_> {
        Options(&self.request.sync_options)
    }

    /// Whether this is a large app's automated sync of one wave, to objects that exist. It is recorded after its
    /// writes, and with rows only for those: each save of such an app takes the server tenths of a second.
    pub fn is_recorded_briefly(&self, app: &Application) -> bool {
        let is_update =
            |task: &Task| task.action == Action::Apply && task.live.is_some() && task.slot == self.tasks[0].slot;
        self.automated
            && size::is_slow_to_save(app)
            && self.inventory.hooks.is_empty()
            && self.tasks.iter().all(is_update)
    }

    /// Whether a task needs no request. A sync by hand applies all, so that webhooks see it again.
    pub fn can_skip(&self, task: &Task, verdicts: &Verdicts) -> bool {
        let Some(live) = &task.live else { return false };
        self.automated
            && task.action == Action::Apply
            && matches!(Method::of(&self.request, &task.object, live, false), Method::Apply | Method::ApplyOrRecreate)
            && !live.is_deleting()
            && verdicts.is_applied(&task.object, live)
    }

    /// Gives the hooks that this sync leaves out their results.
    fn skip_hooks(&mut self, app: &Application, operation: &Operation) {
        let is_install = self.tasks.iter().any(hooks::is_for_upgrades) && hooks::is_first_install(app, &self.inventory);
        for task in self.tasks.iter().filter(|task| task.is_hook()) {
            let why = if operation::skips_hook(operation, task.phase(), &task.object) {
                "it has already succeeded for this revision"
            } else if is_install && hooks::is_for_upgrades(task) && self.progress.row(task).is_none() {
                "skipped: it is for upgrades, and this is a first install"
            } else {
                continue;
            };
            self.progress.record(task, ResultCode::Synced, why);
            self.progress.update(task, Phase::Succeeded, "");
        }
    }
}

impl Attempt {
    /// Renders what the attempt syncs. Its first step fixes the sources and revisions for all others.
    pub async fn pin(
        known: Option<Self>,
        scope: &Scope,
        draft: &mut Draft,
        manifests: &mut Manifests,
    ) -> Result<Self, Failure> {
        let (app, no_request) = (&draft.app, SyncRequest::default());
        let state = app.status.operation_state.as_ref();
        let request = state.and_then(|it| it.operation.sync.as_ref()).unwrap_or(&no_request);
        let pinned = state.and_then(|it| it.sync_result.as_ref());
        let (sources, plural) = match pinned.filter(|it| !it.all_sources().is_empty()) {
            Some(result) => (result.all_sources(), !result.sources.is_empty()),
            None if request.all_sources().is_empty() => (app.spec.all_sources(), app.spec.has_many_sources()),
            None => (request.all_sources(), !request.sources.is_empty()),
        };
        let objections = scope.objections(sources);
        if !objections.is_empty() {
            return Err(Failure::Error(Condition::new(ConditionType::InvalidSpecError, objections.join("; "))));
        }
        if let (Some(known), Some(_)) = (known, pinned) {
            return Ok(known);
        }
        let revisions = pinned.map_or(request.all_revisions(), SyncResult::all_revisions);
        let rendered = match request.manifests.as_slice() {
            [] => manifests.at(scope, app, sources, revisions).await,
            texts => manifests::inline(texts),
        };
        // An attempt that cannot render is pinned too, so that it counts as the attempt at that revision.
        let resolved = match &rendered {
            Ok(rendered) => &rendered.revisions,
            Err(Unrendered::Failed(error)) => &error.revisions,
            Err(Unrendered::Pending) => return Err(Failure::Unrendered),
        };
        if pinned.is_none() {
            let Pinned { source, sources, revision, revisions } =
                Pinned::new(sources, if resolved.is_empty() { revisions } else { resolved }, plural);
            let managed_namespace_metadata = app.spec.sync_policy.managed_namespace_metadata.clone();
            let result =
                SyncResult { revision, revisions, source, sources, resources: Vec::new(), managed_namespace_metadata };
            draft.state().sync_result = Some(result);
        }
        let (rendered, view) = (rendered?, LiveView::new(&scope.connection, &scope.handle));
        draft.renders.push(rendered.clone());
        Ok(Self { rendered, view, namespace: NamespaceCheck::default(), settles_at: None })
    }

    /// Makes the plan anew, from what is live by now.
    pub async fn step(
        &mut self,
        scope: &Scope,
        app: &Application,
        state: &OperationState,
        caches: &mut Caches,
    ) -> Result<Step, Stop> {
        let request = state.operation.sync.clone().unwrap_or_default();
        let user = scope.user(app).map_err(|why| Stop::Fail(Phase::Error, why))?;
        let snapshot = Box::pin(self.view.snapshot(scope, app, self.rendered.clone(), Some(state), caches)).await?;
        check(scope, app, &snapshot, Options(&request.sync_options))?;
        let Snapshot { targets, hooks, inventory, examination, .. } = snapshot;
        let namespace = self.namespace.task(scope, state, &targets).await?;
        let mut step = Step {
            tasks: plan::tasks(&request, &targets, &inventory, &hooks, namespace),
            progress: Progress::new(state.results(), &scope.namespace),
            automated: state.operation.initiated_by.automated,
            attempt: AttemptId::of(state),
            origin: operation::origin(state),
            request,
            user,
            targets,
            inventory,
            examination,
            writes: Writes::default(),
        };
        if step.options().has(SyncOption::ApplyOutOfSyncOnly) {
            caches.judge(scope, app).judge(&mut step.inventory, |_| false).await.map_err(Failure::from)?;
            let is_synced = |task: &Task| step.inventory.entry(task.key()).is_some_and(|entry| !entry.is_out_of_sync());
            step.tasks
                .retain(|task| task.action != Action::Apply || step.progress.row(task).is_some() || !is_synced(task));
        }
        step.skip_hooks(app, &state.operation);
        for key in tasks::unawaited(scope, &step.tasks, &step.progress, &step.examination).await? {
            step.examination.health.remove(&key);
        }
        if step.is_recorded_briefly(app) {
            let is_needed = |task: &&Task| step.progress.row(task).is_some() || !step.can_skip(task, &caches.verdicts);
            step.tasks = step.tasks.iter().filter(is_needed).cloned().collect();
        }
        let hooks = step.tasks.iter().filter(|task| task.is_hook() && task.phase() != SyncPhase::SyncFail);
        *scope.handle.hooks.lock() =
            hooks.map(|task| (task.phase(), hook::wave(&task.object), task.key().clone())).collect();
        Ok(step)
    }
}

/// What ends an attempt before it is planned.
fn check(scope: &Scope, app: &Application, snapshot: &Snapshot, options: Options) -> Result<(), Stop> {
    if let Some(invalid) = snapshot.targets.conditions.iter().find(|it| it.kind == ConditionType::InvalidSpecError) {
        return Err(Failure::Error(invalid.clone()).into());
    }
    match &snapshot.examination.error {
        Some(error) if snapshot.examination.is_incomplete => return Err(ApiError::Unreachable(error.clone()).into()),
        Some(error) => return Err(Failure::comparison(error).into()),
        None => {}
    }
    if options.has(SyncOption::FailOnSharedResource)
        && let Some(shared) = compare::shared_objects(scope, app, &snapshot.inventory).first()
    {
        return Err(Stop::Fail(Phase::Failed, format!("Shared resource found: {}", shared.message)));
    }
    Ok(())
}

pub fn check_window(scope: &Scope, app: &Application, state: &OperationState) -> Result<(), Stop> {
    let has_begun = !state.results().is_empty() || state.retry_count > 0;
    let kind =
        SyncKind { manual: !state.operation.initiated_by.automated, started_at: has_begun.then_some(state.started_at) };
    let window = scope.project.window(app, &scope.cluster_id, kind, Time::now());
    if window.open {
        return Ok(());
    }
    let problems: Vec<String> = window.problems.iter().map(|problem| format!("; {problem}")).collect();
    Err(Stop::Wait(Reason::WindowClosed { problems: &problems.concat() }.into(), Requeue::at(window.changes_at)))
}

/// The app is woken when the kinds of its API groups change, unless Skiff may not watch CRDs.
pub fn await_crds(tasks: &[&Task]) -> Result<(), Stop> {
    step::waiting(Wait::MissingCrd, tasks)
        .map_or(Ok(()), |message| Err(Stop::Wait(message.to_string(), Requeue::after(3 * RECHECK))))
}

/// Nothing more is written if any task that is yet to run is forbidden, or of a kind that the cluster lacks.
pub async fn validate(scope: &Scope, step: &mut Step) -> Result<(), Stop> {
    let (options, mut errors, mut served) = (Options(&step.request.sync_options), BTreeSet::new(), HashMap::new());
    let mut unserved = Vec::new();
    for task in &step.tasks {
        if step.progress.row(task).is_some() {
            continue;
        }
        let may_come = step.targets.definition(task.key()).is_some()
            || options.has_for(&task.object, SyncOption::SkipDryRunOnMissing);
        let mut verdict = scope.check(task.key()).map_err(|why| why.to_string());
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
                // The CRD may have come since the first look.
                Err(_) if scope.cluster.discovery.find(&task.object.gvk()).await?.is_some() => Ok(()),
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
        return await_crds(&unserved);
    }
    let message = format!("one or more synchronization tasks are not valid: {}", text::list(errors, 10));
    Err(Stop::Fail(Phase::Failed, message))
}
