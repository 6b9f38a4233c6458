//! Apps of other installations that have the name of one of ours. Without an `installationID` their objects carry the
//! same tracking marks, and would pass for its leftovers.

use std::collections::HashSet;
use std::sync::LazyLock;
use std::time::Instant;

use kube::core::ObjectList;
use serde_json::Value;

use super::requeue::RECHECK;
use super::scope::Scope;
use crate::api::{Application, Condition, ConditionType, IN_CLUSTER_NAME, IN_CLUSTER_SERVER, ResultCode};
use crate::base::{fingerprint, text};
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call, Client};
use crate::manifest::{Key, Object, json};
use crate::project::ClusterId;
use crate::sync::inventory::{Entry, Inventory, Role};

/// What the last look found. Only a new suspect calls for a look, so an app that has none costs no request.
#[derive(Default)]
pub struct Namesakes {
    found: Vec<Namesake>,
    looked: Option<Instant>,
    /// Digests of the UIDs of the leftovers, and of the hooks that the app's status does not list.
    suspects: HashSet<u64>,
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
    /// Takes what may be a namesake's out of the inventory, and returns a warning if there was any.
    pub async fn set_aside(
        &mut self,
        scope: &Scope,
        app: &Application,
        inventory: &mut Inventory,
    ) -> Result<Option<Condition>, ApiError> {
        // The marks of an app from another namespace name that namespace too.
        if scope.instance != app.name() {
            return Ok(None);
        }
        let Inventory { entries, hooks, .. } = inventory;
        let hooks: HashSet<&Key> = hooks.iter().map(Object::key).collect();
        let is_undeclared = |entry: &Entry| match entry.role {
            Role::Hook => !hooks.contains(entry.key()),
            role => role == Role::Extraneous,
        };
        let recorded = LazyLock::new(|| recorded(app));
        let is_suspect = |it: &&Entry| is_undeclared(it) && (it.role != Role::Hook || !recorded.contains(it.key()));
        let suspects = HashSet::from_iter(entries.iter().filter(is_suspect).map(|it| fingerprint(&it.object.uid())));
        let may_be_gone = !self.found.is_empty() && self.looked.is_some_and(|at| at.elapsed() >= RECHECK);
        if may_be_gone || !suspects.is_subset(&self.suspects) {
            (self.found, self.looked) = (Box::pin(find(scope, app.name())).await?, Some(Instant::now()));
        }
        self.suspects = suspects;
        if self.found.is_empty() {
            return Ok(None);
        }
        // What is set aside never enters the status, so a row there is the sign that an object is this app's.
        let may_be_theirs = |key: &Key| {
            !recorded.contains(key) || self.found.iter().any(|namesake| namesake.owns(key, &scope.namespace))
        };
        let aside = entries.extract_if(.., |it| is_undeclared(it) && may_be_theirs(it.key()));
        let aside = Vec::from_iter(aside.map(|it| it.key().describe()));
        let (others, objects) = (text::list(self.found.iter().map(|it| &it.title), 3), text::list(&aside, 3));
        let message = format!(
            "The application {others} of another installation has the same name, and so the same tracking marks. \
             While it exists, Skiff does not delete what may be its objects: {objects}. Rename one of the two apps"
        );
        Ok((!aside.is_empty()).then(|| Condition::new(ConditionType::ConfigurationWarning, message)))
    }
}

/// The objects that the app's status lists, or that its last sync wrote.
fn recorded(app: &Application) -> HashSet<Key> {
    let written = app.status.operation_state.iter().flat_map(|state| state.results());
    let written = written.filter(|row| row.status != Some(ResultCode::PruneSkipped)).map(|row| row.key());
    // A result gives a cluster-scoped object the destination's namespace.
    let written = written.flat_map(|key| [key.with_namespace(""), key]);
    app.status.resources.iter().map(|row| row.key()).chain(written).collect()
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

    /// This outweighs a row in our status: one that Argo CD wrote lists a namesake's objects as leftovers.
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
