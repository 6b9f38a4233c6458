//! What a chart can ask about the cluster, and which part of that a chart could have asked for.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::Digest;

/// The cluster's version and APIs.
#[derive(Debug, Default)]
pub struct Platform {
    /// Such as `1.34.3`.
    pub version: String,
    /// Each `group/version` and `group/version/Kind`, sorted.
    pub api_versions: Vec<String>,
    /// API versions that are down, and whose kinds are not known.
    pub down: Vec<String>,
    groups: Vec<Group>,
}

#[derive(Debug)]
struct Group {
    /// Short digests of its name, and of each end of its name from a dot on. None for a group that no CRD can change.
    names: Vec<u32>,
    content: Digest,
}

/// The API groups that a render could have asked about.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub enum Apis {
    #[default]
    None,
    /// Short digests of all words that may name a group. One that starts with a dot names the end of a group.
    Named(BTreeSet<u32>),
    All,
}

impl Platform {
    pub fn new(version: String, api_versions: Vec<String>, down: Vec<String>) -> Self {
        let mut by_group = BTreeMap::<&str, Vec<(&String, bool)>>::new();
        for api in &api_versions {
            by_group.entry(api.split('/').next().unwrap_or(api)).or_default().push((api, down.contains(api)));
        }
        let group = |(name, content): (&str, Vec<_>)| {
            let ends = name.match_indices('.').map(|(at, _)| &name[at..]);
            let names = ends.chain(name.contains('.').then_some(name)).map(|it| Digest::of(it).short()).collect();
            Group { names, content: Digest::of(&content) }
        };
        let groups = by_group.into_iter().map(group).collect();
        Self { version, api_versions, down, groups }
    }

    /// Changes with the version, and with these APIs.
    pub fn digest(&self, apis: &Apis) -> Digest {
        let counts = |group: &&Group| match apis {
            Apis::None => false,
            Apis::Named(words) => group.names.is_empty() || group.names.iter().any(|name| words.contains(name)),
            Apis::All => true,
        };
        Digest::of(&(&self.version, self.groups.iter().filter(counts).map(|it| it.content).collect::<Vec<_>>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_group_that_is_named_or_built_in_counts() {
        let digest = |apis: &[&str], words: &[&str]| {
            let named = Apis::Named(words.iter().map(|it| Digest::of(*it).short()).collect());
            Platform::new("1.34.0".into(), apis.iter().map(|it| it.to_string()).collect(), Vec::new()).digest(&named)
        };
        for (added, word, counts) in [
            ("a.example.com/v1", "a.example.com", true),
            ("a.example.com/v1/Thing", ".example.com", true),
            ("b.example.com/v1", "a.example.com", false),
            ("batch/v2", "a.example.com", true),
        ] {
            assert_eq!(digest(&["v1", added], &[word]) != digest(&["v1"], &[word]), counts, "{added}");
        }
    }
}
