//! The Applications and ApplicationSets that a stand-in's files spell out.

use std::collections::BTreeSet;

use super::git::{self, Checkout};
use super::render::parse_manifests;
use super::stand_in::StandIn;
use super::tree::{FolderStore, Kind, Tree, join};
use super::{Result, SourceError};
use crate::base::text::decode_lossy;
use crate::manifest::Object;

const MAX_NAMES: usize = 200_000;
const MAX_FILE_BYTES: usize = 1 << 20;
const MAX_TOTAL_MIB: usize = 16;

/// An Application or a set, as a file has it.
pub struct Declaration {
    pub object: Object,
    /// The file is new or changed in Git.
    pub is_fresh: bool,
}

/// Skips what Git ignores, charts' templates and what does not parse. A file is fresh if it is in none of the
/// `deployed` commits as it is now. If the folder holds none of them, its HEAD takes their place.
pub fn find(stand_in: &StandIn, deployed: &BTreeSet<String>) -> Result<Vec<Declaration>> {
    let mut changes: Vec<_> = deployed.iter().filter_map(|sha| stand_in.change_since(sha)).collect();
    if changes.is_empty() {
        changes.extend(stand_in.change_since(&git::head_of(&stand_in.folder).to_string()));
    }
    let (checkout, files) = (Checkout::open(&stand_in.folder), FolderStore::new(stand_in.folder.to_path_buf()));
    let (tree, mut ahead, mut found) = (Tree::new(&files), vec![String::new()], Vec::new());
    let (mut names, mut bytes) = (0, 0);
    while let Some(folder) = ahead.pop() {
        let entries = tree.list(&folder)?;
        let is_chart = entries.iter().any(|(name, _)| name == "Chart.yaml");
        for (name, kind) in entries {
            names += 1;
            if names > MAX_NAMES || bytes > MAX_TOTAL_MIB << 20 {
                return Err(SourceError::new(format!(
                    "the folder has more than {MAX_NAMES} files, or {MAX_TOTAL_MIB} MiB of Applications; \
                     list what is not deployed in .gitignore"
                )));
            }
            let path = join(&folder, &name);
            let is_manifest = [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
            let counts = || !checkout.as_ref().is_some_and(|it| it.ignores(&path));
            if kind == Kind::Folder && !(is_chart && name == "templates") && counts() {
                ahead.push(path);
            } else if kind == Kind::File && is_manifest && counts() {
                let is_fresh = !changes.is_empty() && changes.iter().all(|change| change.touches(&path));
                for object in declared(&tree.read(&path, MAX_FILE_BYTES)?.unwrap_or_default()) {
                    bytes += object.size();
                    found.push(Declaration { object, is_fresh });
                }
            }
        }
    }
    Ok(found)
}

fn declared(bytes: &[u8]) -> Vec<Object> {
    let text = decode_lossy(bytes);
    if !text.contains("argoproj.io/") || !text.contains("Application") {
        return Vec::new();
    }
    let mut objects = parse_manifests(&[text]).unwrap_or_default();
    objects.retain(|it| it.key().is_application() || it.key().is_set());
    objects
}
