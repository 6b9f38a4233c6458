//! Whether a render may hold values that the readers of a public repository cannot find in it.

use std::collections::BTreeSet;

use futures::future;
use serde_json::{Value, json};

use super::family::{Id, Member, Node};
use super::repositories::generator_sources;
use super::{caution, children};
use crate::api::{Source, same_sources};
use crate::appset::asks_forge;
use crate::base::repo_url;
use crate::engine::Engine;
use crate::net::is_on_internet;
use crate::source::{is_git, is_same_repository};

/// Where a source has values of its own, and not only the names of files.
const INLINE: [&str; 5] =
    ["/helm/values", "/helm/valuesObject", "/helm/parameters", "/kustomize", "/directory/jsonnet"];

/// A public repository, with the engine of the controller and that of the plan.
pub struct Provenance<'a> {
    live: &'a Engine,
    planned: &'a Engine,
    repo_url: &'a str,
    /// Those that need no login may still be out of the readers' reach.
    private_hosts: BTreeSet<String>,
}

/// Whether a set above the app makes its name from what a token may see, such as the names of private repositories.
pub fn is_named_by_forge(line: &[(&Id, &Node)]) -> bool {
    let mut specs = line.iter().skip(1).flat_map(|(_, node)| node.live.iter().chain([&node.planned]));
    specs.any(|it| matches!(it, Member::Set(set) if asks_forge(&set.spec)))
}

impl<'a> Provenance<'a> {
    /// For these apps and sets. It asks the DNS for the hosts that they read from.
    pub async fn of(live: &'a Engine, planned: &'a Engine, repo_url: &'a str, nodes: &[(&Id, &Node)]) -> Self {
        let mut this = Self { live, planned, repo_url, private_hosts: BTreeSet::new() };
        let mut hosts = BTreeSet::from_iter(nodes.iter().flat_map(|(id, node)| this.hosts(id, node)));
        hosts.remove(&repo_url::host(repo_url));
        let are_public = future::join_all(hosts.iter().map(|host| is_on_internet(host))).await;
        this.private_hosts = hosts.into_iter().zip(are_public).filter(|it| !it.1).map(|it| it.0).collect();
        this
    }

    fn hosts(&self, id: &Id, node: &Node) -> BTreeSet<String> {
        let mut hosts = BTreeSet::new();
        for member in node.live.iter().chain([&node.planned]) {
            if let Member::App(app) = member {
                hosts.extend(app.spec.all_sources().iter().map(|it| repo_url::host(&it.repo_url)));
            }
        }
        if let Id::App(instance) = id {
            hosts.extend([self.live, self.planned].iter().flat_map(|it| it.sources.ingredients(instance).hosts));
        }
        hosts
    }

    /// `line` is an app or a set and all above it, which may pass values down. A diff shows both specs' renders.
    pub fn is_private(&self, line: &[(&Id, &Node)]) -> bool {
        line.iter().enumerate().any(|(at, (id, node))| {
            let mut specs = node.live.iter().chain([&node.planned]);
            let has_remotes =
                |engine: &Engine| matches!(id, Id::App(it) if engine.sources.ingredients(it).has_logged_in);
            has_remotes(self.live)
                || has_remotes(self.planned)
                || !self.hosts(id, node).is_disjoint(&self.private_hosts)
                || specs.any(|it| {
                    self.reads_elsewhere(it) || (sets_values(it) && !self.is_declared(id, it, &line[at + 1..]))
                })
        })
    }

    fn reads_elsewhere(&self, member: &Member) -> bool {
        let is_other = |source: &Source| !is_same_repository(source.repo_url.trim(), self.repo_url.trim());
        match member {
            Member::App(app) => {
                let (settings, project) = (self.live.settings(), app.spec.project_name());
                let has_login =
                    |it: &Source| settings.repositories.access(it.repo_url.trim(), project).has_credentials();
                app.spec.all_sources().iter().any(|it| is_other(it) && (is_git(it) || has_login(it)))
            }
            Member::Set(set) => {
                !caution::generators(set, &["clusters", "pullRequest", "scmProvider"]).is_empty()
                    || generator_sources(set).iter().any(is_other)
            }
        }
    }

    /// Whether a render of its parent spells it out. For an app of a set, that is asked of the set.
    fn is_declared(&self, id: &Id, member: &Member, above: &[(&Id, &Node)]) -> bool {
        let Some(((parent_id, parent), higher)) = above.split_first() else { return false };
        let (Id::App(name) | Id::Set(name)) = *parent_id;
        parent.live.iter().chain([&parent.planned]).all(|spec| match spec {
            Member::Set(set) => {
                set.spec.ignore_application_differences.is_empty() && self.is_declared(parent_id, spec, higher)
            }
            Member::App(app) => {
                let renders = [self.live.sources.kept(name), self.planned.sources.kept(name)].concat();
                let objects = renders.iter().flat_map(|it| it.objects.iter());
                let mut found =
                    objects.filter_map(|it| children::parse(self.live, it, &app.spec.destination.namespace));
                found.any(|(child, declared)| child == *id && declared.is_some_and(|it| has_same_values(&it, member)))
            }
        })
    }
}

fn has_same_values(one: &Member, other: &Member) -> bool {
    match (one, other) {
        (Member::App(one), Member::App(other)) => same_sources(one.spec.all_sources(), other.spec.all_sources()),
        _ => one.is_like(other),
    }
}

fn sets_values(member: &Member) -> bool {
    matches!(member, Member::App(app) if app.spec.all_sources().iter().any(has_inline_values))
}

fn has_inline_values(source: &Source) -> bool {
    let source = json!(source);
    INLINE.iter().filter_map(|pointer| source.pointer(pointer)).any(|value| match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        _ => true,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_in_a_spec_count_and_the_names_of_files_do_not() {
        let has = |helm: Value| {
            has_inline_values(&serde_json::from_value(json!({"repoURL": "https://host/lab", "helm": helm})).unwrap())
        };
        assert!(!has(json!({"valueFiles": ["prod.yaml"], "releaseName": "web"})));
        assert!(has(json!({"values": "host: inner"})) && has(json!({"valuesObject": {"tls": false}})));
        assert!(has(json!({"parameters": [{"name": "host", "value": "inner"}]})));
    }
}
