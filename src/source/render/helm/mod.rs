//! Charts, rendered by `helm template` in a private copy.

mod arguments;
mod dependencies;
mod files;
mod parameters;
mod schemas;
mod survey;
mod values;

use std::fs;
use std::sync::Arc;

pub use files::read_value_files;
pub use survey::Survey;

use super::build::{Build, Extent, Renderer, Variance};
use super::workspace::Workspace;
use super::{Grant, Job, parse_output};
use crate::api::{Source, SourceType};
use crate::manifest::Object;
use crate::manifest::secrets::Secrets;
use crate::source::Result;
use crate::source::need::Need;
use crate::source::tree::Tree;

/// One chart on its way into a workspace.
struct Chart<'a> {
    tree: &'a Tree<'a>,
    folder: &'a str,
    job: &'a Job,
    workspace: &'a Workspace,
    needs: Vec<Need>,
}

/// A run of `helm template`.
struct Template {
    folder: String,
    flags: Vec<String>,
    includes_crds: bool,
    skips_schemas: bool,
}

/// Copies the chart in `folder` and its values, and says what must be downloaded.
pub fn stage(tree: &Tree, folder: &str, source: &Source, job: &Job) -> Result<Build> {
    let options = source.helm.clone().unwrap_or_default();
    let mut flags = arguments::flags(&options, job)?;
    let workspace = Arc::new(Workspace::new(job)?);
    workspace.copy(tree, folder)?;
    if source.chart.is_empty() {
        let defaults = fs::read(workspace.root().join(folder).join("values.yaml")).unwrap_or_default();
        values::check(&format!("{folder}/values.yaml"), &defaults)?;
    }
    let mut chart = Chart { tree, folder, job, workspace: &workspace, needs: Vec::new() };
    flags.extend(parameters::flags(&options, job, &workspace)?);
    flags.extend(values::flags(&mut chart, &options)?);
    dependencies::stage(&mut chart, options.pass_credentials)?;
    workspace.refuse_dangling_links(|_| true)?;
    let (includes_crds, skips_schemas) = (!options.skip_crds, options.skip_schema_validation);
    let renderer = Box::new(Template { folder: folder.into(), flags, includes_crds, skips_schemas });
    Ok(Build { source_type: SourceType::Helm, needs: chart.needs, workspace, renderer, warnings: Vec::new() })
}

impl Renderer for Template {
    fn survey(&self, workspace: &Workspace, job: &Job) -> Result<Variance> {
        let mut survey = Survey::of(workspace.top(), self.skips_schemas)?;
        self.flags.iter().filter(|flag| flag.starts_with("--set")).for_each(|flag| survey.text(flag));
        job.narrow_platform(survey.apis());
        job.note_program("helm");
        *workspace.network.lock() = survey.network;
        Ok(survey.variance)
    }

    fn render(&self, workspace: &Workspace, grant: &Grant, extent: Extent) -> Result<Vec<Object>> {
        let mut command = workspace.go_command("helm");
        command.current_dir(workspace.root().join(&self.folder)).args(["template", "."]).args(&self.flags);
        command.args((self.includes_crds && extent == Extent::Whole).then_some("--include-crds"));
        parse_output("helm", &workspace.run(command, workspace.tool_sandbox(&[]), grant)?)
    }

    fn secrets(&self, workspace: &Workspace) -> Secrets {
        let (mut secrets, chart) = (Secrets::default(), workspace.root().join(&self.folder));
        let given = self.flags.iter().filter_map(|flag| flag.strip_prefix("--values=")).map(Into::into);
        for file in given.chain([chart.join("values.yaml"), chart.join(".argocd-source.yaml")]) {
            secrets.scan(&fs::read_to_string(file).unwrap_or_default());
        }
        secrets
    }
}
