//! The program and its options, which come from `argocd-cm`.

use std::path::PathBuf;

use crate::api::KustomizeSource;
use crate::source::render::Job;
use crate::source::{Result, SourceError};

/// These would let a repository run programs.
const DROPPED: [&str; 2] = ["--enable-exec", "--enable-alpha-plugins"];

/// The program for the version that a source asks for.
pub fn program<'a>(job: &'a Job, version: &str) -> Result<&'a str> {
    if version.is_empty() {
        return Ok("kustomize");
    }
    let key = format!("kustomize.path.{version}");
    let path = job.setting(&key).or_else(|| job.setting(&format!("kustomize.version.{version}")));
    path.map(str::trim).ok_or_else(|| {
        SourceError::new(format!("kustomize version {version} is not registered; set {key} in argocd-cm"))
    })
}

/// The words of `kustomize.buildOptions` that are passed on.
pub fn build_options(job: &Job) -> Vec<&str> {
    permitted(job.setting("kustomize.buildOptions").unwrap_or_default())
}

fn permitted(text: &str) -> Vec<&str> {
    text.split_whitespace().filter(|word| !DROPPED.contains(&flag(word).as_str())).collect()
}

/// Whether the options let Kustomize render charts.
pub fn enables_helm(job: &Job) -> bool {
    build_options(job).iter().any(|word| flag(word) == "--enable-helm")
}

/// Tells charts the cluster's version and APIs. Each value is joined to its flag, so it cannot become an option.
pub fn platform_options(overrides: &KustomizeSource, job: &Job) -> Vec<String> {
    let version = match overrides.kube_version.as_str() {
        "" => job.platform().map(|platform| platform.version.clone()),
        stated => Some(job.expand(stated)),
    };
    let apis = match overrides.api_versions.as_slice() {
        [] => job.platform().map(|platform| platform.api_versions.clone()).unwrap_or_default(),
        stated => stated.iter().map(|api| job.expand(api)).collect(),
    };
    let version = version.map(|version| format!("--helm-kube-version={version}"));
    version.into_iter().chain(apis.iter().map(|api| format!("--helm-api-versions={api}"))).collect()
}

/// The values of `--helm-command`.
pub fn helm_commands(options: &[String]) -> Vec<PathBuf> {
    let named = options.iter().enumerate().filter(|(_, word)| flag(word) == "--helm-command");
    let value = |(at, word): (usize, &String)| match word.split_once('=') {
        Some((_, value)) => Some(PathBuf::from(value)),
        None => options.get(at + 1).map(PathBuf::from),
    };
    named.filter_map(value).collect()
}

fn flag(word: &str) -> String {
    word.split_once('=').map_or(word, |(name, _)| name).replace('_', "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn helm_is_found_in_either_form_of_its_option() {
        let options = ["--helm-command=/a", "--enable-helm", "--helm-command", "/b", "--helm-command"];
        assert_eq!(helm_commands(&options.map(String::from)), ["/a", "/b"].map(PathBuf::from));
    }

    #[test]
    fn options_that_run_programs_are_dropped() {
        let text = "--enable-exec=true --enable_alpha_plugins\n--enable-helm --enable-alpha-plugins";
        assert_eq!(permitted(text), ["--enable-helm"]);
    }
}
