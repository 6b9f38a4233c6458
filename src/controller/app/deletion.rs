//! Deleting an Application: works off its finalizers, one stage at a time.

use std::time::{Duration, Instant};

use super::claims::Children;
use super::scope::{Scope, Scoped, Unscoped};
use super::{Interrupt, Pass, RECHECK, view};
use crate::api::{Application, ConditionType, HealthStatus};
use crate::api::{Reason, find_reason};
use crate::base::{Time, text};
use crate::cluster::{ApiError, Call};
use crate::controller::applications;
use crate::controller::events::Event;
use crate::controller::heirs::Certainty;
use crate::manifest::{Key, Object};
use crate::sync::approval::AtStake;
use crate::sync::cascade::{self, Next, Stage};
use crate::sync::gate::{self, Cause, Facts, Loss};
use crate::sync::inventory::{Entry, Inventory};
use crate::sync::options::Propagation;
use crate::sync::status;

#[derive(Default)]
pub struct Deletion {
    has_swept: bool,
    pub hook_failures: i64,
    /// When a failed hook is run again.
    pub rerun_at: Option<Instant>,
}

/// Why a stage is not over.
pub enum Unfinished {
    /// Something in the cluster will tell when to go on.
    Waiting,
    Error(String),
    Interrupt(ApiError),
}

impl From<ApiError> for Unfinished {
    fn from(error: ApiError) -> Self {
        if error.is_interruption() { Self::Interrupt(error) } else { Self::Error(error.to_string()) }
    }
}

impl Pass<'_> {
    pub(super) async fn delete_app(&mut self, scope: &Scoped) -> Result<(), Interrupt> {
        self.consume_refresh();
        loop {
            let Some((finalizer, stage)) = cascade::stages(&self.draft.app).next() else { return self.save().await };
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
                Err(Unfinished::Waiting) => {
                    // A hook's failure stands while it is run again, or each rerun would be reported as a new one.
                    let has_failed_hook =
                        self.obstacle().is_some_and(|it| find_reason!(it, DeleteHooksFailed { .. } => ()).is_some());
                    if !has_failed_hook || !matches!(stage, Stage::Hooks(_)) {
                        self.report_obstacle(None);
                    }
                    status::set_health(&mut self.draft.app.status, HealthStatus::Progressing, Time::now());
                    return self.save().await;
                }
                Err(Unfinished::Error(message)) => {
                    self.memory.wake_in(RECHECK);
                    if self.obstacle() != Some(message.as_str()) {
                        self.draft.events.push(Event::deletion_failed(&message));
                    }
                    self.report_obstacle(Some(message));
                    return self.save().await;
                }
            }
            self.save().await?;
            if self.draft.app.finalizers().is_empty() || self.draft.app.finalizers().iter().any(|it| it == finalizer) {
                // The app is gone. The server answers the last patch with the copy that it deleted.
                self.handle.retire();
                return Ok(());
            }
        }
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
        if !self.memory.deletion.has_swept {
            self.sweep_for_strays(scope, Instant::now()).await?;
            self.memory.deletion.has_swept = true;
        }
        match stage {
            Stage::Hooks(kind) => self.run_delete_hooks(scope, kind, user.as_deref()).await,
            Stage::Cascade(propagation) => self.cascade(scope, propagation, user.as_deref()).await,
            Stage::Cleanup(kind) => self.clean_up_delete_hooks(scope, kind, user.as_deref()).await,
        }
    }

    async fn cascade(&mut self, scope: &Scope, propagation: Propagation, user: Option<&str>) -> Result<(), Unfinished> {
        let kinds = self.known_kinds();
        let mut inventory = view::inventory(&mut self.memory.interest, scope, &[], kinds).await?;
        self.release_leftover_hooks(scope, &inventory).await?;
        self.mark_claims(&mut inventory);
        let control = &self.controller.config.namespace;
        let users = self.users_of_projects(scope, &inventory).await?;
        let is_doubted = |it: &Entry| self.memory.claims.doubter(it).is_some();
        let is_due = matches!(cascade::next(&self.draft.app, &inventory, &users, control), Next::Delete { .. });
        if is_due || inventory.entries.iter().any(is_doubted) {
            self.mark_fresh_claims(scope, &mut inventory, Children::Live).await;
        }
        let owned = |objects: Vec<&Object>| Vec::from_iter(objects.into_iter().cloned());
        match cascade::next(&self.draft.app, &inventory, &users, control) {
            Next::Done => match inventory.entries.iter().find_map(|it| Some((it, self.memory.claims.doubter(it)?))) {
                Some((entry, (other, Certainty::Silent))) => Err(Unfinished::Error(format!(
                    "waiting for the application {other} to say whether it takes {} over. Its source is slow to answer",
                    entry.key().describe()
                ))),
                Some((entry, (other, _))) => Err(Unfinished::Error(format!(
                    "the application {other} may take {} over, and cannot be rendered to tell. Mend or delete that app, \
                     or remove this app's finalizers to leave the object",
                    entry.key().describe()
                ))),
                None => Ok(()),
            },
            Next::Wait(_) => Err(Unfinished::Waiting),
            Next::Delete { now, asking, left } => {
                let (since, asking, left) =
                    (self.draft.app.deleted_at().unwrap_or_default(), owned(asking), owned(left));
                if !asking.is_empty() && !self.is_confirmed(scope, (&asking, &left), propagation, since).await? {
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
        if self.is_stale() || self.has_moved(scope) {
            // Someone may just have taken the finalizer off, to keep these objects.
            self.handle.wake.notify_one();
            return Err(Unfinished::Waiting);
        }
        // A person has deleted the app, or the gate has judged its deletion with all that goes along.
        let permit = gate::verdict(objects, propagation, Cause::Asked, &Facts::default()).permit;
        let remover = scope.remover(user);
        let deleted = scope.connection.each(objects.len(), |at| remover.delete_own(&objects[at], &permit)).await;
        let all_went = deleted.into_iter().collect::<Result<Vec<bool>, _>>()?.into_iter().all(|went| went);
        self.memory.wake_in(if all_went { Duration::ZERO } else { Duration::from_secs(1) });
        Err(Unfinished::Waiting)
    }

    /// Read from the server, because the watch of Applications may trail the one that showed a child gone.
    async fn users_of_projects(&self, scope: &Scope, inventory: &Inventory) -> Result<Vec<Application>, ApiError> {
        #[derive(serde::Deserialize)]
        struct List {
            items: Vec<Application>,
        }
        if !scope.is_local() || !inventory.live.keys().any(Key::is_project) {
            return Ok(Vec::new());
        }
        let call = Call::get(applications().collection(self.controller.config.app_namespace()));
        let mut apps = self.controller.cluster.client.send::<List>(call).await?.items;
        apps.retain(|app| self.controller.config.manages(app.namespace()));
        Ok(apps)
    }
}
