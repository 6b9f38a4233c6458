//! Apps of other installations that have the name of one of ours. Without an `installationID` their objects carry the
//! same tracking marks, and would pass for its leftovers.

use std::collections::HashSet;
use std::time::Instant;

use kube::core::ObjectList;
use serde_json::Value;

use super::requeue::RECHECK;
use super::scope::Scope;
use crate::api::{Application, Condition, ConditionType, IN_CLUSTER_NAME, IN_CLUSTER_SERVER};
use crate::base::{fingerprint, text};
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call, Client};
use crate::manifest::{Key, json};
use crate::project::ClusterId;
use crate::sync::inventory::{Inventory, Role};

/// What the last look found. Only a new leftover calls for a look, so an app that has none costs no request.
#[derive(Default)]
pub struct Namesakes {
    found: Vec<Namesake>,
    looked: Option<Instant>,
    /// Digests of the leftovers' UIDs.
    leftovers: HashSet<u64>,
}

struct Namesake {
    /// Its namespace and name.
    title: String,
    declared: HashSet<Key>,
    /// Its destination's.
    namespace: String,
}

/// Where an Application is kept, as seen from the cluster that our app deploys to.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Destination,
    Elsewhere,
}

impl Namesakes {
    /// Takes a namesake's objects out of the inventory, and returns a warning if there were any.
    pub async fn set_aside(
        &mut self,
        scope: &Scope,
        app: &Application,
        inventory: &mut Inventory,
    ) -> Result<Option<Condition>, ApiError> {
        let leftovers = inventory.with_role(Role::Extraneous).map(|it| fingerprint(&it.object.uid()));
        let leftovers = HashSet::from_iter(leftovers);
        // The marks of an app from another namespace name that namespace too.
        if leftovers.is_empty() || scope.instance != app.name() {
            *self = Self::default();
            return Ok(None);
        }
        let may_be_gone = !self.found.is_empty() && self.looked.is_some_and(|at| at.elapsed() >= RECHECK);
        if may_be_gone || !leftovers.is_subset(&self.leftovers) {
            (self.found, self.looked) = (Box::pin(find(scope, app.name())).await?, Some(Instant::now()));
        }
        self.leftovers = leftovers;
        Ok(self.take_out(inventory, &scope.namespace).map(|it| Condition::new(ConditionType::ConfigurationWarning, it)))
    }

    fn take_out(&self, inventory: &mut Inventory, own_namespace: &str) -> Option<String> {
        let (Inventory { entries, hooks, .. }, mut owners) = (inventory, Vec::new());
        let mut objects = Vec::new();
        entries.retain(|entry| {
            let key = entry.key();
            let owner = self.found.iter().find(|it| it.owns(key, own_namespace));
            let is_declared = || hooks.iter().any(|hook| hook.key() == key);
            let Some(owner) = owner.filter(|_| matches!(entry.role, Role::Extraneous | Role::Hook) && !is_declared())
            else {
                return true;
            };
            owners.push(&owner.title);
            objects.push(key.describe());
            false
        });
        let (owner, objects) = (owners.first()?, text::list(objects, 3));
        Some(format!(
            "The application {owner} of another installation has the same name, and so the same tracking marks. \
             Skiff leaves its objects alone: {objects}. Set installationID in skiff-cm to tell the two apart. If that \
             installation is gone, take the finalizers off its Application and delete it"
        ))
    }
}

impl Namesake {
    /// `None` if it deploys to another cluster than `ours`. It is read as plain JSON, since nothing has vetted it.
    fn of(app: &Value, place: Place, ours: &ClusterId) -> Option<Self> {
        let [server, name, namespace] =
            ["server", "name", "namespace"].map(|field| json::text(app, &format!("/spec/destination/{field}")));
        let server = server.trim_end_matches('/');
        let is_here = match server == IN_CLUSTER_SERVER || name == IN_CLUSTER_NAME {
            true => place == Place::Destination,
            false => server == ours.server || (!name.is_empty() && name == ours.name),
        };
        let key = |row: &Value| {
            let [group, kind, namespace, name] =
                ["/group", "/kind", "/namespace", "/name"].map(|it| json::text(row, it));
            Key::new(group, kind, namespace, name)
        };
        let rows = json::items(app, "/status/resources").iter().filter(|row| row["requiresPruning"] != true);
        is_here.then(|| Self {
            title: format!("{}/{}", json::text(app, "/metadata/namespace"), json::text(app, "/metadata/name")),
            declared: rows.map(key).collect(),
            namespace: namespace.into(),
        })
    }

    /// Its status takes our objects for leftovers too, so its own leftovers and hooks are known by their namespace.
    fn owns(&self, key: &Key, own_namespace: &str) -> bool {
        let namespace = if key.is_namespace() { key.name() } else { key.namespace() };
        self.declared.contains(key)
            || (!namespace.is_empty() && namespace == self.namespace && namespace != own_namespace)
    }
}

async fn find(scope: &Scope, name: &str) -> Result<Vec<Namesake>, ApiError> {
    let engine = &scope.engine;
    let is_ours = |app: &Value| {
        let namespace = json::text(app, "/metadata/namespace");
        namespace == engine.config.namespace || engine.apps.at(namespace, name).is_some()
    };
    let (ours, others): (Vec<Value>, Vec<Value>) = list(engine.client(), name).await?.into_iter().partition(is_ours);
    let home = if scope.is_local() { Place::Destination } else { Place::Elsewhere };
    let mut found = Vec::from_iter(others.iter().filter_map(|it| Namesake::of(it, home, &scope.cluster_id)));
    if !scope.is_local() && scope.cluster.scope.is_whole() {
        let mut apps = list(&scope.cluster.client, name).await?;
        // The destination may be our own cluster under another address.
        apps.retain(|app| ours.iter().all(|it| it["metadata"]["uid"] != app["metadata"]["uid"]));
        found.extend(apps.iter().filter_map(|it| Namesake::of(it, Place::Destination, &scope.cluster_id)));
    }
    Ok(found)
}

async fn list(client: &Client, name: &str) -> Result<Vec<Value>, ApiError> {
    let call = Call::get(applications().collection("")).param("fieldSelector", &format!("metadata.name={name}"));
    match client.send::<ObjectList<Value>>(call).await {
        Ok(list) => Ok(list.items),
        // The cluster has no such kind, or Skiff's rights are narrowed to its own namespaces.
        Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(Vec::new()),
        Err(error) => Err(error.during("looking for apps of the same name in other namespaces")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn namesake(destination: Value, place: Place, server: &str) -> Option<Namesake> {
        let rows = json!([
            {"group": "apps", "kind": "Deployment", "namespace": "shared", "name": "theirs"},
            {"kind": "ConfigMap", "namespace": "ours", "name": "old", "requiresPruning": true},
        ]);
        let app = json!({"spec": {"destination": destination}, "status": {"resources": rows}});
        Namesake::of(&app, place, &ClusterId { server: server.into(), name: "edge".into() })
    }

    #[test]
    fn a_namesake_counts_only_if_it_deploys_to_the_same_cluster() {
        let (inside, edge) = (json!({"server": IN_CLUSTER_SERVER}), "https://edge.example.com");
        for (destination, place, counts) in [
            (inside.clone(), Place::Destination, true),
            (json!({"name": IN_CLUSTER_NAME}), Place::Destination, true),
            (inside, Place::Elsewhere, false),
            (json!({"server": format!("{edge}/")}), Place::Elsewhere, true),
            (json!({"name": "edge"}), Place::Elsewhere, true),
            (json!({"server": "https://other.example.com"}), Place::Destination, false),
            (json!(7), Place::Destination, false),
        ] {
            assert_eq!(namesake(destination.clone(), place, edge).is_some(), counts, "{destination}");
        }
    }

    #[test]
    fn it_owns_what_it_declares_and_what_lies_in_a_namespace_that_is_not_ours_too() {
        let to = |namespace| {
            namesake(json!({"name": IN_CLUSTER_NAME, "namespace": namespace}), Place::Destination, "").unwrap()
        };
        let owned = |namesake: Namesake| {
            [
                Key::new("apps", "Deployment", "shared", "theirs"),
                Key::new("batch", "Job", "theirs", "hook"),
                Key::new("", "Namespace", "", "theirs"),
                Key::new("", "ConfigMap", "ours", "old"),
                Key::new("", "PersistentVolume", "", "old"),
            ]
            .map(|key| namesake.owns(&key, "ours"))
        };
        assert_eq!(owned(to("theirs")), [true, true, true, false, false]);
        assert_eq!(owned(to("ours")), [true, false, false, false, false]);
        assert_eq!(owned(to("")), [true, false, false, false, false]);
    }
}
