//! Turns a tree into objects, with the renderer that the source's type calls for.
//!
//! Plain manifests are read at once. For a program, the files are staged in a workspace, so that it runs with no hold
//! on the repository.

/// Returns a `SourceError` with this message, as anyhow's `bail!` does.
macro_rules! fail {
    ($($message:tt)+) => { return Err($crate::source::SourceError::new(format_args!($($message)+))) };
}

/// Fails unless the condition holds, as anyhow's `ensure!` does.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => { if !$condition { fail!($($message)+) } };
}

mod build;
mod directory;
mod documents;
mod helm;
mod job;
mod jsonnet;
mod kustomize;
mod overrides;
mod parsed_files;
mod plugin;
mod program;
mod sandbox;
mod secrets;
mod sops;
mod workspace;

use std::path::PathBuf;

pub use build::{Build, Variance};
use documents::parse_output;
pub use documents::{MAX_OBJECTS, parse_manifests};
pub use helm::read_value_files;
pub use job::{Job, Premises, RefFiles};
pub use kustomize::stage_base;
pub use parsed_files::ParsedFiles;
pub use plugin::Discovered;
pub use program::{Budget, Grant, container_memory_limit, program_identity};
pub use sandbox::Landlock;
pub use workspace::Workspace;

use super::tree::{Kind, Target, Tree, clean};
use super::{Result, SourceError};
use crate::api::{Source, SourceType};
use crate::base::text::{did_you_mean, list};
use crate::diff::generated::Variation;
use crate::manifest::Object;
use crate::manifest::secrets::Secrets;
use crate::script::jsonnet::{Outcome, Program};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The means by which this machine runs renderers.
#[derive(Clone, Copy)]
pub struct Tools {
    pub landlock: Landlock,
    /// The file to run for a program's name.
    pub locate: fn(&str) -> PathBuf,
    pub jsonnet: fn(&Program, &Workspace, &Grant) -> Result<Outcome>,
    /// The files are a pull request's: no plugin runs unconfined, and all other renders go first.
    pub is_untrusted: bool,
}

impl Tools {
    /// The kernel's Landlock, programs from `PATH`, and Jsonnet in a worker process.
    pub fn detect() -> Self {
        Self {
            landlock: Landlock::detect(),
            locate: |name| name.into(),
            jsonnet: jsonnet::in_worker,
            is_untrusted: false,
        }
    }
}

/// What one source renders to.
#[derive(Default)]
pub struct Output {
    pub source_type: SourceType,
    pub objects: Vec<Object>,
    pub generated: Vec<Variation>,
    pub warnings: Vec<String>,
    /// What was secret in its input, and is in none of its Secrets.
    pub secrets: Secrets,
    pub files: ParsedFiles,
}

/// What is left to do once a source's tree has been read.
pub enum Staged {
    Done(Output),
    /// Plugins' commands must say whose folder this is. The source is staged with their answer.
    Probe(Box<plugin::Probe>),
    Build(Build),
}

/// Reads all that the source needs from its tree.
pub fn stage(tree: &Tree, job: &Job, discovered: &Discovered) -> Result<Staged> {
    let is_pulled = !job.source.chart.is_empty() && !job.source.repo_url.trim().starts_with("oci://");
    let folder = app_folder(tree, if is_pulled { "" } else { &job.source.path })?;
    let source = overrides::apply(tree, &folder, &job.source, &job.app.instance)?;
    let stated = stated_type(&source)?;
    let site = plugin::Site { tree, folder: &folder, source: &source, job };
    if matches!(stated, None | Some(SourceType::Plugin))
        && let Some(staged) = site.stage(discovered)?
    {
        return Ok(staged);
    }
    let build = match stated.map_or_else(|| detected_type(tree, &folder), Ok)? {
        SourceType::Helm if job.is_enabled("helm.enable") => helm::stage(tree, &folder, &source, job),
        SourceType::Kustomize if job.is_enabled("kustomize.enable") => kustomize::stage(tree, &folder, &source, job),
        _ => return directory::stage(tree, &folder, &source, job),
    };
    build.map(Staged::Build)
}

fn is_web(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

/// The source's folder, with links followed.
fn app_folder(tree: &Tree, path: &str) -> Result<String> {
    let refuse = |why: &str| SourceError::new(format!("{path}: app path {why}"));
    if path.starts_with('/') {
        return Err(refuse("is absolute; write it relative to the repository's root"));
    }
    match tree.follow(&clean(path).ok_or_else(|| refuse("outside root"))?)? {
        Target::Folder(folder) => Ok(folder),
        Target::File(_) => Err(refuse("is not a directory; name its folder, and the file in directory.include")),
        Target::Missing { folder, name } => {
            let beside = tree.glance(&folder)?;
            let folders = beside.iter().filter(|(_, kind)| *kind == Kind::Folder).map(|(name, _)| name.as_str());
            Err(refuse(&format!("does not exist{}", did_you_mean(&name, folders))))
        }
    }
}

fn stated_type(source: &Source) -> Result<Option<SourceType>> {
    let blocks = [
        (source.kustomize.is_some(), SourceType::Kustomize),
        (source.helm.is_some(), SourceType::Helm),
        (source.directory.is_some(), SourceType::Directory),
        (source.plugin.is_some(), SourceType::Plugin),
    ];
    let stated: Vec<SourceType> = blocks.into_iter().filter_map(|(present, kind)| present.then_some(kind)).collect();
    if stated.len() > 1 {
        fail!("multiple application sources defined: {}; keep one of the blocks", list(&stated, blocks.len()));
    }
    Ok(stated.first().copied())
}

/// The type that the folder's files suggest.
fn detected_type(tree: &Tree, folder: &str) -> Result<SourceType> {
    let entries = tree.list(folder)?;
    let files = || entries.iter().filter(|(_, kind)| *kind != Kind::Folder).map(|(name, _)| name.as_str());
    let kustomize = files().any(|name| KUSTOMIZATIONS.contains(&name)).then_some(SourceType::Kustomize);
    let helm = files().any(|name| name.ends_with("Chart.yaml")).then_some(SourceType::Helm);
    Ok(kustomize.or(helm).unwrap_or_default())
}
