//! The Git generator, over directories or files.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{GeneratorError, Params, Run, Sets};
use crate::api::StringMap;
use crate::appset::params::{fields_of, normalize_name};
use crate::appset::{Listing, Patterns, Query, Wanted};
use crate::manifest::yaml;

/// Yields a set for each matching folder of a repository, or for each entry of its matching files.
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

impl Git {
    pub fn sets(self, run: &mut Run) -> Sets {
        let of_files = self.directories.is_empty();
        let items = if of_files { &self.files } else { &self.directories };
        if items.is_empty() {
            return Err(GeneratorError::NoPaths);
        }
        let mut patterns = Patterns::default();
        items.iter().try_for_each(|item| patterns.add(&item.path, item.exclude == Some(true)))?;
        let query = Query {
            repo_url: self.repo_url.clone(),
            revision: self.revision.trim().into(),
            project: run.project.into(),
            wanted: if of_files { Wanted::Files(patterns.clone()) } else { Wanted::Folders },
        };
        match run.answers.get(&query) {
            Some(listing) if of_files => self.of_files(listing, run),
            Some(listing) => self.of_folders(listing, &patterns, run),
            None => {
                run.missing.insert(query);
                Ok(Vec::new())
            }
        }
    }

    fn of_folders(&self, listing: &Listing, patterns: &Patterns, run: &mut Run) -> Sets {
        let mut sets = Vec::new();
        for folder in listing.folders.iter().filter(|folder| patterns.take_folder(folder)) {
            let mut set = self.path_params(run, folder, None);
            run.add_values(&mut set, &self.values)?;
            run.budget.push(&mut sets, set)?;
        }
        Ok(sets)
    }

    fn of_files(&self, listing: &Listing, run: &mut Run) -> Sets {
        let mut sets = Vec::new();
        for (path, bytes) in &listing.files {
            let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
            for entry in entries(bytes).map_err(|error| error.at(path))? {
                let mut set = run.shaped(entry);
                set.extend(self.path_params(run, folder, Some(name)));
                run.add_values(&mut set, &self.values).map_err(|error| error.at(path))?;
                run.budget.push(&mut sets, set)?;
            }
        }
        Ok(sets)
    }

    fn path_params(&self, run: &Run, folder: &str, file: Option<&str>) -> Params {
        let basename = folder.rsplit('/').next().unwrap_or_default();
        let mut names = Params::new();
        for (key, name) in [("basename", basename)].into_iter().chain(file.map(|name| ("filename", name))) {
            names.insert(key.into(), name.into());
            names.insert(format!("{key}Normalized"), normalize_name(name).into());
        }
        let prefix = self.path_param_prefix.as_str();
        if run.engine.is_go() {
            names.insert("path".into(), folder.into());
            names.insert("segments".into(), folder.split('/').collect());
            let set = json!({"path": names});
            return fields_of(if prefix.is_empty() { set } else { json!({prefix: set}) });
        }
        let root = if prefix.is_empty() { "path".to_owned() } else { format!("{prefix}.path") };
        let mut set: Params = names.into_iter().map(|(key, name)| (format!("{root}.{key}"), name)).collect();
        set.extend(folder.split('/').enumerate().map(|(at, name)| (format!("{root}[{at}]"), name.into())));
        set.insert(root, folder.into());
        set
    }
}

/// Only a file's first document counts, as in Argo CD.
fn entries(bytes: &[u8]) -> Result<Vec<Params>, GeneratorError> {
    let text = yaml::decode(bytes)?;
    let first = yaml::documents(&text)?.into_iter().next();
    let entry = |value: Value| match value {
        Value::Object(map) => Ok(map),
        Value::Null => Ok(Params::new()),
        _ => Err(GeneratorError::FileNotMap),
    };
    match first.map_or(Value::Null, |document| document.value) {
        Value::Array(items) => items.into_iter().map(entry).collect(),
        other => Ok(vec![entry(other)?]),
    }
}
