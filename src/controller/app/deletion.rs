//! Deleting an Application: works off its finalizers, one stage at a time.

use std::time::{Duration, Instant};

use super::delete_hooks::{self, DeleteHooks};
use super::draft::Draft;
use super::executor::Executor;
use super::flow::{Interrupt, Unfinished};
use super::store::AppStore;
use crate::api::{Application, ConditionType, HealthStatus, Reason, find_reason};
use crate::base::{Time, text};
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call};
use crate::controller::events::AppEvent;
use crate::engine::claims::Children;
use crate::engine::comparer::Comparer;
use crate::engine::consequences::FactsCache;
use crate::engine::heirs::Certainty;
use crate::engine::prunes::Confirmation;
use crate::engine::report;
use crate::engine::requeue::{RECHECK, Requeue};
use crate::engine::scope::{Scope, Scoped, Unscoped};
use crate::manifest::annotation::REFRESH;
use crate::manifest::{Key, Object};
use crate::sync::approval::AtStake;
use crate::sync::cascade::{self, Next, Stage};
use crate::sync::gate::{self, Cause, Facts, Loss};
use crate::sync::inventory::{Entry, Inventory};
use crate::sync::options::Propagation;
use crate::sync::status;

/// What is kept of an app's deletion between passes.
#[derive(Default)]
pub struct DeletionState {
    has_swept: bool,
    hooks: DeleteHooks,
    /// What the deletes that ask for a confirmation would take.
    unconfirmed: FactsCache,
}

/// One pass over an app that is being deleted.
pub struct Teardown<'a> {
    pub store: &'a AppStore,
    pub draft: &'a mut Draft,
    pub comparer: &'a mut Comparer,
    pub state: &'a mut DeletionState,
}

impl Teardown<'_> {
    pub async fn run(mut self, scope: &Scoped) -> Result<Requeue, Interrupt> {
        if self.draft.app.annotation(REFRESH).is_some() {
            self.state.unconfirmed.forget();
        }
        report::consume_refresh(&mut self.draft.app, Time::now());
        loop {
            let Some((finalizer, stage)) = cascade::stages(&self.draft.app).next() else {
                return self.save(Requeue::default()).await;
            };
            let outcome = match scope {
                Ok(scope) => self.work_off(scope, stage).await,
                // There is nothing that could be deleted there.
                Err(Unscoped::NoCluster(_)) => Ok(()),
                Err(why) => {
                    let remedy = match why {
                        Unscoped::NoProject(_) => "Create it again",
                        Unscoped::NotAdmitted(_) => "Add the namespace to the project's sourceNamespaces",
                        _ => "Wait for the cluster",
                    };
                    Err(Unfinished::Error(format!("{why}. {remedy}, or remove the app's finalizers")))
                }
            };
            match outcome {
                Ok(()) => {
                    self.report_obstacle(None);
                    cascade::set_finalizer(&mut self.draft.app, finalizer, false);
                }
                Err(Unfinished::Interrupt(error)) => return Err(error.into()),
                Err(Unfinished::Waiting(requeue)) => {
                    // A hook's failure stands while it is run again, or each rerun would be reported as a new one.
                    let has_failed_hook =
                        self.obstacle().is_some_and(|it| find_reason!(it, DeleteHooksFailed { .. } => ()).is_some());
                    if !has_failed_hook || !matches!(stage, Stage::Hooks(_)) {
                        self.report_obstacle(None);
                    }
                    status::set_health(&mut self.draft.app.status, HealthStatus::Progressing, Time::now());
                    return self.save(requeue).await;
                }
                Err(Unfinished::Error(message)) => {
                    if self.obstacle() != Some(message.as_str()) {
                        self.draft.events.push(AppEvent::DeletionFailed(message.clone()));
                    }
                    self.report_obstacle(Some(message));
                    let requeue = Requeue::after(RECHECK) | std::mem::take(&mut self.state.hooks.requeue);
                    return self.save(requeue).await;
                }
            }
            self.store.save(self.draft).await?;
            if self.draft.app.finalizers().is_empty() || self.draft.app.finalizers().iter().any(|it| it == finalizer) {
                // The app is gone. The server answers the last patch with the copy that it deleted.
                self.store.handle.retire();
                return Ok(Requeue::default());
            }
        }
    }

    async fn save(self, requeue: Requeue) -> Result<Requeue, Interrupt> {
        self.store.save(self.draft).await.map(|()| requeue)
    }

    fn obstacle(&self) -> Option<&str> {
        self.draft.app.status.condition(ConditionType::DeletionError).map(|it| it.message.as_str())
    }

    fn report_obstacle(&mut self, message: Option<String>) {
        status::set_condition(&mut self.draft.app.status, ConditionType::DeletionError, message, Time::now());
    }

    async fn work_off(&mut self, scope: &Scope, stage: Stage) -> Result<(), Unfinished> {
        if let Some(problem) = scope.settings.unsafe_to_sync.first() {
            return Err(Unfinished::Error(problem.clone()));
        }
        let user = scope.user(&self.draft.app).map_err(Unfinished::Error)?;
        if !self.state.has_swept {
            scope.sweep_for_strays(Instant::now()).await?;
            self.state.has_swept = true;
        }
        let (context, app, user) = (&self.store.context, &self.draft.app, user.as_deref());
        let executor = Executor::new(context, scope, app, user);
        if let Stage::Hooks(kind) = stage {
            return self.state.hooks.run(executor, self.comparer, kind).await;
        }
        let inventory = self.comparer.view.read(scope, app, &[]).await?;
        Executor::new(context, scope, app, None).release_leftover_hooks(&inventory, &self.draft.renders).await?;
        match stage {
            Stage::Cascade(propagation) => self.cascade(scope, inventory, propagation, user).await,
            Stage::Hooks(kind) | Stage::Cleanup(kind) => Ok(delete_hooks::clean_up(executor, &inventory, kind).await?),
        }
    }

    async fn cascade(
        &mut self,
        scope: &Scope,
        mut inventory: Inventory,
        propagation: Propagation,
        user: Option<&str>,
    ) -> Result<(), Unfinished> {
        self.comparer.view.namesakes.set_aside(scope, &self.draft.app, &mut inventory).await?;
        self.comparer.caches.claims.mark(scope, &mut inventory);
        let control = &scope.engine.config.namespace;
        let users = users_of_projects(scope, &inventory).await?;
        let is_doubted = |it: &Entry| self.comparer.caches.claims.doubter(it).is_some();
        let is_due = matches!(cascade::next(&self.draft.app, &inventory, &users, control), Next::Delete { .. });
        if is_due || inventory.entries.iter().any(is_doubted) {
            self.comparer.caches.claims.mark_fresh(scope, &self.draft.app, &mut inventory, Children::Live).await;
        }
        let owned = |objects: Vec<&Object>| Vec::from_iter(objects.into_iter().cloned());
        match cascade::next(&self.draft.app, &inventory, &users, control) {
            Next::Done => {
                let claims = &self.comparer.caches.claims;
                let doubt = inventory.entries.iter().find_map(|it| Some((it.key(), claims.doubter(it)?)));
                let Some((key, (other, certainty))) = doubt else { return Ok(()) };
                let object = key.describe();
                Err(Unfinished::Error(match certainty {
                    Certainty::Silent => format!(
                        "waiting for the application {other} to say whether it takes {object} over. Its source is slow to answer"
                    ),
                    _ => format!(
                        "the application {other} may take {object} over, and cannot be rendered to tell. Mend or delete that app, \
                         or remove this app's finalizers to leave the object"
                    ),
                }))
            }
            Next::Wait(_) => Err(Unfinished::Waiting(Requeue::default())),
            Next::Delete { now, asking, left } => {
                let (since, asking, left) =
                    (self.draft.app.deleted_at().unwrap_or_default(), owned(asking), owned(left));
                let confirmation = Confirmation { asking: &asking, all: &left, propagation, since };
                if !asking.is_empty()
                    && let Some(at_stake) =
                        confirmation.outstanding(scope, &self.draft.app, &mut self.state.unconfirmed).await?
                {
                    AtStake::record(&mut self.draft.app.metadata, at_stake);
                    let listed = AtStake::of(&self.draft.app.metadata).objects;
                    let objects = &text::list(listed.iter().map(Loss::title), 30);
                    return Err(Unfinished::Error(Reason::AwaitsApproval { objects }.into()));
                }
                self.delete_wave(scope, &owned(now), propagation, user).await
            }
        }
    }

    async fn delete_wave(
        &mut self,
        scope: &Scope,
        objects: &[Object],
        propagation: Propagation,
        user: Option<&str>,
    ) -> Result<(), Unfinished> {
        if self.store.is_stale(self.draft) || scope.has_moved() {
            // Someone may just have taken the finalizer off, to keep these objects.
            return Err(Unfinished::Waiting(Requeue::after(Duration::ZERO)));
        }
        // A person has deleted the app, or the gate has judged its deletion with all that goes along.
        let permit = gate::verdict(objects, propagation, Cause::Asked, &Facts::default()).permit;
        let executor = Executor::new(&self.store.context, scope, &self.draft.app, user);
        let deleted = scope.connection.each(objects.len(), |at| executor.delete_own(&objects[at], &permit)).await;
        let all_went = deleted.into_iter().collect::<Result<Vec<bool>, _>>()?.into_iter().all(|went| went);
        Err(Unfinished::Waiting(Requeue::after(if all_went { Duration::ZERO } else { Duration::from_secs(1) })))
    }
}

/// Read from the server, because the watch of Applications may trail the one that showed a child gone.
async fn users_of_projects(scope: &Scope, inventory: &Inventory) -> Result<Vec<Application>, ApiError> {
    if !scope.is_local() || !inventory.live.keys().any(Key::is_project) {
        return Ok(Vec::new());
    }
    let call = Call::get(applications().collection(scope.engine.config.app_namespace()));
    let mut apps = scope.engine.client().send::<kube::core::ObjectList<Application>>(call).await?.items;
    apps.retain(|app| scope.engine.config.manages(app.namespace()));
    Ok(apps)
}
