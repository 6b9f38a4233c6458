//! A kustomization file, read and changed as plain data.

use serde_json::{Map, Value};

use crate::source::render::KUSTOMIZATIONS;
use crate::source::render::documents::parse_values;
use crate::source::tree::{Target, Tree, join};
use crate::source::{Result, SourceError};

const MAX_FILE_BYTES: usize = 10 << 20;

/// One folder's kustomization.
pub struct Kustomization {
    pub folder: String,
    pub path: String,
    pub fields: Map<String, Value>,
}

impl Kustomization {
    /// Reads the kustomization of a folder. Kustomize itself refuses a folder that has several.
    pub fn read(tree: &Tree, folder: &str) -> Result<Self> {
        for name in KUSTOMIZATIONS {
            let path = join(folder, name);
            let Target::File(real) = tree.follow(&path)? else { continue };
            let fields = match documents(tree, &real)?.into_iter().next() {
                Some(Value::Object(fields)) => fields,
                None | Some(Value::Null) => Map::new(),
                Some(_) => fail!("{path}: a kustomization must be a map"),
            };
            return Ok(Self { folder: folder.to_owned(), path, fields });
        }
        Err(SourceError::new(format!("{folder}/ has no kustomization.yaml; add one, or name the folder's files")))
    }

    /// A field under whichever spelling the file uses. It is null if it was absent.
    pub fn field(&mut self, name: &str) -> &mut Value {
        let wanted = fold(name);
        let key = self.fields.keys().find(|key| fold(key) == wanted).cloned().unwrap_or_else(|| name.to_owned());
        self.fields.entry(key).or_insert(Value::Null)
    }

    /// A list, made if it is absent.
    pub fn list(&mut self, name: &str) -> Result<&mut Vec<Value>> {
        let field = self.field(name);
        if field.is_null() {
            *field = Value::Array(Vec::new());
        }
        field.as_array_mut().ok_or_else(|| SourceError::new(format!("{name} must be a list")))
    }
}

/// Kustomize matches field names as Go does: in any case, and with `ſ` for `s`.
pub fn fold(name: &str) -> String {
    name.to_uppercase().to_lowercase()
}

/// The YAML documents of a file whose path is free of links.
pub fn documents(tree: &Tree, path: &str) -> Result<Vec<Value>> {
    let too_large = || SourceError::new(format!("{path} is over {} MiB; split it", MAX_FILE_BYTES >> 20));
    let bytes = tree.read(path, MAX_FILE_BYTES)?.ok_or_else(too_large)?;
    parse_values(&bytes).map_err(|error| error.during(path))
}
