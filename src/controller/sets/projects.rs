//! What AppProjects have to say about a set. Whether an app is permitted is left to the app's own task.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::Interrupt;
use crate::api::{AppProject, Application, DEFAULT_PROJECT, Source};
use crate::appset::Reason;
use crate::cluster::Writer;
use crate::controller::projects::ensure_default;
use crate::engine::Engine;
use crate::engine::expansion::Expansion;
use crate::project::Project;

/// Those of the projects that the apps name.
pub async fn existing(
    engine: &Engine,
    writer: &Writer,
    generated: &[Application],
) -> Result<HashSet<String>, Interrupt> {
    let named: BTreeSet<&str> = generated.iter().map(|app| app.spec.project_name()).collect();
    let mut existing = HashSet::new();
    for name in named {
        if find(engine, writer, name).await?.is_some() {
            existing.insert(name.to_owned());
        }
    }
    Ok(existing)
}

/// The project that Git was read for has to exist, and must not want signatures, which Skiff cannot verify.
pub async fn check_generators(engine: &Engine, writer: &Writer, expansion: &Expansion) -> Result<(), Interrupt> {
    let name = expansion.queries().next().map(|query| query.project.as_str()).unwrap_or_default();
    if name.is_empty() {
        return Ok(());
    }
    let missing = || Reason::Generation.because(format!("the template's project {name} does not exist"));
    let mut declared = Arc::unwrap_or_clone(find(engine, writer, name).await?.ok_or_else(missing)?);
    // `sourceRepos` limits what apps deploy, not what generators read.
    declared.spec.source_repos = vec!["*".into()];
    let project = Project::effective(&declared, |_| None, &engine.settings());
    let read = expansion.queries().map(|it| Source { repo_url: it.repo_url.clone(), ..Source::default() });
    let refusals = project.check_sources(&read.collect::<Vec<_>>());
    Reason::Generation.summary(&refusals).map_or(Ok(()), |failure| Err(failure.into()))
}

async fn find(engine: &Engine, writer: &Writer, name: &str) -> Result<Option<Arc<AppProject>>, Interrupt> {
    let interrupt = |error| Interrupt::of(error, Reason::Generation, "checking the Applications");
    if name == DEFAULT_PROJECT {
        ensure_default(engine, writer).await.map_err(interrupt)?;
    }
    engine.project(name).await.map_err(interrupt)
}
