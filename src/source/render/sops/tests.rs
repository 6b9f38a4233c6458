//! The fixtures were encrypted by the real sops, for the throwaway key beside them.

use super::*;
use crate::source::tree::FolderStore;

const KEY: &str = include_str!("fixtures/throwaway-key.txt");
const SECRETS: &str = include_str!("fixtures/partial.yaml");

fn keys() -> Vec<Identity> {
    Identity::all_in(KEY).collect()
}

fn run(generator: Value) -> anyhow::Result<Vec<Value>> {
    let store = FolderStore::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src/source/render/sops").into());
    Files::new(&Tree::new(&store), "fixtures", keys()).generate(&generator)
}

fn refusal(text: &str, keys: &[Identity]) -> String {
    let message = format!("{:#}", content::objects(text, keys).unwrap_err());
    assert!(!message.contains("hunter2"), "{message}");
    message
}

#[test]
fn every_way_of_encrypting_gives_the_same_objects() {
    let wanted = [
        json!({"kind": "Secret", "metadata": {"name": "db"}, "stringData": {"password": "hunter2", "empty": ""}}),
        json!({"kind": "Other", "spec": [1, 1.5, true, null, "007", "yes"]}),
    ];
    for name in ["whole.yaml", "partial.yaml", "mac-only.yaml"] {
        assert_eq!(run(json!({"files": [name]})).unwrap(), wanted, "{name}");
    }
    assert_eq!(content::objects(&SECRETS.replace('\n', "\r\n"), &keys()).unwrap(), wanted);
}

#[test]
fn a_secret_is_made_from_files_and_variables() {
    let from = json!({"metadata": {"name": "a"}, "type": "Opaque", "files": ["./note.txt", "c=config.json"],
        "binaryFiles": ["blob.bin"], "envs": ["variables.env"]});
    let texts = json!({"note.txt": "hello\n", "c": "{\n  \"z\": 1,\n  \"a\": \"b\"\n}", "USER": "me", "QUOTED": "a b"});
    let wanted = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "type": "Opaque",
        "stringData": texts, "data": {"blob.bin": "/wAB"}});
    assert_eq!(run(json!({"secretFrom": [from]})).unwrap(), [wanted]);
}

#[test]
fn a_changed_file_is_refused() {
    assert!(refusal(&SECRETS.replace("name: db", "name: other"), &keys()).contains("MAC mismatch"));
    assert!(refusal(&SECRETS.replace("password:", "token:"), &keys()).contains("stringData:token is damaged"));
    assert!(refusal("password: hunter2", &keys()).contains("not encrypted"));
}

#[test]
fn only_encrypted_values_count_under_mac_only_encrypted() {
    let renamed = include_str!("fixtures/mac-only.yaml").replace("name: db", "name: other");
    assert_eq!(content::objects(&renamed, &keys()).unwrap()[0]["metadata"]["name"], "other");
}

#[test]
fn a_missing_key_names_the_recipient_and_the_remedy() {
    let message = refusal(SECRETS, &[]);
    assert!(message.contains(&keys()[0].recipient()) && message.contains("sops-age"), "{message}");
}

#[test]
fn paths_stay_in_the_repository() {
    for path in ["../../mod.rs", "/whole.yaml"] {
        assert!(run(json!({"files": [path]})).unwrap_err().to_string().contains("outside the repository"));
    }
}
