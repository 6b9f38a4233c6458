//! Whether a stand-in leaves an app's files as they were. It runs no program and downloads nothing.

use std::sync::Arc;

use super::render::{self, Discovered, Job, Staged};
use super::stand_in::StandIn;
use super::store::Store;
use super::tree::{FolderStore, Tree};
use super::{Request, refs};

/// Whether all that the request reads from the folder is as in these revisions, one for each source. False in doubt.
pub fn check(stand_in: &StandIn, request: &Request, revisions: &[String], store: &Arc<Store>) -> bool {
    let files = FolderStore::new(stand_in.folder.to_path_buf());
    let is_spared = |index: usize, read: &dyn Fn(&Tree) -> bool| {
        if !stand_in.replaces(&request.sources[index], &request.app.instance) {
            return true;
        }
        let (Some(change), tree) = (stand_in.change_since(&revisions[index]), Tree::new(&files)) else { return false };
        change.is_none() || (read(&tree) && tree.inputs().is_ok_and(|inputs| inputs.are_spared_by(&change)))
    };
    are_spared(request, revisions, false, store, &is_spared)
}

/// Whether the merge, whose files are `tree`, leaves all that the request reads as it is in the base branch.
///
/// An app that `is_broken` may fail in the reading: if that is over files that the merge leaves alone, the base is at fault.
pub fn check_merge(stand_in: &StandIn, request: &Request, is_broken: bool, tree: &Tree, store: &Arc<Store>) -> bool {
    let Some(merged) = &stand_in.merged else { return false };
    let is_spared = |index: usize, read: &dyn Fn(&Tree) -> bool| {
        !stand_in.replaces(&request.sources[index], &request.app.instance)
            || merged.change.is_none()
            || (read(tree) && tree.inputs().is_ok_and(|inputs| inputs.are_spared_by(&merged.change)))
    };
    are_spared(request, &vec![merged.commit.clone(); request.sources.len()], is_broken, store, &is_spared)
}

/// Whether what a reading takes from the source at an index is unchanged.
type IsSpared<'a> = &'a dyn Fn(usize, &dyn Fn(&Tree) -> bool) -> bool;

fn are_spared(
    request: &Request,
    revisions: &[String],
    may_fail: bool,
    store: &Arc<Store>,
    is_spared: IsSpared,
) -> bool {
    let is_source_spared = |index: usize| {
        let mut source = request.sources[index].clone();
        let borrowed = refs::borrowed(request, &source);
        // What it borrows is checked where it lies, which may be a repository that is not at hand.
        if let Some(helm) = &mut source.helm {
            helm.value_files.retain(|entry| borrowed.iter().all(|it| it.entry != *entry));
            helm.file_parameters.retain(|parameter| borrowed.iter().all(|it| it.entry != parameter.path));
        }
        let job_at = |revision: &str| Job::new(source.clone(), revision.into(), request, store.clone());
        let job = job_at(&revisions[index]);
        let stage = |tree: &Tree| match render::stage(tree, &job, &Discovered::Unknown) {
            // A build variable may carry the revision into the output, and the next commit has another.
            Ok(Staged::Done(_) | Staged::Build(_)) => job.premises().hold_for(&job_at("")),
            Ok(Staged::Probe(_)) => false,
            Err(_) => may_fail,
        };
        let only_lends = source.path.is_empty() && !source.reference.is_empty();
        (only_lends || is_spared(index, &stage))
            && borrowed.iter().all(|it| {
                is_spared(it.lender, &|tree| render::read_value_files(tree, &job.expand(&it.path)).is_ok() || may_fail)
            })
    };
    revisions.len() == request.sources.len() && (0..revisions.len()).all(is_source_spared)
}
