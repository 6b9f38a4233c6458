//! The settings that are kept in the cluster: ConfigMaps and the labelled Secrets.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::ResourceExt;
use serde::de::DeserializeOwned;

use crate::api::StringMap;
use crate::base::text::decode_lossy;
use crate::cluster::known::{config_maps, secrets};
use crate::cluster::{ApiError, Call, Client, Kind};
use crate::manifest::annotation::LAST_APPLIED;
use crate::settings::{LabelledSecret, SECRET_TYPE_LABEL, SET_POLICY_KEY, Settings, Trust};

/// The later one's keys win. The chart writes only `skiff-cm`, and so never has to own what Argo CD left.
const LAYERS: [&str; 3] = [FLAGS_OF_ARGO_CD, "argocd-cm", "skiff-cm"];
/// Only its ApplicationSet policy is a setting, since that may forbid deletes that Skiff would otherwise make.
pub const FLAGS_OF_ARGO_CD: &str = "argocd-cmd-params-cm";
const TLS_CERTS: &str = "argocd-tls-certs-cm";
const KNOWN_HOSTS: &str = "argocd-ssh-known-hosts-cm";
/// Every ConfigMap that is read.
pub const CONFIG_MAPS: [&str; 5] = [LAYERS[0], LAYERS[1], LAYERS[2], TLS_CERTS, KNOWN_HOSTS];

const AGE_KEYS: &str = "sops-age";
pub const ARGO_CD_SECRET: &str = "argocd-secret";
pub const SKIFF_SECRET: &str = "skiff-secret";
/// The Secrets that are read by name, with no label.
pub const NAMED_SECRETS: [&str; 3] = [AGE_KEYS, ARGO_CD_SECRET, SKIFF_SECRET];

/// The settings, with the keys and Secrets that they were read from.
pub struct StoredSettings {
    pub settings: Settings,
    /// Each key's value, and the ConfigMap that it came from.
    pub keys: BTreeMap<String, (String, &'static str)>,
    pub secrets: Vec<LabelledSecret>,
}

impl StoredSettings {
    pub fn new<'a>(
        find: impl Fn(&str) -> Option<&'a ConfigMap>,
        find_secret: impl Fn(&str) -> Option<&'a Secret>,
        secrets: impl Iterator<Item = &'a Secret>,
    ) -> Self {
        // `kubectl create configmap --from-file` keeps a file's byte order mark.
        let map_data = |name: &str| -> StringMap {
            let entries = find(name).into_iter().flat_map(|map| map.data.iter().flatten());
            entries.map(|(key, value)| (key.clone(), decode_lossy(value.as_bytes()))).collect()
        };
        let secret_data = |name: &str| find_secret(name).map(decoded).unwrap_or_default();
        let mut keys = BTreeMap::new();
        for name in LAYERS {
            let mut data = map_data(name);
            data.retain(|key, _| name != FLAGS_OF_ARGO_CD || key == SET_POLICY_KEY);
            keys.extend(data.into_iter().map(|(key, value)| (key, (value, name))));
        }
        let data: StringMap = keys.iter().map(|(key, (value, _))| (key.clone(), value.clone())).collect();
        let secrets: Vec<LabelledSecret> = secrets.map(labelled).collect();
        let settings = Settings::new(&data, &secrets)
            .with_trust(Trust::new(&map_data(TLS_CERTS), &map_data(KNOWN_HOSTS)))
            .with_age_keys(&secret_data(AGE_KEYS))
            .with_receiver(&secret_data(SKIFF_SECRET))
            .with_webhook_secrets(&secret_data(ARGO_CD_SECRET))
            .with_webhook_secrets(&secret_data(SKIFF_SECRET));
        Self { settings, keys, secrets }
    }
}

/// One reading, for a command that does not watch.
pub async fn read_settings(client: &Client, namespace: &str) -> Result<StoredSettings, ApiError> {
    let maps = read_named::<ConfigMap>(client, config_maps(), namespace, &CONFIG_MAPS).await?;
    let call = Call::get(secrets().collection(namespace)).param("labelSelector", SECRET_TYPE_LABEL);
    let list: k8s_openapi::List<Secret> = client.send(call).await.map_err(|error| error.during("listing Secrets"))?;
    let named = read_named::<Secret>(client, secrets(), namespace, &NAMED_SECRETS).await?;
    Ok(StoredSettings::new(|name| maps.get(name), |name| named.get(name), list.items.iter()))
}

/// Those of `names` that exist.
async fn read_named<T: DeserializeOwned>(
    client: &Client,
    kind: Kind,
    namespace: &str,
    names: &[&str],
) -> Result<BTreeMap<String, T>, ApiError> {
    let mut found = BTreeMap::new();
    for &name in names {
        let read = client.send_optional::<T>(Call::get(kind.path(namespace, name))).await;
        let object = read.map_err(|error| error.during(format_args!("reading {name}")))?;
        found.extend(object.map(|it| (name.to_owned(), it)));
    }
    Ok(found)
}

pub fn decoded(secret: &Secret) -> BTreeMap<String, String> {
    let entries = secret.data.iter().flatten();
    entries.map(|(key, bytes)| (key.clone(), decode_lossy(&bytes.0))).collect()
}

fn labelled(secret: &Secret) -> LabelledSecret {
    let label = secret.metadata.labels.as_ref().and_then(|labels| labels.get(SECRET_TYPE_LABEL));
    let name = secret.metadata.name.clone().unwrap_or_default();
    let (labels, mut annotations) = (secret.labels().clone(), secret.annotations().clone());
    annotations.remove(LAST_APPLIED);
    LabelledSecret { name, secret_type: label.cloned().unwrap_or_default(), data: decoded(secret), labels, annotations }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_annotation_that_repeats_a_secrets_values_is_dropped() {
        let secret = serde_json::json!({"metadata": {"annotations": {LAST_APPLIED: "hunter2", "site": "home"}}});
        let annotations = labelled(&serde_json::from_value(secret).unwrap()).annotations;
        assert_eq!(Vec::from_iter(annotations.into_keys()), ["site"]);
    }
}
