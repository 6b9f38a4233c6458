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

/// An entry of the form `$ref/path`.
pub struct Borrowed {
    pub entry: String,
    /// The index of the source that has the ref.
    pub lender: usize,
    pub path: String,
}

/// What one of the request's sources takes from the others.
pub fn borrowed(request: &Request, source: &crate::api::Source) -> Vec<Borrowed> {
    let Some(helm) = &source.helm else { return Vec::new() };
    let parse = |entry: &String| {
        let (name, path) = entry.strip_prefix('$')?.split_once('/')?;
        let lender = request.sources.iter().position(|it| !name.is_empty() && it.reference == name)?;
        Some(Borrowed { entry: entry.clone(), lender, path: path.into() })
    };
    helm.value_files.iter().chain(helm.file_parameters.iter().map(|it| &it.path)).filter_map(parse).collect()
}

/// Reads them before the render, so that it needs only its own tree. An unknown ref is left to the renderer to name.
pub(super) async fn read(request: &Request, resolved: &Resolved, job: &Job) -> Result<RefFiles> {
    let mut files = RefFiles::new();
    for Borrowed { entry, lender, path } in borrowed(request, &job.source) {
        let path = job.expand(&path);
        let read = move |tree: &super::tree::Tree| render::read_value_files(tree, &path);
        let (origin, revision) = (&resolved.origins[lender], &resolved.revisions[lender]);
        files.insert(entry, origin.read(revision, (request.freshness, &resolved.logins), read).await?.0);
    }
    Ok(files)
}
