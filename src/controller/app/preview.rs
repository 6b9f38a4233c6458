//! A pass that is made for a person to look at. It has a memory of its own, and writes nothing.

use super::claims::Children;
use super::compare::Comparison;
use super::draft::Draft;
use super::scope::Scope;
use super::{Memory, Pass, prunes, writer};
use crate::api::{Application, ConditionType, OperationState, SyncRequest, SyncResult};
use crate::base::Time;
use crate::cluster::ApiError;
use crate::controller::Controller;
use crate::controller::registry::Handle;
use crate::diff::{mask, takeover};
use crate::explain::actions;
use crate::explain::preview::{ObjectDiff, PlannedAction, PlannedStep, Preview, SyncIntent};
use crate::manifest::annotation::REFRESH;
use crate::manifest::{Key, Object};
use crate::source::Rendered;
use crate::sync::gate::Loss;
use crate::sync::guard::Hold;
use crate::sync::hooks;
use crate::sync::inventory::{Entry, Inventory, Role};
use crate::sync::method::Method;
use crate::sync::options::{Options, Removal};
use crate::sync::plan::{self, Action, Task};

impl Controller {
    /// What the sync that someone has in mind would do.
    pub async fn preview(&self, app: &Application, wish: &SyncIntent) -> Result<Preview, String> {
        let request = actions::request(app, wish).map_err(|error| error.to_string())?;
        self.masked_preview(app, self.aside(app, async |pass| pass.preview(&request, wish.manual).await).await)
    }

    /// The manifest at this key, in the revision that the app was last compared with. Secret values are masked.
    pub async fn desired(&self, app: &Application, key: &Key) -> Result<Option<serde_json::Value>, String> {
        let revisions = app.status.sync.as_ref().map(|it| it.all_revisions().to_vec()).unwrap_or_default();
        let request = SyncRequest { revisions, ..SyncRequest::default() };
        self.aside(app, async |pass| {
            let (scope, rendered) = pass.render_for(&request).await?;
            let targets = pass.memory.targets.get(&scope, &rendered).await.map_err(|error| error.to_string())?;
            Ok(targets.objects.iter().find(|it| it.key() == key).map(|it| mask::shown(&it.value())))
        })
        .await
    }

    async fn aside<T>(&self, app: &Application, work: impl AsyncFnOnce(&mut Pass) -> T) -> T {
        let _turn = self.previews.acquire().await;
        let mut app = app.clone();
        app.metadata.annotations.as_mut().map(|all| all.remove(REFRESH));
        let handle = Handle::new(app.instance(&self.config.namespace), app);
        if let Some(real) = self.apps.handle(&handle.instance) {
            handle.strays.lock().clone_from(&real.strays.lock());
        }
        let mut memory = Memory::new(self, &self.home, &handle);
        memory.manifests.wait_without_limit();
        let mut pass = Pass { controller: self, handle: &handle, memory: &mut memory, draft: Draft::new(handle.app()) };
        Box::pin(work(&mut pass)).await
    }
}

impl Pass<'_> {
    async fn render_for(&mut self, request: &SyncRequest) -> Result<(Scope, Rendered), String> {
        let scope = self.scope().await.map_err(|error| error.to_string())?.map_err(|why| why.to_string())?;
        let app = &self.draft.app;
        let sources = if request.all_sources().is_empty() { app.spec.all_sources() } else { request.all_sources() };
        let objections = scope.objections(sources);
        if !objections.is_empty() {
            return Err(objections.join("; "));
        }
        let rendered = self.memory.manifests.at(&scope, app, sources, request.all_revisions());
        let rendered = rendered.await.map_err(|error| error.to_string())?;
        Ok((scope, rendered))
    }

    async fn preview(&mut self, request: &SyncRequest, is_manual: bool) -> Result<Preview, String> {
        let (scope, rendered) = self.render_for(request).await?;
        (self.memory.previewed, self.memory.needs_sweep) = (Some(rendered), false);
        let scoped = Ok(scope);
        let comparison = self.compare(&scoped).await.map_err(|error| error.to_string())?;
        let said = |wanted: fn(ConditionType) -> bool| -> Vec<String> {
            let conditions = self.draft.app.status.conditions.iter();
            conditions.filter(|it| wanted(it.kind)).map(|it| it.message.clone()).collect()
        };
        let (Some(mut comparison), Ok(scope)) = (comparison, &scoped) else {
            let is_fatal = |kind| matches!(kind, ConditionType::ComparisonError | ConditionType::InvalidSpecError);
            return Err(said(is_fatal).join("; "));
        };
        let mut warnings = said(|kind| kind.as_str().ends_with("Warning") && kind != ConditionType::PruneGuardWarning);
        warnings.extend(comparison.inventory.entries.iter().filter_map(|entry| scope.check(entry.key()).err()));

        let mut hold = None;
        if comparison.inventory.with_role(Role::Extraneous).next().is_some() {
            self.mark_fresh_claims(scope, &mut comparison.inventory, Children::Planned).await;
            hold = self.hold(scope, &comparison.inventory, true).await.map_err(|error| error.to_string())?;
        }
        let hold = hold.filter(|it| !is_manual && request.prune && !it.is_approved(&self.draft.app));
        let tasks = self.tasks(scope, request, &comparison).await?;
        let may_go = |task: &Task| is_manual && self.may_yet_be_pruned(task, request, &comparison.inventory);
        let step = |task| step(task, request, &comparison, hold.as_ref(), may_go(task));
        let mut steps: Vec<_> = tasks.iter().map(step).collect();
        let deletions = self.deletions(scope, request, &comparison.inventory, (&tasks, &mut steps), is_manual).await;
        let deletions = deletions.map_err(|error| error.to_string())?;
        let diffs = self.diffs(scope, request, &comparison.inventory).await;
        let (hold, held) = hold.map_or((None, Vec::new()), |it| (Some(it.reason), it.losses));
        Ok(Preview { revisions: comparison.rendered.revisions, diffs, steps, deletions, hold, held, warnings })
    }

    /// All that the prunes and recreates would take. A recreate that the gate would refuse becomes an update.
    async fn deletions(
        &self,
        scope: &Scope,
        request: &SyncRequest,
        inventory: &Inventory,
        (tasks, steps): (&[Task], &mut [PlannedStep]),
        is_manual: bool,
    ) -> Result<Vec<Loss>, ApiError> {
        let (mut losses, mut prunes) = (Vec::new(), Vec::new());
        for (task, step) in tasks.iter().zip(steps) {
            match (step.action, &task.live) {
                (PlannedAction::Prune, _) => prunes.push(task.object.clone()),
                (PlannedAction::Recreate, Some(live)) => {
                    let verdict = self.judge(scope).recreation(&task.object, live, is_manual).await?;
                    if !verdict.permit.covers(live) {
                        let note = format!("if it can be changed in place. {}", writer::objection(&verdict.spared));
                        let is_modified = inventory.entry(task.key()).is_some_and(|it| it.modified);
                        (step.action, step.note) = if is_modified {
                            (PlannedAction::Update, Some(note))
                        } else {
                            (PlannedAction::Unchanged, None)
                        };
                    }
                    losses.extend(verdict.going);
                }
                _ => {}
            }
        }
        if !prunes.is_empty() {
            let (expected, propagation) =
                (self.children(scope, inventory, Children::Planned), Options(&request.sync_options).propagation());
            let facts =
                Box::pin(self.controller.facts(scope.inquiry(&self.draft.app, &expected), &prunes, propagation))
                    .await?;
            losses.extend(facts.losses(&prunes, propagation));
        }
        Loss::sort(&mut losses);
        Ok(losses)
    }

    /// What spares an object here may not spare it in the sync: the controller may render an app that this machine
    /// cannot, and an APIService may come back. Only an option, or another app's status, is relied on.
    fn may_yet_be_pruned(&self, task: &Task, request: &SyncRequest, inventory: &Inventory) -> bool {
        let claimant = inventory.entry(task.key()).and_then(|it| self.controller.apps.handle(it.claimed_by.as_ref()?));
        let is_listed = claimant.is_some_and(|handle| {
            handle.app().status.resources.iter().any(|row| !row.requires_pruning && row.key() == *task.key())
        });
        request.prune && Options(&request.sync_options).prune(&task.object) != Removal::Forbidden && !is_listed
    }

    async fn tasks(
        &mut self,
        scope: &Scope,
        request: &SyncRequest,
        comparison: &Comparison,
    ) -> Result<Vec<Task>, String> {
        let Comparison { rendered, targets, inventory, .. } = comparison;
        let mut state = OperationState { started_at: Time::now(), ..OperationState::default() };
        state.operation.sync = Some(request.clone());
        state.sync_result = Some(SyncResult {
            revision: rendered.revisions.first().cloned().unwrap_or_default(),
            managed_namespace_metadata: self.draft.app.spec.sync_policy.managed_namespace_metadata.clone(),
            ..SyncResult::default()
        });
        let hooks = hooks::runs(targets, &state);
        *self.state() = state;
        self.attempt(rendered.clone());
        let progress = crate::sync::progress::Progress::new(&[], &scope.namespace);
        let namespace =
            self.namespace_task(scope, request, targets, &progress).await.map_err(|error| error.to_string())?;
        let mut tasks = plan::tasks(request, targets, inventory, &hooks, namespace);
        if hooks::is_first_install(&self.draft.app, inventory) {
            tasks.retain(|task| !hooks::is_for_upgrades(task));
        }
        Ok(tasks)
    }

    async fn diffs(&self, scope: &Scope, request: &SyncRequest, inventory: &Inventory) -> Vec<ObjectDiff> {
        let selects = request.selector();
        let differs = |entry: &&Entry| {
            let is_tolerated =
                entry.role == Role::Extraneous && crate::sync::options::ignores_extraneous(&entry.object);
            let would_go = request.prune && entry.is_prunable(Options(&request.sync_options));
            entry.is_out_of_sync() && selects(entry.key()) && (!is_tolerated || would_go)
        };
        let entries: Vec<&Entry> = inventory.entries.iter().filter(differs).collect();
        let diff = async |at: usize| match (entries[at], &entries[at].live) {
            (entry, None) => ObjectDiff::create(entry.key(), &entry.object.value()),
            (entry, Some(live)) if entry.role == Role::Extraneous => ObjectDiff::prune(entry.key(), &live.value()),
            (entry, Some(live)) => self.update(scope, &entry.object, live).await,
        };
        scope.connection.each(entries.len(), |at| Box::pin(diff(at))).await
    }

    async fn update(&self, scope: &Scope, target: &Object, live: &Object) -> ObjectDiff {
        let sides = async { self.judge(scope).sides(&*scope.kind(live).await?, target, live, live.value()).await };
        match sides.await {
            Ok(it) => ObjectDiff::update(target.key(), &live.value(), &it.actual, &it.predicted, &it.differences),
            Err(error) => ObjectDiff::refused(target.key(), error.to_string()),
        }
    }
}

/// With `may_go`, an object that is spared for now is shown as a prune, so that a person agrees to it.
fn step(task: &Task, request: &SyncRequest, comparison: &Comparison, hold: Option<&Hold>, may_go: bool) -> PlannedStep {
    let (inventory, key) = (&comparison.inventory, task.key());
    let doubt = || comparison.rendered.is_doubtful.then(|| prunes::DOUBTFUL.to_owned());
    let (action, note) = match task.action {
        Action::Hook => (PlannedAction::Hook, None),
        Action::CreateNamespace => (PlannedAction::Create, Some("if it is missing".into())),
        Action::Apply => write(task, request, inventory),
        Action::Prune => match prunes::reason_to_spare(request, inventory, task).or_else(doubt) {
            Some(why) if may_go => (PlannedAction::Prune, Some(format!("unless it is still {why}"))),
            Some(why) => (PlannedAction::Keep, Some(why)),
            None if hold.is_some() => (PlannedAction::Hold, None),
            None => {
                let asks = Options(&request.sync_options).prune(&task.object) == Removal::OnApproval;
                (PlannedAction::Prune, asks.then(|| "after an approval".into()))
            }
        },
    };
    let wave = i64::try_from(task.slot.1).unwrap_or(i64::MAX);
    PlannedStep { phase: task.phase(), wave, object: key.into(), action, note }
}

fn write(task: &Task, request: &SyncRequest, inventory: &Inventory) -> (PlannedAction, Option<String>) {
    let Some(live) = &task.live else { return (PlannedAction::Create, None) };
    let (key, target) = (task.key(), &task.object);
    let is_modified = inventory.entry(key).is_some_and(|it| it.modified);
    let changes_role = is_modified && takeover::changes_role(&live.value(), &target.value());
    match Method::of(request, target, live, changes_role) {
        Method::Recreate => (PlannedAction::Recreate, None),
        Method::ApplyOrRecreate if is_modified => {
            (PlannedAction::Recreate, Some("if it cannot be changed in place".into()))
        }
        _ if is_modified => (PlannedAction::Update, None),
        _ => (PlannedAction::Unchanged, None),
    }
}
