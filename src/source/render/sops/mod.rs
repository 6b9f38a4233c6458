//! KSOPS generators, run without the plugin: SOPS files are decrypted with age keys.

mod age;
mod content;
mod file;
mod node;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::{env, fs};

use anyhow::{Context, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::age::Identity;
use super::Job;
use crate::base::text::decode_lossy;
use crate::manifest::yaml;
use crate::source::tree::{Target, Tree, clean, join};
use crate::source::{Result, SourceError};

/// For all the files of one generator together.
const MAX_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Generator {
    files: Option<Vec<String>>,
    secret_from: Option<Vec<SecretFrom>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SecretFrom {
    metadata: Map<String, Value>,
    r#type: Option<String>,
    files: Option<Vec<String>>,
    binary_files: Option<Vec<String>>,
    envs: Option<Vec<String>>,
}

/// The objects that a KSOPS generator gives. Its paths are relative to the kustomization's folder.
pub fn generate(tree: &Tree, kustomization_folder: &str, generator: &Value, job: &Job) -> Result<Vec<Value>> {
    let name = generator["metadata"]["name"].as_str().unwrap_or("without a name");
    identities(job.age_keys())
        .and_then(|keys| Files::new(tree, kustomization_folder, keys).generate(generator))
        .map_err(|error| SourceError::new(format!("KSOPS generator {name}: {error:#}")))
}

/// The keys of the Secrets, or else those of the environment.
fn identities(mut texts: Vec<String>) -> anyhow::Result<Vec<Identity>> {
    if texts.is_empty() {
        texts.extend(env::var("SOPS_AGE_KEY").map(|key| decode_lossy(key.as_bytes())));
        if let Some(path) = env::var_os("SOPS_AGE_KEY_FILE").filter(|path| !path.is_empty()) {
            // The path is left out of the message because people put the key itself there.
            texts.push(decode_lossy(&fs::read(path).context("cannot read the file that SOPS_AGE_KEY_FILE names")?));
        }
    }
    Ok(texts.iter().flat_map(|text| Identity::all_in(text)).collect())
}

/// The encrypted files that one generator can reach.
struct Files<'a> {
    tree: &'a Tree<'a>,
    folder: &'a str,
    keys: Vec<Identity>,
    bytes_left: Cell<usize>,
}

impl<'a> Files<'a> {
    fn new(tree: &'a Tree<'a>, folder: &'a str, keys: Vec<Identity>) -> Self {
        Self { tree, folder, keys, bytes_left: Cell::new(MAX_BYTES) }
    }

    fn generate(&self, generator: &Value) -> anyhow::Result<Vec<Value>> {
        let Generator { files, secret_from } = serde_path_to_error::deserialize(generator)?;
        ensure!(files.is_some() || secret_from.is_some(), "it has neither files nor secretFrom; add one of them");
        let mut objects = Vec::new();
        for path in files.iter().flatten() {
            objects.extend(self.decrypt(path, content::objects)?);
        }
        for secret in secret_from.iter().flatten() {
            objects.push(self.secret(secret)?);
        }
        Ok(objects)
    }

    fn secret(&self, from: &SecretFrom) -> anyhow::Result<Value> {
        let (mut texts, mut binaries) = (Map::new(), Map::new());
        for entry in from.files.iter().flatten() {
            let (key, bytes) = self.keyed(entry)?;
            let text =
                String::from_utf8(bytes).map_err(|_| anyhow!("{entry} is not text; list it under binaryFiles"))?;
            texts.insert(key, text.into());
        }
        for entry in from.binary_files.iter().flatten() {
            let (key, bytes) = self.keyed(entry)?;
            binaries.insert(key, STANDARD.encode(bytes).into());
        }
        for path in from.envs.iter().flatten() {
            texts.extend(self.decrypt(path, content::variables)?);
        }
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": from.metadata});
        if let Some(kind) = &from.r#type {
            secret["type"] = json!(kind);
        }
        for (field, values) in [("stringData", texts), ("data", binaries)] {
            if !values.is_empty() {
                secret[field] = values.into();
            }
        }
        Ok(secret)
    }

    /// An entry is `key=path`, or a path whose last name is the key.
    fn keyed(&self, entry: &str) -> anyhow::Result<(String, Vec<u8>)> {
        let (key, path) = entry.split_once('=').unwrap_or((entry.rsplit('/').next().unwrap_or(entry), entry));
        Ok((key.to_owned(), self.decrypt(path, |text, keys| content::bytes(path, text, keys))?))
    }

    fn decrypt<T>(&self, path: &str, open: impl Fn(&str, &[Identity]) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let inside = clean(&join(self.folder, path)).filter(|_| !path.starts_with('/'));
        let path =
            inside.with_context(|| format!("{path} is outside the repository; use a relative path within it"))?;
        let opened = self.read(&path).and_then(|text| open(&text, &self.keys));
        opened.with_context(|| format!("cannot decrypt {path}"))
    }

    fn read(&self, path: &str) -> anyhow::Result<String> {
        let Target::File(file) = self.tree.follow(path)? else {
            bail!("there is no such file; paths are relative to the kustomization's folder");
        };
        let bytes = self.tree.read(&file, self.bytes_left.get())?;
        let bytes =
            bytes.with_context(|| format!("the generator's files are over {} MiB; split it", MAX_BYTES >> 20))?;
        self.bytes_left.set(self.bytes_left.get().saturating_sub(bytes.len()));
        yaml::decode(&bytes)
            .map(String::from)
            .map_err(|_| anyhow!("it is not UTF-8; encrypt it with sops, and save it as UTF-8"))
    }
}
