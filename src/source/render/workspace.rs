//! A private folder in which an outside program renders.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use parking_lot::Mutex;
use tempfile::TempDir;

use super::sandbox::{Network, Sandbox};
use super::{Grant, Job, Tools, program};
use crate::source::tree::{Kind, Target, Tree, clean, join};
use crate::source::{Result, SourceError};

const MAX_COPIED_BYTES: usize = 200_000_000;
const MAX_FILE_BYTES: usize = 30_000_000;
const MAX_NAMES: usize = 100_000;
const MAX_DEPTH: usize = 64;
/// The only variables of Skiff's environment that a program gets, with those for proxies.
const INHERITED: [&str; 3] = ["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"];
const PROXY_VARIABLES: [&str; 6] = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];

/// A temporary folder with the files of one render. It is removed when dropped.
pub struct Workspace {
    /// Holds all of the workspace. Free of links.
    pub top: PathBuf,
    /// The copy of the repository's root.
    pub root: PathBuf,
    copies: Mutex<Copies>,
    /// `None` unless a kustomization names a chart, in the app or in a remote base.
    pub charts: Mutex<Option<Vec<CrdVariants>>>,
    /// Whether Helm needs the network for these files.
    pub network: Mutex<Network>,
    pub tools: Tools,
    _folder: TempDir,
}

/// A kustomization whose charts include their CRDs: its path, its text, and its text without them.
type CrdVariants = (PathBuf, Vec<u8>, Vec<u8>);

/// What has been copied so far.
#[derive(Default)]
struct Copies {
    destinations: HashSet<PathBuf>,
    bytes: usize,
    /// The paths of links to nothing.
    dangling: Vec<String>,
}

fn failed(doing: &'static str) -> impl Fn(std::io::Error) -> SourceError {
    move |error| SourceError::new(format!("{doing}: {error}"))
}

impl Workspace {
    pub fn new(job: &Job) -> Result<Self> {
        Self::within(job.store.scratch()?, job.tools)
    }

    /// Another workspace with the same repository, at the same path each time.
    pub fn fresh_copy(&self) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("copy").rand_bytes(0).tempdir_in(&self.top);
        let copy = Self::within(folder.map_err(failed("making a temporary folder"))?, self.tools)?;
        copy_folder(&self.root, &copy.root).map(|()| copy).map_err(failed("copying a folder to render it"))
    }

    fn within(folder: TempDir, tools: Tools) -> Result<Self> {
        let make = || {
            for name in ["repository", "private", "home", "tmp"] {
                fs::create_dir(folder.path().join(name))?;
            }
            folder.path().canonicalize()
        };
        let top = make().map_err(failed("making a temporary folder"))?;
        let (copies, charts, network) = Default::default();
        Ok(Self { root: top.join("repository"), top, copies, charts, network, tools, _folder: folder })
    }

    /// A new folder for the files of a remote base.
    pub fn other_root(&self) -> Result<PathBuf> {
        let count = fs::read_dir(&self.top).map_err(failed("making a temporary folder"))?.count();
        let root = self.top.join(format!("remote-{count}"));
        fs::create_dir(&root).map(|()| root).map_err(failed("making a temporary folder"))
    }

    /// Copies a file or folder to the same place under the root, with copies in place of links. False if it is missing.
    pub fn copy(&self, tree: &Tree, path: &str) -> Result<bool> {
        self.copy_under(&self.root, tree, path)
    }

    /// As [`Self::copy`], under another root.
    pub fn copy_under(&self, root: &Path, tree: &Tree, path: &str) -> Result<bool> {
        let path = clean(path).ok_or_else(|| SourceError::new(format!("{path} is outside the repository")))?;
        self.copies.lock().add(tree, tree.follow(&path)?, root, &path, &mut Vec::new())
    }

    /// As [`Self::copy`], from one clean path to another.
    pub fn copy_as(&self, tree: &Tree, from: &str, to: &str) -> Result<bool> {
        self.copies.lock().add(tree, tree.follow(from)?, &self.root, to, &mut Vec::new())
    }

    /// A link to nothing is not copied. Where Helm would have failed on it, the chart would silently lack a template.
    pub fn refuse_dangling_links(&self, matters: impl Fn(&str) -> bool) -> Result<()> {
        match self.copies.lock().dangling.iter().find(|path| matters(path)) {
            Some(path) => Err(SourceError::new(format!("{path} is a link to nothing; correct or remove it"))),
            None => Ok(()),
        }
    }

    /// Writes a file that only this user can read, outside the root.
    pub fn write_private(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.root.with_file_name("private").join(name);
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(bytes)).map_err(failed("writing a temporary file"))?;
        Ok(path)
    }

    /// A command that sees nothing of Skiff's environment, and has a home of its own.
    pub fn command(&self, program: &str) -> Command {
        let (mut command, home) = (Command::new((self.tools.locate)(program)), self.top.join("home"));
        let inherited = INHERITED.iter().chain(&PROXY_VARIABLES);
        command.env_clear().envs(inherited.filter_map(|name| Some((name, std::env::var_os(name)?))));
        for (name, folder) in [("XDG_CACHE_HOME", "cache"), ("XDG_CONFIG_HOME", "config"), ("XDG_DATA_HOME", "data")] {
            command.env(name, home.join(folder));
        }
        command.env("HOME", &home).env("TMPDIR", self.top.join("tmp")).current_dir(&self.root);
        command
    }

    /// As [`Self::command`], for Helm and Kustomize. They work on one thread, and more only cost them CPU time.
    pub fn go_command(&self, program: &str) -> Command {
        let mut command = self.command(program);
        command.env("GOMAXPROCS", "1");
        command
    }

    /// The sandbox of Helm, Kustomize or Jsonnet, which starts `helpers`.
    pub fn tool_sandbox<'a>(&self, helpers: &'a [PathBuf]) -> Sandbox<'a> {
        Sandbox::Tool { helpers, network: *self.network.lock() }
    }

    /// What it prints. If it fails, the error has its own words.
    pub fn run(&self, mut command: Command, sandbox: Sandbox, grant: &Grant) -> Result<Vec<u8>> {
        if self.tools.is_untrusted && matches!(sandbox, Sandbox::Unconfined) {
            fail!("a pull request is rendered only in the sandbox; remove `unconfined: true` from the plugin's spec");
        }
        sandbox.confine(&mut command, &self.top, self.tools.landlock)?;
        // The folder's name is random, and would make the same error look new at every try.
        let (root, top) = (self.root.to_string_lossy(), self.top.to_string_lossy());
        program::run(command, grant, |it| it.replace(&format!("{root}/"), "").replace(&*root, ".").replace(&*top, ""))
    }
}

fn copy_folder(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() { copy_folder(&from, &to)? } else { _ = fs::copy(from, to)? }
    }
    Ok(())
}

impl Copies {
    /// False if `found` is missing. `above` holds the folders that are being copied around it.
    fn add(&mut self, tree: &Tree, found: Target, root: &Path, to: &str, above: &mut Vec<String>) -> Result<bool> {
        let destination = root.join(to);
        if matches!(found, Target::Missing { .. }) {
            return Ok(false);
        }
        if !self.destinations.insert(destination.clone()) {
            return Ok(true);
        }
        let too_big =
            |limit: String| SourceError::new(format!("{to}: the files to render are over the limit of {limit}"));
        if self.destinations.len() > MAX_NAMES || above.len() > MAX_DEPTH {
            return Err(too_big(format!("{MAX_NAMES} names or {MAX_DEPTH} levels")));
        }
        match found {
            Target::File(file) => {
                let bytes = tree.read(&file, MAX_FILE_BYTES.min(MAX_COPIED_BYTES - self.bytes))?;
                let bytes = bytes
                    .ok_or_else(|| too_big(format!("{MAX_FILE_BYTES} bytes each and {MAX_COPIED_BYTES} in all")))?;
                self.bytes += bytes.len();
                let parent = destination.parent().map_or(Ok(()), fs::create_dir_all);
                parent.and_then(|()| fs::write(&destination, bytes)).map_err(failed("copying a file to render it"))?;
            }
            // A link to a folder that holds it would be copied without end.
            Target::Folder(folder) if !above.contains(&folder) => {
                fs::create_dir_all(&destination).map_err(failed("copying a folder to render it"))?;
                above.push(folder.clone());
                // Git itself never writes such names, but a crafted tree can hold them.
                let is_plain = |name: &str| !matches!(name, "" | "." | ".." | ".git") && !name.contains('/');
                for (name, kind) in tree.list(&folder)?.into_iter().filter(|(name, _)| is_plain(name)) {
                    let from = join(&folder, &name);
                    let found = if kind == Kind::File { Target::File(from) } else { tree.follow(&from)? };
                    if !self.add(tree, found, root, &join(to, &name), above)? {
                        self.dangling.push(join(to, &name));
                    }
                }
                above.pop();
            }
            _ => {}
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::source::render::Budget;
    use crate::source::store::Store;
    use crate::source::{Freshness, Request};

    fn shell(script: &'static str) -> Result<String> {
        let cache = tempfile::tempdir().unwrap();
        let request = Request::new(Default::default(), Vec::new(), &Arc::default(), Freshness::Known);
        let job = Job::new(Default::default(), String::new(), &request, Arc::new(Store::new(cache.path().into())));
        let workspace = Workspace::new(&job)?;
        let run = move |grant: &Grant| {
            let mut command = workspace.command("sh");
            command.args(["-c", script]);
            workspace.run(command, workspace.tool_sandbox(&[]), grant)
        };
        let printed = tokio::runtime::Runtime::new().unwrap().block_on(Budget::new(None).run(&mut None, run))?;
        Ok(String::from_utf8(printed).unwrap())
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
    #[cfg(target_os = "linux")]
    fn a_tool_cannot_run_a_file_of_its_workspace() {
        assert!(shell("cp /bin/true own && ./own").unwrap_err().to_string().contains("own: Permission denied"));
    }

    #[test]
    fn endless_output_is_cut_short() {
        assert!(shell("yes").unwrap_err().to_string().contains("more than the limit"));
    }
}
