//! Paths and symbolic links, confined to the tree.

use super::{Kind, Tree, name_from};
use crate::source::{Result, SourceError};

const MAX_LINKS: usize = 40;
const MAX_LINK_BYTES: usize = 4096;

/// Where a path leads. The paths here are free of links.
#[derive(Debug, PartialEq, Eq)]
pub enum Target {
    File(String),
    Folder(String),
    /// The first name that is not there, and where it was looked for.
    Missing {
        folder: String,
        name: String,
    },
}

/// The path of `name` in `folder`.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// A relative path without `.`, `..` and doubled slashes. `None` if it leaves the root.
pub fn clean(path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            _ => names.push(name),
        }
    }
    Some(names.join("/"))
}

impl Tree<'_> {
    /// Follows the links in a clean path. Leaving the tree at any step is an error.
    pub fn follow(&self, path: &str) -> Result<Target> {
        let mut ahead = names_reversed(path);
        let (mut reached, mut last_link, mut links) = (String::new(), String::new(), 0);
        while let Some(name) = ahead.pop() {
            if name == ".." {
                if reached.is_empty() {
                    return Err(out_of_bounds(&last_link));
                }
                reached.truncate(reached.rfind('/').unwrap_or(0));
                continue;
            }
            let next = join(&reached, &name);
            match self.kind(&next)? {
                Some(Kind::Folder) => reached = next,
                Some(Kind::File) if ahead.is_empty() => return Ok(Target::File(next)),
                Some(Kind::File) | None => return Ok(Target::Missing { folder: reached, name }),
                Some(Kind::Link) if links == MAX_LINKS => {
                    return Err(SourceError::new(format!("{path}: its symlinks form a loop, or are over {MAX_LINKS}")));
                }
                Some(Kind::Link) => {
                    ahead.extend(names_reversed(&self.link_target(&next)?));
                    (last_link, links) = (next, links + 1);
                }
            }
        }
        Ok(Target::Folder(reached))
    }

    fn link_target(&self, link: &str) -> Result<String> {
        let target = self.read(link, MAX_LINK_BYTES)?.map(|bytes| name_from(&bytes));
        target.filter(|target| !target.starts_with('/')).ok_or_else(|| out_of_bounds(link))
    }
}

fn names_reversed(path: &str) -> Vec<String> {
    path.rsplit('/').filter(|name| !matches!(*name, "" | ".")).map(str::to_owned).collect()
}

fn out_of_bounds(link: &str) -> SourceError {
    let remedy = "make it a relative link to something in the repository";
    SourceError::new(format!("repository contains out-of-bounds symlinks. file: {link}; {remedy}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_path_is_cleaned_unless_it_leaves_the_root() {
        assert_eq!(clean("./a//b/../c/").as_deref(), Some("a/c"));
        assert_eq!(clean(".").as_deref(), Some(""));
        assert_eq!(clean("a/../../a"), None);
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_clean_path_only_descends(path in "[a./]{0,12}") {
            if let Some(cleaned) = clean(&path).filter(|cleaned| !cleaned.is_empty()) {
                prop_assert!(cleaned.split('/').all(|name| !matches!(name, "" | "." | "..")));
            }
        }
    }
}
