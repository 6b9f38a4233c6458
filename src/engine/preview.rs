//! What a sync would do, for a person to look at. It runs the controller's pipeline, with caches of its own.

mod error;
mod obstacles;

use std::sync::Arc;

pub use self::error::PreviewError;
use super::claims::{self, Children, Claims};
use super::compare::{self, Comparison};
use super::connections::ClusterSubscription;
use super::registry::Handle;
use super::report::FOUND_ANEW;
use super::scope::{Scope, Unscoped};
use super::snapshot::{Caches, LiveView};
use super::tasks::NamespaceCheck;
use super::verdicts::{self, Judge};
use super::{Engine, consequences, differences, manifests, prunes};
use crate::api::{Application, ApplicationStatus, ConditionType, OperationState, Source, SyncRequest, SyncResult};
use crate::base::Time;
use crate::cluster::ApiError;
use crate::diff::takeover;
use crate::explain::preview::{Effects, Move, ObjectDiff, PlannedAction, PlannedStep, Preview};
use crate::source::Rendered;
use crate::sync::gate::Loss;
use crate::sync::guard::Hold;
use crate::sync::inventory::{Entry, Inventory, Role};
use crate::sync::method::Method;
use crate::sync::options::{Options, Removal};
use crate::sync::plan::{self, Action, Task};
use crate::sync::{hooks, status};

/// An app's manifests at some revision, with a handle that no controller follows.
pub struct Detached {
    pub scope: Scope,
    pub rendered: Rendered,
    pub caches: Caches,
    _subscription: ClusterSubscription,
}

impl Detached {
    pub async fn render(engine: &Arc<Engine>, app: &Application, request: &SyncRequest) -> Result<Self, PreviewError> {
        let handle = Arc::new(Handle::new(app.instance(&engine.config.namespace), app.clone()));
        if let Some(real) = engine.apps.handle(&handle.instance) {
            handle.strays.lock().clone_from(&real.strays.lock());
        }
        let mut subscription = ClusterSubscription::default();
        let scoped = Scope::resolve(engine, &handle, app, &mut subscription).await;
        let scope = scoped?.map_err(|why| match why {
            Unscoped::NoProject(_) if engine.sources.is_for_plan() => PreviewError::of(format!(
                "{why}. A plan keeps to the projects in the cluster, so merge a new project before the apps that use it"
            )),
            _ => why.into(),
        })?;
        let sources = if request.all_sources().is_empty() { app.spec.all_sources() } else { request.all_sources() };
        check_sources(&scope, sources)?;
        let mut caches = Caches::default();
        caches.manifests.waits_without_limit = true;
        let rendered = match request.manifests.as_slice() {
            [] => caches.manifests.at(&scope, app, sources, request.all_revisions()).await,
            texts => manifests::inline(texts),
        };
        Ok(Self { scope, rendered: rendered?, caches, _subscription: subscription })
    }

    /// Compares the manifests with the cluster. What would forbid a sync is an error.
    pub async fn compare(&mut self, app: &Application) -> Result<Comparison, PreviewError> {
        let (scope, caches) = (&self.scope, &mut self.caches);
        let mut view = LiveView::new(&scope.connection, &scope.handle);
        let snapshot = view.snapshot(scope, app, self.rendered.clone(), None, caches).await?;
        let comparison = compare::compare(scope, app, snapshot, caches).await?;
        warnings(scope, app, &comparison)?;
        Ok(comparison)
    }

    pub async fn preview(
        mut self,
        app: &Application,
        request: &SyncRequest,
        is_manual: bool,
    ) -> Result<Preview, PreviewError> {
        let (scope, caches) = (&self.scope, &mut self.caches);
        check_sources(scope, app.spec.all_sources())?;
        let mut view = LiveView::new(&scope.connection, &scope.handle);
        let snapshot = view.snapshot(scope, app, self.rendered, None, caches).await?;
        let mut comparison = compare::compare(scope, app, snapshot, caches).await?;
        let mut warnings = warnings(scope, app, &comparison)?;
        let mut hold = None;
        if comparison.inventory.with_role(Role::Extraneous).next().is_some() {
            caches.claims.mark_fresh(scope, app, &mut comparison.inventory, Children::Planned).await;
            let held = prunes::hold(scope, app, &comparison.inventory, &mut caches.held, true).await;
            hold = held?.0.filter(|it| !is_manual && request.prune && !it.is_approved(app));
        }
        let tasks = tasks(scope, app, request, &comparison).await?;
        let (judge, inventory) = (caches.judge(scope, app), &comparison.inventory);
        let outlook = Outlook { judge, request, inventory, claims: &caches.claims, is_manual };
        let step = |task| step(task, request, &comparison, hold.as_ref(), is_manual && outlook.may_yet_be_pruned(task));
        let mut steps: Vec<_> = tasks.iter().map(step).collect();
        let deletions = outlook.deletions(&tasks, &mut steps).await?;
        let (diffs, mut effects) = outlook.diffs(&steps).await;
        warnings.append(&mut effects.warnings);
        let (hold, held) = hold.map_or((None, Vec::new()), |it| (Some(it.reason.to_string()), it.losses));
        Ok(Preview { revisions: comparison.rendered.revisions, diffs, steps, deletions, hold, held, warnings, effects })
    }
}

fn check_sources(scope: &Scope, sources: &[Source]) -> Result<(), PreviewError> {
    let objections = scope.objections(sources);
    if objections.is_empty() { Ok(()) } else { Err(PreviewError::of(objections.join("; "))) }
}

/// As a status would list them. An error among the conditions ends the preview.
fn warnings(scope: &Scope, app: &Application, comparison: &Comparison) -> Result<Vec<String>, PreviewError> {
    let (mut conditions, _) = compare::configuration_warnings(app, Some(&scope.settings));
    conditions.extend(comparison.conditions.iter().cloned());
    let mut status = ApplicationStatus { conditions: app.status.conditions.clone(), ..ApplicationStatus::default() };
    status::set_conditions(&mut status, FOUND_ANEW, conditions, Time::now());
    let messages = |is_wanted: fn(ConditionType) -> bool| {
        Vec::from_iter(status.conditions.iter().filter(|it| is_wanted(it.kind)).map(|it| it.message.clone()))
    };
    if !comparison.is_sound() {
        return Err(PreviewError::of(messages(compare::forbids_sync).join("; ")));
    }
    let warnings = messages(|kind| kind.as_str().ends_with("Warning") && kind != ConditionType::PruneGuardWarning);
    let forbidden = comparison.inventory.entries.iter().filter_map(|entry| scope.check(entry.key()).err());
    Ok(warnings.into_iter().chain(forbidden.map(|why| why.to_string())).collect())
}

async fn tasks(
    scope: &Scope,
    app: &Application,
    request: &SyncRequest,
    comparison: &Comparison,
) -> Result<Vec<Task>, ApiError> {
    let Comparison { rendered, targets, inventory, .. } = comparison;
    let mut state = OperationState { started_at: Time::now(), ..OperationState::default() };
    state.operation.sync = Some(request.clone());
    state.sync_result = Some(SyncResult {
        revision: rendered.revisions.first().cloned().unwrap_or_default(),
        managed_namespace_metadata: app.spec.sync_policy.managed_namespace_metadata.clone(),
        ..SyncResult::default()
    });
    let namespace = NamespaceCheck::default().task(scope, &state, targets).await?;
    let mut tasks = plan::tasks(request, targets, inventory, &hooks::runs(targets, &state), namespace);
    if hooks::is_first_install(app, inventory) {
        tasks.retain(|task| !hooks::is_for_upgrades(task));
    }
    Ok(tasks)
}

/// A compared app, and the sync that someone has in mind for it.
#[derive(Clone, Copy)]
struct Outlook<'a> {
    judge: Judge<'a>,
    request: &'a SyncRequest,
    inventory: &'a Inventory,
    claims: &'a Claims,
    is_manual: bool,
}

impl Outlook<'_> {
    /// All that the prunes and recreates would take. A recreate that the gate would refuse becomes an update.
    async fn deletions(&self, tasks: &[Task], steps: &mut [PlannedStep]) -> Result<Vec<Loss>, ApiError> {
        let Self { judge, request, inventory, is_manual, .. } = *self;
        let (mut losses, mut prunes) = (Vec::new(), Vec::new());
        for (task, step) in tasks.iter().zip(steps) {
            match (step.action, &task.live) {
                (PlannedAction::Prune, _) => prunes.push(task.object.clone()),
                (PlannedAction::Recreate, Some(live)) => {
                    let verdict = judge.recreation(&task.object, live, is_manual).await?;
                    if !verdict.permit.covers(live) {
                        let note = format!("if it can be changed in place. {}", verdicts::objection(&verdict.spared));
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
            let expected = claims::children(judge.scope, inventory, Children::Planned);
            let propagation = Options(&request.sync_options).propagation();
            let facts =
                Box::pin(consequences::gather(judge.scope.inquiry(judge.app, &expected), &prunes, propagation)).await?;
            losses.extend(facts.losses(&prunes, propagation));
        }
        Loss::sort(&mut losses);
        Ok(losses)
    }

    /// What spares an object here may not spare it in the sync: the controller may render an app that this machine
    /// cannot, and an APIService may come back. Only an option, or another app's status, is relied on.
    fn may_yet_be_pruned(&self, task: &Task) -> bool {
        let Self { judge, request, inventory, .. } = *self;
        let claimant =
            inventory.entry(task.key()).and_then(|it| judge.scope.engine.apps.handle(it.claimed_by.as_ref()?));
        let is_listed = claimant.is_some_and(|handle| {
            handle.app().status.resources.iter().any(|row| !row.requires_pruning && row.key() == *task.key())
        });
        let is_taken = is_listed || inventory.entry(task.key()).is_some_and(|it| self.heir(it).is_some());
        request.prune && Options(&request.sync_options).prune(&task.object) != Removal::Forbidden && !is_taken
    }

    /// The app that is sure to declare a leftover once the folder is merged. Only a plan of a folder relies on one.
    fn heir<'e>(&self, entry: &'e Entry) -> Option<&'e str> {
        let is_sure = self.judge.scope.engine.sources.is_for_plan() && self.claims.doubter(entry).is_none();
        entry.claimed_by.as_deref().filter(|_| is_sure && entry.role == Role::Extraneous)
    }

    async fn diffs(&self, steps: &[PlannedStep]) -> (Vec<ObjectDiff>, Effects) {
        let Self { judge, request, inventory, .. } = *self;
        let selects = request.selector();
        let differs = |entry: &&Entry| {
            let is_tolerated =
                entry.role == Role::Extraneous && crate::sync::options::ignores_extraneous(&entry.object);
            let would_go = request.prune && entry.is_prunable(Options(&request.sync_options));
            entry.is_out_of_sync() && selects(entry.key()) && (!is_tolerated || would_go)
        };
        let (moving, entries): (Vec<&Entry>, Vec<&Entry>) =
            inventory.entries.iter().filter(differs).partition(|it| self.heir(it).is_some());
        let (diffs, mut effects) = differences::of(judge, &entries).await;
        let moved = |it: &Entry| Some(Move { object: it.key().into(), to: self.heir(it)?.into() });
        effects.moves = moving.into_iter().filter_map(moved).collect();
        for step in steps.iter().filter(|step| step.action == PlannedAction::Recreate) {
            Box::pin(obstacles::note_recreation(judge.scope, inventory, step, &mut effects)).await;
        }
        for entry in &inventory.entries {
            if selects(entry.key()) {
                Box::pin(obstacles::note(judge.scope, inventory, entry, &mut effects)).await;
            }
        }
        let texts = effects.texts();
        if !texts.is_empty() {
            let masker = judge.scope.engine.masker(judge.app, Vec::new());
            texts.into_iter().for_each(|text| masker.apply(text));
        }
        (diffs, effects)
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
