//! Turns a tree into objects, with the renderer that the source's type calls for.

mod directory;
mod documents;
mod overrides;

use std::sync::Arc;

pub use documents::parse_manifests;

use super::tree::{Kind, Target, Tree, clean};
use super::{AppFacts, Result, SourceError};
use crate::api::{Source, SourceType};
use crate::base::text::{did_you_mean, list};
use crate::manifest::Object;
use crate::settings::Settings;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// All that a render depends on, apart from files.
pub struct Job {
    pub source: Source,
    pub app: AppFacts,
    pub settings: Arc<Settings>,
}

impl Job {
    /// A tool is on unless `argocd-cm` turns it off.
    fn is_enabled(&self, key: &str) -> bool {
        let is_false = |value: &str| ["false", "f", "0"].iter().any(|no| value.trim().eq_ignore_ascii_case(no));
        !self.settings.raw(key).is_some_and(is_false)
    }
}

/// What one source renders to.
#[derive(Default)]
pub struct Output {
    pub source_type: SourceType,
    pub objects: Vec<Object>,
    pub warnings: Vec<String>,
}

/// Renders one source.
pub fn render(tree: &Tree, job: &Job) -> Result<Output> {
    let folder = app_folder(tree, &job.source.path)?;
    let source = overrides::apply(tree, &folder, &job.source, &job.app.instance)?;
    let (source_type, reason) = match stated_type(&source)? {
        Some(stated) => (stated, format!("it sets `{}`", stated.as_str().to_lowercase())),
        None => detected_type(tree, &folder)?,
    };
    let source_type = match source_type {
        SourceType::Helm if !job.is_enabled("helm.enable") => SourceType::Directory,
        SourceType::Kustomize if !job.is_enabled("kustomize.enable") => SourceType::Directory,
        other => other,
    };
    match source_type {
        SourceType::Directory => {
            directory::render(tree, &folder, &source.directory.unwrap_or_default(), job.is_enabled("jsonnet.enable"))
        }
        SourceType::Helm | SourceType::Kustomize | SourceType::Plugin => Err(SourceError::new(format!(
            "{}: this is a {source_type} source, because {reason}, and {source_type} sources are not supported yet; \
             point path at a folder of rendered manifests",
            source.path
        ))),
    }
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
            let beside = tree.list(&folder)?;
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
        let types = list(&stated, blocks.len());
        return Err(SourceError::new(format!("multiple application sources defined: {types}; keep one of the blocks")));
    }
    Ok(stated.first().copied())
}

/// The type that the folder's files suggest, and why.
fn detected_type(tree: &Tree, folder: &str) -> Result<(SourceType, String)> {
    let entries = tree.list(folder)?;
    let files = || entries.iter().filter(|(_, kind)| *kind != Kind::Folder).map(|(name, _)| name.as_str());
    let kustomize = files().find(|name| KUSTOMIZATIONS.contains(name)).map(|name| (SourceType::Kustomize, name));
    let helm = files().find(|name| name.ends_with("Chart.yaml")).map(|name| (SourceType::Helm, name));
    Ok(kustomize.or(helm).map(|(found, name)| (found, format!("it holds {name}"))).unwrap_or_default())
}
