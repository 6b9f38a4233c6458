//! Config management plugins: commands from the settings that print manifests.

mod pattern;
mod spec;
mod variables;

use std::sync::Arc;

use spec::{Definition, Spec, Step, definitions};

use super::build::{Build, Extent, Renderer, Variance};
use super::workspace::Workspace;
use super::{Grant, Job, parse_output};
use crate::api::{Source, SourceType};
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

/// What the tree alone says about it.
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
        Shell { folder: self.folder.into(), variables: variables::of(self.source, self.job) }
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
            if !self.spec.init.command.is_empty() {
                self.shell
                    .run(&workspace, grant, &[], &self.spec, &self.spec.init)
                    .map_err(|error| error.during("init"))?;
            }
            let printed = self.shell.run(&workspace, grant, &[], &self.spec, &self.spec.generate);
            parse_output("generate", &printed.map_err(|error| error.during("generate"))?)
        };
        run().map_err(|error| error.during(format!("plugin {}", self.name)))
    }
}
