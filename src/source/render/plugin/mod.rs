//! Config management plugins: commands from the settings that print manifests.

mod pattern;
mod spec;

use std::path::Path;

use serde_json::{Map, Value, json};
use spec::{Definition, Spec, Step, definitions};

use super::build::{Build, Extent, Renderer, Variance};
use super::sandbox::Sandbox;
use super::workspace::Workspace;
use super::{Grant, Job, Staged, parse_output};
use crate::api::{PluginParameter, Source, SourceType};
use crate::base::text::did_you_mean;
use crate::manifest::Object;
use crate::source::tree::Tree;
use crate::source::{Result, SourceError};

/// A discovery command may say no by failing, as `grep` does. One that is missing or killed has not answered, and
/// reading that as no would render the folder with another tool.
const ASK: [&str; 4] = [
    "sh",
    "-c",
    r#"found=$("$@"); status=$?; [ $status -lt 126 ] || exit $status; [ $status != 0 ] || printf %s "$found""#,
    "discover",
];

/// What plugins' commands have said about a folder.
#[derive(Clone)]
pub enum Discovered {
    /// They have not been asked.
    Unknown,
    Plugin(String),
    Nothing,
}

/// The plugins whose discovery commands to run, in order, and the one that matches by its files if none of them does.
pub struct Probe {
    workspace: Workspace,
    plugins: Vec<Plugin>,
    otherwise: Option<String>,
}

/// One plugin, on one folder.
struct Plugin {
    name: String,
    spec: Spec,
    folder: String,
    variables: Vec<(String, String)>,
}

/// The folder on which plugins are run.
pub struct Site<'a> {
    pub tree: &'a Tree<'a>,
    pub folder: &'a str,
    pub source: &'a Source,
    pub job: &'a Job,
}

impl Site<'_> {
    /// Copies the repository for the folder's plugin, or for the discovery commands that must say which that is.
    /// `None` only if no plugin matches and the source has no `plugin` block.
    pub fn stage(&self, discovered: &Discovered) -> Result<Option<Staged>> {
        let (plugins, found) = match discovered {
            Discovered::Unknown => self.discover()?,
            Discovered::Plugin(name) => (Vec::new(), Some(name.clone())),
            Discovered::Nothing => (Vec::new(), None),
        };
        if !plugins.is_empty() {
            return Ok(Some(Staged::Probe(Box::new(Probe { workspace: self.checkout()?, plugins, otherwise: found }))));
        }
        let plugin = match (found, self.named()) {
            (Some(name), _) => self.plugin(&name, find(&name, self.job)?.parse()?),
            (None, _) if self.source.plugin.is_none() => return Ok(None),
            (None, Some(name)) => fail!("plugin {name}: its discovery rule does not match /{}", self.folder),
            (None, None) => fail!("no plugin's discovery rule matches /{}; name one in plugin.name", self.folder),
        };
        Ok(Some(Staged::Build(Build::new(SourceType::Plugin, self.checkout()?, Vec::new(), plugin))))
    }

    /// The plugin that the source names if its rule allows, else the first, by name, whose rule matches the files.
    /// With it come the plugins before it that have a discovery command, which must be asked first.
    fn discover(&self) -> Result<(Vec<Plugin>, Option<String>)> {
        let candidates = match self.named() {
            Some(name) => vec![find(name, self.job)?],
            None => definitions(self.job).collect(),
        };
        let mut plugins = Vec::new();
        for definition in candidates {
            let (name, spec) = (definition.name, definition.parse()?);
            let rule = &spec.discover;
            let is_match = if !rule.file_name.is_empty() {
                pattern::matches_any(self.tree, self.folder, &rule.file_name, false)
            } else if !rule.find.glob.is_empty() {
                pattern::matches_any(self.tree, self.folder, &rule.find.glob, true)
            } else if !rule.find.step.command.is_empty() {
                plugins.push(self.plugin(name, spec));
                continue;
            } else {
                Ok(self.named().is_some())
            };
            if is_match.map_err(|error| error.during(format!("plugin {name}: discover")))? {
                return Ok((plugins, Some(name.to_owned())));
            }
        }
        Ok((plugins, None))
    }

    fn named(&self) -> Option<&str> {
        self.source.plugin.as_ref().map(|plugin| plugin.name.as_str()).filter(|name| !name.is_empty())
    }

    /// A command may read any file, and the revision.
    fn checkout(&self) -> Result<Workspace> {
        self.job.note_revision();
        let workspace = Workspace::new(self.job)?;
        workspace.copy(self.tree, "")?;
        Ok(workspace)
    }

    fn plugin(&self, name: &str, spec: Spec) -> Plugin {
        Plugin { name: name.into(), spec, folder: self.folder.into(), variables: variables(self.source, self.job) }
    }
}

fn find<'a>(name: &str, job: &'a Job) -> Result<Definition<'a>> {
    let all = || definitions(job);
    all().find(|it| it.name == name).or_else(|| all().find(|it| it.is_versioned_as(name))).ok_or_else(|| {
        let hint = did_you_mean(name, all().map(|it| it.name));
        SourceError::new(format!("plugin {name} is not defined; add it to the chart's `plugins` value{hint}"))
    })
}

impl Probe {
    pub fn run(&self, grant: &Grant) -> Result<Discovered> {
        for plugin @ Plugin { name, spec, .. } in &self.plugins {
            let found = plugin.run(&self.workspace, grant, &ASK, &spec.discover.find.step);
            if !found.map_err(|error| error.during(format!("plugin {name}: discover")))?.is_empty() {
                return Ok(Discovered::Plugin(name.clone()));
            }
        }
        Ok(self.otherwise.clone().map_or(Discovered::Nothing, Discovered::Plugin))
    }
}

impl Plugin {
    fn run(&self, workspace: &Workspace, grant: &Grant, wrapper: &[&str], step: &Step) -> Result<Vec<u8>> {
        let mut words = wrapper.iter().copied().chain(step.command.iter().chain(&step.args).map(String::as_str));
        let mut command = workspace.command(words.next().unwrap_or_default());
        command.args(words).current_dir(workspace.root.join(&self.folder)).envs(self.variables.iter().cloned());
        let program = Path::new(step.command.first().map_or("", String::as_str));
        let confined = Sandbox::Plugin { program, read_paths: &self.spec.read_paths };
        workspace.run(command, if self.spec.unconfined { Sandbox::Unconfined } else { confined }, grant)
    }
}

impl Renderer for Plugin {
    /// Nothing is known of what a plugin does.
    fn survey(&self, _: &Workspace, _: &Job) -> Result<Variance> {
        Ok(Variance::Time)
    }

    /// Each run has a copy of its own, since the commands may change their files.
    fn render(&self, workspace: &Workspace, grant: &Grant, _: Extent) -> Result<Vec<Object>> {
        let run = || {
            let workspace = workspace.fresh_copy()?;
            let run_step =
                |name: &str, step: &Step| self.run(&workspace, grant, &[], step).map_err(|error| error.during(name));
            if !self.spec.init.command.is_empty() {
                run_step("init", &self.spec.init)?;
            }
            parse_output("generate", &run_step("generate", &self.spec.generate)?)
        };
        run().map_err(|error| error.during(format!("plugin {}", self.name)))
    }
}

/// The build variables, the cluster's version and APIs, and the source's `env` and `parameters`.
fn variables(source: &Source, job: &Job) -> Vec<(String, String)> {
    let mut variables = job.variables();
    let (version, apis) = job.platform().map(|it| (it.version.clone(), it.api_versions.join(","))).unwrap_or_default();
    variables.extend([("KUBE_VERSION".to_owned(), version), ("KUBE_API_VERSIONS".to_owned(), apis)]);
    let plugin = source.plugin.clone().unwrap_or_default();
    variables.extend(plugin.env.iter().map(|entry| (format!("ARGOCD_ENV_{}", entry.name), job.expand(&entry.value))));
    let all = (!plugin.parameters.is_empty()).then(|| plugin.parameters.iter().map(as_json).collect::<Vec<_>>());
    variables.push(("ARGOCD_APP_PARAMETERS".to_owned(), json!(all).to_string()));
    variables.extend(plugin.parameters.iter().flat_map(flattened));
    variables
}

fn as_json(parameter: &PluginParameter) -> Map<String, Value> {
    let PluginParameter { name, string, array, map } = parameter;
    let fields = [("name", json!(name)), ("string", json!(string)), ("array", json!(array)), ("map", json!(map))];
    fields.into_iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.to_owned(), value)).collect()
}

fn flattened(parameter: &PluginParameter) -> Vec<(String, String)> {
    let string = parameter.string.iter().map(|value| (String::new(), value));
    let array = parameter.array.iter().flatten().enumerate().map(|(index, value)| (format!("_{index}"), value));
    let map = parameter.map.iter().flatten().map(|(key, value)| (format!("_{key}"), value));
    let name = |suffix: &str| {
        format!("PARAM_{}{suffix}", parameter.name).to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    };
    string.chain(array).chain(map).map(|(suffix, value)| (name(&suffix), value.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_becomes_a_variable_for_each_value() {
        let written = json!({"name": "my-set", "string": "s", "array": ["a"], "map": {"image.tag": "m"}});
        let parameter: PluginParameter = serde_json::from_value(written.clone()).unwrap();
        let variables: Vec<_> = flattened(&parameter).iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(variables, ["PARAM_MY_SET=s", "PARAM_MY_SET_0=a", "PARAM_MY_SET_IMAGE_TAG=m"]);
        assert_eq!(Value::Object(as_json(&parameter)), written);
    }
}
