//! Hands a repository's credentials to the real `git`, which tools run for remote bases.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use url::Url;

use crate::base::repo_url::is_scp_form;
use crate::settings::{RepoAccess, Settings};
use crate::source::Result;
use crate::source::http::{Agents, Client, authorities, is_exempt};

type Pairs = Vec<(String, String)>;
type WritePrivate<'a> = &'a dyn Fn(&str, &[u8]) -> Result<PathBuf>;

/// Variables that give `git` these credentials for the host of `url` only, and allow only HTTPS, HTTP and SSH.
pub fn program_environment(
    url: &str,
    access: &RepoAccess,
    settings: &Settings,
    write_private: WritePrivate,
) -> Result<Vec<(String, String)>> {
    let write = |name: &str, text: &str| -> Result<String> {
        Ok(write_private(name, text.as_bytes())?.to_string_lossy().into_owned())
    };
    let url = url.trim();
    let url = if is_scp_form(url) { format!("ssh://{}", url.replacen(':', "/", 1)) } else { url.to_owned() };
    let url = Url::parse(&url).ok();
    let over = |schemes: &[&str]| url.as_ref().filter(|url| schemes.contains(&url.scheme()));

    let mut config = authority_config(settings, &write)?;
    if let Some(url) = over(&["http", "https"]) {
        config.extend(connection_config(url, access, &write)?);
        config.extend(login_config(url, access, &write)?);
    }
    let ssh_config = write("ssh-config", &ssh_config(over(&["ssh"]), access, settings, &write)?)?;
    let fixed = [("GIT_ALLOW_PROTOCOL", "https:http:ssh"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_CONFIG_NOSYSTEM", "1")];
    let mut variables: Pairs = fixed.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    variables.push(("GIT_SSH_COMMAND".into(), format!("ssh -F {}", quoted(&ssh_config))));
    variables.push(("GIT_CONFIG_COUNT".into(), config.len().to_string()));
    for (at, (key, value)) in config.into_iter().enumerate() {
        variables.extend([(format!("GIT_CONFIG_KEY_{at}"), key), (format!("GIT_CONFIG_VALUE_{at}"), value)]);
    }
    Ok(variables)
}

/// The private CAs of other hosts. Git matches the port too, so these hold for 443.
fn authority_config(settings: &Settings, write: &impl Fn(&str, &str) -> Result<String>) -> Result<Pairs> {
    let mut config = Pairs::new();
    for (at, (host, pem)) in settings.repositories.trust().authorities.iter().enumerate() {
        // One host's bad entry must not stop the apps that never ask that host.
        let Ok(bundle) = bundle(pem) else { continue };
        config.push((format!("http.https://{host}/.sslCAInfo"), write(&format!("git-ca-{at}"), &bundle)?));
    }
    Ok(config)
}

fn bundle(pem: &str) -> Result<String> {
    let mut text = String::new();
    for certificate in authorities(pem)? {
        // 48 bytes make one line of PEM.
        let lines: Vec<String> = certificate.der().chunks(48).map(|bytes| STANDARD.encode(bytes)).collect();
        text += &format!("-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----\n", lines.join("\n"));
    }
    Ok(text)
}

fn connection_config(url: &Url, access: &RepoAccess, write: &impl Fn(&str, &str) -> Result<String>) -> Result<Pairs> {
    let mut config = Pairs::new();
    let bundle = access.ca_pem.as_deref().filter(|_| !access.insecure).map(bundle).transpose()?;
    for (name, pem) in [("sslCAInfo", &bundle), ("sslCert", &access.client_cert), ("sslKey", &access.client_key)] {
        if let Some(pem) = pem {
            config.push((http_key(url, name), write(&format!("git-{name}"), pem)?));
        }
    }
    if access.insecure {
        config.push((http_key(url, "sslVerify"), "false".into()));
    }
    if let Some(proxy) = &access.proxy {
        let is_direct = is_exempt(url, access.no_proxy.as_deref().unwrap_or_default());
        config.push((http_key(url, "proxy"), if is_direct { String::new() } else { proxy.clone() }));
    }
    Ok(config)
}

fn login_config(url: &Url, access: &RepoAccess, write: &impl Fn(&str, &str) -> Result<String>) -> Result<Pairs> {
    let Some(header) = Client::new(&Agents::default(), url.clone(), access).authorization()? else {
        return Ok(Pairs::new());
    };
    let Some(pair) = header.strip_prefix("Basic ").and_then(|pair| STANDARD.decode(pair).ok()) else {
        // Git would go on sending a fixed header to wherever it was redirected.
        let no_redirects = (http_key(url, "followRedirects"), "false".to_owned());
        return Ok(vec![(http_key(url, "extraHeader"), format!("Authorization: {header}")), no_redirects]);
    };
    let parts = pair.splitn(2, |byte| *byte == b':').map(|part| percent_encode(part, NON_ALPHANUMERIC).to_string());
    let origin = url.origin().ascii_serialization();
    let line = origin.replacen("://", &format!("://{}@", parts.collect::<Vec<_>>().join(":")), 1) + "\n";
    let helper = format!("store --file={}", quoted(&write("git-credentials", &line)?));
    Ok(vec![(format!("credential.{origin}.helper"), helper)])
}

fn http_key(url: &Url, name: &str) -> String {
    format!("http.{}/.{name}", url.origin().ascii_serialization())
}

/// For each option, the first value that applies wins.
fn ssh_config(
    url: Option<&Url>,
    access: &RepoAccess,
    settings: &Settings,
    write: &impl Fn(&str, &str) -> Result<String>,
) -> Result<String> {
    let mut text = String::new();
    let is_plain = |host: &&str| host.chars().all(|it| it.is_ascii_alphanumeric() || ".-_:".contains(it));
    if let Some(host) = url.and_then(Url::host_str).map(|host| host.trim_matches(['[', ']'])).filter(is_plain) {
        text += &format!("Host {host}\n");
        if let Some(key) = &access.ssh_private_key {
            text += &format!("IdentityFile \"{}\"\n", write("ssh-key", key)?);
        }
        if access.insecure {
            text += "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n";
        }
    }
    let known_hosts = access.known_hosts.as_ref().or(settings.repositories.trust().known_hosts.as_ref());
    let known_hosts = write("ssh-known-hosts", known_hosts.map_or("", String::as_str))?;
    text += "Host *\nBatchMode yes\nIdentitiesOnly yes\nIdentityFile none\nStrictHostKeyChecking yes\n";
    text += &format!("UserKnownHostsFile \"{known_hosts}\"\n");
    Ok(text)
}

/// As one word for the shell.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn git_has_the_password_for_that_host_alone() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, bytes: &[u8]| -> Result<PathBuf> {
            std::fs::write(folder.path().join(name), bytes).unwrap();
            Ok(folder.path().join(name))
        };
        let access = RepoAccess { password: Some("p@ss:/word".into()), ..RepoAccess::default() };
        let variables = program_environment("https://git.example/a", &access, &Settings::default(), &write).unwrap();
        let login_for = |host: &str| {
            let mut git = Command::new("git");
            git.args(["credential", "fill"]).current_dir(folder.path()).env_clear().envs(variables.clone());
            git.env("PATH", std::env::var_os("PATH").unwrap());
            let mut child = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
            writeln!(child.stdin.take().unwrap(), "url=https://{host}/b").unwrap();
            String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
        };
        assert!(login_for("git.example").contains("password=p@ss:/word\n"));
        assert_eq!(login_for("git.example.org"), "");
    }
}
