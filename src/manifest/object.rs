//! One Kubernetes object, from Git or from the cluster.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::body::Body;
use super::{Gvk, Key, annotation};
use crate::base::fingerprint;

/// An immutable object that is cheap to clone. It is kept as JSON text, about a tenth of the size of a parsed
/// tree, beside the metadata that decisions need.
#[derive(Clone)]
pub struct Object(Arc<Parts>);

struct Parts {
    key: Key,
    version: Box<str>,
    generate_name: Box<str>,
    uid: Box<str>,
    resource_version: Box<str>,
    deleting: bool,
    finalizers: Box<[String]>,
    owners: Box<[Owner]>,
    annotations: Pairs,
    labels: Pairs,
    json: Body,
    digest: u64,
}

type Pairs = Box<[(Box<str>, Box<str>)]>;

/// An entry of `metadata.ownerReferences`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
}

impl Owner {
    pub fn gvk(&self) -> Gvk {
        let (group, version) = split_api_version(&self.api_version);
        Gvk::new(group, version, &self.kind)
    }
}

/// Why a value is no object. It never quotes the value, which may be a Secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidObject {
    #[error("it is not a map of fields")]
    NotAMap,
    #[error("it has no `{0}`")]
    Missing(&'static str),
    #[error("`{0}` must be text; put its value in quotes")]
    NotText(String),
    #[error("`{0}` has the wrong type")]
    WrongType(&'static str),
}

impl Object {
    pub fn new(value: &Value) -> Result<Self, InvalidObject> {
        Self::with_text(value, &value.to_string())
    }

    /// From what [`Self::json`] gave. Only the head is parsed into a tree.
    pub fn from_json(json: &str) -> Result<Self, InvalidObject> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Head {
            api_version: Value,
            kind: Value,
            metadata: Value,
        }
        let Head { api_version, kind, metadata } =
            serde_json::from_slice(json.as_bytes()).map_err(|_| InvalidObject::NotAMap)?;
        let head = [("apiVersion", api_version), ("kind", kind), ("metadata", metadata)];
        Self::with_text(&head.into_iter().collect(), json)
    }

    fn with_text(value: &Value, json: &str) -> Result<Self, InvalidObject> {
        if !value.is_object() {
            return Err(InvalidObject::NotAMap);
        }
        let required = |field| match text(value, field, "")? {
            "" => Err(InvalidObject::Missing(field)),
            found => Ok(found),
        };
        let kind = required("kind")?;
        let (group, version) = split_api_version(required("apiVersion")?);
        let metadata = &value["metadata"];
        if !metadata.is_object() && !metadata.is_null() {
            return Err(InvalidObject::WrongType("metadata"));
        }
        let field = |name| text(metadata, name, "metadata.");
        Ok(Self(Arc::new(Parts {
            key: Key::new(group, kind, field("namespace")?, field("name")?),
            version: version.into(),
            generate_name: field("generateName")?.into(),
            uid: field("uid")?.into(),
            resource_version: field("resourceVersion")?.into(),
            deleting: !metadata["deletionTimestamp"].is_null(),
            finalizers: optional::<Vec<_>>(&metadata["finalizers"], "metadata.finalizers")?.into(),
            owners: optional::<Vec<_>>(&metadata["ownerReferences"], "metadata.ownerReferences")?.into(),
            annotations: pairs(&metadata["annotations"], "metadata.annotations", annotation::is_read)?,
            labels: pairs(&metadata["labels"], "metadata.labels", |_| true)?,
            digest: fingerprint(json),
            json: Body::new(json),
        })))
    }

    pub fn key(&self) -> &Key {
        &self.0.key
    }

    pub fn version(&self) -> &str {
        &self.0.version
    }

    pub fn gvk(&self) -> Gvk {
        Gvk::new(self.key().group(), self.version(), self.key().kind())
    }

    pub fn generate_name(&self) -> &str {
        &self.0.generate_name
    }

    pub fn uid(&self) -> &str {
        &self.0.uid
    }

    pub fn resource_version(&self) -> &str {
        &self.0.resource_version
    }

    pub fn is_deleting(&self) -> bool {
        self.0.deleting
    }

    pub fn finalizers(&self) -> &[String] {
        &self.0.finalizers
    }

    pub fn has_finalizer(&self, name: &str) -> bool {
        self.0.finalizers.iter().any(|finalizer| finalizer == name)
    }

    pub fn owners(&self) -> &[Owner] {
        &self.0.owners
    }

    /// Only the annotations that [`annotation::is_read`] names are at hand here.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations().find_map(|(key, value)| (key == name).then_some(value))
    }

    pub fn annotations(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.annotations.iter().map(|(key, value)| (&**key, &**value))
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.0.labels.iter().find_map(|(key, value)| (&**key == name).then_some(&**value))
    }

    pub fn json(&self) -> Cow<'_, str> {
        self.0.json.text()
    }

    /// About the length of its text.
    pub fn size(&self) -> usize {
        self.0.json.len()
    }

    /// Parses the whole object.
    pub fn value(&self) -> Value {
        let json = self.json();
        let mut reader = serde_json::Deserializer::from_str(&json);
        // The text came from a tree whose depth its reader had already bounded.
        reader.disable_recursion_limit();
        Value::deserialize(&mut reader).unwrap_or_default()
    }

    /// Changes whenever any byte of the object does.
    pub fn digest(&self) -> u64 {
        self.0.digest
    }
}

/// Shows only the key: the content may be a Secret's.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key().fmt(f)
    }
}

fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

fn text<'a>(map: &'a Value, field: &str, prefix: &str) -> Result<&'a str, InvalidObject> {
    match &map[field] {
        Value::Null => Ok(""),
        Value::String(text) => Ok(text),
        _ => Err(InvalidObject::NotText(format!("{prefix}{field}"))),
    }
}

fn optional<'a, T: Deserialize<'a> + Default>(value: &'a Value, field: &'static str) -> Result<T, InvalidObject> {
    Option::<T>::deserialize(value).map(Option::unwrap_or_default).map_err(|_| InvalidObject::WrongType(field))
}

fn pairs(map: &Value, field: &'static str, keep: fn(&str) -> bool) -> Result<Pairs, InvalidObject> {
    let mut kept = Vec::new();
    for name in optional::<BTreeMap<&str, serde::de::IgnoredAny>>(map, field)?.into_keys() {
        let value = text(map, name, &format!("{field}."))?;
        if keep(name) && !map[name].is_null() {
            kept.push((name.into(), value.into()));
        }
    }
    Ok(kept.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_keeps_its_content_and_knows_its_key() {
        let value = json!({"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"replicas": 1},
            "metadata": {"name": "web", "labels": null, "annotations": {"argocd.argoproj.io/sync-wave": "2"}}});
        let object = Object::new(&value).unwrap();
        assert_eq!(object.key(), &Key::new("apps", "Deployment", "", "web"));
        assert_eq!(object.annotation(annotation::SYNC_WAVE), Some("2"));
        assert_eq!(object.value(), value);
    }

    #[test]
    fn an_unquoted_wave_is_refused_by_name() {
        let value = json!({"apiVersion": "v1", "kind": "Secret",
            "metadata": {"name": "a", "annotations": {"argocd.argoproj.io/sync-wave": 2}}});
        let message = Object::new(&value).unwrap_err().to_string();
        assert!(message.contains("metadata.annotations.argocd.argoproj.io/sync-wave") && message.contains("quotes"));
    }
}
