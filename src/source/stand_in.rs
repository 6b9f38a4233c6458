//! What is read in place of Git repositories: a folder with whatever is not committed yet, or a merge.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::git::{Checkout, Merged, is_same_repository};
use super::tree::Change;
use crate::api::Source;

/// A folder or a merge, and the repositories that it stands in for.
pub struct StandIn {
    /// Empty for a merge.
    pub folder: Arc<Path>,
    pub(super) merged: Option<Arc<Merged>>,
    /// The only branch that a merge stands in for, and whether that is the default one.
    base: Option<(String, bool)>,
    /// `None` for every Git source, whatever it is pinned to.
    urls: Option<BTreeSet<String>>,
    /// The apps that read it even for a source that is pinned, by their names in tracking marks.
    named: BTreeSet<String>,
    refs: Vec<String>,
    /// By the commit that the files were compared with.
    changes: Mutex<HashMap<String, Option<Arc<Change>>>>,
}

impl StandIn {
    pub fn for_all(folder: &Path) -> Self {
        let (named, refs, changes) = Default::default();
        Self { folder: folder.into(), merged: None, base: None, urls: None, named, refs, changes }
    }

    pub(super) fn of_merge(merged: Arc<Merged>, url: String, branch: String, is_default: bool) -> Self {
        Self {
            merged: Some(merged),
            base: Some((branch, is_default)),
            urls: Some([url].into()),
            ..Self::for_all(Path::new(""))
        }
    }

    /// Whether it is the merge of a pull request, which nobody may have reviewed.
    pub fn is_untrusted(&self) -> bool {
        self.merged.is_some()
    }

    /// For these repositories, in any spelling. It reads the disk.
    pub fn new(folder: &Path, urls: BTreeSet<String>, named: BTreeSet<String>) -> Self {
        let refs = Checkout::open(folder).map(|it| it.refs()).unwrap_or_default();
        Self { urls: Some(urls), named, refs, ..Self::for_all(folder) }
    }

    /// The URLs of what the folder is a clone of: its own, its remotes', and each of `deployed` whose commit it holds.
    pub fn origins_of(folder: &Path, deployed: &BTreeSet<(String, String)>) -> BTreeSet<String> {
        let mut urls = BTreeSet::from([folder.display().to_string()]);
        if let Some(checkout) = Checkout::open(folder) {
            urls.extend(checkout.remotes());
            urls.extend(deployed.iter().filter(|(_, sha)| checkout.holds(sha)).map(|(url, _)| url.clone()));
        }
        urls
    }

    /// Whether this source of the app is read from the folder.
    pub fn replaces(&self, source: &Source, instance: &str) -> bool {
        let Some(urls) = &self.urls else { return is_git(source) };
        is_git(source)
            && urls.iter().any(|url| is_same_repository(url, &source.repo_url))
            && (self.named.contains(instance) || !self.is_pinned(source))
    }

    /// Whether it asks for a tag, a range of tags or a commit, which no push moves; or for a branch that a merge spares.
    fn is_pinned(&self, source: &Source) -> bool {
        let target = source.target_revision.trim();
        if let Some((branch, is_default)) = &self.base {
            return branch_of(target, is_default.then_some(branch)) != Some(branch);
        }
        let is_branch = |name: &String| {
            let remote = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
            name.strip_prefix("refs/heads/").or_else(remote) == Some(target)
        };
        let is_sha = (7..=40).contains(&target.len()) && target.bytes().all(|it| it.is_ascii_hexdigit());
        // A shallow clone has no tags, so a version is also told by its form.
        let is_version =
            target.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()) && target.contains('.');
        let is_tag = target.starts_with("refs/tags/") || self.refs.contains(&format!("refs/tags/{target}"));
        !self.refs.iter().any(is_branch)
            && (is_sha || is_version || is_tag || target.contains(['*', '^', '~', '<', '>']))
    }

    /// How the files differ from a commit's. `None` if that cannot be told. It reads the disk, once for each commit.
    pub(super) fn change_since(&self, sha: &str) -> Option<Arc<Change>> {
        let compare = || Checkout::open(&self.folder)?.change_since(sha).map(Arc::new);
        self.changes.lock().entry(sha.to_owned()).or_insert_with(compare).clone()
    }
}

/// The branch that a `targetRevision` would name. None for the default branch, if that is unknown.
pub fn branch_of<'a>(revision: &'a str, default: Option<&'a str>) -> Option<&'a str> {
    match revision.trim() {
        "" | "HEAD" => default,
        name => Some(name.strip_prefix("refs/heads/").or(name.strip_prefix("heads/")).unwrap_or(name)),
    }
}

/// Whether the source is neither a chart repository nor a registry.
pub fn is_git(source: &Source) -> bool {
    source.chart.is_empty() && !source.repo_url.trim().starts_with("oci://")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_named_app_reads_the_folder_for_a_pinned_source_and_none_for_another_repository() {
        let (urls, named) = (Some(["git@host:lab.git".to_owned()].into()), ["named".to_owned()].into());
        let refs = ["refs/tags/stable", "refs/remotes/origin/1.x"].map(String::from).into();
        let stand_in = StandIn { urls, named, refs, ..StandIn::for_all(Path::new("/lab")) };
        let replaces = |url: &str, target: &str, app| {
            stand_in
                .replaces(&Source { repo_url: url.into(), target_revision: target.into(), ..Source::default() }, app)
        };
        for branch in ["", "HEAD", "main", "1.x"] {
            assert!(replaces("https://host/lab", branch, "web") && !replaces("https://host/else", branch, "named"));
        }
        for pin in ["stable", "v1.2.3", "*", "0123abc"] {
            assert!(!replaces("https://host/lab", pin, "web") && replaces("https://host/lab", pin, "named"), "{pin}");
        }
    }
}
