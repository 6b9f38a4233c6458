//! A repository's branches and tags, and what a `targetRevision` means among them.

mod scope;

use git2::Oid;
pub use scope::{Extras, Scope, is_usual, unusual_names};

use crate::base::text::{did_you_mean, list};
use crate::base::version::{Range, Version};

const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";
const REMOTES: &str = "refs/remotes/";

/// A listing of a repository's refs.
#[derive(Debug)]
pub struct Refs {
    /// Full names in order, each with its commit. An annotated tag has the commit that it points at.
    commits: Box<[(Box<str>, Oid)]>,
    scope: Scope,
}

impl Refs {
    /// `scope` says which of the repository's refs these are.
    pub fn new(mut commits: Vec<(Box<str>, Oid)>, scope: Scope) -> Self {
        commits.sort_unstable();
        Self { commits: commits.into(), scope }
    }

    /// Whether the refs with these full names would be here if the repository had them.
    pub fn covers(&self, names: &[String]) -> bool {
        names.iter().all(|name| self.scope.includes(name))
    }

    /// The highest tag in a range, else the ref of that name. As in Git, a tag wins over a branch.
    pub fn find(&self, target: &str, tag_prefix: &str) -> Option<Oid> {
        let range = if Version::parse(target).is_some() { None } else { Range::parse(target) };
        range.and_then(|range| self.highest(&range, tag_prefix)).or_else(|| self.named(&literal(target, tag_prefix)))
    }

    /// Each branch with its commit.
    pub fn branches(&self) -> impl Iterator<Item = (&str, Oid)> {
        self.under(BRANCHES)
    }

    /// The tags that point at a commit.
    pub fn tags_of(&self, commit: Oid) -> Vec<String> {
        self.under(TAGS).filter(|(_, tagged)| *tagged == commit).map(|(name, _)| name.to_owned()).collect()
    }

    /// What to add to the message that `target` was not found.
    pub fn advice(&self, target: &str) -> String {
        let branches = || self.under(BRANCHES).map(|(name, _)| name);
        if self.commits.is_empty() {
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
        ["", "refs/", TAGS, BRANCHES, REMOTES].iter().find_map(|prefix| {
            let full = format!("{prefix}{name}");
            let index = self.commits.binary_search_by(|(name, _)| (**name).cmp(full.as_str())).ok()?;
            self.commits.get(index).map(|(_, commit)| *commit)
        })
    }

    fn highest(&self, range: &Range, tag_prefix: &str) -> Option<Oid> {
        let versions =
            self.under(TAGS).filter_map(|(tag, commit)| Some((Version::parse(tag.strip_prefix(tag_prefix)?)?, commit)));
        versions.filter(|(version, _)| range.contains(version)).max().map(|(_, commit)| commit)
    }

    fn under(&self, prefix: &'static str) -> impl Iterator<Item = (&str, Oid)> {
        self.commits.iter().filter_map(move |(name, commit)| Some((name.strip_prefix(prefix)?, *commit)))
    }
}

/// The name to look for if `target` is not taken as a range.
fn literal(target: &str, tag_prefix: &str) -> String {
    match target {
        "" => "HEAD".to_owned(),
        _ if Version::parse(target).is_some() => format!("{tag_prefix}{target}"),
        _ => target.to_owned(),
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
        Refs::new(NAMES.iter().map(|name| (Box::from(*name), id(name))).collect(), Scope::Everything)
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
