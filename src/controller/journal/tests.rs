use serde_json::{Value, json};

use super::Record;
use crate::base::mask::{MASK, Masker};
use crate::explain::journal::{Change, Entry, Kind, ObjectChange};
use crate::manifest::Object;
use crate::manifest::sample::{object, patched};

const OURS: &str = "argocd-controller";

fn version(kind: &str, content: Value, managers: &[(&str, Value)]) -> Object {
    let entries = Vec::from_iter(managers.iter().map(|(name, fields)| json!({"manager": name, "fieldsV1": fields})));
    patched(&patched(&object(kind, "web", &[]), content), json!({"metadata": {"managedFields": entries}}))
}

fn part(kind: Kind, before: &Object, after: &Object) -> Entry {
    let (record, mut masker) = (Record::new(kind, "ann"), Masker::default());
    masker.add("known-to-the-app");
    record.writes.note(Some(before), Some(after));
    record.into_part(&masker)
}

fn healed(kind: &str, before: Value, after: Value) -> ObjectChange {
    let by_hand = [("kubectl-edit", json!({"f:spec": {}, "f:data": {}}))];
    part(Kind::Heal, &version(kind, before, &by_hand), &version(kind, after, &[])).changes.remove(0)
}

#[test]
fn a_sync_gives_back_the_hand_edit_and_not_its_own_change() {
    let managers = [(OURS, json!({"f:spec": {"f:image": {}}})), ("scaler", json!({"f:spec": {"f:replicas": {}}}))];
    let before = version("Widget", json!({"spec": {"image": "a", "replicas": 47}}), &managers);
    let after = version("Widget", json!({"spec": {"image": "b", "replicas": 1, "extra": true}}), &[]);
    let change = part(Kind::Sync, &before, &after).changes.remove(0);
    let expected = json!([
        {"pointer": "/spec/replicas", "old": 47, "new": 1, "manager": "scaler"},
        {"pointer": "/spec/extra", "old": null, "new": true, "manager": null},
        {"pointer": "/spec/image", "old": "a", "new": "b", "manager": null},
    ]);
    assert_eq!(json!(change.fields), expected);
    assert_eq!(json!(change.patch), json!([{"op": "replace", "path": "/spec/replicas", "value": 47}]));
}

#[test]
fn bookkeeping_and_the_writes_of_others_are_no_change() {
    let before = version("Widget", json!({"spec": {"ip": "a"}}), &[]);
    let metadata = json!({"generation": 2, "annotations": {"deployment.kubernetes.io/revision": "2"}});
    let content = json!({"metadata": metadata, "spec": {"ip": "b"}, "status": {"ready": true}});
    let after = version("Widget", content, &[("operator", json!({"f:spec": {"f:ip": {}}}))]);
    assert_eq!(part(Kind::Sync, &before, &after).changes, []);
}

#[test]
fn named_items_are_followed_when_they_move_and_the_patch_restores_them() {
    let env = |items: &[(&str, &str)]| json!({"spec": {"env": Vec::from_iter(items.iter().map(|(name, value)| json!({"name": name, "value": value})))}});
    let (before, mut after) = (env(&[("B", "edited"), ("C", "3"), ("D", "4")]), env(&[("A", "1"), ("B", "2")]));
    let change = healed("Widget", before.clone(), after.clone());
    let pointers = Vec::from_iter(change.fields.iter().map(|it| it.pointer.as_str()));
    assert_eq!(pointers, ["/spec/env/1/value", "/spec/env/1", "/spec/env/2", "/spec/env/0"]);
    json_patch::patch(&mut after, &change.patch.unwrap()).unwrap();
    assert_eq!(after, before);
}

#[test]
fn a_secret_shows_only_which_keys_changed() {
    let change = healed("Secret", json!({}), json!({"data": {"pin": "MQ=="}}));
    assert_eq!(json!(change.fields), json!([{"pointer": "/data/pin", "old": null, "new": MASK, "manager": null}]));
    assert_eq!(change.patch, None);
}

#[test]
fn a_field_with_a_secret_on_either_side_is_masked_whole_and_gets_no_patch() {
    let variable = |value| json!([{"name": "DB_PASSWORD", "value": value}]);
    for (old, new) in [
        (json!("an-earlier-one"), json!("with known-to-the-app")),
        (variable("admin"), variable("root")),
        (json!("host: a\npassword: hunter22\n"), json!("host: b\n")),
        (json!("postgres://me:hunter22@db"), json!("none")),
        (json!(["--password", "hunter22"]), json!(["--password", "hunter23"])),
    ] {
        let change = healed("Widget", json!({"spec": {"it": old}}), json!({"spec": {"it": new}}));
        assert_eq!(change.fields[0].shown(), [MASK, MASK], "{old}");
        assert_eq!(change.patch, None, "{old}");
    }
}

#[test]
fn a_long_text_shows_where_it_differs_and_its_patch_is_whole() {
    let file = |word: &str| format!("{}{word}\n{}", "é line\n".repeat(100), "more\n".repeat(100));
    let change = healed("ConfigMap", json!({"data": {"file": file("old")}}), json!({"data": {"file": file("new")}}));
    let [old, new] = change.fields[0].shown();
    assert!(old.contains("old") && new.contains("new") && old.len() <= 240, "{old}");
    assert_eq!(json!(change.patch)[0]["value"], file("old"));
}

#[test]
fn what_exceeds_the_limits_is_counted_and_a_delete_outranks_the_creates() {
    let record = Record::new(Kind::Sync, "ann");
    for at in 0..1200 {
        let object = object("ConfigMap", &at.to_string(), &[]);
        record.writes.note((at == 900).then_some(&object), (at != 900).then_some(&object));
    }
    let entry = record.into_part(&Masker::default());
    assert_eq!((entry.changes.len(), entry.more), (60, 1140));
    assert_eq!(entry.changes.last().unwrap().change, Change::Delete);

    let data = |value: u8| json!({"data": Value::from_iter((0..20).map(|at| (at.to_string(), value)))});
    let change = healed("Widget", data(1), data(2));
    assert_eq!((change.fields.len(), change.more), (12, 8));
}
