//! The folders and files that a set's Git generators ask for, read from the clones and listings that apps use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::origin::Origin;
use super::request::Logins;
use super::tree::{Kind, Target, Tree, join};
use super::{Request, Result, SourceError, Sources};
use crate::api::Source;
use crate::appset::{Listing, Query, Wanted};

const MAX_ENTRIES: usize = 200_000;
const MAX_DEPTH: usize = 100;
/// The size limit of all the files that one set reads.
pub const MAX_FILES_MIB: usize = 16;

/// What one Git generator read, at one commit.
pub struct Listed {
    /// Also keeps the repository alive, and its listing with it.
    origin: Origin,
    commit: String,
    pub listing: Arc<Listing>,
    /// The submodules that it read with a login.
    lent: BTreeSet<String>,
}

impl Listed {
    /// Reads at most `room` bytes of files. `request` has no sources: it says whose credentials to use.
    pub async fn read(sources: &Sources, query: &Query, request: &Request, room: usize) -> Result<Self> {
        let (repo_url, target_revision) = (query.repo_url.clone(), query.revision.clone());
        let source = Source { repo_url, target_revision, path: ".".into(), ..Source::default() };
        let origin = sources.origins.of(&source, request)?;
        let commit = origin.resolve(&query.revision, "", request.freshness).await?;
        let (wanted, logins) = (query.wanted.clone(), Logins::of_request(request));
        let (listing, _) =
            origin.read(&commit, (request.freshness, &logins), move |tree| list(tree, &wanted, room)).await?;
        Ok(Self { origin, commit, listing: Arc::new(listing), lent: logins.lent_to_submodules() })
    }

    /// Whether reading it again would give the same.
    pub async fn is_current(&self, query: &Query, request: &Request) -> Result<bool> {
        if !self.lent.iter().all(|url| Logins::of_request(request).permits(url)) {
            return Ok(false);
        }
        let now = self.origin.resolve(&query.revision, "", request.freshness).await?;
        Ok(now == self.commit && self.origin.is_immutable())
    }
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
