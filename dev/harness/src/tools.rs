//! Finding or installing the programs that a control plane is made of.

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::download;
use crate::process::{run, run_for_text};

const DEFAULT_VERSION: &str = "1.34.3";

/// The Kubernetes programs. They are taken from one place, so that their versions agree.
pub(crate) const KUBERNETES: [&str; 3] = ["kube-apiserver", "kube-controller-manager", "kubectl"];

/// Where each program is.
pub(crate) struct Tools {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub controller_manager: PathBuf,
    pub kubectl: PathBuf,
}

impl Tools {
    /// Looks on PATH, and installs into the cache if something is missing there.
    pub fn find() -> Result<Self> {
        let pinned = env::var("SKIFF_TEST_KUBE_VERSION").ok().filter(|version| !version.is_empty());
        let pinned = pinned.as_deref().map(|version| version.trim_start_matches('v'));
        let cached = || install(pinned.unwrap_or(DEFAULT_VERSION));
        let [api_server, controller_manager, kubectl] = match kubernetes_on_path(pinned) {
            Some(programs) => programs,
            None => cached().map(|bin| KUBERNETES.map(|name| bin.join(name)))?,
        };
        let etcd = match on_path("etcd") {
            Some(program) => program,
            None => cached()?.join("etcd"),
        };
        Ok(Self { etcd, api_server, controller_manager, kubectl })
    }
}

fn kubernetes_on_path(pinned: Option<&str>) -> Option<[PathBuf; 3]> {
    let [api_server, controller_manager, kubectl] = KUBERNETES.map(on_path);
    let programs = [api_server?, controller_manager?, kubectl?];
    let suits = pinned.is_none_or(|version| programs.iter().all(|program| has_version(program, version)));
    suits.then_some(programs)
}

fn on_path(name: &str) -> Option<PathBuf> {
    let runs =
        |file: &PathBuf| file.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0);
    let folders = env::var_os("PATH")?;
    let found = env::split_paths(&folders).map(|folder| folder.join(name)).find(runs)?;
    path::absolute(found).ok()
}

fn has_version(program: &Path, version: &str) -> bool {
    let args: &[&str] = if program.ends_with("kubectl") { &["version", "--client"] } else { &["--version"] };
    let printed = run_for_text(Command::new(program).args(args).env("KUBECONFIG", "/dev/null"), b"");
    printed.is_ok_and(|printed| first_version(&printed) == Some(version))
}

fn first_version(printed: &str) -> Option<&str> {
    printed.split(|letter: char| !letter.is_ascii_digit() && letter != '.').find(|word| word.split('.').count() == 3)
}

fn cache_folder() -> Result<PathBuf> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let in_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
    let user_cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(in_home)));
    let folder = variable("SKIFF_TEST_TOOLS").or_else(|| Some(user_cache?.join("skiff-test")));
    Ok(path::absolute(folder.context("HOME is not set: set SKIFF_TEST_TOOLS to a folder for the test tools")?)?)
}

/// Returns the folder that holds all four programs.
fn install(version: &str) -> Result<PathBuf> {
    let cache = cache_folder()?;
    let lock = fs::create_dir_all(&cache).and_then(|()| File::create(cache.join("lock")));
    let lock =
        lock.with_context(|| format!("writing to {}; SKIFF_TEST_TOOLS picks another folder", cache.display()))?;
    lock.lock().context("locking the tool cache")?;

    let prefix = cache.join(format!("kubernetes-{version}"));
    let complete = prefix.join("complete");
    if !complete.exists() {
        eprintln!("Installing etcd and Kubernetes {version} in {}. This happens once.", prefix.display());
        from_conda(&prefix, version).or_else(|conda| from_makers(&prefix, version, &conda))?;
        fs::write(&complete, "").with_context(|| format!("writing {}", complete.display()))?;
    }
    Ok(prefix.join("bin"))
}

fn from_conda(prefix: &Path, version: &str) -> Result<()> {
    let conda = ["micromamba", "mamba", "conda"].into_iter().find_map(on_path);
    let mut conda = Command::new(conda.context("micromamba, mamba and conda are not on PATH")?);
    clear(prefix)?;
    conda.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    conda.arg(prefix).arg("etcd>=3.4.16");
    conda.args(["server", "client"].map(|part| format!("kubernetes-{part}={version}")));
    run(&mut conda, b"").map(drop)
}

fn from_makers(prefix: &Path, version: &str, conda_failure: &anyhow::Error) -> Result<()> {
    clear(prefix)?;
    download::control_plane(&prefix.join("bin"), version).with_context(|| {
        format!(
            "could not get the control plane's programs; put etcd, {} on PATH\n\
             From conda-forge: {conda_failure:#}\nFrom their makers",
            KUBERNETES.join(", ")
        )
    })
}

/// Removes what an interrupted installation left.
fn clear(prefix: &Path) -> Result<()> {
    if prefix.exists() {
        fs::remove_dir_all(prefix).with_context(|| format!("removing {}", prefix.display()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_old_and_new_output() {
        assert_eq!(first_version("Kubernetes v1.34.3+abc"), Some("1.34.3"));
        assert_eq!(first_version("Client Version: v1.34.3\nKustomize Version: v5.7.1"), Some("1.34.3"));
        assert_eq!(first_version(r#"version.Info{Major:"1", Minor:"24", GitVersion:"v1.24.3"}"#), Some("1.24.3"));
        assert_eq!(first_version("unknown flag"), None);
    }
}
