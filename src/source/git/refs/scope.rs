//! Which refs a listing asks for: HEAD, the branches and the tags, and the few others that apps follow.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::{BRANCHES, REMOTES, TAGS, literal};

const USUAL: [&str; 3] = ["HEAD", BRANCHES, TAGS];
/// Asked for even if a branch or tag has the target's name, so that pushing one cannot displace a pull request.
const RESERVED: [&str; 5] = ["refs/pull/", "refs/pull-requests/", "refs/merge-requests/", "refs/changes/", REMOTES];
const MAX_EXTRAS: usize = 512;
const MAX_NAME_BYTES: usize = 512;
/// Pull requests come and go, so a name that no app has asked for in this time is dropped.
const KEEP_EXTRAS: Duration = Duration::from_secs(3600);

/// The refs that a listing is sure to hold if the server has them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    Everything,
    /// HEAD, the branches and the tags, and the refs with these full names.
    Usual(BTreeSet<String>),
}

impl Scope {
    pub fn includes(&self, name: &str) -> bool {
        match self {
            Self::Everything => true,
            Self::Usual(extras) => is_usual(name) || extras.contains(name),
        }
    }

    /// What to ask a server for. No prefix means every ref.
    pub fn prefixes(&self) -> Vec<&str> {
        match self {
            Self::Everything => Vec::new(),
            Self::Usual(extras) => USUAL.into_iter().chain(extras.iter().map(String::as_str)).collect(),
        }
    }
}

/// Whether this is HEAD, a branch or a tag.
pub fn is_usual(name: &str) -> bool {
    USUAL.iter().any(|prefix| name.starts_with(prefix))
}

/// The full names that `target` may stand for, other than HEAD, branches and tags. The likeliest is first.
pub fn unusual_names(target: &str, tag_prefix: &str) -> Vec<String> {
    let name = literal(target, tag_prefix);
    let is_forbidden = |it: char| it.is_ascii_control() || r" ~^:?*[\".contains(it);
    if name == "HEAD" || name.len() > MAX_NAME_BYTES || name.contains(is_forbidden) {
        return Vec::new();
    }
    let prefixes: &[&str] = if name.starts_with("refs/") { &[""] } else { &["refs/", REMOTES] };
    prefixes.iter().map(|prefix| format!("{prefix}{name}")).take_while(|full| !is_usual(full)).collect()
}

/// The unusual names that a repository's apps have asked for, each with the time of the last asking.
#[derive(Default)]
pub struct Extras {
    names: BTreeMap<String, Instant>,
    /// When a name last found no room.
    overflow: Option<Instant>,
}

impl Extras {
    /// Whether a target with these [`unusual_names`] must be asked for, whatever branches and tags there are.
    pub fn expects(&self, names: &[String]) -> bool {
        let is_reserved = |name: &str| RESERVED.iter().any(|prefix| name.starts_with(prefix));
        // A target without `refs/` could always be under `refs/remotes/`, so that second name says nothing.
        names.first().is_some_and(|name| is_reserved(name) || self.names.contains_key(name))
    }

    /// Makes the coming listings include these names.
    pub fn add(&mut self, names: &[String], now: Instant) {
        for name in names {
            if self.names.len() < MAX_EXTRAS || self.names.contains_key(name) {
                self.names.insert(name.clone(), now);
            } else {
                self.overflow = Some(now);
            }
        }
    }

    /// What to list now. With too many names it is everything, so that each still resolves.
    pub fn scope(&mut self, now: Instant) -> Scope {
        let is_recent = |asked: Instant| now.saturating_duration_since(asked) < KEEP_EXTRAS;
        self.names.retain(|_, asked| is_recent(*asked));
        if self.overflow.is_some_and(is_recent) {
            return Scope::Everything;
        }
        Scope::Usual(self.names.keys().cloned().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_name_an_unusual_ref_is_asked_for() {
        assert_eq!(unusual_names("refs/pull/7/head", ""), ["refs/pull/7/head"]);
        assert_eq!(unusual_names("origin/main", ""), ["refs/origin/main", "refs/remotes/origin/main"]);
        for target in ["", "HEAD", "refs/heads/main", "heads/main", "1.*", "a\nb", &"a".repeat(70_000)] {
            assert!(unusual_names(target, "").is_empty(), "{target:.20}");
        }
        let extras = Extras::default();
        assert!(extras.expects(&unusual_names("pull/7/head", "")) && !extras.expects(&unusual_names("feature/x", "")));
    }

    #[test]
    fn too_many_names_list_everything_until_they_are_out_of_use() {
        let (start, mut extras) = (Instant::now(), Extras::default());
        let names: Vec<String> = (0..=MAX_EXTRAS).map(|number| format!("refs/pull/{number}/head")).collect();
        extras.add(&names[..MAX_EXTRAS], start);
        assert_eq!(extras.scope(start).prefixes().len(), USUAL.len() + MAX_EXTRAS);
        extras.add(&names, start);
        assert_eq!(extras.scope(start), Scope::Everything);

        extras.add(&names[..1], start + KEEP_EXTRAS / 2);
        assert_eq!(extras.scope(start + KEEP_EXTRAS).prefixes(), ["HEAD", BRANCHES, TAGS, "refs/pull/0/head"]);
    }
}
