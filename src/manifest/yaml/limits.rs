//! Bounds that keep time and memory linear in the size of a file.

use serde_json::Value;

use super::YamlError;

const MAX_DEPTH: usize = 100;
const MAX_COPIED_NODES: usize = 400_000;
const MAX_COPIED_MIB: usize = 16;
const MAX_REREAD_BYTES: usize = 8 << 20;

pub fn check_depth(depth: usize) -> Result<(), YamlError> {
    if depth > MAX_DEPTH { Err(too_deep()) } else { Ok(()) }
}

pub fn too_deep() -> YamlError {
    YamlError::limit(format!("maps and lists are nested more than {MAX_DEPTH} levels deep"))
}

/// Refuses what kubectl refuses: a document of over 1000 nodes, more than 99% of which came from aliases.
pub fn check_alias_share(written: usize, aliased: usize) -> Result<(), YamlError> {
    if written + aliased > 1000 && aliased > written.saturating_mul(99) {
        return Err(YamlError::limit("excessive aliasing: over 99% of the document comes from aliases"));
    }
    Ok(())
}

/// How much a copy of a node takes.
#[derive(Clone, Copy)]
pub struct Size {
    pub nodes: usize,
    pub bytes: usize,
    pub depth: usize,
}

impl Size {
    pub fn leaf(bytes: usize) -> Self {
        Self { nodes: 1, bytes, depth: 0 }
    }

    pub fn of(value: &Value) -> Self {
        let empty = Self { nodes: 1, bytes: 0, depth: 1 };
        match value {
            Value::Array(items) => items.iter().map(Self::of).fold(empty, Self::holding),
            Value::Object(map) => {
                map.iter().flat_map(|(key, item)| [Self::leaf(key.len()), Self::of(item)]).fold(empty, Self::holding)
            }
            scalar => Self::leaf(scalar.as_str().map_or(0, str::len)),
        }
    }

    fn holding(self, child: Self) -> Self {
        Self {
            nodes: self.nodes + child.nodes,
            bytes: self.bytes + child.bytes,
            depth: self.depth.max(child.depth + 1),
        }
    }
}

/// The extra work done so far. All documents of a file share one, or many small ones would add up without bound.
#[derive(Default)]
pub struct Budget {
    copied_nodes: usize,
    copied_bytes: usize,
    reread_bytes: usize,
}

impl Budget {
    /// Accounts for a copy before it is made.
    pub fn copy(&mut self, size: Size) -> Result<(), YamlError> {
        self.copied_nodes += size.nodes;
        self.copied_bytes += size.bytes;
        if self.copied_nodes > MAX_COPIED_NODES || self.copied_bytes > MAX_COPIED_MIB << 20 {
            let most = format!("{MAX_COPIED_NODES} nodes or {MAX_COPIED_MIB} MiB");
            return Err(YamlError::limit(format!(
                "excessive aliasing: anchors and aliases expand to more than {most}"
            )));
        }
        Ok(())
    }

    /// Whether a document of this length may be parsed once more.
    pub fn reread(&mut self, bytes: usize) -> bool {
        self.reread_bytes += bytes;
        self.reread_bytes <= MAX_REREAD_BYTES
    }
}
