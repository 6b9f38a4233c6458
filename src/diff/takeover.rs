//! Moving fields into our `Apply` entry, so that the next apply can remove them.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::MANIFEST_MANAGER;
use super::compare::is_hollow;
use super::fields::{self, FieldSet};
use super::lists::{Identity, Index, key_field};
use super::normalize::normalize;
use crate::manifest::annotation::LAST_APPLIED;
use crate::manifest::json::{self, Path};

/// Maps that several managers write to. When Git drops one, only the entries that came from Git are removed.
const SHARED_MAPS: [&str; 6] = ["f:metadata", "f:labels", "f:annotations", "f:spec", "f:data", "f:binaryData"];

/// Whether, and from whom, to take over what a client-side apply wrote.
#[derive(Clone, Copy, Debug, Hash)]
pub enum Migration<'a> {
    Off,
    LastApplied,
    /// The fields in last-applied, and all that this manager wrote.
    Manager(&'a str),
}

/// What is known of an object's earlier manifests, beside its managedFields.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    pub migration: Migration<'a>,
    /// Its manifest at the last sync. An edit by someone else takes a field out of our entry.
    pub deployed: Option<&'a Value>,
    /// A custom kind: the server cannot convert an entry from a version that is gone or lacks a field.
    pub is_custom: bool,
}

/// The managedFields to store before applying `target`, if they must change.
///
/// Only the fields in last-applied move. A client-side entry also owns the server's defaults, and dropping one of
/// those can restart pods.
pub fn before_apply(live: &Value, target: &Value, past: Past) -> Option<Vec<Value>> {
    let declared = last_applied(live, past.migration);
    let mut claimed = obstacles(live, target).union(contested(live, target, past));
    if declared.is_some() {
        claimed = claimed.union(FieldSet::leaf(&["f:metadata", "f:annotations", &format!("f:{LAST_APPLIED}")]));
    }
    let reassigned = reassign(live, claimed, |entry| match (&declared, past.migration) {
        (_, Migration::Manager(name)) if entry["manager"] == name => {
            FieldSet::of(entry).minus(&FieldSet::leaf(&["f:status"]))
        }
        (Some(declared), _) => FieldSet::of(entry).within(declared),
        (None, _) => FieldSet::default(),
    });
    if !has_other_versions(live, target, past) {
        return reassigned;
    }
    Some(in_version(reassigned.as_deref().unwrap_or(fields::entries(live)), &target["apiVersion"]))
}

/// The managedFields to store after a create or replace, so that a field later removed from Git shows as a difference.
pub fn after_replace(live: &Value, target: &Value) -> Option<Vec<Value>> {
    reassign(live, FieldSet::default(), |entry| {
        if entry["manager"] == MANIFEST_MANAGER { FieldSet::of(entry).within(target) } else { FieldSet::default() }
    })
}

/// Whether an entry of a custom object is in another version than `target`. `live` may be in either, since the
/// watch of a new version takes a moment to start.
pub fn has_other_versions(live: &Value, target: &Value, past: Past) -> bool {
    past.is_custom && fields::entries(live).iter().any(|entry| entry["apiVersion"] != target["apiVersion"])
}

/// A manager has one entry for each version that it has used. The server refuses two for the same.
fn in_version(entries: &[Value], api_version: &Value) -> Vec<Value> {
    let mut moved: Vec<Value> = Vec::new();
    for entry in entries {
        let is_same =
            |other: &&mut Value| ["manager", "operation", "subresource"].iter().all(|it| other[it] == entry[it]);
        if let Some(same) = moved.iter_mut().find(is_same) {
            let both = FieldSet::of(same).union(FieldSet::of(entry));
            json::map_at(same, &[]).insert("fieldsV1".into(), json!(both));
        } else {
            let mut entry = entry.clone();
            json::map_at(&mut entry, &[]).insert("apiVersion".into(), api_version.clone());
            moved.push(entry);
        }
    }
    moved
}

/// What an earlier manifest declared and `target` does not. What is written through a subresource, such as the
/// replicas that an autoscaler sets, is left out.
pub(super) fn dropped(live: &Value, target: &Value, past: Past) -> FieldSet {
    let (others, last_applied) = (FieldSet::owned(live, is_anothers), last_applied(live, past.migration));
    let earlier = last_applied.iter().chain(past.deployed).map(|manifest| others.within(manifest));
    let declared = earlier.fold(FieldSet::owned(live, fields::is_ours), FieldSet::union);
    let spared = FieldSet::owned(live, |entry| !entry["subresource"].is_null()).union(FieldSet::leaf(&["f:status"]));
    let all = others.union(declared.clone());
    declared.missing(target, &all, &|name| SHARED_MAPS.contains(&name)).minus(&spared)
}

/// The dropped fields that an apply alone would leave, because someone else owns them too.
fn contested(live: &Value, target: &Value, past: Past) -> FieldSet {
    let others = FieldSet::owned(live, is_anothers);
    if others.is_empty() { others } else { dropped(live, target, past).touching(&others) }
}

/// Where `object`, which is `live` or what a dry run made of it, has what only a real sync removes.
pub fn leftovers(object: &Value, live: &Value, target: &Value, past: Past) -> Vec<Path> {
    let mut paths = contested(live, target, past).paths(object);
    paths.retain(|path| json::get(object, path).is_some_and(|value| !is_hollow(value)));
    paths
}

/// Whether `target` has an empty map or list where we had entries. The server would make that a null.
pub fn empties_a_field(live: &Value, target: &Value, past: Past) -> bool {
    fn is_emptied(dropped: &FieldSet, target: &Value) -> bool {
        let mut index = Index::new(target);
        dropped.children().filter(|(_, child)| !child.is_empty()).any(|(name, child)| {
            // To the server, no labels and an empty map of them are the same.
            let is_metadata = matches!(name, "f:labels" | "f:annotations");
            index.find(name).is_some_and(|(_, inner)| (is_hollow(inner) && !is_metadata) || is_emptied(child, inner))
        })
    }
    is_emptied(&dropped(live, target, past), target)
}

/// Whether someone has written a field that `target` lacks, since our last apply. An earlier manifest may have had it.
pub fn has_later_edit(live: &Value, target: &Value) -> bool {
    let applied = fields::entries(live).iter().find(|entry| fields::is_ours(entry));
    let applied_at = applied.map_or("", |entry| json::text(entry, "/time"));
    let edited = FieldSet::owned(live, |entry| is_anothers(entry) && json::text(entry, "/time") >= applied_at);
    !edited.minus(&FieldSet::leaf(&["f:status"])).missing(target, &edited, &|_| false).is_empty()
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
    let live_ports = json::items(live, "/spec/ports").iter();
    live_ports.filter(|old| wanted.position(&key, old).is_none() && clashes(&old["name"])).collect()
}

/// The live fields that must go before the server accepts `target`.
pub(super) fn obstacles(live: &Value, target: &Value) -> FieldSet {
    let ports = renumbered_ports(live, target).into_iter().map(|port| {
        let key = json!({"port": port["port"], "protocol": key_field(port, "protocol")});
        FieldSet::leaf(&["f:spec", "f:ports", &format!("k:{key}")])
    });
    let strategy =
        switches_to_recreate(live, target).then(|| FieldSet::leaf(&["f:spec", "f:strategy", "f:rollingUpdate"]));
    ports.chain(strategy).fold(FieldSet::default(), FieldSet::union)
}

fn last_applied(live: &Value, migration: Migration) -> Option<Value> {
    if matches!(migration, Migration::Off) {
        return None;
    }
    let mut declared: Value = serde_json::from_str(live["metadata"]["annotations"][LAST_APPLIED].as_str()?).ok()?;
    normalize(&mut declared);
    declared.as_object_mut()?.remove("status");
    Some(declared)
}

fn is_anothers(entry: &Value) -> bool {
    !fields::is_ours(entry) && entry["subresource"].is_null()
}

/// Takes `claimed` from everyone, and what `share` says from each `Update` entry.
fn reassign(live: &Value, claimed: FieldSet, share: impl Fn(&Value) -> FieldSet) -> Option<Vec<Value>> {
    let (mut taken, mut entries) = (claimed.clone(), Vec::new());
    for entry in fields::entries(live).iter().filter(|entry| !fields::is_ours(entry)) {
        let is_update = entry["operation"] == "Update" && entry["subresource"].is_null();
        let share = if is_update { share(entry) } else { FieldSet::default() };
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

    const PAST: Past = Past { migration: Migration::LastApplied, deployed: None, is_custom: false };

    fn left(live: &Value, target: Value, past: Past) -> Vec<String> {
        leftovers(live, live, &target, past).iter().map(|path| json::pointer(path)).collect()
    }

    fn entry(manager: &str, fields: Value) -> Value {
        let operation = if manager == MANIFEST_MANAGER { "Apply" } else { "Update" };
        json!({"manager": manager, "operation": operation, "apiVersion": "g/v1", "fieldsV1": fields})
    }

    fn owned(mut object: Value, entries: &[Value]) -> Value {
        object["apiVersion"] = "g/v1".into();
        object["metadata"]["managedFields"] = json!(entries);
        object
    }

    #[test]
    fn a_dropped_subtree_goes_with_the_defaults_that_its_first_maker_owns() {
        let ours = entry(MANIFEST_MANAGER, json!({"f:spec": {"f:probe": {"f:path": {}}}}));
        let helm = entry("helm", json!({"f:spec": {"f:probe": {"f:path": {}, "f:period": {}}, "f:other": {}}}));
        let live = owned(json!({"spec": {"probe": {"path": "/", "period": 10}, "other": 1}}), &[ours, helm]);
        assert_eq!(left(&live, json!({}), PAST), ["/spec/probe"]);
        assert_eq!(before_apply(&live, &json!({}), PAST).unwrap()[0]["fieldsV1"], json!({"f:spec": {"f:other": {}}}));
        assert_eq!(before_apply(&live, &json!({"spec": {"probe": {"path": "/"}}}), PAST), None);
    }

    #[test]
    fn dropping_a_map_or_a_keyed_list_leaves_what_others_added_to_it() {
        let fields = |names: &[&str]| {
            let data: Value = names.iter().map(|it| (format!("f:{it}"), json!({}))).collect();
            let env: Value = names.iter().map(|it| (format!(r#"k:{{"name":"{it}"}}"#), json!({".": {}}))).collect();
            json!({"f:data": data, "f:env": env})
        };
        let entries = [entry(MANIFEST_MANAGER, fields(&["a"])), entry("helm", fields(&["a", "b"]))];
        let live = owned(json!({"data": {"a": "1", "b": "2"}, "env": [{"name": "b"}, {"name": "a"}]}), &entries);
        assert_eq!(left(&live, json!({}), PAST), ["/data/a", "/env/1"]);
    }

    #[test]
    fn an_edited_field_goes_only_if_the_last_sync_declared_it() {
        let live =
            owned(json!({"data": {"a": "1", "b": "2"}}), &[entry("editor", json!({"f:data": {"f:a": {}, "f:b": {}}}))]);
        let deployed = json!({"data": {"a": "0"}});
        assert!(has_later_edit(&live, &json!({})) && !has_later_edit(&live, &live));
        assert!(left(&live, json!({}), PAST).is_empty());
        assert_eq!(left(&live, json!({}), Past { deployed: Some(&deployed), ..PAST }), ["/data/a"]);
    }

    #[test]
    fn the_entries_of_a_custom_object_move_to_its_version_and_a_managers_two_become_one() {
        let mut old = entry("operator", json!({"f:a": {}}));
        old["apiVersion"] = "g/v1beta1".into();
        let live = owned(json!({}), &[old, entry("operator", json!({"f:b": {}}))]);
        assert_eq!(before_apply(&live, &json!({}), PAST), None);
        let moved = before_apply(&live, &json!({"apiVersion": "g/v1"}), Past { is_custom: true, ..PAST });
        assert_eq!(moved.unwrap(), [entry("operator", json!({"f:a": {}, "f:b": {}}))]);
    }

    #[test]
    fn the_entries_move_to_the_manifests_version_while_the_object_is_still_cached_in_the_old_one() {
        let live = owned(json!({}), &[entry("operator", json!({"f:a": {}}))]);
        let moved = before_apply(&live, &json!({"apiVersion": "g/v2"}), Past { is_custom: true, ..PAST });
        assert_eq!(moved.unwrap()[0]["apiVersion"], "g/v2");
    }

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
        let entries = before_apply(&applied_by_kubectl(), &json!({"spec": {"keep": 1, "drop": 2}}), PAST).unwrap();
        assert_eq!(entries[0]["fieldsV1"], json!({"f:spec": {"f:default": {}}, "f:status": {"f:history": {}}}));
        assert_eq!(entries[1]["fieldsV1"]["f:spec"], json!({"f:keep": {}, "f:drop": {}}));
        assert_eq!(before_apply(&applied_by_kubectl(), &json!({}), Past { migration: Migration::Off, ..PAST }), None);
    }

    #[test]
    fn a_declared_field_that_git_dropped_is_a_leftover() {
        assert_eq!(left(&applied_by_kubectl(), json!({"spec": {"keep": 1}}), PAST), ["/spec/drop"]);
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

    #[test]
    fn owning_a_keyed_list_itself_gives_no_right_to_others_items() {
        let theirs = entry("injector", json!({"f:env": {r#"k:{"name":"a"}"#: {}}}));
        let live =
            owned(json!({"env": [{"name": "a"}]}), &[entry(MANIFEST_MANAGER, json!({"f:env": {".": {}}})), theirs]);
        assert!(left(&live, json!({}), PAST).is_empty());
    }
}
