//! `.argocd-source.yaml` and `.argocd-source-<app>.yaml`, which lie in the source's folder and win over its spec.

use serde_json::{Value, json};

use super::documents::{parse_values, refuse_lfs_pointer};
use crate::api::Source;
use crate::manifest::secrets::Secrets;
use crate::source::tree::{Target, Tree, join};
use crate::source::{Result, SourceError};

const MAX_BYTES: usize = 1_000_000;

/// The source with the folder's override files merged in. They choose how it is rendered, never where it is from.
pub fn apply(tree: &Tree, folder: &str, source: &Source, instance: &str) -> Result<Source> {
    let mut source = source.normalized();
    for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{instance}.yaml")] {
        let path = join(folder, &name);
        if let Target::File(file) = tree.follow(&path)? {
            let merged = read_patch(tree, &file).and_then(|patch| merge(source, patch));
            source = merged.map_err(|error| error.during(format!("cannot apply the overrides in {path}")))?;
        }
    }
    Ok(source)
}

fn read_patch(tree: &Tree, file: &str) -> Result<Value> {
    let bytes = tree.read(file, MAX_BYTES)?.ok_or_else(|| SourceError::new(format!("it is over {MAX_BYTES} bytes")))?;
    refuse_lfs_pointer(&bytes)?;
    Ok(parse_values(&bytes)?.into_iter().next().unwrap_or_else(|| json!({})))
}

fn merge(source: Source, mut patch: Value) -> Result<Source> {
    let fields = patch.as_object_mut().ok_or_else(|| SourceError::new("it is not a map of fields"))?;
    fields.retain(|name, _| !["repoURL", "path", "chart", "targetRevision"].contains(&name.as_str()));
    let mut merged = json!(source);
    json_patch::merge(&mut merged, &patch);
    serde_json::from_value(merged).map_err(|error| {
        let mut secrets = Secrets::default();
        secrets.search(&patch);
        SourceError::new(format!("it does not fit spec.source: {error}")).masked(&secrets.masker())
    })
}
