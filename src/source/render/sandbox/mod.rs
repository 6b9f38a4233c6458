//! Keeps a renderer to its workspace and the system's programs, where the kernel has Landlock.

#[cfg(target_os = "linux")]
mod readable;
#[cfg(target_os = "linux")]
mod ruleset;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::source::{Result, SourceError};

/// What the kernel can enforce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landlock {
    Missing,
    /// Linux 5.13 to 6.6.
    Files,
    FilesAndTcp,
}

/// Whether a program may use TCP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Network {
    #[default]
    Closed,
    Open,
}

/// What a program may reach beyond its workspace and the system's files.
#[derive(Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Landlock reads the fields"))]
pub enum Sandbox<'a> {
    /// Helm, Kustomize or Jsonnet, and the programs that it starts. Its input is checked, so it needs no Landlock.
    Tool {
        helpers: &'a [PathBuf],
        network: Network,
    },
    /// It may also run the files of its workspace, and use the network.
    Plugin {
        program: &'a Path,
        read_paths: &'a [PathBuf],
    },
    Unconfined,
}

impl Landlock {
    /// Of the kernel that this process runs on.
    pub fn detect() -> Self {
        #[cfg(target_os = "linux")]
        return ruleset::support();
        #[cfg(not(target_os = "linux"))]
        Self::Missing
    }
}

impl Sandbox<'_> {
    /// Makes the command start inside the sandbox.
    #[cfg_attr(not(target_os = "linux"), allow(unused_variables, reason = "only Landlock confines"))]
    pub fn confine(self, command: &mut Command, workspace: &Path, landlock: Landlock) -> Result<()> {
        match (self, landlock) {
            (Self::Unconfined, _) | (Self::Tool { .. }, Landlock::Missing) => Ok(()),
            #[cfg(target_os = "linux")]
            (_, Landlock::Files | Landlock::FilesAndTcp) => ruleset::apply(self, command, workspace)
                .map_err(|error| SourceError::new(format!("cannot set up the sandbox: {error}"))),
            _ => Err(SourceError::new(
                "this system has no Landlock, so nothing would keep the plugin from Skiff's credentials. Run Skiff on \
                 Linux 5.13 or later with Landlock enabled, or accept that with `unconfined: true` in the plugin's spec",
            )),
        }
    }
}
