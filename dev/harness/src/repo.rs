//! A Git repository, driven by the real `git`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::manifests::to_yaml;
use crate::must;
use crate::process::{Scratch, run_for_text};
use crate::tools::on_path;

/// A temporary repository with a work tree, on the branch `main`.
pub struct Repo {
    folder: Scratch,
}

impl Repo {
    /// Makes a repository with no commits.
    pub fn init() -> Result<Self> {
        let folder = Scratch::new("repo")?;
        run_for_text(git_in(folder.path()).args(["init", "--quiet", "--initial-branch=main"]), b"")?;
        Ok(Self { folder })
    }

    /// The work tree.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Its `file://` URL.
    pub fn url(&self) -> String {
        format!("file://{}", self.path().display())
    }

    /// Runs `git` here and returns what it printed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        must(run_for_text(git_in(self.path()).args(args), b""))
    }

    /// `git` here, for a caller that has input to stream to it.
    pub fn git_command(&self) -> Command {
        git_in(self.path())
    }

    /// Writes a file, and the folders above it.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        must(fs::write(self.place_for(path), content).with_context(|| format!("writing {path}")));
        self
    }

    /// Writes manifests as one YAML file.
    #[track_caller]
    pub fn write_manifests(&self, path: &str, manifests: &[Value]) -> &Self {
        self.write(path, to_yaml(manifests))
    }

    /// Makes `path` a symbolic link.
    #[track_caller]
    pub fn symlink(&self, path: &str, target: &str) -> &Self {
        must(std::os::unix::fs::symlink(target, self.place_for(path)).with_context(|| format!("linking {path}")));
        self
    }

    /// Removes a file or a folder.
    #[track_caller]
    pub fn remove(&self, path: &str) -> &Self {
        let file = self.path().join(path);
        let removed = if file.is_dir() { fs::remove_dir_all(file) } else { fs::remove_file(file) };
        must(removed.with_context(|| format!("removing {path}")));
        self
    }

    /// Commits the work tree, changed or not, and returns the commit's SHA.
    #[track_caller]
    pub fn commit(&self) -> String {
        self.git(&["add", "--all", "--force"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=Change the manifests"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Puts a lightweight tag on the newest commit, moving it if it exists.
    #[track_caller]
    pub fn tag(&self, name: &str) {
        self.git(&["tag", "--force", name]);
    }

    /// Switches to a branch, which starts at the newest commit if it is new. HEAD follows.
    #[track_caller]
    pub fn branch(&self, name: &str) {
        if self.git(&["branch", "--list", name]).is_empty() {
            self.git(&["branch", name]);
        }
        self.git(&["switch", "--quiet", name]);
    }

    #[track_caller]
    fn place_for(&self, path: &str) -> PathBuf {
        let file = self.path().join(path);
        must(file.parent().map_or(Ok(()), fs::create_dir_all).with_context(|| format!("making the folder of {path}")));
        file
    }
}

/// `git`, deaf to the user's own settings and to the variables that a Git hook would pass down.
pub fn git_in(folder: &Path) -> Command {
    // With a bare name and a PATH of its own, each command would fork the whole test process.
    static GIT: LazyLock<PathBuf> = LazyLock::new(|| must(on_path("git").context("git is not on PATH")));
    let mut git = Command::new(&*GIT);
    git.current_dir(folder).env_clear().envs(env::var_os("PATH").map(|path| ("PATH", path)));
    git.env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_TERMINAL_PROMPT", "0");
    git.args(["-c", "user.name=Skiff", "-c", "user.email=skiff@example.com", "-c", "maintenance.auto=false"]);
    git
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branches_and_tags_keep_their_commits() {
        let repo = Repo::init().unwrap();
        let first = repo.write("app/a.yaml", "a").write("app/b.yaml", "b").commit();
        repo.tag("v1");
        repo.branch("next");
        let second = repo.remove("app/a.yaml").commit();
        repo.branch("main");
        assert_eq!(repo.git(&["rev-parse", "HEAD", "v1", "next"]), format!("{first}\n{first}\n{second}"));
        assert_eq!(repo.git(&["ls-tree", "-r", "--name-only", "next"]), "app/b.yaml");
    }
}
