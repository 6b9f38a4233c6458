//! The only writer of an app's objects. Each delete follows a fresh read, and names that read's UID and version.

pub mod write;

use serde_json::json;

use crate::api::Application;
use crate::cluster::{ApiError, Objects};
use crate::controller::context::Context;
use crate::diff::tracking;
use crate::engine::apply::Apply;
use crate::engine::scope::Scope;
use crate::engine::{claims, consequences};
use crate::manifest::annotation::{HELM_HOOK, HELM_RESOURCE_POLICY, HOOK, HOOK_FINALIZER, SYNC_OPTIONS};
use crate::manifest::{Object, hook};
use crate::source::Rendered;
use crate::sync::gate::{self, Cause, Facts, Permit};
use crate::sync::inventory::{Inventory, Role};
use crate::sync::options::Propagation;

const CONFLICTS: usize = 8;

/// Writes and deletes the objects of one app.
#[derive(Clone, Copy)]
pub struct Executor<'a> {
    context: &'a Context,
    pub scope: &'a Scope,
    pub app: &'a Application,
    objects: Objects<'a>,
}

impl<'a> Executor<'a> {
    /// It acts as `user`, if one is given.
    pub fn new(context: &'a Context, scope: &'a Scope, app: &'a Application, user: Option<&'a str>) -> Self {
        Self { context, scope, app, objects: context.writer.objects(&scope.cluster, user) }
    }

    /// Returns false, and deletes nothing, if the object has been replaced or no longer passes `is_still_doomed`.
    pub async fn delete(
        self,
        seen: &Object,
        permit: &Permit,
        is_still_doomed: impl Fn(&Object) -> bool,
    ) -> Result<bool, ApiError> {
        let kind = self.scope.kind(seen).await?;
        for _ in 0..CONFLICTS {
            let fresh = match self.objects.get(&kind, seen.key()).await? {
                Some(fresh) if fresh.uid() != seen.uid() || !is_still_doomed(&fresh) => return Ok(false),
                Some(fresh) if !fresh.is_deleting() => fresh,
                _ => return Ok(true),
            };
            match self.objects.delete(&kind, &fresh, permit).await {
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(error.during(format_args!("deleting {}", seen.key().describe()))),
                Ok(()) => {
                    tracing::info!(app = self.scope.instance, "deleted {}", seen.key().describe());
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Deletes an object provided that it is still the app's, and that nobody has protected it since it was seen.
    pub async fn delete_own(self, seen: &Object, permit: &Permit) -> Result<bool, ApiError> {
        let tracking = &self.scope.settings.tracking;
        let is_as_seen = |fresh: &Object| {
            tracking::manager_of(fresh, tracking) == Some(&self.scope.instance)
                && !tracking::is_borrowed(fresh, tracking)
                && [SYNC_OPTIONS, HELM_RESOURCE_POLICY, HOOK, HELM_HOOK]
                    .iter()
                    .all(|it| fresh.annotation(it) == seen.annotation(it))
        };
        self.delete(seen, permit, is_as_seen).await
    }

    /// Deletes the hooks that the permit covers, and returns whether there were any.
    async fn delete_hooks(self, hooks: &[Object], permit: &Permit) -> Result<bool, ApiError> {
        let hooks: &[&Object] = &Vec::from_iter(hooks.iter().filter(|it| permit.covers(it)));
        let delete = |at: usize| async move {
            // In this order, a crash in between leaves a hook that is known to be on its way out.
            self.delete(hooks[at], permit, |_| true).await?;
            self.release(hooks[at]).await
        };
        let outcomes = self.scope.connection.each(hooks.len(), delete).await;
        outcomes.into_iter().collect::<Result<(), _>>().map(|()| !hooks.is_empty())
    }

    pub async fn release_all(self, hooks: &[Object]) -> Result<(), ApiError> {
        self.scope.connection.each(hooks.len(), |at| self.release(&hooks[at])).await.into_iter().collect()
    }

    /// Takes the hook finalizer off.
    async fn release(self, hook: &Object) -> Result<(), ApiError> {
        let (kind, mut current) = (self.scope.kind(hook).await?, Some(hook.clone()));
        for _ in 0..CONFLICTS {
            let Some(live) = current.filter(|it| it.uid() == hook.uid() && it.has_finalizer(HOOK_FINALIZER)) else {
                break;
            };
            let others: Vec<&String> = live.finalizers().iter().filter(|it| *it != HOOK_FINALIZER).collect();
            current = match self.objects.set_metadata(&kind, &live, "finalizers", json!(others)).await {
                Err(error) if error.is_conflict() => self.objects.get(&kind, hook.key()).await?,
                Err(error) if !error.is_not_found() => {
                    return Err(error.during(format_args!("releasing the hook {}", hook.key().describe())));
                }
                _ => None,
            };
        }
        Ok(())
    }

    /// Releases all of the app's hooks that still carry the finalizer.
    pub async fn release_held_hooks(self, inventory: &Inventory) -> Result<(), ApiError> {
        let hooks = inventory.with_role(Role::Hook).map(|entry| &entry.object);
        self.release_all(&Vec::from_iter(hooks.filter(|live| live.has_finalizer(HOOK_FINALIZER)).cloned())).await
    }

    /// Creates a PreDelete or PostDelete hook, or applies it over one that may not go.
    pub async fn start_delete_hook(self, hook: &Object, run: &str, is_new: bool) -> Result<(), ApiError> {
        let (mut manifest, kind) = (hook.value(), self.scope.kind(hook).await?);
        write::mark_hook(&mut manifest, run.into(), is_new.then_some(run));
        let apply = Apply { objects: self.objects, kind: &kind, key: hook.key(), strict: false };
        apply.send(manifest, None).await.map(drop)
    }

    /// Deletes those of the hooks that no other app declares, and that take no data older than `origin`.
    /// Returns whether there were any.
    pub async fn remove_hooks(
        self,
        hooks: Vec<Object>,
        propagation: Propagation,
        origin: Option<&str>,
    ) -> Result<bool, ApiError> {
        let (hooks, mut facts) = (claims::unclaimed(self.scope, hooks), Facts::default());
        let older: Vec<Object> = hooks.iter().filter(|it| !gate::is_new_hook(it, origin)).cloned().collect();
        if !older.is_empty() {
            facts = Box::pin(consequences::gather(self.scope.inquiry(self.app, &[]), &older, propagation)).await?;
        }
        let verdict = gate::verdict(&hooks, propagation, Cause::Hook { origin }, &facts);
        if let Some(loss) = verdict.spared.first() {
            tracing::info!(app = self.scope.instance, "{} is kept, though a hook would be deleted", loss.describe());
        }
        // A Job cannot run again in place, so it goes without what it owns.
        let jobs =
            Vec::from_iter(hooks.iter().filter(|it| hook::runs_to_an_end(it) && !verdict.permit.covers(it)).cloned());
        let orphaning = gate::verdict(&jobs, Propagation::Orphan, Cause::Hook { origin }, &facts).permit;
        Ok(self.delete_hooks(&hooks, &verdict.permit).await? | self.delete_hooks(&jobs, &orphaning).await?)
    }

    /// An attempt that ends on an error leaves its hooks held, and they would block their namespace's deletion.
    pub async fn release_leftover_hooks(self, inventory: &Inventory, renders: &[Rendered]) -> Result<(), ApiError> {
        if self.context.config.observe {
            return Ok(());
        }
        match self.release_held_hooks(inventory).await {
            Err(error) if !error.is_interruption() => {
                let masker = self.scope.engine.masker(self.app, renders.to_vec());
                tracing::warn!(app = self.scope.instance, "{}", masker.text(&error.to_string()));
                Ok(())
            }
            outcome => outcome,
        }
    }
}
