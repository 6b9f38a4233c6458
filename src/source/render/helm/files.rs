//! Finds value files in a tree, by path or by pattern.

use std::collections::{BTreeSet, HashSet};

use crate::base::glob::matches_path;
use crate::source::tree::{Kind, Target, Tree, clean, join};
use crate::source::{Result, SourceError};

/// For all the files that one entry names.
const MAX_BYTES: usize = 16 << 20;
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

/// The files that a path or pattern names from the tree's root, each with its path. Empty if there is none.
pub fn read_value_files(tree: &Tree, path_or_pattern: &str) -> Result<Vec<(String, Vec<u8>)>> {
    read_from(tree, "", path_or_pattern)
}

/// Whether an entry can name several files.
pub fn is_pattern(entry: &str) -> bool {
    entry.contains(['*', '?', '['])
}

/// As [`read_value_files`], from `folder` unless the entry starts with a slash.
pub fn read_from(tree: &Tree, folder: &str, entry: &str) -> Result<Vec<(String, Vec<u8>)>> {
    let folder = if entry.starts_with('/') { "" } else { folder };
    let confined = |folder: &str| {
        clean(&join(folder, entry))
            .ok_or_else(|| SourceError::new(format!("file '{entry}' resolved to outside repository root")))
    };
    let paths = if is_pattern(entry) {
        matching(tree, &confined(&escaped(folder))?)?
    } else {
        match tree.follow(&confined(folder)?)? {
            Target::File(path) => vec![path],
            Target::Missing { .. } => Vec::new(),
            Target::Folder(_) => fail!("'{entry}' is a folder; name a file in it"),
        }
    };
    let too_large = || SourceError::new(format!("'{entry}' is over the limit of {} MiB", MAX_BYTES >> 20));
    let (mut files, mut room) = (Vec::new(), MAX_BYTES);
    for path in paths {
        let bytes = tree.read(&path, room)?.ok_or_else(too_large)?;
        room = room.saturating_sub(bytes.len());
        files.push((path, bytes));
    }
    Ok(files)
}

fn escaped(folder: &str) -> String {
    folder.chars().flat_map(|c| SPECIAL.contains(&c).then_some('\\').into_iter().chain([c])).collect()
}

/// In lexical order, with a folder's own files before those of its subfolders. `**` does not follow links.
fn matching(tree: &Tree, pattern: &str) -> Result<Vec<String>> {
    let mut parts: Vec<&str> = pattern.split('/').collect();
    if parts.last() == Some(&"**") {
        parts.push("*");
    }
    let (mut open, mut seen, mut found) = (vec![(String::new(), 0)], HashSet::new(), BTreeSet::new());
    while let Some((folder, at)) = open.pop() {
        let Some(&part) = parts.get(at).filter(|_| seen.insert((folder.clone(), at))) else { continue };
        if part == "**" {
            let below = tree.list(&folder)?.into_iter().filter(|(_, kind)| *kind == Kind::Folder);
            open.extend(below.map(|(name, _)| (join(&folder, &name), at)));
            open.push((folder, at + 1));
            continue;
        }
        for name in names_matching(tree, &folder, part)? {
            match tree.follow(&join(&folder, &name))? {
                Target::Folder(next) => open.push((next, at + 1)),
                Target::File(path) if at + 1 == parts.len() => {
                    let folders: Vec<String> = folder.split_terminator('/').map(str::to_owned).collect();
                    found.insert((folders, name, path));
                }
                _ => {}
            }
        }
    }
    Ok(found.into_iter().map(|(_, _, path)| path).collect())
}

fn names_matching(tree: &Tree, folder: &str, part: &str) -> Result<Vec<String>> {
    if !part.contains(SPECIAL) {
        return Ok(vec![part.to_owned()]);
    }
    Ok(tree.list(folder)?.into_iter().map(|(name, _)| name).filter(|name| matches_path(part, name)).collect())
}
