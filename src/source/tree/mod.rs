//! The files of one revision. A tree never leads outside itself, and it notes what is read from it.

mod change;
mod inputs;
mod path;
mod stores;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

pub use change::Change;
use git2::Oid;
pub use inputs::Inputs;
use inputs::Question;
pub use path::{Target, clean, join};
pub use stores::{CommitStore, FolderStore};

use super::{Result, SourceError};

/// What a name in a folder stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    File,
    /// Also a submodule.
    Folder,
    Link,
}

/// A name's kind and content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    kind: Kind,
    /// Zero where content has no id.
    id: Oid,
    /// A submodule's id is a commit of another repository.
    is_submodule: bool,
}

impl Entry {
    /// The folder with this id.
    pub fn folder(id: Oid) -> Self {
        Self { kind: Kind::Folder, id, is_submodule: false }
    }

    /// The commit, if this is a submodule.
    pub fn pinned_commit(self) -> Option<Oid> {
        self.is_submodule.then_some(self.id)
    }
}

/// The names in a folder.
pub type Listing = BTreeMap<String, Entry>;

/// What holds the files. Each path that it is given is relative to the root and free of links.
pub trait Store {
    fn root(&self) -> Oid;

    fn list(&self, path: &str, folder: Entry) -> Result<Listing>;

    /// A file's bytes or a link's target. `None`, without reading, if there are more than `limit`.
    fn read(&self, path: &str, entry: Entry, limit: usize) -> Result<Option<Vec<u8>>>;
}

/// One reading of a store. Paths are relative to the root, which is the empty path.
pub struct Tree<'a> {
    store: &'a dyn Store,
    listings: RefCell<HashMap<String, Rc<Listing>>>,
    asked: RefCell<BTreeSet<Question>>,
}

impl<'a> Tree<'a> {
    pub fn new(store: &'a dyn Store) -> Self {
        Self { store, listings: RefCell::default(), asked: RefCell::default() }
    }

    /// The names in a folder, in lexical order. The path is one that [`Self::follow`] gave, or lies under one.
    pub fn list(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        self.asked.borrow_mut().insert(Question::Names(path.into()));
        self.glance(path)
    }

    /// As [`Self::list`], for the wording of an error. It is not counted among what was read.
    pub fn glance(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        let listing = self.listing(path)?.ok_or_else(|| SourceError::new(format!("{path} is not a folder")))?;
        Ok(listing.iter().map(|(name, entry)| (name.clone(), entry.kind)).collect())
    }

    /// A file's bytes, or `None` if there are more than `limit`. Links are not followed.
    pub fn read(&self, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        self.asked.borrow_mut().insert(Question::Content(path.into()));
        let entry = self.entry(path)?.ok_or_else(|| SourceError::new(format!("{path} does not exist")))?;
        self.store.read(path, entry, limit)
    }

    /// Whether looking into this folder may need another repository.
    pub fn is_submodule(&self, path: &str) -> Result<bool> {
        Ok(self.entry(path)?.is_some_and(|entry| entry.is_submodule))
    }

    fn kind(&self, path: &str) -> Result<Option<Kind>> {
        self.asked.borrow_mut().insert(Question::Kind(path.into()));
        Ok(self.entry(path)?.map(|entry| entry.kind))
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        let mut entry = Entry::folder(self.store.root());
        let mut reached = String::new();
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let child = self.children(&reached, entry)?.and_then(|listing| listing.get(name).copied());
            let Some(child) = child else { return Ok(None) };
            (entry, reached) = (child, join(&reached, name));
        }
        Ok(Some(entry))
    }

    fn listing(&self, path: &str) -> Result<Option<Rc<Listing>>> {
        self.entry(path)?.map_or(Ok(None), |entry| self.children(path, entry))
    }

    /// Each folder is listed once, however many of its files are read.
    fn children(&self, path: &str, entry: Entry) -> Result<Option<Rc<Listing>>> {
        if entry.kind != Kind::Folder {
            return Ok(None);
        }
        if let Some(listing) = self.listings.borrow().get(path) {
            return Ok(Some(listing.clone()));
        }
        let listing = Rc::new(self.store.list(path, entry)?);
        self.listings.borrow_mut().insert(path.to_owned(), listing.clone());
        Ok(Some(listing))
    }
}

/// Two names that are not UTF-8 must not become one.
fn name_from(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| bytes.escape_ascii().to_string(), str::to_owned)
}
