//! The task of one Application. Each time it is woken it makes one pass: compare, decide, sync, save.
//!
//! All that a pass depends on is in the cluster and in Git. [`Memory`] only spares it work.

mod apply;
mod automate;
mod claims;
mod compare;
mod delete_hooks;
mod deletion;
mod draft;
mod drive;
mod generated;
mod halt;
mod manifests;
mod observation;
mod orphans;
mod prepare;
mod preview;
mod prunes;
mod remover;
mod scope;
mod tie;
mod verdicts;
mod view;
mod vitals;
mod wave;
mod writer;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::FutureExt;
use tokio::sync::watch;

use self::draft::Draft;
use self::drive::Drive;
use self::scope::{Scope, Scoped};
use self::tie::Tie;
pub use self::vitals::health_of;
use super::Controller;
use super::connection::Connection;
use super::registry::Handle;
use crate::api::ConditionType;
use crate::base::Time;
use crate::cluster::{ApiError, Interest, StatusChanges};
use crate::settings::IgnoreStatus;
use crate::source::{Freshness, Rendered};
use crate::sync::approval::Receipt;
use crate::sync::{fights::Fights, operation, questions, retry, status};

/// How soon to look again after an error that no watch will report the end of.
const RECHECK: Duration = Duration::from_secs(10);
/// After this many passes in a row were cut short, the app's status says why.
const PATIENCE: i64 = 4;

/// Why a pass was cut short. Nothing is concluded from it.
#[derive(Debug, thiserror::Error)]
enum Interrupt {
    #[error("the Application has changed")]
    Stale,
    #[error("the manifests are not rendered yet")]
    Unrendered,
    #[error(transparent)]
    Api(#[from] ApiError),
}

struct Memory {
    tie: Tie,
    /// What the rest of this was learnt from.
    connection: Arc<Connection>,
    /// The controller's own sweep for strays covers only the cluster that it runs in.
    needs_sweep: bool,
    manifests: manifests::Manifests,
    /// Set in a preview, in place of the app's own.
    previewed: Option<Rendered>,
    targets: view::TargetCache,
    interest: Interest,
    statuses: Arc<StatusChanges>,
    /// The last pass found nothing to do, so a change of an object's status matters only if its health follows.
    is_at_rest: bool,
    /// The value of the refresh annotation for which a render has been asked for.
    heeded_refresh: Option<String>,
    basis: verdicts::Basis,
    verdicts: verdicts::Verdicts,
    vitals: vitals::Vitals,
    /// A digest of the app's jq expressions, once they are known to compile.
    sound_expressions: u64,
    attempt: Option<prepare::Attempt>,
    claims: claims::FreshClaims,
    stakes: prunes::Stakes,
    /// Whether the hooks differ from those last deployed, and a digest of what was compared.
    hook_change: Option<(u64, bool)>,
    input_change: generated::InputChange,
    /// The installed CRD drops `generatedFields` from a status.
    omits_generated: bool,
    fights: Fights,
    orphans: Option<orphans::Count>,
    deletion: deletion::Deletion,
    /// When to make a pass even if nothing happens.
    due: Option<Instant>,
}

struct Pass<'a> {
    controller: &'a Controller,
    handle: &'a Handle,
    memory: &'a mut Memory,
    draft: Draft,
}

impl Memory {
    fn new(controller: &Controller, connection: &Arc<Connection>, handle: &Handle) -> Self {
        let mut interest = interest(connection, handle);
        Self {
            tie: Tie::default(),
            connection: connection.clone(),
            needs_sweep: false,
            manifests: manifests::Manifests::new(controller.sources.clone()),
            previewed: None,
            targets: Default::default(),
            statuses: interest.divert_statuses(),
            interest,
            is_at_rest: false,
            heeded_refresh: None,
            basis: Default::default(),
            verdicts: Default::default(),
            vitals: Default::default(),
            sound_expressions: 0,
            attempt: None,
            claims: Default::default(),
            stakes: Default::default(),
            hook_change: None,
            input_change: Default::default(),
            omits_generated: false,
            fights: Fights::default(),
            orphans: None,
            deletion: Default::default(),
            due: None,
        }
    }

    async fn poll(&mut self, began: Instant) {
        // If this fails, the app's next pass says so.
        let platform = self.connection.platform().await.ok();
        self.manifests.poll(began, platform);
    }

    /// Returns when there is reason for a pass.
    async fn idle(&mut self, controller: &Controller, handle: &Handle, polls: &mut watch::Receiver<Instant>) {
        loop {
            let (due, may_poll) = (self.due, !self.manifests.is_busy());
            let is_due = tokio::select! {
                () = handle.wake.notified() => true,
                () = self.tie.changed() => true,
                () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now).into()), if due.is_some() => true,
                has_news = self.manifests.finished() => has_news,
                objects = self.statuses.next() => {
                    !self.is_at_rest
                        || Box::pin(self.vitals.would_change(&objects, &controller.settings(), &controller.scripts)).await
                }
                _ = polls.changed(), if may_poll => {
                    let began = *polls.borrow_and_update();
                    if !controller.is_skipped(&handle.app()) {
                        Box::pin(self.poll(began)).await;
                    }
                    self.manifests.is_refreshing() && !self.manifests.is_busy()
                }
            };
            if is_due {
                return;
            }
        }
    }

    fn wake_in(&mut self, wait: Duration) {
        let due = Instant::now() + wait.min(Duration::from_secs(24 * 3600));
        self.due = Some(self.due.map_or(due, |earlier| earlier.min(due)));
    }

    fn wake_at(&mut self, time: Option<Time>) {
        if let Some(time) = time {
            self.wake_in(time.remaining() + Duration::from_millis(5));
        }
    }
}

fn interest(connection: &Connection, handle: &Handle) -> Interest {
    Interest::new(connection.cluster.clone(), &handle.instance, handle.wake.clone())
}

/// Runs until the Application is gone. A bug that one app's data sets off stops no other app.
pub(super) async fn keep(controller: Arc<Controller>, handle: Arc<Handle>) {
    while AssertUnwindSafe(work(&controller, &handle)).catch_unwind().await.is_err() {
        tracing::error!(app = handle.app().name(), "the work on this app crashed, and starts over; please report this");
        tokio::time::sleep(RECHECK).await;
    }
    controller.sources.forget(&handle.instance);
}

async fn work(controller: &Controller, handle: &Handle) {
    let mut memory = Memory::new(controller, &controller.home, handle);
    let (mut polls, mut interruptions) = (controller.poll.subscribe(), 0);
    while !handle.is_gone() {
        (memory.due, memory.is_at_rest) = (None, false);
        // Boxed, so that an app at rest does not hold the memory of a pass.
        let mut pass = Box::new(Pass { controller, handle, memory: &mut memory, draft: Draft::new(handle.app()) });
        let (began, outcome) = (Instant::now(), Box::pin(pass.run()).await);
        controller.passes.lock().observe(began.elapsed().as_secs_f64());
        match outcome {
            Ok(()) | Err(Interrupt::Unrendered) => interruptions = 0,
            Err(Interrupt::Stale) => continue,
            Err(Interrupt::Api(error)) => {
                interruptions += 1;
                Box::pin(pass.report_interruption(&error, interruptions)).await;
                tokio::time::sleep(retry::backoff(Duration::from_millis(250), 2, RECHECK, interruptions)).await;
                if polls.has_changed().unwrap_or(false) {
                    // The next commit may be what ends the trouble.
                    let began = *polls.borrow_and_update();
                    Box::pin(pass.memory.poll(began)).await;
                }
                continue;
            }
        }
        drop(pass);
        memory.idle(controller, handle, &mut polls).await;
    }
    Box::pin(halt::abandon(controller, handle, memory)).await;
}

impl Pass<'_> {
    async fn run(&mut self) -> Result<(), Interrupt> {
        if self.handle.is_doubted.load(Ordering::Relaxed) {
            self.reload().await?;
            self.handle.is_doubted.store(false, Ordering::Relaxed);
            return Err(Interrupt::Stale);
        }
        self.settle_approval();
        if self.controller.config.observe {
            return self.observe().await;
        }
        if self.controller.is_skipped(&self.draft.app) {
            return Ok(());
        }
        self.handle.follows_others.store(false, Ordering::Relaxed);
        if let Some(requested) = self.draft.app.operation.clone().filter(|_| !operation::is_running(&self.draft.app)) {
            self.begin(requested);
            self.memory.manifests.ask(Freshness::Requested(Instant::now()));
        }
        let scope = self.scope().await?;
        loop {
            if self.draft.app.deleted_at().is_some() && !operation::is_running(&self.draft.app) {
                return self.delete_app(&scope).await;
            }
            let comparison = match self.compare(&scope).await {
                Err(Interrupt::Unrendered) if self.must_terminate() => None,
                Err(Interrupt::Unrendered) => return self.save().await,
                other => other?,
            };
            let successor = match (&scope, &comparison) {
                (Ok(scope), Some(comparison)) => self.automate(scope, comparison).await?,
                _ => None,
            };
            if !operation::is_running(&self.draft.app)
                || self.drive(&scope, comparison.as_ref(), successor).await? == Drive::Idle
            {
                self.settle_approval();
                self.memory.is_at_rest = comparison.is_some()
                    && !operation::is_running(&self.draft.app)
                    && scope.is_ok_and(|it| it.settings.compare.ignore_status == IgnoreStatus::All);
                return self.save().await;
            }
        }
    }

    /// Binds an approval that has appeared to what the status asks about, and forgets one that is spent.
    fn settle_approval(&mut self) {
        let questions = questions::standing(&self.draft.app);
        Receipt::settle(&mut self.draft.app.metadata, &questions);
    }

    /// Nothing that was learnt through one connection is used with another.
    async fn scope(&mut self) -> Result<Scoped, ApiError> {
        let scope = Scope::resolve(self.controller, &self.draft.app, &mut self.memory.tie).await?;
        let home = &self.controller.home;
        let connection = scope.as_ref().map_or(home, |it| &it.connection);
        if !Arc::ptr_eq(connection, &self.memory.connection) {
            let (tie, needs_sweep) = (std::mem::take(&mut self.memory.tie), !Arc::ptr_eq(connection, home));
            let old = std::mem::replace(self.memory, Memory::new(self.controller, connection, self.handle));
            (self.memory.tie, self.memory.needs_sweep, self.memory.manifests) = (tie, needs_sweep, old.manifests);
            self.memory.manifests.forget();
        }
        Ok(scope)
    }

    async fn report_interruption(&mut self, error: &ApiError, count: i64) {
        if *error == ApiError::ReadOnly {
            return;
        }
        if count.count_ones() == 1 {
            tracing::warn!(app = self.draft.app.name(), "will try again: {}", self.masker().text(&error.to_string()));
        }
        if count >= PATIENCE {
            self.draft = Draft::new(self.handle.app());
            status::set_condition(
                &mut self.draft.app.status,
                ConditionType::UnknownError,
                Some(error.to_string()),
                Time::now(),
            );
            if self.controller.config.observe {
                return self.keep_observation();
            }
            let _ = self.save().await;
        }
    }
}
