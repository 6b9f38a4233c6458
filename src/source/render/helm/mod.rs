//! Charts, rendered by `helm template` in a private copy.

mod arguments;
mod dependencies;
mod files;
mod functions;
mod repositories;
mod schemas;
mod values;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use files::read_value_files;
pub use schemas::confine as confine_schemas;

use super::workspace::Workspace;
use super::{Job, Output, parse_output};
use crate::api::{Source, SourceType};
use crate::source::tree::Tree;
use crate::source::{Result, SourceError};

const MISSING_DEPENDENCY: &str = "but missing in charts/ directory";
const LOOKUP_WARNING: &str = "the chart calls `lookup`, which finds nothing because charts are rendered without \
    access to the cluster; pass what it looks for as a value";
const UNSTABLE_WARNING: &str = "the chart gives different manifests each time it is rendered, so a new render can \
    replace a generated password, certificate or timestamp; pass a fixed value, or name an existing Secret";

/// One chart on its way through Helm.
struct Chart<'a> {
    tree: &'a Tree<'a>,
    folder: &'a str,
    job: &'a Job,
    workspace: Workspace,
    /// What Helm was given and no message may repeat.
    secrets: Vec<String>,
    /// Something was fetched that can change without a commit.
    is_unpinned: bool,
}

/// Renders the chart in `folder`.
pub fn render(tree: &Tree, folder: &str, source: &Source, job: &Job) -> Result<Output> {
    let options = source.helm.clone().unwrap_or_default();
    let mut flags = arguments::flags(&options, job)?;
    let workspace = Workspace::new(job)?;
    workspace.copy(tree, folder)?;
    let mut chart = Chart { tree, folder, job, workspace, secrets: Vec::new(), is_unpinned: false };
    flags.extend(values::flags(&mut chart, &options)?);

    let manifests = match chart.template(&flags) {
        Err(error) if error.to_string().contains(MISSING_DEPENDENCY) => {
            dependencies::build(&mut chart, options.pass_credentials)?;
            chart.template(&flags)?
        }
        other => other?,
    };
    let is_unpinned = chart.is_unpinned;
    let warnings = judge_stability(&chart.path(), is_unpinned, job, || Ok(chart.template(&flags)? != manifests))?;
    Ok(Output { source_type: SourceType::Helm, objects: parse_output("helm", &manifests)?, warnings })
}

/// The warnings about the charts below `folder`. `differs` renders a second time, and is called only if it may matter.
pub fn judge_stability(
    folder: &Path,
    is_unpinned: bool,
    job: &Job,
    differs: impl FnOnce() -> Result<bool>,
) -> Result<Vec<String>> {
    let calls = functions::called_in(folder)?;
    let is_unstable = calls.may_vary && differs()?;
    // Rendering an unstable chart on a timer would replace its passwords every few minutes.
    if is_unpinned && !is_unstable {
        job.note_remote();
    }
    let warnings = [(calls.lookup, LOOKUP_WARNING), (is_unstable, UNSTABLE_WARNING)];
    Ok(warnings.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()).collect())
}

impl Chart<'_> {
    fn path(&self) -> PathBuf {
        self.workspace.root().join(self.folder)
    }

    fn helm(&self, arguments: &[&str]) -> Command {
        let mut command = self.workspace.go_command("helm");
        command.current_dir(self.path()).args(arguments);
        command
    }

    fn template(&self, flags: &[String]) -> Result<Vec<u8>> {
        self.workspace.refuse_dangling_links(|_| true)?;
        confine_schemas(self.workspace.root())?;
        let mut command = self.helm(&["template", "."]);
        command.args(flags);
        self.run(command)
    }

    fn run(&self, command: Command) -> Result<Vec<u8>> {
        self.workspace.run(command).map_err(|error| {
            let secrets = self.secrets.iter().filter(|secret| !secret.is_empty());
            SourceError::new(secrets.fold(error.to_string(), |message, secret| message.replace(secret, "***")))
        })
    }

    /// Keeps the login that a URL may hold out of messages.
    fn hide_login(&mut self, url: &url::Url) {
        self.secrets.push(url.password().unwrap_or(url.username()).to_owned());
    }

    /// Writes a file that the chart cannot read, and gives its path.
    fn write_private(&self, name: &str, bytes: &[u8]) -> Result<String> {
        Ok(self.workspace.write_private(&format!("helm-{name}"), bytes)?.display().to_string())
    }
}
