//! Finds the files that Jsonnet code can import, and copies them to a workspace.
//!
//! An import's path is always a literal, so the text tells without being run. What only looks like an import, as in
//! a comment, does no harm: a failed one counts only when the program reaches it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Evaluator, File};
use crate::api::{Jsonnet, JsonnetVar, SourceType};
use crate::script::jsonnet::Program;
use crate::source::render::documents::refuse_lfs_pointer;
use crate::source::render::{Build, Job, Output, Workspace};
use crate::source::tree::{Target, Tree, clean, join};
use crate::source::{Result, SourceError};

const MAX_BYTES: usize = 32_000_000;
const MAX_IMPORTS: usize = 50_000;

static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^\w'"])import(str|bin)?(?:\s|/\*[^*]*\*/)*@?(?:'([^'\n]*)'|"([^"\n]*)")"#)
        .expect("the pattern is valid")
});

/// Copies the files of one source, which share their variables and the copies of their imports.
pub struct Stager<'a> {
    tree: &'a Tree<'a>,
    workspace: Workspace,
    program: Program,
    files: Vec<File>,
    /// Where to look after the importing file's own folder, in order.
    search: Vec<String>,
    copied: BTreeSet<String>,
    bytes: usize,
    count: usize,
}

impl<'a> Stager<'a> {
    pub fn new(tree: &'a Tree<'a>, folder: &str, options: &Jsonnet, job: &Job) -> Result<Self> {
        let (workspace, search) = (Workspace::new(job)?, search_path(folder, &options.libs)?);
        let expand = |variable: &JsonnetVar| JsonnetVar { value: job.expand(&variable.value), ..variable.clone() };
        let [ext_vars, tlas] = [&options.ext_vars, &options.tlas].map(|it| it.iter().map(expand).collect::<Vec<_>>());
        let with_code: Vec<_> = ext_vars.iter().chain(&tlas).filter(|variable| variable.code).cloned().collect();
        let program = Program { root: workspace.root.clone(), ext_vars, tlas, ..Program::default() };
        let (files, copied, bytes, count) = Default::default();
        let mut stager = Self { tree, workspace, program, files, search, copied, bytes, count };
        for variable in with_code {
            stager.scan("", variable.value.as_bytes())?.iter().try_for_each(|file| stager.copy_with_imports(file))?;
        }
        Ok(stager)
    }

    pub fn add(&mut self, path: &str, real: &str, after: usize) -> Result<()> {
        self.files.push(File { path: path.into(), real: real.into(), after });
        self.copy_with_imports(real)
    }

    pub fn finish(self, Output { objects: plain, warnings, .. }: Output) -> Build {
        let evaluator = Evaluator { program: self.program, files: self.files, plain };
        Build { warnings, ..Build::new(SourceType::Directory, self.workspace, Vec::new(), evaluator) }
    }

    fn copy_with_imports(&mut self, file: &str) -> Result<()> {
        let mut ahead = vec![file.to_owned()];
        while let Some(file) = ahead.pop() {
            if !self.program.imports.contains_key(&file) {
                let code = self.copy(&file)?;
                ahead.extend(self.scan(&file, &code)?);
            }
        }
        Ok(())
    }

    /// Notes the imports in `code`, copies those of data, and returns those of code.
    fn scan(&mut self, file: &str, code: &[u8]) -> Result<Vec<String>> {
        let (mut known, mut reached) = (BTreeMap::new(), Vec::new());
        for (text, is_code) in imports_in(code) {
            self.count += 1;
            require!(self.count <= MAX_IMPORTS, "{file}: a source may have at most {MAX_IMPORTS} imports");
            let target = self.resolve(file, &text);
            match &target {
                Ok(target) if is_code => reached.push(target.clone()),
                Ok(target) if !self.copied.contains(target) => _ = self.copy(target)?,
                _ => {}
            }
            known.insert(text, target.map_err(|error| error.to_string()));
        }
        self.program.imports.entry(file.to_owned()).or_default().append(&mut known);
        Ok(reached)
    }

    fn resolve(&self, importer: &str, text: &str) -> Result<String> {
        require!(!text.starts_with('/'), "the path is absolute, and imports must stay inside the repository");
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

    fn copy(&mut self, file: &str) -> Result<Vec<u8>> {
        let too_large = || SourceError::new(format!("{file}: Jsonnet and its imports may total {MAX_BYTES} bytes"));
        let bytes = self.tree.read(file, MAX_BYTES.saturating_sub(self.bytes))?.ok_or_else(too_large)?;
        refuse_lfs_pointer(&bytes).map_err(|error| error.during(file))?;
        if self.copied.insert(file.to_owned()) {
            self.bytes += bytes.len();
            self.workspace.copy(self.tree, file)?;
        }
        Ok(bytes)
    }
}

/// As in Jsonnet's own tools, a later library wins over an earlier one.
fn search_path(folder: &str, libs: &[String]) -> Result<Vec<String>> {
    let outside = |lib| SourceError::new(format!("directory.jsonnet.libs: {lib} is outside the repository"));
    let libs = libs.iter().rev().map(|lib| clean(lib).ok_or_else(|| outside(lib)));
    libs.chain([Ok(folder.to_owned())]).collect()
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
