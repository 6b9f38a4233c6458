//! A commit's files together with those of its submodules.
//!
//! A reading never waits for another repository. When it reaches a submodule whose commit is not here, it notes the
//! need and fails; the caller fetches the commit with no lock held, and reads again.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use git2::{Oid, Repository};

use super::location::Location;
use super::{Repo, Repos, gitmodules};
use crate::base::repo_url::shown;
use crate::base::text::decode_lossy;
use crate::settings::RepoAccess;
use crate::source::request::Logins;
use crate::source::tree::{CommitStore, Entry, Listing, Store, Tree};
use crate::source::{Result, SourceError};

/// The most submodules of one reading, at all depths together.
pub const MAX_SUBMODULES: usize = 100;
const MAX_GITMODULES_BYTES: usize = 1 << 20;

/// What a repository passes on to its submodules.
#[derive(Clone)]
pub struct Parent {
    pub repos: Repos,
    pub url: String,
    pub access: RepoAccess,
}

impl Parent {
    /// The repository at a URL from `.gitmodules`. Whoever can commit chooses that URL, so the credentials go only
    /// to the parent's own server and where the app's project permits, and only a repository on this disk may name
    /// another. Also returns whether a login was withheld.
    fn child(&self, written: &str, logins: Option<&Logins>) -> Result<(Arc<Repo>, bool)> {
        let url = gitmodules::resolve(&self.url, written)
            .ok_or_else(|| SourceError::new("its relative URL leads above the server's root"))?;
        let (own, other) = (Location::parse(&self.url)?, Location::parse(&url).map_err(|it| it.during(shown(&url)))?);
        if own.shares_server_with(&other) {
            let (bare_url, anonymous) = (without_login(&url, other), self.access.without_login());
            let has_login = bare_url != url || anonymous != self.access;
            let is_login_withheld = has_login && !logins.is_some_and(|it| it.lend_to_submodule(&url));
            // A clone belongs to its login, so one that another project's app fetched is out of reach too.
            let (url, access) = if is_login_withheld { (&bare_url, &anonymous) } else { (&url, &self.access) };
            return Ok((self.repos.get(url, access)?, is_login_withheld));
        }
        if matches!(other, Location::Local(_)) {
            return Err(SourceError::new("a remote repository may not have a local submodule; give it a server's URL"));
        }
        let RepoAccess { proxy, no_proxy, .. } = self.access.clone();
        Ok((self.repos.get(&url, &RepoAccess { proxy, no_proxy, ..RepoAccess::default() })?, false))
    }
}

/// A relative URL takes over a login that is written into its parent's.
fn without_login(url: &str, location: Location) -> String {
    match location {
        Location::Http(mut url) if !url.username().is_empty() || url.password().is_some() => {
            _ = url.set_username("").and(url.set_password(None));
            url.into()
        }
        _ => url.to_owned(),
    }
}

/// A submodule, at the commit that its parent pins.
#[derive(Clone)]
pub struct Submodule {
    path: String,
    pub repo: Arc<Repo>,
    pub commit: Oid,
    is_login_withheld: bool,
}

impl Submodule {
    /// Names the submodule that could not be fetched, and the likely cause.
    pub fn explain(&self, error: SourceError) -> SourceError {
        let error = unreadable(&self.path, error);
        if !self.is_login_withheld {
            return error;
        }
        let url = &self.repo.url;
        SourceError::new(format!("{error}. It gets a login only if the app's project has {url} in sourceRepos"))
    }
}

/// A submodule that has been entered.
struct Mount {
    /// With a final slash.
    prefix: String,
    submodule: Submodule,
    repository: Repository,
    root: Oid,
}

/// A store in which submodules are folders.
pub struct Nested<'a> {
    top: &'a dyn Store,
    parent: &'a Parent,
    logins: Option<&'a Logins>,
    /// Each comes after the one that it lies in.
    mounts: RefCell<Vec<Rc<Mount>>>,
    need: OnceCell<Submodule>,
}

impl<'a> Nested<'a> {
    pub fn new(top: &'a dyn Store, parent: &'a Parent, logins: Option<&'a Logins>) -> Self {
        Self { top, parent, logins, mounts: RefCell::default(), need: OnceCell::new() }
    }

    /// The submodule that must be fetched first. If there is one, this reading's result must be thrown away.
    pub fn need(self) -> Option<Submodule> {
        self.need.into_inner()
    }

    fn owner(&self, path: &str) -> Option<Rc<Mount>> {
        self.mounts.borrow().iter().rfind(|mount| path.starts_with(&mount.prefix)).cloned()
    }

    /// Runs `work` on a submodule's store, or else on the top one.
    fn within<T>(&self, mount: Option<&Mount>, work: impl FnOnce(&dyn Store) -> Result<T>) -> Result<T> {
        let Some(mount) = mount else { return work(self.top) };
        let store = CommitStore::new(&mount.repository, mount.root);
        let outcome = work(&store);
        // Only a clone can be repaired by a fetch.
        if let (Some(_), Some(mirror)) = (store.damage(), mount.submodule.repo.mirror()) {
            mirror.note_damage();
            self.need.get_or_init(|| Submodule { is_login_withheld: false, ..mount.submodule.clone() });
        }
        outcome
    }

    fn mount(&self, path: &str, commit: Oid) -> Result<Rc<Mount>> {
        if self.mounts.borrow().len() >= MAX_SUBMODULES {
            return Err(SourceError::new(format!("a source may read at most {MAX_SUBMODULES}; choose a smaller path")));
        }
        let (repo, is_login_withheld) = self.child_at(path)?;
        if let Some(mirror) = repo.mirror() {
            mirror.note_use_as_submodule();
        }
        let submodule = Submodule { path: path.to_owned(), repo, commit, is_login_withheld };
        let opened = submodule.repo.open().and_then(|repository| {
            let root = repository.find_commit(commit).ok()?.tree_id();
            Some((repository, root))
        });
        let Some((repository, root)) = opened else {
            self.need.get_or_init(|| submodule);
            return Err(SourceError::new("it has not been fetched"));
        };
        let mount = Rc::new(Mount { prefix: format!("{path}/"), submodule, repository, root });
        self.mounts.borrow_mut().push(mount.clone());
        Ok(mount)
    }

    fn child_at(&self, path: &str) -> Result<(Arc<Repo>, bool)> {
        let owner = self.owner(path);
        let (parent, inner) = match &owner {
            Some(mount) => (&mount.submodule.repo.parent, path.strip_prefix(&mount.prefix).unwrap_or(path)),
            None => (self.parent, path),
        };
        let bytes =
            self.within(owner.as_deref(), |store| Tree::new(store).read(".gitmodules", MAX_GITMODULES_BYTES))?;
        let bytes = bytes.ok_or_else(|| SourceError::new(".gitmodules is over the limit of 1 MiB"))?;
        let url = gitmodules::url_of(&decode_lossy(&bytes), inner);
        let url = url.ok_or_else(|| SourceError::new(".gitmodules gives no URL for it; add one, or remove it"))?;
        parent.child(&url, self.logins)
    }
}

impl Store for Nested<'_> {
    fn root(&self) -> Oid {
        self.top.root()
    }

    fn list(&self, path: &str, folder: Entry) -> Result<Listing> {
        let Some(commit) = folder.pinned_commit() else {
            return self.within(self.owner(path).as_deref(), |store| store.list(path, folder));
        };
        let mount = self.mount(path, commit).map_err(|error| unreadable(path, error))?;
        self.within(Some(&*mount), |store| store.list(path, Entry::folder(mount.root)))
    }

    fn read(&self, path: &str, entry: Entry, limit: usize) -> Result<Option<Vec<u8>>> {
        self.within(self.owner(path).as_deref(), |store| store.read(path, entry, limit))
    }
}

/// Names the submodule that an error is about.
fn unreadable(path: &str, error: SourceError) -> SourceError {
    error.during(format!("{path} is a Git submodule that cannot be read"))
}
