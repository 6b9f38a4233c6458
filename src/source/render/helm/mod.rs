//! Charts, rendered by `helm template` in a private copy.

mod dependencies;
mod files;
mod lookup;
mod parameters;
mod schemas;
mod survey;
mod values;

use std::fs;

pub use files::read_value_files;
pub use survey::Survey;

use super::build::{Build, Extent, Renderer, Variance};
use super::workspace::Workspace;
use super::{Grant, Job, parse_output};
use crate::api::{HelmSource, Source, SourceType};
use crate::manifest::Object;
use crate::manifest::secrets::Secrets;
use crate::source::Result;
use crate::source::need::Need;
use crate::source::tree::Tree;

const MAX_RELEASE_NAME: usize = 53;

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
    looks_up: bool,
}

/// Copies the chart in `folder` and its values, and says what must be downloaded.
pub fn stage(tree: &Tree, folder: &str, source: &Source, job: &Job) -> Result<Build> {
    let options = source.helm.clone().unwrap_or_default();
    let mut flags = general_flags(&options, job)?;
    let workspace = Workspace::new(job)?;
    workspace.copy(tree, folder)?;
    if source.chart.is_empty() {
        let defaults = fs::read(workspace.root.join(folder).join("values.yaml")).unwrap_or_default();
        values::check(&format!("{folder}/values.yaml"), &defaults)?;
    }
    let mut chart = Chart { tree, folder, job, workspace: &workspace, needs: Vec::new() };
    flags.extend(parameters::flags(&options, job, &workspace)?);
    flags.extend(values::flags(&mut chart, &options)?);
    dependencies::stage(&mut chart, options.pass_credentials)?;
    workspace.refuse_dangling_links(|_| true)?;
    let (includes_crds, skips_schemas) = (!options.skip_crds, options.skip_schema_validation);
    let looks_up = job.app.cluster.answers.is_some();
    let template = Template { folder: folder.into(), flags, includes_crds, skips_schemas, looks_up };
    let needs = chart.needs;
    Ok(Build::new(SourceType::Helm, workspace, needs, template))
}

impl Renderer for Template {
    fn survey(&self, workspace: &Workspace, job: &Job) -> Result<Variance> {
        let mut survey = Survey::of(&workspace.top, self.skips_schemas)?;
        self.flags.iter().filter(|flag| flag.starts_with("--set")).for_each(|flag| survey.text(flag));
        job.narrow_platform(survey.apis());
        job.note_program("helm");
        *workspace.network.lock() = survey.network;
        if let Some(answers) = &job.app.cluster.answers {
            lookup::install(&workspace.root.join(&self.folder), answers)?;
        }
        Ok(survey.variance)
    }

    fn render(&self, workspace: &Workspace, grant: &Grant, extent: Extent) -> Result<Vec<Object>> {
        let mut command = workspace.go_command("helm");
        command.current_dir(workspace.root.join(&self.folder)).args(["template", "."]).args(&self.flags);
        command.args((self.includes_crds && extent == Extent::Whole).then_some("--include-crds"));
        match workspace.run(command, workspace.tool_sandbox(&[]), grant) {
            Err(error) if self.looks_up => Err(lookup::with_question(error)),
            printed => parse_output("helm", &printed?),
        }
    }

    fn secrets(&self, workspace: &Workspace) -> Secrets {
        let (mut secrets, chart) = (Secrets::default(), workspace.root.join(&self.folder));
        let given = self.flags.iter().filter_map(|flag| flag.strip_prefix("--values=")).map(Into::into);
        for file in given.chain([chart.join("values.yaml"), chart.join(".argocd-source.yaml")]) {
            secrets.scan(&fs::read_to_string(file).unwrap_or_default());
        }
        secrets
    }
}

/// All flags but those for values and parameters. Each is one `--flag=value`, so no value is read as an option.
fn general_flags(options: &HelmSource, job: &Job) -> Result<Vec<String>> {
    let version = options.version.as_str();
    if !matches!(version, "" | "v3" | "v4") {
        fail!("helm.version `{version}` is not supported; use v3 or v4, or remove it");
    }
    let release = or(&options.release_name, &job.app.name);
    check_release_name(release)?;
    let mut flags = vec![format!("--name-template={release}")];
    let namespace = or(&options.namespace, &job.app.namespace);
    if !namespace.is_empty() {
        flags.push(format!("--namespace={namespace}"));
    }
    flags.extend(capabilities(options, job));
    let switches = [(options.skip_schema_validation, "--skip-schema-validation"), (options.skip_tests, "--skip-tests")];
    flags.extend(switches.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_owned()));
    Ok(flags)
}

fn or<'a>(stated: &'a str, default: &'a str) -> &'a str {
    if stated.is_empty() { default } else { stated }
}

/// Helm would run the name as a template before checking it.
fn check_release_name(name: &str) -> Result<()> {
    let is_label = |label: &str| {
        let is_plain = label.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
        is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    require!(
        name.len() <= MAX_RELEASE_NAME && name.split('.').all(is_label),
        "`{name}` is not a valid release name; set helm.releaseName to at most {MAX_RELEASE_NAME} lower-case \
         letters, digits, dashes and dots, with a letter or digit at each end"
    );
    Ok(())
}

fn capabilities(options: &HelmSource, job: &Job) -> Vec<String> {
    let needs_cluster = options.kube_version.is_empty() || options.api_versions.is_empty();
    let platform = if needs_cluster { job.platform() } else { None };
    let version = or(&options.kube_version, platform.map_or("", |platform| platform.version.as_str()));
    let apis = match platform {
        Some(platform) if options.api_versions.is_empty() => &platform.api_versions,
        _ => &options.api_versions,
    };
    // A suffix such as `-eks-1` would count as a prerelease, which most charts' constraints refuse.
    let number = version.split(['-', '+']).next().filter(|number| !number.is_empty());
    let version = number.map(|number| format!("--kube-version={number}"));
    version.into_iter().chain(apis.iter().map(|api| format!("--api-versions={api}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_name_is_neither_an_option_nor_a_template() {
        assert!(check_release_name("web-1.blue").is_ok());
        for name in ["", "--debug", "{{ now }}", "Web", "a..b", "a".repeat(54).as_str()] {
            assert!(check_release_name(name).is_err(), "{name}");
        }
    }
}
