//! Bounds that keep time and memory linear in the size of a file.

use serde_json::{Map, Value};

use super::YamlError;

const MAX_DEPTH: usize = 100;
const MAX_COPIED_NODES: usize = 400_000;
const MAX_COPIED_MIB: usize = 16;
const MAX_REREAD_BYTES: usize = 8 << 20;
/// Holds a `List` of 10,000 small objects, or several of the largest CRDs.
const MAX_WEIGHT_MIB: usize = 32;
/// About what a key, a value or an item takes in memory, apart from its text.
const NODE_BYTES: usize = 64;
/// A map allocates room for eleven entries at once.
const MAP_BYTES: usize = 640;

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

/// How much a node takes, with all that is in it.
#[derive(Clone, Copy)]
pub struct Size {
    pub nodes: usize,
    pub maps: usize,
    pub bytes: usize,
    pub depth: usize,
}

impl Size {
    pub const EMPTY_LIST: Self = Self { nodes: 1, maps: 0, bytes: 0, depth: 1 };
    pub const EMPTY_MAP: Self = Self { maps: 1, ..Self::EMPTY_LIST };

    pub fn leaf(bytes: usize) -> Self {
        Self { nodes: 1, maps: 0, bytes, depth: 0 }
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Array(items) => items.iter().map(Self::of).fold(Self::EMPTY_LIST, Self::holding),
            Value::Object(map) => Self::of_map(map),
            scalar => Self::leaf(scalar.as_str().map_or(0, str::len)),
        }
    }

    pub fn of_map(map: &Map<String, Value>) -> Self {
        let children = map.iter().flat_map(|(key, item)| [Self::leaf(key.len()), Self::of(item)]);
        children.fold(Self::EMPTY_MAP, Self::holding)
    }

    /// Of the tree that a JSON text would give, by its punctuation. The depth is not counted.
    pub fn of_json(text: &[u8]) -> Self {
        let (mut size, mut is_quoted, mut is_escaped) = (Self::leaf(0), false, false);
        for byte in text {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'"' => is_quoted = !is_quoted,
                _ if is_quoted => {
                    is_escaped = *byte == b'\\';
                    size.bytes += 1;
                }
                b'{' => size = size.holding(Self::EMPTY_MAP),
                b'[' | b',' | b':' => size.nodes += 1,
                _ => {}
            }
        }
        size
    }

    /// About how many bytes of memory that is.
    pub fn weight(self) -> usize {
        self.nodes * NODE_BYTES + self.maps * MAP_BYTES + self.bytes
    }

    fn holding(self, child: Self) -> Self {
        Self {
            nodes: self.nodes + child.nodes,
            maps: self.maps + child.maps,
            bytes: self.bytes + child.bytes,
            depth: self.depth.max(child.depth + 1),
        }
    }
}

/// The memory of the nodes that are held at one time. It can be a hundred times that of their text.
#[derive(Default)]
pub struct Weight(usize);

impl Weight {
    pub fn add(&mut self, size: Size) -> Result<(), YamlError> {
        self.0 += size.weight();
        if self.0 > MAX_WEIGHT_MIB << 20 {
            return Err(YamlError::limit(format!(
                "too many keys and values: they would take more than the limit of {MAX_WEIGHT_MIB} MiB of memory; \
                 split the data"
            )));
        }
        Ok(())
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
            let message = format!("excessive aliasing: anchors and aliases expand to more than {most}");
            return Err(YamlError::limit(message));
        }
        Ok(())
    }

    /// Whether a document of this length may be parsed once more.
    pub fn reread(&mut self, bytes: usize) -> bool {
        self.reread_bytes += bytes;
        self.reread_bytes <= MAX_REREAD_BYTES
    }
}
