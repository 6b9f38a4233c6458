//! A private folder in which an outside program renders.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Job, program};
use crate::source::tree::{Kind, Target, Tree, clean, join};
use crate::source::{Result, SourceError};

const MAX_COPIED_BYTES: usize = 200_000_000;
const MAX_FILE_BYTES: usize = 30_000_000;
const MAX_NAMES: usize = 100_000;
const MAX_DEPTH: usize = 64;
const INHERITED: &[&str] = &[
    "PATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// It is removed when dropped.
pub struct Workspace {
    folder: TempDir,
    root: PathBuf,
    copied: RefCell<HashSet<String>>,
    bytes: Cell<usize>,
    dangling: RefCell<Vec<String>>,
}

fn failed(doing: &'static str) -> impl Fn(std::io::Error) -> SourceError {
    move |error| SourceError::new(format!("{doing}: {error}"))
}

impl Workspace {
    /// Fails for a job that may not run programs yet.
    pub fn new(job: &Job) -> Result<Self> {
        job.ask_for_programs()?;
        let make = || {
            let folder = tempfile::Builder::new().prefix("skiff-render-").tempdir()?;
            for name in ["repository", "private", "home", "tmp"] {
                fs::create_dir(folder.path().join(name))?;
            }
            let root = folder.path().canonicalize()?.join("repository");
            Ok(Self { folder, root, copied: RefCell::default(), bytes: Cell::new(0), dangling: RefCell::default() })
        };
        make().map_err(failed("making a temporary folder"))
    }

    /// Stands for the top of the repository.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Copies a file or folder to the same place under the root, with copies in place of links. False if it is missing.
    pub fn copy(&self, tree: &Tree, path: &str) -> Result<bool> {
        let path = clean(path).ok_or_else(|| SourceError::new(format!("{path} is outside the repository")))?;
        self.place(tree, tree.follow(&path)?, &path, &mut Vec::new())
    }

    fn place(&self, tree: &Tree, found: Target, to: &str, above: &mut Vec<String>) -> Result<bool> {
        if matches!(found, Target::Missing { .. }) {
            return Ok(false);
        }
        if !self.copied.borrow_mut().insert(to.to_owned()) {
            return Ok(true);
        }
        let too_big =
            |limit: String| SourceError::new(format!("{to}: the files to render are over the limit of {limit}"));
        if self.copied.borrow().len() > MAX_NAMES || above.len() > MAX_DEPTH {
            return Err(too_big(format!("{MAX_NAMES} names or {MAX_DEPTH} levels")));
        }
        let place = self.root.join(to);
        match found {
            Target::File(file) => {
                let bytes = tree.read(&file, MAX_FILE_BYTES.min(MAX_COPIED_BYTES - self.bytes.get()))?;
                let bytes = bytes
                    .ok_or_else(|| too_big(format!("{MAX_FILE_BYTES} bytes each and {MAX_COPIED_BYTES} in all")))?;
                self.bytes.set(self.bytes.get() + bytes.len());
                let parent = place.parent().map_or(Ok(()), fs::create_dir_all);
                parent.and_then(|()| fs::write(&place, bytes)).map_err(failed("copying a file to render it"))?;
            }
            // A link to a folder that holds it would be copied without end.
            Target::Folder(folder) if !above.contains(&folder) => {
                fs::create_dir_all(&place).map_err(failed("copying a folder to render it"))?;
                above.push(folder.clone());
                // Git itself never writes such names, but a crafted tree can hold them.
                let is_plain = |name: &str| !matches!(name, "" | "." | ".." | ".git") && !name.contains('/');
                for (name, kind) in tree.list(&folder)?.into_iter().filter(|(name, _)| is_plain(name)) {
                    let from = join(&folder, &name);
                    let found = if kind == Kind::File { Target::File(from) } else { tree.follow(&from)? };
                    if !self.place(tree, found, &join(to, &name), above)? {
                        self.dangling.borrow_mut().push(join(to, &name));
                    }
                }
                above.pop();
            }
            _ => {}
        }
        Ok(true)
    }

    /// A link to nothing is not copied. Where Helm would have failed on it, the chart would silently lack a template.
    pub fn refuse_dangling_links(&self, matters: impl Fn(&str) -> bool) -> Result<()> {
        match self.dangling.borrow().iter().find(|path| matters(path)) {
            Some(path) => Err(SourceError::new(format!("{path} is a link to nothing; correct or remove it"))),
            None => Ok(()),
        }
    }

    /// Writes a file that only this user can read, outside the root.
    pub fn write_private(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.root.with_file_name("private").join(name);
        let write = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::options().write(true).create(true).truncate(true).mode(0o600).open(&path)?.write_all(bytes)
        };
        write().map_err(failed("writing a temporary file"))?;
        Ok(path)
    }

    /// A command that sees nothing of Skiff's environment, and has a home of its own.
    pub fn command(&self, program: &str) -> Command {
        #[cfg(test)]
        let program =
            if matches!(program, "helm" | "kustomize") { skiff_harness::program(program) } else { program.into() };
        let (mut command, home) = (Command::new(program), self.folder.path().join("home"));
        command.env_clear().envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        for (name, folder) in [("XDG_CACHE_HOME", "cache"), ("XDG_CONFIG_HOME", "config"), ("XDG_DATA_HOME", "data")] {
            command.env(name, home.join(folder));
        }
        command.env("HOME", &home).env("TMPDIR", self.folder.path().join("tmp")).current_dir(&self.root);
        command
    }

    /// As [`Self::command`], for Helm and Kustomize. They work on one thread, and more only cost them CPU time.
    pub fn go_command(&self, program: &str) -> Command {
        let mut command = self.command(program);
        command.env("GOMAXPROCS", "1");
        command
    }

    /// What it prints. If it fails, the error has its own words.
    pub fn run(&self, command: Command) -> Result<Vec<u8>> {
        program::run(command, |words| self.without_own_path(words))
    }

    /// The folder's name is random, and would make the same error look new at every try.
    fn without_own_path(&self, text: &str) -> String {
        let (root, folder) = (self.root.to_string_lossy(), self.folder.path().to_string_lossy());
        text.replace(&format!("{root}/"), "").replace(&*root, ".").replace(&*folder, "")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn shell(script: &str) -> Result<String> {
        let job = Job::new(Default::default(), Default::default(), Arc::default(), String::new(), None);
        job.admit_programs();
        let workspace = Workspace::new(&job)?;
        let mut command = workspace.command("sh");
        command.args(["-c", script]);
        Ok(String::from_utf8(workspace.run(command)?).unwrap())
    }

    #[test]
    fn a_program_sees_none_of_our_variables_and_leaves_nothing_running() {
        assert_eq!(shell("sleep 600 & echo \"[$CARGO]\"").unwrap(), "[]\n");
    }

    #[test]
    fn a_failure_gives_the_programs_words_without_the_folder() {
        assert_eq!(
            shell("echo \"$PWD/a.yaml is bad\" >&2; exit 1").unwrap_err().to_string(),
            "sh failed: a.yaml is bad"
        );
    }

    #[test]
    fn endless_output_is_cut_short() {
        assert!(shell("yes").unwrap_err().to_string().contains("more than the limit"));
    }
}
