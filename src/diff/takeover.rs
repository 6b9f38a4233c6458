//! Moving fields into our `Apply` entry, so that the next apply can remove them.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::fields::{self, FieldSet};
use super::lists::{Identity, Index, key_field};
use super::{MANIFEST_MANAGER, targets};
use crate::manifest::annotation::LAST_APPLIED;
use crate::manifest::json::{self, Path};

/// Whether, and from whom, to take over what a client-side apply wrote.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Migration<'a> {
    Off,
    LastApplied,
    /// Also all that this manager wrote.
    Manager(&'a str),
}

/// The managedFields to store before applying `target`, if they must change.
///
/// Only the fields in last-applied move. A client-side entry also owns the server's defaults, and dropping one of
/// those can restart pods.
pub fn before_apply(live: &Value, target: &Value, migration: Migration) -> Option<Vec<Value>> {
    let declared = last_applied(live).filter(|_| !matches!(migration, Migration::Off));
    let annotation = FieldSet::leaf(&["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")]);
    let obstacles = obstacles(live, target);
    let claimed = if declared.is_some() { obstacles.clone().union(annotation) } else { obstacles.clone() };
    reassign(live, claimed, |entry| match (&declared, migration) {
        (_, Migration::Manager(name)) if entry["manager"] == name => {
            FieldSet::of(entry).minus(&FieldSet::leaf(&["f:status"]))
        }
        (Some(declared), _) => FieldSet::of(entry).within(declared),
        (None, _) => FieldSet::default(),
    })
}

/// The managedFields to store after a create or replace, so that a field later removed from Git shows as a difference.
pub fn after_replace(live: &Value, target: &Value) -> Option<Vec<Value>> {
    reassign(live, FieldSet::default(), |entry| {
        if entry["manager"] == MANIFEST_MANAGER { FieldSet::of(entry).within(target) } else { FieldSet::default() }
    })
}

/// Where `object` has what a client-side apply wrote and `target` lacks. A dry run does not remove these.
pub fn leftovers(object: &Value, target: &Value) -> Vec<Path> {
    let Some(declared) = last_applied(object) else { return Vec::new() };
    let written = FieldSet::owned(object, is_update).within(&declared);
    let mut paths = written.minus(&written.within(target)).paths(object);
    paths.retain(|path| json::get(object, path).is_some_and(|value| !super::compare::is_hollow(value)));
    paths
}

/// The parts of `target` that the server refuses to merge with `live`, though a sync can put them right.
pub fn unmergeable(live: &Value, target: &Value) -> Vec<Path> {
    let parts = [
        (switches_to_recreate(live, target), &["spec", "strategy"][..]),
        (!renumbered_ports(live, target).is_empty(), &["spec", "ports"]),
        (changes_role(live, target), &["roleRef"]),
    ];
    parts.into_iter().filter(|(found, _)| *found).map(|(_, names)| json::fields(names)).collect()
}

pub fn changes_role(live: &Value, target: &Value) -> bool {
    json::text(target, "/apiVersion").starts_with("rbac.authorization.k8s.io/")
        && ["/roleRef/kind", "/roleRef/name"].iter().any(|field| json::text(live, field) != json::text(target, field))
}

fn switches_to_recreate(live: &Value, target: &Value) -> bool {
    let strategy = &target["spec"]["strategy"];
    target["kind"] == "Deployment"
        && strategy["type"] == "Recreate"
        && strategy["rollingUpdate"].is_null()
        && live["spec"]["strategy"]["rollingUpdate"].is_object()
}

/// Ports are keyed by number, so the old one would stay beside the new one under the same name.
fn renumbered_ports<'a>(live: &'a Value, target: &Value) -> Vec<&'a Value> {
    if target["apiVersion"] != "v1" || target["kind"] != "Service" {
        return Vec::new();
    }
    let names: HashSet<&Value> = json::items(target, "/spec/ports").iter().map(|port| &port["name"]).collect();
    let clashes =
        |name: &Value| names.contains(name) || names.contains(&Value::Null) || (name.is_null() && !names.is_empty());
    let mut wanted = Index::new(&target["spec"]["ports"]);
    let key = Identity::Fields(vec!["port".into(), "protocol".into()]);
    json::items(live, "/spec/ports")
        .iter()
        .filter(|old| wanted.position(&key, old).is_none() && clashes(&old["name"]))
        .collect()
}

fn obstacles(live: &Value, target: &Value) -> FieldSet {
    let ports = renumbered_ports(live, target).into_iter().map(|port| {
        let key = json!({"port": port["port"], "protocol": key_field(port, "protocol")});
        FieldSet::leaf(&["f:spec", "f:ports", &format!("k:{key}")])
    });
    let strategy =
        switches_to_recreate(live, target).then(|| FieldSet::leaf(&["f:spec", "f:strategy", "f:rollingUpdate"]));
    ports.chain(strategy).fold(FieldSet::default(), FieldSet::union)
}

fn last_applied(live: &Value) -> Option<Value> {
    let mut declared: Value = serde_json::from_str(live["metadata"]["annotations"][LAST_APPLIED].as_str()?).ok()?;
    targets::normalize(&mut declared);
    declared.as_object_mut()?.remove("status");
    Some(declared)
}

fn is_update(entry: &Value) -> bool {
    entry["operation"] == "Update" && entry["subresource"].is_null()
}

/// Takes `claimed` from everyone, and what `share` says from each `Update` entry.
fn reassign(live: &Value, claimed: FieldSet, share: impl Fn(&Value) -> FieldSet) -> Option<Vec<Value>> {
    let (mut taken, mut entries) = (claimed.clone(), Vec::new());
    for entry in fields::entries(live).iter().filter(|entry| !fields::is_ours(entry)) {
        let share = if is_update(entry) { share(entry) } else { FieldSet::default() };
        let rest = FieldSet::of(entry).minus(&share).minus(&claimed);
        taken = taken.union(share);
        if !rest.is_empty() {
            let mut entry = entry.clone();
            json::map_at(&mut entry, &[]).insert("fieldsV1".into(), json!(rest));
            entries.push(entry);
        }
    }
    if taken.is_empty() {
        return None;
    }
    entries.push(json!({
        "manager": MANIFEST_MANAGER, "operation": "Apply", "apiVersion": live["apiVersion"],
        "fieldsType": "FieldsV1", "fieldsV1": FieldSet::owned(live, fields::is_ours).union(taken),
    }));
    Some(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied_by_kubectl() -> Value {
        let declared = json!({"spec": {"keep": 1, "drop": 2}, "status": {"history": []}});
        let fields = json!({"f:spec": {"f:keep": {}, "f:drop": {}, "f:default": {}}, "f:status": {"f:history": {}}});
        json!({"apiVersion": "v1", "spec": {"keep": 1, "drop": 2, "default": 3}, "status": {"history": [1]}, "metadata": {
            "annotations": {LAST_APPLIED: declared.to_string()},
            "managedFields": [{"manager": "kubectl", "operation": "Update", "fieldsV1": fields}],
        }})
    }

    #[test]
    fn only_declared_fields_move_and_never_defaults_or_status() {
        let entries = before_apply(&applied_by_kubectl(), &json!({}), Migration::LastApplied).unwrap();
        assert_eq!(entries[0]["fieldsV1"], json!({"f:spec": {"f:default": {}}, "f:status": {"f:history": {}}}));
        assert_eq!(entries[1]["fieldsV1"]["f:spec"], json!({"f:keep": {}, "f:drop": {}}));
        assert_eq!(before_apply(&applied_by_kubectl(), &json!({}), Migration::Off), None);
    }

    #[test]
    fn a_declared_field_that_git_dropped_is_a_leftover() {
        assert_eq!(leftovers(&applied_by_kubectl(), &json!({"spec": {"keep": 1}})), [json::fields(&["spec", "drop"])]);
    }

    #[test]
    fn a_port_that_someone_else_added_is_not_claimed() {
        let service = |ports| json!({"apiVersion": "v1", "kind": "Service", "spec": {"ports": ports}});
        let live = service(json!([{"name": "http", "port": 81, "protocol": "TCP"}, {"name": "theirs", "port": 9}]));
        assert_eq!(
            renumbered_ports(&live, &service(json!([{"name": "http", "port": 80}]))),
            [&live["spec"]["ports"][0]]
        );
    }
}
