//! One repository, shared by the apps that use it. It lists once and fetches once for all that are waiting.
//!
//! Each lock moves into the blocking work that it guards, so a caller that stops waiting cannot release it early.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use git2::{Oid, Repository};
use parking_lot::Mutex;
use tokio::sync::Mutex as Turn;

use super::comparisons::Comparisons;
use super::disk::{self, Unreadable};
use super::listings::Listings;
use super::mirror::Mirror;
use super::refs::{Extras, Refs, unusual_names};
use super::submodules::{MAX_SUBMODULES, Nested, Parent, Submodule};
use super::transport::Depth;
use crate::source::lane::Lane;
use crate::source::request::Logins;
use crate::source::store::GitRequest;
use crate::source::tree::{Change, Inputs, Store, Tree};
use crate::source::{Commit, CommitDetails, Freshness, Result, SourceError, blocking};

/// The first fetch, one after a repair, and one after another app's repair took the commit away again.
const MAX_FETCHES: usize = 3;
/// Longer than any request waits for its turn behind a failed fetch.
const KEEP_FAILURES: Duration = Duration::from_secs(600);

/// Where the commits are.
pub(super) enum Backend {
    /// A repository on this disk.
    InPlace(PathBuf),
    Mirror(Mirror),
    /// The temporary repository of a merge.
    Merge(PathBuf),
}

struct FailedFetch {
    began: Instant,
    ended: Instant,
    error: SourceError,
}

/// A repository as seen with one set of credentials.
pub struct Repo {
    /// A hash of the URL and the credentials.
    pub identity: String,
    /// Without a login, for messages.
    pub url: String,
    backend: Backend,
    pub(super) parent: Parent,
    listings: Mutex<Listings>,
    extras: Mutex<Extras>,
    listing_turn: Arc<Turn<()>>,
    /// Guards the failures, by the SHA that was wanted.
    fetching_turn: Arc<Turn<HashMap<String, FailedFetch>>>,
    lane: Lane,
    comparisons: Comparisons,
}

impl Repo {
    pub(super) fn new(identity: String, url: String, backend: Backend, parent: Parent) -> Self {
        let (listings, extras, listing_turn, fetching_turn, lane, comparisons) = Default::default();
        Self { identity, url, backend, parent, listings, extras, listing_turn, fetching_turn, lane, comparisons }
    }

    /// The full SHA of the commit that `target` means.
    pub async fn resolve(self: &Arc<Self>, target: &str, tag_prefix: &str, freshness: Freshness) -> Result<String> {
        let is_hex = target.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_hex && target.len() == 40 {
            return Ok(target.to_ascii_lowercase());
        }
        let may_be_sha = is_hex && (7..40).contains(&target.len());
        let refs = if may_be_sha {
            self.refs(freshness, &[]).await?
        } else {
            self.refs_for(target, tag_prefix, freshness).await?
        };
        match refs.find(target, tag_prefix) {
            Some(commit) => Ok(commit.to_string()),
            None if may_be_sha => self.read(target, freshness, None, |commit, _| commit.to_string()).await,
            None => Err(self.unresolved(if target.is_empty() { "HEAD" } else { target }, &refs.advice(target))),
        }
    }

    /// Runs `work` on the commit whose SHA is, or starts with, `sha`. A clone gets the commit first if it must.
    /// `work` starts again after each submodule that has to be fetched. Without `logins`, no submodule gets one.
    pub(in crate::source) async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        sha: &str,
        freshness: Freshness,
        logins: Option<&Logins>,
        work: impl Fn(Oid, &Tree) -> T + Send + Sync + 'static,
    ) -> Result<T> {
        let work = Arc::new(work);
        let (mut fetches, mut needs) = (0, 0);
        loop {
            let (repo, wanted, work, logins) = (self.clone(), sha.to_owned(), work.clone(), logins.cloned());
            let reading = self.lane.run(move || {
                repo.read_on_disk(&wanted, |commit, store| {
                    let nested = Nested::new(store, &repo.parent, logins.as_ref());
                    let outcome = work(commit, &Tree::new(&nested));
                    (outcome, nested.need())
                })
            });
            match reading.await? {
                Ok((outcome, None)) => return Ok(outcome),
                Ok((_, Some(need))) => {
                    needs += 1;
                    fetch_submodule(&need, needs, freshness).await.map_err(|error| need.explain(error))?;
                }
                Err(_) if self.mirror().is_some() && fetches < MAX_FETCHES => {
                    fetches += 1;
                    self.fetch(sha, freshness).await?;
                }
                Err(Unreadable::Absent) => return Err(self.no_such_commit(sha)),
                Err(Unreadable::Damaged(error)) => return Err(error.during(format!("cannot read {}", self.url))),
            }
        }
    }

    /// Whether what was read at `old` is sure to be the same at `new`. Only the first to ask opens the clone.
    pub async fn spares(self: &Arc<Self>, inputs: &Inputs, old: &str, new: &str, freshness: Freshness) -> bool {
        let compare = || async {
            let (repo, old) = (self.clone(), Oid::from_str(old).ok());
            let change = self.read(new, freshness, None, move |new, _| Change::between(&repo.open()?, old?, new));
            // A failure is left for the reading that follows to report.
            change.await.ok().flatten().unwrap_or(Change::Whole)
        };
        inputs.are_spared_by(self.comparisons.of(old, new).get_or_init(compare).await)
    }

    /// The subject, author and time of a commit. A clone gets the commit first if it must.
    pub async fn commit(self: &Arc<Self>, sha: &str, freshness: Freshness) -> Result<Option<Commit>> {
        let repo = self.clone();
        self.read(sha, freshness, None, move |id, _| Some(Commit::of(&repo.open()?.find_commit(id).ok()?))).await
    }

    /// As [`Self::commit`], with the whole message and the tags.
    pub async fn commit_details(self: &Arc<Self>, sha: &str, freshness: Freshness) -> Result<Option<CommitDetails>> {
        let (repo, refs) = (self.clone(), self.refs(freshness, &[]).await?);
        self.read(sha, freshness, None, move |id, _| {
            Some(CommitDetails::of(&repo.open()?.find_commit(id).ok()?, refs.tags_of(id)))
        })
        .await
    }

    /// The commit of each branch.
    pub async fn branch_tips(self: &Arc<Self>, freshness: Freshness) -> Result<BTreeMap<String, String>> {
        let refs = self.refs(freshness, &[]).await?;
        Ok(refs.branches().map(|(name, commit)| (name.to_owned(), commit.to_string())).collect())
    }

    /// Whether HEAD is at this branch's commit. A listing does not say which branch HEAD names.
    pub async fn is_default(self: &Arc<Self>, branch: &str) -> Result<bool> {
        let refs = self.refs(Freshness::Known, &[]).await?;
        let head = refs.find("HEAD", "");
        Ok(refs.branches().any(|(name, commit)| name == branch && Some(commit) == head))
    }

    /// Gets history for commits that the clone has.
    pub(super) async fn deepen(self: &Arc<Self>, commits: [Oid; 2], depth: Depth) -> Result<()> {
        let (turn, repo) = (self.fetching_turn.clone().lock_owned().await, self.clone());
        blocking(move || {
            let (_turn, began, store) = (turn, Instant::now(), &repo.parent.repos.store);
            let fetched = repo.mirror().map_or(Ok(()), |mirror| mirror.deepen(&commits, depth));
            store.counters.lock().fetches += 1;
            store.git_traffic.record(&repo.url, GitRequest::Fetch, began, fetched.is_ok());
            fetched.map_err(|error| error.during(format!("cannot fetch the history of {}", repo.url)))
        })
        .await?
    }

    /// The same repository, with its commits read from the folder of a merge.
    pub(super) fn at(&self, folder: &Path) -> Self {
        Self::new(self.identity.clone(), self.url.clone(), Backend::Merge(folder.into()), self.parent.clone())
    }

    /// Its clone, unless it is read in place.
    pub(super) fn mirror(&self) -> Option<&Mirror> {
        if let Backend::Mirror(mirror) = &self.backend { Some(mirror) } else { None }
    }

    /// Opens what is on disk, with no lock and no fetch.
    pub(super) fn open(&self) -> Option<Repository> {
        match &self.backend {
            Backend::InPlace(path) => self.outside_cache(path).and_then(disk::open).ok(),
            Backend::Mirror(mirror) => mirror.peek(),
            Backend::Merge(path) => disk::open(path).ok(),
        }
    }

    fn read_on_disk<T>(&self, sha: &str, work: impl FnOnce(Oid, &dyn Store) -> T) -> Result<T, Unreadable> {
        match &self.backend {
            Backend::InPlace(path) => disk::read(self.outside_cache(path).map_err(Unreadable::Damaged)?, sha, work),
            Backend::Mirror(mirror) => mirror.read(sha, work),
            Backend::Merge(path) => disk::read(path, sha, work),
        }
    }

    /// Refuses a path among the clones, which would let an app read one without its credentials.
    fn outside_cache<'a>(&self, path: &'a Path) -> Result<&'a Path> {
        match (self.parent.repos.clones.canonicalize(), path.canonicalize()) {
            (Ok(cache), Ok(real)) if real.starts_with(&cache) => Err(SourceError::new("it lies in Skiff's own cache")),
            _ => Ok(path),
        }
    }

    /// A listing that has `target` if the repository does. Most targets are branches or tags, which every listing has.
    async fn refs_for(self: &Arc<Self>, target: &str, tag_prefix: &str, freshness: Freshness) -> Result<Arc<Refs>> {
        let names = unusual_names(target, tag_prefix);
        let is_expected = self.extras.lock().expects(&names);
        if !is_expected {
            let refs = self.refs(freshness, &[]).await?;
            if refs.covers(&names) || refs.find(target, tag_prefix).is_some() {
                return Ok(refs);
            }
        }
        self.extras.lock().add(&names, Instant::now());
        self.refs(freshness, &names).await
    }

    /// `names` must be among the extras.
    async fn refs(self: &Arc<Self>, freshness: Freshness, names: &[String]) -> Result<Arc<Refs>> {
        let known = || self.listings.lock().answer(freshness, names, Instant::now());
        if let Some(answer) = known() {
            return answer;
        }
        let turn = self.listing_turn.clone().lock_owned().await;
        if let Some(answer) = known() {
            return answer;
        }
        let (repo, names) = (self.clone(), names.to_vec());
        blocking(move || {
            let _turn = turn;
            repo.list(freshness, &names)
        })
        .await?
    }

    fn list(&self, freshness: Freshness, names: &[String]) -> Result<Arc<Refs>> {
        self.parent.repos.store.counters.lock().listings += 1;
        let began = Instant::now();
        let scope = self.extras.lock().scope(began);
        let explain = |error: SourceError| error.during(format!("cannot list refs of {}", self.url));
        let listed = match &self.backend {
            Backend::InPlace(path) => self.outside_cache(path).and_then(disk::list),
            Backend::Merge(path) => disk::list(path),
            Backend::Mirror(mirror) => mirror.server.list(&scope).map(|listing| listing.refs),
        };
        self.parent.repos.store.git_traffic.record(&self.url, GitRequest::LsRemote, began, listed.is_ok());
        let outcome = listed.map_err(explain).inspect_err(|error| tracing::warn!("{error}"));
        let (mut listings, now) = (self.listings.lock(), Instant::now());
        let outcome = listings.record(began, now, outcome);
        if let Some(until) = self.mirror().and_then(|it| it.server.paused_until()).filter(|until| *until > began) {
            listings.record_pause(until);
        }
        outcome.or_else(|error| listings.stand_in(freshness, names, now).ok_or(error))
    }

    async fn fetch(self: &Arc<Self>, sha: &str, freshness: Freshness) -> Result<()> {
        let arrived = Instant::now();
        let mut failures = self.fetching_turn.clone().lock_owned().await;
        let is_shared = |it: &&FailedFetch| freshness.since().map_or(it.ended > arrived, |since| it.began >= since);
        if let Some(failure) = failures.get(sha).filter(is_shared) {
            return Err(failure.error.clone());
        }
        let (repo, sha) = (self.clone(), sha.to_owned());
        blocking(move || {
            let began = Instant::now();
            let outcome = repo.obtain(&sha);
            failures.retain(|wanted, failure| *wanted != sha && failure.ended.elapsed() < KEEP_FAILURES);
            if let Err(error) = &outcome {
                failures.insert(sha, FailedFetch { began, ended: Instant::now(), error: error.clone() });
            }
            outcome
        })
        .await?
    }

    fn obtain(&self, sha: &str) -> Result<()> {
        let Some(mirror) = self.mirror() else {
            return self.read_on_disk(sha, |_, _| ()).map_err(|why| match why {
                Unreadable::Absent => self.no_such_commit(sha),
                Unreadable::Damaged(error) => error,
            });
        };
        if mirror.has(sha) {
            return Ok(());
        }
        self.parent.repos.store.counters.lock().fetches += 1;
        let began = Instant::now();
        let fetched = mirror.fetch(sha);
        self.parent.repos.store.git_traffic.record(&self.url, GitRequest::Fetch, began, fetched.is_ok());
        fetched.map_err(|error| error.during(format!("cannot fetch {sha:.7} from {}", self.url)))?;
        if mirror.has(sha) { Ok(()) } else { Err(self.no_such_commit(sha)) }
    }

    fn no_such_commit(&self, sha: &str) -> SourceError {
        let why = if sha.len() == 40 { "there is no such commit" } else { "no commit, or more than one, starts so" };
        self.unresolved(sha, why)
    }

    fn unresolved(&self, target: &str, why: &str) -> SourceError {
        SourceError::new(format!("unable to resolve '{target}' to a commit SHA in {}: {why}", self.url))
    }
}

/// Fetches a submodule's commit, as the `count`th for one reading.
async fn fetch_submodule(need: &Submodule, count: usize, freshness: Freshness) -> Result<()> {
    if count > MAX_SUBMODULES + MAX_FETCHES {
        return Err(SourceError::new(format!("{} does not give the files of {}", need.repo.url, need.commit)));
    }
    need.repo.fetch(&need.commit.to_string(), freshness).await
}
