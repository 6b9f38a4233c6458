//! The standing comparison of one app with its own sources, which the controller repeats whenever the app is woken.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::compare::{self, Comparison};
use super::connection::Connection;
use super::health_cache::HealthCache;
use super::manifests::Unrendered;
use super::orphans::Orphans;
use super::pods::PodChecks;
use super::registry::Handle;
use super::report::{Findings, Outcome};
use super::requeue::{RECHECK, Requeue};
use super::rollback::{self, LeftRender};
use super::scope::{Scope, Scoped};
use super::snapshot::{Caches, Failure, LiveView, Snapshot};
use super::verdicts::Verdicts;
use super::{Engine, generated};
use crate::api::{Application, Condition, ConditionType, Reason};
use crate::cluster::{ApiError, StatusChanges};
use crate::manifest::annotation::REFRESH;
use crate::source::{Freshness, Rendered, SourceError};
use crate::sync::operation;
use crate::sync::rollback::{Rollback, as_followed};

/// Compares one app over one connection.
pub struct Comparer {
    pub connection: Arc<Connection>,
    pub caches: Caches,
    pub view: LiveView,
    /// Where changes of an object's status alone are reported. They do not wake the app.
    pub statuses: Arc<StatusChanges>,
    orphans: Orphans,
    pods: PodChecks,
    left: LeftRender,
    /// The controller's own sweep for strays covers only the cluster that it runs in.
    needs_sweep: bool,
    /// The value of the refresh annotation for which a render has been asked for.
    heeded_refresh: Option<String>,
}

impl Comparer {
    pub fn new(engine: &Engine, connection: &Arc<Connection>, handle: &Handle) -> Self {
        let mut view = LiveView::new(connection, handle);
        Self {
            connection: connection.clone(),
            caches: Caches::default(),
            statuses: view.interest.divert_statuses(),
            view,
            orphans: Orphans::default(),
            pods: PodChecks::default(),
            left: LeftRender::default(),
            needs_sweep: !Arc::ptr_eq(connection, &engine.connections.home),
            heeded_refresh: None,
        }
    }

    /// `None` while the app's first manifests are being rendered. A rollback that Git has ended is taken off the app.
    pub async fn compare(&mut self, scoped: &Scoped, app: &mut Application) -> Result<Option<Findings>, ApiError> {
        let objections: Vec<Condition> = match scoped {
            Ok(scope) => {
                let objections = scope.objections(app.spec.all_sources());
                objections.into_iter().map(|it| Condition::new(ConditionType::InvalidSpecError, it)).collect()
            }
            Err(why) => vec![why.condition()],
        };
        let scope = scoped.as_ref().ok().filter(|_| objections.is_empty());
        let (mut conditions, mut requeue) = compare::configuration_warnings(app, scope.map(|it| &*it.settings));
        let outcome = match scope {
            None => {
                conditions.extend(objections);
                self.caches.manifests.forget();
                Outcome::Invalid
            }
            Some(scope) => match self.compare_valid(scope, app).await {
                Ok(comparison) => {
                    conditions.extend(comparison.conditions.iter().cloned());
                    if let Some(Err(error)) = &comparison.newest {
                        // It is kept out of the comparison, so that what a rollback holds is still healed.
                        let reason = Reason::NoTargetState { error: &error.to_string() };
                        conditions.push(Condition::new(ConditionType::ComparisonError, reason));
                    }
                    requeue |= comparison.requeue;
                    Outcome::Compared(Box::new(comparison))
                }
                Err(Failure::Interrupt(error)) => return Err(error),
                Err(Failure::Unrendered) => return Ok(None),
                Err(Failure::Unreadable(condition)) => {
                    conditions.push(condition);
                    requeue |= Requeue::after(RECHECK);
                    self.health_alone(scope, app).await
                }
                Err(Failure::Error(condition)) => {
                    conditions.push(condition);
                    self.health_alone(scope, app).await
                }
            },
        };
        let is_fresh = !self.caches.manifests.is_refreshing();
        if is_fresh {
            self.heeded_refresh = None;
        }
        Ok(Some(Findings { outcome, conditions, is_fresh, requeue }))
    }

    async fn compare_valid(&mut self, scope: &Scope, app: &mut Application) -> Result<Comparison, Failure> {
        self.heed_refresh(scope, app).await?;
        let (mut snapshot, mut newest) = self.snapshot(scope, app).await?;
        let Snapshot { targets, inventory, .. } = &snapshot;
        if !operation::is_running(app)
            && newest.is_none()
            && generated::are_kept(app, targets)
            && generated::was_deleted(app, targets, inventory)
        {
            self.caches.manifests.renew();
            (snapshot, newest) = self.snapshot(scope, app).await?;
        }
        let mut comparison = compare::compare(scope, &as_followed(app), snapshot, &mut self.caches).await?;
        let (orphans, recount) = self.orphans.check(scope, &comparison.inventory).await?;
        let pods = self.pods.look(scope, app, &comparison.inventory).await;
        comparison.conditions.extend(orphans.into_iter().chain(pods.warnings));
        comparison.requeue |= recount | pods.requeue;
        self.caches.manifests.note_reported();
        Ok(Comparison { newest, crashing: pods.crashing, ..comparison })
    }

    /// Of Git's newest render. If a rollback holds, of its deployment, and then the newest render comes with it.
    async fn snapshot(
        &mut self,
        scope: &Scope,
        app: &mut Application,
    ) -> Result<(Snapshot, Option<Result<Rendered, SourceError>>), Failure> {
        let manifests = &mut self.caches.manifests;
        let newest = manifests.current(scope, &operation::without_dry_run(app)).await;
        if let Ok(newest) = &newest {
            Box::pin(self.left.follow(scope, app, newest, manifests)).await;
        }
        let (rendered, newest) = match (newest, Rollback::holding(app)) {
            (Ok(newest), Some(hold)) => {
                (Box::pin(rollback::held(scope, app, &hold, manifests)).await?, Some(Ok(newest)))
            }
            (Err(Unrendered::Failed(error)), Some(hold)) => {
                (Box::pin(rollback::held(scope, app, &hold, manifests)).await?, Some(Err(error)))
            }
            (newest, _) => (newest?, None),
        };
        let snapshot = Box::pin(self.view.snapshot(scope, &as_followed(app), rendered, None, &mut self.caches)).await?;
        Ok((snapshot, newest))
    }

    async fn heed_refresh(&mut self, scope: &Scope, app: &Application) -> Result<(), ApiError> {
        if self.needs_sweep {
            scope.sweep_for_strays(scope.connection.opened).await?;
            self.needs_sweep = false;
        }
        let caches = &mut self.caches;
        if scope.handle.is_behind.swap(false, Ordering::Relaxed) {
            caches.manifests.ask(Freshness::Known);
        }
        let (now, level) = (Instant::now(), app.annotation(REFRESH));
        let heeded = std::mem::replace(&mut self.heeded_refresh, level.map(str::to_owned));
        if level.is_none() || level == heeded.as_deref() {
            return Ok(());
        }
        self.orphans = Orphans::default();
        caches.held.forget();
        caches.verdicts.forget_refusals();
        if level != Some("hard") {
            caches.manifests.ask(Freshness::Requested(now));
            return Ok(());
        }
        caches.manifests.ask(Freshness::Hard(now));
        caches.verdicts = Verdicts::default();
        caches.health = HealthCache::default();
        scope.sweep_for_strays(now).await
    }

    /// The health of the app's objects goes on being followed while its manifests cannot be had.
    async fn health_alone(&mut self, scope: &Scope, app: &Application) -> Outcome {
        let mut live = self.view.read(scope, app, &[]).await.ok();
        if let Some(inventory) = &mut live {
            self.caches.health.examine(inventory, &scope.settings, &scope.engine.scripts).await;
        }
        Outcome::Failed { revisions: self.caches.manifests.last_revisions(), live }
    }
}
