//! Which repositories a folder stands in for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::PlanError;
use crate::api::{Application, ApplicationSet, Source, SyncStatus, same_sources};
use crate::base::{repo_url, text};
use crate::engine::Engine;
use crate::source::{StandIn, is_git, is_same_repository};

/// The folder, for the repository that it is a clone of. If no app uses that one, it is for the only repository of the
/// `named` apps, or else of all apps.
pub async fn stand_in(engine: &Engine, folder: PathBuf, named: &BTreeSet<String>) -> Result<StandIn, PlanError> {
    let (apps, named, control) = (engine.apps.all(), named.clone(), engine.config.namespace.clone());
    let generators: Vec<Source> = engine.sets.borrow().values().flat_map(|set| generator_sources(set)).collect();
    let choose = move || {
        let deployed = apps.iter().flat_map(|app| compared(app)).filter(|(source, _)| is_git(source));
        let deployed: BTreeSet<_> = deployed.map(|(source, sha)| (source.repo_url.clone(), sha.clone())).collect();
        let mut urls = StandIn::origins_of(&folder, &deployed);
        let all = repositories(apps.iter().flat_map(|app| app.spec.all_sources()).chain(&generators));
        if !all.iter().any(|known| urls.iter().any(|url| is_same_repository(url, known))) {
            let is_named = |app: &&Arc<Application>| named.contains(&app.instance(&control));
            let own = repositories(apps.iter().filter(is_named).flat_map(|app| app.spec.all_sources()));
            let candidates = if own.is_empty() { all } else { own };
            let is_candidate =
                |it: &&Source| is_git(it) && candidates.iter().any(|url| is_same_repository(url, &it.repo_url));
            let sources = apps.iter().flat_map(|app| app.spec.all_sources()).filter(is_candidate);
            check_folder(&folder, sources.map(|it| it.path.as_str()).collect())?;
            if candidates.len() > 1 {
                return Err(PlanError::WhichRepository(text::list(candidates.iter().map(|it| repo_url::shown(it)), 3)));
            }
            urls.extend(candidates);
        }
        Ok(StandIn::new(&folder, urls, named))
    };
    tokio::task::spawn_blocking(choose).await?
}

/// For a folder that is no known clone. In the wrong one, all that the apps deploy would seem to be gone.
fn check_folder(folder: &Path, paths: BTreeSet<&str>) -> Result<(), PlanError> {
    // Any folder has the path `.`.
    let paths: Vec<&str> =
        paths.into_iter().map(|it| it.trim_matches('/')).filter(|it| !matches!(*it, "" | ".")).collect();
    if paths.iter().any(|path| folder.join(path).exists()) {
        return Ok(());
    }
    match folder.ancestors().find(|it| it.join(".git").exists()) {
        Some(top) if top != folder => Err(PlanError::Subfolder(top.display().to_string())),
        _ if paths.is_empty() => Ok(()),
        _ => Err(PlanError::Unrelated(text::list(paths.iter().map(|it| (*it).to_owned()), 3))),
    }
}

/// One URL for each Git repository.
fn repositories<'a>(sources: impl Iterator<Item = &'a Source>) -> Vec<String> {
    let spellings = sources.filter(|it| is_git(it) && !is_templated(it)).map(|it| &it.repo_url);
    let mut urls: Vec<String> = Vec::new();
    for url in BTreeSet::from_iter(spellings) {
        if !urls.iter().any(|known| is_same_repository(known, url)) {
            urls.push(url.clone());
        }
    }
    urls
}

/// Each source that the app was last compared with, and its revision then.
pub fn compared(app: &Application) -> impl Iterator<Item = (&Source, &String)> {
    app.status
        .sync
        .iter()
        .flat_map(|sync| sync.compared_to.iter().flat_map(|it| it.all_sources()).zip(sync.all_revisions()))
}

/// The revisions of the app's last comparison, if that succeeded and was about the sources that it has now.
pub fn known_revisions(app: &Application) -> Option<&[String]> {
    let sync = app.status.sync.as_ref().filter(|it| it.status != SyncStatus::Unknown)?;
    same_sources(sync.compared_to.as_ref()?.all_sources(), app.spec.all_sources()).then(|| sync.all_revisions())
}

/// What the set's Git generators read, however deep they are nested.
pub fn generator_sources(set: &ApplicationSet) -> Vec<Source> {
    let (mut ahead, mut sources): (Vec<&Value>, _) = (set.spec.generators.iter().collect(), Vec::new());
    while let Some(generator) = ahead.pop() {
        let field = |name: &str| generator["git"][name].as_str().unwrap_or_default().to_owned();
        if generator["git"].is_object() {
            sources.push(Source {
                repo_url: field("repoURL"),
                target_revision: field("revision"),
                ..Source::default()
            });
        }
        ahead.extend(["matrix", "merge"].iter().filter_map(|it| generator[it]["generators"].as_array()).flatten());
    }
    sources
}

/// Whether another generator's parameters say which repository it is.
pub fn is_templated(source: &Source) -> bool {
    source.repo_url.contains("{{")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_without_the_apps_paths_is_refused_and_a_subfolder_is_told_its_top() {
        let temp = tempfile::tempdir().unwrap();
        let (top, inner) = (temp.path(), temp.path().join("apps"));
        for folder in [".git", "apps/web"] {
            std::fs::create_dir_all(top.join(folder)).unwrap();
        }
        let check = |folder: &Path, path: &str| check_folder(folder, [path, "."].into());
        assert!(check(top, "apps/web").is_ok() && check(&inner, "web").is_ok());
        assert!(matches!(check(&inner, "apps/web"), Err(PlanError::Subfolder(it)) if Path::new(&it) == top));
        assert!(matches!(check(top, "else"), Err(PlanError::Unrelated(_))));
    }
}
