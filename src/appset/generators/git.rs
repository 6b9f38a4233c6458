//! The Git generator, over directories or files.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Params, Run, Sets};
use crate::api::StringMap;
use crate::appset::params::fields_of;
use crate::appset::template::normalize_name;
use crate::appset::{Listing, Patterns, Query, Wanted};
use crate::manifest::yaml;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Git {
    #[serde(rename = "repoURL")]
    repo_url: String,
    revision: String,
    directories: Vec<Item>,
    files: Vec<Item>,
    path_param_prefix: String,
    values: StringMap,
    #[serde(rename = "requeueAfterSeconds")]
    _requeue_after_seconds: i64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Item {
    path: String,
    exclude: Option<bool>,
}

impl Run<'_> {
    pub(super) fn git(&mut self, git: Git) -> Sets {
        let of_files = git.directories.is_empty();
        let items = if of_files { &git.files } else { &git.directories };
        if items.is_empty() {
            return Err("set directories or files".into());
        }
        let mut patterns = Patterns::default();
        items.iter().try_for_each(|item| patterns.add(&item.path, item.exclude == Some(true)))?;
        let query = Query {
            repo_url: git.repo_url.clone(),
            revision: git.revision.trim().into(),
            project: self.project.into(),
            wanted: if of_files { Wanted::Files(patterns.clone()) } else { Wanted::Folders },
        };
        match self.listings.get(&query).cloned() {
            Some(listing) if of_files => self.files(&git, &listing),
            Some(listing) => self.directories(&git, &patterns, &listing),
            None => {
                self.missing.insert(query);
                Ok(Vec::new())
            }
        }
    }

    fn directories(&mut self, git: &Git, patterns: &Patterns, listing: &Listing) -> Sets {
        let mut sets = Vec::new();
        for folder in listing.folders.iter().filter(|folder| patterns.take_folder(folder)) {
            let mut set = self.path_params(git, folder, None);
            self.add_values(&mut set, &git.values)?;
            self.push(&mut sets, set)?;
        }
        Ok(sets)
    }

    fn files(&mut self, git: &Git, listing: &Listing) -> Sets {
        let mut sets = Vec::new();
        for (path, bytes) in &listing.files {
            let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
            for entry in entries(bytes).map_err(|error| format!("{path}: {error}"))? {
                let mut set = self.shaped(entry);
                set.extend(self.path_params(git, folder, Some(name)));
                self.add_values(&mut set, &git.values).map_err(|error| format!("{path}: {error}"))?;
                self.push(&mut sets, set)?;
            }
        }
        Ok(sets)
    }

    fn path_params(&self, git: &Git, folder: &str, file: Option<&str>) -> Params {
        let basename = folder.rsplit('/').next().unwrap_or_default();
        let mut names = Params::new();
        for (key, name) in [("basename", basename)].into_iter().chain(file.map(|name| ("filename", name))) {
            names.insert(key.into(), name.into());
            names.insert(format!("{key}Normalized"), normalize_name(name).into());
        }
        let prefix = git.path_param_prefix.as_str();
        if self.is_go {
            names.insert("path".into(), folder.into());
            names.insert("segments".into(), folder.split('/').collect());
            return fields_of(if prefix.is_empty() {
                json!({"path": names})
            } else {
                json!({prefix: {"path": names}})
            });
        }
        let root = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
        let mut set: Params = names.into_iter().map(|(key, name)| (format!("{root}.{key}"), name)).collect();
        set.extend(folder.split('/').enumerate().map(|(at, name)| (format!("{root}[{at}]"), name.into())));
        set.insert(root, folder.into());
        set
    }
}

/// Only a file's first document counts, as in Argo CD.
fn entries(bytes: &[u8]) -> Result<Vec<Params>, String> {
    let text = yaml::decode(bytes).map_err(|error| error.to_string())?;
    let first = yaml::documents(&text).map_err(|error| error.to_string())?.into_iter().next();
    let entry = |value: Value| match value {
        Value::Object(map) => Ok(map),
        Value::Null => Ok(Params::new()),
        _ => Err("expected a map, or a list of maps; fix the file, or exclude it".to_owned()),
    };
    match first.map_or(Value::Null, |document| document.value) {
        Value::Array(items) => items.into_iter().map(entry).collect(),
        other => Ok(vec![entry(other)?]),
    }
}
