//! Finds the files that Jsonnet code can import, and copies them to a workspace.
//!
//! An import's path is always a literal, so the text tells without being run. What only looks like an import, as in
//! a comment, does no harm: a failed one counts only when the program reaches it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::script::jsonnet::Imports;
use crate::source::render::documents::refuse_lfs_pointer;
use crate::source::render::workspace::Workspace;
use crate::source::tree::{Target, Tree, clean, join};
use crate::source::{Result, SourceError};

const MAX_BYTES: usize = 32_000_000;
const MAX_IMPORTS: usize = 50_000;

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^\w'"])import(str|bin)?(?:\s|/\*[^*]*\*/)*@?(?:'([^'\n]*)'|"([^"\n]*)")"#)
        .expect("the pattern is valid")
});

/// What the files of one source import.
pub struct Collector<'a> {
    tree: &'a Tree<'a>,
    /// Where to look after the importing file's own folder, in order.
    search: Vec<String>,
    copied: BTreeSet<String>,
    bytes: usize,
    count: usize,
}

impl<'a> Collector<'a> {
    pub fn new(tree: &'a Tree<'a>, search: Vec<String>) -> Self {
        Self { tree, search, copied: BTreeSet::new(), bytes: 0, count: 0 }
    }

    /// Copies a file of code and all that it reaches.
    pub fn add_file(&mut self, file: &str, workspace: &Workspace, imports: &mut Imports) -> Result<()> {
        let mut ahead = vec![file.to_owned()];
        while let Some(file) = ahead.pop() {
            if !imports.contains_key(&file) {
                let code = self.copy(&file, workspace)?;
                ahead.extend(self.scan(&file, &code, workspace, imports)?);
            }
        }
        Ok(())
    }

    /// Copies all that the code in a variable reaches.
    pub fn add_code(&mut self, code: &str, workspace: &Workspace, imports: &mut Imports) -> Result<()> {
        let files = self.scan("", code.as_bytes(), workspace, imports)?;
        files.iter().try_for_each(|file| self.add_file(file, workspace, imports))
    }

    /// Notes the imports in `code`, copies those of data, and returns those of code.
    fn scan(&mut self, file: &str, code: &[u8], workspace: &Workspace, imports: &mut Imports) -> Result<Vec<String>> {
        let known = imports.entry(file.to_owned()).or_default();
        let mut reached = Vec::new();
        for (text, is_code) in imports_in(code) {
            self.count += 1;
            if self.count > MAX_IMPORTS {
                return Err(SourceError::new(format!("{file}: a source may have at most {MAX_IMPORTS} imports")));
            }
            let target = self.resolve(file, &text);
            match &target {
                Ok(target) if is_code => reached.push(target.clone()),
                Ok(target) if !self.copied.contains(target) => _ = self.copy(target, workspace)?,
                _ => {}
            }
            known.insert(text, target.map_err(|error| error.to_string()));
        }
        Ok(reached)
    }

    fn resolve(&self, importer: &str, text: &str) -> Result<String> {
        if text.starts_with('/') {
            return Err(SourceError::new("the path is absolute, and imports must stay inside the repository"));
        }
        let beside = importer.rsplit_once('/').map_or("", |(folder, _)| folder);
        let folders =
            (!importer.is_empty()).then_some(beside).into_iter().chain(self.search.iter().map(String::as_str));
        let mut why = "the path leads outside the repository";
        for path in folders.filter_map(|folder| clean(&join(folder, text))) {
            if let Target::File(file) = self.tree.follow(&path)? {
                return Ok(file);
            }
            why = "no such file is beside the importing file, in the source's path or in directory.jsonnet.libs";
        }
        Err(SourceError::new(why))
    }

    fn copy(&mut self, file: &str, workspace: &Workspace) -> Result<Vec<u8>> {
        let too_large = || SourceError::new(format!("{file}: Jsonnet and its imports may total {MAX_BYTES} bytes"));
        let bytes = self.tree.read(file, MAX_BYTES.saturating_sub(self.bytes))?.ok_or_else(too_large)?;
        refuse_lfs_pointer(&bytes).map_err(|error| error.during(file))?;
        if self.copied.insert(file.to_owned()) {
            self.bytes += bytes.len();
            workspace.copy(self.tree, file)?;
        }
        Ok(bytes)
    }
}

/// The text of each import, and whether it is read as code.
fn imports_in(code: &[u8]) -> impl Iterator<Item = (String, bool)> {
    IMPORT.captures_iter(code).filter_map(|found| {
        let text = found.get(2).or_else(|| found.get(3))?;
        Some((String::from_utf8_lossy(text.as_bytes()).into_owned(), found.get(1).is_none()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_import_is_found() {
        let code = br#"import'a' + {"import": importstr "b", c: importbin /* raw */ @'c', d: reimport 'd'}"#;
        let found: Vec<_> = imports_in(code).collect();
        assert_eq!(found, [("a".to_owned(), true), ("b".to_owned(), false), ("c".to_owned(), false)]);
    }
}
