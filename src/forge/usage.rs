//! Which repositories and branches the apps and sets follow.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use crate::api::{Application, ApplicationSet, DEFAULT_PROJECT};
use crate::controller::host_and_path;
use crate::manifest::json;
use crate::source::branch_of;

/// How one repository is used, under all its addresses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Usage {
    /// The first address and project that have a forge. Their login is used.
    pub login: Option<(String, String)>,
    pub revisions: BTreeSet<String>,
}

impl Usage {
    /// While the default branch is unknown, any branch may be it: a pull request must not pass unplanned.
    pub fn follows(&self, branch: &str, default: Option<&str>) -> bool {
        self.revisions.iter().any(|it| branch_of(it, default).is_none_or(|followed| followed == branch))
    }
}

/// The repositories that have a forge, by host and path. `has_forge` takes an address and a project.
pub fn survey(
    apps: &[Arc<Application>],
    sets: &[Arc<ApplicationSet>],
    has_forge: impl Fn(&str, &str) -> bool,
) -> BTreeMap<String, Usage> {
    let mut all = BTreeMap::<String, Usage>::new();
    let mut note = |url: &str, revision: &str, project: &str| {
        let Some(name) = host_and_path(url) else { return };
        let usage = all.entry(name).or_default();
        usage.revisions.insert(revision.to_owned());
        if usage.login.is_none() && has_forge(url, project) {
            usage.login = Some((url.to_owned(), project.to_owned()));
        }
    };
    for app in apps {
        for source in app.spec.all_sources().iter().filter(|it| it.chart.is_empty()) {
            note(&source.repo_url, &source.target_revision, app.spec.project_name());
        }
    }
    for set in sets {
        let project = json::text(&set.spec.template, "/spec/project");
        let project = if project.is_empty() { DEFAULT_PROJECT } else { project };
        for (url, revision) in read_by(set) {
            note(url, revision, project);
        }
    }
    all.retain(|_, usage| usage.login.is_some());
    all
}

/// The addresses and revisions in a set's Git generators and template, but for templated addresses.
pub fn read_by(set: &ApplicationSet) -> Vec<(&str, &str)> {
    let spec = &set.spec.template["spec"];
    let sources = spec["sources"].as_array().into_iter().flatten().chain([&spec["source"]]);
    let mut found = Vec::from_iter(sources.map(|it| (json::text(it, "/repoURL"), json::text(it, "/targetRevision"))));
    let mut generators: Vec<&Value> = set.spec.generators.iter().collect();
    while let Some(generator) = generators.pop() {
        found.push((json::text(generator, "/git/repoURL"), json::text(generator, "/git/revision")));
        for kind in ["matrix", "merge"] {
            generators.extend(generator[kind]["generators"].as_array().into_iter().flatten());
        }
    }
    found.retain(|(url, _)| !url.is_empty() && !url.contains("{{"));
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample::app;

    #[test]
    fn all_addresses_of_a_repository_are_one_and_only_those_with_a_forge_count() {
        let apps =
            [("git@git.example:a/b.git", "refs/heads/prod"), ("https://git.example/a/b", ""), ("https://x/y", "")]
                .map(|(url, at)| Arc::new(app(json!({"spec": {"source": {"repoURL": url, "targetRevision": at}}}))));
        let found = survey(&apps, &[], |url, _| url.starts_with("https://git.example"));
        assert_eq!(Vec::from_iter(found.keys()), ["git.example/a/b"]);
        let usage = &found["git.example/a/b"];
        assert_eq!(["prod", "main", "dev"].map(|it| usage.follows(it, Some("main"))), [true, true, false]);
        assert!(usage.follows("dev", None));
        assert_eq!(["heads/prod", "prod "].map(|it| branch_of(it, None)), [Some("prod"); 2]);
    }
}
