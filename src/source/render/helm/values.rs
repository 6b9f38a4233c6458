//! Value files, inline values and file parameters. Helm gets private copies, never a path from the Application.

use std::collections::HashSet;

use url::Url;

use super::Chart;
use super::files::{is_pattern, read_from};
use crate::api::HelmSource;
use crate::base::repo_url;
use crate::manifest::yaml;
use crate::source::need::{Need, Remote};
use crate::source::render::Job;
use crate::source::{Result, SourceError};

const SCHEMES_KEY: &str = "helm.valuesFileSchemes";

/// One thing that an entry names.
enum Input {
    Url(String),
    File { path: String, bytes: Vec<u8> },
}

/// The `--values` and `--set-file` flags, in rising precedence.
pub fn flags(chart: &mut Chart, options: &HelmSource) -> Result<Vec<String>> {
    let mut values = value_files(chart, options)?;
    let from_cluster = chart.job.app.cluster.values.iter();
    values.extend(from_cluster.map(|it| Input::File { path: it.name.clone(), bytes: it.text.as_bytes().into() }));
    let inline = match &options.values_object {
        Some(object) if !object.is_null() => object.to_string(),
        _ => options.values.clone(),
    };
    if !inline.is_empty() {
        values.push(Input::File { path: "inline".into(), bytes: inline.into_bytes() });
    }
    let mut flags = Vec::new();
    for input in values {
        if let Input::File { path, bytes } = &input {
            check(path, bytes)?;
        }
        flags.push(format!("--values={}", stage_input(chart, flags.len(), input)?));
    }
    for parameter in &options.file_parameters {
        let name = &parameter.name;
        let refuse = |why: &str| SourceError::new(format!("helm.fileParameters `{name}`: {why}"));
        // Helm would read `a=/some/file,b` as two parameters.
        if name.contains(['=', ',']) {
            return Err(refuse("the name cannot hold `=` or `,`"));
        }
        let Ok([input]) = <[Input; 1]>::try_from(resolve(chart, &parameter.path)?) else {
            return Err(refuse(&format!("'{}' must name one file that exists", parameter.path)));
        };
        flags.push(format!("--set-file={name}={}", stage_input(chart, flags.len(), input)?));
    }
    Ok(flags)
}

/// Helm takes a no-break space for a letter. The value is then lost, and with it the objects that it turns on.
pub fn check(path: &str, bytes: &[u8]) -> Result<()> {
    yaml::check_pasted(bytes).map_err(|error| SourceError::new(format!("in the values of {path}: {error}")))
}

/// A pattern leaves out the files that are listed by name, and those that an earlier pattern gave.
fn value_files(chart: &Chart, options: &HelmSource) -> Result<Vec<Input>> {
    let mut listed = Vec::new();
    for entry in &options.value_files {
        let inputs = resolve(chart, entry)?;
        if inputs.is_empty() && !options.ignore_missing_value_files {
            let problem = if is_pattern(entry) {
                format!("values file glob \"{entry}\" matched no files")
            } else {
                format!("values file '{entry}' does not exist")
            };
            fail!("{problem}; correct it, or set helm.ignoreMissingValueFiles");
        }
        listed.extend(inputs.into_iter().map(|input| (is_pattern(entry), input)));
    }
    let named: HashSet<String> =
        listed.iter().filter(|(matched, _)| !matched).filter_map(|(_, input)| input.path()).collect();
    let mut seen = HashSet::new();
    listed.retain(|(matched, input)| {
        input.path().is_none_or(|path| !(*matched && named.contains(&path)) && seen.insert(path))
    });
    Ok(listed.into_iter().map(|(_, input)| input).collect())
}

impl Input {
    fn path(&self) -> Option<String> {
        match self {
            Self::Url(_) => None,
            Self::File { path, .. } => Some(path.clone()),
        }
    }
}

fn resolve(chart: &Chart, entry: &str) -> Result<Vec<Input>> {
    if names_a_ref(chart.job, entry) {
        let reference = entry.split('/').next().unwrap_or(entry);
        let input = |(path, bytes): (String, _)| Input::File { path: format!("{reference}/{path}"), bytes };
        let Some(files) = chart.job.refs.get(entry) else {
            fail!("{entry}: no source of this app has the ref {reference}; add one to spec.sources");
        };
        return Ok(files.iter().cloned().map(input).collect());
    }
    let entry = chart.job.expand(entry);
    if let Some(url) = Url::parse(&entry).ok().filter(|_| entry.contains("://")) {
        let (scheme, allowed) = (url.scheme(), chart.job.setting(SCHEMES_KEY).unwrap_or("https, http"));
        require!(
            matches!(scheme, "https" | "http") && allowed.split(',').any(|one| one.trim() == scheme),
            "the URL scheme '{scheme}' is not allowed for value files; it must be https or http, and in {SCHEMES_KEY}"
        );
        return Ok(vec![Input::Url(url.to_string())]);
    }
    let files = read_from(chart.tree, chart.folder, &entry)?;
    Ok(files.into_iter().map(|(path, bytes)| Input::File { path, bytes }).collect())
}

/// A misspelt ref must not pass for an unknown variable, which would expand to nothing and name another file.
fn names_a_ref(job: &Job, entry: &str) -> bool {
    let Some(rest) = entry.strip_prefix('$') else { return false };
    let mut words = rest.strip_prefix('{').unwrap_or(rest).split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let first = words.next().unwrap_or_default();
    let expands = rest.starts_with('$') || job.variables().iter().any(|(name, _)| name == first);
    job.refs.contains_key(entry) || !expands
}

/// Where Helm finds the input. A copy is named after its original, for the sake of Helm's messages.
fn stage_input(chart: &mut Chart, number: usize, input: Input) -> Result<String> {
    let (original, bytes) = match &input {
        Input::Url(url) => (&repo_url::shown(url), &[][..]),
        Input::File { path, bytes } => (path, &bytes[..]),
    };
    let plain = |c: char| if c.is_ascii_alphanumeric() || matches!(c, '.' | '-') { c } else { '_' };
    let name: String = original.chars().take(200).map(plain).collect();
    let to = chart.workspace.write_private(&format!("helm-values-{number}-{name}"), bytes)?;
    let shown = to.display().to_string();
    if let Input::Url(url) = input {
        chart.needs.push(Need { remote: Remote::File { url }, otherwise: None, to });
    }
    Ok(shown)
}
