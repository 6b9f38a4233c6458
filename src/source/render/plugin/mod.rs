//! Config management plugins: commands from the settings that print manifests.

mod pattern;
mod spec;

use std::sync::Arc;

use serde_json::{Map, Value, json};
use spec::{Definition, Spec, Step, definitions};

use super::build::{Build, Extent, Renderer, Variance};
use super::workspace::Workspace;
use super::{Grant, Job, parse_output};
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

/// What a folder's files alone say about its plugin.
pub enum Discovery {
    Known(Option<String>),
    Probe(Box<Probe>),
}

/// The discovery commands to run, in order, and the plugin that matches by its files if none of them does.
pub struct Probe {
    workspace: Workspace,
    shell: Shell,
    commands: Vec<(String, Spec)>,
    otherwise: Option<String>,
}

/// Where a plugin's commands run, and with which variables.
struct Shell {
    folder: String,
    variables: Vec<(String, String)>,
}

/// One plugin, on one folder.
struct Plugin {
    name: String,
    spec: Spec,
    shell: Shell,
}

/// The folder on which plugins are run.
pub struct Site<'a> {
    pub tree: &'a Tree<'a>,
    pub folder: &'a str,
    pub source: &'a Source,
    pub job: &'a Job,
}

impl Site<'_> {
    /// The plugin that the source names if its rule allows, else the first, by name, whose rule matches.
    pub fn discover(&self) -> Result<Discovery> {
        let candidates = match self.named() {
            Some(name) => vec![find(name, self.job)?],
            None => definitions(self.job).collect(),
        };
        let (mut commands, mut otherwise) = (Vec::new(), None);
        for definition in candidates {
            let (name, spec) = (definition.name.to_owned(), definition.parse()?);
            let rule = &spec.discover;
            let is_match = if !rule.file_name.is_empty() {
                pattern::matches_any(self.tree, self.folder, &rule.file_name, false)
            } else if !rule.find.glob.is_empty() {
                pattern::matches_any(self.tree, self.folder, &rule.find.glob, true)
            } else if !rule.find.step.command.is_empty() {
                commands.push((name, spec));
                continue;
            } else {
                Ok(self.named().is_some())
            };
            if is_match.map_err(|error| error.during(format!("plugin {name}: discover")))? {
                otherwise = Some(name);
                break;
            }
        }
        if commands.is_empty() {
            return Ok(Discovery::Known(otherwise));
        }
        Ok(Discovery::Probe(Box::new(Probe { workspace: self.checkout()?, shell: self.shell(), commands, otherwise })))
    }

    /// Copies the repository for the plugin that was discovered.
    pub fn stage(&self, discovered: Option<&str>) -> Result<Build> {
        let folder = self.folder;
        let name = discovered.ok_or_else(|| match self.named() {
            Some(name) => SourceError::new(format!("plugin {name}: its discovery rule does not match /{folder}")),
            None => SourceError::new(format!("no plugin's discovery rule matches /{folder}; name one in plugin.name")),
        })?;
        let renderer =
            Box::new(Plugin { name: name.into(), spec: find(name, self.job)?.parse()?, shell: self.shell() });
        let workspace = Arc::new(self.checkout()?);
        Ok(Build { source_type: SourceType::Plugin, workspace, needs: Vec::new(), renderer, warnings: Vec::new() })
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

    fn shell(&self) -> Shell {
        Shell { folder: self.folder.into(), variables: variables(self.source, self.job) }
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
        for (name, spec) in &self.commands {
            let found = self.shell.run(&self.workspace, grant, &ASK, spec, &spec.discover.find.step);
            if !found.map_err(|error| error.during(format!("plugin {name}: discover")))?.is_empty() {
                return Ok(Discovered::Plugin(name.clone()));
            }
        }
        Ok(self.otherwise.clone().map_or(Discovered::Nothing, Discovered::Plugin))
    }
}

impl Shell {
    fn run(&self, workspace: &Workspace, grant: &Grant, wrapper: &[&str], spec: &Spec, step: &Step) -> Result<Vec<u8>> {
        let mut words = wrapper.iter().copied().chain(step.command.iter().chain(&step.args).map(String::as_str));
        let mut command = workspace.command(words.next().unwrap_or_default());
        command.args(words).current_dir(workspace.root().join(&self.folder)).envs(self.variables.iter().cloned());
        workspace.run(command, spec.sandbox(step), grant)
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
            let run_step = |name: &str, step: &Step| {
                self.shell.run(&workspace, grant, &[], &self.spec, step).map_err(|error| error.during(name))
            };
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
