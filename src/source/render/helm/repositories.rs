//! Tells Helm how to reach the repositories of dependencies. Credentials go in private files, not in arguments.

use std::collections::BTreeSet;
use std::process::Command;

use data_encoding::BASE64;
use serde_json::{Map, Value, json};
use url::Url;

use super::Chart;
use crate::base::repo_url::redacted;
use crate::settings::RepoAccess;
use crate::source::{Result, SourceError};

/// Sets up `command` for `places`: URLs, `@name` or `alias:name`.
pub fn configure(chart: &mut Chart, command: &mut Command, places: &[&str], pass_credentials: bool) -> Result<()> {
    let (mut entries, mut logins, mut registries) = (Vec::new(), Map::new(), Vec::new());
    for (number, place) in places.iter().enumerate() {
        let alias = place.strip_prefix('@').or_else(|| place.strip_prefix("alias:"));
        let url = alias.map_or_else(|| Ok((*place).to_owned()), |name| url_named(chart, name))?;
        let access = access(chart, &url)?;
        if let Some(reference) = url.strip_prefix("oci://") {
            if let Some(login) = encoded_login(&access) {
                let host = reference.split('/').next().unwrap_or(reference);
                logins.entry(login_key(host)).or_insert(json!({"auth": login}));
            }
            registries.push(access);
        } else {
            let mut entry = entry(chart, number, &url, &access)?;
            entry["name"] = alias.map_or_else(|| format!("dependency-{number}"), str::to_owned).into();
            entry["pass_credentials_all"] = pass_credentials.into();
            entries.push(entry);
        }
        use_proxy(chart, command, &url);
    }
    let (entries, logins) = (json!({"repositories": entries}).to_string(), json!({"auths": logins}).to_string());
    command.env("HELM_REPOSITORY_CONFIG", chart.write_private("repositories.yaml", entries.as_bytes())?);
    command.env("HELM_REGISTRY_CONFIG", chart.write_private("registries.json", logins.as_bytes())?);
    command.args(registry_flags(chart, &registries)?);
    Ok(())
}

fn url_named(chart: &Chart, name: &str) -> Result<String> {
    // Helm names files in its cache after the repository.
    let url = chart.job.settings.repositories.helm_url_named(name, &chart.job.app.project);
    url.filter(|_| !name.contains('/')).ok_or_else(|| {
        SourceError::new(format!(
            "a dependency needs the repository named `{name}`; add a repository Secret of type helm with that name, \
             or give the dependency a URL"
        ))
    })
}

/// Checks the URL, and keeps its credentials out of messages.
fn access(chart: &mut Chart, url: &str) -> Result<RepoAccess> {
    let Some(parsed) = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "https" | "http" | "oci")) else {
        let remedy = "it must start with https://, http://, oci://, file:// or @";
        return Err(SourceError::new(format!("cannot fetch a dependency from `{}`: {remedy}", redacted(url))));
    };
    chart.hide_login(&parsed);
    let mut access = stored_access(chart, url);
    if !chart.job.permits(url) {
        access = RepoAccess { ca_pem: access.ca_pem, ..RepoAccess::default() };
    }
    chart.secrets.extend(encoded_login(&access).into_iter().chain(access.password.clone()));
    Ok(access)
}

/// A registry's Secret has the scheme if its type is `oci`, and lacks it if its type is `helm`.
fn stored_access(chart: &Chart, url: &str) -> RepoAccess {
    let find = |url: &str| chart.job.settings.repositories.access(url, &chart.job.app.project);
    let bare = url.strip_prefix("oci://").map(find).filter(|access| access.secret.is_some());
    bare.unwrap_or_else(|| find(url))
}

fn encoded_login(access: &RepoAccess) -> Option<String> {
    let login = format!("{}:{}", access.username.as_deref().unwrap_or_default(), access.password.as_deref()?);
    Some(BASE64.encode(login.as_bytes()))
}

/// Docker Hub's login is stored under the address of its old index.
fn login_key(host: &str) -> &str {
    if matches!(host, "docker.io" | "registry-1.docker.io") { "https://index.docker.io/v1/" } else { host }
}

fn entry(chart: &Chart, number: usize, url: &str, access: &RepoAccess) -> Result<Value> {
    let mut entry = json!({
        "url": url,
        "username": access.username,
        "password": access.password,
        "insecure_skip_tls_verify": access.insecure,
    });
    for (key, pem) in [("caFile", &access.ca_pem), ("certFile", &access.client_cert), ("keyFile", &access.client_key)] {
        if let Some(pem) = pem {
            entry[key] = chart.write_private(&format!("{key}-{number}"), pem.as_bytes())?.into();
        }
    }
    Ok(entry)
}

/// Helm takes one proxy for all repositories.
fn use_proxy(chart: &mut Chart, command: &mut Command, url: &str) {
    let mut access = stored_access(chart, url);
    if !chart.job.permits(url) {
        access = RepoAccess { ca_pem: access.ca_pem, ..RepoAccess::default() };
    }
    let Some(proxy) = &access.proxy else { return };
    if let Ok(url) = Url::parse(proxy) {
        chart.hide_login(&url);
    }
    command.env("HTTPS_PROXY", proxy).env("HTTP_PROXY", proxy);
    command.envs(access.no_proxy.iter().map(|hosts| ("NO_PROXY", hosts)));
}

/// Helm applies these to all registries, so a check is dropped only if each of them allows it.
fn registry_flags(chart: &Chart, registries: &[RepoAccess]) -> Result<Vec<String>> {
    let Some(first) = registries.first() else { return Ok(Vec::new()) };
    let mut flags = Vec::new();
    if registries.iter().all(|access| access.insecure) {
        flags.push("--insecure-skip-tls-verify".to_owned());
    }
    if registries.iter().all(|access| access.plain_http) {
        flags.push("--plain-http".to_owned());
    }
    let authorities: BTreeSet<&str> = registries.iter().filter_map(|access| access.ca_pem.as_deref()).collect();
    let authorities = (!authorities.is_empty()).then(|| Vec::from_iter(authorities).join("\n"));
    let mut files = vec![("ca-file", &authorities)];
    if registries.iter().all(|access| access.client_cert == first.client_cert) {
        files.extend([("cert-file", &first.client_cert), ("key-file", &first.client_key)]);
    }
    for (flag, pem) in files {
        if let Some(pem) = pem {
            flags.push(format!("--{flag}={}", chart.write_private(flag, pem.as_bytes())?));
        }
    }
    Ok(flags)
}
