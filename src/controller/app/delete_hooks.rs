//! PreDelete and PostDelete hooks.

use std::time::{Duration, Instant};

use super::executor::Executor;
use super::flow::Unfinished;
use crate::api::{Application, HealthStatus, Reason, SyncStatus};
use crate::base::text;
use crate::cluster::ApiError;
use crate::engine::comparer::Comparer;
use crate::engine::manifests::{Manifests, Unrendered};
use crate::engine::requeue::Requeue;
use crate::engine::scope::Scope;
use crate::engine::snapshot::Caches;
use crate::manifest::Object;
use crate::manifest::annotation::HOOK_RUN;
use crate::manifest::hook::{self, DeletePolicy, HookType};
use crate::source::Rendered;
use crate::sync::inventory::{Inventory, Role};
use crate::sync::options::Propagation;
use crate::sync::{hooks, retry};

/// The backoff of an app's delete hooks.
#[derive(Default)]
pub struct DeleteHooks {
    failures: i64,
    /// When a failed hook is run again.
    rerun_at: Option<Instant>,
    /// When to come back after a failure: to delete the failed hook, or to create it again.
    pub requeue: Requeue,
}

fn run_of(app: &Application, kind: HookType) -> String {
    format!("{kind:?}-{}", app.deleted_at().unwrap_or_default().unix())
}

impl DeleteHooks {
    /// Creates the hooks of this type all at once, and is done when none is running or has failed.
    pub async fn run(
        &mut self,
        executor: Executor<'_>,
        comparer: &mut Comparer,
        kind: HookType,
    ) -> Result<(), Unfinished> {
        let (Executor { scope, app, .. }, run) = (executor, run_of(executor.app, kind));
        let hooks = self.hooks(scope, app, &mut comparer.caches, kind).await?;
        scope.handle.strays.lock().extend(hooks.iter().map(Object::gvk));
        let mut inventory = comparer.view.read(scope, app, &hooks).await?;
        let examination = comparer.caches.health.examine(&mut inventory, &scope.settings, &scope.engine.scripts).await;
        if let Some(error) = examination.error {
            return Err(Unfinished::Error(error));
        }
        let (mut failed, mut is_over) = (Vec::new(), true);
        for hook in &hooks {
            let health = examination.health.get(hook.key()).map(|health| health.status);
            // The same object may be a hook of a sync too, and its verdict there does not count here.
            let is_of_another_run = |live: &Object| live.annotation(HOOK_RUN).is_some_and(|mark| mark != run);
            match inventory.live.get(hook.key()) {
                None => executor.start_delete_hook(hook, &run, true).await?,
                Some(old) if is_of_another_run(old) && old.is_deleting() => {
                    executor.release_all(std::slice::from_ref(old)).await?
                }
                Some(old) if is_of_another_run(old) => {
                    if !executor.remove_hooks(vec![old.clone()], Propagation::Background, None).await? {
                        executor.start_delete_hook(hook, &run, false).await?;
                    }
                }
                Some(live) if health == Some(HealthStatus::Degraded) => failed.push(live.clone()),
                Some(_) if health == Some(HealthStatus::Progressing) => {}
                Some(_) => continue,
            }
            is_over = false;
        }
        if failed.is_empty() {
            return if is_over { Ok(()) } else { Err(Unfinished::Waiting(Requeue::default())) };
        }
        // A failed hook stays for the length of the backoff, so that its log can be read.
        let rerun_at = *self.rerun_at.get_or_insert(Instant::now() + retry::default_delay(self.failures + 1));
        if rerun_at <= Instant::now() {
            (self.rerun_at, self.failures) = (None, self.failures + 1);
            executor.remove_hooks(failed.clone(), Propagation::Background, Some(&run)).await?;
        }
        let wait = rerun_at.saturating_duration_since(Instant::now());
        self.requeue = Requeue::after(wait.max(Duration::from_millis(100)));
        let names = failed.iter().map(|it| format!("{}/{}", it.key().namespace(), it.key().name()));
        let failed = Reason::DeleteHooksFailed { hook_type: &format!("{kind:?}"), names: &text::list(names, 10) };
        Err(Unfinished::Error(failed.into()))
    }

    async fn hooks(
        &self,
        scope: &Scope,
        app: &Application,
        caches: &mut Caches,
        kind: HookType,
    ) -> Result<Vec<Object>, Unfinished> {
        let cannot = |why: &dyn std::fmt::Display| Unfinished::Error(format!("cannot run the {kind:?} hooks: {why}"));
        if let Some(objection) = scope.objections(app.spec.all_sources()).first() {
            return Err(cannot(objection));
        }
        let rendered = self.render(scope, app, &mut caches.manifests).await.map_err(|why| match why {
            Unrendered::Pending => Unfinished::Waiting(Requeue::default()),
            Unrendered::Failed(error) => cannot(&error),
        })?;
        let targets = caches.targets.get(scope, &rendered).await?;
        let hooks =
            hooks::of_type(&targets.objects, kind, &format!("{kind:?}"), app.deleted_at().unwrap_or_default().unix());
        hooks.iter().try_for_each(|it| scope.check(it.key())).map_err(|why| cannot(&why))?;
        Ok(hooks)
    }

    /// The revision that the app was last in sync with, since its folder may have left Git by now. After a hook has
    /// failed, the newest revision comes first: a commit is the way to mend it.
    async fn render(
        &self,
        scope: &Scope,
        app: &Application,
        manifests: &mut Manifests,
    ) -> Result<Rendered, Unrendered> {
        if self.failures > 0 {
            match manifests.current(scope, app).await {
                Err(Unrendered::Failed(_)) => {}
                newest => return newest,
            }
        }
        let agreed = app.status.sync.as_ref().filter(|it| it.status == SyncStatus::Synced);
        let synced = match agreed.and_then(|it| Some((it.compared_to.as_ref()?.all_sources(), it.all_revisions()))) {
            Some((sources, revisions)) if scope.objections(sources).is_empty() => {
                Some(manifests.at(scope, app, sources, revisions).await)
            }
            _ => manifests.deployed(scope, app).await,
        };
        let is_installed =
            app.status.operation_state.is_some() || app.status.health.status != Some(HealthStatus::Missing);
        match synced {
            // Nothing was installed, so a source that has gone need not hold the app.
            None if !is_installed && app.status.history.is_empty() => match manifests.current(scope, app).await {
                Err(Unrendered::Failed(_)) => Ok(Rendered::default()),
                newest => newest,
            },
            None | Some(Err(Unrendered::Failed(_))) => manifests.current(scope, app).await,
            Some(synced) => synced,
        }
    }
}

/// The hooks have all succeeded by now, so those that ask to be deleted on success are.
pub async fn clean_up(executor: Executor<'_>, inventory: &Inventory, kind: HookType) -> Result<(), ApiError> {
    let is_due = |it: &&Object| hook::types(it).contains(&kind) && hook::has_policy(it, DeletePolicy::HookSucceeded);
    let doomed = inventory.with_role(Role::Hook).map(|entry| &entry.object).filter(is_due).cloned().collect();
    executor.remove_hooks(doomed, Propagation::Foreground, Some(&run_of(executor.app, kind))).await.map(drop)
}
