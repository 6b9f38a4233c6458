use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::decode::MOST_VALUES;
use super::schema::{Kind, Signature, signatures};
use super::*;

fn method(name: &str) -> Signature {
    signature(&format!("application.ApplicationService/{name}")).unwrap()
}

fn nested(number: u8, bytes: &[u8]) -> Vec<u8> {
    let mut out = vec![number << 3 | 2];
    prost::encoding::encode_varint(bytes.len() as u64, &mut out);
    [out, bytes.to_vec()].concat()
}

fn round_trip(message: Message, value: &Value) -> Value {
    decode(message, &encode(message, value).unwrap()).unwrap()
}

/// A value in which every property of the schema is set.
fn filled(schema: &Value) -> Value {
    if let Some(properties) = schema["properties"].as_object() {
        return Value::Object(properties.iter().map(|(name, schema)| (name.clone(), filled(schema))).collect());
    }
    match schema["type"].as_str() {
        Some("array") => json!([filled(&schema["items"]), filled(&schema["items"])]),
        Some("object") => json!({"key": filled(&schema["additionalProperties"])}),
        Some("boolean") => json!(true),
        Some("integer") => json!(-7),
        _ if schema["format"] == "date-time" => json!("2026-03-01T12:00:00Z"),
        _ => json!("text"),
    }
}

#[test]
fn every_property_of_an_applications_spec_survives_a_round_trip() {
    let (_, crd) = crate::api::crds().into_iter().find(|(file, _)| *file == "application.yaml").unwrap();
    let properties = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    let app = json!({"spec": filled(&properties["spec"]), "operation": filled(&properties["operation"])});
    assert_eq!(app["spec"]["source"]["kustomize"]["patches"][1]["target"]["kind"], "text");
    assert_eq!(round_trip(method("Get").answer, &app), app);
}

#[test]
fn zeros_that_mean_something_are_kept() {
    let source = json!({
        "helm": {"valuesObject": {}},
        "kustomize": {"replicas": [{"name": "web", "count": 0}], "commonLabels": {"empty": ""}},
        "plugin": {"env": [{"name": "A", "value": ""}], "parameters": [{"map": {}}, {"array": []}, {"string": ""}]},
    });
    for automated in [json!({}), json!({"enabled": false, "prune": false})] {
        let spec = json!({"source": source, "revisionHistoryLimit": 0, "syncPolicy": {"automated": automated}});
        let app = json!({"spec": spec, "status": {"history": [{"id": 0}]}});
        assert_eq!(round_trip(method("Get").answer, &app), app);
    }
    for (name, request) in
        [("Rollback", json!({"name": "a", "id": 0})), ("Delete", json!({"name": "a", "cascade": false}))]
    {
        assert_eq!(round_trip(method(name).request, &request), request);
    }
}

#[test]
fn the_zeros_that_go_writes_for_unset_fields_are_dropped() {
    let directory = [&[0x08, 0][..], &nested(2, b""), &nested(3, b"")].concat();
    let source = [nested(1, b"url"), nested(2, b""), nested(10, &directory), nested(12, b"")].concat();
    let metadata = [nested(1, b"web"), vec![0x38, 0], nested(8, b"")].concat();
    let app = [nested(1, &metadata), nested(2, &nested(1, &source)), nested(3, &nested(3, &nested(1, b"")))].concat();
    let expected = json!({"metadata": {"name": "web"}, "spec": {"source": {"repoURL": "url", "directory": {}}}});
    assert_eq!(decode(method("Get").answer, &app), Ok(expected));
}

#[test]
fn a_log_entry_has_all_its_fields() {
    let entry = |value: Value| encode(method("PodLogs").answer, &value).unwrap();
    assert_eq!(entry(json!({"last": true})), [0x0a, 0, 0x12, 0, 0x18, 1, 0x22, 0, 0x2a, 0]);
    assert_eq!(entry(json!({"timeStamp": "1970-01-01T00:00:09.000000005Z"}))[2..8], [0x12, 4, 0x08, 9, 0x10, 5]);
}

#[test]
fn what_json_holds_inline_or_as_yaml_is_nested() {
    let tree = encode(method("ResourceTree").answer, &json!({"nodes": [{"kind": "Pod"}]}));
    assert_eq!(tree, Ok(nested(1, &nested(1, &nested(3, b"Pod")))));

    let settings = json!({"resourceOverrides": {"Pod": {"ignoreDifferences": "jsonPointers: [/a]"}}});
    let entry = [nested(1, b"Pod"), nested(2, &nested(2, &nested(1, b"/a")))].concat();
    assert_eq!(encode(signature("cluster.SettingsService/Get").unwrap().answer, &settings), Ok(nested(5, &entry)));
}

#[test]
fn credentials_have_no_field() {
    let repositories = signature("repository.RepositoryService/ListRepositories").unwrap().answer;
    let list = json!({"items": [{"repo": "url", "password": "a", "sshPrivateKey": "b"}]});
    assert_eq!(round_trip(repositories, &list), json!({"items": [{"repo": "url"}]}));
}

#[test]
fn unknown_fields_are_skipped_and_numbers_may_be_packed() {
    let bytes = [&[0x78, 1, 0x7d, 1, 2, 3, 4, 0x28, 1][..], &nested(14, b"?"), &nested(5, &[2, 3])].concat();
    assert_eq!(decode(method("GetManifests").request, &bytes), Ok(json!({"sourcePositions": [1, 2, 3]})));
}

#[test]
fn a_bad_message_is_refused_with_the_field_that_is_at_fault() {
    let refusal = |bytes: &[u8]| decode(method("UpdateSpec").answer, bytes).unwrap_err().to_string();
    assert_eq!(refusal(&nested(1, &nested(2, &[0xff]))), "source: path: the text is not UTF-8");
    assert_eq!(refusal(&[0x0a, 5, 0]), "a field is cut short");
    assert_eq!(refusal(&[0x18, 1]), "project: expected a string or a message");
    assert!(refusal(&nested(6, b"").repeat(MOST_VALUES + 1)).contains("more than"));
    assert!(refusal(&nested(1, &nested(7, &nested(10, &nested(1, &[b'['; 1000]))))).contains("nests too deeply"));
    assert!(refusal(&[0x7b; 1000]).contains("recursion"));
}

#[test]
fn no_message_contains_itself() {
    fn check(message: Message, outer: &[Message]) {
        assert!(!outer.contains(&message));
        for field in message.fields() {
            if let Kind::Message(inner) = field.kind {
                check(inner, &[outer, &[message]].concat());
            }
        }
    }
    signatures().flat_map(|it| [it.request, it.answer]).for_each(|message| check(message, &[]));
}

/// Bytes that are mostly well-formed fields, since random ones seldom get past the first key.
fn fields() -> impl Strategy<Value = Vec<u8>> {
    vec(any::<u8>(), 0..12).prop_recursive(6, 64, 4, |inner| {
        let number = (1..16u8, any::<u64>()).prop_map(|(number, value)| {
            let mut out = vec![number << 3];
            prost::encoding::encode_varint(value, &mut out);
            out
        });
        let message = (1..16u8, inner).prop_map(|(number, bytes)| nested(number, &bytes));
        vec(prop_oneof![number, message], 0..4).prop_map(|fields| fields.concat())
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_bytes_are_refused_or_can_be_written_again(bytes in fields()) {
        for message in signatures().flat_map(|it| [it.request, it.answer]) {
            if let Ok(value) = decode(message, &bytes) {
                prop_assert!(encode(message, &value).is_ok(), "{}", value);
            }
        }
    }
}

#[test]
fn a_list_that_is_written_item_by_item_is_the_same_message() {
    let message = signature("application.ApplicationService/List").unwrap().answer;
    let items = ["a", "b"].map(|name| json!({"metadata": {"name": name}}));
    let whole = encode(message, &json!({"metadata": {"resourceVersion": "7"}, "items": items})).unwrap();
    let fields = json!({"metadata": {"resourceVersion": "7"}});
    assert_eq!(encode_list(message, &fields, items.into_iter()).unwrap(), whole);
}
