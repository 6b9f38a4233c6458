//! Finds what objects own, down to pods. Lists are read a page at a time, and only owned objects are kept.

use std::collections::{BTreeSet, HashMap};

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::cluster::Kind;
use crate::explain::reader::{Part, Reader, Result, pages, without_managers};
use crate::explain::report::ObjectRef;
use crate::manifest::{Key, Owner, json};

const MOST_OWNED: usize = 2000;

/// Group, kind and plural, with owners before what they own.
const OWNED_KINDS: &[(&str, &str, &str)] = &[
    ("apps", "Deployment", "deployments"),
    ("apps", "StatefulSet", "statefulsets"),
    ("apps", "DaemonSet", "daemonsets"),
    ("batch", "CronJob", "cronjobs"),
    ("batch", "Job", "jobs"),
    ("apps", "ReplicaSet", "replicasets"),
    ("", "Pod", "pods"),
    ("", "PersistentVolumeClaim", "persistentvolumeclaims"),
];

/// An object to start from, or one that was found.
pub struct Member {
    pub object: ObjectRef,
    pub version: String,
    /// An index of an earlier member.
    pub parent: Option<usize>,
    /// `None` until it is needed.
    pub uid: Option<String>,
}

/// Called for each member that a list holds, with its index. New members come in the order of their indexes.
pub type Visitor<'a> = dyn FnMut(usize, &Member, Value) + Send + 'a;

#[derive(Deserialize)]
struct Head {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    uid: String,
    owner_references: Vec<Owner>,
}

struct Search<'a> {
    reader: Reader<'a>,
    members: Vec<Member>,
    index: HashMap<Key, usize>,
    most: usize,
}

/// Visits what `roots` own among the objects that `labels` selects. A list that fails costs only its own objects.
pub async fn descend(reader: Reader<'_>, roots: Vec<Member>, labels: &str, visit: &mut Visitor<'_>) -> Result<()> {
    let namespaces: BTreeSet<String> = roots.iter().map(|it| it.object.namespace.clone()).collect();
    let index = roots.iter().enumerate().map(|(at, it)| (it.object.key(), at)).collect();
    let mut search = Search { reader, index, most: roots.len() + MOST_OWNED, members: roots };
    let mut outcome = Ok(());
    for namespace in namespaces {
        for (group, name, plural) in OWNED_KINDS {
            let kind = Kind::known(group, "v1", name, plural, true);
            if search.needs(&kind, &namespace) {
                outcome = outcome.and(search.list(&kind, &namespace, labels, visit).await);
            }
        }
    }
    outcome
}

impl Search<'_> {
    fn needs(&self, kind: &Kind, namespace: &str) -> bool {
        let (group, name) = (kind.gvk.group.as_str(), kind.gvk.kind.as_str());
        let is_unread = |it: &Member| it.uid.is_none() && it.object.group == group && it.object.kind == name;
        let mut here = self.members.iter().filter(|it| it.object.namespace == namespace);
        let any = kind.key(namespace, "any");
        kind.can_address(&any) && self.reader.permits(&any) && here.any(|it| is_unread(it) || may_own(&it.object, name))
    }

    async fn list(&mut self, kind: &Kind, namespace: &str, labels: &str, visit: &mut Visitor<'_>) -> Result<()> {
        let mut pages = pages(self.reader.client(), kind, namespace, ("labelSelector", labels));
        while let Some(page) = pages.next_page::<Box<RawValue>>().await? {
            for raw in page {
                let Ok(Head { metadata }) = serde_json::from_str::<Head>(raw.get()) else { continue };
                let key = kind.key(namespace, &metadata.name);
                let known = self.index.get(&key).copied();
                let parent = match known {
                    None => self.owner_among(metadata.owner_references, namespace).await,
                    Some(_) => None,
                };
                if known.or(parent).is_none() {
                    continue;
                }
                let Ok(mut object) = serde_json::from_str::<Value>(raw.get()) else { continue };
                if known.is_none() && (self.members.len() >= self.most || is_retired(kind, &object)) {
                    continue;
                }
                let at = known.unwrap_or_else(|| self.add(key, parent));
                let Some(member) = self.members.get_mut(at) else { continue };
                member.uid = Some(metadata.uid);
                // The items of a list do not say what they are.
                let fields = json::map_at(&mut object, &[]);
                fields.insert("apiVersion".into(), kind.gvk.api_version().into());
                fields.insert("kind".into(), kind.gvk.kind.as_str().into());
                visit(at, member, without_managers(object));
            }
        }
        Ok(())
    }

    fn add(&mut self, key: Key, parent: Option<usize>) -> usize {
        let at = self.members.len();
        self.members.push(Member { object: (&key).into(), version: "v1".into(), parent, uid: None });
        self.index.insert(key, at);
        at
    }

    async fn owner_among(&mut self, owners: Vec<Owner>, namespace: &str) -> Option<usize> {
        for owner in owners {
            let key = Key::new(&owner.gvk().group, &owner.kind, namespace, &owner.name);
            let Some(at) = self.index.get(&key).copied() else { continue };
            let member = self.members.get_mut(at)?;
            if member.uid.is_none() {
                let live = self.reader.get(&member.object, &member.version, Part::Metadata).await;
                member.uid = Some(json::text(&live.ok().flatten().unwrap_or_default(), "/metadata/uid").into());
            }
            if member.uid.as_ref() == Some(&owner.uid) {
                return Some(at);
            }
        }
        None
    }
}

/// An operator's resource may own any workload.
fn may_own(owner: &ObjectRef, kind: &str) -> bool {
    match (owner.group.as_str(), owner.kind.as_str()) {
        ("apps", "Deployment") => kind == "ReplicaSet",
        ("batch", "CronJob") => kind == "Job",
        ("apps", "ReplicaSet" | "StatefulSet" | "DaemonSet") | ("batch", "Job") => kind == "Pod",
        ("argoproj.io", "Application" | "ApplicationSet" | "AppProject") => false,
        (group, _) => group.contains('.') && !group.ends_with(".k8s.io"),
    }
}

/// A Deployment keeps ten empty ReplicaSets for rollbacks, which would bury the one that matters.
fn is_retired(kind: &Kind, object: &Value) -> bool {
    kind.gvk.kind == "ReplicaSet" && object["spec"]["replicas"] == 0 && object["status"]["replicas"] == 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_workloads_and_operators_resources_cost_a_list() {
        let owns_pods = |group, kind| may_own(&(&Key::new(group, kind, "prod", "x")).into(), "Pod");
        assert!(owns_pods("batch", "Job") && owns_pods("postgresql.cnpg.io", "Cluster"));
        assert!(!owns_pods("", "Secret") && !owns_pods("networking.k8s.io", "Ingress"));
        assert!(!owns_pods("apps", "Deployment") && !owns_pods("argoproj.io", "Application"));
    }
}
