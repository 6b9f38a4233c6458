//! The settings that are kept in the cluster: ConfigMaps and the labelled Secrets.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{ConfigMap, Secret};

use crate::api::StringMap;
use crate::cluster::{ApiError, Call, Client, Kind};
use crate::settings::{LabelledSecret, SECRET_TYPE_LABEL, SET_POLICY_KEY, Settings};

/// The later one's keys win. The chart writes only `skiff-cm`, and so never has to own what Argo CD left.
pub const CONFIG_MAPS: [&str; 3] = [FLAGS_OF_ARGO_CD, "argocd-cm", "skiff-cm"];
/// Only the one key counts that keeps Argo CD from deleting what Skiff would.
const FLAGS_OF_ARGO_CD: &str = "argocd-cmd-params-cm";

pub struct StoredSettings {
    pub settings: Settings,
    /// Each key's value, and the ConfigMap that it came from.
    pub keys: BTreeMap<String, (String, &'static str)>,
    pub secrets: Vec<LabelledSecret>,
}

pub fn config_maps() -> Kind {
    Kind::known("", "v1", "ConfigMap", "configmaps", true)
}

pub fn secrets() -> Kind {
    Kind::known("", "v1", "Secret", "secrets", true)
}

impl StoredSettings {
    pub fn new<'a>(find: impl Fn(&str) -> Option<&'a ConfigMap>, secrets: impl Iterator<Item = &'a Secret>) -> Self {
        let mut keys = BTreeMap::new();
        for name in CONFIG_MAPS {
            let mut data = find(name).and_then(|map| map.data.clone()).unwrap_or_default();
            data.retain(|key, _| name != FLAGS_OF_ARGO_CD || key == SET_POLICY_KEY);
            keys.extend(data.into_iter().map(|(key, value)| (key, (value, name))));
        }
        let data: StringMap = keys.iter().map(|(key, (value, _))| (key.clone(), value.clone())).collect();
        let secrets: Vec<LabelledSecret> = secrets.map(labelled).collect();
        Self { settings: Settings::new(&data, &secrets), keys, secrets }
    }
}

/// One reading, for a command that does not watch.
pub async fn read_settings(client: &Client, namespace: &str) -> Result<StoredSettings, ApiError> {
    let mut maps = BTreeMap::new();
    for name in CONFIG_MAPS {
        match client.send::<ConfigMap>(Call::get(config_maps().path(namespace, name))).await {
            Ok(map) => drop(maps.insert(name, map)),
            Err(error) if error.is_not_found() => {}
            Err(error) => return Err(error.during(format_args!("reading {name}"))),
        }
    }
    let call = Call::get(secrets().collection(namespace)).param("labelSelector", SECRET_TYPE_LABEL);
    let list: k8s_openapi::List<Secret> = client.send(call).await.map_err(|error| error.during("listing Secrets"))?;
    Ok(StoredSettings::new(|name| maps.get(name), list.items.iter()))
}

fn labelled(secret: &Secret) -> LabelledSecret {
    let label = secret.metadata.labels.as_ref().and_then(|labels| labels.get(SECRET_TYPE_LABEL));
    let data =
        secret.data.iter().flatten().map(|(key, bytes)| (key.clone(), String::from_utf8_lossy(&bytes.0).into_owned()));
    let name = secret.metadata.name.clone().unwrap_or_default();
    LabelledSecret { name, secret_type: label.cloned().unwrap_or_default(), data: data.collect() }
}
