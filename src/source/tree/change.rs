//! Where two commits, or a commit and a working tree, differ. It may name too much, but never too little.

use std::collections::{BTreeMap, BTreeSet};

use git2::{Oid, Repository};

use super::{CommitStore, Entry, Kind, Store};

/// The names that one comparison may hold. Past this many, a folder that differs is not looked into.
const MAX_NAMES: usize = 256;

/// How a path differs.
pub enum Change {
    /// In any way, and so may all that lies under it.
    Whole,
    /// It is a folder in both commits, and only these names differ.
    Within(BTreeMap<String, Change>),
}

impl Change {
    /// From one commit to another. `None` if the repository lacks either.
    pub fn between(repository: &Repository, old: Oid, new: Oid) -> Option<Self> {
        let root = |commit: Oid| repository.find_commit(commit).ok().map(|commit| commit.tree_id());
        let (old, new, mut room) = (root(old)?, root(new)?, MAX_NAMES);
        let store = CommitStore::new(repository, new);
        match compare(&store, Some(Entry::folder(old)), Some(Entry::folder(new)), &mut room) {
            // Any submodule may have moved to another server.
            Self::Within(names) if names.contains_key(".gitmodules") => Some(Self::Whole),
            change => Some(change),
        }
    }

    pub fn none() -> Self {
        Self::Within(BTreeMap::new())
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::Within(names) if names.is_empty())
    }

    /// Notes that the path differs as a whole.
    pub fn add(&mut self, path: &str) {
        let mut change = self;
        for name in path.split('/').filter(|name| !name.is_empty()) {
            let Self::Within(names) = change else { return };
            change = names.entry(name.to_owned()).or_insert_with(Self::none);
        }
        *change = Self::Whole;
    }

    pub fn touches(&self, path: &str) -> bool {
        self.at(path).is_some()
    }

    /// `None` if the path is the same in both commits, with all that lies under it.
    pub(super) fn at(&self, path: &str) -> Option<&Self> {
        path.split('/').filter(|name| !name.is_empty()).try_fold(self, |change, name| match change {
            Self::Whole => Some(change),
            Self::Within(names) => names.get(name),
        })
    }
}

fn compare(store: &CommitStore, old: Option<Entry>, new: Option<Entry>, room: &mut usize) -> Change {
    if *room == 0 {
        return Change::Whole;
    }
    let list = |entry: Option<Entry>| {
        store.list("", entry.filter(|entry| entry.kind == Kind::Folder && !entry.is_submodule)?).ok()
    };
    let (Some(old), Some(new)) = (list(old), list(new)) else { return Change::Whole };
    let names: BTreeSet<&String> =
        old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
    let Some(left) = room.checked_sub(names.len()) else { return Change::Whole };
    *room = left;
    let mut within = BTreeMap::new();
    for name in names {
        within.insert(name.clone(), compare(store, old.get(name).copied(), new.get(name).copied(), room));
    }
    Change::Within(within)
}
