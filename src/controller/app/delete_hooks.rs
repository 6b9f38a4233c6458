//! PreDelete and PostDelete hooks.

use std::time::{Duration, Instant};

use super::apply::Apply;
use super::deletion::Unfinished;
use super::manifests::Unrendered;
use super::scope::Scope;
use super::{Pass, view, writer};
use crate::api::Reason;
use crate::api::{HealthStatus, SyncStatus};
use crate::base::text;
use crate::cluster::Mode;
use crate::manifest::Object;
use crate::manifest::annotation::HOOK_RUN;
use crate::manifest::hook::{self, DeletePolicy, HookType};
use crate::source::Rendered;
use crate::sync::inventory::Role;
use crate::sync::options::Propagation;
use crate::sync::{hooks, retry};

impl Pass<'_> {
    /// Creates the hooks of this type all at once, and is done when none is running or has failed.
    pub(super) async fn run_delete_hooks(
        &mut self,
        scope: &Scope,
        kind: HookType,
        user: Option<&str>,
    ) -> Result<(), Unfinished> {
        let run = self.run_of(kind);
        let hooks = self.delete_hooks(scope, kind).await?;
        let kinds = self.known_kinds();
        self.handle.strays.lock().extend(hooks.iter().map(Object::gvk));
        let mut inventory = view::inventory(&mut self.memory.interest, scope, &hooks, kinds).await?;
        let examination = self.memory.vitals.examine(&mut inventory, &scope.settings, &self.controller.scripts).await;
        if let Some(error) = examination.error {
            return Err(Unfinished::Error(error));
        }
        let (remover, mut failed, mut is_over) = (scope.remover(user), Vec::new(), true);
        for hook in &hooks {
            let live = inventory.live.get(hook.key());
            // The same object may be a hook of a sync too, and its verdict there does not count here.
            let stale = live.filter(|it| it.annotation(HOOK_RUN).is_some_and(|mark| mark != run));
            let Some(live) = live.filter(|_| stale.is_none()) else {
                is_over = false;
                let is_leaving = stale.is_some_and(Object::is_deleting);
                let stale = Vec::from_iter(stale.cloned());
                if is_leaving {
                    remover.release_all(&stale).await?;
                } else if !self.remove_hooks(remover, stale, Propagation::Background, None).await? {
                    let (mut manifest, kind) = (hook.value(), scope.kind(hook).await?);
                    writer::mark_hook(&mut manifest, run.clone(), live.is_none().then_some(&run));
                    let apply = Apply {
                        objects: remover.objects,
                        kind: &kind,
                        key: hook.key(),
                        mode: Mode::Write,
                        strict: false,
                    };
                    apply.send(manifest, None).await?;
                }
                continue;
            };
            match examination.health.get(hook.key()).map(|health| health.status) {
                Some(HealthStatus::Progressing) => {}
                Some(HealthStatus::Degraded) => failed.push(live.clone()),
                _ => continue,
            }
            is_over = false;
        }
        if failed.is_empty() {
            return if is_over { Ok(()) } else { Err(Unfinished::Waiting) };
        }
        // A failed hook stays for the length of the backoff, so that its log can be read.
        let deletion = &mut self.memory.deletion;
        let rerun_at =
            *deletion.rerun_at.get_or_insert(Instant::now() + retry::default_delay(deletion.hook_failures + 1));
        if rerun_at <= Instant::now() {
            (deletion.rerun_at, deletion.hook_failures) = (None, deletion.hook_failures + 1);
            self.remove_hooks(remover, failed.clone(), Propagation::Background, Some(&run)).await?;
        }
        self.memory.wake_in(rerun_at.saturating_duration_since(Instant::now()).max(Duration::from_millis(100)));
        let names = failed.iter().map(|it| format!("{}/{}", it.key().namespace(), it.key().name()));
        Err(Unfinished::Error(
            Reason::DeleteHooksFailed { hook_type: &format!("{kind:?}"), names: &text::list(names, 10) }.into(),
        ))
    }

    async fn delete_hooks(&mut self, scope: &Scope, kind: HookType) -> Result<Vec<Object>, Unfinished> {
        let cannot = |why: String| Unfinished::Error(format!("cannot run the {kind:?} hooks: {why}"));
        if let Some(objection) = scope.objections(self.draft.app.spec.all_sources()).into_iter().next() {
            return Err(cannot(objection));
        }
        let rendered = self.render_for_deletion(scope).await.map_err(|why| match why {
            Unrendered::Pending => Unfinished::Waiting,
            Unrendered::Failed(error) => cannot(error.to_string()),
        })?;
        let targets = self.memory.targets.get(scope, &rendered).await?;
        let time = self.draft.app.deleted_at().unwrap_or_default().unix();
        let hooks = hooks::of_type(&targets.objects, kind, &format!("{kind:?}"), time);
        hooks.into_iter().map(|it| scope.check(it.key()).map(|()| it).map_err(cannot)).collect()
    }

    /// The revision that the app was last in sync with, since its folder may have left Git by now. After a hook has
    /// failed, the newest revision comes first: a commit is the way to mend it.
    async fn render_for_deletion(&mut self, scope: &Scope) -> Result<Rendered, Unrendered> {
        if self.memory.deletion.hook_failures > 0 {
            match self.render(scope).await {
                Err(Unrendered::Failed(_)) => {}
                newest => return newest,
            }
        }
        let (app, manifests) = (&self.draft.app, &mut self.memory.manifests);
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
            None if !is_installed && app.status.history.is_empty() => match self.render(scope).await {
                Err(Unrendered::Failed(_)) => Ok(Rendered::default()),
                newest => newest,
            },
            None | Some(Err(Unrendered::Failed(_))) => self.render(scope).await,
            Some(synced) => synced,
        }
    }

    /// The hooks have all succeeded by now, so those that ask to be deleted on success are.
    pub(super) async fn clean_up_delete_hooks(
        &mut self,
        scope: &Scope,
        kind: HookType,
        user: Option<&str>,
    ) -> Result<(), Unfinished> {
        let kinds = self.known_kinds();
        let inventory = view::inventory(&mut self.memory.interest, scope, &[], kinds).await?;
        self.release_leftover_hooks(scope, &inventory).await?;
        let is_due =
            |it: &&Object| hook::types(it).contains(&kind) && hook::has_policy(it, DeletePolicy::HookSucceeded);
        let doomed: Vec<Object> =
            inventory.with_role(Role::Hook).map(|entry| &entry.object).filter(is_due).cloned().collect();
        self.remove_hooks(scope.remover(user), doomed, Propagation::Foreground, Some(&self.run_of(kind))).await?;
        Ok(())
    }

    fn run_of(&self, kind: HookType) -> String {
        format!("{kind:?}-{}", self.draft.app.deleted_at().unwrap_or_default().unix())
    }
}
