//! What a Git generator asks of a repository, and the answer.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::error::GeneratorError;
use crate::base::glob;

/// Folders or files of one revision.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Query {
    pub repo_url: String,
    pub revision: String,
    /// Whose credentials may be used. Empty if the template does not name one outright.
    pub project: String,
    pub wanted: Wanted,
}

/// Which part of the tree to read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Wanted {
    /// All but the root, and hidden ones with their contents.
    Folders,
    Files(Patterns),
}

/// The answer to a [`Query`], in path order.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub folders: Vec<String>,
    pub files: Vec<(String, Vec<u8>)>,
}

/// What Git has answered so far.
pub type Listings = BTreeMap<Query, Arc<Listing>>;

/// Paths to take and to leave out. Any exclusion beats any inclusion.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Patterns {
    included: Vec<String>,
    excluded: Vec<String>,
}

impl Patterns {
    /// A malformed pattern is an error: it would match nothing, and so delete Applications.
    pub fn add(&mut self, pattern: &str, exclude: bool) -> Result<(), GeneratorError> {
        let malformed = || GeneratorError::MalformedPattern(pattern.to_owned());
        let (mut plain, mut rest) = (String::new(), pattern.chars());
        while let Some(token) = rest.next() {
            match token {
                '\\' => plain.extend([token, rest.next().ok_or_else(malformed)?]),
                '[' if !rest.as_str().contains(']') => return Err(malformed()),
                // Neither braces nor `**` mean anything special here.
                '{' | '}' => plain.extend(['\\', token]),
                '*' => {
                    plain.push(token);
                    rest = rest.as_str().trim_start_matches('*').chars();
                }
                _ => plain.push(token),
            }
        }
        let list = if exclude { &mut self.excluded } else { &mut self.included };
        list.push(plain);
        Ok(())
    }

    /// As `git ls-files` does: `*` crosses slashes, and a folder's name stands for all that is in it.
    pub fn take_file(&self, path: &str) -> bool {
        self.take(|pattern| {
            let pattern = pattern.trim_start_matches("./");
            let inside = path.strip_prefix(pattern.trim_end_matches('/')).is_some_and(|it| it.starts_with('/'));
            inside || pattern == "." || glob::matches(pattern, path)
        })
    }

    /// As a shell does: `*` stops at a slash.
    pub(super) fn take_folder(&self, path: &str) -> bool {
        self.take(|pattern| glob::matches_path(pattern, path))
    }

    fn take(&self, matches: impl Fn(&str) -> bool) -> bool {
        self.included.iter().any(|it| matches(it)) && !self.excluded.iter().any(|it| matches(it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(all: &[&str]) -> Patterns {
        let mut patterns = Patterns::default();
        all.iter().for_each(|it| patterns.add(it.trim_start_matches('!'), it.starts_with('!')).unwrap());
        patterns
    }

    #[test]
    fn a_star_crosses_slashes_for_files_only() {
        assert!(patterns(&["conf/*.yaml"]).take_file("conf/a/b.yaml"));
        assert!(patterns(&["./conf"]).take_file("conf/a.yaml"));
        assert!(!patterns(&["conf"]).take_file("config/a.yaml"));
        assert!(patterns(&["apps/**"]).take_folder("apps/a"));
        assert!(!patterns(&["apps/**"]).take_folder("apps/a/b"));
        assert!(!patterns(&["{a,b}"]).take_folder("a"));
        assert!(!patterns(&["!apps/a*", "apps/a"]).take_folder("apps/a"));
    }

    #[test]
    fn a_malformed_pattern_is_refused() {
        for pattern in ["apps/[a", "apps\\"] {
            assert!(Patterns::default().add(pattern, false).is_err(), "{pattern}");
        }
    }
}
