//! Reads the files that are named on a command line.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::api::StringMap;
use crate::diff::normalize::normalize;
use crate::manifest::yaml;
use crate::settings::Settings;

const SIZE_LIMIT: u64 = 10_000_000;

/// The documents of a YAML or JSON file. `-` is standard input.
pub fn documents(path: &Path) -> Result<Vec<Value>> {
    let read = || -> Result<Vec<Value>> {
        let reader: Box<dyn Read> =
            if path == "-" { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
        let mut bytes = Vec::new();
        reader.take(SIZE_LIMIT + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= SIZE_LIMIT, "it is larger than the limit of {SIZE_LIMIT} bytes");
        Ok(yaml::documents(&yaml::decode(&bytes)?)?.into_iter().map(|document| document.value).collect())
    };
    read().with_context(|| format!("reading {}", path.display()))
}

/// Those of a file's documents that are of this kind.
pub fn of_kind<T: DeserializeOwned>(documents: &[Value], kind: &str, file: &Path) -> Result<Vec<T>> {
    let parse = |mut document: Value| {
        normalize(&mut document);
        let parsed = serde_path_to_error::deserialize(document);
        parsed.map_err(|error| anyhow!("the {kind} in {} is invalid: {error}", file.display()))
    };
    documents.iter().filter(|document| document["kind"] == kind).cloned().map(parse).collect()
}

/// The settings in an `argocd-cm` file, or the defaults.
pub fn settings(path: Option<&Path>) -> Result<Settings> {
    #[derive(serde::Deserialize)]
    struct ConfigMap {
        #[serde(default)]
        metadata: kube::api::ObjectMeta,
        #[serde(default)]
        data: StringMap,
    }
    let Some(path) = path else { return Ok(Settings::default()) };
    let maps: Vec<ConfigMap> = of_kind(&documents(path)?, "ConfigMap", path)?;
    ensure!(!maps.is_empty(), "{} holds no ConfigMap", path.display());
    let chosen = maps.iter().find(|map| maps.len() == 1 || map.metadata.name.as_deref() == Some("argocd-cm"));
    let chosen = chosen.with_context(|| format!("none of the ConfigMaps in {} is named argocd-cm", path.display()))?;
    let settings = Settings::new(&chosen.data, &[]);
    settings.problems.iter().for_each(|problem| eprintln!("warning: {problem}"));
    Ok(settings)
}
