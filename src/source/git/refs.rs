//! A repository's branches and tags, and what a `targetRevision` means among them.

use git2::Oid;

use crate::base::text::{did_you_mean, list};
use crate::base::version::{Range, Version};

const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";

/// Full ref names in order, each with its commit. An annotated tag has the commit that it points at.
#[derive(Debug)]
pub struct Refs(Box<[(Box<str>, Oid)]>);

impl FromIterator<(Box<str>, Oid)> for Refs {
    fn from_iter<I: IntoIterator<Item = (Box<str>, Oid)>>(refs: I) -> Self {
        let mut refs: Box<[_]> = refs.into_iter().collect();
        refs.sort_unstable();
        Self(refs)
    }
}

impl Refs {
    /// The highest tag in a range, else the ref of that name. As in Git, a tag wins over a branch.
    pub fn find(&self, target: &str, tag_prefix: &str) -> Option<Oid> {
        if target.is_empty() {
            return self.named("HEAD");
        }
        if Version::parse(target).is_some() {
            return self.named(&format!("{tag_prefix}{target}"));
        }
        Range::parse(target).and_then(|range| self.highest(&range, tag_prefix)).or_else(|| self.named(target))
    }

    /// What to add to the message that `target` was not found.
    pub fn advice(&self, target: &str) -> String {
        let branches = || self.under(BRANCHES).map(|(name, _)| name);
        if self.0.is_empty() {
            "the repository is empty".to_owned()
        } else if matches!(target, "" | "HEAD") {
            format!("it has no default branch; set targetRevision to one of: {}", list(branches(), 5))
        } else if Version::parse(target).is_none() && Range::parse(target).is_some() {
            "no tag is in that range".to_owned()
        } else {
            let names = branches().chain(self.under(TAGS).map(|(name, _)| name));
            format!("there is no such branch or tag{}", did_you_mean(target, names))
        }
    }

    fn named(&self, name: &str) -> Option<Oid> {
        ["", "refs/", TAGS, BRANCHES, "refs/remotes/"].iter().find_map(|prefix| {
            let full = format!("{prefix}{name}");
            let index = self.0.binary_search_by(|(name, _)| (**name).cmp(full.as_str())).ok()?;
            self.0.get(index).map(|(_, commit)| *commit)
        })
    }

    fn highest(&self, range: &Range, tag_prefix: &str) -> Option<Oid> {
        let versions =
            self.under(TAGS).filter_map(|(tag, commit)| Some((Version::parse(tag.strip_prefix(tag_prefix)?)?, commit)));
        versions.filter(|(version, _)| range.contains(version)).max().map(|(_, commit)| commit)
    }

    fn under(&self, prefix: &'static str) -> impl Iterator<Item = (&str, Oid)> {
        self.0.iter().filter_map(move |(name, commit)| Some((name.strip_prefix(prefix)?, *commit)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: [&str; 9] = [
        "HEAD",
        "refs/heads/main",
        "refs/heads/1.x",
        "refs/heads/2.x",
        "refs/tags/v1.10.0",
        "refs/tags/v1.9.0",
        "refs/tags/v1.11.0-rc.1",
        "refs/tags/web/1.2.0",
        "refs/pull/7/head",
    ];

    fn id(name: &str) -> Oid {
        Oid::hash_object(git2::ObjectType::Blob, name.as_bytes()).unwrap()
    }

    fn refs() -> Refs {
        super::super::libgit2::prepare();
        NAMES.iter().map(|name| (Box::from(*name), id(name))).collect()
    }

    #[test]
    fn a_target_is_a_range_if_a_tag_is_in_it_and_else_a_name() {
        let refs = refs();
        for (target, tag_prefix, wanted) in [
            ("", "", Some("HEAD")),
            ("main", "", Some("refs/heads/main")),
            ("refs/pull/7/head", "", Some("refs/pull/7/head")),
            ("1.x", "", Some("refs/tags/v1.10.0")),
            ("2.x", "", Some("refs/heads/2.x")),
            (">=1.0.0-0", "", Some("refs/tags/v1.11.0-rc.1")),
            ("1.*", "web/", Some("refs/tags/web/1.2.0")),
            ("1.2.0", "web/", Some("refs/tags/web/1.2.0")),
            ("1.9", "", None),
        ] {
            assert_eq!(refs.find(target, tag_prefix), wanted.map(id), "{target}");
        }
    }

    #[test]
    fn advice_fits_the_target() {
        assert!(refs().advice("mian").ends_with("did you mean main?"));
        assert!(refs().advice("3.*").contains("range"));
        assert!(refs().advice("HEAD").ends_with("1.x, 2.x, main"));
    }
}
