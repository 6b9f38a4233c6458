//! The folders and files that a set's Git generators ask for, read from the clones and listings that apps use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::origin::Origin;
use super::request::Logins;
use super::tree::{Kind, Target, Tree, join};
use super::{AppFacts, Freshness, Request, Result, SourceError, Sources, blocking};
use crate::api::{Application, ApplicationSet, Source};
use crate::appset::{self, Failure, Generated, Listing, Query, Reason, Wanted};
use crate::base::fingerprint;
use crate::project::Project;
use crate::settings::Settings;

const MAX_QUERIES: usize = 1000;
const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 100;
/// Of all the files that one set reads.
const MAX_FILES_MIB: usize = 16;

type Outcome = Result<Arc<[Application]>, Failure>;

/// One set's Applications, kept for as long as its spec, the clusters and the commits that it read stay the same.
#[derive(Default)]
pub struct Expansion {
    answers: BTreeMap<Query, Answer>,
    last: Option<(u64, Outcome)>,
}

#[derive(Clone)]
struct Answer {
    /// Also keeps the repository alive, and its listing with it.
    origin: Origin,
    commit: String,
    listing: Arc<Listing>,
    /// The submodules that it read with a login.
    lent: BTreeSet<String>,
}

/// What an [`Expansion`] reads from.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub sources: &'a Sources,
    pub settings: &'a Arc<Settings>,
    pub freshness: Freshness,
    /// By name. It decides which submodules get a login.
    pub project: &'a (dyn Fn(&str) -> Option<Arc<Project>> + Sync),
}

impl Surroundings<'_> {
    fn request(&self, query: &Query) -> Request {
        let app = AppFacts { project: query.project.clone(), ..AppFacts::default() };
        Request {
            project: (self.project)(&query.project),
            ..Request::new(app, Vec::new(), self.settings, self.freshness)
        }
    }
}

impl Expansion {
    /// The set's Applications. A failure of Git is never remembered: the next call tries again.
    pub async fn applications(&mut self, set: &Arc<ApplicationSet>, around: Surroundings<'_>) -> Outcome {
        let recipe = fingerprint(&(
            serde_json::json!(set.spec).to_string(),
            &around.settings.clusters,
            around.settings.fingerprint,
        ));
        if let Some((_, outcome)) = self.last.as_ref().filter(|(known, _)| *known == recipe)
            && self.is_current(around).await?
        {
            return outcome.clone();
        }
        let (mut answers, mut room) = (BTreeMap::<Query, Answer>::new(), MAX_FILES_MIB << 20);
        let outcome: Outcome = loop {
            let listings: BTreeMap<_, _> =
                answers.iter().map(|(query, it)| (query.clone(), it.listing.clone())).collect();
            let (set, clusters) = (set.clone(), around.settings.clusters.clone());
            let queries = match blocking(move || appset::generate(&set, &clusters, &listings)).await.map_err(failure)? {
                Ok(Generated::Needs(queries)) => queries,
                Ok(Generated::Applications(apps)) => break Ok(apps.into()),
                Err(failure) => break Err(failure),
            };
            if answers.len() + queries.len() > MAX_QUERIES {
                let message =
                    format!("the set makes more than the limit of {MAX_QUERIES} different Git requests; split it");
                break Err(Reason::Generation.because(message));
            }
            for query in queries {
                let answer = answer(&query, room, around).await.map_err(failure)?;
                room = room.saturating_sub(answer.listing.files.iter().map(|(_, bytes)| bytes.len()).sum());
                answers.insert(query, answer);
            }
        };
        *self = Self { answers, last: Some((recipe, outcome.clone())) };
        outcome
    }

    /// What the last Applications were generated from.
    pub fn queries(&self) -> impl Iterator<Item = &Query> {
        self.answers.keys()
    }

    async fn is_current(&self, around: Surroundings<'_>) -> Result<bool, Failure> {
        let mut first_error = None;
        for (query, Answer { origin, commit, lent, .. }) in &self.answers {
            if !lent.iter().all(|url| Logins::of_request(&around.request(query)).permits(url)) {
                return Ok(false);
            }
            match origin.resolve(&query.revision, "", around.freshness).await {
                Ok(now) if now == *commit && origin.is_immutable() => {}
                // What failed may no longer be asked for after this change.
                Ok(_) => return Ok(false),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        first_error.map_or(Ok(true), |error| Err(failure(error)))
    }
}

fn failure(error: SourceError) -> Failure {
    Reason::Generation.because(error.during("reading a Git generator's repository"))
}

async fn answer(query: &Query, room: usize, around: Surroundings<'_>) -> Result<Answer> {
    let Surroundings { sources, freshness, .. } = around;
    let source = Source { repo_url: query.repo_url.clone(), path: ".".into(), ..Source::default() };
    let request = around.request(query);
    let origin = sources.origins.of(&source, &request)?;
    let commit = origin.resolve(&query.revision, "", freshness).await?;
    let wanted = query.wanted.clone();
    let logins = Logins::of_request(&request);
    let (listing, _) = origin.read(&commit, (freshness, &logins), move |tree| list(tree, &wanted, room)).await?;
    Ok(Answer { origin, commit, listing: Arc::new(listing), lent: logins.lent_to_submodules() })
}

fn list(tree: &Tree, wanted: &Wanted, mut room: usize) -> Result<Listing> {
    let mut listing = Listing::default();
    for (path, kind) in walk(tree, *wanted != Wanted::Folders)? {
        match (wanted, kind) {
            (Wanted::Folders, Kind::Folder) => listing.folders.push(path),
            (Wanted::Files(patterns), Kind::File | Kind::Link) if patterns.take_file(&path) => {
                let bytes = read(tree, &path, room)?;
                room = room.saturating_sub(bytes.len());
                listing.files.push((path, bytes));
            }
            _ => {}
        }
    }
    Ok(listing)
}

/// Every name in the tree, in path order. Links to folders are not entered.
fn walk(tree: &Tree, with_hidden: bool) -> Result<BTreeMap<String, Kind>> {
    let (mut found, mut ahead) = (BTreeMap::new(), vec![(String::new(), 0)]);
    while let Some((folder, depth)) = ahead.pop() {
        for (name, kind) in tree.list(&folder)?.into_iter().filter(|(name, _)| with_hidden || !name.starts_with('.')) {
            if found.len() >= MAX_ENTRIES || depth >= MAX_DEPTH {
                let limits = format!("{MAX_ENTRIES} files and folders, {MAX_DEPTH} levels deep");
                return Err(SourceError::new(format!("the repository is beyond a generator's limits of {limits}")));
            }
            let path = join(&folder, &name);
            ahead.extend((kind == Kind::Folder).then(|| (path.clone(), depth + 1)));
            found.insert(path, kind);
        }
    }
    Ok(found)
}

fn read(tree: &Tree, path: &str, room: usize) -> Result<Vec<u8>> {
    let Target::File(file) = tree.follow(path)? else {
        return Err(SourceError::new(format!("{path} is a symlink that leads to no file; fix it, or exclude it")));
    };
    let too_much =
        || format!("with {path}, the set's files exceed the limit of {MAX_FILES_MIB} MiB; narrow the patterns");
    tree.read(&file, room)?.ok_or_else(|| SourceError::new(too_much()))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::appset::Patterns;
    use crate::source::tree::FolderStore;

    fn listed(wanted: &Wanted, room: usize) -> Result<Listing> {
        let root = tempfile::tempdir().unwrap();
        for folder in ["apps/web", "apps/.old/web"] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
            fs::write(root.path().join(folder).join("app.yaml"), "a: 1").unwrap();
        }
        std::os::unix::fs::symlink("web/app.yaml", root.path().join("apps/link.yaml")).unwrap();
        list(&Tree::new(&FolderStore::new(root.path().into())), wanted, room)
    }

    #[test]
    fn hidden_folders_are_left_out_with_their_contents() {
        assert_eq!(listed(&Wanted::Folders, 0).unwrap().folders, ["apps", "apps/web"]);
    }

    #[test]
    fn files_come_in_path_order_through_links_and_up_to_a_limit() {
        let mut patterns = Patterns::default();
        patterns.add("apps/*.yaml", false).unwrap();
        let wanted = Wanted::Files(patterns);
        let expected = ["apps/.old/web/app.yaml", "apps/link.yaml", "apps/web/app.yaml"];
        assert_eq!(listed(&wanted, 12).unwrap().files, expected.map(|path| (path.to_owned(), b"a: 1".to_vec())));
        assert!(listed(&wanted, 11).unwrap_err().to_string().contains("limit"));
    }
}
