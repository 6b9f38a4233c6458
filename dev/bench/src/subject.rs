//! The controller to measure: the user's command, or else a release build of Skiff.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::options::Options;

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub struct Subject {
    /// For `sh`.
    pub command: String,
    /// YAML documents.
    pub crds: String,
}

impl Subject {
    pub fn choose(options: &Options) -> Result<Self> {
        let folder = options.crds.clone().unwrap_or_else(|| Path::new(PROJECT).join("crds"));
        let crds = read_crds(&folder).with_context(|| format!("reading the CRDs in {}", folder.display()))?;
        let command = match &options.controller {
            Some(command) => command.clone(),
            // With `exec`, no shell stays behind to be measured.
            None => format!("exec {} run --listen 127.0.0.1:0", quoted(&build_skiff()?)),
        };
        Ok(Self { command, crds })
    }
}

fn read_crds(folder: &Path) -> Result<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "yaml" || extension == "yml") {
            files.push(fs::read_to_string(path)?);
        }
    }
    // Argo CD keeps a kustomization beside its CRDs.
    files.retain(|text| text.contains("kind: CustomResourceDefinition"));
    ensure!(!files.is_empty(), "no YAML file there holds one");
    Ok(files.join("\n---\n"))
}

/// Returns the path of the binary.
fn build_skiff() -> Result<String> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["build", "--release", "--bin=skiff", "--message-format=json-render-diagnostics", "--manifest-path"]);
    cargo.arg(Path::new(PROJECT).join("Cargo.toml")).stderr(Stdio::inherit());
    // Build scripts watch the variables that `cargo run` sets, and would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(*prefix)) {
            cargo.env_remove(name);
        }
    }
    let output = cargo.output().context("starting cargo")?;
    ensure!(output.status.success(), "skiff did not build");
    let executable = |line: &str| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.to_owned());
    String::from_utf8_lossy(&output.stdout).lines().rev().find_map(executable).context("cargo named no binary")
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quoted_path_reaches_the_shell_unchanged() {
        let path = "/home/o'brien/my $target/skiff";
        let output = Command::new("sh").arg("-c").arg(format!("printf %s {}", quoted(path))).output().unwrap();
        assert_eq!(output.stdout, path.as_bytes());
    }

    #[test]
    fn a_folder_must_hold_crds() {
        assert!(read_crds(&Path::new(PROJECT).join("crds")).unwrap().contains("applications.argoproj.io"));
        assert!(read_crds(&Path::new(PROJECT).join("docs")).is_err());
    }
}
