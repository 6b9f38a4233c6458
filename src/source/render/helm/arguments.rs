//! The flags of `helm template` that name no file. Each is one `--flag=value`, so no value is read as an option.

use crate::api::HelmSource;
use crate::source::render::Job;
use crate::source::{Result, SourceError};

const MAX_RELEASE_NAME: usize = 53;

/// All flags but those for values and parameters.
pub fn flags(options: &HelmSource, job: &Job) -> Result<Vec<String>> {
    if !matches!(options.version.as_str(), "" | "v3" | "v4") {
        let version = &options.version;
        return Err(SourceError::new(format!("helm.version `{version}` is not supported; use v3 or v4, or remove it")));
    }
    let release = or(&options.release_name, &job.app.name);
    check_release_name(release)?;
    let mut flags = vec![format!("--name-template={release}")];
    let namespace = or(&options.namespace, &job.app.namespace);
    if !namespace.is_empty() {
        flags.push(format!("--namespace={namespace}"));
    }
    flags.extend(capabilities(options, job));
    let switches = [(options.skip_schema_validation, "--skip-schema-validation"), (options.skip_tests, "--skip-tests")];
    flags.extend(switches.into_iter().filter(|(on, _)| *on).map(|(_, flag)| flag.to_owned()));
    Ok(flags)
}

fn or<'a>(stated: &'a str, default: &'a str) -> &'a str {
    if stated.is_empty() { default } else { stated }
}

/// Helm would run the name as a template before checking it.
fn check_release_name(name: &str) -> Result<()> {
    let is_label = |label: &str| {
        let is_plain = label.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
        is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    if name.len() <= MAX_RELEASE_NAME && name.split('.').all(is_label) {
        return Ok(());
    }
    Err(SourceError::new(format!(
        "`{name}` is not a valid release name; set helm.releaseName to at most {MAX_RELEASE_NAME} lower-case \
         letters, digits, dashes and dots, with a letter or digit at each end"
    )))
}

fn capabilities(options: &HelmSource, job: &Job) -> Vec<String> {
    let needs_cluster = options.kube_version.is_empty() || options.api_versions.is_empty();
    let platform = if needs_cluster { job.platform() } else { None };
    let version = or(&options.kube_version, platform.map_or("", |platform| platform.version.as_str()));
    let apis = match platform {
        Some(platform) if options.api_versions.is_empty() => &platform.api_versions,
        _ => &options.api_versions,
    };
    // A suffix such as `-eks-1` would count as a prerelease, which most charts' constraints refuse.
    let number = version.split(['-', '+']).next().filter(|number| !number.is_empty());
    let version = number.map(|number| format!("--kube-version={number}"));
    version.into_iter().chain(apis.iter().map(|api| format!("--api-versions={api}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_name_is_neither_an_option_nor_a_template() {
        assert!(check_release_name("web-1.blue").is_ok());
        for name in ["", "--debug", "{{ now }}", "Web", "a..b", "a".repeat(54).as_str()] {
            assert!(check_release_name(name).is_err(), "{name}");
        }
    }
}
