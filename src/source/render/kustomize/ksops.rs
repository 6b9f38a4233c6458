//! Hands decrypted objects to Kustomize in place of a KSOPS generator.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::file::Kustomization;
use crate::source::tree::join;
use crate::source::{Result, SourceError};

const NEEDS_HASH: &str = "kustomize.config.k8s.io/needs-hash";
const BEHAVIOR: &str = "kustomize.config.k8s.io/behavior";

/// Whether a plugin's configuration is one of KSOPS.
pub fn is_generator(config: &Value) -> bool {
    config["kind"] == "ksops" && config["apiVersion"].as_str().is_some_and(|api| api.starts_with("viaduct.ai/"))
}

/// Adds objects as resources, or as generators if they ask for a hash or a merge, which only generators get.
pub fn add(file: &mut Kustomization, objects: &[Value], writes: &mut BTreeMap<String, Vec<u8>>) -> Result<()> {
    let folder = file.folder.clone();
    let mut write = |bytes: Vec<u8>| {
        let name = format!(".skiff-ksops-{}", writes.len());
        writes.insert(join(&folder, &name), bytes);
        name
    };
    for object in objects {
        let mut object = object.clone();
        let mut take = |name: &str| object.pointer_mut("/metadata/annotations")?.as_object_mut()?.remove(name);
        let needs_hash = take(NEEDS_HASH).is_some_and(|flag| flag == true || flag == "true");
        let behavior = take(BEHAVIOR).filter(|behavior| behavior == "merge" || behavior == "replace");
        let field = match object["kind"].as_str() {
            _ if !needs_hash && behavior.is_none() => {
                file.list("resources")?.push(write(object.to_string().into_bytes()).into());
                continue;
            }
            Some("Secret") => "secretGenerator",
            Some("ConfigMap") => "configMapGenerator",
            _ => fail!("KSOPS: only a Secret or ConfigMap can ask for a hash or a behavior"),
        };
        let files: Vec<_> =
            contents(&object)?.into_iter().map(|(key, bytes)| format!("{key}={}", write(bytes))).collect();
        file.list(field)?.push(generator(&object, &files, needs_hash, behavior));
    }
    Ok(())
}

fn generator(object: &Value, files: &[String], needs_hash: bool, behavior: Option<Value>) -> Value {
    let metadata = &object["metadata"];
    let mut generator = json!({
        "name": metadata["name"],
        "namespace": metadata["namespace"],
        "behavior": behavior,
        "files": files,
        "options": {
            "labels": metadata["labels"],
            "annotations": metadata["annotations"],
            "immutable": object["immutable"],
            "disableNameSuffixHash": !needs_hash,
        },
    });
    if object["kind"] == "Secret" {
        generator["type"] = object["type"].clone();
    }
    generator
}

fn contents(object: &Value) -> Result<BTreeMap<&str, Vec<u8>>> {
    let (encoded, plain) = if object["kind"] == "Secret" { ("data", "stringData") } else { ("binaryData", "data") };
    let mut contents = BTreeMap::new();
    for field in [encoded, plain] {
        for (key, value) in object[field].as_object().into_iter().flatten() {
            let bytes = match value.as_str() {
                Some(text) if field == encoded => BASE64_STANDARD.decode(text.replace(['\n', '\r'], "")).ok(),
                text => text.map(|text| text.as_bytes().to_vec()),
            };
            let wanted = if field == encoded { "base64" } else { "a string" };
            let invalid = || SourceError::new(format!("KSOPS: {field}.{key} must be {wanted}"));
            contents.insert(key.as_str(), bytes.ok_or_else(invalid)?);
        }
    }
    Ok(contents)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(annotations: Value) -> Value {
        json!({"kind": "Secret", "metadata": {"name": "db", "annotations": annotations}, "stringData": {"a": "hush-hush"}})
    }

    #[test]
    fn only_an_object_that_asks_for_it_becomes_a_generator() {
        let mut file = Kustomization { folder: "app".into(), path: String::new(), fields: Default::default() };
        let mut writes = BTreeMap::new();
        add(&mut file, &[secret(json!({})), secret(json!({NEEDS_HASH: "true"}))], &mut writes).unwrap();
        assert_eq!(file.fields["resources"], json!([".skiff-ksops-0"]));
        assert_eq!(file.fields["secretGenerator"][0]["files"], json!(["a=.skiff-ksops-1"]));
        assert_eq!(writes["app/.skiff-ksops-1"], b"hush-hush");
    }
}
