//! Whether an automated sync or a self-heal starts, beyond what the app's own policy says.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::auto_rollback::{AutoRollback, Verdict};
use crate::api::{Application, Operation, Reason, SyncRequest, same_sources};
use crate::base::{Time, fingerprint};
use crate::diff::generated;
use crate::engine::compare::Comparison;
use crate::engine::manifests::{Manifests, Unrendered};
use crate::engine::requeue::Requeue;
use crate::engine::scope::Scope;
use crate::manifest::hook;
use crate::project::SyncKind;
use crate::source::Rendered;
use crate::sync::auto::{self, Decision, Situation};
use crate::sync::fights::Fights;
use crate::sync::options::{Options, SyncOption};
use crate::sync::{dependencies, operation, parent, rollback, size};

/// A parent may itself be waiting for the child, so the child goes ahead after this.
const PARENT_PATIENCE: Duration = Duration::from_secs(10);

/// What the automated syncs of one app remember.
#[derive(Default)]
pub struct Automation {
    pub fights: Fights,
    rollback: AutoRollback,
    /// Since when a sync of the manifests with this digest has waited for a parent.
    awaited_parent: Option<(u64, Instant)>,
    /// The last answer of [`Self::has_unsynced_change`], with a digest of what was compared.
    unsynced_change: Option<(u64, bool)>,
}

/// What automation makes of a comparison.
#[derive(Debug, Default)]
pub struct Proposal {
    pub start: Option<Operation>,
    pub refusal: Option<String>,
    /// What the sync waits for in other apps.
    pub dependency: Option<String>,
    /// Why the app is not rolled back by itself.
    pub not_rolled_back: Option<String>,
    pub requeue: Requeue,
}

impl Automation {
    /// `synced` is what the running sync applies, if that is at hand.
    pub async fn propose(
        &mut self,
        scope: &Scope,
        app: &Application,
        comparison: &Comparison,
        manifests: &mut Manifests,
        synced: Option<&Rendered>,
    ) -> Proposal {
        let app = &*rollback::as_followed(app);
        let mut proposal = match self.rollback.judge(scope, app, comparison, manifests).await {
            Verdict::Pending => Proposal::default(),
            // A newer commit may be the fix.
            Verdict::GoBack(_) if manifests.is_refreshing() => Proposal::default(),
            Verdict::GoBack(operation) => {
                let decision = permitted(scope, app, Decision::Start(operation), Time::now());
                Proposal::of(decision, false, || None)
            }
            Verdict::Decline(why) => {
                Proposal { not_rolled_back: Some(why), ..self.follow(scope, app, comparison, manifests, synced).await }
            }
            Verdict::Stay => self.follow(scope, app, comparison, manifests, synced).await,
        };
        // What puts an earlier deployment back runs no hooks, and no retry of it looks for a newer revision.
        if let Some(operation) = &mut proposal.start
            && (comparison.newest.is_some() || rollback::target(operation).is_some())
        {
            operation.retry.refresh = false;
            operation.sync.iter_mut().for_each(|sync| sync.sync_strategy = Some(rollback::without_hooks()));
        }
        proposal
    }

    /// The sync or heal that brings the app to the manifests that it follows.
    async fn follow(
        &mut self,
        scope: &Scope,
        app: &Application,
        comparison: &Comparison,
        manifests: &mut Manifests,
        synced: Option<&Rendered>,
    ) -> Proposal {
        let is_running = operation::is_running(app);
        let must_sync = match is_running {
            true => is_outdated(scope, app, comparison, manifests, synced).await,
            false => self.has_unsynced_change(scope, app, comparison, manifests).await,
        };
        if is_running && !must_sync {
            return Proposal::default();
        }
        let decision = decide(scope, app, comparison, must_sync);
        if matches!(&decision, Decision::Start(it) if !it.sync.as_ref().is_some_and(SyncRequest::is_selective))
            && let Some(wait) = self.wait_for_parent(scope, app, comparison)
        {
            return Proposal { requeue: Requeue::after(wait), ..Proposal::default() };
        }
        Proposal::of(decision, manifests.is_refreshing(), || {
            comparison.newest.is_none().then(|| unmet_dependency(scope, app))?
        })
    }

    /// Has a parent on the same branch look at the commit first. Returns how much longer that may take.
    fn wait_for_parent(&mut self, scope: &Scope, app: &Application, comparison: &Comparison) -> Option<Duration> {
        let Comparison { rendered, newest: None, .. } = comparison else { return None };
        app.status.history.last()?;
        // Set before the others are read, so that no change of theirs is missed.
        scope.handle.follows_others.store(true, Ordering::Relaxed);
        let mut others = scope.engine.apps.handles().into_iter();
        let parent = others.find(|it| parent::may_change(&it.app(), app, &rendered.revisions, Time::now()))?;
        let since = match self.awaited_parent {
            Some((digest, since)) if digest == rendered.digest => since,
            _ => {
                parent.is_behind.store(true, Ordering::Relaxed);
                parent.wake.notify_one();
                self.awaited_parent.insert((rendered.digest, Instant::now())).1
            }
        };
        PARENT_PATIENCE.checked_sub(since.elapsed())
    }

    /// Counts a self-heal against the fields that it restores.
    pub fn note_start(&mut self, operation: &Operation, comparison: &Comparison, now: Time) {
        if let Some(heal) = operation.sync.as_ref().filter(|sync| sync.is_selective()) {
            let selects = heal.selector();
            self.fights
                .note_heal(comparison.inventory.entries.iter().filter(|it| it.modified && selects(it.key())), now);
        }
    }

    /// Whether the manifests differ from those of the last sync in a way that no live object shows: in a hook, or
    /// because a large app's sync was cut short between its writes and its record.
    async fn has_unsynced_change(
        &mut self,
        scope: &Scope,
        app: &Application,
        comparison: &Comparison,
        manifests: &mut Manifests,
    ) -> bool {
        let inventory = &comparison.inventory;
        let may_lack_record = size::is_slow_to_save(app) && inventory.hooks.is_empty() && inventory.is_synced();
        let is_asked = app.spec.automated().is_some()
            && (may_lack_record || Options(&app.spec.sync_policy.sync_options).has(SyncOption::SyncOnHookChange));
        let (true, Some(last)) = (is_asked, app.status.history.last()) else { return false };
        let inputs = fingerprint(&(last.id, last.all_revisions(), comparison.rendered.digest, may_lack_record));
        if let Some((_, changed)) = self.unsynced_change.filter(|(known, _)| *known == inputs) {
            return changed;
        }
        let hooks = |it: &Rendered| generated::steady_digest(&it.objects, &it.generated, hook::is_hook);
        let changed = match manifests.deployed(scope, app).await {
            Some(Ok(old)) if may_lack_record => old.steady_digest != comparison.rendered.steady_digest,
            Some(Ok(old)) => hooks(&old) != hooks(&comparison.rendered),
            Some(Err(Unrendered::Pending)) => return false,
            // A revision that was pushed away cannot be compared with, and one sync too many does less harm.
            _ => !comparison.inventory.hooks.is_empty(),
        };
        self.unsynced_change = Some((inputs, changed));
        changed
    }
}

impl Proposal {
    /// A heal only repeats the last sync, so it waits neither for a newer render nor for other apps.
    fn of(decision: Decision, is_refreshing: bool, unmet_dependency: impl FnOnce() -> Option<String>) -> Self {
        let nothing = Self::default();
        match decision {
            Decision::Rest => nothing,
            Decision::Later(time) => Self { requeue: Requeue::at(time), ..nothing },
            Decision::Refuse(why, again) => {
                Self { refusal: Some(why.to_string()), requeue: Requeue::at(again), ..nothing }
            }
            Decision::Start(heal) if heal.sync.as_ref().is_some_and(SyncRequest::is_selective) => {
                Self { start: Some(*heal), ..nothing }
            }
            Decision::Start(_) if is_refreshing => nothing,
            Decision::Start(operation) => match unmet_dependency() {
                None => Self { start: Some(*operation), ..nothing },
                dependency => Self { dependency, ..nothing },
            },
        }
    }
}

fn decide(scope: &Scope, app: &Application, comparison: &Comparison, must_sync: bool) -> Decision {
    let Comparison { rendered, targets, inventory, hold, .. } = comparison;
    let now = Time::now();
    let situation = Situation { app, inventory, revisions: &rendered.revisions, hold: hold.as_ref(), must_sync, now };
    let decision = auto::decide(&situation);
    if !matches!(decision, Decision::Start(_)) {
        return decision;
    }
    if scope.is_local()
        && let Some(rival) = auto::rival_controller(&targets.objects, &scope.engine.config.namespace)
    {
        let why = &format!(
            "{} would start Argo CD's controller beside Skiff. Remove it from the source, or sync by hand to go back to Argo CD",
            rival.key().describe()
        );
        return Decision::Refuse(Reason::SyncSkipped { sync: "the automated sync", why }.into(), None);
    }
    permitted(scope, app, decision, now)
}

/// The decision, if the project's sync windows allow it.
fn permitted(scope: &Scope, app: &Application, decision: Decision, now: Time) -> Decision {
    let window = scope.project.window(app, &scope.cluster_id, SyncKind { manual: false, started_at: None }, now);
    match (window.open, window.problems.is_empty()) {
        (true, _) => decision,
        (false, true) => window.changes_at.map_or(Decision::Rest, Decision::Later),
        (false, false) => Decision::Refuse(window.problems.join("; "), window.changes_at),
    }
}

fn unmet_dependency(scope: &Scope, app: &Application) -> Option<String> {
    // Set before the others are read, so that no change of theirs is missed.
    scope.handle.follows_others.store(true, Ordering::Relaxed);
    let apps = &scope.engine.apps;
    let find = |name: &str| match name.split_once('/') {
        Some((namespace, name)) => apps.at(namespace, name),
        None => apps.at(app.namespace(), name).or_else(|| apps.handle(name)),
    };
    dependencies::unmet(app, |name| Some(find(name)?.app()))
}

/// Whether the running sync is an automated one, of something that renders differently from the newest.
async fn is_outdated(
    scope: &Scope,
    app: &Application,
    comparison: &Comparison,
    manifests: &mut Manifests,
    synced: Option<&Rendered>,
) -> bool {
    let Some(state) = app.status.operation_state.as_ref().filter(|it| it.operation.initiated_by.automated) else {
        return false;
    };
    let Some(request) = state.operation.sync.as_ref().filter(|_| app.spec.automated().is_some()) else {
        return false;
    };
    let (sources, revisions) = match &state.sync_result {
        Some(result) => (result.all_sources(), result.all_revisions()),
        None => (request.all_sources(), request.all_revisions()),
    };
    if revisions.is_empty()
        || (revisions == comparison.rendered.revisions && same_sources(sources, app.spec.all_sources()))
    {
        return false;
    }
    let synced = match synced {
        Some(rendered) => Ok(rendered.clone()),
        None => manifests.at(scope, app, sources, revisions).await,
    };
    match synced {
        Ok(synced) => synced.steady_digest != comparison.rendered.steady_digest,
        Err(why) => matches!(why, Unrendered::Failed(_)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn starts(sync: Value, is_refreshing: bool, dependency: Option<&str>) -> bool {
        let decision = Decision::Start(serde_json::from_value(json!({"sync": sync})).unwrap());
        Proposal::of(decision, is_refreshing, || dependency.map(String::from)).start.is_some()
    }

    #[test]
    fn a_full_sync_waits_for_a_newer_render_and_for_other_apps() {
        assert!(starts(json!({}), false, None));
        assert!(!starts(json!({}), true, None) && !starts(json!({}), false, Some("database")));
    }

    #[test]
    fn a_heal_waits_for_neither() {
        assert!(starts(json!({"resources": [{"kind": "ConfigMap", "name": "a"}]}), true, Some("database")));
    }
}
