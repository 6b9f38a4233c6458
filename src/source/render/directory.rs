//! Plain manifests in a folder.

use super::jsonnet::Stager;
use super::{Job, Output, Staged, documents};
use crate::api::{DirectorySource, Source};
use crate::base::glob;
use crate::source::Result;
use crate::source::tree::{Kind, Target, Tree, join};

/// Of one file, and of all of a source's files together.
const MAX_BYTES: usize = 10_000_000;
const MAX_FILES: usize = 10_000;
/// Of all names looked at. A small repository can hold a huge tree, by naming one folder many times.
const MAX_NAMES: usize = 100_000;
const MAX_DEPTH: usize = 64;

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const NARROW_IT: &str = "narrow the source with path, directory.include or directory.exclude";

/// Reads the manifests in `folder`, in lexical order. A folder without any renders to nothing.
pub fn stage(tree: &Tree, folder: &str, source: &Source, job: &Job) -> Result<Staged> {
    let options = &source.directory.clone().unwrap_or_default();
    let mut walk =
        Walk { tree, folder, options, job, jsonnet: None, names: 0, files: 0, bytes: 0, output: Output::default() };
    walk.enter("", 0)?;
    if walk.files == 0 && !options.include.is_empty() {
        walk.output.warnings.push(format!("directory.include `{}` selects no file in /{folder}", options.include));
    }
    Ok(match walk.jsonnet {
        Some(jsonnet) => Staged::Build(jsonnet.finish(walk.output)),
        None => Staged::Done(walk.output),
    })
}

/// The state of one render. A `relative` path starts at `folder`, as the globs do.
struct Walk<'a> {
    tree: &'a Tree<'a>,
    folder: &'a str,
    options: &'a DirectorySource,
    job: &'a Job,
    /// Made for the first Jsonnet file.
    jsonnet: Option<Stager<'a>>,
    names: usize,
    files: usize,
    bytes: usize,
    output: Output,
}

impl Walk<'_> {
    fn enter(&mut self, subfolder: &str, depth: usize) -> Result<()> {
        let path = if subfolder.is_empty() { self.folder.to_owned() } else { join(self.folder, subfolder) };
        let entries = self.tree.list(&path)?;
        self.names += entries.len();
        if self.names > MAX_NAMES || depth > MAX_DEPTH {
            let limits = format!("at most {MAX_NAMES} files and folders, nested {MAX_DEPTH} deep");
            fail!("/{path}: a source may hold {limits}; choose a smaller path");
        }
        for (name, kind) in entries {
            let relative = join(subfolder, &name);
            let file = join(&path, &name);
            match kind {
                Kind::Folder if self.tree.is_submodule(&file)? && !self.may_select_within(&relative) => {}
                Kind::Folder if self.options.recurse => self.enter(&relative, depth + 1)?,
                Kind::File if self.selects(&relative) => self.read(&file, &file)?,
                Kind::Link if self.selects(&relative) => self.read_link(&file)?,
                Kind::File if self.is_miscased(&relative) => {
                    self.output.warnings.push(format!("{file} is skipped: write its extension in lower case"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn is_miscased(&self, relative: &str) -> bool {
        relative.rsplit_once('.').is_some_and(|(stem, end)| self.selects(&format!("{stem}.{}", end.to_lowercase())))
    }

    fn selects(&self, relative: &str) -> bool {
        let include = &self.options.include;
        EXTENSIONS.iter().any(|extension| relative.ends_with(extension))
            && (!relative.ends_with(".jsonnet") || self.job.is_enabled("jsonnet.enable"))
            && !glob::matches(&self.options.exclude, relative)
            && (include.is_empty() || glob::matches(include, relative))
    }

    /// Whether a submodule may hold a selected file, and so must be fetched. In doubt, it may.
    fn may_select_within(&self, relative: &str) -> bool {
        let inside = format!("{relative}/");
        let fixed = self.options.include.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default();
        // No pattern spells out a NUL: only a wildcard matches these names.
        let excluded = |name: &str| glob::matches(&self.options.exclude, &format!("{inside}{name}"));
        (inside.starts_with(fixed) || fixed.starts_with(&inside)) && !(excluded("\0") && excluded("\0/\0"))
    }

    fn read_link(&mut self, link: &str) -> Result<()> {
        match self.tree.follow(link)? {
            Target::File(file) => self.read(link, &file)?,
            Target::Folder(_) => {}
            Target::Missing { .. } => self.output.warnings.push(format!("{link} is skipped: it links to nothing")),
        }
        Ok(())
    }

    /// Reads `file`, which the folder knows as `path`. Both are relative to the root.
    fn read(&mut self, path: &str, file: &str) -> Result<()> {
        self.files += 1;
        require!(self.files <= MAX_FILES, "{path}: a source may have at most {MAX_FILES} files; {NARROW_IT}");
        let Some(bytes) = self.tree.read(file, MAX_BYTES - self.bytes)? else {
            fail!("{path}: exceeded max combined manifest file size of {MAX_BYTES} bytes; {NARROW_IT}");
        };
        self.bytes = MAX_BYTES.min(self.bytes + bytes.len());
        if !path.ends_with(".jsonnet") {
            self.output.objects.extend_from_slice(self.output.files.read(path, &bytes, &self.job.earlier_files)?);
            documents::check_count(&self.output.objects)?;
        } else if !String::from_utf8_lossy(&bytes).contains(documents::SKIP_MARKER) {
            self.stage_jsonnet(path, file).map_err(|error| super::jsonnet::blame(error, path))?;
        }
        Ok(())
    }

    fn stage_jsonnet(&mut self, path: &str, file: &str) -> Result<()> {
        let stager = match self.jsonnet.take() {
            Some(stager) => stager,
            None => Stager::new(self.tree, self.folder, &self.options.jsonnet, self.job)?,
        };
        self.jsonnet.insert(stager).add(path, file, self.output.objects.len())
    }
}
