//! Starts and stops the work for each repository, and answers the dashboard.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{AbortHandle, abortable};
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::board::{Attempt, Board, OpenPull};
use super::remote::Remote;
use super::repository::{Context, Repository};
use super::usage::{self, Usage};
use super::{deployed, planner, pulls};
use crate::controller::{Controller, host_and_path};
use crate::engine::Engine;
use crate::explain::preview::AppPlan;
use crate::net::forge::Forge;
use crate::service::{Principal, Right, Service, Verb};
use crate::settings::Settings;

/// How long the rest of a burst of changed apps is waited for.
const GATHER: Duration = Duration::from_millis(200);

/// Reports to the forges of the repositories whose Secrets name one.
pub struct Reporter {
    controller: Arc<Controller>,
    cx: Context,
    /// By host and path, each with the means to end its work.
    repositories: Mutex<BTreeMap<String, (Arc<Repository>, AbortHandle)>>,
}

impl Reporter {
    pub fn new(controller: Arc<Controller>, engine: Arc<Engine>, service: Arc<Service>) -> Arc<Self> {
        let who = Principal::unrestricted("skiff");
        let cx = Context { engine, service, who, board: Mutex::default(), changes: watch::Sender::default() };
        Arc::new(Self { controller, cx, repositories: Mutex::default() })
    }

    /// Never returns. It acts only while this replica leads, which one that observes never does.
    pub async fn run(&self) {
        let (mut leading, mut settings) = (self.controller.leading(), self.cx.engine.settings.subscribe());
        self.cx.engine.until_ready().await;
        loop {
            let _ = settings.wait_for(|it| it.repositories.has_forges()).await;
            let _ = leading.wait_for(|leads| *leads).await;
            let began_with = self.cx.engine.settings();
            let find = |name: &str| self.repositories.lock().get(name).map(|it| it.0.clone());
            tokio::select! {
                () = Box::pin(self.supervise(&began_with)) => {}
                () = Box::pin(planner::run(&self.cx, find)) => {}
                () = async { drop(leading.wait_for(|leads| !leads).await) } => {}
                // A new login starts all over, as a restart does.
                () = async { drop(settings.wait_for(|it| it.repositories != began_with.repositories).await) } => {}
            }
            self.repositories.lock().clear();
            self.cx.edit(|board| *board = Board::default());
        }
    }

    /// Polls the repository that has these addresses.
    pub fn poke(&self, repo_urls: &[String]) {
        let repositories = self.repositories.lock();
        for (repository, _) in repo_urls.iter().filter_map(|url| repositories.get(&host_and_path(url)?)) {
            repository.poked.notify_one();
        }
    }

    /// By repository, newest first. Only the leader knows of any.
    pub fn pulls(&self, who: &Principal) -> Vec<OpenPull> {
        let mut all = Vec::from_iter(self.cx.board.lock().entries.iter().map(|(id, it)| it.shown(&id.0)));
        if all.is_empty() || !self.may_see(who) {
            return Vec::new();
        }
        all.sort_by(|a, b| a.repository.cmp(&b.repository).then(b.number.cmp(&a.number)));
        all
    }

    /// A plan that is not in memory is made next, and [`Self::changes`] tells when to ask again. A pull request that
    /// is skipped or has a conflict has none.
    pub fn plan(&self, who: &Principal, repository: &str, number: u64) -> Option<Arc<Vec<AppPlan>>> {
        if !self.may_see(who) {
            return None;
        }
        let (id, mut board) = ((repository.to_owned(), number), self.cx.board.lock());
        if let Some(plan) = board.plan(&id) {
            return Some(plan);
        }
        let entry = board.entries.get_mut(&id).filter(|it| it.has_plan && it.viewing.is_none())?;
        entry.viewing = Some(Attempt::now());
        self.cx.changes.send_replace(());
        None
    }

    /// Tells when the pull requests or their plans have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.cx.changes.subscribe()
    }

    /// A pull request may touch any app.
    fn may_see(&self, who: &Principal) -> bool {
        let Context { engine, service, .. } = &self.cx;
        who.sees_apps_anywhere() && engine.apps.all().iter().all(|app| service.may(who, Right::App(Verb::Get, app)))
    }

    /// Never returns.
    async fn supervise(&self, settings: &Settings) {
        let engine = &self.cx.engine;
        let (mut apps, mut sets) = (engine.apps.changes.subscribe(), engine.sets.subscribe());
        let (mut work, mut unusable) = (FuturesUnordered::new(), BTreeSet::new());
        loop {
            apps.mark_unchanged();
            let all_sets = Vec::from_iter(sets.borrow_and_update().values().cloned());
            let has_forge = |url: &str, project: &str| settings.repositories.forge(url, project).is_some();
            for (name, usage) in self.update(usage::survey(&engine.apps.all(), &all_sets, has_forge)) {
                let Some(repository) = open(settings, name, usage, &mut unusable) else { continue };
                let (task, handle) = abortable(self.serve(repository.clone()));
                self.repositories.lock().insert(repository.name.clone(), (repository, handle));
                work.push(task);
            }
            let changed = async {
                tokio::select! {
                    _ = apps.changed() => {}
                    _ = sets.changed() => {}
                }
                tokio::time::sleep(GATHER).await;
            };
            let working = async {
                while work.next().await.is_some() {}
                std::future::pending::<()>().await;
            };
            tokio::select! {
                () = changed => {}
                () = working => {}
            }
        }
    }

    /// Ends the work for repositories that are no longer used. Returns the new ones.
    fn update(&self, mut used: BTreeMap<String, Usage>) -> BTreeMap<String, Usage> {
        self.repositories.lock().retain(|name, (repository, handle)| {
            let Some(usage) = used.remove(name) else {
                handle.abort();
                self.cx.edit(|board| board.retain(|id| id.0 != *name));
                return false;
            };
            *repository.usage.lock() = usage;
            true
        });
        used
    }

    async fn serve(&self, repository: Arc<Repository>) {
        tokio::join!(pulls::follow(&self.cx, &repository), deployed::follow(&self.cx, &repository));
    }
}

/// `unusable` has the repositories that were warned of.
fn open(settings: &Settings, name: String, usage: Usage, unusable: &mut BTreeSet<String>) -> Option<Arc<Repository>> {
    let login = usage.login.clone()?;
    match Forge::for_repository(&settings.repositories.forge(&login.0, &login.1)?, &login.0) {
        Ok(client) => Some(Arc::new(Repository::new(name.clone(), login, Remote::new(name, client), usage))),
        Err(error) => {
            if unusable.insert(name.clone()) {
                tracing::warn!("cannot report to the forge of {name}: {error}");
            }
            None
        }
    }
}
