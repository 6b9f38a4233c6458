//! Runs `kustomize build` on a private copy of the files that a kustomization reaches.

mod edits;
mod file;
mod ksops;
mod options;
mod paths;
mod remote;
mod walk;

use std::fs;
use std::path::Path;

use super::build::{Build, Extent, Renderer, Variance};
use super::helm::Survey;
use super::workspace::Workspace;
use super::{Grant, Job, app_folder, parse_output};
use crate::api::{Source, SourceType};
use crate::manifest::Object;
use crate::manifest::secrets::Secrets;
use crate::source::need::Need;
use crate::source::tree::Tree;
use crate::source::{Result, SourceError};
use file::Kustomization;

/// A run of `kustomize build`.
struct Kustomize {
    program: String,
    folder: String,
    /// As the Application spells it.
    path: String,
    variables: Vec<(String, String)>,
    options: Vec<String>,
    secrets: Secrets,
}

/// Copies what the kustomization in `folder` reaches, with the source's overrides, and says what must be downloaded.
pub fn stage(tree: &Tree, folder: &str, source: &Source, job: &Job) -> Result<Build> {
    let overrides = source.kustomize.clone().unwrap_or_default();
    let program = options::program(job, &overrides.version)?.to_owned();
    let workspace = Workspace::new(job)?;
    let mut top = Kustomization::read(tree, folder)?;
    edits::apply(&mut top, &overrides, &|text| job.expand(text))
        .and_then(|()| edits::add_components(&mut top, &overrides, tree))
        .map_err(|error| error.during(&top.path))?;
    let (needs, secrets) = fill(&workspace, &workspace.root, tree, walk::plan(tree, top, job, true)?)?;

    let mut options = Vec::new();
    if options::enables_helm(job) && (workspace.charts.lock().is_some() || !needs.is_empty()) {
        options.push(format!("--helm-command={}", workspace.command("helm").get_program().display()));
        options.extend(options::platform_options(&overrides, job));
    }
    options.extend(options::build_options(job).into_iter().map(str::to_owned));
    let (folder, path, variables) = (folder.to_owned(), source.path.clone(), job.variables());
    let kustomize = Kustomize { program, folder, path, variables, options, secrets };
    Ok(Build::new(SourceType::Kustomize, workspace, needs, kustomize))
}

/// Copies a remote base into the workspace, checked like the app's own files, and makes `link` lead to it.
pub fn stage_base(tree: &Tree, folder: &str, workspace: &Workspace, link: &Path, job: &Job) -> Result<Vec<Need>> {
    let (root, folder) = (workspace.other_root()?, app_folder(tree, folder)?);
    let (needs, _) = fill(workspace, &root, tree, walk::plan(tree, Kustomization::read(tree, &folder)?, job, false)?)?;
    _ = fs::remove_file(link);
    std::os::unix::fs::symlink(root.join(folder), link)
        .map_err(|error| SourceError::new(format!("preparing a remote base for kustomize: {error}")))?;
    Ok(needs)
}

/// Copies and writes what the plan says. Returns what must be downloaded, and the secrets that the plan found.
fn fill(workspace: &Workspace, root: &Path, tree: &Tree, plan: walk::Plan) -> Result<(Vec<Need>, Secrets)> {
    for path in plan.outermost_copies() {
        workspace.copy_under(root, tree, path)?;
    }
    for (path, bytes) in &plan.writes {
        write(&root.join(path), bytes)?;
    }
    if plan.has_charts {
        workspace.refuse_dangling_links(|path| path.contains("templates/"))?;
        let variants =
            |(path, lean): (String, Vec<u8>)| Some((root.join(&path), plan.writes.get(&path)?.clone(), lean));
        workspace.charts.lock().get_or_insert_default().extend(plan.without_crds.into_iter().filter_map(variants));
    }
    let need = |(path, (remote, otherwise))| Need { remote, otherwise, to: root.join::<String>(path) };
    Ok((plan.downloads.into_iter().map(need).collect(), plan.secrets))
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let name = path.file_name().unwrap_or_default().display();
    fs::write(path, bytes).map_err(|error| SourceError::new(format!("preparing {name} for kustomize: {error}")))
}

impl Renderer for Kustomize {
    fn survey(&self, workspace: &Workspace, job: &Job) -> Result<Variance> {
        job.note_program(&self.program);
        let mut survey = Survey::default();
        if workspace.charts.lock().is_some() {
            job.note_program("helm");
            survey = Survey::of(&workspace.top, false)?;
        }
        job.narrow_platform(survey.apis());
        *workspace.network.lock() = survey.network;
        Ok(survey.variance)
    }

    fn render(&self, workspace: &Workspace, grant: &Grant, extent: Extent) -> Result<Vec<Object>> {
        for (path, whole, without_crds) in workspace.charts.lock().iter().flatten() {
            write(path, if extent == Extent::Whole { whole } else { without_crds })?;
        }
        let mut command = workspace.go_command(&self.program);
        // Everything has been fetched, and Git may fetch nothing.
        command.envs(self.variables.iter().cloned()).env("GIT_ALLOW_PROTOCOL", "none");
        command.arg("build").arg(workspace.root.join(&self.folder)).args(&self.options);
        let printed = workspace.run(command, workspace.tool_sandbox(&options::helm_commands(&self.options)), grant);
        printed.and_then(|printed| parse_output("kustomize", &printed)).map_err(|error| error.during(&self.path))
    }

    fn secrets(&self, _: &Workspace) -> Secrets {
        self.secrets.clone()
    }
}
