//! The objects of each file of plain manifests, so that the next render parses only the files that have changed.

use std::collections::HashMap;

use super::documents;
use crate::base::fingerprint;
use crate::manifest::Object;
use crate::source::Result;

/// By a fingerprint of each file's path and content.
#[derive(Default)]
pub struct ParsedFiles(HashMap<u64, Box<[Object]>>);

impl ParsedFiles {
    /// The objects of a file, which is parsed unless `earlier` has it.
    pub fn read(&mut self, path: &str, bytes: &[u8], earlier: &Self) -> Result<&[Object]> {
        let id = fingerprint(&(path, bytes));
        let objects = match earlier.0.get(&id) {
            Some(objects) => objects.clone(),
            None => documents::parse_file(path, bytes)?.into(),
        };
        Ok(self.0.entry(id).or_insert(objects))
    }

    pub fn objects_mut(&mut self) -> impl Iterator<Item = &mut Object> {
        self.0.values_mut().flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(name: &str) -> Vec<u8> {
        format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}\n").into()
    }

    #[test]
    fn a_file_is_parsed_again_only_if_its_path_or_content_has_changed() {
        let mut earlier = ParsedFiles::default();
        earlier.read("a.yaml", &text("a"), &ParsedFiles::default()).unwrap();
        let marker = documents::parse_file("a.yaml", &text("remembered")).unwrap().remove(0);
        earlier.objects_mut().for_each(|it| *it = marker.clone());

        let name = |path: &str, bytes: &[u8]| {
            ParsedFiles::default().read(path, bytes, &earlier).map(|it| it[0].key().name().to_owned()).ok()
        };
        assert_eq!(name("a.yaml", &text("a")).unwrap(), "remembered");
        assert_eq!(name("a.yaml", &text("b")).unwrap(), "b");
        assert_eq!(name("a.json", &text("a")), None);
    }
}
