//! Plugins as the settings define them.

use std::path::PathBuf;

use serde::Deserialize;

use crate::manifest::yaml;
use crate::settings::PLUGIN_PREFIX;
use crate::source::Result;
use crate::source::render::Job;

/// A definition that is not parsed yet, so that a bad one spoils only the apps that need it.
pub struct Definition<'a> {
    pub name: &'a str,
    text: &'a str,
}

/// The `spec` of a ConfigManagementPlugin.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub version: String,
    pub init: Step,
    pub generate: Step,
    pub discover: Rule,
    pub read_paths: Vec<PathBuf>,
    pub unconfined: bool,
}

/// A command line, which may be empty.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Step {
    pub command: Vec<String>,
    pub args: Vec<String>,
}

/// How a plugin knows its folders. The first rule that is set decides.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    pub file_name: String,
    pub find: Find,
}

/// `discover.find`: how a plugin recognises a folder that it renders.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Find {
    pub glob: String,
    #[serde(flatten)]
    pub step: Step,
}

/// All plugins, in the order of their names.
pub fn definitions(job: &Job) -> impl Iterator<Item = Definition<'_>> {
    let keys = job.settings_under(PLUGIN_PREFIX).filter(|(_, text)| !text.trim().is_empty());
    keys.filter_map(|(key, text)| Some(Definition { name: key.strip_prefix(PLUGIN_PREFIX)?, text }))
}

impl Definition<'_> {
    pub fn parse(&self) -> Result<Spec> {
        let parse = || -> Result<Spec> {
            let spec: Spec = yaml::parse_as(self.text)?;
            require!(!spec.generate.command.is_empty(), "generate.command is missing");
            if let Some(path) = spec.read_paths.iter().find(|path| !path.is_absolute()) {
                fail!("readPaths: `{}` must be absolute", path.display());
            }
            Ok(spec)
        };
        parse().map_err(|error| error.during(format!("the setting {PLUGIN_PREFIX}{}", self.name)))
    }

    /// Apps name a plugin that has a version as `<name>-<version>`.
    pub fn is_versioned_as(&self, wanted: &str) -> bool {
        let version = wanted.strip_prefix(self.name).and_then(|rest| rest.strip_prefix('-'));
        version.is_some_and(|version| self.parse().is_ok_and(|spec| spec.version == version))
    }
}
