//! An app's rendered manifests. They are fetched and rendered in the background, so that no pass waits for the network.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;

use super::cluster_data::{self, LastRender, Reader};
use super::scope::Scope;
use crate::api::{Application, Source};
use crate::base::fingerprint;
use crate::source::{self, Freshness, Platform, Rendered, Request, SourceError, Sources};

/// How long a pass waits for a render before it goes on without. Most take less, and then cost only one pass.
const GRACE: Duration = Duration::from_secs(2);

type Outcome = Result<Rendered, SourceError>;

/// Why there are no manifests.
#[derive(Debug, thiserror::Error)]
pub enum Unrendered {
    /// The app is woken when they are there.
    #[error("waiting for the manifests")]
    Pending,
    #[error(transparent)]
    Failed(#[from] SourceError),
}

/// The renders of one app, and the jobs that make them.
#[derive(Default)]
pub struct Manifests {
    /// For a person's preview, which nothing would wake.
    pub waits_without_limit: bool,
    /// The last render of the app's own sources.
    last: Option<(Request, Outcome)>,
    /// What the next one must be.
    asked: Option<Freshness>,
    renewal: Renewal,
    /// The job that runs for the app's own sources.
    own: Option<Job>,
    /// The renders of other sources or revisions, by a digest of those.
    others: HashMap<u64, Other>,
    tasks: JoinSet<Finished>,
    /// For an app whose charts read its cluster, with the version of the project that let them.
    reader: Option<Arc<Reader>>,
    project_version: Option<String>,
}

/// Where a request for new generated values stands.
#[derive(Clone, Copy, Default, PartialEq)]
enum Renewal {
    #[default]
    Unasked,
    Asked,
    /// No comparison has reported the result yet, so the reason to ask still shows.
    Begun,
}

struct Job {
    request: Request,
    is_poll: bool,
    began: Instant,
    task: tokio::task::AbortHandle,
}

enum Other {
    Running(Instant, tokio::task::Id),
    Done(Outcome),
}

enum Finished {
    Poll { is_unchanged: bool },
    Own(Outcome),
    Other(u64, Outcome),
}

/// Manifests that an operation brought along.
pub fn inline(texts: &[String]) -> Result<Rendered, Unrendered> {
    Ok(Rendered::of(source::parse_manifests(texts)?))
}

fn same_source(a: &Request, b: &Request) -> bool {
    (&a.sources, &a.app.project, &a.app.namespace) == (&b.sources, &b.app.project, &b.app.namespace)
}

impl Manifests {
    /// A pending hard refresh is not downgraded by a normal one.
    pub fn ask(&mut self, freshness: Freshness) {
        let is_weaker = matches!((self.asked, freshness), (Some(_), Freshness::Known) | (Some(Freshness::Hard(_)), _));
        // The last good listing must not hide that a refresh has failed since.
        let would_hide = matches!((&self.last, freshness), (Some((_, Err(_))), Freshness::Known));
        if !is_weaker && !would_hide {
            self.asked = Some(freshness);
        }
    }

    /// Has the next render generate its values anew.
    pub fn renew(&mut self) {
        if self.renewal == Renewal::Unasked {
            self.renewal = Renewal::Asked;
            self.asked.get_or_insert(Freshness::Known);
        }
    }

    /// Notes that a comparison has used the last render.
    pub fn note_reported(&mut self) {
        self.renewal = Renewal::Unasked;
    }

    /// Whether a newer render of the app's own sources is on its way.
    pub fn is_refreshing(&self) -> bool {
        self.asked.is_some() || self.own.as_ref().is_some_and(|job| !job.is_poll)
    }

    /// Whether a poll would have to wait for its turn.
    pub fn is_busy(&self) -> bool {
        self.own.is_some()
    }

    /// Whether this is the render of the app's own sources, and not of others that a sync or a preview asked for.
    pub fn is_current(&self, rendered: &Rendered) -> bool {
        self.last().is_some_and(|last| last.digest == rendered.digest)
    }

    /// The last render of the app's own sources, if it succeeded.
    pub fn last(&self) -> Option<&Rendered> {
        self.last.as_ref()?.1.as_ref().ok()
    }

    /// What the last render of the app's own sources was of, as far as it got.
    pub fn last_revisions(&self) -> Vec<String> {
        match &self.last {
            Some((_, Ok(rendered))) => rendered.revisions.clone(),
            Some((_, Err(error))) => error.revisions.clone(),
            None => Vec::new(),
        }
    }

    /// For an app that may not be rendered now.
    pub fn forget(&mut self) {
        self.cancel_own();
        (self.last, self.asked) = (None, None);
        self.forget_others();
    }

    /// What is asked for after this is looked up anew.
    pub fn forget_others(&mut self) {
        self.others.clear();
    }

    /// Begins to look for something new to render.
    pub fn poll(&mut self, sources: &Arc<Sources>, began: Instant, platform: Option<Arc<Platform>>) {
        // This frees the renders of other revisions, and lets those that failed be tried again.
        self.others.retain(|_, other| matches!(other, Other::Running(..)));
        let Some((request, last)) = self.last.as_mut().filter(|_| self.own.is_none()) else { return };
        request.freshness = Freshness::Polled(began);
        request.platform = platform.or(request.platform.take());
        let Ok(rendered) = last else { return self.ask(Freshness::Retried(began)) };
        let (sources, request, last) = (sources.clone(), request.clone(), LastRender::from(&*rendered));
        let (polled, reader) = (request.clone(), self.reader.clone());
        let task = self.tasks.spawn(async move {
            let is_unchanged = cluster_data::is_unchanged(&sources, &polled, reader.as_deref(), &last).await;
            Finished::Poll { is_unchanged }
        });
        self.own = Some(Job { request, is_poll: true, began: Instant::now(), task });
    }

    /// Returns when a job has ended, with whether that calls for a pass.
    pub async fn finished(&mut self) -> bool {
        loop {
            match self.tasks.join_next_with_id().await {
                Some(Ok((id, finished))) => return self.take(id, finished),
                Some(Err(error)) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                Some(Err(_)) => {}
                None => std::future::pending().await,
            }
        }
    }

    fn take(&mut self, id: tokio::task::Id, finished: Finished) -> bool {
        match (finished, self.own.take_if(|job| job.task.id() == id)) {
            (Finished::Poll { is_unchanged: false }, Some(job)) => self.ask(job.request.freshness),
            (Finished::Own(outcome), Some(job)) => {
                self.last = Some((Request { renews: false, ..job.request }, outcome))
            }
            (Finished::Other(key, outcome), _) if matches!(self.others.get(&key), Some(Other::Running(_, it)) if *it == id) =>
            {
                self.others.insert(key, Other::Done(outcome));
            }
            _ => return self.asked.is_some(),
        }
        true
    }

    /// Returns false if no job ends within the grace of one that `began` then.
    async fn await_any(&mut self, began: Instant) -> bool {
        if self.waits_without_limit {
            self.finished().await;
            return true;
        }
        tokio::time::timeout_at((began + GRACE).into(), self.finished()).await.is_ok()
    }

    fn cancel_own(&mut self) {
        let Some(job) = self.own.take() else { return };
        job.task.abort();
        if !job.is_poll {
            self.ask(job.request.freshness);
        }
    }

    /// Drops the renders that read the cluster on other terms than the app has now.
    fn follow_terms(&mut self, scope: &Scope, app: &Application) {
        let reader = scope.reader(app).map(Arc::new);
        let project_version = reader.as_ref().and_then(|_| scope.project_version.clone());
        let terms = |reader: &Option<Arc<Reader>>| reader.as_ref().map(|it| it.terms);
        if terms(&reader) != terms(&self.reader) || project_version != self.project_version {
            self.cancel_own();
            self.last = None;
            self.forget_others();
        }
        (self.reader, self.project_version) = (reader, project_version);
    }

    /// The render of the app's own sources. While a newer one is slow to come, the last one stands in.
    /// Manifests that the last operation brought along stand in for Git's, unless Git is followed by itself.
    pub async fn current(&mut self, scope: &Scope, app: &Application) -> Result<Rendered, Unrendered> {
        let last_sync = app.status.operation_state.as_ref().and_then(|state| state.operation.sync.as_ref());
        if let Some(sync) =
            last_sync.filter(|it| !it.manifests.is_empty() && !it.dry_run && app.spec.automated().is_none())
        {
            self.forget();
            return inline(&sync.manifests);
        }
        self.follow_terms(scope, app);
        let wanted = scope.request(app, Freshness::Known);
        if self.own.as_ref().is_some_and(|job| !same_source(&job.request, &wanted)) {
            self.cancel_own();
        }
        let newest = self.own.as_ref().map(|job| &job.request).or(self.last.as_ref().map(|(request, _)| request));
        if !newest.is_some_and(|it| same_source(it, &wanted) && Arc::ptr_eq(&it.settings, &scope.settings)) {
            let compared = app.status.sync.as_ref().and_then(|sync| sync.compared_to.as_ref());
            // At start, and when the settings change, all apps share one listing.
            let shares = self.asked.is_none() && compared.is_some_and(|it| it.all_sources() == wanted.sources);
            self.ask(Freshness::Requested(if shares { *scope.engine.poll.borrow() } else { Instant::now() }));
        }
        while self.is_refreshing() {
            let began = match &self.own {
                Some(job) => job.began,
                None => self.start(&scope.engine.sources, &wanted),
            };
            if !self.await_any(began).await {
                break;
            }
        }
        let awaits_renewal = self.renewal == Renewal::Asked || self.own.as_ref().is_some_and(|job| job.request.renews);
        match &self.last {
            Some((request, outcome)) if same_source(request, &wanted) && !awaits_renewal => Ok(outcome.clone()?),
            _ => Err(Unrendered::Pending),
        }
    }

    fn start(&mut self, sources: &Arc<Sources>, wanted: &Request) -> Instant {
        let (freshness, renews) = (self.asked.take().unwrap_or(Freshness::Known), self.renewal == Renewal::Asked);
        if renews {
            self.renewal = Renewal::Begun;
        }
        let request = Request { freshness, renews, ..wanted.clone() };
        let (sources, rendered, began) = (sources.clone(), request.clone(), Instant::now());
        let reader = self.reader.clone();
        let render = async move { Finished::Own(cluster_data::render(&sources, &rendered, reader.as_deref()).await) };
        let task = self.tasks.spawn(render);
        self.own = Some(Job { request, is_poll: false, began, task });
        began
    }

    /// The manifests of other sources or revisions. An empty list of revisions means the target revisions.
    pub async fn at(
        &mut self,
        scope: &Scope,
        app: &Application,
        sources: &[Source],
        revisions: &[String],
    ) -> Result<Rendered, Unrendered> {
        self.follow_terms(scope, app);
        if let Some((request, Ok(rendered))) = &self.last
            && request.sources == sources
            && rendered.revisions == revisions
        {
            return Ok(rendered.clone());
        }
        let request = scope.request(app, Freshness::Requested(Instant::now()));
        let key = fingerprint(&(serde_json::json!(sources), revisions, &request.app));
        if !self.others.contains_key(&key) {
            let request = Request { sources: sources.to_vec(), revisions: revisions.to_vec(), ..request };
            let (all, reader) = (scope.engine.sources.clone(), self.reader.clone());
            let task = self.tasks.spawn(async move {
                Finished::Other(key, cluster_data::render(&all, &request, reader.as_deref()).await)
            });
            self.others.insert(key, Other::Running(Instant::now(), task.id()));
        }
        while let Some(&Other::Running(began, _)) = self.others.get(&key)
            && self.await_any(began).await
        {}
        match self.others.get(&key) {
            Some(Other::Done(outcome)) => Ok(outcome.clone()?),
            _ => Err(Unrendered::Pending),
        }
    }

    /// The manifests of the last full sync that succeeded, else of the last that was tried. `None` if there was none.
    pub async fn deployed(&mut self, scope: &Scope, app: &Application) -> Option<Result<Rendered, Unrendered>> {
        let (sources, revisions) = match app.status.history.last() {
            Some(last) => (last.all_sources(), last.all_revisions()),
            None => {
                let tried = app.status.operation_state.as_ref()?.sync_result.as_ref()?;
                (tried.all_sources(), tried.all_revisions())
            }
        };
        if !scope.objections(sources).is_empty() {
            return None;
        }
        Some(self.at(scope, app, sources, revisions).await)
    }
}
