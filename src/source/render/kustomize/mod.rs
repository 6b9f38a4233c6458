//! Runs `kustomize build` on a private copy of the files that a kustomization reaches.

mod edits;
mod file;
mod ksops;
mod options;
mod paths;
mod walk;

use std::fs;
use std::process::Command;

use super::workspace::Workspace;
use super::{Job, Output, helm, parse_output};
use crate::api::{KustomizeSource, Source, SourceType};
use crate::diff::mask::MASK;
use crate::diff::targets;
use crate::source::git::program_environment;
use crate::source::tree::Tree;
use crate::source::{Result, SourceError};
use file::Kustomization;
use walk::Plan;

/// Builds the kustomization in `folder`, with the source's overrides.
pub fn render(tree: &Tree, folder: &str, source: &Source, job: &Job) -> Result<Output> {
    let overrides = source.kustomize.clone().unwrap_or_default();
    let program = options::program(&job.settings, &overrides.version)?;
    let workspace = Workspace::new(job)?;
    let mut top = Kustomization::read(tree, folder)?;
    edits::apply(&mut top, &overrides, &|text| job.expand(text))
        .and_then(|()| edits::add_components(&mut top, &overrides, tree))
        .map_err(|error| error.during(&top.path))?;
    let plan = walk::plan(tree, top, job)?;

    fill(&workspace, tree, &plan)?;
    if plan.has_charts {
        workspace.refuse_dangling_links(|path| path.contains("templates/"))?;
        helm::confine_schemas(workspace.root())?;
    }
    let build = || {
        let mut command = workspace.go_command(program);
        command.current_dir(workspace.root()).envs(job.variables()).env("GIT_ALLOW_PROTOCOL", "https:http:ssh");
        command.arg("build").arg(workspace.root().join(folder));
        add_options(&mut command, &workspace, &overrides, &plan, job);
        let credentials =
            if plan.has_remote { allow_remotes(&mut command, &workspace, source, job)? } else { Vec::new() };
        workspace.run(command).and_then(|printed| parse_output("kustomize", &printed)).map_err(|error| {
            let message = credentials.iter().fold(error.to_string(), |message, secret| message.replace(secret, MASK));
            SourceError::new(ksops::conceal(&message, &plan.decrypted)).during(&source.path)
        })
    };
    let objects = build()?;
    let mut warnings = Vec::new();
    if plan.has_charts {
        let differs = || Ok(targets::digest(&build()?) != targets::digest(&objects));
        warnings = helm::judge_stability(workspace.root(), plan.pulls_charts || plan.has_remote, job, differs)?;
    } else if plan.has_remote {
        job.note_remote();
    }
    Ok(Output { source_type: SourceType::Kustomize, objects, warnings })
}

fn fill(workspace: &Workspace, tree: &Tree, plan: &Plan) -> Result<()> {
    for path in plan.outermost_copies() {
        workspace.copy(tree, path)?;
    }
    for (path, bytes) in &plan.writes {
        fs::write(workspace.root().join(path), bytes)
            .map_err(|error| SourceError::new(format!("preparing {path} for kustomize: {error}")))?;
    }
    Ok(())
}

fn add_options(command: &mut Command, workspace: &Workspace, overrides: &KustomizeSource, plan: &Plan, job: &Job) {
    let stated = options::build_options(job.settings.raw("kustomize.buildOptions").unwrap_or_default());
    // Asking for the platform ties the result to the cluster, so only builds that may meet a chart do.
    if options::enables_helm(&stated) && (plan.has_charts || plan.has_remote) {
        command.arg("--helm-command").arg(workspace.command("helm").get_program());
        command.args(options::platform_options(overrides, job));
    }
    command.args(stated);
}

/// Gives `git` the repository's credentials, and returns those that an error could repeat.
fn allow_remotes(command: &mut Command, workspace: &Workspace, source: &Source, job: &Job) -> Result<Vec<String>> {
    let access = job.settings.repositories.access(&source.repo_url, &job.app.project);
    let write_private = |name: &str, bytes: &[u8]| workspace.write_private(name, bytes);
    command.envs(program_environment(&source.repo_url, &access, &job.settings, &write_private)?);
    Ok([&access.password, &access.bearer_token]
        .into_iter()
        .flatten()
        .filter(|text| !text.is_empty())
        .cloned()
        .collect())
}
