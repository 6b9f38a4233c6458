//! Config management plugins: commands from the settings that print manifests.

mod pattern;
mod spec;
mod variables;

use spec::{Definition, Spec, Step, definitions};

use super::workspace::Workspace;
use super::{Job, Output, parse_output};
use crate::api::{Source, SourceType};
use crate::base::text::did_you_mean;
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

/// The first plugin, by name, whose discovery rule matches the folder.
pub fn discover(tree: &Tree, folder: &str, job: &Job) -> Result<Option<String>> {
    Site { tree, folder, source: &job.source, job }.discover()
}

/// Runs the plugin that the source names, else the one that was `discovered`, else the first that matches.
pub fn render(tree: &Tree, folder: &str, source: &Source, job: &Job, discovered: Option<&str>) -> Result<Output> {
    let site = Site { tree, folder, source, job };
    let named = source.plugin.as_ref().map(|plugin| plugin.name.as_str()).filter(|name| !name.is_empty());
    let name = match named.or(discovered) {
        Some(name) => name.to_owned(),
        None => site.discover()?.ok_or_else(|| {
            SourceError::new(format!("no plugin's discovery rule matches /{folder}; name one in plugin.name"))
        })?,
    };
    let spec = find(&name, job)?.parse()?;
    let run = || -> Result<Output> {
        if named.is_some() && site.is_match(&spec)? == Some(false) {
            return Err(SourceError::new(format!("its discovery rule does not match /{folder}")));
        }
        site.generate(&spec)
    };
    run().map_err(|error| error.during(format!("plugin {name}")))
}

fn find<'a>(name: &str, job: &'a Job) -> Result<Definition<'a>> {
    let all = || definitions(&job.settings);
    all().find(|it| it.name == name).or_else(|| all().find(|it| it.is_versioned_as(name))).ok_or_else(|| {
        let hint = did_you_mean(name, all().map(|it| it.name));
        SourceError::new(format!("plugin {name} is not defined; add it to the chart's `plugins` value{hint}"))
    })
}

/// The folder on which plugins are run.
struct Site<'a> {
    tree: &'a Tree<'a>,
    folder: &'a str,
    source: &'a Source,
    job: &'a Job,
}

impl Site<'_> {
    fn discover(&self) -> Result<Option<String>> {
        for definition in definitions(&self.job.settings) {
            let is_match = self.is_match(&definition.parse()?);
            if is_match.map_err(|error| error.during(format!("plugin {}", definition.name)))? == Some(true) {
                return Ok(Some(definition.name.to_owned()));
            }
        }
        Ok(None)
    }

    /// `None` if the plugin has no discovery rule.
    fn is_match(&self, spec: &Spec) -> Result<Option<bool>> {
        let (file_name, find) = (&spec.discover.file_name, &spec.discover.find);
        let is_match = if !file_name.is_empty() {
            pattern::matches_any(self.tree, self.folder, file_name, false)
        } else if !find.glob.is_empty() {
            pattern::matches_any(self.tree, self.folder, &find.glob, true)
        } else if !find.step.command.is_empty() {
            self.run(&self.checkout()?, &ASK, &find.step).map(|found| !found.is_empty())
        } else {
            return Ok(None);
        };
        is_match.map(Some).map_err(|error| error.during("discover"))
    }

    fn generate(&self, spec: &Spec) -> Result<Output> {
        let workspace = self.checkout()?;
        if !spec.init.command.is_empty() {
            self.run(&workspace, &[], &spec.init).map_err(|error| error.during("init"))?;
        }
        let printed = self.run(&workspace, &[], &spec.generate).map_err(|error| error.during("generate"))?;
        Ok(Output {
            source_type: SourceType::Plugin,
            objects: parse_output("generate", &printed)?,
            ..Output::default()
        })
    }

    /// A command may read any file, and the revision.
    fn checkout(&self) -> Result<Workspace> {
        self.job.note_revision();
        let workspace = Workspace::new(self.job)?;
        workspace.copy(self.tree, "")?;
        Ok(workspace)
    }

    fn run(&self, workspace: &Workspace, wrapper: &[&str], step: &Step) -> Result<Vec<u8>> {
        let mut words = wrapper.iter().copied().chain(step.command.iter().chain(&step.args).map(String::as_str));
        let mut command = workspace.command(words.next().unwrap_or_default());
        command.args(words).current_dir(workspace.root().join(self.folder)).envs(variables::of(self.source, self.job));
        workspace.run(command)
    }
}
