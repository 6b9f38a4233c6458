//! The apps that the controller is given.

use std::ops::Range;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, deployment, object, secret, service, to_yaml};
use skiff_harness::{IN_CLUSTER, Repo};

/// The version that an app starts with.
pub const FIRST_VERSION: &str = "v0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Source {
    Plain,
    Kustomize,
    Helm,
    /// The other three in turn.
    Mixed,
}

impl Source {
    /// The files of the app at this place in its fleet.
    fn files(self, place: usize, version: &str) -> Vec<(&'static str, String)> {
        let manifests = |version| to_yaml(&objects(version));
        match self {
            Self::Plain => vec![("all.yaml", manifests(version))],
            Self::Kustomize => {
                vec![("all.yaml", manifests(version)), ("kustomization.yaml", "resources: [all.yaml]\n".into())]
            }
            Self::Helm => vec![
                ("Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n".into()),
                ("values.yaml", format!("version: {version}\n")),
                ("templates/all.yaml", manifests("{{ .Values.version }}")),
            ],
            Self::Mixed => [Self::Plain, Self::Kustomize, Self::Helm][place % 3].files(place, version),
        }
    }
}

/// Apps of ten objects in one repository. Each has a folder and a namespace of its own name.
pub struct Fleet {
    pub repo: Repo,
    pub names: Vec<String>,
    source: Source,
}

impl Fleet {
    /// Nothing is committed yet.
    pub fn new(prefix: &str, numbers: Range<u32>, source: Source) -> Result<Self> {
        let names = numbers.map(|number| format!("{prefix}-{number:04}")).collect();
        Ok(Self { repo: Repo::init()?, names, source })
    }

    /// Up to `count` names from the start.
    pub fn first(&self, count: usize) -> &[String] {
        &self.names[..count.min(self.names.len())]
    }

    /// Up to `count` names from the end.
    pub fn last(&self, count: usize) -> &[String] {
        &self.names[self.names.len().saturating_sub(count)..]
    }

    /// Commits a version of one app, and returns the revision.
    pub fn commit(&self, name: &str, version: &str) -> String {
        self.commit_where(version, |candidate| candidate == name)
    }

    /// Commits a version of all apps, and returns the revision.
    pub fn commit_all(&self, version: &str) -> String {
        self.commit_where(version, |_| true)
    }

    pub fn application(&self, name: &str) -> Value {
        application(name, &self.repo.url())
    }

    fn commit_where(&self, version: &str, is_wanted: impl Fn(&str) -> bool) -> String {
        for (place, name) in self.names.iter().enumerate().filter(|(_, name)| is_wanted(name)) {
            for (file, text) in self.source.files(place, version) {
                self.repo.write(&format!("{name}/{file}"), text);
            }
        }
        self.repo.commit()
    }
}

/// Deploys the folder `name` to the namespace `name`.
pub fn application(name: &str, repo_url: &str) -> Value {
    object("argoproj.io/v1alpha1", "Application", name).spec(json!({
        "project": "default",
        "source": {"repoURL": repo_url, "path": name, "targetRevision": "main"},
        "destination": {"server": IN_CLUSTER, "namespace": name},
        "syncPolicy": {
            "automated": {"prune": true, "selfHeal": true},
            "syncOptions": ["CreateNamespace=true", "ServerSideApply=true"],
        },
    }))
}

/// The one object of an app that differs between versions.
pub fn settings(version: &str) -> Value {
    object("v1", "ConfigMap", "settings").data("version", version)
}

/// One app. No pod is asked for, so no time goes to starting any.
pub fn objects(version: &str) -> Vec<Value> {
    let rbac = |kind| object("rbac.authorization.k8s.io/v1", kind, "web");
    let idle = |name| deployment(name).spec(json!({"replicas": 0}));
    vec![
        settings(version),
        object("v1", "ConfigMap", "files").data("app.conf", &"option = value\n".repeat(130)),
        secret("login", "one"),
        object("v1", "ServiceAccount", "web"),
        rbac("Role").merge(json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]})),
        rbac("RoleBinding").merge(json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "web"},
            "subjects": [{"kind": "ServiceAccount", "name": "web"}],
        })),
        service("web").spec(json!({"type": "ClusterIP"})),
        idle("web"),
        idle("worker"),
        object("networking.k8s.io/v1", "NetworkPolicy", "web")
            .spec(json!({"podSelector": {}, "policyTypes": ["Ingress"]})),
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn an_app_has_ten_objects_of_which_a_version_changes_one() {
        let (old, new) = (objects("a"), objects("b"));
        let identities: HashSet<_> = old.iter().map(|object| (&object["kind"], &object["metadata"]["name"])).collect();
        assert_eq!(identities.len(), 10);
        assert_eq!(old.iter().zip(&new).filter(|(old, new)| old != new).count(), 1);
    }

    #[test]
    fn mixed_sources_take_turns() {
        let fleet = Fleet::new("app", 0..4, Source::Mixed).unwrap();
        fleet.commit_all(FIRST_VERSION);
        let expected = [
            "app-0000/all.yaml",
            "app-0001/all.yaml",
            "app-0001/kustomization.yaml",
            "app-0002/Chart.yaml",
            "app-0002/templates/all.yaml",
            "app-0002/values.yaml",
            "app-0003/all.yaml",
        ];
        assert_eq!(fleet.repo.git(&["ls-files"]), expected.join("\n"));
        assert!(fleet.repo.git(&["show", "HEAD:app-0002/templates/all.yaml"]).contains("{{ .Values.version }}"));

        fleet.commit("app-0002", "next");
        assert_eq!(fleet.repo.git(&["diff", "--name-only", "HEAD~"]), "app-0002/values.yaml");
    }

    #[test]
    fn a_small_fleet_gives_the_names_that_it_has() {
        let fleet = Fleet::new("app", 0..2, Source::Plain).unwrap();
        assert_eq!([fleet.first(1), fleet.last(1)].concat(), fleet.names);
        assert_eq!([fleet.first(9), fleet.last(9)], [&fleet.names[..]; 2]);
    }
}
