//! Value files that one source of an app takes from another, as `$ref/path`.

use super::render::{self, Job, RefFiles};
use super::{Request, Resolved, Result, SourceError};

/// Refuses refs that could be mistaken for one another.
pub fn check(request: &Request) -> Result<()> {
    for (index, source) in request.sources.iter().enumerate().filter(|(_, it)| !it.reference.is_empty()) {
        let name = &source.reference;
        let fault = if !name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-')) {
            "may hold only letters, digits, _ and -"
        } else if request.sources[..index].iter().any(|earlier| earlier.reference == *name) {
            "is given to two sources"
        } else if !source.chart.is_empty() {
            "is on a chart; only a Git source can lend its files"
        } else {
            continue;
        };
        return Err(SourceError::new(format!("the ref {name} {fault}")));
    }
    Ok(())
}

/// Reads them before the render, so that it needs only its own tree. An unknown ref is left to the renderer to name.
pub(super) async fn read(request: &Request, resolved: &Resolved, job: &Job) -> Result<RefFiles> {
    let mut files = RefFiles::new();
    let Some(helm) = &job.source.helm else { return Ok(files) };
    for entry in helm.value_files.iter().chain(helm.file_parameters.iter().map(|it| &it.path)) {
        let Some((name, path)) = entry.strip_prefix('$').and_then(|it| it.split_once('/')) else { continue };
        let Some(index) = request.sources.iter().position(|it| !name.is_empty() && it.reference == name) else {
            continue;
        };
        let path = job.expand(path);
        let read = move |tree: &super::tree::Tree| render::read_value_files(tree, &path);
        let (origin, revision) = (&resolved.origins[index], &resolved.revisions[index]);
        files.insert(entry.clone(), origin.read(revision, (request.freshness, &resolved.logins), read).await?.0);
    }
    Ok(files)
}
