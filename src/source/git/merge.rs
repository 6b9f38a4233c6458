//! The merge of two commits. Its objects lie in a temporary repository that borrows all others from the clone.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use git2::{Commit, Oid, Repository, RepositoryInitOptions, Signature, Time};
use tempfile::TempDir;

use super::disk::{self, cause};
use super::repo::Repo;
use super::transport::Depth;
use crate::source::tree::Change;
use crate::source::{Freshness, Result, SourceError, blocking};

/// How much history is fetched, step by step, while the merge base is in doubt.
const STEPS: [Depth; 3] = [Depth::Near, Depth::Far, Depth::Farthest];
/// The most commits that are followed from one side.
const MAX_COMMITS: usize = 20_000;
const MAX_CONFLICTS: usize = 100;

/// How a merge ended.
pub enum Merge {
    Clean(Arc<Merged>),
    /// The first of the paths that conflict.
    Conflict(Vec<String>),
    /// No common ancestor is within reach.
    Unrelated,
}

/// A merge commit. It is deleted when this is dropped.
pub struct Merged {
    pub(in crate::source) repo: Arc<Repo>,
    pub(in crate::source) commit: String,
    /// What the merge does to the base.
    pub(in crate::source) change: Change,
    clone: Arc<Repo>,
    parents: [Oid; 2],
    _folder: TempDir,
}

impl Merged {
    /// Merges `head` into `base`. Both are full SHAs.
    pub(in crate::source) async fn of(clone: &Arc<Repo>, base: &str, head: &str) -> Result<Merge> {
        // The base comes last, so that the apps' next fetch builds on it.
        let (head, base) = (obtain(clone, head).await?, obtain(clone, base).await?);
        let mut steps = STEPS.into_iter();
        loop {
            let (repo, step) = (clone.clone(), steps.next().filter(|_| clone.mirror().is_some()));
            if let Some(merge) = blocking(move || attempt(repo, [base, head], step.is_none())).await?? {
                return Ok(merge);
            }
            let Some(depth) = step else { return Ok(Merge::Unrelated) };
            clone.deepen([base, head], depth).await?;
        }
    }

    /// Fails if the clone has started afresh since the merge, which may have made readings fail.
    pub async fn check(&self) -> Result<()> {
        let (clone, parents) = (self.clone.clone(), self.parents);
        let is_whole = move || clone.open().is_some_and(|it| parents.iter().all(|id| it.find_commit(*id).is_ok()));
        blocking(is_whole).await?.then_some(()).ok_or_else(replaced)
    }
}

fn replaced() -> SourceError {
    SourceError::new("the clone was replaced during the merge; try again")
}

async fn obtain(clone: &Arc<Repo>, sha: &str) -> Result<Oid> {
    if sha.len() != 40 || Oid::from_str(sha).is_err() {
        return Err(SourceError::new("a commit to merge must be given by its full SHA-1"));
    }
    clone.read(sha, Freshness::Known, None, |commit, _| commit).await
}

/// `None` if it takes more history. With `is_last`, the best merge base that is here will do.
fn attempt(clone: Arc<Repo>, parents: [Oid; 2], is_last: bool) -> Result<Option<Merge>> {
    let objects = clone.open().ok_or_else(replaced)?.commondir().join("objects");
    let (folder, repository) = borrower(&clone.parent.repos.clones, &objects)?;
    let find = |id| repository.find_commit(id).map_err(cause);
    let (base, head) = (find(parents[0])?, find(parents[1])?);
    let Some(ancestor) = merge_base(&repository, parents, is_last) else { return Ok(None) };
    let tree = |commit: &Commit| repository.find_tree(commit.tree_id()).map_err(cause);
    let (ancestor, ours, theirs) = (tree(&find(ancestor)?)?, tree(&base)?, tree(&head)?);
    let mut index = repository.merge_trees(&ancestor, &ours, &theirs, None).map_err(cause)?;
    if index.has_conflicts() {
        let sides = index.conflicts().map_err(cause)?.flatten().filter_map(|it| it.our.or(it.their).or(it.ancestor));
        let paths: BTreeSet<String> = sides.map(|it| String::from_utf8_lossy(&it.path).into_owned()).collect();
        return Ok(Some(Merge::Conflict(paths.into_iter().take(MAX_CONFLICTS).collect())));
    }
    let merged = index.write_tree_to(&repository).and_then(|id| repository.find_tree(id)).map_err(cause)?;
    // With a fixed time, the same merge has the same SHA.
    let author = Signature::new("Skiff", "skiff@localhost", &Time::new(0, 0)).map_err(cause)?;
    let commit = repository.commit(None, &author, &author, "Merge", &merged, &[&base, &head]).map_err(cause)?;
    let change = Change::between(&repository, base.id(), commit).unwrap_or(Change::Whole);
    let (repo, commit) = (Arc::new(clone.at(folder.path())), commit.to_string());
    Ok(Some(Merge::Clean(Arc::new(Merged { repo, commit, change, clone, parents, _folder: folder }))))
}

/// An empty repository that can read `objects`. It has no list of shallow commits, which every fetch rewrites.
fn borrower(clones: &Path, objects: &Path) -> Result<(TempDir, Repository)> {
    let unwritable = |error: std::io::Error| SourceError::new(format!("cannot write a merge to the cache: {error}"));
    // Among the clones, no app can name it as a repository.
    fs::create_dir_all(clones).map_err(unwritable)?;
    let folder = tempfile::Builder::new().prefix("merge-").tempdir_in(clones).map_err(unwritable)?;
    Repository::init_opts(folder.path(), RepositoryInitOptions::new().bare(true).external_template(false))
        .map_err(cause)?;
    let line = format!("{}\n", objects.canonicalize().map_err(unwritable)?.display());
    fs::write(folder.path().join("objects/info/alternates"), line).map_err(unwritable)?;
    let repository = disk::open(folder.path())?;
    Ok((folder, repository))
}

/// The newest of the nearest common ancestors. libgit2's own search fails at the first commit that is not here.
fn merge_base(repository: &Repository, tips: [Oid; 2], is_last: bool) -> Option<Oid> {
    let [ours, theirs] = tips.map(|tip| ancestry(repository, tip));
    let common = || ours.iter().filter(|(id, _)| theirs.contains_key(*id));
    let older: BTreeSet<&Oid> = common().flat_map(|(_, (_, parents))| parents).collect();
    // A line that breaks off before it joins the other side may hide a nearer ancestor.
    let breaks_off = |side: &Ancestry, other: &Ancestry| {
        let own = side.iter().filter(|(id, _)| !other.contains_key(*id));
        own.flat_map(|(_, (_, parents))| parents).any(|it| !side.contains_key(it) && !older.contains(it))
    };
    if !is_last && (breaks_off(&ours, &theirs) || breaks_off(&theirs, &ours)) {
        return None;
    }
    common().filter(|(id, _)| !older.contains(*id)).map(|(id, (time, _))| (*time, *id)).max().map(|(_, id)| id)
}

/// Commits, each with its time and its parents.
type Ancestry = HashMap<Oid, (i64, Vec<Oid>)>;

/// The commit and those of its ancestors that are here, the nearest ones if there are too many.
fn ancestry(repository: &Repository, tip: Oid) -> Ancestry {
    let (mut found, mut ahead) = (Ancestry::new(), std::collections::VecDeque::from([tip]));
    while let Some(id) = ahead.pop_front().filter(|_| found.len() < MAX_COMMITS) {
        if !found.contains_key(&id)
            && let Ok(commit) = repository.find_commit(id)
        {
            ahead.extend(commit.parent_ids());
            found.insert(id, (commit.time().seconds(), commit.parent_ids().collect()));
        }
    }
    found
}
