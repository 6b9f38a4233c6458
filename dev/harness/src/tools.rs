//! Finding or installing the programs that a control plane is made of, and those that tests run beside it.

use std::env;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::process::{Scratch, run, run_for_text};
use crate::{download, must};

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
        let cached = || install_control_plane(pinned.unwrap_or(DEFAULT_VERSION));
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

/// A program that is no part of the control plane.
#[derive(Clone, Copy)]
pub(crate) enum Extra {
    Helm,
    Kustomize,
    Promtool,
    Gitea,
}

impl Extra {
    fn named(name: &str) -> Result<Self> {
        Ok(match name {
            "helm" => Self::Helm,
            "kustomize" => Self::Kustomize,
            "promtool" => Self::Promtool,
            "gitea" => Self::Gitea,
            _ => bail!("the harness has helm, kustomize, promtool and gitea, but no {name}"),
        })
    }

    /// Tests depend on what Helm and Kustomize print, and on Gitea's replies. Any promtool will do.
    fn pinned_version(self) -> Option<&'static str> {
        match self {
            Self::Helm => Some(download::HELM_VERSION),
            Self::Kustomize => Some(download::KUSTOMIZE_VERSION),
            Self::Gitea => Some(download::GITEA_VERSION),
            Self::Promtool => None,
        }
    }

    fn install_package(self, prefix: &Path) -> Result<()> {
        match self {
            Self::Helm => from_conda(prefix, &[format!("kubernetes-helm={}", download::HELM_VERSION)]),
            Self::Kustomize => from_conda(prefix, &[format!("kustomize={}", download::KUSTOMIZE_VERSION)]),
            Self::Gitea => from_conda(prefix, &[format!("gitea={}", download::GITEA_VERSION)]),
            // conda-forge's prometheus holds only the server.
            Self::Promtool => promtool_from_apt(prefix),
        }
    }
}

/// Where `helm`, `kustomize`, `promtool` or `gitea` is: on PATH if its version suits, else installed into the cache.
#[track_caller]
pub fn program(name: &str) -> PathBuf {
    must(find_extra(name))
}

pub(crate) fn find_extra(name: &str) -> Result<PathBuf> {
    let extra = Extra::named(name)?;
    let pinned = extra.pinned_version();
    if let Some(found) = on_path(name).filter(|found| pinned.is_none_or(|version| has_version(found, version))) {
        return Ok(found);
    }
    let title = pinned.map_or_else(|| name.to_owned(), |version| format!("{name}-{version}"));
    let bin = install(&title, &title, |prefix| extra.install_package(prefix), |bin| download::extra(bin, name, extra))?;
    Ok(bin.join(name))
}

fn kubernetes_on_path(pinned: Option<&str>) -> Option<[PathBuf; 3]> {
    let [api_server, controller_manager, kubectl] = KUBERNETES.map(on_path);
    let programs = [api_server?, controller_manager?, kubectl?];
    let suits = pinned.is_none_or(|version| programs.iter().all(|program| has_version(program, version)));
    suits.then_some(programs)
}

/// The first program of this name on PATH.
pub(crate) fn on_path(name: &str) -> Option<PathBuf> {
    let runs =
        |file: &PathBuf| file.metadata().is_ok_and(|about| about.is_file() && about.permissions().mode() & 0o111 != 0);
    let folders = env::var_os("PATH")?;
    let found = env::split_paths(&folders).map(|folder| folder.join(name)).find(runs)?;
    path::absolute(found).ok()
}

fn has_version(program: &Path, version: &str) -> bool {
    let args: &[&str] = match program.file_name().and_then(|name| name.to_str()) {
        Some("kubectl") => &["version", "--client"],
        Some("helm" | "kustomize") => &["version"],
        _ => &["--version"],
    };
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
fn install_control_plane(version: &str) -> Result<PathBuf> {
    let packages =
        ["etcd>=3.4.16".to_owned(), format!("kubernetes-server={version}"), format!("kubernetes-client={version}")];
    install(
        &format!("kubernetes-{version}"),
        &format!("etcd, {}", KUBERNETES.join(", ")),
        |prefix| from_conda(prefix, &packages),
        |bin| download::control_plane(bin, version),
    )
}

/// Fills a folder of the cache once, and returns its `bin`. Packages get the whole folder, the makers only `bin`.
pub(crate) fn install(
    folder: &str,
    programs: &str,
    from_packages: impl FnOnce(&Path) -> Result<()>,
    from_makers: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let cache = cache_folder()?;
    let lock = fs::create_dir_all(&cache).and_then(|()| File::create(cache.join("lock")));
    let lock =
        lock.with_context(|| format!("writing to {}; SKIFF_TEST_TOOLS picks another folder", cache.display()))?;
    lock.lock().context("locking the tool cache")?;

    let prefix = cache.join(folder);
    let (bin, complete) = (prefix.join("bin"), prefix.join("complete"));
    if complete.exists() {
        return Ok(bin);
    }
    eprintln!("Installing {programs} in {}. This happens once.", prefix.display());
    clear(&prefix)?;
    if let Err(failure) = from_packages(&prefix) {
        clear(&prefix)?;
        from_makers(&bin).with_context(|| {
            format!("an installation failed; put {programs} on PATH\nFrom packages: {failure:#}\nFrom the makers")
        })?;
    }
    fs::write(&complete, "").with_context(|| format!("writing {}", complete.display()))?;
    Ok(bin)
}

fn from_conda(prefix: &Path, packages: &[String]) -> Result<()> {
    let conda = ["micromamba", "mamba", "conda"].into_iter().find_map(on_path);
    let mut conda = Command::new(conda.context("micromamba, mamba and conda are not on PATH")?);
    conda.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    run(conda.arg(prefix).args(packages), b"").map(drop)
}

/// Unpacks the system's package. Installing it would need root, and would start a Prometheus server.
fn promtool_from_apt(prefix: &Path) -> Result<()> {
    const SCRIPT: &str = r#"
        apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" "$@"; }
        mkdir -p lists/partial
        apt update
        # Older releases have no package for promtool alone.
        apt download promtool || apt download prometheus
        dpkg-deb --extract ./*.deb unpacked
        install -D unpacked/usr/bin/promtool "$1/bin/promtool"
    "#;
    let folder = Scratch::new("apt")?;
    run(Command::new("sh").args(["-ec", SCRIPT, "sh"]).arg(prefix).current_dir(folder.path()), b"").map(drop)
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
        assert_eq!(first_version(r#"version.BuildInfo{Version:"v4.2.0", GoVersion:"go1.26.3"}"#), Some("4.2.0"));
        assert_eq!(first_version("gitea version 1.25.5 built with GNU Make 4.4.1"), Some("1.25.5"));
        assert_eq!(first_version("unknown flag"), None);
    }

    #[test]
    fn an_unknown_program_is_refused_by_name() {
        assert!(find_extra("hlem").unwrap_err().to_string().ends_with("but no hlem"));
    }
}
