//! Reads objects for a chart, within what its app's project permits.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::api::Application;
use crate::cluster::{Call, Cluster, Kind, Pages};
use crate::manifest::{Gvk, Key, yaml};
use crate::project::{ClusterId, Project};
use crate::settings::{Impersonation, Settings};

/// Each one that is new costs a run of Helm.
pub(super) const MAX_LOOKUPS: usize = 64;
/// For all answers together. They go into one file, and Helm reads none over 5 MiB.
pub(super) const MAX_ANSWER_BYTES: usize = 3 << 20;
const PAGE_SIZE: &str = "50";
const DEFAULT_KEY: &str = "values.yaml";

/// A cluster, and the part of it that an app may read.
pub struct Access {
    pub cluster: Arc<Cluster>,
    pub cluster_id: ClusterId,
    pub project: Arc<Project>,
}

/// Why a lookup has no answer.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unanswered {
    #[error(
        "an app's lookups are limited to {MAX_LOOKUPS}, and their answers to {} MiB; look up fewer objects, by name",
        MAX_ANSWER_BYTES >> 20
    )]
    OverLimit,
    #[error("{0}")]
    Failed(String),
}

impl From<String> for Unanswered {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

impl Access {
    /// Skiff reads as itself, which would show the app more than its account may see.
    pub(super) fn unless_impersonating(self, app: &Application, settings: &Settings) -> Result<Self, String> {
        let account =
            || self.project.service_account(&self.cluster_id, &app.spec.destination.namespace, app.namespace());
        let is_own = settings.impersonation == Impersonation::Off
            || (settings.impersonation != Impersonation::Enforced && matches!(account(), Ok(None)));
        if is_own { Ok(self) } else { Err("an app that syncs by impersonation cannot read its cluster".into()) }
    }

    fn check(&self, key: &Key) -> Result<(), String> {
        let refusal = self.project.check_object(key, &self.cluster_id);
        refusal.map_err(|why| format!("{why}; an app may read only what its project lets it deploy"))?;
        if !self.cluster.scope.covers(key.namespace()) {
            return Err("it is outside the namespaces to which the cluster's Secret limits Skiff".into());
        }
        Ok(())
    }

    async fn get(&self, kind: &Kind, namespace: &str, name: &str) -> Result<Option<Value>, String> {
        let key = kind.key(namespace, name);
        if !kind.can_address(&key) {
            return Ok(None);
        }
        self.check(&key)?;
        self.cluster.client.send_optional(Call::get(kind.path(namespace, name))).await.map_err(|it| it.to_string())
    }

    pub(super) async fn look_up(&self, lookup: &[String; 4], room: usize) -> Result<Value, Unanswered> {
        let [api_version, kind, namespace, name] = lookup;
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let is_label = |it: &str| !it.is_empty() && it.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if !is_label(version) || !(group.is_empty() || group.split('.').all(is_label)) {
            return Err("the first argument is no API version".to_owned().into());
        }
        let kind = self.cluster.discovery.find(&Gvk::new(group, version, kind)).await.map_err(|it| it.to_string())?;
        match kind {
            Some(kind) if name.is_empty() => self.list(&kind, namespace, room).await,
            Some(kind) => Ok(self.get(&kind, namespace, name).await?.map_or(json!({}), |it| steady(&kind, it))),
            None => Ok(json!({})),
        }
    }

    async fn list(&self, kind: &Kind, namespace: &str, mut room: usize) -> Result<Value, Unanswered> {
        if !kind.namespaced || !namespace.is_empty() {
            self.check(&kind.key(namespace, ""))?;
        } else if !self.project.permits_kind(&kind.key("any", "")) {
            return Err(format!("the app's project does not permit the kind {}", kind.gvk.kind).into());
        } else if !self.cluster.scope.is_whole() {
            return Err("the cluster's Secret limits Skiff to some namespaces; name one".to_owned().into());
        }
        let mut items = Vec::new();
        let call = Call::get(kind.collection(namespace)).param("limit", PAGE_SIZE);
        let mut pages = Pages::new(&self.cluster.client, call, kind.plural.clone());
        while let Some(page) = pages.next_page::<Value>().await.map_err(|it| it.to_string())? {
            for item in page {
                let named = |field: &str| item["metadata"][field].as_str().unwrap_or_default();
                if self.check(&kind.key(named("namespace"), named("name"))).is_ok() {
                    let item = steady(kind, item);
                    room = room.checked_sub(size(&item)).ok_or(Unanswered::OverLimit)?;
                    items.push(item);
                }
            }
        }
        let (api_version, kind) = (kind.gvk.api_version(), format!("{}List", kind.gvk.kind));
        Ok(json!({"apiVersion": api_version, "kind": kind, "metadata": {}, "items": items}))
    }

    /// The text that an entry of the annotation names, and whether it is secret.
    pub(super) async fn values(&self, entry: &str, namespace: &str) -> Result<(String, bool), String> {
        let mut words = entry.splitn(3, '/');
        let (kind, name, key) = (words.next().unwrap_or_default(), words.next().unwrap_or_default(), words.next());
        let plural = match kind {
            "Secret" if !name.is_empty() => "secrets",
            "ConfigMap" if !name.is_empty() => "configmaps",
            _ => return Err("write Secret/NAME or ConfigMap/NAME, and /KEY after it to choose a key".into()),
        };
        if namespace.is_empty() {
            return Err("the app has no namespace to read it from; set spec.destination.namespace".into());
        }
        let object = self.get(&Kind::known("", "v1", kind, plural, true), namespace, name).await?;
        let object = object.ok_or_else(|| format!("it is not found in the namespace {namespace}; create it there"))?;
        let is_secret = kind == "Secret";
        Ok((values_in(&object["data"], key, is_secret)?, is_secret))
    }
}

/// The parser's own errors are left out, since they quote the text.
fn values_in(data: &Value, key: Option<&str>, is_encoded: bool) -> Result<String, String> {
    let only = data.as_object().filter(|it| it.len() == 1).and_then(|it| it.keys().next());
    let key = key.or(only.map(String::as_str)).unwrap_or(DEFAULT_KEY);
    let stored = data[key].as_str().ok_or_else(|| format!("it has no key {key}; add it, or name one as NAME/KEY"))?;
    let bytes = if is_encoded { BASE64_STANDARD.decode(stored).ok() } else { Some(stored.into()) };
    let is_map = |text: &String| {
        yaml::check_pasted(text.as_bytes()).is_ok() && yaml::parse(text).is_ok_and(|it| it.is_object() || it.is_null())
    };
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok()).filter(is_map);
    text.ok_or_else(|| format!("its key {key} is no valid YAML map; write it as a Helm values file"))
}

/// Without the fields that change at every write, and with the type, which the items of a list lack.
fn steady(kind: &Kind, mut object: Value) -> Value {
    let metadata = json!({"managedFields": null, "resourceVersion": null});
    let patch = json!({"apiVersion": kind.gvk.api_version(), "kind": kind.gvk.kind, "metadata": metadata});
    json_patch::merge(&mut object, &patch);
    object
}

pub(super) fn size(value: &Value) -> usize {
    value.to_string().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_in_the_named_key_or_the_only_one_or_values_yaml() {
        let both = json!({"values.yaml": "a: 1", "other": "a: 2"});
        assert_eq!(values_in(&both, None, false).unwrap(), "a: 1");
        assert_eq!(values_in(&both, Some("other"), false).unwrap(), "a: 2");
        assert_eq!(values_in(&json!({"only": "YTogMw=="}), None, true).unwrap(), "a: 3");
        assert!(values_in(&json!({"a": "", "b": ""}), None, false).unwrap_err().contains("no key values.yaml"));
    }

    #[test]
    fn malformed_values_are_refused_unquoted() {
        for text in ["hunter2", "a: [hunter2", "a: *hunter2"] {
            let error = values_in(&json!({"a": text}), None, false).unwrap_err();
            assert!(error.contains("no valid YAML map") && !error.contains("hunter2"), "{error}");
        }
    }
}
