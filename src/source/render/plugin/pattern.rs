//! Whether a file pattern matches anything, reading only the folders that it can reach.

use std::collections::BTreeSet;

use crate::base::glob;
use crate::source::Result;
use crate::source::tree::{Kind, Target, Tree, clean, join};

const MAX_NAMES: usize = 100_000;

/// `pattern` starts at `folder`. With `deep`, a step `**` stands for any number of folders.
pub fn matches_any(tree: &Tree, folder: &str, pattern: &str, deep: bool) -> Result<bool> {
    let steps: Vec<&str> = pattern.split('/').filter(|step| !["", "."].contains(step)).collect();
    let (mut ahead, mut seen, mut names) = (vec![(folder.to_owned(), 0)], BTreeSet::new(), 0);
    while let Some((folder, index)) = ahead.pop() {
        let Some(&step) = steps.get(index) else { return Ok(true) };
        if !seen.insert((folder.clone(), index)) {
            continue;
        }
        if step == ".." {
            ahead.extend(clean(&join(&folder, step)).map(|parent| (parent, index + 1)));
            continue;
        }
        let entries = tree.list(&folder)?;
        names += entries.len();
        require!(names <= MAX_NAMES, "`{pattern}` looks at over {MAX_NAMES} names; narrow it");
        if deep && step == "**" {
            let folders = entries.iter().filter(|(_, kind)| *kind == Kind::Folder);
            ahead.extend(folders.map(|(name, _)| (join(&folder, name), index)));
            ahead.push((folder, index + 1));
            continue;
        }
        for (name, kind) in entries.iter().filter(|(name, _)| glob::matches(step, name)) {
            if index + 1 == steps.len() {
                return Ok(true);
            }
            if matches!(kind, Kind::Folder | Kind::Link)
                && let Target::Folder(next) = tree.follow(&join(&folder, name))?
            {
                ahead.push((next, index + 1));
            }
        }
    }
    Ok(false)
}
